"""`cudaidxlint validate`."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from cudaidxlint.errors import LintError
from cudaidxlint.library import data_folder
from cudaidxlint.project.pool import Pool, available_cores
from cudaidxlint.project.run import machine_for
from cudaidxlint.report.words import inert
from cudaidxlint.validator.case import Case
from cudaidxlint.validator.casefile import load_case
from cudaidxlint.validator.judge import exit_code
from cudaidxlint.validator.linting import consult
from cudaidxlint.validator.results import as_json, as_text
from cudaidxlint.validator.runner import Runner
from cudaidxlint.validator.toolkit import find_toolkit
from cudaidxlint.validator.trial import Bench, Experiment, Result


def validate(paths: Sequence[str], *, compile_only: bool, output_format: str, keep: str | None) -> int:
    """Each path is a case, a folder of cases or a source file. With none, the shipped cases run."""
    files = [path for path in paths if os.path.isfile(path)]
    folders = [Path(path) for path in paths if path not in files] if paths else [data_folder("fixtures")]
    cases = [case for folder in folders for case in _cases(folder)]
    if keep is not None and not files:
        raise LintError("--keep needs a source file to make cases from")
    toolkit = find_toolkit(need_gpu=not compile_only)
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cudaidxlint-")))
        compilers = ThreadPoolExecutor(min(available_cores(), 16))
        stack.callback(compilers.shutdown, cancel_futures=True)
        bench = Bench(toolkit, compilers, stack.enter_context(closing(Runner())), scratch)
        machine = stack.enter_context(machine_for(stack.enter_context(closing(Pool(available_cores()))), cache=True))
        work: list[Experiment | Result] = [
            Experiment(case.folder.resolve().name, case, consult(case, machine), bench) for case in cases
        ]
        results = []
        for number, item in enumerate(work, 1):
            print(inert(f"[{number}/{len(work)}] {item.name}"), end=" ", file=sys.stderr, flush=True)
            results.append(item.result(compile_only=compile_only) if isinstance(item, Experiment) else item)
            print(results[-1].judgement.verdict, file=sys.stderr)
    sys.stdout.write((as_json if output_format == "json" else as_text)(results, toolkit))
    return exit_code([result.judgement.verdict for result in results])


def _cases(folder: Path) -> list[Case]:
    if not folder.exists():
        raise LintError(f"{folder}: no such file or folder")
    found = [folder] if (folder / "case.toml").exists() else sorted(path.parent for path in folder.glob("*/case.toml"))
    if not found:
        raise LintError(f"{folder}: no case.toml here or in a folder below; to validate source files, name them")
    return [load_case(path) for path in found]
