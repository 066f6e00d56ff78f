"""The bundled corrector, through the loader and the command line."""

import json
import pickle
import random
import signal
import subprocess
import sys
import unicodedata
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import pytest

import ondevice
from ondevice.corrector.words import split
from ondevice.distillation.vocabulary import is_offensive
from ondevice.runtime import ENGLISH_CORRECTOR
from ondevice.text.casing import restore_case

# Any loader of the bundled file, in any language, must give these answers.
GOLDEN = json.loads(Path(__file__).with_name("golden.json").read_text("utf-8"))


# Model-written. Each is right as typed, or has one mistake.
CASES = [
    row.replace("\\n", "\n").split("\t")
    for row in Path(__file__).with_name("cases.tsv").read_text("utf-8").splitlines()[1:]
]


@pytest.fixture(scope="module", params=["engine", "onnxruntime"])
def english(request):
    return ondevice.load_corrector(runtime=request.param)


@pytest.mark.parametrize("text", ["is ur dog ok", "idk see you soon", "irl bag is still here"])
def test_chat_spellings_keep_their_meaning(english, text):
    assert english.correct(text) == text


def test_what_people_really_type(english):
    wrong = [typed for _, typed, meant in CASES if english.correct(typed) != meant]
    assert wrong == []


@pytest.mark.parametrize(
    "text",
    [
        "{{ frist }}",
        "%(frist)s",
        "$frist",
        "[frist]",
        "a&frist;",
        "recie-\r\n  frist",
        "fri\u200bst",
        "recie\xad\nfrist",
        "recie\u2010\nfrist",
        "recie-\n> frist",
        "{% if frist and secnd %}",
        "[[ frist ]]",
        "[[ a[0] frist ]]",
        "{n, plural, one {a thing} frist secnd {things}}",
        "{ a > b frist }",
        "<< frist >>",
        '<a class="btn frist secnd active">',
        ":frist",
        "category(ies)",
        "caf\udce9",
    ],
)
def test_markup_and_half_words_are_left_alone(english, text):
    assert english.correct(f"my frist {text} - recieve") == f"my first {text} - receive"


@pytest.mark.parametrize(("opener", "closer"), [("{", "}"), ("[[", "]]"), ("<a", ">")])
def test_only_a_pair_of_brackets_guards_and_across_any_window(english, opener, closer):
    def fixes(count, end):
        text = f"{opener} {'I saw my freind today ' * count}{end}"
        return english.correct(text).count("friend")

    assert [fixes(count, closer) for count in (1, 40, 50)] == [0, 0, 50]
    assert [fixes(1, other) for other in ("", *{"}", "]]", ">"} - {closer})] == [1, 1, 1]


def test_a_misplaced_apostrophe_is_part_of_its_word(english):
    word = english.posterior("I didnt’ go")[1]
    assert (word.text, word.end, word.alternatives[0].text) == ("didnt’", 8, "didn’t")
    assert [a.text.count("’") for a in word.alternatives] == [1] * len(word.alternatives)
    assert english.correct("my freinds' car, ``I dont''") == "my friends' car, ``I don't''"


@pytest.mark.parametrize("last", ["tomorr", "doesn'", "dont’", "pass word"])
def test_the_word_that_is_being_typed_is_left_alone(english, last):
    text = f"my freind forgot his {last}"
    assert english.correct(text, typing=True) == f"my friend forgot his {last}"
    assert not english.posterior(text, typing=True)[-1].change
    for end in " .\n":
        assert english.correct(text + end, typing=True) == english.correct(text + end)


def test_the_command_keeps_line_ends_and_the_kind_of_apostrophe(cli):
    lines = "it’s my freind!\r\nI dont know\n\r\nit's late\r\nI dont kno\r\n"
    expected = "it’s my friend!\r\nI don’t know\n\r\nit's late\r\nI don't kno\r\n"
    assert cli("correct", "--typing", stdin=lines.encode()).stdout_bytes == expected.encode()
    rows = cli("correct", "--typing", "--json", stdin=lines.encode()).stdout.splitlines()
    assert [json.loads(row)["text"] for row in rows] == expected.splitlines()


