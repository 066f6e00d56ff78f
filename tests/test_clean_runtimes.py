"""Every kind of file gives the same scores in every supported runtime."""

import itertools
import re
import shutil
import subprocess
from pathlib import Path

import flatbuffers
import numpy as np
import onnx
import pytest
from ai_edge_litert import schema_py_generated as schema
from clean_runtimes import FORMAT_OF, run_files, run_script
from samples import GOLDEN_TEXTS, SENTENCES, random_texts

import ondevice
from ondevice.export.graph.quantization import quantize_matrix
from ondevice.export.graph.writing import new_graph, write_graph
from ondevice.export.hashing import TextReader
from ondevice.projection import reference
from ondevice.projection.config import ProjectionSettings
from ondevice.runtime.container import read_model_file
from ondevice.runtime.sessions import open_session

ROOT = Path(__file__).parent.parent
A, B = SENTENCES[0].encode(), SENTENCES[1].encode()
TEXTS = [A, B, A, A.ljust(512, b"\0"), *GOLDEN_TEXTS, *random_texts(30, seed=0), b"so long " * 700]
CASES = [(runtime, ops) for runtime in FORMAT_OF for ops in ("builtin", "custom")]
CASES.remove(("onnxruntime-web", "custom"))  # WebAssembly cannot load a native library.


@pytest.mark.slow
@pytest.mark.parametrize(("runtime", "ops"), CASES)
def test_scores_are_the_same_everywhere(runtime, ops, variants):
    keys = [key for key in variants if key[2:] == (ops, FORMAT_OF[runtime])]
    found = run_files(runtime, [variants[key] for key in keys], TEXTS, ops)
    assert len(keys) == 12
    for key, scores in zip(keys, found, strict=True):
        session = open_session(read_model_file(variants[*key[:2], "custom", "onnx"]))
        np.testing.assert_allclose(scores, [session(t)[0] for t in TEXTS], atol=1e-4, err_msg=key)
        assert scores[0] == scores[2] == scores[3], key


@pytest.mark.slow
@pytest.mark.parametrize("runtime", FORMAT_OF)
def test_every_size_of_projection_is_read_alike(runtime, tmp_path):
    files, sums, rng = [], [], np.random.default_rng(0)
    for bits, quantize in itertools.product((33, 840, 980, 990, 1260), ("int8", "int4")):
        files.append(tmp_path / f"{bits}-{quantize}.{FORMAT_OF[runtime]}")
        g, kernel = new_graph(files[-1]), quantize_matrix(rng.normal(size=(bits, 7)), quantize)
        rows = TextReader(g, "builtin").bits(
            g.input("text", "uint8", (1, None)), ProjectionSettings(bits)
        )
        g.outputs["sums"] = g.dense_bits(rows, kernel, np.zeros(7))
        write_graph(g, files[-1], {})
        signs = 2 * np.array(reference.project(A, ProjectionSettings(bits))) - 1
        sums.append([[(signs @ kernel.restored()).ravel()]])
    np.testing.assert_allclose(run_files(runtime, files, [A], "builtin"), sums, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("runtime", FORMAT_OF)
def test_the_snippets_in_the_docs_run(runtime, trained, tmp_path):
    heading = {"tflite": "LiteRT", "onnx": "onnxruntime"}[FORMAT_OF[runtime]]
    heading += "-web" * runtime.endswith("web")
    page = (ROOT / "docs" / "runtimes.md").read_text()
    language, code = re.search(rf"## {heading}\n.*?```(\w+)\n(.*?)```", page, re.S).groups()
    if runtime == "tflite-2.14":
        code = code.replace("ai_edge_litert", "tflite_runtime")
    script = tmp_path / ("snippet.py" if language == "python" else "snippet.cjs")
    script.write_text(code)
    shutil.copy(getattr(trained, FORMAT_OF[runtime]), tmp_path)
    expected = ondevice.load(trained.onnx).predict("waht is the waether").label
    assert run_script(runtime, script, cwd=tmp_path).strip() == expected


def test_onnx_versions_suit_the_oldest_runtime(variants):
    _, ir_version, opset, *_ = next(row for row in onnx.helper.VERSION_TABLE if row[0] == "1.14.0")
    for path in variants.values():  # onnxruntime 1.16 was built on that release of ONNX.
        if path.suffix == ".onnx":
            model = onnx.load(path)
            assert model.ir_version <= ir_version
            assert {entry.domain: entry.version for entry in model.opset_import}[""] <= opset


@pytest.mark.slow
def test_the_oldest_tflite_checks_operator_versions(variants, tmp_path, capfd):
    """So the runs above hold every operator's version to what that runtime has."""
    content = variants["sgnn", "int8", "builtin", "tflite"].read_bytes()
    model = schema.ModelT.InitFromPackedBuf(content, 0)
    dense = [
        c for c in model.operatorCodes if c.builtinCode == schema.BuiltinOperator.FULLY_CONNECTED
    ]
    assert sorted(code.version for code in dense) == [1, 3]
    dense[0].version = 12  # what TensorFlow's converter writes for int8
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    (tmp_path / "newer.tflite").write_bytes(builder.Output())
    with pytest.raises(subprocess.CalledProcessError):
        run_files("tflite-2.14", [tmp_path / "newer.tflite"], [A], "builtin")
    assert "'FULLY_CONNECTED' version '12'" in capfd.readouterr().err
