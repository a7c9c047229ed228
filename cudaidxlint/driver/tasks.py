"""The work that the planner hands out. Importing this loads nothing heavy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from cudaidxlint.judge.outcomes import Outcome


class Outline(NamedTuple):
    """What the planner knows of one function or method."""

    key: int
    """Tells it from the others in its file."""
    name: str
    kind: Literal["host", "device", "both", "kernel"]
    calls: frozenset[str]
    """The unqualified names that it calls or instantiates. Those that it only mentions start with `&`."""
    acts: bool = False
    """It launches or allocates."""
    is_open: bool = False
    """It calls a variable or a model, so it may act though it names nothing of the project's."""
    needs_caller: bool = False
    """Its callers can tell something about its integers or its template arguments."""
    guards: bool = False
    """It, or a function of its file that it calls, may test a size against a limit."""
    local: bool = True
    """Only files that include its own can call it."""
    instance: str = ""
    """Set if all that it does is to instantiate a template. Those that are alike in index types have the same."""
    exported: bool = False
    """Code that we do not see can call it."""
    constants: tuple[int, ...] = ()
    """The values among the template arguments of `instance`."""
    escaping: tuple[str, ...] = ()
    """As in a unit. It is set on an outline that stands for the file as a whole."""
    owner: str = ""
    """The class template whose instantiations run it, if it is a method that acts."""


class Task(NamedTuple):
    """Execute some functions of one file, with everything that they call."""

    path: str
    keys: tuple[int, ...]
    leftovers: bool = False
    """Leave out each of the functions that an earlier one of this task reached."""
    mentioned: tuple[int, ...] = ()
    """The kernels among them that other code names, without our having followed it to a launch."""
    exposed: tuple[int, ...] = ()
    """Those that outside code can call. They are run even if reached."""
    stands_in: str = ""
    """The name of the reason for which calls of them were left out, if they are run only to cover those."""
    explains: str = ""
    """The file whose steps are wanted in words."""
    spent: tuple[tuple[str, str], ...] = ()
    """The kernels whose budget earlier rounds have used up, by file and name."""


class Backend(Protocol):
    """The project as the planner sees it. The calls that take many items run in parallel and are cached."""

    def outlines(self, paths: Sequence[str]) -> Mapping[str, Sequence[Outline]]:
        """`driver.outline.outline(unit, library)` of each file. A file that fails has none."""

    def mentions(self, name: str) -> Sequence[str]:
        """The project files in which this identifier stands. Sorted."""

    def definers(self, name: str) -> Sequence[str]:
        """As in `Sources`."""

    def includes(self, path: str, header: str) -> bool:
        """Whether a file includes another, directly or not."""

    def run(self, tasks: Sequence[Task]) -> Sequence[Outcome]:
        """`driver.analyse.run_task(task, sources, options)` of each task. A task that fails has no outcome."""
