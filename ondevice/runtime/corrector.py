"""An exported corrector. The file decides; this cuts long text, restores case and splices."""

import functools
import numbers
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ondevice.engine.correcting import CorrectorEngine, Decision
from ondevice.errors import OndeviceError
from ondevice.runtime.choice import Runtime, open_engine, stock_runtime
from ondevice.runtime.container import ModelFile
from ondevice.runtime.metadata import damaged
from ondevice.text.casing import fold_case, prefers_curly, restore_case, stray_apostrophe
from ondevice.text.guards import CHUNK, in_placeholders
from ondevice.text.nfc import nfc

if TYPE_CHECKING:
    from ondevice.runtime.sessions import Outputs

# Windows are counted in chunks, the runs between blanks, so that none cuts a link or an address.
CHUNKS_DECIDED, _CHUNKS_AROUND = 36, 4
_KEPT_WORD = re.compile(r"[^\W_]+(?:'[^\W_]+)*")
_UNFINISHED = re.compile("(?:'|’)?\\Z".encode())  # what may follow a word, as in "doesn'"
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True, slots=True)
class Alternative:
    text: str
    probability: float


@dataclass(frozen=True, slots=True)
class WordPosterior:
    """`start` and `end` count the characters of the text in Unicode NFC."""

    text: str  # two words and their space, if they are likely to be one
    start: int
    end: int
    change: bool  # whether the first alternative replaces the word
    alternatives: tuple[Alternative, ...]  # best first; the word as typed is one, if it is likely


