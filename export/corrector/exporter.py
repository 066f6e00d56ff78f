"""Exports a student, and runs the written file against it."""

import random
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ondevice.corrector.student import MAX_BYTES, MAX_WORDS, Reading, Student
from ondevice.data.red_noise import synthetic_typo
from ondevice.engine import library_path
from ondevice.engine.correcting import CorrectorEngine
from ondevice.errors import ExportMismatchError
from ondevice.export.corrector.assembly import CorrectorGraph
from ondevice.export.corrector.on_engine import engine_contents, engine_mismatch
from ondevice.export.corrector.outputs import ALTERNATIVES
from ondevice.export.graph.quantization import quantize_matrix
from ondevice.export.graph.writing import new_graph, write_graph
from ondevice.export.variants import Ops, Quantize
from ondevice.export.verification import TOLERANCE, require_little_moved
from ondevice.runtime.choice import open_engine
from ondevice.runtime.container import read_model_file
from ondevice.runtime.sessions import Outputs, open_session

_PROBES = (
    "",
    "Teh docter cann't see Jhon untill 10am, wrtie to nrse@exmaple.org or WAIT!",
    "Im sure my freind’s GPUs dont work aswell to morrow, {cnt} &lt; infor-\nmation",
    "Où est la gaer ? Какая сегодя погода? 오늘 날씨 今天 👍🏽 internationalisations",
)


def _mismatch(outputs: Outputs, reading: Reading) -> str | None:
    spans, candidates, probabilities, change = outputs
    if spans.tolist() != (reading.spans or [[0, 0]]):
        return "its words"
    for row, (typed, *others) in enumerate(reading.spellings):
        offered, expected = [typed[: candidates.shape[2]], *others], reading.probabilities[row]
        errors = np.abs(np.sort(expected)[::-1][:ALTERNATIVES] - probabilities[row])
        if not errors.max() <= TOLERANCE:
            return f"the probabilities for {typed!r}"
        # Candidates that all but tie may come in either order.
        for padded, chance in zip(candidates[row], probabilities[row], strict=True):
            fitting = np.flatnonzero(np.abs(expected - chance) <= TOLERANCE)
            if padded.tobytes().rstrip(b"\0") not in (offered[slot] for slot in fitting):
                return f"the candidates for {typed!r}"
        if bool(change[row]) != (candidates[row, 0].tobytes().rstrip(b"\0") != offered[0]):
            return f"whether to change {typed!r}"
    return None


class CorrectorExporter:
    """Writes any number of variants. Each is checked on `texts` and on misspelled vocabulary."""

    def __init__(self, student: Student, texts: Sequence[bytes] = ()) -> None:
        self._student, self._spellings = student, student.spellings.split()
        rng = random.Random(0)
        weights = np.exp(student.lexicon().log_frequency / 2).tolist()
        made = (
            " ".join(
                synthetic_typo(word, rng, student.alphabet) if rng.random() < 0.4 else word
                for word in rng.choices(self._spellings, weights, k=length)
            )
            for length in (1, 2, 5, 12, 12, 12, 30, MAX_WORDS + 5)
        )
        self._texts = [*(text.encode() for text in (*_PROBES, *made)), *texts]
        self._unrounded = student.read(self._texts)

    def _read_rounded(self, quantize: Quantize) -> list[Reading]:
        reader = self._student.reader
        kernels = [layer.kernel for layer in reader.rounded_layers()]
        originals = [kernel.numpy() for kernel in kernels]
        try:
            for kernel, original in zip(kernels, originals, strict=True):
                kernel.assign(quantize_matrix(original, quantize).restored())
            return self._student.read(self._texts)
        finally:
            for kernel, original in zip(kernels, originals, strict=True):
                kernel.assign(original)

    def write(self, path: Path, quantize: Quantize, ops: Ops) -> None:
        """Raises if the file is wrong, so `path` should be in a staged folder."""
        graph = new_graph(path)
        spellings = CorrectorGraph(graph, self._student, quantize, ops).spellings
        metadata = {
            "kind": "corrector",
            "max_bytes": MAX_BYTES,
            "max_words": MAX_WORDS,
            "data_sha256": None,
            "alphabet": self._student.alphabet,
            "vocabulary_size": len(self._spellings),
            "training": {
                "teacher_positions": self._student.teacher_positions,
                "noise": ["drop", "add", "swap", "synthetic", "keyboard"],
            },
            "quantize": quantize,
            "ops": ops,
        }
        write_graph(graph, path, metadata, engine_contents(self._student, spellings, quantize))
        file = read_model_file(path)
        session, readings = open_session(file), self._read_rounded(quantize)
        has_engine = "engine" in file.metadata and library_path()
        engine = open_engine(file, "engine", CorrectorEngine) if has_engine else None
        for text, reading in zip(self._texts, readings, strict=True):
            what = _mismatch(session(text), reading)
            if engine and not what:
                what = engine_mismatch(engine, text, reading)
            if what:
                raise ExportMismatchError(
                    f"{path.name} differs from the Keras model in {what}, on {text[:80]!r}, so it "
                    "was not written. Check the model for infinite weights; if it has none, "
                    "report this as a bug."
                )
        pairs = zip(readings, self._unrounded, strict=True)
        changes = np.concatenate(
            [a.probabilities - b.probabilities for a, b in pairs if a.spans == b.spans]
        )
        require_little_moved(changes, path, quantize)
