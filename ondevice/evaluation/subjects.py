"""One view of everything that can be measured: a file, a chain of two, or a Python function."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ondevice.errors import OndeviceError
from ondevice.evaluation.exam import PathLike, Task
from ondevice.runtime import ENGLISH_CORRECTOR, inspect, load
from ondevice.runtime.classifier import Classifier
from ondevice.runtime.corrector import Corrector
from ondevice.runtime.ensembling import CorrectedClassifier

Model = PathLike | Classifier | CorrectedClassifier | Corrector | Callable[[str], Any]
Models = Model | Sequence[Model] | Mapping[str, Model]


@dataclass(frozen=True)
class Subject:
    """What only a file can tell about itself is `None` for the rest."""

    name: str
    answer: Callable[[str], str]
    answer_all: Callable[[Sequence[str]], list[str]]
    task: Task | None = None
    bytes: int | None = None
    labels: tuple[str, ...] | None = None
    trained_noise: frozenset[str] | None = None
    margin: Callable[[str, str], float] | None = None  # (text, true label) to that label's lead


def _from_file(name: str, path: PathLike) -> Subject:
    path = ENGLISH_CORRECTOR if os.fspath(path) == "english" else path
    facts = inspect(path)
    noise = facts.get("training", {}).get("noise")
    return dataclasses.replace(
        open_subject(load(path), name),
        bytes=facts["bytes"],
        trained_noise=None if noise is None else frozenset(noise),
    )


def _from_classifier(name: str, model: Classifier | CorrectedClassifier) -> Subject:
    index = {label: i for i, label in enumerate(model.labels)}

    def margin(text: str, label: str) -> float:
        if label not in index:
            return -1.0
        scores = model.scores(text)
        return float(scores[index[label]] - np.delete(scores, index[label]).max())

    return Subject(
        name,
        answer=lambda text: model.predict(text).label,
        answer_all=lambda texts: [result.label for result in model.predict_batch(texts)],
        task="classifier",
        labels=model.labels,
        margin=margin,
    )


def _from_function(name: str, function: Callable[[str], Any]) -> Subject:
    def answer(text: str) -> str:
        result = function(text)
        label = getattr(result, "label", result)
        if not isinstance(label, str | int | np.integer):
            raise OndeviceError(
                f"{name} returned a {type(label).__name__}. A function must take one text and "
                "return its label, or the corrected text."
            )
        return str(label)

    return Subject(name, answer, lambda texts: [answer(text) for text in texts])


def open_subject(model: Model | Subject, name: str | None = None) -> Subject:
    if isinstance(model, Subject):
        return model
    if isinstance(model, str | os.PathLike):
        return _from_file(name or os.fspath(model), model)
    if isinstance(model, Classifier | CorrectedClassifier):
        return _from_classifier(name or "classifier", model)
    if isinstance(model, Corrector):
        corrector = _from_function(name or "corrector", model.correct)
        return dataclasses.replace(corrector, task="corrector")
    if callable(model):
        return _from_function(name or getattr(model, "__name__", type(model).__name__), model)
    raise OndeviceError(
        f"Cannot measure a {type(model).__name__}. Give an exported file's path, or a function "
        "from a text to its label."
    )


def open_subjects(models: Models) -> list[Subject]:
    if isinstance(models, Mapping):
        subjects = [open_subject(model, name) for name, model in models.items()]
    elif isinstance(models, Sequence) and not isinstance(models, str):
        subjects = [open_subject(model) for model in models]
    else:
        subjects = [open_subject(models)]
    if not subjects:
        raise OndeviceError("There is no model to measure. Give at least one.")
    names = [subject.name for subject in subjects]
    return [
        dataclasses.replace(s, name=f"{s.name} ({i + 1})") if names.count(s.name) > 1 else s
        for i, s in enumerate(subjects)
    ]


def common_task(subjects: Sequence[Subject]) -> Task | None:
    example = {subject.task: subject.name for subject in subjects if subject.task}
    if len(example) > 1:
        raise OndeviceError(
            f"{example['classifier']} is a classifier and {example['corrector']} a corrector. "
            "Measure them apart, or put the corrector in front with --corrector."
        )
    return next(iter(example), None)


def open_corrector(model: Model) -> Subject:
    """It remembers its answers, since it is the slow part and every classifier asks the same."""
    corrector = open_subject(model)
    if corrector.task == "classifier":
        raise OndeviceError(f"{corrector.name} is a classifier. Give --corrector a corrector.")
    known: dict[str, str] = {}

    def answer_all(texts: Sequence[str]) -> list[str]:
        new = [text for text in texts if text not in known]
        known.update(zip(new, corrector.answer_all(new), strict=True))
        return [known[text] for text in texts]

    return dataclasses.replace(corrector, answer_all=answer_all)


def chain(corrector: Subject, classifier: Subject) -> Subject:
    if classifier.task == "corrector":
        raise OndeviceError(f"{classifier.name} is itself a corrector. Leave out --corrector.")
    margin, first, second = classifier.margin, corrector.trained_noise, classifier.trained_noise
    return dataclasses.replace(
        classifier,
        name=f"{classifier.name} + corrector",
        task="classifier",
        answer=lambda text: classifier.answer(corrector.answer(text)),
        answer_all=lambda texts: classifier.answer_all(corrector.answer_all(texts)),
        bytes=classifier.bytes and corrector.bytes and classifier.bytes + corrector.bytes,
        trained_noise=second if first is None else first | (second or frozenset()),
        margin=margin and (lambda text, label: margin(corrector.answer(text), label)),
    )
