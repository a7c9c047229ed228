"""Each use of a widened index takes the wider type, keeps the old one, or stops the edit."""

import pytest

TOP = """#include <cstdint>
template <class T> __device__ T larger(T a, T b) { return a < b ? b : a; }
__device__ float weight(int a) { return 1; }
__device__ float weight(int64_t a) { return 2; }
__device__ void advance(int& a) { a += 1; }
template <class T> __device__ int bytes(T a) { return sizeof(T); }
__device__ float far(int64_t at);
struct Pair { int a, b; };
"""


def kernel(use):
    index = "int i = blockIdx.x * blockDim.x + threadIdx.x;"
    return f"{TOP}__global__ void k(float* p, int w, int* q, unsigned seed) {{\n  {index}\n  p[i] = 0;\n  {use}\n}}\n"


@pytest.mark.parametrize(
    ("use", "written"),
    [
        ("p[0] = min(i, w);", "min(i, static_cast<int64_t>(w))"),
        ("p[0] = std::max(w - 1, i);", "std::max(static_cast<int64_t>(w - 1), i)"),
        ("p[0] = larger(i, 1);", "larger(i, static_cast<int64_t>(1))"),
        ("p[0] = bytes(i);", "bytes(static_cast<int>(i))"),
        ("p[0] = weight(i);", "weight(static_cast<int>(i))"),
        ("p[0] = far(i);", "far(i)"),
        ("p[0] = unseen(i % w);", "unseen(static_cast<int>(i % w))"),
        ('printf("%d%% %5d\\n", w, i);', 'printf("%d%% %5lld\\n", w, static_cast<long long>(i))'),
        ("p[0] = __shfl_sync(~0u, i, 0);", "__shfl_sync(~0u, i, 0)"),
        ("p[0] = __shfl_sync(~0u, w, i % 32);", "__shfl_sync(~0u, w, static_cast<int>(i % 32))"),
        ("p[0] = __popc(__ballot_sync(~0u, i < w));", "__ballot_sync(~0u, i < w)"),
        ("p[0] = __brev(i);", "__brev(static_cast<int>(i))"),
        ("Pair pair{i % 8, w}; p[0] = pair.a;", "pair{static_cast<int>(i % 8), w}"),
        ("const int& same = i; p[0] = same;", "const int& same = i"),
        ("p[0] = (i * 2654435761u) >> 16;", "(static_cast<int>(i) * 2654435761u) >> 16"),
        ("p[0] = (i << 28) >> 28;", "(static_cast<int>(i) << 28) >> 28"),
        ("auto h = i; h ^= h << 13; p[0] = h >> 9;", "auto h = static_cast<int>(i);"),
        ("p[0] = i - 1 == 0xffffffffu;", "static_cast<int>(i - 1) == 0xffffffffu"),
        ("if (i - 1 < blockDim.x) p[0] = 1;", "static_cast<uint64_t>(i - 1) < blockDim.x"),
        ("p[i + threadIdx.x * w] = 1;", "p[i + static_cast<int64_t>(threadIdx.x) * w]"),
        ("if (i < w) q[0] = i;", "q[0] = i;"),
    ],
)
def test_a_use_that_stays_the_same(mender, use, written):
    source = kernel(use)
    assert mender.findings(source)[0].fix.safe
    fixed = mender.cleaned(source)
    assert "int64_t i = static_cast<int64_t>(blockIdx.x)" in fixed
    assert written in fixed


def test_a_quotient_that_unseen_code_gets_in_32_bits_needs_a_review(mender):
    source = kernel("p[0] = unseen(i / w);")
    assert "may not fit" in mender.findings(source)[0].fix.description
    assert mender.fixed(source) == source
    assert "unseen(static_cast<int>(i / w))" in mender.fixed(source, unsafe=True)


@pytest.mark.parametrize(
    ("use", "obstacle"),
    [
        ('asm volatile("mov.u32 %0, %1;" : "=r"(w) : "r"(i + 1));', "`asm`"),
        ("advance(i);", "by reference"),
        ("p[0] = unseen(i);", "not visible"),
        ("int* at = &i; p[0] = *at;", "address"),
        ("int& same = i; p[0] = same;", "reference"),
        ("p[0] = int{i};", "braces"),
        ("int whole[] = {i, w}; p[0] = whole[0];", "braces"),
        ("auto a = i, b = w; p[a] = b;", "`auto`"),
        ("p[0] = __umulhi(i, seed);", "32 bits"),
        ("q[0] = i;", "stored in 32 bits"),
        ("int last = i + 1; *q = last;", "stored in 32 bits"),
        ("atomicMax(q, i);", "stored in 32 bits"),
        ('static_assert(sizeof(i) == 4, "");', "`sizeof`"),
        ("p[i & ~31u] = 1;", "mask"),
        ("\n#ifdef OTHER\n p[0] = std::min((i + 1) / 2, w);\n#endif", "`#if`"),
    ],
)
def test_a_use_that_would_break_gets_a_suggestion(mender, use, obstacle):
    source = kernel(use)
    fix = mender.findings(source)[0].fix
    assert fix.edits == ()
    assert obstacle in fix.description
    assert fix.description.endswith("\nstatic_cast<int64_t>(blockIdx.x) * blockDim.x")
    assert mender.fixed(source, unsafe=True) == source


@pytest.mark.parametrize(
    ("use", "written"),
    [
        ("if (i < w) p[0] = i / q[0] + i % q[1];", "static_cast<int>(i) / q[0] + static_cast<int>(i) % q[1]"),
        ("if (i >= w) return; i /= w + 1; p[i] = 1;", "i = static_cast<int>(i) / (w + 1);"),
        ("p[0] = i / 4 + i % 32;", "i / 4 + i % 32"),
    ],
)
def test_a_division_whose_operands_fit_costs_nothing(mender, use, written):
    assert "in 64 bits" not in mender.findings(kernel(use))[0].fix.description
    assert written in mender.cleaned(kernel(use))


def test_the_cost_of_any_other_division_is_stated(mender):
    assert "`i / w` now divides in 64 bits" in mender.findings(kernel("p[i / w] = 1;"))[0].fix.description
