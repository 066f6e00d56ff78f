"""Training the judge, on misspelled copies of sentences that the reader has not seen."""

import random
from collections.abc import Sequence
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import trange

from ondevice.corrector.evidence import ONE_EDIT
from ondevice.corrector.student import MAX_WORDS, Student
from ondevice.corrector.words import Word, capitals, split
from ondevice.data.red_noise import synthetic_typo
from ondevice.distillation.misspelling import human_typo

_BATCH = 256
_EASY_SHARE = 0.25  # of correct vocabulary words, which are most of the text, that are trained on
_DOUBTFUL_SHARE = 0.1
_RATES = (0.0, 0.04, 0.08, 0.12, 0.2, 0.3)


def _misspell(
    words: list[Word], alphabet: str, rng: random.Random
) -> tuple[list[Word], list[Word]]:
    """A line as someone might type it, and the words that were meant."""
    if rng.random() < 0.35:
        words = [word for word in words if word.key.isalnum()] or words
    lower, human, rate = rng.random() < 0.5, rng.random() < 0.6, rng.choice(_RATES)
    typed = []
    for word in words:
        text = word.typed.decode("utf-8", "ignore")
        capital, text = text[0].isupper() and not lower, text.lower() if lower else text
        # People misspell long words more often than short ones.
        chance = rate * min(len(word.key), 9) ** 1.5 / 9 if human else rate
        if word.key.isalpha() and rng.random() < chance:
            text = (human_typo if human else synthetic_typo)(text.lower(), rng, alphabet)
            text = text.capitalize() if capital else text
        typed.append((split(text.encode()) or [word])[0])
    return typed, words


def fit_judge(
    student: Student, lines: Sequence[list[Word]], steps: int, seed: int, has_dictionary: bool
) -> None:
    rng, lexicon = random.Random(seed), student.lexicon()
    texts = [_misspell(words[:MAX_WORDS], lexicon.alphabet, rng) for words in lines if words]
    facts = student.facts([typed for typed, _ in texts])
    pairs = [(a.key, b.key) for typed, meant in texts for a, b in zip(typed, meant, strict=True)]
    wrong = np.array([typed != meant for typed, meant in pairs])
    meant = np.array([lexicon.ids.get(key, -1) for _, key in pairs])
    right = (facts.pop("candidates") == meant[:, None]) & facts["usable"] & wrong[:, None]
    # Where the word that was meant is not on offer, the best that can be done is nothing.
    targets = np.where(right.any(1), right.argmax(1) + 1, 0)
    easy = ~wrong & (facts["flags"][:, 0] > 0)
    chances = np.where(easy, _EASY_SHARE, 1.0) * facts["usable"].any(1)
    # The corpus has typos of its own, which must not be taught as words to leave alone. Most are
    # unknown, long, in lower case and one edit from a word.
    originals = [word for _, words in texts for word in words]
    plain = np.array([len(word.key) > 4 and not capitals(word)[0] for word in originals])
    near = (np.isin(facts["shape"], ONE_EDIT) & facts["usable"]).any(1)
    if has_dictionary:  # Without one, such a word is as likely a rare inflection.
        chances[plain & near & ~wrong & (facts["flags"][:, 1] == 0)] *= _DOUBTFUL_SHARE
    weights = np.where(easy, 1 / _EASY_SHARE, 1).astype(np.float32)
    order = np.random.default_rng(seed).choice(
        len(meant), (steps, _BATCH), p=chances / chances.sum()
    )

    judge = student.judge
    rate = keras.optimizers.schedules.CosineDecay(8e-3, steps, 0.01)
    optimizer = keras.optimizers.AdamW(rate, weight_decay=0.02)
    optimizer.exclude_from_weight_decay([judge.gains, judge.verdict.bias])
    optimizer.build(judge.trainable_weights)

    @tf.function(autograph=False)
    def train(batch: dict[str, Any], target: Any, weight: Any) -> None:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(target, judge(batch))
            loss = tf.reduce_mean(losses * weight)
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, judge.trainable_weights)]
        optimizer.apply(gradients, judge.trainable_weights)

    for step in trange(steps, desc="judge", unit="step", mininterval=1):
        rows = order[step]
        train({name: values[rows] for name, values in facts.items()}, targets[rows], weights[rows])
