"""What a settings file may hold. Each reader takes a TOML value and the name of its key, and returns what it means."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping
from typing import Any, Literal, TypeAlias, get_args, get_origin, get_type_hints

from cudaidxlint.errors import LintError
from cudaidxlint.workspace.facts import Fact, parse_fact
from cudaidxlint.workspace.levels import LEVELS
from cudaidxlint.workspace.library import ENTRIES, PythonEntry, load_library
from cudaidxlint.workspace.quantities import parse_memory, parse_size
from cudaidxlint.workspace.rules import rule_names, unknown
from cudaidxlint.workspace.settings import Settings, matcher

Reader: TypeAlias = Callable[[Any, str], Any]

_KINDS = {str: "a string", int: "an integer", bool: "true or false", list: "an array", dict: "a table"}


def to_settings(table: object, path: str) -> Settings:
    def place(value: object, key: str) -> str:
        if "\0" in (name := _plain(str)(value, key)):
            raise LintError(f"`{key}` holds a zero character")
        return os.path.realpath(os.path.join(os.path.dirname(path), name))

    rule, level = _one_of("rule", rule_names()), _one_of("level", LEVELS)
    readers = {
        "select": _array(rule),
        "ignore": _array(rule),
        "levels": _mapping(rule, level),
        "fail-on": level,
        "strict": _plain(bool),
        "exclude": _array(_pattern),
        "per-path-ignores": _mapping(_pattern, _array(rule)),
        "baseline": place,
        "targets": _array(_one_of("target", ("cuda", "hip")), at_least=1),
        "include-dirs": _array(place),
        "defines": _array(_matching(r"[A-Za-z_]\w*([=(][^\0\r\n]*)?", "NAME or NAME=VALUE")),
        "build-dir": place,
        "max-elements": _size(parse_size),
        "device-memory": _size(parse_memory),
        "min-level": level,
        "sort": _one_of("order", ("path", "reach")),
        "assume": _array(_fact),
        "timeout": _between(1, 86_400),
        "long-bits": _long_bits,
        "models": _plain(str),
        **{name.replace("_", "-"): _array(_entry(entry)) for name, entry in ENTRIES.items()},
    }
    values = {key.replace("-", "_"): value for key, value in _table(readers)(table, "").items()}
    tables = {name: values.pop(name) for name in (*ENTRIES, "models") if name in values}
    return Settings(load_library([tables]), path, **values)


def _plain(kind: type) -> Reader:
    def read(value: object, key: str) -> object:
        if type(value) is not kind:
            raise LintError(f"`{key or 'tool.cudaidxlint'}` must be {_KINDS[kind]}, not {value!r:.60}")
        return value

    return read


def _one_of(what: str, names: Collection[str]) -> Reader:
    def read(value: Any, key: str) -> object:
        if _plain(str)(value, key) not in names:
            raise LintError(f"in `{key}`: {unknown(what, value, names)}")
        return value

    return read


def _between(least: int, most: int) -> Reader:
    def read(value: object, key: str) -> object:
        if not least <= _plain(int)(value, key) <= most:
            raise LintError(f"`{key}` must be from {least} to {most}")
        return value

    return read


def _long_bits(value: object, key: str) -> object:
    if _plain(int)(value, key) not in (32, 64):
        raise LintError(f"`{key}` must be 32 or 64")
    return value


def _size(parse: Callable[[str], int]) -> Reader:
    def read(value: object, key: str) -> object:
        try:
            return parse(str(value))
        except LintError as error:
            raise LintError(f"in `{key}`: {error}") from None

    return read


def _matching(pattern: str, form: str) -> Reader:
    def read(value: object, key: str) -> object:
        if not re.fullmatch(pattern, _plain(str)(value, key)):
            raise LintError(f"in `{key}`: {value!r} is not {form}")
        return value

    return read


def _array(item: Reader, at_least: int = 0) -> Reader:
    def read(value: object, key: str) -> object:
        if len(items := _plain(list)(value, key)) < at_least:
            raise LintError(f"`{key}` must not be empty")
        return tuple(item(each, key) for each in items)

    return read


def _mapping(name: Reader, item: Reader) -> Reader:
    return lambda value, key: {name(k, key): item(v, f"{key}.{k}") for k, v in _plain(dict)(value, key).items()}


def _table(readers: Mapping[str, Reader]) -> Reader:
    def read(value: Any, key: str) -> object:
        for name in _plain(dict)(value, key):
            if name not in readers:
                raise LintError((f"in `{key}`: " if key else "") + unknown("key", name, readers))
        return {name: readers[name](item, f"{key}.{name}".lstrip(".")) for name, item in value.items()}

    return read


def _pattern(value: object, key: str) -> object:
    try:
        matcher((_plain(str)(value, key),))
    except (ValueError, re.error):
        raise LintError(f"in `{key}`: {value!r} is not a gitignore pattern") from None
    return value


def _fact(value: object, key: str) -> Fact:
    if (fact := parse_fact(_plain(str)(value, key))) is None:
        raise LintError(f"in `{key}`: {value!r} is not a fact such as `head_size <= 512` or `rows * cols < 2^31`")
    return fact


def _entry(entry: type) -> Reader:
    """A row of a library table, whose keys are the fields of its class."""
    form = (r"[\w.*]+", "a dotted name") if entry is PythonEntry else (r"[A-Za-z_]\w*(::[A-Za-z_]\w*)*", "a name")
    names = _array(_matching(*form), at_least=1)
    uses = {"within": _array(_matching(r"\w+", "one namespace or class")), "takes": _array(_between(0, 255))}
    fields = {field.replace("_", "-"): _field(field, hint) for field, hint in get_type_hints(entry).items()}

    def read(value: object, key: str) -> object:
        row = _table({"names": names, **uses, **fields})(value, key)
        if "names" not in row:
            raise LintError(f"each `{key}` needs `names`")
        return {field.replace("-", "_"): item for field, item in row.items()}

    return read


def _field(name: str, hint: Any) -> Reader:
    if get_origin(hint) is Literal:
        return _one_of("value", get_args(hint))
    if get_origin(hint) is tuple:
        return _array(_plain(get_args(hint)[0]))
    if hint in (str, bool):
        return _plain(hint)
    if name in ("min", "max", "limit", "hip_max", "hip_grid_max"):
        return _plain(int)
    return _between(1, 128) if name == "bits" else _between(0, 255)
