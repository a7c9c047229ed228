"""Sizes, guards and facts reach a kernel from other files."""

from pathlib import Path

import pytest

from cudaidxlint import lint_paths

KERNEL = """\
#pragma once
#include <cstdint>
template <typename T> __global__ void clear(T* p, int cols) {
  p[blockIdx.x * cols + threadIdx.x] = 0;
}
"""
LAUNCHER = """\
#include "clear.cuh"
void launch_clear(float* p, int rows, int cols) { clear<<<rows, 32>>>(p, cols); }
"""
CALLER = """\
#include <cstdint>
void launch_clear(float* p, int rows, int cols);
void %s(float* p, int rows, int cols) {
  %s
  launch_clear(p, rows, cols);
}
"""
GUARD = "if (cols < 32 || int64_t(rows) * cols > INT32_MAX) return;"


@pytest.fixture
def lint(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".git").mkdir()

    def run(files, named="."):
        for name, text in {"clear.cuh": KERNEL, "clear.cu": LAUNCHER, **files}.items():
            (tmp_path / name).write_text(text)
        report = lint_paths(named, jobs=1)
        assert report.complete and not report.problems
        return [(Path(f.location.path).name, f.location.line, f.rule, f.level, f.witness) for f in report.findings]

    return run


def test_a_header_alone_gets_the_findings_of_its_folder(lint):
    [finding] = lint({})
    assert finding[:3] == ("clear.cuh", 4, "offset-overflow")
    assert lint({}, "clear.cuh") == [finding]


@pytest.mark.parametrize("named", [".", "clear.cuh"])
def test_a_guard_in_a_caller_in_another_file(lint, named):
    assert not lint({"api.cpp": CALLER % ("checked", GUARD)}, named)


def test_one_caller_without_the_guard_is_enough(lint):
    [finding] = lint({"api.cpp": CALLER % ("checked", GUARD), "raw.cpp": CALLER % ("unchecked", "")})
    assert finding[:3] == ("clear.cuh", 4, "offset-overflow")


def test_a_guard_whose_body_is_in_another_file(lint):
    checker = "#include <cstdint>\nvoid require_small(int64_t n) { if (n > INT32_MAX - 32) throw 1; }\n"
    call = "void require_small(int64_t);\n" + LAUNCHER.replace("{ clear", "{ require_small(1LL * rows * cols); clear")
    assert not lint({"clear.cu": "#include <cstdint>\n" + call, "checks.cpp": checker})


def test_a_size_narrowed_by_a_caller_in_another_file(lint):
    wide = KERNEL.replace("blockIdx.x", "int64_t(blockIdx.x)")
    caller = "void launch_clear(float*, int, int);\nvoid flat(at::Tensor t, float* p) {\n"
    caller += "  launch_clear(p, 8, t.numel());\n}\n"
    [finding] = lint({"clear.cuh": wide, "api.cpp": caller})
    assert finding[:2] == ("api.cpp", 3) and finding[3] == "error"


@pytest.mark.parametrize(("most", "count"), [(1024, 0), (2**20, 1)])
def test_facts_in_the_settings(lint, most, count):
    assert len(lint({"cudaidxlint.toml": f'assume = ["rows <= 65536", "cols <= {most}"]\n'})) == count


def test_an_explicit_instantiation_does_not_stand_in_for_a_caller_in_another_file(tmp_path):
    (tmp_path / "api.h").write_text("template <typename T> void launch_parts(T* p, int parts);\n")
    (tmp_path / "parts.cu").write_text(
        '#include "api.h"\n'
        "template <typename T> __global__ void zero(T* p) { p[blockIdx.y] = 0; }\n"
        "template <typename T> void launch_parts(T* p, int parts) { zero<<<dim3(1, parts), 1>>>(p); }\n"
        "template void launch_parts<float>(float*, int);\n"
    )
    assert [finding.rule for finding in lint_paths([tmp_path]).findings] == ["launch-limit"]
    (tmp_path / "binding.cpp").write_text('#include "api.h"\nvoid run(float* p) { launch_parts(p, 3); }\n')
    assert not lint_paths([tmp_path]).findings


