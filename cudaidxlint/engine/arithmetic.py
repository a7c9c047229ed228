"""C++'s arithmetic and conversions on symbolic numbers. This is where steps are born."""

from __future__ import annotations

from typing import Literal

from cudaidxlint.engine import memory
from cudaidxlint.engine.machine import Machine
from cudaidxlint.engine.recorder import StepDraft
from cudaidxlint.engine.values import Num, Obj, Ptr, Value
from cudaidxlint.ir.integers import BOOL, I32, I64, U32, common, limits, promote, wrap
from cudaidxlint.ir.nodes import Float, Int, Span
from cudaidxlint.limits import SCRAMBLER
from cudaidxlint.solver.terms import SIZES, Symbol, Term, bits, exact, subterms
from cudaidxlint.trace.flags import BLOCK, FOREIGN, ORDERED
from cudaidxlint.trace.records import Operation, StepKind

COMPARISONS = frozenset({"<", "<=", ">", ">=", "==", "!="})
_RING = {"+": "add", "-": "sub", "*": "mul"}
_REAL = {"+": "fadd", "-": "fsub", "*": "fmul", "/": "fdiv"}
_EXACT_IN_FLOAT = 1 << 24


def literal(m: Machine, value: int, kind: Int | None = I32) -> Num:
    return Num(m.terms.const(value), kind)


def new_step(
    m: Machine,
    kind: StepKind,
    node: Term,
    operand: Num,
    operations: tuple[Operation, ...],
    *,
    is_open: bool,
) -> int:
    if m.frame.function.span.path[0] == "<":
        operations = tuple(operation._replace(span=m.site(operation.span)) for operation in operations)
    step = StepDraft(kind, node, operand, operations, (m.state.path, m.frame, m.statement, m.launch))
    return operand.steps | m.record.add_step(step, is_open=is_open)


def _fitted(
    m: Machine, kind: Literal["arithmetic", "narrowing"], number: Num, to: Int, ops: tuple[Operation, ...]
) -> Num:
    term = number.term
    lo, hi = limits(to)
    is_open = term.hi > hi or (term.lo < lo and to.signed)
    if is_open or term.lo < lo or number.steps & m.record.open:
        term = m.terms.fit(term, lo, hi, to)
    return Num(term, to, new_step(m, kind, term, number, ops, is_open=is_open), number.flags)


def settle(m: Machine, number: Num) -> Num:
    """End a run of 32-bit arithmetic, because something is about to depend on its true value."""
    if not number.chain:
        return number
    assert isinstance(number.type, Int)
    settled = _fitted(m, "arithmetic", number, number.type, number.chain)
    settled.high_of = number.high_of
    return settled


def cut_to(m: Machine, number: Num, kind: Int, span: Span) -> Num:
    """The low bits that an instruction reads of its operand."""
    return _fitted(m, "narrowing", number, kind, (Operation("=", span, number.term),))


def folded(m: Machine, total: Num, kind: Int, span: Span, op: str = "*") -> Num:
    """A product or a sum of many values, accumulated in a type."""
    if kind.bits != 32:
        return _retyped(total, kind)
    return _fitted(m, "arithmetic", _retyped(total, kind), kind, (Operation(op, span, total.term),))


def number_of(m: Machine, value: Value, kind: Int | None = None) -> Num:
    """Any value as a number, still unsettled. `kind` is the type that it is about to get, if known."""
    if isinstance(value, Num):
        return value
    if isinstance(value, Obj):
        return memory.as_number(m, value, kind)
    return Num(memory.opaque(m, kind, "address"), None, 0, FOREIGN)


def settled(m: Machine, value: Value) -> Num:
    return settle(m, number_of(m, value))


