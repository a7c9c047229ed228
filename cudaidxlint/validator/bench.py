"""What the cases of one command share, and what each gives back."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from cudaidxlint.validator.case import Case
from cudaidxlint.validator.compile.builder import Builder
from cudaidxlint.validator.judge import Judgement, Trial
from cudaidxlint.validator.runner import Runner
from cudaidxlint.validator.toolkit import Toolkit
from cudaidxlint.workspace.store import Store


class Choices(NamedTuple):
    compile_only: bool = False
    keep: Path | None = None
    whole: bool = False
    """Compile whole files first, and cut a kernel out only where that fails."""
    jobs: int = 1


class Bench(NamedTuple):
    toolkit: Toolkit
    choices: Choices
    compilers: Executor
    builder: Builder
    runner: Runner
    scratch: Path

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))


class Result(NamedTuple):
    name: str
    rule: str
    judgement: Judgement
    witness: str = ""
    case: Case | None = None
    trials: tuple[Trial, ...] = ()
    on_host: bool = False
    """It is about host code, so no kernel was tried."""
    kept: Path | None = None
    notes: tuple[str, ...] = ()
    """How the verdict was reached, where the case and the trials do not say."""


class Pending(NamedTuple):
    """Its builds have started, so that they are ready when the GPU is."""

    name: str
    result: Callable[[], Result]


@contextmanager
def open_bench(toolkit: Toolkit, store: Store, choices: Choices) -> Iterator[Bench]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="cudaidxlint-")))
        compilers = ThreadPoolExecutor(choices.jobs)
        stack.callback(compilers.shutdown, cancel_futures=True)
        runner = stack.enter_context(closing(Runner()))
        yield Bench(toolkit, choices, compilers, Builder(toolkit, store, scratch), runner, scratch)
