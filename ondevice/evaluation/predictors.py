"""One view of everything that can be measured: a file, a chain of two, or a Python function."""

import functools
import os
from collections.abc import Callable, Collection, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from hashlib import sha256
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ondevice.data.discretion import short_name
from ondevice.data.examples import Example, is_not_sure, join_labels, split_labels
from ondevice.data.labels import renamed
from ondevice.errors import OndeviceError, require_choice
from ondevice.export.training_texts import trained_share
from ondevice.projection.cutting import folding_of
from ondevice.runtime import open_file, resolved
from ondevice.runtime.answers import Slot
from ondevice.runtime.choice import RUNTIMES, Runtime
from ondevice.runtime.classifier import Classifier
from ondevice.runtime.container import Source, read_model_file
from ondevice.runtime.corrector import Corrector
from ondevice.runtime.ensembling import CorrectedClassifier

Task = Literal["classifier", "corrector"]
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
    slots: tuple[Slot, ...] | None = None  # None if the model does not look for any


@dataclass(frozen=True)
class Predictor:
    """What only a file can tell about itself is `None` for the rest."""

    name: str
    predict: Callable[[str], Output]
    predict_batch: Callable[[Sequence[str]], list[Output]]
    task: Task | None = None
    bytes: int | None = None
    labels: tuple[str, ...] | None = None
    slot_names: tuple[str, ...] | None = None
    trained_noise: frozenset[str] | None = None
    trained_share: Callable[[Sequence[Example]], float | None] = lambda _: 0.0  # of the texts
    teacher: str | None = None  # its name and revision, or NO_TEACHER
    runtime: str | None = None
    explain: Callable[[str], list[tuple[str, float]]] | None = None  # as `Explanation.pieces`
    identity: object = None  # a file's SHA-256, or an object's id
    margin: Callable[[str, str], float] | None = None  # (text, true label) to that label's lead
    scores: Callable[[str], list[float]] | None = None  # in the order of `labels`
    threshold: float | None = None  # None if it has no scores
    multi_label: bool = False
    is_renamed: bool = False  # whether the label map changes its predictions
    limits: tuple[int, int, int] | None = None  # the most bytes and words it reads, and its folding

    def means_off_topic(self, label: str) -> bool:
        """Whether a test row's label asks for no sure answer, and is not one of its classes."""
        return is_not_sure(label) and self.labels is not None and label not in self.labels


