import pytest

from livecomp.loading.model_loader import load_beat_model


@pytest.fixture(scope="session")
def beat_model():
    return load_beat_model()
