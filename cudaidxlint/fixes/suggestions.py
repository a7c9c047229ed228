"""The code to write by hand, where no edit is sure."""

from __future__ import annotations

from cudaidxlint.fixes.draft import Context
from cudaidxlint.fixes.goals import Goal, Place, nodes_at
from cudaidxlint.ir import nodes as ir

_LONGEST = 60


def suggest(context: Context, goal: Goal) -> str:
    style = context.style(goal.place.path)
    wide = style.wide(True)
    here = _quote(context, goal.place)
    step = goal.steps[0] if goal.steps else goal.place
    node = next((node for _, node in nodes_at(context.code, step)), None)
    size = _quote(context, Place(*node.operand.span[:3]) if isinstance(node, ir.Cast) else step)
    stride = f"for ({wide} item = blockIdx.x; item < items; item += gridDim.x) {{ /* reset sums, then work */ }}"
    match goal.rule:
        case "capped-grid":
            return f"let each block take several items, along the capped axis:\n{stride}"
        case "hip-thread-limit":
            cap = f"blocks = std::min<{wide}>({here}, UINT32_MAX / threads);"
            return f"cap the grid, and let each block take several items:\n{cap}\n{stride}"
        case "launch-limit" if "grid" in goal.label:
            axis = goal.label[-1]
            cap = f"grid.{axis} = std::min<{wide}>({here}, {'INT32_MAX' if axis == 'x' else 65535});"
            return f"cap the axis, and stride along it:\n{cap}\n{stride.replace('.x', '.' + axis)}"
        case "launch-limit":
            loop = "for (int i = threadIdx.x; i < items; i += blockDim.x) { ... }"
            return f"cap the block, and loop in the kernel:\nthreads = std::min<{wide}>({here}, 1024);\n{loop}"
        case "stale-loop-state":
            return f"declare it at the top of the loop's body:\n{here};"
        case "wrong-guard" if not goal.steps:
            return f"make this check on the 32-bit path only:\nif ({here}) {{ /* 32-bit path */ }} else {{ ... }}"
        case "wrong-guard":
            test = f"{here} && largest <= INT32_MAX - step"
            return f"also test the largest value of `{size}`, with room for a thread's last step:\nif ({test}) ..."
        case "unguarded-divmod32":
            return "choose on the host:\nif (items <= INT32_MAX) { /* this divider */ } else { /* 64-bit / and % */ }"
        case "float-index":
            return f"compute in integers, or in double, which is exact up to 2^53:\nstatic_cast<double>({size})"
        case "dim3-narrowing" | "narrowed-size":
            return (
                f'keep it in {wide}, or refuse it first:\nif ({size} > INT32_MAX) throw std::length_error("too large");'
            )
    if isinstance(node, ir.Binary) and node.left.span != node.span and not node.span.macro:
        path, start, end, _ = node.left.span
        opening, closing = style.cast(wide, False)
        parts = (Place(path, step.start, start), Place(path, start, end), Place(path, end, step.end))
        before, left, after = (context.code.text(path)[part.start : part.end] for part in parts)
        code = " ".join(f"{before}{opening}{left}{closing}{after}".split())
        return f"widen an operand, and whatever holds the result:\n{code}"
    name = _quote(context, Place(*node.target.span[:3])) if isinstance(node, ir.Assign) else "index"
    return f"compute `{size}` in 64 bits from its first operand on, and keep it so:\n{wide} {name} = ...;"


def _quote(context: Context, place: Place) -> str:
    text = " ".join(context.code.text(place.path)[place.start : place.end].split())
    return text if len(text) <= _LONGEST else "..."
