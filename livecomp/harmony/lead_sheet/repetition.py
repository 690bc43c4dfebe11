"""Evidence about a slot from the slots that repeat it, such as those of the other choruses.

A profile is the weight of each pitch class in a slot. The form is not given: each lag, in slots,
is trusted according to how significantly the line's profiles correlate at that lag.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from livecomp.harmony.lead_sheet.slots import SlotNote
from livecomp.inference.mlp import FloatArray

MIN_LAG, MAX_LAG = 8, 288  # slots
LATER_NOTE_WEIGHT = 0.6  # relative to the first note of a slot
MIN_Z_SCORE, MAX_Z_SCORE = 1.0, 4.0  # a lag's weight rises from 0 to 1 between them
MAX_TOTAL_WEIGHT = 6.0  # of all lags
_LAGS = np.arange(1, MAX_LAG + 1)


class RepetitionTracker(NamedTuple):
    """Immutable state: the recent profiles, and the sum of their products at each lag."""

    profiles: FloatArray = np.zeros((MAX_LAG, 12))  # the latest first
    product_sums: FloatArray = np.zeros(MAX_LAG)
    slot_count: int = 0

    def add_slot(self, profile: FloatArray) -> "RepetitionTracker":
        return RepetitionTracker(
            np.vstack([profile, self.profiles[:-1]]),
            self.product_sums + self.profiles @ profile,
            self.slot_count + 1,
        )

    def compute_lag_weights(self) -> FloatArray:
        pair_counts = np.maximum(self.slot_count - _LAGS, 0) * (_LAGS >= MIN_LAG)
        if not pair_counts.any():
            return np.zeros(MAX_LAG)
        mean = self.product_sums[MIN_LAG - 1 :].sum() / pair_counts.sum()
        # The variance of a product of unrelated profiles is about equal to its mean.
        z_scores = (self.product_sums - mean * pair_counts) / np.sqrt(mean * pair_counts + 1)
        weights = ((z_scores - MIN_Z_SCORE) / (MAX_Z_SCORE - MIN_Z_SCORE)).clip(0, 1)
        weights *= pair_counts > 0
        limited: FloatArray = weights / max(1, weights.sum() / MAX_TOTAL_WEIGHT)
        return limited

    def predict_profile(self) -> FloatArray:
        """Return the weighted sum of the earlier profiles that the next slot repeats."""
        weights = self.compute_lag_weights()
        return weights @ self.profiles


def build_profile(notes: Sequence[SlotNote]) -> FloatArray:
    profile = np.zeros(12)
    for note in reversed(notes):
        profile[note.pitch % 12] = 1 if note.starts_slot else LATER_NOTE_WEIGHT
    return profile


def pool_profiles(profiles: FloatArray) -> FloatArray:
    """Return for each slot the weighted sum of its earlier and later repetitions."""
    tracker = RepetitionTracker()
    for profile in profiles:
        tracker = tracker.add_slot(profile)
    weights, pooled = tracker.compute_lag_weights(), np.zeros_like(profiles)
    for lag in _LAGS[weights > 0]:
        pooled[lag:] += weights[lag - 1] * profiles[:-lag]
        pooled[:-lag] += weights[lag - 1] * profiles[lag:]
    return pooled
