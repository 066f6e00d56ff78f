"""The common words of English, and which texts are in it."""

import functools
from collections.abc import Sequence
from importlib import resources

from ondevice.projection.cutting import folded_words
from ondevice.projection.spec import Folding

_TELLING_WORDS = 4000
_FEWEST_TEXTS = 0.1  # the share from which texts in a language are more than a few odd ones


@functools.cache
def english_words() -> tuple[str, ...]:
    """The 10,000 commonest words of everyday English, commonest first."""
    path = resources.files("ondevice") / "assets" / "english-words.txt"
    return tuple(path.read_text("utf-8").split())


def are_english(texts: Sequence[str]) -> list[bool]:
    """For each, whether most of its words are common in English.

    A text where that is nearly even, as a single word is, goes with most of the others. So do the
    texts of a kind that is rare among them, since those are mostly names or typos.
    """
    # Further down the list, words such as "para" and "las" are commoner in other languages.
    votes, leads = {word: rank < _TELLING_WORDS for rank, word in enumerate(english_words())}, []
    for text in texts:
        words = [word for word in folded_words(text, Folding.CASE) if word[0].isalpha()]
        # Even one word is telling if it is in another script.
        leads.append(sum(votes.get(word, -1 if word.isascii() else -2) for word in words))
    usual = sum(lead > 0 for lead in leads) >= sum(lead < 0 for lead in leads)
    found = [lead > 0 if abs(lead) > 1 else usual for lead in leads]
    return found if found.count(not usual) >= _FEWEST_TEXTS * len(found) else [usual] * len(found)
