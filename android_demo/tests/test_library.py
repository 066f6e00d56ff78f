"""The AAR in a user's app: shrunk, with parts missing, and from Kotlin."""

import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest
from built import ABIS, BUILD, CASES, HOME, RELEASED, run

import ondevice

JAVA = ("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC")
TOOLS = BUILD / "jars/test"
ANDROID = BUILD / "jars/build/org.robolectric.android-all.jar"
ONNXRUNTIME = BUILD / "jars/build/com.microsoft.onnxruntime.onnxruntime.jar"
TFLITE = [BUILD / f"tflite/{part}/classes.jar" for part in ("api", "runtime")]
APP = BUILD / "tests/jvm"
NEW = [
    CASES / name for name in ("conv-int8-custom.tflite", "conv-int8-custom.onnx", "corrector.onnx")
]
WITH_SLOTS = CASES / "multi-int8-builtin.tflite"
ON_ENGINE = ["9 classes on ENGINE", "9 classes on ENGINE", "a question"]
ON_STOCK = "8 classes on STOCK"


@pytest.fixture(scope="module")
def aar(tmp_path_factory):
    folder = tmp_path_factory.mktemp("aar")
    with zipfile.ZipFile(BUILD / "ondevice.aar") as archive:
        archive.extractall(folder)
    return folder


@pytest.fixture(scope="module")
def bundled(aar, tmp_path_factory):
    """A bundle, with the class that it has written for its models compiled into `classes`."""
    folder = tmp_path_factory.mktemp("bundle")
    ondevice.bundle(WITH_SLOTS, folder, platform="android", corrector="english")
    sources = (folder / "src/main/java/ondevice/android/Bundled.java", HOME / "tests/Names.java")
    options = ("-encoding", "UTF-8", "-proc:none", "-cp", joined(aar / "classes.jar", ANDROID))
    run("javac", *options, "-d", folder / "classes", *sources)
    return folder


def joined(*paths):
    return os.pathsep.join(map(str, paths))


def old(*flavours):
    return [RELEASED / f"conv-int8-{flavour}" for flavour in flavours]


def answers(classpath, files, *options):
    app = ("-cp", joined(*classpath, ANDROID), "ondevice.user.UserApp")
    return run(*JAVA, *options, *app, *files).decode().splitlines()


def test_the_aar_has_the_engine_and_asks_for_nothing(aar):
    assert {str(path.relative_to(aar)) for path in aar.rglob("*.*")} == {
        "AndroidManifest.xml",
        "R.txt",
        "classes.jar",
        "proguard.txt",
        *(f"jni/{abi}/libondevice.so" for abi in ABIS),
    }
    manifest = (aar / "AndroidManifest.xml").read_text()
    assert 'package="ondevice.android"' in manifest
    assert "permission" not in manifest


def test_the_aar_alone_runs_new_files_and_says_what_old_ones_need(aar):
    *new, tflite, onnx = answers(
        [APP, aar / "classes.jar"],
        [*NEW, *old("custom.tflite", "builtin.onnx")],
        f"-Djava.library.path={aar / 'jni/x86_64'}",
        "-Xcheck:jni",  # Its warnings would be among the answers.
    )
    assert new == ON_ENGINE
    litert = re.search(r"LITERT=(.*)", (HOME / "gradle.properties").read_text())[1]
    assert f"export its model.keras again. Or add the dependency {litert}," in tflite
    assert "Or add the dependency com.microsoft.onnxruntime:onnxruntime-android" in onnx
    for path in (HOME.parent / "docs/android.md", HOME / "library/build.gradle.kts"):
        assert f'"{litert}"' in path.read_text("utf-8")


def test_builtin_files_need_only_tflite_and_the_rest_says_what_it_needs(aar):
    """Without the engine, as on a processor that it is not built for."""
    builtin, new, custom, onnx = answers(
        [APP, aar / "classes.jar", *TFLITE],
        [*old("builtin.tflite"), CASES / "conv-int8-builtin.tflite", *old("custom.tflite"), NEW[2]],
        f"-Djava.library.path={BUILD / 'tflite/runtime/jni/x86_64'}",
    )
    assert (builtin, new) == (ON_STOCK, "9 classes on STOCK")
    assert "needs ondevice-ops.aar" in custom
    assert "no libondevice.so for this device" in onnx


