"""The stored figures that `check --baseline` compares with."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ondevice.errors import OndeviceError
from ondevice.evaluation.documents import read_document, write_document
from ondevice.evaluation.gate.figures import Limit, class_figure_name, seed_limits, watched_figures
from ondevice.evaluation.predictions import ModelPredictions
from ondevice.evaluation.predictors import NO_TEACHER, Task
from ondevice.evaluation.testset import TestRows, TestSet, digest, rows_sha256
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
    left_out: list[str] = field(default_factory=list)  # noise that the models could not see
    out_of_scope_sha256: str | None = None
    teacher: str | None = NO_TEACHER  # None if the figures are a function's
    runtime: str | None = None
    sure_wrong_rows: list[int] | None = None  # on clean text, by their place in sorted order
    slots: list[str] = field(default_factory=list)  # the names that the models know
    slots_sha256: str | None = None  # of the test set's, if the figures include them

    @property
    def classes(self) -> set[str]:
        prefix = class_figure_name("")
        return {name.removeprefix(prefix) for name in self.figures if name.startswith(prefix)}

    def write(self, path: PathLike) -> None:
        write_document(path, "baseline", self)

    def renamed(self, test_rows: TestRows, renames: Mapping[str, str]) -> "Baseline":
        """Carries a baseline from before the label map over to the new names.

        A merged class gets its parts' figures, weighted by their rows. They are a floor, since
        mistaking one part for another is no longer an error.
        """
        if not renames or rows_sha256(test_rows.unmapped) != self.data_sha256:
            return self
        figures = dict(self.figures)
        parts: dict[str, list[tuple[int, Limit]]] = defaultdict(list)
        for old, rows in Counter(name for row in test_rows.unmapped for name in row.labels).items():
            if (limit := figures.pop(class_figure_name(old), None)) and renames.get(old, old):
                parts[renames.get(old, old)].append((rows, limit))
        for new, limits in sorted(parts.items()):
            total = sum(rows for rows, _ in limits)
            figures[class_figure_name(new)] = Limit(
                sum(rows * limit.value for rows, limit in limits) / total,
                sum(rows * limit.tolerance for rows, limit in limits) / total,
            )
        labels = [new for old in self.labels if (new := renames.get(old, old))]
        sha256 = rows_sha256(test_rows.examples)
        return dataclasses.replace(self, data_sha256=sha256, labels=labels, figures=figures)

    def require_same(self, test_set: TestSet, path: PathLike, data: str) -> None:
        renew = (
            f"To renew it, run the shipped model: ondevice check SHIPPED --data {data} "
            f"--baseline {path} --update, with your other options. Or use --against SHIPPED."
        )
        if test_set.multi_label != self.multi_label:
            kind = "multi" if self.multi_label else "single"
            cause = f"{path} is from a {kind}-label model, and this one is not."
        elif test_set.sha256 != self.data_sha256:
            cause = (
                f"The test set has changed: {data} ({len(test_set.truths):,} rows) is not the one "
                f"that {path} was made from ({self.rows:,} rows). If the file is the same, an "
                "earlier ondevice read it differently."
            )
        elif self.slots_sha256 not in (None, test_set.slots_sha256()):
            cause = f"The slots that are marked in {data} have changed since {path} was made."
        elif test_set.noise_sha256(self.left_out) != self.noise_sha256:
            cause = (
                f"The noise has changed since {path} was made, though the test set has not. It "
                "needs the same --misspellings or codespell version, and a noise function may "
                "draw only on the `rng` that it is given."
            )
        elif test_set.out_of_scope and not self.out_of_scope_sha256:
            cause = f"{path} was made with no --out-of-scope texts or `not sure` rows."
        elif _out_of_scope_sha256(test_set) != self.out_of_scope_sha256:
            cause = f"{path} was made with other --out-of-scope texts or `not sure` rows."
        else:
            return
        raise OndeviceError(f"{cause} {renew}")


def _out_of_scope_sha256(test_set: TestSet) -> str | None:
    return digest(test_set.out_of_scope) if test_set.out_of_scope else None


def read_baseline(path: PathLike) -> Baseline:
    remedy = "Give a file that `check --update` wrote, or a new name with --update."
    return read_document(path, "baseline", Baseline, remedy)


def make_baseline(seeds: Sequence[ModelPredictions], left_out: Sequence[str] = ()) -> Baseline:
    test_set, predictors = seeds[0].test_set, [seed.predictor for seed in seeds]
    first = predictors[0]
    for other in predictors:
        pairs = (other.labels, first.labels), (other.slot_names, first.slot_names)
        if any(set(one or ()) != set(another or ()) for one, another in pairs):
            raise OndeviceError(
                f"{first.name} and {other.name} have different labels or slots. "
                "Make a baseline from models that differ only in their seed."
            )
    wrong = [seed.clean.sure_wrong[0] for seed in seeds if seed.predictor.threshold is not None]
    return Baseline(
        test_set.task,
        test_set.sha256,
        len(test_set.truths),
        [condition.name for condition in test_set.texts if condition.level],
        test_set.runs,
        test_set.seed,
        test_set.noise_sha256(),
        len(predictors),
        max(predictor.bytes or 0 for predictor in predictors) or None,
        list(first.labels or ()),
        {
            name: Limit(round(limit.value, _DIGITS), round(limit.tolerance, _DIGITS), limit.ceiling)
            for name, limit in seed_limits(list(map(watched_figures, seeds))).items()
        },
        test_set.multi_label,
        list(left_out),
        _out_of_scope_sha256(test_set),
        first.teacher,
        first.runtime,
        np.flatnonzero(np.any(wrong, axis=0)).tolist() if wrong else None,
        list(first.slot_names or ()),
        test_set.slots_sha256() if seeds[0].clean.slots else None,
    )
