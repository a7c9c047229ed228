"""The nodes of the IR: C++ as written, after the preprocessor, with nothing of libclang left in it.

Templates are not instantiated and implicit conversions are not spelled out, because clang knows neither for
dependent code. The analysis binds template arguments and applies C++'s conversions (`ir.integers`) itself.
Parentheses are dropped, and an overloaded operator is the plain `Binary`, `Unary`, `Assign`, `Index` or `Call`.
"""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from cudaidxlint.ir.node import Node


class Span(NamedTuple):
    """A range of bytes in a file. Code from a macro's body spans the macro's use."""

    path: str
    """Absolute and normalised. Code that we ship has a path that starts with `<`."""
    start: int
    end: int
    macro: Span | None = None
    """For an operator or a declaration written in a macro's body: where its token stands in the `#define`."""


# Types. Qualifiers are dropped, and aliases that do not depend on a template parameter are resolved.


class Int(NamedTuple):
    bits: int
    """8, 16, 32, 64 or 128, and 1 for `bool`."""
    signed: bool


class Float(NamedTuple):
    bits: int


class Pointer(Node):
    to: Type


class Reference(Node):
    to: Type
    const: bool = False


class Array(Node):
    of: Type
    length: Expr | None = None


class Named(Node):
    """A class, an enum, a template parameter, or an alias that depends on one."""

    name: str
    """Qualified as far as it is known, without template arguments: `dim3`, `std::conditional_t`, `T`."""
    args: tuple[Type | Expr, ...] = ()
    owner: Type | None = None
    """`Traits` in `typename Traits::index_t`, where `name` is `index_t`."""
    home: str = ""
    """The project file that defines it, if clang knows."""
    most: int | None = None
    """The largest value of an enum."""


class DeclType(Node):
    of: Expr


class Special(NamedTuple):
    """`unknown` is whatever clang could not resolve. It must never be mistaken for `int`."""

    name: Literal["void", "auto", "unknown"]


Type: TypeAlias = "Int | Float | Pointer | Reference | Array | Named | DeclType | Special"

VOID = Special("void")
AUTO = Special("auto")
UNKNOWN = Special("unknown")


# Expressions


class Const(Node):
    """A literal, an enumerator, or a name or call that clang evaluated to a constant."""

    value: int | float
    type: Int | Float
    span: Span


class Builtin(Node):
    name: Literal["threadIdx", "blockIdx", "blockDim", "gridDim"]
    axis: int | None
    """0, 1 or 2 for x, y or z. None where the whole vector is used."""
    span: Span


class Local(Node):
    """A use of a parameter or local variable, also from a lambda that captures it."""

    slot: int
    name: str
    span: Span


class Global(Node):
    """Any other name: a function, a global or static variable, a template's value parameter, or an undeclared name."""

    name: str
    """Qualified as far as it is known, without template arguments."""
    span: Span
    args: tuple[Type | Expr, ...] = ()
    """The explicit template arguments."""
    owner: Type | None = None
    """`Traits<T>` in `Traits<T>::kSize`, where `name` is `kSize`."""
    homes: tuple[str, ...] = ()
    """The project files that declare or define it or its overloads, as far as clang knows."""
    type: Type = UNKNOWN
    """A variable's type, if known."""


class This(Node):
    span: Span


class Member(Node):
    """`base.name` and `base->name` alike. An implicit `this` is written out."""

    base: Expr
    name: str
    span: Span
    args: tuple[Type | Expr, ...] = ()
    type: Type = UNKNOWN
    """A field's type, if known."""


class Index(Node):
    base: Expr
    offset: Expr
    span: Span


class Unary(Node):
    op: str
    """One of `-`, `+`, `!`, `~`, `*`, `&`."""
    operand: Expr
    span: Span


class Binary(Node):
    op: str
    """Arithmetic, bitwise, comparison, `&&`, `||` or `,`."""
    left: Expr
    right: Expr
    span: Span


class Assign(Node):
    """`a = b` and `a op= b`. `++a` and `a++` are `a += 1`."""

    op: str
    """Empty for plain assignment, else the arithmetic operator."""
    target: Expr
    value: Expr
    span: Span
    postfix: bool = False


class Choice(Node):
    condition: Expr
    then: Expr
    otherwise: Expr
    span: Span


class Cast(Node):
    """An explicit conversion of one operand, in any spelling: `static_cast<T>(x)`, `(T)x`, `T(x)`, `T{x}`."""

    type: Type
    operand: Expr
    span: Span


class Construct(Node):
    """A constructor call or a braced list, with the arguments that were written. A bare list has type `auto`."""

    type: Type
    args: tuple[Expr, ...]
    span: Span
    fields: tuple[str, ...] = ()
    """The designators of `{.a = 1, .b = 2}`."""


