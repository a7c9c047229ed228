from contextlib import closing

import pytest

from cudaidxlint.driver.handover import hand_over
from cudaidxlint.driver.pool import Pool
from cudaidxlint.driver.run import Linted, lint_group, machine_for
from cudaidxlint.driver.session import Session
from cudaidxlint.workspace.discovery import discover
from cudaidxlint.workspace.settings_file import SettingsFinder


@pytest.fixture(scope="module")
def machine():
    with closing(Pool(1)) as pool, machine_for(pool, cache=False) as machine:
        yield machine


@pytest.fixture
def handed(machine, tmp_path):
    """What the validator gets for one file."""

    def of(source):
        (tmp_path / "k.cu").write_text(source)
        [group] = discover([str(tmp_path / "k.cu")], SettingsFinder(None, {}), machine.store)
        session = Session(group, machine, keeps_traces=True)
        return hand_over(Linted(session, lint_group(session)))

    return of
