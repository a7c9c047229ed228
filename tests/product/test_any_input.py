import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from samples import COMMAND, bug

from cudaidxlint.driver import pool
from cudaidxlint.source import text as source

COMMENTED = bug().replace("  const", "  /* %s */ const")
SAVED = {
    "CRLF": (bug().replace("\n", "\r\n").encode(), 2, 23),
    "CR": (bug().replace("\n", "\r").encode(), 2, 23),
    "BOM": (bug().replace("{\n", "{").encode("utf-8-sig"), 1, 70),
    "Chinese": ((COMMENTED % "索引").encode(), 2, 32),
    "GBK": (("// 计算索引\n" + bug(comment=" // 索引")).encode("gbk"), 3, 23),
    "Latin-1": ((COMMENTED % "déjà").encode("latin-1"), 2, 34),
    "tabs": (bug().replace("  ", "\t").encode(), 2, 22),
    "no final newline": (bug().rstrip().encode(), 2, 23),
}
# A worker whose front end crashes, raises, or hangs in C with the interpreter locked, when a file says so.
FAULTY_BOOT = """
import os, sys
sys.path[:] = sys.argv[1:]
from cudaidxlint.frontends.cpp import api
from cudaidxlint.driver.worker import main
faults = {b"// crash": os.abort, b"// raise": lambda: 1 / 0, b"// hang": lambda: sum(range(10**15))}
lower = api.lower
api.lower = lambda path, source, *rest: faults.get(source, lambda: lower(path, source, *rest))()
main()
"""
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals")


@pytest.mark.parametrize(("content", "line", "column"), SAVED.values(), ids=SAVED)
def test_a_file_as_people_save_it_is_linted_and_fixed(project, content, line, column):
    name = "mes données/k 1.cu"
    project.write({name: content})
    [finding] = project.report()["findings"]
    assert (finding["path"], finding["line"], finding["column"]) == (name, line, column)
    assert project.run("--fix").status == 0
    assert (project.root / name).read_bytes() == content.replace(b"blockIdx.x", b"static_cast<long long>(blockIdx.x)")


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("a.cu", bug().encode("utf-16"), "saved as UTF-16"),
        ("a.h", bug().encode("utf-16-le"), "binary or UTF-16"),
        ("a.cu", b"\x7fELF\0\0", "binary"),
        ("a.cu", " " * 5000, "larger than the limit"),
        ("a.cu", "int a = " + "(" * 1000 + "1" + ")" * 1000 + ";", "nested"),
        ("a.cu", "// crash", "crashed"),
        ("a.cu", "// raise", "internal error (ZeroDivisionError"),
    ],
    ids=["UTF-16", "UTF-16 header", "binary", "large", "nested", "crash", "exception"],
)
def test_a_file_that_cannot_be_analysed_is_named_and_costs_no_other(project, monkeypatch, name, content, words):
    monkeypatch.setattr(pool, "_BOOT", FAULTY_BOOT)
    monkeypatch.setattr(source, "MAX_BYTES", 4096)
    project.write({name: content, "b.cu": bug()})
    for _ in ("cold", "warm"):
        status, out, err = project.run("--format", "concise", "--jobs", "1")
        assert (status, out[:10]) == (2, "b.cu:2:23:")
        assert err.startswith(f"error: {name}: ")
        assert words in err.splitlines()[0]
        assert "1 error in 1 file; 1 file could not be analysed." in err


@pytest.mark.parametrize(
    "files",
    [
        {"a.cu": '#include "b.h"\n' + bug(), "b.h": '#include "c.h"\n', "c.h": '#include "b.h"\n'},
        {"a.cu": "__device__ int f(int n) { return f(n + 1) + f(n); }\n" + bug().replace("= 0", "= f(1)")},
        {"a.cu": "\n" + bug().replace("= 0", "= " + " + ".join(["out[0]"] * 5000))},
    ],
    ids=["include cycle", "recursion", "long expression"],
)
def test_awkward_code_is_still_linted(project, files):
    project.write(files)
    assert project.found("a.cu") == [("a.cu", 3, "late-widening")]


def test_a_fault_in_the_fixes_costs_no_finding(project, monkeypatch):
    monkeypatch.setattr("cudaidxlint.fixes.proposals.propose", lambda *_: 1 / 0)
    project.write({"a.cu": bug()})
    status, out, err = project.run("--format", "concise")
    assert (status, out[:10]) == (1, "a.cu:2:23:")
    assert err.startswith("warning: a.cu: no fixes were proposed: internal error (ZeroDivisionError")


@pytest.fixture
def hanging(project, monkeypatch):
    monkeypatch.setattr(pool, "_BOOT", FAULTY_BOOT)
    project.write({"a.cu": "// hang", "b.cu": bug()})
    return project


def test_a_hang_costs_one_file(hanging):
    hanging.write({"cudaidxlint.toml": "timeout = 2"})
    status, out, err = hanging.run("--format", "concise")
    assert (status, out[:10]) == (2, "b.cu:2:23:")
    assert "error: a.cu: took longer than the limit of 2 s" in err


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupt_leaves_nothing_behind(hanging, tmp_path, monkeypatch, number):
    (tmp_path / "temp").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "temp"))
    script = f"from cudaidxlint.driver import pool; pool._BOOT = {FAULTY_BOOT!r}; import cudaidxlint.__main__"
    run = subprocess.Popen(
        [sys.executable, "-c", script, "--no-cache", "--jobs", "2", "--output", "report.txt"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(workers := children_of(run.pid)) < 2:
        assert run.poll() is None
        time.sleep(0.05)
    run.send_signal(number)
    assert (run.communicate()[1], run.returncode) == (b"", 128 + number)
    assert not [pid for pid in workers if os.path.exists(f"/proc/{pid}")]
    assert (sorted(os.listdir()), os.listdir(tmp_path / "temp")) == (["a.cu", "b.cu"], [])


def children_of(parent):
    children = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            if path.read_text().rpartition(")")[2].split()[1] == str(parent):
                children.append(path.parent.name)
        except OSError:
            continue
    return children


@posix
def test_a_closed_pipe_is_quiet(project):
    project.write({"a.cu": bug()})
    run = subprocess.Popen(COMMAND, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    run.stdout.close()
    assert (run.stderr.read(), run.wait()) == (b"", 141)


def test_a_module_in_the_linted_folder_is_never_imported(project):
    project.write({"a.cu": bug(), "pickle.py": "raise SystemExit(7)", "clang/__init__.py": "raise SystemExit(7)"})
    assert project.found() == [("a.cu", 2, "late-widening")]


def test_a_lost_guard_does_not_look_clean(project):
    project.write({"a.cu": "__global__ void k(int* p, int n) {\n  if (n < @ 4) return;\n  p[threadIdx.x] = 0;\n}\n"})
    assert "Not analysed in full: 1 line; --stats lists them." in project.run().err
    assert "a.cu:2: code on this line was not analysed" in project.run("--stats").err
    assert [(problem["line"], problem["kind"]) for problem in project.report()["problems"]] == [(2, "code")]
