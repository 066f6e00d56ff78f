"""What the C engine needs of a corrector's file."""

from typing import Any

import numpy as np

from ondevice.corrector.first_format import FirstStudent
from ondevice.corrector.student import VERSION, Student
from ondevice.export.corrector.context import lenders, rarities
from ondevice.export.corrector.operators import dense_weights
from ondevice.export.corrector.spellings import Spellings
from ondevice.export.graph.index import EngineContents
from ondevice.export.graph.quantization import Array, Matrix
from ondevice.export.variants import Quantize

_LARGEST_TABLE = 1 << 20  # that the engine's index can describe


def engine_contents(
    student: Student, spellings: Spellings, quantize: Quantize
) -> EngineContents | None:
    """The weights as ondevice/engine/corrector/opening.c reads them. The graph holds them all."""
    if isinstance(student, FirstStudent):
        return None
    lexicon, errors, judge = student.lexicon(), student.error_model(), student.judge
    tables = {
        **{
            name: getattr(spellings, name).value
            for name in ("entries", "sizes", "forms", "byte_of")
        },
        "rarity": rarities(student),
        "letter_of": lexicon.letter_table(),
        "filter": lexicon.filter,
        "probes": lexicon.hash_table().astype("<i4").ravel().view(np.uint8),
        "codes": student.codes.numpy(),
        "scales": student.scales.numpy(),
        "lenders": lenders(student).view(np.uint8),
        "replacements": errors.replacements,
        **dict(zip(("dropped", "added", "follows"), errors.trigrams.T, strict=True)),
        **{name: getattr(judge, name).numpy() for name in ("pairs", "affixes", "shapes", "gains")},
        "caution": np.array(student.caution, np.float32),
        "plain_fit": np.array(student.plain_fit, np.float32),
        "plain_gains": np.array(student.plain_gains, np.float32),
        "beam": np.array(student.beam, np.float32),
    }
    if max(table.size for table in tables.values()) > _LARGEST_TABLE:
        return None
    weights: dict[str, Matrix | Array] = {name: table.ravel() for name, table in tables.items()}

    def dense(name: str, layer: Any, rounding: Quantize = "none") -> None:
        kernel, weights[f"{name}.bias"] = dense_weights(layer, rounding)
        weights[name] = kernel if layer.units > 1 else kernel.values.ravel()

    for name in ("table", "recall", "mix", "refine", "expect"):
        dense(name, getattr(student.reader, name), quantize)
    for name in ("word", "edit", "weigh", "verdict"):
        dense(name, getattr(judge, name))
    for name in ("keep", "split", "join"):
        dense(name, getattr(judge, name).hidden)
        dense(f"{name}_out", getattr(judge, name).out)
    return EngineContents({"corrector": VERSION, "letter_kinds": lexicon.foreign + 1}, weights)
