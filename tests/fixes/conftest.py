from contextlib import closing

import pytest

from cudaidxlint.driver.mending import mend, with_fixes
from cudaidxlint.driver.pool import Pool
from cudaidxlint.driver.run import Linted, lint_group, machine_for
from cudaidxlint.driver.session import Session
from cudaidxlint.workspace.discovery import Group
from cudaidxlint.workspace.index import Index
from cudaidxlint.workspace.settings_file import SettingsFinder

PATH = "/project/kernel.cu"


class Mender:
    """Lints and mends one file in memory."""

    def __init__(self, machine):
        self._machine = machine

    def linted(self, text):
        group = Group("/project", Index({}, {PATH: text.encode("latin-1")}), SettingsFinder(None, {}).defaults, (PATH,))
        session = Session(group, self._machine)
        return Linted(session, lint_group(session))

    def findings(self, text):
        return with_fixes(self.linted(text)).findings

    def fixed(self, text, unsafe=False):
        """Also checks that there was something to mend, and that a second run changes nothing."""
        linted = self.linted(text)
        assert linted.report.findings
        if not (changes := mend([linted], unsafe)):
            return text
        result = changes[PATH][1].decode("latin-1")
        assert mend([self.linted(result)], unsafe) == {}
        return result

    def cleaned(self, text, unsafe=False):
        result = self.fixed(text, unsafe)
        assert [finding.message for finding in self.findings(result)] == [], result
        return result


@pytest.fixture(scope="module")
def mender():
    with closing(Pool(1)) as pool, machine_for(pool, True) as machine:
        yield Mender(machine)
