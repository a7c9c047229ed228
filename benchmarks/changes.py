"""Show the corpus findings that the working tree adds, removes or changes, against a revision or a saved run."""

import json
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from runs import chosen, headline, lint, parser

REPOSITORY = Path(__file__).resolve().parents[1]


def lay_out(revision: str, folder: Path) -> None:
    """The package at a revision, arranged as its wheel would be."""
    archive = folder / "source.zip"
    command = ["git", "archive", "--output", archive, "--end-of-options", revision, "cudaidxlint", "rules"]
    if subprocess.run(command, cwd=REPOSITORY).returncode:
        sys.exit(2)
    shutil.unpack_archive(archive, folder)
    (folder / "rules").rename(folder / "cudaidxlint" / "rules")


def by_place(findings: list[dict]) -> dict[tuple, dict]:
    return {
        (finding["path"], finding["start_byte"], finding["end_byte"], finding["rule"]): finding for finding in findings
    }


def compare(name: str, before: list[dict], after: list[dict]) -> Counter:
    old, new = by_place(before), by_place(after)
    counts = Counter()
    for place in sorted(old.keys() | new.keys()):
        if place not in old:
            kind, line = "added", f"+ {name}/{headline(new[place])}"
        elif place not in new:
            kind, line = "removed", f"- {name}/{headline(old[place])}"
        elif old[place]["level"] != new[place]["level"]:
            kind, line = "with another level", f"~ {name}/{headline(new[place])} (was {old[place]['level']})"
        else:
            counts["unchanged" if old[place] == new[place] else "with other details"] += 1
            continue
        counts[kind] += 1
        print(line)
    return counts


def main() -> None:
    options = parser(__doc__)
    options.add_argument(
        "base", nargs="?", default="HEAD", help="a git revision, or a file from --save (default: HEAD)"
    )
    options.add_argument("--save", type=Path, metavar="FILE", help="only save the working tree's findings")
    arguments = options.parse_args()
    projects = chosen(arguments.only)
    after = {project.name: lint(project)["findings"] for project in projects}
    if arguments.save:
        arguments.save.write_text(json.dumps(after), encoding="utf-8")
        return
    if Path(arguments.base).is_file():
        before = json.loads(Path(arguments.base).read_bytes())
    else:
        with tempfile.TemporaryDirectory() as folder:
            lay_out(arguments.base, Path(folder))
            before = {project.name: lint(project, Path(folder))["findings"] for project in projects}
    if missing := after.keys() - before.keys():
        sys.exit(f"{arguments.base} has no run of {', '.join(sorted(missing))}")
    counts = sum((compare(name, before[name], after[name]) for name in after), Counter(added=0, removed=0))
    print(", ".join(f"{number} {kind}" for kind, number in sorted(counts.items())) or "no findings")


if __name__ == "__main__":
    main()
