"""The verdict on each step, the reasons for which one stays undecided, and every exemption."""

import json
import re
from inspect import getdoc

import pytest

from cudaidxlint.cli.main import main
from cudaidxlint.judge.exemptions import OF_USES, OF_WITNESSES

STRIDING = "__global__ void k(float* p, int64_t n) { for (int64_t i = blockIdx.x; i < n; i += gridDim.x) p[i] = 0; }\n"
TAKES_INT = "__global__ void k(float* p, int n) { for (int64_t i = threadIdx.x; i < n; i += 32) p[i] = 0; }\n"

EXEMPT = {
    "tests_data": STRIDING
    + """void run(float* p, int a, int b) {
        if (a * b > 4096) return; //!
        k<<<1, 1>>>(p, a); }""",
    "any_grid_will_do": STRIDING
    + """void run(float* p, int64_t n) {
        const int blocks = n / 256; //!
        k<<<std::max(1, std::min(blocks, 1024)), 1>>>(p, n); }""",
    "rereads_a_word": """__global__ void k(float* p, const unsigned* q) {
        const int at = q[threadIdx.x]; //!
        p[at] = 0; }""",
    "tallies_on_the_host": STRIDING
    + """void run(float* p, int first, int n) {
        for (int i = 0; i < n; ++i) p[first + i] = 0; //!
        k<<<1, 1>>>(p, n); }""",
    "compares_a_float": """__global__ void k(float* p, int n) { const int64_t i = blockIdx.x;
        if (i < int64_t(n * 0.5f)) p[0] = 0; //!
        }""",
    "data_ends_the_loop": """__global__ void k(float* p, const char* q) {
        for (int i = 0; q[i]; ++i) p[i] = 0; //!
        }""",
    "helper_without_a_caller": """__device__ void clear(float* p, int row, int cols) {
        p[row * cols] = 0; //!
        }""",
    "keeps_no_size": STRIDING
    + """struct Log { int64_t total; };
        void run(float* p, int a, int b, Log* log) {
        log->total = a + b; //!
        k<<<1, 1>>>(p, a); }""",
    "hands_on_no_offset": STRIDING
    + """void run(float* p, int a, int b) {
        describe(p, a + b); //!
        k<<<1, 1>>>(p, a); }""",
    "does_not_grow": """__global__ void k(float* p, int a, int b) {
        p[a * b] = 0; //!
        }""",
    "needs_absurd_data": """__global__ void k(float* p, const int* q) {
        p[q[threadIdx.x] + 1] = 0; //!
        }""",
    "guesses_the_grid": """__global__ void k(float* p) {
        p[int(blockIdx.x * blockDim.x)] = 0; //!
        }
        void enrol(Table& table) { table.kernel = k; }""",
    "guesses_a_type": """template <typename N> __global__ void k(float* p, N n) {
        for (unsigned i = 0; i < n; ++i) p[i] = 0; //!
        }""",
}
REASONS = {
    "unknown-call": STRIDING + "int blocks(int n);\nvoid run(float* p, int n) { k<<<blocks(n) * 4, 1>>>(p, n); }",
    "unknown-type": "__global__ void k(float* p, Index a) {\np[blockIdx.x * a] = 0; //!\n}",
    "unknown-constant": """template <int N> __global__ void k(float* p) {
        p[int(blockIdx.y) * N * N] = 0; //!
        }""",
    "loop": TAKES_INT + "void run(float* p) { size_t n = 1; while (more()) n = n * 3 + 1;\nk<<<1, 32>>>(p, n); //!\n}",
    "jump": TAKES_INT
    + "void run(float* p) { size_t n = 1; again:\nk<<<1, 32>>>(p, n); //!\nn *= 2; if (more()) goto again; }",
}


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def call(text, *arguments):
        text = "#include <algorithm>\n#include <cstdint>\n" + text + "\n"
        (tmp_path / "a.cu").write_text(text)
        marked = [f"a.cu:{number}" for number, line in enumerate(text.splitlines(), 1) if "//!" in line]
        status = main(list(arguments) or ["why", *marked])
        out, err = capfd.readouterr()
        return status, out + (err if status == 2 else "")

    return call


@pytest.mark.parametrize("exemption", [*OF_USES, *OF_WITNESSES], ids=lambda exemption: exemption.__name__)
def test_an_exempt_step_is_undecided_and_says_why(run, exemption):
    _, text = run(EXEMPT[exemption.__name__])
    assert "is undecided" in text and getdoc(exemption).splitlines()[0] in text, text


@pytest.mark.parametrize("reason", REASONS)
def test_the_report_counts_a_reason_and_strict_lists_it(run, reason):
    operations = json.loads(run(REASONS[reason], "--format", "json", "a.cu")[1])["coverage"]["operations"]
    assert reason in operations["reasons"] and sum(operations["reasons"].values()) == operations["undecided"]
    assert f"({reason})" in run(REASONS[reason], "--strict", "--format", "concise", "a.cu")[1]


ROWS = """__global__ void k(float* p, int cols) {
    p[int(blockIdx.x) * cols] = 0; //!
}
void run(float* p, int rows, int cols) {
    %s
    k<<<rows, 1>>>(p, cols);
}"""


def test_a_proof_names_its_guard_and_its_assumptions(run):
    status, text = run(ROWS % "if (int64_t(rows) * cols > INT32_MAX) return;")
    assert status == 0 and "is proved" in text
    assert re.search(r"given \(rows \* cols\) <= 2147483647, at a.cu:7", text)
    assert "assuming 0 <= cols <= 2147483647 (an integer from outside)" in text


def test_a_reported_step_gives_its_witness(run):
    assert re.search(r"is reported: breaks at rows = \d+, cols = \d+", run(ROWS % "")[1])


@pytest.mark.parametrize(
    ("place", "status", "words"),
    [("a.cu:1", 0, "no 32-bit step"), ("a.cu:99", 2, "only 9 lines"), ("a.cu", 2, "FILE:LINE"), ("b.cu:1", 2, "b.cu")],
)
def test_a_place_without_a_step(run, place, status, words):
    found, text = run(ROWS % "", "why", place)
    assert found == status and words in text
