import pickle
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest

from cudaidxlint.errors import LintError
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.nodes import Call
from cudaidxlint.ir.walk import walk

DOUBLING = "".join(f"#define M{n} M{n + 1} + M{n + 1}\n" for n in range(40))
JUNK = [b"\n#if ", b"\n#define ", *b"( ) { } [ ] < > ; , :: ... ## \" ' /* \\ <<< >>> template enum \xff".split()]


def kernel(body):
    return f"__global__ void k(int a) {{ {body} }}"


def test_a_long_sum_is_lowered(lowered):
    unit = lowered(kernel("a = " + " + ".join(["threadIdx.x * 2"] * 5000) + ";"))
    assert unit.builtins == ir.Census(5000)


def test_the_deepest_unit_can_be_pickled():
    script = """
import pickle
from cudaidxlint.frontends.cpp.api import ParseOptions, lower
from cudaidxlint.workspace.library import load_library
from cudaidxlint.workspace.store import pickled
unit = lower("/a.cu", b"int f(int a) { return a" + b" + a" * 5900 + b"; }", ParseOptions(), load_library())
print(pickle.loads(pickled(unit)).functions[0].name)
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "f\n"


def test_a_large_table_is_no_long_statement(lowered):
    unit = lowered("const int table[] = {" + "-1, " * 21_000 + "};")
    assert len(unit.variables[0].init.args) == 21_000


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        (kernel("a = " + "(" * 300 + "a" + ")" * 300 + ";"), "brackets are nested"),
        (kernel("a = a" + " + a" * 7000 + ";"), "levels deep"),
        (kernel("a = a" + " + a" * 30_000 + ";"), "operators"),
        (kernel("a = " + "(int)" * 5000 + "a;"), "nests more than"),
        (kernel("if (a) { a++; } else " * 5000 + ";"), "nests more than"),
        (DOUBLING + kernel("a = M0;"), "macros expand"),
        (DOUBLING + kernel("a = M23;"), "operators"),
        ("".join(f"#define N{n} (N{n + 1})\n" for n in range(1000)) + kernel("N0;"), "macros nest"),
        (DOUBLING + "#if M0\n#endif\n", "macros expand"),
        ("#define D(x) x + x\n" + kernel("D(" * 40 + "a" + ")" * 40 + ";"), "macros expand"),
    ],
    ids=range(10),
)
def test_a_limit_is_named(lowered, source, cause):
    with pytest.raises(LintError, match=cause):
        lowered(source)


@pytest.mark.parametrize(
    "source", ["", "// nothing", "}", "#if 0\n", "#define A A A\nA", "#include __FILE__", "int a,"]
)
def test_no_code_gives_an_empty_unit(lowered, source):
    assert lowered(source).functions == ()


def test_an_operator_can_be_the_argument_of_a_macro(lowered):
    define = "#define OP(name, value, ...) int name(__VA_ARGS__) { return value; }\n"
    uses = "OP(operator+, a[0] + b, const V& a, int b)\nOP(operator*, a[0] * b, const V& a, int b)\n"
    assert [each.name for each in lowered(define + uses * 20).functions] == ["operator+", "operator*"] * 20


def test_the_arms_of_nested_dispatches_share_their_block(lowered):
    define = "#define ON(c, N, ...) if (c) { constexpr bool N = true; __VA_ARGS__ } else "
    define += "{ constexpr bool N = false; __VA_ARGS__ }\n"
    unit = lowered(define + "void f(int a) { ON(a, A, { ON(a > 1, B, { ON(a > 2, C, { g<A, B, C>(a); }) }) }) }")
    calls = [node for node in walk(unit.functions) if isinstance(node, Call)]
    assert (len(calls), len(set(map(id, calls)))) == (8, 1)


@pytest.mark.parametrize("sample", sorted((Path(__file__).parent / "printed").glob("*.cu")), ids=lambda path: path.stem)
def test_mutated_source_gives_a_unit(lowered, sample):
    draw = random.Random(sample.name)
    for _ in range(20):
        pieces = re.findall(rb"\w+|\s+|.", sample.read_bytes())
        for _ in range(draw.choice((1, 5, 25))):
            index = draw.randrange(len(pieces))
            pieces[index : index + draw.randrange(4)] = [draw.choice(JUNK)] * draw.randrange(2)
        source = b"".join(pieces)
        unit = lowered(source)
        assert pickle.loads(pickle.dumps(unit)) == unit
        assert all(0 <= n.span.start <= n.span.end <= len(source) for n in walk(unit[1:6]) if hasattr(n, "span"))
