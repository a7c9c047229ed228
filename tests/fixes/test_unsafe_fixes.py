"""Edits that other code can notice need --unsafe-fixes, and some are only suggested."""

import pytest

WIDE = "int64_t i = static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x"
FILL = f"#include <cstdint>\n__global__ void fill(float* p, int64_t n) {{ {WIDE}; if (i < n) p[i] = 0; }}\n"
NARROW_PARAMETER = f"""#include <cstdint>
__global__ void fill(float* p, int n) {{ {WIDE}; if (i < n) p[i] = 0; }}
void run(float* p, int64_t n) {{
  if (n > (1LL << 38)) return;
  fill<<<(n + 255) / 256, 256>>>(p, n);
}}
"""
CASES = {
    "parameter": (NARROW_PARAMETER, "fill(float* p, int64_t n)"),
    "prototype": (
        NARROW_PARAMETER.replace("\n", "\n__global__ void fill(float*, int);\n", 1),
        '  if (n > INT32_MAX) throw std::length_error("n is too large");\n  fill<<<',
    ),
    "field": (
        """#include <cstdint>
struct Job { float* p; int pitch; };
__global__ void k(Job job) { job.p[int64_t{blockIdx.x} * job.pitch] = 0; }
void run(float* p, int64_t pitch) { Job job; job.p = p; job.pitch = pitch; k<<<8, 1>>>(job); }
""",
        "int64_t pitch; };",
    ),
    "result": (
        """#include <cstdint>
__device__ int at(int row, int w) { return row * w; }
__global__ void k(float* p, int w) { p[at(blockIdx.x, w)] = 0; }
""",
        "__device__ int64_t at(int row, int w) { return static_cast<int64_t>(row) * w; }",
    ),
    "guard in the file's own form": (
        FILL
        + """void run(float* p, int rows) {
  TORCH_CHECK(p, "no data");
  fill<<<dim3(1, rows), 256>>>(p, 256);
}
""",
        '  TORCH_CHECK(rows <= 65535, "rows is too large");\n  fill<<<',
    ),
    "reset": (
        """__global__ void k(float* out, const float* in, int rows) {
  float sum = 0;  // of one row
  for (long long row = blockIdx.x; row < rows; row += gridDim.x) {
    for (int c = 0; c < 4; ++c) sum += in[row * 4 + c];
    out[row] = sum;
  }
}
void run(float* out, const float* in, int rows) { k<<<64, 1>>>(out, in, rows); }
""",
        "rows) {\n  for (long long row = blockIdx.x; row < rows; row += gridDim.x) {\n"
        "    float sum = 0;  // of one row\n",
    ),
}
CAPPED = """#include <cstdint>
__global__ void k(float* p, int64_t n) {
  const %s;
%s
}
void run(float* p, int64_t n) { k<<<std::min<int64_t>((n + 255) / 256, 4096), 256>>>(p, n); }
"""
LOOP = f"  for ({WIDE}; i < n; i += static_cast<int64_t>(gridDim.x) * blockDim.x)"
CASES["stride for an if"] = (CAPPED % (WIDE, "  if (i < n) p[i] = 0;"), f"{LOOP} p[i] = 0;\n}}\n")
CASES["stride for a return"] = (
    CAPPED % (WIDE, "  if (i >= n) return;\n  if (p[i] > 0) return;\n  p[i] = 0;"),
    f"{LOOP} {{\n    if (p[i] > 0) continue;\n    p[i] = 0;\n  }}\n}}\n",
)


@pytest.mark.parametrize(("source", "written"), CASES.values(), ids=CASES)
def test_an_edit_beyond_the_function(mender, source, written):
    assert mender.fixed(source) == source
    assert written in mender.cleaned(source, unsafe=True)


@pytest.mark.parametrize("work", ["__syncthreads(); p[i] = 0;", "p += i; *p = 0;", "p[i] = blockIdx.x;"])
def test_no_stride_loop_round_work_that_cannot_be_repeated(mender, work):
    source = CAPPED % (WIDE, f"  if (i >= n) return;\n  {work}")
    assert mender.fixed(source, unsafe=True) == source
    assert "block += gridDim.x" in mender.findings(source)[0].fix.description


def test_no_guard_under_an_if_without_braces(mender):
    source = FILL + "void run(float* p, int rows) {\n  if (p)\n    fill<<<dim3(1, rows), 256>>>(p, 256);\n}\n"
    assert mender.fixed(source, unsafe=True) == source
    assert "grid.y = std::min<int64_t>(rows, 65535);" in mender.findings(source)[0].fix.description


@pytest.mark.parametrize("head", ["static __global__", "template <int = 0> __global__"])
def test_a_signature_that_no_other_file_can_see_is_changed_safely(mender, head):
    assert "fill(float* p, int64_t n)" in mender.cleaned(NARROW_PARAMETER.replace("__global__", head))


@pytest.mark.parametrize(
    "other",
    [
        "void (*kernel)(float*, int) = fill;",
        "void go(float* p, int n) { void* all[] = {&p, &n}; cudaLaunchKernel((void*)fill, 1, 1, all, 0, 0); }",
        "#ifdef OTHER\n__global__ void fill(float* p, int n);\n#endif",
    ],
)
def test_a_signature_that_other_code_depends_on_stays(mender, other):
    assert "fill(float* p, int n) {" in mender.fixed(f"{NARROW_PARAMETER}{other}\n", unsafe=True)


def test_no_stride_loop_in_a_kernel_that_has_another_grid(mender):
    source = CAPPED % (WIDE, "  if (i < n) p[i] = 0;") + "void head(float* p, int64_t n) { k<<<1, 32>>>(p, n); }\n"
    assert mender.fixed(source, unsafe=True) == source


def test_a_grid_that_no_longer_wraps_is_kept_and_then_checked(mender):
    source = FILL + "void run(float* p, int a, int b) {\n  fill<<<(a * b + 255) / 256, 256>>>(p, 256);\n}\n"
    blocks = "(static_cast<int64_t>(a) * b + 255) / 256"
    assert f"{{\n  fill<<<{blocks}, 256>>>" in mender.fixed(source)
    assert f"  if ({blocks} > INT32_MAX) throw" in mender.cleaned(source, unsafe=True)
