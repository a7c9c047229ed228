"""Why a step that can wrap is not reported. An exempt step is undecided, and never proved.

Each exemption is one function, and the first line of its docstring is what `cudaidxlint why` prints.
"""

from __future__ import annotations

from collections.abc import Callable

from cudaidxlint.judge.doubts import Doubt
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.steps import Failure, culprits, is_product
from cudaidxlint.limits import LARGE, SMALL
from cudaidxlint.solver.terms import SIZES, Symbol, exact
from cudaidxlint.trace.conditions import grows, is_a_bound, tests_a_limit
from cudaidxlint.trace.flags import BLOCK, GRID
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.trace.records import Step, Use


def tests_data(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """It only decides a test of data, or picks a configuration."""
    return use.kind == "bound" and not is_a_bound(
        inquiry.terms, use.value, in_kernel=bool(use.launch), ends_a_loop=True
    )


def any_grid_will_do(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """The extent is clamped at both ends, and the kernels that get it stride over their work."""
    floor = exact(use.value)
    if use.kind != "launch" or floor.op != "max" or not any(arg.op == "const" and arg.lo >= 1 for arg in floor.args):
        return False
    own = [launch for launch in inquiry.trace.launches if launch.grid[0].term is use.value and launch.kernel]
    strides = all(any(run.flags & GRID[0] for run in launch.loops) for launch in own)
    return bool(own) and strides and any(exact(arg).op == "min" for arg in floor.args)


def rereads_a_word(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """A loaded word is only read with the other sign."""
    source = exact(step.node)
    return step.kind == "arithmetic" and isinstance(source, Symbol) and source.kind == "load"


def tallies_on_the_host(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """The host counts something on the side."""
    is_tally = step.kind == "arithmetic" and not (use.launch or step.counts or is_product(step))
    is_tally &= not (step.wide and any(s.kind == "derived" for s in inquiry.terms.members(step.node.symbols)))
    return is_tally and use.kind in ("bound", "offset") and not tests_a_limit(use.value)


def compares_a_float(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """The rounded value is only compared or kept."""
    return step.kind == "float" and use.kind in ("bound", "stored")


def data_ends_the_loop(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """The data ends this loop, and no size."""
    return step.counts and not any(known.term.symbols & step.node.symbols for known in use.path)


def helper_without_a_caller(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """Without a caller, nothing tells what a helper's integers and pointers are."""
    if not _is_in_a_lone_helper(step) or _is_expected_to_be_large(inquiry, step):
        return False
    return not (step.flags & BLOCK or (step.kind == "divider" and grows(inquiry.terms, step.node, loops=False)))


def keeps_no_size(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """The value is only kept, and is no product that goes into 64 bits or to a kernel."""
    if step.kind != "arithmetic" or use.kind != "stored" or _is_in_a_lone_helper(step):
        return False
    return not (is_product(step) and (step.wide or use.launch is not None))


def hands_on_no_offset(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """The value only leaves for other code, or chooses a kernel, and is neither a size nor a product of sizes."""
    if use.kind not in ("escape", "dispatch"):
        return False
    value = exact(step.node)
    is_scaled = is_product(step) or (step.kind == "narrowing" and value.op in ("mul", "add") and value.degree > 1)
    if step.launch:
        return not (is_scaled and (value.degree > 1 or step.wide) and grows(inquiry.terms, value, loads=False))
    is_cut = step.kind == "narrowing" and use.kind == "escape" and isinstance(value, Symbol) and value.kind in SIZES
    return not (is_cut or (is_scaled and value.degree > 1))


def does_not_grow(inquiry: Inquiry, step: Step, use: Use) -> bool:
    """The offset has no factor from a block index, a loop over a size, a load or an element count."""
    if step.kind != "arithmetic" or use.kind != "offset" or _is_in_a_lone_helper(step):
        return False
    is_wide_stride = step.wide and is_product(step) and grows(inquiry.terms, use.value)
    return not (step.flags & BLOCK or grows(inquiry.terms, step.node) or is_wide_stride or _spans_a_buffer(step))


def _spans_a_buffer(step: Step) -> bool:
    """A product of sizes on the host, or in a kernel one that has a factor by which the grid grows."""
    products = [op.term for op in culprits(step) if op.op == "*" and op.term.degree > 1] if is_product(step) else []
    if step.launch is None:
        return bool(products)
    rows = exact(step.launch.grid[0].term)
    return isinstance(rows, Symbol) and any(product.symbols & rows.symbols for product in products)


def _is_expected_to_be_large(inquiry: Inquiry, step: Step) -> bool:
    """A product of two inputs that is widened afterwards, or of which a factor is widened elsewhere."""
    products = [op.term for op in culprits(step) if op.op == "*" and op.term.degree > 1] if is_product(step) else []
    return any(step.widened or product.symbols & inquiry.trace.widened for product in products)


def _is_in_a_lone_helper(step: Step) -> bool:
    return step.launch is not None and step.launch.span is None and step.launch.kernel is None


def needs_absurd_data(inquiry: Inquiry, failure: Failure) -> bool:
    """The sum wraps only if a loaded 32-bit value is near its maximum, which the invariants of data mostly forbid."""
    step = failure.step
    loads = (value for s, value in failure.found.values.items() if s.kind == "load" and s.hi >> 32 == 0)
    return step.kind == "arithmetic" and not is_product(step) and any(value >= 2 * LARGE for value in loads)


def guesses_the_grid(inquiry: Inquiry, failure: Failure) -> bool:
    """The kernel has a launcher that was not followed, and only a guess at its grid makes this thread index wrap."""
    return needs_an_unseen_grid(inquiry, failure) and exact(failure.step.node).degree < 2


def needs_an_unseen_grid(inquiry: Inquiry, failure: Failure) -> bool:
    step = failure.step
    if not (inquiry.has_unseen_launch and step.launch and step.launch.span is None) or step.wide:
        return False
    values = failure.found.values.items()
    return any(value >= SMALL for s, value in values if s.symbols & step.node.symbols and s.kind in ("block", "grid"))


def guesses_a_type(inquiry: Inquiry, failure: Failure) -> bool:
    """The counter wraps only if a bound of unknown type is wider than itself."""
    untyped = (value for s, value in failure.found.values.items() if s.kind in ("input", "load") and s.wraps is None)
    return failure.step.counts and any(value >> 31 for value in untyped)


OF_USES: dict[Callable[[Inquiry, Step, Use], bool], Reason] = {
    tests_data: Reason.HARMLESS_USE,
    any_grid_will_do: Reason.HARMLESS_USE,
    rereads_a_word: Reason.DATA,
    tallies_on_the_host: Reason.HARMLESS_USE,
    compares_a_float: Reason.HARMLESS_USE,
    data_ends_the_loop: Reason.DATA,
    helper_without_a_caller: Reason.UNKNOWN_CALLER,
    keeps_no_size: Reason.HARMLESS_USE,
    hands_on_no_offset: Reason.HARMLESS_USE,
    does_not_grow: Reason.NO_GROWTH,
}
OF_WITNESSES: dict[Callable[[Inquiry, Failure], bool], Reason] = {
    needs_absurd_data: Reason.DATA,
    guesses_the_grid: Reason.UNKNOWN_CALLER,
    guesses_a_type: Reason.UNKNOWN_TYPE,
}


def of_use(inquiry: Inquiry, step: Step, use: Use) -> Doubt | None:
    return next((Doubt.of(rule, reason) for rule, reason in OF_USES.items() if rule(inquiry, step, use)), None)


def of_witness(inquiry: Inquiry, failure: Failure) -> Doubt | None:
    return next((Doubt.of(rule, reason) for rule, reason in OF_WITNESSES.items() if rule(inquiry, failure)), None)
