import pytest
from samples import Project


@pytest.fixture
def project(tmp_path, monkeypatch, capfd):
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    monkeypatch.delenv("CUDAIDXLINT_DEBUG", raising=False)
    return Project(root, capfd)
