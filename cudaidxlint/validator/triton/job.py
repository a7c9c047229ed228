"""What the child process is asked to do."""

from __future__ import annotations

from typing import NamedTuple

from cudaidxlint.validator.triton.workload import Workload


class Job(NamedTuple):
    name: str
    workload: Workload
    program: str
    """The path of a module that defines the kernel."""
    reference: str
    """That of the version to compare with. Empty if there is none."""
    compares_bytes: bool
