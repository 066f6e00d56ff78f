"""Training the judge, on mistyped copies of lines that the reader has not seen."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tqdm import trange

from ondevice.corrector.evidence import look_up
from ondevice.corrector.facts import Facts, Passage
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.student import Student
from ondevice.corrector.words import Word, capitals
from ondevice.distillation.misspelling import count_errors
from ondevice.distillation.typists import FIRST_HALF, SECOND_HALF, Typed, Typist

_BATCH, _JOIN_BATCH = 192, 64
_EASY_SHARE = 0.3  # of the right vocabulary words, which are most of the text, that are trained on
_EASY_WEIGHT = 1.3  # Under 1 / _EASY_SHARE: people confuse real words more than `Typist` does.
_PLAIN_SHARE = 0.7  # of the right vocabulary words, which are plainly right and get no search
_HIDDEN_SHARE = 0.65  # of the lines with a rare word, in which the filter does not know it either
_INPUTS = "word edits margins pairs counts shape usable affixes split split_margin splits"


def _trusted(lexicon: Lexicon, lines: Sequence[list[Word]]) -> list[list[Word]]:
    """The corpus has typos of its own, which must not be taught as words to leave alone."""
    lower = {
        word.key
        for line in lines
        for word in line
        if word.key.isalpha() and not word.marked and not capitals(word)[0]
    }
    others = sorted(lower - lexicon.ids.keys())
    doubtful = set(itertools.compress(others, ~lexicon.recognizes(lexicon.encode(others))))
    return [line for line in lines if not any(word.key in doubtful for word in line)]


def _examples(
    student: Student, lexicon: Lexicon, texts: Sequence[Typed], rng: np.random.Generator
) -> tuple[Facts, Facts]:
    """Words to choose a spelling for, and pairs that could be joined, each with its `target`."""
    facts = Passage(student, lexicon, [text.words for text in texts]).facts()
    meant = [name or "" for text in texts for name in text.meant]
    halves = [look_up(lexicon, (name.partition(" ")[side] for name in meant)) for side in (0, 2)]
    right = np.column_stack(
        [
            (facts["candidates"] == look_up(lexicon, meant)[:, None]) & facts["usable"],
            (facts["halves"] == np.column_stack(halves)).all(1) & facts["splits"],
        ]
    )
    facts["target"] = np.where(right.any(1), right.argmax(1) + 1, 0)
    easy = (facts["target"] == 0) & facts["known"]
    facts["weight"] = np.where(easy, _EASY_WEIGHT, 1).astype(np.float32)
    kept = facts["usable"].any(1) & ~np.isin(meant, [FIRST_HALF, SECOND_HALF])
    # A typo whose word is not on offer would teach that such typos are right as they stand.
    kept &= right.any(1) | (np.array(meant) == "")
    kept &= ~easy | (rng.random(len(kept)) < _EASY_SHARE)
    joins = {"join": facts["join"], "target": np.isin(meant, FIRST_HALF).astype(np.float32)}
    return (
        {name: facts[name][kept] for name in (*_INPUTS.split(), "target", "weight")},
        {name: values[facts["joins"]] for name, values in joins.items()},
    )


def fit_judge(
    student: Student, typist: Typist, lines: Sequence[list[Word]], count: int, steps: int
) -> None:
    """On `count` texts. If there are fewer lines, each is typed several times."""
    lexicon, rng = typist.lexicon, np.random.default_rng(0)
    student.set_error_model(count_errors(lexicon, typist.pairs(count // 2)))
    lines = [line for line in lines if line]
    # Without a dictionary, an unknown word is as likely a rare inflection as a typo.
    lines = (_trusted(lexicon, lines) if typist.has_dictionary else []) or lines
    clean = Passage(student, lexicon, lines[:2000]).facts()
    if len(plainness := clean["plainness"][clean["known"]]):
        student.plain_fit = round(float(np.quantile(plainness, 1 - _PLAIN_SHARE)), 2)

    texts = [typist.type(line) for line in itertools.islice(itertools.cycle(lines), count)]
    hidden = np.array([text.has_unknown for text in texts]) & (rng.random(count) < _HIDDEN_SHARE)
    parts = []
    for known, chosen in (
        (lexicon, ~hidden),
        (replace(lexicon, filter=0 * lexicon.filter), hidden),
    ):
        some = list(itertools.compress(texts, chosen))
        parts += [
            _examples(student, known, some[at : at + 25_000], rng)
            for at in range(0, len(some), 25_000)
        ]
    words, joins = (
        {name: np.concatenate([part[name] for part in side]) for name in side[0]}
        for side in zip(*parts, strict=True)
    )
    _descend(student.judge, words, joins, steps, rng)


def _descend(judge: Any, words: Facts, joins: Facts, steps: int, rng: np.random.Generator) -> None:
    rate = keras.optimizers.schedules.CosineDecay(8e-3, steps, 0.01)
    optimizer = keras.optimizers.AdamW(rate, weight_decay=0.03)
    optimizer.exclude_from_weight_decay([judge.gains], ["bias"])
    optimizer.build(judge.trainable_weights)

    @tf.function(autograph=False, jit_compile=True)
    def train(word: dict[str, Any], pair: dict[str, Any]) -> None:
        with tf.GradientTape() as tape:
            losses = tf.nn.sparse_softmax_cross_entropy_with_logits(word["target"], judge(word))
            joining = tf.nn.sigmoid_cross_entropy_with_logits(
                pair["target"], judge.join(pair["join"])[:, 0]
            )
            loss = tf.reduce_mean(losses * word["weight"]) + tf.reduce_sum(joining) / _JOIN_BATCH
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, judge.trainable_weights)]
        optimizer.apply(gradients, judge.trainable_weights)

    def batch(examples: Facts, size: int) -> Facts:
        total = len(examples["target"])
        rows = rng.integers(max(total, 1), size=size if total else 0)
        return {name: values[rows] for name, values in examples.items()}

    for _ in trange(steps, desc="judge", unit="step", mininterval=1):
        train(batch(words, _BATCH), batch(joins, _JOIN_BATCH))
