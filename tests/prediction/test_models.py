import numpy as np
import pytest

from livecomp.prediction.models import ChordModels


@pytest.fixture
def arrays(models):
    return models.to_arrays()


def test_arrays_round_trip(arrays):
    np.testing.assert_equal(ChordModels.from_arrays(arrays).to_arrays(), arrays)


def test_missing_layer_is_rejected(arrays):
    del arrays["reader_weights_1"]
    with pytest.raises(ValueError, match="network 'reader' has layer count 1"):
        ChordModels.from_arrays(arrays)


def test_wrong_shape_is_rejected(arrays):
    arrays["timing_bias_0"] = arrays["timing_bias_0"][1:]
    with pytest.raises(ValueError, match="'timing_bias_0' has shape"):
        ChordModels.from_arrays(arrays)


def test_nan_weights_are_rejected(arrays):
    arrays["corpus_weights_0"].fill(np.nan)
    with pytest.raises(ValueError, match="'corpus_weights_0' contains NaN"):
        ChordModels.from_arrays(arrays)
