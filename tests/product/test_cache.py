import os
import pickle
import subprocess

import pytest
from samples import COMMAND, bug, clean, launcher

from cudaidxlint.driver.messages import path_of
from cudaidxlint.driver.pool import Worker
from cudaidxlint.workspace import store, surroundings, versions

SAFE = {
    "kernel.cuh": bug(),
    "include/size.h": "#ifndef BLOCKS\n#define BLOCKS 8\n#endif\n",
    "run.cu": '#include "size.h"\n' + launcher("BLOCKS"),
}
UNBOUNDED = "#define BLOCKS blocks\n"


@pytest.fixture
def jobs(monkeypatch):
    """The work that is sent to workers."""
    sent, do = [], Worker.do
    monkeypatch.setattr(Worker, "do", lambda self, job, answer: sent.append(job.work) or do(self, job, answer))
    return sent


@pytest.mark.parametrize(
    "change",
    [
        pytest.param({"kernel.cuh": bug().replace("x * ", "x * 1000000000 * ")}, id="the file"),
        pytest.param({"include/size.h": UNBOUNDED}, id="a header"),
        pytest.param({"size.h": UNBOUNDED}, id="a new header that hides the old"),
        pytest.param({"run.cu": launcher("blocks")}, id="the launcher"),
        pytest.param({"more.cu": launcher("blocks", name="more")}, id="a new launch"),
        pytest.param({"cudaidxlint.toml": 'defines = ["BLOCKS=blocks"]'}, id="the settings"),
    ],
)
def test_a_change_gives_the_same_as_no_cache(project, change):
    project.write(SAFE)
    assert project.found("kernel.cuh") == []
    project.write(change)
    cached = project.report("kernel.cuh")
    assert cached["findings"]
    assert cached == project.report("kernel.cuh", "--no-cache")


def test_a_header_is_tracked_whichever_folder_it_comes_from(project):
    project.write({"x/first/other.h": "", "x/first/size.h": SAFE["include/size.h"], **SAFE})
    project.write({"run.cu": '#include "other.h"\n' + SAFE["run.cu"]})
    assert project.found() == []
    project.write({"x/first/size.h": UNBOUNDED})
    assert project.report() == project.report("--no-cache")


def test_a_header_that_was_missing_is_noticed(project):
    project.write({"a.cu": f'#include "flag.h"\n#ifdef FLAG\n{bug()}#else\n{clean()}#endif\n'})
    assert project.found() == []
    project.write({"far/flag.h": "#define FLAG\n"})
    assert project.found() == [("a.cu", 4, "late-widening")]


def test_an_ignored_header_is_tracked(project):
    project.write({".gitignore": "flag.h", "a.cu": f'#include "flag.h"\n#if FLAG\n{bug()}#else\n{clean()}#endif\n'})
    assert project.found() == []
    project.write({"flag.h": "#define FLAG 1\n"})
    assert project.found() == [("a.cu", 4, "late-widening")]
    project.write({"flag.h": "#define FLAG 0\n"})
    assert project.found() == []


def test_only_what_changed_is_done_again(project, jobs, monkeypatch):
    project.write({**SAFE, "other.cu": bug("other")})
    first = project.report()
    jobs.clear()
    assert (project.report(), jobs) == (first, [])
    project.write({"other.cu": bug("renamed")})
    project.report()
    assert {os.path.basename(job if isinstance(job, str) else job.path) for job in jobs} == {"other.cu"}
    jobs.clear()
    monkeypatch.setattr(versions, "version_of", lambda *parts: "another version")
    project.report()
    assert len({job for job in jobs if isinstance(job, str)}) >= 3


COMMON = """// Shared by all.
__device__ int lane() { return threadIdx.x % 32; }
__device__ int step(int n) {
  return 1;
}
#define INDEX (blockIdx.x * blockDim.x + threadIdx.x)
__device__ long row(int r, int width) { return r * width; }
"""
USERS = {
    "common.cuh": COMMON,
    "macro.cu": '#include "common.cuh"\n__global__ void a(char* p) { long i = INDEX; p[i] = lane(); }\n',
    "row.cu": '#include "common.cuh"\n__global__ void b(char* p, int w) { p[row(blockIdx.x, w)] = 0; }\n',
    "step.cu": '#include "common.cuh"\n__global__ void c(char* p, int w) { p[threadIdx.x * step(w)] = 0; }\n',
}


