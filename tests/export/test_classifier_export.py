import itertools

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from keras import layers
from samples import SENTENCES

import ondevice
from ondevice import OndeviceError, Projection
from ondevice.errors import ExportMismatchError
from ondevice.export import lowering
from ondevice.export.classifier_exporter import ClassifierExporter
from ondevice.export.graph.quantization import quantize_matrix
from ondevice.export.variants import OPS, QUANTIZATIONS

pytestmark = pytest.mark.filterwarnings("ignore:Layer .* does not support masking")

MODELS, FORMATS = ("conv", "proseqo", "sgnn"), ("tflite", "onnx")


def scores(path):
    return np.array([*map(ondevice.load(path).scores, SENTENCES)])


@pytest.mark.parametrize(("model", "quantize"), list(itertools.product(MODELS, QUANTIZATIONS)))
def test_formats_and_flavours_agree_with_each_other_and_keras(model, quantize, variants, request):
    result = request.getfixturevalue(f"trained_{model}")
    first, *others = (
        scores(variants[model, quantize, *v]) for v in itertools.product(OPS, FORMATS)
    )
    for other in others:
        np.testing.assert_allclose(other, first, atol=1e-4)
    tolerance = {"none": 1e-4, "float16": 2e-3, "int8": 0.04, "int4": 0.4}[quantize]
    expected = ondevice.load_keras(result.keras)(tf.constant(SENTENCES))
    np.testing.assert_allclose(first, expected, atol=tolerance)


@pytest.mark.parametrize(("model", "suffix"), list(itertools.product(MODELS, FORMATS)))
def test_sizes(model, suffix, variants):
    sizes = [
        variants[model, quantize, "custom", suffix].stat().st_size for quantize in QUANTIZATIONS
    ]
    table = ondevice.inspect(variants[model, "int8", "custom", suffix])["bytes_by_part"].get(
        "table"
    )
    index = (table or 0) * 4 // 7  # A slot's key and its three owners are never rounded.
    for wider, narrower in itertools.pairwise(sizes):
        assert narrower - index < (wider - index) / 2 + 16_000
    for quantize, size in zip(QUANTIZATIONS, sizes, strict=True):
        assert variants[model, quantize, "builtin", suffix].stat().st_size <= size + 100_000


def test_onnx_files_are_valid_and_have_the_agreed_interface(variants):
    for (name, _, ops, suffix), path in variants.items():
        if suffix == "onnx":
            model = onnx.load(path)
            onnx.checker.check_model(model, full_check=True)
            assert [onnx.helper.printable_value_info(x) for x in model.graph.input] == [
                "%text[UINT8, 1x?]"
            ]
            assert [onnx.helper.printable_value_info(x) for x in model.graph.output] == [
                "%scores[FLOAT, 1x8]"
            ]
            custom = [node.op_type for node in model.graph.node if node.domain]
            assert custom == (["OndeviceProjection"] + ["OndeviceGrams"] * (name == "conv")) * (
                ops == "custom"
            )


@pytest.mark.parametrize("mode", ["int8", "int4"])
def test_weights_of_zero_round_to_zero(mode):
    assert not quantize_matrix(np.zeros((3, 2)), mode).restored().any()


def own_model(body, per_word=True):
    keras.utils.set_random_seed(0)
    text = keras.Input(shape=(), dtype="string")
    hidden = body(Projection(65, per_word)(text))
    model = keras.Model(text, layers.Dense(3, activation="softmax")(hidden))
    rng = np.random.default_rng(0)  # Fresh biases and scales would hide a mistake in their use.
    model.set_weights(
        [w + rng.uniform(0, 0.3, w.shape) * (w.ndim == 1) for w in model.get_weights()]
    )
    return model


def convolutions(bits):
    first = layers.Conv1D(7, 3, padding="same", activation="silu")(bits)
    second = layers.Conv1D(7, 2, padding="causal", dilation_rate=2, use_bias=False)(first)
    third = layers.Conv1D(7, 2, padding="same")(layers.BatchNormalization()(second))
    gated = layers.Multiply()([layers.Add()([first, third]), layers.Activation("sigmoid")(second)])
    pools = layers.GlobalMaxPooling1D(), layers.GlobalAveragePooling1D()
    return layers.Concatenate()([pool(gated) for pool in pools])


