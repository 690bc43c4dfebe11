import pytest

from livecomp.prediction.models import CHORD_MODELS_KIND, ChordModels
from livecomp.recognition.recognizer import ChordRecognizer
from livecomp.storage.models import get_bundled_model_path, load_model


@pytest.fixture(scope="session")
def classifier():
    path = get_bundled_model_path("listener")
    return load_model(path, CHORD_MODELS_KIND, ChordModels.from_arrays).classifier


@pytest.fixture
def recognizer(classifier):
    return ChordRecognizer(classifier)
