"""Levels, causes, witnesses, stated facts and `--strict`."""

import pytest

from cudaidxlint import lint_source


def lint(kernel, host, sizes="int rows, int cols", **options):
    names = ", ".join(size.split()[-1] for size in sizes.split(","))
    text = (
        f"#include <cstdint>\n__global__ void work(char* p, {sizes}) {{\n{kernel}\n}}\n"
        f"void run(char* p, {sizes}) {{\n{host}(p, {names});\n}}\n"
    )
    report = lint_source(text, **options)
    assert report.complete and not report.problems
    return report


ROW = "p[blockIdx.x * cols + threadIdx.x] = 0;"
PER_ROW = "work<<<rows, 32>>>"
PER_ELEMENT = "if (n < 1 || n > (1LL << 38)) return;\nwork<<<(n + 255) / 256, 256>>>"
FLAT = "%s i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i < n) p[i] = 0;"


@pytest.mark.parametrize(
    ("kernel", "host", "sizes", "level"),
    [
        (FLAT % "int", PER_ELEMENT, "int64_t n", "error"),
        (ROW, PER_ROW, "int rows, int cols", "warning"),
        ("p[blockIdx.y] = 0;", "work<<<dim3(1, rows), 1>>>", "int rows", "warning"),
        ("for (int i = threadIdx.x; i < n; i += 256) p[i] = 0;", "work<<<1, 256>>>", "int n", "note"),
    ],
)
def test_levels(kernel, host, sizes, level):
    assert [finding.level for finding in lint(kernel, host, sizes).findings] == [level]


