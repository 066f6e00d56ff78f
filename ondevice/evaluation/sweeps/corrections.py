"""A corrector's outputs for a sweep's texts, worked out once for all the classifiers."""

import functools
import itertools
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ondevice.evaluation.predictions import latency_us
from ondevice.evaluation.predictors import Output, Predictor, model_path, open_corrector
from ondevice.evaluation.sweeps.jobs import Files, Job, run_jobs
from ondevice.evaluation.testset import TestSet, digest
from ondevice.files import PathLike
from ondevice.runtime import load_corrector
from ondevice.runtime.corrector import Corrector

_TEXTS_A_JOB = 10_000
_NAME = "corrected.json"


@dataclass(frozen=True)
class Corrections:
    sha256: str
    size: int | None
    trained_noise: frozenset[str] | None
    latency_us: float
    corrected: dict[str, str]

    def predictor(self) -> Predictor:
        return Predictor(
            "corrector",
            predict=lambda text: Output(self.corrected[text]),
            predict_batch=lambda texts: [Output(self.corrected[text]) for text in texts],
            bytes=self.size,
            trained_noise=self.trained_noise,
        )


def _correct(corrector: Corrector, texts: list[str]) -> Files:
    return {_NAME: json.dumps({text: corrector.correct(text) for text in texts}).encode()}


def correct_all(
    given: PathLike, test_sets: Sequence[TestSet], cache: Path, workers: int | None
) -> Corrections:
    path = model_path(given)
    predictor, corrector = open_corrector(path), load_corrector(path)
    sha256 = str(predictor.identity)
    runs = [run for test_set in test_sets for runs in test_set.texts.values() for run in runs]
    runs += [[*each.out_of_scope, *(row.text for row in each.refusals)] for each in test_sets]
    texts = list(dict.fromkeys(itertools.chain(*runs)))
    parts = (texts[i : i + _TEXTS_A_JOB] for i in range(0, len(texts), _TEXTS_A_JOB))
    jobs: dict[Path, Job] = {
        cache / digest([sha256, part])[:16]: functools.partial(_correct, corrector, part)
        for part in parts
    }
    run_jobs({at: job for at, job in jobs.items() if not (at / _NAME).exists()}, workers)
    corrected = {}
    for folder in jobs:
        corrected.update(json.loads((folder / _NAME).read_bytes()))
    latency = latency_us(predictor, test_sets[0])
    return Corrections(sha256, predictor.bytes, predictor.trained_noise, latency, corrected)
