"""Prints, as JSON, what Python makes of the files in a folder: `record_answers.py CASES`."""

import dataclasses
import json
import random
import sys
import unicodedata
from pathlib import Path

from samples import GOLDEN_TEXTS, SENTENCES, random_texts

import ondevice
from ondevice.runtime.classifier import Classifier
from ondevice.text.casing import restore_case

GOLDEN = json.loads((Path(__file__).parents[2] / "tests/corrector/golden.json").read_text("utf-8"))
KEEP = ["ISTANBULL", "wi-fie", "Dosn’t", "NAI\u0308VEE"]
TYPOS = "I siad teh WEATEHR iss nice, dosn't it? Istanbull fie naïvee cafe\u0301 THIGNS. "


def texts():
    """Python and Java know different versions of Unicode, so random texts keep to an old one."""
    known = unicodedata.ucd_3_2_0.category
    noise = (text.decode(errors="ignore") for text in random_texts(60, seed=7))
    return [
        *(text.decode(errors="ignore") for text in GOLDEN_TEXTS),
        *("".join(c for c in text if known(c) != "Cn") for text in noise),
        *SENTENCES,
        "turn off the lights and play some jazz",
        "half \ud83d an emoij, an\udc4dother haflf \ud83d",
        unicodedata.normalize("NFD", "오늘 날씨 Việt 👍🏽 a quetsion at the café, plese"),
        "e\u0301" * 3000 + " play some jazz",
        "\0" * 20_000 + " play some jazz",
        TYPOS * 12,
        "a,b," * 40 + " teh end " + "x" * 1100 + " of teh lnie " + "!" * 70 + " thnaks",
        "internationalisations" * 3 + " " + "supercalifragilistic " * 60 + "freind",
    ]


def classified(model, text):
    return {
        "text": text,
        "scores": model.scores(text).tolist(),
        "top": dataclasses.asdict(model.predict(text)),
        "sure_labels": [prediction.label for prediction in model.predict_labels(text)],
    }


def corrected(model, text, keep):
    words = list(map(dataclasses.asdict, model.posterior(text, keep)))
    return {"text": text, "keep": keep, "corrected": model.correct(text, keep), "words": words}


def answers(path):
    model = ondevice.load(path)
    if isinstance(model, Classifier):
        facts = {key: getattr(model, key) for key in ("labels", "multi_label", "threshold")}
        return {**facts, "cases": [classified(model, text) for text in texts()]}
    cases = [(text, []) for text in texts()] + [(TYPOS, KEEP)]
    cases += [(case["text"], case.get("keep", [])) for case in GOLDEN]
    return {"cases": [corrected(model, *case) for case in cases]}


def casings(rng):
    letters = "iIıİsSßσςΣǅǆéÉдД𐐀𐐨'’1今"
    for _ in range(2000):
        typed = "".join(rng.choices(letters, k=rng.randint(1, 4)))
        tail = "".join(rng.choices(letters, k=rng.randint(1, 3)))
        spelling = (typed[: rng.randint(0, 3)] + tail).lower()
        yield spelling, typed, restore_case(spelling, typed)


def documents():
    """JSON as a file holds it, and as its checksum reads it."""
    value = {
        "😀": [1e-05, 1.0, -0.0, 1e22, 2**70, 0.1 + 0.2],
        "\uffee": {"b": None, "a": [True, False, {}, []], "": "null"},
        "ab": "".join(map(chr, range(0xA1))) + "\u2028😀",
        "a": "1",
    }
    compact = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return [
        (text, json.dumps(value, sort_keys=True)) for text in (compact, json.dumps(value, indent=1))
    ]


if __name__ == "__main__":
    paths = sorted(p for p in Path(sys.argv[1]).iterdir() if p.suffix in (".tflite", ".onnx"))
    record = {
        "files": {path.name: answers(path) for path in paths},
        "golden": GOLDEN,
        "casings": list(casings(random.Random(0))),
        "documents": documents(),
    }
    json.dump(record, sys.stdout)
