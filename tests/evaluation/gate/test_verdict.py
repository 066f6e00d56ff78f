import os
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from junitparser import JUnitXml
from markdown_it import MarkdownIt

from ondevice import check


def published(verdict, folder):
    verdict.write_junit(folder / "junit.xml")
    verdict.write_markdown(folder / "summary.md")
    with pytest.raises(AssertionError) as caught:
        verdict.assert_passed()
    return [
        *((folder / name).read_text() for name in ("junit.xml", "summary.md")),
        str(caught.value),
    ]


@pytest.mark.parametrize("quote_text", [True, False])
@pytest.mark.parametrize("header", [("text", "label"), ("noisy", "clean")])
def test_what_is_published_quotes_only_on_request(table, tmp_path, header, quote_text):
    is_corrector = "noisy" in header
    data = table([("secret", "secret" if is_corrector else "a")] * 9, header=header)
    shipped = str if is_corrector else lambda text: "a"
    new = str.title if is_corrector else lambda text: "b"
    verdict = check(new, data, against=shipped, must_pass=data, noise=[], quote_text=quote_text)
    for report in published(verdict, tmp_path):
        assert ("secret" in report.lower()) == bool(quote_text)
        assert ("row 2 (clean)" if is_corrector else "line 2 (clean)") in report
        assert tmp_path.name not in report
    assert ("secret" in str(verdict)) == quote_text


def test_the_command_quotes_only_on_a_terminal_or_on_request(
    cli, terminal, trained, table, tmp_path
):
    data, junit = table([("play some secret jazz", "alarm")]), tmp_path / "junit.xml"
    command = "check", trained.onnx, "--data", data, "--must-pass", data, "--junit", junit
    assert "secret" not in cli(*command).output
    assert "secret" in terminal(*command)
    assert "secret" not in junit.read_text()
    assert "secret" not in terminal(*command, CI="true") + terminal(*command, "--no-text")
    assert "secret" in cli(*command, "--quote-text").stdout
    assert "secret" in junit.read_text()


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.jsonl", '{"text": "it\'s a secret" "label": "a"}', []),
        ("a.jsonl", '{"text": "a", "label": "b"}\n["a secret"]', []),
        ("a.csv", "text,label\n['a secret'],b", []),
        ("a.jsonl", '{"text": "a", "label": "b"}\n{"text": "a", "label": {"b": "secret"}}', []),
        ("a.csv", "a secret,alarm\n" + "play jazz,music\n" * 12, ["--text-column", "body"]),
        ("a.csv", "text,label\nb," + "a secret " * 60, []),
        ("a.csv", "my secret is 4821,alarm" + "".join(f"\nplay {n},music" for n in range(12)), []),
    ],
)
def test_the_readers_errors_and_warnings_quote_no_more(
    cli, trained, tmp_path, name, content, options
):
    (tmp_path / name).write_text(content)
    given = trained.onnx, "--data", tmp_path / name, "--noise", "clean", *options
    gate = "check", *given, "--max-size", "9MB"
    assert "secret" in cli(*gate, "--quote-text").stderr
    for done in (cli(*gate), cli("evaluate", *given, "--no-text")):
        assert "secret" not in done.output
        assert "not quoted here" in done.stderr


def test_a_remedy_is_not_taken_for_a_text(cli, trained, tmp_path):
    (tmp_path / "a.csv").write_bytes(bytes(5000))
    done = cli("check", trained.onnx, "--data", tmp_path / "a.csv", "--max-size", "9MB")
    assert "'CSV UTF-8' in Excel" in done.stderr


def test_no_report_names_a_folder(cli, trained, demo_test, tmp_path):
    (folder := tmp_path / "alice").mkdir()
    model, data = (shutil.copy(path, folder) for path in (trained.onnx, demo_test))
    outputs = {flag: folder / flag for flag in ("--baseline", "--junit", "--markdown")}
    flags = [part for pair in outputs.items() for part in pair]
    assert (
        cli("check", model, "--data", data, "--noise", "clean", "--update", *flags).exit_code == 0
    )
    assert not any("alice" in path.read_text() for path in outputs.values())


def test_a_refused_check_leaves_no_earlier_report_of_success(cli, trained, demo_test, tmp_path):
    junit, markdown = tmp_path / "junit.xml", tmp_path / "summary.md"
    command = "check", trained.onnx, "--max-size", "1MB", "--junit", junit, "--markdown", markdown
    assert cli(*command, "--noise", "clean", "--data", demo_test).exit_code == 0
    assert cli(*command, "--data", tmp_path / "absent.csv").exit_code == 2
    assert markdown.read_text().startswith("## FAILED")
    assert ElementTree.parse(junit).getroot().get("failures") == "1"


def test_no_report_is_written_into_a_class_of_the_test_set(cli, trained, tmp_path):
    for name in "ab":
        (text := tmp_path / name / "1.txt").parent.mkdir()
        text.write_text("hello")
    done = cli("check", trained.onnx, "--data", tmp_path, "--max-size", "1MB", "--markdown", text)
    assert (done.exit_code, text.read_text()) == (2, "hello")


def test_junit_counts_every_outcome(tmp_path):
    rows = [(f"row {n}", "a") for n in range(20)] + [("lone", "b")]
    verdict = check(lambda text: "a", rows, against=lambda text: "a", min_accuracy="99%", noise=[])
    verdict.write_junit(tmp_path / "junit.xml")
    root = ElementTree.parse(tmp_path / "junit.xml").getroot()
    counts = [root[0].get(name) for name in ("tests", "failures", "errors", "skipped")]
    assert counts == ["5", "1", "0", "1"]
    assert root.get("errors") == "0"
    (suite,) = JUnitXml.fromfile(str(tmp_path / "junit.xml"))
    assert [case.name for case in suite if case.is_skipped] == ["class b"]


def test_users_text_stays_text_in_every_form(tmp_path):
    label = "``` <b>&amp; [a](b) \x1b[2J\n# ]]> `"
    data = [(f"<i>*{n}*</i> `x`", label) for n in range(9)]
    verdict = check(lambda text: "no", data, against=lambda text: label, noise=[], quote_text=True)
    verdict.write_junit(tmp_path / "junit.xml")
    verdict.write_markdown(tmp_path / "summary.md")
    (suite,) = JUnitXml.fromfile(str(tmp_path / "junit.xml"))
    assert [case.name[:13] for case in suite if not case.is_passed][-1] == "class ``` <b>"
    assert (suite.tests, suite.failures) == (3, 3)
    blocks = MarkdownIt().parse((tmp_path / "summary.md").read_text())
    assert {part.type for block in blocks for part in block.children or ()} == {
        "text",
        "code_inline",
    }
    with pytest.raises(AssertionError, match="class ```") as caught:
        verdict.assert_passed()
    assert "\x1b" not in str(caught.value)


@pytest.mark.parametrize("encoding", ["cp1252", "cp932"])
def test_a_console_that_is_not_utf8_shows_the_reports(trained, demo_test, table, encoding):
    data = table([("play jazz", "music"), ("will it rain", "weather"), ("x", "날씨 👍")])
    for command in (["check", "--min-accuracy", "1%"], ["evaluate", "--runs", "2"]):
        arguments = [*command, trained.onnx, "--data", data, "--noise", "all-20"]
        environment = os.environ | {"PYTHONIOENCODING": encoding}
        done = subprocess.run(
            [sys.executable, "-m", "ondevice", *arguments], env=environment, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        assert b"never saw" in done.stdout