def to_int(m: Machine, number: Num, to: Int, span: Span) -> Num:
    """A conversion between 32-bit types continues a run. The result is settled otherwise."""
    source, term, terms = number.type, number.term, m.terms
    if source == to and type(source) is Int:
        return number
    if to == BOOL:
        return truth(m, number)
    if isinstance(source, Float):
        term = terms.apply("trunc", term)
        number, source = Num(term, Int(64, True), number.steps, number.flags), Int(64, True)
    if term.op == "const" and not number.chain:
        return Num(terms.const(wrap(term.lo, to)), to, number.steps, number.flags)
    lo, hi = limits(to)
    if to.bits == 32 and source is not None and source.bits == 32:
        if not number.chain and lo <= term.lo and term.hi <= hi and not number.steps & m.record.open:
            return _retyped(number, to)
        result = _retyped(number, to)
        result.chain = (*number.chain, Operation("=", span, term))
        return result
    if to.bits > 32 and source is not None and source.bits == 32 and number.site == span:
        number = _as_large_power(m, number, span)
    number = settle(m, number)
    term = number.term
    if source is None and to.bits == 32 and number.flags & BLOCK and term.op in ("mul", "add") and term.hi > hi:
        # In whatever type it was computed, an index that the grid multiplies must fit what it is kept in.
        result = _retyped(number, to)
        result.chain = (Operation("*" if term.degree > 1 or term.op == "mul" else "+", span, term, to),)
        return result
    if source is None:
        if to.bits == 32 and term.hi > hi and _is_product_of_sizes(m, term):
            # It wraps in the product if the unknown type is narrow, and here if it is wide.
            return _fitted(m, "narrowing", Num(term, None, 0, number.flags), to, (Operation("=", span, term),))
        if to.bits == 32 and term.hi > limits(U32)[1] and _is_a_size(m, term):
            node = terms.fit(term, lo, hi, to)
            return Num(
                node,
                to,
                new_step(m, "untyped", node, number, (Operation("=", span, term),), is_open=True),
                number.flags,
            )
        return Num(terms.within(term, lo, hi) if to.bits <= 32 else term, to, number.steps, number.flags)
    if to.bits == 32 and source.bits > 32:
        if not m.launch and term.op == "add" and _divisor_behind(term) is not None:
            return Num(terms.within(term, lo, hi), to, 0, number.flags)
        narrowed = _fitted(m, "narrowing", number, to, (Operation("=", span, term),))
        narrowed.high_of = number.high_of
        return narrowed
    if to.bits == 16 and term.hi > hi and _is_an_index(m, term):
        return _fitted(m, "narrowing", number, to, (Operation("=", span, term),))
    if to.bits < 32 and (term.lo < lo or term.hi > hi):
        return Num(memory.opaque(m, to, "low bits"), to, 0, FOREIGN)
    if to.bits > 32 and source.bits == 32 and (pending := number.steps & m.record.open):
        for position in bits(pending):
            step = m.record.steps[position]
            step.wide = True
            step.widened |= step.statement is m.statement and step.node is term
        if source.signed and not to.signed:
            return Num(terms.fit(term, -(1 << 63), hi, to), to, number.steps, number.flags)
    return _retyped(number, to)


def _is_an_index(m: Machine, term: Term) -> bool:
    """A position or a count, unlike data or a small setting, of which the low bits may be meant."""
    kinds = {symbol.kind for symbol in m.terms.members(term.symbols)}
    return bool(kinds & {"counter", "block", "count"}) and not kinds & {"load", "opaque"}


def _is_product_of_sizes(m: Machine, term: Term) -> bool:
    kinds = {symbol.kind for symbol in m.terms.members(term.symbols)}
    return term.op in ("mul", "add") and term.degree > 1 and not kinds & {"load", "opaque"} and _has_a_caller(m)


def _has_a_caller(m: Machine) -> bool:
    """Without one, a helper's values of unknown type are mostly the kernel's payload."""
    return m.launch is None or m.launch.kernel is not None


def _is_a_size(m: Machine, term: Term) -> bool:
    kinds = {symbol.kind for symbol in m.terms.members(term.symbols)}
    return bool(kinds & {*SIZES, "block", "counter"}) and m.frame.function.span.path[0] != "<"


