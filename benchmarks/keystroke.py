"""Time the language server's answer to a keystroke, beside the command on the same kind of edit with a warm cache."""

import argparse
import asyncio
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from lsprotocol import types as lsp
from pygls.lsp.client import LanguageClient
from runs import LINTER, chosen, table

FILE = "csrc/quantization/awq/gemm_kernels.cu"


def edited(text: str, number: int) -> str:
    """A new statement in the first kernel, so that no cache has seen the text."""
    start = text.index("{", text.index("__global__")) + 1
    return f"{text[:start]} int typed{number} = 0;{text[start:]}"


def command(root: Path, path: Path) -> float:
    start = time.perf_counter()
    done = subprocess.run([*LINTER, "--jobs", "1", str(path)], cwd=root, capture_output=True, text=True)
    if done.returncode > 1:
        raise SystemExit(done.stderr)
    return time.perf_counter() - start


async def measure(root: Path, path: Path, repeats: int) -> dict[str, list[float]]:
    text, uri = path.read_text(), path.as_uri()
    client = LanguageClient("benchmark", "1")
    published: asyncio.Queue[lsp.PublishDiagnosticsParams] = asyncio.Queue()
    client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)(lambda sent: published.put_nowait(sent))
    await client.start_io(*LINTER, "server", "--jobs", "1")
    await client.initialize_async(lsp.InitializeParams(lsp.ClientCapabilities(), root_uri=root.as_uri()))
    client.initialized(lsp.InitializedParams())
    client.text_document_did_open(lsp.DidOpenTextDocumentParams(lsp.TextDocumentItem(uri, "cuda", 0, text)))
    await published.get()
    command(root, path)
    seconds: dict[str, list[float]] = {"server": [], "edited": [], "unchanged": []}
    for version in range(1, repeats + 1):
        change = lsp.TextDocumentContentChangeWholeDocument(edited(text, 2 * version))
        start = time.perf_counter()
        name = lsp.VersionedTextDocumentIdentifier(version, uri)
        client.text_document_did_change(lsp.DidChangeTextDocumentParams(name, [change]))
        while (await published.get()).version != version:
            pass
        seconds["server"].append(time.perf_counter() - start)
        path.write_text(edited(text, 2 * version + 1))
        seconds["edited"].append(command(root, path))
        seconds["unchanged"].append(command(root, path))
    await client.shutdown_async(None)
    client.exit(None)
    await client.stop()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--file", default=FILE, help="within vLLM")
    parser.add_argument("--repeats", type=int, default=7)
    arguments = parser.parse_args()
    [project] = chosen(["vllm"])
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder).resolve() / "vllm"
        shutil.copytree(project.root / "csrc", root / "csrc")
        (root / ".git").mkdir()
        os.environ["CUDAIDXLINT_CACHE_DIR"] = str(root.parent / "cache")
        path = root / arguments.file
        print(f"{arguments.file}: {len(path.read_text().splitlines())} lines")
        seconds = asyncio.run(measure(root, path, arguments.repeats))
    server, *others = map(statistics.median, seconds.values())
    names = ("the command, after such an edit", "the command, nothing changed")
    rows = [
        [f"{server:.2f}", name, f"{other:.2f}", f"{server / other:.2f}"]
        for name, other in zip(names, others, strict=True)
    ]
    table(["Server, seconds", "Beside", "Seconds", "Ratio"], rows)


if __name__ == "__main__":
    main()
