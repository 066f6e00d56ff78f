"""The model that an update goes on from: its settings, its weights, and the rows that it knows."""

import base64
import dataclasses
import hashlib
import logging
import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, softmax

from ondevice.data.noise import DISGUISES, KINDS
from ondevice.data.noise.augmentation import MIXED_TYPOS
from ondevice.data.store import ExampleStore, Rows
from ondevice.errors import OndeviceError
from ondevice.export.keras_files import load_keras
from ondevice.files import PathLike
from ondevice.models.architecture import MODELS, Architecture, TableShape, TaggerShape
from ondevice.models.gram_table import GramTable
from ondevice.models.networks import Labels, build_classifier
from ondevice.models.tagger import TAGS, Tagger, tagger_of
from ondevice.projection import spec
from ondevice.training.settings import TrainingSettings
from ondevice.training.task import Floats, Task, Truths
from ondevice.training.teacher import encoder
from ondevice.training.validation import predicted, scorer

_log = logging.getLogger(__name__)
_RECORDED = ["bits", "width", "max_size", "quantize", "ops"]
_RECORDED += ["class_weights", "teacher", "precision", "threshold"]
# An option that is given takes the place of the one that cannot stand beside it.
_RIVALS = {"width": "max_size", "max_size": "width", "teacher": "unlabelled"}
_RIVALS |= {"precision": "threshold", "threshold": "precision"}
_USUAL_NOISE = {*MIXED_TYPOS.kinds, "accents", "punctuation", "courtesy", "letter"}
_MOST_KEYS = 500_000  # 2.7 MB in the Keras file
_SAMPLED_ROWS = 5000
_OPEN_GATE = 10.0  # log-odds
_HEAD_START = 2.0  # of the old classes' logits over a new one's


def _row_keys(store: ExampleStore, labels: Sequence[str] = ()) -> NDArray[np.uint32]:
    """Of each row's text and label. `labels` are other names for the store's."""
    of_labels = np.array([zlib.crc32(x.encode(errors="ignore")) for x in labels or store.labels])
    return np.asarray(store.keys.astype("<u4") ^ of_labels.astype("<u4")[store.classes])


def record_for_updates(task: Task, learned: Rows | None) -> dict[str, Any]:
    """What a later `Start` needs of this training. It stays in the Keras file, and has no path."""
    settings, usual = task.settings, TrainingSettings()
    options = {key: getattr(settings, key) for key in _RECORDED}
    options = {key: value for key, value in options.items() if value != getattr(usual, key)}
    if Path(options.get("teacher", "")).is_dir():
        options.pop("teacher", None)
    options |= {key: float(options[key]) for key in {"precision", "threshold"} & options.keys()}
    if isinstance(settings.class_weights, Mapping):
        options["class_weights"] = {str(k): float(x) for k, x in settings.class_weights.items()}
    files = {"wordings": settings.wordings, "teacher": Path(settings.teacher).is_dir()}
    files |= {key: getattr(settings, key) is not None for key in ("out_of_scope", "unlabelled")}
    found: dict[str, Any] = {
        "options": options,
        "files": [name for name, is_given in files.items() if is_given],
    }
    if task.given_values:
        found["values"] = task.given_values
    if learned is not None and len(learned) <= _MOST_KEYS:
        keys = np.unique(_row_keys(task.store)[learned])
        found["rows"] = base64.b64encode(keys.tobytes()).decode()
    return found


def _architecture(model: keras.Model) -> Architecture:
    layers = {layer.name: layer for layer in model.layers}
    projection = layers["projection"].settings
    if model.name != "conv":
        first = layers["hidden_1" if model.name == "sgnn" else "bottleneck"]
        return Architecture(MODELS[MODELS.index(model.name)], projection, first.units)
    sizes, shape = layers["encoder"].get_config(), None
    if table := layers.get("table"):
        slots, columns = table.kernel.shape
        shape = TableShape(slots, columns, table.owners is not None, table.settings.opening)
    return Architecture(
        "conv", projection, sizes["width"], sizes["filters"], shape, sizes["places"]
    )


def are_right_and_sure(scores: Floats, truths: Truths, labels: Labels) -> Truths:
    said = scores >= labels.threshold
    if not labels.multi_label:
        said &= predicted(scores, None)
    return np.asarray((said == truths).all(axis=1))


