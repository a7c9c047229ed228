"""Small sources whose findings are beyond doubt, and a project folder to put them in."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from cudaidxlint.cli.main import main

COMMAND = [sys.executable, "-m", "cudaidxlint"]
PRODUCT = "blockIdx.x * blockDim.x"


def bug(name="fill", comment=""):
    """A `late-widening` error on the second line."""
    return (
        f"__global__ void {name}(float* out, long long n) {{\n"
        f"  const long long i = {PRODUCT} + threadIdx.x;{comment}\n"
        "  if (i < n) out[i] = 0;\n"
        "}\n"
    )


def clean(name="fill", comment=""):
    return bug(name, comment).replace("blockIdx.x", "static_cast<long long>(blockIdx.x)")


def launcher(blocks, name="run", include="kernel.cuh"):
    launch = f"fill<<<{blocks}, 256>>>(out, n);"
    return f'#include "{include}"\nvoid {name}(float* out, long long n, int blocks) {{ {launch} }}\n'


class Done(NamedTuple):
    status: int
    out: str
    err: str


class Project:
    def __init__(self, root: Path, capture) -> None:
        self.root = root
        self._capture = capture

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content.encode() if isinstance(content, str) else content)

    def run(self, *arguments):
        self._capture.readouterr()
        status = main([str(argument) for argument in arguments])
        return Done(status, *self._capture.readouterr())

    def report(self, *arguments):
        done = self.run("--format", "json", *arguments)
        assert done.out, done.err
        return json.loads(done.out)

    def found(self, *arguments):
        report = self.report(*arguments)
        assert [problem for problem in report["problems"] if problem["kind"] == "file"] == []
        return [(finding["path"], finding["line"], finding["rule"]) for finding in report["findings"]]

    def git(self, *arguments, check=True):
        identity = ["-c", "user.name=Test", "-c", "user.email=test@example.invalid", "-c", "commit.gpgsign=false"]
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        done = subprocess.run(["git", *identity, *arguments], cwd=self.root, env=env, capture_output=True, text=True)
        assert not (check and done.returncode), done.stdout + done.stderr
        return done

    def commit(self, check=True):
        self.git("init", "-q")
        self.git("add", "-A")
        return self.git("commit", "-qm", "Change", check=check)
