"""Whether the type of an integer can choose between the constructors or operators of a class."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import lru_cache

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.draft import Draft
from cudaidxlint.ir import nodes as ir

_TAKE_DIFFERENCES = frozenset(f"operator{op}" for op in ("[]", "+", "-", "+=", "-=", "<<"))
"""What iterators, containers and streams define once for all integers, or alike for each."""
_NUMBER = re.compile(
    r"\s*(?:const\s+)?(?:std::)?"
    r"(?:(?P<wide>(?:unsigned\s+)?long(?:\s+long)?(?:\s+int)?|u?int64_t|size_t|ptrdiff_t)"
    r"|(?P<narrow>unsigned(?:\s+int)?|int|u?int32_t)|float|double|bool|(?:unsigned\s+)?(?:short|char))"
    r"\b(?:\s+const)?\s*&?\s*\w*\s*"
)
_OPERATOR = re.compile(r"\b(operator\s*(?:\[\]|[-+*/%<>=!&|^]+))\s*\(([^()]*)\)")


def may_choose(draft: Draft, kind: ir.Type, operator: str, body: Body) -> bool:
    """Without an operator, the question is about constructors."""
    if isinstance(kind, ir.Int | ir.Float | ir.Pointer | ir.Array):
        return False
    if draft.types.is_class(kind, body):
        if operator not in _TAKE_DIFFERENCES:
            return True
        homes = {record.span.path for record in draft.types.classes(kind, body)}
        return any(
            operator in _choosy(draft.context.style(path).code, True) for path in homes | {body.function.span.path}
        )
    # A template parameter counts as a number, unless a class in sight would not take the change.
    path = body.function.span.path
    texts = map(draft.code.text, (path, *draft.code.unit(path).includes))
    return any(not _choosy(text, False).isdisjoint((operator, "")) for text in texts)


@lru_cache(maxsize=4096)
def _choosy(text: str, or_differs: bool) -> frozenset[str]:
    """The operators that a file has for 32 bits and another number but not for 64 bits. A constructor is ''."""
    classes = "|".join(set(re.findall(r"(?:struct|class)\s+(?:\w+\([^()]*\)\s*)?(\w+)\s*[:{]", text)))
    found = [("".join(name.split()), parameters) for name, parameters in _OPERATOR.findall(text)]
    if classes:
        found += re.findall(rf"\b({classes})\s*\(([^(),]*)\)", text)
    kinds: dict[str, dict[str, str | None]] = defaultdict(dict)
    for name, parameters in found:
        numbers = filter(None, map(_NUMBER.fullmatch, parameters.split(",")))
        kinds[name].update({number[number.lastgroup or 0]: number.lastgroup for number in numbers})
    chosen = (name for name, each in kinds.items() if "narrow" in each.values() and len(each) > 1)
    return frozenset(
        name if name.startswith("operator") else ""
        for name in chosen
        if or_differs or "wide" not in kinds[name].values()
    )
