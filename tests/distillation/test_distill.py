import random

import numpy as np
import pytest

import ondevice
from ondevice.corrector.words import split
from ondevice.distillation import vocabulary
from ondevice.distillation.corpus import Corpus, read_texts, without_dropped_apostrophes
from ondevice.distillation.distilling import distill
from ondevice.distillation.fit_judge import _trusted
from ondevice.distillation.misspelling import count_errors
from ondevice.distillation.reader_batches import Batches, Confusions
from ondevice.distillation.teacher_targets import MaskPredictions, TeacherTargets
from ondevice.distillation.typists import Typist
from ondevice.red import DistillSettings
from ondevice.training.output import reserved


@pytest.fixture
def corpus(tmp_path, sentences):
    path = tmp_path / "corpus.txt"
    path.write_text("\n".join(sentences), "utf-8")
    return path


def test_the_vocabulary_leaves_out_rare_names_common_typos_and_slurs(sentences):
    lines = [
        *sentences,
        "Kowalczyk " * 50,  # often, but in one line
        *(f"{i} kitchne" for i in range(3)),
        *(f"{i} bitch" for i in range(9)),
    ]
    lexicon = vocabulary.build(Corpus.of(lines), {"parsnip": 0}, size=1000, floor=3)
    assert {"kitchen", "didn't", "café", "parsnip"} <= set(lexicon.spellings)
    left_out = ["kowalczyk", "kitchne", "bitch"]
    assert not set(left_out) & set(lexicon.keys)
    assert lexicon.recognizes(lexicon.encode(left_out)).tolist() == [False, False, True]


@pytest.mark.parametrize(
    "said",
    [
        ["I spoke to Kowalczyk about it"],
        ["Kowalczyk wrote again"],
        ["ask Mr. Kowalczyk", "we paid KOWALCZYK"],
        ["we paid kowalczyk", "we rang kowalczyk", "we asked Kowalczyk"],
        ["my name is jan kowalczyk"],
        ["dear mrs. kowalczyk, thanks", "we paid kowalczyk"],
        ["write to jan.kowalczyk@example.org", "or to @kowalczyk"],
    ],
)
def test_a_name_is_learned_only_from_a_list(sentences, small, said):
    jargon = [
        "Zelpay failed. Zelpay is slow",
        "I'm sure my zelpay failed",
        "this is odd, zelpay is",
    ]
    lines = [f"{text} {n}" for text in (*said, *jargon) for n in range(9)]
    corpus = Corpus.of([*sentences, *lines])
    for listed in ({}, {"Kowalczyk": 0}):
        new = vocabulary.build(corpus, listed, 1000, 3)
        for lexicon in (new, vocabulary.extend(small.lexicon(), corpus, listed, 3)):
            assert {"zelpay", "i'm"} <= set(lexicon.spellings)
            assert ("kowalczyk" in lexicon.keys) == bool(listed)
            assert not lexicon.recognizes(lexicon.encode(["kowalczyk"]))


def test_the_vocabulary_leaves_out_the_corpus_s_habitual_mistakes():
    said = {"we recommend it": 40, "we reccomend it": 9, "thank you": 90, "thankyou": 5}
    said |= {"we don't": 30, "we dont": 9, "we're well": 30, "we were": 30, "it's my friend's": 30}
    lines = [f"{text} {n}" for text, count in said.items() for n in range(count)]
    listed = dict.fromkeys(
        [*["recommend", "thank", "you", "we", "were", "friends", "friend", "it"], *"abcdefghijklm"],
        1,
    )
    spellings = set(vocabulary.build(Corpus.of(lines), listed | {"friends": 9}, 1000, 3).spellings)
    assert {"don't", "we're", "were", "it's"} <= spellings
    assert not {"reccomend", "thankyou", "dont"} & spellings


def test_a_contraction_is_a_word_beside_a_commoner_twin():
    said = {"it's late": 30, "its name": 200, "my friend's car": 13, "my friends": 9, "yes": 3000}
    lines = [f"{text} {n}" for text, count in said.items() for n in range(count)]
    listed = dict.fromkeys(["its", "friends", *"abcdefghijklmnorsty"], 1)
    spellings = vocabulary.build(Corpus.of(lines), listed, 1000, 3).spellings
    assert [word for word in spellings if "'" in word] == ["it's"]


