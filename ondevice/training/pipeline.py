"""The main job: labelled data in, a Keras model and its two exports out."""

import hashlib
import json
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from ondevice.data.examples import Example
from ondevice.data.options import Columns, Data, LabelMap, Reading, source_name
from ondevice.data.overlap import sketch_texts
from ondevice.data.reading import stream_examples, stream_texts
from ondevice.data.store import ExampleStore
from ondevice.data.survey import Survey
from ondevice.errors import ExportMismatchError, OndeviceError, require_choice
from ondevice.export.options import OPS, Ops
from ondevice.files import PathLike, staged
from ondevice.models.architecture import ModelName
from ondevice.projection import spec
from ondevice.runtime.container import MAX_MODEL_BYTES
from ondevice.stack import load_training_stack
from ondevice.training.settings import TrainingSettings
from ondevice.training.sizing import choose_architecture
from ondevice.training.task import ClassWeights, Task, class_names

if TYPE_CHECKING:
    import keras

Row = TypeVar("Row")

_log = logging.getLogger(__name__)
_VERIFIED_TEXTS = 32
_KERAS_MARGIN = 1_000_000  # bytes beside the weights
_MOST_DEV_ROWS = 20_000  # rows of a dev or out-of-scope file; more would only slow every epoch


@dataclass(frozen=True)
class TrainingResult:
    keras: Path
    tflite: Path
    onnx: Path
    labels: tuple[str, ...]
    epochs: int
    dev_accuracy: float | None  # micro-F1 if multi-label; None if no class could spare a dev row


def train(
    data: Data,
    out: PathLike,
    *,
    dev: Data | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_map: LabelMap = None,
    multi_label: bool = False,
    class_weights: ClassWeights = None,
    precision: float | None = None,
    out_of_scope: Data | None = None,
    model: ModelName = "conv",
    seed: int = 0,
    augment: bool = True,
    bits: int = spec.DEFAULT_BITS,
    width: int | None = None,
    epochs: int | None = None,
    max_bytes: int = spec.DEFAULT_MAX_BYTES,
    max_words: int = spec.DEFAULT_MAX_WORDS,
    ops: Ops = "builtin",
    progress: bool = True,
) -> TrainingResult:
    """Trains on files, lists or data frames, and writes `model.keras`, `.tflite` and `.onnx`.

    Earlier files in `out` are replaced only once all three are written and verified. After a kill,
    the same call goes on from its last epoch. docs/training.md describes the options.
    """
    settings = TrainingSettings(
        model=model,
        seed=seed,
        augment=augment,
        bits=bits,
        width=width,
        epochs=epochs,
        max_bytes=max_bytes,
        max_words=max_words,
    )
    require_choice("ops", ops, OPS)
    if precision is not None and not 0 < precision < 1:
        raise OndeviceError(f"precision is {precision}. Give a share below 1, such as 0.95.")
    reading = Reading(text_column, label_column, label_map, multi_label)
    survey = Survey(settings.max_bytes, settings.max_words)
    with ExampleStore(stream_examples(data, reading, survey)) as store:
        if not (labels := class_names(store)):
            raise OndeviceError("No example has a label. Check the label column.")
        if len(labels) < 2 and not multi_label:
            raise OndeviceError(
                f"Every example has the label {store.labels[0]!r}. A classifier needs at least two "
                "classes: add examples of another."
            )
        given = None if dev is None else _sample(stream_examples(dev, reading), dev)
        survey.summary(dev=given).log()
        del survey  # It holds a key for every row.
        if given is None:
            rows, dev_rows = store.split(settings.seed)
            task = Task(store, rows, list(map(store.example, dev_rows)), multi_label, class_weights)
        else:
            task = Task(store, store.rows(), _known(given, labels), multi_label, class_weights)
        off_topic = []
        if out_of_scope is not None:
            texts = stream_texts(out_of_scope, text_column, borrowed=True)
            off_topic = _sample(texts, out_of_scope)
        done, accuracy = _fit_and_write(
            task, settings, precision, off_topic, ops, progress, Path(out)
        )
    keras, tflite, onnx = (Path(out, f"model.{suffix}") for suffix in ("keras", "tflite", "onnx"))
    return TrainingResult(keras, tflite, onnx, labels, done, accuracy)


