"""Array types and helpers shared by the melody package.

Docstrings and comments give each shape as a tuple of axis names. Two layouts recur:

- Genomes have shape (melody, cell), so that one melody is contiguous.
- Notes have shape (note, melody) and features (feature, melody), so that a reduction over one
  melody's values is a fast sum of rows.
"""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Rng: TypeAlias = np.random.Generator


def get_previous(values: Array, fill: Any = 0, distance: int = 1) -> Array:
    """Return for each note (axis 0) the value `distance` notes earlier, or `fill` if none."""
    shifted = np.empty_like(values)
    shifted[:distance] = fill
    shifted[distance:] = values[:-distance]
    return shifted


def get_next(values: Array, fill: Any = 0) -> Array:
    """Return for each note (axis 0) the value of the next note, or `fill` in the last row."""
    shifted = np.empty_like(values)
    shifted[-1] = fill
    shifted[:-1] = values[1:]
    return shifted


def clip_values(values: Array, minimum: int, maximum: int | Array) -> Array:
    """Return `np.clip(values, minimum, maximum)`, with less overhead on small arrays."""
    return np.minimum(np.maximum(values, minimum), maximum)


def sample_categorical(logits: Array, rng: Rng) -> Array:
    """Return one choice index for each row of `logits`, shape (row, choice)."""
    cumulative = np.exp(logits - logits.max(axis=1, keepdims=True)).cumsum(axis=1)
    return (cumulative > rng.random((len(cumulative), 1)) * cumulative[:, -1:]).argmax(axis=1)


def sample_indices(counts: Array, rng: Rng) -> Array:
    """Return a uniform random index below each of `counts`, or 0 where the count is 0."""
    return (rng.random(len(counts)) * counts).astype(int)
