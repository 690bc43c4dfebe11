"""The tracker's three networks, their inputs, and their stored form."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.beat.onsets import ACCENT_FEATURE_COUNT
from livecomp.beat.positions import (
    ACCENT_CLASS_COUNT,
    MAX_INTERVAL_STEPS,
    POSITION_FEATURE_COUNT,
    STEPS_PER_PULSE,
    IndexArray,
    PositionTable,
)
from livecomp.inference.array_schema import NamedArrays, read_array
from livecomp.inference.mlp import FloatArray, Mlp

BEAT_MODEL_KIND = "beat"
HISTORY_LENGTH = 32  # onsets that each hypothesis remembers
NO_ONSET = 2000  # in a history: the onset is too old, or was not on the grid

_BAR_PATTERN_STEPS = 4 * STEPS_PER_PULSE
_BAR_PATTERN_WEIGHTS = np.exp(-np.arange(NO_ONSET + 1) / 96)  # by age in steps
# The class of an interval is the number of these bounds, in steps, that it reaches.
_INTERVAL_BOUNDS = (1, 2, 3, 4, 5, 6, 7, 9, 10, 13, 19, 25, 37, 49, MAX_INTERVAL_STEPS + 1)
_INTERVAL_CLASSES = np.searchsorted(_INTERVAL_BOUNDS, np.arange(NO_ONSET + 1), "right")
_INTERVAL_CLASS_COUNT = len(_INTERVAL_BOUNDS) + 1
_ONE_HOT_INTERVALS = np.eye(_INTERVAL_CLASS_COUNT, dtype=np.float32)[_INTERVAL_CLASSES]
_REFERENCE_PERIOD_S = 0.6
RHYTHM_FEATURE_COUNT = (
    POSITION_FEATURE_COUNT + _BAR_PATTERN_STEPS + STEPS_PER_PULSE + _INTERVAL_CLASS_COUNT + 2
)

# Stored name -> (input count, output count).
_NETWORK_SIZES = {
    "rhythm": (RHYTHM_FEATURE_COUNT, MAX_INTERVAL_STEPS),
    "accent": (ACCENT_FEATURE_COUNT, ACCENT_CLASS_COUNT),
    "revised_accent": (ACCENT_FEATURE_COUNT, ACCENT_CLASS_COUNT),
}


class BeatModel(NamedTuple):
    """Three classifiers, each an MLP with one hidden layer."""

    rhythm: Mlp  # logits of the interval to the next onset, from 1 step up
    accent: Mlp  # logits of the newest onset's accent class
    revised_accent: Mlp  # the same for the onset `REVISION_LAG` earlier
    accent_log_priors: FloatArray  # (ACCENT_CLASS_COUNT,), in the training data

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "BeatModel":
        rhythm, accent, revised_accent = (_read_network(arrays, name) for name in _NETWORK_SIZES)
        log_priors = read_array(arrays, "accent_log_priors", np.float32, (ACCENT_CLASS_COUNT,))
        return cls(rhythm, accent, revised_accent, log_priors)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        networks = (self.rhythm, self.accent, self.revised_accent)
        return {"accent_log_priors": self.accent_log_priors} | {
            f"{name}.{layer_name}_{array_name}": array.astype(np.float16)
            for name, network in zip(_NETWORK_SIZES, networks, strict=True)
            for layer_name, layer in zip(("hidden", "output"), network, strict=True)
            for array_name, array in zip(("weights", "bias"), layer, strict=True)
        }


def _read_network(arrays: NamedArrays, name: str) -> Mlp:
    input_count, output_count = _NETWORK_SIZES[name]

    def read_layer(layer_name: str, shape: tuple[int, int | None]) -> tuple[FloatArray, FloatArray]:
        weights = read_array(arrays, f"{name}.{layer_name}_weights", np.float32, shape)
        bias = read_array(arrays, f"{name}.{layer_name}_bias", np.float32, weights.shape[1:])
        return weights, bias

    hidden = read_layer("hidden", (input_count, None))
    return hidden, read_layer("output", (len(hidden[1]), output_count))


def _fold_history(bins: IndexArray, weights: FloatArray, bin_count: int) -> FloatArray:
    """Return the sum of `weights` in each bin of each row, shape (row, bin_count)."""
    row_count = len(bins)
    flat_bins = (bins + np.arange(row_count)[:, None] * bin_count).ravel()
    sums = np.bincount(flat_bins, weights.ravel(), row_count * bin_count)
    return np.asarray(sums, np.float64).reshape(-1, bin_count)


def build_rhythm_features(
    table: PositionTable,
    positions: IndexArray,
    histories: IndexArray,
    periods_s: FloatArray,
    swing: FloatArray | float,
) -> NDArray[np.float32]:
    """Return the rhythm network's inputs, shape (row, RHYTHM_FEATURE_COUNT).

    `histories` (row, HISTORY_LENGTH) holds how many steps before `positions` each recent onset
    fell, newest first. It is folded at the bar and at the pulse, so that the network sees which of
    the coming steps had an onset one bar or one pulse earlier. `swing` is 1 if a swung feel is
    expected, otherwise 0.
    """
    weights = _BAR_PATTERN_WEIGHTS[histories]
    steps_ahead = -1 - histories
    bar_bins = np.minimum(steps_ahead % table.bar_steps[positions][:, None], _BAR_PATTERN_STEPS)
    bar_pattern = _fold_history(bar_bins, weights, _BAR_PATTERN_STEPS + 1)[:, :-1]
    pulse_pattern = _fold_history(steps_ahead % STEPS_PER_PULSE, weights, STEPS_PER_PULSE)
    scalars = np.empty((len(positions), 2))
    scalars[:, 0] = 2 * np.log(periods_s / _REFERENCE_PERIOD_S)
    scalars[:, 1] = swing
    columns = (
        table.features[positions],
        bar_pattern,
        np.sqrt(pulse_pattern),
        _ONE_HOT_INTERVALS[histories[:, 1]],
        scalars,
    )
    return np.concatenate(columns, axis=1, dtype=np.float32)
