"""One view of everything that can be measured: a file, a chain of two, or a Python function."""

import dataclasses
import os
from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ondevice.data.examples import join_labels
from ondevice.data.labels import renamed
from ondevice.errors import OndeviceError
from ondevice.evaluation.asking import Asked, Asking, Said
from ondevice.evaluation.exam import Task
from ondevice.files import PathLike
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
    data_sha256: str | None = None  # of what it was trained on
    margin: Callable[[str, str], float] | None = None  # (text, true label) to that label's lead
    say_all: Callable[[Sequence[str]], list[Said]] | None = None  # `answer_all`, with the scores
    threshold: float | None = None
    multi_label: bool = False
    is_renamed: bool = False  # whether the label map changes its answers
    limits: tuple[int, int] | None = None  # the most bytes and words that it reads of a text


_AS_IT_IS = Asking()


def model_path(given: PathLike) -> Path:
    return ENGLISH_CORRECTOR if os.fspath(given) == "english" else Path(given)


def _from_file(name: str, path: Path, asking: Asking) -> Subject:
    facts = inspect(path)
    noise = None
    match facts:
        case {"training": {"noise": [*kinds]}}:
            noise = frozenset(map(str, kinds))
    subject = open_subject(load(path), name, asking)
    return dataclasses.replace(
        subject, bytes=facts["bytes"], trained_noise=noise, data_sha256=facts.get("data_sha256")
    )


def _from_classifier(name: str, asked: Asked) -> Subject:
    return Subject(
        name,
        answer=lambda text: asked.say(text).label,
        answer_all=lambda texts: [said.label for said in asked.say_all(texts)],
        task="classifier",
        labels=asked.labels,
        margin=asked.margin,
        say_all=asked.say_all,
        threshold=asked.model.threshold,
        multi_label=asked.model.multi_label,
        is_renamed=bool(asked.renames),
        limits=asked.model.limits,
    )


def _from_function(name: str, function: Callable[[str], Any], asking: Asking) -> Subject:
    renames = asking.renames_for(None)

    def name_of(result: Any) -> str:
        label = getattr(result, "label", result)
        if not isinstance(label, str | int | np.integer):
            raise OndeviceError(
                f"{name} returned a {type(label).__name__}. A function must take one text and "
                "return its label, or the corrected text; with multi_label=True, a list of labels."
            )
        return str(label)

    def answer(text: str) -> str:
        result = function(text)
        is_list = asking.multi_label and isinstance(result, list | tuple | Set)
        label = join_labels(map(name_of, result)) if is_list else name_of(result)
        return renamed(label, renames) if renames else label

    return Subject(
        name, answer, lambda texts: [answer(text) for text in texts], multi_label=asking.multi_label
    )


def open_subject(model: Model, name: str | None = None, asking: Asking = _AS_IT_IS) -> Subject:
    if isinstance(model, str | os.PathLike):
        return _from_file(name or os.fspath(model), model_path(model), asking)
    if isinstance(model, Classifier | CorrectedClassifier):
        return _from_classifier(name or "classifier", Asked(model, asking))
    if isinstance(model, Corrector):
        corrector = _from_function(name or "corrector", model.correct, _AS_IT_IS)
        return dataclasses.replace(corrector, task="corrector")
    if callable(model):
        name = name or getattr(model, "__name__", type(model).__name__)
        return _from_function(str(name), model, asking)
    raise OndeviceError(
        f"Cannot measure a {type(model).__name__}. Give an exported file's path, or a function "
        "from a text to its label."
    )


def open_subjects(models: Models, asking: Asking) -> list[Subject]:
    if isinstance(models, Mapping):
        subjects = [open_subject(model, name, asking) for name, model in models.items()]
    elif isinstance(models, Sequence) and not isinstance(models, str):
        subjects = [open_subject(model, None, asking) for model in models]
    else:
        subjects = [open_subject(models, None, asking)]
    if asking.threshold is not None and subjects and not any(s.say_all for s in subjects):
        raise OndeviceError(f"{subjects[0].name} has no scores. Leave out --threshold.")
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
    say_all = classifier.say_all
    return dataclasses.replace(
        classifier,
        name=f"{classifier.name} + corrector",
        task="classifier",
        answer=lambda text: classifier.answer(corrector.answer(text)),
        answer_all=lambda texts: classifier.answer_all(corrector.answer_all(texts)),
        bytes=classifier.bytes and corrector.bytes and classifier.bytes + corrector.bytes,
        trained_noise=None if second is None else second | (first or frozenset()),
        say_all=say_all and (lambda texts: say_all(corrector.answer_all(texts))),
        margin=margin and (lambda text, label: margin(corrector.answer(text), label)),
    )
