"""The part of libclang's C API that we call.

The package's own bindings take longer to import than a small file takes to lint, and lack calls that we need.
"""

from __future__ import annotations

import ctypes
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_int, c_uint, c_void_p
from functools import cached_property
from typing import Any

from cudaidxlint.errors import LintError
from cudaidxlint.frontends.cpp.kinds import BLOCK
from cudaidxlint.workspace.libclang_file import libclang_path


class Cursor(ctypes.Structure):
    """`decl` identifies a declaration, and `stmt` a statement or an expression."""

    _fields_ = (("kind", c_int), ("xdata", c_int), ("decl", c_void_p), ("stmt", c_void_p), ("unit", c_void_p))

    @cached_property
    def children(self) -> list[Cursor]:
        return load_tree(self).children


class CType(ctypes.Structure):
    _fields_ = (("kind", c_int), ("key", c_void_p), ("unit", c_void_p))


class Location(ctypes.Structure):
    _fields_ = (("sources", c_void_p), ("language", c_void_p), ("raw", c_uint))


class Range(ctypes.Structure):
    _fields_ = (("sources", c_void_p), ("language", c_void_p), ("begin", c_uint), ("end", c_uint))


class _String(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("flags", c_uint))


class _Token(ctypes.Structure):
    _fields_ = (("kind", c_uint), ("raw", c_uint), ("length", c_uint), ("spare", c_uint), ("data", c_void_p))


class _Ranges(ctypes.Structure):
    _fields_ = (("count", c_uint), ("ranges", POINTER(Range)))


class _Unsaved(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("contents", c_char_p), ("length", ctypes.c_ulong))


_LIBRARY = ctypes.PyDLL(libclang_path())
_Visitor = ctypes.PYFUNCTYPE(c_int, Cursor, Cursor, c_void_p)


def _bind(name: str, result: Any, *arguments: Any) -> Any:
    """Structures and small integers need no declared types, and calls are faster without them."""
    function = getattr(_LIBRARY, "clang_" + name)
    function.restype = result
    if arguments:
        function.argtypes = arguments
    return function


extent = _bind("getCursorExtent", Range)
location = _bind("getCursorLocation", Location)
is_definition = _bind("isCursorDefinition", c_uint)
is_invalid = _bind("isInvalidDeclaration", c_uint)
storage_class = _bind("Cursor_getStorageClass", c_int)
binary_operator = _bind("getCursorBinaryOperatorKind", c_int)
unary_operator = _bind("getCursorUnaryOperatorKind", c_int)
type_of = _bind("getCursorType", CType)
result_type = _bind("getCursorResultType", CType)
underlying_type = _bind("getTypedefDeclUnderlyingType", CType)
canonical = _bind("getCanonicalType", CType)
is_const = _bind("isConstQualifiedType", c_uint)

_cursor_spelling = _bind("getCursorSpelling", _String)
_type_spelling = _bind("getTypeSpelling", _String)
_c_string = _bind("getCString", c_char_p)
_dispose_string = _bind("disposeString", None)
_visit = _bind("visitChildren", c_uint)
_evaluate = _bind("Cursor_Evaluate", c_void_p)
_result_kind = _bind("EvalResult_getKind", c_int, c_void_p)
_result_integer = _bind("EvalResult_getAsLongLong", ctypes.c_longlong, c_void_p)
_result_float = _bind("EvalResult_getAsDouble", ctypes.c_double, c_void_p)
_dispose_result = _bind("EvalResult_dispose", None, c_void_p)
_file_location = _bind("getFileLocation", None)
_file_name = _bind("getFileName", _String, c_void_p)
_file = _bind("getFile", c_void_p)
_tokenize = _bind("tokenize", None)
_dispose_tokens = _bind("disposeTokens", None)
_token_spelling = _bind("getTokenSpelling", _String)
_skipped = _bind("getSkippedRanges", POINTER(_Ranges))
_dispose_ranges = _bind("disposeSourceRangeList", None)
_root = _bind("getTranslationUnitCursor", Cursor)
_diagnostic_count = _bind("getNumDiagnostics", c_uint)
_diagnostic = _bind("getDiagnostic", c_void_p)
_diagnostic_text = _bind("getDiagnosticSpelling", _String, c_void_p)
_diagnostic_location = _bind("getDiagnosticLocation", Location, c_void_p)
_create_index = _bind("createIndex", c_void_p)
_dispose_index = _bind("disposeIndex", None)
_parse = _bind("parseTranslationUnit2", c_int)
_dispose_unit = _bind("disposeTranslationUnit", None)

IN_MACRO = 1 << 31
"""Set in the raw location of every token that comes out of a macro."""

_KEEP_GOING, _INSTANTIATE_NOTHING, _RECORD_PREPROCESSING = 0x200, 0x02, 0x01


def _text(string: _String) -> str:
    data: bytes = _c_string(string) or b""
    _dispose_string(string)
    return data.decode("utf-8", "surrogateescape")


