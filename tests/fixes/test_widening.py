"""What --fix writes."""

import pytest

from cudaidxlint.driver.mending import mend
from cudaidxlint.driver.run import Linted

INDEX = "blockIdx.x * blockDim.x + threadIdx.x"
WIDE = "static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x"


def kernel(body, top="#include <cstdint>\n"):
    return f"{top}__global__ void k(float* p, int64_t n, int w, int h) {{\n  {body}\n}}\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (f"int i = {INDEX}; p[i] = 0;", f"int64_t i = {WIDE}; p[i] = 0;"),
        (f"const auto i = {INDEX}; p[i] = 0;", f"const auto i = {WIDE.replace('int64', 'uint64')}; p[i] = 0;"),
        (f"int64_t i = {INDEX}; p[i] = 0;", f"int64_t i = {WIDE}; p[i] = 0;"),
        (f"int const i{{1}}, j = {INDEX}; p[j] = i;", f"int64_t const i{{1}}, j = {WIDE}; p[j] = i;"),
        (
            "int b = blockIdx.x; int i{b * w}; p[i] = 0;",
            "int b = blockIdx.x; int64_t i{static_cast<int64_t>(b) * w}; p[i] = 0;",
        ),
        (f"int i[2]; i[1] = {INDEX}; p[i[1]] = 0;", f"int64_t i[2]; i[1] = {WIDE}; p[i[1]] = 0;"),
        (f"int i; i = {INDEX}; p[i] = 0;", f"int64_t i; i = {WIDE}; p[i] = 0;"),
        (
            f"unsigned int i = {INDEX}; p[i] = 0;",
            "uint64_t i = static_cast<uint64_t>(blockIdx.x) * blockDim.x + threadIdx.x; p[i] = 0;",
        ),
        (
            "p[static_cast<int64_t>(blockIdx.x * w)] = 0;",
            "p[static_cast<int64_t>(static_cast<int64_t>(blockIdx.x) * w)] = 0;",
        ),
        ("p[static_cast<int>(blockIdx.x) * w] = 0;", "p[static_cast<int64_t>(blockIdx.x) * w] = 0;"),
        ("p[static_cast<int>(n * blockIdx.x)] = 0;", "p[static_cast<int64_t>(n * blockIdx.x)] = 0;"),
        ("int b = blockIdx.x; p[b << 8] = 0;", "int b = blockIdx.x; p[static_cast<int64_t>(b) << 8] = 0;"),
        (
            f"int i = {INDEX}; if (i >= n) return; int row = i / 3; int col = i % 3; p[row * 4 + col] = 0;",
            f"int64_t i = {WIDE}; if (i >= n) return; int64_t row = i / 3; int col = i % 3; p[row * 4 + col] = 0;",
        ),
        (
            f"for (int i = {INDEX}; i < n; i += blockDim.x * gridDim.x) p[i] = 0;",
            f"for (int64_t i = {WIDE}; i < n; i += static_cast<int64_t>(blockDim.x) * gridDim.x) p[i] = 0;",
        ),
        (
            "int i = blockIdx.x * blockDim.x + (threadIdx.x - 1); if (i >= 0) p[i] = 0;",
            "int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + (static_cast<int64_t>(threadIdx.x) - 1);"
            " if (i >= 0) p[i] = 0;",
        ),
    ],
)
def test_the_smallest_right_edit(mender, before, after):
    assert mender.cleaned(kernel(before)) == kernel(after)


