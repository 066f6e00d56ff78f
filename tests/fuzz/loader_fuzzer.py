"""atheris's target: whatever a model file holds, it is refused with an OndeviceError, or works.

    python tests/fuzz/loader_fuzzer.py FOLDER_OF_MODELS [libFuzzer's options]

A changed graph fails its checksum, so the runtimes' own parsers are not what is fuzzed here.
"""

import contextlib
import io
import json
import sys
import zipfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["ondevice"]):
    from ondevice.cli.inspect import command as inspect_command
    from ondevice.errors import OndeviceError
    from ondevice.export.keras_files import screen_keras_file
    from ondevice.runtime import Classifier, load

FOLDER = Path(sys.argv[1])
MODELS = [path.read_bytes() for path in sorted(FOLDER.glob("*-int8-custom.*"))]
KERAS = (FOLDER / "sgnn.keras").read_bytes()
SCRATCH = FOLDER / "fuzzed"
VALUES = [None, True, 0, -1, 1, 2**31, 10**400, 0.5, float("nan"), float("inf"), "", "\ud800\x1b["]
VALUES += ["classifier", "corrector", "builtin", "custom", "function", "keras.ops"]
TEXT = "waht is the waether " * 20


def any_json(source, depth=0):
    kind, size = source.ConsumeIntInRange(0, 5), source.ConsumeIntInRange(0, 3)
    if kind == 3:
        return source.ConsumeUnicode(8)
    if kind == 4 and depth < 3:
        return [any_json(source, depth + 1) for _ in range(size)]
    if kind == 5 and depth < 3:
        return {source.ConsumeUnicode(3): any_json(source, depth + 1) for _ in range(size)}
    return source.PickValueInList(VALUES)


def edit(source, document, other_keys=()):
    """Replaces or removes one value, at any depth."""
    keys = [*document, *other_keys] if isinstance(document, dict) else list(range(len(document)))
    key, choice = source.PickValueInList(keys), source.ConsumeIntInRange(0, 3)
    if key in other_keys or choice == 0:
        document[key] = any_json(source)
    elif isinstance(document[key], dict | list) and document[key]:
        edit(source, document[key])
    else:
        del document[key]


def with_other_bytes(source, content):
    for _ in range(source.ConsumeIntInRange(1, 3)):
        # The structure of all three formats is at their ends.
        at = source.ConsumeIntInRange(-2000, 2000) % max(len(content), 1)
        new = source.ConsumeBytes(source.ConsumeIntInRange(0, 8))
        content = content[:at] + new + content[at + source.PickValueInList([len(new), 0, 10**6]) :]
    return content


def with_other_metadata(source, content):
    """The entry keeps its length and loses its own checksum, so that the change gets through."""
    start = content.index(b'{"format_version"')
    entry, size = json.JSONDecoder().raw_decode(content[start:].decode("latin-1"))
    del entry["entry_crc32"], entry["operators"]
    for _ in range(source.ConsumeIntInRange(1, 2)):
        edit(source, entry, ("bytes", "format"))
    text = json.dumps(entry, separators=(",", ":")).encode()
    return content[:start] + text.ljust(size)[:size] + content[start + size :]


def with_other_config(source):
    config, out = json.loads(zipfile.ZipFile(io.BytesIO(KERAS)).read("config.json")), io.BytesIO()
    edit(source, config)
    with zipfile.ZipFile(out, "w") as archive:
        archive.writestr("config.json", json.dumps(config))
    return out.getvalue()


def use(path):
    with contextlib.redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")):
        inspect_command.callback(path, as_json=False)
    model = load(path)
    if isinstance(model, Classifier):
        answer = model.predict(TEXT)
        assert 0 <= answer.score <= 1
        assert answer.sure == (answer.score >= float(model.threshold))
        answer.label.encode()
    else:
        assert len(model.correct(TEXT).split()) >= len(TEXT.split())


def test_one_input(data):
    source = atheris.FuzzedDataProvider(data)
    kind, model = source.ConsumeIntInRange(0, 4), source.PickValueInList(MODELS)
    makers = [
        lambda: with_other_metadata(source, model),
        lambda: with_other_bytes(source, model),
        lambda: data,
        lambda: with_other_bytes(source, KERAS),
        lambda: with_other_config(source),
    ]
    SCRATCH.write_bytes(makers[kind]())
    with contextlib.suppress(OndeviceError):
        (use if kind < 3 else screen_keras_file)(SCRATCH)


if __name__ == "__main__":
    atheris.Setup([sys.argv[0], *sys.argv[2:]], atheris.instrument_func(test_one_input))
    atheris.Fuzz()
