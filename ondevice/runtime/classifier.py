"""An exported classifier."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ondevice.errors import OndeviceError
from ondevice.runtime.container import ModelFile
from ondevice.runtime.metadata import damaged
from ondevice.runtime.sessions import open_session


@dataclass(frozen=True, slots=True)
class Prediction:
    label: str  # always the top class
    score: float
    sure: bool  # whether the score reaches the model's threshold


class Classifier:
    """Opened by `ondevice.load`. One instance can serve many threads."""

    def __init__(self, file: ModelFile) -> None:
        match file.metadata:
            case {"labels": [*labels], "threshold": int() | float(), "max_bytes": int()} if all(
                isinstance(label, str) for label in labels
            ):
                self.labels: tuple[str, ...] = tuple(labels)
            case _:
                raise damaged(file.path, "its metadata lacks the labels, threshold or limits")
        self._file = file
        self._threshold: float = file.metadata["threshold"]
        self._max_bytes: int = file.metadata["max_bytes"]
        self._session = open_session(file)
        if self.scores("").shape != (len(self.labels),):
            raise damaged(file.path, "it has not one label for each score")

    def __reduce__(self) -> tuple[type["Classifier"], tuple[ModelFile]]:
        return Classifier, (self._file,)

    def scores(self, text: str) -> NDArray[np.float32]:
        """Every label's probability, in the order of `labels`."""
        try:
            data = unicodedata.normalize("NFC", text).encode("utf-8", "ignore")
        except TypeError:
            raise OndeviceError(
                f"The text is a {type(text).__name__}. Give a str, or use predict_batch for many."
            ) from None
        scores: NDArray[np.float32] = self._session(data[: self._max_bytes])[0][0]
        return scores

    def predict(self, text: str) -> Prediction:
        scores = self.scores(text)
        best = scores.argmax()
        score = scores.item(best)
        return Prediction(self.labels[best], score, score >= self._threshold)

    def predict_batch(self, texts: Iterable[str]) -> list[Prediction]:
        return [self.predict(text) for text in texts]
