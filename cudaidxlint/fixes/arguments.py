"""A widened value as an argument, where its type can choose an overload, deduce a template or break a format."""

from __future__ import annotations

import re
from collections.abc import Sequence

from cudaidxlint.fixes import guards, signatures, spelling
from cudaidxlint.fixes.code import Definition, last_name
from cudaidxlint.fixes.goals import Place
from cudaidxlint.fixes.inference import EXTREMES, callee_name, is_narrow, is_wide
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.fixes.widening import Reach, Value, Widening
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import spell
from cudaidxlint.ir.walk import walk

_TAKES_SIZES = re.compile(r"(?:cuda|hip)M(?:alloc|emcpy|emset)\w*|(?:cu|hip)rand_init|[mc]alloc|mem(?:cpy|set|move)")
_TAKES_32_BITS = re.compile(r"__(?:u?mul(?:hi|24)|popc|clz|ffs|brev|u?int2\w+|u?sad|byte_perm|funnelshift\w+|cvta\w+)")
_CONVERSION = re.compile(r"%%|%[-+ #0]*\d*(?:\.\d+)?(hh?|ll?|[zjtL])?([a-zA-Z*])")


def passed(w: Widening, value: Value, user: ir.Call | ir.Launch | ir.Construct) -> None:
    node, body, _ = value
    args = user.args or ()
    position = next((at for at, arg in enumerate(args) if arg is node), None)
    is_dim3 = isinstance(user, ir.Construct) and isinstance(user.type, ir.Named) and user.type.name == "dim3"
    if value.reach is Reach.PASSES and (is_dim3 or (isinstance(user, ir.Launch) and position is None)):
        guards.refuse(w.draft, Place(*node.span[:3]), "65535" if position else "INT32_MAX")
    if position is None:
        return None
    if isinstance(user, ir.Construct):
        return _constructs(w, value, user, position)
    callee = user.kernel if isinstance(user, ir.Launch) else user.callee
    name = callee_name(user) if isinstance(user, ir.Call) else ""
    if isinstance(user, ir.Call) and isinstance(callee, ir.Global):
        if name in EXTREMES:
            return _extreme(w, value, user, callee)
        if name.endswith("printf"):
            return _printed(w, value, user, position)
        if _TAKES_SIZES.fullmatch(name):
            return None
        if _TAKES_32_BITS.fullmatch(name) and value.reach is not Reach.FITS:
            raise Unsure(f"`{name}` works on 32 bits")
    return _called(w, value, callee, w.types.callees(callee, body), args, position)


def _called(
    w: Widening, value: Value, callee: ir.Expr, definitions: list[Definition], args: Sequence[ir.Expr], position: int
) -> None:
    node, body, reach = value
    changed = id(node) in w.draft.wide
    name = last_name(callee.name) if isinstance(callee, ir.Global | ir.Member | ir.Local) else "the callee"
    definitions = [each for each in definitions if _accepts(each.function, len(args))]
    if not definitions:
        if reach is Reach.PASSES and not changed:
            raise Unsure(f"the parameters of `{name}` are not visible")
        if changed:
            w.draft.cautions.append(f"`{name}` may be overloaded, or a template")
        return
    params = [each.function.params[min(position, len(each.function.params) - 1)] for each in definitions]
    kinds = [param.type.to if isinstance(param.type, ir.Reference) else param.type for param in params]
    if changed and any(isinstance(param.type, ir.Reference) and not param.type.const for param in params):
        if isinstance(node, ir.Local | ir.Member | ir.Index) and not isinstance(kinds[0], ir.Named):
            raise Unsure(f"`{name}` takes it by reference")
        w.draft.cautions.append(f"`{name}` takes it by reference")
    if changed and any(kind != kinds[0] for kind in kinds):
        w.draft.cautions.append(f"`{name}` is overloaded")
    function, kind = definitions[0].function, kinds[0]
    explicit = callee.args if isinstance(callee, ir.Global | ir.Member) else ()
    deduced = [param.name for param in function.template[len(explicit) :]]
    if kind == ir.AUTO or params[0].storage == "pack" or (isinstance(kind, ir.Named) and kind.name in deduced):
        if changed:
            _deduces(w, value, function, args, kind)
    elif changed and (kind == ir.UNKNOWN or w.types.is_class(kind, w.draft.code.body(definitions[0]))):
        if not (isinstance(kind, ir.Named) and kind.name == "dim3"):
            w.draft.cautions.append(f"`{name}` converts it to another type")
    elif reach is Reach.PASSES and (is_narrow(kind) or not (changed or is_wide(kind))):
        if len(definitions) > 1:
            raise Unsure(f"`{name}` is overloaded")
        inner = w.draft.code.body(definitions[0]) if function.name else body
        homes = (callee.span.path, *(callee.homes if isinstance(callee, ir.Global) else ()))
        signatures.parameter(w, function, inner, params[0], reach, homes)


