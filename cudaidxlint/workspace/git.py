"""The questions that we ask git."""

from __future__ import annotations

import os
import subprocess

from cudaidxlint.errors import LintError
from cudaidxlint.workspace.listing import is_source
from cudaidxlint.workspace.roots import is_repository


def listed_files(root: str) -> tuple[list[str], bool]:
    """The tracked and the unignored files, and whether git warned of a folder that it could not open."""
    done = _git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    return _names(done.stdout), bool(done.stderr)


def contents_at(root: str, revision: str) -> dict[str, bytes]:
    """What each source file that has changed held where the current branch left a revision. A new file was empty."""
    if not is_repository(root):
        raise LintError(f"--changed-since needs a git repository, and {root} is in none")
    try:
        commit = _git(root, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}").stdout
    except LintError as error:
        raise LintError(f"--changed-since: git cannot find the revision {revision!r} ({error})") from None
    try:
        base = _git(root, "merge-base", commit.decode().strip(), "HEAD").stdout.decode().strip()
    except LintError:
        base = commit.decode().strip()  # A shallow clone has both commits, but not what joins them.
    fields = _names(_git(root, "diff", "--raw", "-z", "--no-renames", "--no-abbrev", base, "--").stdout)
    blobs = {name: record.split()[2] for record, name in zip(fields[::2], fields[1::2], strict=True)}
    blobs |= dict.fromkeys(_names(_git(root, "ls-files", "-z", "--others", "--exclude-standard").stdout), "0")
    return {
        os.path.normpath(os.path.join(root, name)): _git(root, "cat-file", "blob", blob).stdout
        if int(blob, 16)
        else b""
        for name, blob in blobs.items()
        if is_source(name) and not os.path.islink(os.path.join(root, name))
    }


def _names(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def _git(root: str, *arguments: str) -> subprocess.CompletedProcess[bytes]:
    # Inside a hook, these name the repository being committed to, which need not be this one.
    env = {name: value for name, value in os.environ.items() if name not in ("GIT_DIR", "GIT_WORK_TREE")}
    if not os.path.abspath(env.get("GIT_INDEX_FILE", root)).startswith(os.path.join(root, ".git", "")):
        env.pop("GIT_INDEX_FILE", None)
    command = ["git", "--no-optional-locks", "-c", "core.fsmonitor=", "-C", root, *arguments]
    try:
        done = subprocess.run(command, capture_output=True, stdin=subprocess.DEVNULL, env=env)
    except OSError as error:
        raise LintError(f"cannot run git: {error.strerror}") from None
    if done.returncode:
        raise LintError(os.fsdecode(done.stderr).strip().partition("\n")[0] or f"git {arguments[0]} failed")
    return done
