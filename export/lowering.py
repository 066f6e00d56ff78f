"""Turns a Keras model's layers into graph operators, for one text at a time.

With no batch there is no padding and so no mask: a sequence is `[words, width]`, a vector
`[1, width]`.
"""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import keras
import numpy as np
from keras import layers

from ondevice.errors import OndeviceError
from ondevice.export.graph.builder import Graph, LstmWeights, Tensor
from ondevice.export.graph.quantization import Array, Matrix, quantize_matrix
from ondevice.export.hashing import TextReader
from ondevice.export.variants import Ops, Quantize
from ondevice.models.encoders import POOLING_FLOOR, AttentionPooling, BiLSTM, ConvEncoder
from ondevice.models.gram_table import GramTable
from ondevice.models.networks import Gate, Labels
from ondevice.models.projection import Projection
from ondevice.models.tagger import Tagger

_UNCHANGED = (
    Labels,
    Tagger,
    layers.Identity,
    layers.Dropout,
    layers.SpatialDropout1D,
    layers.GaussianNoise,
    layers.GaussianDropout,
)


@dataclass(frozen=True)
class Bits:
    """A projection's output, kept as 0 and 1 for a dense layer to read exactly and fast."""

    tensor: Tensor


Value = Tensor | Bits


class _Unsupported(Exception):
    """Says what about a layer cannot be exported."""


@contextlib.contextmanager
def _naming(layer: Any) -> Iterator[None]:
    try:
        yield
    except _Unsupported as cause:
        raise OndeviceError(
            f"Layer '{layer.name}' ({type(layer).__name__}) cannot be exported: {cause}."
        ) from None


