"""RED's likelihood from skip-gram vectors. It ignores word order, and needs no pretrained model."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondevice.errors import OndeviceError
from ondevice.red.posterior import TOKEN, Vector, log_softmax
from ondevice.stack import load_training_stack

_BATCH, _RIVALS = 1024, 256


@dataclass(frozen=True, eq=False)
class SkipGram:
    """A word's likelihood is the product, over the tokens within `window`, of softmax(c . w).

    Both tables have one row for each of `words`, commonest first, and a last one for all others,
    to whose log-likelihood `unknown` is added.
    """

    words: tuple[str, ...]
    word_vectors: NDArray[np.float32]
    context_vectors: NDArray[np.float32]
    window: int = 2
    unknown: float = -8.0

    @cached_property
    def _ids(self) -> dict[str | None, int]:
        return {word: index for index, word in enumerate(self.words)}

    @cached_property
    def _log_denominators(self) -> dict[int, float]:
        """Of each word's softmax, by its row, from the first time that it is a candidate."""
        return {}

    def __call__(
        self, tokens: Sequence[str], candidates: Mapping[int, Sequence[str | None]]
    ) -> dict[int, Vector]:
        ids = [self._ids.get(token.lower(), -1) for token in tokens]
        scores = {}
        for place, words in candidates.items():
            around = ids[max(place - self.window, 0) : place] + ids[place + 1 :][: self.window]
            rows = np.array([self._ids.get(word, -1) for word in words])
            new = [*{*rows.tolist()} - self._log_denominators.keys()]
            logits = (self.word_vectors[new] @ self.context_vectors.T).astype(np.float64)
            self._log_denominators.update(
                zip(new, logits[:, 0] - log_softmax(logits)[:, 0], strict=True)
            )
            # An unknown neighbour is most likely a typo, which says nothing about this word.
            context = self.context_vectors[[i for i in around if i >= 0]].astype(np.float64)
            offsets = len(context) * np.array([self._log_denominators[row] for row in rows])
            scores[place] = self.word_vectors[rows] @ context.sum(0) - offsets
            scores[place] += self.unknown * (rows < 0)
        return scores

    @classmethod
    def train(
        cls,
        sentences: Iterable[str],
        *,
        size: int = 64,
        window: int = 2,
        min_count: int = 2,
        steps: int = 2000,
        seed: int = 0,
    ) -> "SkipGram":
        """Each step learns from 1,024 pairs of a word and a neighbour, by sampled softmax."""
        if min(size, window, min_count, steps) < 1:
            raise OndeviceError("size, window, min_count and steps must each be at least 1.")
        lines = [TOKEN.findall(sentence.lower()) for sentence in sentences]
        counts = Counter(token for line in lines for token in line)
        words = tuple(word for word, count in counts.most_common() if count >= min_count)
        if not words or max(map(len, lines)) < 2:
            raise OndeviceError(
                f"No word of the corpus has neighbours and occurs {min_count} times. "
                "Give more sentences, or a lower min_count."
            )
        load_training_stack("Training skip-gram vectors")
        import keras
        import tensorflow as tf

        ids = {word: index for index, word in enumerate(words)}
        gap = [-1] * window
        stream = np.array([i for line in lines for i in [ids.get(t, len(ids)) for t in line] + gap])
        shares = np.bincount(stream[stream >= 0], minlength=len(ids) + 1) ** 0.75 + 0.1
        shares /= shares.sum()
        offsets = tf.constant(-np.log(shares), tf.float32)
        rng = np.random.default_rng(seed)
        tables = [
            keras.Variable(rng.normal(0, 0.1, (len(shares), size)), dtype="float32") for _ in "wc"
        ]
        optimizer = keras.optimizers.Adam(keras.optimizers.schedules.CosineDecay(0.03, steps))
        optimizer.build(tables)

        @tf.function(input_signature=[tf.TensorSpec([None], tf.int64)] * 3, autograph=False)
        def step(centres: Any, neighbours: Any, rivals: Any) -> None:
            with tf.GradientTape() as tape:
                w = tf.gather(tables[0], centres)
                right = tf.reduce_sum(w * tf.gather(tables[1], neighbours), 1)
                wrong = tf.matmul(w, tf.gather(tables[1], rivals), transpose_b=True)
                rivalry = tf.reduce_logsumexp(wrong + tf.gather(offsets, rivals), 1)
                margin = rivalry - right - tf.gather(offsets, neighbours)
                loss = tf.reduce_sum(tf.nn.softplus(margin)) / _BATCH
            optimizer.apply([tf.convert_to_tensor(g) for g in tape.gradient(loss, tables)], tables)

        for _ in range(steps):
            at = rng.integers(len(stream) - window, size=_BATCH)
            pairs = stream[[at, at + rng.integers(1, window + 1, _BATCH)]]
            pairs = rng.permuted(pairs[:, (pairs >= 0).all(0)], axis=0)
            step(pairs[0], pairs[1], rng.choice(len(shares), _RIVALS, p=shares))
        return cls(words, tables[0].numpy(), tables[1].numpy(), window)
