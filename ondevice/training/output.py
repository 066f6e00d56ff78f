"""A training's folder: its lock, the files written into it, and the result that names them."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from tabulate import tabulate

from ondevice.data.options import (
    show_size,
)
from ondevice.errors import ExportMismatchError, OndeviceError
from ondevice.files import staged
from ondevice.stack import load_training_stack
from ondevice.training.task import Task

if TYPE_CHECKING:
    import keras


_VERIFIED_TEXTS = 32


@dataclass(frozen=True)
class TrainingResult:
    keras: Path
    tflite: Path
    onnx: Path
    labels: tuple[str, ...]
    epochs: int
    dev_accuracy: float | None  # micro-F1 if multi-label; None if no class could spare a dev row
    name: str | None
    rows: int
    multi_label: bool
    threshold: float
    sizes: tuple[int, int]  # of the TFLite and the ONNX file, in bytes
    slots: tuple[str, ...] = ()

    def _repr_html_(self) -> str:
        figure = "dev micro-F1" if self.multi_label else "dev accuracy"
        facts = {
            "name": self.name,
            "rows": f"{self.rows:,}",
            "classes": len(self.labels),
            "slots": len(self.slots) or None,
            "epochs": self.epochs,
            figure: None if self.dev_accuracy is None else f"{self.dev_accuracy:.1%}",
            "threshold": f"{self.threshold:.3f}",
            str(self.tflite): show_size(self.sizes[0]),
            str(self.onnx): show_size(self.sizes[1]),
        }
        shown = [fact for fact in facts.items() if fact[1] is not None]
        return tabulate(shown, tablefmt="html", disable_numparse=True)  # It escapes the cells.


@contextlib.contextmanager
def reserved(out: Path) -> Iterator[None]:
    """Keeps other trainings out of the folder. The system frees the lock of a killed one."""
    load_training_stack("Training")
    import filelock

    with staged(out):  # A folder that cannot be written should not cost a training.
        pass
    try:
        held = filelock.FileLock(out / ".training.lock").acquire(blocking=False)
    except filelock.Timeout:
        raise OndeviceError(
            f"Another training is writing to {out}. Wait for it, or choose another folder."
        ) from None
    with held as lock:
        try:
            yield
        finally:
            with contextlib.suppress(OSError):  # Windows removes it on release instead.
                Path(lock.lock_file).unlink()


def write_model(model: "keras.Model", task: Task, out: Path) -> None:
    from ondevice.export.classifier_exporter import ClassifierExporter

    settings, rows = task.settings, task.rows[:: max(1, len(task.rows) // _VERIFIED_TEXTS)]
    exporter = ClassifierExporter(model, texts=list(map(task.store.text, rows)))
    with staged(out) as scratch:
        model.save(scratch / "model.keras")
        try:
            for name in ("model.tflite", "model.onnx"):
                exporter.write(scratch / name, settings.quantize, settings.ops)
                if (size := (scratch / name).stat().st_size) > (settings.budget or size):
                    raise ExportMismatchError(
                        f"{name} takes {size:,} bytes, which is over max_size."
                    )
        except ExportMismatchError as error:
            kept = (scratch / "model.keras").replace(out / "unexported.keras")
            raise ExportMismatchError(f"{error} The trained model is in {kept}.") from None
