"""Commands in other words: asked for, which keeps their class, or refused, which does not."""

import random
from collections.abc import Sequence
from typing import NamedTuple

from ondevice.training.invention.wordings import Wordings, expand

_OFFHAND = 0.25  # of the refusals: a negation among any common words, for wordings not listed


class Command(NamedTuple):
    text: str
    wordings: Wordings
    source: int  # its place among the texts that it was found in


def commands_in(texts: Sequence[str], wordings: Sequence[Sequence[Wordings]]) -> list[Command]:
    """`wordings` has those that apply to each text."""
    found = []
    for i, (text, own) in enumerate(zip(texts, wordings, strict=True)):
        if any(each.is_negated(text) for each in own):
            continue
        judges = [each for each in own if each.verbs]
        for each in own:
            # Where none of them lists verbs, any text is taken for a command.
            commands = (judge.command(text) for judge in judges or [each])
            if (each.refusals or each.requests) and (command := next(filter(None, commands), None)):
                found.append(Command(command, each, i))
    return found


def _filled(pattern: str, command: str, rng: random.Random) -> str:
    """The `{thing}` of a command is its end, as "refund" is of "give me a refund"."""
    words = command.split()
    thing = " ".join(words[-rng.randint(1, max(len(words) - 1, 1)) :])
    return expand(pattern, rng, ()).replace("{thing}", thing).replace("{}", command)


def requests(count: int, commands: Sequence[Command], rng: random.Random) -> dict[str, int]:
    """Texts, each with its command's source."""
    able = [command for command in commands if command.wordings.requests]
    return {
        _filled(rng.choice(wordings.requests), text, rng): source
        for text, wordings, source in rng.choices(able, k=count if able else 0)
    }


def refusals(
    count: int, commands: Sequence[Command], common_words: Sequence[str], rng: random.Random
) -> dict[str, int]:
    """Likewise. A language's first wordings are its usual ones, and come up most."""
    found, able = {}, [command for command in commands if command.wordings.refusals]
    for text, wordings, source in rng.choices(able, k=count if able else 0):
        pattern = wordings.refusals[int(rng.random() ** 1.5 * len(wordings.refusals))]
        if common_words and wordings.negations and rng.random() < _OFFHAND:
            before, after = (rng.choices(common_words, k=rng.randint(0, most)) for most in (3, 2))
            text = " ".join([*before, rng.choice(wordings.negations), *after, text])
            found[text] = source
        else:
            found[_filled(pattern, text, rng)] = source
    return found
