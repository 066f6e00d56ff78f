import random

import pytest

from ondevice import OndeviceError
from ondevice.data.english import are_english, english_words
from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.training.invention.commands import commands_in, refusals, requests
from ondevice.training.invention.nonsense import gibberish
from ondevice.training.invention.padding import ENDINGS, Padding
from ondevice.training.invention.rewording import Rewording
from ondevice.training.invention.segments import Segmenter, joined
from ondevice.training.invention.wordings import Wordings, english_wordings, expand, read_wordings

ROWS = list(read_examples(INTENTS))
TEXTS = [text for text, _ in ROWS]
ENGLISH = english_wordings()


def rewording_of(rows, known=()):
    texts, labels = zip(*rows, strict=True)
    words = [Segmenter(known)(text.lower()) for text in texts]
    return Rewording(words, labels, [1] * len(rows), are_english(texts), random.Random(0))


def test_near_misses_keep_the_rows_wording_but_change_a_topic_word():
    misses = rewording_of(ROWS).near_misses(1000, english_words())
    known = set(" ".join(TEXTS).lower().split())
    for text, (row, _) in misses.items():
        assert len(text.split()) == len(TEXTS[row].split())
        assert not known.issuperset(text.split())
    assert sum(text.startswith(("how ", "what's ", "will ")) for text in misses) > 50


def test_gibberish_has_held_keys_and_texts_without_words_but_no_sign_that_the_rows_rely_on():
    def wordless(rows):
        found = gibberish(3000, rows, "abc", random.Random(0))
        assert any(len(text) > 9 and len(set(text)) == 1 for text in found)
        return [text for text in found if not any(map(str.isalnum, text))]

    assert {"", "?"} <= set(found := wordless(TEXTS))
    assert any(not text.isascii() for text in found)
    faces = "".join(map(chr, range(0x1F600, 0x1F650)))
    assert (found := wordless([*TEXTS, "?", f"so {faces}"]))
    assert set("".join(found)).isdisjoint(f"?{faces}")


def test_another_language_gets_unknown_words_in_its_own_letters():
    topics = {"погода": "a", "музыка": "b", "будильник": "c"}
    rows = [Example(f"мне нужна {word}", label) for word, label in topics.items()]
    rewording = rewording_of(rows)
    misses = rewording.near_misses(100, rewording.made_up_words(100))
    assert len(misses) > 20
    assert all(text.startswith("мне нужна ") for text in misses)
    assert not any(text.split()[2].isascii() or text.split()[2] in topics for text in misses)


def test_a_variant_draws_only_on_the_rows_that_it_names():
    like_rows = [[(row + 1) % len(ROWS), (row + 50) % len(ROWS)] for row in range(len(ROWS))]
    rewording, frames = rewording_of(ROWS), [["(so|now) {}"]] * len(ROWS)
    variants = rewording.variants(2000, like_rows, {"weather": ["climate"]}, frames)
    for text, (row, other) in variants.items():
        known = f"{TEXTS[row]} {TEXTS[other]} climate so now".lower().split()
        assert set(text.split()) <= set(known)
        assert other in (row, *like_rows[row])
    assert len(variants) > 1200
    assert any("climate" in text for text in variants)
    assert any(text.startswith("now ") for text in variants)


@pytest.mark.parametrize(
    ("text", "command"),
    [
        ("Could you please unlock the door?", "unlock the door"),
        ("I’d like to cancel my order", "cancel my order"),
        ("lock up", "lock up"),
        ("locked out again", None),
        ("where is my parcel", None),
        ("don't let me forget", None),
        ("tell them that it does not work", None),
        ("please", None),
    ],
)
def test_a_command_is_what_follows_the_polite_words(text, command):
    assert ENGLISH.command(text) == command


def test_every_refusal_is_negated_and_keeps_its_source():
    wordings, rng = ENGLISH, random.Random(0)
    found = commands_in(["", f"{(wordings.verbs or 'x')[0]} abc"], [[wordings]] * 2)
    refused = refusals(300, found, ["xyz"], rng)
    assert {*refused.values(), *requests(50, found, rng).values()} == {1}
    assert all("abc" in text for text in refused)
    assert sum(map(wordings.is_negated, refused)) > 0.85 * len(refused)


