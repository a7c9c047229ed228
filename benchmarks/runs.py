"""Runs a version of the linter over the corpus, for the other commands here."""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from corpus import Project, projects

LINTER = [sys.executable, "-m", "cudaidxlint"]


def parser(description: str | None) -> argparse.ArgumentParser:
    made = argparse.ArgumentParser(description=description)
    made.add_argument("--only", action="append", metavar="PROJECT", help="a package of corpus.tsv; may be repeated")
    return made


def chosen(only: list[str] | None) -> list[Project]:
    known = projects()
    if unknown := set(only or ()) - {project.name for project in known}:
        sys.exit(f"not in corpus.tsv: {', '.join(sorted(unknown))}")
    return [project for project in known if not only or project.name in only]


def lint(project: Project, installed_in: Path | None = None) -> dict[str, Any]:
    """The JSON report, with no flags. Its paths are relative to the project's root."""
    env = {**os.environ, "PYTHONPATH": str(installed_in)} if installed_in else None
    command = [*LINTER, "--format", "json", *project.folders]
    done = subprocess.run(command, cwd=project.root, env=env, capture_output=True, text=True)
    if not done.stdout:
        sys.exit(f"{project.name}: exit {done.returncode}\n{done.stderr}")
    report = json.loads(done.stdout)
    for problem in report["problems"]:
        if problem["kind"] in ("file", "context"):
            print(f"{project.name}: {problem['path']}: {problem['reason']}", file=sys.stderr)
    return report


def headline(finding: dict[str, Any]) -> str:
    return "{path}:{line}:{column}: {level}[{rule}] {message}".format_map(finding)


def table(heading: list[str], rows: list[list[str]]) -> None:
    """Prints Markdown that also reads well in a terminal."""
    widths = [max(map(len, column)) for column in zip(heading, *rows, strict=True)]
    for row in (heading, ["-" * width for width in widths], *rows):
        print("| " + " | ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)) + " |")
    print()
