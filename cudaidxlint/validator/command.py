"""`cudaidxlint validate`."""

from __future__ import annotations

import os
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

from cudaidxlint.driver.pool import Pool, available_cores
from cudaidxlint.driver.run import machine_for
from cudaidxlint.errors import LintError
from cudaidxlint.report.words import counted, inert
from cudaidxlint.validator.case import Case
from cudaidxlint.validator.casefile import load_case
from cudaidxlint.validator.generate.cases import Attempt, generate
from cudaidxlint.validator.judge import Judgement, exit_code
from cudaidxlint.validator.linting import Opinion, consult
from cudaidxlint.validator.results import as_json, as_text
from cudaidxlint.validator.runner import Runner
from cudaidxlint.validator.toolkit import find_toolkit
from cudaidxlint.validator.trial import Bench, Experiment, Result
from cudaidxlint.workspace.library import data_folder


def validate(paths: Sequence[str], *, compile_only: bool, output_format: str, keep: str | None) -> int:
    """Each path is a case, a folder of cases or a source file. With none, the shipped cases run."""
    paths = [str(Path(path).parent) if Path(path).name == "case.toml" else path for path in paths]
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
        if files:
            generated = generate(files, scratch / "cases" if keep is None else Path(keep), machine, bench)
            work += [_own(attempt, bench) for attempt in generated.attempts]
            if generated.in_host_code:
                print(f"Left out, as not in a kernel: {counted(generated.in_host_code, 'finding')}", file=sys.stderr)
        results = []
        for number, item in enumerate(work, 1):
            print(inert(f"[{number}/{len(work)}] {item.name}"), end=" ", file=sys.stderr, flush=True)
            results.append(item.result(compile_only=compile_only) if isinstance(item, Experiment) else item)
            print(results[-1].judgement.verdict, file=sys.stderr)
    sys.stdout.write((as_json if output_format == "json" else as_text)(results, toolkit))
    return exit_code([result.judgement.verdict for result in results])


def _own(attempt: Attempt, bench: Bench) -> Experiment | Result:
    if attempt.folder is None:
        return Result(attempt.name, attempt.rule, Judgement("cannot run", attempt.obstacle), attempt.witness)
    try:
        return Experiment(attempt.name, load_case(attempt.folder), Opinion(attempt.witness), bench)
    except LintError as error:
        return _own(attempt._replace(folder=None, obstacle=str(error)), bench)


def _cases(folder: Path) -> list[Case]:
    if not folder.exists():
        raise LintError(f"{folder}: no such file or folder")
    found = [folder] if (folder / "case.toml").exists() else sorted(path.parent for path in folder.glob("*/case.toml"))
    if not found:
        raise LintError(f"{folder}: no case.toml here or in a folder below; to validate source files, name them")
    return [load_case(path) for path in found]
