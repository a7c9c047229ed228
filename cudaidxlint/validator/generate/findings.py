"""Take each finding to its result: in its kernel on the GPU, or else in its arithmetic on the host."""

from __future__ import annotations

from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from functools import partial

from cudaidxlint.trace.site import Site
from cudaidxlint.trace.values import Number
from cudaidxlint.validator.bench import Bench, Pending, Result
from cudaidxlint.validator.case import BAD, BELOW, FIXED
from cudaidxlint.validator.compile.products import BuildError
from cudaidxlint.validator.extract.macros import ExtractionError
from cudaidxlint.validator.generate import host
from cudaidxlint.validator.generate.building import Draft, FileBuild
from cudaidxlint.validator.generate.forms import Origin
from cudaidxlint.validator.generate.keeping import keep
from cudaidxlint.validator.generate.scenario import Scenario, make_scenario
from cudaidxlint.validator.generate.spelling import Unmakeable
from cudaidxlint.validator.generate.subjects import Project, Subject, root_of
from cudaidxlint.validator.judge import Judgement, Role, Trial
from cudaidxlint.validator.trial import Programs, Version, try_case

_MOST_SITES = 4
"""How many of a finding's launches are compared, to find the one that needs the least memory."""
_ABOUT_THE_LAUNCH = ("launch-limit", "hip-thread-limit")


def start(subjects: Sequence[Subject], project: Project, bench: Bench) -> list[Pending]:
    started: dict[int, Pending] = {}
    by_root: dict[str, dict[int, list[Site]]] = {}
    for number, subject in enumerate(subjects):
        if sites := [site for site in subject.sites if _is_in_kernel(site, subject.finding.rule)]:
            root = root_of(sites[0], project)
            by_root.setdefault(root, {})[number] = [site for site in sites if root_of(site, project) == root]
        else:
            started[number] = _apart(subject, project, bench)
    for root, own in by_root.items():
        build = FileBuild(Origin(root, project, bench.toolkit), bench)
        drafts = {number: _draft(subjects[number], sites, project, build) for number, sites in own.items()}
        built = bench.compilers.submit(build.build, [draft for draft in drafts.values() if not _obstacle(draft, bench)])
        for number, draft in drafts.items():
            subject = subjects[number]
            started[number] = Pending(subject.name, partial(_result, subject, draft, build, built, bench))
    return [started[number] for number in range(len(subjects))]


def _is_in_kernel(site: Site, rule: str) -> bool:
    """A size that is narrowed as it is passed counts too, since the case's arguments are converted in the same way."""
    launch, step = site.launch, site.step
    if not launch or not launch.kernel or not step:
        return bool(launch and launch.kernel) and rule not in _ABOUT_THE_LAUNCH
    passed = (argument.value for argument in launch.arguments if argument.type == step.type)
    is_passed = any(isinstance(value, Number) and value.term is step.node for value in passed)
    return bool(step.launch) or (is_passed and step.kind == "narrowing" and not step.is_local)


def _apart(subject: Subject, project: Project, bench: Bench) -> Pending:
    if sites := [site for site in subject.sites if not (site.step and site.step.launch)]:
        return host.start(subject._replace(sites=sites), project, bench)
    reason = "no kernel that calls this function is visible" if subject.sites else "the analysis left no trace of it"
    return Pending(subject.name, partial(subject.result, Judgement("cannot run", reason)))


def _draft(subject: Subject, sites: Sequence[Site], project: Project, build: FileBuild) -> Draft:
    scenario = min((make_scenario(site, project) for site in sites[:_MOST_SITES]), key=_cost)
    draft = Draft(scenario, subject.about(scenario.function.name), subject.is_fixed)
    try:
        build.case(draft)
    except ValueError as error:
        draft.scenario = scenario._replace(missing=scenario.missing or f"a valid case: {error}")
    return draft


def _cost(scenario: Scenario) -> tuple[bool, int]:
    return bool(scenario.missing), scenario.bytes


def _obstacle(draft: Draft, bench: Bench) -> str:
    """One that is known before anything is compiled."""
    if draft.scenario.missing:
        return f"cannot make {draft.scenario.missing}"
    return "" if bench.choices.compile_only else bench.toolkit.no_gpu


def _result(subject: Subject, draft: Draft, build: FileBuild, built: Future[None], bench: Bench) -> Result:
    case = None
    trials: list[Trial] = []
    if obstacle := _obstacle(draft, bench):
        judgement = Judgement("cannot run", obstacle)
    else:
        built.result()
        try:
            judgement, trials = _try(draft, build, bench)
        except BuildError as error:
            judgement = Judgement("cannot run", f"the checks of its buffers do not compile: {error}")
        case = build.case(draft)
    result = subject.result(judgement)._replace(case=case, trials=tuple(trials))
    if bench.choices.keep is None:
        return result
    try:
        files = build.files(draft)
    except ExtractionError:
        files = {}
    stem = subject.stem(draft.scenario.function.name)
    return result._replace(kept=keep(bench, stem, build.data(draft), files, case if draft.modules else None))


def _try(draft: Draft, build: FileBuild, bench: Bench) -> tuple[Judgement, list[Trial]]:
    if not draft.modules:
        causes = "; ".join(f"{form}: {error}" for form, error in draft.errors.items())
        return Judgement("cannot run", f"does not compile {causes}"), []
    if draft.broken_fix:
        return Judgement("not confirmed", f"the fix does not compile: {draft.broken_fix}"), []
    if bench.choices.compile_only:
        return Judgement("compiled"), []
    roles: dict[str, Role] = {BAD: "bad", FIXED: "fixed"}
    versions = [Version(name, roles[name], module) for name, module in draft.modules.items()]
    programs = Programs(versions, draft.modules.get(FIXED), partial(build.unoptimised, draft))
    judgement, trials = try_case(build.case(draft), programs, bench)
    if judgement.verdict == "cannot run":
        control, first = trials[0].runs[BELOW], draft.scenario
        with suppress(Unmakeable, ValueError):
            draft.scenario = first.retry(was_slow=control.stopped or control.unfinished)
            if (second := try_case(build.case(draft), programs, bench))[0].verdict != "cannot run":
                return second
        draft.scenario = first
    return judgement, trials
