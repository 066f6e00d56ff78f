"""The stored figures that `check --baseline` compares with."""

from collections.abc import Sequence
from dataclasses import dataclass

from ondevice.errors import OndeviceError
from ondevice.evaluation.chance import Limit, seed_limits
from ondevice.evaluation.documents import read_document, write_document
from ondevice.evaluation.exam import Exam, PathLike, Task
from ondevice.evaluation.figures import Figures
from ondevice.evaluation.subjects import Subject

_DIGITS = 6


@dataclass(frozen=True)
class Baseline:
    task: Task
    data_sha256: str
    rows: int
    noise: list[str]
    runs: int
    seed: int
    noise_sha256: str
    models: int  # how many the figures come from
    bytes: int | None
    labels: list[str]
    figures: dict[str, Limit]

    def write(self, path: PathLike) -> None:
        write_document(path, "baseline", self)

    def require_same(self, exam: Exam, path: PathLike, data: PathLike) -> None:
        if exam.sha256 != self.data_sha256:
            raise OndeviceError(
                f"The test set has changed: {data} ({len(exam.truths):,} rows) is not the one "
                f"that {path} was made from ({self.rows:,} rows), so the figures do not compare. "
                "Use --against with the shipped file, or run that file with --update."
            )
        if exam.noise_sha256() != self.noise_sha256:
            raise OndeviceError(
                f"The noise has changed since {path} was made, though the test set has not. Give "
                "the same --misspellings (or codespell version), or run the shipped file with "
                "--update."
            )


def read_baseline(path: PathLike) -> Baseline:
    remedy = "Give a file that `check --update` wrote, or a new name with --update."
    return read_document(path, "baseline", Baseline, remedy)


def make_baseline(exam: Exam, subjects: Sequence[Subject], seeds: Sequence[Figures]) -> Baseline:
    first = subjects[0]
    for other in subjects:
        if set(other.labels or ()) != set(first.labels or ()):
            raise OndeviceError(
                f"{first.name} and {other.name} have different labels. "
                "Make a baseline from models that differ only in their seed."
            )
    return Baseline(
        exam.task,
        exam.sha256,
        len(exam.truths),
        [condition.name for condition in exam.texts if condition.level],
        exam.runs,
        exam.seed,
        exam.noise_sha256(),
        len(subjects),
        max(subject.bytes or 0 for subject in subjects) or None,
        list(first.labels or ()),
        {
            name: Limit(round(limit.value, _DIGITS), round(limit.tolerance, _DIGITS))
            for name, limit in seed_limits(seeds).items()
        },
    )
