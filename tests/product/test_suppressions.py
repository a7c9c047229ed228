import pytest
from samples import bug, clean

from cudaidxlint import lint_source
from cudaidxlint.findings.comments import facts_in
from cudaidxlint.workspace.facts import Fact, parse_fact

IGNORE = "cudaidxlint: ignore[late-widening] the grid is small"


def found(text):
    return [(finding.location.line, finding.rule) for finding in lint_source(text).findings]


def above(comment):
    return bug().replace("  const", f"  {comment}\n  const")


@pytest.mark.parametrize(
    "text",
    [
        bug(comment=f"  // {IGNORE}"),
        bug(comment=f"  /* {IGNORE} */").replace("\n", "\r\n"),
        bug(comment=f"  // NOLINT {IGNORE}").replace(" + ", " +\n      "),
        above(f"// {IGNORE}\n  // and more reasons\n").replace("i = ", "i =\n      "),
        above("// cudaidxlint: ignore-next-line[late-widening]"),
        bug().replace("{\n", "{  // cudaidxlint: ignore-next-line[late-widening]\n"),
        bug() + "// cudaidxlint: ignore-file[late-widening]",
    ],
)
def test_a_comment_suppresses(text):
    report = lint_source(text)
    assert (report.findings, report.suppressed) == ((), 1)


def test_a_comment_holds_for_its_statement_and_rule_only():
    assert found(bug().replace("{\n", f"{{  // {IGNORE}\n")) == [(1, "unused-suppression"), (2, "late-widening")]
    assert found(bug().replace("0;", f"0;  // {IGNORE}")) == [(2, "late-widening"), (3, "unused-suppression")]
    assert found(bug(comment=" // cudaidxlint: ignore[late-widening, capped-grid]")) == [(2, "unused-suppression")]


@pytest.mark.parametrize("literal", [f'"// {IGNORE}"', f'R"x(" // {IGNORE})x"'])
def test_a_string_is_no_comment(literal):
    assert found(bug(comment=f" const char* text = {literal};")) == [(2, "late-widening")]


def test_a_rule_that_was_not_sought_is_not_called_unused(project):
    project.write({"a.cu": clean(comment=f" // {IGNORE}") + "// cudaidxlint: ignore-file[hip-thread-limit]\n"})
    assert project.found() == [("a.cu", 2, "unused-suppression")]
    assert project.found("--ignore", "late-widening") == []


@pytest.mark.parametrize(
    ("comment", "words"),
    [
        ("ignore[late-widenning]", "the nearest is 'late-widening'"),
        ("ignore", "needs the rules in brackets"),
        ("ignor[late-widening]", "the nearest is 'ignore'"),
        ("assume n is small", "needs one fact"),
    ],
)
def test_a_mistyped_comment_is_reported(comment, words):
    [finding] = lint_source(clean(comment=f" // cudaidxlint: {comment}")).findings
    assert (finding.rule, finding.location.line) == ("invalid-comment", 2)
    assert words in finding.message


@pytest.mark.parametrize(
    ("text", "fact"),
    [
        ("head_size <= 512", Fact(("head_size",), "<=", 512)),
        ("rows*cols < 2^31 checked by the caller", Fact(("rows", "cols"), "<", 2**31)),
        ("n == 0x100u (always)", Fact(("n",), "==", 256)),
        ("n >= 1'000", Fact(("n",), ">=", 1000)),
        ("n < 1LL << 20", Fact(("n",), "<", 2**20)),
        *((text, None) for text in ("n < 4 * 8", "n < 2^31 - 1", "n < 1,000", "n < 1.5", "n < 4k", "n < 4 and m < 4")),
    ],
)
def test_facts(text, fact):
    assert parse_fact(text) == fact


def test_a_fact_knows_where_its_comment_starts():
    assert facts_in("a.cu", b"int n; /* cudaidxlint: assume n <= 4 */") == [Fact(("n",), "<=", 4, 7)]
