import sys
from contextlib import closing

from cudaidxlint.validator.runner import Runner

CHILD = """
import os, pickle, sys, time
from cudaidxlint.validator.observation import Observation
job = pickle.load(sys.stdin.buffer)
if job == "crash": os.kill(os.getpid(), 9)
if job == "hang": time.sleep(600)
if job == "raise": raise RuntimeError("no driver")
pickle.dump(Observation(registers=os.getpid()), sys.stdout.buffer)
"""


def test_each_run_has_its_own_process_and_survives_the_one_before():
    with closing(Runner([sys.executable, "-c", CHILD])) as runner:
        first, crashed, raised, last = map(runner.run, ["run", "crash", "raise", "run"])
    assert crashed.failure.startswith("crashed")
    assert raised.obstacle.endswith("RuntimeError: no driver")
    assert None is not first.registers != last.registers is not None


def test_a_run_that_hangs_is_ended():
    with closing(Runner([sys.executable, "-c", CHILD], seconds=0.2)) as runner:
        assert runner.run("hang").obstacle == "no answer within 0.2 s"
