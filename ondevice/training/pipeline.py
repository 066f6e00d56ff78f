"""The main job: labelled data in, a Keras model and its two exports out."""

import contextlib
import hashlib
import inspect
import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ondevice.data.examples import Example
from ondevice.data.options import (
    Columns,
    Data,
    LabelMap,
    Reading,
    parse_size,
    source_name,
)
from ondevice.data.overlap import sketch_texts
from ondevice.data.reading import stream_examples, stream_texts
from ondevice.data.store import MOST_SIDE_ROWS, ExampleStore, sample
from ondevice.data.survey import Survey
from ondevice.errors import OndeviceError
from ondevice.export.variants import Ops, Quantize, require_sureness
from ondevice.files import PathLike
from ondevice.models.architecture import ModelName
from ondevice.projection import spec
from ondevice.runtime.container import MAX_MODEL_BYTES
from ondevice.training.output import TrainingResult, reserved, write_model
from ondevice.training.settings import TrainingSettings
from ondevice.training.sizing import choose_architecture, require_room
from ondevice.training.supplement import Supplement
from ondevice.training.task import ClassWeights, Task, class_names

if TYPE_CHECKING:
    from ondevice.models.networks import Labels

_log = logging.getLogger(__name__)
_LONGEST_NAME = 200
_KERAS_MARGIN = 1_000_000  # bytes beside the weights


def train(
    data: Data,
    out: PathLike,
    *,
    dev: Data | None = None,
    text_column: Columns = None,
    label_column: Columns = None,
    label_map: LabelMap = None,
    multi_label: bool = False,
    encoding: str | None = None,
    class_weights: ClassWeights = None,
    precision: float | None = None,
    threshold: float | None = None,
    out_of_scope: Data | None = None,
    unlabelled: Data | None = None,
    teacher: PathLike = "auto",
    negatives: bool | None = None,
    name: str | None = None,
    model: ModelName = "conv",
    seed: int = 0,
    augment: bool = True,
    harden: bool = False,
    noise: Sequence[str | Callable[..., str]] = (),
    bits: int | None = None,
    width: int | None = None,
    epochs: int | None = None,
    max_bytes: int = spec.DEFAULT_MAX_BYTES,
    max_words: int = spec.DEFAULT_MAX_WORDS,
    max_size: int | str | None = None,
    quantize: Quantize = "int8",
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
        harden=harden,
        noise=noise,
        teacher=teacher,  # type: ignore[arg-type]  # It becomes a str.
        negatives=negatives,
        bits=bits,
        width=width,
        epochs=epochs,
        max_bytes=max_bytes,
        max_words=max_words,
        max_size=None if max_size is None else parse_size(max_size),
        quantize=quantize,
        ops=ops,
    )
    require_sureness(precision, threshold)
    if unlabelled is not None and teacher == "none":
        raise OndeviceError("Only a teacher can label unlabelled texts. Leave out one of the two.")
    if name is not None and not (str(name).isprintable() and len(str(name)) <= _LONGEST_NAME):
        raise OndeviceError(
            f"name is {name!r:.40}. Use one line, {_LONGEST_NAME} characters at most."
        )
    name = None if name is None else str(name)
    reading = Reading(text_column, label_column, label_map, multi_label, encoding)
    survey = Survey(settings.max_bytes, settings.max_words)
    with ExampleStore(stream_examples(data, reading, survey)) as store:
        if not (labels := class_names(store)):
            raise OndeviceError("No example has a label. Check the label column.")
        if len(labels) < 2 and not multi_label:
            raise OndeviceError(
                f"Every example has the label {store.labels[0]!r}. A classifier needs at least two "
                "classes: add examples of another."
            )
        given = None if dev is None else sample(stream_examples(dev, reading), MOST_SIDE_ROWS)
        survey.summary(dev=given).log()
        del survey  # It holds a key for every row.
        task = Task(store, store.rows(), [], multi_label, class_weights)
        if given is not None:
            task = replace(task, dev=_known(given, labels))
        elif not task.is_cross_validated(settings):
            rows, dev_rows = store.split(settings.seed)
            task = replace(task, rows=rows, dev=list(map(store.example, dev_rows)))

        def texts_of(source: Data | None) -> list[str]:
            if source is None:
                return []
            texts = stream_texts(source, text_column, borrowed=True, encoding=encoding)
            whole = (text.encode(errors="ignore").decode() for text in texts)  # no half emoji
            if found := sample((text[: settings.max_bytes] for text in whole), MOST_SIDE_ROWS):
                return found
            raise OndeviceError(f"{source_name(source)} has no text. Add some, or leave it out.")

        others = texts_of(out_of_scope), texts_of(unlabelled)
        with reserved(Path(out)):
            layer = _labels_layer(task, settings, name)
            require_room(settings, task, layer)
            supplement = Supplement(task, settings, *others, progress)
            return _fit_and_write(
                task, supplement, settings, precision, threshold, layer, progress, Path(out)
            )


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


