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
from ondevice.corrector.facts import Array, Facts, Passage
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.scorers import RULED_OUT
from ondevice.corrector.student import Student
from ondevice.corrector.words import Word, capitals
from ondevice.distillation.misspelling import count_errors
from ondevice.distillation.typists import FIRST_HALF, SECOND_HALF, Typed, Typist

_BATCH, _JOIN_BATCH = 256, 64
_RIVALS = 8  # of a word's candidates, by their margins. The rest are too far behind to teach.
_WARMUP_SHARE = 0.15  # of the steps, after which hard words are drawn more often, for less weight
# People confuse more common words than `Typist` does, write more rare ones, and drop fewer spaces
# and more apostrophes. These weigh a right word of the vocabulary, a right word of the filter, two
# words that ran together, and a contraction.
_WEIGHTS = (0.4, 2.0, 0.8, 2.0)
_PLAIN_SHARE = 0.85  # of the right vocabulary words, which are plainly right and get no search
_PLAIN_GAINS = (1.0, 1.0)  # A typo that is a word is mostly a rare and short one.
_BEAM = 7.0
_LINES_AT_ONCE = 30_000
_HIDDEN_SHARE = 0.65  # of the lines with a rare word, in which the filter does not know it either
_OF_WORD = ("word", "affixes", "split", "split_margin", "splits")
_OF_CANDIDATE = ("edits", "margins", "pairs", "counts", "shape", "usable")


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
    # One careless "im" must not cost every line with "I'm".
    return [line for line in lines if all(w.marked or w.key not in doubtful for w in line)]


def _examples(student: Student, lexicon: Lexicon, texts: Sequence[Typed]) -> tuple[Facts, Facts]:
    """Words to choose a spelling for, and pairs that could be joined, each with its `target`."""
    facts = Passage(student, lexicon, [text.words for text in texts]).facts()
    margins = np.where(facts["usable"], facts["margins"].sum(2), RULED_OUT)
    best = np.arange(len(margins))[:, None], np.argsort(-margins, 1, kind="stable")[:, :_RIVALS]
    facts |= {name: facts[name][best] for name in (*_OF_CANDIDATE, "candidates")}
    meant = [name or "" for text in texts for name in text.meant]
    halves = [look_up(lexicon, (name.partition(" ")[side] for name in meant)) for side in (0, 2)]
    right = np.column_stack(
        [
            (facts["candidates"] == look_up(lexicon, meant)[:, None]) & facts["usable"],
            (facts["halves"] == np.column_stack(halves)).all(1) & facts["splits"],
        ]
    )
    facts["target"] = np.where(right.any(1), right.argmax(1) + 1, 0)
    stays = facts["target"] == 0
    contraction = (right[:, :-1] & (lexicon.marks[facts["candidates"]] == 2)).any(1)
    kinds = [stays & facts["known"], stays & facts["recognized"], right[:, -1], contraction]
    facts["weight"] = np.select(kinds, _WEIGHTS, 1).astype(np.float32)
    kept = facts["usable"].any(1) & ~np.isin(meant, [FIRST_HALF, SECOND_HALF])
    # A typo whose word is not on offer would teach that such typos are right as they stand.
    kept &= right.any(1) | (np.array(meant) == "")
    joins = {"join": facts["join"], "target": np.isin(meant, FIRST_HALF).astype(np.float32)}
    return (
        {name: facts[name][kept] for name in (*_OF_WORD, *_OF_CANDIDATE, "target", "weight")},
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
    student.plain_gains, student.beam = _PLAIN_GAINS, _BEAM
    clean = Passage(student, lexicon, lines[:2000]).facts()
    if len(plainness := clean["plainness"][clean["known"]]):
        student.plain_fit = round(float(np.quantile(plainness, 1 - _PLAIN_SHARE)), 2)

    typed = map(typist.type, itertools.cycle(lines))
    forgetful, parts = replace(lexicon, filter=0 * lexicon.filter), []
    for done in trange(0, count, _LINES_AT_ONCE, desc="typist", unit="batch"):
        texts = list(itertools.islice(typed, min(_LINES_AT_ONCE, count - done)))
        hidden = np.array([text.has_unknown and rng.random() < _HIDDEN_SHARE for text in texts])
        for known, chosen in ((lexicon, ~hidden), (forgetful, hidden)):
            if chosen.any():
                parts.append(_examples(student, known, list(itertools.compress(texts, chosen))))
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

    def losses(word: dict[str, Any]) -> Any:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(word["target"], judge(word))

    @tf.function(autograph=False, jit_compile=True)
    def train(word: dict[str, Any], pair: dict[str, Any]) -> None:
        with tf.GradientTape() as tape:
            joining = tf.nn.sigmoid_cross_entropy_with_logits(
                pair["target"], judge.join(pair["join"])[:, 0]
            )
            loss = tf.reduce_mean(losses(word) * word["weight"])
            loss += tf.reduce_sum(joining) / _JOIN_BATCH
        gradients = [tf.convert_to_tensor(g) for g in tape.gradient(loss, judge.trainable_weights)]
        optimizer.apply(gradients, judge.trainable_weights)

    def batch(examples: Facts, rows: Any) -> Facts:
        return {name: values[rows] for name, values in examples.items()}

    def hardness() -> Array:
        chunks = (batch(words, slice(at, at + 8192)) for at in range(0, len(weights), 8192))
        doubt = -np.expm1(-np.concatenate([losses(chunk) for chunk in chunks]))
        return np.asarray(np.sqrt(doubt) + 0.05)

    weights, warmup = words["weight"], int(_WARMUP_SHARE * steps)
    pairs = len(joins["target"])
    for step in trange(steps if len(weights) else 0, desc="judge", unit="step", mininterval=1):
        if step in (0, warmup):
            pull = hardness() if step else np.ones_like(weights)
            marks = np.cumsum(weights * pull, dtype=np.float64)
            words["weight"] = (marks[-1] / weights.sum() / pull).astype(np.float32)
        rows = np.searchsorted(marks, rng.random(_BATCH) * marks[-1])
        joined = rng.integers(max(pairs, 1), size=_JOIN_BATCH if pairs else 0)
        train(batch(words, rows), batch(joins, joined))
