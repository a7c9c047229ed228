"""A per-item accumulator that survives from one turn of a grid-stride loop to the next."""

from collections.abc import Iterator

from cudaidxlint.analysis.interface import Candidate
from cudaidxlint.analysis.interpreter.facts import Launched, LoopRun
from cudaidxlint.analysis.interpreter.machine import Machine
from cudaidxlint.analysis.interpreter.syntax import slots, updates
from cudaidxlint.analysis.interpreter.values import ANY_GRID
from cudaidxlint.analysis.solver.replay import Replay
from cudaidxlint.analysis.witness import Found, Question, answer
from cudaidxlint.checks.claim import Claim
from cudaidxlint.checks.launch_finding import candidate
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk


def check(m: Machine, launched: Launched) -> Iterator[Candidate]:
    for run in launched.loops:
        if not run.flags & ANY_GRID or run.counter is None or run.second is None:
            continue
        for variable in _stale(run):
            found = answer(m, Question(run.counter, m.terms.make("sub", run.second, m.terms.one), run.path))
            if isinstance(found, Found):
                message = f"`{variable.name}` is not reset for each item of the grid-stride loop"
                item = Replay(found.values)(run.counter)
                outcome = (
                    f"item {item} starts from what an earlier item left in {variable.name}"
                )
                claim = Claim("stale-loop-state", message, "set once, before the loop", variable.span)
                yield candidate(m, launched, claim, "error", found, run.counter, outcome)


def _root(target: ir.Expr) -> int | None:
    while isinstance(target, ir.Index | ir.Member):
        target = target.base
    return target.slot if isinstance(target, ir.Local) else None


def _stale(run: LoopRun) -> Iterator[ir.Variable]:
    """Variables that start at a constant, only ever accumulate data, and go to an element that is the item's own."""
    loop, body = run.node, run.frame.function.body
    nodes = list(walk(loop.body))
    assignments = [node for node in nodes if isinstance(node, ir.Assign)]
    inner = {node.slot for node in nodes if isinstance(node, ir.Variable)}
    stepped = {_root(update.target) for update in updates(loop) if update.step}
    later = {node.slot for node in walk(body) if isinstance(node, ir.Local) and node.span.start >= loop.span.end}
    handed = {
        slot
        for node in nodes
        if isinstance(node, ir.Eval) and isinstance(node.expr, ir.Call)
        for slot in _handed(node.expr)
    }
    for variable in walk(body):
        if not isinstance(variable, ir.Variable) or variable.slot in inner | stepped | later | handed:
            continue
        own = [node for node in assignments if _root(node.target) == variable.slot]
        is_constant = variable.init is not None and not slots((variable.init,)) and variable.storage == "auto"
        if not own or not is_constant or isinstance(variable.type, ir.Pointer):
            continue
        if all(node.op or variable.slot in slots((node.value,)) for node in own):
            per_item = _derived({slot for slot in stepped if slot is not None}, nodes)
            carriers = _derived({variable.slot}, nodes)
            for store in assignments:
                address = slots((store.target,))
                is_output = (
                    isinstance(store.target, ir.Index | ir.Unary) and _root(store.target) not in carriers - per_item
                )
                if (
                    is_output
                    and address & per_item
                    and variable.slot not in address
                    and slots((store.value,)) & carriers
                ):
                    yield variable
                    break


def _handed(call: ir.Call) -> Iterator[int]:
    """What a call that is a statement of its own may reset."""
    is_atomic = isinstance(call.callee, ir.Global) and "atomic" in call.callee.name.lower()
    for arg in () if is_atomic else (call.callee, *call.args):
        slot = _root(arg.operand if isinstance(arg, ir.Unary) else arg)
        if slot is not None:
            yield slot


def _derived(start: set[int], nodes: list[object]) -> set[int]:
    found = set(start)
    for node in nodes:
        if isinstance(node, ir.Variable) and node.init is not None and slots((node.init,)) & found:
            found.add(node.slot)
        elif isinstance(node, ir.Assign) and isinstance(node.target, ir.Local) and slots((node.value,)) & found:
            found.add(node.target.slot)
    return found
