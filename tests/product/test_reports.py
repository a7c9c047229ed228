import json
import os
import re

import jsonschema
import pytest
from examples import CODE, example
from samples import bug, clean

from cudaidxlint.findings.model import Needs, Verdict
from cudaidxlint.findings.report import Count, Operations
from cudaidxlint.report import concise, github, gitlab, json_report, markdown, sarif, text
from cudaidxlint.report.line_hash import LineHashes
from cudaidxlint.report.page import document
from cudaidxlint.report.summary import summary
from cudaidxlint.workspace.problems import Problem


def test_text_marks_the_place_under_tabs_and_wide_characters():
    assert text.render(*example()) == (
        "k.cu:2:19: error[late-widening] the product wraps\n"
        "   2 |     /* 行 */ long i = a * b;\n"
        "     |                       ^^^^^ computed as int\n"
        "   3 |   p[i] = 0;\n"
        "     |   ---- used as an offset\n"
        "   breaks at a = 65536, b = 32768: it is negative\n"
        "   fix: long(a) * b\n"
    )


def test_text_cuts_long_lines_and_folds_many_notes():
    report, sources = example(code=b" " * 5000 + b"a * b; p[i]" + b";" * 5000)
    assert max(map(len, text.render(report, sources).splitlines())) < 400
    notes = report._replace(findings=(report.findings[0]._replace(level="note"),) * 11)
    assert text.render(notes, sources) == "11 notes are not shown; --format concise lists them.\n"


def test_colour_can_be_forced_and_refused(project, monkeypatch):
    project.write({"a.cu": bug()})
    assert "\x1b" not in project.run().out
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.delenv("NO_COLOR", raising=False)
    assert "\x1b[1;31merror[late-widening]\x1b[0m" in project.run().out
    monkeypatch.setenv("NO_COLOR", "1")
    assert "\x1b" not in project.run().out


def test_github_escapes_its_values():
    assert github.render(*example("a,b:%.cu", message="100%")) == (
        "::error file=a%2Cb%3A%25.cu,line=2,endLine=2,col=19,endColumn=24,title=cudaidxlint late-widening"
        "::100%25; breaks at a = 65536, b = 32768: it is negative\n"
    )


def test_gitlab_fingerprints_ignore_lines_and_tell_copies_apart():
    report, sources = example()
    first, second = json.loads(gitlab.render(report._replace(findings=report.findings * 2), sources))
    [moved] = json.loads(gitlab.render(*example(code=b"\n" + CODE)))
    assert moved["fingerprint"] == first["fingerprint"] != second["fingerprint"]
    assert (first["severity"], first["location"]) == ("critical", {"path": "k.cu", "lines": {"begin": 2}})


def test_sarif_has_the_flow_and_a_fix_of_whole_lines():
    [run] = json.loads(sarif.render(*example("café k.cu")))["runs"]
    [result] = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "late-widening"
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "caf%C3%A9%20k.cu"},
        "region": {"startLine": 2, "startColumn": 19, "endLine": 2, "endColumn": 24},
    }
    assert len(result["codeFlows"][0]["threadFlows"][0]["locations"]) == 2
    assert result["fixes"][0]["artifactChanges"][0]["replacements"] == [
        {
            "deletedRegion": {"startLine": 2, "endLine": 2},
            "insertedContent": {"text": "\t/* 行 */ long i = long(a) * b;"},
        }
    ]


@pytest.mark.skipif("CUDAIDXLINT_SARIF_SCHEMA" not in os.environ, reason="needs the OASIS schema")
def test_sarif_follows_the_schema(project):
    with open(os.environ["CUDAIDXLINT_SARIF_SCHEMA"], "rb") as file:
        validator = jsonschema.Draft4Validator(json.load(file))
    project.write({"bad.cu": bug(), "good.cu": clean("other"), "binary.cu": b"\0"})
    reports = [project.run("--format", "sarif", path).out for path in ("good.cu", ".")] + [sarif.render(*example())]
    for report in reports:
        validator.validate(json.loads(report))
    assert [len(json.loads(report)["runs"][0]["results"]) for report in reports] == [0, 1, 1]


def test_line_hashes_ignore_spacing_and_count_repeats():
    tail = sum(unit * 37 ** (99 - n) for n, unit in enumerate([ord("a"), 0xD83D, 0xDE00, 65535])) % 2**64
    assert LineHashes("x\r\n a\t😀".encode()).of(2) == f"{tail:x}:1"
    assert LineHashes(b"same\n" * 99).of(3).endswith(":3")


@pytest.mark.parametrize("form", [text, concise, github, gitlab, json_report, sarif, markdown, document])
def test_source_text_and_file_names_stay_text(form):
    nasty = "\x1b[2J\x9b\u202e\r\n::stop-commands::x ##[error] [link](1) {0} \udcff"
    code = CODE.replace("行".encode(), nasty.replace("\r\n", "").encode(errors="surrogateescape"))
    report, sources = example("::" + nasty, code, nasty)
    out = form.render(report._replace(problems=(Problem(report.files[0], 0, nasty),)), sources)
    assert out.replace("\n", "").isprintable()
    assert "##[" not in out
    commands = [line for line in out.splitlines() if line.lstrip().startswith("::")]
    assert [line[:13] for line in commands] == (["::error file="] * 2 if form is github else [])
    if form is sarif:
        message = json.loads(out)["runs"][0]["results"][0]["message"]["text"]
        assert re.findall(r"\[([^\[]*)\]\(", message) == ["line 3"]
        assert "{{0}}" in message


def test_the_summary_counts_and_admits_what_was_lost():
    report, _ = example()
    [path] = report.files
    report = report._replace(
        findings=(*report.findings, report.findings[0]._replace(rule="capped-grid", level="note", fix=None)),
        problems=(Problem(path, 7, "a launch was not analysed", "launch"),),
        launches=Count(4, 3),
        operations=Operations(1, 2, 3),
    )
    assert list(summary(report, stats=False)) == [
        "                          errors  warnings     notes",
        "late-widening                  1         -         -",
        "capped-grid                    -         -         1",
        "1 error, 1 note in 1 file.",
        "--fix can mend 1.",
        "Not analysed in full: 1 launch; --stats lists them.",
        "3 index steps could be neither proved nor broken; --strict lists them.",
    ]
    assert list(summary(report, stats=True))[:2] == [
        "k.cu:7: a launch was not analysed",
        "launches: 3 of 4 analysed (75.0%)",
    ]


@pytest.mark.parametrize("form", [text, concise, github, gitlab, json_report, sarif, markdown, document])
def test_every_format_tells_what_a_finding_needs_and_its_verdict(form):
    report, sources = example()
    verdict = Verdict("confirmed", "the fix mends it", ("at n = 7, 3 items were missed",))
    finding = report.findings[0]._replace(needs=Needs(2**31, 2**33), verdict=verdict)
    out = form.render(report._replace(findings=(finding,)), sources)
    assert ('"bytes": 8589934592' if form is json_report else "2.1 G elements, about 8.6 GB") in out
    assert "confirmed" in out
    assert "the fix mends it" in out
    assert (verdict.runs[0] in out) == (form in (text, json_report, sarif, markdown, document))