def _inputs_of(layer: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> list[Any]:
    """The tensors that a layer was called on, if it was called in the plain way."""
    if not isinstance(layer, keras.Layer):
        raise _Unsupported("use layers such as Add and Multiply in place of +, * and keras.ops")
    if layer.compute_dtype != "float32":
        raise _Unsupported("it must compute in float32")
    first, *others = [*args, *(value for name, value in kwargs.items() if name != "mask")]
    if any(other is not None and other is not False for other in others):
        raise _Unsupported("call it on its input alone, without `training` or `initial_state`")
    return list(keras.tree.flatten(first))


def _require(layer: Any, **expected: object) -> None:
    for name, value in expected.items():
        if getattr(layer, name) != value:
            raise _Unsupported(f"its `{name}` setting is not supported; leave it at the default")


def _require_last_axis(layer: Any) -> None:
    if np.ravel(layer.axis).tolist() not in ([-1], [len(layer.output.shape) - 1]):
        raise _Unsupported("it must work on the last axis")


def _array(variable: Any, default: float, size: int) -> Array:
    return np.full(size, default, np.float32) if variable is None else np.array(variable)


class Lowering:
    def __init__(self, graph: Graph, quantize: Quantize, ops: Ops) -> None:
        self.g = graph
        self.quantize = quantize
        self.reader = TextReader(graph, ops)
        # What each rounded variable is worth in the file, by the variable's `id`.
        self.rounded: dict[int, Array] = {}
        self._matrices: dict[int, Matrix] = {}
        self._handlers: dict[type, Callable[..., Value]] = {
            Projection: lambda layer, text: Bits(self.reader.bits(text, layer.settings)),
            GramTable: self._gram_table,
            ConvEncoder: self._conv_encoder,
            Gate: self._gate,
            layers.Dense: self.dense,
            layers.Conv1D: self._convolution,
            layers.Activation: lambda layer, x: self._activate(layer.activation, x),
            layers.ReLU: self._relu,
            layers.Softmax: self._softmax,
            layers.LayerNormalization: self._layer_norm,
            layers.BatchNormalization: self._batch_norm,
            layers.LSTM: lambda layer, x: self._lstm([layer], x),
            layers.Bidirectional: self._bidirectional,
            BiLSTM: lambda layer, x: self.lstm_cells([layer.forward_cell, layer.backward_cell], x),
            AttentionPooling: self._attention,
            layers.GlobalAveragePooling1D: self._pool,
            layers.GlobalMaxPooling1D: self._pool,
            layers.Concatenate: self._concatenate,
            layers.Add: self._merge,
            layers.Multiply: self._merge,
        }

    def matrix(self, variable: Any) -> Matrix:
        if id(variable) not in self._matrices:
            weights = np.array(variable)
            matrix = quantize_matrix(weights.reshape(-1, weights.shape[-1]), self.quantize)
            self._matrices[id(variable)] = matrix
            self.rounded[id(variable)] = matrix.restored().reshape(weights.shape)
        return self._matrices[id(variable)]

    def floats(self, x: Value) -> Tensor:
        if isinstance(x, Tensor):
            return x
        return self.g.cast(x.tensor, "float32") * 2 - 1

    def model(self, model: keras.Model, *inputs: Value) -> Value:
        """Lowers a functional or sequential model that has one output."""
        values = {id(symbol): value for symbol, value in zip(model.inputs, inputs, strict=True)}

        def resolve(symbol: Any) -> Value:
            if id(symbol) not in values:
                # Keras has no public way to walk a model's graph.
                layer, index, _ = symbol._keras_history
                arguments = layer._inbound_nodes[index].arguments
                with _naming(layer):
                    given = _inputs_of(layer, arguments.args, arguments.kwargs)
                values[id(symbol)] = self.layer(layer, *map(resolve, given))
            return values[id(symbol)]

        return resolve(model.outputs[0])

    def layer(self, layer: Any, *inputs: Value) -> Value:
        if isinstance(layer, keras.Model) and len(getattr(layer, "outputs", ())) == 1:
            return self.model(layer, *inputs)
        if type(layer) in _UNCHANGED:
            return inputs[0]
        self.g.part = layer.name
        with _naming(layer):
            if type(layer) not in self._handlers:
                known = sorted(kind.__name__ for kind in (*self._handlers, *_UNCHANGED[2:]))
                raise _Unsupported(f"replace it with layers of these types: {', '.join(known)}")
            if not isinstance(layer, layers.Dense | ConvEncoder):
                inputs = tuple(map(self.floats, inputs))
            return self._handlers[type(layer)](layer, *inputs)

    def _activate(self, activation: Any, x: Tensor) -> Tensor:
        name = keras.activations.serialize(activation)
        if name == "linear":
            return x
        if name == "silu":
            return x * self.g.apply("sigmoid", x)
        if name not in ("relu", "tanh", "sigmoid", "softmax"):
            raise _Unsupported("use the activation relu, tanh, sigmoid, silu or softmax")
        return self.g.apply(name, x)

    def dense(self, layer: Any, x: Value) -> Tensor:
        _require(layer, lora_enabled=False, quantization_mode=None)
        kernel, bias = self.matrix(layer.kernel), _array(layer.bias, 0, layer.kernel.shape[-1])
        if isinstance(x, Bits):
            return self._activate(layer.activation, self.g.dense_bits(x.tensor, kernel, bias))
        return self._activate(layer.activation, self.g.dense(x, kernel, bias))

    def _convolution(self, layer: Any, x: Tensor) -> Tensor:
        _require(layer, strides=(1,), groups=1, data_format="channels_last")
        (size,), (gap,) = layer.kernel_size, layer.dilation_rate
        reach = (size - 1) * gap
        if reach:
            if layer.padding == "valid":
                raise _Unsupported("use padding='same', or a short text would have no output")
            x = self.g.windows(x, reach, reach if layer.padding == "causal" else reach // 2, gap)
        return self.dense(layer, x)

    def _conv_encoder(self, layer: Any, x: Value) -> Tensor:
        g = self.g
        words = self.normalize(layer.norm, self.dense(layer.narrow, x))
        answers = self.dense(layer.filters, g.windows(words, reach=2, before=1))
        both = g.concat([answers, words], axis=1)
        if not layer.places:
            return g.reduce("max", both, 0)
        squares = both * both
        extra = g.constant(np.array(layer.place_weights())[:, None] - 1, "float32")
        first = g.slice(squares, 0, layer.places) * g.slice(extra, 0, g.length(both))
        sums = g.reduce("sum", squares, 0) + g.reduce("sum", first, 0)
        return g.apply("sqrt", sums + POOLING_FLOOR)

    def _gate(self, layer: Any, probabilities: Tensor, scope: Tensor) -> Tensor:
        even: float = 1 / layer.output.shape[-1]
        return (probabilities - even) * self.g.apply("sigmoid", scope) + even

    def _gram_table(self, layer: Any, text: Tensor) -> Tensor:
        g = self.g
        slots = self.reader.slots(text, layer.settings, np.array(layer.keys))
        weights = g.gather(g.weights(self.matrix(layer.kernel)), slots)
        if layer.owners is None:
            sums = g.reduce("sum", weights, 0)
        else:
            owners = g.cast(g.gather(g.constant(layer.owners, "uint8"), slots), "int32")
            flat = g.reshape(weights, None), g.reshape(owners, None)
            sums = g.reshape(g.totals(*flat, layer.classes), 1, layer.classes)
        scaled = sums / g.apply("sqrt", g.cast(g.length(slots), "float32"))
        signed = scaled if len(layer.signs) == 1 else scaled * layer.signs
        return signed + np.array(layer.bias)

    def _relu(self, layer: Any, x: Tensor) -> Tensor:
        _require(layer, max_value=None, negative_slope=0, threshold=0)
        return self.g.apply("relu", x)

    def _softmax(self, layer: Any, x: Tensor) -> Tensor:
        _require_last_axis(layer)
        return self.g.apply("softmax", x)

    def _layer_norm(self, layer: Any, x: Tensor) -> Tensor:
        _require_last_axis(layer)
        _require(layer, rms_scaling=False)
        return self.normalize(layer, x)

    def normalize(self, layer: Any, x: Tensor) -> Tensor:
        width = x.shape[1] or 0
        gamma, beta = _array(layer.gamma, 1, width), _array(layer.beta, 0, width)
        return self.g.layer_norm(x, gamma, beta, layer.epsilon)

    def _batch_norm(self, layer: Any, x: Tensor) -> Tensor:
        _require_last_axis(layer)
        mean, variance = np.array(layer.moving_mean), np.array(layer.moving_variance)
        scale = _array(layer.gamma, 1, len(mean)) / np.sqrt(variance + layer.epsilon)
        shift: Array = _array(layer.beta, 0, len(mean)) - mean * scale
        return x * np.asarray(scale) + shift

    def lstm_cells(self, cells: Sequence[Any], x: Tensor) -> Tensor:
        directions = []
        for cell in cells:
            activations = keras.activations
            _require(cell, activation=activations.tanh, recurrent_activation=activations.sigmoid)
            kernels = self.matrix(cell.kernel), self.matrix(cell.recurrent_kernel)
            directions.append(LstmWeights(*kernels, _array(cell.bias, 0, 4 * cell.units)))
        return self.g.lstm(x, directions)

    def _lstm(self, directions: Sequence[Any], x: Tensor) -> Tensor:
        forward = directions[0]
        if any(type(d) is not layers.LSTM or d.units != forward.units for d in directions):
            raise _Unsupported("both directions must be LSTMs of one size")
        _require(forward, go_backwards=False, return_state=False, stateful=False)
        steps = self.lstm_cells([direction.cell for direction in directions], x)
        if forward.return_sequences:
            return steps
        last, first = self.g.slice(steps, -1, None), self.g.slice(steps, 0, 1)
        if len(directions) == 2:  # The backward pass ends on the first word.
            halves = [
                self.g.slice(last, 0, forward.units, 1),
                self.g.slice(first, forward.units, None, 1),
            ]
            last = self.g.concat(halves, axis=1)
        return self.g.reshape(last, 1, steps.shape[1])

    def _bidirectional(self, layer: Any, x: Tensor) -> Tensor:
        _require(layer, merge_mode="concat")
        return self._lstm([layer.forward_layer, layer.backward_layer], x)

    def _attention(self, layer: Any, x: Tensor) -> Tensor:
        query = self.g.constant(np.array(layer.query).T, "float32")
        return self.g.matmul(self.g.apply("softmax", self.g.matmul(query, self.g.transpose(x))), x)

    def _pool(self, layer: Any, x: Tensor) -> Tensor:
        _require(layer, data_format="channels_last")
        return self.g.reduce(
            "max" if isinstance(layer, layers.GlobalMaxPooling1D) else "mean", x, 0
        )

    def _concatenate(self, layer: Any, *parts: Tensor) -> Tensor:
        _require_last_axis(layer)
        return self.g.concat(parts, axis=1)

    def _merge(self, layer: Any, first: Tensor, *others: Tensor) -> Tensor:
        for other in others:
            first = first + other if isinstance(layer, layers.Add) else first * other
        return first
