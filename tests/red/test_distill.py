import random

import numpy as np
import pytest
from click.testing import CliRunner

import ondevice
from ondevice.cli import main
from ondevice.distillation import distill
from ondevice.red import DistillSettings, vocabulary
from ondevice.red.corpus import Corpus
from ondevice.red.labels import Labels
from ondevice.red.lessons import Answers, Lessons


def run(*arguments):
    return CliRunner().invoke(main, ["distill", *map(str, arguments)])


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


def test_the_teachers_answers_reach_the_right_words(student):
    line, lexicon = "Zoë’s café, my good friend", student.lexicon()
    chances = np.log([[0.6, 0.2, 0.2]]).astype(np.float16)
    labels = Labels([line], np.array([line.index("good")]), np.array([[0, 1, 2]]), chances)
    corpus = Corpus.of(["other words", line])
    answers = Answers.of(labels, ["best", "##ing", "old"], corpus, lexicon)
    batch = Lessons(student, corpus, np.array([0]), answers, 0).batch(0, 1, 1)
    (at,) = batch["taught"]["at"]
    assert at == len(batch["rows"]) - 2
    assert [lexicon.keys[i] for i in batch["taught"]["words"][0]] == ["best"] * 9 + ["old"] * 3


@pytest.mark.slow
def test_a_killed_run_resumes_to_the_same_corrector(corpus, tiny_bert, tmp_path, monkeypatch):
    options = {"teacher": tiny_bert, "settings": DistillSettings(steps=40)}
    monkeypatch.setattr("ondevice.red.training._JUDGE_LINES", 600)
    whole = distill(corpus, tmp_path / "whole", **options)
    assert whole.teacher_positions > 400
    for path in (whole.tflite, whole.onnx):
        corrected = ondevice.load(path).correct("the docter didn't order chiken from the caffe")
        assert corrected == "the doctor didn't order chicken from the café"

    batch, steps = Lessons.batch, []

    def killed_at_step_30(self, step, *sizes):
        steps.append(step)
        if steps.count(30) == 1 and step == 30:
            raise KeyboardInterrupt
        return batch(self, step, *sizes)

    monkeypatch.setattr("ondevice.red.fit_reader._CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(Lessons, "batch", killed_at_step_30)
    with pytest.raises(KeyboardInterrupt):
        distill(corpus, tmp_path / "cut", **options)
    monkeypatch.setattr("ondevice.red.teacher.Teacher.fill", None)  # Every answer is cached.
    resumed = distill(corpus, tmp_path / "cut", **options)
    assert steps.count(29) == 1
    first, second = (ondevice.load_keras(r.keras).reader.get_weights() for r in (whole, resumed))
    for a, b in zip(first, second, strict=True):
        assert a == pytest.approx(b, abs=1e-4)


@pytest.mark.slow
def test_another_script_without_a_teacher(tmp_path, monkeypatch):
    monkeypatch.setattr("ondevice.red.training._JUDGE_LINES", 600)
    phrases = (
        "какая сегодня погода завтра будет дождь включи музыку поставь будильник утром вечером "
        "расскажи новости сколько времени позвони маме купи молоко ёлка открой окно"
    )
    words = phrases.split()
    rng = random.Random(0)
    (tmp_path / "ru.txt").write_text(
        "\n".join(" ".join(rng.sample(words, 5)) for _ in range(300)), "utf-8"
    )
    assert run(tmp_path / "ru.txt", "--out", tmp_path, "--no-teacher", "--steps", 40).exit_code == 0
    corrector = ondevice.load(tmp_path / "corrector.tflite")
    assert corrector.correct("Какая сегодя ПАГОДА, hello") == "Какая сегодня ПОГОДА, hello"


@pytest.mark.slow
def test_adapting_learns_jargon_and_no_rare_name(english, tmp_path):
    rows = [f"my topup of {amount} pounds did not arrive,missing" for amount in range(8)]
    table, jargon = tmp_path / "train.csv", tmp_path / "jargon.txt"
    table.write_text("\n".join(["text,label", *rows, "this is Kowalczyk,greeting"]))
    jargon.write_text("Zelpay\n")
    result = run(table, "--from", "english", "--words", jargon, "--out", tmp_path)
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
        (None, [], "Cannot read"),
        (b" \n", [], "has no text"),
        (b"caf\xe9", [], "not UTF-8"),
        (b"too few words", ["--no-teacher"], "--min-count"),
        (b"12 34", ["--no-teacher"], "--min-count"),
        (b"text", ["--min-count", 0], "at least 1"),
        (b"text", ["--no-teacher", "--teacher", "bert"], "contradict"),
        (b"text", ["--from", "missing.keras"], "does not exist"),
        (b"not a word list", ["--words", "corpus.txt"], "line 1"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, content, options, message):
    monkeypatch.chdir(tmp_path)
    if content:
        (tmp_path / "corpus.txt").write_bytes(content)
    result = run("corpus.txt", "--out", "out", *options)
    assert result.exit_code == 2
    assert message in result.stderr
    assert not list(tmp_path.glob("out/corrector.*"))