class Call(Node):
    callee: Expr
    args: tuple[Expr, ...]
    """The arguments that were written. Defaults come from the callee."""
    span: Span
    type: Type = UNKNOWN
    """The result's type, if known."""
    writes: tuple[int, ...] = ()
    """The positions at which a prototype of the callee takes a mutable reference, or a mutable class by pointer."""
    narrows: tuple[tuple[int, Int], ...] = ()
    """Those at which all its prototypes take the same 32-bit integer, with that type, if they take a pointer too."""


class Launch(Node):
    """`kernel<<<grid, block>>>(args)`, or a launch wrapper. `grid` and `block` are not yet converted to `dim3`.

    The kernel may be a lambda of that kind."""

    kernel: Expr
    grid: Expr
    block: Expr
    args: tuple[Expr, ...] | None
    """None where the arguments cannot be told, as with an array of pointers that is no plain list."""
    span: Span
    limits_all_axes: bool = False
    """As in the wrapper's library entry."""
    shared: Expr | None = None
    """The bytes of dynamic shared memory, where `<<<>>>` gives them."""
    packed: Expr | None = None
    """The array of pointers to the arguments, where `args` is None."""
    hip_grid_max: int = 0
    """As in the wrapper's library entry."""
    is_for_hip: bool = False
    """It is compiled for HIP alone, whatever the run's targets."""
    skips_from: int | None = None
    """Its launcher runs nothing, and raises nothing, for a grid of so many blocks in all."""


class Lambda(Node):
    function: Function
    span: Span


class SizeOf(Node):
    of: Type
    span: Span


class Guard(Node):
    """A check from a library table or `assert`: execution continues only if the condition holds."""

    condition: Expr
    span: Span
    is_guess: bool = False
    """Only its name says so. A witness must pass it, and no proof may rest on it."""


class Abort(Node):
    """`throw`, or a call that never returns."""

    span: Span


class Expand(Node):
    """A pack expansion, `pattern...`."""

    pattern: Expr
    span: Span


class Opaque(Node):
    """Anything else. Its parts are still evaluated, and its value is unknown."""

    parts: tuple[Expr, ...]
    span: Span
    type: Type = UNKNOWN


# What a front end can state, where its language has no expression for it.

InputKind: TypeAlias = Literal[
    "input", "axis", "count", "stride", "thread", "derived", "flag", "constant", "bounded", "opaque", "buffer"
]


class Input(Node):
    """A new value each time that it is evaluated: a symbol of the solver's, or a pointer to a buffer of its own."""

    name: str
    kind: InputKind
    type: Type
    least: Expr | None
    most: Expr | None
    span: Span


class Fits(Node):
    """A value that has this type only if it fits, so that nothing is narrowed. Without a type, it never wraps."""

    operand: Expr
    type: Int | None
    span: Span
    is_guess: bool = False
    """Nothing shows that the value is this narrow."""


class OffsetOf(Node):
    """How many elements a pointer is from the start of its buffer."""

    pointer: Expr
    span: Span


class Fact(Node):
    """True wherever one of the inputs in `about` is used."""

    about: Expr
    condition: Expr
    span: Span


class Assume(Node):
    """True while `within` is evaluated, or else from here on, though the code does not test it."""

    condition: Expr
    within: Expr | None
    span: Span


class Usual(Node):
    """The operand's value. In ordinary workloads that, or its offset if it is a pointer, is at most `most`."""

    operand: Expr
    most: Expr
    span: Span


Expr: TypeAlias = (
    "Const | Builtin | Local | Global | This | Member | Index | Unary | Binary | Assign | Choice | Cast | Construct"
    " | Call | Launch | Lambda | SizeOf | Guard | Abort | Expand | Opaque"
    " | Input | Fits | OffsetOf | Fact | Assume | Usual"
)


# Statements. Blocks are flattened, since a slot names one variable.


class Variable(Node):
    """A local declaration, a parameter with its default, a field with its initialiser, or a global."""

    slot: int
    """Unique in its unit for locals and parameters, else -1. The arms of one macro may share a constant's."""
    name: str
    type: Type
    """As declared: `auto` stays `auto`."""
    init: Expr | None
    span: Span
    """The whole declaration, from its first specifier to the end of the initialiser."""
    storage: Literal["auto", "shared", "static", "pack", "constant"] = "auto"
    """`shared` for `__shared__`, `static` for whatever outlives a call (a `static`, `thread_local` or `extern` local,
    a global, a static member), `pack` for `Args... args`, `constant` for a `constexpr` local, static or not."""


class Unpack(Node):
    """A structured binding."""

    variables: tuple[Variable, ...]
    init: Expr


class Alias(Node):
    """`using` or `typedef`, in a function, a class or a namespace."""

    name: str
    type: Type
    span: Span
    template: tuple[TemplateParam, ...] = ()


class Eval(Node):
    expr: Expr


class If(Node):
    condition: Expr
    then: tuple[Stmt, ...]
    otherwise: tuple[Stmt, ...]
    span: Span


class Loop(Node):
    """`for`, `while` and `do`. The body of `do … while (0)` that never breaks stands in place of its loop."""

    init: tuple[Stmt, ...]
    condition: Expr | None
    step: Expr | None
    body: tuple[Stmt, ...]
    span: Span
    test_first: bool = True


