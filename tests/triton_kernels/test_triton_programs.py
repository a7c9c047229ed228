"""The programs of programs.txt, which are model-labelled.

`== name rule` starts a bug. Lines that begin with `-` are in the bug only, and those with `+` in its repair only.
A finding of that rule must start on a `-` line, or on one that begins with `!`, and the repair must have none.
`== name` starts a correct program. Every step of that, or of a repair, must be proved, unless its heading ends in `?`.
"""

import re
from pathlib import Path

import pytest

from cudaidxlint import lint_source

IMPORTS = ["import math", "import torch", "import triton", "import triton.language as tl"]
SECTIONS = re.split(r"^== ", Path(__file__).with_name("programs.txt").read_text(), flags=re.MULTILINE)[1:]
PROGRAMS = {heading: lines for heading, *lines in map(str.splitlines, SECTIONS)}


def lint(lines, without):
    kept = [*(" " + line for line in IMPORTS), *(line for line in lines if not line.startswith(without))]
    report = lint_source("".join(line[1:] + "\n" for line in kept), filename="ops.py")
    assert not report.problems
    return report, {number for number, line in enumerate(kept, 1) if line.startswith(("-", "!"))}


@pytest.mark.parametrize("heading", [heading for heading in PROGRAMS if " " in heading])
def test_a_bug_is_found(heading):
    report, marked = lint(PROGRAMS[heading], "+")
    found = {(finding.rule, finding.location.line) for finding in report.findings}
    assert found & {(heading.split()[1].rstrip("?"), line) for line in marked}, found


@pytest.mark.parametrize("heading", PROGRAMS)
def test_correct_code_is_proved(heading):
    report, _ = lint(PROGRAMS[heading], "-")
    assert [f"{finding.message}; {finding.witness}" for finding in report.findings] == []
    assert heading.endswith("?") or not report.undecided
