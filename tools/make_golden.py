"""Writes `tests/golden/projection.json` from the reference. Add cases; never change a result."""

import json
import unicodedata

import numpy as np

from ondevice.projection import reference
from ondevice.projection.settings import ProjectionSettings

TEXTS = {
    "plain": "Book 2 flights, please!",
    "apostrophes": "don't don\u2019t dont",
    "accents composed": "Crème brûlée à Việt Nam",
    "accents decomposed": unicodedata.normalize("NFD", "Crème brûlée à Việt Nam"),
    "Turkish I": "İSTANBUL ıslak Işık",
    "sharp s": "Straße STRAẞE strasse",
    "Cyrillic": "Мой мои Ёлка Київ",
    "Greek": "ΟΔΌΣ οδός",
    "Hangul": "오늘 날씨 어때",
    "Chinese": "今天天气。𠮷",
    "Japanese": "ＡＢＣのコーヒー",
    "Hindi": "किताब कताब",
    "Thai": "ไปโรงเรียน",
    "Arabic": "كِتَاب كتاب",
    "emoji": "ok👍🏽❤️ 👩‍💻",
    "no-break space": "ten\u00a0miles",
    "NUL": "one\0two\0\0",
    "empty": "",
    "10,000-character word": "abcdefghij" * 1000,
}
INVALID = b"a\xffb \xc0\xafc \xe2\x82d \xed\xa0\x80e \xf4\x90\x80\x80f \xe0\x9f\xbfg \xf0\x9f"


def case(name: str, text: bytes) -> dict[str, object]:
    def rows(per_word: bool) -> list[str]:
        bits = reference.project(text, ProjectionSettings(bits=1280, per_word=per_word))
        return [np.packbits(row).tobytes().hex() for row in bits]

    words = reference.words(text, ProjectionSettings())
    return {
        "name": name,
        "utf8": text.hex(),
        "words": words,
        "per_word": rows(True),
        "per_text": rows(False),
    }


if __name__ == "__main__":
    cases = [case(name, text.encode()) for name, text in TEXTS.items()]
    print(json.dumps([*cases, case("invalid UTF-8", INVALID)], indent=1, ensure_ascii=False))
