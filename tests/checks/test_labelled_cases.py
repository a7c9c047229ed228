"""The programs of tests/cases, and the examples that `cudaidxlint explain` prints."""

import re
from pathlib import Path

import pytest
import tomli

from cudaidxlint import lint_source

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
UNDECIDED = {"width-flag-from-a-list": {"unknown-condition"}}


def each(*patterns, under=CASES):
    paths = sorted(path for pattern in patterns for path in under.glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.relative_to(under).as_posix())


def lint(text, name):
    report = lint_source(text, targets=["hip" if name.startswith("hip-") else "cuda"])
    assert report.complete and not report.problems
    return report


@each("*/bad.cu")
def test_a_bug_gets_its_rule_on_a_marked_line(path):
    text = path.read_text()
    lines = enumerate(text.splitlines(), 1)
    marks = {(number, rule) for number, line in lines for rule in re.findall(r"// BUG: (\S+)", line)}
    found = lint(text, path.parent.name).findings
    assert marks & {(finding.location.line, finding.rule) for finding in found}
    assert all(finding.witness for finding in found)


@each("*/fixed.cu", "*/safe.cu")
def test_correct_code_is_silent_and_proved(path):
    report = lint(path.read_text(), path.parent.name)
    assert not report.findings
    assert set(dict(report.reasons)) == UNDECIDED.get(path.parent.name, set())


@each("*.toml", under=ROOT / "rules")
def test_the_examples_of_a_rule(path):
    rule = tomli.loads(path.read_text())
    assert {finding.rule for finding in lint(rule["wrong"], rule["name"]).findings} == {rule["name"]}
    assert not lint(rule["right"], rule["name"]).findings
