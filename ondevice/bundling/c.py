"""The engine as one C file and its header, with an example."""

from ondevice.bundling.amalgamation import ENGINE
from ondevice.bundling.contents import GENERATED, Contents, engine_files
from ondevice.bundling.identifiers import constant_case, identifiers
from ondevice.bundling.sources import Files

_README = """\
# ondevice for C

Add `ondevice.c` and `ondevice.h` to your build. They need only libc and libm. To try them:

    cc -O2 *.c -lm -o example
    ./example {model} "my crad was declnied"

`ondevice.h` is the reference, and `example.c` is a whole program. Text is UTF-8 in Unicode NFC.
`bundled.h` names the indices of the model's labels, slots and values, so ship the two together.
`NOTICE` and `LICENSE` go with your app.
"""
_FIELDS = {
    "Label": "ondevice_prediction.label and ondevice_label",
    "Slot": "ondevice_slot.name and ondevice_slot_name",
    "Value": "ondevice_slot.value and ondevice_slot_value",
}


def _enumeration(kind: str, texts: list[str]) -> str:
    names = identifiers(texts, constant_case)
    constants = ",\n".join(f"  BUNDLED_{kind.upper()}_{name}" for name in names)
    return f"/* For {_FIELDS[kind]}. */\ntypedef enum {{\n{constants}\n}} bundled_{kind.lower()};\n"


def files(contents: Contents) -> Files:
    types = (_enumeration(*each) for each in contents.names(values_by_slot=True).items())
    header = [f"/* {GENERATED} */\n#ifndef BUNDLED_H\n#define BUNDLED_H\n", *types, "#endif\n"]
    model = f"classifier.{contents.classifier.format}" if contents.classifier else "MODEL"
    return {
        **engine_files(),
        **contents.model_files(),
        **contents.notices(),
        "bundled.h": "\n".join(header).encode(),
        "example.c": (ENGINE / "example.c").read_bytes(),
        "README.md": _README.format(model=model).encode(),
    }
