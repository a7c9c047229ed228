"""Evaluates the expressions that are neither calls nor assignments."""

from __future__ import annotations

from functools import reduce

from cudaidxlint.engine import (
    arithmetic,
    builtins,
    calls,
    comparing,
    control,
    conversions,
    dividers,
    fitting,
    memory,
    operators,
    overloading,
    templates,
    unseen,
)
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.names import global_variable
from cudaidxlint.engine.templates import DIM3, resolve
from cudaidxlint.engine.values import Argument, Cell, Class, Closure, Either, Indirect, Num, Obj, Overloads, Ptr, Value
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import BOOL, U64, common, promote, wrap
from cudaidxlint.limits import LARGEST_ELEMENT, MOST_OFFSETS


def const(m: Machine, node: ir.Const) -> Value:
    if isinstance(node.type, ir.Float) and not abs(node.value) < 1e30:
        return m.data
    return Num(m.terms.const(node.value), node.type)


def builtin(m: Machine, node: ir.Builtin) -> Value:
    if node.axis is not None:
        return builtins.read(m, node.name, node.axis)
    return builtins.read_vector(m, node.name)


def local_cell(m: Machine, node: ir.Local) -> Cell:
    cell = m.frame.locals.get(node.slot)
    if cell is None:
        cell = m.frame.locals[node.slot] = m.cell(m.unknown(node.name), ir.UNKNOWN, node.name)
    return cell


def local(m: Machine, node: ir.Local) -> Value:
    return local_cell(m, node).value


def this(m: Machine, node: ir.This) -> Value:
    if m.frame.this is None:
        m.frame.this = m.unknown("this")
    return m.frame.this


def member_cell(m: Machine, node: ir.Member) -> Cell:
    base = calls.receiver(m, m.eval(node.base), node.span)
    if base is m.data:
        return m.temporary(m.data)
    cell = base.cells.get(node.name)
    if cell is not None:
        return cell
    if isinstance(base.type, Class):
        for holder in templates.lineage(m, base.type):
            for declared in holder.record.fields if holder.record else ():
                if declared.name == node.name and declared.storage == "static":
                    value = global_variable(m, declared, holder.scope, ir.Global(node.name, node.span))
                    return m.temporary(value)
    return memory.field(m, base, node.name, resolve(m, node.type), m.site(node.span))


def member(m: Machine, node: ir.Member) -> Value:
    return member_cell(m, node).value


def indexed(m: Machine, node: ir.Index) -> Ptr | Cell:
    """The address of an element, or the result of an `operator[]`."""
    base = m.eval(node.base)
    if isinstance(base, Obj) and len(subscripts := _subscripts(node.offset)) > 1:
        result = calls.operator(m, base, "[]", calls.evaluate(m, subscripts), node.span)
        return m.temporary(result or m.unknown())
    offset = m.eval(node.offset)
    if isinstance(base, Obj) and not base.origin.sizes:
        operand = Argument(m.cell(offset, ir.UNKNOWN), node.offset.span)
        result = calls.operator(m, base, "[]", [operand], node.span)
        if result is not None:
            return m.temporary(result)
    pointer = _advance(m, _pointer(m, base, node.base.span), "+", offset, node.span)
    memory.access(m, pointer, node.span)
    return pointer


def _subscripts(node: ir.Expr) -> list[ir.Expr]:
    return [*_subscripts(node.left), node.right] if isinstance(node, ir.Binary) and node.op == "," else [node]


def index_cell(m: Machine, node: ir.Index) -> Cell:
    found = indexed(m, node)
    if isinstance(found, Ptr):
        return memory.element(m, found.target, found.offset, m.site(node.span))
    return found


def index(m: Machine, node: ir.Index) -> Value:
    return index_cell(m, node).value


def _pointer(m: Machine, value: Value, span: ir.Span) -> Ptr:
    if isinstance(value, Obj):
        return Ptr(value, m.terms.zero)
    pointer = conversions.convert(m, value, Indirect(ir.UNKNOWN), span)
    return pointer if isinstance(pointer, Ptr) else Ptr(m.unknown(), m.terms.zero)


