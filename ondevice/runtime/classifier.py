"""An exported classifier."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

from ondevice.engine import Engine, FoundSlot
from ondevice.errors import OndeviceError
from ondevice.runtime.answers import Answering, Parse, Prediction, Scores, Slot, as_batch
from ondevice.runtime.choice import Runtime, open_engine, stock_runtime
from ondevice.runtime.container import ModelFile
from ondevice.runtime.metadata import damaged
from ondevice.text.nfc import nfc, places_in

if TYPE_CHECKING:
    from ondevice.runtime.explanation import Explanation


class _StockRuntime:
    """Answers as the engine does, with LiteRT or onnxruntime."""

    def __init__(self, file: ModelFile) -> None:
        from ondevice.runtime.sessions import open_session

        self._session, self._file = open_session(file), file
        self.classes = self._session(b"")[0].size

    def top(self, text: bytes) -> tuple[int, float]:
        scores = self._session(text)[0]
        best = int(scores.argmax())
        return best, scores.item(best)

    @functools.cached_property
    def _find_value(self) -> Callable[[str, str], int]:
        from ondevice.projection.cutting import folding_of
        from ondevice.runtime.slot_values import ValueFinder

        metadata = self._file.metadata
        return ValueFinder(metadata.get("slot_values", ()), folding_of(metadata)[0])

    def parse(self, text: bytes) -> tuple[int, float, Iterable[FoundSlot]]:
        scores, *outputs = self._session(text)
        best, names, slots = int(scores.argmax()), self._file.metadata.get("slots", ()), []
        for (start, end), name, score in zip(*(x[:-1].tolist() for x in outputs), strict=True):
            if not 0 <= name < len(names):
                raise damaged(self._file.path, "it has not one name for each slot")
            value = self._find_value(names[name], text[start:end].decode(errors="ignore"))
            slots.append((start, end, name, value, score))
        return best, scores.item(best), slots

    def tops(self, texts: Sequence[bytes]) -> list[tuple[int, float]]:
        return list(map(self.top, texts))

    def scores(self, texts: Sequence[bytes]) -> bytearray:
        return bytearray().join(self._session(text)[0].tobytes() for text in texts)


class Classifier(Answering):
    """Opened by `ondevice.load`. One instance can serve many threads."""

    def __init__(self, file: ModelFile, runtime: Runtime = "auto") -> None:
        match file.metadata:
            case {"labels": [*labels], "threshold": int() | float(), "max_bytes": int()}:
                self.labels = tuple(labels)
            case _:
                raise damaged(file.path, "its metadata lacks the labels, threshold or limits")
        self._file, self._asked_for = file, runtime
        self.metadata, self.path = file.metadata, file.path
        self.threshold = file.metadata["threshold"]
        self.multi_label = file.metadata.get("multi_label") is True
        self.slot_names = tuple(file.metadata.get("slots", ()))
        self._values = (*(row[1] for row in file.metadata.get("slot_values", ())), None)
        self._max_bytes: int = file.metadata["max_bytes"]
        self.limits = self._max_bytes, file.metadata.get("max_words") or self._max_bytes
        engine = open_engine(file, runtime, Engine)
        self.runtime = "engine" if engine else stock_runtime(file)
        self._model = engine or _StockRuntime(file)
        if self._model.classes != len(self.labels):
            raise damaged(file.path, "it has not one label for each score")

    def __reduce__(self) -> tuple[type[Classifier], tuple[ModelFile, Runtime], dict[str, float]]:
        return Classifier, (self._file, self._asked_for), {"threshold": self.threshold}

    def __copy__(self) -> Self:
        """Shares the open model, which `__reduce__` would open again."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def _encoded(self, text: str) -> bytes:
        if not isinstance(text, str):
            raise OndeviceError(
                f"The text is a {type(text).__name__}. Give a str, or use predict_batch for many."
            )
        if text.isascii():
            return text[: self._max_bytes].encode()
        # Composing never leaves less than a byte for two characters.
        return nfc(text[: 2 * self._max_bytes]).encode("utf-8", "ignore")[: self._max_bytes]

    def predict(self, text: str) -> Prediction:
        """The top class, sure or not."""
        index, score = self._model.top(self._encoded(text))
        return self._prediction(index, score)

    def parse(self, text: str) -> Parse:
        """The top class, with the slots in the text. A model without slots finds none."""
        index, score, found = self._model.parse(encoded := self._encoded(text))
        if not text.isascii():
            place = places_in(text, encoded)
            found = [(place(start), place(end), *rest) for start, end, *rest in found]  # type: ignore[misc]
        names, values, new = self.slot_names, self._values, tuple.__new__
        slots = [
            new(Slot, (names[name], text[start:end], start, end, chance, values[value]))
            for start, end, name, value, chance in found
        ]
        return self._parse(index, score, tuple(slots))

    def scores(self, text: str) -> Scores:
        row: Scores = self._score_rows([text])[0][0]
        return row

    def explain(self, text: str, label: str | None = None) -> Explanation:
        from ondevice.runtime.explanation import explain

        if not isinstance(engine := self._model, Engine):
            return explain(self, text, label)
        return explain(self, text, label, lambda read, i: engine.weights(self._encoded(read), i))

    def _score_rows(self, texts: Sequence[str]) -> list[Scores]:
        import numpy as np

        scores = self._model.scores(list(map(self._encoded, texts)))
        return [np.frombuffer(scores, np.float32).reshape(len(texts), len(self.labels))]

    def _predictions(self, texts: Sequence[str]) -> list[Prediction]:
        tops = self._model.tops(list(map(self._encoded, texts)))
        return [self._prediction(index, score) for index, score in tops]

    def predict_batch(self, texts: Iterable[str], *, cores: int | None = None) -> list[Prediction]:
        """`predict` for each text. A large batch is shared among all cores, or among `cores`."""
        return _spread(self._predictions, texts, cores)

    def scores_batch(self, texts: Iterable[str], *, cores: int | None = None) -> Scores:
        import numpy as np

        chunks = _spread(self._score_rows, texts, cores)
        return np.concatenate([np.empty((0, len(self.labels)), np.float32), *chunks])


def _spread(
    function: Callable[[Sequence[str]], list[Any]], texts: Iterable[str], cores: int | None
) -> list[Any]:
    from ondevice.runtime.batches import spread

    if cores is not None and cores < 1:
        raise OndeviceError(f"cores is {cores}. Use 1 or more, or leave it out to use all.")
    return spread(function, as_batch(texts), cores)
