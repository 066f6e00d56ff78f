"""The first release's baselines hold, though some cells of their tables now read differently.

Its own code wrote each file of baselines/, from the table of that name and with its model:

    ondevice check MODEL --data TABLE --baseline baselines/TABLE.json --update --noise all-20
"""

import gzip
import json
import shutil
from pathlib import Path

import pytest
from released_files import unpack

from ondevice import OndeviceError
from ondevice.evaluation.gate import check

BASELINES = Path(__file__).with_name("baselines")
MODEL, CORRECTOR = "proseqo-int8-builtin.onnx", "corrector-int8-builtin.onnx"
TABLES = {
    "cells.csv": (
        MODEL,
        'text,label\r\n"set an alarm\r\nfor six",alarm\r\n"\'-5 degrees, is it cold",weather\r\n'
        "\ufeffplay some music,music\r\n",
    ),
    "quoted.tsv": (MODEL, 'text\tlabel\n"well, play a song"\tmusic\nwill it rain\tweather\n'),
    "space.tsv.gz": (MODEL, 'text\tlabel\n "play ""help"""\tmusic\nwill it rain\tweather\n'),
    "pairs.csv": (CORRECTOR, 'noisy,clean\r\n"pley a\r\nsong","play a\r\nsong"\r\n'),
}


def write_table(folder, name, more=""):
    header, _, rows = TABLES[name][1].partition("\n")
    content = f"{header}\n{rows * 10}{more}".encode()  # enough rows for a tolerance under 100%
    (folder / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    return folder / name


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return unpack(tmp_path_factory.mktemp("released"))


def reads_as_released(verdict):
    return any("as the first release did" in note for note in verdict.notes)


@pytest.mark.parametrize("name", TABLES)
def test_a_baseline_holds_until_an_update_moves_it_on(name, models, tmp_path):
    model, data = models / TABLES[name][0], write_table(tmp_path, name)
    baseline = Path(shutil.copy(BASELINES / f"{name}.json", tmp_path))
    old = json.loads(baseline.read_text())
    verdict = check(model, data, baseline=baseline)
    assert verdict.passed
    assert reads_as_released(verdict)

    check(model, data, baseline=baseline, update=True)
    assert json.loads(baseline.read_text())["data_sha256"] != old["data_sha256"]
    verdict = check(model, data, baseline=baseline)
    assert verdict.passed
    assert not reads_as_released(verdict)


def test_such_a_baseline_takes_a_label_map_and_still_guards(models, tmp_path):
    data, baseline = write_table(tmp_path, "cells.csv"), BASELINES / "cells.csv.json"
    assert check(models / MODEL, data, baseline=baseline, label_map={"music": "audio"}).passed
    assert not check(lambda text: "none", data, baseline=baseline).passed
    for more in ("wake me up,alarm\r\n", '"never closed,alarm\r\n'):
        with pytest.raises(OndeviceError, match="test set has changed"):
            check(models / MODEL, write_table(tmp_path, "cells.csv", more), baseline=baseline)
