"""The closing lines on stderr: what was found, and what was not analysed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.report import Count, Report
from cudaidxlint.report.words import counted, shown
from cudaidxlint.workspace.levels import LEVELS

_LOSSES = {
    "launch": ("launch", "launches"),
    "builtin": ("built-in", ""),
    "code": ("line", ""),
    "budget": ("function", ""),
}


def summary(report: Report, stats: bool) -> Iterator[str]:
    for problem in report.problems:
        if problem.kind == "file":
            yield f"error: {shown(problem.path)}: {problem.reason}"
        elif problem.kind == "context":
            yield f"warning: {shown(problem.path)}: {problem.reason} (it may hold launches or guards)"
        elif problem.kind == "fix":
            yield f"warning: {shown(problem.path)}: {problem.reason}"
        elif stats:
            yield f"{shown(problem.path)}{f':{problem.line}' if problem.line else ''}: {problem.reason}"
    if stats:
        yield _coverage("launches", report.launches)
        yield _coverage("built-ins", report.builtins)
        yield "32-bit index steps: " + ", ".join(f"{n} {status}" for status, n in report.operations._asdict().items())
        yield from (f"  {count} undecided: {reason}" for reason, count in report.reasons.items())
    if len({finding.rule for finding in report.findings}) > 1:
        yield from _table(report.findings)
    yield headline(report)
    yield from fixable(report.findings)
    yield from caveats(report, stats)


def _coverage(name: str, count: Count) -> str:
    share = f" ({count.analysed / count.seen:.1%})" if count.seen else ""
    return f"{name}: {count.analysed} of {count.seen} analysed{share}"


def by_rule(findings: tuple[Finding, ...]) -> list[tuple[str, list[int]]]:
    """Each rule's errors, warnings and notes. The gravest rule comes first."""
    counts = Counter((finding.rule, finding.level) for finding in findings)
    rows = {rule: [counts[rule, level] for level in LEVELS[::-1]] for rule, _ in sorted(counts)}
    return sorted(rows.items(), key=lambda item: item[1], reverse=True)


def _table(findings: tuple[Finding, ...]) -> Iterator[str]:
    yield f"{'':22}" + "".join(f"{level + 's':>10}" for level in LEVELS[::-1])
    for rule, row in by_rule(findings):
        yield f"{rule:22}" + "".join(f"{number or '-':>10}" for number in row)


def headline(report: Report) -> str:
    if not report.files and not report.problems:
        return "No GPU code to lint."
    if not report.files and report.complete:
        return "Nothing was checked."
    levels = Counter(finding.level for finding in report.findings)
    found = ", ".join(counted(levels[level], level) for level in LEVELS[::-1] if levels[level])
    failed = {problem.path for problem in report.problems if problem.kind == "file"}
    files = counted(len(set(report.files) - failed), "file")
    reasons = {"suppressed": report.suppressed, "already known": report.known, "below --min-level": report.hidden}
    left_out = [f"{number} {reason}" for reason, number in reasons.items() if number]
    return (
        f"{found or ('No new findings' if report.known else 'No findings')} in {files}"
        + (f" ({', '.join(left_out)})" if left_out else "")
        + (f"; {counted(len(failed), 'file')} could not be analysed." if failed else ".")
    )


def fixable(findings: tuple[Finding, ...]) -> Iterator[str]:
    safety = Counter(finding.fix.safe for finding in findings if finding.fix and finding.fix.edits)
    if safety[True]:
        yield f"--fix can mend {safety[True]}" + (
            f", and {safety[False]} more with --unsafe-fixes." if safety[False] else "."
        )
    elif safety[False]:
        yield f"--fix --unsafe-fixes can mend {safety[False]}."


def caveats(report: Report, stats: bool) -> Iterator[str]:
    kinds: Counter[str] = Counter(problem.kind for problem in report.problems)
    kinds["launch"], kinds["builtin"] = (count.seen - count.analysed for count in (report.launches, report.builtins))
    if lost := ", ".join(counted(kinds[kind], *nouns) for kind, nouns in _LOSSES.items() if kinds[kind]):
        yield f"Not analysed in full: {lost}" + ("." if stats else "; --stats lists them.")
    if kinds["unread"]:
        files = counted(kinds["unread"], "file")
        yield f"Not checked: {files} with kernels in strings or templates" + ("." if stats else "; --stats lists them.")
    if kinds["branch"] and not stats:
        first = next(problem for problem in report.problems if problem.kind == "branch")
        others = f" --stats lists {kinds['branch'] - 1} more." * (kinds["branch"] > 1)
        yield f"{shown(first.path)}:{first.line}: {first.reason}.{others}"
    if report.operations.undecided and not stats:
        steps = counted(report.operations.undecided, "index step")
        yield f"{steps} could be neither proved nor broken; --strict lists them."
    for target in report.skipped_targets:
        yield f"Code for {target.upper()} was skipped; --target cuda --target hip lints both."
