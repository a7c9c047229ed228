"""Applies every rule to one trace."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from cudaidxlint.findings.explanation import Explanation
from cudaidxlint.ir.integers import I32, limits
from cudaidxlint.judge import step_finding, verdicts
from cudaidxlint.judge.inquiry import Inquiry
from cudaidxlint.judge.outcomes import Candidate, gravity
from cudaidxlint.judge.rules import capped_grid, hip_thread_limit, launch_limit, stale_loop_state, wrong_guard
from cudaidxlint.judge.steps import Verdict, is_thread_index
from cudaidxlint.judge.why import explain
from cudaidxlint.trace.flags import ALONG_X
from cudaidxlint.trace.records import Operation, Step


class Findings:
    """What the traces of one task have shown so far."""

    def __init__(self, explains: str = "") -> None:
        self.candidates: dict[object, Candidate] = {}
        self.operations: dict[str, dict[tuple[int, int], str]] = {}
        self.explanations: list[Explanation] = []
        self._explains = explains
        self._tried: verdicts.Tried = {}

    def add(self, inquiry: Inquiry) -> None:
        if not inquiry.trace.is_gpu_code:
            return
        reported = 0
        found: list[Candidate] = []
        for verdict in verdicts.judge(inquiry, self._tried):
            reported |= verdict.step.bit if verdict.status == "reported" else 0
            candidate = _candidate(inquiry, verdict)
            found += [candidate] if candidate else []
            self._count(verdict)
            if verdict.step.operations[-1].span.path == self._explains:
                witness = candidate.finding.witness if candidate else None
                self.explanations.append(explain(inquiry, verdict, str(witness or "")))
        self._keep(inquiry, found if inquiry.stands_in else _with_launches(inquiry, found, reported))

    def add_guess(self, inquiry: Inquiry, narrow: Sequence[str]) -> None:
        """A trace in which some types were taken for `int`. It proves nothing, and what only it finds is a note."""
        proviso = f", if {' and '.join(f'`{name}`' for name in narrow)} can be `int`, as elsewhere in the project"
        for verdict in verdicts.judge(inquiry, {}) if inquiry.trace.is_gpu_code else ():
            path, start, end, _ = verdict.step.operations[-1].span
            is_new = self.operations.get(path, {}).get((start, end)) != "reported"
            if verdict.failure and is_new and not verdict.failure.found.remote:
                found = step_finding.failed(inquiry, verdict.failure)
                if found.finding.level != "note":
                    finding = found.finding._replace(level="note", message=found.finding.message + proviso)
                    self._keep(inquiry, [found._replace(finding=finding)])
                    self._count(verdict)

    def _keep(self, inquiry: Inquiry, candidates: Iterable[Candidate]) -> None:
        for each in candidates:
            finding = each.finding
            key = (finding.location, finding.rule, finding.level, finding.kernels, finding.related)
            if key not in self.candidates:
                self.candidates[key] = each if inquiry.options.keeps_traces else each._replace(site=None)
            elif inquiry.options.keeps_traces:
                self.candidates[key, len(self.candidates)] = each._replace(repeats=True)

    def _count(self, verdict: Verdict) -> None:
        standing = verdict.doubt.reason.key if verdict.doubt else verdict.status
        for operation in verdict.step.operations:
            path, start, end, _ = operation.span
            known = self.operations.setdefault(path, {})
            own = "proved" if verdict.doubt and _fits_by_itself(verdict, operation) else standing
            known[start, end] = max(known.get((start, end), own), own, key=gravity)


def _candidate(inquiry: Inquiry, verdict: Verdict) -> Candidate | None:
    if verdict.failure:
        return step_finding.failed(inquiry, verdict.failure)
    if inquiry.options.strict and (
        verdict.doubt or (verdict.status == "proved" and _is_narrowed_builtin(verdict.step))
    ):
        return step_finding.doubted(inquiry, verdict.step, verdict.doubt)
    return None


def _with_launches(inquiry: Inquiry, found: list[Candidate], reported: int) -> Iterator[Candidate]:
    refused = launch_limit.check(inquiry, reported)
    yield from refused
    # An extent that the hardware refuses at 65536 need not be reported for what happens to it at 2^32.
    extents = {candidate.finding.location[:3] for candidate in refused}
    yield from (c for c in found if c.finding.rule != "dim3-narrowing" or c.finding.location[:3] not in extents)
    for launched in inquiry.trace.launches:
        yield from hip_thread_limit.check(inquiry, launched)
        yield from capped_grid.check(inquiry, launched)
        yield from stale_loop_state.check(inquiry, launched)
        yield from wrong_guard.check(inquiry, launched)


def _is_narrowed_builtin(step: Step) -> bool:
    return is_thread_index(step) and bool(step.flags & ALONG_X) and any(op.op == "*" for op in step.operations)


def _fits_by_itself(verdict: Verdict, operation: Operation) -> bool:
    """An inner operation of an undecided run, which its interval settles."""
    step, (least, most) = verdict.step, verdict.step.node.range
    is_inner = step.kind == "arithmetic" and operation is not step.operations[-1]
    is_whole = verdict.doubt is not None and not verdict.doubt.omits
    return is_inner and is_whole and least <= operation.term.lo and operation.term.hi <= min(most, limits(I32)[1])
