"""The main job: labelled tables in, a Keras model and its two exports out."""

import itertools
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ondevice.data.store import ExampleStore, Rows
from ondevice.data.tables import Example, read_examples
from ondevice.errors import ExportMismatchError, OndeviceError, require_choice
from ondevice.export.options import OPS, Ops
from ondevice.files import staged
from ondevice.models.settings import ModelName, TrainingSettings
from ondevice.projection import spec
from ondevice.stack import load_training_stack

_log = logging.getLogger(__name__)
_VERIFIED_TEXTS = 32

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class TrainingResult:
    keras: Path
    tflite: Path
    onnx: Path
    labels: tuple[str, ...]
    epochs: int
    dev_accuracy: float | None  # None if every class was too small to spare a dev row


def train(
    data: PathLike | Sequence[PathLike],
    out: PathLike,
    *,
    dev: PathLike | None = None,
    model: ModelName = "proseqo",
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
    """Trains on one or more tables, and writes `model.keras`, `.tflite` and `.onnx` into `out`.

    Earlier files in `out` are replaced only once all three are written and verified.
    docs/training.md describes the options.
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
    paths = [data] if isinstance(data, str | os.PathLike) else data
    with ExampleStore(itertools.chain.from_iterable(map(read_examples, paths))) as store:
        if len(store.labels) < 2:
            raise OndeviceError(
                f"Every example has the label {store.labels[0]!r}. A classifier needs at least two "
                "classes: add examples of another."
            )
        rows, dev_examples = _split(store, dev, seed)
        load_training_stack("Training")
        with staged(Path(out)) as scratch:
            done, accuracy = _fit_and_write(
                store, rows, dev_examples, settings, ops, progress, scratch
            )
    keras, tflite, onnx = (Path(out, f"model.{suffix}") for suffix in ("keras", "tflite", "onnx"))
    return TrainingResult(keras, tflite, onnx, store.labels, done, accuracy)


def _split(store: ExampleStore, dev: PathLike | None, seed: int) -> tuple[Rows, list[Example]]:
    if dev is None:
        rows, held_out = store.split(seed)
        return rows, [store.example(row) for row in held_out]
    examples, labels = list(read_examples(dev)), set(store.labels)
    known = [example for example in examples if example.label in labels]
    if not known:
        raise OndeviceError(
            f"No label in {dev} is in the training data (its first is {examples[0].label!r}). "
            "Give a dev file with the same labels, or leave it out."
        )
    if unknown := len(examples) - len(known):
        _log.warning(
            "%s: left out %d rows whose labels are not in the training data.", dev, unknown
        )
    return store.rows(), known


def _fit_and_write(
    store: ExampleStore,
    rows: Rows,
    dev: Sequence[Example],
    settings: TrainingSettings,
    ops: Ops,
    progress: bool,
    folder: Path,
) -> tuple[int, float | None]:
    import keras

    from ondevice.export.classifier import ClassifierExporter
    from ondevice.models.fitting import fit
    from ondevice.models.labels import Labels
    from ondevice.models.networks import build_classifier

    _log.info(
        "Training on %d rows of %d classes, with %d dev rows.",
        len(rows),
        len(store.labels),
        len(dev),
    )
    keras.utils.set_random_seed(settings.seed)
    record = {"seed": settings.seed, "noise": ["drop", "add", "swap"] if settings.augment else []}
    model = build_classifier(settings, Labels(store.labels, store.sha256, record, name="labels"))
    fitted = fit(model, store, rows, dev, settings, progress)

    model.save(folder / "model.keras")
    sample = [store.text(row) for row in rows[:: max(1, len(rows) // _VERIFIED_TEXTS)]]
    exporter = ClassifierExporter(model, texts=sample)
    try:
        for name in ("model.tflite", "model.onnx"):
            exporter.write(folder / name, "int8", ops)
    except ExportMismatchError as error:
        kept = (folder / "model.keras").replace(folder.parent / "unexported.keras")
        raise ExportMismatchError(f"{error} The trained model is in {kept}.") from None
    return fitted.epochs, fitted.dev_accuracy
