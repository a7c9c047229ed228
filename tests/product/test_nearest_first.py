"""The options and the ending that tell what to fix first."""

import pytest
from examples import example
from samples import bug

from cudaidxlint.errors import LintError
from cudaidxlint.findings.model import Needs
from cudaidxlint.report.ending import ending
from cudaidxlint.workspace.quantities import parse_memory, parse_size


@pytest.mark.parametrize(
    ("text", "size"),
    [
        *(("2^33", 2**33), ("2**33", 2**33), ("1 << 33", 2**33), ("8GiB", 2**33), ("8,589,934,592", 2**33)),
        *(("8G", 8 * 10**9), ("80 gb", 80 * 10**9), ("1e10", 10**10), ("1.5T", 15 * 10**11), ("65_536", 2**16)),
    ],
)
def test_sizes_read_as_people_write_them(text, size):
    assert parse_size(text) == parse_memory(text) == size


@pytest.mark.parametrize("text", ["", "0", "-8G", "8 apples", "2^99", "1e99", "1,5G", "2048.5", "80"])
def test_other_sizes_are_refused(text):
    with pytest.raises(LintError, match=r"is not|give the unit"):
        parse_memory(text)


def test_a_long_report_ends_with_the_nearest_and_the_next_command():
    report, _ = example("-a b.cu")
    findings = [report.findings[0]._replace(needs=Needs(2**31, size * 10**9)) for size in range(20, 8, -1)]
    assert ending(findings[:10]) == ""
    _, title, first, *rest, command = ending(findings, ["--target", "hip"]).splitlines()
    assert title.startswith("The 10 nearest of 12 findings")
    assert (first, len(rest)) == ("  -a b.cu:2  error  late-widening  2.1 G elements, about 9 GB", 9)
    assert command == "Next: cudaidxlint --fix './-a b.cu' --target hip"


def test_findings_below_a_level_are_counted_and_left_out(project):
    project.write({"a.cu": bug(), "cudaidxlint.toml": '[levels]\nlate-widening = "warning"'})
    assert project.run("--min-level", "error") == (0, "", "No findings in 1 file (1 below --min-level).\n")
