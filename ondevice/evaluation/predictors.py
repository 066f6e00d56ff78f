"""One view of everything that can be measured: a file, a chain of two, or a Python function."""

import dataclasses
import hashlib
import os
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ondevice.data.examples import Example, join_labels, split_labels
from ondevice.data.labels import renamed
from ondevice.data.overlap import overlap
from ondevice.data.store import data_sha256
from ondevice.errors import OndeviceError, require_choice
from ondevice.evaluation.testset import Task
from ondevice.files import PathLike
from ondevice.runtime import ENGLISH_CORRECTOR, inspect, load
from ondevice.runtime.choice import RUNTIMES, Runtime
from ondevice.runtime.classifier import Classifier
from ondevice.runtime.container import Source
from ondevice.runtime.corrector import Corrector
from ondevice.runtime.ensembling import CorrectedClassifier
from ondevice.runtime.metadata import damaged

Model = Source | Classifier | CorrectedClassifier | Corrector | Callable[[str], Any]
Models = Model | Sequence[Model] | Mapping[str, Model]

NO_TEACHER = "none"
_CONTENT = bytes | bytearray | memoryview  # of a file


class Output(NamedTuple):
    """What a model gave for one text. Only a classifier with scores fills in more than `label`."""

    label: str  # the top class, a multi-label model's sure classes, or a corrected text
    top: str = ""
    score: float = 0.0  # the top class's
    sure: bool = False


@dataclass(frozen=True)
class Predictor:
    """What only a file can tell about itself is `None` for the rest."""

    name: str
    predict: Callable[[str], Output]
    predict_batch: Callable[[Sequence[str]], list[Output]]
    task: Task | None = None
    bytes: int | None = None
    labels: tuple[str, ...] | None = None
    trained_noise: frozenset[str] | None = None
    data_sha256: str | None = None  # of the table that it was trained on
    text_sketch: object = None  # of that table's texts
    teacher: str | None = None  # its name and revision, or NO_TEACHER
    runtime: str | None = None
    explain: Callable[[str], list[tuple[str, float]]] | None = None  # as `Explanation.pieces`
    identity: object = None  # equal for the very same file or object
    margin: Callable[[str, str], float] | None = None  # (text, true label) to that label's lead
    threshold: float | None = None  # None if it has no scores
    multi_label: bool = False
    is_renamed: bool = False  # whether the label map changes its predictions
    limits: tuple[int, int] | None = None  # the most bytes and words that it reads of a text

    def trained_share(self, examples: Sequence[Example]) -> float:
        """About what share of these rows' texts it was trained on, as far as its file tells."""
        if self.text_sketch is None:
            return float(bool(self.data_sha256) and self.data_sha256 == data_sha256(examples))
        try:
            return overlap(self.text_sketch, (example.text for example in examples))
        except ValueError:
            raise damaged(self.name, "its sketch of the training texts cannot be read") from None


@dataclass(frozen=True)
class PredictorOptions:
    threshold: float | None = None  # in place of each file's own
    renames: Mapping[str, str] = field(default_factory=dict)
    multi_label: bool = False  # whether a function may return several labels
    show_folders: bool = True  # whether a file is named by its whole path
    runtime: Runtime = "auto"

    def renames_for(self, labels: Collection[str] | None) -> Mapping[str, str]:
        """A model trained with the map has the new names, and must not be renamed twice."""
        reused = set(self.renames.values())
        retired = {old: new for old, new in self.renames.items() if old not in reused}
        if labels is None:
            return retired
        return self.renames if retired.keys() & set(labels) else {}


_DEFAULTS = PredictorOptions()