@pytest.mark.parametrize(
    "text",
    [
        "it isn t here",
        "I didn' t go",
        "it doesn;t matter",
        "we′ve been there",
        "you ve seen it",
        "it'sa good day",
        "I was goin’ home with good ol' Sam",
        "the add-on line is busy",
        "put it in to-do lists",
    ],
)
def test_no_word_or_negation_is_lost_around_an_odd_apostrophe_or_a_hyphen(english, text):
    assert english.correct(f"{text}, my freind") == f"{text}, my friend"


@pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="Windows has no timer signal")
def test_an_interruption_is_not_swallowed():
    corrector = ondevice.load_corrector()
    before = signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    with pytest.raises(KeyboardInterrupt):
        [corrector.posterior("my freind is realy here " * 400) for _ in range(100)]
    signal.signal(signal.SIGALRM, before)


def test_joined_words_are_one_word_with_their_whole_span(english):
    text = "é I forgot my pass word again"
    *_, joined, last = english.posterior(text)
    assert (joined.text, joined.start, joined.end, joined.change) == ("pass word", 14, 23, True)
    assert [a.text for a in joined.alternatives] == ["password", "pass word"]
    assert last.start == 24
    for keep in ("pass", "WORD"):
        assert english.correct(text, [keep]) == text
    assert english.correct("I forgot my pass\nword") == "I forgot my pass\nword"


def test_words_are_joined_wherever_a_window_ends(english):
    for count in range(30, 38):
        text = "yes " * count + "see you tomor row at six"
        assert english.correct(text) == text.replace("tomor row", "tomorrow")


def test_caution_keeps_only_the_surer_changes(english, cli):
    text = "my freind lost his cta"
    unsure, sure = sorted(
        w.alternatives[0].probability for w in english.posterior(text) if w.change
    )
    between = (unsure + sure) / 2
    assert english.correct(text, caution=between) == "my friend lost his cta"
    assert [w.change for w in english.posterior(text, caution=between)].count(True) == 1
    assert cli("correct", "--caution", 1, text).stdout == f"{text}\n"
    for bad in (-0.1, 90, float("nan"), "high"):
        with pytest.raises(ondevice.OndeviceError, match="from 0 to 1"):
            english.correct(text, caution=bad)


@pytest.mark.parametrize("hyphen", ["-", "- ", "\xad", "\u2010", "\u2011"])
def test_a_word_hyphenated_across_input_lines_is_left_alone(cli, hyphen):
    done = cli("correct", stdin=f"more infor{hyphen}\nmation, plese -\nplese\n")
    assert done.stdout == f"more infor{hyphen}\nmation, please -\nplease\n"
    done = cli("correct", stdin="> neces\xad\n>\n> sary, plese\n")
    assert done.stdout == "> neces\xad\n>\n> sary, please\n"


@pytest.mark.parametrize("case", GOLDEN, ids=lambda case: case["text"][:20])
def test_golden_cases(english, case):
    assert english.correct(case["text"], case.get("keep", ())) == case["corrected"]


@pytest.mark.parametrize(
    ("spelling", "typed", "expected"),
    [
        ("the", "Hte", "The"),
        ("the", "TEH", "THE"),
        ("iphone", "iPhnoe", "iPhone"),
        ("in", "N", "In"),
        ("can i", "canI", "can I"),
        ("don't", "dno’t", "don’t"),
    ],
)
def test_case_is_restored(spelling, typed, expected):
    assert restore_case(spelling, typed) == expected


def test_the_bundled_file_is_small_and_really_distilled():
    facts = ondevice.inspect(ENGLISH_CORRECTOR)
    assert facts["bytes"] <= 2_000_000
    assert facts["training"]["teacher_positions"] >= 150_000


@pytest.mark.parametrize(
    "filler", ["and", "1,2;3!4?5", "x" * 3000, "!" * 200, "今天" * 300, "é" * 400]
)
def test_text_of_any_length(english, filler):
    text = "\n".join([f"we recieved your mesage {filler} {filler}"] * 12)
    assert english.correct(text) == text.replace("recieved", "received").replace(
        "mesage", "message"
    )


