"""A quick look at a file's words, which tells what is worth parsing. No finding rests on it."""

from __future__ import annotations

import re
from typing import NamedTuple

from cudaidxlint.source.tokens import without_prose

_INCLUDE = re.compile(rb"""\#[ \t]*include[ \t]*(["<][^">\r\n\0]+)[">]""")
_RECORD = re.compile(rb"(?:struct|class|union)\s([^;{}<:=,]{1,200})(?:[<:][^;{}]{0,1000})?\{")
# Matched against the reversed text, where the search can skip from brace to brace: `head name<args>(parameters) {`.
_FUNCTION = re.compile(
    rb"\{[^(){};=]*\)[^(){};]*(?:(?:\)[^(){};]*(?:\)[^(){};]*\([^(){};]*)*\(|\}\{)[^(){};]*)*\("
    rb"\s*(?:>[^<>(){};]*<)?(\w+)(?=([^{};]{0,200}))"
)
_CONSTRUCTOR = re.compile(rb"::(\w+)\([^(){};?]*\)\s*:\s")
_MACRO = re.compile(rb"\#[ \t]*define[ \t]+(\w+)((?:[^\\\r\n]+|\\\r\n|\\(?s:.))*)")
_PROVIDED = re.compile(
    rb"\n(?:[ \t]*\#[ \t]*define[ \t]+(\w+)|typedef [^;{(]*\b(\w+) ?;|using (\w+) *="
    rb"|(?:static |inline )?const[^;{(=]*\b(\w+) *=)"
)
_GUARD = re.compile(rb"\s*\#\s*if(?:ndef|\s*!\s*defined)[\s(]+(\w+)[\s)]+\#\s*define\s+\1[ \t]*\r?\n")
_TESTED = re.compile(rb"\#[ \t]*(?:el)?if\w*(.*)")
_INDEXES = re.compile(rb"[bB]lockIdx|[gG]ridDim|<<<")
_QUOTED_KERNEL = re.compile(rb'R"(\w{0,16})\((?:(?!\)\1")(?s:.)){0,20000}?__global__')
_PRIVATE = re.compile(rb"static|__global__|(?i:device)_*\s")
_NARROW_TYPE = re.compile(rb"(?:typename|class|using) +(\w+) *= *(?:std::)?(?:int|u?int32_t|unsigned(?: int)?) *[,>;]")
_KEYWORDS = frozenset(b"if for while switch catch constexpr decltype noexcept requires alignas __attribute__".split())
_DEVICE = frozenset(
    [
        *b"__global__ __device__ threadIdx blockIdx blockDim gridDim".split(),
        *(b"hip%sIdx_%c" % (name, axis) for name in (b"Thread", b"Block") for axis in b"xyz"),
    ]
)
_SPACES = bytes(byte if byte < 128 and (chr(byte).isalnum() or byte == ord("_")) else 32 for byte in range(256))


class Scan(NamedTuple):
    """A set of names is kept as one string with a space on both sides of each, which is quick to load and search."""

    includes: tuple[str, ...] = ()
    """Each name after its opening `"` or `<`."""
    words: bytes = b""
    defines: bytes = b""
    """The functions and classes that it seems to define."""
    exports: bytes = b""
    """Those of them that look like free host functions which other files can call."""
    device: bool = False
    launches: bool = False
    directives: bool = False
    """A comment may address us."""
    gpu_macros: tuple[str, ...] = ()
    """The macros that compute with the grid or launch a kernel, whose faults show only where they are used."""
    quotes_a_kernel: bool = False
    """In a raw string, to be compiled at run time."""
    provides: bytes = b""
    """Its macros, and the aliases and constants that start a line."""
    leading: bytes = b""
    """Those of them that come before its last `#include`, but for an include guard."""
    tests: bytes = b""
    """The names in its `#if` lines."""
    size: int = 0


def includes(content: bytes) -> tuple[str, ...]:
    # A search for one byte is many times quicker than one for a pattern, and generated files have few directives.
    found: dict[str, None] = {}
    at = content.find(b"#")
    while at >= 0:
        if include := _INCLUDE.match(content, at):
            found[include[1].decode(errors="surrogateescape")] = None
        at = content.find(b"#", at + 1)
    return tuple(found)


def as_narrow_type(name: str) -> str:
    """What a file defines if it makes a type of this name a 32-bit integer, by an alias or by a parameter's default."""
    return name + "=int32"


def scan(content: bytes) -> Scan:
    # Without its zeros, a UTF-16 file with device code is selected, and so gets its error message.
    content = content.replace(b"\0", b"")
    code = without_prose(content)
    words = set(code.translate(_SPACES).split())
    defines, exports = set(), set()
    for reversed_name, reversed_head in _FUNCTION.findall(code[::-1]):
        name, head = reversed_name[::-1], reversed_head[::-1]
        if name not in _KEYWORDS:
            defines.add(name)
            if not head.rpartition(b"\n")[2][:1].isspace() and not _PRIVATE.search(head):
                exports.add(name)
    defines.update(_CONSTRUCTOR.findall(code))
    defines.update(as_narrow_type(name.decode()).encode() for name in _NARROW_TYPE.findall(code))
    for head in _RECORD.findall(code):
        defines.update(head.replace(b" final", b"").translate(_SPACES).split()[-1:])
    provided = [(found.start(), found[found.lastindex or 0]) for found in _PROVIDED.finditer(b"\n" + code)]
    guard = _GUARD.match(code)
    provided, last_include = provided[bool(guard) :], code.rfind(b"#include")
    return Scan(
        size=len(content),
        provides=b" ".join({name for _, name in provided}),
        leading=b" ".join({name for start, name in provided if start < last_include}),
        tests=b" ".join(set(b" ".join(_TESTED.findall(code, guard.end() if guard else 0)).translate(_SPACES).split())),
        includes=includes(content),
        words=_join(words),
        defines=_join(defines),
        exports=_join(exports),
        device=not words.isdisjoint(_DEVICE),
        launches=b"<<<" in code or b"<< <" in code,
        directives=b"cudaidxlint" in content,
        gpu_macros=tuple(name.decode() for name, body in _MACRO.findall(code) if _INDEXES.search(body)),
        quotes_a_kernel=b"__global__" in content and bool(_QUOTED_KERNEL.search(content)),
    )


def _join(names: set[bytes]) -> bytes:
    return b" " + b" ".join(names) + b" "
