"""Wording that the formats share, and the escaping that keeps users' text plain."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import lru_cache

from cudaidxlint.findings.model import Finding, Label


def shown(path: str) -> str:
    """Relative to the working directory, with forward slashes."""
    return path if path.startswith("<") else _relative(path, os.getcwd())


@lru_cache(maxsize=4096)
def _relative(path: str, folder: str) -> str:
    same_drive = os.path.splitdrive(path)[0] == os.path.splitdrive(folder)[0]
    return (os.path.relpath(path, folder) if same_drive else path).replace(os.sep, "/")


def printable(text: str) -> str:
    """Spells out control characters, and replaces the bytes that were not UTF-8."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char == "\u3000" else _spelled(char) for char in text)


def _spelled(char: str) -> str:
    return repr(_replace_surrogate(char))[1:-1]


def inert(line: str) -> str:
    """A printable line that no CI runner takes for a command."""
    line = printable(line).replace("##[", "##\\[").replace("##vso[", "##vso\\[")
    return line.replace("::", "\\::", 1) if line.lstrip().startswith("::") else line


def one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def sentence(finding: Finding) -> str:
    """The message with its evidence."""
    return one_line("; ".join([finding.message, *evidence(finding)]))


def evidence(finding: Finding) -> list[str]:
    """The witness, what it needs and the validator's verdict, as far as there are any."""
    parts = {"": finding.witness, "needs ": needs_of(finding), "unusual: ": finding.unusual}
    return [one_line(f"{lead}{part}") for lead, part in (parts | {"validation: ": finding.verdict}).items() if part]


def needs_of(finding: Finding) -> str:
    if finding.needs is None:
        return ""
    assumed = ", ".join(f"{name} = {value}" for name, value in finding.needs.assumed)
    return f"{finding.needs}, if {assumed}" if assumed else str(finding.needs)


def in_files(labels: Iterable[Label]) -> list[Label]:
    """Without those in our own stubs and models."""
    return [label for label in labels if not label.location.path.startswith("<")]


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def to_json(document: object) -> str:
    """Without lone surrogates, which strict parsers refuse, and with nothing that a terminal or a runner acts on."""
    import json

    text = json.dumps(document, ensure_ascii=False).replace("##", "#\\u0023")
    return re.sub(r"[^ -~]", lambda found: json.dumps(_replace_surrogate(found[0]))[1:-1], text) + "\n"


def _replace_surrogate(char: str) -> str:
    return "\ufffd" if "\ud800" <= char <= "\udfff" else char