def from_scores(
    name: str,
    scores_of: Callable[[str], NDArray[np.floating[Any]]],
    classes: Sequence[str],
    threshold: float,
    multi_label: bool,
    renames: Mapping[str, str] = _DEFAULTS.renames,
) -> Predictor:
    """Under its classes' new names. Merged classes have the highest of their scores."""
    names = np.array([renames.get(label, label) for label in classes], dtype=object)
    labels = tuple(filter(None, dict.fromkeys(names)))
    known = frozenset(labels)

    def predict(text: str) -> Output:
        scores = scores_of(text)
        best = int(scores.argmax())
        top, score = names[best] or classes[best], scores.item(best)
        if not multi_label:
            return Output(top, top, score, score >= threshold)
        label = join_labels(filter(None, names[scores.astype(np.float64) >= threshold]))
        return Output(label, top, score, bool(label))

    def margin(text: str, label: str) -> float:
        """How far the prediction is from turning wrong, or if negative from turning right."""
        truths = split_labels(label)
        if not known.issuperset(truths) or (len(truths) != 1 and not multi_label):
            return -1.0
        scores = scores_of(text)
        own = [names == truth for truth in truths]
        others = ~np.any(own, axis=0) if own else np.ones(len(scores), bool)
        weakest = min((float(scores[mask].max()) for mask in own), default=1.0)
        if not multi_label:
            return weakest - float(scores[others].max(initial=0))
        strongest = float(scores[others & (names != "")].max(initial=0))
        return min(weakest - threshold, threshold - strongest)

    return Predictor(
        name,
        predict,
        lambda texts: list(map(predict, texts)),
        task="classifier",
        labels=labels,
        margin=margin,
        threshold=threshold,
        multi_label=multi_label,
        is_renamed=bool(renames),
    )


def _with_training(predictor: Predictor, metadata: Mapping[str, Any]) -> Predictor:
    """With what its file says of how it was trained."""
    training = metadata["training"] if isinstance(metadata.get("training"), dict) else {}
    noise, teacher = training.get("noise"), NO_TEACHER
    match training.get("teacher"):
        case {"name": str(name), "revision": revision}:
            teacher = f"{name} at {revision}" if revision else name
    return dataclasses.replace(
        predictor,
        trained_noise=frozenset(map(str, noise)) if isinstance(noise, list) else None,
        data_sha256=metadata.get("data_sha256"),
        text_sketch=training.get("text_sketch"),
        teacher=teacher,
    )


def _from_classifier(
    name: str, given: Classifier | CorrectedClassifier, options: PredictorOptions
) -> Predictor:
    model = given if options.threshold is None else given.with_threshold(options.threshold)
    renames = options.renames_for(model.labels)
    plain = from_scores(
        name, model.scores, model.labels, model.threshold, model.multi_label, renames
    )

    def top_classes(texts: Sequence[str]) -> list[Output]:
        named = ((renames.get(p.label) or p.label, p) for p in model.predict_batch(texts))
        return [Output(top, top, p.score, p.sure) for top, p in named]

    predict_batch = plain.predict_batch if model.multi_label else top_classes
    return dataclasses.replace(
        _with_training(plain, model.metadata),
        predict_batch=predict_batch,
        limits=model.limits,
        runtime=model.runtime,
        explain=lambda text: [piece for piece in model.explain(text).pieces() if piece[0]],
    )


def _from_function(
    name: str, function: Callable[[str], Any], options: PredictorOptions
) -> Predictor:
    renames = options.renames_for(None)

    def name_of(result: Any) -> str:
        label = getattr(result, "label", result)
        if not isinstance(label, str | int | np.integer):
            raise OndeviceError(
                f"{name} returned a {type(label).__name__}. A function must take one text and "
                "return its label, or the corrected text; with multi_label=True, a list of labels."
            )
        return str(label)

    def predict(text: str) -> Output:
        result = function(text)
        is_list = options.multi_label and isinstance(result, list | tuple | Set)
        label = join_labels(map(name_of, result)) if is_list else name_of(result)
        return Output(renamed(label, renames) if renames else label)

    return Predictor(
        name, predict, lambda texts: list(map(predict, texts)), multi_label=options.multi_label
    )


def model_path(given: PathLike) -> Path:
    return ENGLISH_CORRECTOR if os.fspath(given) == "english" else Path(given)


def _from_file(source: Path | bytes, name: str, options: PredictorOptions) -> Predictor:
    predictor, facts = _open(load(source, options.runtime), name, options), inspect(source)
    sha256 = hashlib.sha256(source if isinstance(source, bytes) else source.read_bytes())
    described = _with_training(predictor, facts)
    return dataclasses.replace(described, bytes=facts["bytes"], identity=sha256.hexdigest())


