"""Fills the page's template."""

from __future__ import annotations

from base64 import b64encode
from collections import Counter
from hashlib import sha256
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from cudaidxlint.findings.model import Finding, Label
from cudaidxlint.findings.nearness import memory_of, nearest_first
from cudaidxlint.findings.report import Report
from cudaidxlint.report.changes import changes, title_of
from cudaidxlint.report.page.chart import chart
from cudaidxlint.report.page.excerpts import diff, excerpt
from cudaidxlint.report.page.files import file_rows
from cudaidxlint.report.summary import caveats, fixable, headline
from cudaidxlint.report.words import counted, in_files, needs_of, one_line, printable, shown
from cudaidxlint.source.text import SourceCache
from cudaidxlint.trace.imprecision import Reason
from cudaidxlint.version import __version__
from cudaidxlint.workspace.levels import LEVELS
from cudaidxlint.workspace.quantities import bytes_in_words
from cudaidxlint.workspace.rules import load_rule

_FOLDER = Path(__file__).parent


def render(report: Report, sources: SourceCache) -> str:
    pages = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=_visible,
    )
    pages.filters.update(shown=shown, one_line=one_line, memory=bytes_in_words, counted=counted, in_files=in_files)
    pages.globals.update(chain=_chain, changes=changes, diff=diff, excerpt=excerpt, sources=sources)
    pages.globals.update(memory_of=memory_of, needs_of=needs_of, title_of=title_of)
    script, style = ((_FOLDER / name).read_text(encoding="utf-8") for name in ("page.js", "page.css"))
    rules = Counter(finding.rule for finding in report.findings)
    by_place = sorted(report.findings, key=lambda finding: finding.location)
    page = pages.get_template("page.html").render(
        report=report,
        headline=headline(report),
        remarks=[*fixable(report.findings), *caveats(report, stats=False)],
        findings=nearest_first(report.findings),
        places={finding.location: number for number, finding in enumerate(by_place)},
        levels=LEVELS[::-1],
        rules={name: (load_rule(name), count) for name, count in sorted(rules.items())},
        chart=chart(report.findings),
        files=file_rows(report),
        meanings={reason.key: reason.value for reason in Reason},
        script=Markup(script),
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        style=Markup(style),
        version=__version__,
    )
    return page.replace("##", "#&#35;") + "\n"  # A CI runner reads commands in what is printed.


def _visible(value: object) -> object:
    return printable(value) if type(value) is str else value


def _chain(finding: Finding) -> list[Label]:
    flow = in_files(finding.flow)
    has_own = any(label.location == finding.location for label in flow)
    return flow if has_own else [Label(finding.location, finding.label), *flow]
