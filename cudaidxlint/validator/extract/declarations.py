"""Split tokens into declarations, and tell what each declares."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple

from cudaidxlint.validator.extract.macros import Macro, expand
from cudaidxlint.validator.extract.tokens import Token, closer, words

_RECORDS = frozenset({"struct", "class", "union"})
_ACCESS = frozenset({"public", "protected", "private"})
_ATTRIBUTES = frozenset({"__launch_bounds__", "__cluster_dims__", "__maxnreg__", "__attribute__", "__declspec"}) | {
    "__align__",
    "__builtin_align__",
    "alignas",
    "decltype",
    "noexcept",
    "_Pragma",
}
_ON_DEVICE = frozenset({"__device__", "__global__", "constexpr", "consteval", "default", "delete"})


class Declaration(NamedTuple):
    start: int
    body: int
    """The position of the brace that opens a function or a record, or else `end`."""
    end: int
    kind: Literal["host", "device", "kernel", "record", "other"]
    """`other` is a variable, an alias, an enum, or a macro that stands for declarations."""
    names: tuple[str, ...]
    """`operator` for any operator, and `namespace` for a using-directive."""
    scope: tuple[str, ...]
    frame: tuple[range, ...]
    """The tokens that open and close the namespaces around it."""
    members: tuple[Declaration, ...] = ()


class Splitter:
    def __init__(self, tokens: Sequence[Token], macros: Mapping[str, Macro]) -> None:
        self._tokens, self._macros = tokens, macros
        directives = ((n, words(token.text)) for n, token in enumerate(tokens) if token.text[0] == "#")
        self._since = {parts[1].text: n for n, parts in reversed(list(directives)) if parts[0].text == "define"}

    def split(
        self, start: int, stop: int, scope: tuple[str, ...] = (), frame: tuple[range, ...] = ()
    ) -> Iterator[Declaration]:
        tokens = self._tokens
        while start < stop:
            texts = [token.text for token in tokens[start : start + 3]]
            if texts[0][0] in "#;}":
                start += 1
            elif texts[0] in _ACCESS:
                start += 2
            elif (brace := self._namespace(start, stop, texts)) is not None:
                end = closer(tokens, brace)
                inline = texts[0] != "namespace"
                names = [] if inline else [token.text for token in tokens[start + 1 : brace] if token.text != "::"]
                around = (*frame, range(start, brace + 1), range(end, end + 1))
                yield from self.split(brace + 1, end, (*scope, *names), around)
                start = end + 1
            else:
                declaration = self._generated(start, stop, scope, frame) or self._written(start, stop, scope, frame)
                yield declaration
                start = declaration.end

    def _namespace(self, start: int, stop: int, texts: Sequence[str]) -> int | None:
        """The brace of a namespace, or of an `extern "C"` block."""
        if texts[0] == "extern" and texts[2:] == ["{"]:
            return start + 2
        if texts[0] != "namespace" and texts[:2] != ["inline", "namespace"]:
            return None
        end = next((n for n in range(start, stop) if self._tokens[n].text in ("{", "=", ";")), start)
        return end if self._tokens[end].text == "{" else None

    def _generated(self, start: int, stop: int, scope: tuple[str, ...], frame: tuple[range, ...]) -> Declaration | None:
        """A use of a macro that makes whole declarations, and so needs no semicolon."""
        tokens, name = self._tokens, self._tokens[start].text
        called = start + 1 < stop and tokens[start + 1].text == "("
        end = closer(tokens, start + 1) + 1 if called else start + 1
        following = tokens[end] if end < stop else Token(";")
        if name not in self._macros:
            unknown = called and name.isupper() and "\n" in following.space and following.text not in "{:"
            return Declaration(start, end, end, "host", (), scope, frame) if unknown else None
        code = expand(tokens[start:end], self._macros)
        if not code or (code[-1].text not in ";}" and following.text != ";"):
            return None
        end += end < stop and following.text == ";"
        parts = [part for part in Splitter(code, {}).split(0, len(code)) if part.kind != "host"]
        names = tuple(name for part in parts for name in part.names)
        return Declaration(start, end, end, "other" if parts else "host", names, scope, frame)

    def _written(self, start: int, stop: int, scope: tuple[str, ...], frame: tuple[range, ...]) -> Declaration:
        tokens, position, body = self._tokens, start, None
        while position < stop and tokens[position].text != ";":
            text = tokens[position].text
            if text == "{" and body is None and not self._initialises(start, position):
                body = position
                if _function_name(self._outline(start, body)):
                    position = closer(tokens, body)
                    break
            position = (closer(tokens, position) if text in ("(", "[", "{") else position) + 1
        end = min(position + 1, stop)
        head = self._outline(start, body or end)
        if "template" in head[:2] and tokens[start + head.index("template") + 1].text != "<":
            return Declaration(start, end, end, "host", (), scope, frame)  # An explicit instantiation.
        if name := _function_name(head):
            return Declaration(start, body or end, end, _function_kind(head), name, scope, frame)
        if body is None and head[:1] == ["typedef"] and "(" in head:
            pointed = (tokens[n].text for n in range(start + 2, end) if tokens[n - 2].text + tokens[n - 1].text == "(*")
            return Declaration(start, end, end, "other", (*pointed, *_declared(head))[:1], scope, frame)
        if body is None:
            return Declaration(start, end, end, "other", _declared(head), scope, frame)
        last = closer(tokens, body)
        names = [*_tag(head), *_declared(self._outline(last + 1, end))]
        if _RECORDS.isdisjoint(head) or "enum" in head:
            names += [tokens[n].text for n in range(body + 1, last) if tokens[n - 1].text in "{,"]
            return Declaration(start, end, end, "other", tuple(names), scope, frame)
        return Declaration(start, body, end, "record", tuple(names), scope, frame, tuple(self.split(body + 1, last)))

    def _initialises(self, start: int, brace: int) -> bool:
        """Whether a brace opens a value, as in `int a{1}`, `T a = {}` and `T() : a{1} {}`."""
        head = self._outline(start, brace)
        if _function_name(head):
            return ":" in head[head.index("(") :] and head[-1] not in ("(", "{", "...")
        return "=" in head or (_RECORDS.isdisjoint(head) and "enum" not in head)

    def _outline(self, start: int, stop: int) -> list[str]:
        """The words after expansion, with no attributes or template arguments, and each other group as its bracket."""
        own = [token for token in self._tokens[start:stop] if token.text[0] != "#"]
        code = expand(own, self._macros, frozenset(t.text for t in own if self._since.get(t.text, 0) > stop))
        outline: list[str] = []
        position = angles = 0
        while position < len(code):
            text, before = code[position].text, outline[-1] if outline else ""
            if text in ("(", "[", "{"):
                position = closer(code, position)
            position += 1
            if before == "operator" and not angles:
                outline += ["("] if text == "(" else []
            elif text == "<":
                angles += 1
            elif angles:
                angles -= text == ">"
            elif text == "(" and before in _ATTRIBUTES:
                outline.pop()
            elif text != "[":
                outline.append(text)
        return outline


def _function_name(head: Sequence[str]) -> tuple[str, ...]:
    """With its class, if it is defined outside of that. Empty for what is no function."""
    if "(" not in head or head[0] in ("typedef", "using", "static_assert"):
        return ()
    before = head[: head.index("(")]
    if not before or "=" in before:
        return ()
    return (before[-1], before[-3]) if before[-2:-1] == ["::"] and len(before) > 2 else (before[-1],)


def _function_kind(head: Sequence[str]) -> Literal["host", "device", "kernel"]:
    return "kernel" if "__global__" in head else "host" if _ON_DEVICE.isdisjoint(head) else "device"


def _tag(head: Sequence[str]) -> list[str]:
    before = head[: head.index(":")] if ":" in head else head
    return [word for word in before if word != "final"][-1:] if before and before[-1] not in {*_RECORDS, "enum"} else []


def _declared(head: Sequence[str]) -> tuple[str, ...]:
    """The word before the end of each declarator."""
    if list(head[:2]) == ["using", "namespace"]:
        return ("namespace",)
    names = []
    in_value = False
    for before, word in zip(head, [*head[1:], ";"], strict=True) if head else ():
        if word in ("=", ",", ";", "{") and not in_value and before.isidentifier():
            names.append(before)
        in_value = word != "," and (in_value or word == "=")
    return tuple(names)
