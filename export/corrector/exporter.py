"""Exports a student, and runs the written file against it."""

import random
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from ondevice.corrector.student import MAX_BYTES, MAX_WORDS, Reading, Student
from ondevice.corrector.words import split
from ondevice.data.red_noise import synthetic_typo
from ondevice.engine import library_path
from ondevice.engine.correcting import CorrectorEngine, Decision
from ondevice.errors import ExportMismatchError
from ondevice.export.corrector.assembly import CorrectorGraph
from ondevice.export.corrector.on_engine import engine_contents
from ondevice.export.graph.quantization import quantize_matrix
from ondevice.export.graph.writing import new_graph, write_graph
from ondevice.export.variants import Ops, Quantize
from ondevice.export.verification import TOLERANCE, require_little_moved
from ondevice.runtime.choice import open_engine
from ondevice.runtime.container import read_model_file
from ondevice.runtime.corrector import CHUNKS_DECIDED
from ondevice.runtime.sessions import Outputs, open_session
from ondevice.text.casing import fold_case, stray_apostrophe
from ondevice.text.guards import CHUNK

_PROBES = (
    "",
    "Teh docter cann't see Jhon untill 10am, wrtie to nrse@exmaple.org or WAIT!",
    "Im sure my freind’s GPUs dont work aswell to morrow, {cnt} &lt; infor-\nmation",
    "Où est la gaer ? Какая сегодя погода? 오늘 날씨 今天 👍🏽 internationalisations",
)


def _from_graph(outputs: Outputs, text: bytes) -> list[Decision]:
    """As the engine would give them. A graph cuts the word as typed to its own width."""
    decisions = []
    for (start, end), spellings, chances, change in zip(*outputs, strict=True):
        words, typed = [padded.tobytes().rstrip(b"\0") for padded in spellings], text[start:end]
        whole = [typed if word == typed[: spellings.shape[1]] else word for word in words]
        decisions.append((start, end, bool(change), list(zip(whole, chances, strict=True))))
    return [] if outputs[0].tolist() == [[0, 0]] else decisions


def _needs_no_loader(text: bytes) -> bool:
    """The engine cuts a longer text into windows, and takes in a misplaced apostrophe."""
    is_short = len(text) <= MAX_BYTES and len(split(text)) < MAX_WORDS
    is_short = is_short and len(CHUNK.findall(text)) <= CHUNKS_DECIDED
    return is_short and not any(stray_apostrophe(text, w.start, w.end) for w in split(text))


def _folded(word: bytes) -> str:
    return fold_case(word.decode(errors="ignore").upper())


def _mismatch(
    decisions: list[Decision], reading: Reading, spelt: Callable[[bytes], object]
) -> str | None:
    if [[start, end] for start, end, _, _ in decisions] != reading.spans:
        return "its words"
    for row, (*_, change, alternatives) in enumerate(decisions):
        offered, expected = reading.spellings[row], reading.probabilities[row]
        best_first = np.sort(expected)[::-1]
        for (word, chance), best in zip(alternatives or [(b"", 0)], best_first, strict=False):
            if not abs(chance - best) <= TOLERANCE:
                return f"the probabilities for {offered[0]!r}"
            # Candidates that all but tie may come in either order.
            fitting = np.flatnonzero(np.abs(expected - chance) <= TOLERANCE)
            if spelt(word) not in (spelt(offered[slot]) for slot in fitting):
                return f"the candidates for {offered[0]!r}"
        if change != (alternatives[0][0] != offered[0]):
            return f"whether to change {offered[0]!r}"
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
            what = _mismatch(_from_graph(session(text), text), reading, bytes)
            if engine and not what and _needs_no_loader(text):  # It restores the case.
                what = _mismatch(engine.decisions(text, b"", 0), reading, _folded)
                what = what and f"{what}, under the engine"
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