def _untyped_product(m: Machine, number: Num, span: Span) -> int:
    """A step that wraps if a type which we do not know has 32 bits. What follows it assumes nothing."""
    node = m.terms.fit(number.term, int(min(number.term.lo, 0)), limits(I32)[1], I32)
    return new_step(m, "untyped", node, number, (Operation("*", span, number.term),), is_open=True)


def _as_large_power(m: Machine, number: Num, span: Span) -> Num:
    """`1 << n` is taken to fit, like a mask or a tile size, unless it is widened at once and n is an input."""
    power = exact(number.term)
    if power.op != "pow2" or any(symbol.kind != "input" for symbol in m.terms.members(power.symbols)):
        return number
    result = Num(power, number.type, 0, number.flags)
    result.chain = (Operation("<<", span, power),)
    return result


def _retyped(number: Num, to: Int | Float | None) -> Num:
    result = Num(number.term, to, number.steps, number.flags)
    result.site, result.high_of = number.site, number.high_of
    return result


def to_float(m: Machine, number: Num, to: Float, span: Span) -> Value:
    if to.bits < 32:
        return m.data
    number = settle(m, number)
    term = number.term
    if number.type is None:
        return m.data
    if to.bits > 32 or (isinstance(number.type, Float) and number.type.bits == 32) or term.op == "const":
        return _retyped(number, to)
    return _rounded(m, number, span, is_exact=isinstance(number.type, Int))


def _rounded(m: Machine, number: Num, span: Span, *, is_exact: bool) -> Num:
    term = number.term
    large = term.hi > _EXACT_IN_FLOAT
    if is_exact and not large:
        return _retyped(number, Float(32))
    node = m.terms.apply("single", term)
    steps = number.steps
    if large and node.op == "single":
        steps = new_step(m, "float", node, number, (Operation("=", span, term),), is_open=True)
    return Num(node, Float(32), steps, number.flags)


def truth(m: Machine, value: Value) -> Num:
    if isinstance(value, Ptr):
        if value.present is not None:
            return Num(value.present, BOOL)
        origin = value.target.origin
        if origin.fast:
            return literal(m, 1, BOOL)
        value = value.target
    if isinstance(value, Obj):
        return Num(memory.as_number(m, value, BOOL).term, BOOL)
    if not isinstance(value, Num):
        return literal(m, 1, BOOL)
    if value.type == BOOL:
        return value
    return compare(m, "!=", value, literal(m, 0, value.type if isinstance(value.type, Int) else None), None)


def flag(m: Machine, name: str = "condition") -> Num:
    return Num(m.terms.symbol(name, "flag", 0, 1), BOOL)


def _balance(m: Machine, a: Num, b: Num, spans: tuple[Span, Span]) -> tuple[Num, Num, Int | None]:
    """The usual arithmetic conversions. With an operand of unknown type, only a 64-bit partner tells the width."""
    if isinstance(a.type, Int) and isinstance(b.type, Int):
        kind = common(a.type, b.type)
        if kind.bits == 32:
            return _as_word(m, a, kind), _as_word(m, b, kind), kind
        return to_int(m, a, kind, spans[0]), to_int(m, b, kind, spans[1]), kind
    wide = next((kind for kind in (a.type, b.type) if isinstance(kind, Int) and kind.bits > 32), None)
    return settle(m, a), settle(m, b), wide


def _as_word(m: Machine, number: Num, kind: Int) -> Num:
    """An `int` operand of an unsigned operation keeps its value, since the arithmetic is modular."""
    if number.type == kind:
        return number
    result = _retyped(number, kind)
    result.chain = number.chain
    return result


