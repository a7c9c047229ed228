"""A per-item accumulator that survives from one turn of a grid-stride loop to the next."""

from collections.abc import Iterator

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL
from cudaidxlint.ir.updates import slots, updates_of
from cudaidxlint.ir.walk import walk
from cudaidxlint.judge.claim import Claim
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.launch_finding import candidate
from cudaidxlint.judge.outcomes import Candidate
from cudaidxlint.judge.witness import Found, Question, answer
from cudaidxlint.trace.flags import ANY_GRID
from cudaidxlint.trace.records import Launch, LoopRun


def check(inquiry: Inquiry, launched: Launch) -> Iterator[Candidate]:
    for run in launched.loops:
        if not run.flags & ANY_GRID or run.counter is None or run.second is None:
            continue
        for variable in _stale(run):
            found = answer(
                inquiry, Question(run.counter, inquiry.terms.make("sub", run.second, inquiry.terms.one), run.path)
            )
            if isinstance(found, Found):
                message = f"`{variable.name}` is not reset for each item of the grid-stride loop"
                outcome = f"item {{}} starts from what an earlier item left in {variable.name}"
                claim = Claim("stale-loop-state", message, "set once, before the loop", variable.span)
                yield candidate(inquiry, launched, claim, "error", found, outcome, run.counter)


def _root(target: ir.Expr) -> int | None:
    while isinstance(target, ir.Index | ir.Member):
        target = target.base
    return target.slot if isinstance(target, ir.Local) else None


def _stale(run: LoopRun) -> Iterator[ir.Variable]:
    """Variables that start at a constant, only ever accumulate data, and go to an element that is the item's own."""
    loop, body = run.node, run.function.body
    nodes = list(walk(loop.body))
    inner = {node.slot for node in nodes if isinstance(node, ir.Variable)}
    stepped = {slot for update in updates_of(loop) if update.step and (slot := _root(update.target)) is not None}
    calls = [node.expr for node in nodes if isinstance(node, ir.Eval) and isinstance(node.expr, ir.Call)]
    accumulated = _accumulated(nodes) - inner - stepped - {slot for call in calls for slot in _handed(call)}
    if not accumulated:
        return
    everything = list(walk(body))
    # A lambda may reset it, and what an inner loop tests or steps is a cursor that is meant to move on.
    for node in everything:
        if isinstance(node, ir.Lambda) and node.span.end <= loop.span.start:
            accumulated -= slots(node.function.body)
    for node in nodes:
        if isinstance(node, ir.Loop) and node.condition is not None:
            accumulated -= slots((node.condition, node.step) if node.step else (node.condition,))
    later = {node.slot for node in everything if isinstance(node, ir.Local) and node.span.start >= loop.span.end}
    stores = [(node.target, node.value) for node in nodes if isinstance(node, ir.Assign)]
    stores = [(target, value) for target, value in stores if isinstance(target, ir.Index | ir.Unary)]
    stores += [(call.args[0], call.args[1]) for call in calls if _is_atomic(call) and len(call.args) > 1]
    per_item = _derived(stepped, nodes)
    for variable in everything:
        if isinstance(variable, ir.Variable) and variable.slot in accumulated - later:
            carriers = _derived({variable.slot}, nodes)
            if _starts_constant(variable, everything, loop) and any(
                slots((target,)) & per_item and not slots((target,)) & carriers and slots((value,)) & carriers
                for target, value in stores
            ):
                yield variable


def _accumulated(nodes: list[object]) -> set[int]:
    """The variables whose every assignment builds on their old value, as `sum += x` and `if (x > best) best = x` do."""
    tested = {
        id(statement.expr)
        for node in nodes
        if isinstance(node, ir.If)
        for statement in node.then
        if isinstance(statement, ir.Eval)
        and isinstance(statement.expr, ir.Assign)
        and _root(statement.expr.target) in slots((node.condition,))
        and slots((statement.expr.value,)) & slots((node.condition,))
    }
    nested = {id(part) for node in nodes if isinstance(node, ir.Loop | ir.ForEach) for part in walk(node)}
    optional = {id(part) for node in nodes if isinstance(node, ir.If) and not node.otherwise for part in walk(node)}
    building: dict[int, bool] = {}
    fed = set()
    for node in nodes:
        if isinstance(node, ir.Assign) and (slot := _root(node.target)) is not None:
            builds = bool(node.op) or slot in slots((node.value,)) or id(node) in tested
            raises = isinstance(node.value, ir.Const) and node.value[:2] == (1, BOOL)
            building[slot] = building.get(slot, True) and (builds or (raises and id(node) in optional))
            # What moves on once an item without reading memory is a phase, or a generator's state.
            if (
                id(node) in nested
                or id(node) in optional
                or any(isinstance(part, ir.Index) for part in walk(node.value))
            ):
                fed.add(slot)
    return {slot for slot in fed if building[slot]}


def _starts_constant(variable: ir.Variable, function: list[object], loop: ir.Loop) -> bool:
    earlier = (node for node in function if isinstance(node, ir.Assign) and node.span.end <= loop.span.start)
    values = [node.value for node in earlier if _root(node.target) == variable.slot]
    values += [variable.init] if variable.init is not None else []
    is_own = variable.storage == "auto" and not isinstance(variable.type, ir.Pointer | ir.Reference)
    return is_own and bool(values) and not slots(tuple(values))


def _is_atomic(call: ir.Call) -> bool:
    return isinstance(call.callee, ir.Global) and "atomic" in call.callee.name.lower()


def _handed(call: ir.Call) -> Iterator[int]:
    """What a call that is a statement of its own may reset."""
    for arg in () if _is_atomic(call) else (call.callee, *call.args):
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
