"""Run --fix on copies of the corpus, or of a folder of cases. Print what it removes, and what still compiles."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from corpus import Project
from runs import LINTER, chosen, lint, parser, table

RULES = ("narrowed-thread-index", "late-widening", "offset-overflow")
COMPILED = {"llama-cpp-python": ("vendor/llama.cpp/ggml/include", "vendor/llama.cpp/ggml/src")}
"""The include folders of the projects that nvcc compiles with nothing else installed."""


def compiles(path: Path, *includes: Path) -> bool:
    """Through nvcc's front end for the device, which also checks the host code."""
    command = ["nvcc", "-std=c++17", "-arch=sm_80", "--extended-lambda", "-w", *(f"-I{each}" for each in includes)]
    with tempfile.TemporaryDirectory() as folder:
        stage = "-ptx" if includes else "-c"
        return subprocess.run([*command, stage, path, "-o", f"{folder}/out"], capture_output=True).returncode == 0


def cases(folder: Path, work: Path) -> None:
    rows = []
    for source in sorted(folder.glob("*/bad.cu")):
        copy = Path(shutil.copytree(source.parent, work / source.parent.name))
        target = "hip" if copy.name.startswith("hip-") else "cuda"
        command = [*LINTER, "--fix", "--unsafe-fixes", "--target", target, "--format", "json", "bad.cu"]
        left = json.loads(subprocess.run(command, cwd=copy, capture_output=True).stdout)["findings"]
        edited = (copy / "bad.cu").read_bytes() != source.read_bytes()
        rows.append([copy.name, edited, edited and not left, compiles(copy / "bad.cu")])
    totals = [f"{sum(row[column] for row in rows)}/{len(rows)}" for column in (1, 2, 3)]
    cells = [[name, *("yes" if cell else "no" for cell in rest)] for name, *rest in rows]
    table(["Case", "Edited", "Then clean", "Compiles"], [*cells, ["all", *totals]])


def mend(project: Project, work: Path, most_compiled: int) -> tuple[int, int]:
    copy = project._replace(root=Path(shutil.copytree(project.root, work / project.name)))
    before = lint(copy)
    subprocess.run([*LINTER, "--fix", *copy.folders], cwd=copy.root, capture_output=True)
    counts = [sum(finding["rule"] in RULES for finding in report["findings"]) for report in (before, lint(copy))]
    edited = [path for path in before["files"] if (copy.root / path).read_bytes() != (project.root / path).read_bytes()]
    again = subprocess.run([*LINTER, "--diff", *copy.folders], cwd=copy.root, capture_output=True).stdout
    print(f"{project.name}: {counts[0]} -> {counts[1]}, {len(edited)} files edited;", end=" ")
    print(f"a second run changes {'something' if again else 'nothing'}", flush=True)
    if most_compiled and project.name in COMPILED:
        compile_edited(project, copy, edited, most_compiled)
    return counts[0], counts[1]


def compile_edited(project: Project, copy: Project, edited: list[str], most: int) -> None:
    """The smallest source files that compiled before."""
    good, broken = 0, []
    for path in sorted((p for p in edited if p.endswith(".cu")), key=lambda p: (project.root / p).stat().st_size):
        if good + len(broken) == most:
            break
        if compiles(copy.root / path, *(copy.root / each for each in COMPILED[project.name])):
            good += 1
        elif compiles(project.root / path, *(project.root / each for each in COMPILED[project.name])):
            broken.append(path)
    print(f"{project.name}: {good} of {good + len(broken)} edited files still compile", *broken, sep="\n  ", flush=True)


def main() -> int:
    options = parser(__doc__)
    options.add_argument("--cases", type=Path, metavar="DIR", help="use each DIR/*/bad.cu, with --unsafe-fixes")
    options.add_argument("--compile", type=int, default=0, metavar="N", help="compile N edited files with nvcc")
    options.add_argument("--keep", type=Path, metavar="DIR", help="leave the mended copies in this folder")
    arguments = options.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        work = (arguments.keep or Path(temporary)).resolve()
        if arguments.cases:
            cases(arguments.cases, work)
            return 0
        counts = [mend(project, work, arguments.compile) for project in chosen(arguments.only)]
    before, after = map(sum, zip(*counts, strict=True))
    print(f"removed {before - after} of {before} findings of {', '.join(RULES)} ({1 - after / max(before, 1):.0%})")
    return 0


if __name__ == "__main__":
    sys.exit(main())
