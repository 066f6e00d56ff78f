"""Records what a release promises: its interface, and tiny files with the answers that they give.

    python tests/released/record.py tests/released/VERSION

Run it once, with the release's own code installed. A recorded folder is never changed.
"""

import csv
import json
import sys
import tarfile
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
from interface import command_line, promised_names

import ondevice
from ondevice.demonstration import INTENTS
from ondevice.red import DistillSettings
from ondevice.training import sizing

TEXTS = [
    "waht is the waether",
    "Plese set an ALRAM, trun off the ligths!",
    "",
    "pla sme musc on",
    "café мой 今天 👍",
    "turn off the kitchn lights at 7 am",
]
VARIANTS = [
    ("int8", "builtin", "tflite"),
    ("int8", "builtin", "onnx"),
    ("int8", "custom", "tflite"),
    ("int8", "custom", "onnx"),
    ("int4", "custom", "tflite"),
    ("float16", "custom", "onnx"),
]
SGNN = "sgnn-int8-builtin.onnx"
STORED = Path(__file__).with_name("0.3.0") / "baselines"
BASELINES = {
    "classifier": ([SGNN], "test.csv"),
    "two-models": ([SGNN, "sgnn-int4-custom.tflite"], "test.csv"),
    "multi-label": (["multi-int8-builtin.onnx"], "test.csv"),
    "corrector": (["corrector-int8-builtin.onnx"], "pairs.csv"),
}


def tiny_models(work):
    def trained(name, **options):
        options |= {"bits": 160, "teacher": "none", "progress": False}
        with mock.patch("ondevice.training.plan._ENOUGH_PREDICTIONS", 1):  # one fold
            result = ondevice.train(INTENTS, work / name, **options)
        return name, ondevice.load_keras(result.keras)

    yield trained("proseqo", model="proseqo", width=8, epochs=40)
    yield trained("sgnn", model="sgnn", width=32, epochs=150)
    with mock.patch.object(sizing, "_RARE_SHARE", 0):  # or it would get no gram table
        yield trained("conv", width=24, epochs=10)
        with mock.patch.multiple(sizing, _OPENING=3):
            yield trained("sparse", width=24, epochs=10)
    yield trained("multi", width=8, epochs=10, multi_label=True)
    yield trained("hardened", width=8, epochs=10, harden=True)
    yield trained("slots", width=8, epochs=20, slots=True, values=INTENTS.with_name("values.csv"))

    with INTENTS.open(encoding="utf-8") as table:
        lines = [row["text"] for row in csv.DictReader(table)]
    (work / "corpus.txt").write_text("\n".join(lines), "utf-8")
    settings = DistillSettings(min_count=2, steps=20)
    made = ondevice.distill(work / "corpus.txt", work, teacher=None, settings=settings)
    student = ondevice.load_keras(made.keras)
    # The reader's size is fixed, so most of its weights are set to zero, which compresses.
    for layer in student.reader.rounded_layers():
        kernel = layer.kernel.numpy()
        size = np.quantile(np.abs(kernel), 0.98)
        layer.kernel.assign(np.sign(kernel) * size * (np.abs(kernel) >= size))
    yield "corrector", student


def answers(path, texts=TEXTS):
    model = ondevice.load(path)
    if path.name.startswith("corrector"):
        best = [word.alternatives[0] for text in texts for word in model.posterior(text)]
        words = [*map(model.correct, texts), *(alternative.text for alternative in best)]
        scores = [alternative.probability for alternative in best]
    else:
        slots = [slot for text in texts for slot in model.parse(text).slots]
        words = [*model.labels, *(f"{s.name} {s.start} {s.end} {s.value}" for s in slots)]
        scores = list(map(model.scores, texts))
    return {"words": words, "scores": np.array(scores, float).round(6).tolist()}


def write_json(path, sections):
    """One entry a line."""
    parts = []
    for title, entries in sections.items():
        lines = (f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items())
        parts.append(f'"{title}": {{\n' + ",\n".join(lines) + "\n}")
    path.write_text("{" + ",\n".join(parts) + "}\n")


def write_baselines(models, out):
    """Of the first release's tables, with a JSON report."""
    out.mkdir()
    for name, (files, table) in BASELINES.items():
        paths = [models / file for file in files]
        ondevice.check(paths, STORED / table, baseline=out / f"{name}.json", update=True)
    options = {"noise": ["all-20", "case"], "runs": 2}
    report = ondevice.evaluate({"sgnn": models / SGNN}, STORED / "test.csv", **options)
    report.write_json(out / "report.json")


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", mtime=0, deep=False)


def main(out):
    out.mkdir(exist_ok=True)
    roots, names = promised_names()
    interface = {"given": {"roots": roots}, "python": names, "commands": command_line()}
    write_json(out / "interface.json", interface)
    expected = {}
    with tempfile.TemporaryDirectory() as work, tarfile.open(out / "files.tar.xz", "w:xz") as tar:
        for name, model in tiny_models(Path(work)):
            paths = [Path(work, f"{name}.keras")]
            model.save(paths[0])
            for quantize, ops, suffix in VARIANTS:
                paths.append(Path(work, f"{name}-{quantize}-{ops}.{suffix}"))
                ondevice.export_model(model, paths[-1], quantize=quantize, ops=ops)
                expected[paths[-1].name] = answers(paths[-1])
            for path in paths:
                tar.add(path, path.name, filter=without_owner)
        write_baselines(Path(work), out / "baselines")
    write_json(out / "answers.json", {"given": {"texts": TEXTS}, "files": expected})


if __name__ == "__main__":
    main(Path(sys.argv[1]))
