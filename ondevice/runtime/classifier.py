"""An exported classifier."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any, Self

from ondevice.engine import Engine
from ondevice.errors import OndeviceError
from ondevice.runtime.answers import Answering, Prediction, Scores, as_batch
from ondevice.runtime.choice import Runtime, open_engine, stock_runtime
from ondevice.runtime.container import ModelFile
from ondevice.runtime.metadata import damaged
from ondevice.text.nfc import nfc

if TYPE_CHECKING:
    from ondevice.runtime.explanation import Explanation


class _StockRuntime:
    """Answers as the engine does, with LiteRT or onnxruntime."""

    def __init__(self, file: ModelFile) -> None:
        from ondevice.runtime.sessions import open_session

        self._session = open_session(file)
        self.classes = self._session(b"")[0].size

    def top(self, text: bytes) -> tuple[int, float]:
        scores = self._session(text)[0]
        best = int(scores.argmax())
        return best, scores.item(best)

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
