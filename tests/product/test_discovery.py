import os

import pytest
from samples import bug, clean, launcher

from cudaidxlint.workspace.includes import IncludeGraph
from cudaidxlint.workspace.index import Index
from cudaidxlint.workspace.lexical import scan
from cudaidxlint.workspace.roots import project_root


def test_a_folder_gives_its_gpu_code_and_the_callers_of_launchers(project):
    project.write(
        {
            "kernel.cuh": clean(),
            "run.cu": launcher(1),
            "device.h": clean("other"),
            "amd.hip": "",
            "wrapped.cc": "void go() { hipLaunchKernelGGL(fill, 1, 1, 0, 0, nullptr, 1); }",
            "binding.cpp": "void bind(long n) { run(nullptr, n, 1); }",
            "plain.cpp": "// __global__ and run() in a comment\nint main() { return 0; }",
            "notes.txt": bug(),
        }
    )
    assert project.report()["files"] == ["amd.hip", "binding.cpp", "device.h", "kernel.cuh", "run.cu", "wrapped.cc"]
    assert project.run("plain.cpp") == (0, "", "No GPU code to lint.\n")
    assert project.found("notes.txt") == [("notes.txt", 2, "late-widening")]


@pytest.mark.parametrize("with_git", [False, True])
def test_gitignore_is_respected_unless_a_path_is_named(project, with_git):
    project.write({".gitignore": "\ufeffbuild/\r\n*.gen.cu\r\n!\r\n", "src/.gitignore": "!keep.gen.cu\n"})
    project.write(dict.fromkeys(["build/a.cu", "src/a.gen.cu", "src/keep.gen.cu", "src/b.cu"], ""))
    if with_git:
        project.git("init")
    assert project.report()["files"] == ["src/b.cu", "src/keep.gen.cu"]
    assert project.report("build", "src/a.gen.cu")["files"] == ["build/a.cu", "src/a.gen.cu"]


def test_links_are_linted_once_and_loops_end(project):
    project.write({"src/a.cu": bug()})
    os.symlink("..", "src/up")
    os.symlink("a.cu", "src/b.cu")
    os.symlink("gone.cu", "src/dangling.cu")
    assert project.found() == project.found("src/b.cu") == [("src/a.cu", 2, "late-widening")]
    os.symlink("loop.cu", "src/loop.cu")
    status, _, err = project.run()
    assert status == 2
    assert "src/loop.cu: cannot read the file: Too many levels of symbolic links" in err


def test_a_header_named_alone_is_judged_with_its_launchers(project):
    project.write({"include/lib/kernel.cuh": bug(), "src/run.cu": launcher(8, include="lib/kernel.cuh")})
    assert project.found("include/lib/kernel.cuh") == []
    project.write({"src/run.cu": launcher("blocks", include="lib/kernel.cuh")})
    expected = [("include/lib/kernel.cuh", 2, "late-widening")]
    assert project.found("include/lib/kernel.cuh") == project.found("src/run.cu") == project.found() == expected


def test_the_root_is_the_repository_or_else_the_source_tree(tmp_path, monkeypatch):
    deep = tmp_path / "home/code/lib/src/gpu/ops"
    deep.mkdir(parents=True)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    (tmp_path / "home/.git").mkdir()
    assert project_root(str(tmp_path / "home")) is None
    assert project_root(str(deep)) == str(tmp_path / "home/code/lib")
    (tmp_path / "home/code/.git").mkdir()
    assert project_root(str(deep)) == str(tmp_path / "home/code")


def test_a_lone_file_in_a_home_folder_has_no_neighbours(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.root))
    project.write({"kernel.cuh": bug(), "unrelated/run.cu": launcher(8, include="../kernel.cuh")})
    assert project.found("kernel.cuh") == [("kernel.cuh", 2, "late-widening")]


def test_includes_resolve_to_the_nearest_header():
    files = {
        "/p/a/src/k.cu": b'#include "util.h"\n# include <lib/x.h>\n#include <math.h>\n#include "none.h"',
        "/p/a/include/util.h": b'#include "util.h"',
        "/p/b/include/util.h": b"",
        "/p/c/lib/x.h": b'#include "y.h"',
        "/p/c/lib/y.h": b'#include "x.h"',
        "/p/c/lib/math.h": b"",
    }
    closure = IncludeGraph(Index({}, files), []).closure("/p/a/src/k.cu")
    assert closure == ({"/p/a/include/util.h", "/p/c/lib/x.h", "/p/c/lib/y.h"}, ("/p/a/include", "/p/c"))
    assert "/p/b/include/util.h" in IncludeGraph(Index({}, files), ["/p/b/include"]).closure("/p/a/src/k.cu").headers


def test_the_scan_tells_definitions_from_uses():
    found = scan(
        b"""
        template <class T, int N = 2> struct alignas(16) Tile final : Base<T> { int size() const { return n; } };
        class Declared;
void launch(std::function<void(int)> f, dim3 grid = dim3(1), Options o = {}) { if (used(1)) { called(2); } }
template <> __device__ int load<float>(int i) noexcept { return "quoted(){"; }
static void hidden() {} // commented() {}
void prototype(int);
"""
    )
    assert set(found.defines.split()) == {b"Tile", b"size", b"launch", b"load", b"hidden"}
    assert found.exports.split() == [b"launch"]


@pytest.mark.parametrize("with_git", [False, True])
def test_kernels_in_strings_and_templates_are_counted_as_not_checked(project, with_git):
    project.write(
        {
            "jit/kernels.py": f'SOURCE = """{bug()}"""\n',
            "jit/fill.cu.jinja": bug("{{ name }}"),
            "jit/launch.cu.in": "void run() { fill<@TYPE@><<<grid, 256>>>(out, n); }\n",
            "jit/compiled.cpp": f'const char* source = R"cu({bug()})cu";\n',
            "jit/help.cpp": f'const char* help = R"(usage)"; /* {bug()} */\n',
            "jit/build.py": 'KEYWORDS = ["__global__"]\n',
            "jit/MANIFEST.in": "include *.cu\n",
            "old/fill.cu.j2": bug(),
            "ignored/fill.cu.j2": bug(),
            "src/a.cu": clean(),
            ".gitignore": "ignored/\n",
            "cudaidxlint.toml": 'exclude = ["old/"]',
        }
    )
    if with_git:
        project.git("init")
    owned_up = "Not checked: 4 files with kernels in strings or templates; --stats lists them.\n"
    assert project.run("jit") == (0, "", "Nothing was checked.\n" + owned_up)
    assert project.run() == (0, "", "No findings in 1 file.\n" + owned_up)
    assert project.run("src") == (0, "", "No findings in 1 file.\n")
    assert "jit/kernels.py: it has CUDA code in strings" in project.run("--stats").err
    assert [(each["path"], each["kind"]) for each in project.report()["problems"]] == [
        (f"jit/{name}", "unread") for name in ("compiled.cpp", "fill.cu.jinja", "kernels.py", "launch.cu.in")
    ]