@pytest.mark.parametrize(
    ("habit", "written"),
    [
        ("int64_t f(int a) { return (int64_t)a; }", "int64_t i = (int64_t)blockIdx.x * "),
        ("int64_t f(int a) { return (int64_t) a; }", "int64_t i = (int64_t) blockIdx.x * "),
        ("int64_t f(int a) { return int64_t(a); }", "int64_t i = int64_t(blockIdx.x) * "),
        ("int64_t f(int a) { return int64_t{a}; }", "int64_t i = int64_t{blockIdx.x} * "),
        ("long long f(float a) { return int(a); }", "long long i = static_cast<long long>(blockIdx.x) * "),
        ("std::int64_t f(); // (long long)a, (long long)b", "std::int64_t i = static_cast<std::int64_t>(blockIdx.x)"),
    ],
)
def test_the_files_own_spelling(mender, habit, written):
    assert written in mender.cleaned(f"{habit}\n__global__ void k(float* p) {{ int i = {INDEX}; p[i] = 0; }}\n")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("", ""),
        ("\xef\xbb\xbf", ""),
        ("// Licence\n\n", "// What k does\n"),
        ("#pragma once\n", "\n"),
        ("#ifndef K_H\n#define K_H\n", "#include <cuda.h>\n#endif\n"),
        ('#include "own.h"\n', "#include <cuda.h>\n"),
        ("#ifdef A\n#include <a.h>\n#endif\n", "#include <cuda.h>\n"),
        ("/* a\n#include <b.h>\n*/\n", "#include <cuda.h>\n"),
    ],
)
def test_the_include_is_added_where_it_always_counts(mender, before, after):
    fixed = mender.cleaned(f"{before}{after}__global__ void k(float* p) {{ p[{INDEX}] = 0; }}\n")
    assert fixed == f"{before}#include <cstdint>\n{after}__global__ void k(float* p) {{ p[{WIDE}] = 0; }}\n"


def test_a_macros_argument_is_edited_once(mender):
    top = "#include <cstdint>\n#define TWICE(s) s; s\n#define BLOCK blockIdx.x\n"
    fixed = mender.cleaned(kernel("TWICE(p[BLOCK * w] += 1);", top))
    assert fixed == kernel("TWICE(p[static_cast<int64_t>(BLOCK) * w] += 1);", top)


def test_a_macro_of_a_source_file_is_widened_with_all_its_uses(mender):
    loop = "#define EACH(i, n) \\\n  for ({} i = {}; i < (n); \\\n       i += {}(blockDim.x) * gridDim.x)\n"
    users = "__global__ void k(float* p, int64_t n) { EACH(at, n) p[at] = 0; }\n"
    users += "__global__ void h(unsigned* p, unsigned seed) { EACH(j, 9) p[j] = (%s * seed) >> 9; }\n"
    before = "#include <cstdint>\n" + loop.format("int", INDEX, "") + users % "j"
    after = (
        "#include <cstdint>\n" + loop.format("int64_t", WIDE, "static_cast<int64_t>") + users % "static_cast<int>(j)"
    )
    assert mender.cleaned(before) == after


def test_an_offset_under_another_if_takes_any_type(mender):
    skipped = "\n#ifdef OTHER\n  if (i < n) use(p[2 * (i + 1)]);\n#endif"
    fixed = mender.cleaned(kernel(f"int i = {INDEX}; p[i] = 0;{skipped}"))
    assert fixed == kernel(f"int64_t i = {WIDE}; p[i] = 0;{skipped}")


def test_a_counter_that_is_widened_for_its_step_does_not_start_late(mender):
    loop = "for ({} i = {}; i < n; i += 1024) p[i] = 0;"
    launch = "void run(float* p, int64_t n) { k<<<4, 256>>>(p, n, 1, 1); }\n"
    assert mender.cleaned(kernel(loop.format("int", INDEX)) + launch) == kernel(loop.format("int64_t", WIDE)) + launch


def test_a_floating_point_template_type_is_left_alone(mender):
    source = f"template <class T> __global__ void k(T* p) {{ int i = {INDEX}; T v = i * 2; p[i] = v / 3; }}\n"
    assert "T v = i * 2" in mender.cleaned(source)


def test_a_suppressed_finding_is_left_alone(mender):
    kept = "p[blockIdx.x * w] = 0;  // cudaidxlint: ignore[offset-overflow] small\n"
    other = f"__global__ void other(float* p) {{ p[{INDEX}] = 0; }}\n"
    assert mender.cleaned(kernel(kept) + other) == kernel(kept) + other.replace(INDEX, WIDE)


