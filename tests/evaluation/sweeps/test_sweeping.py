import functools
import operator
import subprocess
import sys

import joblib
import pytest

import ondevice
from ondevice import OndeviceError
from ondevice.data.reading import read_examples
from ondevice.demonstration import INTENTS
from ondevice.evaluation.evaluating import evaluate
from ondevice.evaluation.sweeps.jobs import run_jobs
from ondevice.evaluation.sweeps.sweeping import SWEEP_NOISE, sweep

NOISE = ["keyboard-50", "leet-50", lambda text: text[1:]]
GRID = {"models": ["sgnn"], "bits": [280], "widths": [8, 64], "epochs": 20, "ops": "custom"}
UNTAUGHT = GRID | {"teacher": "none"}  # Other processes would take the real teacher.


def written(out):
    return {path: path.stat().st_mtime_ns for path in out.glob("work/sgnn*/*")}


@pytest.mark.parametrize("backend", ["threading", "multiprocessing"])
def test_finished_jobs_are_saved_when_a_later_one_fails(tmp_path, backend):
    jobs = {
        tmp_path / "a": functools.partial(dict, x=b"1"),
        tmp_path / "b": functools.partial(int, "?"),
    }
    with joblib.parallel_config(backend=backend), pytest.raises(ValueError, match="invalid"):
        run_jobs(jobs, 1)
    assert [path.read_bytes() for path in tmp_path.glob("*/*")] == [b"1"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bits": [0]}, "bits is 0"),
        ({"quantize": ["int2"]}, "int2"),
        ({"runtime": "onnxruntime"}, "runtime for .tflite"),
        ({"widths": []}, "empty"),
        ({"noise": "worst"}, "random noise"),
        ({"max_size": "small"}, "100kB"),
        ({"corrector": "absent.onnx"}, "absent.onnx"),
    ],
)
def test_bad_input_is_refused_before_any_training(tmp_path, options, message):
    with pytest.raises(OndeviceError, match=message):
        sweep(INTENTS, tmp_path, **options)


@pytest.mark.slow
def test_a_killed_sweep_resumes_and_picks_on_dev_data(tmp_path, demo_test, table):
    out = tmp_path / "sweep"
    flags = "--model sgnn --bits 280 --width 8 --width 64 --epochs 20 --ops custom --teacher none"
    command = [sys.executable, "-m", "ondevice", "sweep", INTENTS, "--out", out, "--dev", demo_test]
    with subprocess.Popen([*command, *flags.split()], stderr=subprocess.PIPE, text=True) as process:
        assert any(line.startswith("Finished 1 of 2") for line in process.stderr)
        process.kill()
    first = written(out)
    assert len({path.parent for path in first}) == 1

    result = sweep(INTENTS, out, dev=demo_test, **UNTAUGHT)
    assert first.items() < written(out).items()
    assert len(result.dev.models) == 4
    assert result.dev.data == demo_test.name
    assert evaluate(result.file, INTENTS, noise=[]).models[0].trained_share == 1
    again = evaluate(result.file, demo_test, noise=SWEEP_NOISE, runs=2)
    assert again.robustness(again.models[0]) == max(map(result.dev.robustness, result.dev.models))

    # With every label wrong, the test set favours other models, and must change nothing.
    rows = list(read_examples(demo_test))
    misleading = table([(row.text, rows[i - 10].label) for i, row in enumerate(rows)])
    assert sweep(INTENTS, out, dev=demo_test, test=misleading, **UNTAUGHT).best == result.best
    assert "<table>" in result._repr_html_()

    budget = result.dev.models[-1].bytes // 2
    options = UNTAUGHT | {
        "quantize": ["int8"],
        "runtime": "litert",
        "out_of_scope": ["who was the king of spain"],
    }
    small = sweep(
        INTENTS, out, dev=[*rows, ("play some jazz", "not sure")], max_size=budget, **options
    )
    (fitted,) = [model for model in small.dev.models if model.name == "sgnn-fitted-int8"]
    assert 0.7 * budget < fitted.bytes <= budget
    assert {model.runtime for model in small.dev.models} == {"litert"}
    assert fitted.out_of_scope_accepted in (0, 0.5, 1)
    assert (small.dev.rows, fitted.unseen_labels) == (len(rows), {})
    assert small.file.stat().st_size <= budget
    assert not list(out.glob("frontier-test.*"))
    with pytest.raises(OndeviceError, match="No model fits in 1,000 bytes"):
        sweep(INTENTS, out, dev=demo_test, max_size="1kB", **options)
    assert not small.file.exists()


@pytest.mark.slow
def test_a_dask_cluster_does_the_work(tmp_path, demo_test):
    from distributed import Client

    options = {**UNTAUGHT, "widths": [16], "quantize": ["int8"], "noise": NOISE}
    options["out_of_scope"] = off_topic = ["who was the king of spian"]
    cluster = Client(n_workers=2, threads_per_worker=1, dashboard_address=None, host="127.0.0.1")
    with cluster, joblib.parallel_config(backend="dask"):
        result = sweep(INTENTS, tmp_path, dev=demo_test, corrector="english", **options)
        assert any(cluster.run(lambda: "keras" in sys.modules).values())
    alone, behind = result.dev.models
    direct = evaluate(
        next(tmp_path.glob("work/sgnn*/*.tflite")),
        demo_test,
        corrector="english",
        out_of_scope=off_topic,
        noise=NOISE,
        runs=2,
    )
    figures = operator.attrgetter(
        "bytes", "conditions", "out_of_scope_accepted", "refusals_accepted"
    )
    assert list(map(figures, direct.models)) == list(map(figures, (alone, behind)))


@pytest.mark.slow
def test_a_multi_label_sweep(two_intents, tmp_path):
    grid = {"models": ["sgnn"], "bits": [280], "widths": [32], "quantize": ["int8"], "epochs": 250}
    result = sweep(two_intents, tmp_path, dev=two_intents, multi_label=True, runs=1, **grid)
    assert ondevice.load(result.file).multi_label
    assert result.dev.models[0].conditions["clean"].micro_f1.mean > 0.5


def test_the_teacher_is_passed_on_to_training(tmp_path):
    (tmp_path / "no-encoder").mkdir()
    with pytest.raises(OndeviceError, match="no-encoder"):
        sweep(INTENTS, tmp_path / "out", teacher=tmp_path / "no-encoder", **GRID)


def test_a_sweeps_log_quotes_no_text(cli, table, tmp_path):
    data = table([(text, label) for text in ("pin4821", "my pin is 4821") for label in "ab"])
    done = cli("sweep", data, "--out", tmp_path / "out")
    assert "conflicting labels" in done.stderr
    assert "4821" not in done.output


def test_a_workers_log_quotes_no_text(tmp_path, caplog):
    """A worker in another process knows nothing of its caller's terminal."""
    rows = [("my pin is 4821", "a"), ("my pin is 4821", "b")]
    (tmp_path / "no-encoder").mkdir()
    with pytest.raises(OndeviceError, match="no-encoder"):
        sweep(rows, tmp_path / "out", dev=[("hi", "a")], teacher=tmp_path / "no-encoder", **GRID)
    callers, workers = (line for line in caplog.messages if "conflicting labels" in line)
    assert "4821" in callers
    assert "4821" not in workers