def _advance(m: Machine, pointer: Ptr, op: str, amount: Value, span: ir.Span) -> Ptr:
    number = fitting.settled(m, operators.as_integer(m, amount, span))
    if isinstance(number.type, ir.Float):
        return pointer
    offset = m.terms.make("add" if op == "+" else "sub", pointer.offset, number.term)
    pending = (*pointer.pending[1 - MOST_OFFSETS :], (number, m.site(span))) if number.steps else pointer.pending
    return Ptr(pointer.target, offset, pending)


def unary_cell(m: Machine, node: ir.Unary) -> Cell:
    found = dereferenced(m, node) if node.op == "*" else m.temporary(unary(m, node))
    return memory.element(m, found.target, found.offset, m.site(node.span)) if isinstance(found, Ptr) else found


def dereferenced(m: Machine, node: ir.Unary) -> Ptr | Cell:
    """The address, or the result of an `operator*`."""
    value = m.eval(node.operand)
    if isinstance(value, Obj) and not isinstance(value.type, Indirect):
        return m.temporary(calls.operator(m, value, "*", [], node.span) or operators.held(m, value) or value)
    if isinstance(value, Closure | Overloads):
        return m.temporary(value)
    pointer = _pointer(m, value, node.span)
    memory.access(m, pointer, node.span)
    return pointer


def unary(m: Machine, node: ir.Unary) -> Value:
    op, operand = node.op, node.operand
    if op == "*":
        return unary_cell(m, node).value
    if op == "&":
        return _address(m, operand)
    value = m.eval(operand)
    if op == "!":
        truth = comparing.truth(m, value)
        return Num(m.terms.negate(truth.term), BOOL, truth.steps, truth.flags)
    if not isinstance(value, Num) or op == "+":
        return value if op == "+" or value is m.data else m.unknown()
    kind = promote(value.type) if isinstance(value.type, ir.Int) else value.type
    start = 0 if op == "-" else wrap(-1, kind) if isinstance(kind, ir.Int) else -1
    return arithmetic.binary(m, "-", Num(m.terms.const(start), kind), value, node.span, (node.span, operand.span))


def _address(m: Machine, operand: ir.Expr) -> Value:
    if isinstance(operand, ir.Index):
        base, offset = m.eval(operand.base), m.eval(operand.offset)
        return _advance(m, _pointer(m, base, operand.base.span), "+", offset, operand.span)
    if isinstance(operand, ir.Global):
        functions = overloading.overloads(m, operand)
        if functions.candidates:
            return functions
    cell = m.place(operand)
    if isinstance(cell.value, Closure | Overloads):
        return cell.value
    pointer = memory.address(m, cell)
    if (
        isinstance(operand, ir.Member | ir.Call)
        and isinstance(cell.value, Obj)
        and cell.value.origin.source == "memory"
    ):
        pointer.target.origin.fast = False
    return pointer


def binary(m: Machine, node: ir.Binary) -> Value:
    op = node.op
    is_plain = not any(
        isinstance(side, ir.Opaque) for side in (node.right, node.left, getattr(node.left, "right", None))
    )
    if not is_plain and (parts := operators.folded(m, node)):
        return _fold(m, op, [part.cell.value for part in parts], node.span)
    left = m.eval(node.left)
    if op == ",":
        right = m.eval(node.right)
        for side, value in ((node.left, left), (node.right, right)):
            if isinstance(value, Ptr) and not isinstance(side, ir.Assign) and getattr(side, "op", "") != ",":
                # The operands of an `asm` statement.
                memory.access(m, value, side.span)
        return right
    if op == ">>" and _is_a_stream(m, left) and isinstance(node.right, ir.Local | ir.Member):
        unseen.extract(m, m.place(node.right), m.site(node.span))
        return left
    if op in ("&&", "||"):
        return _logical(m, node, comparing.truth(m, left))
    return operate(m, op, left, m.eval(node.right), node.span, (node.left.span, node.right.span))


