"""The layouts that the adapters declare by hand equal those of the runtimes' real headers."""

import re
import subprocess
from pathlib import Path

import pytest
from clean_runtimes import installed

pytestmark = pytest.mark.slow

OPS = Path(__file__).parent.parent / "ondevice" / "ops"

TFLITE = {
    "lite_ints": "TfLiteIntArray",
    "lite_tensor": "TfLiteTensor",
    "lite_node": "TfLiteNode",
    "lite_registration": "TfLiteRegistration",
    "lite_delegate": "TfLiteDelegate",
    "lite_delegate_params": "TfLiteDelegateParams",
    "lite_context": "TfLiteContext",
}
TFLITE_EQUAL = {
    **{
        f"sizeof({n})": f"sizeof({TFLITE[n]})"
        for n in ("lite_tensor", "lite_registration", "lite_delegate")
    },
    "LITE_OK": "kTfLiteOk",
    "LITE_ERROR": "kTfLiteError",
    "LITE_FLOAT32": "kTfLiteFloat32",
    "LITE_INT32": "kTfLiteInt32",
    "LITE_UINT8": "kTfLiteUInt8",
    "LITE_ARENA": "kTfLiteArenaRw",
    "LITE_DYNAMIC": "kTfLiteDynamic",
    "LITE_CUSTOM": "kTfLiteBuiltinCustom",
    "LITE_ALLOW_DYNAMIC_TENSORS": "kTfLiteDelegateFlagsAllowDynamicTensors",
}
ORT = {"ort_api": "OrtApi", "ort_api_base": "OrtApiBase", "ort_op": "OrtCustomOp"}
ORT_EQUAL = {
    "ORT_ABI_INVALID_ARGUMENT": "ORT_INVALID_ARGUMENT",
    "ORT_ABI_FLOAT32": "ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT",
    "ORT_ABI_UINT8": "ONNX_TENSOR_ELEMENT_DATA_TYPE_UINT8",
    "ORT_ABI_INT32": "ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32",
}


def fields(header):
    """Each struct's name with each of its fields that is not padding."""
    for before, body, after in re.findall(r"struct (\w*) ?\{(.*?)\} ?(\w*);", header, re.S):
        for declaration in body.split(";")[:-1]:
            function = re.search(r"\(\*(\w+)\)", declaration)
            names = (
                function.groups()
                if function
                else re.findall(r"(\w+)(?:\[\d*\])?(?:,|$)", declaration)
            )
            yield from ((after or before, name) for name in names if not name.startswith("unused"))


@pytest.mark.parametrize(
    ("ours", "theirs", "structs", "equal"),
    [
        (
            "tflite_abi.h",
            ["tensorflow/lite/core/c/common.h", "tensorflow/lite/builtin_ops.h"],
            TFLITE,
            TFLITE_EQUAL,
        ),
        ("onnxruntime_abi.h", ["onnxruntime_c_api.h"], ORT, ORT_EQUAL),
    ],
    ids=["tflite", "onnxruntime"],
)
def test_layouts(ours, theirs, structs, equal):
    if not (installed("headers") / theirs[0]).exists():
        pytest.skip(f"{theirs[0]} is absent: `make runtimes` gets it only if micromamba is there")
    found = list(fields((OPS / ours).read_text()))
    assert {struct for struct, _ in found} == set(structs)
    offsets = {f"offsetof({s}, {f})": f"offsetof({structs[s]}, {f})" for s, f in found}
    lines = [f'#include "{header}"' for header in (ours, *theirs)]
    lines += [f'_Static_assert((int){a} == (int){b}, "{a}");' for a, b in (offsets | equal).items()]
    command = ["cc", "-fsyntax-only", "-I", OPS, "-I", installed("headers"), "-xc", "-"]
    done = subprocess.run(
        command, input="\n".join(lines), text=True, capture_output=True, check=False
    )
    assert done.returncode == 0, done.stderr
