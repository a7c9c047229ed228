"""What the validator makes of a Triton finding. Only the last test needs Triton and a GPU."""

import ast
import subprocess
import sys
from importlib.util import find_spec

import pytest

from cudaidxlint import lint_paths
from cudaidxlint.driver.handover import hand_over
from cudaidxlint.driver.run import Linted, lint_group
from cudaidxlint.driver.session import Session
from cudaidxlint.validator.observation import Damage, Observation
from cudaidxlint.validator.triton.excerpt import Unfit, cut
from cudaidxlint.validator.triton.findings import Runs, Version, cases_in, judge
from cudaidxlint.validator.triton.workload import Memory, workload
from cudaidxlint.workspace.discovery import discover
from cudaidxlint.workspace.library import data_folder
from cudaidxlint.workspace.settings_file import SettingsFinder

FIXTURES = data_folder("fixtures") / "triton"
HEAD = "import triton\nimport triton.language as tl\n"
RIGHT, FAULT = Observation(), Observation(failure="an illegal memory access")


def test_the_linter_tells_each_fixture_and_its_wrong_fix_from_the_right_one():
    cases = cases_in(FIXTURES)
    assert len(cases) == 6
    found = sorted(finding.location.path for finding in lint_paths(FIXTURES, jobs=1).findings)
    assert found == sorted(str(path.resolve()) for bad in cases for path in (bad, bad.with_name("wrong.py")))


def test_a_witness_becomes_a_launch_whose_buffers_hold_every_exact_offset(machine):
    [group] = discover([str(FIXTURES / "loaded-index/bad.py")], SettingsFinder(None, {}), machine.store)
    session = Session(group, machine, keeps_traces=True)
    [subject], _ = hand_over(Linted(session, lint_group(session)))
    site = subject.sites[0]
    grid, arguments = workload(site.trace, site.launch, site.values)
    slot = arguments["slots"].indices[0]
    assert subject.is_fixed and slot * arguments["slot_stride"] >= 2**31
    assert arguments["slots"] == Memory("int32", grid[0], (slot, {}))
    assert arguments["cache"] == Memory("", slot * arguments["slot_stride"] + 1024, None)


def test_an_excerpt_has_the_kernel_its_helpers_and_constants_and_nothing_else(tmp_path):
    helper = "WIDTH = 4 * 8\n@triton.jit\ndef start(row):\n    return row * WIDTH\n"
    (tmp_path / "lib.py").write_text(f"{HEAD}import os\nos.remove('data')\n{helper}")
    kernel = "@triton.autotune(configs=load())\n@triton.jit\ndef k(x):\n    tl.store(x + first(1), 1)\n"
    path = str(tmp_path / "ops.py")
    text = cut(path, "k", {path: f"{HEAD}from lib import start as first\n{kernel}".encode()})
    assert [node.name for node in ast.parse(text).body if isinstance(node, ast.FunctionDef)] == ["k", "start"]
    assert "WIDTH = _tl.constexpr(32)" in text and "first = start" in text
    assert "remove" not in text and "load()" not in text


@pytest.mark.parametrize(("body", "cause"), [("tl.store(x, FLAG)", "`FLAG`"), ("while tl.load(x): pass", "while")])
def test_a_kernel_that_cannot_run_alone_is_refused(tmp_path, body, cause):
    path = str(tmp_path / "ops.py")
    with pytest.raises(Unfit, match=cause):
        cut(path, "k", {path: f"{HEAD}FLAG = probe()\n@triton.jit\ndef k(x):\n    {body}\n".encode()})


@pytest.mark.parametrize(
    ("seen", "verdict"),
    [
        ({"bad": (RIGHT, FAULT), "fixed": (RIGHT, RIGHT), "wrong": (RIGHT, FAULT)}, "reproduced and fixed"),
        ({"bad": (RIGHT, Observation((Damage("x", 5),))), "fixed": (RIGHT, RIGHT)}, "reproduced and fixed"),
        ({"bad": (RIGHT, FAULT), "fixed": (RIGHT, RIGHT), "wrong": (RIGHT, RIGHT)}, "not confirmed"),
        ({"bad": (RIGHT, FAULT), "fixed": (RIGHT, FAULT)}, "not confirmed"),
        ({"bad": (RIGHT, RIGHT), "fixed": (RIGHT, RIGHT)}, "not reproduced"),
        ({"bad": (FAULT, FAULT), "fixed": (RIGHT, RIGHT)}, "cannot run"),
        ({"bad": (RIGHT, FAULT)}, "cannot run"),
    ],
)
def test_a_fault_counts_only_if_the_size_and_the_fix_both_decide_it(seen, verdict):
    runs = [Runs(Version(role, role, ""), *both) for role, both in seen.items()]
    assert judge(runs, is_launch=False).verdict == verdict


def test_on_a_gpu_each_fixture_is_reproduced_and_fixed():
    if not (find_spec("triton") and find_spec("torch") and pytest.importorskip("torch").cuda.is_available()):
        pytest.skip("needs Triton, PyTorch and a GPU")
    done = subprocess.run([sys.executable, "-m", "cudaidxlint", "validate", FIXTURES], capture_output=True, text=True)
    assert done.stderr.startswith("This will execute the Triton kernels")
    assert done.stdout.splitlines()[-1].startswith("6 reproduced and fixed")
    assert done.stdout.count("wrong.py at large: refuted") == 6
