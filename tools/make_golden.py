"""Writes `tests/projection/golden-N.json` from the reference. Add cases; never change a result."""

import json
import unicodedata
from pathlib import Path

import numpy as np

from ondevice.projection import reference, spec
from ondevice.projection.config import ProjectionSettings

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
# From folding 2 on.
DISGUISES = {
    "invisible": "f\u200br\u2060e\u00ade\ufeff c\u3164ash\u2800now",
    "styled": "𝐅𝐑𝐄𝐄 ⓒⓐⓢⓗ 𝓷𝓸𝔀 🄰🅐⒜ ꜰʀᴇᴇ ℍ² ⑩",
    "ligatures": "oﬃce ﬁx ĳs Ⅲ ﻻ " + "ﬄ" * 7,
    "look-alikes": "рауРаӏ САЅН οκ",
    "Persian": "می\u200cخواهم",
    "tones": "ma má mà mả mã mạ Đường duong",
}
INVALID = b"a\xffb \xc0\xafc \xe2\x82d \xed\xa0\x80e \xf4\x90\x80\x80f \xe0\x9f\xbfg \xf0\x9f"


def case(name: str, text: bytes, folding: int) -> dict[str, object]:
    def rows(per_word: bool) -> list[str]:
        bits = reference.project(
            text, ProjectionSettings(bits=1280, per_word=per_word, folding=folding)
        )
        return [np.packbits(row).tobytes().hex() for row in bits]

    words = reference.words(text, ProjectionSettings(folding=folding))
    return {
        "name": name,
        "utf8": text.hex(),
        "words": words,
        "per_word": rows(True),
        "per_text": rows(False),
    }


if __name__ == "__main__":
    for folding in spec.Folding:
        texts = TEXTS if folding == spec.Folding.CASE else TEXTS | DISGUISES
        encoded = {name: text.encode() for name, text in texts.items()} | {"invalid UTF-8": INVALID}
        cases = [case(name, text, folding) for name, text in encoded.items()]
        path = Path(__file__).parents[1] / "tests" / "projection" / f"golden-{folding:d}.json"
        path.write_text(json.dumps(cases, indent=1, ensure_ascii=False) + "\n", "utf-8")
