"""The types that the IR and `ir.integers` give to generated expressions, against those that clang gives."""

import random

import pytest

from cudaidxlint.frontends.cpp import libclang
from cudaidxlint.ir import integers
from cudaidxlint.ir import nodes as ir

TYPES = {
    "bool": ir.Int(1, False),
    "signed char": ir.Int(8, True),
    "unsigned char": ir.Int(8, False),
    "short": ir.Int(16, True),
    "unsigned short": ir.Int(16, False),
    "int": ir.Int(32, True),
    "unsigned int": ir.Int(32, False),
    "long": ir.Int(64, True),
    "unsigned long": ir.Int(64, False),
    "long long": ir.Int(64, True),
    "unsigned long long": ir.Int(64, False),
}
LITERALS = [
    d + s for d in ("1", "2147483648", "0x7fffffff", "0x80000000", "0x100000000", "037777777777") for s in "ul "
]
COMPARISONS = ("<", ">=", "==", "&&", "||")
OPERATORS = ("+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", *COMPARISONS)


def generate(draw, depth):
    if not depth:
        return draw.choice([draw.choice(LITERALS), f"v{draw.randrange(len(TYPES))}", "threadIdx.x", "sizeof(int)"])
    a, b, c = (generate(draw, draw.randrange(depth)) for _ in range(3))
    kind = draw.choice(list(TYPES))
    binary = f"{a} {draw.choice(OPERATORS)} {b}"
    others = [f"{draw.choice('-+~!')} {a}", f"({kind}){a}", f"static_cast<{kind}>({a})", f"({a} ? {b} : {c})"]
    return draw.choice([binary, binary, f"({binary})", *others])


def type_of(node, variables):
    match node:
        case ir.Const() | ir.Cast():
            return node.type
        case ir.Local(slot):
            return variables[slot]
        case ir.Builtin():
            return integers.U32
        case ir.Unary("!"):
            return integers.BOOL
        case ir.Unary(_, operand) | ir.Binary("<<" | ">>", operand):
            return integers.promote(type_of(operand, variables))
        case ir.Binary(op, left, right):
            kinds = type_of(left, variables), type_of(right, variables)
            return integers.BOOL if op in COMPARISONS else integers.common(*kinds)
        case ir.Choice(_, then, otherwise):
            kinds = type_of(then, variables), type_of(otherwise, variables)
            return kinds[0] if kinds[0] == kinds[1] else integers.common(*kinds)


@pytest.mark.parametrize("seed", range(3))
def test_integer_types_agree_with_clang(lowered, seed):
    draw = random.Random(seed)
    expressions = [generate(draw, 4) for _ in range(300)]
    parameters = ", ".join(f"{kind} v{number}" for number, kind in enumerate(TYPES))
    source = f"void f({parameters}) {{\n" + "".join(f"auto e{n} = {e};\n" for n, e in enumerate(expressions)) + "}"
    files = {"/plain.cc": b"struct { unsigned x; } threadIdx;" + source.encode()}
    with libclang.parse("/plain.cc", ["-w", "--target=x86_64-unknown-none-elf"], files, False) as translation:
        assert not list(translation.errors())
        statements = libclang.load_tree(libclang.children(translation.root)[-1]).children[-1].children
        expected = [libclang.type_spelling(libclang.canonical(libclang.type_of(s.children[0]))) for s in statements]
    (function,) = lowered(source).functions
    variables = {each.slot: each.type for each in function.params}
    for text, variable, spelling in zip(expressions, function.body, expected, strict=True):
        assert type_of(variable.init, variables) == TYPES[spelling], text
