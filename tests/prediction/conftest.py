import pytest

from livecomp.prediction.models import CHORD_MODELS_KIND, ChordModels
from livecomp.storage.models import get_bundled_model_path, load_model


@pytest.fixture(scope="session")
def models():
    path = get_bundled_model_path("listener")
    return load_model(path, CHORD_MODELS_KIND, ChordModels.from_arrays)
