import pytest

from livecomp.harmony.memetic.coordinator import Coordinator
from livecomp.harmony.model import HarmonyModel
from livecomp.storage.models import get_bundled_model_path, load_model


@pytest.fixture(scope="session")
def model():
    return load_model(get_bundled_model_path("harmony"), "harmony", HarmonyModel.from_arrays)


@pytest.fixture(scope="session")
def coordinator():
    return load_model(get_bundled_model_path("coordinator"), "coordinator", Coordinator.from_arrays)
