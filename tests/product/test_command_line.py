import subprocess
from pathlib import Path

import pytest
from samples import COMMAND, bug, clean

import cudaidxlint
from cudaidxlint.report.explain import reference
from cudaidxlint.workspace.rules import rule_names


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["missing.cu"], "missing.cu: No such file or directory"),
        (["--no-cache", "why", "a.cu:1"], "`why` must come before the options"),
        (["--formt", "json"], "unknown option '--formt'; the nearest is '--format'"),
        (["--format", "xml"], "invalid choice: 'xml'"),
        (["--select", "late-widenning"], "the nearest is 'late-widening'"),
        (["--jobs", "0"], "'0' is not a positive number"),
        (["-I", "nowhere"], "nowhere is not a folder"),
        (["-D", "1=2"], "is not NAME or NAME=VALUE"),
        (["-p", "."], "compile_commands.json: cannot read the file"),
        (["--config", "none.toml"], "none.toml: cannot read the file"),
        (["--baseline", "none.json"], "none.json: cannot read the baseline"),
        (["--changed-since", "HEAD"], "needs a git repository"),
        (["--unsafe-fixes"], "needs --fix or --diff"),
        (["--output", "a.cu/report"], "a.cu/report: cannot write the file"),
        (["explain", "capped"], "the nearest is 'capped-grid'"),
        (["validate", "--kep"], "the nearest is '--keep'"),
    ],
)
def test_a_mistake_gets_one_line_and_exit_2(project, arguments, words):
    project.write({"a.cu": clean()})
    status, out, err = project.run(*arguments)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert words in err


def test_exit_status_follows_the_level(project):
    project.write({"bad.cu": bug(), "good.cu": clean("other")})
    assert project.run("good.cu") == (0, "", "No findings in 1 file.\n")
    assert project.run("bad.cu").status == 1
    project.write({"cudaidxlint.toml": 'levels.late-widening = "note"'})
    assert project.run("bad.cu").status == 0
    assert project.run("bad.cu", "--fail-on", "note").status == 1


def test_select_and_ignore(project):
    project.write({"a.cu": bug()})
    assert project.found("--select", "capped-grid,late-widening") == [("a.cu", 2, "late-widening")]
    assert project.found("--select", "capped-grid") == []
    assert project.found("--ignore", "late-widening") == []


def test_paths_may_stand_between_options_and_after_two_dashes(project):
    project.write({"a.cu": bug("a"), "-b.cu": bug("b"), "c.cu": bug("c")})
    assert [path for path, *_ in project.found("a.cu", "--jobs", "1", "c.cu", "--", "-b.cu")] == [
        "-b.cu",
        "a.cu",
        "c.cu",
    ]


def test_output_goes_to_the_named_file(project):
    project.write({"a.cu": bug()})
    assert project.run("--format", "concise", "--output", "out/report.txt")[:2] == (1, "")
    assert (project.root / "out/report.txt").read_text().startswith("a.cu:2:23: error[late-widening] ")


def test_defines_and_targets_choose_the_code(project):
    project.write({"a.cu": f"#if WIDE == 2\n{bug('a')}#endif\n#ifdef __HIPCC__\n{bug('b', comment='')}#endif\n"})
    assert project.found("-DWIDE=1") == []
    assert "Code for HIP was skipped" in project.run().err
    assert project.found("-DWIDE=2") == [("a.cu", 3, "late-widening")]
    both = project.report("-D", "WIDE=2", "--target", "cuda", "--target", "hip")
    assert [finding["line"] for finding in both["findings"]].count(3) == 1
    assert (both["skipped_targets"], both["coverage"]["builtins"]) == ([], {"seen": 6, "analysed": 6})


def test_a_compilation_database_gives_defines_and_include_folders(project):
    database = '[{"directory": "..", "file": "a.cu", "command": "nvcc -DA -I build/made -c a.cu"}]'
    project.write({".gitignore": "build\n", "build/compile_commands.json": database, "build/made/b.h": "#define B 1\n"})
    project.write({"a.cu": f'#include "b.h"\n#if defined(A) && B\n{bug()}#else\n{clean()}#endif\n'})
    assert project.found() == []
    assert project.found("-p", "build") == [("a.cu", 4, "late-widening")]


def test_explain_lists_and_describes_the_rules(project):
    assert [line.split()[0] for line in project.run("explain").out.splitlines()] == list(rule_names())
    assert "Wrong:" in project.run("explain", "late-widening").out


def test_the_rule_reference_is_current():
    assert (Path(__file__).parents[2] / "docs/rules.md").read_text(encoding="utf-8") == reference()


def test_a_warm_run_imports_nothing_heavy(project):
    project.write({"a.cu": bug()})
    project.run()
    done = subprocess.run([COMMAND[0], "-X", "importtime", *COMMAND[1:]], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 1
    assert not imported & {"clang", "rich", "pathspec", "subprocess", "cudaidxlint.driver.analyse"}


def test_the_api_lints_text_and_paths(project):
    [finding] = cudaidxlint.lint_source(bug(), filename="x.cu").findings
    assert (finding.rule, finding.location[:3]) == ("late-widening", (str(project.root / "x.cu"), 2, 23))
    assert cudaidxlint.lint_source(clean()).findings == ()
    assert not cudaidxlint.lint_source(bug().encode("utf-16")).complete
    project.write({"x.cu": bug()})
    assert cudaidxlint.lint_paths(project.root).findings == (finding,)
    with pytest.raises(cudaidxlint.LintError, match="No such file"):
        cudaidxlint.lint_paths(["y.cu"])
    with pytest.raises(cudaidxlint.LintError, match="the nearest is 'hip'"):
        cudaidxlint.lint_source("", targets=["hipp"])
