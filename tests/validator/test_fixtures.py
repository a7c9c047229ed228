"""The linter reads the same files that run on the GPU."""

import pytest

from cudaidxlint import lint_source
from cudaidxlint.validator.casefile import load_case
from cudaidxlint.validator.opinion import compare
from cudaidxlint.workspace.library import data_folder
from cudaidxlint.workspace.rules import COMMENT_RULES, rule_names

CASES = [load_case(path.parent) for path in sorted(data_folder("fixtures").glob("*/case.toml"))]
every_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.folder.name)


def findings(case, name):
    report = lint_source((case.folder / name).read_bytes(), targets=[case.target])
    assert not report.problems
    return report.findings


def test_each_rule_has_a_case():
    assert {case.rule for case in CASES} == set(rule_names()) - set(COMMENT_RULES)


@every_case
def test_each_file_is_used(case):
    listed = {"bad.cu", "fixed.cu", *(fix.file for fix in case.wrong)}
    assert {path.name for path in case.folder.glob("*.cu")} == listed


@every_case
def test_the_bad_version_has_its_rule_with_a_witness_at_the_threshold(case):
    assert compare(case, case.threshold, findings(case, "bad.cu")).disagreement == ""


@every_case
def test_the_fixed_version_is_silent(case):
    assert findings(case, "fixed.cu") == ()


@pytest.mark.parametrize(
    ("case", "name"),
    [pytest.param(case, fix.file, id=f"{case.folder.name}/{fix.file}") for case in CASES for fix in case.wrong],
)
def test_a_wrong_fix_is_still_reported(case, name):
    assert findings(case, name)
