"""C++'s integer types and conversions on an LP64 target."""

from cudaidxlint.ir.nodes import Int

BOOL = Int(1, False)
I32 = Int(32, True)
U32 = Int(32, False)
I64 = Int(64, True)
U64 = Int(64, False)


def limits(kind: Int) -> tuple[int, int]:
    """The least and the greatest value."""
    if kind.signed:
        return -(1 << (kind.bits - 1)), (1 << (kind.bits - 1)) - 1
    return 0, (1 << kind.bits) - 1


def wrap(value: int, kind: Int) -> int:
    """What the hardware keeps of a value."""
    if kind.bits == 1:
        return int(value != 0)
    least = limits(kind)[0]
    return (value - least) % (1 << kind.bits) + least


def promote(kind: Int) -> Int:
    return I32 if kind.bits < 32 else kind


def common(left: Int, right: Int) -> Int:
    """The usual arithmetic conversions."""
    left, right = promote(left), promote(right)
    if left.bits != right.bits:
        return left if left.bits > right.bits else right
    return right if left.signed else left


def divide(left: int, right: int) -> int:
    """C's division, which rounds towards zero."""
    quotient = abs(left) // abs(right)
    return quotient if (left < 0) == (right < 0) else -quotient


def spell(kind: Int) -> str:
    if kind.bits == 1:
        return "bool"
    if kind.bits == 32:
        return "int" if kind.signed else "unsigned int"
    return f"{'' if kind.signed else 'u'}int{kind.bits}_t"
