import pytest

from cudaidxlint.frontends.cpp.api import ParseOptions, lower
from cudaidxlint.workspace.library import load_library


def pytest_addoption(parser):
    parser.addoption("--update-ir", action="store_true", help="rewrite tests/frontend/printed/*.ir")


@pytest.fixture
def lowered(tmp_path):
    """Lowers a source as `main.cu` in the test's folder."""

    def run(source, library=None, **options):
        content = source if isinstance(source, bytes) else source.encode()
        return lower(str(tmp_path / "main.cu"), content, ParseOptions(**options), library or load_library())

    return run
