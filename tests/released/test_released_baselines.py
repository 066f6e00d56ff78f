"""The baselines and the JSON report that each release wrote still open, and give right verdicts."""

import json

import pytest
from record import BASELINES, STORED
from released_files import RELEASES, unpack

from ondevice import OndeviceError, check
from ondevice.evaluation.evaluating import Evaluation


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Those of the first release, whose baselines still count noise that is folded away."""
    return unpack(tmp_path_factory.mktemp("released"))


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_baseline_passes_its_model_and_fails_a_worse_one(release, tmp_path):
    unpack(tmp_path, release)
    for name, (files, table) in BASELINES.items():
        options = {"data": STORED / table, "baseline": release / "baselines" / f"{name}.json"}
        assert check(tmp_path / files[0], **options)
        assert not check(lambda text: "none", multi_label=name == "multi-label", **options)


def test_a_baseline_takes_a_label_map_and_refuses_other_rows(models, tmp_path):
    model, baseline = models / "sgnn-int8-builtin.onnx", STORED / "classifier.json"
    assert check(model, STORED / "test.csv", baseline=baseline, label_map={"music": "audio"})
    longer = tmp_path / "test.csv"
    longer.write_bytes((STORED / "test.csv").read_bytes() + b"wake me up,alarm\n")
    with pytest.raises(OndeviceError, match="test set has changed"):
        check(model, longer, baseline=baseline)


def test_a_baseline_keeps_its_means_until_an_update_drops_the_folded_noise(models, tmp_path):
    model, baseline = models / "sgnn-int8-builtin.onnx", tmp_path / "baseline.json"
    baseline.write_bytes((STORED / "classifier.json").read_bytes())
    verdict = check(model, STORED / "test.csv", baseline=baseline)
    assert all("+0.00" in f.detail for f in verdict.findings if "points" in f.detail)
    assert "condition case-50" not in str(verdict)
    check(model, STORED / "test.csv", baseline=baseline, update=True)
    assert json.loads(baseline.read_bytes())["left_out"] == ["accents-100", "case-50"]
    assert check(model, STORED / "test.csv", baseline=baseline)


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_report_opens_whole_and_a_newer_one_is_refused(release, tmp_path):
    def holds(new, old):
        if isinstance(old, dict):
            return all(holds(new[key], value) for key, value in old.items())
        if isinstance(old, list):
            return len(new) == len(old) and all(map(holds, new, old))
        return new == old

    path, again = release / "baselines" / "report.json", tmp_path / "report.json"
    stored, report = json.loads(path.read_bytes()), Evaluation.read_json(path)
    assert "folded away" in report._repr_html_()
    report.write_json(again)
    assert holds(json.loads(again.read_bytes()), stored)
    again.write_text(json.dumps(stored | {"format_version": 99}))
    with pytest.raises(OndeviceError, match="Upgrade"):
        Evaluation.read_json(again)