def _is_a_stream(m: Machine, value: Value) -> bool:
    if m.launch or not isinstance(value, Obj):
        return False
    return value.origin.name == "cin" or (isinstance(value.type, Class) and value.type.name.endswith("stream"))


def _fold(m: Machine, op: str, values: list[Value], span: ir.Span) -> Value:
    if op in ("&&", "||"):
        truths = (comparing.truth(m, value).term for value in values)
        return Num(reduce(m.terms.both if op == "&&" else m.terms.either, truths), BOOL)
    return values[-1] if op == "," else reduce(lambda a, b: operate(m, op, a, b, span, (span, span)), values)


def _logical(m: Machine, node: ir.Binary, left: Num) -> Value:
    terms = m.terms
    needed = left.term if node.op == "&&" else terms.negate(left.term)
    if needed is terms.zero:
        return left
    path = m.state.path
    m.state.assume(needed, node.left.span)
    right = comparing.truth(m, m.eval(node.right))
    m.state.path, m.state.live = path, True
    term = (terms.both if node.op == "&&" else terms.either)(left.term, right.term)
    return Num(term, BOOL, left.steps | right.steps, left.flags | right.flags)


def operate(m: Machine, op: str, a: Value, b: Value, span: ir.Span, spans: tuple[ir.Span, ir.Span]) -> Value:
    if isinstance(a, Num) and isinstance(b, Num):
        return arithmetic.binary(m, op, a, b, span, spans)
    if isinstance(a, Obj) and (result := calls.operator(m, a, op, [Argument(m.cell(b, ir.UNKNOWN), spans[1])], span)):
        return result
    if op in ("/", "%") and isinstance(b, Obj) and (result := dividers.divide_by(m, op, a, b, span, spans[0])):
        return result
    if result := operators.free(
        m, op, [Argument(m.temporary(v), at) for v, at in zip((a, b), spans, strict=True)], span
    ):
        return result
    a, b = operators.as_integer(m, a, spans[0]), operators.as_integer(m, b, spans[1])
    pointers = [_pointer(m, v, span) for v in (a, b) if isinstance(v, Ptr) or _is_array(v)]
    if op in comparing.COMPARISONS and pointers:
        tested = [value for value in (a, b) if not _is_null(m, value)]
        if op in ("==", "!=") and len(tested) < 2:
            truth = comparing.truth(m, tested[0]).term if tested else m.terms.zero
            return Num(truth if op == "!=" else m.terms.negate(truth), BOOL)
        return comparing.flag(m)
    if pointers:
        if len(pointers) == 2:
            return memory.distance(m, pointers[1], pointers[0], span)
        if op not in ("+", "-"):
            return Num(memory.opaque(m, ir.Int(64, True), "distance", 0), ir.Int(64, True))
        return _advance(m, pointers[0], op, b if isinstance(a, Ptr) or _is_array(a) else a, span)
    if not all(isinstance(v, Num) or _may_be_integer(m, v) for v in (a, b)) or not any(map(_is_known, (a, b))):
        return comparing.flag(m) if op in comparing.COMPARISONS else m.data if m.data in (a, b) else m.unknown()
    return arithmetic.binary(m, op, fitting.number_of(m, a), fitting.number_of(m, b), span, spans)


def _is_null(m: Machine, value: Value) -> bool:
    if isinstance(value, Ptr):
        return (
            value.target.origin.source == "zero"
            and not value.target.origin.is_list
            and not value.target.cells
            and value.present is None
        )
    return isinstance(value, Num) and value.term is m.terms.zero


def _is_array(value: Value) -> bool:
    return isinstance(value, Obj) and isinstance(value.type, Indirect)


