"""What each kind of use asks for once its operand has 64 bits."""

from __future__ import annotations

import re

from cudaidxlint.fixes import arguments, signatures, spelling
from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.inference import COMPARISONS, SHIFTS, is_narrow
from cudaidxlint.fixes.signs import may_be_negative, wraps_on_purpose
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.fixes.widening import Reach, Value, Widening
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import U32

_ASM_OPERAND = re.compile(r'"\s*\(+\s*$')


def follow(w: Widening, value: Value) -> None:
    node, body, reach = value
    changed = id(node) in w.draft.wide
    if changed and _ASM_OPERAND.search(w.draft.code.text(node.span.path), max(node.span.start - 8, 0), node.span.start):
        raise Unsure("an `asm` operand would need another constraint")
    match parent := body.parent(node):
        case ir.Binary():
            _binary(w, value, parent)
        case ir.Unary("&") if changed:
            raise Unsure(f"the address of `{w.draft.code.quote(node.span)}` is taken")
        case ir.Unary("-" | "+" | "~"):
            w.flow(parent, body, reach, w.is_signed(node, body))
        case ir.Choice(condition, then, otherwise) if node is not condition:
            if changed:
                w.keep_sign(otherwise if node is then else then, body)
            w.flow(parent, body, reach, w.is_signed(node, body))
        case ir.Cast():
            _cast(w, value, parent)
        case ir.Variable():
            _initialises(w, value, parent)
        case ir.Assign(target=target) if node is target:
            w.keep_sign(parent.value, body)
            w.flow(parent, body, min(reach, Reach.MAY_PASS), w.is_signed(node, body))
        case ir.Assign():
            _stored(w, value, parent)
        case ir.Return():
            _returned(w, value)
        case ir.Call() | ir.Launch() | ir.Construct():
            arguments.passed(w, value, parent)
        case ir.DeclType() | ir.Named() | ir.Global() | ir.Expand() | ir.Unpack() if changed:
            w.draft.cautions.append("another type is derived from it")


def _binary(w: Widening, value: Value, parent: ir.Binary) -> None:
    node, body, reach = value
    op, is_left = parent.op, node is parent.left
    other = parent.right if is_left else parent.left
    kind = w.types.of(other, body)
    changed, signed = id(node) in w.draft.wide, w.is_signed(node, body)
    if op in ("&&", "||") or (op in SHIFTS and not is_left) or (op == "," and is_left):
        return
    if op == ",":
        return w.flow(parent, body, reach, signed)
    if isinstance(kind, ir.Float | ir.Pointer | ir.Array):
        return
    if w.types.is_class(kind, body) and changed and op in ("*", "/", "%"):
        w.draft.cautions.append(f"`{op}` is overloaded here")
    if changed and (op in COMPARISONS or op in ("/", "%", ">>")):
        was_unsigned = U32 in (w.types.of(node, body), ir.UNKNOWN if op == ">>" else kind)
        if (
            was_unsigned
            and (signed or op not in COMPARISONS)
            and (may_be_negative(node, body) or may_be_negative(other, body))
        ):
            w.draft.cautions.append(f"`{w.draft.code.quote(parent.span)}` may rely on being unsigned")
    if op in COMPARISONS:
        return
    if changed and wraps_on_purpose(op, other):
        w.draft.cautions.append(f"`{w.draft.code.quote(parent.span)}` may rely on 32 bits")
    if changed and op == "&" and kind == U32 and isinstance(other, ir.Unary):
        raise Unsure("a 32-bit mask would clear the upper half")
    if op not in SHIFTS and w.has_64_bits(other, body):
        signed = signed and w.is_signed(other, body)
    if op == "%":
        reach = Reach.FITS if is_left else min(reach, Reach.MAY_PASS)
    elif (op == "&" and not isinstance(other, ir.Unary)) or (op == "/" and not is_left):
        reach = Reach.FITS
    elif op in ("/", ">>", "-") and not (w.eager or (op == "-" and is_left)):
        reach = min(reach, Reach.MAY_PASS)
    w.flow(parent, body, reach, signed)
    if changed and op not in SHIFTS:
        w.keep_sign(other, body)


def _holds(w: Widening, value: Value, kind: ir.Type) -> bool:
    """Whether a destination of this type can be left as it is."""
    node, body, reach = value
    if reach is Reach.FITS or (reach is Reach.MAY_PASS and id(node) not in w.draft.wide):
        return True
    if isinstance(kind, ir.Named) and not w.types.is_class(kind, body):
        # It may be a floating-point type, unless the analysis saw an index go through it.
        return reach is not Reach.PASSES or id(node) not in w.steps
    return not is_narrow(kind) or (isinstance(kind, ir.Int) and kind.bits < 32 and reach is Reach.MAY_PASS)