@dataclass(frozen=True)
class PredictorOptions:
    threshold: float | None = None  # in place of each file's own
    renames: Mapping[str, str] = field(default_factory=dict)
    multi_label: bool = False  # whether a function may return several labels
    show_folders: bool = True  # whether files of one name are told apart by their folders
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

    def merged_scores(text: str) -> list[float]:
        merged: dict[str, float] = {}
        for label, score in zip(names, scores_of(text).tolist(), strict=True):
            merged[label] = max(score, merged.get(label, 0))
        return [merged[label] for label in labels]

    return Predictor(
        name,
        predict,
        lambda texts: list(map(predict, texts)),
        task="classifier",
        labels=labels,
        margin=margin,
        scores=merged_scores,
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
    return replace(
        predictor,
        trained_noise=frozenset(map(str, noise)) if isinstance(noise, list) else None,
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

    def parse(text: str) -> Output:
        found = model.parse(text)
        if model.multi_label:
            return plain.predict(text)._replace(slots=found.slots)
        top = renames.get(found.label) or found.label
        return Output(top, top, found.score, found.sure, found.slots)

    if model.slot_names:
        plain = replace(plain, predict=parse, predict_batch=lambda texts: list(map(parse, texts)))
    elif not model.multi_label:
        plain = replace(plain, predict_batch=top_classes)
    return replace(
        _with_training(plain, model.metadata),
        slot_names=model.slot_names,
        trained_share=functools.partial(trained_share, model.metadata, model.path),
        limits=(*model.limits, folding_of(model.metadata)[0]),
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

    def slots_of(result: Any, text: str) -> tuple[Slot, ...] | None:
        if (slots := getattr(result, "slots", None)) is None:
            return None
        try:
            return tuple(
                Slot(s.name, text[s.start : s.end], s.start, s.end, 1, None) for s in slots
            )
        except (AttributeError, TypeError):
            raise OndeviceError(
                f"{name} returned the slots {slots!r:.60}. Give each a name, a start and an end."
            ) from None

    def predict(text: str) -> Output:
        result = function(text)
        is_list = options.multi_label and isinstance(result, list | tuple | Set)
        label = join_labels(map(name_of, result)) if is_list else name_of(result)
        return Output(renamed(label, renames) if renames else label, slots=slots_of(result, text))

    return Predictor(
        name, predict, lambda texts: list(map(predict, texts)), multi_label=options.multi_label
    )


def open_predictor(
    model: Model, name: str | None = None, options: PredictorOptions = _DEFAULTS
) -> Predictor:
    if isinstance(model, str | os.PathLike | _CONTENT):
        file = read_model_file(resolved(model))
        name = name or short_name(model, ()) or "model"
        opened = _with_training(
            _open(open_file(file, options.runtime), name, options), file.metadata
        )
        return replace(opened, bytes=len(file.content), identity=sha256(file.content).hexdigest())
    predictor = _open(model, name, options)
    if options.runtime != "auto" and predictor.runtime not in (None, options.runtime):
        raise OndeviceError(
            f"{predictor.name} is already loaded in {predictor.runtime}, not {options.runtime}. "
            "Give its path, or choose the runtime in ondevice.load."
        )
    return replace(predictor, identity=id(model))


def _open(model: object, name: str | None, options: PredictorOptions) -> Predictor:
    if isinstance(model, Classifier | CorrectedClassifier):
        return _from_classifier(name or "classifier", model, options)
    if isinstance(model, Corrector):
        corrector = _from_function(name or "corrector", model.correct, _DEFAULTS)
        return replace(corrector, task="corrector", runtime=model.runtime)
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
        among = models if options.show_folders else ()
        predictors = [open_predictor(model, short_name(model, among), options) for model in models]
    else:
        predictors = [open_predictor(models, None, options)]
    if not predictors:
        raise OndeviceError("There is no model to measure. Give at least one.")
    if options.threshold is not None and all(p.threshold is None for p in predictors):
        raise OndeviceError(f"{predictors[0].name} has no scores. Leave out --threshold.")
    names = [predictor.name for predictor in predictors]
    return [
        replace(p, name=f"{p.name} ({i + 1})") if names.count(p.name) > 1 else p
        for i, p in enumerate(predictors)
    ]


def remembering(predictor: Predictor, known: dict[str, Output]) -> Predictor:
    """Its batches ask only for the texts that are not `known`, and add them."""

    def predict_batch(texts: Sequence[str]) -> list[Output]:
        new = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(new, predictor.predict_batch(new), strict=True))
        return [known[text] for text in texts]

    return replace(predictor, predict_batch=predict_batch)


def open_corrector(model: Model) -> Predictor:
    corrector = open_predictor(model)
    if corrector.task == "classifier":
        raise OndeviceError(f"{corrector.name} is a classifier. Give --corrector a corrector.")
    return remembering(corrector, {})  # It is the slow part, and every classifier asks the same.


def chain(corrector: Predictor, classifier: Predictor) -> Predictor:
    if classifier.task == "corrector":
        raise OndeviceError(f"{classifier.name} is itself a corrector. Leave out --corrector.")
    margin, first, second = classifier.margin, corrector.trained_noise, classifier.trained_noise

    def as_typed(text: str, output: Output) -> Output:
        """Slots are found in the uncorrected text, as `CorrectedClassifier.parse` does it."""
        if output.slots is None:
            return output
        return output._replace(slots=classifier.predict(text).slots)

    def predict_batch(texts: Sequence[str]) -> list[Output]:
        corrected = [output.label for output in corrector.predict_batch(texts)]
        return list(map(as_typed, texts, classifier.predict_batch(corrected)))

    return replace(
        classifier,
        name=f"{classifier.name} + corrector",
        task="classifier",
        predict=lambda text: as_typed(text, classifier.predict(corrector.predict(text).label)),
        predict_batch=predict_batch,
        bytes=classifier.bytes and corrector.bytes and classifier.bytes + corrector.bytes,
        trained_noise=None if second is None else second | (first or frozenset()),
        explain=None,  # It would be of the corrected text.
        margin=margin and (lambda text, label: margin(corrector.predict(text).label, label)),
    )
