"""What the fixes need from the project. All paths are absolute."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from cudaidxlint.findings.model import Finding
from cudaidxlint.workspace.problems import Problem

if TYPE_CHECKING:
    from cudaidxlint.ir.nodes import Unit


class Workspace(Protocol):
    def read(self, path: str) -> bytes:
        """The bytes to which the findings refer. Raises `LintError`."""

    def unit(self, path: str, overlay: Mapping[str, bytes] | None = None) -> Unit | None:
        """A file's IR, with some files' contents replaced. None if it cannot be lowered."""

    def lint(self, paths: Sequence[str], overlay: Mapping[str, bytes]) -> tuple[list[Finding], list[Problem]]:
        """Analyses files with some files' contents replaced, in parallel and through the cache.

        Gives every finding whose chain touches one of the paths, before any is suppressed or deselected, and the
        files, launches and built-ins that were lost.
        """

    def mentions(self, name: str) -> Sequence[str]:
        """The project's files that have a word, whether they are being linted or not."""

    def is_c(self, path: str) -> bool:
        """Whether it is a C file, or one of the project's C files includes it."""

    def includes(self, path: str, header: str) -> bool:
        """Directly or not."""

    def is_included(self, path: str) -> bool:
        """Whether another of the project's files has an `#include` of its name."""
