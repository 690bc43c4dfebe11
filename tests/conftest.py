import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep every test away from the real user's presets, ratings and takes."""
    directory = tmp_path / "home"
    monkeypatch.setenv("LIVECOMP_HOME", str(directory))
    return directory