def spelling(cursor: Cursor) -> str:
    return _text(_cursor_spelling(cursor))


def type_spelling(kind: CType) -> str:
    return _text(_type_spelling(kind))


def node_class(cursor: Cursor) -> int:
    """Clang's own class of a statement, its first byte. The cursor's kind lumps many classes together."""
    return ctypes.c_ubyte.from_address(cursor.stmt).value


def evaluate(cursor: Cursor) -> int | float | None:
    """An unsigned value comes back as its signed 64 bits."""
    result = _evaluate(cursor)
    if not result:
        return None
    kind = _result_kind(result)
    value = _result_integer(result) if kind == 1 else _result_float(result) if kind == 2 else None
    _dispose_result(result)
    return value


def children(cursor: Cursor) -> list[Cursor]:
    found: list[Cursor] = []

    def visit(child: Cursor, _parent: Cursor, _data: int) -> int:
        found.append(child)
        return 1

    _visit(cursor, _Visitor(visit), None)
    return found


def load_tree(root: Cursor) -> Cursor:
    """Gives every cursor under the root its `children`, in one pass. A block's wait until they are asked for."""
    root.children = []
    lists: dict[int, list[Cursor]] = {}

    def visit(child: Cursor, parent: Cursor, _data: int) -> int:
        lists.get(parent.stmt if 100 <= parent.kind < 300 else parent.decl, root.children).append(child)
        kind = child.kind
        if kind == BLOCK:
            return 1
        below: list[Cursor] = []
        child.children = below
        if 100 <= kind < 300:
            lists[child.stmt] = below
        elif kind < 40 or kind >= 600:
            lists[child.decl] = below
        else:
            return 1
        return 2

    _visit(root, _Visitor(visit), None)
    return root


class Translation:
    """One parse. Locations are clang's raw numbers: those in the main file are `base` plus the offset."""

    def __init__(self, handle: c_void_p, path: str) -> None:
        self._handle = handle
        self._main = c_void_p(_file(handle, os.fsencode(path)))
        self.root: Cursor = _root(handle)
        # To ask for the location of offset 0 would index every macro argument, which can take minutes.
        whole: Range = extent(self.root)
        self._start = Location(whole.sources, whole.language, whole.begin)
        self._names: dict[int | None, str] = {None: "", self._main.value: path}
        self.base: int = self._start.raw

    def place(self, raw: int) -> tuple[str, int]:
        """The file and offset at which a token was written or, for one from a macro's body, the macro was used."""
        file, offset = c_void_p(), c_uint()
        _file_location(Location(self._start.sources, self._start.language, raw), byref(file), None, None, byref(offset))
        if file.value not in self._names:
            self._names[file.value] = os.path.normpath(_text(_file_name(file)))
        return self._names[file.value], offset.value

    def token(self, raw: int) -> tuple[str, int]:
        """The text of a token, and the location at which it is spelled, also inside a `#define`."""
        tokens, count = POINTER(_Token)(), c_uint()
        _tokenize(self._handle, Range(self._start.sources, self._start.language, raw, raw), byref(tokens), byref(count))
        if not count.value:
            return "", 0
        found = _text(_token_spelling(self._handle, tokens[0])), tokens[0].raw
        _dispose_tokens(self._handle, tokens, count)
        return found

    def skipped(self) -> list[tuple[int, int]]:
        """The ranges of the main file that the preprocessor left out."""
        found = _skipped(self._handle, self._main)
        ranges = found.contents.ranges[: found.contents.count]
        offsets = [(self.place(each.begin)[1], self.place(each.end)[1]) for each in ranges]
        _dispose_ranges(found)
        return offsets

    def errors(self) -> Iterator[tuple[int, str]]:
        for number in range(_diagnostic_count(self._handle)):
            diagnostic = _diagnostic(self._handle, number)
            yield _diagnostic_location(diagnostic).raw, _text(_diagnostic_text(diagnostic))


@contextmanager
def parse(path: str, arguments: Sequence[str], files: Mapping[str, bytes], record: bool) -> Iterator[Translation]:
    """`record` is needed for the skipped ranges."""
    flags = _KEEP_GOING | _INSTANTIATE_NOTHING | _RECORD_PREPROCESSING * record
    index = c_void_p(_create_index(0, 0))
    handle = c_void_p()
    argv = (c_char_p * len(arguments))(*map(os.fsencode, arguments))
    unsaved = (_Unsaved * len(files))(*(_Unsaved(os.fsencode(name), text, len(text)) for name, text in files.items()))
    try:
        failed = _parse(index, os.fsencode(path), argv, len(argv), unsaved, len(unsaved), flags, byref(handle))
        if failed or not handle:
            raise LintError("libclang could not parse it")
        yield Translation(handle, path)
    finally:
        _dispose_unit(handle)
        _dispose_index(index)
