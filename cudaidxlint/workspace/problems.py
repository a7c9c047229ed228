"""Something that kept code from being analysed."""

from __future__ import annotations

from typing import Literal, NamedTuple


class Problem(NamedTuple):
    """Code that was not analysed."""

    path: str
    line: int
    """0 for the whole file."""
    reason: str
    kind: Literal["file", "context", "launch", "builtin", "code", "budget", "fix", "unread", "branch"] = "file"
    """`file`: a file to be linted failed. `context`: another file failed, which the analysis wanted to read.
    `launch`, `builtin`: one of these did not reach the IR. `code`: other code on the line did not.
    `budget`: the analysis of a function was cut short. `fix`: the file was analysed, but proposing its fixes failed.
    `unread`: the file has kernels in a form that we do not read. `branch`: an `#if` hid GPU code."""