def _whole(m: Machine, number: Num, source: Int | Float | None) -> Num:
    """An operand of an operation that is not modular: settled in its own type, then converted as the replay needs."""
    kind = number.type
    if number.chain and isinstance(source, Int) and source != kind:
        unsettled = _retyped(number, source)
        unsettled.chain = number.chain
        number = unsettled
    number = settle(m, number)
    if kind == U32 and source != U32:
        if number.term.op == "const":
            return literal(m, wrap(number.term.lo, U32), U32)
        if number.term.lo < 0 or number.steps & m.record.open:
            return Num(m.terms.fit(number.term, *limits(U32), U32), U32, number.steps, number.flags)
    return number


def compare(m: Machine, op: str, a: Num, b: Num, spans: tuple[Span, Span] | None) -> Num:
    terms = m.terms
    if isinstance(a.type, Float) or isinstance(b.type, Float):
        if m.launch or op in ("==", "!=") or None in (a.type, b.type) or "const" not in (a.term.op, b.term.op):
            return flag(m)
        is_whole = any(
            isinstance(x.type, Int) and y.term.op == "const" and y.term.lo % 1 == 0 for x, y in ((a, b), (b, a))
        )
        if max(a.term.lo, b.term.lo) < _EXACT_IN_FLOAT and not is_whole:
            return flag(m)
        # A threshold that is written as a real, or a guard that is computed in floating point, lest it overflow itself.
        a, b = (Num(_whole_number(m, settle(m, side).term), None, side.steps, side.flags) for side in (a, b))
    if spans:
        left, right, _ = _balance(m, a, b, spans)
        a, b = _whole(m, left, a.type), _whole(m, right, b.type)
    else:
        a, b = settle(m, a), settle(m, b)
    x, y, steps = a.term, b.term, a.steps | b.steps
    fold = not steps & m.record.open
    if op in ("==", "!="):
        term = _equality(m, x, y, fold=fold)
    else:
        term = terms.make("le", *((x, y) if op in ("<=", ">") else (y, x)), fold=fold)
    if term.op == "const" and (_is_sentinel_test(x, y) or _is_sentinel_test(y, x)):
        key = ("sentinel", op in ("==", "!="), x, y)
        value = x if y.op == "const" else y
        # The odd case stands in the range's lowest value, so that no witness can be both it and large.
        odd = m.memo.get(key) or m.memo.setdefault(
            key, terms.both(flag(m).term, terms.make("le", value, terms.const(value.lo)))
        )
        term = terms.negate(odd) if term.lo else odd
    if op in ("!=", "<", ">"):
        term = terms.negate(term)
    return Num(term, BOOL, steps, a.flags | b.flags | (0 if op in ("==", "!=") else ORDERED))


def _whole_number(m: Machine, term: Term) -> Term:
    return term if type(term.lo) is int and term.op != "single" else m.terms.apply("floor", term)


def _equality(m: Machine, x: Term, y: Term, *, fold: bool) -> Term:
    terms = m.terms
    if y.op == "ite":
        x, y = y, x
    if x.op == "ite" and not y.args and not x.args[1].args and not x.args[2].args:
        return terms.choose(x.args[0], *(terms.make("eq", arm, y) for arm in x.args[1:]))
    if x.op in ("le", "eq", "not", "and", "or") or (isinstance(x, Symbol) and x.kind == "flag"):
        if y is terms.one:
            return x
        if y is terms.zero:
            return terms.negate(x)
    return terms.make("eq", x, y, fold=fold)


def _is_sentinel_test(value: Term, constant: Term) -> bool:
    """Sizes are taken to be positive, yet the code that runs for -1 or for an empty tensor must still be analysed."""
    value = exact(value)
    return (
        constant.op == "const"
        and constant.lo <= 0
        and isinstance(value, Symbol)
        and value.kind in ("input", "axis", "load", "opaque", "constant")
        and (value.wraps is None or value.wraps.signed)
    )