def recurrences(bits):
    words = layers.LSTM(5, return_sequences=True)(layers.Dense(7, activation="tanh")(bits))
    return layers.Concatenate()(
        [layers.Bidirectional(layers.LSTM(3))(words), layers.LSTM(2)(words)]
    )


def nested(bits):
    shared = keras.Sequential([layers.Dense(65), layers.LayerNormalization(), layers.Dropout(0.5)])
    return shared(shared(bits))


@pytest.mark.parametrize("body", [convolutions, recurrences, nested])
def test_a_users_own_model_survives_saving_and_exports(body, tmp_path):
    model = own_model(body, per_word=body is not nested)
    model.save(tmp_path / "own.keras")
    expected = [model(tf.constant([text]))[0] for text in SENTENCES[:5]]
    exporter = ClassifierExporter(ondevice.load_keras(tmp_path / "own.keras"), labels="abc")
    for suffix in FORMATS:
        exporter.write(tmp_path / f"own.{suffix}", "int4", "custom")
        exporter.write(tmp_path / f"own.{suffix}", "none", "builtin")
        np.testing.assert_allclose(scores(tmp_path / f"own.{suffix}")[:5], expected, atol=1e-4)


def test_a_sequential_model_trains_with_keras_and_exports(tmp_path):
    keras.utils.set_random_seed(0)
    stack = [Projection(), layers.GlobalAveragePooling1D(), layers.Dense(2, activation="softmax")]
    model = keras.Sequential([keras.Input(shape=(1,), dtype="string"), *stack])
    model.compile("adam", "sparse_categorical_crossentropy")
    model.fit(tf.constant([["yes please"], ["no"]]), np.array([0, 1]), epochs=20, verbose=0)
    path = ondevice.export_model(
        model, tmp_path / "own.tflite", labels=np.array(["agree", "refuse"])
    )
    results = ondevice.load(path).predict_batch(["yes plese", "no"])
    assert [result.label for result in results] == ["agree", "refuse"]


@pytest.mark.parametrize(
    ("layer", "message"),
    [
        (lambda: layers.GRU(4, name="mine"), r"'mine' \(GRU\) cannot be exported: replace it"),
        (lambda: layers.LSTM(4, go_backwards=True, name="mine"), "'mine'.*go_backwards"),
        (lambda: layers.LSTM(4, activation="relu", name="mine"), "'mine'.*activation"),
        (lambda: layers.LSTM(4, dtype="mixed_float16", name="mine"), "'mine'.*float32"),
        (lambda: lambda x: 1 - layers.LSTM(4)(x), r"Subtract.*in place of \+"),
        (lambda: lambda x: layers.LSTM(4, name="mine")(x, training=True), "'mine'.*input alone"),
    ],
)
def test_a_layer_that_cannot_be_exported_is_named(layer, message, tmp_path):
    with pytest.raises(OndeviceError, match=message):
        ondevice.export_model(own_model(layer()), tmp_path / "own.onnx")
    assert not list(tmp_path.iterdir())


def test_scores_must_be_probabilities_with_a_label_each(tmp_path):
    model = own_model(layers.Dense(4), per_word=False)
    with pytest.raises(OndeviceError, match="3 scores, but there are 2 labels"):
        ondevice.export_model(model, tmp_path / "own.onnx", labels=["a", "b"])
    with pytest.raises(OndeviceError, match="End it with a softmax"):
        ondevice.export_model(
            keras.Model(model.input, model.layers[-2].output), tmp_path / "a.onnx"
        )


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_file_that_disagrees_with_keras_is_not_written(
    suffix, trained_sgnn, tmp_path, monkeypatch
):
    monkeypatch.setattr(lowering, "_array", lambda variable, default, size: np.zeros(size))
    (tmp_path / f"old.{suffix}").write_bytes(b"an earlier export")
    with pytest.raises(ExportMismatchError, match="differs from the Keras model"):
        ondevice.export_model(trained_sgnn.keras, tmp_path / f"old.{suffix}")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"an earlier export"]


def test_rounding_that_ruins_a_model_is_refused(tmp_path):
    model = own_model(layers.Identity(), per_word=False)
    kernel, bias = model.get_weights()
    kernel[0] = 500  # adds the same to every logit, and takes all of int8's range
    model.set_weights([kernel, bias])
    with pytest.raises(ExportMismatchError, match="Rounding to int8 moves"):
        ondevice.export_model(model, tmp_path / "own.onnx")
    assert not list(tmp_path.iterdir())
