"""Trains on rows that a benchmark has drawn, once."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import ondevice
from benchmarks.common import remembered
from ondevice.data.examples import Example
from ondevice.stack import load_training_stack


def trained(rows: Sequence[Example], folder: Path, **options: Any) -> tuple[Path, float]:
    """The TFLite file, and the CPU seconds that it took once TensorFlow was imported."""

    def seconds() -> float:
        load_training_stack("Training")
        start = time.process_time()
        ondevice.train(rows, folder, progress=False, **options)
        return time.process_time() - start

    return folder / "model.tflite", remembered(folder / "seconds.json", seconds)
