"""A project's settings, with the command line's laid over them."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, Literal, NamedTuple

from cudaidxlint.workspace.compile_commands import NARROW_LONG
from cudaidxlint.workspace.facts import Fact
from cudaidxlint.workspace.levels import Level
from cudaidxlint.workspace.library import Library
from cudaidxlint.workspace.quantities import DEVICE_MEMORY
from cudaidxlint.workspace.roots import is_within
from cudaidxlint.workspace.units import Target


class Settings(NamedTuple):
    """A field is the key of the same name, with its paths made absolute."""

    library: Library
    path: str = ""
    """The settings file, if there is one."""
    select: tuple[str, ...] | None = None
    ignore: tuple[str, ...] = ()
    levels: Mapping[str, Level] = {}
    fail_on: Level = "warning"
    strict: bool = False
    exclude: tuple[str, ...] = ()
    per_path_ignores: Mapping[str, Sequence[str]] = {}
    baseline: str | None = None
    targets: tuple[Target, ...] = ("cuda",)
    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    build_dir: str | None = None
    max_elements: int = 2**40
    device_memory: int = DEVICE_MEMORY
    min_level: Level = "note"
    sort: Literal["path", "reach"] = "path"
    assume: tuple[Fact, ...] = ()
    timeout: int = 60
    long_bits: Literal[32, 64] = 64

    @property
    def macros(self) -> tuple[str, ...]:
        """The defines, and those by which a compiler tells its data model."""
        return (NARROW_LONG, *self.defines) if self.long_bits == 32 else self.defines

    def overridden(self, overrides: Mapping[str, Any]) -> Settings:
        """Ignored rules, include folders and defines add to ours. Other values replace them."""
        changed = self._replace(**overrides)
        kept = tuple(rule for rule in self.ignore if rule not in overrides.get("select", ()))
        return changed._replace(
            ignore=(*kept, *overrides.get("ignore", ())),
            include_dirs=(*overrides.get("include_dirs", ()), *self.include_dirs),
            defines=(*self.defines, *overrides.get("defines", ())),
        )

    def for_analysis(self) -> Settings:
        """Without the choices that only arrange the report, so that changing one keeps the cache."""
        return self._replace(fail_on="warning", min_level="note", sort="path", baseline=None)

    def excludes(self, path: str) -> bool:
        return bool(self.exclude) and self._matches(self.exclude, path)

    def enables(self, rule: str, path: str) -> bool:
        if rule in self.ignore or (self.select is not None and rule not in self.select):
            return False
        ignored = (pattern for pattern, rules in self.per_path_ignores.items() if rule in rules)
        return not self.excludes(path) and not any(self._matches((pattern,), path) for pattern in ignored)

    def _matches(self, patterns: tuple[str, ...], path: str) -> bool:
        folder = os.path.dirname(self.path)
        # Settings that were named with --config need not stand above the file.
        base = folder if is_within(path, folder) else os.getcwd()
        return matcher(patterns)(path[len(base) :] if is_within(path, base) else path)


@cache
def matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(
        pattern.removeprefix(".") if pattern[:2] == "./" else pattern for pattern in patterns
    ).match_file
