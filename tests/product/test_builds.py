"""A file is read as the project's build would read it: its flags, its branches, and its includers."""

import json
import os
import subprocess
from pathlib import Path

import pytest
import tomli
from samples import COMMAND, bug, clean

KERNEL = """\
static __global__ void negate(float* p, long long n) {
  const place_t i = static_cast<place_t>(blockIdx.x) * blockDim.x + threadIdx.x;
  if (i < n) p[i] = -p[i];
}
"""
NARROW, WIDE = "typedef int place_t;\n", "typedef long long place_t;\n"


def launcher(name="run", most="2147483647ll * 256"):
    return (
        f"void {name}(float* p, long long n) {{ if (n > 0 && n <= {most}) negate<<<(n + 255) / 256, 256>>>(p, n); }}\n"
    )


def database(**commands):
    return json.dumps([{"directory": "..", "file": f"{n}.cu", "command": f"nvcc {c}"} for n, c in commands.items()])


@pytest.mark.parametrize(
    "flags",
    [
        "--options-file flags.rsp",
        "-optf=flags.rsp",
        "@outer.rsp",
        "-isystem made/narrow",
        "-isystem=made/narrow",
        "-isystem made/wide -Imade/narrow",
        "--include-path=made/narrow,made/wide",
        "-Xcompiler=-fPIC,-Imade/narrow",
        "-Imade/wide -include made/narrow/place.h",
        "-Imade/wide -DSMALL -DBIG -UBIG",
    ],
)
def test_the_flags_of_a_database_choose_the_type(project, flags):
    either = f"#if defined(SMALL) && !defined(BIG)\n{NARROW}#elif !defined(CHOSEN)\n{WIDE}#endif\n"
    project.write(
        {".gitignore": "made\n", "made/narrow/place.h": "#define CHOSEN\n" + NARROW, "made/wide/place.h": either}
    )
    project.write({"flags.rsp": '\ufeff-I"made/narrow"\r\n', "outer.rsp": "@flags.rsp @outer.rsp"})
    project.write({name: f"#include <place.h>\n{KERNEL}{launcher()}" for name in ("a.cu", "b.cu")})
    project.write({"build/compile_commands.json": database(b="-Imade/wide", a=flags)})
    assert project.found("-p", "build") == [("a.cu", 3, "narrowed-thread-index")]


def test_a_missing_file_of_options_is_named(project):
    project.write({"a.cu": bug(), "build/compile_commands.json": database(a="@gone.rsp")})
    done = project.run("-p", "build")
    assert done.status == 2 and "gone.rsp: cannot read the file" in done.err


def test_long_has_the_bits_that_the_settings_say(project):
    project.write(
        {"a.cu": f"typedef long place_t;\n{KERNEL}{launcher()}", "b.cu": clean().replace("long long", "int64_t")}
    )
    assert project.found() == []
    project.write({"cudaidxlint.toml": "long-bits = 32"})
    assert project.found() == [("a.cu", 3, "narrowed-thread-index")]


@pytest.mark.parametrize(
    "form",
    [
        "#ifdef WITH_KERNELS\n{bug}#endif\n",
        "#if defined(A) && (B_VERSION > 20)\n{bug}#endif\n",
        "#if __has_include(<cuda.h>)\n{bug}#endif\n",
        "#ifndef BUILD_KERNELS\nvoid fill() {{}}\n#else\n{bug}#endif\n",
        "#ifdef A\n#ifdef B\n{bug}#endif\n#endif\n",
        "#if MY_USE_GPU\n{bug}#else\nvoid fill() {{}}\n#endif\n",
        "#if __CUDA_ARCH__ >= 1000\n{bug}#endif\n",
        "#if __CUDA_ARCH__ >= 1200\n{bug}#elif __CUDA_ARCH__ >= 1000\n{clean}#else\n{clean}#endif\n",
        "#if __CUDA_ARCH__ >= 700\n{clean}#else\n{bug}#endif\n",
        "#if __CUDA_ARCH__ >= 1000\n#define NEW\n#endif\n#ifdef NEW\n{bug}#else\n{clean}#endif\n",
    ],
)
def test_kernels_under_a_condition_are_linted(project, form):
    project.write({"a.cu": form.format(bug=bug(), clean=clean())})
    report = project.report()
    assert ([finding["rule"] for finding in report["findings"]], report["problems"]) == (["late-widening"], [])


def test_both_architectures_of_one_kernel_are_linted(project):
    new, old = (f"  p[blockIdx.x * {width}] = 0;" for width in (4096, 8192))
    project.write(
        {"a.cu": f"__global__ void k(float* p) {{\n#if __CUDA_ARCH__ >= 1000\n{new}\n#else\n{old}\n#endif\n}}"}
    )
    text = project.run().out
    assert "`blockIdx.x * 4096`" in text and "`blockIdx.x * 8192`" in text


def test_a_rival_branch_is_named_with_its_flag(project):
    project.write({"a.cu": f"#ifdef SMALL\n{bug()}#else\n{clean()}#endif\n#if 0\n{bug('old')}#endif\n"})
    done = project.run()
    assert done.status == 0 and "-D SMALL lints it" in done.err
    assert project.found("-D", "SMALL") == [("a.cu", 3, "late-widening")]


def test_no_macro_is_assumed_where_the_command_is_known(project):
    project.write({"a.cu": f"#ifdef OFF\n{bug()}#endif\n", "build/compile_commands.json": database(a="-DON")})
    assert project.found("-p", "build") == []


