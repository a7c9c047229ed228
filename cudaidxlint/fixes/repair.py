"""Keeps only the edits that a second analysis confirms.

All edits are tried at once, since an analysis costs much the same for one as for many. What it then still reports, or
newly reports, is mapped back to the unedited code and mended as well. Where that fails, the edits that led there go.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from cudaidxlint.findings.model import Finding
from cudaidxlint.fixes.code import Code
from cudaidxlint.fixes.cpp import spelling
from cudaidxlint.fixes.draft import Context, Draft
from cudaidxlint.fixes.goals import Goal, Place, nodes_at
from cudaidxlint.fixes.languages import fixer_for
from cudaidxlint.fixes.planning import cost_of, plan
from cudaidxlint.fixes.splices import Edited, Splice, Unsure, collide
from cudaidxlint.fixes.workspace import Workspace
from cudaidxlint.ir import nodes as ir
from cudaidxlint.ir.walk import walk
from cudaidxlint.source.places import Location
from cudaidxlint.source.text import decode
from cudaidxlint.workspace.problems import Problem
from cudaidxlint.workspace.scripts import is_python

_MOST_CONSEQUENCES = 6
"""How many analyses in a row may find more to do for one finding."""


@dataclass(eq=False)
class _Job:
    """A finding, with the further ones that its edit brought to light."""

    goals: list[Goal]
    remedy: int = 0
    rounds: int = 0
    reached: set[Place] = field(default_factory=set)
    """What its edits changed, or let a larger value reach."""

    def give_up(self) -> None:
        """Leaves the next remedy to be tried, if the rule has one."""
        self.remedy += 1
        self.rounds = 0
        del self.goals[1:]


def repair(
    findings: Sequence[Finding], workspace: Workspace, targets: Sequence[str], unsafe: bool
) -> tuple[dict[str, bytes], list[tuple[str, str]]]:
    """The new contents of files, and what the edits cost, with the path of each.

    Passes are repeated until one changes nothing, so that a second run changes nothing either.
    """
    contents: dict[str, bytes] = {}
    costs: list[tuple[str, str]] = []
    wanted = {Goal.of(finding) for finding in findings}
    analysis = workspace.lint(targets, contents)
    while wanted:
        code = Code(workspace, dict(contents))
        attempt = _Pass(Context(code, thorough=unsafe), analysis, set(targets), unsafe)
        attempt.jobs = [_Job([goal]) for goal in sorted(wanted)]
        while edited := attempt.edit():
            overlay = contents | {path: file.content for path, file in edited.items()}
            after = workspace.lint(targets, overlay)
            if attempt.confirms(edited, after, Code(workspace, overlay)):
                break
        else:
            break
        marks = {mark for goal in wanted for mark in _marks(goal)}
        left = ((each, _mapped(each, edited)) for each in after[0])
        wanted = {Goal.of(each) for each, old in left if not marks.isdisjoint(_marks(old)) or attempt.defers(old)}
        contents, analysis = overlay, after
        for path in sorted({span.path for span in attempt.costs}):
            cost = cost_of([span for span in attempt.costs if span.path == path], code)
            costs.append((path, decode(cost.encode("latin-1"))))
    return contents, costs


class _Pass:
    def __init__(
        self, context: Context, before: tuple[list[Finding], list[Problem]], targets: set[str], unsafe: bool
    ) -> None:
        self.jobs: list[_Job] = []
        self.costs: Collection[ir.Span] = ()
        self._context = context
        self._known = {mark for finding in before[0] for mark in _marks(Goal.of(finding))}
        self._losses = _losses(before[1])
        self._targets = targets
        self._unsafe = unsafe

    def edit(self) -> dict[str, Edited]:
        """Plans the jobs together, so that no operand is cast which another job's edit widens."""
        while True:
            draft = Draft(self._context)
            steps = (step for job in self.jobs for goal in job.goals for step in goal.steps)
            draft.reported.update(id(node) for step in steps for _, node in nodes_at(draft.code, step))
            self.jobs.sort(key=lambda job: min(map(_position, job.goals)))
            self.jobs = [job for job in self.jobs if self._add(draft, job)]
            if draft.is_outdated():
                continue
            spelling.settle(draft)
            self.costs = draft.costs
            files: dict[str, list[Splice]] = defaultdict(list)
            for splice in draft.splices:
                files[splice.path].append(splice)
            if not (torn := {path for path, splices in files.items() if collide(splices)}):
                text = self._context.code.text
                return {path: Edited(text(path).encode("latin-1"), splices) for path, splices in files.items()}
            self._in_files(torn)[-1].give_up()

    def _add(self, draft: Draft, job: _Job) -> bool:
        """False once the job has no remedy left."""
        while job.remedy < len(fixer_for(job.goals[0]).remedies.get(job.goals[0].rule, ())):
            mark = draft.mark()
            with suppress(Unsure):
                for goal in sorted(job.goals, key=_position):
                    if goal is job.goals[0]:
                        job.remedy = plan(draft, goal, unsafe=self._unsafe, first=job.remedy)
                    else:
                        plan(draft, goal, unsafe=self._unsafe)
                written = {Place(*splice[:3]) for splice in draft.splices_since(mark)}
                if all(place.path in self._targets for place in written):
                    job.reached = written | {Place(*span[:3]) for span in draft.visited_since(mark)}
                    return True
            draft.undo(mark)
            job.give_up()
        return False

    def confirms(self, edited: Mapping[str, Edited], after: tuple[list[Finding], list[Problem]], code: Code) -> bool:
        """If not, some jobs are extended or given up."""
        owners = {mark: job for job in self.jobs for goal in job.goals for mark in _marks(goal)}
        failed = set(self._garbled(edited, code))
        failed = failed or set(self._in_files({path for path, _ in _losses(after[1]) - self._losses}))
        extended: dict[_Job, list[Goal]] = defaultdict(list)
        for finding in after[0]:
            goal = _mapped(finding, edited)
            marks = _marks(goal)
            own = [owners[mark] for mark in marks if mark in owners]
            if not own and (not self._known.isdisjoint(marks) or self.defers(goal)):
                continue
            context = [_back(label.location, edited) for label in (*finding.flow, *finding.related)]
            for job in own[:1] or self._suspects(goal, context):
                if goal in job.goals or job.rounds >= _MOST_CONSEQUENCES:
                    failed.add(job)
                else:
                    extended[job].append(goal)
        for job, goals in extended.items():
            job.goals += goals
            job.rounds += 1
        for job in failed:
            job.give_up()
        return not failed and not extended

    def defers(self, goal: Goal) -> bool:
        """A size that no longer wraps can ask for 2^31 blocks, where it failed before too. That is no reason to drop
        the edit, and a check for it must quote the edited code, so it waits for the next pass."""
        is_new = self._known.isdisjoint(_marks(goal))
        return is_new and goal.is_remote and goal.rule in ("launch-limit", "dim3-narrowing")

    def _garbled(self, edited: Mapping[str, Edited], code: Code) -> Iterator[_Job]:
        """The jobs in whose functions the front end now finds less."""
        for path in (each for each in edited if not is_python(each)):
            before, after = self._context.code.definitions(path), code.definitions(path)
            if len(before) != len(after):
                yield from self._in_files({path})
                continue
            for (old, _), (new, _) in zip(before, after, strict=True):
                if _size(new) < _size(old) or len(new.lost) > len(old.lost):
                    yield from self._within([Place(*old.span[:3])]) or self._in_files({path})

    def _suspects(self, goal: Goal, context: Sequence[Place]) -> list[_Job]:
        """The jobs that may have brought a new finding: the nearest that there are.

        If no edit is in a function of its chain or for one of its kernels, the bug was there before.
        """
        places = (goal.place, *goal.steps)
        around = self._context.code.around
        for ranges in (
            places,
            [Place(*each.function.span[:3]) for place in places for each in around(place.path, place.start)],
            context,
            [Place(*each.function.span[:3]) for place in context for each in around(place.path, place.start)],
        ):
            if jobs := self._within(ranges):
                return jobs
        return [job for job in self.jobs if not set(goal.kernels).isdisjoint(job.goals[0].kernels)]

    def _within(self, ranges: Iterable[Place]) -> list[_Job]:
        outer = set(ranges)
        paths = {place.path for place in outer}
        return [
            job
            for job in self.jobs
            if any(
                place.path == path and start <= place.start and place.end <= end
                for place in job.reached
                if place.path in paths
                for path, start, end in outer
            )
        ]

    def _in_files(self, paths: set[str]) -> list[_Job]:
        """All jobs, if something went wrong in files that none of them touches."""
        jobs = [job for job in self.jobs if any(place.path in paths for place in job.reached)]
        return jobs or (list(self.jobs) if paths else [])


def _position(goal: Goal) -> Place:
    return min(goal.steps or (goal.place,))


def _marks(goal: Goal) -> list[tuple[str, Place]]:
    """Two findings are the same if they share one."""
    return [(goal.rule, place) for place in (goal.place, *goal.steps)]


def _back(location: Location, edited: Mapping[str, Edited]) -> Place:
    place = Place.of(location)
    return Place(place.path, *edited[place.path].original(place.start, place.end)) if place.path in edited else place


def _mapped(finding: Finding, edited: Mapping[str, Edited]) -> Goal:
    return Goal.of(finding, lambda location: _back(location, edited))


def _losses(problems: Iterable[Problem]) -> Counter[tuple[str, str]]:
    return Counter((problem.path, problem.kind) for problem in problems)


def _size(function: ir.Function) -> int:
    """Clang drops a statement that it cannot parse, and the variables that it names with it."""
    return sum(isinstance(node, ir.Local | ir.Variable | ir.Builtin) for node in walk(function))
