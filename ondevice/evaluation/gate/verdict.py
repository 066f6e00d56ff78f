"""What the gate found, and its forms: text, Markdown, JUnit XML and an assertion."""

import re
from dataclasses import dataclass, field
from typing import Literal
from xml.etree import ElementTree

from ondevice.evaluation.documents import write_file
from ondevice.files import PathLike
from ondevice.text.printing import printable

# A check that could not have failed is skipped, and a new baseline's figures are only recorded.
Outcome = Literal["passed", "failed", "skipped", "recorded"]
_HEADINGS: dict[Outcome, str] = {
    "failed": "Failed",
    "passed": "Passed",
    "recorded": "Recorded",
    "skipped": "Not judged",
}
_MOST_CLASSES_NAMED = 10


@dataclass(frozen=True)
class Finding:
    name: str  # "overall", "condition all-60", "class refund", "budget bytes", ...
    outcome: Outcome
    detail: str  # It never holds the user's texts.
    quoted: str = ""  # the same with them

    @property
    def passed(self) -> bool:
        return self.outcome == "passed"

    def describe(self, quote_text: bool) -> str:
        return self.quoted if quote_text and self.quoted else self.detail


def _code(text: str) -> str:
    """A Markdown code span, in which neither markup nor a link or a mention comes alive."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {printable(text)} {fence}"


@dataclass(frozen=True, repr=False)
class Verdict:
    """Returned by `ondevice.check`. `print` shows what failed."""

    title: str = ""
    findings: list[Finding] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)  # why it may mean less than it seems to
    notes: list[str] = field(default_factory=list)
    flipped: list[Finding] = field(default_factory=list)  # rows that only the reference gets right
    newly_wrong: list[Finding] = field(default_factory=list)  # and sure, as the reference is not
    quote_text: bool = False

    def _with(self, outcome: Outcome) -> list[Finding]:
        return [finding for finding in self.findings if finding.outcome == outcome]

    @property
    def failures(self) -> list[Finding]:
        return self._with("failed")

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
            raise AssertionError(repr(self))

    def _sections(self) -> dict[str, list[str]]:
        def lines(findings: list[Finding]) -> list[str]:
            return [f"{finding.name}: {finding.describe(self.quote_text)}" for finding in findings]

        sections = {}
        for outcome, heading in _HEADINGS.items():
            findings = self._with(outcome)
            classes = [finding for finding in findings if finding.name.startswith("class ")]
            named = {"failed": len(classes), "skipped": _MOST_CLASSES_NAMED}.get(outcome, 0)
            counted = set(classes[named:])
            sections[heading] = lines([finding for finding in findings if finding not in counted])
            if counted:
                sections[heading].append(f"{'more ' * bool(named)}classes: {len(counted)}")
        sections["Notes"] = self.notes
        sections["Right in the shipped model, wrong now"] = lines(self.flipped)
        sections["Newly sure and wrong"] = lines(self.newly_wrong)
        sections["Warnings"] = self.warnings
        return {heading: lines for heading, lines in sections.items() if lines}

    def _headline(self) -> str:
        failed, passed, recorded, skipped = (len(self._with(outcome)) for outcome in _HEADINGS)
        parts = []
        if failed:
            parts.append(f"FAILED {failed} of {failed + passed} checks")
        elif passed:
            parts.append(f"PASSED {'' if skipped else 'all '}{passed} checks")
        if recorded and not failed:
            parts.append(f"RECORDED {recorded} figures")
        if skipped:
            parts.append(f"{skipped} not judged")
        if self.warnings:
            parts.append("with warnings")
        return ", ".join(parts)

    def __repr__(self) -> str:
        parts = [
            "\n  ".join([f"{heading}:", *map(printable, lines)])
            for heading, lines in self._sections().items()
        ]
        return "\n".join([*parts, f"{self._headline()}: {printable(self.title)}"])

    def write_markdown(self, path: PathLike) -> None:
        parts = [
            "\n- ".join([f"### {heading}\n", *map(_code, lines)])
            for heading, lines in self._sections().items()
        ]
        write_file(path, "\n\n".join([f"## {self._headline()}", _code(self.title), *parts]) + "\n")

    def write_junit(self, path: PathLike) -> None:
        tests, failures, passed = map(len, (self.findings, self.failures, self._with("passed")))
        counts = {"tests": str(tests), "failures": str(failures), "errors": "0"}
        root = ElementTree.Element("testsuites", counts)
        counts |= {"skipped": str(tests - failures - passed), "name": printable(self.title)}
        suite = ElementTree.SubElement(root, "testsuite", counts)
        for finding in self.findings:
            name = printable(finding.name)
            detail = printable(finding.describe(self.quote_text))
            case = ElementTree.SubElement(suite, "testcase", classname="ondevice.check", name=name)
            if finding.passed:
                ElementTree.SubElement(case, "system-out").text = detail
            else:
                tag = "failure" if finding.outcome == "failed" else "skipped"
                ElementTree.SubElement(case, tag, message=detail).text = detail
        ElementTree.SubElement(suite, "system-out").text = repr(self)
        ElementTree.indent(root)
        write_file(path, ElementTree.tostring(root, "utf-8", xml_declaration=True) + b"\n")
