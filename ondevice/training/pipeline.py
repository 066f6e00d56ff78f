"""The main job: labelled data in, a Keras model and its two exports out.

rows -> plan -> lessons -> fitted network -> calibration and threshold -> files
"""

import contextlib
import functools
import hashlib
import inspect
import json
import logging
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, ParamSpec, Protocol

from ondevice.data.options import Data
from ondevice.data.overlap import sketch_texts
from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.runtime.container import MAX_MODEL_BYTES
from ondevice.stack import load_training_stack
from ondevice.training.output import TrainingResult, reserved, write_model
from ondevice.training.settings import TrainingSettings
from ondevice.training.task import Task, open_task

if TYPE_CHECKING:
    from ondevice.models.networks import Labels
    from ondevice.training.plan import Plan
    from ondevice.training.start import Start
    from ondevice.training.updating import Update

_Options = ParamSpec("_Options")
_log = logging.getLogger(__name__)
_KERAS_MARGIN = 1_000_000  # bytes beside the weights


class _Train(Protocol[_Options]):
    def __call__(
        self, data: Data, out: PathLike, *args: _Options.args, **options: _Options.kwargs
    ) -> TrainingResult: ...


def _taking(
    settings: Callable[_Options, TrainingSettings],
) -> Callable[[Callable[[Data, PathLike, TrainingSettings], TrainingResult]], _Train[_Options]]:
    """Gives a function the settings' fields as keywords, for editors and type checkers too."""

    def decorate(
        function: Callable[[Data, PathLike, TrainingSettings], TrainingResult],
    ) -> _Train[_Options]:
        @functools.wraps(function)
        def call(
            data: Data, out: PathLike, *args: _Options.args, **options: _Options.kwargs
        ) -> TrainingResult:
            return function(data, out, settings(*args, **options))

        own, fields = inspect.signature(function), inspect.signature(settings).parameters
        parameters = [*[*own.parameters.values()][:-1], *fields.values()]
        call.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
        return call

    return decorate


@_taking(TrainingSettings)
def train(data: Data, out: PathLike, settings: TrainingSettings) -> TrainingResult:
    """Trains on files, lists or data frames, and writes `model.keras`, `.tflite` and `.onnx`.

    Earlier files in `out` are replaced only once all three are written and verified. After a kill,
    the same call goes on from its last epoch. docs/training.md describes the options.
    """
    start, settings = open_start(settings)
    with open_task(data, settings) as task, reserved(Path(out)):
        return _fit_and_write(*_plan(task, start), Path(out))


def describe_plan(data: Data, start: "Start | None", settings: TrainingSettings) -> str:
    """What `train` would do. It downloads and writes nothing."""
    load_training_stack("The plan")
    with open_task(data, settings, is_quiet=True) as task:
        return str(_plan(task, start)[0])


def open_start(settings: TrainingSettings) -> tuple["Start | None", TrainingSettings]:
    """Any model to update, and the settings with those that it keeps."""
    if settings.start is None:
        return None, settings
    load_training_stack("Training")
    from ondevice.training.start import Start

    start = Start(settings.start)
    return start, start.kept_settings(settings)


def _plan(task: Task, start: "Start | None") -> tuple["Plan", "Labels", "Update | None"]:
    import keras

    from ondevice.models.networks import Labels
    from ondevice.training.plan import make_plan, make_update_plan
    from ondevice.training.updating import describe_changes, prepare_update

    task = start.with_weights_renamed(task) if start else task
    settings, store = task.settings, task.store
    record = {"name": settings.name} if settings.name is not None else {}
    labels = Labels(list(task.classes), store.sha256, record, task.multi_label, name="labels")
    keras.utils.set_random_seed(settings.seed)
    update = prepare_update(start, task, labels) if start else None
    if isinstance(update, str):
        _log.warning("Training afresh, with the old model's settings: %s.", update)
        update = None
    if update:
        _log.info("%s", describe_changes(update, task))
        plan = make_update_plan(
            task, update.architecture, update.changed, bool(update.start.tagger)
        )
    else:
        plan = make_plan(task, labels)
    labels.training_record |= {
        "rows": len(store),
        "dev_rows": len(plan.task.dev),
        "seed": settings.seed,
        "noise": plan.noise_kinds,
        "negatives": "nonsense" in plan.shares,
        "text_sketch": sketch_texts(map(store.text, store.rows())),
    }
    return plan, labels, update


def _noise_identity(kind: str | Callable[..., str]) -> str:
    """A function's repr has its address, and its name stays when it is edited."""
    if isinstance(kind, str):
        return kind
    with contextlib.suppress(OSError, TypeError):
        return inspect.getsource(kind)
    return getattr(kind, "__name__", "")


