"""The results as a table, as data for JSON, or as the verdict of a finding."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from cudaidxlint.findings.model import Verdict
from cudaidxlint.validator.arithmetic import evaluate
from cudaidxlint.validator.bench import Result
from cudaidxlint.validator.case import ABOVE, BELOW, Case, Kernel
from cudaidxlint.validator.judge import Trial, failures, problem
from cudaidxlint.validator.toolkit import Toolkit

_HEADINGS = ("Version", "Size", "Verdict", "What went wrong, or the cost of the fix")
_MEASURABLE = 0.015
"""Below this many milliseconds, a time is mostly that of the launch."""
_HIP = "NVIDIA does not have HIP's limit: the real launcher's grid was checked against it, and the kernels were run"


class Cost(NamedTuple):
    """Before and after the fix, at the size below the threshold."""

    milliseconds: tuple[float, float]
    registers: tuple[int, int]

    def __str__(self) -> str:
        before, after = self.milliseconds
        held, holds = self.registers
        change = f" ({round(100 * (after / before - 1)):+}%)" if before >= _MEASURABLE else ""
        return f"{before:.3f} -> {after:.3f} ms{change}, {held} -> {holds} registers"


def cost(bad: Trial, fix: Trial) -> Cost | None:
    before, after = bad.runs[BELOW], fix.runs[BELOW]
    if not (before.milliseconds and after.milliseconds and before.registers and after.registers):
        return None
    return Cost((before.milliseconds, after.milliseconds), (before.registers, after.registers))


def as_lines(results: Sequence[Result], toolkit: Toolkit) -> list[str]:
    tables = [list(_rows(result)) for result in results]
    rows = [_HEADINGS, *(row for table in tables for row in table)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        return "  " + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip()

    lines = [line(_HEADINGS)] if any(tables) else []
    for result, table in zip(results, tables, strict=True):
        verdict, reason = result.judgement
        lines.append(f"{result.name}{result.rule and f' [{result.rule}]'}: {verdict}{reason and ': '}{reason}")
        lines += [f"  {note}" for note in _notes(result)] + [line(row) for row in table]
    return [*lines, summary(results, toolkit)]


def summary(results: Sequence[Result], toolkit: Toolkit) -> str:
    counts = Counter(result.judgement.verdict for result in results)
    verdicts = ", ".join(f"{count} {verdict}" for verdict, count in counts.items()) or "Nothing to validate"
    ran = any(result.trials for result in results)
    machine = f"on {toolkit.gpu}" if toolkit.gpu else "without a GPU" if ran else "nothing was run"
    return f"{verdicts} ({machine}; CuPy {toolkit.cupy}, NVRTC {toolkit.nvrtc})"


def as_data(results: Sequence[Result], toolkit: Toolkit) -> dict[str, Any]:
    machine = {"gpu": toolkit.gpu, "cupy": toolkit.cupy, "nvrtc": toolkit.nvrtc}
    return {"version": 1, **machine, "cases": [_entry(result) for result in results]}


def as_verdict(result: Result) -> Verdict:
    runs, version = [], ""
    for name, size, outcome, detail in _rows(result):
        version = name or version
        runs.append(f"{version} at {size}: {outcome}{detail and '; '}{detail}")
    launch = [_launch(result.case)] if result.case and result.trials else []
    return Verdict(*result.judgement, tuple(filter(None, [*launch, *_method(result), *runs])))


def _notes(result: Result) -> list[str]:
    case, kept = result.case, result.kept and f"kept in {result.kept}"
    about = (case.title, result.witness, _launch(case), *_method(result)) if case and result.trials else result.notes
    return [text for text in (*about, kept) if text]


def _method(result: Result) -> list[str]:
    """Whatever makes the runs less than a plain launch on whole buffers."""
    case = result.case
    if not case or not result.trials:
        return list(result.notes)
    runs = [seen for trial in result.trials for seen in trial.runs.values()]
    folded = ", ".join(dict.fromkeys(name for seen in runs for name in seen.folded))
    unsteady = ", ".join(dict.fromkeys(name for seen in runs for name in seen.unsteady))
    notes = {
        _HIP: case.target == "hip",
        "the arithmetic was compiled and run on the host, apart from its function": result.on_host,
        f"too large for the card, so mapped repeatedly over less memory, and compared at the ends: {folded}": folded,
        f"judged by addresses and not by values, since two runs of the fixed kernel differ: {unsteady}": unsteady,
        "spare addresses followed each buffer, so no access just past its end could fail": case.spare,
    }
    return [*result.notes, *filter(notes.get, notes)]


def _launch(case: Case) -> str:
    """Without a threshold, no one quantity stands for the size."""
    if case.threshold or not isinstance(case.entry, Kernel):
        return ""
    values = case.sizes[ABOVE]
    grid, block = (" x ".join(str(evaluate(n, values)) for n in part) for part in (case.entry.grid, case.entry.block))
    passed = set(re.findall(r"\w+", str(case.entry.arguments)))
    numbers = "".join(f", {name} = {value}" for name, value in values.items() if name in passed)
    size = sum(buffer.element.bytes * evaluate(buffer.length, values) for buffer in case.buffers)
    return f"`{ABOVE}` is {grid} blocks of {block} threads{numbers}, on {size / 2**30:,.1f} GiB"


def _size(case: Case, size: str) -> str:
    if not case.threshold:
        return size
    return f"{case.threshold.quantity} = {evaluate(case.threshold.quantity, case.sizes[size]):,}"


def _rows(result: Result) -> Iterator[tuple[str, ...]]:
    case = result.case
    for trial in result.trials:
        assert case is not None
        wrong = failures(case, trial)
        right = [size for size, seen in trial.runs.items() if size not in wrong and not seen.obstacle]
        if trial.role in ("fixed", "automatic") and len(right) == len(trial.runs):
            refused = any(seen.refusal is not None for seen in trial.runs.values())
            sizes = "all; large ones refused" if refused else "all"
            yield trial.name, sizes, "right", str(cost(result.trials[0], trial) or "")
            continue
        failed = "refuted" if trial.role == "wrong" else "wrong"
        for number, size in enumerate(trial.runs):
            verdict = failed if size in wrong else "right" if size in right else "not judged"
            yield "" if number else trial.name, _size(case, size), verdict, problem(case, trial, size)


def _entry(result: Result) -> dict[str, Any]:
    verdict, reason = result.judgement
    entry = {"name": result.name, "rule": result.rule, "verdict": verdict, "reason": reason, "witness": result.witness}
    case = result.case
    versions = [_version(case, result.trials[0], trial) for trial in result.trials] if case else []
    return {
        **entry,
        "target": case.target if case else None,
        "sizes": case.sizes if case else {},
        "versions": versions,
        "code": "host" if result.on_host else "kernel",
        "method": _method(result),
        "kept": result.kept and str(result.kept),
    }


def _version(case: Case, bad: Trial, trial: Trial) -> dict[str, Any]:
    price = cost(bad, trial) if trial.role in ("fixed", "automatic") else None
    return {
        "name": trial.name,
        "role": trial.role,
        "problems": {size: problem(case, trial, size) or None for size in trial.runs},
        "cost": price and price._asdict(),
    }
