import pytest

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.printer import show, show_unit
from cudaidxlint.workspace.library import load_library

HEADER = """\
#pragma once
#include "self.h"
#include "main.cu"
namespace lib {
using index_t = std::int64_t;
typedef Missing opaque_t;
constexpr int kBlock = 4 * 32;
struct Base { int64_t rows; int area() const; };
template <typename T> __device__ T helper(T x) { BODY }
#if defined(OLD)
inline int rival(int a) {
#else
inline int rival(long a) {
#endif
  return 0;
}
constexpr int kAfter = 7;
}
"""
SOURCE = """\
#include <lib/self.h>
using namespace lib;
struct Derived : Base { int f(index_t a, opaque_t b, lib::Base c) { return helper(rows) + kBlock + kAfter + area(); } };
"""


@pytest.fixture
def header(tmp_path):
    path = tmp_path / "include" / "lib" / "self.h"
    path.parent.mkdir(parents=True)
    path.write_text(HEADER)
    return path


def test_a_header_gives_aliases_constants_members_and_homes(lowered, header):
    unit = lowered(SOURCE, include_dirs=(str(header.parents[1]),))
    (method,) = unit.records[0].methods
    assert unit.includes == (str(header),)
    assert [each.type for each in method.params] == [
        ir.Int(64, True),
        ir.Named("Missing"),
        ir.Named("lib::Base", home=str(header)),
    ]
    value = method.body[0].value
    assert show(value) == "(((@helper(this.rows) + 128) + 7) + this.area())"
    assert value.left.left.left.callee.homes == (str(header),)
    assert not unit.functions


def test_an_overlay_replaces_a_header_and_function_bodies_there_do_not_matter(lowered, header):
    def with_header(text):
        return lowered(SOURCE, include_dirs=(str(header.parents[1]),), overlay={str(header): text.encode()})

    assert with_header(HEADER.replace("BODY", "typedef short index_t; return nonsense +;")) == with_header(HEADER)
    assert "+ 64)" in show_unit(with_header(HEADER.replace("4 * 32", "64")))


@pytest.mark.parametrize("guard", ["{}", "#ifndef CUDA_KERNEL_LOOP\n{}\n#endif"])
def test_a_visible_definition_outranks_a_stub(lowered, tmp_path, guard):
    definition = guard.format("#define CUDA_KERNEL_LOOP(i, n) for (short i = 0; i < n; ++i)")
    (tmp_path / "loop.h").write_text(definition + "\ntypedef long CUDA_LONG;")
    unit = lowered('#include "loop.h"\nvoid f(CUDA_LONG n) { CUDA_KERNEL_LOOP(i, n) {} }')
    assert show_unit(unit).splitlines() == ["host f(n%0: i64) -> void", "  for i%1: i16 = 0; (i%1 < n%0); (i%1 += 1)"]


def test_a_pinned_stub_outranks_a_header(lowered, tmp_path):
    (tmp_path / "dispatch.h").write_text("#define AT_DISPATCH_INDEX_TYPES(type, name, ...) machinery(type)")
    text = show_unit(
        lowered('#include "dispatch.h"\nvoid f() { AT_DISPATCH_INDEX_TYPES(t, "f", [&] { index_t i; }); }')
    )
    assert "i%0: i32" in text
    assert "i%1: i64" in text


def test_a_macro_in_a_header_may_use_missing_macros(lowered, tmp_path):
    (tmp_path / "make.h").write_text("#define MAKE(n) LIB_API void n() { LIB_UNROLL for (;;) n##_count++; }")
    assert (
        show_unit(lowered('#include "make.h"\nMAKE(f)')) == "host f() -> void\n  for ; ;\n    (@f_count += 1 after)\n"
    )


def test_the_users_tables_make_guards_and_launches(lowered):
    library = load_library([{"guard": [{"names": ["need"], "compare": "<"}], "launch": [{"names": ["go"]}]}])
    source = "void need(int, int) {}\n#define go(...)\nvoid f(int n) { my::need(n, 5); go(k, n, 1, 0, 0, n); }"
    assert show_unit(lowered(source, library)).splitlines()[-2:] == ["  guard (n%2 < 5)", "  @k<<<n%2, 1>>>(n%2)"]


TARGETS = """\
__global__ void k(int* p) {
#ifdef USE_ROCM
  p[threadIdx.x] = 64;
#elif WIDTH > 1
  p[threadIdx.y + blockIdx.y] = WIDTH;
#else
  p[0] = 32;
#endif
}
"""


@pytest.mark.parametrize(
    ("options", "value", "seen", "skipped"),
    [({}, 32, 0, ("hip",)), ({"defines": ("WIDTH=8",)}, 8, 2, ("hip",)), ({"target": "hip"}, 64, 1, ("cuda",))],
)
def test_only_active_code_is_lowered_and_counted(lowered, options, value, seen, skipped):
    unit = lowered(TARGETS, **options)
    assert [statement.expr.value.value for statement in unit.functions[0].body] == [value]
    assert (unit.builtins, unit.skipped_targets) == (ir.Census(seen), skipped)


def test_the_census_names_the_lines_that_were_lost(lowered):
    unit = lowered(
        "#define RUN k<<<1, 1>>>()\n"
        "__global__ void k() {\n  int a = threadIdx.x;\n  int b = blockIdx.x + * / 2;\n}\n"
        "void f() {\n  dim3 gridDim;\n  gridDim.x = config.blockDim;\n  RUN;\n  cudaLaunchKernel(k);\n}\n"
    )
    assert unit.builtins == ir.Census(2, (4,))
    assert unit.launches == ir.Census(2, (10,))