@pytest.mark.parametrize(
    ("old", "new", "users"),
    [
        pytest.param("// Shared", "// A longer\n// comment.", set(), id="a comment"),
        pytest.param("  return 1;", "  int m = n;\n  return m;", {"step.cu"}, id="a function"),
        pytest.param("r * width", "1L * r * width", {"row.cu"}, id="a fault"),
        pytest.param("(blockIdx", "(1L * blockIdx", {"macro.cu", "row.cu", "step.cu"}, id="a macro"),
        pytest.param("int step(", "long step(", {"macro.cu", "row.cu", "step.cu"}, id="a signature"),
    ],
)
def test_an_edit_to_a_header_redoes_only_what_it_touches(project, jobs, old, new, users):
    project.write(USERS)
    assert len(project.report()["findings"]) == 2
    jobs.clear()
    project.write({"common.cuh": COMMON.replace(old, new)})
    cached = project.report()
    assert {os.path.basename(path_of(job)) for job in jobs} - {"common.cuh"} == users
    assert cached == project.report("--no-cache")


def test_edits_add_up(project):
    """The IR of `macro.cu` is stored at one version of the header, and is first needed two versions later."""
    project.write(USERS)
    project.report()
    for header in ("\n" + COMMON, "\n\n" + COMMON.replace("% 32", "% 4"), COMMON):
        project.write({"common.cuh": header})
        assert project.report() == project.report("--no-cache")


def test_a_large_project_is_searched_around_the_named_files(project, monkeypatch):
    monkeypatch.setattr(surroundings, "NEIGHBOURS_SCANNED", 100)
    far = {f"far/{n}.cu": bug(f"far{n}") + "//" * 500 for n in range(9)}
    project.write({"kernel.cuh": bug(), "far/away/run.cu": launcher("8"), ".git/marker": "", **far})
    files = {str(path) for path in project.root.rglob("*.cu*")}
    index = surroundings.indexed("", files, {str(project.root / "kernel.cuh")}, store.Store(str(project.root)))
    assert {os.path.basename(path) for path in index.files} == {"kernel.cuh", "run.cu", "0.cu"}
    assert project.found("kernel.cuh") == []


def test_our_version_follows_our_sources(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "_PACKAGE", str(tmp_path))
    (tmp_path / "part").mkdir()
    before = versions.version_of.__wrapped__("part")
    (tmp_path / "part/new.py").write_text("x = 1")
    assert versions.version_of.__wrapped__("part") != before


@pytest.mark.parametrize("damage", [lambda old: old[: len(old) // 2], lambda old: old.replace(b"fill", b"full")])
def test_a_damaged_cache_changes_nothing(project, tmp_path, monkeypatch, damage):
    monkeypatch.setenv("CUDAIDXLINT_CACHE_DIR", str(tmp_path / "cache"))
    project.write({**SAFE, "run.cu": launcher("blocks")})
    expected = project.report()
    for path in (tmp_path / "cache").rglob("*"):
        if path.is_file():
            path.write_bytes(damage(path.read_bytes()))
    assert project.report() == expected


def test_a_cache_that_cannot_be_written_changes_nothing(project, monkeypatch):
    project.write({"a.cu": bug()})
    monkeypatch.setenv("CUDAIDXLINT_CACHE_DIR", str(project.root / "a.cu/cache"))
    assert project.found() == [("a.cu", 2, "late-widening")]


def test_runs_that_share_a_cache_agree_for_any_number_of_jobs(project, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDAIDXLINT_CACHE_DIR", str(tmp_path / "cache"))
    project.write({**SAFE, **{f"{n}.cu": launcher("blocks", name=f"run{n}") for n in range(4)}})
    runs = [subprocess.Popen([*COMMAND, "--jobs", jobs], stdout=subprocess.PIPE, text=True) for jobs in "123"]
    assert {run.communicate()[0] for run in runs} == {project.run("--no-cache").out}


@pytest.mark.parametrize(
    "name", ["os\nmkdir", "cudaidxlint.workspace.lexical\nre.compile", "cudaidxlint.workspace.lexical\nscan"]
)
def test_loading_calls_nothing(tmp_path, monkeypatch, name):
    cache = store.Store(str(tmp_path))
    assert cache.prepare()
    monkeypatch.setattr(pickle, "dumps", lambda *_, **__: f"\x80\x04c{name}\n(V{tmp_path}/made\ntR.".encode("latin-1"))
    cache.save("key", None)
    assert cache.load("key") is None
    assert not (tmp_path / "made").exists()


def test_the_cache_is_bounded(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "MAX_BYTES", 5000)
    (tmp_path / "users-file").write_bytes(bytes(9000))
    cache = store.Store(str(tmp_path))
    assert cache.prepare()
    for age in range(10):
        cache.save(f"key{age}", bytes(1000))
        os.utime(next(tmp_path.rglob(f"key{age}")), (1000 - age, 1000 - age))
    cache.prune()
    assert [age for age in range(10) if cache.load(f"key{age}")] == [0, 1]
    assert (tmp_path / "users-file").exists()
