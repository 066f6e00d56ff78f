import csv
import dataclasses
import json
import os
import subprocess
import sys

import openpyxl
import pandas
import pytest

import ondevice
from ondevice.runtime.classifier import Classifier

TEXTS = ["turn on the lights", "=HYPERLINK(1) will it rain", "", "wake me up, café"]
TABLE = "id;Message;note\n" + "".join(f"00{i};{text};-5\n" for i, text in enumerate(TEXTS))


def expected_labels(trained):
    model = ondevice.load(trained.onnx)
    return [model.predict(text).label if text else "" for text in TEXTS]


def test_every_row_and_column_is_kept_and_no_cell_is_a_formula(cli, trained, file, tmp_path):
    out = tmp_path / "out.csv"
    done = cli("predict", trained.onnx, "--input", file("a.csv", TABLE), "--output", out)
    assert "gave no label to 1 row with no text, on line 4" in done.stderr
    with out.open(encoding="utf-8-sig", newline="") as written:
        rows = list(csv.DictReader(written, delimiter=";"))
    assert list(rows[0]) == ["id", "Message", "note", "prediction", "score", "sure"]
    assert [row["prediction"] for row in rows] == expected_labels(trained)
    assert [rows[1][key] for key in ("id", "Message", "note")] == ["001", "'" + TEXTS[1], "-5"]

    cli("predict", trained.onnx, "--input", out, "--output", tmp_path / "out.xlsx", "--top-k", 2)
    header, *cells = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [cell.value for cell in header[6:9]] == [
        "new_prediction",
        "new_score",
        "new_prediction_2",
    ]
    assert [(c.value, c.data_type) for c in cells[1][:2]] == [("001", "s"), (TEXTS[1], "s")]


@pytest.mark.parametrize("suffix", ["xlsx", "parquet", "json"])
def test_a_typed_table_keeps_its_types(suffix, cli, trained, tmp_path):
    frame = pandas.DataFrame({"n": [1, 2, 3], "x": [0.5, None, 2.25], "text": ["a", "b", "c"]})
    source, out = tmp_path / f"a.{suffix}", tmp_path / f"out.{suffix}"
    name = {"xlsx": "excel"}.get(suffix, suffix)
    options = {"orient": "records"} if suffix == "json" else {"index": False}
    getattr(frame, f"to_{name}")(source, **options)
    assert cli("predict", trained.onnx, "--input", source, "--output", out).exit_code == 0
    written = getattr(pandas, f"read_{name}")(out)
    pandas.testing.assert_frame_equal(written[["n", "x", "text"]], frame)
    assert written.score.between(0, 1).all()


def test_a_table_without_output_gets_a_line_for_each_row(cli, trained, file):
    by_line = cli("predict", trained.onnx, stdin="\n".join(TEXTS)).stdout
    assert cli("predict", trained.onnx, "--input", file("a.csv", TABLE)).stdout == by_line


def test_a_table_with_no_rows_keeps_its_header(cli, trained, file, tmp_path):
    cli(
        "predict", trained.onnx, "--input", file("a.csv", "id,text"), "--output", tmp_path / "b.csv"
    )
    assert (tmp_path / "b.csv").read_text() == "id,text,prediction,score,sure\n"


def test_a_column_of_mixed_types_becomes_text_in_parquet(cli, trained, file, tmp_path):
    source = file("a.jsonl", '{"text": "a", "x": 1.50}\n{"text": "b", "x": "none", "y": 2}')
    cli("predict", trained.onnx, "--input", source, "--output", tmp_path / "b.parquet")
    written = pandas.read_parquet(tmp_path / "b.parquet")
    assert (list(written.x), written.y[1]) == (["1.50", "none"], 2)


def test_an_endless_line_is_cut_for_a_classifier_and_refused_otherwise(cli, trained):
    stdin = b"play jazz " * 4_100_000 + b"\nwake me up"
    assert len(cli("predict", trained.onnx, stdin=stdin).stdout.splitlines()) == 2
    assert "Break it up" in cli("correct", stdin=stdin).stderr


def test_cut_texts_get_one_warning_and_the_same_answers(cli, terminal, trained, file, tmp_path):
    whole = ["a " * 1024, "é" * 2048, "e\u0301" * 2048]
    done = cli("predict", trained.onnx, *whole)
    assert done.stderr == ""
    longer = [whole[0] + "rain", *(text + "x" for text in whole[1:]), "hi"]
    table = file("a.txt", "\n".join(longer))
    runs = [
        cli("predict", trained.onnx, *longer),
        cli("predict", trained.onnx, "--json", stdin=table.read_bytes()),
        cli("predict", trained.onnx, "--input", table, "--output", tmp_path / "b.csv"),
    ]
    assert runs[0].stdout.startswith(done.stdout)
    for run in runs:
        (warning,) = run.stderr.splitlines()
        assert "cut at 1,024 words or 4,096 bytes: 3. To read more" in warning
    assert "3. The first begins 'a a a" in terminal("predict", trained.onnx, *longer)


