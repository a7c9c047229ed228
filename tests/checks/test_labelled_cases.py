"""The programs of tests/cases, and the examples that `cudaidxlint explain` prints."""

import re
from pathlib import Path

import pytest
import tomli

from cudaidxlint import lint_source

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"


def each(*patterns, under=CASES):
    paths = sorted(path for pattern in patterns for path in under.glob(pattern))
    return pytest.mark.parametrize("path", paths, ids=lambda path: path.relative_to(under).as_posix())


def findings(text, name):
    report = lint_source(text, targets=["hip" if name.startswith("hip-") else "cuda"])
    assert report.complete and not report.problems
    return report.findings


@each("*/bad.cu")
def test_a_bug_gets_its_rule_on_a_marked_line(path):
    text = path.read_text()
    lines = enumerate(text.splitlines(), 1)
    marks = {(number, rule) for number, line in lines for rule in re.findall(r"// BUG: (\S+)", line)}
    found = findings(text, path.parent.name)
    assert marks & {(finding.location.line, finding.rule) for finding in found}
    assert all(finding.witness for finding in found)


@each("*/fixed.cu", "*/safe.cu")
def test_correct_code_is_silent(path):
    assert not findings(path.read_text(), path.parent.name)


@each("*.toml", under=ROOT / "rules")
def test_the_examples_of_a_rule(path):
    rule = tomli.loads(path.read_text())
    assert {finding.rule for finding in findings(rule["wrong"], rule["name"])} == {rule["name"]}
    assert not findings(rule["right"], rule["name"])
