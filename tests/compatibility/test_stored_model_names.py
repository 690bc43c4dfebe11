"""The array names in the bundled chord, harmony and coordinator model files."""

import numpy as np
import pytest

from livecomp.harmony.memetic.coordinator import Coordinator
from livecomp.harmony.model import HarmonyModel
from livecomp.prediction.models import ChordModels
from livecomp.storage.models import get_bundled_model_path, load_model

CHORD_NETWORK_LAYER_COUNTS = {
    "reader": 3,
    "corpus": 2,
    "precedent": 2,
    "blend": 2,
    "timing": 2,
    "trust": 2,
}
CHORD_ARRAY_NAMES = {
    f"{network}_{part}_{layer}"
    for network, layer_count in CHORD_NETWORK_LAYER_COUNTS.items()
    for layer in range(layer_count)
    for part in ("weights", "bias")
}
HARMONY_ARRAY_NAMES = {
    *("key_moves", "key_modulations", "key_openings", "key_endings"),
    *("shapes", "dead_ends", "melodic", "progressions"),
    *("live_hidden", "live_scale", "live_hidden_bias", "live_output", "live_output_bias"),
    *("ahead_hidden", "ahead_scale", "ahead_hidden_bias", "ahead_output", "ahead_output_bias"),
}
COORDINATOR_TREE_NAMES = (
    *("evolutionary", "local"),
    *("GA_size", "GA_tournament", "GA_crossover", "GA_mutations"),
    *("PSO_size", "PSO_inertia", "PSO_own_pull", "PSO_swarm_pull"),
    *("ACO_size", "ACO_trail_power", "ACO_greed", "ACO_evaporation"),
    *("SA_reach", "SA_heat", "SA_chill"),
    *("TS_reach", "TS_sample", "TS_tenure"),
    *("VNS_reach", "VNS_shakes", "VNS_patience"),
)
COORDINATOR_ARRAY_NAMES = {
    f"{tree}_{part}"
    for tree in COORDINATOR_TREE_NAMES
    for part in ("attributes", "ramps", "values")
}
MODELS = pytest.mark.parametrize(
    ("kind", "model_class", "expected_names"),
    [
        ("listener", ChordModels, CHORD_ARRAY_NAMES),
        ("harmony", HarmonyModel, HARMONY_ARRAY_NAMES),
        ("coordinator", Coordinator, COORDINATOR_ARRAY_NAMES),
    ],
    ids=["listener", "harmony", "coordinator"],
)


@MODELS
def test_bundled_file_has_the_listed_arrays(kind, model_class, expected_names):
    with np.load(get_bundled_model_path(kind)) as stored:
        assert set(stored) == {"kind", "version", *expected_names}


@MODELS
def test_loaded_model_writes_each_array_under_its_stored_name(kind, model_class, expected_names):
    arrays = load_model(get_bundled_model_path(kind), kind, model_class.from_arrays).to_arrays()
    assert set(arrays) == expected_names
    with np.load(get_bundled_model_path(kind)) as stored:
        for name, array in arrays.items():
            np.testing.assert_allclose(array, stored[name], rtol=1e-6, err_msg=name)


def test_bass_chords_file_has_the_listed_arrays():
    table_names = ("initial", "transitions", "degrees", "motions")
    expected_names = {f"{rules}_{name}" for rules in ("jazz", "pop") for name in table_names}
    with np.load(get_bundled_model_path("bass_chords")) as stored:
        assert set(stored) == {"kind", "version", *expected_names}
