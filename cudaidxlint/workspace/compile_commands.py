"""The `-I` and `-D` flags of a run, from the settings and from a compilation database."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cudaidxlint.errors import LintError
from cudaidxlint.workspace.listing import GPU_SUFFIXES
from cudaidxlint.workspace.roots import ancestors, is_within


class Flags(NamedTuple):
    include_dirs: tuple[str, ...]
    common: tuple[str, ...]
    by_place: Mapping[str, tuple[str, ...]] = {}
    """The defines of each file in the database, and for each folder above it those of one of its files."""

    def defines(self, path: str) -> tuple[str, ...]:
        nearest = (self.by_place[place] for place in ancestors(path) if place in self.by_place)
        return (*next(nearest, ()), *self.common) if self.by_place else self.common


def with_database(flags: Flags, build_dir: str, files: Sequence[str]) -> Flags:
    """Keeps only the include folders of the project and of its build, since stubs stand in for all others."""
    import json
    import shlex

    path = build_dir if os.path.isfile(build_dir) else os.path.join(build_dir, "compile_commands.json")
    folders: dict[str, None] = {}
    by_place: dict[str, tuple[str, ...]] = {}
    try:
        with open(path, "rb") as file:
            commands = json.load(file)
        for command in sorted(commands, key=lambda command: not command["file"].endswith(GPU_SUFFIXES)):
            base = os.path.join(os.path.dirname(path), command["directory"])
            words = command.get("arguments") or shlex.split(command["command"], posix=os.name == "posix")
            folders |= dict.fromkeys(os.path.join(base, folder) for folder in _values(words, "-I"))
            defines = tuple(_values(words, "-D"))
            for place in ancestors(os.path.realpath(os.path.join(base, command["file"]))):
                by_place.setdefault(place, defines)
        resolved = dict.fromkeys(map(os.path.realpath, folders))
    except OSError as error:
        raise LintError(f"{path}: cannot read the file: {error.strerror}") from None
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise LintError(f"{path}: not a compilation database ({type(error).__name__}: {error})") from None
    own = {above for folder in set(map(os.path.dirname, files)) for above in ancestors(folder)}
    kept = [folder for folder in resolved if folder in own or is_within(folder, os.path.dirname(path))]
    return Flags((*flags.include_dirs, *kept), flags.common, by_place)


def _values(words: Sequence[str], flag: str) -> Iterator[str]:
    for word, following in zip(words, [*words[1:], ""], strict=True):
        if word.startswith(flag) and (value := word[len(flag) :] or following):
            yield value