def _digest(*things: object) -> str:
    return hashlib.sha256(json.dumps(things).encode()).hexdigest()[:16]


def _checkpoints(plan: "Plan", update: "Update | None", out: Path) -> Path:
    """A folder that only a run with the same data and plan uses."""
    task, settings = plan.task, plan.task.settings
    data = [task.store.sha256, task.dev, task.out_of_scope, task.unlabelled, task.weights.tolist()]
    data += (task.values,) * settings.slots
    kinds = list(map(_noise_identity, settings.noise))
    run = str(plan), repr(plan.architecture), repr(plan.languages), settings.seed, task.multi_label
    return out / f"checkpoint-{_digest(data, kinds, run, update and update.start.digest)}"


def _fit_and_write(
    plan: "Plan", labels: "Labels", update: "Update | None", out: Path
) -> TrainingResult:
    import keras

    from ondevice.models.networks import build_classifier
    from ondevice.models.tagger import with_tagger
    from ondevice.training.advice import report_doubts
    from ondevice.training.lessons import Lessons
    from ondevice.training.progress import progress
    from ondevice.training.start import record_for_updates
    from ondevice.training.tagging.fitting import fit_tagger
    from ondevice.training.teaching import Teacher
    from ondevice.training.trainer import Trainer
    from ondevice.training.updating import Updater

    task, checkpoints = plan.task, _checkpoints(plan, update, out)
    keras.utils.set_random_seed(task.settings.seed)
    model = update.model if update else build_classifier(plan.architecture, labels)
    if 4 * model.count_params() + _KERAS_MARGIN > MAX_MODEL_BYTES:
        raise OndeviceError(
            f"The Keras file would be over {MAX_MODEL_BYTES // 10**6} MB, the most that ondevice "
            "opens. Use a smaller width."
        )
    with_dev = f", with {len(task.dev)} dev rows" if task.dev else ""
    _log.info("Training on %d rows of %d classes%s.", len(task.rows), len(task.classes), with_dev)
    teacher = Teacher(plan, checkpoints / "vectors")
    encoder = teacher.encoder
    taught_by = encoder and {"name": encoder.name, "revision": encoder.revision}
    labels.training_record["teacher"] = taught_by
    report_doubts(teacher, task)

    def finish(folder: Path, is_done: bool) -> float | None:
        accuracy = trainer.finish(is_done)
        if accuracy is not None:
            figure = "dev_micro_f1" if task.multi_label else "dev_accuracy"
            labels.training_record[figure] = round(accuracy, 4)
        learned = trainer.learned if is_done else None
        labels.training_record["for_updates"] = record_for_updates(task, learned)
        write_model(with_tagger(model, tagger), task, folder)
        return accuracy

    has_trainer = False
    try:
        with progress(plan, bool(encoder)) as (on_read, on_tagged, on_learned):
            lessons = Lessons(plan, teacher, on_read)
            trainer = Updater(update, plan, lessons) if update else Trainer(model, plan, lessons)
            # Only now, so that the classifier draws the same random numbers as without slots.
            tagger = fit_tagger(plan, lessons, update, checkpoints, on_tagged)
            has_trainer = True
            trainer.fit(checkpoints / _digest(taught_by), on_learned)
    except KeyboardInterrupt:
        if has_trainer and trainer.has_begun:
            message = (
                "Saving the best model so far in %s; Ctrl-C again skips that. Run again to go on."
            )
            _log.warning(message, out / "interrupted")
            finish(out / "interrupted", is_done=False)
        raise
    try:
        accuracy = finish(out, is_done=True)
    except KeyboardInterrupt:
        _log.warning("The epochs are done. Run the same command again to write the model.")
        raise
    shutil.rmtree(checkpoints, ignore_errors=True)
    if lessons.off_topic_unlabelled:
        message = "Left out %d of %d unlabelled texts, which are too far from every class to help."
        _log.warning(message, lessons.off_topic_unlabelled, len(task.unlabelled))
    if teacher.absence:
        unused = " It did not use the unlabelled texts." * bool(task.unlabelled)
        message = "The model had no teacher, and so knows fewer words.%s %s"
        _log.warning(message, unused, teacher.absence)
    tflite, onnx = out / "model.tflite", out / "model.onnx"
    return TrainingResult(
        keras=out / "model.keras",
        tflite=tflite,
        onnx=onnx,
        labels=tuple(task.classes),
        slots=task.store.slot_names,
        epochs=trainer.epochs,
        dev_accuracy=accuracy,
        name=task.settings.name,
        rows=len(task.store),
        multi_label=task.multi_label,
        threshold=labels.threshold,
        sizes=(tflite.stat().st_size, onnx.stat().st_size),
    )
