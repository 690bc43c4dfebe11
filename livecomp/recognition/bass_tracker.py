"""Segmentation of the input by bass note, and a cache of what was played in earlier segments.

A broken chord starts with one bass note. Until its other notes arrive, the best evidence for the
chord is what followed that note the last time, after the same previous bass note.
"""

from dataclasses import dataclass, field

from livecomp.recognition.onset_grouping import OnsetGroup
from livecomp.theory.pitch import is_in_mask

Chroma = list[float]  # a weight for each of the 12 pitch classes
_CacheKey = tuple[int, ...]

NO_PITCH = -1
MAX_CACHE_SIZE = 512
_FIFTH, _OCTAVE = 7, 12  # semitones

# Time since the current bass note, for deciding whether a higher note replaces it.
_SOUNDING_BASS_HOLD_S = 1.2  # until then, a bass note that still sounds remains the bass
_MIN_BASS_DURATION_S = 0.7  # after that, a note in the bass register replaces it
_SILENT_BASS_TIMEOUT_S = 3  # after that, any note replaces a bass note that has ended

# Update rates of exponential moving averages.
_CHROMA_UPDATE_RATE = 0.4
_BASS_PITCH_UPDATE_RATE = 0.15
_BROKEN_CHORD_UPDATE_RATE = 0.25
_CACHE_UPDATE_RATES = (0.25, 0.45, 0.6)  # in the order of `BassSegment.get_cache_keys`
_THIRD_TIME_CONSTANT_S = 5
_MAX_THIRD_UPDATE_RATE = 0.35


@dataclass(slots=True)
class BassSegment:
    """A bass note and everything that is played until the next bass note.

    Consecutive segments on the same pitch class form a run.
    """

    first_group: OnsetGroup
    previous_bass: int  # the pitch class of the previous run, or NO_PITCH
    run_start_s: float
    run_mask: int = 0  # the pitch classes played since `run_start_s`
    chroma: Chroma = field(default_factory=lambda: [0.0] * 12)
    mask: int = 0
    group_count: int = 0

    @property
    def bass(self) -> int:
        """The pitch class of the bass note."""
        return self.first_group.lowest_pitch % 12

    def add_group(self, group: OnsetGroup) -> None:
        for pitch in group.pitches:
            self.chroma[pitch % 12] += _CHROMA_UPDATE_RATE * (1 - self.chroma[pitch % 12])
        self.mask |= group.mask
        self.run_mask |= group.mask
        self.group_count += 1

    def get_cache_keys(self) -> tuple[_CacheKey, ...]:
        """Return three keys for this segment, from the least to the most specific."""
        group = self.first_group
        exact_key = (self.previous_bass, group.lowest_pitch, group.mask, group.highest_pitch)
        return (self.bass,), (self.previous_bass, self.bass), exact_key


@dataclass(slots=True)
class BassSegmentMatch:
    """A summary of the earlier segments with one cache key."""

    chroma: Chroma  # a moving average
    duration_beats: float  # of the latest segment
    next_bass: int  # the pitch class that followed the latest segment


class ThirdStatistics:
    """How often a major third, a minor third or neither was played over each bass pitch class."""

    def __init__(self) -> None:
        self.fractions = [0.0] * 36  # (major, minor or neither; bass pitch class), flattened
        self.no_third_fraction = 0.1  # over all bass pitch classes

    def add_run(self, last_segment: BassSegment, end_s: float) -> None:
        """Update the averages with a run that ended at `end_s`, weighted by its duration."""
        bass, mask = last_segment.bass, last_segment.run_mask
        has_major, has_minor = is_in_mask(bass + 4, mask), is_in_mask(bass + 3, mask)
        has_neither = not (has_major or has_minor)
        duration_s = max(end_s - last_segment.run_start_s, 0.0)
        rate = min(duration_s / _THIRD_TIME_CONSTANT_S, _MAX_THIRD_UPDATE_RATE)
        for row, was_played in enumerate((has_major, has_minor, has_neither)):
            index = 12 * row + bass
            self.fractions[index] += rate * (was_played - self.fractions[index])
        self.no_third_fraction += rate / 4 * (has_neither - self.no_third_fraction)


