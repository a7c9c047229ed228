"""The code to write by hand, where no edit is sure."""

from __future__ import annotations

from cudaidxlint.fixes.draft import Context
from cudaidxlint.fixes.goals import Goal

_LONGEST = 80


def suggest(context: Context, goal: Goal) -> tuple[str, str]:
    """What to do, and the code."""
    path, start, end = goal.place
    text = " ".join(context.code.text(path)[start:end].split())
    here = text if len(text) <= _LONGEST else "..."
    axis = "xyz".index(goal.axis or "x")
    if goal.rule == "launch-limit" and axis:
        advice = "move this extent to axis 0, or fold it into that axis and divide in the kernel"
        return (
            advice,
            f"grid = (blocks * ({here}),)\nblock, item = tl.program_id(0) % blocks, tl.program_id(0) // blocks",
        )
    if goal.rule in ("launch-limit", "capped-grid", "hip-thread-limit"):
        loop = f"for block in range(tl.program_id({axis}), blocks_needed, tl.num_programs({axis})): ..."
        return "cap the grid, and let each program take several blocks", loop
    if goal.rule == "wrong-guard":
        return "also test the largest offset that the kernel computes", f"({here}) and largest_offset < 2**31"
    advice = f"compute `{here}` in 64 bits, and add it to the pointer or to a block pointer's base"
    return advice, "pointer += tl.cast(index, tl.int64) * stride"
