"""The layer that carries a classifier's labels inside its `.keras` file."""

from collections.abc import Mapping, Sequence
from typing import Any

import keras

from ondevice.runtime.metadata import FORMAT_VERSION, require_known_version


@keras.saving.register_keras_serializable(package="ondevice")
class Labels(keras.layers.Identity):
    """Passes scores through, and records their labels, threshold and how the model was trained."""

    def __init__(
        self,
        labels: Sequence[str],
        data_sha256: str | None = None,
        training: Mapping[str, Any] | None = None,
        multi_label: bool = False,
        threshold: float = 0.0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.labels = list(labels)
        self.data_sha256 = data_sha256
        self.training_record = dict(training or {})
        self.multi_label = multi_label
        self.threshold = threshold

    def get_config(self) -> dict[str, Any]:
        return {
            **super().get_config(),
            "format_version": FORMAT_VERSION,
            "labels": list(self.labels),
            "data_sha256": self.data_sha256,
            "training": dict(self.training_record),
            "multi_label": self.multi_label,
            "threshold": self.threshold,
        }

    @classmethod
    def from_config(cls, config: dict[str, Any]) -> "Labels":
        config = dict(config)
        require_known_version(config.pop("format_version"), "The Keras model")
        return cls(**config)
