import re

import numpy as np
import pytest

from livecomp.inference.array_schema import read_array

ARRAYS = {"weights": np.arange(6, dtype=np.float16).reshape(2, 3)}


@pytest.mark.parametrize("shape", [(2, 3), (None, 3), None])
def test_read_array_converts_dtype_and_accepts_inclusive_bounds(shape):
    array = read_array(ARRAYS, "weights", np.float32, shape, minimum=0, maximum=5)
    assert array.dtype == np.float32
    assert array.tolist() == [[0, 1, 2], [3, 4, 5]]


@pytest.mark.parametrize(
    ("shape", "expected_text"), [((3, 2), "(3, 2)"), ((2,), "(2,)"), ((None, 4), "(any, 4)")]
)
def test_shape_error_names_array_and_both_shapes(shape, expected_text):
    message = f"array 'weights' has shape (2, 3); expected {expected_text}"
    with pytest.raises(ValueError, match=re.escape(message)):
        read_array(ARRAYS, "weights", np.float32, shape)


@pytest.mark.parametrize(("minimum", "maximum"), [(1, 5), (0, 4)])
def test_range_error_names_array_and_both_ranges(minimum, maximum):
    message = f"'weights' has values from 0 to 5; expected values from {minimum} to {maximum}"
    with pytest.raises(ValueError, match=message):
        read_array(ARRAYS, "weights", np.float32, minimum=minimum, maximum=maximum)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_non_finite_value_is_rejected_before_cast_to_integer(value):
    with pytest.raises(ValueError, match="'counts' contains NaN or infinity"):
        read_array({"counts": np.array([1, value])}, "counts", np.int64)


def test_missing_array_raises_key_error():
    with pytest.raises(KeyError, match="bias"):
        read_array(ARRAYS, "bias", np.float32)
