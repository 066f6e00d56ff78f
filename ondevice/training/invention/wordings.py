"""How people greet, thank, chat, ask and refuse in a language: see docs/wordings.md."""

import dataclasses
import functools
import random
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.projection.cutting import folded_words
from ondevice.text.nfc import nfc

_CHOICE = re.compile(r"\(([^()]*)\)")
_BLANK = re.compile(r"\{(word|name|number)\}")
_PLACE = re.compile(r"\{(thing)?\}")
_ONSETS = (*"bcdfghjklmnprstvwz", "br", "ch", "sh", "st", "th", "")
_VOWELS = (*"aeiouaeio", "ee", "ia", "ou")
_CODAS = (*"dlmnrsy", "ck", "son", "ton", *[""] * 4)


def _spaced(text: str) -> str:
    return f" {' '.join(folded_words(text))} "


def _choices(pattern: str) -> list[str]:
    """Every text that the pattern stands for."""
    if not (choice := _CHOICE.search(pattern)):
        return [pattern]
    start, end = pattern[: choice.start()], pattern[choice.end() :]
    return [text for each in choice[1].split("|") for text in _choices(start + each + end)]


def expand(pattern: str, rng: random.Random, words: Sequence[str]) -> str:
    """One text that the pattern stands for. Earlier `words` fill its blanks more often."""

    def fill(blank: re.Match[str]) -> str:
        if blank[1] == "number":
            return str(int(10 ** (4.5 * rng.random())))
        if blank[1] == "word" and words:
            return words[int(rng.random() ** 2 * len(words))]
        syllables = (rng.choice(_ONSETS) + rng.choice(_VOWELS) for _ in range(rng.randint(1, 3)))
        return "".join(syllables) + rng.choice(_CODAS)

    count = 1
    while count:
        pattern, count = _CHOICE.subn(lambda choice: rng.choice(choice[1].split("|")), pattern)
    return " ".join(_BLANK.sub(fill, pattern).split())


@dataclass(frozen=True, eq=False)
class Wordings:
    name: str
    greetings: tuple[str, ...] = ()
    preambles: tuple[str, ...] = ()
    thanks: tuple[str, ...] = ()
    signatures: tuple[str, ...] = ()
    small_talk: tuple[str, ...] = ()
    frames: tuple[str, ...] = ()
    requests: tuple[str, ...] = ()
    refusals: tuple[str, ...] = ()
    negations: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()

    @functools.cached_property
    def _leads(self) -> frozenset[tuple[str, ...]]:
        """The words that go before a command in a request."""
        texts = (text for pattern in self.requests for text in _choices(pattern.split("{}")[0]))
        return frozenset(tuple(text.lower().split()) for text in texts)

    @functools.cached_property
    def _cues(self) -> tuple[re.Pattern[str], tuple[str, ...]]:
        negations, verbs = (
            tuple(_spaced(text) for pattern in patterns for text in _choices(pattern))
            for patterns in (self.negations, self.verbs)
        )
        return re.compile("|".join(map(re.escape, negations)) or "$^"), verbs

    def is_negated(self, text: str) -> bool:
        return bool(self._cues[0].search(_spaced(text)))

    def command(self, text: str) -> str | None:
        """The text without its "please" or "can you", if a verb then starts it and none is negated.

        Where no verbs are listed, any text is taken for a command.
        """
        if self.is_negated(text):
            return None
        words = tuple(text.lower().replace("’", "'").strip(" .?!。？！¿¡").split())
        while lead := max((i for i in range(len(words)) if words[:i] in self._leads), default=0):
            words = words[lead:]
        rest = " ".join(words)
        return rest if rest and _spaced(rest).startswith(self._cues[1] or "") else None


_KEYS = tuple(field.name for field in dataclasses.fields(Wordings))[1:]


def _always_has_place(pattern: str) -> bool:
    count = 1
    while count:
        pattern, count = _CHOICE.subn(
            lambda choice: "{}" * all(map(_PLACE.search, choice[1].split("|"))), pattern
        )
    return bool(_PLACE.search(pattern))


def _parsed(name: str, text: str) -> Wordings:
    lists = {}
    for key, value in tomllib.loads(text).items():
        if key not in _KEYS:
            raise ValueError(f"{key!r} is not one of {', '.join(_KEYS)}")
        patterns = value.split() if key == "verbs" and isinstance(value, str) else value
        if not isinstance(patterns, list) or not all(isinstance(x, str) for x in patterns):
            raise ValueError(f'{key} is not a list of texts, such as ["a", "b"]')
        for pattern in patterns:
            bare, wanted = _BLANK.sub("", pattern), key in ("frames", "requests", "refusals")
            is_placed = _always_has_place(bare) if wanted else not _PLACE.search(bare)
            if not is_placed or {*"(|){}"} & {*expand(_PLACE.sub("", bare), random.Random(0), ())}:
                needs = "{} for the words of a row in every choice" if wanted else "no {}"
                raise ValueError(f"{pattern!r} needs brackets that match, and {needs}")
        lists[key] = tuple(map(nfc, patterns))
    if not any(lists.values()):
        raise ValueError("it lists none")
    return Wordings(name, **lists)


def read_wordings(path: PathLike) -> Wordings:
    try:
        return _parsed(Path(path).name, Path(path).read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise OndeviceError(
            f"{path} cannot be read as wordings: {error}. Give a TOML file in UTF-8, as "
            "docs/wordings.md shows."
        ) from None


@functools.cache
def english_wordings() -> Wordings:
    path = resources.files("ondevice") / "assets" / "wordings" / "english.toml"
    return _parsed("english", path.read_text("utf-8"))
