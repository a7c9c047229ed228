"""Edits that can change more than the width of an index need --unsafe-fixes, and some are only suggested."""

import pytest

TOP = """#include <cstdint>
template <class T> __device__ T larger(T a, T b) { return a < b ? b : a; }
__device__ float weight(int a) { return 1; }
__device__ float weight(int64_t a) { return 2; }
__device__ void advance(int& a) { a += 1; }
struct Pair { int a, b; };
"""


def kernel(use):
    index = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
    return f"{TOP}__global__ void k(float* p, int w, int* q) {{\n  {index}\n  p[i] = 0;\n  {use}\n}}\n"


@pytest.mark.parametrize(
    ("use", "written"),
    [
        ("p[0] = min(i, w);", "min(i, static_cast<int64_t>(w))"),
        ("p[0] = std::max(w - 1, i);", "std::max(static_cast<int64_t>(w - 1), i)"),
        ("p[0] = larger(i, 1);", "larger(i, static_cast<int64_t>(1))"),
        ("p[0] = weight(i);", "weight(i)"),
        ("p[0] = unseen(i);", "unseen(i)"),
        ('printf("%d%% %5d\\n", w, i);', 'printf("%d%% %5lld\\n", w, static_cast<long long>(i))'),
        ("atomicMax(q, i);", "atomicMax(q, i)"),
        ("p[0] = __shfl_sync(~0u, i, 0);", "__shfl_sync(~0u, i, 0)"),
        ("Pair pair{i % 8, w}; p[0] = pair.a;", "pair{static_cast<int>(i % 8), w}"),
        ("const int& same = i; p[0] = same;", "const int& same = i"),
        ("p[0] = (i * 2654435761u) >> 16;", "(i * 2654435761u) >> 16"),
        ("\n#ifdef OTHER\n p[0] = std::min((i + 1) / 2, w);\n#endif", "std::min((i + 1) / 2, w)"),
        ("if (i - 1 < blockDim.x) p[0] = 1;", "i - 1 < blockDim.x"),
    ],
)
def test_a_use_that_can_change_its_meaning(mender, use, written):
    source = kernel(use)
    assert not mender.findings(source)[0].fix.safe
    assert mender.fixed(source) == source
    fixed = mender.cleaned(source, unsafe=True)
    assert "int64_t i = static_cast<int64_t>(blockIdx.x)" in fixed
    assert written in fixed


@pytest.mark.parametrize(
    ("use", "obstacle"),
    [
        ('asm volatile("mov.u32 %0, %1;" : "=r"(w) : "r"(i + 1));', "`asm`"),
        ("advance(i);", "by reference"),
        ("int* at = &i; p[0] = *at;", "address"),
        ("int& same = i; p[0] = same;", "reference"),
        ("p[0] = int{i};", "braces"),
        ("int whole[] = {i, w}; p[0] = whole[0];", "braces"),
        ("p[0] = __umulhi(i, w);", "32 bits"),
        ("auto a = i, b = w; p[0] = a + b;", "`auto`"),
    ],
)
def test_a_use_that_would_break_gets_a_suggestion(mender, use, obstacle):
    source = kernel(use)
    fix = mender.findings(source)[0].fix
    assert fix.edits == ()
    assert obstacle in fix.description
    assert fix.description.endswith("\nstatic_cast<int64_t>(blockIdx.x) * blockDim.x")
    assert mender.fixed(source, unsafe=True) == source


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
    "macro": (
        """#include <cstdint>
#define EACH(i, n) \\
  for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < (n); \\
       i += (blockDim.x) * gridDim.x)
__global__ void k(float* p, int64_t n) { EACH(at, n) p[at] = 0; }
""",
        f"for ({WIDE}; i < (n); \\\n       i += static_cast<int64_t>(blockDim.x) * gridDim.x)",
    ),
    "fold": (
        FILL
        + """void run(float* p, const std::vector<int64_t>& sizes) {
  int64_t n = std::accumulate(sizes.begin(), sizes.end(), 1, std::multiplies<int64_t>());
  cudaMemset(p, 0, n);
}
""",
        "sizes.end(), static_cast<int64_t>(1),",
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
