"""From texts to a trained student."""

import hashlib
import itertools
import logging
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np
from numpy.typing import NDArray

from ondevice.corrector.evidence import look_up
from ondevice.corrector.facts import table_rows
from ondevice.corrector.lexicon import Lexicon
from ondevice.corrector.scorers import COMMON_WORDS, RARE_ROW
from ondevice.corrector.student import MAX_WORDS, Student
from ondevice.distillation import vocabulary
from ondevice.distillation.corpus import Corpus, short_lines, without_dropped_apostrophes
from ondevice.distillation.fit_judge import fit_judge
from ondevice.distillation.fit_reader import Table, fit_reader
from ondevice.distillation.reader_batches import Batches
from ondevice.distillation.teacher_targets import TeacherTargets, predict_masks, teacher_embeddings
from ondevice.distillation.typists import Typist
from ondevice.errors import OndeviceError
from ondevice.red.bert import Teacher
from ondevice.red.parameters import DistillSettings
from ondevice.training.checkpoint import Checkpoint

_log = logging.getLogger(__name__)
_HELD_LINES = 40_000
_JUDGE_LINES, _JUDGE_STEPS = 360_000, 18_000
# Tuned on the benchmark's dev splits, for little harm: real text is not quite the invented text.
_CAUTION = (0.0, -0.5, 2.3, 1.0)
# Raise it with a change to the training, so that no old checkpoint is resumed.
_CHECKPOINT_FORMAT = 5


def _labelling_order(sources: Sequence[Sequence[str]]) -> list[str]:
    """Full sentences first, and each source in turn, so that none takes all the teacher's time."""
    shuffled = [random.Random(0).sample(lines, len(lines)) for lines in sources]
    mixed = filter(None, itertools.chain.from_iterable(itertools.zip_longest(*shuffled)))
    lines = itertools.chain.from_iterable(map(short_lines, mixed))
    return sorted(lines, key=lambda line: not 8 <= len(line.split()) <= 25)


def _teachers_words(teacher: Teacher) -> set[str]:
    """Names and abbreviations that a dictionary lacks. Nearly any two letters are a piece."""
    return {piece.lower() for piece in teacher.vocabulary if piece.isalpha() and len(piece) > 2}


def _ask_teacher(
    teacher: Teacher,
    sources: Sequence[Sequence[str]],
    corpus: Corpus,
    lexicon: Lexicon,
    positions: int,
    cache: Path,
) -> TeacherTargets:
    predictions = predict_masks(teacher, _labelling_order(sources), positions, cache)
    targets = TeacherTargets.of(predictions, teacher.vocabulary, corpus, lexicon)
    if not len(targets.tokens):
        raise OndeviceError(
            "The teacher knows none of the words in this text. "
            "Name a BERT for its language with --teacher, or use --no-teacher."
        )
    return targets


def _adapted(start: Student, lexicon: Lexicon, data_hash: str) -> tuple[Student, Table]:
    """`start` with another lexicon, and its vectors. A new word begins as an unknown one."""
    added = len(lexicon.spellings) - len(start.spellings.split())
    student = start.of(lexicon, data_hash, start.vector_count + added)
    student.reader.set_weights(start.reader.get_weights())
    student.judge.set_weights(start.judge.get_weights())
    student.caution, student.teacher_positions = start.caution, start.teacher_positions
    old = look_up(start.lexicon(), lexicon.ids)
    student.plain_fit, student.plain_gains = start.plain_fit, start.plain_gains
    student.beam = start.beam
    student.set_error_model(start.error_model())
    table, common = start.reader.table.kernel.numpy(), old[:COMMON_WORDS]
    table[table_rows(np.arange(len(common)))] = table[
        np.where(common < len(old) - added, table_rows(common), RARE_ROW)
    ]
    student.reader.table.kernel.assign(table)
    return student, start.vectors()[[*old, -1]]


@dataclass(frozen=True)
class Read:
    """A student whose reader is trained, for so many `steps`, on all but the `held` lines."""

    student: Student
    corpus: Corpus
    held: NDArray[np.int64]
    steps: int


