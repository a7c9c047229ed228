"""Runs the steps of `action.yml` as a runner would, with a stand-in for the Python that `setup-python` installs."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from samples import bug

REPOSITORY = Path(__file__).parents[2]
ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text())
FIRST_ON_NODE_24 = {
    "actions/setup-python": 6,
    "actions/checkout": 5,
    "actions/upload-artifact": 6,
    "github/codeql-action/upload-sarif": 4,
}
# A hosted Python is linked against a shared libpython, which the loader finds only by LD_LIBRARY_PATH.
HOSTED_PYTHON = """#!/bin/sh
case ":$LD_LIBRARY_PATH:" in *:{lib}:*) ;; *) echo "error while loading shared libraries" >&2; exit 127 ;; esac
case " $* " in *" pip install "*) exit 0 ;; esac
exec {python} "$@"
"""


@pytest.fixture
def run_action(project, tmp_path):
    python = tmp_path / "tool cache/x64/bin/python"
    python.parent.mkdir(parents=True)
    lib = shlex.quote(str(python.parents[1] / "lib"))
    python.write_text(HOSTED_PYTHON.format(lib=lib, python=shlex.quote(sys.executable)))
    python.chmod(0o755)

    def run(inputs):
        given = {name: spec["default"] for name, spec in ACTION["inputs"].items()} | inputs
        context = {f"inputs.{name}": value for name, value in given.items()}
        context |= {"steps.python.outputs.python-path": str(python), "runner.temp": str(tmp_path)}
        runner = {"RUNNER_TEMP": str(tmp_path), "GITHUB_STEP_SUMMARY": str(project.root / "summary.md")}
        for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
            assert "${{" not in step["run"]
            own = {
                name: re.sub(r"\$\{\{ (\S+) }}", lambda m: context[m[1]], text) for name, text in step["env"].items()
            }
            command = ["bash", "-eo", "pipefail", "-c", step["run"]]
            done = subprocess.run(command, env=os.environ | runner | own, capture_output=True, text=True)
            if done.returncode:
                break
        return done

    return run


def test_the_action_annotates_summarises_and_passes_its_inputs_as_text(project, run_action):
    project.write({"a b.cu": bug("a"), "$(touch made).cu": bug("b"), "left out.cu": bug("c"), "summary.md": "Before\n"})
    done = run_action({"paths": "a b.cu\n$(touch made).cu\n", "sarif-file": "out.sarif", "args": "--jobs 1"})
    assert (done.returncode, done.stdout.count("::error file=")) == (1, 2), done.stderr
    assert len(json.loads((project.root / "out.sarif").read_text())["runs"][0]["results"]) == 2
    assert (project.root / "summary.md").read_text().startswith("Before\n### cudaidxlint: 2 errors in 2 files.")
    assert not (project.root / "made").exists()


def test_the_summary_can_be_turned_off(project, run_action):
    assert run_action({"summary": "false"}).returncode == 0
    assert not (project.root / "summary.md").exists()


@pytest.mark.parametrize("path", ["action.yml", "docs/integrations.md"])
def test_no_action_runs_on_node_20(path):
    used = re.findall(r"uses: ((?:actions|github)/\S+)@v(\d+)", (REPOSITORY / path).read_text())
    assert used
    assert [name for name, major in used if int(major) < FIRST_ON_NODE_24[name]] == []
