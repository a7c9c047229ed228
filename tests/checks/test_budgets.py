"""Work is bounded in steps, and what a budget cuts off is never proved."""

import pytest

from cudaidxlint import lint_source

FILLER = "".join(f"  x = x * {n}.5f;\n" for n in range(1100))
LARGE = f"__global__ void big(float* p, int w) {{\n  float x = 0;\n{FILLER}  p[blockIdx.x * w] = x;\n}}\n"


def lint(text):
    report = lint_source(text)
    assert report.complete and not report.problems
    return report


def test_the_last_of_many_launches_of_a_large_kernel_still_counts():
    launches = "".join(f"  big<<<8, 1>>>(p, {n});\n" for n in range(20))
    assert not lint(LARGE + f"void run(float* p) {{\n{launches}}}\n").findings
    report = lint(LARGE + f"void run(float* p, int n, int w) {{\n{launches}  big<<<n, 1>>>(p, w);\n}}\n")
    assert [finding.rule for finding in report.findings] == ["offset-overflow"]


@pytest.mark.parametrize(("launchers", "reasons"), [(3, {}), (14, {"budget": 1})])
def test_a_kernel_that_has_used_its_budget_is_undecided(launchers, reasons):
    report = lint(LARGE + "".join(f"void run{n}(float* p) {{ big<<<8, 1>>>(p, {n}); }}\n" for n in range(launchers)))
    assert (report.findings, report.reasons) == ((), reasons)


def test_formulas_that_call_each_other_exponentially_often_end():
    text = "template <class T> __device__ auto f0(T a) { return a; }\n" + "".join(
        f"template <class T> __device__ auto f{n + 1}(T a) {{ return f{n}(f{n}(a)); }}\n" for n in range(24)
    )
    text += "__global__ void k(float* p, int w) {\n  p[f24(w) * blockIdx.x] = 0;\n  p[blockIdx.x * w] = 0;\n}\n"
    report = lint(text)
    assert [finding.location.line for finding in report.findings] == [28]
    assert (report.operations.proved, report.operations.undecided) == (0, 1)


@pytest.mark.parametrize(("widest", "reported", "undecided"), [(8192, 1, 0), (3, 0, 1)])
def test_a_long_table_of_launchers_is_run_with_its_largest_constants(widest, reported, undecided):
    text = "template <int W> __global__ void k(float* p) { p[blockIdx.x * W] = 0; }\n"
    text += "template <int W> void launch(float* p) { k<W><<<1 << 23, 1>>>(p); }\n"
    widths = (1, 2, widest, *range(4, 30))
    text += "".join(f"void run{n}(float* p) {{ launch<{w}>(p); }}\n" for n, w in enumerate(widths))
    assert lint(text).operations == (0, reported, undecided)
