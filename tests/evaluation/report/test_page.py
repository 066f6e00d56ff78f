import base64
import dataclasses
import re
import shutil
from xml.etree import ElementTree

import pytest

import ondevice
from ondevice.evaluation.conditions import LEVELS
from ondevice.evaluation.evaluating import evaluate
from ondevice.evaluation.report import glossary, plots, tabulation
from ondevice.evaluation.results import Confusion

MARKUP = "<script>document.title='run'</script><img src=x>{{7*7}}"
NAME = "_<b>$\\broken$ 한글</b>"
CUT_OFF = """[...document.querySelectorAll("td")]
    .filter(cell => cell.getBoundingClientRect().right > innerWidth).map(cell => cell.innerText)"""
SCALES = """async () => Promise.all([...document.images].map(async image => {
    await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
    await image.decode();
    return image.width / image.naturalWidth;
}))"""


@pytest.fixture
def page(trained, table, tmp_path):
    data = table([(f"kitten {MARKUP}", MARKUP), ("turn on the lights", "lights")])
    models = {"function": lambda text: MARKUP if "kitten" in text else "<u>", NAME: trained.onnx}
    evaluate(models, data, noise="drop-100").write_html(tmp_path / "page.html")
    return tmp_path / "page.html"


def test_users_text_is_escaped_in_the_page_and_its_plots(page):
    html = page.read_text("utf-8")
    assert "&lt;script&gt;" in html
    assert not re.search("<script|<b>|<u>|<img src=x", html)
    plotted = map(base64.b64decode, re.findall('base64,([^"]+)', html))
    assert any(f"1  {NAME}" in ElementTree.fromstring(svg).itertext() for svg in plotted)


@pytest.mark.slow
def test_the_page_in_chromium(page):
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    with sync_playwright() as playwright:
        tab = playwright.chromium.launch(executable_path=chromium).new_page()
        requests, complaints = [], []
        tab.on("request", lambda request: requests.append(request.url))
        tab.on("console", lambda message: complaints.append(message.text))
        tab.goto(page.as_uri())
        assert [url for url in requests if not url.startswith("data:")] == [page.as_uri()]
        assert not complaints
        assert tab.title().startswith("Robustness")
        assert tab.evaluate("[...document.images].map(i => i.naturalWidth > 0)") == [True] * 3
        assert f"kitten {MARKUP}" in tab.locator(".flips").first.inner_text()
        assert tab.locator("summary").last.inner_text() == NAME
        assert not tab.locator(".warning").is_visible()
        tab.locator("summary").last.click()
        assert MARKUP in tab.locator(".warning").inner_text()
        for width in (320, 375, 768, 1080):
            tab.set_viewport_size({"width": width, "height": 700})
            assert tab.evaluate(CUT_OFF) == []
            assert tab.evaluate("document.documentElement.scrollWidth") <= width
            # A plot's letters are 10 points high at its own width.
            assert 10 * min(tab.evaluate(SCALES)) > 6.5


def test_the_frontier_names_every_model(trained, trained_sgnn, demo_test):
    models = {"a": trained.onnx, "beaten": trained.onnx, "c": trained_sgnn.onnx}
    report = evaluate(models, demo_test, noise=[])
    assert len(report.front()) < 3
    texts = [*ElementTree.fromstring(plots.as_svg(plots.frontier_plot(report))).itertext()]
    assert {text[3:] for text in texts} >= models.keys()
    assert {"1", "2", "3"} <= set(texts)


def test_a_mistakes_words_are_coloured_by_their_weights(trained, tmp_path):
    text = "<u> turn on the lights"
    report = evaluate(trained.onnx, [(text, "music")], noise=[])
    report.write_html(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text("utf-8")
    assert ondevice.load(trained.onnx).explain(text).html() in html
    assert "<u>" not in html


def test_every_noise_heading_and_remark_is_explained(trained, demo_test, tmp_path):
    assert glossary.NOISE.keys() == LEVELS.keys()
    report = evaluate(trained.onnx, demo_test, noise="drop-60,case,accents,clip-50", runs=1)
    report.write_html(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text("utf-8")
    table = tabulation.filled(tabulation.condition_table(report, report.models[0].conditions))
    words = {heading.removesuffix(" %") for heading in table} | {*table["noise"]}
    assert {*re.findall("<dt>(.*?)</dt>", html)} == words - {"condition", "noise", ""}
    assert {"folded away", "changed no text"} < words
    assert words.isdisjoint(LEVELS)
    assert all(glossary.NOISE[kind] in html for kind in ("drop", "case", "accents", "clip"))


def test_a_pair_that_is_hardly_ever_confused_is_not_listed():
    (model,) = evaluate(str.lower, [("kitten", "kitten")], noise="drop-100").models
    pairs = [Confusion("a", "b", 0, 0.04), Confusion("c", "d", 0, 0.5), Confusion("e", "f", 1, 0)]
    table = tabulation.confusion_table(dataclasses.replace(model, confusions=pairs))
    assert table["class"] == ["c", "e"]


def test_a_flip_says_whether_it_was_sure(trained, demo_test, tmp_path):
    model, options = ondevice.load(trained.onnx), {"noise": "vowels-100,clip-100", "runs": 1}
    flips = evaluate(model, demo_test, **options).models[0].flips
    model = model.with_threshold(max(model.predict(flip.noisy).score for flip in flips) - 1e-4)
    report = evaluate(model, demo_test, **options)
    sure = [flip.sure for flip in report.models[0].flips]
    assert sure == [model.predict(flip.noisy).sure for flip in flips]
    assert {*sure} == {True, False}
    report.write_html(tmp_path / "page.html")
    shown = (tmp_path / "page.html").read_text("utf-8").partition("cards flips")[2]
    assert [cell != "no" for cell in re.findall('"sure">(.*?)</td>', shown)] == sure
