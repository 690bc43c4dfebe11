import pytest


@pytest.fixture(scope="session", autouse=True)
def isolate_home(tmp_path_factory):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("LIVECOMP_HOME", str(tmp_path_factory.mktemp("home")))
        yield
