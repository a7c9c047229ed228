"""Answers the editor. All analysis runs on one thread, and every edit withdraws the work that was asked before it."""

from __future__ import annotations

import asyncio
import os
import sys
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from cudaidxlint.driver.pool import available_cores
from cudaidxlint.driver.run import machine_for
from cudaidxlint.report.markdown import fenced
from cudaidxlint.server.actions import actions
from cudaidxlint.server.checker import Checked, Stale, YieldingPool, check
from cudaidxlint.server.diagnostics import diagnostics
from cudaidxlint.server.hover import explanation
from cudaidxlint.server.places import Places
from cudaidxlint.version import __version__

T = TypeVar("T")

_MOST_WORKERS = 4
_PAUSE_SECONDS = 0.4
"""The other open files, which an edit may affect, are checked when the typing has stopped for this long."""
_WATCHED = "**/{cudaidxlint.toml,pyproject.toml,compile_commands.json,*baseline*.json}"


def serve(config: str | None, overrides: Mapping[str, Any], jobs: int | None, cache: bool) -> int:
    pool = YieldingPool(jobs or min(available_cores(), _MOST_WORKERS))
    with closing(pool), machine_for(pool, cache) as machine, ThreadPoolExecutor(1) as thread:
        linter = partial(check, config=config and os.path.realpath(config), overrides=overrides, machine=machine)
        server = _Server(linter, pool, thread)
        try:
            # pygls closes the stream that it writes to, and the command flushes its own at the end.
            server.start_io(stdout=os.fdopen(os.dup(sys.stdout.fileno()), "wb"))
        finally:
            server.edition += 1
            pool.close()
    return 0 if server.was_shut_down else 1


class _Server(LanguageServer):
    def __init__(
        self, linter: Callable[[str, Mapping[str, bytes]], Checked], pool: YieldingPool, thread: ThreadPoolExecutor
    ) -> None:
        # Whole texts, since pygls counts a form feed as the end of a line when it applies a partial change.
        super().__init__("cudaidxlint", __version__, text_document_sync_kind=lsp.TextDocumentSyncKind.Full)
        self._linter, self._pool, self._thread = linter, pool, thread
        self._checks: dict[str, asyncio.Task[tuple[Checked, Places]]] = {}
        self.edition = 0
        self.was_shut_down = False
        quick_fixes = lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix])
        self.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, quick_fixes)(partial(_code_actions, self))
        self.feature(lsp.TEXT_DOCUMENT_HOVER)(partial(_hover, self))
        self.feature(lsp.INITIALIZED)(lambda _: self._settle_in())
        self.feature(lsp.SHUTDOWN)(lambda _: setattr(self, "was_shut_down", True))
        self.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)(lambda _: self._changed(""))
        self.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)(lambda params: self._closed(params.text_document.uri))
        for event in (lsp.TEXT_DOCUMENT_DID_OPEN, lsp.TEXT_DOCUMENT_DID_CHANGE, lsp.TEXT_DOCUMENT_DID_SAVE):
            self.feature(event)(lambda params: self._changed(params.text_document.uri))

    def _settle_in(self) -> None:
        """Outside a repository the working directory decides what the project is, as it does for the command."""
        with suppress(OSError):
            os.chdir(self.workspace.root_path or ".")
        workspace = self.client_capabilities.workspace
        if workspace and workspace.did_change_watched_files and workspace.did_change_watched_files.dynamic_registration:
            watchers = lsp.DidChangeWatchedFilesRegistrationOptions([lsp.FileSystemWatcher(_WATCHED)])
            wish = lsp.Registration("settings", lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES, watchers)
            self.client_register_capability(lsp.RegistrationParams([wish]))

    def _closed(self, uri: str) -> None:
        self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, []))
        self._changed("")

    def _changed(self, edited: str) -> None:
        self.edition += 1
        for task in self._checks.values():
            task.cancel()
        documents = {
            os.path.realpath(path): document
            for document in self.workspace.text_documents.values()
            if (path := to_fs_path(document.uri))
        }
        buffers = {path: document.source.encode(errors="replace") for path, document in documents.items()}
        uris = {path: document.uri for path, document in documents.items()}

        async def publish(path: str, uri: str, version: int | None) -> tuple[Checked, Places]:
            await asyncio.sleep(0 if uri == edited else _PAUSE_SECONDS)
            checked = await self._work(lambda: self._linter(path, buffers))
            assert checked, "an edit cancels this task"
            places = Places(checked.sources, uris, self.workspace.position_codec.client_num_units)
            found = diagnostics(checked, places)
            self.text_document_publish_diagnostics(lsp.PublishDiagnosticsParams(uri, found, version))
            return checked, places

        self._checks = {
            document.uri: asyncio.create_task(publish(path, document.uri, document.version))
            for path, document in documents.items()
        }

    async def _work(self, job: Callable[[], T]) -> T | None:
        """None if an edit came before the result."""
        edition = self.edition

        def run() -> T | None:
            self._pool.is_stale = lambda: self.edition != edition
            with suppress(Stale):
                return job()
            return None

        result = await asyncio.wrap_future(self._thread.submit(run))
        return result if self.edition == edition else None

    async def ask(self, uri: str, question: Callable[[Checked, Places], T]) -> T | None:
        """None for a file that is not open. A place in a text that has changed meanwhile means nothing."""
        if (task := self._checks.get(uri)) is None:
            return None
        await asyncio.wait([task])
        return await self._work(partial(question, *task.result())) if task is self._checks.get(uri) else None


async def _code_actions(server: _Server, params: lsp.CodeActionParams) -> list[lsp.CodeAction] | None:
    if params.context.only and lsp.CodeActionKind.QuickFix not in params.context.only:
        return None
    lines = (params.range.start.line + 1, params.range.end.line + 1)
    return await server.ask(params.text_document.uri, lambda checked, places: [*actions(checked, *lines, places)])


async def _hover(server: _Server, params: lsp.HoverParams) -> lsp.Hover | None:
    words = await server.ask(params.text_document.uri, lambda found, _: explanation(found, params.position.line + 1))
    return lsp.Hover(lsp.MarkupContent(lsp.MarkupKind.Markdown, fenced("text", words.splitlines()))) if words else None
