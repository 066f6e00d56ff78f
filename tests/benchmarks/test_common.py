"""The benchmarks never print a figure that older code gave."""

import runpy

import pytest

from benchmarks import common

SCRIPT = """
def measure():
    runs.append(1)
    return len(runs)
    from benchmarks.peers.linear import tuned_linear
"""


@pytest.mark.parametrize(
    ("changed", "ours_again", "peer_again"),
    [
        ("ondevice/training/fitting.py", True, False),
        ("ondevice/assets/corrector.onnx", True, False),
        ("export/lowering.py", True, False),
        ("ondevice/data/noise/typos.py", True, True),
        ("benchmarks/peers/tuning.py", True, True),
        ("benchmarks/classifiers/speed.py", False, False),
        ("ondevice/__pycache__/files.pyc", False, False),
    ],
)
def test_a_result_lasts_as_long_as_its_code(changed, ours_again, peer_again, tmp_path, monkeypatch):
    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    def results():
        ours = common.for_us(tmp_path / "work")
        return [common.remembered(f / "a.json", measure) for f in (ours, common.for_peers(ours))]

    monkeypatch.setattr(common, "ROOT", tmp_path)
    write("benchmarks/versus.py", SCRIPT)
    write("benchmarks/peers/linear.py", "from benchmarks.peers.tuning import tune")
    write(changed, "old")
    measure = runpy.run_path(str(tmp_path / "benchmarks/versus.py"), {"runs": []})["measure"]
    assert results() == [1, 2]
    write(changed, "new")
    assert [result > 2 for result in results()] == [ours_again, peer_again]
