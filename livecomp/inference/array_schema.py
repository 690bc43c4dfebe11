"""Validation of the named arrays in a model file. Errors name the array and what is allowed."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

NamedArrays = Mapping[str, NDArray[Any]]
Shape = tuple[int | None, ...]  # None accepts an axis of any length


def validate_shape(name: str, array: NDArray[Any], expected_shape: Shape) -> None:
    """Raise ValueError unless `array` has `expected_shape`."""
    matches = array.ndim == len(expected_shape) and all(
        expected in (None, actual)
        for actual, expected in zip(array.shape, expected_shape, strict=True)
    )
    if not matches:
        expected_text = str(expected_shape).replace("None", "any")
        raise ValueError(f"array {name!r} has shape {array.shape}; expected {expected_text}")


def validate_values(
    name: str, array: NDArray[Any], minimum: float = -math.inf, maximum: float = math.inf
) -> None:
    """Raise ValueError unless each element is finite and from `minimum` to `maximum` inclusive."""
    if not np.isfinite(array).all():
        raise ValueError(f"array {name!r} contains NaN or infinity; expected finite numbers")
    if not array.size:
        return
    smallest, largest = float(array.min()), float(array.max())
    if smallest < minimum or largest > maximum:
        raise ValueError(
            f"array {name!r} has values from {smallest:g} to {largest:g}; "
            f"expected values from {minimum:g} to {maximum:g}"
        )


def read_array(
    arrays: NamedArrays,
    name: str,
    dtype: DTypeLike,
    shape: Shape | None = None,
    minimum: float = -math.inf,
    maximum: float = math.inf,
) -> NDArray[Any]:
    """Return a validated copy of `arrays[name]` as `dtype`. A `shape` of None accepts any shape.

    Raises KeyError if the array is missing, ValueError if its shape or values are invalid, and
    TypeError if it is not numeric.
    """
    array = arrays[name]
    if shape is not None:
        validate_shape(name, array, shape)
    validate_values(name, array, minimum, maximum)  # before a cast to integers can hide a NaN
    return array.astype(dtype)
