"""The language server as a process, through pygls's client."""

import asyncio
import re
from collections import defaultdict

import pytest
from samples import COMMAND, bug, clean, launcher

pytest.importorskip("pygls", reason="the language server needs the extra `lsp`")

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient


class Editor:
    """One server for the module. It counts in UTF-16, as most editors do."""

    def __init__(self):
        self.loop = asyncio.new_event_loop()
        self.client = LanguageClient("editor", "1")
        self.published = defaultdict(asyncio.Queue)
        self.texts, self.version = {}, 0
        self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(
            lambda sent: self.published[sent.uri].put_nowait(sent)
        )

    def wait(self, start):
        async def run():
            result = start()
            return result and await asyncio.wait_for(result, 120)

        return self.loop.run_until_complete(run())

    def type(self, path, text):
        uri = path.as_uri()
        self.version += 1
        if uri in self.texts:
            name = lsp.VersionedTextDocumentIdentifier(self.version, uri)
            change = lsp.DidChangeTextDocumentParams(name, [lsp.TextDocumentContentChangeWholeDocument(text)])
            self.wait(lambda: self.client.text_document_did_change(change))
        else:
            opened = lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "cuda", self.version, text))
            self.wait(lambda: self.client.text_document_did_open(opened))
        self.texts[uri] = text

    def next(self, path):
        return self.wait(self.published[path.as_uri()].get)

    def check(self, path, text):
        self.type(path, text)
        while (sent := self.next(path)).version != self.version:
            pass
        return list(sent.diagnostics)

    def actions(self, path, diagnostic):
        name = lsp.TextDocumentIdentifier(path.as_uri())
        params = lsp.CodeActionParams(name, diagnostic.range, lsp.CodeActionContext([diagnostic]))
        return self.wait(lambda: self.client.text_document_code_action_async(params))

    def hover(self, path, line):
        params = lsp.HoverParams(lsp.TextDocumentIdentifier(path.as_uri()), lsp.Position(line, 4))
        answer = self.wait(lambda: self.client.text_document_hover_async(params))
        return answer and answer.contents.value

    def applied(self, path, action):
        text = self.texts[path.as_uri()]
        for edit in sorted(action.edit.changes[path.as_uri()], key=lambda edit: edit.range.start, reverse=True):
            text = text[: offset(text, edit.range.start)] + edit.new_text + text[offset(text, edit.range.end) :]
        return text

    def close(self, uri):
        del self.texts[uri]
        closed = lsp.DidCloseTextDocumentParams(lsp.TextDocumentIdentifier(uri))
        self.wait(lambda: self.client.text_document_did_close(closed))


def offset(text, position):
    start = [0, *(found.end() for found in re.finditer("\n", text))][position.line]
    return start + len(text[start:].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le"))


@pytest.fixture(scope="module")
def running():
    editor = Editor()
    client = editor.client
    editor.wait(lambda: client.start_io(*COMMAND, "server", "--stdio", "--jobs", "1"))
    editor.wait(lambda: client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities())))
    editor.wait(lambda: client.initialized(lsp.InitializedParams()))
    yield editor
    editor.wait(lambda: client.shutdown_async(None))
    editor.wait(lambda: client.exit(None))
    assert editor.wait(client._server.wait) == 0
    editor.wait(client.stop)
    editor.loop.close()


@pytest.fixture
def editor(running, project):
    project.write({".git/keep": ""})
    yield running
    for uri in list(running.texts):
        running.close(uri)


def test_open_change_fix_and_clean(editor, project):
    project.write({"a b.cu": clean()})
    path = project.root / "a b.cu"
    assert editor.check(path, clean()) == []

    text = "\f" + bug().replace("const", "/* 😀 */ const")
    [found] = editor.check(path, text)
    assert (found.code, found.severity) == ("late-widening", lsp.DiagnosticSeverity.Error)
    assert text[offset(text, found.range.start) :].startswith("blockIdx.x * blockDim.x")
    assert "\nbreaks at " in found.message
    assert [(each.location.range.start.line, each.message) for each in found.related_information][-1] == (
        2,
        "used as an offset",
    )
    assert "late-widening" in editor.hover(path, 1)
    assert editor.hover(path, 3) is None

    fix, _ = editor.actions(path, found)
    assert fix.is_preferred
    assert editor.applied(path, fix) == "\f" + clean().replace("const", "/* 😀 */ const")
    assert editor.check(path, editor.applied(path, fix)) == []
    assert path.read_text() == clean()