def _sample(rows: Iterable[Row], source: Data) -> list[Row]:
    """All of the rows, or an even spread of them if they are very many."""
    kept: list[Row] = []
    stride = 1
    for i, row in enumerate(rows):
        if i % stride == 0:
            kept.append(row)
        if len(kept) > _MOST_DEV_ROWS:
            kept, stride = kept[::2], 2 * stride
    if stride > 1:
        _log.info("%s: one row in %d is enough here.", source_name(source), stride)
    return kept


def _known(dev: Sequence[Example], labels: Sequence[str]) -> list[Example]:
    """The summary has warned of the others."""
    names = set(labels)
    known = [row for row in dev if names.issuperset(row.labels)]
    if not any(row.labels for row in known):
        raise OndeviceError(
            f"No label of the dev data is in the training data (its first is {dev[0].label!r}). "
            "Give dev data with the same labels, or leave it out."
        )
    return known


def _checkpoint_name(task: Task, settings: TrainingSettings) -> str:
    run = task.store.sha256, task.dev, task.multi_label, task.weights.tolist()
    digest = hashlib.sha256(json.dumps([*run, repr(settings)]).encode())
    return f"checkpoint-{digest.hexdigest()[:16]}.npz"


def _fit_and_write(
    task: Task,
    settings: TrainingSettings,
    precision: float | None,
    out_of_scope: Sequence[str],
    ops: Ops,
    progress: bool,
    out: Path,
) -> tuple[int, float | None]:
    checkpoint_name = _checkpoint_name(task, settings)
    load_training_stack("Training")
    import keras

    from ondevice.models.networks import Labels, build_classifier
    from ondevice.training.calibration import calibrate
    from ondevice.training.checkpoint import Checkpoint
    from ondevice.training.fitting import Fitting
    from ondevice.training.recipes import recipe_for
    from ondevice.training.threshold import set_threshold
    from ondevice.training.validation import DevSet

    with staged(out):  # A folder that cannot be written should not cost a training.
        pass
    message = "Training on %d rows of %d classes, with %d dev rows."
    _log.info(message, len(task.rows), len(task.classes), len(task.dev))
    keras.utils.set_random_seed(settings.seed)
    recipe, checkpoint = recipe_for(settings, task), Checkpoint(out / checkpoint_name)
    record = {"seed": settings.seed, "noise": list(recipe.noise.kinds)}
    record["text_sketch"] = sketch_texts(map(task.store.text, task.store.rows()))
    labels = Labels(list(task.classes), task.store.sha256, record, task.multi_label, name="labels")
    model = build_classifier(choose_architecture(settings, task), labels)
    if 4 * model.count_params() + _KERAS_MARGIN > MAX_MODEL_BYTES:
        raise OndeviceError(
            f"The Keras file would be over {MAX_MODEL_BYTES // 10**6} MB, the most that ondevice "
            "opens. Use a smaller width."
        )
    dev = DevSet(task, settings.augment, settings.max_bytes)
    fitting = Fitting(model, task, dev, recipe, settings)

    def finish(folder: Path, is_done: bool) -> float | None:
        closed = model.get_weights() if fitting.closing_epochs else None
        fitting.keep_best()
        last = closed or model.get_weights()
        tuning = calibrate(model, task, dev, recipe, settings.seed)
        off_topic = [text[: settings.max_bytes] for text in out_of_scope]
        accuracy = set_threshold(model, task, dev, precision, off_topic)
        if is_done and fitting.reads_every_row:
            # What has read the dev rows cannot be tuned on them, so the tuning above stands.
            model.set_weights(last)
            whole = task.whole()
            none = DevSet(whole, settings.augment, settings.max_bytes)
            calibrate(model, whole, none, recipe, settings.seed, tuning)
        _write(model, task, ops, folder)
        return accuracy

    try:
        fitting.run(checkpoint, progress)
    except KeyboardInterrupt:
        if fitting.has_begun:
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
    checkpoint.path.unlink(missing_ok=True)
    return fitting.epoch, accuracy


def _write(model: "keras.Model", task: Task, ops: Ops, out: Path) -> None:
    from ondevice.export.classifier import ClassifierExporter

    rows = task.rows[:: max(1, len(task.rows) // _VERIFIED_TEXTS)]
    exporter = ClassifierExporter(model, texts=list(map(task.store.text, rows)))
    with staged(out) as scratch:
        model.save(scratch / "model.keras")
        try:
            for name in ("model.tflite", "model.onnx"):
                exporter.write(scratch / name, "int8", ops)
        except ExportMismatchError as error:
            kept = (scratch / "model.keras").replace(out / "unexported.keras")
            raise ExportMismatchError(f"{error} The trained model is in {kept}.") from None
