"""What people put around a message, and which says nothing of its class.

Every kind of text gets the same padding, so that it is no evidence for a class or against one.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

_MARKS = (*"...!!??,…", "!!", "!!!", "??", "???", "..", "...", "?!")
_FACES = (" :)", " :(", " :D", " ;)", " :-)")
_EMOJI = (*map(chr, range(0x1F600, 0x1F650)), *map(chr, range(0x1F300, 0x1F500, 16)))
_COMMON_EMOJI = "👍🙏❤✨🤔🥳🥰👋🔥"
ENDINGS = (
    *(_MARKS + _FACES) * 16,
    *(f" {emoji}" for emoji in (*_EMOJI, *_COMMON_EMOJI * 3)),
    *(f" {emoji * count}" for emoji in _EMOJI[:12] for count in (2, 3)),
)
_PAUSES = (", ", ", ", ". ", " ", " ", "! ", " - ")
_CLOSES = (*_PAUSES, "? ")
_ENDED, _SHORT, _LONG = 0.25, 0.2, 0.15  # shares of the texts


@dataclass(frozen=True)
class Padding:
    """Each list is of whole texts, and may be empty. `share` scales how many texts are padded."""

    share: float = 0.0
    endings: Sequence[str] = ()
    greetings: Sequence[str] = ()
    preambles: Sequence[str] = ()
    thanks: Sequence[str] = ()
    signatures: Sequence[str] = ()
    chatter: Sequence[str] = ()  # stands in for the preambles and closings that no list has

    @cached_property
    def _closes(self) -> list[str]:
        """A mark that is not among the endings tells classes apart, and may not follow a text."""
        return [close for close in _CLOSES if {*close} <= {" ", *"".join(self.endings)}]

    def __call__(self, text: str, rng: random.Random) -> str:
        if not self.share:
            return text
        draw, kind = rng.random, rng.random() / self.share
        before: list[Sequence[str]] = []
        after: list[Sequence[str]] = []
        if kind < _SHORT:
            side = draw()
            before, after = [self.greetings] * (side < 0.65), [self.thanks] * (side > 0.35)
        elif kind < _SHORT + _LONG:
            side = draw()
            sentences = rng.choice([1, 1, 2]) * (side < 0.7)
            before = [rng.choice([self.preambles, self.chatter]) for _ in range(sentences)]
            before += [self.greetings] * (draw() < 0.6)
            after = [self.thanks if draw() < 0.7 else self.chatter] * (draw() < 0.4)
            after += [self.signatures] * (side > 0.6)
        for texts in filter(None, before):
            text = rng.choice(texts) + rng.choice(_PAUSES) + text
        for texts in filter(None, after):
            text += rng.choice(self._closes) + rng.choice(texts)
        return text + rng.choice(self.endings) if self.endings and draw() < _ENDED else text