def _labels_layer(task: Task, settings: TrainingSettings, name: str | None) -> "Labels":
    from ondevice.models.networks import Labels
    from ondevice.training.recipes import recipe_for

    record = {
        **({} if name is None else {"name": name}),
        "rows": len(task.store),
        "dev_rows": len(task.dev),
        "seed": settings.seed,
        "noise": list(recipe_for(settings, task).noise.kinds),
        "text_sketch": sketch_texts(map(task.store.text, task.store.rows())),
    }
    return Labels(list(task.classes), task.store.sha256, record, task.multi_label, name="labels")


def _noise_identity(kind: str | Callable[..., str]) -> str:
    """A function's repr has its address, and its name stays when it is edited."""
    if isinstance(kind, str):
        return kind
    with contextlib.suppress(OSError, TypeError):
        return inspect.getsource(kind)
    return getattr(kind, "__name__", "")


def _checkpoint_name(task: Task, supplement: Supplement, settings: TrainingSettings) -> str:
    run = task.store.sha256, task.dev, task.multi_label, task.weights.tolist(), supplement.inputs
    kinds = list(map(_noise_identity, settings.noise))
    digest = hashlib.sha256(json.dumps([*run, kinds, repr(replace(settings, noise=()))]).encode())
    return f"checkpoint-{digest.hexdigest()[:16]}.npz"


def _fit_and_write(
    task: Task,
    supplement: Supplement,
    settings: TrainingSettings,
    precision: float | None,
    threshold: float | None,
    labels: "Labels",
    progress: bool,
    out: Path,
) -> TrainingResult:
    import keras

    from ondevice.models.networks import build_classifier
    from ondevice.training.checkpoint import Checkpoint
    from ondevice.training.trainer import Trainer

    with_dev = f", with {len(task.dev)} dev rows" if task.dev else ""
    _log.info("Training on %d rows of %d classes%s.", len(task.rows), len(task.classes), with_dev)
    checkpoint = Checkpoint(out / _checkpoint_name(task, supplement, settings))
    labels.training_record |= supplement.record
    architecture = choose_architecture(settings, task, labels, table=not supplement.is_taught)
    keras.utils.set_random_seed(settings.seed)
    model = build_classifier(architecture, labels)
    if 4 * model.count_params() + _KERAS_MARGIN > MAX_MODEL_BYTES:
        raise OndeviceError(
            f"The Keras file would be over {MAX_MODEL_BYTES // 10**6} MB, the most that ondevice "
            "opens. Use a smaller width."
        )
    trainer = Trainer(model, task, supplement, settings)

    def finish(folder: Path, is_done: bool) -> float | None:
        accuracy = trainer.finish(precision, threshold, is_done)
        if accuracy is not None:
            figure = "dev_micro_f1" if task.multi_label else "dev_accuracy"
            labels.training_record[figure] = round(accuracy, 4)
        write_model(model, task, settings, folder)
        return accuracy

    try:
        trainer.fit(checkpoint, progress)
    except KeyboardInterrupt:
        if trainer.has_begun:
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
    for each in (checkpoint, checkpoint.of_folds()):
        each.path.unlink(missing_ok=True)
    tflite, onnx = out / "model.tflite", out / "model.onnx"
    return TrainingResult(
        keras=out / "model.keras",
        tflite=tflite,
        onnx=onnx,
        labels=tuple(task.classes),
        epochs=trainer.epochs,
        dev_accuracy=accuracy,
        name=labels.training_record.get("name"),
        rows=len(task.store),
        multi_label=task.multi_label,
        threshold=labels.threshold,
        sizes=(tflite.stat().st_size, onnx.stat().st_size),
    )
