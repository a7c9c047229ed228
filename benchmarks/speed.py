"""Measure time and memory beside a bare parse, ast-grep and clang-tidy. Runs on Linux, best on a quiet machine."""

import argparse
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from corpus import Project, projects
from generated import write_tree
from peers import clang_tidy
from runs import LINTER, chosen, table

PEERS = Path(__file__).resolve().parent / "peers"
FUNCTION = re.compile(rb"^static [^;=]*?\) \{\n", re.MULTILINE)
STATEMENT = b"    { int edited = 0; (void) edited; }\n"
EDITS = 9


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float
    """The peak of the largest process."""


class Row(NamedTuple):
    work: str
    ours: Cost
    beside: str
    theirs: Cost
    target: float
    measure: str = "wall"


class Bench:
    def __init__(self, folder: Path, repeats: int, others: list[Project]) -> None:
        self.folder = folder
        self.repeats = repeats
        self.others = others
        self.peak = 0.0
        self._cold: dict[str, tuple[Cost, int]] = {}

    def copy(self, name: str) -> Project:
        """A project that may be edited."""
        [project] = chosen([name])
        if not (self.folder / name).exists():
            shutil.copytree(project.root, self.folder / name)
        return project._replace(root=self.folder / name)

    def run(self, command: list, cwd: Path, cores: int = 2) -> Cost:
        allowed = sorted(os.sched_getaffinity(0))[:cores]
        with tempfile.TemporaryFile() as errors:
            start = time.perf_counter()
            process = subprocess.Popen(
                command,
                cwd=cwd,
                # An installed package has its bytecode, so a checkout must be allowed to write its own.
                env={**os.environ, "CUDAIDXLINT_CACHE_DIR": str(self._cache(cwd)), "PYTHONDONTWRITEBYTECODE": ""},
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

    def _cache(self, root: Path) -> Path:
        return self.folder / "caches" / root.name

    def lint(self, project: Project, *flags: str, cold: bool = False, cores: int = 2) -> Cost:
        if cold:
            shutil.rmtree(self._cache(project.root), ignore_errors=True)
        cost = self.run([*LINTER, *flags, *project.folders], project.root, cores)
        self.peak = max(self.peak, cost.megabytes)
        return cost

    def cold(self, project: Project, *, again: bool = False) -> tuple[Cost, int]:
        """With the number of lines linted. It leaves the cache warm, and the other parts use the same figure."""
        if again or project.name not in self._cold:
            output = self.folder / "report.json"
            cost = self.lint(project, "--format", "json", "--output", str(output), cold=True)
            report = json.loads(output.read_bytes())
            lines = sum(len((project.root / path).read_bytes().splitlines()) for path in report["files"])
            self._cold[project.name] = cost, lines
            print(f"{project.name}: {lines} lines, {cost.cpu:.1f} s of CPU, {cost.megabytes:.0f} MB", file=sys.stderr)
            for problem in report["problems"]:
                if problem["kind"] in ("file", "context"):
                    print(f"  not analysed: {problem['path']}: {problem['reason']}", file=sys.stderr)
        return self._cold[project.name]

    def edited(self, project: Project, path: Path, at: int) -> Cost:
        """Adds a statement at an offset, and lints the whole project."""
        content = path.read_bytes()
        path.write_bytes(content[:at] + STATEMENT + content[at:])
        return self.lint(project)

    def medians(self, *rivals: Callable[[], Cost], least: int = 1) -> list[Cost]:
        """The rivals take turns, so that a change in the machine's load meets them all."""
        rounds = [[rival() for rival in rivals] for _ in range(max(self.repeats, least))]
        return [Cost(*map(statistics.median, zip(*costs, strict=True))) for costs in zip(*rounds, strict=True)]


def cold(bench: Bench) -> Iterator[Row]:
    vllm = bench.copy("vllm")
    bare, ours = bench.medians(
        lambda: bench.run([sys.executable, PEERS / "bare_parse.py", *vllm.folders], vllm.root),
        lambda: bench.cold(vllm, again=True)[0],
    )
    yield Row("vLLM, cold", ours, "a bare parse", bare, 8, "cpu")


def cores(bench: Bench) -> Iterator[Row]:
    vllm = bench.copy("vllm")
    yield Row("vLLM, cold, two cores", bench.cold(vllm)[0], "one core", bench.lint(vllm, cold=True, cores=1), 0.6)


def heavy(bench: Bench) -> Iterator[Row]:
    def per_line(project: Project) -> Cost:
        cost, lines = bench.cold(project)
        return cost._replace(wall=cost.wall * 10_000 / lines, cpu=cost.cpu * 10_000 / lines)

    usual = per_line(bench.copy("vllm"))
    for project in (*projects("heavy.tsv"), *bench.others):
        yield Row(f"{project.name}, cold, 10,000 lines", per_line(project), "of vLLM", usual, 3, "cpu")


def warm(bench: Bench) -> Iterator[Row]:
    if not shutil.which("ast-grep"):
        sys.exit("needs ast-grep on the PATH: pip install ast-grep-cli")
    vllm = bench.copy("vllm")
    rules = (PEERS / "ast-grep-rules.yml").read_text(encoding="utf-8")
    files = sorted(path for suffix in ("*.cu", "*.cuh") for path in (vllm.root / vllm.folders[0]).rglob(suffix))
    sources = sorted((path for path in files if path.suffix == ".cu"), key=lambda path: (path.stat().st_size, path))
    median = sources[len(sources) // 2]
    command = ["ast-grep", "scan", "-c", PEERS / "sgconfig.yml", "--inline-rules", rules, *files]
    bench.cold(vllm)
    peer, unchanged, edited = bench.medians(
        lambda: bench.run(command, vllm.root),
        lambda: bench.lint(vllm),
        lambda: bench.edited(vllm, median, median.read_bytes().rindex(b") {\n") + 4),
        least=5,
    )
    yield Row("vLLM, nothing changed", unchanged, "ast-grep", peer, 0.3)
    yield Row("vLLM, the median .cu edited", edited, "ast-grep", peer, 1)


def header(bench: Bench) -> Iterator[Row]:
    """The functions are spread evenly over the file, and are edited one after the other, from the last."""
    ggml = bench.copy("llama-cpp-python")
    common, whole = ggml.root / ggml.folders[0] / "common.cuh", bench.cold(ggml)[0]
    bodies = [found.end() for found in FUNCTION.finditer(common.read_bytes())]
    places = [bodies[(2 * number + 1) * len(bodies) // (2 * EDITS)] for number in reversed(range(EDITS))]
    costs = sorted((bench.edited(ggml, common, at) for at in places), key=lambda cost: cost.cpu)
    yield Row("ggml, one function of common.cuh edited", costs[EDITS // 2], "ggml, cold", whole, 0.1)
    yield Row(f"the costliest of {EDITS} such edits", costs[-1], "ggml, cold", whole, 0.1)


def _generated(folder: Path, **sizes: int) -> Project:
    return Project(folder.name, "", write_tree(folder, **sizes), ["."])


def small(bench: Bench) -> Iterator[Row]:
    project = _generated(bench.folder / "small", statements=6)._replace(folders=["add_0.cu"])
    peer, ours = bench.medians(
        lambda: bench.run(clang_tidy.command("add_0.cu"), project.root), lambda: bench.lint(project, cold=True), least=5
    )
    yield Row("one small file, cold", ours, "clang-tidy", peer, 0.4)


def growth(bench: Bench) -> Iterator[Row]:
    for what, part, size in (("tree", "files", 50), ("file", "kernels", 50), ("kernel", "statements", 50)):
        trees = [_generated(bench.folder / f"{what}-{times}", **{part: size * times}) for times in (1, 10)]
        base, large = bench.medians(*(lambda tree=tree: bench.lint(tree, cold=True) for tree in trees))
        yield Row(f"a {what} of {10 * size} {part}", large, f"{size} {part}", base, 12, "cpu")


PARTS = {part.__name__: part for part in (cold, warm, heavy, header, growth, small, cores)}


def _checkout(text: str) -> Project:
    root, *folders = text.split(",")
    return Project(Path(root).resolve().name, "", Path(root).resolve(), folders or ["."])


def _cells(row: Row) -> list[str]:
    ratio = getattr(row.ours, row.measure) / getattr(row.theirs, row.measure)
    ours, theirs = (f"{cost.wall:.2f} / {cost.cpu:.2f}" for cost in (row.ours, row.theirs))
    met = "yes" if ratio <= row.target else "no"
    return [row.work, ours, row.beside, theirs, f"{ratio:.2f} ({row.measure})", f"{row.target:g}", met]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="may be repeated")
    parser.add_argument("--repeats", type=int, default=3, help="each figure is the median of this many runs")
    parser.add_argument(
        "--also", action="append", type=_checkout, default=[], metavar="ROOT,FOLDER...", help="a further heavy project"
    )
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), arguments.repeats, arguments.also)
        rows = [row for name in dict.fromkeys(arguments.only or PARTS) for row in PARTS[name](bench)]
    table(["Work", "Wall / CPU", "Beside", "Wall / CPU", "Ratio", "Target", "Met"], list(map(_cells, rows)))
    print(f"Largest process: {bench.peak:.0f} MB (target: under 2048)")


if __name__ == "__main__":
    main()