def train_reader(
    sources: Sequence[Sequence[str]],
    listed: Mapping[str, float],
    start: Student | None,
    teacher_name: str | Path | None,
    settings: DistillSettings,
    cache: Path,
    embed: Callable[[Sequence[str]], Table] | None = None,
    room: int = 0,
) -> Read:
    """`sources` has the lines of each corpus file, and `listed` the word lists' counts.

    `embed` gives embeddings of the vocabulary, to stand beside the teacher's. The filter of
    recognized words gets `room` for so many more.
    """
    teacher = None if teacher_name is None else Teacher(teacher_name)
    sources = without_dropped_apostrophes(sources)
    corpus = Corpus.of(list(dict.fromkeys(itertools.chain.from_iterable(sources))))
    lines = corpus.lines
    if start is None:
        known = () if teacher is None else _teachers_words(teacher)
        size, floor = settings.vocabulary, settings.min_count
        lexicon = vocabulary.build(corpus, listed, size, floor, known, room)
    else:
        lexicon = vocabulary.extend(start.lexicon(), corpus, listed, settings.min_count)
    if not any(form.key in lexicon.ids for form in corpus.forms):
        raise OndeviceError(
            "The text has no word of the corrector's vocabulary. For another language, "
            "leave out --from and give word lists in that language."
        )
    _log.info("%d lines, %d words in the vocabulary", len(lines), len(lexicon.keys))
    targets, embeddings = None, [] if embed is None else [embed(lexicon.spellings)]
    if teacher is not None:
        targets = _ask_teacher(teacher, sources, corpus, lexicon, settings.positions, cache)
        embeddings.append(teacher_embeddings(teacher, lexicon.spellings))
        del teacher  # It holds a gigabyte.

    keras.utils.set_random_seed(settings.seed)
    data_hash = hashlib.sha256("\n".join([*lines, *lexicon.spellings]).encode()).hexdigest()
    if start is None:
        student, vectors = Student.of(lexicon, data_hash), None
    else:
        student, vectors = _adapted(start, lexicon, data_hash)
    # The judge must see how well the reader does on new text, so some lines are kept from it.
    order = np.random.default_rng(settings.seed).permutation(len(lines))
    spared = 0 if start is not None else min(_HELD_LINES, len(lines) // 8)
    held, seen = order[:spared], np.sort(order[spared:])
    run = hashlib.sha256(repr((_CHECKPOINT_FORMAT, data_hash, settings)).encode())
    run.update(lexicon.rarity.tobytes())
    if targets is not None:
        taught = np.searchsorted(corpus.starts, targets.tokens, side="right") - 1
        untaught = held[~np.isin(held, taught)]
        held = untaught if 2 * len(untaught) > len(held) else held
        run.update(targets.cumulative.tobytes())
    if start is not None:
        run.update(start.codes.numpy().tobytes())

    steps = settings.steps or round((5 if start is None else 2) * math.sqrt(len(lines)))
    checkpoint = Checkpoint(cache / f"reader-{run.hexdigest()[:16]}.npz")
    batches = Batches(student, corpus, seen, targets, settings.seed)
    joined = np.hstack(embeddings) if embeddings else None
    fit_reader(student, batches, joined, vectors, steps, checkpoint)
    student.teacher_positions += 0 if targets is None else len(targets.tokens)
    return Read(student, corpus, held, steps)


def train_judge(
    read: Read,
    listed: Mapping[str, float],
    misspellings: Mapping[str, Sequence[str]],
    foreign: Sequence[str],
    seed: int,
) -> None:
    student, corpus = read.student, read.corpus
    typist = Typist(student.lexicon(), corpus, listed, misspellings, foreign, seed)
    chosen = read.held.tolist() or range(len(corpus.lines))  # A tiny corpus has none to spare.
    lines = [corpus.line(i)[:MAX_WORDS] for i in chosen]
    steps = min(_JUDGE_STEPS, 8 * read.steps)
    fit_judge(student, typist, lines, min(_JUDGE_LINES, 80 * read.steps), steps)
    # Without a dictionary, many right words are unknown, and the judge's own doubt must stand.
    if listed:
        student.caution = _CAUTION