class ForEach(Node):
    variable: Variable
    range: Expr
    body: tuple[Stmt, ...]
    span: Span


class Case(Node):
    """The statements after one or more labels, up to the next label. Without a `break` they fall through."""

    labels: tuple[Expr | None, ...]
    """None is `default`."""
    body: tuple[Stmt, ...]


class Switch(Node):
    value: Expr
    cases: tuple[Case, ...]
    span: Span


class Return(Node):
    value: Expr | None
    span: Span


class Jump(Node):
    kind: Literal["break", "continue", "goto"]
    span: Span
    label: str = ""
    """Where a `goto` leads. Empty for a computed one, which may lead to any label."""


class Label(Node):
    """Stands before the statement that it names."""

    name: str
    span: Span


class Try(Node):
    """A handler may start from any point of the body."""

    body: tuple[Stmt, ...]
    handlers: tuple[tuple[Stmt, ...], ...]
    span: Span


Stmt: TypeAlias = "Variable | Unpack | Alias | Eval | If | Loop | ForEach | Switch | Return | Jump | Label | Try"


# Declarations


class TemplateParam(Node):
    name: str
    type: Type | None = None
    """The type of a value parameter. None for a type parameter."""
    default: Type | Expr | None = None
    pack: bool = False


class Function(Node):
    name: str
    """Unqualified. A constructor has its class's name, an operator is `operator()`, and a lambda has no name."""
    scope: str
    """The enclosing namespaces and classes, joined by `::`."""
    kind: Literal["host", "device", "both", "kernel"]
    params: tuple[Variable, ...]
    result: Type
    body: tuple[Stmt, ...]
    """A constructor's member initialisers come first, as assignments to members of `This`."""
    span: Span
    template: tuple[TemplateParam, ...] = ()
    specializes: tuple[Type | Expr, ...] = ()
    """The arguments of an explicit specialisation."""
    launch_bounds: Expr | None = None
    internal: bool = False
    """Declared `static` outside a class, or in an anonymous namespace."""
    exported: bool = False
    """Neither internal nor of hidden visibility, and defined in a header, declared in a header that its file includes,
    `extern "C"`, or marked for export."""
    inline: bool = False
    """Each file that uses it compiles its own copy: it is `inline` or `constexpr`, or defined inside its class."""
    lost: tuple[Span, ...] = ()
    """The lines in it, or in its lambdas, where code was dropped or garbled."""
    inlined: tuple[Span, ...] = ()
    """The functions whose bodies the front end has copied into it."""


class Record(Node):
    """A class, struct or union. Nested and function-local ones are listed in their unit like the rest."""

    name: str
    scope: str
    fields: tuple[Variable, ...]
    methods: tuple[Function, ...]
    """Those with a body in this file, also if it stands outside the class."""
    span: Span
    aliases: tuple[Alias, ...] = ()
    bases: tuple[Type, ...] = ()
    template: tuple[TemplateParam, ...] = ()
    specializes: tuple[Type | Expr, ...] = ()
    """The argument pattern of a full or partial specialisation."""
    sealed: tuple[str, ...] = ()
    """The fields that only its constructors and methods can write: the const ones, and the private if no friend."""
    prototypes: tuple[str, ...] = ()
    """The names of the constructors, and of the methods that are not const, which it declares without a body."""
    results: tuple[tuple[str, Type], ...] = ()
    """The name and the result type of each method that it declares without a body."""


class Instantiation(Node):
    """An explicit instantiation of a function or class template, or one that a registration or an alias causes."""

    of: Global | Named
    """With all of its template arguments, also the deduced ones."""
    span: Span


class Census(NamedTuple):
    """How many launches, or uses of built-ins, stand in a file's active code, and the lines of those not in the IR."""

    seen: int = 0
    lost: tuple[int, ...] = ()


class Unit(Node):
    """What one file itself defines. What it includes is in the units of those files."""

    path: str
    functions: tuple[Function, ...] = ()
    """Definitions only. A method whose class is defined in another file is here too, with that class in `scope`."""
    records: tuple[Record, ...] = ()
    aliases: tuple[Alias, ...] = ()
    variables: tuple[Variable, ...] = ()
    instantiations: tuple[Instantiation, ...] = ()
    launches: Census = Census()
    builtins: Census = Census()
    skipped_targets: tuple[str, ...] = ()
    """`hip` or `cuda`, if the preprocessor skipped code that is written for that target."""
    includes: tuple[str, ...] = ()
    """Every project file that the parse read, directly or not."""
    lost: tuple[int, ...] = ()
    """The lines in functions where code was dropped or garbled, but for those that a census lists."""
    escaping: tuple[str, ...] = ()
    """The unqualified names that it registers, binds, stores or hands to unseen code. Not all need be functions."""
    unread: tuple[tuple[int, str], ...] = ()
    """The line of each `#if` over index code that was skipped, and a define that leads there."""
