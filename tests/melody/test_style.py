import numpy as np
import pytest

from livecomp.melody.style import StyleModel
from tests.melody.builders import load_style


@pytest.mark.parametrize(
    ("name", "corrupt_array", "expected_message"),
    [
        ("features", lambda values: values[1:], "'features' does not list"),
        ("tree5.children", lambda values: values * 0, "tree 'tree5'"),
        ("tree5.feature", lambda values: values + 500, "'tree5.feature' has values from"),
        ("boosted.version", lambda values: values + 1, "'boosted.version' has values from"),
        ("boosted.split_inputs", lambda values: values + 500, "'boosted.split_inputs' has values"),
        ("boosted.node_values", lambda values: values[1:], "'boosted.node_values' has shape"),
        ("pitch.votes", lambda values: values[:, 1:], "'pitch.votes' has shape"),
        ("habits.key", lambda values: values * np.nan, "'habits.key' contains NaN"),
        ("aims.scale", lambda values: values * 0, "'aims.scale' contains 0"),
        ("values.totals", lambda values: values[::-1], "chain 'values'"),
        ("patterns", lambda values: values + 99, "'patterns' has values from"),
        ("touch.inner", lambda values: values[1:], "'touch.inner' has shape"),
    ],
)
def test_from_arrays_rejects_and_names_a_corrupt_array(name, corrupt_array, expected_message):
    arrays = load_style().to_arrays()
    with pytest.raises(ValueError, match=expected_message):
        StyleModel.from_arrays(arrays | {name: corrupt_array(arrays[name])})
