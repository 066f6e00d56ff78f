"""One training of a sweep, with its exports and their figures."""

import dataclasses
import functools
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path

from ondevice.data.discretion import quoting
from ondevice.data.examples import Example
from ondevice.evaluation.documents import write_document
from ondevice.evaluation.predictions import predict_test_set
from ondevice.evaluation.predictors import (
    Output,
    PredictorOptions,
    chain,
    open_predictor,
    remembering,
)
from ondevice.evaluation.scoring import score
from ondevice.evaluation.sweeps.jobs import Files, Job
from ondevice.evaluation.testset import TestSet, digest
from ondevice.export import export_model
from ondevice.export.variants import Ops, Quantize
from ondevice.runtime.choice import Runtime
from ondevice.training.pipeline import train
from ondevice.training.settings import TrainingSettings
from ondevice.training.sizing import BudgetError
from ondevice.version import version

KERAS = "model.keras"
_TOO_LARGE = "smallest.txt"  # in place of all the files, if no model of this kind fits the budget
_ONE_TRAINING = threading.Lock()  # Keras has one seed a process, and Dask may run many threads.


@dataclass(frozen=True)
class Plan:
    """What all the trials of a sweep share."""

    train: list[Example]
    dev: list[Example]
    test_sets: dict[str, TestSet]  # "dev", and maybe "test"
    quantizations: Sequence[Quantize]
    ops: Ops
    suffix: str
    runtime: Runtime
    corrector: bytes | None  # its file
    corrected: dict[str, Output] = field(default_factory=dict)

    def correct_all(self) -> None:
        """Once, for all the classifiers."""
        if self.corrector:
            correct = remembering(open_predictor(self.corrector), self.corrected).predict_batch
            for test_set in self.test_sets.values():
                correct([text for runs in test_set.texts.values() for run in runs for text in run])

    @functools.cached_property
    def data_key(self) -> str:
        multi_label = self.test_sets["dev"].multi_label
        spans = [example.spans for example in self.train]
        return digest([self.train, spans, self.dev, multi_label, version()])

    @functools.cached_property
    def test_set_keys(self) -> dict[str, str]:
        return {
            part: digest([each.sha256, each.noise_sha256(), each.row_names, each.out_of_scope])
            for part, each in self.test_sets.items()
        }


@dataclass(frozen=True)
class Variant:
    """An exported file, alone or behind the corrector, on one test set."""

    name: str
    quantize: Quantize
    corrected: bool
    part: str
    file: str
    figures: str


@dataclass(frozen=True)
class Trial:
    """Each name holds a hash of what its file depends on, so nothing stale is ever resumed."""

    plan: Plan
    settings: TrainingSettings

    @property
    def name(self) -> str:
        if self.settings.max_size:
            return f"{self.settings.model}-fitted"
        return f"{self.settings.model}-k{self.settings.bits}-w{self.settings.width}"

    @property
    def folder_name(self) -> str:
        return f"{self.name}-{digest([self.plan.data_key, dataclasses.asdict(self.settings)])[:8]}"

    def variants(self) -> Iterator[Variant]:
        in_front = self.plan.corrector
        correctors = [None, sha256(in_front).hexdigest()] if in_front else [None]
        is_fitted = bool(self.settings.max_size)  # to the bytes of one quantization
        for quantize in [self.settings.quantize] if is_fitted else self.plan.quantizations:
            file = f"{quantize}-{self.plan.ops}{self.plan.suffix}"
            for corrector in correctors:
                for part, key in self.plan.test_set_keys.items():
                    depends_on = digest([key, corrector, self.plan.runtime])[:8]
                    figures = f"{file}-{part}-{depends_on}.json"
                    name = f"{self.name}-{quantize}"
                    yield Variant(name, quantize, bool(corrector), part, file, figures)

    @staticmethod
    def smallest_size(folder: Path) -> int | None:
        """If it found the budget too small, and so trained nothing."""
        return int((folder / _TOO_LARGE).read_bytes()) if (folder / _TOO_LARGE).exists() else None

    def is_done(self, folder: Path) -> bool:
        return bool(self.smallest_size(folder)) or all(
            (folder / v.file).exists() and (folder / v.figures).exists() for v in self.variants()
        )

    def job(self, folder: Path) -> Job:
        """Without the Keras model it trains again, and then every earlier file is stale."""
        names = {KERAS, *(name for v in self.variants() for name in (v.file, v.figures))}
        paths = [folder / name for name in names] if (folder / KERAS).exists() else []
        earlier = {path.name: path.read_bytes() for path in paths if path.exists()}
        return functools.partial(self.complete, earlier)

    def complete(self, earlier: Files) -> Files:
        """Makes the files that `earlier` lacks."""
        with _ONE_TRAINING, tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            for name, content in earlier.items():
                (folder / name).write_bytes(content)
            if KERAS not in earlier:
                try:
                    self._train(folder)
                except BudgetError as error:
                    return {_TOO_LARGE: str(error.smallest).encode()}
            for variant in self.variants():
                if not (file := folder / variant.file).exists():
                    export_model(folder / KERAS, file, quantize=variant.quantize, ops=self.plan.ops)
                if variant.figures not in earlier:
                    self._measure(variant, folder)
            made = (path for path in folder.iterdir() if path.is_file())
            return {path.name: path.read_bytes() for path in made if path.name not in earlier}

    def _train(self, folder: Path) -> None:
        work = folder / "training"
        work.mkdir()
        options = {**dataclasses.asdict(self.settings), "ops": self.plan.ops, "progress": False}
        options |= {"dev": self.plan.dev, "multi_label": self.plan.test_sets["dev"].multi_label}
        with quoting(False):  # A worker's log is not the caller's, who has had these warnings.
            result = train(self.plan.train, work, **options)
        result.keras.rename(folder / KERAS)
        for variant in self.variants():
            if variant.quantize == self.settings.quantize:
                shutil.copy(work / f"model{self.plan.suffix}", folder / variant.file)

    def _measure(self, variant: Variant, folder: Path) -> None:
        plan, options = self.plan, PredictorOptions(runtime=self.plan.runtime)
        predictor = open_predictor(folder / variant.file, variant.name, options)
        if variant.corrected and plan.corrector:
            predictor = chain(
                remembering(open_predictor(plan.corrector), plan.corrected), predictor
            )
        result = score(predict_test_set(predictor, plan.test_sets[variant.part]), quote_text=False)
        write_document(folder / variant.figures, "sweep point", result)
