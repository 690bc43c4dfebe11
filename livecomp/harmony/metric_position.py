"""The metric position of each bass note, whether or not the performer follows the tempo.

Beats in this module are those of `get_pulse_ticks`.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from enum import IntEnum
from typing import NamedTuple

from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

MeterChanges = Sequence[tuple[int, Meter]]  # (start tick, meter), in ascending order

BEAT_TOLERANCE = 0.15  # the maximum distance, in beats, of an on-beat note from its beat
MIN_FULL_BEAT = 1 - BEAT_TOLERANCE  # the shortest duration that counts as a whole beat
SIMULTANEITY_TOLERANCE_S = 0.035
OCTAVE_SIMULTANEITY_TOLERANCE_S = 0.08

# Hysteresis on `BeatAlignmentTracker.confidence`.
_LOSE_ALIGNMENT_THRESHOLD, _REGAIN_ALIGNMENT_THRESHOLD = 0.5, 0.9
_LONG_NOTE_UPDATE_RATE, _SHORT_NOTE_UPDATE_RATE = 0.25, 0.08
_MISSED_BEAT_DECAY = 0.8
_SUBDIVISIONS = (1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4)
_QUANTIZATION_TOLERANCE = 0.003  # beats
_DOTTED_TOLERANCE = 0.1  # beats
_MIN_STEADY_INTERVAL, _STEADY_TOLERANCE = 0.58, 0.15  # in beats, and as a fraction of the interval

# The beat length of a performer who has another tempo, in transport beats.
_MIN_FREE_BEAT, _MAX_FREE_BEAT = 0.6, 1.5
_FREE_ACCENT_FRACTION = 0.75  # of that length, between accented notes
_INTERVAL_HISTORY_LENGTH = 12


class MetricAccent(IntEnum):
    """The position of a note in the bar. The values index a network input."""

    DOWNBEAT = 0
    MID_BAR = 1
    WEAK = 2
    UPBEAT = 3
    OFF_BEAT = 4
    FREE = 5  # on the beat of a performer who is not following the transport


class BassNote(NamedTuple):
    """A bass pitch with its metric position, which is the input of the harmony models."""

    pitch: int
    beat: float  # since the start of the line
    accent: MetricAccent
    is_triple_meter: bool
    is_beat_aligned: bool  # the performer is following the transport's beats


def get_pulse_ticks(meter: Meter) -> int:
    """Return the length of the beat on which chords change: a quarter note in 2/2 and 3/2."""
    return meter.beat_ticks if meter.denominator >= 4 else TICKS_PER_QUARTER


def get_metric_accent(tick: int, meter: Meter) -> MetricAccent:
    """Return the accent at `tick`, which is counted from a bar line."""
    pulse_ticks = get_pulse_ticks(meter)
    nearest_beat = round(tick / pulse_ticks)
    if abs(tick / pulse_ticks - nearest_beat) > BEAT_TOLERANCE:
        return MetricAccent.OFF_BEAT
    beats_per_bar = meter.bar_ticks // pulse_ticks
    beat_in_bar = nearest_beat % beats_per_bar
    if beat_in_bar == 0:
        return MetricAccent.DOWNBEAT
    if beat_in_bar == beats_per_bar - 1:
        return MetricAccent.UPBEAT
    return MetricAccent.MID_BAR if beat_in_bar % 2 == 0 else MetricAccent.WEAK


class BeatAlignmentTracker(NamedTuple):
    """Immutable state that assigns accents to successive notes.

    Accents come from the meter while notes fall on beats, and otherwise from inter-onset intervals.
    """

    confidence: float = 0.8  # that the performer is following the beats
    is_aligned: bool = True
    last_note_beat: float = -math.inf
    last_accent_beat: float = -math.inf  # of the last note that was not OFF_BEAT
    onset_intervals: tuple[float, ...] = ()  # in beats, oldest first

    def add_note(
        self, pitch: int, beat: float, tick: int, meter: Meter
    ) -> tuple["BeatAlignmentTracker", BassNote]:
        """Return the next state and the note. `tick` is counted from a bar line."""
        pulse_ticks = get_pulse_ticks(meter)
        accent = get_metric_accent(tick, meter)
        interval, since_accent = beat - self.last_note_beat, beat - self.last_accent_beat
        confidence = self._compute_confidence(
            interval, since_accent, tick / pulse_ticks % 1, accent != MetricAccent.OFF_BEAT
        )
        threshold = _LOSE_ALIGNMENT_THRESHOLD if self.is_aligned else _REGAIN_ALIGNMENT_THRESHOLD
        is_aligned = confidence > threshold
        intervals = (*self.onset_intervals, interval)[-_INTERVAL_HISTORY_LENGTH:]
        if not is_aligned:
            min_spacing = min(_FREE_ACCENT_FRACTION * _estimate_free_beat(intervals), MIN_FULL_BEAT)
            accent = MetricAccent.FREE if since_accent >= min_spacing else MetricAccent.OFF_BEAT
        elif since_accent < 2 * BEAT_TOLERANCE and tick % pulse_ticks:
            accent = MetricAccent.OFF_BEAT  # a fast run has several notes near one beat
        accent_beat = self.last_accent_beat if accent == MetricAccent.OFF_BEAT else beat
        is_triple_meter = is_aligned and meter.bar_ticks // pulse_ticks % 3 == 0
        return (
            BeatAlignmentTracker(confidence, is_aligned, beat, accent_beat, intervals),
            BassNote(pitch, beat, accent, is_triple_meter, is_aligned),
        )

    def _compute_confidence(
        self, interval: float, since_accent: float, phase: float, is_on_beat: bool
    ) -> float:
        """A note after a long `interval` should be on a beat, unless the rhythm is dotted."""
        confidence = self.confidence
        if any(abs(phase - subdivision) < _QUANTIZATION_TOLERANCE for subdivision in _SUBDIVISIONS):
            return confidence  # a quantized note is off the beat by intention
        previous_interval = self.onset_intervals[-1] if self.onset_intervals else math.inf
        is_steady = abs(interval - previous_interval) < _STEADY_TOLERANCE * interval
        if not is_on_beat and interval >= _MIN_STEADY_INTERVAL and is_steady:  # another tempo
            return confidence / 2
        is_dotted = abs(interval - 1.5) < _DOTTED_TOLERANCE and abs(phase - 0.5) < _DOTTED_TOLERANCE
        if interval >= MIN_FULL_BEAT and not is_dotted:
            return confidence + _LONG_NOTE_UPDATE_RATE * (is_on_beat - confidence)
        if is_on_beat:
            return confidence + _SHORT_NOTE_UPDATE_RATE * (1 - confidence)
        has_missed_beat = since_accent >= MIN_FULL_BEAT and not is_dotted
        return confidence * _MISSED_BEAT_DECAY if has_missed_beat else confidence


def _estimate_free_beat(onset_intervals: Sequence[float]) -> float:
    """Return the performer's beat length: the second longest interval below `_MAX_FREE_BEAT`."""
    longest = sorted(interval for interval in onset_intervals if interval < _MAX_FREE_BEAT)[-2:]
    return max(longest[0] if longest else 1, _MIN_FREE_BEAT)


