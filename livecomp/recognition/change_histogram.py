"""A histogram of chord changes by position in the bar, whose peak is taken as the downbeat.

The meter gives only the initial estimate, because the bar lines of a file or the downbeat of a
performer can have any offset.
"""

from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

BINS_PER_BEAT = 12
WEIGHT_GROWTH = 1.04  # each change outweighs the previous one, which makes old changes decay
_MAX_WEIGHT = 1e6  # above it the histogram is rescaled
_ADJACENT_BIN_FRACTION = 0.6
_INITIAL_DOWNBEAT_STRENGTH = 0.5
_EARLY_TOLERANCE_BEATS = 0.13  # an onset this early counts as on the beat


class ChangePositionHistogram:
    """Estimates the downbeat, and how likely a chord change is at each position in the bar."""

    def __init__(self, meter: Meter) -> None:
        self.meter = meter
        self._bar_beats = meter.bar_ticks / TICKS_PER_QUARTER
        self._half_bar_beats = (
            self._bar_beats / 2 if meter.beats_per_bar % 2 == 0 else self._bar_beats
        )
        self._bin_count = max(2, round(self._bar_beats * BINS_PER_BEAT))
        self._bins = [0.0] * self._bin_count
        self._weight = 1.0
        self._total = 0.0
        self._peak_bin = 0
        self.add_change(0.0, _INITIAL_DOWNBEAT_STRENGTH)

    def add_change(self, beat: float, strength: float) -> None:
        """Count a probable chord change at `beat`, weighted by `strength`."""
        self._weight *= WEIGHT_GROWTH
        if self._weight > _MAX_WEIGHT:
            self._bins = [count / self._weight for count in self._bins]
            self._total /= self._weight
            self._weight = 1.0
        index, amount = self._get_bin_index(beat), strength * self._weight
        self._bins[index] += amount
        self._bins[index - 1] += _ADJACENT_BIN_FRACTION * amount
        self._bins[(index + 1) % self._bin_count] += _ADJACENT_BIN_FRACTION * amount
        self._total += amount
        if self._bins[index] > self._bins[self._peak_bin]:
            self._peak_bin = index

    def get_period_starts(self, beat: float) -> tuple[float, float, float]:
        """Return the starts of the beat, the half bar and the bar that contain `beat`.

        Each is `_EARLY_TOLERANCE_BEATS` before its nominal position.
        """
        offset = self._get_bar_offset(beat)
        return beat - offset % 1, beat - offset % self._half_bar_beats, beat - offset

    def extract_features(self, beat: float) -> list[float]:
        """Return 17 features of the position `beat`.

        They are the eighth of the bar (8) and the quarter of the beat (4), one-hot and scaled by
        the peak's fraction of all changes; the relative frequency of changes at `beat`, half a
        bar later, half a beat later and half a beat earlier (4); and the peak's fraction (1).
        """
        bins, peak = self._bins, self._bins[self._peak_bin]
        peak_fraction = peak / self._total
        offset = self._get_bar_offset(beat)
        position = [0.0] * 12
        position[int(offset / self._bar_beats * 8) % 8] = 2 * peak_fraction
        position[8 + int(offset * 4) % 4] = 2 * peak_fraction
        frequencies = [
            (bins[self._get_bin_index(beat + shift)] / peak) ** 0.5
            for shift in (0.0, self._bar_beats / 2, 0.5, -0.5)
        ]
        return [*position, *frequencies, peak_fraction]

    def _get_bin_index(self, beat: float) -> int:
        return round(beat / self._bar_beats * self._bin_count) % self._bin_count

    def _get_bar_offset(self, beat: float) -> float:
        """Return the beats since the estimated downbeat, plus `_EARLY_TOLERANCE_BEATS`."""
        downbeat = self._peak_bin * self._bar_beats / self._bin_count
        return (beat - downbeat + _EARLY_TOLERANCE_BEATS) % self._bar_beats
