"""An exported corrector. The file decides; this cuts long text, restores case and splices."""

import functools
import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from ondevice.errors import OndeviceError
from ondevice.runtime.choice import Runtime, open_engine, stock_runtime
from ondevice.runtime.container import ModelFile
from ondevice.runtime.metadata import damaged
from ondevice.runtime.sessions import Outputs, open_session
from ondevice.text.casing import fold_case, restore_case
from ondevice.text.nfc import nfc

# Windows are counted in chunks, the runs between blanks, so that none cuts a link or an address.
_CHUNK = re.compile(rb"[^\x00-\x20]+")
_CHUNKS_DECIDED, _CHUNKS_AROUND = 36, 4
_KEPT_WORD = re.compile(r"\w+(?:'\w+)*")
_LEAST_PROBABILITY = 1e-6


@dataclass(frozen=True, slots=True)
class Alternative:
    text: str
    probability: float


@dataclass(frozen=True, slots=True)
class WordPosterior:
    """`start` and `end` count the characters of the text in Unicode NFC."""

    text: str
    start: int
    end: int
    change: bool  # whether the first alternative replaces the word
    alternatives: tuple[Alternative, ...]  # best first; the word as typed is one, if it is likely


class Corrector:
    """Opened by `ondevice.load`. One instance can serve many threads.

    `keep` names words to leave as they are typed, in any case and with or without "'s".
    """

    def __init__(self, file: ModelFile, runtime: Runtime = "auto") -> None:
        match file.metadata:
            case {"max_bytes": int(max_bytes), "max_words": int(max_words)}:
                self._max_bytes, self._max_words = max_bytes, max_words
            case _:
                raise damaged(file.path, "its metadata lacks the limits")
        open_engine(file, runtime)  # It runs no corrector, and says so if it was asked for.
        self._file, self.runtime = file, stock_runtime(file)
        self._session = open_session(file)

    def __reduce__(self) -> tuple[type["Corrector"], tuple[ModelFile]]:
        return Corrector, (self._file,)

    def correct(self, text: str, keep: Iterable[str] = ()) -> str:
        """The text with its misspelled words replaced, in Unicode NFC and otherwise unchanged."""
        data, kept = _encode(text), _kept(keep)
        pieces, done = [], 0
        for offset, (spans, candidates, _, change), rows in self._windows(data):
            for row in change.nonzero()[0].tolist():
                start, end = (offset + place for place in spans[row].tolist())
                typed = _decode(data[start:end])
                if row in rows and not _is_kept(typed, kept):
                    spelling = candidates[row, 0].tobytes().rstrip(b"\0").decode()
                    pieces += [_decode(data[done:start]), restore_case(spelling, typed)]
                    done = end
        return "".join(pieces) + _decode(data[done:])

    def posterior(self, text: str, keep: Iterable[str] = ()) -> list[WordPosterior]:
        """What each word, number and punctuation mark may stand for."""
        data, kept = _encode(text), _kept(keep)
        words: list[WordPosterior] = []
        done = 0
        for offset, (spans, candidates, probabilities, change), rows in self._windows(data):
            for row in rows:
                start, end = (offset + place for place in spans[row].tolist())
                raw, typed = data[start:end], _decode(data[start:end])
                at = (words[-1].end if words else 0) + len(_decode(data[done:start]))
                done, is_kept = end, _is_kept(typed, kept)
                alternatives = [Alternative(typed, 1.0)] if is_kept else []
                for padded, chance in zip(
                    candidates[row], probabilities[row].tolist(), strict=True
                ):
                    if chance >= _LEAST_PROBABILITY and not is_kept:
                        spelling = padded.tobytes().rstrip(b"\0")
                        same = spelling == raw[: len(padded)]
                        shown = typed if same else restore_case(spelling.decode(), typed)
                        alternatives.append(Alternative(shown, chance))
                changed = bool(change[row]) and not is_kept
                words.append(
                    WordPosterior(typed, at, at + len(typed), changed, tuple(alternatives))
                )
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

    def _windows(self, data: bytes) -> Iterator[tuple[int, Outputs, range]]:
        """Each run's offset, its outputs, and the rows that it decides."""
        chunks = [match.span() for match in _CHUNK.finditer(data)]
        first, size, around = 0, _CHUNKS_DECIDED, _CHUNKS_AROUND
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
            first, size, around = last + 1, min(2 * size, _CHUNKS_DECIDED), _CHUNKS_AROUND


def _encode(text: str) -> bytes:
    if not isinstance(text, str):
        raise OndeviceError(f"The text is a {type(text).__name__}. Give a str.")
    return nfc(text).encode("utf-8", "surrogatepass")


def _decode(data: bytes) -> str:
    return data.decode("utf-8", "surrogatepass")


def _is_kept(word: str, kept: frozenset[str]) -> bool:
    folded = fold_case(word)
    return folded in kept or folded.removesuffix("'s") in kept


def _kept(keep: Iterable[str]) -> frozenset[str]:
    if isinstance(keep, str):
        raise OndeviceError(f"keep is the one string {keep!r}. Give a list of words.")
    return _kept_words(frozenset(keep))


@functools.lru_cache(maxsize=4)  # A caller gives the same list, maybe a long one, with every text.
def _kept_words(keep: frozenset[str]) -> frozenset[str]:
    if strays := [entry for entry in keep if not isinstance(entry, str)]:
        raise OndeviceError(f"keep holds {strays[0]!r}. Give a list of words, each a str.")
    entries = (fold_case(nfc(entry)) for entry in keep)
    return frozenset(word for entry in entries for word in (entry, *_KEPT_WORD.findall(entry)))