@pytest.mark.parametrize(
    ("kind", "first", "actual"), [("int", 2**31, -(2**31)), ("unsigned", 2**32, 0), ("int64_t", 2**32, 0)]
)
def test_the_witness_is_the_first_element_that_goes_wrong(kind, first, actual):
    [finding] = lint(FLAT % kind, PER_ELEMENT, "int64_t n").findings
    witness = finding.witness
    assert dict(witness.sizes) == {"n": first + 1}
    assert dict(witness.coordinates) == {"blockIdx.x": first // 256, "threadIdx.x": 0}
    assert (witness.expected, witness.actual) == (first, actual)


def test_a_witness_passes_the_guards():
    [finding] = lint(ROW, "if (cols % 48 != 0 || cols > 5000 || rows < 7) return;\n" + PER_ROW).findings
    at = dict(finding.witness.sizes + finding.witness.coordinates)
    assert at["cols"] % 48 == 0 and at["cols"] <= 5000 and at["blockIdx.x"] < at["rows"]
    assert finding.witness.expected == at["blockIdx.x"] * at["cols"] + at["threadIdx.x"] >= 2**32
    assert finding.witness.actual == finding.witness.expected % 2**32


def test_the_witness_of_a_launch_limit():
    [finding] = lint("p[blockIdx.y] = 0;", "work<<<dim3(1, (rows - 1) / 32 + 1), 1>>>", "int rows").findings
    assert dict(finding.witness.sizes) == {"rows": 65535 * 32 + 1}


@pytest.mark.parametrize(("most", "count"), [(2**31, 0), (2**31 + 1, 1)])
def test_a_guard_is_judged_to_the_last_element(most, count):
    host = f"if (n < 1 || n > {most}LL) return;\nwork<<<(n + 255) / 256, 256>>>"
    assert len(lint(FLAT % "int", host, "int64_t n").findings) == count


def test_one_cause_gives_one_finding():
    kernel = FLAT % "int" + "\nif (i < n) { const int next = i + 1; p[next] = p[i / 2] + p[i + 2]; }"
    [finding] = lint(kernel, PER_ELEMENT, "int64_t n").findings
    assert finding.location.line == 3


def test_two_causes_give_two_findings():
    found = lint(ROW + "\np[blockIdx.y] = 0;", "work<<<dim3(rows, cols), 32>>>").findings
    assert {finding.rule for finding in found} == {"offset-overflow", "launch-limit"}


@pytest.mark.parametrize(("fact", "count"), [("rows * cols < 2^31", 0), ("cols <= 2", 0), ("cols <= 512", 1)])
def test_a_fact_in_a_comment_silences_only_what_it_makes_safe(fact, count):
    host = f"// cudaidxlint: assume {fact}\nwork<<<rows, 1>>>"
    assert len(lint(ROW, host).findings) == count


def test_strict_flags_a_narrowed_thread_index_that_is_safe():
    program = (FLAT % "int", "work<<<64, 256>>>", "int n")
    assert not lint(*program).findings
    [finding] = lint(*program, strict=True).findings
    assert (finding.rule, finding.witness) == ("narrowed-thread-index", None)


def test_what_is_undecided_is_counted_and_listed_by_strict_alone():
    kernel = "const int at = rows * cols;\np[at] = 0;"
    report = lint(kernel, "work<<<1, 1>>>")
    assert not report.findings and report.operations.undecided == 1
    assert [finding.location.line for finding in lint(kernel, "work<<<1, 1>>>", strict=True).findings] == [3]


def test_a_size_that_two_launches_refuse_is_reported_at_the_first():
    report = lint_source(
        "__global__ void a(float* p) { p[blockIdx.y] = 0; }\n"
        "void run(float* p, int rows) {\n"
        "  a<<<dim3(1, rows), 1>>>(p);\n"
        "  a<<<dim3(2, rows), 1>>>(p);\n"
        "}\n"
    )
    [finding] = report.findings
    assert (finding.location.line, [label.location.line for label in finding.related]) == (3, [4])


def test_the_product_that_wraps_is_the_one_that_is_named():
    kernel = "int lane = threadIdx.x % cols;\np[lane * (rows / cols) + int(blockIdx.x) * cols] = 0;"
    [finding] = lint(kernel, PER_ROW).findings
    assert "`int(blockIdx.x) * cols` is computed in int" in finding.message


def test_a_run_of_signed_and_unsigned_operations_has_no_one_type():
    [finding] = lint("int row = blockIdx.x;\np[row * cols + threadIdx.x] = 0;", PER_ROW).findings
    assert "`row * cols` is computed in 32 bits" in finding.message


def test_a_launch_shows_the_grid_that_a_wrapped_size_gives_it():
    kernel = "const int64_t i = int64_t(blockIdx.x) * 256 + threadIdx.x;\nif (i < count) p[i] = 0;"
    [finding] = lint(kernel, "const int n = count;\nwork<<<n / 256 + 1, 256>>>", "size_t count").findings
    assert dict(finding.witness.sizes) == {"count": 2**31}
    meant, actual = 2**23 + 1, 2**32 - 2**23 + 1
    text = f"should launch {meant} blocks of 256 threads, but asks for {actual} blocks of 256 threads"
    assert text in [label.text for label in finding.flow]


@pytest.mark.parametrize(
    ("launch", "outcome"),
    [("dim3(1, 70000), 32", "grid.y has 70000 blocks"), ("1, 2048", "the block has 2048 threads")],
)
def test_a_constant_launch_that_is_always_refused(launch, outcome):
    [finding] = lint("p[0] = 0;", f"work<<<{launch}>>>").findings
    assert (finding.rule, finding.witness.sizes) == ("launch-limit", ())
    assert finding.witness.outcome.startswith(outcome)


@pytest.mark.parametrize(
    ("check", "rules"),
    [
        ("", ["narrowed-thread-index", "launch-limit"]),
        ("if (cudaGetLastError() != cudaSuccess) return;", ["launch-limit"]),
    ],
)
def test_a_launch_whose_error_is_checked_bounds_the_sizes_after_it(check, rules):
    host = f"work<<<dim3(1, rows), 1>>>(p, 0);\n{check}\nwork<<<rows, 1>>>"
    assert [finding.rule for finding in lint("p[int(blockIdx.x) * 4096] = 0;", host, "int rows").findings] == rules


def test_a_thread_index_meant_for_64_bits_is_reported_beside_the_narrowing_that_hides_it():
    host = "const int n = rows * cols;\nwork<<<n / 256 + 1, 256>>>"
    kernel = "const int64_t i = blockIdx.x * blockDim.x + threadIdx.x;\nif (i < rows * cols) p[i] = 0;"
    findings = lint(kernel, host, "size_t rows, size_t cols").findings
    assert [finding.rule for finding in findings] == ["late-widening", "narrowed-size"]
