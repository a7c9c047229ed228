"""The corners that the analysis cuts, and the reasons for which a step stays undecided."""

from __future__ import annotations

from enum import Enum
from typing import NamedTuple

from cudaidxlint.ir.nodes import Span


class Reason(Enum):
    """A report names a reason by `key`, and explains it by its value."""

    UNKNOWN_CALL = "a value comes from code that is not visible, or such code may have changed it"
    UNKNOWN_TYPE = "the width of a type is not known"
    UNKNOWN_VALUE = "a value is computed in a way that is not modelled"
    UNKNOWN_CONSTANT = "a compile-time value is not visible"
    UNKNOWN_CONDITION = "a test that is not modelled may limit the sizes"
    UNKNOWN_CALLER = "the function has a caller or a launch that was not followed"
    LOOP = "a loop changes a value in a way that is not modelled"
    JUMP = "a goto or an exception leads here"
    LOST_CODE = "some code of the function could not be parsed"
    CONTEXTS = "the function has more calling contexts than are followed one by one"
    DEPTH = "calls are nested too deeply, or recurse"
    BUDGET = "the budget of work ran out"
    DATA = "it wraps only for loaded values that data rarely holds"
    NO_GROWTH = "nothing shows that the value grows with the data"
    HARMLESS_USE = "it can wrap, but nothing shows that its use does harm"
    SOLVER = "neither a proof nor a witness was found"

    @property
    def key(self) -> str:
        return self.name.lower().replace("_", "-")


class Imprecision(NamedTuple):
    """One corner that the engine cut.

    Mostly it put a symbol in place of a value, which covers all that the value may be. A proof then still holds, and
    the imprecision tells why there is none. Where it `omits` something that the code can do, no proof holds for the
    steps that it touches.
    """

    reason: Reason
    place: Span
    symbols: int = 0
    """It touches the steps whose value or path has one of these."""
    function: Span | None = None
    """It also touches the steps that follow its place in this function."""
    omits: bool = False
    message: str = ""
    """Set where the user is told of it even without a step."""
