"""A small first value proves nothing once the code may have written another."""

import pytest

from cudaidxlint import lint_source

PROGRAM = """\
struct Pair { int a, b; };
struct Shape { int d[2]; };
struct Outer { Pair pair; };
void show(const Pair* pair);
__global__ void clear(float* p, int cols) { const int row = blockIdx.y; p[row * cols] = 0; }
#define LAUNCH(cols) clear<<<dim3(1, 60000), 1>>>(p, cols)
void run(float* p, int n, const int* bytes, std::vector<int> other) { %s; }
"""


def is_proved(body):
    report = lint_source(PROGRAM % body, strict=True)
    assert report.complete and not report.problems
    return not any(finding.location.line == 5 for finding in report.findings)


@pytest.mark.parametrize(
    ("first", "write", "read"),
    [
        ("std::array<int, 2> d{1, 1}", "d.fill(n)", "d[0]"),
        ("std::vector<int> d{1, 1, 1}", "d.assign(3, n)", "d[0]"),
        ("std::vector<int> d{1, 1, 1}", "other.swap(d)", "d[0]"),
        ("std::vector<int> d{1, 1, 1}", "d.back() = n", "d[2]"),
        ("std::vector<int> d{1, 1, 1}", "d.at(1) = n", "d[1]"),
        ("std::tuple<int, int> t{1, 1}", "std::get<1>(t) = n", "std::get<1>(t)"),
        ("Pair s{1, 1}; show(&s)", "memcpy(&s, bytes, 8)", "s.b"),
        ("Pair s{1, 1}", "load(&s)", "s.b"),
        ("Shape s; s.d[1] = 1", "load(s.d)", "s.d[1]"),
        ("Shape s{{1, 1}}", "load(s.d)", "s.d[1]"),
        ("Outer o{{1, 1}}", "load(&o)", "o.pair.b"),
        ("Pair s[2] = {{1, 1}, {1, 1}}", "load(s)", "s[0].b"),
        ("int d[2][2] = {{1, 1}, {1, 1}}", "load(d)", "d[0][1]"),
        ("int d[2] = {1, 1}", "for (int* e = d; e != d + 2; ++e) *e = n", "d[1]"),
    ],
)
def test_the_write_is_seen(first, write, read):
    assert is_proved(f"{first}; LAUNCH({read})")
    assert not is_proved(f"{first}; {write}; LAUNCH({read})")