def binary(m: Machine, op: str, a: Num, b: Num, span: Span, spans: tuple[Span, Span]) -> Value:
    if op in COMPARISONS:
        return compare(m, op, a, b, spans)
    if m.launch and op != "-":
        m.launch.scaled |= a.flags | b.flags
    if isinstance(a.type, Float) or isinstance(b.type, Float):
        return _real(m, op, a, b, spans)
    if op in ("<<", ">>"):
        return _shift(m, op, a, settle(m, b), span)
    if op == "&" and b.type == U32 and _clears_the_top(m, a, b.term):
        a = to_int(m, to_int(m, a, U32, span), a.type if isinstance(a.type, Int) else U32, span)
        b = literal(m, int(b.term.lo) - (1 << 32), I64)
    left, right, kind = _balance(m, a, b, spans)
    if op in _RING:
        return _ring(m, op, left, right, kind, span)
    a, b = _whole(m, left, a.type), _whole(m, right, b.type)
    if op in ("/", "%"):
        if kind and kind.bits == 32:
            _mark_dividend(m, a)
        return _result(m, "div" if op == "/" else "mod", a, _as_divisor(m, b), kind)
    return _bitwise(m, op, a, b, kind)


def _clears_the_top(m: Machine, size: Num, mask: Term) -> bool:
    """`size & ~255u` rounds a 64-bit size down, and also cuts it to 32 bits."""
    low = limits(U32)[1] - int(mask.lo) if mask.op == "const" else 0
    is_wide = isinstance(size.type, Int) and size.type.bits > 32 and size.term.hi > limits(U32)[1]
    kinds = {symbol.kind for symbol in m.terms.members(size.term.symbols)}
    return is_wide and 0 < low < SCRAMBLER and low & low + 1 == 0 and not kinds & {"load", "opaque"}


def _as_divisor(m: Machine, number: Num) -> Num:
    """A size by which a kernel divides is positive."""
    term = number.term
    if not m.launch or term.lo > 0 or term.hi < 2 or not _is_uniform(m, term):
        return number
    if any(symbol.kind == "load" for symbol in m.terms.members(term.symbols)):
        return number
    return Num(m.terms.within(term, 1, int(term.hi)), number.type, number.steps, number.flags)


def _result(m: Machine, op: str, a: Num, b: Num, kind: Int | None) -> Num:
    steps = a.steps | b.steps
    term = m.terms.make(op, a.term, b.term, fold=not steps & m.record.open)
    if kind and term.op == "const" and not a.term.symbols | b.term.symbols:
        term = m.terms.const(wrap(term.lo, kind))
    return Num(term, kind, steps, a.flags | b.flags)


def _ring(m: Machine, op: str, a: Num, b: Num, kind: Int | None, span: Span) -> Num:
    result = _result(m, _RING[op], a, b, kind)
    if op == "*" and kind == I32 and result.term.op == "const" and _wraps_as_a_size(a.term, b.term):
        # As a constant, the product would fold into what follows, and no witness could show its harm.
        size = m.terms.symbol(str(a.term.lo), "derived", 0, int(a.term.lo), span)
        size.facts.append(m.terms.make("eq", size, a.term))
        result.term = m.terms.make("mul", size, b.term)
    if op == "-" and not a.chain and (remainder := _remainder(m, a.term, b.term)):
        result.term = remainder
    scrambles = op == "*" and any(x.op == "const" and x.lo & 1 and abs(x.lo) >= SCRAMBLER for x in (a.term, b.term))
    if scrambles and kind and result.term.hi > limits(kind)[1]:
        return Num(memory.opaque(m, kind, "hash"), kind, 0, FOREIGN)
    if kind and kind.bits == 32 and result.term.op != "const":
        result.chain = (*a.chain, *b.chain, Operation(op, span, result.term, kind))
    elif kind is None and op == "*" and result.term.hi > limits(I32)[1] and not result.steps & m.record.open:
        result.steps = _untyped_product(m, result, span) if _is_a_size(m, result.term) else result.steps
    if op == "+":
        for high, other in ((a, b), (b, a)):
            if high.high_of and not high.high_of[2] and exact(high.high_of[0].term) is exact(other.term):
                # The sum belongs to the divider, which has a limit of its own.
                result = Num(memory.opaque(m, kind, "sum", 0), kind, 0, FOREIGN)
                result.high_of = (*high.high_of[:2], kind == U32) if kind == U32 else None
    return result


