"""What the analysis needs from the project, and what it gives back. Importing this loads nothing heavy."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol, TypeAlias

from cudaidxlint.findings.model import Finding, Label, Location

if TYPE_CHECKING:
    from cudaidxlint.ir.nodes import Span, Unit
    from cudaidxlint.library import Library


class Fact(NamedTuple):
    """Something that the user knows: a variable, or a product of variables, compared with a number."""

    names: tuple[str, ...]
    op: Literal["<", "<=", "==", ">=", ">"]
    value: int
    offset: int = -1
    """The byte at which its comment starts. It then holds in the function around the comment, or else the next one."""


class Options(NamedTuple):
    library: Library
    targets: frozenset[str] = frozenset({"cuda"})
    strict: bool = False
    max_elements: int = 2**40
    facts: tuple[Fact, ...] = ()


class Sources(Protocol):
    """The project as one task sees it. A task's outcome depends only on the task, the options and these answers."""

    def unit(self, path: str) -> Unit | None:
        """A file's IR, lowered on demand. None if it cannot be read."""

    def models(self) -> Unit:
        """The IR of the library's C++ models."""

    def definers(self, name: str) -> Sequence[str]:
        """The project files that seem to define a function or class of this unqualified name. Sorted."""

    def facts(self, path: str) -> Sequence[Fact]:
        """The facts in a file's comments."""

    def locate(self, span: Span) -> Location:
        """With the span's absolute path."""

    def text(self, span: Span) -> str: ...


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
    """It, or a function of its file that it calls, may test a size against a 32-bit limit."""
    local: bool = True
    """Only files that include its own can call it."""
    instance: str = ""
    """Set if all that it does is to instantiate a template. Those that are alike in index types have the same."""


class Task(NamedTuple):
    """Execute some functions of one file, with everything that they call."""

    path: str
    keys: tuple[int, ...]
    leftovers: bool = False
    """Leave out each of the functions that an earlier one of this task reached."""
    mentioned: tuple[int, ...] = ()
    """The kernels among them that other code names, without our having followed it to a launch."""


Status: TypeAlias = Literal["proved", "undecided", "reported"]


class Candidate(NamedTuple):
    """A finding in one calling context. Those with the same cause are merged."""

    finding: Finding
    cause: tuple[str, int, str]
    remoteness: int
    files: frozenset[str]
    """The files that its chain touches."""


class Outcome(NamedTuple):
    candidates: tuple[Candidate, ...]
    operations: Mapping[str, Mapping[tuple[int, int], Status]]
    """The 32-bit index steps, by file and byte range."""
    reached: frozenset[tuple[str, int]]
    gaps: tuple[Label, ...]
    """The places at which the analysis ran out of its budget."""


class Backend(Protocol):
    """The project as the planner sees it. The calls that take many items run in parallel and are cached."""

    def outlines(self, paths: Sequence[str]) -> Mapping[str, Sequence[Outline]]:
        """`analysis.outline.outline(unit, library)` of each file. A file that fails has none."""

    def mentions(self, name: str) -> Sequence[str]:
        """The project files in which this identifier stands. Sorted."""

    def definers(self, name: str) -> Sequence[str]:
        """As in `Sources`."""

    def includes(self, path: str, header: str) -> bool:
        """Whether a file includes another, directly or not."""

    def run(self, tasks: Sequence[Task]) -> Sequence[Outcome]:
        """`checks.run.run_task(task, sources, options)` of each task. A task that fails has no outcome."""


class Result(NamedTuple):
    findings: tuple[Finding, ...]
    """Those whose chain touches a target, sorted by place. Paths are absolute."""
    operations: Mapping[Status, int]
    gaps: tuple[Label, ...]
