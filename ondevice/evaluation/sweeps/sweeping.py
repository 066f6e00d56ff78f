"""`ondevice.sweep`: robustness against size, over a grid of models."""

import dataclasses
import importlib.util
import itertools
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from ondevice.data.discretion import file_name
from ondevice.data.examples import Example, is_not_sure
from ondevice.data.noise import NoiseChoice
from ondevice.data.options import Columns, Data, LabelMap, Reading, parse_size
from ondevice.data.reading import stream_examples
from ondevice.data.store import ExampleStore
from ondevice.data.survey import Survey
from ondevice.data.values import Values, read_values
from ondevice.errors import OndeviceError, missing_extra, require_choice
from ondevice.evaluation.conditions import parse_conditions
from ondevice.evaluation.documents import read_document, write_file
from ondevice.evaluation.evaluating import Evaluation
from ondevice.evaluation.predictors import open_corrector
from ondevice.evaluation.report import require_drawing
from ondevice.evaluation.report.tabulation import Table, render_all, summary_table
from ondevice.evaluation.results import ModelResult
from ondevice.evaluation.testset import TestRows, add_noise, read_out_of_scope
from ondevice.export.variants import OPS, QUANTIZATIONS, Ops, Quantize
from ondevice.files import PathLike
from ondevice.models.architecture import MODELS, ModelName
from ondevice.runtime import resolved
from ondevice.runtime.choice import Runtime
from ondevice.runtime.container import read_model_file
from ondevice.training.settings import TrainingSettings

if TYPE_CHECKING:
    from ondevice.evaluation.sweeps.trial import Trial

_log = logging.getLogger(__name__)

SWEEP_NOISE = "all-60 synthetic-50 keyboard-50 split-20 join-20 stretch-50 clip-50 vowels-50"
_FORMATS = ("tflite", "onnx")


@dataclass(frozen=True, repr=False)
class SweepResult:
    """Returned by `ondevice.sweep`. `print` shows the models by size, and the choice."""

    dev: Evaluation
    test: Evaluation | None
    best: str  # the name of the most robust model on dev data that fits
    file: Path  # a copy of it

    def _parts(self) -> list[Table | str]:
        table = summary_table(self.dev)
        if self.test:
            clean, noisy = list(summary_table(self.test).values())[1:3]
            table |= {"test: clean %": clean, "test: noise %": noisy}
            table[""] = table.pop("")  # The remarks stay last.
        return [table, f"Best on dev data: {self.best}, in {self.file}"]

    def __repr__(self) -> str:
        return render_all(self._parts())

    def _repr_html_(self) -> str:
        return render_all(self._parts(), "html")


