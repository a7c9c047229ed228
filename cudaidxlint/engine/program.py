"""Links units: finds the definitions that a name in one file may refer to."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from cudaidxlint.ir.nodes import Function, Global, Named, Record, Unit
from cudaidxlint.limits import MOST_DEFINERS
from cudaidxlint.workspace.inputs import Sources, Table

MODELS = "<models>"
_HEADERS = (".h", ".hpp", ".cuh", ".inl", ".inc")
_COMMON_LENGTH = 12
"""Two libraries may well give a helper the same name if it is no longer than this."""

T = TypeVar("T")


def last_name(name: str) -> str:
    return name.rpartition("::")[2]


def holder_of(name: Global) -> str:
    """The class or namespace that qualifies a name."""
    return last_name(name.owner.name if isinstance(name.owner, Named) else name.name.rpartition("::")[0])


def owners_of(name: Global) -> list[str]:
    """The namespaces and classes that are written before a name."""
    return [holder_of(name)] if name.owner else name.name.split("::")[:-1]


def functions_of(unit: Unit) -> list[Function]:
    return [*unit.functions, *(method for record in unit.records for method in record.methods)]


class Program:
    def __init__(self, sources: Sources, modelled: frozenset[str]) -> None:
        self.sources = sources
        self._modelled = modelled
        self._tables: dict[str, Table] = {}
        self.costs: Counter[tuple[str, str]] = Counter()
        """The work that the finished executions have spent on each large kernel, by its file and name."""
        self._found: dict[object, Any] = {}
        self._derived: dict[tuple[int, object], tuple[object, Any]] = {}

    def derived(self, node: T, compute: Callable[[T], Any]) -> Any:
        """Something computed from a node's syntax alone, once."""
        key = (id(node), compute)
        known = self._derived.get(key)
        if known is None:
            known = self._derived[key] = (node, compute(node))
        return known[1]

    def find(self, kind: type[T], name: str, homes: Sequence[str], user: str) -> tuple[T, ...]:
        """Definitions from the nearest place that has any: the user's file and the homes, its headers, the project."""
        key = (kind, name, tuple(homes), user)
        if key not in self._found:
            self._found[key] = next(filter(None, self._places(kind, name, homes, user)), ())
        found: tuple[T, ...] = self._found[key]
        return found

    def _places(self, kind: type[Any], name: str, homes: Sequence[str], user: str) -> Iterator[tuple[Any, ...]]:
        simple = last_name(name)
        if name.startswith("std::"):
            yield self._models(kind, name, (), user) if simple in self._modelled else ()
            return
        qualifier = last_name(name.rpartition("::")[0])

        def within(paths: Sequence[str]) -> tuple[Any, ...]:
            found = [item for path in paths for item in self._table(path).find(simple) if type(item) is kind]
            if kind is Function and qualifier:
                found = [item for item in found if qualifier in item.scope.split("::")]  # type: ignore[union-attr]
            return tuple(found)

        near = within(list(dict.fromkeys([user, *homes])) if user else homes)
        yield near
        if kind in (Function, Record) and user != MODELS:
            definers = self.sources.definers(simple)
            included = self._table(user).includes if user else frozenset()
            yield within([path for path in definers if path in included][:MOST_DEFINERS])
            if kind is Record and user.endswith(_HEADERS):
                # A header may lean on what its includer defined before it.
                yield within(self._includers(user, definers)[:1])
            if kind is Function and (homes or simple not in self._modelled):
                nearest = sorted(definers, key=lambda path: -_shared_prefix(path, user))
                for path in nearest[:MOST_DEFINERS] if homes or len(definers) <= 2 else ():
                    # Far away, it is more likely another backend's function of the same name.
                    if homes or os.path.dirname(user).startswith(os.path.dirname(os.path.dirname(path))):
                        yield tuple(item for item in within([path]) if not item.internal)
        if simple in self._modelled:
            yield self._models(kind, name, homes, user)

    def _models(self, kind: type[Any], name: str, homes: Sequence[str], user: str) -> tuple[Any, ...]:
        """Those in the namespaces that are written. A bare name means those whose library the user's file names."""
        *written, simple = name.split("::")
        found: list[Any] = [item for item in self._table(MODELS).find(simple) if type(item) is kind]
        if kind not in (Function, Record):
            return tuple(found)
        if written or user == MODELS or not user:
            return tuple(item for item in found if not item.scope or set(written) <= set(item.scope.split("::")))
        named = [item for item in found if not item.scope or self.sources.spells(user, item.scope.partition(":")[0])]
        general = [item for item in found if not homes and (item.template or len(simple) > _COMMON_LENGTH)]
        return tuple(named or general)

    def methods(self, record: Record, name: str) -> tuple[Function, ...]:
        """Also those defined outside the class, in its own file or in another."""
        own = tuple(method for method in record.methods if method.name == name)
        if own or record.span.path == MODELS or name.startswith("operator"):
            return own
        return self.find(Function, f"{record.name}::{name}", (), record.span.path)

    def constructors(self, record: Record, *, anywhere: bool) -> tuple[Function, ...]:
        """With `anywhere`, also those defined in another file, without which a class would pass for an aggregate."""
        own = tuple(method for method in record.methods if method.name == record.name)
        if own or not anywhere or record.span.path == MODELS:
            return own
        return self.find(Function, f"{record.name}::{record.name}", (record.span.path,), record.span.path)

    def modelled_method(self, name: str) -> tuple[Function, ...]:
        found = self._table(MODELS).find(name) if name in self._modelled else ()
        return tuple(item for item in found if type(item) is Function and item.scope == "method_of")

    def is_modelled(self, name: str) -> bool:
        return name in self._modelled

    def beside(self, record: Record, name: str) -> tuple[Function, ...]:
        """The functions of a name in the file of a class."""
        return tuple(item for item in self._table(record.span.path).find(name) if type(item) is Function)

    def nested(self, record: Record, name: str) -> list[Record]:
        found = self._table(record.span.path).find(name)
        start, end = record.span[1:3]
        return [item for item in found if type(item) is Record and start < item.span.start and item.span.end <= end]

    def end_of_previous(self, function: Function) -> int:
        """The byte at which the function before this one ends."""
        unit = self.sources.unit(function.span.path)
        ends = (other.span.end for other in functions_of(unit)) if unit else ()
        return max((end for end in ends if end <= function.span.start), default=0)

    def _includers(self, header: str, candidates: Sequence[str]) -> list[str]:
        near = [path for path in candidates if os.path.dirname(path) == os.path.dirname(header)][:MOST_DEFINERS]
        return [path for path in near if header in self._table(path).includes]

    def _table(self, path: str) -> Table:
        if path not in self._tables:
            self._tables[path] = self.sources.table(path)
        return self._tables[path]


def _shared_prefix(a: str, b: str) -> int:
    return next((at for at, (x, y) in enumerate(zip(a, b, strict=False)) if x != y), len(a))
