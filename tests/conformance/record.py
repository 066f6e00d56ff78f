"""Writes small models, and Python's answers to the cases: `record.py FOLDER [MORE_MODELS...]`.

FOLDER/cases.json holds `tolerances`, `classifiers`, `correctors` and the files to be `refused`.
A model whose `engine` is false runs only in a stock runtime. Labels are given as indices. A
word's `start` and `end` count the code points of `nfc`, which is the case's `text` in Unicode NFC,
and a slot's count those of `text`.
"""

import dataclasses
import json
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from ondevice.stack import load_training_stack

load_training_stack("Recording the conformance cases")

import cases  # noqa: E402
import engine_builds  # noqa: E402
import numpy as np  # noqa: E402
import released_files  # noqa: E402

import ondevice  # noqa: E402
from ondevice.export import classifier_exporter  # noqa: E402
from ondevice.models.tagger import LOWEST_SCORE, padded_cues, read_words, tagger_of  # noqa: E402
from ondevice.text.nfc import nfc  # noqa: E402

FOREIGN, DAMAGED, UNSUPPORTED = 1, 2, 3
FEW_SLOTS = 16  # for which Java and Swift have room at first
MOST_EXPLAINED = 1000  # characters, as the time grows with the square


def draft_scores(model, metadata):
    with tempfile.TemporaryDirectory() as work:
        classifier_exporter._write(model, metadata, Path(work, "draft.onnx"), "none", "custom")
        return ondevice.load(Path(work, "draft.onnx")).scores_batch(cases.TEXTS)


def balance_tags(tagger, classes):
    """Every tag and every name then wins some words, even far into a text."""
    for cell in (tagger.bilstm.forward_cell, tagger.bilstm.backward_cell):
        cell.bias.assign_sub(np.repeat([0, 5, 0, 0], tagger.shape.units))  # It soon forgets.
    words = [read_words(text, tagger.settings) for text in cases.SENTENCES]
    scores = np.full((len(words), classes), 1 / classes, np.float32)
    logits = tagger.logits(np.array(cases.SENTENCES, object), padded_cues(words), scores).numpy()
    real = np.concatenate([row[: len(x.spans)] for row, x in zip(logits, words, strict=True)])
    scale = 3 / real.std(axis=0)
    tagger.tags.kernel.assign(tagger.tags.kernel * scale)
    tagger.tags.bias.assign((tagger.tags.bias - real.mean(axis=0)) * scale)


def write_classifiers(folder):
    """Their weights are random, but every class wins some texts, and about half are sure."""
    rng = np.random.default_rng(0)
    for name, (shape, files) in cases.NETWORKS.items():
        model = engine_builds._random_model(shape, rng, cases.TAGGERS.get(name), cases.SLOT_NAMES)
        metadata = classifier_exporter._describe(model, cases.LABELS[: shape[-2]])
        scores = draft_scores(model, metadata)
        logits = np.log(scores / (1 - scores) if metadata["multi_label"] else scores)
        model.get_layer("logits").bias.assign_sub(logits.mean(axis=0))
        if tagger := tagger_of(model):
            balance_tags(tagger, shape[-2])
        tops = draft_scores(model, metadata).max(axis=1)
        metadata["threshold"] = round(float(np.median(tops)), 2)
        for file in files:
            quantize, ops = Path(file).stem.split("-")
            classifier_exporter._write(model, metadata, folder / f"{name}-{file}", quantize, ops)


def write_released(folder):
    with tempfile.TemporaryDirectory() as work:
        released_files.unpack(Path(work))
        for name in cases.RELEASED:
            shutil.copy(Path(work, name), folder / f"0.3.0-{name}")


