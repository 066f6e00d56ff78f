import base64
import re
import shutil
from xml.etree import ElementTree

import pytest

import ondevice
from ondevice.evaluation.evaluating import evaluate
from ondevice.evaluation.report import plots

MARKUP = "<script>document.title='run'</script><img src=x>{{7*7}}"
NAME = "_<b>$\\broken$ 한글</b>"


@pytest.fixture
def page(trained, table, tmp_path):
    data = table([(f"kitten {MARKUP}", MARKUP), ("turn on the lights", "lights")])
    models = {NAME: lambda text: MARKUP if "kitten" in text else "<u>", "file": trained.onnx}
    evaluate(models, data, noise="drop-100").write_html(tmp_path / "page.html")
    return tmp_path / "page.html"


def test_users_text_is_escaped_in_the_page_and_its_plots(page):
    html = page.read_text("utf-8")
    assert "&lt;script&gt;" in html
    assert not re.search("<script|<b>|<u>|<img src=x", html)
    noise, *_ = map(base64.b64decode, re.findall('base64,([^"]+)', html))
    assert NAME in ElementTree.fromstring(noise).itertext()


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
        assert tab.locator("summary").first.inner_text() == NAME
        assert not tab.locator(".warning").is_visible()
        tab.locator("summary").last.click()
        assert MARKUP in tab.locator(".warning").inner_text()
        tab.set_viewport_size({"width": 375, "height": 700})
        assert tab.evaluate("document.documentElement.scrollWidth") <= 375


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
