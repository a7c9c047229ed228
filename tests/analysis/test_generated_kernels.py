"""No value leaves its range, nothing that is proved safe fails, and every witness really fails."""

import random

import pytest
from generated_kernels import FIRST_LINE, SIZES, Kernel
from tracing import trace_of_last_function

from cudaidxlint import lint_source

SEEDS = range(40)


@pytest.fixture(scope="module")
def linted():
    kernels = [Kernel(random.Random(seed)) for seed in SEEDS]
    return [(kernel, lint_source(kernel.text)) for kernel in kernels]


def test_nothing_proved_safe_fails(linted):
    proved = [kernel for kernel, report in linted if not report.operations.reported and not report.operations.undecided]
    assert len(proved) > len(SEEDS) // 5
    for kernel in proved:
        for point in kernel.points(random.Random(0)):
            exact, values = kernel.thread(point, wraps=False)
            if max(values.values()) < 2**63:
                assert kernel.thread(point, wraps=True)[0] == exact, f"{point}\n{kernel.text}"


def test_every_witness_really_fails(linted):
    findings = [(kernel, finding) for kernel, report in linted for finding in report.findings]
    assert len(findings) > len(SEEDS) // 5
    for kernel, finding in findings:
        witness, context = finding.witness, f"{finding.witness}\n{kernel.text}"
        point = {**dict.fromkeys(SIZES, 1), "blockIdx.x": 0, "threadIdx.x": 0, "turn": 0}
        point.update(witness.sizes + witness.coordinates)
        if "v0" in point:
            rest, point["threadIdx.x"] = divmod(point.pop("v0"), kernel.threads)
            point["turn"], point["blockIdx.x"] = divmod(rest, kernel.blocks(point))
        assert 0 <= point["blockIdx.x"] < kernel.blocks(point), context
        assert 0 <= point["threadIdx.x"] < kernel.threads, context
        (right, exact), (wrong, wrapped) = (kernel.thread(point, wraps=wraps) for wraps in (False, True))
        variable, init, _ = kernel.lines[finding.location.line - FIRST_LINE]
        line = f"{variable.text} {init.text}" + (
            f" next {kernel.step.text}" if kernel.step and variable.text == "v0" else ""
        )
        own = [text for text in exact.keys() & wrapped.keys() if text in line]
        assert witness.expected != witness.actual, context
        assert (witness.expected, witness.actual) in [(exact[text], wrapped[text]) for text in own], context
        assert right != wrong or exact.keys() != wrapped.keys(), context


def ranges(text, path):
    """The interval of each 32-bit operation, by its text, and that of the offset."""
    trace = trace_of_last_function(text, path)
    operations = (op for step in trace.steps for op in step.operations if op.op != "=")
    terms = {text[op.span.start : op.span.end]: op.term for op in operations}
    for pointer, _ in trace.launches[0].accesses:
        terms["offset"] = pointer.offset
    return {what: (term.lo, term.hi) for what, term in terms.items()}


def test_no_value_leaves_its_range(tmp_path):
    checked = 0
    for seed in SEEDS:
        kernel = Kernel(random.Random(seed))
        known = ranges(kernel.text, str(tmp_path / "kernel.cu"))
        for point in kernel.points(random.Random(seed)):
            done, values = kernel.thread(point, wraps=False)
            # A range assumes that the steps before it fit. Where one does not, that step has the finding.
            if (done, values) == kernel.thread(point, wraps=True):
                for what, (lo, hi) in known.items():
                    value = done[0] if what == "offset" else values.get(f"({what})", values.get(what))
                    checked += value is not None
                    assert value is None or lo <= value <= hi, f"{what} at {point}\n{kernel.text}"
    assert checked > 20 * len(SEEDS)