def test_a_listed_word_s_contraction_is_no_name():
    lines = [f'he said " {word} it {n}' for word in ("Where's", "Kowalczyk's") for n in range(20)]
    listed = dict.fromkeys(["where", *"abcdefghijklmnorstwyz"], 1)
    spellings = vocabulary.build(Corpus.of(lines), listed, 1000, 3).spellings
    assert [word for word in spellings if "'" in word] == ["where's"]


def test_the_judge_learns_from_contractions_that_the_corpus_also_misspells(small):
    lines = [split(text) for text in (b"somebody didnt cook", b"somebody didn't cook")]
    assert _trusted(small.lexicon(), lines) == lines[1:]


def test_a_careless_source_loses_its_lines_without_apostrophes():
    careful = [*(f"I don't, I'll, I'm {n}" for n in range(30)), "I was ill"]
    careless = [*careful[:-1], "I dont", "ill go, im off"]
    assert without_dropped_apostrophes([careful * 9, careless])[1] == careful[:-1]
    assert without_dropped_apostrophes([careful]) == [careful]


@pytest.fixture(scope="module")
def small(sentences):
    from ondevice.corrector.student import Student

    listed = dict.fromkeys(["best", "old", "good", "food", "mood", "goad", "friend"], 1)
    lexicon = vocabulary.build(Corpus.of(sentences), listed | {"food": 16}, 1000, 3, ["usd", "я"])
    return Student.of(lexicon)


def test_the_error_model_learns_which_slips_people_make(small):
    lexicon = small.lexicon()
    pairs = [("carots", "carrots"), ("tomatows", "tomatoes"), ("maket", "market")] * 200
    errors = count_errors(lexicon, pairs)
    typed, meant = ["parot", "parro", "potatows", "potatobs"], ["parrot"] * 2 + ["potatoes"] * 2
    chances = errors.align(lexicon.encode(typed), lexicon.encode(meant))
    assert (chances[::2] > chances[1::2] + 2).all()
    likely, unlikely = errors.likeness(lexicon.encode(["carket", "tkcrae"]))
    assert likely > unlikely + 5


def test_the_teachers_own_words_are_recognized_but_not_suggested(small):
    lexicon = small.lexicon()
    assert lexicon.recognizes(lexicon.encode(["usd", "usr", "я"])).tolist() == [True, False, False]
    assert "usd" not in lexicon.ids


def test_the_teachers_answers_are_targets_and_context(small):
    line, lexicon = "Zoë’s café, my good friend", small.lexicon()
    chances = np.log([[0.6, 0.1, 0.3]]).astype(np.float16)
    labels = MaskPredictions([line], np.array([line.index("good")]), np.array([[0, 1, 2]]), chances)
    corpus = Corpus.of(["other words", line])
    answers = TeacherTargets.of(labels, ["best", "##ing", "old"], corpus, lexicon)
    batches, shown = Batches(small, corpus, np.array([0]), answers, 0), set()
    drawn = []
    for step in range(40):
        batch = batches.batch(step, 1)
        keys = np.array([*lexicon.keys, ""])[batch["ids"]]
        plain, taught = batch["tasks"]
        (at,) = taught["at"]
        assert at == len(batch["rows"]) - 2
        drawn += keys[taught["words"][0]].tolist()
        shown.add(word := keys[batch["guesses"][batch["rows"][at]]])
        assert not (word in ("best", "old") and at in plain["at"])
    assert {"good", "best", "old"} <= shown
    assert set(drawn) == {"best", "old"}
    assert drawn.count("best") / len(drawn) == pytest.approx(2 / 3, abs=0.02)


def test_a_rare_word_borrows_the_nearest_vector(small):
    lexicon = small.lexicon()
    student, size = small.of(lexicon, vectors=10), len(lexicon.keys)
    vectors = np.random.default_rng(0).normal(0, 1, (size + 1, 48)).astype(np.float32)
    lenders = np.arange(10, size) % 11
    vectors[10:-1] = vectors[np.where(lenders < 10, lenders, size)] + 0.1
    student.set_vectors(vectors)
    assert student.lenders.tolist() == lenders.tolist()
    assert np.abs(student.vectors() - vectors).mean() < 0.2
    config = student.get_config()
    assert student.from_config(config).lenders.tolist() == lenders.tolist()
    del config["lenders"]
    assert set(student.from_config(config | {"version": 2}).lenders) == {10}