def _may_be_integer(m: Machine, value: Value) -> bool:
    if not isinstance(value, Obj) or value is m.data or value.origin.sizes:
        return False
    return not (isinstance(value.type, Class) and value.type.record)


def _is_known(value: Value) -> bool:
    """Arithmetic between two loaded values of unknown type is the kernel's payload, and not worth following."""
    if isinstance(value, Obj):
        return value.origin.source in ("outside", "constant") or bool(value.origin.depends)
    return isinstance(value, Num) and not isinstance(value.type, ir.Float)


def choice(m: Machine, node: ir.Choice) -> Value:
    condition = comparing.truth(m, m.eval(node.condition))
    kinds: list[ir.Int | ir.Float | None] = []

    def arm(expr: ir.Expr) -> Value:
        value = m.eval(expr)
        if isinstance(value, Num):
            kinds.append(value.type)
        return value

    decided = control.decide(m, condition, node.condition.span)
    arms = (lambda: arm(node.then), lambda: arm(node.otherwise))
    value = control.fork(m, decided, node.condition.span, arms) or m.unknown()
    if isinstance(value, Either):
        return value._replace(span=node.condition.span)
    if not isinstance(value, Num) or len(kinds) < 2 or kinds[0] == kinds[1]:
        return value
    kind = common(*kinds) if isinstance(kinds[0], ir.Int) and isinstance(kinds[1], ir.Int) else None  # type: ignore[arg-type]
    return Num(value.term, kind, value.steps, value.flags)


def cast(m: Machine, node: ir.Cast) -> Value:
    kind = resolve(m, node.type)
    if isinstance(kind, Class) and not isinstance(node.type, ir.Reference):
        return calls.construct(m, kind, calls.evaluate(m, [node.operand]), node.span)
    value = m.eval(node.operand)
    value = operators.as_integer(m, value, node.span) if isinstance(kind, ir.Int) and kind.bits > 1 else value
    if isinstance(kind, ir.Int) and kind.bits > 32 and isinstance(value, Num) and isinstance(value.type, ir.Int):
        m.record.widened |= value.term.symbols if value.type.bits == 32 and value.term.degree == 1 else 0
    return conversions.convert(m, value, kind, node.span)


def construct(m: Machine, node: ir.Construct) -> Value:
    return calls.construct(m, resolve(m, node.type), calls.evaluate(m, node.args), node.span, node.fields)


def closure(m: Machine, node: ir.Lambda) -> Value:
    return Closure(node.function, m.frame)


def size_of(m: Machine, node: ir.SizeOf) -> Value:
    kind = resolve(m, node.of)
    known = templates.size_of(kind)
    if known is not None:
        return fitting.literal(m, known, U64)
    if kind is DIM3 or (isinstance(kind, Class) and kind.record) or isinstance(kind, Indirect):
        return Num(templates.constant(m, f"sizeof({getattr(kind, 'name', '…')})", U64).term, U64)
    return memory.bounded(m, f"sizeof({getattr(node.of, 'name', 'T')})", 1, LARGEST_ELEMENT, U64)


def guard(m: Machine, node: ir.Guard) -> Value:
    truth = comparing.truth(m, m.eval(node.condition))
    if node.is_guess:
        m.state.assume(truth.term if truth.term.symbols else m.terms.one, m.site(node.span), "example")
        return m.data
    condition = control.decide(m, truth, node.span)
    control.rely_on(m, truth, node.span)
    m.state.aborts += condition is not m.terms.one
    before = m.state.path
    m.state.assume(condition, m.site(node.span), "guard")
    m.mark_loud(before)
    return m.data


def abort(m: Machine, node: ir.Abort) -> Value:
    m.state.abort()
    return m.data


def expand(m: Machine, node: ir.Expand) -> Value:
    calls.evaluate(m, [node])
    return m.unknown()


def opaque(m: Machine, node: ir.Opaque) -> Value:
    return calls.unknown_call(m, "?", calls.evaluate(m, node.parts), resolve(m, node.type), node.span)
