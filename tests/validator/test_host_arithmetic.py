"""Host findings need a C++ compiler and no GPU."""

import subprocess

import pytest

from cudaidxlint.validator.bench import Choices, open_bench
from cudaidxlint.validator.generate.findings import start
from cudaidxlint.validator.generate.moves import Moves
from cudaidxlint.validator.judge import problem
from cudaidxlint.validator.toolkit import Toolkit, host_compiler

pytestmark = pytest.mark.skipif(not host_compiler(), reason="needs a C++ compiler")
TOOLKIT = Toolkit("14.2.0", "13.0", None, (), None, 80, cxx=host_compiler())
KERNEL = "__global__ void k(float* p, long n) { p[0] = n; }\n"
PRODUCT = """#define ROUNDED(n) (((n) + 7) / 8 * 8)
void f(float* p, int rows, int cols) {
  const size_t bytes = rows * cols;
  cudaMalloc(&p, ROUNDED(bytes));
}
"""
NARROWED = """void f(float* p, at::Tensor t) {
  int count = t.numel();
  cudaMalloc(&p, count);
}
"""
REFUSED = """void f(float* p, at::Tensor t) {
  dim3 grid(1, (t.numel() + 255) / 256);
  k<<<grid, 256>>>(p, 0);
}
"""


IN_MACRO = """#define CEIL_DIV(a, b) (((a) + (b) - 1) / (b))
void f(float* p, int rows, int cols) { k<<<CEIL_DIV(rows * cols, 256), 256>>>(p, 0); }
"""
BLOCK = "void f(float* p, at::Tensor t) {\n  dim3 block(32, t.size(0));\n  k<<<1, block>>>(p, 0);\n}\n"


@pytest.fixture
def validate(handed, machine, tmp_path):
    def run(source, edit=lambda text: text):
        subjects, project = handed(KERNEL + source)
        project = project._replace(edited={path: edit(text) for path, text in project.edited.items()})
        with open_bench(TOOLKIT, machine.store, Choices(keep=tmp_path / "kept")) as bench:
            [result] = (pending.result() for pending in start(subjects, project, bench))
        return result

    return run


@pytest.mark.parametrize(
    ("source", "wrong"), [(PRODUCT, " instead of 2,147,"), (NARROWED, "gives -2,147,"), (REFUSED, "1 to 65,535 are")]
)
def test_the_arithmetic_is_wrong_at_the_witness_and_right_once_fixed(validate, source, wrong):
    result = validate(source)
    assert result.judgement == ("reproduced and fixed", "")
    assert result.on_host
    assert wrong in problem(result.case, result.trials[0], "above")


@pytest.mark.parametrize(("source", "wrong"), [(IN_MACRO, "instead of 8,"), (BLOCK, "1 to 32 are")])
def test_a_step_in_a_macro_and_a_limit_on_a_whole_block(validate, source, wrong):
    result = validate(source)
    assert result.judgement.verdict.startswith("reproduced")
    assert wrong in problem(result.case, result.trials[0], "above")


def test_a_wrong_fix_is_refuted(validate):
    result = validate(NARROWED, lambda _: (KERNEL + NARROWED.replace("t.numel()", "int(t.numel())")).encode())
    assert result.judgement.verdict == "not confirmed"


def test_the_reproducer_runs_by_the_commands_at_its_top(validate):
    folder = validate(NARROWED).kept
    _, bad, fixed, right = (folder / "repro.cpp").read_text().splitlines()[:4]
    printed = [subprocess.check_output(line[3:], shell=True, cwd=folder, text=True).strip() for line in (bad, fixed)]
    assert int(printed[0]) < 0
    assert printed[1] in right


def test_a_range_follows_the_edits_in_it_and_at_its_edges():
    old = b"void f() {\n  int n = a * b;\n}\n"
    moves = Moves(old, b"#include <x>\nvoid f() {\n  check(a);\n  long n = long(a) * b;\n}\n")
    assert moves.now(old.index(b"a *"), old.index(b";")) == b"long(a) * b"
    assert moves.now(old.index(b"int"), old.index(b" =")) == b"long n"
    assert moves.new_lines(1, old.index(b"a *")) == [(old.index(b"  int"), b"  check(a);\n")]


def test_two_rules_at_one_place_keep_their_own_sites(handed):
    subjects, _ = handed(KERNEL + "void f(float* p, int a, int b) { k<<<dim3(1, a * b), 1>>>(p, 0); }")
    assert len({subject.finding.location for subject in subjects}) == 1
    steps = {subject.finding.rule: {bool(site.step) for site in subject.sites} for subject in subjects}
    assert steps == {"launch-limit": {False}, "host-size-overflow": {True}}
