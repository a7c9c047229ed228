"""The entry point: picks the command, and turns every way of ending into an exit status."""

from __future__ import annotations

import atexit
import gc
import os
import signal
import sys
from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing

from cudaidxlint.driver.failures import describe
from cudaidxlint.errors import LintError

FAILED = 2


def main(argv: Sequence[str] | None = None) -> int:
    try:
        if argv is None:
            _own_the_process()
        status = _dispatch(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes both streams at exit, which would fail again.
        for stream in (sys.stdout, sys.stderr):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return 141
    except Exception as error:
        from cudaidxlint.cli.terminal import say

        say(f"error: {describe(error)}")
        return FAILED
    return status


def _own_the_process() -> None:
    gc.set_threshold(500_000, 10, 100)
    atexit.register(gc.freeze)  # Or the interpreter would search all our objects for cycles as it ends.
    sys.setrecursionlimit(5000)
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))


def _dispatch(words: list[str]) -> int:
    from cudaidxlint.cli import arguments

    match words:
        case ["explain", *rest]:
            from cudaidxlint.cli.terminal import emit
            from cudaidxlint.report.explain import explanation, overview
            from cudaidxlint.workspace.rules import load_rule

            rule = arguments.explain_arguments(rest).rule
            emit((explanation(load_rule(rule)) if rule else overview()).encode(), None)
            return 0
        case ["validate", *rest]:
            given = arguments.validate_arguments(rest)
            from cudaidxlint.cli import validate

            return validate.run(given)
        case ["why", *rest]:
            from cudaidxlint.cli.why import run

            return run(arguments.why_arguments(rest))
        case ["server", *rest]:
            return _serve(arguments.server_arguments(rest))
        case _:
            return _lint(arguments.lint_arguments(words))


def _serve(given: Namespace) -> int:
    from importlib.util import find_spec

    if find_spec("pygls") is None:
        raise LintError("the server needs pygls; install cudaidxlint with its extra `lsp`, or `pip install pygls`")
    from cudaidxlint.cli.arguments import overrides
    from cudaidxlint.server.protocol import serve

    return serve(given.config, overrides(given), given.jobs, cache=not given.no_cache)


def _lint(given: Namespace) -> int:
    from cudaidxlint.driver.pool import Pool, available_cores

    with closing(Pool(given.jobs or available_cores())) as pool:
        # A hook or an editor names the files that have changed, so the cache will not have them.
        if given.paths and not any(map(os.path.isdir, given.paths)):
            pool.start_early()
        from cudaidxlint.cli.lint import run

        return run(given, pool)
