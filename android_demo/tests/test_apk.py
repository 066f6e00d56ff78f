"""The APK is one that Android would install. DexTest.java checks its code."""

import re
import struct
import subprocess
import sys
import zipfile

import pytest
from built import ABIS, APK, BUILD, CASES, HOME, run

import ondevice

PAGE = 16384


def test_the_signature_holds_and_covers_the_models(tmp_path):
    report = run("apksigner", "verify", "--verbose", "--print-certs", APK).decode()
    assert "(APK Signature Scheme v2): true" in report
    assert "CN=Android Debug" in report

    changed = tmp_path / "changed.apk"
    changed.write_bytes(APK.read_bytes().replace(b'"weather"', b'"whether"'))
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
        "targetSdkVersion:'35'",
        "application-debuggable",
        "native-code: 'arm64-v8a' 'x86_64'",
    ):
        assert expected in facts
    assert "permission" not in facts
    # Android 12 installs no launcher activity that leaves this unsaid.
    tree = run("aapt", "dump", "xmltree", APK, "AndroidManifest.xml").decode()
    assert re.search(r"android:exported\S*=\(type 0x12\)0xffffffff", tree)


@pytest.mark.parametrize(
    "name",
    [
        "assets/classifier.tflite",
        "assets/corrector.tflite",
        "resources.arsc",
        *(f"lib/{abi}/lib{x}.so" for abi in ABIS for x in ("ondevice_ops", "tensorflowlite_jni")),
    ],
)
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


@pytest.mark.parametrize("abi", ABIS)
def test_the_ops_suit_16_kb_pages_and_need_only_libc(abi, tmp_path):
    with zipfile.ZipFile(BUILD / "ondevice-ops.aar") as aar:
        library = aar.extract(f"jni/{abi}/libondevice_ops.so", tmp_path)
    elf = run("readelf", "--wide", "--segments", "--dynamic", library).decode()
    assert set(re.findall(r"^ *LOAD .* (0x\w+)$", elf, re.MULTILINE)) == {hex(PAGE)}
    assert re.findall(r"NEEDED.*\[(.*)\]", elf) == ["libc.so"]
    assert "TEXTREL" not in elf


def test_a_users_model_goes_in_with_one_command(tmp_path):
    mine = tmp_path / "my `models` & 'more'"
    mine.mkdir()
    (mine / "model.tflite").write_bytes((CASES / "multi-label-builtin.tflite").read_bytes())
    corrector = CASES / "corrector-custom.tflite"
    # Only so that the other tests keep their APK.
    aside = (f"{name}={tmp_path / name}" for name in ("APK", "STAGE", "ASSETS"))
    run("make", "-C", HOME, "apk", f"MODEL={mine}", f"CORRECTOR={corrector}", *aside)
    with zipfile.ZipFile(tmp_path / "APK") as apk:
        assert ondevice.inspect(apk.extract("assets/classifier.tflite", tmp_path))["multi_label"]
        assert apk.read("assets/corrector.tflite") == corrector.read_bytes()


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("classifier-builtin.onnx", "Give the .tflite or .keras file"),
        ("corrector-builtin.tflite", "is a corrector, not a classifier"),
        ("absent.tflite", "Check the path"),
    ],
)
def test_a_wrong_model_is_refused_and_the_last_one_stays(name, cause, tmp_path):
    (tmp_path / "classifier.tflite").write_text("earlier")
    command = [sys.executable, HOME / "tools/assets.py", CASES / name, BUILD / "english.tflite"]
    done = subprocess.run([*command, tmp_path], capture_output=True, text=True)
    assert done.returncode == 2
    assert cause in done.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
