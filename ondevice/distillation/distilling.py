"""From text files to a corrector's files."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from ondevice.data.options import Columns
from ondevice.data.red_noise import read_misspellings
from ondevice.distillation.corpus import read_texts, read_word_lists
from ondevice.errors import OndeviceError, require_choice
from ondevice.export.variants import OPS, Ops
from ondevice.files import PathLike, staged
from ondevice.red.parameters import DEFAULT_TEACHER, DistillSettings
from ondevice.runtime import ENGLISH_CORRECTOR
from ondevice.stack import load_training_stack


@dataclass(frozen=True)
class Distilled:
    keras: Path
    tflite: Path
    onnx: Path
    new_words: tuple[str, ...]  # what the files can suggest, beyond the corrector that was adapted
    teacher_positions: int


def _paths(given: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | os.PathLike) else [Path(p) for p in given]


def distill(
    corpus: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    words: PathLike | Sequence[PathLike] = (),
    misspellings: PathLike | Sequence[PathLike] = (),
    foreign: PathLike | Sequence[PathLike] = (),
    start: PathLike | None = None,
    teacher: PathLike | Literal["default"] | None = "default",
    settings: DistillSettings | None = None,
    ops: Ops = "builtin",
    cache: PathLike | None = None,
    text_column: Columns = None,
    encoding: str | None = None,
) -> Distilled:
    """Trains a corrector and writes `corrector.keras`, `.tflite` and `.onnx` in the folder `out`.

    `corpus` is text files with one sentence a line, or tables, whose `text_column` is found as in
    training; `words` is word lists, `misspellings` is tables of real ones to learn from, and
    `foreign` is text in other languages, which the corrector learns to leave alone.
    `start` is a corrector to adapt: a `corrector.keras`, or "english" for the bundled one.
    The default teacher is BERT-base for a new corrector, and none for adapting one.
    A run that is stopped goes on from what it left in `cache`, which is `out/cache` by default.
    """
    require_choice("ops", ops, OPS)
    if not (paths := _paths(corpus)):
        raise OndeviceError("There is no corpus. Give at least one file of sentences.")
    sources = [read_texts(path, text_column, encoding) for path in paths]
    listed = read_word_lists(_paths(words), encoding)
    recorded = read_misspellings(_paths(misspellings), encoding)
    others = [line for path in _paths(foreign) for line in read_texts(path, text_column, encoding)]
    if (recorded or others) and start is not None:
        raise OndeviceError(
            "Adapting leaves the judge as it is, so it has no use for misspellings or foreign "
            "text. Leave them out, or leave out --from."
        )
    folder = Path(out)
    cache_folder = folder / "cache" if cache is None else Path(cache)
    with staged(cache_folder):  # Better to fail now than after the training.
        pass
    load_training_stack("Distilling")
    from ondevice.corrector.student import Student
    from ondevice.distillation.fit_student import train_judge, train_reader
    from ondevice.export.corrector.exporter import CorrectorExporter
    from ondevice.export.keras_files import load_keras
    from ondevice.training.output import reserved

    old = None
    if start is not None:
        old = load_keras(ENGLISH_CORRECTOR.with_suffix(".keras") if start == "english" else start)
        if not isinstance(old, Student):
            raise OndeviceError(
                f'{start} is not a corrector. Give a corrector.keras from distilling, or "english".'
            )
    if teacher == "default":
        teacher = DEFAULT_TEACHER if old is None else None
    name = None if teacher is None else os.fspath(teacher)
    settings = settings or DistillSettings()
    with reserved(folder):
        read = train_reader(sources, listed, old, name, settings, cache_folder)
        if old is None:
            train_judge(read, listed, recorded, others, settings.seed)
        student = read.student
        files = [folder / f"corrector.{suffix}" for suffix in ("keras", "tflite", "onnx")]
        with staged(folder) as scratch:
            student.save(scratch / files[0].name)
            exporter = CorrectorExporter(student, [line.encode() for line in sources[0][:20]])
            for file in files[1:]:
                exporter.write(scratch / file.name, "int8", ops)
    before = set(old.spellings.split() if old else ())
    new = tuple(word for word in student.spellings.split() if word not in before)
    return Distilled(files[0], files[1], files[2], new, student.teacher_positions)
