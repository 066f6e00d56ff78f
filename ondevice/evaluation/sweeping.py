"""`ondevice.sweep`: robustness against size, over a grid of models."""

import functools
import importlib.util
import itertools
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ondevice.data.store import ExampleStore
from ondevice.data.tables import Example, read_examples
from ondevice.errors import OndeviceError, missing_extra, require_choice
from ondevice.evaluation import table
from ondevice.evaluation.conditions import parse_conditions
from ondevice.evaluation.documents import read_document, write_file
from ondevice.evaluation.drawing import require_drawing
from ondevice.evaluation.exam import PathLike, make_exam
from ondevice.evaluation.results import Evaluation, ModelResult
from ondevice.evaluation.units import parse_size
from ondevice.export.options import OPS, QUANTIZATIONS, Ops, Quantize
from ondevice.models.settings import MODELS, ModelName, TrainingSettings
from ondevice.runtime import ENGLISH_CORRECTOR

if TYPE_CHECKING:
    from ondevice.evaluation.trial import Trial

_log = logging.getLogger(__name__)

SWEEP_NOISE = "all-60 synthetic-50 keyboard-50 split-20 join-20"


@dataclass(frozen=True, repr=False)
class SweepResult:
    """Returned by `ondevice.sweep`. `print` shows the models by size, and the choice."""

    dev: Evaluation
    test: Evaluation | None
    best: str  # the name of the most robust model on dev data that fits
    file: Path  # a copy of it

    def __repr__(self) -> str:
        header, rows = table.summary_table(self.dev)
        if self.test:
            header.insert(-1, "test: clean %  noise %")
            for row, tested in zip(rows, table.summary_table(self.test)[1], strict=True):
                row.insert(-1, f"{tested[1]}  {tested[2]:>7}")
        return f"{table.render((header, rows))}\n\nBest on dev data: {self.best}, in {self.file}"


def sweep(
    data: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    dev: PathLike | None = None,
    test: PathLike | None = None,
    models: Sequence[ModelName] = MODELS,
    bits: Sequence[int] = (280, 1120),
    widths: Sequence[int] = (32, 96),
    quantize: Sequence[Quantize] = ("int8", "int4"),
    corrector: PathLike | None = None,
    max_size: int | str | None = None,
    format: str = "tflite",
    ops: Ops = "builtin",
    noise: str | Sequence[str] = SWEEP_NOISE,
    runs: int = 2,
    epochs: int | None = None,
    seed: int = 0,
    jobs: int | None = None,
) -> SweepResult:
    """Trains, exports and measures every combination, and writes the frontier into `out`.

    What `out` already holds is not done again. `test` is reported and never chosen on. Jobs go to
    joblib's current backend. docs/frontier.md describes the options.
    """
    most = None if max_size is None else parse_size(max_size)
    grid = [
        TrainingSettings(model=model, bits=k, width=width, epochs=epochs, seed=seed)
        for model, k, width in dict.fromkeys(itertools.product(models, bits, widths))
    ]
    for quantization in quantize:
        require_choice("quantize", quantization, QUANTIZATIONS)
    require_choice("ops", ops, OPS)
    require_choice("format", format, ("tflite", "onnx"))
    conditions = parse_conditions(noise)
    if not grid or not quantize or jobs == 0:
        raise OndeviceError("The sweep is empty. Give a model, bits, width, quantization and job.")
    if not all(condition.is_random for condition in conditions):
        raise OndeviceError("A sweep takes only random noise. Search its result with `evaluate`.")
    if not importlib.util.find_spec("joblib"):
        raise missing_extra("A sweep", "joblib", "train")
    require_drawing("A sweep")
    from ondevice.evaluation.corrections import correct_all
    from ondevice.evaluation.trial import Plan, Trial

    out = Path(out)
    train_rows, dev_rows = _split(data, dev, seed)
    parts = {"dev": dev_rows, **({} if test is None else {"test": list(read_examples(test))})}
    exams = {part: make_exam("classifier", rows, conditions, runs) for part, rows in parts.items()}
    write_file(out / "work" / ".gitignore", "*\n")  # An unwritable folder fails before the work.
    corrections = None
    if corrector is not None:
        path = ENGLISH_CORRECTOR if os.fspath(corrector) == "english" else Path(corrector)
        corrections = correct_all(path, exams.values(), out / "work" / "corrected", jobs)
    quantizations = list(dict.fromkeys(quantize))
    plan = Plan(train_rows, dev_rows, exams, quantizations, ops, f".{format}", corrections)
    trials = {out / "work" / t.folder_name: t for t in (Trial(plan, each) for each in grid)}
    _complete(trials, jobs)

    found, files = _collect(trials)
    names = {"dev": "held-out rows" if dev is None else dev, "test": test}
    reports = {
        part: Evaluation(
            "classifier", str(names[part]), e.sha256, len(e.truths), runs, 0, found[part]
        )
        for part, e in exams.items()
    }
    _write_reports(reports, out)
    best = _choose(reports["dev"], most)
    write_file(out / f"best.{format}", files[best.name].read_bytes())
    return SweepResult(reports["dev"], reports.get("test"), best.name, out / f"best.{format}")


def _split(
    data: PathLike | Sequence[PathLike], dev: PathLike | None, seed: int
) -> tuple[list[Example], list[Example]]:
    paths = [data] if isinstance(data, str | os.PathLike) else data
    examples = [example for path in paths for example in read_examples(path)]
    if dev is not None:
        return examples, list(read_examples(dev))
    with ExampleStore(examples) as store:
        kept, held_out = store.split(seed)
    if not len(held_out):
        raise OndeviceError("Every class is too small to spare a dev row. Give --dev a table.")
    return [examples[row] for row in kept], [examples[row] for row in held_out]


def _complete(trials: dict[Path, "Trial"], workers: int | None) -> None:
    from ondevice.evaluation.jobs import Job, run_jobs

    jobs: dict[Path, Job] = {
        folder: functools.partial(trial.complete, trial.earlier_files(folder))
        for folder, trial in trials.items()
        if not trial.is_done(folder)
    }
    _log.info("%d of %d trainings are done already.", len(trials) - len(jobs), len(trials))
    run_jobs(jobs, workers)


def _collect(trials: dict[Path, "Trial"]) -> tuple[dict[str, list[ModelResult]], dict[str, Path]]:
    """The results on each exam, smallest first, and each model's file."""
    found: dict[str, list[ModelResult]] = {}
    files = {}
    for folder, trial in trials.items():
        for variant in trial.variants():
            remedy = "Delete it, and run the sweep again."
            result = read_document(folder / variant.figures, "sweep point", ModelResult, remedy)
            found.setdefault(variant.part, []).append(result)
            files[result.name] = folder / variant.file
    return {part: sorted(each, key=lambda m: m.bytes or 0) for part, each in found.items()}, files


def _write_reports(reports: dict[str, Evaluation], out: Path) -> None:
    from ondevice.evaluation import plots

    for part, report in reports.items():
        report.write_json(out / f"frontier-{part}.json")
        report.write_html(out / f"frontier-{part}.html")
        if figure := plots.frontier_plot(report):
            write_file(out / f"frontier-{part}.svg", plots.as_svg(figure))


def _choose(dev: Evaluation, most: int | None) -> ModelResult:
    front = dev.front()
    if fitting := [model for model in front if most is None or (model.bytes or 0) <= most]:
        return fitting[-1]
    raise OndeviceError(
        f"No model fits in {most:,} bytes: the smallest, {front[0].name}, has {front[0].bytes:,}. "
        "Run it again with smaller --bits or --width, or --ops custom; finished work is kept."
    )
