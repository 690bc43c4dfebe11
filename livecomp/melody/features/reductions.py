"""Reductions from (note, melody) to (melody,), in the narrowest dtypes that are safe, for speed."""

import numpy as np

from livecomp.melody.arrays import Array


def count_notes(mask: Array) -> Array:
    """Count the True values along the note axis of `mask`, shape (..., note, melody)."""
    dtype = np.uint8 if mask.shape[-2] < 256 else np.int16
    return np.add.reduce(mask.view(np.uint8), axis=-2, dtype=dtype)


def sum_notes(values: Array) -> Array:
    """Return float32 sums of `values`, whose totals must fit in int16."""
    return np.add.reduce(values, axis=0, dtype=np.int16).astype(np.float32)


def count_distinct(values: Array, mask: Array) -> Array:
    """Count the distinct `values`, from 0 to 31, where `mask` is True."""
    bits = mask.astype(np.uint32) << values.astype(np.uint32)
    return np.bitwise_count(np.bitwise_or.reduce(bits, axis=0))


def compute_mean_and_deviation(values: Array, mask: Array, count: Array) -> tuple[Array, Array]:
    """Return the mean and standard deviation of the `count` values where `mask` is True."""
    values = values.astype(np.float32) * mask
    mean = values.sum(axis=0) / count
    return mean, np.sqrt(np.maximum((values * values).sum(axis=0) / count - mean * mean, 0))
