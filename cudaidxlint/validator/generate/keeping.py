"""Leave a case in a folder, with a program that reproduces it without this tool."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import count
from pathlib import Path
from typing import Any

from cudaidxlint.errors import LintError
from cudaidxlint.validator.bench import Bench
from cudaidxlint.validator.case import Case
from cudaidxlint.validator.compile.reproducer import reproducer
from cudaidxlint.validator.generate.casetext import as_toml
from cudaidxlint.validator.generate.forms import write_tree


def keep(bench: Bench, stem: str, data: Mapping[str, Any], files: Mapping[str, bytes], case: Case | None) -> Path:
    """Never into a folder that exists, which the user may have completed by hand. Only a case that builds is given."""
    destination = bench.choices.keep
    assert destination is not None
    texts = {"case.toml": as_toml(data), **(reproducer(case, bench.toolkit) if case else {})}
    folders = (destination / (f"{stem}-{number}" if number > 1 else stem) for number in count(1))
    try:
        folder = next(folder for folder in folders if not folder.exists())
        write_tree(folder, {**files, **{name: text.encode(errors="replace") for name, text in texts.items()}})
    except OSError as error:
        raise LintError(f"{destination}: cannot write a case: {error.strerror}") from None
    return folder
