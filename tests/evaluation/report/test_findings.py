from ondevice.evaluation.evaluating import evaluate


def test_the_terminal_leads_with_the_findings_and_fits_a_screen(trained, demo_test):
    report = evaluate(trained.onnx, demo_test, runs=1)
    (model,), lines = report.models, str(report).splitlines()
    worst = max(model.conditions, key=lambda name: model.conditions[name].drop)
    assert f"{model.conditions['clean'].accuracy.mean:.1%} on clean text" in lines[1]
    assert f"{report.robustness(model):.1%} under unseen noise" in lines[1]
    assert f"{model.conditions[worst].accuracy.mean:.1%}, under {worst}" in lines[2]
    rows = [line.split()[0] for line in lines if line and line.split()[0] in model.conditions]
    assert rows[:2] == ["clean", worst]
    explained = {line.partition(": ")[0] for line in lines}
    assert {model.conditions[name].kind for name in rows[1:]} <= explained
    assert len(lines) <= 30 < len(model.conditions)
    assert all(name in report._repr_html_() for name in model.conditions)


def test_a_few_conditions_are_all_shown_and_several_models_are_compared_first():
    models = {"exact": str.lower, "constant": lambda text: "kitten"}
    shown = str(evaluate(models, [("kitten", "kitten")], noise="all,add,swap,drop", runs=1))
    summary = shown.split("\n\n")[0].splitlines()
    assert [line.split()[0] for line in summary[-2:]] == [*models]
    assert shown.count("\nadd-20") == shown.count("\ndrop-60") == 2
    assert shown.count("falls furthest") == 1
