import csv

from ondevice.data.reading import read_examples


def test_swapped_labels_head_the_mislabelled_rows(cli, trained, demo_test, table, tmp_path):
    rows = [*read_examples(demo_test), ("=turn on the lights", "alarm"), ("a cab", "taxi")]
    out, data = tmp_path / "suspects.csv", table(rows)
    command = "evaluate", trained.onnx, "--data", data, "--noise", "clean", "--mislabelled"
    assert cli(*command, out).exit_code == 0
    with out.open(encoding="utf-8-sig") as file:
        found = list(csv.DictReader(file))
    first = [found[0][key] for key in ("text", "label", "prediction", "line")]
    assert first == ["'=turn on the lights", "alarm", "lights", str(len(rows))]
    assert (found[-1]["label"], found[-1]["doubt"]) == ("taxi", "")
    cli(*command, out, "--no-text")
    assert "turn on" not in out.read_text()
    assert cli(*command, data).exit_code == 2