def write_refused(folder):
    whole = (folder / "conv-int8-builtin.onnx").read_bytes()
    version = b'{"format_version":'
    later = whole.rindex(version) + len(version)
    contents = {
        "empty.bin": (b"", FOREIGN),
        "page.bin": (b"<!doctype html><title>Not found</title>", FOREIGN),
        "half.bin": (whole[: len(whole) // 2], FOREIGN),
        "cut.bin": (whole[:-40], DAMAGED),
        "relabelled.bin": (whole.replace(b"__proto__", b"__other__"), DAMAGED),
        "threshold.bin": (whole.replace(b'"threshold":0.', b'"threshold":8.'), DAMAGED),
        "no-number.bin": (whole.replace(b'"threshold":0.', b'"threshold":0n'), DAMAGED),
        "moved.bin": (b"\x32\x04note" + whole, DAMAGED),  # as with an ONNX doc_string
        "later.bin": (whole[:later] + b"9" + whole[later + 1 :], UNSUPPORTED),
    }
    for name, (content, status) in contents.items():
        (folder / name).write_bytes(content)
        yield {"file": name, "status": status}
    yield {"file": f"0.3.0-{cases.RELEASED[0]}", "status": UNSUPPORTED}


def is_close_call(model, text):
    """Rounding could then change the label, whether it is sure, or whether a slot is given."""
    if any(
        slot.score < LOWEST_SCORE + cases.TOLERANCES["slot"] / 5 for slot in model.parse(text).slots
    ):
        return True
    scores = model.scores(text)
    deciding = np.sort(np.append(scores, model.threshold))[::-1]
    count = max(np.count_nonzero(scores >= model.threshold), 1)
    return np.abs(np.diff(deciding[: count + 2])).min() < cases.TOLERANCES["score"] / 5


def explanations(model, text, top):
    """For the top class and one other."""
    max_bytes, max_words = model.limits
    if min(len(text), max_bytes) > MOST_EXPLAINED and max_words > MOST_EXPLAINED / 10:
        return
    for label in (top, (top + 1) % len(model.labels)):
        words = model.explain(text, model.labels[label])
        yield {"label": label, "words": list(map(dataclasses.asdict, words))}


def classified(model, text):
    top = model.predict(text)
    label = model.labels.index(top.label)
    return {
        "text": text,
        "nfc": nfc(text),
        "scores": model.scores(text).tolist(),
        "label": label,
        "sure": top.sure,
        "sure_labels": [model.labels.index(found.label) for found in model.predict_labels(text)],
        "slots": [slot._asdict() for slot in model.parse(text).slots],
        "explanations": list(explanations(model, nfc(text), label)),
    }


def corrected(model, text, keep, caution, typing=False):
    return {
        "text": text,
        "nfc": nfc(text),
        "keep": keep,
        "caution": caution,
        "typing": typing,
        "corrected": model.correct(text, keep, caution, typing=typing),
        "words": list(map(dataclasses.asdict, model.posterior(text, keep, caution, typing=typing))),
    }


def answers(path):
    """The kind of model, and its record."""
    model, facts = ondevice.load(path), ondevice.inspect(path)
    record = {"file": path.name, "engine": model.runtime == "engine", "ops": facts["ops"]}
    if facts["kind"] == "corrector":
        return "correctors", record | {"cases": [corrected(model, *c) for c in cases.CORRECTIONS]}
    record |= {key: getattr(model, key) for key in ("labels", "threshold", "multi_label")}
    record["slots"] = model.slot_names
    texts = [text for text in cases.TEXTS if not is_close_call(model, text)]
    assert len(texts) > 0.9 * len(cases.TEXTS), f"{path.name} has too many close calls"
    return "classifiers", record | {"cases": [classified(model, text) for text in texts]}


def main(folder, *more):
    folder.mkdir(parents=True, exist_ok=True)
    for stale in [*folder.glob("*.tflite"), *folder.glob("*.onnx")]:
        stale.unlink()
    write_classifiers(folder)
    write_released(folder)
    for path in more:
        shutil.copyfile(path, folder / path.name)
    record = {"tolerances": cases.TOLERANCES, "classifiers": [], "correctors": []}
    record["refused"] = list(write_refused(folder))
    for path in sorted([*folder.glob("*.tflite"), *folder.glob("*.onnx")]):
        kind, found = answers(path)
        record[kind].append(found)
    for model in record["classifiers"]:
        if model["file"].split("-")[0] in cases.NETWORKS:
            assert model["engine"], f"the engine does not run {model['file']}"
            assert {case["sure"] for case in model["cases"]} == {True, False}, model["file"]
    parsed = [case for model in record["classifiers"] for case in model["cases"] if case["slots"]]
    assert {slot["value"] is None for case in parsed for slot in case["slots"]} == {True, False}
    assert any(case["text"] != case["nfc"] and len(case["slots"]) > 3 for case in parsed)
    assert any(len(case["slots"]) > FEW_SLOTS for case in parsed)
    (folder / "cases.json").write_text(json.dumps(record), "ascii")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
