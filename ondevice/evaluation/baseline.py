"""The stored figures that `check --baseline` compares with."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ondevice.errors import OndeviceError
from ondevice.evaluation.cases import Cases
from ondevice.evaluation.chance import Limit, seed_limits
from ondevice.evaluation.documents import read_document, write_document
from ondevice.evaluation.exam import Exam, Task, rows_sha256
from ondevice.evaluation.figures import Figures, class_figure_name
from ondevice.evaluation.subjects import Subject
from ondevice.files import PathLike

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
    multi_label: bool = False  # If so, the overall figure and the conditions are micro-F1.

    def write(self, path: PathLike) -> None:
        write_document(path, "baseline", self)

    def renamed(self, cases: Cases, renames: Mapping[str, str]) -> "Baseline":
        """Carries a baseline from before the label map over to the new names.

        A merged class gets its parts' figures, weighted by their rows. They are a floor, since
        mistaking one part for another is no longer an error.
        """
        if not renames or rows_sha256(cases.unmapped) != self.data_sha256:
            return self
        if len(cases.examples) != len(cases.unmapped):
            return self  # Rows were dropped, so it is another test set.
        figures = dict(self.figures)
        parts: dict[str, list[tuple[int, Limit]]] = defaultdict(list)
        for old, rows in Counter(name for case in cases.unmapped for name in case.labels).items():
            if (limit := figures.pop(class_figure_name(old), None)) and renames.get(old, old):
                parts[renames.get(old, old)].append((rows, limit))
        for new, limits in sorted(parts.items()):
            total = sum(rows for rows, _ in limits)
            figures[class_figure_name(new)] = Limit(
                sum(rows * limit.value for rows, limit in limits) / total,
                sum(rows * limit.tolerance for rows, limit in limits) / total,
            )
        labels = [new for old in self.labels if (new := renames.get(old, old))]
        sha256 = rows_sha256(cases.examples)
        return dataclasses.replace(self, data_sha256=sha256, labels=labels, figures=figures)

    def require_same(self, exam: Exam, path: PathLike, data: str) -> None:
        if exam.multi_label != self.multi_label:
            raise OndeviceError(
                f"{path} is from a {'multi' if self.multi_label else 'single'}-label model, and "
                "this one is not, so the figures do not compare. Use --against, or --update."
            )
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
        exam.multi_label,
    )
