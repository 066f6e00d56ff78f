import json
import subprocess
import sys
import zipfile

import keras
import onnx
import pytest

import ondevice
from ondevice.cli import sweep
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS


def refusal(result):
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


def test_train_then_export_then_predict(cli, tmp_path):
    small = ["--model", "sgnn", "--epochs", 8, "--bits", 980]
    result = cli("train", INTENTS, "--dev", INTENTS, "--out", tmp_path, *small)
    assert result.exit_code == 0
    assert "training 100%" in result.stderr
    assert "after 8 epochs" in result.stdout
    assert sorted(p.name for p in tmp_path.iterdir()) == [
        "model.keras",
        "model.onnx",
        "model.tflite",
    ]
    out = tmp_path / "new" / "small.tflite"
    result = cli(
        "export", tmp_path / "model.keras", "--out", out, "--quantize", "int4", "--ops", "custom"
    )
    assert "int4, needs TFLite 2.14 or later with our op" in result.stdout
    assert cli("predict", out, "will it rain tomorow").stdout.startswith("weather\t0.")


def test_predict_gives_one_line_for_each_line(cli, trained):
    texts = ["play jazz", "", "a\rb\u2028c\x0bd", "cafe " * 30_000, "wake me up"]
    stdin = "\r\n".join(texts).encode().replace(b"jazz", b"ja\xffzz")
    lines = cli("predict", trained.onnx, "--json", stdin=stdin).stdout.splitlines()
    expected = ondevice.load(trained.onnx).predict_batch(texts)
    assert [json.loads(line) for line in lines] == [
        {"label": found.label, "score": found.score, "sure": found.sure} for found in expected
    ]
    assert cli("predict", trained.onnx, stdin="").stdout == ""


def test_only_a_terminal_is_told_that_an_answer_is_not_sure(cli, terminal, trained):
    model = ondevice.load(trained.onnx)
    best = max((row.text for row in read_examples(INTENTS)), key=lambda t: model.predict(t).score)
    command = "predict", trained.onnx, best, "zzqx"
    sure, unsure = model.predict_batch(command[2:])
    assert (sure.sure, unsure.sure) == (True, False)
    lines = [f"{found.label}\t{found.score:.4f}" for found in (sure, unsure)]
    assert cli(*command).stdout.splitlines() == lines
    assert terminal(*command).splitlines() == [lines[0], f"{lines[1]}\t(not sure)"]
    assert terminal(*command, "--threshold", sure.score).splitlines() == [lines[0], "(not sure)"]


def test_predict_answers_before_its_input_ends(trained):
    command = [sys.executable, "-m", "ondevice", "predict", trained.onnx]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as run:
        run.stdin.write(b"will it rain tomorrow\n")
        assert run.stdout.readline().startswith(b"weather\t")
        run.terminate()
        assert run.wait() == 143


def test_a_files_name_in_place_of_a_text_gets_a_warning(cli, trained):
    for command in (["predict", trained.onnx], ["correct"]):
        assert "is taken as a text" in cli(*command, INTENTS).stderr
        assert cli(*command, "open absent.csv", ".", "so long. " * 50).stderr == ""


def test_help_is_easy_to_find_and_true(cli):
    assert "Did you mean 'train'?" in refusal(cli("trian"))
    assert "sentence of the data.\n" in cli("evaluate", "-h").stdout
    assert cli("--version").stdout.endswith(f" {ondevice.__version__}\n")


def test_help_that_is_written_out_follows_the_code():
    helps = {option.name: option.help for option in sweep.command.params[1:]}
    for name in ("bits", "widths", "quantize"):
        defaults = " and ".join(map(str, ondevice.sweep.__kwdefaults__[name]))
        assert helps[name].endswith(f"[default: {defaults}]")


def test_completion_knows_the_names_that_are_not_yet_imported():
    program = "import ondevice; print(*dir(ondevice))"
    assert {b"load", b"train"} <= set(
        subprocess.check_output([sys.executable, "-c", program]).split()
    )


def test_inspect(cli, trained):
    facts = json.loads(cli("inspect", trained.tflite, "--json").stdout)
    assert facts["labels"] == list(trained.labels)
    assert (facts["format_version"], facts["kind"], facts["ops"]) == (1, "classifier", "builtin")
    assert (facts["multi_label"], facts["data_sha256"]) == (False, None)
    assert 1 / 8 < facts["threshold"] < 1
    assert 0.85 < sum(facts["bytes_by_part"].values()) / trained.tflite.stat().st_size < 1
    shown = cli("inspect", trained.tflite).stdout
    for fact in ("alarm, calendar", "encoder", "FULLY_CONNECTED", "TFLite 2.14"):
        assert fact in shown


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (None, [], "does not exist. Check the path"),
        ("", [], "is empty. Give a table"),
        ("text,label\na,x\nb,x\n", [], "at least two classes"),
        ("text,label\na,x\nb,y\n", ["--dev", INTENTS], "Give dev data with the same labels"),
        ("text,label\na,x\nb,y\n", ["--bits", 5000], "from 1 to 1280"),
        ("text,label\na,x\nb,y\n", ["--out", INTENTS], "Choose an output folder"),
    ],
)
def test_bad_training_input(content, options, message, cli, tmp_path):
    if content is not None:
        (tmp_path / "data.csv").write_text(content)
    assert message in refusal(
        cli("train", tmp_path / "data.csv", "--out", tmp_path / "m", *options)
    )
    assert not (tmp_path / "m").exists()


@pytest.mark.parametrize("command", ["predict", "inspect"])
def test_bad_model_files(command, cli, trained, tmp_path):
    foreign = onnx.load(trained.onnx)
    foreign.ClearField("metadata_props")
    files = {
        "did not write it": foreign.SerializeToString(),
        "is damaged": trained.tflite.read_bytes()[:-100],
        "not a TFLite or ONNX model": INTENTS.read_bytes(),
        "format version 2, and this ondevice reads up to 1. Upgrade": (
            trained.tflite.read_bytes().replace(b'"format_version":1', b'"format_version":2')
        ),
    }
    for message, content in files.items():
        (tmp_path / "model").write_bytes(content)
        assert message in refusal(cli(command, tmp_path / "model"))
    assert "Check the path" in refusal(cli(command, tmp_path / "absent.onnx"))
    assert "ondevice export" in refusal(cli(command, trained.keras))


def test_bad_keras_files(cli, trained, tmp_path):
    def export(name):
        return refusal(cli("export", tmp_path / name, "--out", tmp_path / "out.onnx"))

    (tmp_path / "cut.keras").write_bytes(trained.keras.read_bytes()[:5000])
    keras.Sequential([keras.Input((2,)), keras.layers.Dense(2)]).save(tmp_path / "foreign.keras")
    with zipfile.ZipFile(trained.keras) as old, zipfile.ZipFile(tmp_path / "new.keras", "w") as new:
        for name in old.namelist():
            new.writestr(
                name, old.read(name).replace(b'"format_version": 1', b'"format_version": 2')
            )
    assert "does not exist" in export("absent.keras")
    assert "is damaged" in export("cut.keras")
    assert "not a text classifier" in export("foreign.keras")
    assert "Upgrade ondevice" in export("new.keras")
    assert "but an export of one" in export(trained.onnx)
    assert ".tflite or .onnx" in refusal(cli("export", trained.keras, "--out", tmp_path / "a.bin"))
    assert not (tmp_path / "out.onnx").exists()
