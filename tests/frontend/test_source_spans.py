from pathlib import Path

import pytest

from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.printer import show_unit
from cudaidxlint.ir.walk import walk

MACROS = """\
#define TID (blockIdx.x * blockDim.x + threadIdx.x)
#define MUL(a, b) a * b
#define SQUARE(a) ((a) * (a))
#define SAME(...) __VA_ARGS__
#define DECLARE(name) int name = 1
#define DECLARE_AS(type) type fixed = 2
"""


def texts(unit, source, kind):
    return [source[node.span.start : node.span.end] for node in walk(unit.functions) if isinstance(node, kind)]


def kernel(body):
    return f"{MACROS}__global__ void k(int a, int b, Foo u) {{ {body} }}"


@pytest.mark.parametrize("around", ["{}", "SAME({})", "SAME(SAME({}))", 'AT_DISPATCH_ALL_TYPES(t, "k", [&] {{ {} }});'])
def test_spans_are_exact_also_in_macro_arguments(lowered, around):
    source = kernel(around.format("const ns::Index i = (a + b) * u.size<2>(0) /* c */ >> u[a].n, j = (long)a;"))
    unit = lowered(source)
    assert texts(unit, source, ir.Binary) == [
        "(a + b) * u.size<2>(0) /* c */ >> u[a].n",
        "(a + b) * u.size<2>(0)",
        "a + b",
    ]
    assert texts(unit, source, ir.Member) == ["u.size<2>", "u[a].n"]
    assert texts(unit, source, ir.Cast) == ["(long)a"]
    assert texts(unit, source, ir.Variable)[3] == "const ns::Index i = (a + b) * u.size<2>(0) /* c */ >> u[a].n"
    assert not any(node.span.macro for node in walk(unit.functions) if isinstance(node, (ir.Binary, ir.Variable)))


@pytest.mark.parametrize("around", ["{}", "SAME({})"])
@pytest.mark.parametrize(
    ("expression", "spanned", "definition"),
    [
        ("TID", "TID", "* blockDim.x + threadIdx.x)"),
        ("MUL(a, b)", "MUL(a, b)", "* b"),
        ("SQUARE(b)", "SQUARE(b)", "* (a))"),
        ("MUL(ns::size<1>(), u.n)", "MUL(ns::size<1>(), u.n)", "* b"),
        ("a * SAME(b)", "a * SAME(b)", None),
        ("SAME(a) * b", "SAME(a) * b", None),
        ("SAME(a) * INT_MAX", "SAME(a) * INT_MAX", None),
        ("ns::size * static_cast<Foo>(b)", "ns::size * static_cast<Foo>(b)", None),
    ],
)
def test_an_operator_in_a_macro_body_spans_the_use(lowered, around, expression, spanned, definition):
    source = kernel(around.format(f"a = {expression};"))
    (product,) = (n.span for n in walk(lowered(source).functions) if isinstance(n, ir.Binary) and n.op == "*")
    assert source[product.start : product.end] == spanned
    assert (product.macro and source[product.macro.start :].partition("\n")[0]) == definition


@pytest.mark.parametrize(("use", "token"), [("DECLARE(x)", "int"), ("DECLARE_AS(long)", "fixed")])
def test_a_declaration_in_a_macro_body_spans_the_use(lowered, use, token):
    source = kernel(use + ";")
    span = lowered(source).functions[0].body[0].span
    assert source[span.start : span.end] == use
    assert source[span.macro.start : span.macro.end] == token


def test_a_macro_in_a_header_is_located_there(lowered, tmp_path):
    header = "// ids\r\nstruct A { int f() { return 1; } };\r\n#define ID \\\r\n  (blockIdx.x /* y */ * a::b<2>::c)\r\n"
    (tmp_path / "ids.h").write_bytes(header.encode())
    span = lowered('#include "ids.h"\n__global__ void k() { long i = ID; }').functions[0].body[0].init.span
    assert span.macro == ir.Span(str(tmp_path / "ids.h"), header.index("* a"), header.index("* a") + 1)


def test_code_from_a_stub_spans_the_use_and_has_no_macro(lowered):
    source = "__global__ void k(int n) { CUDA_1D_KERNEL_LOOP(i, n) { } }"
    unit = lowered(source)
    assert set(texts(unit, source, ir.Binary)) == {"CUDA_1D_KERNEL_LOOP(i, n)"}
    assert not any(node.span.macro for node in walk(unit.functions) if hasattr(node, "span"))


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: text.replace(b";\n", "; // 運算\n".encode()),
        lambda text: text.replace(b";\n", b"; // " + "乗".encode("gbk") + b"\n"),
        lambda text: text.replace(b";\n", b"; /* \xe9t\xe9 */\n"),
        lambda text: text.replace(b"  ", b"\t").rstrip(),
    ],
    ids=["bom", "crlf", "utf-8", "gbk ending in a backslash", "latin-1", "tabs"],
)
def test_a_file_as_people_save_it(lowered, saved):
    clean = (Path(__file__).parent / "printed" / "libraries.cu").read_bytes()
    source = saved(clean)
    assert show_unit(lowered(source)) == show_unit(lowered(clean))
    assert texts(lowered(source), source, ir.Launch) == texts(lowered(clean), clean, ir.Launch)


@pytest.mark.parametrize("text", ["constexpr int a = 2", "constexpr const int a = 2", "static constexpr auto a = 2"])
def test_a_constant_spans_its_whole_declaration(lowered, text):
    source = f"void f() {{ {text}; }}"
    [variable] = lowered(source).functions[0].body
    assert (variable.storage, variable.span.macro) == ("constant", None)
    assert source[variable.span.start : variable.span.end] == text
