"""What a sentence-transformers model's files ask for before and after BERT itself."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

from ondevice.errors import OndeviceError
from ondevice.red.hub import ModelFiles, json_object

Step = Callable[[NDArray[Any]], NDArray[Any]]

# From [texts, pieces, width]. Several are joined in this order, unless the file lists them.
_POOLINGS: dict[str, Step] = {
    "cls": lambda x: x[:, 0],
    "max": lambda x: x.max(axis=1),
    "mean": lambda x: x.mean(axis=1),
    "mean_sqrt_len_tokens": lambda x: x.sum(axis=1) / np.sqrt(x.shape[1]),
    "weightedmean": lambda x: np.average(x, axis=1, weights=np.arange(x.shape[1]) + 1),
    "lasttoken": lambda x: x[:, -1],
}
_OLDER_KEYS = (  # of the same poolings, in the same order
    "cls_token",
    "max_tokens",
    "mean_tokens",
    "mean_sqrt_len_tokens",
    "weightedmean_tokens",
    "lasttoken",
)
_ACTIVATIONS: dict[str, Step] = {"Tanh": np.tanh, "Identity": np.asarray}


def unit(vectors: NDArray[Any]) -> NDArray[Any]:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


@dataclass(frozen=True)
class Modules:
    """The defaults are those of a plain BERT, which has no `modules.json`."""

    prompt: str = ""
    lower_case: bool = False
    most_pieces: int = 128  # of a text: sentence encoders are trained on no more
    steps: tuple[Step, ...] = (_POOLINGS["mean"],)


def read_modules(files: ModelFiles) -> Modules:
    """Refuses whatever it cannot honour, and only then fetches the Dense modules' weights."""
    listed = files.read("modules.json", lambda path: list(json.loads(path.read_bytes())), [])
    if not listed:
        return Modules()
    kinds = [module["type"].rpartition(".")[2] for module in listed]
    if kinds[:2] != ["Transformer", "Pooling"] or not {"Dense", "Normalize"} >= {*kinds[2:]}:
        raise _unsupported(files, "the modules", ", ".join(kinds))
    whole = files.read("config_sentence_transformers.json", json_object, {})
    prompt = whole["prompts"][name] if (name := whole.get("default_prompt_name")) else ""
    pooling = files.read(f"{listed[1]['path']}/config.json", json_object)
    if prompt and not pooling.get("include_prompt", True):
        raise _unsupported(files, "include_prompt", False)
    pool = _pooling(files, pooling)
    later = [
        _dense(files, module["path"]) if kind == "Dense" else lambda: unit
        for kind, module in zip(kinds[2:], listed[2:], strict=True)
    ]
    reading = files.read("sentence_bert_config.json", json_object, {})
    most = min(reading.get("max_seq_length") or Modules.most_pieces, Modules.most_pieces)
    steps = (pool, *(load() for load in later))
    return Modules(prompt, bool(reading.get("do_lower_case")), most, steps)


def _unsupported(files: ModelFiles, what: str, value: object) -> OndeviceError:
    return OndeviceError(
        f"The teacher {files.name} has {what} {value}, which ondevice cannot run. "
        "Use a BERT sentence encoder without that."
    )


def _pooling(files: ModelFiles, config: dict[str, Any]) -> Step:
    older = zip(_POOLINGS, _OLDER_KEYS, strict=True)
    modes = config.get("pooling_mode") or [
        mode for mode, key in older if config.get(f"pooling_mode_{key}")
    ]
    modes = [modes] if isinstance(modes, str) else modes or ["mean"]
    if not {*modes} <= {*_POOLINGS}:
        raise _unsupported(files, "the pooling", ", ".join(modes))
    return lambda x: np.hstack([_POOLINGS[mode](x) for mode in modes])


def _dense(files: ModelFiles, folder: str) -> Callable[[], Step]:
    """Checks the module, and returns the function that loads it."""
    config = files.read(f"{folder}/config.json", json_object)
    activation = config.get("activation_function", "Tanh").rpartition(".")[2]
    if activation not in _ACTIVATIONS:
        raise _unsupported(files, "a Dense module with the activation", activation)
    for key in ("use_residual", "module_input_name", "module_output_name"):
        if config.get(key) not in (None, False, "sentence_embedding"):
            raise _unsupported(files, f"a Dense module with {key}", config[key])

    def load() -> Step:
        weights = files.read(f"{folder}/model.safetensors", load_file)
        matrix, bias = weights["linear.weight"], weights.get("linear.bias", 0)
        return lambda x: _ACTIVATIONS[activation](x @ matrix.T + bias)

    return load