@pytest.mark.parametrize(
    ("before", "own"),
    [
        (NARROW, ""),
        ("#define place_t int\n", ""),
        ('#include "narrow.h"\n', ""),
        ("#define SMALL\n", '#include "either.h"'),
        ("namespace a {\nusing place_t = int;\n", ""),
    ],
)
def test_a_header_is_read_after_what_its_includer_defines(project, before, own):
    end = "}" * before.count("{")
    project.write({"narrow.h": NARROW, "either.h": f"#ifdef SMALL\n{NARROW}#else\n{WIDE}#endif\n"})
    project.write({"body.cuh": f"{own}\n{KERNEL}", "a.cu": f'{before}#include "body.cuh"\n{launcher()}{end}'})
    assert project.found() == project.found("body.cuh") == [("body.cuh", 3, "narrowed-thread-index")]


@pytest.mark.parametrize("narrow", ["a.cu", "c.cu"])
def test_each_includer_gets_its_own_types(project, narrow):
    project.write({"body.cuh": KERNEL, "b.cu": f'{WIDE}#include "body.cuh"\n{launcher("wide")}'})
    project.write({narrow: f'{NARROW}#include "body.cuh"\n{launcher(most="1000000")}'})
    assert project.found() == []
    project.write({narrow: f'{NARROW}#include "body.cuh"\n{launcher()}'})
    assert project.found() == [("body.cuh", 2, "narrowed-thread-index")]


@pytest.mark.parametrize("types", ["typedef int base_t;", "using base_t = std::int32_t;", "#define base_t unsigned"])
def test_a_header_of_types_gets_the_bugs_that_it_causes(project, types):
    project.write({"types.h": types + "\n", "common.h": '#include "types.h"\ntypedef base_t place_t;\n'})
    project.write({"a.cu": f'#include "common.h"\n{KERNEL}{launcher()}{bug("unrelated")}'})
    assert project.found("types.h") == [("a.cu", 3, "narrowed-thread-index")]


def test_another_clang_package_is_named_in_one_line(project):
    project.write({"a.cu": bug(), "b.cu": bug(), "other/clang/__init__.py": ""})
    done = subprocess.run(COMMAND, env=os.environ | {"PYTHONPATH": "other"}, capture_output=True, text=True)
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "pip uninstall clang" in done.stderr


@pytest.mark.parametrize("extra", ["gpu", "gpu-cuda13"])
def test_the_gpu_extras_ask_for_what_the_validator_imports(extra):
    project = tomli.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    cupy, *others = project["optional-dependencies"][extra]
    assert cupy.endswith(">=14") and "cuda-pathfinder" in others


@pytest.mark.parametrize(("flags", "status"), [((), 0), (("-DNDEBUG",), 1), (("-DNDEBUG=1",), 1), (("-p", "build"), 1)])
def test_an_assert_is_no_guard_in_a_release_build(project, flags, status):
    source = launcher().replace("{ if", "{ assert(n < 1 << 30); if")
    project.write({"a.cu": NARROW + KERNEL + source, "build/compile_commands.json": database(a="-O3 -DNDEBUG")})
    assert project.run(*flags, "a.cu").status == status


@pytest.mark.parametrize(
    "condition", ["#ifdef USE_ROCM", "#if defined(__HIPCC__) && defined(__gfx950__)\n#define NEW\n#endif\n#ifdef NEW"]
)
def test_kernels_for_hip_alone_are_linted_within_its_limits(project, condition):
    rows = "__global__ void rows(float* p, int n) { p[blockIdx.y * n] = 0; }\n"
    launch = "void run(float* p, int m, int n) { rows<<<dim3(1, m), 64>>>(p, n); }\n"
    project.write({"a.cu": f"{condition}\n{rows}{launch}{bug()}#endif\n"})
    assert [rule for _, _, rule in project.found()] == ["offset-overflow"]


def test_an_include_folder_may_lie_in_a_submodule(project):
    project.write({"deps/narrow/.git": "gitdir: ../../.git/modules/narrow\n", "deps/narrow/api/place.h": NARROW})
    project.write({"place.h": WIDE, "src/a.cu": f"#include <place.h>\n{KERNEL}{launcher()}"})
    project.write({"build/compile_commands.json": database(**{"src/a": "-Ideps/narrow/api"})})
    assert project.found("-p", "build") == [("src/a.cu", 3, "narrowed-thread-index")]


def test_of_two_inclusions_the_narrow_one_is_read(project):
    use = '#define place_t {}\n#include "body.cuh"\n#undef place_t\n'
    project.write({"body.cuh": KERNEL + launcher(), "a.cu": use.format("long long") + use.format("int")})
    assert project.found() == [("body.cuh", 2, "narrowed-thread-index")]


def test_a_named_header_gets_the_instantiations_of_its_class(project):
    method = launcher().replace("negate<<<", "negate<place_t><<<")
    header = f"template <typename place_t>\n{KERNEL}template <typename place_t> struct Op {{\n{method}}};\n"
    project.write({"op.cuh": header, "made/op32.cu": '#include "../op.cuh"\ntemplate struct Op<int>;\n'})
    assert project.found("op.cuh") == [("op.cuh", 3, "narrowed-thread-index")]


@pytest.mark.parametrize(
    ("wait", "found"), [("cudaStreamSynchronize(0);", [("sum.cpp", 3, "host-size-overflow")]), ("", [])]
)
def test_host_code_counts_where_it_reads_what_the_gpu_wrote(project, wait, found):
    loop = "for (int row = 0; row < rows; ++row) {\n  const size_t start = row * columns;\n  *sum += p[start];\n}"
    project.write({"sum.cpp": f"void add(float* sum, float* p, int rows, int columns) {{ {wait}\n{loop} }}\n"})
    project.write({"a.cu": clean()})
    assert project.found() == found