def _cast(w: Widening, value: Value, parent: ir.Cast) -> None:
    node, body, reach = value
    kind, changed = w.types.resolve(parent.type, body), id(node) in w.draft.wide
    signed = kind.signed if isinstance(kind, ir.Int) else True

    def widen() -> None:
        spelling.retype_cast(w.draft, parent, signed)
        w.draft.summary.append(f"widen the cast of `{w.draft.code.quote(node.span)}`")
        w.flow(parent, body, reach, signed)

    if id(parent) in w.draft.wide or w.has_64_bits(parent, body):
        if changed and w.draft.code.quote(parent.span).endswith("}") and signed != w.is_signed(node, body):
            raise Unsure("braces refuse a change of sign")
        w.flow(parent, body, reach)
    elif isinstance(kind, ir.Reference) and changed:
        raise Unsure("it is cast to a reference")
    elif not _holds(w, value, kind):
        if reach is Reach.PASSES:
            widen()
        else:
            w.optionally(parent, widen)
    if changed and not w.has_64_bits(parent, body):
        if w.draft.code.quote(parent.span).endswith("}"):
            raise Unsure("braces refuse to narrow it")
        if w.types.is_class(kind, body):
            w.draft.cautions.append("a constructor may be overloaded")


def _initialises(w: Widening, value: Value, variable: ir.Variable) -> None:
    node, body, reach = value
    changed = id(node) in w.draft.wide
    kind = w.types.resolve(variable.type, body)
    text = w.draft.code.text(node.span.path)
    if kind == ir.AUTO:
        if changed and ("," in text[variable.span.end : variable.span.end + 1] or text[variable.span.start - 2] == ","):
            raise Unsure(f"`{variable.name}` shares its `auto` with another variable")
        if changed:
            w.retyped(variable, body, reach, w.is_signed(node, body))
        return
    if isinstance(kind, ir.Reference) and changed:
        if kind.to != ir.AUTO and not kind.const:
            raise Unsure(f"the reference `{variable.name}` is bound to it")
        w.draft.cautions.append(f"the reference `{variable.name}` is bound to it")
        if kind.to == ir.AUTO:
            w.retyped(variable, body, reach, w.is_signed(node, body))
        return
    is_braced = changed and text[variable.span.end - 1] == "}"
    if is_braced and is_narrow(kind):
        w.variable(variable, body, reach, True)
    _kept(w, value, variable, kind)
    if is_braced:
        signed = w.draft.wide.get(id(variable), kind.signed if isinstance(kind, ir.Int) and kind.bits == 64 else None)
        if signed != w.is_signed(node, body):
            raise Unsure(f"the braces of `{variable.name}` refuse to narrow it")


def _kept(w: Widening, value: Value, variable: ir.Variable, kind: ir.Type) -> None:
    node, body, reach = value

    def widen() -> None:
        if body.is_parameter(variable):
            signatures.parameter(w, body.holder(variable), body, variable, reach, ())
        else:
            w.variable(variable, body, reach, w.is_signed(node, body))

    if id(variable) in w.draft.wide:
        w.retyped(variable, body, reach, w.draft.wide[id(variable)])
    elif _holds(w, value, kind):
        return
    elif reach is Reach.PASSES:
        widen()
    else:
        w.optionally(variable, widen)


def _stored(w: Widening, value: Value, assign: ir.Assign) -> None:
    _, body, reach = value
    target, kind = assign.target, w.types.of(assign.target, body)
    if assign.op not in ("", "+", "-", "*", "|"):
        return
    variable = body.variables.get(target.slot) if isinstance(target, ir.Local) else None
    if variable and not isinstance(variable.type, ir.Reference):
        _kept(w, value, variable, kind)
    elif reach is Reach.PASSES and is_narrow(kind):
        if isinstance(target, ir.Index) and isinstance(target.base, ir.Local):
            _local_array(w, body.variables[target.base.slot], body, w.is_signed(target, body))
        else:
            signatures.field(w, target, body)


def _local_array(w: Widening, array: ir.Variable, body: Body, signed: bool) -> None:
    elements = [body.parent(use) for use in body.uses[array.slot]]
    is_local = isinstance(array.type, ir.Array) and array.storage == "auto" and not body.is_parameter(array)
    if not is_local or array.span.macro or len(w.declared_with(array, body)) > 1:
        raise Unsure(f"the elements of `{array.name}` have 32 bits")
    spelling.retype(w.draft, spelling.declared_type(w.draft, array), signed)
    w.draft.summary.append(f"declare `{array.name}` as {w.draft.wide_name(array.span.path, signed)}")
    for element in elements:
        if not isinstance(element, ir.Index):
            raise Unsure(f"the array `{array.name}` is used as a pointer")
        w.flow(element, body, Reach.MAY_PASS, signed)


def _returned(w: Widening, value: Value) -> None:
    node, body, reach = value
    function = body.holder(node)
    if function.result == ir.AUTO and id(node) in w.draft.wide:
        if sum(isinstance(each, ir.Return) and body.holder(each) is function for each in body.nodes) > 1:
            raise Unsure("the function deduces its result from several returns")
        w.draft.cautions.append("it changes a deduced result type")
    elif reach is Reach.PASSES and is_narrow(w.types.resolve(function.result, body)):
        signatures.result(w, function, body)
