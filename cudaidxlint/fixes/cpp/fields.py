"""Widens a field. Every mention of it must be one that we can follow, and nothing may depend on its class's layout."""

from __future__ import annotations

import re

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.cpp import macros, sources, spelling
from cudaidxlint.fixes.cpp.widening import Reach, Widening
from cudaidxlint.fixes.splices import Unsure
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk


def widen(w: Widening, target: ir.Expr, body: Body) -> None:
    member = target.base if isinstance(target, ir.Index) else target
    fields = w.types.fields(member, body) if isinstance(member, ir.Member) else []
    if len(fields) != 1:
        raise Unsure(f"{w.quote(target)} has 32 bits, and is no variable or field that we can edit")
    record, declared = fields[0]
    kind = declared.type.of if isinstance(declared.type, ir.Array) else declared.type
    style = w.draft.context.style(declared.span.path)
    if not isinstance(kind, ir.Int) or kind.bits != 32 or declared.storage != "auto" or declared.span.macro:
        raise Unsure(f"the type of the field `{declared.name}` cannot be edited")
    if id(declared) in w.draft.wide:
        return
    is_bits = ":" in w.draft.code.quote(declared.span).replace("::", "")
    if (
        is_bits
        or style.before(declared.span.start) == ","
        or not style.code[declared.span.end :].lstrip().startswith(";")
    ):
        raise Unsure(f"the field `{declared.name}` is declared together with others")
    paths = {declared.span.path, target.span.path}
    if w.draft.context.thorough:
        paths.update(*(w.draft.code.users(word, declared.span.path) for word in (declared.name, record.name)))
    w.draft.wide[id(declared)] = kind.signed
    spelling.retype(w.draft, spelling.declared_type(w.draft, declared), kind.signed)
    w.draft.cautions.append(f"it changes the field `{declared.name}`")
    w.draft.summary.append(f"declare `{declared.name}` as {w.draft.wide_name(declared.span.path, kind.signed)}")
    for path in sorted(paths):
        _require_free_layout(w, record, path)
        for user, node in _mentions(w, record, declared, path):
            place = node if kind is declared.type else user.parent(node)
            if not isinstance(place, ir.Member | ir.Index):
                raise Unsure(f"the array `{declared.name}` is used as a pointer")
            follow_place(w, place, user, kind.signed)


def follow_place(w: Widening, place: ir.Member | ir.Index, body: Body, signed: bool) -> None:
    """One read or write of a field or an element whose type has changed."""
    w.flow(place, body, Reach.MAY_PASS, signed)
    if isinstance(write := body.parent(place), ir.Assign) and write.target is place and not write.op:
        sources.receives_elsewhere(w, write.value, body, w.types.of(place, body))


def _mentions(w: Widening, record: ir.Record, field: ir.Variable, path: str) -> list[tuple[Body, ir.Member]]:
    code = w.draft.context.style(path).code
    near = (each for each in w.draft.code.definitions(path) if field.name in w.draft.code.quote(each.function.span))
    found, seen = [], set()
    for body in map(w.draft.code.body, near):
        for node in body.nodes:
            if isinstance(node, ir.Member) and node.name == field.name:
                owners = w.types.fields(node, body)
                is_call = isinstance(call := body.parent(node), ir.Call) and call.callee is node
                if any(each is field for _, each in owners):
                    found.append((body, node))
                elif not owners and not is_call:
                    raise Unsure(f"{w.quote(node)} may be the same field")
                seen.add(node.span.end)
    for word in re.finditer(rf"(\.|->|::)?\s*\b{field.name}\b", code):
        is_inside = path == record.span.path and record.span.start <= word.start() < record.span.end
        is_asked = any(macros.asks_type(w.draft, path, each) for each in macros.enclosing(code, word.end()))
        if (word[1] and word.end() not in seen) or (is_asked and (is_inside or word[1])):
            raise Unsure(f"the field `{field.name}` is also used in code that was not analysed")
    return found


def _require_free_layout(w: Widening, record: ir.Record, path: str) -> None:
    code, name = w.draft.context.style(path).code, re.escape(record.name)
    bytes_of = (
        rf"\b(?:sizeof|offsetof|alignof)\s*\([^()]*\b{name}\b|_cast\s*<[^<>]*\b{name}\b|\([\w\s]*\b{name}[\s\w]*\*\s*\)"
        rf"|\bunion\b[^;]*?(?:\b{name}\b|{{[^}}]*\b{name}\b)|(?::|public)\s+{name}\s*[{{,]"
    )
    is_fixed = bool(re.search(bytes_of, code))
    near = (each for each in w.draft.code.definitions(path) if record.name in w.draft.code.quote(each.function.span))
    for body in map(w.draft.code.body, near):
        for node in body.nodes:
            whole = node.operand if isinstance(node, ir.Unary) and node.op == "&" else None
            whole = node.init if isinstance(node, ir.Unpack) else whole
            kind = node.of if isinstance(node, ir.SizeOf) else w.types.of(whole, body) if whole else ir.VOID
            is_fixed |= any(isinstance(each, ir.Named) and each.name.endswith(record.name) for each in walk((kind,)))
        names = "|".join(each.name for each in body.variables.values() if record.name in str(each.type))
        is_fixed |= bool(names and re.search(rf"\bsizeof[\s(*]*(?:{names})\b", w.draft.code.quote(body.function.span)))
    if is_fixed:
        raise Unsure(f"other code depends on the layout of `{record.name}`")
