"""What the validator is handed: findings, their sites in the traces, and the files before and after the fixes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from cudaidxlint.findings.model import Finding
from cudaidxlint.ir.nodes import Span
from cudaidxlint.trace.site import Site
from cudaidxlint.validator.bench import Result
from cudaidxlint.validator.judge import Judgement
from cudaidxlint.workspace.compile_commands import Command


class Subject(NamedTuple):
    name: str
    finding: Finding
    sites: Sequence[Site]
    is_fixed: bool
    """The linter no longer reports it in the edited files."""

    def result(self, judgement: Judgement) -> Result:
        return Result(self.name, self.finding.rule, judgement, str(self.finding.witness))

    def about(self, function: str) -> dict[str, str]:
        """The first keys of its `case.toml`."""
        return {"title": f"{function}, from {self.name}".removeprefix(", from "), "rule": self.finding.rule}

    def stem(self, function: str) -> str:
        """The name of its folder."""
        return f"{re.sub(r'[^A-Za-z0-9_]', '', function) or 'host'}-{self.finding.location.line}-{self.finding.rule}"


class Project(NamedTuple):
    contents: Mapping[str, bytes]
    edited: Mapping[str, bytes]
    """Only the files that the fixes change."""
    headers: Mapping[str, Sequence[str]]
    """For each of the sites' files, the project's files that it includes, directly or not."""
    flags: Mapping[str, Command]

    def text(self, span: Span) -> str:
        return self.contents.get(span.path, b"")[span.start : span.end].decode(errors="replace")

    def files(self, root: str, *, fixed: bool) -> dict[str, bytes]:
        """A file and its headers."""
        edited = self.edited if fixed else {}
        paths = (root, *self.flags[root].forced, *self.headers[root])
        return {path: edited.get(path, self.contents[path]) for path in paths}


def root_of(site: Site, project: Project) -> str:
    """The file to compile for a site's kernel. A header often compiles only inside the file that launches it."""
    own, *others = files_of(site)
    includers = [path for path in others if own in project.headers[path]]
    return next((path for path in includers if path.endswith(".cu")), includers[0] if includers else own)


def files_of(site: Site) -> list[str]:
    """The files that a site runs through, from its kernel or step out to its entry."""
    launch, step = site.launch, site.step
    spans = [launch.kernel.span if launch and launch.kernel else None, launch and launch.span]
    spans.append(step.operations[-1].span if step else None)
    for call in (launch and launch.call, step and step.call):
        while call:
            spans.append(call.function.span)
            call = call.caller
    return list(dict.fromkeys(span.path for span in spans if span and not span.path.startswith("<")))
