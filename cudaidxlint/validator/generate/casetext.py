"""Write `case.toml`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from cudaidxlint.validator.case import REFERENCE, Build
from cudaidxlint.validator.casefile import VERSION
from cudaidxlint.validator.generate.scenario import LAUNCH, SHARED, Scenario

_LOOP_SECONDS = 2
_ALL_SHARED = -1


def kernel_case(
    scenario: Scenario, kernel: str, about: Mapping[str, str], source: str, build: Build | None, *, has_fix: bool
) -> dict[str, Any]:
    """`about` has the title and the rule."""
    data: dict[str, Any] = {"version": VERSION, **about, "fold": True, "spare": True}
    if has_fix:
        data["reference"] = REFERENCE
    if re.search("atomicAdd", source, re.IGNORECASE):
        narrow = any(keys["type"].endswith("float16") for keys in scenario.buffers.values())
        data["tolerance"] = 0.05 if narrow else 0.001
    entry = {"name": kernel, "arguments": scenario.arguments, "grid": LAUNCH[:3], "block": LAUNCH[3:]}
    data["kernel"] = entry | {"loop-limit": _LOOP_SECONDS}
    if re.search(r"\bextern\b[^;{]*__shared__", source):
        data["kernel"]["shared"] = SHARED if all(size.get(SHARED) for size in scenario.sizes.values()) else _ALL_SHARED
    if build:
        data["build"] = {"include": list(build.include), "define": list(build.define)}
    return data | {"sizes": scenario.sizes, "buffers": scenario.buffers}


def as_toml(data: Mapping[str, Any]) -> str:
    return "\n".join(_tables(data, ""))


def _tables(table: Mapping[str, Any], name: str) -> Iterator[str]:
    keys = "".join(f"{key} = {_value(value)}\n" for key, value in table.items() if not isinstance(value, dict))
    if keys or not table:
        yield f"[{name}]\n{keys}" if name else keys
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _tables(value, f"{name}.{key}".lstrip("."))


def _value(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, dict):
        return f"{{{', '.join(f'{_value(key)} = {_value(item)}' for key, item in value.items())}}}"
    return json.dumps(value, ensure_ascii=False)
