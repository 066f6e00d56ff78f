"""The command line behaves the same on every platform."""

import csv
import json
import subprocess

import ondevice

TEXTS = ["play some jazz", "żółć 天気 💡", "*", "%PATH% ~ $HOME", "model.onn?"]
TABLE = "text,label\r\n" + "".join(f"{text},Łódź\r\n" for text in TEXTS)


def test_texts_stay_texts_as_arguments_and_through_a_pipe(run):
    expected = [found.score for found in ondevice.load("model.onnx").predict_batch(TEXTS)]
    piped = run("predict", "model.onnx", "--json", stdin="\r\n".join(TEXTS).encode("utf-16"))
    assert [json.loads(line)["score"] for line in piped.splitlines()] == expected
    assert run("predict", "model.onnx", "--json", *TEXTS) == piped


def test_the_bundled_corrector(run):
    assert run("correct", "waht is the waether 💡") == "what is the weather 💡\n"


def test_bundles_have_their_sources_and_the_labels_as_constants(run, folder):
    for platform in ("android", "c", "swift"):
        run("bundle", "model.onnx", "--for", platform, "--out", platform)
    assert "BUNDLED_LABEL_天気" in (folder / "c/bundled.h").read_text("utf-8")
    assert b"od_floats_avx2" in (folder / "android/ondevice.c").read_bytes()
    assert (folder / "android/src/main/java/ondevice/android/Classifier.java").exists()
    assert (folder / "swift/Sources/Ondevice/Classifier.swift").exists()


def test_results_are_utf8_when_redirected(run):
    assert "天気" in run("inspect", "model.onnx")


def test_a_table_from_standard_input(run, folder):
    run("predict", "model.onnx", "--input", "-", "--output", "a.csv", stdin=TABLE.encode())
    with (folder / "a.csv").open(encoding="utf-8-sig", newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == TEXTS
    with (folder / "a.csv").open("rb") as file:
        said = run(
            "predict", "model.onnx", "--input", "-", "--output", "a.csv", stdin=file, status=2
        )
        assert "in use" in said
        run("split", "-", "--out", ".", "--dev", 0, "--test", 0, "--label-column", 2, stdin=file)
    assert (folder / "train.csv").read_bytes() == TABLE.replace("\r", "").encode("utf-8-sig")
    assert not list(folder.glob(".*"))


def test_a_reader_that_leaves_early_is_no_error(program, folder):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*program, "predict", "model.onnx"], **pipes) as process:
        process.stdout.close()
        process.stdin.write(b"play some jazz\n")
        process.stdin.close()
        assert process.stderr.read() == b""


def test_a_folder_of_classes_is_read_in_one_order(folder):
    for name in ("apple/b.txt", "Banana/a.txt", "apple/C.txt"):
        (path := folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(path.stem, "utf-8")
    made = ondevice.split("data", "parts", dev=0, test=0)
    assert made.train.read_bytes() == b"text,label\na,Banana\nC,apple\nb,apple\n"
