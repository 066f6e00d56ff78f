"""The classifier as a scikit-learn estimator."""

import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ondevice.data.labels import clean_name
from ondevice.errors import OndeviceError, missing_extra
from ondevice.export import export_model
from ondevice.export.variants import Ops, Quantize
from ondevice.files import PathLike
from ondevice.runtime import load_classifier
from ondevice.runtime.answers import as_batch
from ondevice.training.pipeline import train
from ondevice.training.settings import ModelOptions

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import check_consistent_length, check_is_fitted, column_or_1d
except ModuleNotFoundError:
    raise missing_extra("ondevice.sklearn", "scikit-learn", "train") from None


def _texts(X: Iterable[str]) -> list[str]:
    """A `ColumnTransformer` or a data frame may give the texts as a table of one column."""
    if len(getattr(X, "shape", ())) == 2:
        if (table := np.asarray(X, object)).shape[1] != 1:
            raise OndeviceError(f"X has {table.shape[1]} columns. Give one, with the raw texts.")
        X = table.ravel()
    return as_batch(X)


def _plain(y: ArrayLike) -> ArrayLike:
    """Left to scikit-learn, pandas's nullable integers and booleans would become floats."""
    if not hasattr(y, "isna"):
        return y
    if np.any(y.isna()):
        raise OndeviceError("y has a missing label. Fill it in, or drop its row.")
    return np.array(np.asarray(y, object).tolist())


@dataclass(kw_only=True, eq=False, repr=False)
class TextClassifier(ModelOptions, ClassifierMixin, BaseEstimator):
    """Classifies raw texts. The parameters are those of `ondevice.train`.

    Predictions come from the exported model, which `classifier_` holds in memory.
    """

    class_weight: Mapping[Any, float] | Literal["balanced"] | None = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags

    def fit(self, X: Iterable[str], y: ArrayLike) -> Self:
        texts, targets = _texts(X), column_or_1d(_plain(y), warn=True)
        check_consistent_length(texts, targets)
        check_classification_targets(targets)
        classes, encoded = np.unique(targets, return_inverse=True)
        names = [clean_name(str(label)) for label in classes]  # as the file will have them
        if len(set(names) - {""}) < len(names):
            raise OndeviceError("A label is blank, or two differ only in white space. Rename them.")

        options = self.get_params()
        if isinstance(weights := options.pop("class_weight"), Mapping):
            name_of = dict(zip(classes.tolist(), names, strict=True))
            weights = {name_of.get(label, label): weight for label, weight in weights.items()}
        rows = {"text": texts, "label": [names[i] for i in encoded]}
        with tempfile.TemporaryDirectory() as folder:
            result = train(rows, folder, class_weights=weights, progress=False, **options)
            if lost := set(names) - set(result.labels):
                raise OndeviceError(f"Every text of the class {min(lost)!r} is empty. Add some.")
            self.classifier_ = load_classifier(result.onnx)
            self._keras_file = result.keras.read_bytes()
        self.classes_ = classes
        self._columns = [result.labels.index(name) for name in names]
        return self

    def predict_proba(self, X: Iterable[str]) -> NDArray[np.float32]:
        """`[texts, classes]`, in the order of `classes_`."""
        check_is_fitted(self)
        return self.classifier_.scores_batch(_texts(X))[:, self._columns]

    def predict(self, X: Iterable[str]) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def export(
        self, out: PathLike, *, quantize: Quantize | None = None, ops: Ops | None = None
    ) -> Path:
        """Writes a `.tflite` or `.onnx` file, whose labels are `classes_` as text."""
        check_is_fitted(self)
        with tempfile.TemporaryDirectory() as folder:
            (model := Path(folder, "model.keras")).write_bytes(self._keras_file)
            return export_model(model, out, quantize=quantize or self.quantize, ops=ops or self.ops)