def test_a_bundles_constants_are_the_models_names_and_its_assets_are_there(aar, bundled):
    classpath = joined(bundled / "classes", aar / "classes.jar", ANDROID)
    said = run(*JAVA, "-cp", classpath, "Names").decode()
    facts = ondevice.inspect(WITH_SLOTS)
    values = dict.fromkeys(row[1] for row in facts["slot_values"])
    assert said.split() == [
        name.encode().hex() for name in (*facts["labels"], *facts["slots"], *values)
    ]
    code = (bundled / "src/main/java/ondevice/android/Bundled.java").read_text("utf-8")
    loaders = re.findall(r'(\w+)\.fromAsset\(context, "(.*)"', code)
    kinds = [ondevice.inspect(bundled / "src/main/assets" / path)["kind"] for _, path in loaders]
    assert [kind.lower() for kind, _ in loaders] == kinds == ["classifier", "corrector"]


def test_onnx_files_need_no_tflite(aar):
    files = old("builtin.onnx", "custom.onnx")
    assert answers([APP, aar / "classes.jar", ONNXRUNTIME], files) == [ON_STOCK] * 2


@pytest.mark.parametrize(
    ("project", "module", "name"),
    [("build/ondevice", "library", "ondevice"), ("ops", "ops", "ondevice_ops")],
)
def test_gradles_cmake_builds_the_same_library(project, module, name, tmp_path):
    """For this machine, and unoptimized, which is quicker."""
    headers = Path(shutil.which("javac")).resolve().parents[1] / "include"
    run(
        *("cmake", "-S", HOME / project, "-B", tmp_path, "-DCMAKE_C_COMPILER=clang"),
        f"-DCMAKE_C_FLAGS=-I{headers} -I{headers / 'linux'}",
    )
    run("cmake", "--build", tmp_path, env={**os.environ, "CCC_OVERRIDE_OPTIONS": "#O0"})

    def exported(folder):
        symbols = run("nm", "--dynamic", "--defined-only", folder / f"lib{name}.so").decode()
        return re.findall(r" T (\w+)", symbols)

    assert exported(tmp_path) == exported(BUILD / module / "jni/x86_64") != []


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
    files = [*NEW, *old("builtin.tflite", "custom.tflite", "builtin.onnx", "custom.onnx")]
    assert answers([shrunk, natives], files) == [*ON_ENGINE, *[ON_STOCK] * 4]


def test_the_manuals_kotlin_compiles_and_null_does_not(aar, bundled, tmp_path):
    page = (HOME.parent / "docs/android.md").read_text("utf-8")
    blocks = re.findall(r"```kotlin\n(.*?)```", page, re.DOTALL)
    code = "\n".join(block for block in blocks if "apply(from" not in block)
    assert "classify(" in code
    # Programs that follow the manual of 0.3.0 still compile.
    code += f"\nrun {{\n{(HOME / 'tests/manual-0.3.0.kts').read_text('utf-8')}}}"
    (tmp_path / "Manual.kt").write_text(
        "import ondevice.android.*\n"
        f"fun manual(context: android.content.Context, box: android.widget.EditText) {{\n{code}}}\n"
    )
    (tmp_path / "Null.kt").write_text("fun f(c: ondevice.android.Classifier) = c.classify(null)\n")
    (tmp_path / "Value.kt").write_text("fun g(s: ondevice.android.Slot) = s.value.length\n")
    classpath = joined(
        bundled / "classes",
        aar / "classes.jar",
        ANDROID,
        TOOLS / "org.jetbrains.kotlin.kotlin-stdlib.jar",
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
    refused = re.findall(r"(\w+\.kt):\S+ error", done.stderr)
    assert sorted(refused) == ["Null.kt", "Value.kt"], done.stderr
