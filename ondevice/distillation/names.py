"""Telling names from ordinary words, since anyone who has a corrector can read its vocabulary."""

import re
from collections import Counter
from collections.abc import Iterable

from ondevice.corrector.words import Word, split

# A word by itself, and not one in an address, a link or a handle.
_PROSE = re.compile(r"[^\w@#/]*([^\W\d_][^\s\d_@/.]*?)[^\w@/]*")
_PRONOUN = re.compile(r"I(['’]\w{1,2})?")
# Chat is often typed without capitals. There, the next two words after these count as having one.
_INTRODUCTION = re.compile(
    r"\b(?:mrs?|ms|miss|dr|dear|hi|hello|hey|regards|named|name is|name['’]s|this is|i am|i['’]?m)"
    r"[.,]? (?=(\w+)(?: (\w+))?)"
)
_NAME_SHARE = 0.25  # of a word's uses, leaving out those where any word would have a capital


def _uses(text: str) -> Iterable[tuple[str, bool]]:
    """Each word of prose, and whether it is written as a name. A sentence's capital is no sign."""
    introduced = {word for pair in _INTRODUCTION.findall(text.lower()) for word in pair}
    starts = True
    for chunk in text.split(" "):
        if match := _PROSE.fullmatch(chunk):
            word = match[1]
            is_small = word == word.lower() or _PRONOUN.fullmatch(word) is not None
            if is_small or not starts:
                yield word.lower(), not is_small or word in introduced
        starts = chunk.endswith((".", "!", "?"))


def ordinary_words(texts: Iterable[str], floor: int) -> set[str]:
    """The keys of the words that are plainly no name in `floor` texts, and seldom look like one."""
    words: dict[str, list[Word]] = {}
    counts: Counter[tuple[str, bool]] = Counter()
    for text in texts:
        uses = set()
        for typed, is_name in _uses(text):
            if typed not in words:
                words[typed] = split(typed.encode("utf-8", "ignore"))
            uses |= {(word.key, is_name) for word in words[typed]}
        counts.update(uses)
    return {
        key
        for (key, is_name), count in counts.items()
        if not is_name and count >= floor
        if counts[key, True] < _NAME_SHARE * (count + counts[key, True])
    }
