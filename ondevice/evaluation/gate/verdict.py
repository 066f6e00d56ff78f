"""What the gate found, and its forms: text, Markdown, JUnit XML and an assertion."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from xml.etree import ElementTree

from ondevice.data.examples import printable
from ondevice.evaluation.documents import write_file
from ondevice.files import PathLike


@dataclass(frozen=True)
class Finding:
    name: str  # "overall", "condition all-60", "class refund", "budget bytes", ...
    passed: bool
    detail: str


@dataclass(frozen=True)
class Regression:
    """A text that the shipped model gets right and the new one does not."""

    condition: str
    text: str
    truth: str
    said: str


def _code(text: str) -> str:
    """A Markdown code span, in which neither markup nor a link or a mention comes alive."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {printable(text)} {fence}"


@dataclass(frozen=True, repr=False)
class Verdict:
    """Returned by `ondevice.check`. `print` shows what failed."""

    title: str
    findings: list[Finding]
    notes: list[str]
    flipped: list[Regression]

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.passed]

    @property
    def passed(self) -> bool:
        return not self.failures

    def __bool__(self) -> bool:
        """So that `assert ondevice.check(...)` can fail."""
        return self.passed

    def assert_passed(self) -> None:
        """For pytest: raises an AssertionError that names each failure."""
        __tracebackhide__ = True
        if not self.passed:
            raise AssertionError(str(self))

    def _sections(self, quote: Callable[[str], str]) -> list[tuple[str, list[str]]]:
        def line(finding: Finding) -> str:
            return quote(f"{finding.name}: {finding.detail}")

        passes = [f for f in self.findings if f.passed and not f.name.startswith("class ")]
        classes = len(self.findings) - len(self.failures) - len(passes)
        flips = [f"{f.text!r} ({f.condition}): {f.said!r}, not {f.truth!r}" for f in self.flipped]
        sections = [
            ("Failed", [*map(line, self.failures)]),
            ("Passed", [*map(line, passes), *[f"classes: {classes}"] * bool(classes)]),
            ("Notes", [*map(quote, self.notes)]),
            ("Right in the shipped model, wrong now", [*map(quote, flips)]),
        ]
        return [(heading, lines) for heading, lines in sections if lines]

    def _headline(self) -> str:
        if self.passed:
            return f"PASSED all {len(self.findings)} checks"
        return f"FAILED {len(self.failures)} of {len(self.findings)} checks"

    def __repr__(self) -> str:
        parts = [
            "\n  ".join([f"{heading}:", *lines]) for heading, lines in self._sections(printable)
        ]
        return "\n".join([*parts, f"{self._headline()}: {printable(self.title)}"])

    def write_markdown(self, path: PathLike) -> None:
        parts = [
            "\n- ".join([f"### {heading}\n", *lines]) for heading, lines in self._sections(_code)
        ]
        write_file(path, "\n\n".join([f"## {self._headline()}", _code(self.title), *parts]) + "\n")

    def write_junit(self, path: PathLike) -> None:
        counts = {"tests": str(len(self.findings)), "failures": str(len(self.failures))}
        root = ElementTree.Element("testsuites", counts)
        suite = ElementTree.SubElement(root, "testsuite", counts, name=printable(self.title))
        for finding in self.findings:
            name, detail = printable(finding.name), printable(finding.detail)
            case = ElementTree.SubElement(suite, "testcase", classname="ondevice.check", name=name)
            if finding.passed:
                ElementTree.SubElement(case, "system-out").text = detail
            else:
                ElementTree.SubElement(case, "failure", message=detail).text = detail
        ElementTree.SubElement(suite, "system-out").text = str(self)
        ElementTree.indent(root)
        write_file(path, ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")
