"""What the later foldings read as the same, and what they keep apart."""

import re
import string
import unicodedata

import pytest
from samples import random_texts

from ondevice.projection import reference, spec
from ondevice.projection.config import ProjectionSettings
from ondevice.projection.cutting import folded_words
from ondevice.projection.marks import choose_folding
from ondevice.projection.spec import Folding


@pytest.mark.parametrize("folding", [Folding.STYLES, Folding.STYLES_WITH_MARKS])
@pytest.mark.parametrize(
    "disguised",
    [
        "ｆｒｅｅ ｃａｓｈ",
        "𝐅𝐑𝐄𝐄 𝐜𝐚𝐬𝐡",
        "𝑓𝑟𝑒𝑒 𝑐𝑎𝑠ℎ",
        "ⓕⓡⓔⓔ 🅒🅐🅢🅗",
        "ꜰʀᴇᴇ ᶜᵃˢʰ",
        "f\u200br\u200ce\u200de\u2060 c\u00ada\ufeffs\u3164h\U000e0061",
        "f\u0336r\u0336e\u0336e\u0336\u2800cash",
        "frее САЅН",
    ],
    ids=range(8),
)
def test_a_styled_text_reads_as_the_plain_one(disguised, folding):
    assert folded_words(disguised, folding) == ["free", "cash"]


def test_every_compatibility_form_of_a_latin_letter_or_digit_is_folded():
    plain = set(string.ascii_letters + string.digits)
    forms = {chr(c): unicodedata.normalize("NFKC", chr(c)) for c in range(0x80, 0x20000)}
    forms = {form: letter for form, letter in forms.items() if letter in plain}
    assert len(forms) > 900
    for form, letter in forms.items():
        assert folded_words(f"x{form}x") == [f"x{letter.lower()}x"], hex(ord(form))
    assert folded_words("oﬃce ﬁx") == ["office", "fix"]


def test_ascii_is_read_alike_by_every_folding():
    for folding in Folding:
        assert all(spec.character(c, folding) == spec.character(c, 1) for c in range(0x80))


@pytest.mark.parametrize("script", ["CYRILLIC", "GREEK", "ARMENIAN", "LATIN", "ARABIC", "HEBREW"])
def test_look_alikes_merge_no_two_letters_of_one_script(script):
    letters = [chr(c) for c in range(0x700) if unicodedata.name(chr(c), "").startswith(script)]
    letters = [x for x in letters if x.isalpha() and unicodedata.is_normalized("NFKC", x)]
    letters = [x for x in letters if "SMALL CAPITAL" not in unicodedata.name(x)]  # a style
    letters = [x for x in letters if unicodedata.is_normalized("NFKC", x.lower())]
    before, after = ({spec.folded(ord(x), folding)[1] for x in letters} for folding in (1, 2))
    assert len(after) == len(before) > 20


@pytest.mark.parametrize(
    "text", ["👩\u200d💻 👨\u200d👩\u200d👧 🇻🇳", "می\u200cخواهم", "क्\u200dष क्ष", "ㅋㅋ ㅠ"]
)
def test_joiners_are_read_as_before(text):
    assert folded_words(text, Folding.STYLES) == folded_words(text, Folding.CASE)


def test_marks_tell_tones_apart_whether_composed_or_not():
    text = "ma má mà mả mã mạ Đường duong đương VIỆT viết"
    words = folded_words(text, Folding.STYLES_WITH_MARKS)
    assert len(set(words)) == len(words) == 11
    assert folded_words(unicodedata.normalize("NFD", text.lower()), 3) == words


@pytest.mark.parametrize("folding", [Folding.KANA, Folding.KANA_WITH_MARKS])
def test_kana_are_read_alike_in_all_three_scripts_and_keep_their_voicing(folding):
    words = ["し\u3099", "ゃ", "す\u3099", "を", "ふ\u309a", "れ", "ー"]
    for text in ("じゃずをぷれー", "ジャズヲプレー", "ｼﾞｬｽﾞｦﾌﾟﾚｰ"):
        assert folded_words(text, folding) == words
    assert folded_words("でんき", folding) != folded_words("てんき", folding)
    assert folded_words("あとで5分Jazzが", folding)[2:] == [
        "て\u3099",
        "5",
        "分",
        "jazz",
        "か\u3099",
    ]


def test_the_kana_foldings_change_nothing_but_kana():
    for kana, plain in ((Folding.KANA, 2), (Folding.KANA_WITH_MARKS, 3)):
        codes = range(0x10000)
        changed = [chr(c) for c in codes if spec.character(c, kana) != spec.character(c, plain)]
        assert all(re.search("HIRAGANA|KATAKANA", unicodedata.name(c)) for c in changed)
        assert len(changed) > 250


def test_only_a_model_with_kana_gets_their_folding():
    tones = [("tôi muốn bán cái bàn", "sell"), ("bạn tên là gì", "chat"), ("tôi bận rồi", "chat")]
    shrug = [("what is the time", "a")] * 99 + [("¯\\_(ツ)_/¯", "b")]
    assert choose_folding([("今天天气", "a")]) == choose_folding(shrug) == Folding.STYLES
    assert choose_folding([("今天天气", "a"), ("ｼﾞｬｽﾞ", "b")]) == Folding.KANA
    assert choose_folding([*tones * 3, ("ジャズ", "b")]) == Folding.KANA_WITH_MARKS


@pytest.mark.parametrize("folding", Folding)
def test_folded_words_are_the_references(folding):
    for data in random_texts(300, seed=folding):
        words = [word[:16] for word in folded_words(data.decode(errors="ignore"), folding)]
        assert (words or [""]) == reference.words(data, ProjectionSettings(folding=folding))


def test_marks_are_kept_only_where_they_tell_words_apart():
    tones = [("tôi muốn bán cái bàn", "sell"), ("bạn tên là gì", "chat"), ("tôi bận rồi", "chat")]
    careless = [("un café s'il vous plaît", "order"), ("un cafe s'il vous plait", "order")]
    by_class = [("es el año", "date"), ("es el ano", "body")]
    assert choose_folding(tones * 3) == choose_folding(by_class * 3) == Folding.STYLES_WITH_MARKS
    assert choose_folding(careless * 9) == choose_folding(by_class) == Folding.STYLES
    assert choose_folding(tones + careless * 200) == choose_folding([]) == Folding.STYLES
