"""What users state about their sizes, in settings or in comments."""

from __future__ import annotations

import re
from typing import Any, Literal, NamedTuple


class Fact(NamedTuple):
    """Something that the user knows: a variable, or a product of variables, compared with a number."""

    names: tuple[str, ...]
    op: Literal["<", "<=", "==", ">=", ">"]
    value: int
    offset: int = -1
    """The byte at which its comment starts. It then holds in the function around the comment, or else the next one."""


_NAME = r"[A-Za-z_]\w*"
_FACT = (
    rf"\s*({_NAME}(?:\s*\*\s*{_NAME})*)\s*(<=|>=|==|<|>)\s*"
    r"(?:(0[xX][0-9a-fA-F]{1,16}|\d[\d'_]{0,30})[uUlL]*|(?:2\s*(?:\^|\*\*)|1[uUlL]*\s*<<)\s*(\d\d?))"
    # A reason may follow, but no more arithmetic, which would be lost.
    r"(?:\s*$|\s*(?:[;:(]|--|//)|[,.]\s|\s+(?!and\b|or\b)[^\W\d])"
)


def parse_fact(text: str) -> Fact | None:
    if (found := re.match(_FACT, text)) is None:
        return None
    op: Any
    names, op, number, power = found.groups()
    value = 2 ** int(power) if power else int(re.sub("['_]", "", number), 16 if "x" in number.lower() else 10)
    return Fact(tuple(name.strip() for name in names.split("*")), op, value)
