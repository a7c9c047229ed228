"""Code that did not reach the IR is listed by its line."""

import pytest

LOST = {
    "rejected expression": "int a = n +* / 2;",
    "rejected guard": "TORCH_CHECK(n < @ 4);",
    "rejected loop clause": "for (int i = 0; i <; ++i) p[i] = 0;",
    "statements in a call": "dispatch(n, { p[n] = 1; });",
    "macro body": "BROKEN(n);",
    "lambda in a macro's arguments": "AT_DISPATCH_ALL_TYPES(t, 0, [&] { p[n +] = 1; });",
    "redefinition": "int a = n; long a = n;",
}
KEPT = {
    "ignored argument": "DEBUG_ONLY(if (n) p[0] = 1);",
    "operands of a guard's message": "TORCH_CHECK(n < 4, [&] { return n++; }());",
    "mismatched stand-ins": 'Text t = "a"; t = t + 1.5; *t = t(n); Pair q = {1, 2};',
    "value returned in a dispatch": "AT_DISPATCH_ALL_TYPES(t, 0, [&] { return n; });",
    "captures": "auto f = [=, m = n](int i = 0) { p[i] += m; };",
    "local class": "struct S { int a = 0; S() = default; void operator++() { ++a; } }; namespace a = b;",
}


def source(line):
    return f"#define BROKEN(x) x = x +\n#define DEBUG_ONLY(x)\nvoid f(int* p, int n) {{\n{line}\np[0] = n;\n}}\n"


@pytest.mark.parametrize("line", LOST.values(), ids=LOST)
def test_a_loss_names_its_line(lowered, line):
    assert lowered(source(line)).lost == (4,)


@pytest.mark.parametrize("line", KEPT.values(), ids=KEPT)
def test_whole_code_has_no_losses(lowered, line):
    assert lowered(source(line)).lost == ()


def test_a_body_that_is_dropped_without_an_error_is_listed(lowered):
    unit = lowered("define_all(1) {\nif (n) f();\np[n] = 1;\n}\n")
    assert not unit.functions
    assert unit.lost == (2, 3)


def test_a_function_knows_its_own_losses(lowered):
    text = source("int a = n +* / 2;") + "void whole() {}\n"
    lossy, whole = lowered(text).functions
    assert [text[span.start : span.end] for span in lossy.lost] == ["int a = n +* / 2;"]
    assert not whole.lost


KEPT = {
    "another name for a guard": "#define CHECK CHECK_OR_THROW\n#define CHECK_OR_THROW(x) if (!(x)) Throw() = Error()\n"
    "void f(int n) { CHECK(n > 0) << n; }",
    "attribute": "struct A { [[nodiscard]] __device__ constexpr int f(int n) const { return n; } };",
    "condition of a template": "#define MY_ENABLE_IF(...) std::enable_if_t<(__VA_ARGS__)>* = nullptr\n"
    "template <typename T, MY_ENABLE_IF(not is_fixed<T>())> int f(T n) { return n; }",
    "compound literal": "void f(Vector* p, int n) { p[n] = (Vector){n, 0, 0, 0}; }",
    "pragma": 'void f(int* p) { _Pragma("unroll") UNROLL(4) for (int i = 0; i < 4; ++i) p[i] = 0; }',
    "operator with arguments": "int f(int n) { auto x = Op{}.template operator()<A, B>(n, 1); return x; }",
    "capture": "int f(int n) { return run([n = n](int i) { return i + n; }); }",
}


@pytest.mark.parametrize("source", KEPT.values(), ids=KEPT)
def test_nothing_is_lost(lowered, source):
    assert lowered(source).lost == ()
