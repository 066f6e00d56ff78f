"""Runs a written classifier against its Keras model."""

import functools
import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf

from ondevice.data.noise import misspell
from ondevice.engine import library_path
from ondevice.errors import ExportMismatchError
from ondevice.export.graph.quantization import Array
from ondevice.export.variants import Quantize
from ondevice.models.tagger import Tagged, decode, padded_cues, read_words, tagger_of
from ondevice.runtime.choice import Runtime, stock_runtime
from ondevice.runtime.classifier import Classifier
from ondevice.runtime.container import read_model_file
from ondevice.text.nfc import nfc

TOLERANCE = 1e-4
# How much probability rounding may move, on average, before the file counts as another model.
_MOST_MOVED = {"none": 1e-3, "float16": 0.01, "int8": 0.05, "int4": 0.25}

_PROBES = (
    "",
    "yes",
    "please show me what is available tomorrow morning",
    "I can't find my card, and the transfer hasn't arrived!",
    "how much does it cost to go from one city to another",
    "This was the best thing that I have bought in years. " * 8,
    "Où est la gare la plus proche ? Straße, İstanbul, ΟΔΌΣ",
    "Какая сегодня погода? 오늘 날씨 어때 今天天气 👍🏽",
)


def require_little_moved(changes: Array, path: Path, quantize: Quantize) -> None:
    """`changes` has a row for each distribution: what rounding did to its probabilities."""
    moved = np.abs(changes).sum(axis=1).mean() / 2
    if not moved <= _MOST_MOVED[quantize]:
        raise ExportMismatchError(
            f"Rounding to {quantize} moves {moved:.0%} of the probability, so {path.name} was "
            "not written. Choose a wider type with `ondevice export --quantize`."
        )


class Verifier:
    """Compares on clean and misspelled text: some fixed probes, and the given texts."""

    def __init__(self, model: keras.Model, texts: Sequence[str]) -> None:
        rng = random.Random(0)
        clean = [nfc(text) for text in (*_PROBES, *texts)]
        noisy = [misspell(text, 0.6, rng) for text in clean]
        self._texts = [nfc(text.encode(errors="ignore").decode()) for text in clean + noisy]
        self._variables, self._tagger = model.variables, tagger_of(model)

        def run(text: tf.Tensor, values: list[tf.Tensor]) -> tf.Tensor:
            with keras.StatelessScope(list(zip(self._variables, values, strict=True))):
                shape = [1] * len(model.inputs[0].shape)
                return model(tf.reshape(text, shape), training=False)

        self._run = tf.function(run, autograph=False)  # Autograph leaves files behind.

    @functools.cached_property
    def unrounded_scores(self) -> Array:
        return self._keras_scores({})

    def _keras_scores(self, rounded: Mapping[int, Array]) -> Array:
        """One text a call, as the file runs, so that no layer sees padding."""
        values = [tf.convert_to_tensor(rounded.get(id(v), v)) for v in self._variables]
        with tf.device("CPU"):  # A GPU may multiply in TensorFloat-32, which is far coarser.
            return np.concatenate([self._run(tf.constant(text), values) for text in self._texts])

    def _keras_slots(self, rounded: Mapping[int, Array], scores: Array) -> list[list[Tagged]]:
        if (tagger := self._tagger) is None:
            return []
        read = [read_words(text, tagger.settings) for text in self._texts]
        values = [(v, rounded.get(id(v), v)) for v in tagger.variables]
        with tf.device("CPU"), keras.StatelessScope(values):
            logits = np.array(tagger.logits(tf.constant(self._texts), padded_cues(read), scores))
        return [decode(rows, words.spans) for rows, words in zip(logits, read, strict=True)]

    def _check_slots(self, model: Classifier, expected: Sequence[Sequence[Tagged]]) -> None:
        """One text may differ, since runtimes can round a near tie between tags either way."""

        def differs(text: str, wanted: Sequence[Tagged]) -> bool:
            found = model.parse(text).slots
            return len(found) != len(wanted) or any(
                (a.name, a.start, a.end) != (model.slot_names[b.name], b.start, b.end)
                or not abs(a.score - b.score) <= TOLERANCE
                for a, b in zip(found, wanted, strict=True)
            )

        wrong = {text for text, x in zip(self._texts, expected, strict=False) if differs(text, x)}
        if len(wrong) > 1:
            raise ExportMismatchError(
                f"{Path(model.path).name} finds other slots than the Keras model in "
                f"{min(wrong)[:80]!r}, under the runtime {model.runtime}, so it was not written. "
                "Report this as a bug."
            )

    def check(self, path: Path, rounded: Mapping[int, Array], quantize: Quantize) -> None:
        """The file must equal Keras with the same rounded weights, and stay near Keras without."""
        file, expected = read_model_file(path), self._keras_scores(rounded)
        runtimes: list[Runtime] = [stock_runtime(file)]
        if "engine" in file.metadata and library_path():
            runtimes.append("engine")
        slots = self._keras_slots(rounded, expected)
        for runtime in runtimes:
            model = Classifier(file, runtime)
            scores = model.scores_batch(self._texts, cores=1)
            errors = np.abs(scores - expected).max(axis=1)
            if not errors.max() <= TOLERANCE:
                raise ExportMismatchError(
                    f"{path.name} differs from the Keras model by {errors.max():.2g} on "
                    f"{self._texts[errors.argmax()][:80]!r}, under the runtime {runtime}, so it "
                    "was not written. Check the model for infinite or huge weights; if it has "
                    "none, report this as a bug."
                )
            self._check_slots(model, slots)
        # Independent scores may add up to more than one label's worth.
        worth = np.maximum(scores.sum(axis=1, keepdims=True), 1)
        require_little_moved((scores - self.unrounded_scores) / worth, path, quantize)