def sweep(
    data: Data,
    out: PathLike,
    *,
    dev: Data | None = None,
    test: Data | None = None,
    out_of_scope: Data | None = None,
    models: Sequence[ModelName] = MODELS,
    bits: Sequence[int] = (280, 1120),
    widths: Sequence[int] = (32, 96),
    quantize: Sequence[Quantize] = ("int8", "int4"),
    corrector: PathLike | None = None,
    max_size: int | str | None = None,
    format: str = "tflite",
    ops: Ops = "builtin",
    runtime: Runtime = "auto",
    noise: NoiseChoice = SWEEP_NOISE,
    runs: int = 2,
    epochs: int | None = None,
    seed: int = 0,
    teacher: PathLike = "auto",
    jobs: int | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_map: LabelMap = None,
    multi_label: bool = False,
    encoding: str | None = None,
    slots: bool = False,
    values: Values = None,
) -> SweepResult:
    """Trains, exports and measures every combination, and writes the frontier into `out`.

    What `out` already holds is not done again. `test` is reported and never chosen on. Jobs go to
    joblib's current backend. docs/frontier.md describes the options.
    """
    most = None if max_size is None else parse_size(max_size)
    shared = TrainingSettings(
        epochs=epochs, seed=seed, teacher=os.fspath(teacher), slots=slots, values=values
    )
    grid = [
        dataclasses.replace(shared, model=model, bits=k, width=width)
        for model, k, width in dict.fromkeys(itertools.product(models, bits, widths))
    ]
    for quantization in quantize:
        require_choice("quantize", quantization, QUANTIZATIONS)
    require_choice("ops", ops, OPS)
    require_choice("format", format, _FORMATS)
    stock = "litert" if format == "tflite" else "onnxruntime"
    require_choice(f"The runtime for .{format} files", runtime, ("auto", "engine", stock))
    if most is not None:  # A grid seldom lands just under a budget, as `train` can.
        base = dataclasses.replace(shared, max_size=most, ops=ops)
        pairs = dict.fromkeys(itertools.product(models, quantize))
        grid += [dataclasses.replace(base, model=model, quantize=each) for model, each in pairs]
    conditions = parse_conditions(noise)
    if not grid or not quantize or jobs == 0:
        raise OndeviceError("The sweep is empty. Give a model, bits, width, quantization and job.")
    if not all(condition.is_random for condition in conditions):
        raise OndeviceError("A sweep takes only random noise. Search its result with `evaluate`.")
    if not importlib.util.find_spec("joblib"):
        raise missing_extra("A sweep", "joblib", "train")
    require_drawing("A sweep")
    from ondevice.evaluation.sweeps.jobs import run_jobs
    from ondevice.evaluation.sweeps.trial import KERAS, Plan, Trial

    out = Path(out)
    reading = Reading(text_column, label_column, label_map, multi_label, encoding, slots=slots)
    survey = Survey(values=read_values(values, encoding))
    train_rows, parts = _read(data, {"dev": dev, "test": test}, reading, survey, seed)
    grid = [dataclasses.replace(each, values=survey.values or None) for each in grid]
    off_topic = read_out_of_scope(out_of_scope, reading)
    test_sets = {}
    for part, examples in parts.items():
        rows = TestRows("classifier", examples, multi_label=multi_label)
        test_sets[part] = add_noise(rows.with_off_topic(off_topic, is_not_sure), conditions, runs)
    write_file(out / "work" / ".gitignore", "*\n")  # An unwritable folder fails before the work.
    in_front = None
    if corrector is not None:
        open_corrector(corrector)  # It refuses a classifier.
        in_front = read_model_file(resolved(corrector)).content
    exports = list(dict.fromkeys(quantize)), ops, f".{format}"
    plan = Plan(train_rows, parts["dev"], test_sets, *exports, runtime, in_front)
    trials = {out / "work" / t.folder_name: t for t in (Trial(plan, each) for each in grid)}
    waiting = {at: trial.job(at) for at, trial in trials.items() if not trial.is_done(at)}
    _log.info("%d of %d trainings are done already.", len(trials) - len(waiting), len(trials))
    if waiting:
        plan.correct_all()
        run_jobs(waiting, jobs)

    found, files = _collect(trials)
    names = {
        part: "held-out rows" if given is None else file_name(given)
        for part, given in {"dev": dev, "test": test}.items()
    }
    reports = {
        part: Evaluation("classifier", names[part], e.sha256, len(e.truths), runs, 0, found[part])
        for part, e in test_sets.items()
    }
    _write_reports(reports, out)
    fitting = [m for m in reports["dev"].front() if most is None or (m.bytes or 0) <= most]
    # What an earlier sweep left must not pass for this one's.
    stale = [f"best.{suffix}" for suffix in (*_FORMATS, "keras")]
    stale += [f"frontier-test.{suffix}" for suffix in ("json", "html", "svg") if test is None]
    for name in stale:
        (out / name).unlink(missing_ok=True)
    if not fitting:
        sizes = [found["dev"][0].bytes, *map(Trial.smallest_size, trials)]
        raise OndeviceError(
            f"No model fits in {most:,} bytes: the smallest takes {min(filter(None, sizes)):,}. "
            "Allow more, or use --ops custom or --quantize int4; finished work is kept."
        )
    best = fitting[-1]
    write_file(out / f"best.{format}", files[best.name].read_bytes())
    write_file(out / "best.keras", files[best.name].with_name(KERAS).read_bytes())
    return SweepResult(reports["dev"], reports.get("test"), best.name, out / f"best.{format}")


def _read(
    data: Data, held_out: dict[str, Data | None], reading: Reading, survey: Survey, seed: int
) -> tuple[list[Example], dict[str, list[Example]]]:
    """The training rows, and the dev and maybe the test rows."""
    examples = list(stream_examples(data, reading, survey))
    parts = {
        part: list(stream_examples(given, reading))
        for part, given in held_out.items()
        if given is not None
    }
    summary = survey.summary(
        **{part: [e for e in rows if not is_not_sure(e.label)] for part, rows in parts.items()}
    )
    summary.log()
    if len(summary.classes) < 2:
        raise OndeviceError("The data has fewer than two classes. Add examples of another.")
    if "dev" in parts:
        return examples, parts
    with ExampleStore(examples) as store:
        kept, dev = ([examples[row] for row in rows] for rows in store.split(seed))
    if not dev:
        raise OndeviceError("Every class is too small to spare a dev row. Give --dev a table.")
    return kept, {"dev": dev, **parts}


def _collect(trials: dict[Path, "Trial"]) -> tuple[dict[str, list[ModelResult]], dict[str, Path]]:
    """The results on each test set, smallest first, and each model's file."""
    found: dict[str, list[ModelResult]] = {}
    files = {}
    for folder, trial in trials.items():
        for variant in () if trial.smallest_size(folder) else trial.variants():
            remedy = "Delete it, and run the sweep again."
            result = read_document(folder / variant.figures, "sweep point", ModelResult, remedy)
            found.setdefault(variant.part, []).append(result)
            files[result.name] = folder / variant.file
    return {part: sorted(each, key=lambda m: m.bytes or 0) for part, each in found.items()}, files


def _write_reports(reports: dict[str, Evaluation], out: Path) -> None:
    from ondevice.evaluation.report import plots

    for part, report in reports.items():
        report.write_json(out / f"frontier-{part}.json")
        report.write_html(out / f"frontier-{part}.html")
        if figure := plots.frontier_plot(report):
            write_file(out / f"frontier-{part}.svg", plots.as_svg(figure))