class BassTracker:
    """Splits the onset groups into bass segments, and looks up similar earlier segments."""

    def __init__(self) -> None:
        self.third_statistics = ThirdStatistics()
        self.segment: BassSegment | None = None
        self.previous_segment: BassSegment | None = None
        self.mean_bass_pitch = 48.0
        self.broken_chord_fraction = 0.0  # of the segments, completed after their first group
        self._cache: dict[_CacheKey, BassSegmentMatch] = {}  # least recently updated first

    def is_new_bass(
        self, group: OnsetGroup, previous_group: OnsetGroup | None, is_bass_sounding: bool
    ) -> bool:
        """Return whether the lowest note of `group` replaces the current bass note."""
        if not self.segment or not previous_group:
            return True
        bass_group = self.segment.first_group
        interval = group.lowest_pitch - bass_group.lowest_pitch
        if interval <= 0:
            return True
        is_descending = group.lowest_pitch < previous_group.lowest_pitch
        if is_descending and interval < (_FIFTH if is_bass_sounding else _OCTAVE):
            return True
        elapsed_s = group.start_s - bass_group.start_s
        if is_bass_sounding and elapsed_s < _SOUNDING_BASS_HOLD_S:
            return False
        if group.mask.bit_count() > 2 and len(bass_group.pitches) > 2:  # two block chords
            return interval < _OCTAVE
        in_bass_register = group.lowest_pitch < self.mean_bass_pitch + _FIFTH and interval < _OCTAVE
        if in_bass_register and (elapsed_s > _MIN_BASS_DURATION_S or is_descending):
            return True
        return not is_bass_sounding and elapsed_s > _SILENT_BASS_TIMEOUT_S

    def build_next_segment(self, group: OnsetGroup) -> BassSegment:
        """Return the empty segment that `group` would start, without changing any state."""
        current = self.segment
        if current and current.bass == group.lowest_pitch % 12:
            return BassSegment(group, current.previous_bass, current.run_start_s, current.run_mask)
        return BassSegment(group, current.bass if current else NO_PITCH, group.start_s)

    def add_group(self, group: OnsetGroup, is_new_bass: bool) -> None:
        """Add a complete `group` to the current segment, or to a new one if `is_new_bass`."""
        if is_new_bass or not self.segment:
            if self.segment:
                self._record_segment(self.segment, group)
            self.previous_segment, self.segment = self.segment, self.build_next_segment(group)
            deviation = group.lowest_pitch - self.mean_bass_pitch
            self.mean_bass_pitch += _BASS_PITCH_UPDATE_RATE * deviation
        self.segment.add_group(group)

    def find_matches(self, segment: BassSegment) -> list[BassSegmentMatch | None]:
        """Return the cache entry, or None, for each key of `segment`."""
        return [self._cache.get(key) for key in segment.get_cache_keys()]

    def _record_segment(self, segment: BassSegment, next_group: OnsetGroup) -> None:
        """Update the statistics and the cache with a `segment` that `next_group` has ended."""
        was_broken = segment.first_group.mask.bit_count() < 3 <= segment.mask.bit_count()
        deviation = was_broken - self.broken_chord_fraction
        self.broken_chord_fraction += _BROKEN_CHORD_UPDATE_RATE * deviation
        next_bass = next_group.lowest_pitch % 12
        if next_bass != segment.bass:
            self.third_statistics.add_run(segment, next_group.start_s)
        duration_beats = next_group.beat - segment.first_group.beat
        for key, rate in zip(segment.get_cache_keys(), _CACHE_UPDATE_RATES, strict=True):
            chroma = segment.chroma
            if cached := self._cache.pop(key, None):
                pairs = zip(cached.chroma, chroma, strict=True)
                chroma = [old + rate * (new - old) for old, new in pairs]
            self._cache[key] = BassSegmentMatch(chroma, duration_beats, next_bass)
        while len(self._cache) > MAX_CACHE_SIZE:
            del self._cache[next(iter(self._cache))]
