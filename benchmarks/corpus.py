"""Download the pinned archives of `corpus.tsv`, check them, and unpack their sources without running any of them."""

import csv
import hashlib
import html
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import urllib.parse
import urllib.request
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

STORE = Path(os.environ.get("CUDAIDXLINT_CORPUS", Path(tempfile.gettempdir()) / "cudaidxlint-corpus"))
SOURCE = re.compile(r"\.(cu|cuh|hip|h|hh|hpp|hxx|inl|inc|c|cc|cpp|cxx)$")


class Project(NamedTuple):
    name: str
    version: str
    root: Path
    folders: list[str]


def projects(listing: str = "corpus.tsv") -> list[Project]:
    """Every project of a listing, fetched if it is not there yet."""
    found = []
    with (Path(__file__).parent / listing).open(encoding="utf-8") as table:
        for row in csv.DictReader(table, delimiter="\t"):
            root = STORE / row["package"]
            if not root.is_dir():
                _unpack(_download(row["package"], row["filename"], row["sha256"]), root)
            found.append(Project(row["package"], row["version"], root, row["folders"].split(",")))
    return found


def _index() -> str:
    asked = [sys.executable, "-m", "pip", "config", "get", "global.index-url"]
    configured = subprocess.run(asked, capture_output=True, text=True).stdout.strip()
    from pip._internal.models.index import PyPI

    return os.environ.get("PIP_INDEX_URL") or configured or PyPI.simple_url


def _download(package: str, filename: str, sha256: str) -> Path:
    page = f"{_index().rstrip('/')}/{package}/"
    with urllib.request.urlopen(page) as listing:
        links = [html.unescape(link) for link in re.findall(r'href="([^"]+)"', listing.read().decode())]
    link = next((link for link in links if urllib.parse.urlsplit(link).path.endswith("/" + filename)), None)
    if link is None:
        sys.exit(f"the package index does not list {filename}")
    STORE.mkdir(parents=True, exist_ok=True)
    archive = STORE / filename
    urllib.request.urlretrieve(urllib.parse.urljoin(page, link), archive)
    if hashlib.sha256(archive.read_bytes()).hexdigest() != sha256:
        sys.exit(f"{filename} does not have the hash that corpus.tsv pins")
    return archive


def _sources(archive: Path) -> Iterator[tuple[str, bytes]]:
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            yield from ((name, wheel.read(name)) for name in wheel.namelist() if SOURCE.search(name))
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and SOURCE.search(member.name) and (content := tar.extractfile(member)):
                yield member.name.partition("/")[2], content.read()


def _unpack(archive: Path, root: Path) -> None:
    partial = root.with_suffix(".partial")
    shutil.rmtree(partial, ignore_errors=True)
    for name, content in _sources(archive):
        target = (partial / name).resolve()
        if not target.is_relative_to(partial.resolve()):
            sys.exit(f"{archive.name} holds a path that leaves its folder: {name!r}")
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_bytes(content)
    partial.rename(root)
    archive.unlink()


if __name__ == "__main__":
    for project in projects():
        print(project.name, project.version, project.root)
