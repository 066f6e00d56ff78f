"""What goes into a bundle on every platform: the checked models, their names and the notices."""

import logging
from dataclasses import dataclass
from pathlib import Path

from ondevice import engine
from ondevice.bundling.amalgamation import HEADER, amalgamation
from ondevice.bundling.sources import Files, sources
from ondevice.errors import OndeviceError
from ondevice.files import PathLike
from ondevice.runtime import ENGLISH_CORRECTOR, open_file, resolved
from ondevice.runtime.container import ModelFile, read_model_file

MOST_CONSTANTS = 2000  # Java cannot compile an enum of many more.
GENERATED = "Written by `ondevice bundle`, which replaces this file."

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Contents:
    classifier: ModelFile | None
    corrector: ModelFile | None
    examples: list[str]

    def models(self) -> dict[str, ModelFile]:
        """Those that there are, by kind."""
        both = {"classifier": self.classifier, "corrector": self.corrector}
        return {kind: file for kind, file in both.items() if file}

    def model_files(self) -> Files:
        return {f"{kind}.{file.format}": file.content for kind, file in self.models().items()}

    def names(self, values_by_slot: bool = False) -> dict[str, list[str]]:
        """The texts of the types Label, Slot and Value, but for a type that would have none.

        `values_by_slot` gives them in the engine's order, each after its slot's name.
        """
        metadata = self.classifier.metadata if self.classifier else {}
        rows = metadata.get("slot_values", [])
        values = [f"{slot} {value}" if values_by_slot else value for slot, value, *_ in rows]
        names = {
            "Label": metadata.get("labels", []),
            "Slot": metadata.get("slots", []),
            "Value": values if values_by_slot else list(dict.fromkeys(values)),
        }
        for kind, texts in names.items():
            if len(texts) > MOST_CONSTANTS:
                _log.warning(
                    f"The model has over {MOST_CONSTANTS:,} {kind.lower()}s, so they get no "
                    "constants. Compare their texts instead."
                )
        return {kind: texts for kind, texts in names.items() if 0 < len(texts) <= MOST_CONSTANTS}

    def notices(self) -> Files:
        found = sources()
        parts = [found["NOTICE"]]
        if self.corrector:  # One that was adapted from the English one still holds its word lists.
            credits = ("corrector-card.md", "corrector-notice.txt")
            parts += [ENGLISH_CORRECTOR.with_name(name).read_bytes() for name in credits]
        return {"NOTICE": b"\n\n".join(parts), "LICENSE": found["LICENSE"]}


def engine_files() -> Files:
    return {"ondevice.c": amalgamation().encode(), "ondevice.h": HEADER.read_bytes()}


def read_model(path: PathLike, kind: str) -> ModelFile:
    """Takes an exported file or the folder that training wrote, if the engine can run it."""
    if kind == "corrector" and resolved(path) == ENGLISH_CORRECTOR:
        path = ENGLISH_CORRECTOR
    elif Path(path).is_dir():
        path = Path(path, "model.tflite" if kind == "classifier" else "corrector.tflite")
    file = read_model_file(path)
    if (found := file.metadata.get("kind")) != kind:
        raise OndeviceError(
            f"{file.path} is a {found}, not a {kind}. "
            "Give a classifier as MODEL, and a corrector with --corrector."
        )
    if "engine" not in file.metadata:
        raise OndeviceError(
            f"A bundle holds the engine, which cannot run {file.path}. If release 0.3.0 wrote "
            "this file, export its .keras file again. A Keras model of your own needs a stock "
            "runtime: see docs/runtimes.md."
        )
    if engine.library_path():
        open_file(file, "engine")
    return file