def test_a_pattern_stands_for_each_of_its_choices():
    rng = random.Random(0)
    found = {expand("(hi|good (day|night)) (all|)", rng, ()) for _ in range(200)}
    assert found == {f"{a}{b}" for a in ("hi", "good day", "good night") for b in ("", " all")}
    assert expand("{word} {number}", rng, ["tea"]).removeprefix("tea ").isdigit()


def test_a_language_counts_only_where_enough_rows_are_in_it():
    assert all(are_english([*TEXTS, "pon una alarma por favor", "xyzzy"]))
    assert not any(are_english(["sytytä valot", "mikä on sää huomenna", "soita musiikkia", "ok"]))
    assert not any(are_english(["बत्ती जलाओ", "कल मौसम कैसा है"]))
    for other in ("свет", "no quiero ir a la playa mañana", "今天天气", "ライトをつけて"):
        assert are_english([*TEXTS[:18], *[other] * 100]) == [True] * 18 + [False] * 100


@pytest.mark.parametrize(
    ("text", "known", "words"),
    [
        ("明天会下雨吗", ["明天", "下", "下雨"], "明天 会 下雨 吗"),
        ("ライトをつけて please", ["ライト"], "ライト を つ け て please"),
        ("ตั้งนาฬิกาปลุก", ["ตั", "ตั้ง", "นาฬิกา", "ปล"], "ตั้ง นาฬิกา ปลุก"),
    ],
)
def test_text_without_spaces_comes_apart_at_known_words_and_goes_together_again(text, known, words):
    assert Segmenter(known)(text) == words.split()
    assert joined(words.split()) == text


def test_text_without_spaces_is_spliced_reworded_and_missed():
    rows = [
        ("明天会下雨吗", "a"),
        ("今天天气好吗", "a"),
        ("明天叫我起床", "b"),
        ("设一个闹钟", "b"),
    ]
    rewording = rewording_of(rows, known=["明天", "今天", "下雨", "天气", "起床", "闹钟"])
    variants = rewording.variants(400, [[1, 2], [0], [3], [2]], {"下雨": ["下雪"]}, [[]] * 4)
    assert len(variants) > 150
    assert any("下雪" in text for text in variants)
    assert any("下雨" in text and "天气" in text for text in variants)
    misses = rewording.near_misses(100, rewording.made_up_words(100))
    assert len(misses) > 80
    assert not any(" " in text or text.isascii() for text in [*variants, *misses])


def test_a_users_few_keys_work_beside_the_built_in_ones():
    def commands(texts, **lists):
        found = commands_in(texts, [[ENGLISH, Wordings("own", **lists)]] * len(texts))
        return {(command.text, command.wordings.name) for command in found}

    assert commands(["escrow it"], verbs=("escrow",)) == {("escrow it", "english")}
    assert not commands(["open nada"], negations=("(nada|nix)",))
    assert not commands(["don't open it", "my card broke"], refusals=("nope {}",))
    assert ("open it", "own") in commands(["open it"], requests=("do {}",))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('greeting = ["hei"]', "'greeting' is not one of greetings"),
        ('thanks = "kiitos"', "thanks is not a list"),
        ('thanks = ["(kiitos|kiitti"]', "brackets that match"),
        ('refusals = ["älä"]', "{} for the words of a row"),
        ('requests = ["(ole hyvä|tee {})"]', "in every choice"),
        ("thanks = [kiitos]", "line 1"),
        ("", "lists none"),
    ],
)
def test_a_file_of_wordings_is_refused_with_the_cause(content, message, tmp_path):
    (tmp_path / "a.toml").write_text(content, "utf-8")
    with pytest.raises(OndeviceError, match=message.replace("{}", r"\{\}")):
        read_wordings(tmp_path / "a.toml")


def test_padding_keeps_the_text_whole_and_needs_no_wordings():
    rng, lists = random.Random(0), [[word] for word in ("G", "P", "T", "S", "C")]
    padded = [Padding(1, ENDINGS, *lists)("a b", rng) for _ in range(1000)]
    assert all("a b" in text for text in padded)
    assert set("".join(padded)) >= set("GPTSC!")
    assert 400 < padded.count("a b") < 600
    assert {Padding(1, ["!"])("a b", rng) for _ in range(100)} == {"a b", "a b!"}
    assert "?" not in "".join(Padding(1, ["!"], *lists)("a b", rng) for _ in range(1000))
