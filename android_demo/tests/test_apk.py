"""The APK is one that Android would install. DexTest.java checks its code."""

import re
import struct
import subprocess
import sys
import zipfile

import pytest
from built import ABIS, APK, BUILD, CASES, HOME, RELEASED, run

import ondevice

PAGE = 16384


def test_the_signature_holds_and_covers_the_engine(tmp_path):
    report = run("apksigner", "verify", "--verbose", "--print-certs", APK).decode()
    assert "(APK Signature Scheme v2): true" in report
    assert "CN=Android Debug" in report

    changed = tmp_path / "changed.apk"
    changed.write_bytes(APK.read_bytes().replace(b"ondevice_open", b"ondevice_nope"))
    assert (
        b"digest mismatch"
        in subprocess.run(["apksigner", "verify", changed], capture_output=True).stderr.lower()
    )


def test_the_manifest_has_a_launcher_and_no_permission():
    facts = run("aapt", "dump", "badging", APK).decode()
    for expected in (
        "package: name='ondevice.demo'",
        "launchable-activity: name='ondevice.demo.MainActivity'",
        "sdkVersion:'24'",
        "targetSdkVersion:'36'",
        "application-debuggable",
        "native-code: 'arm64-v8a' 'armeabi-v7a' 'x86_64'",
    ):
        assert expected in facts
    assert "permission" not in facts
    # Android 12 installs no launcher activity that leaves this unsaid.
    tree = run("aapt", "dump", "xmltree", APK, "AndroidManifest.xml").decode()
    assert re.search(r"android:exported\S*=\(type 0x12\)0xffffffff", tree)


def test_the_apk_has_only_the_engine_and_is_small():
    with zipfile.ZipFile(APK) as apk:
        native = {name: apk.getinfo(name).file_size for name in apk.namelist() if "lib/" in name}
        java = apk.getinfo("classes.dex").compress_size
    assert set(native) == {f"lib/{abi}/libondevice.so" for abi in ABIS}
    assert native["lib/arm64-v8a/libondevice.so"] <= 160_000
    assert max(native.values()) + java <= 200_000
    # This APK's classifier is tiny, so it leaves room for one that `ondevice train` sizes.
    assert APK.stat().st_size + 300_000 < 3_000_000


@pytest.mark.parametrize("name", ["resources.arsc", *(f"lib/{abi}/libondevice.so" for abi in ABIS)])
def test_what_is_mapped_is_uncompressed_and_aligned(name):
    with zipfile.ZipFile(APK) as apk:
        entry = apk.getinfo(name)
    lengths = struct.unpack_from("<HH", APK.read_bytes(), entry.header_offset + 26)
    assert entry.compress_type == zipfile.ZIP_STORED
    assert (entry.header_offset + 30 + sum(lengths)) % PAGE == 0


def test_androids_own_verifier_accepts_the_dex(tmp_path):
    with zipfile.ZipFile(APK) as apk:
        code = run("dexdump", "-d", apk.extract("classes.dex", tmp_path))
    assert b"invoke-virtual" in code
    assert not re.search(rb"invoke-(custom|polymorphic)", code)


@pytest.mark.parametrize(
    ("aar", "name", "needed"),
    [
        *(("ondevice", f"{abi}/libondevice.so", ["libm.so", "libc.so"]) for abi in ABIS),
        *(
            ("ondevice-ops", f"{abi}/libondevice_ops.so", ["libc.so"])
            for abi in ABIS
            if "64" in abi
        ),
    ],
)
def test_native_code_suits_16_kb_pages_and_needs_only_androids_own(aar, name, needed, tmp_path):
    with zipfile.ZipFile(BUILD / f"{aar}.aar") as archive:
        library = archive.extract(f"jni/{name}", tmp_path)
    elf = run("readelf", "--wide", "--segments", "--dynamic", "--dyn-syms", library).decode()
    assert set(re.findall(r"^ *LOAD .* (0x\w+)$", elf, re.MULTILINE)) == {hex(PAGE)}
    assert re.findall(r"NEEDED.*\[(.*)\]", elf) == needed
    assert "TEXTREL" not in elf
    assert "__aeabi" not in elf  # Android keeps most of these private.
    # The loader protects whole pages up to this end, which must be mapped and hold nothing else.
    ends = {
        kind: int(start, 16) + int(size, 16)
        for kind, start, size in re.findall(r"(LOAD|GNU_RELRO) +\w+ (\w+) \w+ \w+ (\w+)", elf)
    }
    assert ends["GNU_RELRO"] % PAGE == 0
    assert ends["GNU_RELRO"] <= ends["LOAD"]


def build_apk(folder, model, corrector):
    """Apart, so that the other tests keep theirs."""
    aside = (f"{name}={folder / name}" for name in ("APK", "STAGE", "ASSETS"))
    run("make", "-C", HOME, "apk", f"MODEL={model}", f"CORRECTOR={corrector}", *aside)
    return zipfile.ZipFile(folder / "APK")


def test_a_model_that_the_engine_cannot_run_goes_in_with_tflite(tmp_path):
    mine = tmp_path / "my `models` & 'more'"
    mine.mkdir()
    (mine / "model.tflite").write_bytes((RELEASED / "multi-int8-custom.tflite").read_bytes())
    corrector = (CASES / "corrector.onnx").resolve()
    with build_apk(tmp_path, mine, corrector) as apk:
        assert ondevice.inspect(apk.extract("assets/classifier.model", tmp_path))["multi_label"]
        assert apk.read("assets/corrector.model") == corrector.read_bytes()
        assert b"Londevice/android/TfliteSession;" in apk.read("classes.dex")
        for name in ("ondevice", "ondevice_ops", "tensorflowlite_jni"):
            assert f"lib/arm64-v8a/lib{name}.so" in apk.namelist()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("0.3.0-conv-int8-builtin.onnx", "Give the .tflite or .keras file"),
        ("corrector.onnx", "is a corrector, not a classifier"),
        ("absent.tflite", "Check the path"),
    ],
)
def test_a_wrong_model_is_refused_and_the_last_one_stays(name, cause, tmp_path):
    (tmp_path / "classifier.model").write_text("earlier")
    command = [sys.executable, HOME / "tools/assets.py", CASES / name, CASES / "corrector.onnx"]
    done = subprocess.run([*command, tmp_path], capture_output=True, text=True)
    assert done.returncode == 2
    assert cause in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
