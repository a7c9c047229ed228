"""Finds, reads and checks `cudaidxlint.toml` and `[tool.cudaidxlint]`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from cudaidxlint.errors import LintError
from cudaidxlint.source.text import read_bytes, require_text
from cudaidxlint.workspace.library import load_library
from cudaidxlint.workspace.roots import is_repository
from cudaidxlint.workspace.settings import Settings


class SettingsFinder:
    """Gives a folder the nearest settings at or above it, within its repository."""

    def __init__(self, config: str | None, overrides: Mapping[str, Any]) -> None:
        self._overrides = overrides
        self._by_folder: dict[str, Settings] = {}
        self._named = self._read(os.path.realpath(config), required=True) if config else None
        self.defaults = self._named or Settings(load_library()).overridden(overrides)

    def __call__(self, folder: str) -> Settings:
        if self._named:
            return self._named
        if folder not in self._by_folder:
            parent = os.path.dirname(folder)
            at_top = parent == folder or is_repository(folder)
            own = self._read(os.path.join(folder, "cudaidxlint.toml")) or self._read(
                os.path.join(folder, "pyproject.toml")
            )
            self._by_folder[folder] = own or (self.defaults if at_top else self(parent))
        return self._by_folder[folder]

    def _read(self, path: str, required: bool = False) -> Settings | None:
        if not required and not os.path.lexists(path):
            return None
        try:
            table = _table(path, read_bytes(path))
            if table is None and required:
                raise LintError("has no [tool.cudaidxlint]")
            if table is None:
                return None
            from cudaidxlint.workspace.settings_schema import to_settings

            return to_settings(table, path).overridden(self._overrides)
        except LintError as error:
            raise LintError(f"{os.path.relpath(path)}: {error}") from None


def _table(path: str, content: bytes) -> object:
    import tomli

    shared = os.path.basename(path) == "pyproject.toml"
    if shared and b"cudaidxlint" not in content.replace(b"\0", b""):
        return None
    try:
        document = tomli.loads(require_text(content).decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise LintError(f"line {line} is not UTF-8, as TOML must be") from None
    except (ValueError, RecursionError) as error:
        raise LintError(f"not valid TOML: {error}") from None
    tools = document.get("tool")
    if isinstance(tools, dict) and "cudaidxlint" in tools:
        return tools["cudaidxlint"]
    return None if shared else document
