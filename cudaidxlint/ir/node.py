"""The base of the IR's nodes: a `NamedTuple`, which is quick to make and to pickle.

To the type checker it is an ordinary class. It compares recursive unions of tuples member by member, and on these
does not finish.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from typing_extensions import Self, dataclass_transform

    @dataclass_transform()
    class Node(tuple[Any, ...]):
        _fields: tuple[str, ...]

        def __new__(cls, *values: Any, **named: Any) -> Self: ...

        def _replace(self, **changes: Any) -> Self: ...

else:
    from typing import NamedTuple as Node

__all__ = ["Node"]