def _accepts(function: ir.Function, count: int) -> bool:
    least = sum(param.init is None and param.storage != "pack" for param in function.params)
    return least <= count and (count <= len(function.params) or any(p.storage == "pack" for p in function.params))


def _deduces(w: Widening, value: Value, function: ir.Function, args: Sequence[ir.Expr], kind: ir.Type) -> None:
    w.draft.cautions.append(f"`{function.name or 'a lambda'}` deduces a type from it")
    alike = []
    for param, arg in zip(function.params, args, strict=False):
        if param.storage != "pack" and kind != ir.AUTO and kind in walk((param.type,)):
            if param.type not in (kind, ir.Reference(kind, const=True)):
                raise Unsure(f"`{function.name}` deduces the same type from a pointer or a reference")
            alike.append(arg)
    w.agree(alike, value)
    call = value.body.parent(value.node)
    if isinstance(call, ir.Call) and function.result in (kind, ir.AUTO):
        w.flow(call, value.body, min(value.reach, Reach.MAY_PASS), w.is_signed(value.node, value.body))


def _extreme(w: Widening, value: Value, call: ir.Call, callee: ir.Global) -> None:
    node, body, reach = value
    name = callee_name(call)
    if callee.args:
        if reach is Reach.PASSES and not (isinstance(callee.args[0], ir.Int) and is_wide(callee.args[0])):
            raise Unsure(f"`{name}` is told to work in 32 bits")
        return
    if id(node) in w.draft.wide:
        w.draft.cautions.append(f"`{name}` needs arguments of one type")
        if any(isinstance(w.types.of(arg, body), ir.Float) for arg in call.args):
            raise Unsure(f"`{name}` mixes it with a floating-point number")
        w.agree(call.args, value)
    is_capped = name != "max" and any(not w.has_64_bits(arg, body) for arg in call.args)
    w.flow(call, body, Reach.FITS if is_capped else min(reach, Reach.MAY_PASS), w.is_signed(node, body))


def _printed(w: Widening, value: Value, call: ir.Call, position: int) -> None:
    node = value.node
    if id(node) not in w.draft.wide:
        return
    code = w.draft.code
    formats = [at for at, arg in enumerate(call.args[:position]) if code.quote(arg.span).startswith('"')]
    span = call.args[formats[0]].span if formats else None
    conversions = [m for m in _CONVERSION.finditer(code.quote(span)) if m[2]] if span else []
    if not span or len(conversions) != len(call.args) - formats[0] - 1:
        raise Unsure("it is printed with a format that we cannot read")
    found = conversions[position - formats[0] - 1]
    if found[2] not in "diuxXo":
        raise Unsure("it is printed with a format that we cannot read")
    w.draft.cautions.append("it changes a `printf` format")
    w.draft.replace(span.path, span.start + found.start(1 if found[1] else 2), span.start + found.start(2), "ll")
    spelling.cast(w.draft, node, "long long" if found[2] in "di" else "unsigned long long")


def _constructs(w: Widening, value: Value, user: ir.Construct, position: int) -> None:
    node, body, _ = value
    kind, path = w.types.resolve(user.type, body), user.span.path
    if w.draft.code.quote(user.span).endswith("}"):
        if id(node) not in w.draft.wide or (
            isinstance(kind, ir.Array) and kind.of == ir.Int(64, w.draft.wide[id(node)])
        ):
            return
        old = w.types.of(node, body)
        if value.reach is not Reach.FITS or not isinstance(old, ir.Int):
            raise Unsure("braces refuse to narrow it")
        w.draft.cautions.append("braces need it narrowed again")
        spelling.cast(w.draft, node, spell(old))
    elif isinstance(kind, ir.Named) and kind.name != "dim3":
        records = list(w.draft.code.records(kind, path))
        makers = [Definition(each, record) for record in records for each in record.methods if each.name == record.name]
        _called(w, value, ir.Global(kind.name, user.span), makers, user.args, position)