MACRO = "#define EACH(i, n) \\\n  for (int i = blockIdx.x * blockDim.x; i < n; i += 256)\n"


@pytest.mark.parametrize(
    ("text", "added"),
    [
        (bug(), "  // cudaidxlint: ignore-next-line[late-widening]\n"),
        (bug().replace("\n", "\r\n"), "  // cudaidxlint: ignore-next-line[late-widening]\r\n"),
        (MACRO + "__global__ void k(float* p, long n) { EACH(i, n) p[i] = 0; }\n", "] */ \\\n  for"),
    ],
)
def test_a_finding_in_a_file_that_was_never_saved_can_be_suppressed(editor, project, text, added):
    path = project.root / "new.cu"
    [found] = editor.check(path, text)
    suppressed = editor.applied(path, editor.actions(path, found)[-1])
    assert added in suppressed
    assert editor.check(path, suppressed) == []


def test_an_unsaved_launcher_decides_about_its_header(editor, project):
    project.write({"kernel.cuh": bug(), "host.cu": launcher(8)})
    header, host = project.root / "kernel.cuh", project.root / "host.cu"
    assert editor.check(header, bug()) == []
    [found] = editor.check(host, launcher("blocks"))
    assert "kernel.cuh:2: " in found.message
    assert header.as_uri() in [each.location.uri for each in found.related_information]
    assert list(editor.actions(host, found)[0].edit.changes) == [header.as_uri()]
    assert [each.code for each in editor.next(header).diagnostics] == ["late-widening"]
    editor.close(header.as_uri())
    assert list(editor.next(header).diagnostics) == []


def test_settings_and_the_baseline_are_followed(editor, project):
    project.write({"a.cu": bug("old")})
    project.run("--write-baseline", "known.json")
    path, text = project.root / "a.cu", bug("fresh") + bug("old")
    for settings, expected in [
        ('baseline = "known.json"', [("late-widening", 1)]),
        ('exclude = ["a.cu"]', []),
        ("strict = 3", [("not-analysed", 0)]),
    ]:
        project.write({"cudaidxlint.toml": settings})
        assert [(each.code, each.range.start.line) for each in editor.check(path, text)] == expected


def test_an_older_text_is_never_reported_after_a_newer_one(editor, project):
    path = project.root / "a.cu"
    for number in range(30):
        editor.type(path, bug(f"kernel{number}"))
    editor.type(path, clean())
    sent = [editor.next(path)]
    while sent[-1].version != editor.version:
        sent.append(editor.next(path))
    assert len(sent) < 30
    assert editor.hover(path, 3) is None
    assert editor.published[path.as_uri()].empty()
    assert list(sent[-1].diagnostics) == []


def test_other_code_is_left_alone_and_a_refused_file_is_not_clean(editor, project):
    assert editor.check(project.root / "main.cpp", "int main() { return 0; }\n") == []
    [gap] = editor.check(project.root / "deep.cu", "__global__ void k() { int i = " + "(" * 400)
    assert gap.message.startswith("not analysed: brackets")


def test_hover_tells_why_a_step_of_the_unsaved_text_is_safe(editor, project):
    project.write({"a.cu": bug()})
    path = project.root / "a.cu"
    assert editor.check(path, bug() + launcher(8).partition("\n")[2]) == []
    assert "is proved: " in editor.hover(path, 1)


def test_a_triton_kernel_that_was_never_saved_gets_a_diagnostic_and_a_fix(editor, project):
    path = project.root / "ops.py"
    kernel = "@triton.jit\ndef k(x):\n    tl.store(x + tl.program_id(0) * 64, 1)\n"
    [diagnostic] = editor.check(path, f"import triton\nimport triton.language as tl\n{kernel}")
    assert diagnostic.range.start.line == 4
    mended = editor.applied(path, editor.actions(path, diagnostic)[0])
    assert "tl.program_id(0).to(tl.int64) * 64" in mended
    assert editor.check(path, mended) == []
