"""An exported classifier."""

from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ondevice.errors import OndeviceError
from ondevice.runtime.answers import Answering
from ondevice.runtime.answers import Prediction as Prediction
from ondevice.runtime.container import ModelFile
from ondevice.runtime.metadata import damaged
from ondevice.runtime.sessions import open_session
from ondevice.runtime.workers import Workers
from ondevice.text.nfc import nfc


def as_batch(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str):
        raise OndeviceError("predict_batch takes a list of texts. For one text, use predict.")
    if hasattr(texts, "columns"):  # Iterating over a data frame gives its columns' names.
        raise OndeviceError('predict_batch takes one column of a table, as in table["text"].')
    batch = list(texts)
    for index, text in enumerate(batch):
        if not isinstance(text, str):
            raise OndeviceError(
                f"The text at index {index} is {text!r:.40}. Give only str, and fill or drop "
                "missing values."
            )
    return batch


class Classifier(Answering):
    """Opened by `ondevice.load`. One instance can serve many threads."""

    def __init__(self, file: ModelFile) -> None:
        match file.metadata:
            case {"labels": [*labels], "threshold": int() | float(), "max_bytes": int()} if all(
                isinstance(label, str) for label in labels
            ):
                self.labels = tuple(labels)
            case _:
                raise damaged(file.path, "its metadata lacks the labels, threshold or limits")
        self._file = file
        self.threshold = file.metadata["threshold"]
        self.multi_label = file.metadata.get("multi_label") is True
        max_bytes: int = file.metadata["max_bytes"]
        self.limits = max_bytes, file.metadata.get("max_words") or max_bytes
        self._session = open_session(file)
        self._workers = Workers()
        if self.scores("").shape != (len(self.labels),):
            raise damaged(file.path, "it has not one label for each score")

    def __reduce__(self) -> tuple[type["Classifier"], tuple[ModelFile], dict[str, float]]:
        return Classifier, (self._file,), {"threshold": self.threshold}

    def __copy__(self) -> Self:
        """Shares the open session, which `__reduce__` would open again."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        return other

    def scores(self, text: str) -> NDArray[np.float32]:
        if not isinstance(text, str):
            raise OndeviceError(
                f"The text is a {type(text).__name__}. Give a str, or use predict_batch for many."
            )
        # Composing never leaves less than a byte for two characters.
        max_bytes = self.limits[0]
        data = nfc(text[: 2 * max_bytes]).encode("utf-8", "ignore")
        scores: NDArray[np.float32] = self._session(data[:max_bytes])[0][0]
        return scores

    def _tops(self, texts: Sequence[str]) -> list[tuple[int, float]]:
        return list(map(self._top, texts))

    def predict_batch(self, texts: Iterable[str], *, cores: int | None = None) -> list[Prediction]:
        """`predict` for each text. A large batch uses worker processes, unless `cores` is 1."""
        tops = self._workers.map(Classifier._tops, self, as_batch(texts), cores)
        return [self._prediction(*top) for top in tops]
