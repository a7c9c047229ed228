"""The values and types of literals and of the built-in types."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache

from cudaidxlint.ir.integers import BOOL, I32, I64, U32, U64, limits
from cudaidxlint.ir.nodes import AUTO, VOID, Float, Int, Type

_INTEGER = re.compile(r"(0x[\da-f]+|0b[01]+|0[0-7]*|[1-9]\d{0,30})([ulz]*)")
_REAL = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|0x[\da-f]*\.?[\da-f]*p[-+]?\d{1,3})([fl]?)")
_ESCAPES = {"n": 10, "t": 9, "r": 13, "0": 0, "\\": 92, "'": 39, '"': 34}
_FIXED: dict[str, Type] = {
    "void": VOID,
    "auto": AUTO,
    "bool": BOOL,
    "float": Float(32),
    "double": Float(64),
    "_Float16": Float(16),
    "wchar_t": I32,
    "char8_t": Int(8, False),
    "char16_t": Int(16, False),
    "char32_t": U32,
}
_BITS = {"char": 8, "short": 16, "long": 64, "__int128": 128}


@lru_cache(maxsize=4096)
def literal(token: str, long_bits: int) -> tuple[int | float, Int | Float] | None:
    if token in ("true", "false"):
        return int(token == "true"), BOOL
    if token[:1] == "'":
        code = ord(token[1]) if len(token) == 3 else _ESCAPES.get(token[2:-1])
        return None if code is None else (code, Int(8, True))
    text = token.replace("'", "").lower()
    if found := _INTEGER.fullmatch(text):
        digits, suffix = found.groups()
        value = int(digits, 8 if digits.isdigit() and digits[0] == "0" else 0)
        kinds = (U32, U64) if "u" in suffix else (I32, U32, I64, U64) if digits[0] == "0" else (I32, I64, U64)
        wide = suffix.strip("u" if long_bits == 64 or "ll" in suffix else "ul")
        return next(((value, k) for k in kinds if value <= limits(k)[1] and (k.bits == 64 or not wide)), None)
    if found := _REAL.fullmatch(text):
        try:
            return float.fromhex(found[1]) if "x" in text else float(found[1]), Float(32 if found[2] == "f" else 64)
        except ValueError:
            return None
    return None


def scalar(keywords: Sequence[str], long_bits: int) -> Type:
    for keyword in keywords:
        if keyword in _FIXED:
            return _FIXED[keyword]
    if keywords.count("long") == 1:
        return Int(long_bits, "unsigned" not in keywords)
    return Int(next((_BITS[keyword] for keyword in keywords if keyword in _BITS), 32), "unsigned" not in keywords)
