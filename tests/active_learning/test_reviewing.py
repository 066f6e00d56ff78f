import csv
import itertools
import random
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import pdist, squareform

import ondevice
from ondevice import OndeviceError
from ondevice.active_learning import tally
from ondevice.active_learning.likeness import groups, representatives
from ondevice.data.options import Reading
from ondevice.data.reading import read_examples, stream_examples
from ondevice.demonstration import INTENTS

KNOWN = [text for text, _ in read_examples(INTENTS)]
STARTS = ("where is", "track", "any news of", "i still await", "who has")
PARCELS = [f"{a} {b} parcel" for a in STARTS for b in ("my", "our", "the", "that")]


def test_a_missing_class_is_the_largest_group_and_repeats_are_merged(cli, trained, tmp_path):
    lines = [
        *KNOWN * 3,
        *PARCELS * 4,
        *["Zork frobnitz!", "zork  FROBNITZ"] * 4,
        "=cmd|zork\x1b[2J",
    ]
    (logs := tmp_path / "logs.txt").write_text("\n".join(lines))
    done = cli("review", trained.onnx, logs, "--out", out := tmp_path / "new.csv", "--rows", 40)
    total, _, *examples = done.stdout.splitlines()
    assert total.startswith("Of 689 texts, ")
    assert sum(line.strip() in PARCELS for line in examples[:3]) >= 2
    assert "\x1b" not in done.stdout
    with out.open(encoding="utf-8-sig") as file:
        picks = {row["text"]: row for row in csv.DictReader(file)}
    assert len(picks) == 40
    assert [*picks["Zork frobnitz!"]] == ["text", "label", "prediction", "score", "count", "group"]
    assert (picks["Zork frobnitz!"]["count"], picks["Zork frobnitz!"]["label"]) == ("8", "")
    assert "'=cmd|zork\x1b[2J" in picks
    assert np.mean([row["group"] == "1" for text, row in picks.items() if text in PARCELS]) > 0.5


@pytest.mark.parametrize("multi_label", [False, True])
def test_a_table_that_is_partly_filled_in_gives_only_its_labelled_rows(
    trained, tmp_path, multi_label
):
    ondevice.review(trained.onnx, ["=1+1 parcel", "b c", "d e"], out := tmp_path / "new.csv")
    with out.open() as file:
        rows, labels = list(csv.reader(file)), {"'=1+1 parcel": "parcel", "d e": "(fallback)"}
    rows[0] = [name.title() for name in rows[0]]
    with out.open("w") as file:  # as a spreadsheet saves it, with no quotes
        csv.writer(file).writerows([text, labels.get(text, x), *rest] for text, x, *rest in rows)
    filled, reading = out.read_text(), Reading("utterance", "intent", multi_label=multi_label)
    assert list(stream_examples(out, reading)) == [("=1+1 parcel", "parcel")]
    with pytest.raises(OndeviceError, match="may hold labels that you filled in"):
        ondevice.review(trained.onnx, ["a"], out)
    assert out.read_text() == filled


@pytest.mark.parametrize("format", ["tsv", "jsonl", "json", "xlsx", "parquet"])
def test_every_format_is_written(format, trained, tmp_path):
    ondevice.review(trained.tflite, PARCELS, out := tmp_path / f"new.{format}", rows=100)
    assert sorted(pick.text for pick in ondevice.review(trained.onnx, out).picks) == sorted(PARCELS)


def test_a_long_log_keeps_a_bounded_sample_with_its_common_texts_counted(trained, monkeypatch):
    monkeypatch.setattr(tally, "_MOST_CHARACTERS", 30_000)
    rng = random.Random(0)
    rare = ("".join(rng.choices("abcdefgh", k=12)) for _ in range(5000))
    lines = itertools.chain.from_iterable((text, "zork") for text in rare)
    found = tally.Tally(ondevice.load(trained.onnx), lines)
    assert (found.lines, len(found.kept) < 300) == (10_000, True)
    assert {each.text: each.count for each in found.kept}["zork"] == 5000


def test_a_text_that_clearly_has_none_of_several_labels_is_no_doubt():
    scores = {"none": [0.01, 0.02], "both": [0.98, 0.99], "close": [0.99, 0.28]}
    model = SimpleNamespace(multi_label=True, threshold=0.3, labels=("a", "b"), limits=(99, 9))
    model.scores_batch = lambda texts: np.array([scores[text] for text in texts])
    found = {
        x.text: (x.prediction.label, x.prediction.sure) for x in tally.Tally(model, scores).kept
    }
    assert found == {"none": ("", True), "both": ("a, b", True), "close": ("a", False)}


def test_groups_are_those_of_plain_average_linkage(monkeypatch):
    monkeypatch.setattr("ondevice.active_learning.likeness._GROUPED", 0.6)
    points = np.random.default_rng(0).random((80, 3))
    merges = linkage(distances := pdist(points), "average")
    plain = fcluster(merges, 0.4, "distance")
    expected = sorted(np.flatnonzero(plain == group).tolist() for group in set(plain))
    assert sorted(map(sorted, groups(1 - squareform(distances)))) == expected
    assert 3 < len(expected) < 40


def test_the_lazy_choice_is_the_plain_greedy_one():
    rng = np.random.default_rng(0)
    alike, weights = rng.random((60, 60), np.float32), rng.random(60, np.float32)
    chosen, covered = [], np.zeros(60)
    for _ in range(8):
        chosen.append(int((np.maximum(alike**2 - covered, 0) @ weights).argmax()))
        covered = np.maximum(covered, alike[chosen[-1]] ** 2)
    assert representatives(alike, weights, 8) == chosen


def test_bad_input_is_refused_before_the_logs_are_read(trained, tmp_path):
    for options, message in [({"rows": 0}, "rows is 0"), ({"out": "a.doc"}, "format of a.doc")]:
        with pytest.raises(OndeviceError, match=message):
            ondevice.review(trained.onnx, tmp_path / "absent.txt", **options)
    (tmp_path / "empty.txt").write_text("\n\n")
    with pytest.raises(OndeviceError, match=r"empty\.txt"):
        ondevice.review(trained.onnx, tmp_path / "empty.txt")
