import sys
from contextlib import closing

from cudaidxlint.validator.runner import Runner

CHILD = """
import os, time
from cudaidxlint.validator.observation import Observation
from cudaidxlint.validator.runner import serve
def observe(job):
    print("what a kernel prints")
    if job == "crash": os.kill(os.getpid(), 9)
    if job == "hang": time.sleep(600)
    if job == "raise": raise RuntimeError("no driver")
    return Observation(registers=os.getpid(), failure="fault" * (job == "fault"))
serve(observe)
"""


def test_a_run_survives_the_one_before():
    with closing(Runner([sys.executable, "-c", CHILD])) as runner:
        first, crashed, raised, last = map(runner.run, ["run", "crash", "raise", "run"])
    assert crashed.failure.startswith("crashed")
    assert raised.obstacle.endswith("RuntimeError: no driver")
    assert None is not first.registers != last.registers is not None


def test_a_process_is_used_again_only_until_something_goes_wrong_in_it():
    with closing(Runner([sys.executable, "-c", CHILD])) as runner:
        first, faulty, last = (runner.run(job).registers for job in ["run", "fault", "run"])
    assert first == faulty != last


def test_a_run_that_hangs_is_ended():
    with closing(Runner([sys.executable, "-c", CHILD], seconds=0.2)) as runner:
        assert runner.run("hang").obstacle == "no answer within 0.2 s"
