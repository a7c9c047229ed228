"""What a call does with an integer argument, as far as its definition or the language's library tells."""

from __future__ import annotations

import re

from cudaidxlint.fixes.body import Body
from cudaidxlint.fixes.code import Definition
from cudaidxlint.fixes.inference import Types
from cudaidxlint.ir import nodes as ir

TAKES_SIZES = re.compile(r"(?:cuda|hip|cu)M(?:alloc|emAlloc|emcpy|emset)\w*|[mc]alloc|realloc|mem(?:cpy|set|move|cmp)")
TAKES_64_BITS = re.compile(r"(?:cu|hip)rand_init|skipahead(?:_sequence)?")
TAKES_FLOATS = re.compile(r"(?:__)?(?:r?sqrt|cbrt|sin|cos|tan|exp2?|log2?|pow|fmin|fmax|fma|fmod|floor|ceil|fabs)f")
TAKES_BITS = re.compile(r"__(?:u?mul(?:hi|24)|popc|clz|ffs|brev|u?sad|byte_perm|funnelshift\w+|u?int_as_float)")
CONTAINERS = frozenset({"resize", "reserve", "at"})
ATOMIC = re.compile(r"atomic[A-Z]\w*")
SHUFFLE = re.compile(r"__shfl\w*")

User = ir.Call | ir.Launch | ir.Construct


def is_dim3(kind: ir.Type) -> bool:
    return isinstance(kind, ir.Named) and kind.name == "dim3"


def named(user: User) -> ir.Expr | ir.Type:
    """The function, kernel or class."""
    if isinstance(user, ir.Construct):
        return user.type
    return user.kernel if isinstance(user, ir.Launch) else user.callee


def position_in(user: User, node: object) -> int | None:
    return next((at for at, arg in enumerate(user.args or ()) if arg is node), None)


def candidates(types: Types, user: User, body: Body) -> list[Definition]:
    """The visible definitions that take so many arguments."""
    if isinstance(user, ir.Construct):
        found = types.constructors(user.type, body)
    else:
        found = types.callees(user.kernel if isinstance(user, ir.Launch) else user.callee, body)
    return [each for each in found if _accepts(each.function, len(user.args or ()))]


def has_visible_class(types: Types, call: ir.Call, body: Body) -> bool:
    return isinstance(call.callee, ir.Member) and bool(types.records(call.callee.base, body))


def _accepts(function: ir.Function, count: int) -> bool:
    least = sum(param.init is None and param.storage != "pack" for param in function.params)
    return least <= count and (count <= len(function.params) or any(p.storage == "pack" for p in function.params))


def parameter(function: ir.Function, position: int) -> ir.Variable:
    return function.params[min(position, len(function.params) - 1)]


def takes_values(name: str) -> bool:
    """Whether it is a library function that changes no integer which it is given."""
    patterns = (TAKES_SIZES, TAKES_64_BITS, TAKES_FLOATS, TAKES_BITS, ATOMIC, SHUFFLE)
    others = ("min", "max", "clamp", "abs", "sqrt", "pow", "exp", "log", "to_string", "push_back", *CONTAINERS)
    is_conversion = re.fullmatch(r"make_\w+\d|__u?int2\w+", name)
    return bool(is_conversion) or name.endswith("printf") or name in others or any(p.fullmatch(name) for p in patterns)
