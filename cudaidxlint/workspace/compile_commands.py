"""The preprocessor's flags for each file, from the settings and from a compilation database."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from cudaidxlint.errors import LintError
from cudaidxlint.source.text import decode, read_bytes
from cudaidxlint.workspace.listing import GPU_SUFFIXES
from cudaidxlint.workspace.roots import ancestors, is_within

NARROW_LONG = "__SIZEOF_LONG__=4"
EXACT_FLAGS = "__CUDAIDXLINT_EXACT_FLAGS__"
"""Is defined for a file whose own command is known, so that no other macro is assumed."""

_ROLES = {
    **dict.fromkeys(("--options-file", "-optf"), "@"),
    **dict.fromkeys(("--include-path", "--include-directory", "-iquote", "-I"), "I"),
    **dict.fromkeys(("--system-include", "-isystem", "-idirafter", "-external:I"), "isystem"),
    **dict.fromkeys(("--pre-include", "--include", "-include", "-imacros"), "include"),
    **dict.fromkeys(("--define-macro", "-D"), "D"),
    **dict.fromkeys(("--undefine-macro", "-U"), "U"),
    **dict.fromkeys(("--compiler-options", "-Xcompiler"), "host"),
}
_FLAG = re.compile(f"({'|'.join(_ROLES)}|@)=?(.*)", re.DOTALL)
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")


class Command(NamedTuple):
    """What a compiler is told about one file."""

    include_dirs: tuple[str, ...] = ()
    defines: tuple[str, ...] = ()
    forced: tuple[str, ...] = ()
    """The headers that it reads before the file."""
    outside: tuple[str, ...] = ()
    """The include folders that only a real compiler reads."""


class Flags(NamedTuple):
    common: Command
    by_place: Mapping[str, Command] = {}
    """The command of each file in the database, and for each folder above it that of one of its files."""

    def of(self, path: str) -> Command:
        """The folders of the other files come last, since a header has no command of its own."""
        if not self.by_place:
            return self.common
        return next((self.by_place[place] for place in ancestors(path) if place in self.by_place), self.common)


def with_database(given: Command, build_dir: str, root: str) -> Flags:
    """Keeps only the include folders of the project and of its build, since stubs stand in for all others."""
    path = build_dir if os.path.isfile(build_dir) else os.path.join(build_dir, "compile_commands.json")

    def is_own(place: str) -> bool:
        base = next((base for base in (os.path.dirname(path), root) if is_within(place, base)), None)
        return base is not None and not _INSTALLED.search(place, len(base))

    commands = dict(reversed(_read(path)))
    named = {place for command in commands.values() for place in (*command.include_dirs, *command.forced)}
    real = {place: os.path.realpath(place) for place in named}
    own = {place for place in named if is_own(place) or is_own(real[place])}
    ordered = sorted(commands, key=lambda file: (not file.endswith(GPU_SUFFIXES), file))
    everyones = tuple(dict.fromkeys(place for file in ordered for place in commands[file].include_dirs))
    completed = {}
    for command in {*commands.values(), Command()}:
        folders = (real[place] for place in (*command.include_dirs, *everyones) if place in own)
        completed[command] = Command(
            tuple(dict.fromkeys((*given.include_dirs, *folders))),
            (*command.defines, *given.defines),
            tuple(real[place] for place in command.forced if place in own),
            tuple(real[place] for place in command.include_dirs if place not in own),
        )
    by_place: dict[str, Command] = {}
    for file in ordered:
        command = completed[commands[file]]
        by_place[file] = command._replace(defines=(*command.defines, EXACT_FLAGS))
        for place in ancestors(os.path.dirname(file)):
            by_place.setdefault(place, command)
    return Flags(completed[Command()], by_place)


def _read(path: str) -> list[tuple[str, Command]]:
    import json

    try:
        with open(path, "rb") as file:
            entries = json.load(file)
        found = []
        for entry in entries:
            base = os.path.join(os.path.dirname(path), entry["directory"])
            words = entry.get("arguments") or _words(entry["command"])
            found.append((os.path.realpath(os.path.join(base, entry["file"])), _command(words, base)))
        return found
    except OSError as error:
        raise LintError(f"{path}: cannot read the file: {error.strerror}") from None
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise LintError(f"{path}: not a compilation database ({type(error).__name__}: {error})") from None


def _words(text: str) -> list[str]:
    import shlex

    return shlex.split(text if os.name == "posix" else text.replace("\\", "\\\\"))


def _command(words: Sequence[str], base: str) -> Command:
    lists: dict[str, list[str]] = {"I": [], "isystem": [], "include": []}
    defines: dict[str, str] = {}
    for role, value in _flags(words, base, ()):
        if role == "D":
            defines[re.split("[=(]", value)[0]] = value
        elif role == "U":
            defines.pop(value, None)
        else:
            lists[role] += value.split(",")
    folders = [os.path.abspath(os.path.join(base, folder)) for folder in lists["I"] + lists["isystem"]]
    sought = ((os.path.abspath(os.path.join(folder, name)) for folder in (base, *folders)) for name in lists["include"])
    forced = (next(filter(os.path.isfile, places), "") for places in sought)
    return Command(tuple(folders), tuple(defines.values()), tuple(filter(None, forced)))


def _flags(words: Sequence[str], base: str, reading: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    """Each flag's role and value, with those of the files of options in their places."""
    is_msvc = bool(words) and re.search(r"(?i)\bcl(\.exe)?$", words[0]) is not None
    rest = (re.sub("^/(?=[DIU]|external:I)", "-", word) if is_msvc else word for word in words)
    for word in rest:
        if not (found := _FLAG.fullmatch(word)):
            continue
        role, value = _ROLES.get(found[1], "@"), found[2] or next(rest, "")
        if role == "host":
            yield from _flags(_words(value.replace(",", " ")), base, reading)
        elif role == "@":
            for path in (os.path.realpath(os.path.join(base, name)) for name in value.split(",")):
                if path not in reading:
                    yield from _flags(_options(path), base, (*reading, path))
        elif value:
            yield role, value


def _options(path: str) -> list[str]:
    """A build writes its maps of C++ modules only as it runs, and they hold none of our flags."""
    try:
        return [] if path.endswith(".modmap") else _words(decode(read_bytes(path)))
    except LintError as error:
        raise LintError(f"{path}: {error} (the compilation database names it as a file of options)") from None