def test_an_edit_that_only_moves_the_bug_is_dropped_and_its_neighbour_kept(mender):
    helper = "#include <cstdint>\n__device__ void clear(float* p, int at) { p[at] = 0; }\n"
    moved = kernel(f"int i = {INDEX}; if (i < n) clear(p, i);", helper)
    other = f"__global__ void other(float* p) {{ p[{INDEX}] = 0; }}\n"
    assert mender.fixed(moved + other) == moved + other.replace(INDEX, WIDE)
    assert "clear(float* p, int64_t at)" in mender.cleaned(moved + other, unsafe=True)


def test_the_proposed_edits_are_those_that_fix_writes(mender):
    source = f"__global__ void k(float* p) {{ int i = {INDEX}; p[i] = 0; }}\n"
    (finding,) = mender.findings(source)
    edited = source
    for edit in reversed(finding.fix.edits):
        edited = edited[: edit.location.start_byte] + edit.text + edited[edit.location.end_byte :]
    assert finding.fix.safe
    assert finding.fix.description == "cast `blockIdx.x` to int64_t, declare `i` as int64_t"
    assert edited == mender.cleaned(source)


def test_a_fold_starts_from_a_wide_value(mender):
    source = """#include <cstdint>
void clear(float* p, const std::vector<int64_t>& sizes) {
  int64_t n = std::accumulate(sizes.begin(), sizes.end(), 1, std::multiplies<int64_t>());
  cudaMemset(p, 0, n);
}
"""
    assert "sizes.end(), static_cast<int64_t>(1)," in mender.cleaned(source)


def test_a_type_that_the_build_chooses_is_left_alone(mender):
    top = "#include <cstdint>\n#ifdef BIG\ntypedef int64_t idx;\n#else\ntypedef int idx;\n#endif\n"
    source = kernel(f"idx i = {INDEX}; p[i] = 0;", top)
    assert mender.fixed(source) == source


def test_a_variable_that_another_branch_declares_too_is_left_alone(mender):
    source = kernel(f"\n#ifdef ONE\nint i = 0;\n#else\nint i = {INDEX};\n#endif\np[i] = std::min(i, w);")
    assert mender.fixed(source) == source


def test_no_cast_beside_a_variable_that_a_later_edit_widens(mender):
    source = kernel("int b = blockIdx.x; int plane = w; p[b * plane] = 0; plane = w * h; p[plane * b + 1] = 0;")
    assert "int64_t plane = w; p[b * plane] = 0;" in mender.cleaned(source)


def test_an_atomic_counter_is_not_mended_by_a_wider_copy(mender):
    loop = "for (int64_t i = threadIdx.x; i < n; i += 256) { const int at = atomicAdd(kept, 1); p[at] = 0; }"
    source = f"#include <cstdint>\n__global__ void k(float* p, int64_t n, int* kept) {{ {loop} }}\n"
    (finding,) = mender.findings(source)
    assert finding.fix.edits == ()
    assert "give the counter 64 bits" in finding.fix.description


def test_a_product_that_a_macro_divides_twice_is_widened(mender):
    source = """#define BLOCKS(m, n) ((m) / (n) + ((m) % (n) > 0))
__global__ void k(float* p) { p[blockIdx.x] = 0; }
void run(float* p, int a, int b, int c) { k<<<BLOCKS(a * b * c, 512), 512>>>(p); }
"""
    assert "BLOCKS(static_cast<int64_t>(a) * b * c, 512)" in mender.fixed(source)


def test_a_finding_that_shows_up_far_from_the_edits_does_not_drop_them(mender, monkeypatch):
    source = """__global__ void k(float* p) { int i = blockIdx.x * blockDim.x; p[i] = 0; }
__global__ void far(float* p, long n) { p[long(float(n) * 0.5f)] = 0; }
"""
    session, report = mender.linted(source)
    near, far = report.findings
    assert far.rule == "float-index"
    lint = session.lint
    monkeypatch.setattr(session, "lint", lambda paths, edited: lint(paths, edited) if edited else ([near], []))
    [(_, fixed)] = mend([Linted(session, report._replace(findings=(near,)))], False).values()
    assert b"int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x" in fixed
