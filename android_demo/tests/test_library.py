"""The AAR in a user's app: shrunk, with parts missing, and from Kotlin."""

import os
import re
import subprocess
import zipfile

import pytest
from built import BUILD, CASES, HOME, run

JAVA = ("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
TOOLS = BUILD / "jars/test"
ANDROID = BUILD / "jars/build/org.robolectric.android-all.jar"
ONNXRUNTIME = BUILD / "jars/build/com.microsoft.onnxruntime.onnxruntime.jar"
TFLITE = [BUILD / f"tflite/{part}/classes.jar" for part in ("api", "runtime")]
APP = BUILD / "tests/jvm"


@pytest.fixture(scope="module")
def aar(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aar")
    with zipfile.ZipFile(BUILD / "ondevice.aar") as archive:
        archive.extractall(folder)
    return folder


def joined(*paths):
    return os.pathsep.join(map(str, paths))


def answers(classpath, flavours, *options):
    files = (CASES / f"classifier-{flavour}" for flavour in flavours)
    app = ("-cp", joined(*classpath, ANDROID), "ondevice.user.UserApp")
    return run(*JAVA, *options, *app, *files).decode().splitlines()


def test_the_aar_has_no_native_code(aar):
    assert {path.name for path in aar.iterdir()} == {
        "AndroidManifest.xml",
        "R.txt",
        "classes.jar",
        "proguard.txt",
    }
    assert 'package="ondevice.android"' in (aar / "AndroidManifest.xml").read_text()


def test_builtin_files_need_only_tflite_and_the_rest_says_what_it_needs(aar):
    builtin, custom, onnx = answers(
        [APP, aar / "classes.jar", *TFLITE],
        ["builtin.tflite", "custom.tflite", "builtin.onnx"],
        f"-Djava.library.path={BUILD / 'tflite/runtime/jni/x86_64'}",
    )
    assert builtin == "weather"
    assert "needs ondevice-ops.aar" in custom
    assert "Add the dependency com.microsoft.onnxruntime:onnxruntime-android" in onnx


def test_onnx_files_need_no_tflite(aar):
    *onnx, tflite = answers(
        [APP, aar / "classes.jar", ONNXRUNTIME], ["builtin.onnx", "custom.onnx", "builtin.tflite"]
    )
    assert onnx == ["weather", "weather"]
    assert "Add the dependency com.google.ai.edge.litert:litert" in tflite


def test_the_keep_rules_survive_shrinking_and_renaming(aar, tmp_path):
    shrunk, natives = tmp_path / "shrunk.jar", tmp_path / "natives"
    with zipfile.ZipFile(ONNXRUNTIME) as jar:
        jar.extractall(natives, [name for name in jar.namelist() if "/linux-x64/" in name])
    inputs = [f"{APP}(ondevice/user/**)", f"{ONNXRUNTIME}(ai/onnxruntime/**.class)"]
    inputs += [f"{jar}(**.class)" for jar in (aar / "classes.jar", *TFLITE)]
    run(
        *(*JAVA, "-cp", TOOLS / "*", "proguard.ProGuard", f"@{aar / 'proguard.txt'}"),
        *("-injars", joined(*inputs), "-outjars", shrunk, "-dontoptimize", "-dontwarn android.**"),
        "-libraryjars <java.home>/jmods/java.base.jmod(java/*/*)",
        "-ignorewarnings -keep class **.UserApp { public static void main(...); }",
    )
    with zipfile.ZipFile(shrunk) as jar:
        assert "ondevice/android/Classifier.class" not in jar.namelist()
    flavours = ["builtin.tflite", "custom.tflite", "builtin.onnx", "custom.onnx"]
    assert answers([shrunk, natives], flavours) == ["weather"] * 4


def test_the_manuals_kotlin_compiles_and_null_does_not(aar, tmp_path):
    page = (HOME.parent / "docs/android.md").read_text("utf-8")
    blocks = re.findall(r"```kotlin\n(.*?)```", page, re.DOTALL)
    code = "\n".join(block for block in blocks if "dependencies {" not in block)
    assert "classify(" in code
    (tmp_path / "Manual.kt").write_text(
        "import ondevice.android.*\n"
        f"fun manual(context: android.content.Context, box: android.widget.EditText) {{\n{code}}}\n"
    )
    (tmp_path / "Null.kt").write_text("fun f(c: ondevice.android.Classifier) = c.classify(null)\n")
    classpath = joined(
        aar / "classes.jar", ANDROID, TOOLS / "org.jetbrains.kotlin.kotlin-stdlib.jar"
    )
    compiler = (*JAVA, "-cp", TOOLS / "*", "org.jetbrains.kotlin.cli.jvm.K2JVMCompiler")
    done = subprocess.run(
        [
            *compiler,
            "-no-stdlib",
            "-no-reflect",
            "-cp",
            classpath,
            "-d",
            tmp_path / "out",
            tmp_path,
        ],
        capture_output=True,
        text=True,
    )
    assert re.findall(r"(\w+\.kt):\S+ error", done.stderr) == ["Null.kt"], done.stderr