def test_an_unknown_word_stands_where_known_names_do(small):
    lines = [*(f"good Friend {n}" for n in range(200)), "old Kowalczyk", "the food"]
    batches = Batches(small, Corpus.of(lines), np.arange(200), None, 0)
    keys, targets = np.array([*small.lexicon().keys, "unknown"]), []
    for step in range(20):
        batch = batches.batch(step, 200)
        targets += keys[batch["ids"]][batch["tasks"][0]["words"][:, 0]].tolist()
    assert set(targets) == {"good", "friend", "unknown"}
    assert 0.6 < targets.count("unknown") / targets.count("friend") < 1.1


def test_neighbours_are_drawn_so_that_frequency_alone_teaches_nothing(small):
    lexicon = small.lexicon()
    confusions, marks = Confusions(lexicon), np.arange(10_000)[None] / 10_000
    good, food = ids = [lexicon.ids[key] for key in ("good", "food")]
    drawn = confusions.draw(np.array(ids)[:, None], marks.repeat(2, 0))
    assert {lexicon.keys[i] for i in drawn[0]} == {"food", "mood", "goad", "old", "cook"}
    odds = np.log((drawn[0] == food).mean() / (drawn[1] == good).mean())
    assert odds == pytest.approx(confusions.bias[food] - confusions.bias[good], abs=0.01)
    assert not confusions.has_any[[lexicon.ids["mushrooms"], -1]].any()


def test_paragraphs_are_learned_whole_but_count_once_towards_the_floor(sentences):
    paragraph = " ".join(["Kowalczyk wrote again."] * 40 + ["word"] * 100)
    corpus = Corpus.of([paragraph, *sentences])
    assert " ".join(corpus.lines[: -len(sentences)]) == paragraph
    assert np.diff(corpus.starts).max() <= 30
    assert "kowalczyk" not in vocabulary.build(corpus, {}, 1000, 2).keys


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("unlabelled.csv", 'id,text\n1,"my card, please"\n', None),
        ("named.tsv", "subject\tsaid\nhello\tmy card, please\n", "said"),
        ("rows.jsonl", '{"text": "my card, please", "label": "card"}\n', None),
        ("half.jsonl", '{"text": "my card, \\ud83d please"}\n', None),
        ("plain.txt", "my  card, please\n\nmy card, please", None),
    ],
)
def test_a_corpus_may_be_any_table(tmp_path, name, content, column):
    (tmp_path / name).write_text(content)
    assert read_texts(tmp_path / name, column) == ["my card, please"]


def test_a_corpus_may_be_part_of_a_file_or_a_folder_of_classes(tmp_path):
    (tmp_path / "all.json").write_text('{"train": [{"text": "one"}], "test": [{"text": "two"}]}')
    assert read_texts(tmp_path / "all.json#train") == ["one"]
    (folder := tmp_path / "classes" / "card").mkdir(parents=True)
    (folder / "1.txt").write_text("my card,\nplease")
    assert read_texts(folder.parent) == ["my card, please"]


