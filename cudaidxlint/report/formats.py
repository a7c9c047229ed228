"""The report formats by name. Each is imported only when it is asked for."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cudaidxlint.findings.report import Report
    from cudaidxlint.source.text import SourceCache

FORMATS = {
    "text": "text",
    "concise": "concise",
    "json": "json_report",
    "sarif": "sarif",
    "github": "github",
    "gitlab": "gitlab",
    "html": "page.document",
    "markdown": "markdown",
}


def render(name: str, report: Report, sources: SourceCache) -> str:
    rendered: str = import_module(f"cudaidxlint.report.{FORMATS[name]}").render(report, sources)
    return rendered