def test_a_failure_spares_the_input_and_an_earlier_output(cli, trained, file):
    source, out = file("a.csv", "text,id\nfine,1\nnot, fine,2\n"), file("out.csv", "earlier")
    for target in (out, source, out.with_suffix(".doc")):
        assert cli("predict", trained.onnx, "--input", source, "--output", target).exit_code == 2
    assert (out.read_text(), len(source.read_text())) == ("earlier", 27)


def test_top_k_and_threshold(cli, trained):
    text = "rain or lights"
    best, second = ondevice.load(trained.onnx).rank(text, 2)
    pairs = [f"{found.label}\t{found.score:.4f}" for found in (best, second)]

    def said(*flags):
        return cli("predict", trained.onnx, text, *flags).stdout

    assert said() == pairs[0] + "\n"
    assert said("--top-k", 2) == "\t".join(pairs) + "\n"
    assert said("--top-k", 2, "--threshold", best.score) == pairs[0] + "\n"
    assert said("--threshold", 1) == "\n"
    assert json.loads(said("--threshold", 1, "--json")) == {
        "label": best.label,
        "score": best.score,
        "sure": False,
    }
    ranked = json.loads(said("--top-k", 2, "--json"))["labels"]
    assert [each["label"] for each in ranked] == [best.label, second.label]


def test_predicting_from_arguments_loads_no_reader(trained):
    program = """if True:
        import sys
        from ondevice.cli import main
        main(["predict", sys.argv[1], "hello"], standalone_mode=False)
        assert not {"ondevice.data.formats", "chardet"} & sys.modules.keys()
    """
    subprocess.run([sys.executable, "-c", program, trained.onnx], check=True)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-8-sig", "utf-32", "cp1252"])
def test_standard_input_in_another_encoding(encoding, cli, trained):
    stdin = "\r\n".join(TEXTS * 900)  # longer than one read
    expected = cli("predict", trained.onnx, stdin=stdin.encode()).stdout
    options = ["--encoding", encoding] if encoding == "cp1252" else []
    done = cli("predict", trained.onnx, *options, stdin=stdin.encode(encoding))
    assert (done.stdout, done.stderr) == (expected, "")


def test_standard_input_that_cannot_be_decoded_is_named(cli, trained):
    done = cli("predict", trained.onnx, stdin="café\nthé\n".encode("cp1252"))
    assert done.stderr.count("not UTF-8. Give") == 1
    done = cli("predict", trained.onnx, stdin="hello".encode("utf-16")[:-1])
    assert done.exit_code == 2
    assert "Standard input is damaged" in done.stderr


def test_a_label_cannot_steer_the_terminal(cli, trained, monkeypatch):
    found = dataclasses.replace(ondevice.load(trained.onnx).predict("hi"), label="\x1b[2J\x9ba\tb")
    monkeypatch.setattr(Classifier, "predict_batch", lambda _, texts: [found])
    assert cli("predict", trained.onnx, "hi").stdout.startswith("\\x1b[2J\\x9ba b\t")


@pytest.mark.parametrize("depth", [60, 600, 6000])
def test_deeply_nested_rows_are_refused(depth, cli, trained, file, tmp_path):
    source = file("a.jsonl", f'{{"text": "hi", "x": {"[" * depth}{"]" * depth}}}')
    done = cli("predict", trained.onnx, "--input", source, "--output", tmp_path / "b.json")
    assert done.exit_code == 2
    assert "nested too deeply" in done.stderr


def test_explanations_in_each_form(cli, trained, file, tmp_path):
    text, model = "will it rain, café", ondevice.load(trained.onnx)
    words = model.explain(text)
    weighted = " ".join(f"{word.text}[{word.weight:+.2f}]" for word in words)

    def said(*flags):
        return cli("predict", trained.onnx, *flags).stdout

    assert said(text, "--explain") == f"{said(text)[:-1]}\t{weighted}\n"
    other = next(label for label in model.labels if label != words.label)
    for flags, expected in (([], words), (["--label", other], model.explain(text, other))):
        assert json.loads(said(text, "--explain", "--json", *flags))["words"] == [
            {"text": w.text, "start": w.start, "end": w.end, "weight": w.weight} for w in expected
        ]
    said("--explain", "--input", file("a.txt", text), "--output", tmp_path / "b.jsonl")
    assert json.loads((tmp_path / "b.jsonl").read_text("utf-8"))["words"] == weighted
    assert "no label 'x'" in cli("predict", trained.onnx, "a", "--explain", "--label", "x").stderr


@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_a_terminal_gets_the_words_in_colour(no_color, coloured, trained):
    screen, terminal = os.openpty()
    command = [sys.executable, "-m", "ondevice", "predict", trained.onnx, "--explain", "rain"]
    subprocess.run(command, stdout=terminal, env=os.environ | {"NO_COLOR": no_color}, check=True)
    shown = os.read(screen, 1000)
    os.close(screen)
    os.close(terminal)
    assert b"rain[+" in shown
    assert (b"\x1b[32m" in shown) == coloured


def test_a_runtime_can_be_named(cli, trained):
    for runtime in ("engine", "onnxruntime"):
        done = cli("predict", trained.onnx, "will it rain", "--runtime", runtime)
        assert done.stdout.startswith("weather\t")
    assert "litert cannot run" in cli("predict", trained.onnx, "a", "--runtime", "litert").stderr
