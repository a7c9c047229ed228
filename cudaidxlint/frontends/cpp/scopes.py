"""What a name means at a place. The repair hides this from clang, so it is looked up here."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from cudaidxlint.frontends.cpp import libclang, prototypes
from cudaidxlint.frontends.cpp.editor import Declared, Prototype
from cudaidxlint.frontends.cpp.headers import Headers
from cudaidxlint.frontends.cpp.symbols import Symbols
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.integers import I64

_VALUE_LIKE = re.compile(r"k[A-Z_]\w*|[A-Z][A-Z\d_]{2,}(?<!_T)(?<!TYPE)|value|\w+_v|dynamic_extent")
_BUILTINS = frozenset({"threadIdx", "blockIdx", "blockDim", "gridDim"})
_SOURCE_FILES = (".cu", ".hip", ".c", ".cc", ".cpp", ".cxx")
_TYPE_KINDS = ("class", "alias")
_STAND_INS: dict[str, ir.Type] = {"__unknown": ir.UNKNOWN, "__auto": ir.AUTO, "__unpack": ir.AUTO}


class Part(NamedTuple):
    """One component of a qualified name."""

    name: str
    args: tuple[ir.Type | ir.Expr, ...] | None = None


class Scope:
    def __init__(self, headers: Headers, symbols: Symbols, read_type: Callable[[str, Scope], ir.Type]) -> None:
        self.path: tuple[str, ...] = ()
        """The enclosing namespaces and classes."""
        self.long_bits = symbols.long_bits
        self.slots = 0
        self.builtin_uses = 0
        self._headers = headers
        self._symbols = symbols
        self._read_type = read_type
        self._bound: dict[str, int | ir.Type] = {}
        """A variable's slot, -1 for a template's value parameter, or a type."""
        self._undo: list[tuple[str, int | ir.Type | None]] = []
        self._plain_types: dict[tuple[str, tuple[str, ...]], ir.Type] = {}
        self._shared: dict[object, int] = {}
        self._classes: dict[str, bool] = {}
        self._resolving: set[str] = set()
        self._namespaces = set[str]().union(*(draft.names.namespaces for draft in headers.drafts.values()))
        self._namespace_aliases = {k: v for d in headers.drafts.values() for k, v in d.names.namespace_aliases.items()}

    @contextmanager
    def nested(self, path: tuple[str, ...] | None = None) -> Iterator[None]:
        outer, depth = self.path, len(self._undo)
        self.path = outer if path is None else path
        yield
        self.path = outer
        while len(self._undo) > depth:
            name, meaning = self._undo.pop()
            if meaning is None:
                self._bound.pop(name, None)
            else:
                self._bound[name] = meaning

    def bind(self, name: str, meaning: int | ir.Type) -> None:
        self._undo.append((name, self._bound.get(name)))
        self._bound[name] = meaning

    def hide(self, name: str) -> None:
        self._undo.append((name, self._bound.pop(name, None)))

    def meanings(self) -> object:
        return self.path, tuple(self._bound.items())

    def declare(self, name: str, constant: ir.Span | None = None) -> int:
        """The arms of a dispatch macro each declare the same constant. With one slot for it, they can share code."""
        key = (name, constant[:3], self.meanings()) if constant and constant.macro else None
        if key is None or key not in self._shared:
            self._shared[key] = self.slots
            self.slots += 1
        self.bind(name, self._shared[key])
        return self._shared[key]

    def is_class(self, name: str) -> bool:
        if name not in self._classes:
            self._classes[name] = any(entry.kind == "class" for _, entry in self._headers.declared(name))
        return self._classes[name]

    def is_in_header(self, name: str, scope: str) -> bool:
        """Whether a header defines or declares a function. Of a method, it is enough that one defines its class."""
        if not self._headers.main.endswith(_SOURCE_FILES):
            return True
        owner = scope.rpartition(":")[2]
        is_method = self.is_class(owner)
        return any(
            path != self._headers.main and (entry.kind == "class" if is_method else "".join(entry.scope[-1:]) == owner)
            for path, entry in self._headers.declared(owner if is_method else name)
        )

    def is_hidden(self, name: str, scope: str) -> bool:
        """Whether a declaration of a function gives it hidden visibility."""
        owner = scope.rpartition(":")[2]
        return any(entry.hidden and "".join(entry.scope[-1:]) == owner for _, entry in self._headers.declared(name))

    def owners(self, callee: ir.Global) -> list[str]:
        """The namespaces that the project defines a function in, with "" for the global one, or else those written."""
        *written, name = callee.name.split("::")
        entries = self._entries([Part(each) for each in (*written, name)])
        if isinstance(callee.owner, ir.Named):
            return [callee.owner.name.rpartition(":")[2]]
        return [part for _, entry in entries if entry.defined for part in ("", *entry.scope)] or written

    def prototypes(self, owner: str) -> list[Prototype]:
        """Those of a class of the main file."""
        return self._headers.drafts[self._headers.main].names.prototypes.get(owner, [])

    def narrows(self, callee: ir.Global, count: int) -> tuple[tuple[int, ir.Int], ...]:
        entries = [] if callee.owner else self._entries([Part(name) for name in callee.name.split("::")])
        return prototypes.narrows([entry for _, entry in entries], count)

    def is_defined(self, callee: ir.Global) -> bool:
        return any(entry.defined for _, entry in self._entries([Part(name) for name in callee.name.split("::")]))

    def writes(self, callee: ir.Global | ir.Member, count: int) -> tuple[int, ...]:
        """A method is known by its name alone, as its object has no type here."""
        if isinstance(callee, ir.Global) and callee.owner is None:
            entries = self._entries([Part(name) for name in callee.name.split("::")])
        else:
            entries = [e for e in self._headers.declared(callee.name) if e[1].scope and self.is_class(e[1].scope[-1])]
        return prototypes.writes((entry for _, entry in entries), count, self.is_class) if entries else ()

    def names_type(self, parts: Sequence[Part], guess: bool = False) -> bool:
        """With `guess`, a name that nothing declares is judged by the usual conventions."""
        name = parts[-1].name
        if len(parts) == 1 and name in self._bound:
            return not isinstance(self._bound[name], int)
        entries = self._entries(parts) or (self._headers.declared(name) if guess else [])
        if entries:
            return any(entry.kind in _TYPE_KINDS for _, entry in entries)
        return guess and not _VALUE_LIKE.fullmatch(name)

    def _entries(self, parts: Sequence[Part]) -> list[tuple[str, Declared]]:
        """The declarations that a name may refer to."""
        entries = self._headers.declared(parts[-1].name)
        if not entries:
            return entries
        if len(parts) > 1:
            qualifier = self._namespace_aliases.get(parts[-2].name, parts[-2].name).rpartition(":")[2]
            return [e for e in entries if qualifier in e[1].scope or (qualifier == "std" and e[0][0] == "<")]
        return self._members(entries) or [e for e in entries if not (e[1].scope and self.is_class(e[1].scope[-1]))]

    def _members(self, entries: list[tuple[str, Declared]]) -> list[tuple[str, Declared]]:
        """Those that belong to an enclosing class or one of its bases."""
        classes = [name for name in reversed(self.path) if self.is_class(name)]
        for name in classes:
            if found := [entry for entry in entries if entry[1].scope[-1:] == (name,)]:
                return found
            classes += [base for base in self._headers.bases(name) if base not in classes]
        return []

    def _split(self, parts: Sequence[Part]) -> tuple[ir.Type | None, str]:
        """The type that owns a name, if any, and the name as the IR spells it."""
        for index in range(len(parts) - 1, 0, -1):
            qualifiers = parts[:index]
            if any(part.args is not None for part in qualifiers) or self._qualifies_as_type(qualifiers):
                owner = self.type(qualifiers)
                for part in parts[index:-1]:
                    owner = ir.Named(part.name, part.args or (), owner)
                return owner, parts[-1].name
        names = [part.name for part in parts]
        if len(names) > 1:
            names[0] = self._namespace_aliases.get(names[0], names[0])
        return None, "::".join(names)

    def _qualifies_as_type(self, parts: Sequence[Part]) -> bool:
        name = parts[-1].name
        return (name in self._bound or name not in self._namespaces) and self.names_type(parts)

    def type(self, parts: Sequence[Part]) -> ir.Type:
        name, args = parts[-1]
        if len(parts) == 1:
            meaning = self._bound.get(name) or _STAND_INS.get(name)
            if meaning is not None and not isinstance(meaning, int):
                return meaning._replace(args=args) if args and isinstance(meaning, ir.Named) else meaning
            if args is None and not self._resolving:
                if (name, self.path) not in self._plain_types:
                    self._plain_types[name, self.path] = self._declared_type(parts)
                return self._plain_types[name, self.path]
        return self._declared_type(parts)

    def _declared_type(self, parts: Sequence[Part]) -> ir.Type:
        name, args = parts[-1]
        owner, spelled = self._split(parts)
        if owner is not None:
            return ir.Named(name, args or (), owner)
        entries = [entry for entry in self._entries(parts) if entry[1].kind in _TYPE_KINDS]
        hidden = len(parts) == 1 and bool(self._members(entries))
        symbol = None if hidden or args else self._symbols.find(name, spelled.split("::")[:-1], self.path)
        if symbol and symbol.is_alias and name not in self._resolving:
            text = libclang.type_spelling(libclang.underlying_type(symbol.cursor))
            if not text.endswith("]"):
                return self._elsewhere(name, text, symbol.scope)
        homes = [path for path, entry in entries if path[0] != "<"]
        most = self._largest_enumerator(name, *entries[0]) if len(entries) == 1 else None
        return ir.Named(spelled, args or (), None, homes[-1] if homes else "", most)

    def _largest_enumerator(self, name: str, path: str, entry: Declared) -> int | None:
        """Of flags, all together. None for a class, and where a value is unknown or negative."""
        values = []
        for each in self._headers.drafts[path].names.enumerators.get(name, ()):
            symbol = self._symbols.find(each, [name], entry.scope) or self._symbols.find(each, [], entry.scope)
            constant = symbol.constant() if symbol and not symbol.is_alias else None
            values.append(int(constant[0]) if constant else -1)
        if not values or min(values) < 0:
            return None
        return sum(set(values)) if all(value & value - 1 == 0 for value in values) else max(values)

    def _elsewhere(self, name: str, text: str, path: tuple[str, ...]) -> ir.Type:
        """A type that is written in the declaration of a name, outside the present function."""
        here, self._bound, self.path = (self._bound, self.path), {}, path
        self._resolving.add(name)
        found = self._read_type(text, self)
        self._resolving.discard(name)
        self._bound, self.path = here
        return found

    def name(self, name: str, span: ir.Span) -> ir.Expr:
        slot = self._bound.get(name)
        if isinstance(slot, int):
            return ir.Local(slot, name, span) if slot >= 0 else ir.Global(name, span)
        return self.value((Part(name),), span)

    def value(self, parts: Sequence[Part], span: ir.Span) -> ir.Expr:
        name, args = parts[-1]
        if len(parts) == 1:
            if isinstance(self._bound.get(name), int):
                return self.name(name, span)
            if name in _BUILTINS:
                self.builtin_uses += 1
                return ir.Builtin(name, None, span)  # type: ignore[arg-type]
            if name in ("__this", "this"):
                return ir.This(span)
            if name == "__none":
                return ir.Opaque((), span, ir.VOID)
            if name in ("nullptr", "__no_address"):
                return ir.Cast(ir.Pointer(ir.VOID), ir.Const(0, I64, span), span)
        entries = self._entries(parts)
        members = self._members(entries) if len(parts) == 1 and entries else []
        if any(entry.kind in ("field", "method") for _, entry in members):
            return ir.Member(ir.This(span), name, span, args or ())
        owner, spelled = self._split(parts)
        if not members and args is None:
            qualifiers = [part.name for part in parts[:-1]] if owner else spelled.split("::")[:-1]
            symbol = self._symbols.find(name, qualifiers, self.path)
            if symbol and not symbol.is_alias and (constant := symbol.constant()):
                return ir.Const(*constant, span)
        homes = tuple(dict.fromkeys(path for path, _ in entries if path[0] != "<"))
        named = ir.Global(spelled, span, args or (), owner, homes, self._agreed(name, entries, "variable"))
        if args is not None and entries and all(entry.kind == "formula" for _, entry in entries):
            return ir.Call(named, (), span, self._agreed(name, entries, "formula"))
        return named

    def _agreed(self, name: str, entries: list[tuple[str, Declared]], kind: str) -> ir.Type:
        """The arithmetic type that all the declarations give, if they do."""
        first = entries[0][1] if entries else None
        if not first or not first.type or name in self._resolving:
            return ir.UNKNOWN
        if any(entry.kind != kind or entry.type != first.type for _, entry in entries):
            return ir.UNKNOWN
        found = self._elsewhere(name, first.type, first.scope)
        return found if isinstance(found, (ir.Int, ir.Float)) else ir.UNKNOWN

    def result(self, callee: ir.Global) -> ir.Type | None:
        """What a call gives, or None if it never returns."""
        parts = [Part(name) for name in callee.name.split("::")]
        entries = [] if callee.owner else self._entries(parts)
        if entries and all(entry.kind == "noreturn" for _, entry in entries):
            return None
        return self._agreed(parts[-1].name, entries, "function")

    def is_fatal(self, name: str) -> bool:
        """Whether it is a class whose destructor never returns, as in a logger's `Fatal().stream() << why;`."""
        *qualifiers, last = map(Part, name.split("::"))
        fatal = {entry.scope for _, entry in self._headers.declared("~" + last.name)}
        classes = [entry for _, entry in self._entries([*qualifiers, last]) if entry.kind == "class"] if fatal else []
        return bool(classes) and all(entry.scope in fatal for entry in classes)
