"""The models and texts on which every binding must give Python's answers."""

import json
import unicodedata
from pathlib import Path

from samples import GOLDEN_TEXTS, SENTENCES, random_texts

from ondevice.models.architecture import TableShape, TaggerShape
from ondevice.projection.config import ProjectionSettings

TOLERANCES = {"score": 1e-4, "slot": 2e-3, "weight": 2e-3, "probability": 2e-3}

LABELS = [
    "IŞIK 💡",
    'say "la" \\ là',
    "天気",
    "zero\0byte",
    "</script><img src=x onerror=alert(1)>",
    "__proto__",
    "\ufeffmark",  # Some decoders drop it.
    "caf\u00e9",
    "cafe\u0301",  # Swift takes this for the one before.
]

# Each is a shape as in engine_builds.py, and the files to write of it.
NETWORKS = {
    "conv": (
        (
            "conv",
            ProjectionSettings(160, folding=3),
            24,
            16,
            TableShape(97, 9, opening=2),
            9,
            False,
        ),
        ["int8-builtin.tflite", "int8-builtin.onnx", "int8-custom.tflite", "int8-custom.onnx"],
    ),
    "multi": (
        (
            "conv",
            ProjectionSettings(70, max_words=20, unmask=True),
            9,
            7,
            TableShape(89, 3, sparse=True),
            5,
            True,
        ),
        ["int8-builtin.tflite", "int4-custom.onnx"],
    ),
    "sgnn": (
        ("sgnn", ProjectionSettings(140, False, max_bytes=50), 16, 0, None, 3, False),
        ["float16-builtin.tflite"],
    ),
    "proseqo": (
        ("proseqo", ProjectionSettings(64, folding=1), 8, 0, None, 4, False),
        ["none-builtin.onnx"],
    ),
}
TAGGERS = {"multi": TaggerShape(33, 3, 5, 2), "proseqo": TaggerShape(40, 8, 9, 5)}
SLOT_NAMES = [LABELS[4], LABELS[3], LABELS[0]]  # The last has no listed values.
RELEASED = ["conv-int8-builtin.tflite", "conv-int8-builtin.onnx", "corrector-int8-builtin.onnx"]

_TYPOS = "I siad teh WEATEHR iss nice, dosn't it? Istanbull fie naïvee cafe\u0301 THIGNS. "
_GOLDEN = json.loads((Path(__file__).parents[1] / "corrector/golden.json").read_text("utf-8"))


def _old(text):
    """Each language knows another version of Unicode, so random texts keep to an early one."""
    return "".join(c for c in text if unicodedata.ucd_3_2_0.category(c) != "Cn")


ODD_TEXTS = [
    *SENTENCES,
    " \t\n",
    "\0",
    "teh zero\0byte is a blnak",
    "\ufeffa mark at teh start",
    "👍🏽 thnaks 👨‍👩‍👧 freind 🇫🇷",
    "half \ud83d an emoij, an\udc4dother haflf \ud83d",
    "\udc4d\ud83d",
    "오늘 날씨 Việt a quetsion at the café, plese",
    unicodedata.normalize("NFD", "오늘 날씨 Việt a quetsion at the café, plese"),
    unicodedata.normalize("NFD", "Việt é 오늘 à " * 12),
    "<b>bold</b> &amp; </script> teh end",
    "e\u0301" * 3000 + " play some jazz",
    "\0" * 20_000 + " play some jazz",
    "a" + "😀" * 1100 + " play some jazz",
    "so long " * 9000,
    _TYPOS * 12,
    " ".join(SENTENCES * 2),
    "a,b," * 40 + " teh end " + "x" * 1100 + " of teh lnie " + "!" * 70 + " thnaks",
    "internationalisations" * 3 + " " + "supercalifragilistic " * 60 + "freind",
]
TEXTS = [
    *ODD_TEXTS,
    *(text.decode(errors="ignore") for text in GOLDEN_TEXTS),
    *(_old(text.decode(errors="ignore")) for text in random_texts(30, seed=7)),
]

_BRACKETS = [("{ {a}", "}"), ("[[ a]", "]]"), ("<a }", ">")]

# Each is a text, its keep list, its caution, and maybe whether it is still being typed.
CORRECTIONS = [
    *((text[:25_000] if "\0" in text else text[:7000], [], 0.0) for text in TEXTS),
    *((case["text"], case.get("keep", []), 0.0) for case in _GOLDEN),
    (_TYPOS, ["ISTANBULL", "wi-fie", "Dosn’t", "NAI\u0308VEE"], 0.0),
    (_TYPOS, ["", "siad teh", "zero\0thigns", "👍", "\ud83d"], 0.0),
    (_TYPOS, ["siad_teh", "weatehr_"], 0.0),
    *((_TYPOS + "someone is yn a bowlind aley", [], caution) for caution in (0.6, 0.9, 1.0)),
    ("thankyou for comingto the par ty, some thing is wr ong", [], 0.0),
    *((f"{a} {_TYPOS * n} {b} teh end", [], 0.0) for a, b in _BRACKETS for n in (5, 14)),
    ("u r gr8 b4 " * 3 + "th " * 200, [], 0.0),  # The result is much longer than the text.
    *(
        (f"my freind lost his pasword{end}", [], 0.0, True)
        for end in ("", "'", "’", "''", " ", "\n")
    ),
    (_TYPOS * 12 + "it dosn", [], 0.0, True),
]
