"""Read and check `case.toml`."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping
from pathlib import Path
from typing import Any

import tomli

from cudaidxlint.errors import LintError
from cudaidxlint.validator.arithmetic import evaluate
from cudaidxlint.validator.case import (
    ABOVE,
    BAD,
    BELOW,
    ELEMENTS,
    FIXED,
    GUARD,
    Buffer,
    Build,
    Case,
    Formula,
    Host,
    Kernel,
    Launcher,
    Threshold,
    WrongFix,
)
from cudaidxlint.workspace.rules import rule_names, unknown

VERSION = 1
RESERVED = frozenset({"i", "noise"})

_NEAR = 0.01
"""How far from the threshold, as a share of it, a size still counts as just below or just above."""
_GRID_LIMITS, _BLOCK_LIMITS = (2**31 - 1, 65535, 65535), (1024, 1024, 64)
_FORMULA, _NUMBER = (str, int), (int, float)
_KINDS = {
    bool: "true or false",
    str: "a string",
    int: "an integer",
    float: "a number",
    list: "an array",
    dict: "a table",
}


class _Table:
    """A TOML table that has only the given keys."""

    def __init__(self, data: Any, where: str, keys: str) -> None:
        if not isinstance(data, dict):
            raise ValueError(f"{where} must be a table")
        self.data, self.prefix = data, where and f"{where}."
        for key in data:
            _one_of(key, keys.split(), f"{where} key".strip())

    def get(self, key: str, kinds: tuple[type, ...], default: Any = None) -> Any:
        if key not in self.data and default is None:
            raise ValueError(f"{self.prefix}{key} is missing")
        return _typed(self.data.get(key, default), kinds, self.prefix + key)

    def array(self, key: str, kinds: tuple[type, ...], default: Any = None) -> tuple[Any, ...]:
        return tuple(_typed(item, kinds, f"each of {self.prefix}{key}") for item in self.get(key, (list,), default))


def _typed(value: Any, kinds: tuple[type, ...], where: str) -> Any:
    if type(value) not in kinds:
        raise ValueError(f"{where} must be {' or '.join(_KINDS[kind] for kind in kinds)}")
    return value


def _one_of(name: str, valid: Collection[str], what: str) -> str:
    if name not in valid:
        raise ValueError(unknown(what, name, valid))
    return name


def load_case(folder: Path) -> Case:
    path = folder / "case.toml"
    try:
        case = read_case(tomli.loads(path.read_text(encoding="utf-8-sig")), folder, (folder / FIXED).exists())
        _check_files(case)
    except OSError as error:
        raise LintError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise LintError(f"{path}: not UTF-8") from None
    except ValueError as error:
        raise LintError(f"{path}: {error}") from None
    return case


def read_case(data: dict[str, Any], folder: Path, has_fix: bool) -> Case:
    """Raises ValueError with the cause."""
    case = _case(data, folder, has_fix)
    _check_names(case)
    for size, values in case.sizes.items():
        _check_size(case, size, values)
    return case


def _case(data: dict[str, Any], folder: Path, has_fix: bool) -> Case:
    if data.get("version") != VERSION:
        raise ValueError(f"version must be {VERSION}, the only one that this release reads")
    keys = "version title rule target reference tolerance refuses fold spare build threshold sizes buffers wrong"
    readers: Mapping[str, Callable[[Any], Kernel | Launcher | Host]] = {
        "kernel": _kernel,
        "launcher": _launcher,
        "host": _host,
    }
    top = _Table(data, "", " ".join([keys, *readers]))
    entries = [read(data[key]) for key, read in readers.items() if key in data]
    if len(entries) != 1:
        raise ValueError("give either [kernel] or [launcher], or else [host]")
    sizes = _sizes(top.get("sizes", (dict,)))
    wrong = [_Table(row, "wrong", "file title") for row in top.array("wrong", (dict,), [])]
    case = Case(
        folder=folder,
        title=top.get("title", (str,), ""),
        rule=_one_of(top.get("rule", (str,)), rule_names(), "rule"),
        target=_one_of(top.get("target", (str,), "cuda"), ("cuda", "hip"), "target"),
        entry=entries[0],
        sizes=sizes,
        buffers=tuple(_buffer(name, row) for name, row in top.get("buffers", (dict,), {}).items()),
        threshold=_threshold(data["threshold"]) if "threshold" in data else None,
        reference=top.get("reference", (str,), ""),
        tolerance=top.get("tolerance", _NUMBER, 0),
        refuses=frozenset(_one_of(size, list(sizes)[1:], "size") for size in top.array("refuses", (str,), [])),
        wrong=tuple(WrongFix(row.get("file", (str,)), row.get("title", (str,), "")) for row in wrong),
        has_fix=has_fix,
        build=_build(data["build"]) if "build" in data else None,
        fold=top.get("fold", (bool,), False),
        spare=top.get("spare", (bool,), False),
    )
    if case.reference and any(buffer.expect for buffer in case.buffers):
        raise ValueError("give either `reference` or `expect`")
    if not case.knows_output and (case.threshold or case.wrong or has_fix):
        raise ValueError(
            "a fix needs something to be compared with: give the output buffers `expect`, or a `reference`"
        )
    if not 0 <= case.tolerance < 1:
        raise ValueError("tolerance must be at least 0 and below 1")
    if isinstance(case.entry, Kernel) and (case.refuses or case.target == "hip"):
        raise ValueError('`refuses` and target = "hip" are about host code, so they need [launcher]')
    return case


def _kernel(data: Any) -> Kernel:
    table = _Table(data, "kernel", "name arguments grid block shared loop-limit")
    arguments = table.array("arguments", (str, dict))
    for fields in arguments:
        for name, value in fields.items() if isinstance(fields, dict) else ():
            _typed(value, (str,), f"the field {name} in kernel.arguments")
    kernel = Kernel(
        table.get("name", (str,)),
        arguments,
        table.array("grid", _FORMULA),
        table.array("block", _FORMULA),
        table.get("shared", _FORMULA, 0),
        table.get("loop-limit", _NUMBER, 0),
    )
    if not 0 <= kernel.loop_limit <= 20:
        raise ValueError("kernel.loop-limit must be between 0 and 20 seconds")
    return kernel


def _launcher(data: Any) -> Launcher:
    table = _Table(data, "launcher", "name arguments")
    return Launcher(table.get("name", (str,)), table.array("arguments", (str,)))


def _host(data: Any) -> Host:
    table = _Table(data, "host", "name arguments expect limit")
    if ("expect" in data) == ("limit" in data):
        raise ValueError("give either host.expect or host.limit")
    most = table.get("expect" if "expect" in data else "limit", _FORMULA)
    return Host(table.get("name", (str,)), table.array("arguments", (str,)), data.get("expect", 1), most)


def _build(data: Any) -> Build:
    table = _Table(data, "build", "include define")
    return Build(table.array("include", (str,), []), table.array("define", (str,), []))


def _threshold(data: Any) -> Threshold:
    table = _Table(data, "threshold", "quantity value witness-factor")
    return Threshold(
        table.get("quantity", (str,)), table.get("value", _FORMULA), table.get("witness-factor", _NUMBER, 2)
    )


def _buffer(name: str, data: Any) -> Buffer:
    table = _Table(data, f"buffers.{name}", "type length guard fill expect")
    return Buffer(
        name,
        ELEMENTS[_one_of(table.get("type", (str,)), ELEMENTS, "type")],
        table.get("length", _FORMULA),
        table.get("guard", _FORMULA, GUARD),
        table.get("fill", (str,), ""),
        table.get("expect", (str,), ""),
    )


def _sizes(data: dict[str, Any]) -> dict[str, dict[str, int]]:
    sizes: dict[str, dict[str, int]] = {}
    for size in dict.fromkeys([BELOW, ABOVE, *data]):
        if size not in data:
            raise ValueError(f"sizes.{size} is missing")
        values: dict[str, int] = {}
        for name, formula in _typed(data[size], (dict,), f"sizes.{size}").items():
            where = f"sizes.{size}.{name}"
            values[name] = _within(_typed(formula, _FORMULA, where), values, where, -(2**63), 2**63 - 1)
        names = sizes.get(BELOW, values)
        if values.keys() != names.keys():
            raise ValueError(f"sizes.{size} must have the same names as sizes.{BELOW}")
        sizes[size] = {name: values[name] for name in names}
    return sizes


def _within(formula: Formula, values: Mapping[str, int], where: str, least: int, most: int) -> int:
    try:
        value = evaluate(formula, values)
    except ValueError as error:
        raise ValueError(f"{where}: {error}") from None
    if not least <= value <= most:
        raise ValueError(f"{where} is {value}, but must be from {least} to {most}")
    return value


def _check_files(case: Case) -> None:
    wrong = [fix.file for fix in case.wrong]
    if len({BAD, FIXED, *wrong}) < len(wrong) + 2:
        raise ValueError("each wrong fix needs a file of its own")
    for name in filter(None, [BAD, case.reference, FIXED if case.threshold else "", *wrong]):
        if Path(name).name != name or not (case.folder / name).is_file():
            raise ValueError(f"the folder has no file {name}")


def _check_names(case: Case) -> None:
    names = [*case.sizes[BELOW], *(buffer.name for buffer in case.buffers)]
    for name in names:
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or name in RESERVED:
            raise ValueError(f"{name!r} cannot name a size or a buffer")
        if names.count(name) > 1:
            raise ValueError(f"{name} names both a size and a buffer")


def _check_size(case: Case, size: str, values: Mapping[str, int]) -> None:
    for buffer in case.buffers:
        _within(buffer.length, values, f"buffers.{buffer.name}.length at {size}", 0, 2**60)
        _within(buffer.guard, values, f"buffers.{buffer.name}.guard at {size}", 0, 2**60)
    if isinstance(case.entry, Kernel):
        # CuPy would cut an extent to 32 bits without a word.
        for key, extents, limits in (
            ("grid", case.entry.grid, _GRID_LIMITS),
            ("block", case.entry.block, _BLOCK_LIMITS),
        ):
            if not 1 <= len(extents) <= 3:
                raise ValueError(f"kernel.{key} must have one to three extents")
            for extent, limit, axis in zip(extents, limits, "xyz", strict=False):
                _within(extent, values, f"kernel.{key} {axis} at {size}", 1, limit)
        _within(case.entry.shared, values, f"kernel.shared at {size}", -1, 2**20)
    if isinstance(case.entry, Host):
        _within(case.entry.most, values, f"the right result of [host] at {size}", -(2**63), 2**63 - 1)
    if case.threshold and size in (BELOW, ABOVE):
        value = _within(case.threshold.value, values, "threshold.value", 1, 2**63)
        margin = int(value * _NEAR) + 1
        least, most = (value - margin, value - 1) if size == BELOW else (value, value + margin)
        _within(
            case.threshold.quantity, values, f"to be just {size} the threshold, {case.threshold.quantity}", least, most
        )
