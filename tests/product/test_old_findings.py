import json

import pytest
from samples import PRODUCT, bug, clean, launcher

BASELINE = ("--baseline", "base.json")


@pytest.fixture
def recorded(project):
    project.write({"a.cu": bug("first") + bug("second")})
    assert project.run("--write-baseline", "base.json").status == 0
    return project


def test_a_baseline_is_versioned_and_sorted(recorded):
    document = json.loads((recorded.root / "base.json").read_text())
    assert document["version"] == 1
    assert [(row["path"], row["function"]) for row in document["findings"]] == [("a.cu", "first"), ("a.cu", "second")]
    assert recorded.run(*BASELINE) == (0, "", "No new findings in 1 file (2 already known).\n")


def test_it_survives_moving_and_reformatting(recorded):
    reformatted = bug("first").replace(PRODUCT, "blockIdx.x /* block */\n\t*blockDim.x").replace("\n", "\r\n")
    recorded.write({"a.cu": "// Title\n" + bug("second") + reformatted})
    assert recorded.found(*BASELINE) == []


def test_it_follows_a_function_to_another_file_but_not_a_copy(recorded):
    recorded.write({"b.cu": bug("second")})
    assert recorded.found(*BASELINE, "b.cu") == [("b.cu", 2, "late-widening")]
    recorded.write({"a.cu": bug("first")})
    assert recorded.found(*BASELINE, "b.cu") == []


def test_a_second_copy_is_new(recorded):
    again = f"  const long long j = {PRODUCT} + threadIdx.x;\n  if (j < n) out[j] += 1;\n}}\n"
    recorded.write({"a.cu": bug("first") + bug("second").replace("}\n", again) + bug("third")})
    findings = recorded.report(*BASELINE)["findings"]
    assert [finding["function"] for finding in findings] == ["second", "third"]
    assert 8 in [place["line"] for place in (findings[0], *findings[0]["related"])]


def test_a_new_use_of_an_old_helper_is_new(project):
    helper = f"__device__ long long id() {{ return {PRODUCT} + threadIdx.x; }}\n"
    use = "__global__ void %s(float* out) { out[id()] = 0; }\n"
    project.write({"a.cu": helper + use % "first"})
    project.run("--write-baseline", "base.json")
    project.write({"a.cu": helper + use % "first" + use % "second"})
    assert project.found(*BASELINE) == [("a.cu", 1, "late-widening")]


def test_a_baseline_of_the_folder_covers_each_file_named_alone(project):
    """Alone, each file shows the macro's bug at its own level and with its own kernel."""
    loop = f"#define LOOP(i, n) for (int i = {PRODUCT} + threadIdx.x; i < (n); i += blockDim.x * gridDim.x)\n"
    kernel = '#include "loop.cuh"\n__global__ void %s(float* out, %s n) { LOOP(i, n) out[i] = 0; }\n'
    run = "void run(float* out, int n) { launched<<<64, 256>>>(out, n); }\n"
    project.write({"loop.cuh": loop, "a.cu": kernel % ("wide", "long"), "b.cu": kernel % ("launched", "int") + run})
    project.run("--write-baseline", "base.json")
    for name in ("loop.cuh", "a.cu", "b.cu"):
        assert project.found(name)
        assert project.found(*BASELINE, name) == []


def test_a_finding_that_became_graver_is_new(recorded):
    path = recorded.root / "base.json"
    path.write_text(path.read_text().replace('"error"', '"note"', 1))
    assert recorded.found(*BASELINE) == [("a.cu", 2, "late-widening")]


def test_writing_for_some_files_keeps_the_others(recorded):
    recorded.write({"b.cu": bug("third"), "cudaidxlint.toml": 'baseline = "base.json"'})
    recorded.run("--write-baseline", "base.json", "b.cu")
    assert recorded.found() == []


def test_a_file_that_is_no_baseline_is_not_overwritten(recorded):
    assert recorded.run("--write-baseline", "a.cu").status == 2
    assert (recorded.root / "a.cu").read_text() == bug("first") + bug("second")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("<<<<<<< HEAD", "not valid JSON"),
        ("[]", "not a cudaidxlint baseline"),
        ('{"version": 2}', "version 2"),
        ('{"version": 1, "findings": [{"path": 1}]}', "entry 1"),
    ],
)
def test_a_damaged_baseline_is_refused(project, content, words):
    project.write({"a.cu": clean(), "base.json": content})
    status, _, err = project.run(*BASELINE)
    assert status == 2
    assert words in err


def test_changed_since_reports_what_the_change_brought(project):
    project.write({"old.cu": bug("old"), "moved.cu": bug("moved"), "kernel.cuh": bug(), "run.cu": launcher(8)})
    project.commit()
    project.git("mv", "moved.cu", "renamed.cu")
    project.write({"old.cu": "// A new line\n" + bug("old")})
    assert project.found("--changed-since", "HEAD") == []
    project.write({"run.cu": launcher("blocks"), "new.cu": bug("added")})
    expected = [("kernel.cuh", 2, "late-widening"), ("new.cu", 2, "late-widening")]
    assert project.found("--changed-since", "HEAD") == expected
    project.commit()
    assert project.found("--changed-since", "HEAD~1") == expected
    assert "cannot find the revision '--help'" in project.run("--changed-since=--help").err


def test_changed_since_sees_a_changed_header(project):
    project.write(
        {"kernel.cuh": bug(), "size.h": "#define BLOCKS 8\n", "run.cu": '#include "size.h"\n' + launcher("BLOCKS")}
    )
    project.write({"old.cu": '#include "size.h"\n#ifndef LATER\n' + bug("old") + "#endif\n"})
    project.commit()
    project.write({"size.h": "#define BLOCKS blocks\n"})
    assert project.found("--changed-since", "HEAD") == [("kernel.cuh", 2, "late-widening")]


def as_first_released(project, **changes):
    path = project.root / "base.json"
    document = json.loads(path.read_text())
    for row in document["findings"]:
        del row["edition"]
        row.update(changes)
    path.write_text(json.dumps(document))


@pytest.mark.parametrize("changes", [{"level": "note"}, {"rule": "offset-overflow"}, {"code": "out[i]"}])
def test_an_older_baseline_holds_though_the_level_rule_or_place_has_changed(recorded, changes):
    as_first_released(recorded, **changes)
    recorded.write({"a.cu": bug("first") + bug("second") + bug("third")})
    assert recorded.found(*BASELINE) == [("a.cu", 10, "late-widening")]


def test_an_older_baseline_does_not_cover_edited_code_or_a_copy(recorded):
    as_first_released(recorded)
    again = f"  const long long j = {PRODUCT} + threadIdx.x;\n  if (j < n) out[j] += 1;\n}}\n"
    recorded.write({"a.cu": bug("first").replace(PRODUCT, "blockIdx.x * 256") + bug("second").replace("}\n", again)})
    assert [finding["function"] for finding in recorded.report(*BASELINE)["findings"]] == ["first", "second"]
