"""Short seeded runs of the fuzzers. `make fuzz` gives each some minutes and a fresh seed."""

import os
import random
import re
import resource
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import pytest
from engine_builds import compile_engine, random_corrector, random_files, without_engine_checksum
from released_files import unpack

from ondevice.ops import GRAMS_OP, PROJECTION_OP, SEARCH_OP, tables

pytestmark = pytest.mark.slow

HERE = Path(__file__).parent
OPS = HERE.parents[1] / "ondevice" / "ops"
FINDINGS = HERE.parents[1] / "build" / "fuzz"
RUNTIMES = ("onnxruntime", "tflite", "tensorflow")


def run_apart(command):
    """Linux starts a program's peak memory at that of the process which it replaces, and libFuzzer
    would hold pytest's peak against its limit. A small shell forks the command in between."""
    return subprocess.run(["sh", "-c", '"$@"; exit', "sh", *command], capture_output=True)


def test_a_fuzzer_is_charged_with_its_own_memory_alone():
    peak = "import resource; print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)"
    done = run_apart([sys.executable, "-c", f"{peak}; raise SystemExit(7)"])
    assert int(done.stdout) < resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 4
    assert done.returncode == 7


def fuzz(command, corpus, runs, longest=2048):
    seconds = os.environ.get("ONDEVICE_FUZZ_SECONDS")
    options = [f"-max_total_time={seconds}"] if seconds else ["-seed=1", f"-runs={runs}"]
    options += ["-timeout=30", f"-max_len={longest}", f"-artifact_prefix={FINDINGS}/"]
    FINDINGS.mkdir(parents=True, exist_ok=True)
    done = run_apart([*command, *options, corpus])
    said, log = done.stdout.decode(errors="replace"), done.stderr.decode(errors="replace")
    if done.returncode:
        pytest.fail(said[-3000:] + re.sub(r"(?m)^(INFO:|#\d+\t|\tNEW_FUNC).*\n", "", log)[:6000])
    print(*re.findall(r".*DONE.*|Done \d+ runs.*", log), sep="\n")
    return said


def tensor(shape, pattern):
    return struct.pack(f"<B{len(shape)}HB", len(shape), *shape, len(pattern) - 1) + pattern


def ints(*values):
    return struct.pack(f"<{len(values)}i", *values)


def valid_calls():
    """For each op, in the order of ops.c, inputs that pass all its checks."""
    text = "don't wörry 今天 👍🏽 internationalisations! ".encode() + b"\xff\0"
    projections = [
        [tensor((2, 150), text), tensor((6,), ints(bits, per_word, 4096, 256, 2, per_word))]
        for bits, per_word in ((1120, 1), (33, 0))
    ]
    search = [
        tensor((2, 512), struct.pack("<3f", 0, 7, 900)),
        tensor((192, 8), bytes(range(61))),
        tensor((2, 16), ints(3, 1, 20, 0, 5)),
        tensor((12,), bytes([3, 1, 18, 20])),
        tensor((3,), ints(4, 7, 12)),
        tensor((3,), bytes([4, 35, 5])),
        tensor((1,), ints(28)),
    ]
    grams = [
        [tensor((2, 150), text), tensor((len(s),), ints(*s)), tensor((999,), bytes(range(97)))]
        for s in ((4096, 256, 2, 0, 3, 1), (4096, 256, 2, 3))
    ]
    return {PROJECTION_OP: projections, SEARCH_OP: [search], GRAMS_OP: grams}


def test_the_kernels_and_adapters(tmp_path):
    clang = shutil.which("clang") or shutil.which("clang-14")
    assert clang, "libFuzzer needs clang: on Debian, install clang and libclang-rt-dev"
    (tmp_path / "tables.h").write_text(tables.header())
    sources = [HERE / "ops_fuzzer.c", *HERE.glob("in_*.c")]
    sources += [*(p for p in OPS.glob("*.c") if p.stem != "tensorflow_adapter")]
    flags = ["-O1", "-g1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    flags += ["-DOD_PORTABLE", "-I", OPS, "-I", tmp_path]
    subprocess.run([clang, *flags, *sources, "-o", tmp_path / "fuzzer"], check=True)

    (corpus := tmp_path / "corpus").mkdir()
    for op, calls in enumerate(valid_calls().values()):
        for runtime in range(len(RUNTIMES)):
            for number, inputs in enumerate(calls):
                seed = bytes([op, runtime]) + b"".join(inputs) + bytes(16)
                (corpus / f"{op}-{runtime}-{number}").write_bytes(seed)
    said = fuzz([tmp_path / "fuzzer"], corpus, runs=5000)
    assert len(valid_calls()) == (OPS / "ops.c").read_text().count("&od_")
    expected = {f"{op} ran in {runtime}" for op in valid_calls() for runtime in RUNTIMES}
    assert set(said.splitlines()) == expected - {f"{SEARCH_OP} ran in tensorflow"}


def test_the_engine(tmp_path):
    """The files' checksums are off, so that every change reaches the code behind them."""
    flags = ["-O1", "-g1", "-fsanitize=fuzzer,address,undefined", "-fno-sanitize-recover=all"]
    fuzzer = compile_engine("clang", flags, HERE / "engine_fuzzer.c", tmp_path)
    (corpus := tmp_path / "corpus").mkdir()
    for path in random_files(corpus, tiny=True):
        path.write_bytes(without_engine_checksum(path.read_bytes()))
    longest = max(path.stat().st_size for path in corpus.iterdir())
    said = fuzz([fuzzer, f"-dict={HERE / 'engine.dict'}"], corpus, runs=6000, longest=longest)
    assert set(said.split()) == {"ok", "foreign", "damaged", "unsupported", "slot", "value"}
    (corpus := tmp_path / "correctors").mkdir()
    path = random_corrector(corpus / "corrector.onnx")
    path.write_bytes(without_engine_checksum(path.read_bytes()))
    assert "corrector" in fuzz([fuzzer], corpus, runs=50, longest=path.stat().st_size)


def test_the_model_loader(tmp_path):
    (corpus := tmp_path / "corpus").mkdir()
    for seed in range(200):
        (corpus / str(seed)).write_bytes(random.Random(seed).randbytes(64))
    fuzz([sys.executable, HERE / "loader_fuzzer.py", unpack(tmp_path)], corpus, runs=2000)
