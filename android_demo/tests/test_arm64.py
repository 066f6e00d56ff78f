"""The APK's arm64 libraries, ours and TFLite's, under qemu."""

import io
import struct

import numpy as np
import pytest
from built import BUILD, CASES, run
from samples import GOLDEN, GOLDEN_TEXTS, SENTENCES, random_texts

from ondevice.projection import reference
from ondevice.projection.settings import ProjectionSettings
from ondevice.runtime.container import read_model_file
from ondevice.runtime.sessions import open_session

LIBRARIES = BUILD / "apk/lib/arm64-v8a"


def on_arm64(model, texts):
    """Each text's outputs, one after the other."""
    padded = (text or b"\0" for text in texts)
    stream = io.BytesIO(
        run(
            *("qemu-aarch64", "-cpu", "cortex-a53", "-L", "/usr/aarch64-linux-gnu"),
            *("-E", f"LD_LIBRARY_PATH={BUILD / 'shim/arm64-v8a'}:{LIBRARIES}"),
            *(BUILD / "run_arm64", model),
            input=b"".join(struct.pack("<i", len(text)) + text for text in padded),
        )
    )
    while size := stream.read(4):
        yield stream.read(*struct.unpack("<i", size))


@pytest.mark.parametrize("mode", ["per_word", "per_text"])
def test_golden_vectors(mode):
    outputs = on_arm64(CASES / f"bits/{mode}-1280.tflite", GOLDEN_TEXTS)
    for case, bits in zip(GOLDEN[2], outputs, strict=True):
        rows = np.frombuffer(bits, np.uint8).reshape(-1, 1280)
        assert [np.packbits(row).tobytes().hex() for row in rows] == case[mode], case["name"]


@pytest.mark.parametrize("mode", ["per_word", "per_text"])
def test_random_text_matches_the_reference(mode):
    texts, settings = random_texts(100, seed=64), ProjectionSettings(980, mode == "per_word")
    for text, bits in zip(texts, on_arm64(CASES / f"bits/{mode}-980.tflite", texts), strict=True):
        assert bits == np.uint8(reference.project(text, settings)).tobytes(), text


@pytest.mark.parametrize("kind", ["classifier", "multi-label", "corrector"])
@pytest.mark.parametrize("ops", ["builtin", "custom"])
def test_whole_models_answer_as_in_python(kind, ops):
    path, texts = CASES / f"{kind}-{ops}.tflite", [*map(str.encode, SENTENCES), *GOLDEN_TEXTS]
    session, outputs = open_session(read_model_file(path)), on_arm64(path, texts)
    for text in texts:
        expected = session(text)
        found = [np.frombuffer(next(outputs), x.dtype).reshape(x.shape) for x in expected]
        if kind == "corrector":  # Unlikely candidates all but tie, and may come in any order.
            expected[1], found[1] = expected[1][:, 0], found[1][:, 0]
        for ours, theirs in zip(found, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-4, rtol=0, err_msg=repr(text))
