"""Finds the kernels that we do not read, so that a report can own up to them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from cudaidxlint.errors import LintError
from cudaidxlint.source.text import read_bytes
from cudaidxlint.workspace.problems import Problem

_SCRIPTS = (".py", ".pyx", ".ipynb")
_TEMPLATES = (".in", ".j2", ".jinja", ".jinja2", ".mako", ".template", ".tmpl", ".tpl")
HOLDERS = _SCRIPTS + _TEMPLATES
_INDEX = re.compile(rb"Idx[._][xyz]\b")
_LAUNCH = re.compile(rb"<<<[^<;][^;]{0,400}>>>\s*\(")


def may_hold_kernels(name: str) -> bool:
    return name.lower().endswith(HOLDERS)


def is_script(name: str) -> bool:
    return name.lower().endswith(_SCRIPTS)


def unread(paths: Iterable[str]) -> Iterator[Problem]:
    """Of templates, and of files in which device code can only be a string."""
    for path in sorted(paths):
        with suppress(LintError):
            content = read_bytes(path)
            if path.lower().endswith(_TEMPLATES):
                if b"__global__" in content or _INDEX.search(content) or _LAUNCH.search(content):
                    yield Problem(path, 0, "it is a template; lint the code that it generates", "unread")
            elif (b"__global__" in content or b"__device__" in content) and _INDEX.search(content):
                yield Problem(path, 0, "it has CUDA code in strings, which is not read", "unread")
