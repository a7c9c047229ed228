"""A `#define`, with its body repaired like any other code."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Container
from functools import cached_property
from itertools import accumulate

from cudaidxlint.frontends.cpp import repair, repair_macros, shapes
from cudaidxlint.frontends.cpp.editor import Editor, Surroundings
from cudaidxlint.source.tokens import Tokens, is_word

DEFINITION = re.compile(r"#[\s\\]*define[\s\\]+([\w$]+)(\([^)]*\))?", re.ASCII)


class _Expanded:
    """Without a list of the macros, every name that looks like one is taken for one."""

    def __init__(self, parameters: Container[str], macros: Container[str] | None) -> None:
        self._parameters = parameters
        self._macros = macros

    def __contains__(self, name: object) -> bool:
        if name in self._parameters:
            return True
        return shapes.looks_like_macro(str(name)) if self._macros is None else name in self._macros


class Macro:
    def __init__(self, found: re.Match[str], offset: int, wrappers: Container[str], macros: Container[str] | None):
        self.name: str = found[1]
        self.takes_arguments = found[2] is not None
        self.body, self.offset = found.string[found.end() :], offset + found.end()
        tokens = self.tokens
        self.parameters = [*re.findall(r"\w+", found[2] or ""), "__VA_ARGS__"]
        parameters = set(self.parameters)
        editor = Editor(tokens, Surroundings(_Expanded(parameters, macros), parameters, (), (), wrappers), "macro")
        listing = repair_macros.parameter_list(editor)
        if tokens.count > 1 and not listing:
            repair.block(editor, 0, tokens.count)
        self.words = frozenset(filter(is_word, tokens.texts)) - parameters
        self.types = editor.names.types - parameters
        self.attributes = {name: takes for name, takes in editor.names.attributes.items() if name not in parameters}
        self.complete = tokens.texts[tokens.count - 1] in ("{", "}", ";")
        self.marked = bool(editor.marks) and not listing
        head = f"\n#define {self.name}{found[2] or ''} "
        body = editor.spaced(range(tokens.count))
        # A name of the tables must reach the lowering, also where it is another name for a macro.
        is_kept = self.name in wrappers and not self.takes_arguments
        self.text = "".join((head, *([self.name] if is_kept else body), "\n"))
        self._starts = list(accumulate(map(len, body), initial=len(head)))

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens.of(self.body, self.offset)

    def __getstate__(self) -> object:
        """Few of a header's macros are ever used, so the tokens are cut again for those."""
        return {name: value for name, value in vars(self).items() if name != "tokens"}

    def token_at(self, offset: int) -> int:
        """The token of the body that stands at an offset of `text`."""
        return bisect_right(self._starts, offset) - 1
