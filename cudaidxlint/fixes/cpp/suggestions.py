"""The code to write by hand, where no edit is sure."""

from __future__ import annotations

from cudaidxlint.fixes.cpp.callees import ATOMIC
from cudaidxlint.fixes.draft import Context
from cudaidxlint.fixes.goals import Goal, Place, nodes_at
from cudaidxlint.fixes.inference import callee_name
from cudaidxlint.ir import nodes as ir

_LONGEST = 100


def suggest(context: Context, goal: Goal) -> tuple[str, str]:
    """What to do, and the code."""
    wide, axis = context.style(goal.place.path).wide(True), goal.axis or "x"
    here = _quote(context, goal.place)
    step = goal.steps[0] if goal.steps else goal.place
    node = next((node for _, node in nodes_at(context.code, step)), None)
    size = _quote(context, Place(*node.operand.span[:3]) if isinstance(node, ir.Cast) else step)
    loop = f"for ({wide} block = blockIdx.{axis}; block < blocks_needed; block += gridDim.{axis}) {{ ... }}"
    striding = "let each block take several items, resetting its sums for each"
    match goal.rule:
        case "capped-grid":
            return striding, loop
        case "hip-thread-limit":
            return f"cap the grid, and {striding}", f"grid.x = std::min<{wide}>({size}, UINT32_MAX / block.x);\n{loop}"
        case "launch-limit" if goal.axis:
            most = "INT32_MAX" if axis == "x" else "65535"
            return f"cap the axis, and {striding}", f"grid.{axis} = std::min<{wide}>({size}, {most});\n{loop}"
        case "launch-limit":
            loop = "for (int i = threadIdx.x; i < threads_needed; i += blockDim.x) { ... }"
            return "cap the block, and loop in the kernel", f"block.x = std::min<{wide}>({size}, 1024);\n{loop}"
        case "stale-loop-state":
            return "declare it at the top of the loop's body", f"for (...) {{ {here}; ... }}"
        case "wrong-guard" if not goal.steps:
            return "make this check on the 32-bit path only", f"if (/* 32-bit path */) {{ check({here}); ... }}"
        case "wrong-guard":
            advice = f"also test the largest value that `{size}` takes, past the last item if a loop steps beyond it"
            return advice, f"({here}) && largest_value <= INT32_MAX"
        case "unguarded-divmod32":
            return "choose on the host", "if (count <= INT32_MAX) { /* 32-bit division */ } else { /* 64-bit */ }"
        case "float-index":
            return "compute in integers, or in double, which is exact up to 2^53", f"static_cast<double>({size})"
        case "dim3-narrowing" | "narrowed-size":
            check = f'if ({size} > INT32_MAX) throw std::length_error("too large");'
            return f"keep it in {wide}, or refuse it on the host", check
    if isinstance(node, ir.Call) and ATOMIC.fullmatch(callee_name(node)):
        advice = "give the counter 64 bits where it is allocated, cleared and read, and whatever holds its value"
        return advice, f"const unsigned long long slot = {callee_name(node)}(counter, 1ull);"
    if isinstance(node, ir.Binary) and step.start <= node.left.span.start < node.left.span.end < step.end:
        text, (_, start, end, _) = context.code.text(step.path), node.left.span
        opening, closing = context.style(step.path).cast(wide, isinstance(node.left, ir.Local | ir.Builtin))
        code = f"{text[step.start : start]}{opening}{text[start:end]}{closing}{text[end : step.end]}"
        return "widen an operand, and whatever holds the result", " ".join(code.split())
    if isinstance(node, ir.Assign) and node.target.span != node.span:
        return "widen the counter", f"{wide} {_quote(context, Place(*node.target.span[:3]))}"
    return f"compute `{size}` in 64 bits from its first operand on", f"{wide} value = static_cast<{wide}>(a) * b;"


def _quote(context: Context, place: Place) -> str:
    text = " ".join(context.code.text(place.path)[place.start : place.end].split())
    return text if len(text) <= _LONGEST else "..."
