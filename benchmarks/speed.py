"""Measure time and memory beside a bare parse, ast-grep and clang-tidy. Runs on Linux, best on a quiet machine."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from generated import write_tree
from peers import clang_tidy
from runs import LINTER, chosen, table

PEERS = Path(__file__).resolve().parent / "peers"


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The peak of the largest process."""


class Row(NamedTuple):
    work: str
    ours: float
    beside: str
    theirs: float
    target: float


class Bench:
    def __init__(self, folder: Path, repeats: int) -> None:
        self.folder = folder
        self.repeats = repeats
        self.peak = 0.0
        self._cache = folder / "cache"

    def copy(self, name: str) -> tuple[Path, str]:
        """A project that may be edited, and its folder to lint."""
        [project] = chosen([name])
        root = shutil.copytree(project.root, self.folder / name, dirs_exist_ok=True)
        return root, project.folders[0]

    def run(self, command: list, cwd: Path, cores: int = 2) -> Cost:
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        with tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=cwd,
                # An installed package has its bytecode, so a checkout must be allowed to write its own.
                env={**os.environ, "CUDAIDXLINT_CACHE_DIR": str(self._cache), "PYTHONDONTWRITEBYTECODE": ""},
                stdout=subprocess.DEVNULL,
                stderr=errors,
                preexec_fn=lambda: os.sched_setaffinity(0, allowed),
            )
            _, status, usage = os.wait4(process.pid, 0)
            wall, process.returncode = time.perf_counter() - start, os.waitstatus_to_exitcode(status)
            if process.returncode not in (0, 1):
                errors.seek(0)
                sys.exit(f"exit {process.returncode} from {command}:\n{errors.read().decode()[-2000:]}")
        return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)

    def lint(self, path: str, cwd: Path, cold: bool = False, cores: int = 2, edit: Path | None = None) -> Cost:
        if cold:
            shutil.rmtree(self._cache, ignore_errors=True)
        if edit:
            edit.write_bytes(b"// edited\n" + edit.read_bytes())
        cost = self.run([*LINTER, path], cwd, cores)
        self.peak = max(self.peak, cost.megabytes)
        return cost

    def medians(self, *rivals: Callable[[], Cost]) -> list[Cost]:
        """The rivals take turns, so that a change in the machine's load meets them all."""
        rounds = [[rival() for rival in rivals] for _ in range(self.repeats)]
        return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def cold(bench: Bench) -> Iterator[Row]:
    root, folder = bench.copy("vllm")
    bare, one, two = bench.medians(
        lambda: bench.run([sys.executable, PEERS / "bare_parse.py", folder], root),
        lambda: bench.lint(folder, root, cold=True, cores=1),
        lambda: bench.lint(folder, root, cold=True),
    )
    yield Row("vLLM, cold, CPU", two.cpu, "a bare parse", bare.cpu, 5)
    yield Row("vLLM, cold, two cores", two.wall, "one core", one.wall, 0.6)


def warm(bench: Bench) -> Iterator[Row]:
    if not shutil.which("ast-grep"):
        sys.exit("needs ast-grep on the PATH: pip install ast-grep-cli")
    root, folder = bench.copy("vllm")
    rules = (PEERS / "ast-grep-rules.yml").read_text(encoding="utf-8")
    files = sorted([*(root / folder).rglob("*.cu"), *(root / folder).rglob("*.cuh")])
    sources = sorted((path for path in files if path.suffix == ".cu"), key=lambda path: (path.stat().st_size, path))
    bench.lint(folder, root)
    peer, unchanged, edited = bench.medians(
        lambda: bench.run(["ast-grep", "scan", "-c", PEERS / "sgconfig.yml", "--inline-rules", rules, *files], root),
        lambda: bench.lint(folder, root),
        lambda: bench.lint(folder, root, edit=sources[len(sources) // 2]),
    )
    yield Row("vLLM, nothing changed", unchanged.wall, "ast-grep", peer.wall, 0.5)
    yield Row("vLLM, the median .cu edited", edited.wall, "ast-grep", peer.wall, 1)


def header(bench: Bench) -> Iterator[Row]:
    root, folder = bench.copy("llama-cpp-python")
    common = f"{folder}/common.cuh"
    whole, edited = bench.medians(
        lambda: bench.lint(folder, root, cold=True), lambda: bench.lint(common, root, edit=root / common)
    )
    yield Row("ggml, common.cuh edited and named alone", edited.wall, "ggml, cold", whole.wall, 0.5)


def small(bench: Bench) -> Iterator[Row]:
    root = write_tree(bench.folder / "small", statements=6)
    peer, ours = bench.medians(
        lambda: bench.run(clang_tidy.command("add_0.cu"), root), lambda: bench.lint("add_0.cu", root, cold=True)
    )
    yield Row("one small file, cold", ours.wall, "clang-tidy", peer.wall, 0.4)


def growth(bench: Bench) -> Iterator[Row]:
    for what, part, size in (("tree", "files", 50), ("file", "kernels", 50), ("kernel", "statements", 50)):
        roots = [write_tree(bench.folder / f"{what}-{times}", **{part: size * times}) for times in (1, 10)]
        base, large = bench.medians(*(lambda root=root: bench.lint(".", root, cold=True) for root in roots))
        yield Row(f"a {what} of {10 * size} {part}", large.wall, f"{size} {part}", base.wall, 12)


PARTS = {part.__name__: part for part in (cold, warm, header, small, growth)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    parser.add_argument("--repeats", type=int, default=3, help="each figure is the median of this many runs")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.repeats)
        rows = [row for name in dict.fromkeys(arguments.only or PARTS) for row in PARTS[name](bench)]
    table(
        ["Work", "Seconds", "Beside", "Seconds", "Ratio", "Target", "Met"],
        [
            [work, f"{ours:.2f}", beside, f"{theirs:.2f}", f"{ours / theirs:.2f}", f"{target:g}", met]
            for work, ours, beside, theirs, target in rows
            for met in ["yes" if ours <= target * theirs else "no"]
        ],
    )
    print(f"Largest process: {bench.peak:.0f} MB (target: under 500)")


if __name__ == "__main__":
    main()