def _wraps_as_a_size(a: Term, b: Term) -> bool:
    return a.op == b.op == "const" and min(a.lo, b.lo) > 1 and a.lo * b.lo > limits(I32)[1]


def _remainder(m: Machine, whole: Term, part: Term) -> Term | None:
    """`n - n / d * d` is `n % d`, whose bounds are plain."""
    for quotient, factor in (part.args, part.args[::-1]) if part.op == "mul" else ():
        if quotient.op in ("div", "magic") and exact(quotient.args[0]) is exact(whole):
            # A fast divider's own divisor is known only through its multiplier.
            divisor = exact(quotient.args[1])
            if divisor is exact(factor) or (quotient.op == "magic" and divisor in map(exact, factor.args[1:])):
                return m.terms.make("mod", quotient.args[0], factor if quotient.op == "magic" else quotient.args[1])
    return None


def _shift(m: Machine, op: str, a: Num, b: Num, span: Span) -> Num:
    kind = promote(a.type) if isinstance(a.type, Int) else None
    terms = m.terms
    if op == ">>" and a.high_of and a.high_of[2]:
        return divide_fast(m, a.high_of[0], _divisor_behind(a.high_of[1].term), limits(I32)[1], m.frame.call)
    if op == ">>" and b.term.lo == 32 == b.term.hi and kind and kind.bits == 64 and a.term.op == "mul":
        x, y = sorted(a.term.args, key=lambda factor: _divisor_behind(factor) is not None)
        if max(x.hi, y.hi) >> 32 == 0:
            return high_product(m, Num(x, U32, a.steps, a.flags), Num(y, U32), kind)
    power = Num(terms.apply("pow2", b.term), kind, b.steps, b.flags)
    if op == "<<":
        if a.term.op == "const" and b.term.op != "const":
            top = limits(kind)[1] if kind else power.term.hi
            mask = Num(terms.within(terms.make("mul", a.term, power.term), -top, top), kind, 0, b.flags)
            mask.site = span
            return mask
        result = _result(m, "mul", a, power, kind)
        if kind and kind.bits == 32 and result.term.op != "const":
            result.chain = (*a.chain, Operation("<<", span, result.term, kind))
        return result
    a = settle(m, a)
    if a.term.lo >= 0 and not (a.steps & m.record.open and kind and kind.signed):
        return _result(m, "div", a, power, kind)
    return _result(m, "shr", a, b, kind)


def _bitwise(m: Machine, op: str, a: Num, b: Num, kind: Int | None) -> Num:
    terms = m.terms
    if op == "&":
        if a.term.op == "const":
            a, b = b, a
        if a.term.lo >= 0 and b.term.op == "const" and a.term.op != "const":
            mask = b.term.lo
            low = wrap(~mask, kind or I32)
            if mask > 0 and mask & mask + 1 == 0 and not a.steps & m.record.open:
                return _result(m, "mod", a, literal(m, mask + 1), kind)
            if 0 < low < SCRAMBLER and low & low + 1 == 0:
                unit = terms.const(low + 1)
                return Num(terms.make("mul", terms.make("div", a.term, unit), unit), kind, a.steps, a.flags)
        return _result(m, "band", a, b, kind)
    if op == "^" and not (kind and kind.bits > 32) and (a.steps | b.steps) & m.record.open:
        return Num(memory.opaque(m, kind, "hash", 0, 2 * max(a.term.hi, b.term.hi)), kind, 0, FOREIGN)
    return _result(m, "bor" if op == "|" else "xor", a, b, kind)


