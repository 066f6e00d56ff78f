"""Where a training stood, so that a killed run can go on."""

import json
import logging
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ondevice.files import staged

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Checkpoint:
    """Put a hash of the data and settings in its path, so that no other run uses it."""

    path: Path

    def save(self, state: dict[str, Any], arrays: Sequence[NDArray[Any]]) -> None:
        with staged(self.path.parent) as scratch:
            np.savez(scratch / self.path.name, *arrays, state=json.dumps(state))

    def load(
        self, like: Sequence[Any] | None = None
    ) -> tuple[dict[str, Any], list[NDArray[Any]]] | None:
        """What `save` was given, if there is a whole checkpoint with arrays of these shapes."""
        if not self.path.exists():
            return None
        try:
            with np.load(self.path, allow_pickle=False) as file:
                state = json.loads(file["state"].item())
                arrays = [file[f"arr_{i}"] for i in range(len(file) - 1)]
            if like is None or [a.shape for a in arrays] == [tuple(a.shape) for a in like]:
                return state, arrays
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            pass
        _log.warning("%s is damaged, so training starts again.", self.path)
        return None
