"""A project switches the hooks on, with real git and real pre-commit."""

import json
import os
import subprocess
import sys
from pathlib import Path

import yaml
from samples import bug, clean

REPOSITORY = Path(__file__).parents[2]


def enable(project, hook_id):
    """The shipped hook, run from this environment so that nothing is downloaded."""
    [hook] = [
        hook for hook in yaml.safe_load((REPOSITORY / ".pre-commit-hooks.yaml").read_text()) if hook["id"] == hook_id
    ]
    project.write(
        {
            ".pre-commit-config.yaml": json.dumps(
                {"repos": [{"repo": "local", "hooks": [hook | {"language": "system"}]}]}
            )
        }
    )


def test_old_findings_pass_and_a_new_one_is_stopped_and_fixed(project, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("PRE_COMMIT_HOME", str(tmp_path / "pre-commit"))
    project.write({"csrc/a.cu": bug("first") + bug("second"), "csrc/main.cpp": "int main() {}\n"})
    project.commit()
    enable(project, "cudaidxlint")
    subprocess.run([sys.executable, "-m", "pre_commit", "install"], check=True)

    project.write({"cudaidxlint.toml": 'baseline = "baseline.json"\n'})
    assert project.run("--write-baseline", "baseline.json").status == 0
    project.commit()

    moved = "// Kernels.\n\n" + bug("second") + "\n" + bug("first")
    project.write({"csrc/a.cu": moved})
    assert "Passed" in project.commit().stderr

    project.write({"csrc/a.cu": moved + bug("third")})
    stopped = project.commit(check=False)
    assert stopped.returncode == 1
    assert [line[:18] for line in stopped.stderr.splitlines() if "[late-widening]" in line] == ["csrc/a.cu:13:23: e"]

    enable(project, "cudaidxlint-fix")
    assert "files were modified by this hook" in project.commit(check=False).stderr
    assert (project.root / "csrc/a.cu").read_text() == moved + clean("third")
    assert "Passed" in project.commit().stderr
    assert project.git("status", "--porcelain").stdout == ""


def test_the_patch_applies_and_changes_nothing_itself(project):
    project.write({"src/a b.cu": bug()})
    project.commit()
    assert project.run("--diff", "--output", "fix.patch").status == 1
    assert (project.root / "src/a b.cu").read_text() == bug()
    project.git("apply", "fix.patch")
    assert (project.root / "src/a b.cu").read_text() == clean()
