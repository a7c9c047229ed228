"""What an analysis is given: its options, and its view of the project."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from cudaidxlint.source.places import Location

if TYPE_CHECKING:
    from cudaidxlint.ir.changes import Definition
    from cudaidxlint.ir.nodes import Span, Unit
    from cudaidxlint.workspace.library import Library
from cudaidxlint.workspace.facts import Fact
from cudaidxlint.workspace.quantities import DEVICE_MEMORY


class Options(NamedTuple):
    library: Library
    targets: frozenset[str] = frozenset({"cuda"})
    strict: bool = False
    max_elements: int = 2**40
    facts: tuple[Fact, ...] = ()
    device_memory: int = DEVICE_MEMORY
    keeps_traces: bool = False
    """For the validator: each candidate keeps its site, and the trace has more in it."""


class Table(NamedTuple):
    """What one file defines."""

    find: Callable[[str], Sequence[Definition]]
    """By unqualified name."""
    includes: frozenset[str]


class Sources(Protocol):
    """The project as one task sees it. A task's outcome depends only on the task, the options and these answers."""

    def unit(self, path: str) -> Unit | None:
        """A file's IR, lowered on demand. None if it cannot be read."""

    def table(self, path: str) -> Table:
        """Unlike `unit`, it ties the task only to the names that are sought. `<models>` has the library's models."""

    def spells(self, path: str, word: str) -> bool:
        """Whether a file has a word in its code, or as a folder in an `#include`."""

    def definers(self, name: str) -> Sequence[str]:
        """The project files that seem to define a function or class of this unqualified name. Sorted."""

    def facts(self, path: str) -> Sequence[Fact]:
        """The facts in a file's comments."""

    def locate(self, span: Span) -> Location:
        """With the span's absolute path."""

    def text(self, span: Span) -> str: ...
