"""RED-Ensemble: running a model on several readings of noisy text, and joining its answers."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import Literal, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ondevice.errors import OndeviceError, require_choice
from ondevice.runtime.answers import Answering, Parse
from ondevice.runtime.classifier import Classifier
from ondevice.runtime.corrector import Corrector


class Sampler(Protocol):
    """A `Corrector`, or a `Red`."""

    def sample(self, text: str, count: int, seed: int = 0) -> list[str]: ...


def ensemble(
    model: Callable[..., ArrayLike],
    sampler: Sampler,
    texts: str | Sequence[str],
    *,
    samples: int = 10,
    by: Literal["logits", "vote"] = "logits",
    seed: int = 0,
) -> NDArray[np.float64]:
    """The mean of `model`'s logits over `samples` readings, or each class's share of the votes.

    `texts` is one text, or several that belong together, such as a sentence pair: `model` gets
    them as separate arguments. It runs once for each distinct reading.
    """
    require_choice("by", by, ("logits", "vote"))
    parts = [texts] if isinstance(texts, str) else list(texts)
    if samples < 1 or not parts:
        raise OndeviceError(
            f"Got {samples} samples of {len(parts)} texts. Give at least one of each."
        )
    drawn = (sampler.sample(text, samples, seed + index) for index, text in enumerate(parts))
    readings = Counter(zip(*drawn, strict=True))
    logits = np.array([model(*reading) for reading in readings], np.float64)
    if by == "vote":
        logits = np.eye(logits.shape[-1])[logits.argmax(-1)]
    return np.asarray(np.average(logits, 0, list(readings.values())))


class CorrectedClassifier(Answering):
    """A classifier behind a corrector: RED with one sample, RED-Ensemble with more."""

    def __init__(self, classifier: Classifier, corrector: Corrector, samples: int = 1) -> None:
        if samples < 1:
            raise OndeviceError(f"samples is {samples}. Give 1 for the best reading, or more.")
        self.labels, self.multi_label = classifier.labels, classifier.multi_label
        self.threshold, self.limits = classifier.threshold, classifier.limits
        self.runtime, self.metadata = classifier.runtime, classifier.metadata
        self.path, self.slot_names = classifier.path, classifier.slot_names
        self._classifier, self._corrector, self._samples = classifier, corrector, samples

    def scores(self, text: str) -> NDArray[np.float32]:
        if self._samples == 1:
            return self._classifier.scores(self._corrector.correct(text))

        mean = ensemble(self._logits, self._corrector, text, samples=self._samples)
        if self.multi_label:
            return np.asarray(1 / (1 + np.exp(-mean)), np.float32)
        odds = np.exp(mean - mean.max())
        return np.asarray(odds / odds.sum(), np.float32)

    def parse(self, text: str) -> Parse:
        """The slots are those of the text as it was typed, which their offsets point into."""
        best = self.predict(text)
        return Parse(best.label, best.score, best.sure, self._classifier.parse(text).slots)

    def _logits(self, reading: str) -> NDArray[np.float32]:
        """For a softmax, the logits less a constant, which the softmax takes out again."""
        scores = self._classifier.scores(reading)
        odds = scores / np.maximum(1 - scores, np.float32(1e-7)) if self.multi_label else scores
        return np.asarray(np.log(np.maximum(odds, np.float32(1e-30))))
