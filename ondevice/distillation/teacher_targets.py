"""The teacher's answers for masked words of a corpus, kept on disk so that no work is repeated.

The cache is a folder of shards, each written whole or not at all. An answer is filed under a
hash of its sentence and its character offset, so it serves any student and any corpus with that
sentence, and the cache holds none of the corpus's text.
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

from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.student import MAX_WORDS
from ondevice.corrector.words import split
from ondevice.distillation.corpus import Corpus
from ondevice.files import staged
from ondevice.red.bert import Teacher
from ondevice.red.posterior import TOKEN

_KEPT_PIECES = 128
_SHARD_SENTENCES = 512
_MASK_GAP = 3
_MOST_TOKENS = 40
_EMBEDDING_WIDTH = 256


@dataclass(frozen=True)
class MaskPredictions:
    """Row i: the likeliest `pieces` for the word at character `offsets[i]` of `sentences[i]`."""

    sentences: list[str]
    offsets: NDArray[np.int32]
    pieces: NDArray[np.int32]
    log_probabilities: NDArray[np.float16]


def predict_masks(
    teacher: Teacher, sentences: Sequence[str], positions: int, cache: Path
) -> MaskPredictions:
    """Label `sentences` in order, until the cache holds `positions` answers for them."""
    folder = cache / teacher.fingerprint[:16]
    wanted = {_hash(sentence): sentence for sentence in sentences}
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


def _ask(teacher: Teacher, sentences: Sequence[str]) -> MaskPredictions:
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
    return MaskPredictions(
        [text for text, _ in rows], offsets, np.concatenate(best), np.concatenate(scores)
    )


def _hash(sentence: str) -> int:
    return int.from_bytes(hashlib.shake_128(sentence.encode()).digest(8))


def _write(folder: Path, shard: MaskPredictions) -> None:
    name = hashlib.sha256("\n".join(shard.sentences).encode()).hexdigest()[:16]
    with staged(folder) as scratch:
        np.savez(
            scratch / f"{name}.npz",
            hashes=np.array([*map(_hash, shard.sentences)], np.uint64),
            offsets=shard.offsets,
            pieces=shard.pieces,
            log_probabilities=shard.log_probabilities,
        )


def _read(path: Path, wanted: dict[int, str]) -> MaskPredictions | None:
    try:
        # Given a path, NumPy leaves a damaged file open, and Windows could not delete it.
        with path.open("rb") as file, np.load(file) as shard:
            hashes = shard["hashes"].tolist()
            rows = [row for row, key in enumerate(hashes) if key in wanted]
            columns = (shard[name][rows] for name in ("offsets", "pieces", "log_probabilities"))
            return MaskPredictions([wanted[hashes[row]] for row in rows], *columns)
    except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
        path.unlink()  # It costs only its own sentences, which are labelled again.
        return None


def _join(shards: list[MaskPredictions]) -> MaskPredictions:
    """Sorted, so that a resumed run trains on the same rows in the same order."""
    sentences = [sentence for shard in shards for sentence in shard.sentences]
    offsets = np.concatenate([shard.offsets for shard in shards])
    order = sorted(range(len(sentences)), key=lambda row: (sentences[row], offsets[row]))
    return MaskPredictions(
        [sentences[row] for row in order],
        offsets[order],
        np.concatenate([shard.pieces for shard in shards])[order],
        np.concatenate([shard.log_probabilities for shard in shards])[order],
    )


@dataclass(frozen=True)
class TeacherTargets:
    """The teacher's predictions, as places in the corpus and words of the vocabulary."""

    tokens: NDArray[np.int64]  # [n] places in the corpus
    words: NDArray[np.int32]  # [n, kept] vocabulary ids
    cumulative: NDArray[np.float32]  # [n, kept] running sums of their probabilities

    @classmethod
    def of(
        cls, predictions: MaskPredictions, pieces: list[str], corpus: Corpus, lexicon: Lexicon
    ) -> "TeacherTargets":
        line_of = {line: index for index, line in enumerate(corpus.lines)}
        tokens, sentence, places = np.full(len(predictions.sentences), -1), None, {}
        for row, (text, offset) in enumerate(
            zip(predictions.sentences, predictions.offsets, strict=True)
        ):
            if text != sentence:
                sentence, first = text, corpus.starts[line_of[text]]
                places = {
                    w.start: first + i for i, w in enumerate(split(text.encode())[:MAX_WORDS])
                }
            tokens[row] = places.get(len(text[:offset].encode()), -1)
        words = np.array([lexicon.ids.get(piece, -1) for piece in pieces], np.int32)[
            predictions.pieces
        ]
        chances = np.exp(predictions.log_probabilities.astype(np.float32)) * (words >= 0)
        good = (tokens >= 0) & (chances.sum(1) > 0.05)
        cumulative = chances[good].cumsum(1)
        return cls(tokens[good], np.maximum(words[good], 0), cumulative / cumulative[:, -1:])


def teacher_embeddings(teacher: Teacher, keys: Sequence[str]) -> NDArray[np.float32]:
    """The teacher's word embeddings on their main axes, with a zero row for unknown words.

    Most of the vocabulary is too rare in a small corpus to get a good vector from it. Tied to
    these, a rare word behaves like the common words that the teacher finds similar, both as a
    candidate and, through the reader's recall, as context.
    """
    rows = np.array([teacher.embeddings[list(ids)].mean(0) for ids in teacher.pieces(keys)])
    rows -= rows.mean(0)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    axes = np.linalg.eigh(rows.T @ rows)[1][:, -_EMBEDDING_WIDTH:]
    reduced = rows @ axes
    return np.pad(reduced / np.sqrt(reduced.shape[1]) / reduced.std(), ((0, 1), (0, 0)))
