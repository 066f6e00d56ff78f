"""The teacher's answers for masked words of a corpus, kept on disk so that no work is repeated.

The cache is a folder of shards, each written whole or not at all. An answer is filed under its
sentence and its character offset, so it serves any student and any corpus with that sentence.
"""

import hashlib
import random
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from ondevice.files import staged
from ondevice.red.posterior import TOKEN
from ondevice.red.teacher import Teacher

_KEPT_PIECES = 128
_SHARD_SENTENCES = 512
_MASK_GAP = 3
_MOST_TOKENS = 40


@dataclass(frozen=True)
class Labels:
    """Row i: the likeliest `pieces` for the word at character `offsets[i]` of `sentences[i]`."""

    sentences: list[str]
    offsets: NDArray[np.int32]
    pieces: NDArray[np.int32]
    log_probabilities: NDArray[np.float16]


def label(teacher: Teacher, sentences: Sequence[str], positions: int, cache: Path) -> Labels:
    """Label `sentences` in order, until the cache holds `positions` answers for them."""
    folder = cache / teacher.fingerprint[:16]
    wanted = set(sentences)
    shards = [shard for path in sorted(folder.glob("*.npz")) if (shard := _read(path, wanted))]
    done = {sentence for shard in shards for sentence in shard.sentences}
    todo = [sentence for sentence in dict.fromkeys(sentences) if sentence not in done]
    count = sum(len(shard.sentences) for shard in shards)
    with tqdm(desc="teacher", total=positions, initial=min(count, positions), unit="word") as bar:
        for start in range(0, len(todo), _SHARD_SENTENCES):
            if count >= positions:
                break
            shard = _ask(teacher, todo[start : start + _SHARD_SENTENCES])
            _write(folder, shard)
            shards.append(shard)
            count += len(shard.sentences)
            bar.update(len(shard.sentences))
    return _join(shards or [_ask(teacher, [])])


def _choose_masks(words: list[str], pieces: list[tuple[int, ...]], rng: random.Random) -> list[int]:
    """Pick one-piece words, far enough apart that each keeps its neighbours in sight."""
    if len(words) > _MOST_TOKENS:
        return []
    eligible = [i for i, word in enumerate(words) if word.isalpha() and len(pieces[i]) == 1]
    # Plain text teaches the short, common words well; the teacher's time goes to the others.
    eligible.sort(key=lambda i: rng.random() - 0.4 * (len(words[i]) > 3))
    chosen: list[int] = []
    for index in eligible:
        if all(abs(index - other) >= _MASK_GAP for other in chosen):
            chosen.append(index)
    return sorted(chosen)


def _ask(teacher: Teacher, sentences: Sequence[str]) -> Labels:
    tokens = [list(TOKEN.finditer(sentence)) for sentence in sentences]
    teacher.pieces([match[0] for matches in tokens for match in matches])  # One call for all.
    questions, places = [], []
    for sentence, matches in zip(sentences, tokens, strict=True):
        words = [match[0] for match in matches]
        pieces = teacher.pieces(words)
        masks = _choose_masks(words, pieces, random.Random(sentence))
        ids = [p for i, ps in enumerate(pieces) for p in ((teacher.mask,) if i in masks else ps)]
        if masks and len(ids) <= teacher.max_pieces:
            questions.append(ids)
            places.append([(sentence, matches[i].start()) for i in masks])
    kept = min(_KEPT_PIECES, len(teacher.vocabulary))
    rows: list[tuple[str, int]] = []
    best, scores = [np.empty((0, kept), np.int32)], [np.empty((0, kept), np.float16)]
    for index, answers in teacher.fill(questions):
        top = np.argpartition(-answers, kept - 1, axis=1)[:, :kept]
        rows += places[index]
        best.append(top.astype(np.int32))
        scores.append(np.take_along_axis(answers, top, 1).astype(np.float16))
    offsets = np.array([offset for _, offset in rows], np.int32)
    return Labels([text for text, _ in rows], offsets, np.concatenate(best), np.concatenate(scores))


def _write(folder: Path, shard: Labels) -> None:
    name = hashlib.sha256("\n".join(shard.sentences).encode()).hexdigest()[:16]
    with staged(folder) as scratch:
        np.savez(
            scratch / f"{name}.npz",
            sentences=np.array(shard.sentences, np.str_),
            offsets=shard.offsets,
            pieces=shard.pieces,
            log_probabilities=shard.log_probabilities,
        )


def _read(path: Path, wanted: set[str]) -> Labels | None:
    try:
        with np.load(path) as shard:
            sentences = shard["sentences"].tolist()
            rows = [row for row, sentence in enumerate(sentences) if sentence in wanted]
            columns = (shard[name][rows] for name in ("offsets", "pieces", "log_probabilities"))
            return Labels([sentences[row] for row in rows], *columns)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        return None  # A damaged shard costs only its own sentences, which are labelled again.


def _join(shards: list[Labels]) -> Labels:
    """Sorted, so that a resumed run trains on the same rows in the same order."""
    sentences = [sentence for shard in shards for sentence in shard.sentences]
    offsets = np.concatenate([shard.offsets for shard in shards])
    order = sorted(range(len(sentences)), key=lambda row: (sentences[row], offsets[row]))
    return Labels(
        [sentences[row] for row in order],
        offsets[order],
        np.concatenate([shard.pieces for shard in shards])[order],
        np.concatenate([shard.log_probabilities for shard in shards])[order],
    )