def _real(m: Machine, op: str, a: Num, b: Num, spans: tuple[Span, Span]) -> Value:
    kind = Float(max(side.type.bits for side in (a, b) if isinstance(side.type, Float)))
    x, y = to_float(m, a, kind, spans[0]), to_float(m, b, kind, spans[1])
    if op not in _REAL or not isinstance(x, Num) or not isinstance(y, Num):
        return m.data
    is_whole = (
        kind.bits > 32 and op in _RING and all(type(end) is int for t in (x.term, y.term) for end in (t.lo, t.hi))
    )
    term = m.terms.make(
        _RING[op] if is_whole and "single" not in (x.term.op, y.term.op) else _REAL[op], x.term, y.term, fold=False
    )
    if kind.bits == 32 and term.symbols:
        term = m.terms.apply("single", term)
        if term.hi > _EXACT_IN_FLOAT and not (x.steps | y.steps) & m.record.open and term.op == "single":
            both = Num(term.args[0], kind, x.steps | y.steps, x.flags | y.flags)
            return _rounded(m, both, spans[0], is_exact=False)
    return Num(term, kind, x.steps | y.steps, x.flags | y.flags)


def _mark_dividend(m: Machine, dividend: Num) -> None:
    for position in bits(dividend.steps & m.record.open):
        step = m.record.steps[position]
        step.divides |= step.node is dividend.term or dividend.term.args[:1] == (step.node,)


def high_product(m: Machine, a: Num, b: Num, kind: Int) -> Num:
    """The high 32 bits of a product, which is how a fast divider begins."""
    if _divisor_behind(a.term) is not None or (_is_uniform(m, a.term) and not _is_uniform(m, b.term)):
        a, b = b, a
    result = Num(memory.opaque(m, kind, "high product", 0, a.term.hi), kind, 0, FOREIGN)
    result.high_of = (a, b, False)
    return result


def _is_uniform(m: Machine, term: Term) -> bool:
    return not any(symbol.kind in ("block", "thread", "counter") for symbol in m.terms.members(term.symbols))


def _divisor_behind(multiplier: Term) -> Term | None:
    """A divider's multiplier is `2^32 * something / divisor + 1`."""
    for term in reversed(subterms([multiplier])):
        if term.op == "div" and any(part.op == "const" and part.lo == 1 << 32 for part in subterms(term.args[:1])):
            return term.args[1]
    return None


def divide_fast(m: Machine, dividend: Num, divisor: Term | None, most: int, span: Span) -> Num:
    """The quotient of a multiply-and-shift divider, which is right only for dividends up to `most` or somewhat more."""
    terms = m.terms
    _mark_dividend(m, dividend)
    seen = divisor is not None
    divisor = divisor or terms.symbol("divisor", "input", 1, limits(I32)[1])
    safe = terms.apply("limit", divisor).lo - 1 if most == limits(I32)[1] else most
    is_open = dividend.term.hi > safe
    node = terms.fit(dividend.term, min(dividend.term.lo, 0), safe) if is_open else dividend.term
    steps = new_step(m, "divider", node, dividend, (Operation("/", span, dividend.term),), is_open=is_open)
    m.record.steps[-1].divisor = divisor
    quotient = Num(terms.make("magic", node, divisor, fold=False), U32, steps, dividend.flags | FOREIGN)
    m.use(quotient, "divider", span)
    if not seen:
        symbol = memory.opaque(m, U32, "quotient", 0, node.hi)
        symbol.facts.append(terms.make("le", symbol, node))
        return Num(symbol, U32, 0, FOREIGN)
    return quotient


def extreme(m: Machine, op: Literal["min", "max"], a: Num, b: Num, spans: tuple[Span, Span]) -> Value:
    if isinstance(a.type, Float) or isinstance(b.type, Float):
        return m.data
    left, right, kind = _balance(m, a, b, spans)
    return _result(m, op, _whole(m, left, a.type), _whole(m, right, b.type), kind)
