"""Tells the Python files with Triton kernels or launches from the rest, by a search of their text."""

from __future__ import annotations

import re
from contextlib import suppress

from cudaidxlint.errors import LintError
from cudaidxlint.source.text import read_bytes
from cudaidxlint.workspace.lexical import Scan

# Compiled on first use, which a run on C++ never comes to.
_COMPILES = rb"jit(?:\(| as |[ \t]*[\r\n#])"
_LANGUAGE = rb"triton|tl\."
_GRID = rb"\[\s*(?:\(|lambda|\w*grid)"
_KERNEL = rb"jit\b[^@]{0,400}?\bdef (\w+)|(\w+) = [\w.]*jit\("
_WORD = rb"\w+"
_IMPORT = rb"(?m)^[ \t]*(?:from [\w.]+ )?import +(?:\([^)]*|(?:.*\\\r?\n)*.*)"
_PRIVATE_ATTRIBUTE = rb"\.(_\w+)"


def is_python(path: str) -> bool:
    return path[-3:].lower() == ".py"


def is_worth_a_look(path: str) -> bool:
    """Whether it may have a kernel, in Triton or in a string, or a launch. A file that cannot be read may."""
    with suppress(LintError):
        content = read_bytes(path).replace(b"\0", b"")
        return b"__global__" in content or b"__device__" in content or _defines(content) or _launches(content)
    return True


def has_triton(path: str) -> bool:
    """A kernel or a launch, as far as its text tells. A file that cannot be read may."""
    with suppress(LintError):
        content = read_bytes(path).replace(b"\0", b"")
        return _defines(content) or _launches(content)
    return True


def _defines(content: bytes) -> bool:
    return bool(re.search(_COMPILES, content) and re.search(_LANGUAGE, content))


def _launches(content: bytes) -> bool:
    return b"](" in content and (b"triton" in content or bool(re.search(_GRID, content)))


def _borrowed(content: bytes) -> set[bytes]:
    """The words of its imports and its private attributes, each after a `&`."""
    imports = b" ".join(re.findall(_IMPORT, content))
    return {b"&" + word for word in (*re.findall(_WORD, imports), *re.findall(_PRIVATE_ATTRIBUTE, content))}


def scan(content: bytes) -> Scan:
    # Without its zeros, a UTF-16 file with a kernel is selected, and so gets its error message.
    content = content.replace(b"\0", b"")
    defines, launches = _defines(content), _launches(content)
    if not defines and not launches:
        return Scan(words=b" %s " % b" ".join(_borrowed(content)))
    kernels = {first or second for first, second in re.findall(_KERNEL, content)} if defines else ()
    return Scan(
        words=b" %s " % b" ".join({*re.findall(_WORD, content), *_borrowed(content)}),
        defines=b" %s " % b" ".join(kernels),
        device=defines,
        launches=launches,
        directives=b"cudaidxlint" in content,
    )
