import pytest


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """The tests neither read nor fill the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDAIDXLINT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield
