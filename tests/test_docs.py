"""Runs the examples in README.md and docs/, each page from top to bottom in a folder of its own.

Fences marked sh, console or python are run. In console, the lines after a `$ ` command are its
output. A comment on the line above a fence changes that:

    <!-- not run: needs the public data -->
    <!-- file: labels.json -->      the block is saved under that name, for later ones to read
"""

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from stand_ins import write_stand_ins

import ondevice
from ondevice.red import DistillSettings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHELL_SYNTAX = re.compile(r"[|&;<>*$`]")

# These are added to the examples' own options, so that training takes seconds.
SHORT = {
    "train": {"epochs": 3},
    "sweep": {"models": ["sgnn"], "bits": [160], "widths": [8], "epochs": 1, "runs": 1, "jobs": 1},
    "distill": {"settings": DistillSettings(steps=2, min_count=1)},
}


@dataclass(frozen=True)
class Block:
    place: str
    language: str
    code: str
    file: str | None


def blocks_of(page):
    text = page.read_text("utf-8")
    for fence in MarkdownIt().parse(text):
        if fence.type == "fence":
            above = text.split("\n")[fence.map[0] - 1]
            file = re.search(r"<!-- file: (\S+) -->", above)
            is_code = fence.info in ("sh", "bash", "console", "python")
            if file or (is_code and not re.search(r"<!-- not run: \S.* -->", above)):
                place = f"{page.name}, line {fence.map[0] + 1}"
                yield Block(place, fence.info, fence.content, file and file[1])


def commands_of(block):
    """Each command, with its output if the block shows it."""
    code = block.code.replace("\\\n", "")
    if block.language == "console":
        return [tuple(part.split("\n", 1)) for part in re.split(r"(?m)^\$ ", code)[1:]]
    return [(line, None) for line in code.splitlines() if shlex.split(line, comments=True)]


def run_command(line, cli):
    words = shlex.split(line, comments=True)
    # In this process, TensorFlow is already loaded, and training is cut short.
    if words[0] == "ondevice" and not any(map(SHELL_SYNTAX.search, words)):
        done = cli(*words[1:])
        return done.exit_code, done.stdout, done.stderr
    shell = ["bash", "-o", "pipefail", "-c", line]
    done = subprocess.run(shell, input="", capture_output=True, text=True, check=False)
    return done.returncode, done.stdout, done.stderr


def run_page(page, cli):
    names = {"__name__": "example"}
    for block in blocks_of(page):
        if block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(block.code, "utf-8")
        elif block.language == "python":
            exec(compile(block.code, block.place, "exec"), names)
            for name in [name for name in names if name.startswith("test_")]:
                if callable(names[name]):
                    names.pop(name)()
        else:
            for line, shown in commands_of(block):
                status, output, errors = run_command(line, cli)
                assert status == 0, f"{block.place}: {line}\n{output}{errors}"
                if shown is not None:
                    assert output.split() == shown.split(), f"{block.place}: {line}"


@pytest.fixture(scope="module")
def stand_ins(trained, tmp_path_factory):
    return write_stand_ins(tmp_path_factory.mktemp("stand-ins"), trained)


@pytest.fixture
def short_training(monkeypatch):
    def shortened(function, options):
        @functools.wraps(function)
        def call(*arguments, **given):
            return function(*arguments, **given | options)

        return call

    for name, options in SHORT.items():
        short = shortened(getattr(ondevice, name), options)
        monkeypatch.setattr(ondevice, name, short)
        # `sweep`'s command imports it on use, and the other two as they load.
        module = short.__module__ if name == "sweep" else f"ondevice.cli.{name}"
        monkeypatch.setattr(f"{module}.{name}", short)
    monkeypatch.setattr("ondevice.distillation.fit_student._JUDGE_LINES", 200)
    monkeypatch.setattr("ondevice.training.plan._tagger_steps", lambda task: 200)


@pytest.mark.slow
@pytest.mark.usefixtures("short_training")
@pytest.mark.parametrize("page", [p for p in PAGES if any(blocks_of(p))], ids=lambda p: p.stem)
def test_the_examples_run(page, stand_ins, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(stand_ins, tmp_path / "page"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("PIP_NO_INDEX", "1")  # An example must not change this environment.
    run_page(page, cli)


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda p: p.stem)
def test_links_lead_to_a_file_and_its_heading(page):
    tokens = (
        each for t in MarkdownIt().parse(page.read_text("utf-8")) for each in t.children or ()
    )
    links = (token.attrGet("href") or token.attrGet("src") for token in tokens)
    for link in (link for link in links if link and ":" not in link):
        name, _, anchor = link.partition("#")
        target = page.parent / (name or page.name)
        assert target.exists(), link
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


@pytest.mark.parametrize(
    "example",
    [
        "sh\nondevice inspect absent.onnx",
        "sh\nfalse | cat",
        "console\n$ echo a\nb",
        "python\nassert 0",
    ],
)
def test_a_wrong_example_fails_unless_it_is_marked(example, cli, tmp_path):
    (page := tmp_path / "page.md").write_text(f"<!-- not run: a reason -->\n```{example}\n```\n")
    run_page(page, cli)
    page.write_text(f"Text.\n\n```{example}\n```\n")
    with pytest.raises(AssertionError):
        run_page(page, cli)
