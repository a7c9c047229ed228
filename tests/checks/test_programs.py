"""The programs of programs/*.txt, which are model-labelled.

`== name rule` starts a bug. Lines that begin with `-` are in the bug only, and those with `+` in its repair only.
A finding of that rule must start on a `-` line, or on one that begins with `!`, and the repair must have none.
`== name unproved` starts a bug that is too tangled for a witness: `--strict` must list a marked line.
`== name` starts a correct program. Every step of a correct program or a repair must be proved, unless its heading ends
in `?`. Names that begin with `hip-` are linted for HIP.
"""

import re
from pathlib import Path
from typing import NamedTuple

import pytest

from cudaidxlint import lint_source

INCLUDES = "".join(f"#include <{name}>\n" for name in ("algorithm", "climits", "cstdint", "limits", "cuda_runtime.h"))


class Program(NamedTuple):
    name: str
    rule: str
    lines: list[str]
    is_provable: bool

    def without(self, sign):
        """The text, and the numbers of its marked lines."""
        kept = [*INCLUDES.splitlines(), *(line for line in self.lines if not line.startswith(sign))]
        marked = {number for number, line in enumerate(kept, 1) if line.startswith(("-", "!"))}
        return "".join(re.sub(r"^[-+!]", " ", line) + "\n" for line in kept), marked

    def lint(self, text, **options):
        report = lint_source(text, targets=["hip" if self.name.startswith("hip-") else "cuda"], **options)
        assert report.complete and not report.problems
        return report


def read(path):
    for section in re.split(r"^== ", path.read_text(), flags=re.MULTILINE)[1:]:
        heading, *lines = section.splitlines()
        name, _, rule = heading.removesuffix(" ?").partition(" ")
        yield Program(name, rule, lines, not heading.endswith("?"))


PROGRAMS = [program for path in sorted(Path(__file__).parent.glob("programs/*.txt")) for program in read(path)]


@pytest.mark.parametrize("program", [program for program in PROGRAMS if program.rule], ids=lambda p: p.name)
def test_the_bug_is_found(program):
    text, marked = program.without("+")
    findings = program.lint(text, strict=program.rule == "unproved").findings
    rules = [finding.rule for finding in findings if finding.location.line in marked]
    assert rules if program.rule == "unproved" else program.rule in rules


@pytest.mark.parametrize("program", PROGRAMS, ids=lambda p: p.name)
def test_the_correct_program_is_silent_and_proved(program):
    report = program.lint(program.without("-")[0])
    assert not report.findings
    assert bool(report.operations.undecided) != program.is_provable, report.reasons