def build_bass_notes(notes: Sequence[Note], meters: MeterChanges) -> list[BassNote]:
    """Return the metric positions of a monophonic line."""
    start_ticks, start_beats = [tick for tick, _ in meters], [0.0]
    for (start_tick, meter), end_tick in zip(meters, start_ticks[1:], strict=False):
        start_beats.append(start_beats[-1] + (end_tick - start_tick) / get_pulse_ticks(meter))
    tracker, bass_notes = BeatAlignmentTracker(), []
    for note in notes:
        section = max(bisect_right(start_ticks, note.start) - 1, 0)
        start_tick, meter = meters[section]
        tick = note.start - start_tick
        beat = start_beats[section] + tick / get_pulse_ticks(meter)
        tracker, bass_note = tracker.add_note(note.pitch, beat, tick, meter)
        bass_notes.append(bass_note)
    return bass_notes


def are_simultaneous(interval_s: float, pitch: int, other_pitch: int) -> bool:
    """Return whether two notes whose onsets are `interval_s` apart count as one bass note."""
    is_octave = pitch != other_pitch and (pitch - other_pitch) % 12 == 0
    tolerance_s = OCTAVE_SIMULTANEITY_TOLERANCE_S if is_octave else SIMULTANEITY_TOLERANCE_S
    return interval_s <= tolerance_s
