"""What the IR tells of the ways in which unseen code can reach a function."""

import pytest

from cudaidxlint.frontends.cpp.api import ParseOptions, lower
from cudaidxlint.ir.integers import I32, I64
from cudaidxlint.workspace.library import load_library

EXPORTED = {
    "declared in a header": ("void declared(int n) {}", True),
    "in the header's namespace": ("namespace ops { void scoped(int n) {} }", True),
    "a namesake in another namespace": ("namespace mine { void scoped(int n) {} }", False),
    "method of a header's class": ("void Plan::run(int n) {}", True),
    "C linkage": ('extern "C" void f(int n) {}', True),
    "in a block with C linkage": ('extern "C" { void f(int n) {} }', True),
    "static in such a block": ('extern "C" { static void f(int n) {} }', False),
    "export macro": ("MYLIB_API void f(int n) {}", True),
    "visibility": ('__attribute__((visibility("default"))) void f(int n) {}', True),
    "hidden": ('__attribute__((visibility("hidden"))) void declared(int n) {}', False),
    "hidden by its header": ("void kept(int n) {}", False),
    "hidden by a macro": ('extern "C" MYLIB_HIDDEN void f(int n) {}', False),
    "in a hidden namespace": ('namespace ops __attribute__((visibility("hidden"))) { void scoped(int n) {} }', False),
    "only in this file": ("void f(int n);\nvoid f(int n) {}", False),
    "anonymous namespace": ("namespace { void declared(int n) {} }", False),
}
ESCAPING = {
    "binding": 'PYBIND11_MODULE(m, mod) { mod.def("f", &f); }',
    "called in a binding's lambda": 'TORCH_LIBRARY(m, mod) { mod.def("f", [](long n) { f(n); }); }',
    "unknown registration": "REGISTER(stub, &ns::f<float>);",
    "registration with a block": "PD_REGISTER_KERNEL(name, GPU, ALL, phi::f, float) {}",
    "table": 'static Entry table[] = {{"f", f}};',
    "field": "void g(Table* t) { t->run = f; }",
    "argument of unseen code": "void g() { enlist((void*)f); }",
    "result": "Runner g() { return &f; }",
}


@pytest.mark.parametrize(("source", "expected"), EXPORTED.values(), ids=EXPORTED)
def test_exported(lowered, tmp_path, source, expected):
    header = "void declared(int);\nnamespace ops { void scoped(int); }\nstruct Plan { void run(int); };"
    (tmp_path / "ops.h").write_text(header + '[[gnu::visibility("hidden")]] void kept(int);')
    (function,) = lowered('#include "ops.h"\n' + source).functions
    assert function.exported == expected


def test_a_header_exports_what_is_not_static():
    source = b"inline void a() {}\nstatic inline void b() {}\ntemplate <class T> void c() {}"
    functions = lower("/ops.cuh", source, ParseOptions(), load_library()).functions
    assert [(each.exported, each.inline) for each in functions] == [(True, True), (False, True), (True, False)]


@pytest.mark.parametrize("source", ESCAPING.values(), ids=ESCAPING)
def test_escaping(lowered, source):
    assert "f" in lowered("void f(long n) {}\n" + source).escaping


def test_a_call_a_prototype_and_an_instantiation_are_no_escape(lowered):
    source = "template <class T> void f(T n);\nvoid h(int& f);\ntemplate void ns::f<int>(int);\nvoid g() { f(1); }"
    assert "f" not in lowered(source).escaping


WRITES = {
    "void f(int& n, const long& m, long k);": (0,),
    "void f(Plan* plan, const Plan* seen, float* data);": (0,),
    "void f(const float*& at, float* const& fixed, std::vector<const int*>& all);": (0, 2),
    "void f(int a, int b, int&& c); void f(int& a, int& b);": (),
    "void f(int, Plan&, int = 0, int& = fallback);": (1,),
}


@pytest.mark.parametrize(("prototype", "expected"), WRITES.items())
def test_a_prototype_tells_what_a_call_may_write(lowered, tmp_path, prototype, expected):
    (tmp_path / "ops.h").write_text(f"struct Plan {{ {prototype} }};\n{prototype}")
    (function,) = lowered('#include "ops.h"\nvoid g(Plan p) { f(a, b, c); p.f(a, b, c); }').functions
    assert [statement.expr.writes for statement in function.body] == [expected, expected]


def test_what_a_class_keeps_to_itself(lowered):
    closed, befriended = lowered("""
        class Closed {
          long first, second;
         public:
          Closed(long n);
          ~Closed();
          const int width = 0;
          const float* data;
          int open;
          int rows() const;
          long grow(long by);
          void clear() { first = 0; }
         private:
          [[maybe_unused]] Shape last;
        };
        class Befriended { friend void f(); int hidden; const int fixed; };""").records
    assert (closed.sealed, befriended.sealed) == (("first", "second", "width", "last"), ("fixed",))
    assert closed.prototypes == ("Closed", "grow")
    assert closed.results == (("rows", I32), ("grow", I64))
