"""A short summary for a pull request comment, or for a job's summary page."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from cudaidxlint.findings.model import Finding
from cudaidxlint.findings.nearness import nearest_first
from cudaidxlint.findings.report import Report
from cudaidxlint.report import text
from cudaidxlint.report.changes import changes
from cudaidxlint.report.summary import by_rule, caveats, fixable, headline
from cudaidxlint.report.words import counted, inert, one_line, shown
from cudaidxlint.source.text import SourceCache

MOST_BYTES = 60_000
"""GitHub takes 65,536 characters in a comment, and 1 MiB in a step's summary."""
_MOST_FINDINGS = 10
_MOST_FAILURES = 5
_MOST_LINES = 40
_LONGEST_LINE = 300
_PLAIN = re.compile(r"(?:[A-Za-z0-9 ,;'()^-]|(?<=[A-Za-z0-9])_(?=[A-Za-z0-9])|:(?= |$)|(?<![wW]{3})\.)*")
"""Text in which GitHub sees no markup, link, mention or emoji."""


def render(report: Report, sources: SourceCache) -> str:
    failed = [problem for problem in report.problems if problem.kind == "file"]
    remarks = [f"Not analysed: {_code(shown(each.path))}: {_prose(each.reason)}" for each in failed[:_MOST_FAILURES]]
    remarks += map(_prose, (*fixable(report.findings), *caveats(report, stats=False)))
    parts = [f"### cudaidxlint: {headline(report)}", "\n".join(f"- {remark}" for remark in remarks)]
    if report.findings:
        rows = (f"| `{rule}` | {' | '.join(map(str, row))} |" for rule, row in by_rule(report.findings))
        parts += ["\n".join(["| Rule | Errors | Warnings | Notes |", "|---|--:|--:|--:|", *rows]), "#### Nearest first"]
    room = MOST_BYTES - len("\n\n".join(parts).encode())
    listed = 0
    for finding in nearest_first(report.findings)[:_MOST_FINDINGS]:
        entry = _entry(finding, sources)
        if (room := room - len(entry.encode())) < 0:
            break
        parts.append(entry)
        listed += 1
    if rest := len(report.findings) - listed:
        parts.append(f"And {counted(rest, 'more finding')}; `--format html` shows them all.")
    return "\n\n".join(filter(None, parts)) + "\n"


def _entry(finding: Finding, sources: SourceCache) -> str:
    place = _code(f"{shown(finding.location.path)}:{finding.location.line}")
    facts = [f"**{finding.level}** `{finding.rule}` at {place}"]
    if finding.needs:
        facts.append(f"breaks at {finding.needs}")
    if finding.verdict:
        facts.append(_prose(finding.verdict.status))
    diff = fenced("diff", _diff(finding, sources)) if finding.fix and finding.fix.edits else ""
    parts = [
        f"{', '.join(facts)}: {_prose(finding.message)}",
        f"<details><summary>Chain and witness{', with the fix' * bool(diff)}</summary>",
        fenced("text", text.render(Report((finding,)), sources).splitlines()[1:]),
        diff,
        "</details>",
    ]
    return "\n\n".join(filter(None, parts))


def _diff(finding: Finding, sources: SourceCache) -> Iterator[str]:
    for change in changes(finding.fix, sources) if finding.fix else ():
        yield f"@@ {shown(change.path)}:{change.line} @@"
        yield from (f"-{line}" for line in change.old)
        yield from (f"+{line}" for line in change.new)


def fenced(language: str, lines: Iterable[str]) -> str:
    kept = [_cut(line.expandtabs(4)) for line in lines]
    body = "\n".join(kept[:_MOST_LINES] + ["..."] * (len(kept) > _MOST_LINES))
    fence = _fence(body, 3)
    return f"{fence}{language}\n{body}\n{fence}"


def _prose(words: str) -> str:
    """Our own words and the code that they quote. If any markup could slip out of the quotes, all of it is code."""
    words = _cut(one_line(words))
    pieces = words.split("`")
    is_plain = len(pieces) % 2 and all(pieces[1:-1]) and all(map(_PLAIN.fullmatch, pieces[::2]))
    return words if is_plain else _code(words)


def _code(words: str) -> str:
    words = _cut(words)
    fence = _fence(words, 1)
    return f"{fence} {words} {fence}" if "`" in words else f"`{words}`"


def _fence(words: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", words))])


def _cut(line: str) -> str:
    line = inert(line)
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "..."
