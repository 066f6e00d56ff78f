"""The benchmark behind the table of accuracy beside fastText."""

import csv
import re

from click.testing import CliRunner

from benchmarks.classifiers import versus
from benchmarks.common import for_us
from ondevice.data.examples import Example
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS


def test_a_model_that_knows_only_clean_texts_loses_under_noise():
    test = [Example(f"remember tomorrow's appointment number {i}", "a") for i in range(50)]
    known = {text: "a" for text, _ in test[:40]}
    clean, noisy, unseen = versus.figures(lambda texts: [known.get(t, "b") for t in texts], test)
    assert clean == 80
    assert noisy < 10
    assert noisy < unseen < 50


def test_the_table_scores_the_exported_file_on_the_split_asked_for(trained, tmp_path):
    rows = list(read_examples(INTENTS))[::5]
    (tmp_path / "tiny").mkdir()
    wrong = [(text, "no such label") for text, _ in rows]
    for split, examples in {"train": rows, "dev": wrong, "test": rows + wrong}.items():
        with (tmp_path / "tiny" / f"{split}.tsv").open("w", newline="") as file:
            csv.writer(file, delimiter="\t").writerows([("text", "label"), *examples])
    for_us(tmp_path).mkdir()
    (for_us(tmp_path) / "tiny-conv-0").symlink_to(trained.keras.parent)
    arguments = [str(tmp_path), "tiny", "--work", str(tmp_path), "--only", "conv"]
    printed = CliRunner().invoke(versus.main, arguments, catch_exceptions=False).stdout
    clean, noisy, unseen, size = map(float, re.findall(r"[\d.]+", printed.split("conv")[1]))
    assert all(40 < figure <= 50 for figure in (clean, noisy, unseen))
    assert size == trained.tflite.stat().st_size // 1000
