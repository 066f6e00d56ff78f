"""Keeps slots in step with a text as it is cleaned, and holds them to the model's words."""

import functools
import itertools
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

from ondevice.data.discretion import named, quoted
from ondevice.data.english import english_words
from ondevice.data.examples import Span
from ondevice.data.limits import MOST_LABEL_CHARACTERS
from ondevice.data.markup import SlotError
from ondevice.projection.cutting import word_spans
from ondevice.projection.spec import Folding
from ondevice.text.nfc import nfc

Marked = tuple[str, Sequence[Span]]


class Annotated(str):
    """A plain text in a row, with what its format says of its slots."""

    spans: Sequence[Span] = ()
    markup: str | None = None  # Broken markup is an error only if slots are wanted.
    kinds: Mapping[str, str] = {}  # the list of values that a slot takes, if it has another name
    place: str | None = None  # if the row's number does not tell it


def annotated(text: str, spans: Iterable[Span], kinds: Mapping[str, str] = {}) -> Annotated:
    made = Annotated(text)
    made.spans, made.kinds = tuple(spans), kinds
    return made


def concatenated(parts: Iterable[Marked], joiner: str = "") -> Marked:
    texts, moved, at = [], [], 0
    for text, spans in parts:
        texts.append(text)
        moved += [span._replace(start=span.start + at, end=span.end + at) for span in spans]
        at += len(text) + len(joiner)
    return joiner.join(texts), moved


def clean_text(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else nfc(text.encode(errors="ignore").decode())


def _tidy(text: str, span: Span) -> Span:
    """Without the blanks at its edges, which a mouse so often takes along."""
    name, words = clean_text(span.name).strip(), text[span.start : span.end]
    if not 0 <= span.start <= span.end <= len(text):
        raise SlotError(
            f"the slot {named(name)} lies from {span.start} to {span.end}, in a text of "
            f"{len(text)} characters. Mark it again, as the text may have been edited since."
        )
    if not any(word_spans(words)):
        raise SlotError(f"the slot {named(name)} has no words. Give it some, or remove it.")
    if not 0 < len(name) <= MOST_LABEL_CHARACTERS:
        raise SlotError(f"the slot {quoted(words)} needs a short name, as in [kitchen](room).")
    start, value = span.end - len(words.lstrip()), clean_text(span.value or "").strip()
    return Span(name, start, start + len(words.strip()), value or None)


def cleaned(text: str, spans: Iterable[Span]) -> Marked:
    """The text stripped and in NFC, with its spans in order. Two that are equal are one."""
    spans = sorted(dict.fromkeys(_tidy(text, span) for span in spans), key=lambda span: span[1:3])
    for one, other in itertools.pairwise(spans):
        if other.start < one.end:
            both = (f"{named(s.name)} ({quoted(text[s.start : s.end])})" for s in (one, other))
            raise SlotError(
                f"the slots {' and '.join(both)} overlap. A word has one slot, so remove one."
            )
    first, last = len(text) - len(text.lstrip()), len(text.rstrip())
    edges = [first, *(edge for span in spans for edge in span[1:3]), last]
    pieces = [clean_text(text[start:end]) for start, end in itertools.pairwise(edges)]
    if (whole := "".join(pieces)) != clean_text(whole):
        raise SlotError("a slot's edge parts a letter from its accent. Mark the whole word.")
    ends = list(itertools.accumulate(map(len, pieces)))
    return whole, [
        Span(span.name, start, end, span.value)
        for span, start, end in zip(spans, ends[::2], ends[1::2], strict=False)
    ]


@functools.cache
def _english() -> frozenset[str]:
    return frozenset(english_words())


def _is_seam(before: str, after: str) -> bool:
    """Whether a reader sees two things here: "Anna's", "7pm", "서울에서", "thenearest"."""
    left, right = before[-1], after[0]
    if left.isdigit() and right.isdigit():
        return False
    if not ((left.islower() and right.islower()) or (left.isupper() and right.swapcase() != right)):
        return True
    are_words = all(len(part) > 1 and part.lower() in _english() for part in (before, after))
    return are_words and (before + after).lower() not in _english()


def _is_unspaced(text: str) -> bool:
    """Chinese and Japanese often run the foreign words in them together too."""
    return any(c.isalpha() and unicodedata.east_asian_width(c) == "W" for c in text)


def require_whole_words(text: str, spans: Sequence[Span], on_seam: Callable[[], None]) -> None:
    """An edge inside a word is a mistake, unless the word has parts or lacks a blank."""
    starts, ends = ({span[side]: span for span in spans} for side in (1, 2))
    edges, is_unspaced = starts | ends, functools.cache(lambda: _is_unspaced(text))
    for start, end in word_spans(text, Folding.KANA) if spans else ():
        for at in filter(edges.__contains__, range(start + 1, end)):
            is_between = at in starts and at in ends
            if not (is_between or is_unspaced() or _is_seam(text[start:at], text[at:end])):
                span = edges[at]
                raise SlotError(
                    f"the slot {named(span.name)} ({quoted(text[span.start : span.end])}) cuts the "
                    f"word {quoted(text[start:end])}. Mark the whole word, or put a blank there."
                )
            on_seam()