def open_predictor(
    model: Model, name: str | None = None, options: PredictorOptions = _DEFAULTS
) -> Predictor:
    if isinstance(model, str | os.PathLike):
        typed = os.fspath(model) if options.show_folders else Path(model).name
        return _from_file(model_path(model), name or typed, options)
    if isinstance(model, _CONTENT):
        return _from_file(bytes(model), name or "model", options)
    predictor = _open(model, name, options)
    if options.runtime != "auto" and predictor.runtime not in (None, options.runtime):
        raise OndeviceError(
            f"{predictor.name} is already loaded in {predictor.runtime}, not {options.runtime}. "
            "Give its path, or choose the runtime in ondevice.load."
        )
    return dataclasses.replace(predictor, identity=id(model))


def _open(model: object, name: str | None, options: PredictorOptions) -> Predictor:
    if isinstance(model, Classifier | CorrectedClassifier):
        return _from_classifier(name or "classifier", model, options)
    if isinstance(model, Corrector):
        corrector = _from_function(name or "corrector", model.correct, _DEFAULTS)
        return dataclasses.replace(corrector, task="corrector", runtime=model.runtime)
    if callable(model):
        name = name or getattr(model, "__name__", type(model).__name__)
        return _from_function(str(name), model, options)
    raise OndeviceError(
        f"Cannot measure a {type(model).__name__}. Give an exported file's path, or a function "
        "from a text to its label."
    )


def open_predictors(models: Models, options: PredictorOptions) -> list[Predictor]:
    require_choice("runtime", options.runtime, RUNTIMES)
    if isinstance(models, Mapping):
        predictors = [open_predictor(model, name, options) for name, model in models.items()]
    elif isinstance(models, Sequence) and not isinstance(models, str | _CONTENT):
        predictors = [open_predictor(model, None, options) for model in models]
    else:
        predictors = [open_predictor(models, None, options)]
    if not predictors:
        raise OndeviceError("There is no model to measure. Give at least one.")
    if options.threshold is not None and all(p.threshold is None for p in predictors):
        raise OndeviceError(f"{predictors[0].name} has no scores. Leave out --threshold.")
    names = [predictor.name for predictor in predictors]
    return [
        dataclasses.replace(p, name=f"{p.name} ({i + 1})") if names.count(p.name) > 1 else p
        for i, p in enumerate(predictors)
    ]


def common_task(predictors: Sequence[Predictor]) -> Task | None:
    example = {predictor.task: predictor.name for predictor in predictors if predictor.task}
    if len(example) > 1:
        raise OndeviceError(
            f"{example['classifier']} is a classifier and {example['corrector']} a corrector. "
            "Measure them apart, or put the corrector in front with --corrector."
        )
    return next(iter(example), None)


def open_corrector(model: Model) -> Predictor:
    """It remembers its outputs, since it is the slow part and every classifier asks the same."""
    corrector = open_predictor(model)
    if corrector.task == "classifier":
        raise OndeviceError(f"{corrector.name} is a classifier. Give --corrector a corrector.")
    known: dict[str, Output] = {}

    def predict_batch(texts: Sequence[str]) -> list[Output]:
        new = [text for text in texts if text not in known]
        known.update(zip(new, corrector.predict_batch(new), strict=True))
        return [known[text] for text in texts]

    return dataclasses.replace(corrector, predict_batch=predict_batch)


def chain(corrector: Predictor, classifier: Predictor) -> Predictor:
    if classifier.task == "corrector":
        raise OndeviceError(f"{classifier.name} is itself a corrector. Leave out --corrector.")
    margin, first, second = classifier.margin, corrector.trained_noise, classifier.trained_noise
    return dataclasses.replace(
        classifier,
        name=f"{classifier.name} + corrector",
        task="classifier",
        predict=lambda text: classifier.predict(corrector.predict(text).label),
        predict_batch=lambda texts: classifier.predict_batch(
            [output.label for output in corrector.predict_batch(texts)]
        ),
        bytes=classifier.bytes and corrector.bytes and classifier.bytes + corrector.bytes,
        trained_noise=None if second is None else second | (first or frozenset()),
        explain=None,  # It would be of the corrected text.
        margin=margin and (lambda text, label: margin(corrector.predict(text).label, label)),
    )
