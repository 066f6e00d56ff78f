"""The wheel gives the golden answers, on the engine and through its custom ops."""

import dataclasses

import pytest

import ondevice


def stock(model):
    return "litert" if model["file"].suffix == ".tflite" else "onnxruntime"


def check_scores(opened, model, tolerances):
    cases = model["cases"]
    assert list(opened.labels) == model["labels"]
    for case, best in zip(cases, opened.predict_batch(c["text"] for c in cases), strict=True):
        scores = opened.scores(case["text"]).tolist()
        assert scores == pytest.approx(case["scores"], abs=tolerances["score"]), case["text"][:80]
        parsed = opened.parse(case["text"])
        for found in (best, opened.predict(case["text"]), parsed):
            assert (found.label, found.sure) == (model["labels"][case["label"]], case["sure"])
        assert [slot._asdict() for slot in parsed.slots] == [
            slot | {"score": pytest.approx(slot["score"], abs=tolerances["slot"])}
            for slot in case["slots"]
        ]


def check_corrections(opened, cases, tolerances):
    for case in cases:
        asked = case["text"], case["keep"], case["caution"]
        assert opened.correct(*asked, typing=case["typing"]) == case["corrected"]
        words = opened.posterior(*asked, typing=case["typing"])
        for word, expected in zip(words, case["words"], strict=True):
            assert dataclasses.asdict(word) | {"alternatives": ()} == expected | {
                "alternatives": ()
            }
            chances = {each.text: each.probability for each in word.alternatives}
            for each in expected["alternatives"]:
                difference = chances.get(each["text"], 0) - each["probability"]
                assert abs(difference) <= tolerances["probability"], word


def test_classifiers_on_the_engine(conformance):
    tolerances = conformance["tolerances"]
    models = [model for model in conformance["classifiers"] if model["engine"]]
    assert models
    for model in models:
        opened = ondevice.load(model["file"])
        assert opened.runtime == "engine"
        check_scores(opened, model, tolerances)
        for case in model["cases"]:
            for explanation in case["explanations"]:
                words = opened.explain(case["nfc"], model["labels"][explanation["label"]])
                for word, expected in zip(words, explanation["words"], strict=True):
                    weight = pytest.approx(expected["weight"], abs=tolerances["weight"])
                    assert dataclasses.asdict(word) == expected | {"weight": weight}


def test_correctors_on_the_engine(conformance):
    # The two formats hold the same weights, and one takes an emulator long enough.
    model = next(model for model in conformance["correctors"] if model["engine"])
    opened = ondevice.load(model["file"])
    assert opened.runtime == "engine"
    check_corrections(opened, model["cases"], conformance["tolerances"])


@pytest.mark.parametrize("ops", ["builtin", "custom"])
@pytest.mark.parametrize("runtime", ["litert", "onnxruntime"])
def test_classifiers_in_a_stock_runtime(runtime, ops, conformance):
    model = next(m for m in conformance["classifiers"] if (stock(m), m["ops"]) == (runtime, ops))
    check_scores(ondevice.load(model["file"], runtime), model, conformance["tolerances"])


def test_what_the_engine_cannot_run_is_refused(conformance):
    assert conformance["refused"]
    for model in conformance["refused"]:
        with pytest.raises(ondevice.OndeviceError):
            ondevice.load(model["file"], "engine")
