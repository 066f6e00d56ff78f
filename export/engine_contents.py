"""Names the weights of a network that the C engine knows, as ondevice/engine/model.c reads them."""

from typing import Any

import keras
import numpy as np
from keras import layers

from ondevice.export.graph.index import EngineContents, strings_checksum
from ondevice.export.graph.quantization import Array, Matrix
from ondevice.export.lowering import Lowering
from ondevice.models.encoders import POOLING_FLOOR, AttentionPooling, BiLSTM, ConvEncoder
from ondevice.models.gram_table import GramTable
from ondevice.models.networks import Gate, Labels
from ondevice.models.projection import Projection
from ondevice.models.tagger import CAPITALS, LOWEST_SCORE, tagger_of

# The layers between the projection and the logits, in the order of the engine's numbers for them.
_NETWORKS = {
    "conv": [ConvEncoder, layers.LayerNormalization],
    "sgnn": [layers.Dense, layers.Dense],
    "proseqo": [layers.Dense, layers.LayerNormalization, layers.ReLU, BiLSTM, AttentionPooling],
}
_ENDINGS = ([layers.Softmax, Gate, Labels], [layers.Softmax, Labels], [layers.Activation, Labels])


def _floats(value: Any) -> Array:
    return np.array(value, np.float32).reshape(1, -1)


def _is_as_trained(model: keras.Model, network: list[Any], rest: list[Any]) -> bool:
    """A user may build other models from the same layers, or put layers round one of ours."""
    projection, *encoder, logits = network
    kinds = [type(layer) for layer in rest if type(layer) not in (GramTable, layers.Add)]
    hidden = keras.activations.relu if model.name == "sgnn" else keras.activations.linear
    return (
        type(projection) is Projection
        and [type(layer) for layer in encoder] == _NETWORKS.get(model.name)
        and all(x.activation is hidden for x in encoder if type(x) is layers.Dense)
        and logits.activation is keras.activations.linear
        and kinds in _ENDINGS
    )


def engine_contents(model: keras.Model, lowering: Lowering) -> EngineContents | None:
    """None unless `ondevice.train` built the model. `lowering` has already rounded it."""
    tagger, idle = tagger_of(model), layers.InputLayer | layers.Dropout
    every = [x for x in model.layers if not isinstance(x, idle) and x is not tagger]
    scope = next((x for x in every if x.name == "scope" and type(x) is layers.Dense), None)
    every = [layer for layer in every if layer is not scope]
    table = next((x for x in every if type(x) is GramTable), None)
    end = next(
        (i for i, x in enumerate(every) if x.name == "logits" and type(x) is layers.Dense), 0
    )
    network = [layer for layer in every[: end + 1] if layer is not table]
    if len(network) < 2 or not _is_as_trained(model, network, every[end + 1 :]):
        return None
    projection, *encoder, logits = network
    weights: dict[str, Matrix | Array] = {}

    def dense(name: str, layer: Any) -> None:
        kernel, bias = lowering.matrix(layer.kernel), np.array(layer.bias)
        if name.endswith("first"):
            kernel, bias = kernel.for_bits(bias)
        weights.update({name: kernel, f"{name}.bias": bias})

    def norm(name: str, layer: Any) -> None:
        for part in ("gamma", "beta", "epsilon"):
            weights[f"{name}.{part}"] = _floats(getattr(layer, part))

    def bilstm(prefix: str, layer: Any) -> None:
        for name in ("forward", "backward"):
            dense(prefix + name, cell := getattr(layer, f"{name}_cell"))
            weights[f"{prefix}{name}_state"] = lowering.matrix(cell.recurrent_kernel)

    if model.name == "conv":
        dense("first", encoder[0].narrow)
        norm("word_norm", encoder[0].norm)
        dense("filters", encoder[0].filters)
        if encoder[0].places:
            weights["places"] = _floats(encoder[0].place_weights()) - 1
            weights["pooling_floor"] = _floats(POOLING_FLOOR)
        norm("text_norm", encoder[1])
    elif model.name == "sgnn":
        dense("first", encoder[0])
        dense("second", encoder[1])
    else:
        dense("first", encoder[0])
        norm("word_norm", encoder[1])
        bilstm("", encoder[3])
        weights["query"] = _floats(encoder[4].query)
    dense("logits", logits)
    if scope is not None:
        dense("scope", scope)

    settings = {
        "network": list(_NETWORKS).index(model.name),
        "multi_label": every[-1].multi_label,
        "max_bytes": projection.settings.max_bytes,
        "max_words": projection.settings.max_words,
        "folding": projection.settings.folding,
    }
    if projection.settings.unmask:
        settings["unmask"] = 1
    if table is not None:
        dense("table", table)
        settings["opening"] = table.settings.opening
        weights["table.keys"] = np.array(table.keys).astype(np.uint8)
        if table.owners is not None:
            weights["table.owners"] = np.array(table.owners).astype(np.uint8)
    if tagger:
        dense("tag_first", tagger.narrow)
        norm("tag_norm", tagger.norm)
        dense("tag_filters", tagger.filters)
        bilstm("tag_", tagger.bilstm)
        dense("tag_logits", tagger.tags)
        weights["tag_cues"] = lowering.matrix(tagger.word_cues.kernel)
        weights["tag_classes"] = lowering.matrix(tagger.class_cues.kernel)
        weights["tag_capitals"] = CAPITALS
        weights["tag_lowest"] = _floats(LOWEST_SCORE)
        settings["tag_strings"] = strings_checksum([tagger.names, *tagger.values])
    return EngineContents(settings, weights)
