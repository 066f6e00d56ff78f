"""What a corrector's search and judge achieve with BERT itself in the reader's place.

python -m benchmarks.corrector.ceiling DATA_FOLDER

BERT needs a pass for each word, so it reads the wrong words and a sample of the right ones.
Words are compared without their case and apostrophes, and none is split or joined.
"""

import random
from collections.abc import Sequence
from pathlib import Path

import click
import numpy as np
from scipy.special import logsumexp

import ondevice
from benchmarks.common import data_argument, print_table
from benchmarks.corrector import sets
from benchmarks.peers.correctors import Pairs
from ondevice.corrector.facts import Array, Passage
from ondevice.corrector.student import Student
from ondevice.corrector.words import Word, split
from ondevice.red import MaskedLM
from ondevice.runtime import ENGLISH_CORRECTOR

SETS = ("jfleg", "mnli, ambiguous", "clinc150, synthetic")
RIVALRY = 12  # BERT is not asked about a candidate that spelling and frequency put so far behind.


class Taught(Passage):
    """Each word's own row of fits can be exchanged for BERT's."""

    fits: dict[int, Array]

    def ask(self, bert: MaskedLM, places: Sequence[int], margins: Array) -> None:
        spellings, starts = self._lexicon.spellings, np.cumsum(self._lengths) - self._lengths
        every = self._vectors[:-1]
        # Like the reader, BERT sees the other misspelled words as what they probably are.
        guesses = self._compared.guess[self._name]
        seen = [
            spellings[guess] if own == self._size > guess else word.text
            for word, own, guess in zip(self._words, self._own, guesses, strict=True)
        ]
        self.fits = {}
        for at in places:
            first, length = starts[self._text_of[at]], self._lengths[self._text_of[at]]
            ids = np.append(self._own[at], self._candidates[at])
            asked = (ids < self._size) & np.append(True, margins[at] > margins[at].max() - RIVALRY)
            tokens = seen[first : first + length]
            logs = bert(tokens, {at - first: [spellings[i] for i in ids[asked]]})[at - first]
            near = self._embeddings[self._around[at, None, :-1]]
            expected = self._model.reader(near, self._topic[at, None]).numpy()[0]
            # The judge is used to the reader's fits, which are not normalized.
            level = logsumexp(every @ expected + self._frequency[:-1])
            self.fits[at] = self._vectors[ids] @ expected
            self.fits[at][asked] = logs - self._frequency[ids[asked]] + level

    def _scores(
        self, ids: Array, around: Sequence[int], wanted: Array, halves: Array | None = None
    ) -> Array:
        scores = super()._scores(ids, around, wanted, halves)
        for at, fits in self.fits.items() if ids.shape[1] > 1 else ():
            scores[at, :, 0] = fits
        return scores


def _aligned(pairs: Pairs) -> tuple[list[list[Word]], list[Word]]:
    both = ((split(noisy.encode()), split(clean.encode())) for noisy, clean in pairs)
    kept = [(typed, meant) for typed, meant in both if len(typed) == len(meant)]
    return [typed for typed, _ in kept], [word for _, meant in kept for word in meant]


def compare(student: Student, bert: MaskedLM, pairs: Pairs, most: int) -> list[object]:
    """How many wrong words, and fixed / broken with the reader and with BERT."""
    lexicon, (texts, meant) = student.lexicon(), _aligned(pairs)
    typed, rng = [word for words in texts for word in words], random.Random(0)
    words = [at for at, word in enumerate(typed) if word.key.isalpha()]
    wrong, right = (
        rng.sample(places, min(most, len(places)))
        for same in (False, True)
        for places in [[at for at in words if (typed[at].key == meant[at].key) == same]]
    )
    passage = Taught(student, lexicon, texts)
    passage.fits = {}
    own = passage.facts()
    passage.ask(bert, wrong + right, own["margins"][..., 1:].sum(2))
    row: list[object] = [len(wrong)]
    for facts in (own, passage.facts()):
        choices = student.logits(facts)[:, :-1].argmax(1)
        chosen = facts["candidates"][np.arange(len(choices)), choices - 1]
        fixed = [choices[at] and lexicon.keys[chosen[at]] == meant[at].key for at in wrong]
        row.append(f"{100 * np.mean(fixed):.1f} / {100 * np.mean(choices[right] > 0):.1f}")
    return row


@click.command()
@data_argument
@click.option("--model", type=Path, default=ENGLISH_CORRECTOR.with_suffix(".keras"))
@click.option("--words", default=800, help="The most wrong words of a set, and right ones.")
def main(data: Path, model: Path, words: int) -> None:
    student, bert = ondevice.load_keras(model), MaskedLM()
    sentences = sets.misspelled_sentences(data, "dev")
    rows = ([name, *compare(student, bert, sentences[name], words)] for name in SETS)
    print_table(["text", "errors", "the reader", "BERT"], rows)


if __name__ == "__main__":
    main()