def test_a_count_that_is_the_grid_is_no_mere_note(tmp_path):
    (tmp_path / "a.cu").write_text(
        "__global__ void zero(float* p) { p[blockIdx.x] = 0; }\n"
        "void run(at::Tensor t) { int rows = t.numel(); zero<<<rows, 1>>>(t.data_ptr<float>()); }\n"
    )
    assert [(finding.rule, finding.level) for finding in lint_paths([tmp_path]).findings] == [
        ("dim3-narrowing", "error")
    ]


def test_a_constructor_in_another_file_is_not_mistaken_for_an_aggregate(tmp_path):
    (tmp_path / "shape.h").write_text("struct Shape { int threads, blocks; Shape(int n, int per_block); };\n")
    (tmp_path / "shape.cpp").write_text(
        '#include "shape.h"\n'
        "Shape::Shape(int n, int per_block) : threads(per_block), blocks((n - 1) / per_block + 1) {}\n"
    )
    (tmp_path / "a.cu").write_text(
        '#include "shape.h"\n'
        "__global__ void zero(float* p) { p[blockIdx.x * 256 + threadIdx.x] = 0; }\n"
        "void run(float* p, int n) { Shape shape(n / 2, 256); zero<<<shape.blocks, shape.threads>>>(p); }\n"
    )
    report = lint_paths([tmp_path])
    assert not report.findings
    assert report.operations.proved > 0


def test_a_launcher_that_a_table_mentions_or_a_pointer_calls(lint):
    declared = "#include <cstdint>\nvoid launch_clear(float* p, int rows, int cols);\n"
    table = declared + 'void bind(Module& module) { module.def("clear", &launch_clear); }\n'
    assert lint({"table.cpp": table}) == lint({"table.cpp": ""})
    pointer = declared + "void call(float* p, size_t n) {\n  auto run = &launch_clear;\n  run(p, n / 64, 64);\n}\n"
    assert ("pointer.cpp", 5, "dim3-narrowing") in [finding[:3] for finding in lint({"pointer.cpp": pointer})]


def test_a_guard_before_a_call_through_a_pointer(lint):
    caller = (CALLER % ("checked", GUARD)).replace("  launch_clear(p", "  auto run = launch_clear;\n  run(p")
    assert not lint({"api.cpp": caller})


def test_an_allocation_for_the_gpu_in_a_plain_source_file(lint):
    text = "float* make(int rows, int cols) { float* p; %s; return p; }\n"
    files = {"clear.cu": "", "clear.cuh": "", "gpu.cpp": text % "cudaMalloc(&p, rows * cols * sizeof(float))"}
    files["cpu.cpp"] = text % "p = (float*)malloc(rows * cols * sizeof(float))"
    assert [finding[:2] for finding in lint(files)] == [("gpu.cpp", 1)]


def test_a_small_limit_on_a_tensor_in_the_binding(lint):
    launcher = '#include "clear.cuh"\nvoid clear_rows(at::Tensor t) {\n'
    launcher += "  clear<<<t.size(0), 32>>>(t.data_ptr<float>(), t.size(1));\n}\n"
    binding = "void clear_rows(at::Tensor t);\nvoid checked(at::Tensor t) {\n  %s\n  clear_rows(t);\n}\n"
    assert lint({"clear.cu": launcher, "api.cpp": binding % ""})
    assert not lint({"clear.cu": launcher, "api.cpp": binding % "TORCH_CHECK(t.size(0) <= 512 && t.size(1) == 4096);"})


def test_an_index_type_that_the_project_makes_32_bits_elsewhere(lint):
    library = "template <typename IdxT> __global__ void zero(float* p, IdxT cols) {\n"
    library += "  const IdxT row = blockIdx.x;\n  p[row * cols] = 0;\n}\n"
    library += (
        "template <typename IdxT> void zero_rows(float* p, int rows, IdxT cols) { zero<<<rows, 1>>>(p, cols); }\n"
    )
    files = {"clear.cu": "", "clear.cuh": library}
    assert not lint({**files, "other.cuh": "template <typename IdxT = int64_t> struct Rows {};\n"})
    [finding] = lint({**files, "other.cuh": "template <typename IdxT = int> struct Rows {};\n"})
    assert finding[:4] == ("clear.cuh", 3, "offset-overflow", "note")