class Start:
    """`path` is a `model.keras` that `train` wrote, in any release."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path, "model.keras") if Path(path).is_dir() else Path(path)
        self._model = load_keras(self.path)
        try:
            self.labels: Labels = self._model.get_layer("labels")
            self._architecture = _architecture(self._model)
        except (ValueError, KeyError, AttributeError):
            raise OndeviceError(
                f"{self.path} is not a classifier that `train` made. Give the model.keras of one."
            ) from None
        self.tagger = tagger_of(self._model)
        self.digest = hashlib.sha256(self.path.read_bytes()).hexdigest()
        self._record = self.labels.training_record.get("for_updates", {})
        self.options = {k: x for k, x in self._record.get("options", {}).items() if k in _RECORDED}
        self._score = scorer(self._model, "labels")
        gate = ["scope"] * any(layer.name == "scope" for layer in self._model.layers)
        self._logits = scorer(self._model, "blend" if self._architecture.table else "logits", *gate)

    def kept_settings(self, given: TrainingSettings) -> TrainingSettings:
        """Each option that has its default takes the value that this model was trained with."""
        network, record, usual = self._architecture, self.labels.training_record, TrainingSettings()
        reading, kinds = network.projection, record.get("noise") or []
        fixed: dict[str, Any] = {"model": network.model, "multi_label": self.labels.multi_label}
        fixed |= {"max_bytes": reading.max_bytes, "max_words": reading.max_words}
        fixed |= {"harden": reading.unmask}
        for name, value in (fixed | {"bits": reading.bits, "width": network.width}).items():
            if getattr(given, name) not in (getattr(usual, name), value):
                raise OndeviceError(
                    f"An update keeps its model's network, and {self.path} has {name} {value}, not "
                    f"{getattr(given, name)}. Leave that option out, or train without --from."
                )
        own = [x for x in kinds if x not in {*_USUAL_NOISE, *DISGUISES * reading.unmask}]
        kept = fixed | {"augment": "drop" in kinds, "noise": tuple(x for x in own if x in KINDS)}
        kept |= {"slots": True, "values": self._record.get("values")} if self.tagger else {}
        if given.values is not None and not (given.slots or self.tagger):
            raise OndeviceError(f"{self.path} has no slots for these values. Give --slots as well.")
        kept |= {"negatives": False} if record.get("negatives") is False else {}
        if not self._record and (record.get("teacher") or {}).get("name") == encoder.MULTILINGUAL:
            kept["teacher"] = encoder.MULTILINGUAL
        rivals = {k for k, x in _RIVALS.items() if getattr(given, x) is not None}
        options = {k: x for k, x in self.options.items() if getattr(given, k) == getattr(usual, k)}
        if options := {k: x for k, x in options.items() if k not in rivals}:
            shown = ", ".join(f"{key} {value}" for key, value in options.items())
            _log.info("Keeping the old model's %s.", shown)
        kept |= options
        lost = [x for x in self._record.get("files", ()) if getattr(given, x) is getattr(usual, x)]
        lost += ["noise"] * (not given.noise and not KINDS.keys() >= {*own})
        if lost:
            flags = ", ".join(f"--{name.replace('_', '-')}" for name in lost)
            _log.warning("%s does not hold what %s gave it. Give that again.", self.path, flags)
        if not self._record:
            _log.warning(
                "%s is from an earlier release, which did not record the options for its size, "
                "its files, its class weights or its precision. Give again any that it had.",
                self.path,
            )
        unset: dict[str, Any] = {
            k: x for k, x in kept.items() if getattr(given, k) == getattr(usual, k)
        }
        return dataclasses.replace(given, **unset)

    def successors(self, task: Task) -> Rows:
        """For each of its classes, the task's class that now has its rows, or -1 if none has."""
        found = np.array([task.classes.get(label, -1) for label in self.labels.labels])
        if (found < 0).any():
            rows = np.random.default_rng(0).permutation(task.rows)[:_SAMPLED_ROWS]
            scores = self._score(list(map(task.text, rows)))
            truths = task.targets(task.labels_of(rows))
            for old in np.flatnonzero(found < 0):
                is_own = scores[:, old] >= max(self.labels.threshold, 0.5)
                votes = truths[is_own].sum(axis=0)
                if task.multi_label:  # Its rows may always have had an old class as well.
                    votes[found[found >= 0]] = 0
                # A class that was renamed or merged is much of its successor, unlike stray errors.
                if votes.max() > max(is_own.sum() / 2, truths[:, votes.argmax()].sum() / 20, 1):
                    found[old] = votes.argmax()
        return found

    def with_weights_renamed(self, task: Task) -> Task:
        """Class weights that were kept follow their classes."""
        weights = task.settings.class_weights
        if not isinstance(weights, dict) or weights != self.options.get("class_weights"):
            return task
        names, successors = list(task.classes), self.successors(task).tolist()
        pairs = zip(self.labels.labels, successors, strict=True)
        renamed = {names[new]: weights[old] for old, new in pairs if new >= 0 and old in weights}
        return dataclasses.replace(
            task, settings=dataclasses.replace(task.settings, class_weights=renamed or None)
        )

    def architecture_for(self, task: Task) -> Architecture | None:
        """None if its gram table cannot serve so many classes."""
        tagger = (
            self.tagger.shape if self.tagger else TaggerShape() if task.settings.slots else None
        )
        network, classes = dataclasses.replace(self._architecture, tagger=tagger), len(task.classes)
        if not (table := network.table) or table.sparse:
            return None if table and classes > spec.MAX_OWNERS else network
        if table.columns < len(self.labels.labels):  # One column serves two classes.
            return network if classes == 2 else None
        return dataclasses.replace(network, table=dataclasses.replace(table, columns=classes))

    def carried_over(self, network: Architecture, labels: Labels, successors: Rows) -> keras.Model:
        """A model for `labels` that answers as this one does, and never with a new class."""
        model, old = build_classifier(network, labels), self.labels.labels
        sources = np.full(len(labels.labels), -1)
        for i in sorted(np.flatnonzero(successors >= 0), key=lambda i: old[i] in labels.labels):
            sources[successors[i]] = i

        def columns(weights: Floats, shift: float = 0) -> Floats:
            usual = 0 * weights[..., :1] if labels.multi_label else weights.mean(-1, keepdims=True)
            return np.asarray(np.concatenate([weights, usual - shift], -1)[..., sources])

        own = {layer.name: layer.get_weights() for layer in self._model.layers}
        kernel, bias = own["logits"]
        own["logits"] = columns(kernel), columns(bias, _HEAD_START * (1 + labels.multi_label))
        own.setdefault("scope", (0 * kernel[:, :1], np.array([_OPEN_GATE])))
        for layer in model.layers:
            if isinstance(layer, GramTable):
                keys, kernel, bias, *owners = own["table"]
                if owners:
                    is_kept = np.isin(owners[0], sources)
                    kernel, owners = kernel * is_kept, [successors[owners[0]] * is_kept]
                elif len(layer.signs) > 1:
                    kernel = kernel * (-1 if sources[0] == 1 or sources[1] == 0 else 1)
                else:
                    kernel = columns(kernel)
                own["table"] = keys, kernel, columns(bias), *owners
            if layer.weights:
                layer.set_weights(own[layer.name])
        # The threshold stays as far along the way from even scores to certainty.
        before, now = (0 if labels.multi_label else 1 / len(each) for each in (old, sources))
        labels.threshold = max(now + (1 - now) * (self.labels.threshold - before) / (1 - before), 0)
        return model

    def carry_over_tagger(self, tagger: Tagger, successors: Rows) -> None:
        """A new class or slot keeps its fresh weights."""
        if (old := self.tagger) is None:
            return
        for ours, theirs in zip(tagger.weights, old.weights, strict=True):
            new, known = np.array(ours), np.array(theirs)
            if ours is tagger.class_cues.kernel:
                new[successors[successors >= 0]] = known[successors >= 0]
            elif ours is tagger.tags.kernel or ours is tagger.tags.bias:
                columns = [*TAGS, *tagger.names], [*TAGS, *old.names]
                for name in set(columns[0]).intersection(columns[1]):
                    new[..., columns[0].index(name)] = known[..., columns[1].index(name)]
            else:
                new = known
            ours.assign(new)

    def answers(
        self, texts: Sequence[str], successors: Rows, classes: int
    ) -> tuple[Floats, Floats]:
        """Its targets and scopes for texts. What it gives a class that is gone is off-topic."""
        logits, gate = np.split(self._logits(texts), [len(successors)], axis=1)
        merging = (successors[:, None] == np.arange(classes)).astype(np.float32)
        scopes = expit(gate).prod(axis=1)  # 1 for a model without a gate
        if self.labels.multi_label:
            return np.minimum(expit(logits) @ merging, 1), scopes
        targets = softmax(logits, axis=1) @ merging
        return targets, scopes * targets.sum(axis=1)

    def unseen_rows(self, task: Task, successors: Rows) -> Truths | None:
        """Which rows it was not trained on under their label, or its old name. None if unknown."""
        if not isinstance(packed := self._record.get("rows"), str):
            return None
        store, known = task.store, np.frombuffer(base64.b64decode(packed), "<u4")
        unseen, names = ~np.isin(_row_keys(store), known), Counter(successors.tolist())
        for old, new in zip(self.labels.labels, successors.tolist(), strict=True):
            if new >= 0 and names[new] == 1 and old not in task.classes and not task.multi_label:
                keys = _row_keys(store, [old] * len(store.labels))
                unseen &= ~(np.isin(keys, known) & (store.classes == new))
        return unseen
