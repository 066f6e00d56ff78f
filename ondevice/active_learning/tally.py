"""Counts and classifies the distinct texts of a stream of any length, in bounded memory."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from ondevice.data.examples import join_labels, show_labels
from ondevice.projection.cutting import folded_words
from ondevice.projection.spec import Folding
from ondevice.runtime.answers import Prediction
from ondevice.runtime.classifier import Classifier

_MOST_CHARACTERS = 12_000_000  # of the texts that are kept, and a quarter of it in a batch
_OVERHEAD = 100  # A short text costs as much memory as so many more characters.
_LEAST_DOUBT = 1e-3
_SCORED_TEXTS = 1000


@dataclass(slots=True)
class Tallied:
    text: str  # as it first came
    prediction: Prediction
    doubt: float  # from 0 to 1
    luck: float  # from 0 to 1, by a hash of the text
    count: int = 0

    @property
    def priority(self) -> float:
        """The highest are a sample by count times doubt (Duffield, Lund and Thorup 2007)."""
        return self.count * self.doubt / self.luck


def _key(text: str, most: int) -> int:
    """Texts that differ only in case, spaces or punctuation are repeats."""
    words = folded_words(text[:most], Folding.KANA_WITH_MARKS)
    kept = [word for word in words if len(word) > 1 or word.isalnum() or word >= "\u2600"] or words
    digest = hashlib.blake2b(" ".join(kept).encode(errors="ignore"), digest_size=8).digest()
    return int.from_bytes(digest, "little")


def _answers(model: Classifier, texts: list[str]) -> Iterator[tuple[Prediction, float]]:
    """Each with its doubt. With several labels, that is of the one nearest to the threshold."""
    if not model.multi_label:
        yield from ((found, 1 - found.score) for found in model.predict_batch(texts))
        return
    cut = min(max(model.threshold, _LEAST_DOUBT), 1 - _LEAST_DOUBT)
    for first in range(0, len(texts), _SCORED_TEXTS):
        scores = model.scores_batch(texts[first : first + _SCORED_TEXTS])
        doubts = np.minimum(scores / cut, (1 - scores) / (1 - cut)).max(axis=1)
        for row, doubt in zip(scores, doubts.tolist(), strict=True):
            label = show_labels(join_labels(itertools.compress(model.labels, row >= cut)))
            yield Prediction(label, row.max().item(), doubt < 0.5), doubt


def _batches(texts: Iterable[str]) -> Iterator[Counter[str]]:
    batch, size = Counter[str](), 0
    for text in texts:
        if text not in batch:
            size += len(text) + _OVERHEAD
        batch[text] += 1
        if size > _MOST_CHARACTERS // 4:
            yield batch
            batch, size = Counter(), 0
    yield batch


class Tally:
    """`kept` has the texts of highest priority, first. Once one is dropped, its count starts anew.

    So the counts are exact in a small log, and in a large one for a text that is common in it.
    """

    def __init__(self, model: Classifier, texts: Iterable[str]) -> None:
        self.lines = self.unsure = 0
        found: dict[int, Tallied] = {}
        for batch in _batches(texts):
            keys, new = [_key(text, model.limits[0]) for text in batch], dict[int, str]()
            for key, text in zip(keys, batch, strict=True):
                if key not in found:
                    new.setdefault(key, text)
            answers = _answers(model, list(new.values()))
            for (key, text), (prediction, doubt) in zip(new.items(), answers, strict=True):
                found[key] = Tallied(text, prediction, max(doubt, _LEAST_DOUBT), (key + 1) / 2**64)
            for key, count in zip(keys, batch.values(), strict=True):
                found[key].count += count
                self.lines += count
                self.unsure += count * (not found[key].prediction.sure)
            found = self._best(found)
        self.kept = list(found.values())

    @staticmethod
    def _best(found: dict[int, Tallied]) -> dict[int, Tallied]:
        kept, size = dict[int, Tallied](), 0
        for key, each in sorted(found.items(), key=lambda item: -item[1].priority):
            if (size := size + len(each.text) + _OVERHEAD) > _MOST_CHARACTERS and kept:
                break
            kept[key] = each
        return kept
