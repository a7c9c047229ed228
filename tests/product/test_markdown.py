import pytest
from examples import CODE, example
from markdown_it import MarkdownIt

from cudaidxlint.findings.model import Needs
from cudaidxlint.report import markdown
from cudaidxlint.workspace.problems import Problem


def tokens(document):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(document)
    return [token for block in blocks for token in (block, *(block.children or ()))]


def test_a_finding_is_summed_up_with_its_fix_as_a_diff():
    report, sources = example(message="the product `a * b` wraps")
    out = markdown.render(report._replace(findings=(report.findings[0]._replace(needs=Needs(2**31)),)), sources)
    assert out.startswith("### cudaidxlint: 1 error in 1 file.\n")
    assert "| `late-widening` | 1 | 0 | 0 |" in out
    assert "**error** `late-widening` at `k.cu:2`, breaks at 2.1 G elements: the product `a * b` wraps" in out
    [diff] = [token.content for token in tokens(out) if token.info == "diff"]
    assert diff.splitlines() == ["@@ k.cu:2 @@", "-   /* 行 */ long i = a * b;", "+   /* 行 */ long i = long(a) * b;"]


@pytest.mark.parametrize(
    "nasty",
    [
        "<img src=x> </details> <!--",
        "` <b>x</b> `` <b>y</b> ``` <b>z</b>",
        "[link](page) ![image](page) www.example.invalid",
        "@team #12 :smile: $x$ ~~no~~ *a* _b_ | c",
        "\\`<b>x</b>`",
    ],
)
def test_no_markup_comes_from_the_source(nasty):
    code = CODE.replace("行".encode(), nasty.encode())
    report, sources = example(nasty.replace("/", "") + ".cu", code, nasty)
    parsed = tokens(markdown.render(report._replace(problems=(Problem(report.files[0], 0, nasty),)), sources))
    assert [token.content.strip() for token in parsed if token.type.startswith("html")] == [
        "<details><summary>Chain and witness, with the fix</summary>",
        "</details>",
    ]
    assert not {token.type for token in parsed} & {"link_open", "image", "em_open", "s_open"}
    prose = "".join(token.content for token in parsed if token.type == "text")
    assert not set(prose) & set("@#$<`")
    assert "www" not in prose


def test_the_nearest_are_listed_within_the_size_of_a_comment():
    report, sources = example("é" * 120, CODE.replace("行".encode(), "行".encode() * 5000), "行" * 5000)
    [one] = report.findings
    many = tuple(
        one._replace(needs=Needs(10**4 - n), fix=one.fix._replace(description=("行" * 400 + "\n") * 12))
        for n in range(5000)
    )
    out = markdown.render(report._replace(findings=many), sources)
    assert len(out.encode()) < 65_536
    assert out.index("5,001 elements") < out.index("5,002 elements")
    assert out.endswith(f"And {5000 - out.count('<details>')} more findings; `--format html` shows them all.\n")