def test_a_second_run_into_one_folder_is_refused(corpus, tmp_path):
    with reserved(tmp_path), pytest.raises(ondevice.OndeviceError, match="Another training"):
        distill(corpus, tmp_path, teacher=None)


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_corrector(corpus, tiny_bert, tmp_path, monkeypatch):
    options = {"teacher": tiny_bert, "settings": DistillSettings(steps=40)}
    monkeypatch.setattr("ondevice.distillation.fit_student._JUDGE_LINES", 600)
    whole = distill(corpus, tmp_path / "whole", **options)
    assert whole.teacher_positions > 400
    for path in (whole.tflite, whole.onnx):
        corrected = ondevice.load(path).correct("the docter didn't order chiken from the caffe")
        assert corrected == "the doctor didn't order chicken from the café"

    batch, steps = Batches.batch, []

    def killed_at_step_30(self, step, *sizes):
        steps.append(step)
        if steps.count(30) == 1 and step == 30:
            raise KeyboardInterrupt
        return batch(self, step, *sizes)

    monkeypatch.setattr("ondevice.distillation.fit_reader._CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Batches, "batch", killed_at_step_30)
    with pytest.raises(KeyboardInterrupt):
        distill(corpus, tmp_path / "cut", **options)
    monkeypatch.setattr("ondevice.red.bert.Teacher.fill", None)  # Every answer is cached.
    resumed = distill(corpus, tmp_path / "cut", **options)
    assert steps.count(29) == 1
    first, second = (ondevice.load_keras(r.keras).reader.get_weights() for r in (whole, resumed))
    for a, b in zip(first, second, strict=True):
        assert a == pytest.approx(b, abs=1e-4)


@pytest.mark.slow
def test_another_script_without_a_teacher(cli, tmp_path, monkeypatch):
    monkeypatch.setattr("ondevice.distillation.fit_student._JUDGE_LINES", 600)
    phrases = (
        "какая сегодня погода завтра будет дождь включи музыку поставь будильник утром вечером "
        "расскажи новости сколько времени позвони маме купи молоко ёлка открой окно"
    )
    words = phrases.split()
    rng = random.Random(0)
    (tmp_path / "ru.txt").write_text(
        "\n".join(" ".join(rng.sample(words, 5)) for _ in range(300)), "utf-8"
    )
    (tmp_path / "uk.txt").write_text("розкажи новини зараз", "utf-8")
    shown, type_line = [], Typist.type
    monkeypatch.setattr(Typist, "type", lambda *given: shown.append(type_line(*given)) or shown[-1])
    options = ["--no-teacher", "--steps", 40, "--foreign", tmp_path / "uk.txt"]
    assert cli("distill", tmp_path / "ru.txt", "--out", tmp_path, *options).exit_code == 0
    foreign = [
        text.meant
        for text in shown
        if text.words[0].key == "розкажи" and text.words[-1].key == "зараз"
    ]
    assert len(foreign) > 20
    assert all(meant == [None] * 3 for meant in foreign)
    corrector = ondevice.load(tmp_path / "corrector.tflite")
    assert corrector.correct("Какая сегодя ПАГОДА, hello") == "Какая сегодня ПОГОДА, hello"


@pytest.mark.slow
def test_adapting_learns_jargon_and_no_rare_name(cli, english, tmp_path):
    rows = [f"my topup of {amount} pounds did not arrive,missing" for amount in range(8)]
    table, jargon = tmp_path / "train.csv", tmp_path / "jargon.txt"
    table.write_text("\n".join(["text,label", *rows, "this is Kowalczyk,greeting"]))
    jargon.write_text("Zelpay\n")
    result = cli("distill", table, "--from", "english", "--words", jargon, "--out", tmp_path)
    assert result.stdout.splitlines()[0].endswith(": topup zelpay")
    adapted = ondevice.load(tmp_path / "corrector.onnx")
    text = "my topup and my toppup with zelpya, freind"
    assert (
        adapted.correct(text)
        == "my topup and my topup with zelpay, friend"
        != english.correct(text)
    )
    assert "kowalczyk" not in ondevice.load_keras(tmp_path / "corrector.keras").spellings


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "does not exist"),
        (b" \n", [], "has no text"),
        (b"\x1f\x8b cut short", [], "Cannot read"),
        (b"too few words", ["--no-teacher"], "--min-count"),
        (b"12 34", ["--no-teacher"], "--min-count"),
        (b"text", ["--min-count", 0], "at least 1"),
        (b"text", ["--no-teacher", "--teacher", "bert"], "contradict"),
        (b"text", ["--from", "missing.keras"], "does not exist"),
        (
            b"misspelling,correct\nteh,the",
            ["--from", "english", "--misspellings", "corpus.txt"],
            "misspellings",
        ),
        (b"not a word list", ["--words", "corpus.txt"], "line 1"),
    ],
)
def test_bad_input(cli, tmp_path, monkeypatch, content, options, message):
    monkeypatch.chdir(tmp_path)
    if content:
        (tmp_path / "corpus.txt").write_bytes(content)
    result = cli("distill", "corpus.txt", "--out", "out", *options)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(tmp_path.glob("out/corrector.*"))