class Corrector:
    """Opened by `ondevice.load`. One instance can serve many threads.

    `keep` names words to leave as they are typed, in any case and with or without "'s".
    With a `caution` from 0 to 1, a word is replaced only if the replacement is likelier than that.
    With `typing`, a word at the very end of the text may be unfinished, and is left alone.
    """

    def __init__(self, file: ModelFile, runtime: Runtime = "auto") -> None:
        match file.metadata:
            case {"max_bytes": int(max_bytes), "max_words": int(max_words)}:
                self._max_bytes, self._max_words = max_bytes, max_words
            case _:
                raise damaged(file.path, "its metadata lacks the limits")
        self._file, self._engine = file, open_engine(file, runtime, CorrectorEngine)
        self.runtime: Runtime = "engine" if self._engine else stock_runtime(file)
        if self._engine is None:
            from ondevice.runtime.sessions import open_session

            self._session = open_session(file)

    def __reduce__(self) -> tuple[type["Corrector"], tuple[ModelFile, Runtime]]:
        return Corrector, (self._file, self.runtime)

    def correct(
        self, text: str, keep: Iterable[str] = (), caution: float = 0.0, *, typing: bool = False
    ) -> str:
        """The text with its misspelled words replaced, in Unicode NFC and otherwise unchanged."""
        data, kept = _encode(text), _kept(keep)
        _require_caution(caution)
        if self._engine is not None:
            return _decode(self._engine.correct(data, kept, caution, typing))
        pieces, done = [], 0
        for start, end, change, alternatives in self._decisions(data, kept, caution, typing):
            if change:
                pieces += [data[done:start], alternatives[0][0]]
                done = end
        return _decode(b"".join(pieces) + data[done:])

    def posterior(
        self, text: str, keep: Iterable[str] = (), caution: float = 0.0, *, typing: bool = False
    ) -> list[WordPosterior]:
        """What each word, number and punctuation mark may stand for."""
        data, words, at, done = _encode(text), [], 0, 0
        _require_caution(caution)
        decide = self._decisions if self._engine is None else self._engine.decisions
        for start, end, change, found in decide(data, _kept(keep), caution, typing):
            at += len(_decode(data[done:start]))
            typed = _decode(data[start:end])
            alternatives = tuple(Alternative(_decode(word), chance) for word, chance in found)
            words.append(WordPosterior(typed, at, at + len(typed), change, alternatives))
            at, done = at + len(typed), end
        return words

    def sample(self, text: str, count: int, seed: int = 0, keep: Iterable[str] = ()) -> list[str]:
        """`count` readings of the text, with each word drawn from its posterior."""
        words, rng = self.posterior(text, keep), random.Random(seed)
        text = nfc(text)
        readings: list[list[str]] = [[] for _ in range(count)]
        done = 0
        for word in words:
            chances = [alternative.probability for alternative in word.alternatives]
            drawn = rng.choices(word.alternatives, chances, k=count)
            for reading, alternative in zip(readings, drawn, strict=True):
                reading += [text[done : word.start], alternative.text]
            done = word.end
        return ["".join(reading) + text[done:] for reading in readings]

    def _decisions(
        self, data: bytes, keep: bytes, caution: float, typing: bool
    ) -> Iterator[Decision]:
        """What the engine does in C, around a stock runtime."""
        done, inside, is_curly = 0, in_placeholders(data), prefers_curly(data)
        for offset, (spans, candidates, probabilities, change), rows in self._windows(data):
            for row in rows:
                start, end = (offset + place for place in spans[row].tolist())
                if start < done:  # The window before has joined it to its own last word.
                    continue
                typed, done = data[start:end], end
                is_kept = keep and any(_is_kept(word, keep) for word in typed.split(b" "))
                if is_kept or inside[start] or (typing and _UNFINISHED.match(data, end)):
                    yield start, end, False, [(typed, 1.0)]
                    continue
                chances = probabilities[row].tolist()
                if change[row] and ord("'") in candidates[row, 0]:
                    end += stray_apostrophe(data, start, end)
                alternatives = [
                    (_cased(padded.tobytes(), typed, data[done:end], is_curly), chance)
                    for padded, chance in zip(candidates[row], chances, strict=True)
                    if chance >= _LEAST_PROBABILITY
                ]
                yield start, end, bool(change[row]) and chances[0] > caution, alternatives

    def _windows(self, data: bytes) -> Iterator[tuple[int, "Outputs", range]]:
        """Each run's offset, its outputs, and the rows that it decides."""
        chunks = [match.span() for match in CHUNK.finditer(data)]
        first, size, around = 0, CHUNKS_DECIDED, _CHUNKS_AROUND
        while first < len(chunks):
            last = min(first + size, len(chunks)) - 1
            start = chunks[max(first - around, 0)][0]
            end = chunks[min(last + around, len(chunks) - 1)][1]
            outputs = self._session(data[start:end]) if end - start <= self._max_bytes else None
            if outputs is not None and len(outputs[0]) < self._max_words:
                bounds = (chunks[first][0] - start, chunks[last][1] - start)
                if outputs[0][0, 1]:  # A window without words has one empty row.
                    yield start, outputs, range(*outputs[0][:, 0].searchsorted(bounds))
            elif last > first or around:
                # Too much for the file: decide fewer chunks, and at last one without its context.
                size, around = max((last - first + 1) // 2, 1), around if last > first else 0
                continue
            first, size, around = last + 1, min(2 * size, CHUNKS_DECIDED), _CHUNKS_AROUND


def _encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise OndeviceError(f"The text is a {type(text).__name__}. Give a str.")
    return nfc(text).encode("utf-8", "surrogatepass")


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def _cased(padded: bytes, typed: bytes, stray: bytes, is_curly: bool) -> bytes:
    """The apostrophe that strayed behind the word stays there, unless the spelling has its own."""
    if (spelling := padded.rstrip(b"\0")) == typed[: len(padded)]:
        return typed + stray
    word = (spelling + b"'" * (bool(stray) and b"'" not in spelling)).decode()
    if is_curly and b"'" not in typed + stray:
        word = word.replace("'", "’")
    return restore_case(word, _decode(typed + stray)).encode()


def _require_caution(caution: float) -> None:
    if not (isinstance(caution, numbers.Real) and 0 <= caution <= 1):
        raise OndeviceError(f"caution is {caution!r}. Give a probability from 0 to 1, such as 0.9.")


def _kept(keep: Iterable[str]) -> bytes:
    if isinstance(keep, str):
        raise OndeviceError(f"keep is the one string {keep!r}. Give a list of words.")
    return _as_lines(frozenset(keep))


@functools.lru_cache(maxsize=4)  # A caller gives the same list, maybe a long one, with every text.
def _as_lines(keep: frozenset[str]) -> bytes:
    if strays := [entry for entry in keep if not isinstance(entry, str)]:
        raise OndeviceError(f"keep holds {strays[0]!r}. Give a list of words, each a str.")
    return _encode("\n".join(keep))


@functools.lru_cache(maxsize=4)
def _kept_words(lines: bytes) -> set[str]:
    folded = fold_case(_decode(lines))
    return {*folded.split(), *_KEPT_WORD.findall(folded)}


def _is_kept(word: bytes, lines: bytes) -> bool:
    folded = fold_case(_decode(word))
    return not _kept_words(lines).isdisjoint((folded, folded.removesuffix("'s")))