def test_posterior_agrees_with_correct_on_random_text(english):
    rng = random.Random(0)
    parts = [
        "teh",
        "Recieve",
        "é",
        "e\u0301",
        "’",
        "'",
        "👍🏽",
        "\ud800",
        "\0",
        "\n",
        ".",
        "@",
        "я",
    ]
    for _ in range(60):
        text = "".join(rng.choices([*parts, *[" "] * 6], k=rng.choice([3, 20, 200])))
        normal, words = unicodedata.normalize("NFC", text), english.posterior(text)
        spliced, done = "", 0
        for word in words:
            assert word.start >= done
            assert normal[word.start : word.end] == word.text
            assert word.change == (word.alternatives[0].text != word.text)
            assert 0 < sum(a.probability for a in word.alternatives) <= 1.0001
            spliced += normal[done : word.start] + word.alternatives[0].text
            done = word.end
        assert spliced + normal[done:] == english.correct(text)


def test_the_lexicon_reads_its_spellings_as_any_text_is_read(student):
    odd = ("a" * 17, "café", "Zoë", "don't", "I", "b2b", "straße", "ёлка")
    lexicon = replace(student.lexicon(), spellings=(*student.spellings.split()[::50], *odd))
    assert lexicon.words == [split(spelling.encode())[0] for spelling in lexicon.spellings]


def test_no_slur_can_be_suggested(english, student):
    assert not [key for key in student.lexicon().keys if is_offensive(key)]
    for text in ("you are a retadr", "what a bicth", "a faggto", "the niger delta", "a pakki shop"):
        offered = [a.text for word in english.posterior(text) for a in word.alternatives]
        assert not any(is_offensive(word) for word in offered if word not in text.split())
    assert is_offensive("bitches")
    assert not any(map(is_offensive, ("assess", "cocktail", "title", "spices", "analysis")))


def test_samples_follow_the_posterior(english):
    text = "I lost my cta"
    best, second = english.posterior(text)[-1].alternatives[:2]
    drawn = [reading.split()[-1] for reading in english.sample(text, 3000)]
    assert second.probability > 0.005
    for alternative in (best, second):
        assert drawn.count(alternative.text) / 3000 == pytest.approx(
            alternative.probability, abs=0.04
        )


def test_threads_and_pickling(english):
    texts, expected = ([case[k] for case in GOLDEN[:8]] * 5 for k in ("text", "corrected"))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(pickle.loads(pickle.dumps(english)).correct, texts)) == expected


def test_bad_arguments(english):
    with pytest.raises(ondevice.OndeviceError, match="Give a str"):
        english.correct(b"bytes")
    with pytest.raises(ondevice.OndeviceError, match="list of words"):
        english.correct("text", keep="word")
    with pytest.raises(ondevice.OndeviceError, match="each a str"):
        english.correct("text", keep=["word", None])


def test_a_keep_list_may_change_between_calls(english):
    keep = ["freind"]
    assert english.correct("my freind", keep) == "my freind"
    keep[0] = "other"
    assert english.correct("my freind", keep) == "my friend"


def test_the_command_answers_each_line_without_the_training_stack():
    script = (
        "import sys\n"
        "sys.modules.update(dict.fromkeys(['tensorflow', 'keras', 'onnx', 'rapidfuzz']))\n"
        "from ondevice.cli import main; main()"
    )
    lines = b"my freind\n\nbad \xff bytes are keptt"
    done = subprocess.run(
        [sys.executable, "-c", script, "correct"], input=lines, capture_output=True
    )
    assert (done.stdout, done.stderr) == (b"my friend\n\nbad \xff bytes are kept\n", b"")


def test_json_and_keep_options(cli, tmp_path):
    (tmp_path / "keep.txt").write_text("Big Wrold Ltd\n")
    arguments = ["--json", "--keep", "helo", "--keep-file", tmp_path / "keep.txt"]
    answer = json.loads(cli("correct", *arguments, "é helo wrold is my best freind").stdout)
    assert answer["text"] == "é helo wrold is my best friend"
    last = answer["words"][-1]
    assert (last["start"], last["end"], last["change"]) == (24, 30, True)
    assert last["alternatives"][0]["text"] == "friend"
    assert answer["words"][1]["alternatives"] == [{"text": "helo", "probability": 1.0}]
