"""The command line."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Callable
from typing import Any, NoReturn

from cudaidxlint.errors import LintError
from cudaidxlint.report.formats import FORMATS
from cudaidxlint.version import __version__
from cudaidxlint.workspace.levels import LEVELS
from cudaidxlint.workspace.quantities import parse_memory, parse_size
from cudaidxlint.workspace.rules import rule_names, unknown

_USAGE = """cudaidxlint [OPTION...] [PATH...]
       cudaidxlint explain [RULE]
       cudaidxlint why FILE:LINE
       cudaidxlint server
       cudaidxlint validate [OPTION...] [CASE_FOLDER | PATH | FILE:LINE ...]"""
_EXITS = "Exit 0: clean, or only findings below --fail-on. 1: findings. 2: something could not be linted."


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise LintError(message)

    def parse(self, words: list[str]) -> argparse.Namespace:
        """Options may stand between paths, up to a `--`."""
        end = words.index("--") if "--" in words else len(words)
        arguments, strays = self.parse_known_intermixed_args(words[:end])
        if strays:
            raise LintError(unknown("option", strays[0].partition("=")[0], self._option_string_actions))
        arguments.paths += words[end + 1 :]
        return arguments


def lint_arguments(words: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="cudaidxlint", usage=_USAGE, description="Finds CUDA and HIP index-type bugs.", epilog=_EXITS)
    parser.add_argument("paths", nargs="*", metavar="PATH", help="files and folders (default: this folder)")
    parser.add_argument("--version", action="version", version=f"cudaidxlint {__version__}")
    add = parser.add_argument_group("report").add_argument
    add("--format", choices=FORMATS, default="text")
    add("--output", metavar="FILE", help="write the report here, not to stdout")
    add("--stats", action="store_true", help="print coverage, and list what was not analysed")
    add("--fail-on", choices=LEVELS, help="the lowest level that gives exit 1 (default: warning)")
    add("--min-level", choices=LEVELS, help="leave out the findings below this level")
    add("--sort", choices=["reach", "path"], help="reach: those that need the least memory first (default: path)")
    _add_analysis(parser)
    add = parser.add_argument_group("fixes").add_argument
    add("--fix", action="store_true", help="apply the safe fixes, and report what is left")
    add("--unsafe-fixes", action="store_true", help="with --fix or --diff: also the fixes that need a review")
    add("--diff", action="store_true", help="print the fixes as a patch, and change nothing")
    add = parser.add_argument_group("old findings").add_argument
    add("--baseline", type=os.path.realpath, metavar="FILE", help="leave out the findings that this file records")
    add("--write-baseline", type=os.path.realpath, metavar="FILE", help="record today's findings")
    add("--changed-since", metavar="REV", help="only the findings that are new since a git revision")
    arguments = parser.parse(words)
    for word in arguments.paths[:1]:
        if word in ("explain", "server", "validate", "why") and not os.path.exists(word):
            parser.error(f"`{word}` must come before the options")
    _check_combinations(arguments)
    return arguments


def _add_analysis(parser: _Parser) -> None:
    """The options of every command that analyses code."""
    add = parser.add_argument_group("your sizes, written as 2^33, 8G, 80GB or 1e10").add_argument
    add("--max-elements", type=_size(parse_size), metavar="N", help="no size or buffer is larger (default: 2^40)")
    add("--device-memory", type=_size(parse_memory), metavar="SIZE", help="what needs more is a note (default: 192GB)")
    add = parser.add_argument_group("rules").add_argument
    add("--target", action="append", choices=["cuda", "hip"], dest="targets", help="may be given twice (default: cuda)")
    add("--strict", action="store_true", default=None, help="also list undecided steps and every narrowed built-in")
    add("--select", action="extend", type=rule_list, metavar="RULES", help="only these rules, separated by commas")
    add("--ignore", action="extend", type=rule_list, metavar="RULES", help="not these rules")
    add = parser.add_argument_group("project").add_argument
    add("-I", action="append", type=_folder, dest="include_dirs", metavar="DIR", help="search here for headers first")
    add("-D", action="append", type=_define, dest="defines", metavar="NAME[=VALUE]", help="define a macro")
    add(
        "-p",
        type=os.path.realpath,
        dest="build_dir",
        metavar="BUILD_DIR",
        help="take -I and -D from its compile_commands.json",
    )
    add("--config", metavar="FILE", help="use these settings, and look for no others")
    add("--jobs", type=_positive, metavar="N", help="worker processes (default: one a core)")
    add("--no-cache", action="store_true", help="neither read nor write the cache")


def _check_combinations(arguments: argparse.Namespace) -> None:
    if arguments.unsafe_fixes and not (arguments.fix or arguments.diff):
        raise LintError("--unsafe-fixes needs --fix or --diff")
    if arguments.write_baseline and (arguments.diff or arguments.changed_since is not None):
        raise LintError("--write-baseline cannot be used with --diff or --changed-since")
    if arguments.diff and arguments.format != "text":
        raise LintError("--diff prints a patch, so it cannot be used with --format")


def overrides(arguments: argparse.Namespace) -> dict[str, Any]:
    """The options that are also settings."""
    given = vars(arguments)
    names: tuple[str, ...]
    names = ("select", "ignore", "fail_on", "strict", "baseline", "targets", "include_dirs", "defines", "build_dir")
    names += ("max_elements", "device_memory", "min_level", "sort")
    values = {name: tuple(value) if isinstance(value := given.get(name), list) else value for name in names}
    chosen = {name: value for name, value in values.items() if value is not None}
    return {**chosen, "baseline": None, "min_level": "note"} if given.get("write_baseline") else chosen


def analysis_options(arguments: argparse.Namespace) -> list[str]:
    """The words with which another run sees the code as this one does."""
    given = {
        "--target": arguments.targets,
        "-I": [os.path.relpath(folder) for folder in arguments.include_dirs or ()],
        "-D": arguments.defines,
        "-p": [arguments.build_dir and os.path.relpath(arguments.build_dir)],
        "--config": [arguments.config],
        "--max-elements": [arguments.max_elements],
        "--device-memory": [arguments.device_memory and f"{arguments.device_memory}B"],
    }
    return [word for flag, values in given.items() for value in values or () if value for word in (flag, str(value))]


def explain_arguments(words: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="cudaidxlint explain", description="Describes a rule, or lists them all.")
    parser.add_argument("rule", nargs="?", type=rule_name, metavar="RULE")
    return parser.parse_args(words)


def why_arguments(words: list[str]) -> argparse.Namespace:
    description = "Prints the verdict on each 32-bit step of a line, and the facts and assumptions that it rests on."
    parser = _Parser(prog="cudaidxlint why", description=description)
    parser.add_argument("place", type=_place, metavar="FILE:LINE")
    _add_analysis(parser)
    return parser.parse_args(words)


def _place(text: str) -> tuple[str, int]:
    """A column may follow, as it does in a report."""
    if not (match := re.fullmatch(r"(.+?):([1-9][0-9]{0,8})(:[0-9]+)?:?", text)):
        raise argparse.ArgumentTypeError(f"{text!r} is not FILE:LINE")
    return match[1], int(match[2])


def server_arguments(words: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="cudaidxlint server", description="Speaks the Language Server Protocol on stdin and stdout.")
    parser.add_argument("--stdio", action="store_true", help="has no effect, but some editors pass it")
    parser.add_argument("--min-level", choices=LEVELS, help="leave out the findings below this level")
    _add_analysis(parser)
    return parser.parse_args(words)


def validate_arguments(words: list[str]) -> argparse.Namespace:
    description = "Reproduces bugs on a GPU and confirms their fixes. Unlike linting, this runs the code."
    parser = _Parser(prog="cudaidxlint validate", description=description)
    add = parser.add_argument
    add("paths", nargs="*", metavar="CASE_FOLDER|PATH|FILE:LINE", help="default: the shipped cases")
    add("--compile-only", action="store_true", help="compile, but run nothing; needs no GPU")
    add("--keep", metavar="DIR", help="leave a case and a stand-alone reproducer for each finding here")
    add("--whole-files", action="store_true", help="compile each file whole, and not only what its kernels use")
    add("--format", choices=FORMATS, default="text")
    add("--output", metavar="FILE", help="write the results here, not to stdout")
    add("--min-level", choices=LEVELS, help="leave out the findings below this level")
    _add_analysis(parser)
    return parser.parse(words)


def rule_name(name: str) -> str:
    if name not in rule_names():
        raise LintError(unknown("rule", name, rule_names()))
    return name


def rule_list(text: str) -> list[str]:
    return [rule_name(name) for name in text.replace(",", " ").split() or [""]]


def _folder(path: str) -> str:
    if not os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"{path} is not a folder")
    return os.path.realpath(path)


def _define(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z_]\w*([=(].*)?", text):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME or NAME=VALUE")
    return text


def _size(parse: Callable[[str], int]) -> Callable[[str], int]:
    def read(text: str) -> int:
        try:
            return parse(text)
        except LintError as error:
            raise argparse.ArgumentTypeError(error) from None

    return read


def _positive(text: str) -> int:
    if not (text.isdecimal() and len(text) < 6 and int(text) > 0):
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number of processes")
    return int(text)
