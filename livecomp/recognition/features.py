"""The input vector of the chord classifier, computed incrementally from note and pedal events.

The vector is `CHROMA_FEATURE_COUNT` chroma features of 12 values each (one per pitch class),
followed by `SCALAR_FEATURE_COUNT` scalars that do not change under transposition by the classifier.
No feature depends on an earlier classification, so one error cannot cause another.

The order of the features and the literal offsets, limits and divisors that scale them to about
unit range are part of the trained model: retrain the classifier after changing any of them.
"""

from array import array
from collections import deque
from functools import cache
from math import exp, log1p

import numpy as np
from numpy.typing import NDArray

from livecomp.recognition.bass_tracker import NO_PITCH, BassTracker
from livecomp.recognition.change_histogram import ChangePositionHistogram
from livecomp.recognition.drum_detection import DRUM_KIT_PITCHES
from livecomp.recognition.keyboard_state import KeyboardState
from livecomp.recognition.onset_grouping import OnsetGroup, OnsetTimeoutEstimator
from livecomp.recognition.playing_statistics import (
    BASS_WEIGHT_BY_PITCH,
    ChromaTraces,
    PlayingStyle,
)
from livecomp.recognition.template_matching import is_cluster, is_rootless_dominant, match_chord
from livecomp.theory.pitch import build_mask
from livecomp.timing.meter import Meter

CHROMA_FEATURE_COUNT = 36
SCALAR_FEATURE_COUNT = 59
# Features are extracted again at these delays after the last note-on, since keys and pedal change.
REPEAT_DELAYS_S = (0.13, 0.6, 1.3, 2.6)
MAX_LATENCY_S = 0.15  # from a note-on to the first extraction that includes it
LEGATO_DELAY_S = 0.015  # from an overlapping note-off to the next extraction
MAX_EARLIER_GROUPS = 14
MAX_RECENT_ONSETS = 28
_MIN_REPEAT_INTERVAL_S = 0.01
_BASS_DECISION_WINDOW_S = REPEAT_DELAYS_S[1] / 2  # after it, `is_new_bass` is final for a group
_REPEATED_BASS_STRENGTH = 0.3  # in the change histogram, where a changed bass note has 1
_NOTE_TIME_CONSTANT_S = 3
_MIN_AUDIBLE_LEVEL = 0.25
_PEDAL_DELAY_S = 0.15  # a pedal change may follow the notes that it belongs to by this much
_MAX_PEDALED_AGE_S = 5

_Features = tuple[list[float], list[float]]  # flattened chroma features, and scalar features
_ABOVE_ALL_PITCHES = 128  # the initial value of a minimum pitch
_ZERO_CHROMA = (0.0,) * 12


@cache
def _mask_to_chroma(mask: int) -> tuple[float, ...]:
    return tuple(float(mask >> pitch_class & 1) for pitch_class in range(12))


# The chroma of each pitch. The last entry serves both `_ABOVE_ALL_PITCHES` and `NO_PITCH`.
_ONE_HOT = [_mask_to_chroma(1 << pitch % 12) for pitch in range(128)] + [_ZERO_CHROMA]


def _compute_decay(elapsed_s: float, time_constant_s: float) -> float:
    return exp(-max(elapsed_s, 0.0) / time_constant_s)


def _compress_duration(duration: float) -> float:
    """Return the logarithm of 1 plus `duration`, in seconds or beats, clamped to 0 to 8."""
    return log1p(min(max(duration, 0), 8))


class ChordFeatureExtractor:
    """Accumulates input events, and schedules and computes the classifier's input.

    Call `extract_features` at `next_deadline_s`. The event methods have the same signatures as
    those of `ChordRecognizer`, so that training can replay a recording into either.
    """

    def __init__(self, meter: Meter) -> None:
        self.keyboard_state = KeyboardState()
        self.bass_tracker = BassTracker()
        self.playing_style = PlayingStyle()
        self.group: OnsetGroup | None = None  # the latest, which may still grow
        self.is_new_bass = False  # whether `group` starts a bass segment
        self.earlier_groups: deque[OnsetGroup] = deque(maxlen=MAX_EARLIER_GROUPS)  # latest first
        self.next_deadline_s: float | None = None
        self._histogram = ChangePositionHistogram(meter)
        self._timeout_estimator = OnsetTimeoutEstimator()
        self._traces = ChromaTraces()
        self._recent_onsets: deque[tuple[int, float]] = deque(maxlen=MAX_RECENT_ONSETS)
        self._first_pending_onset_s: float | None = None  # since the last extraction
        self._pedal_change_s = -1e9

    @property
    def meter(self) -> Meter:
        return self._histogram.meter

    def set_meter(self, meter: Meter) -> None:
        if meter != self.meter:
            self._histogram = ChangePositionHistogram(meter)

    def reset_downbeat(self) -> None:
        """Discard the learned positions of chord changes in the bar."""
        self._histogram = ChangePositionHistogram(self.meter)

    def note_on(self, now_s: float, beat: float, channel: int, pitch: int, velocity: int) -> None:
        self.keyboard_state.note_on(channel, pitch, velocity)
        group = self.group
        if group and group.accepts_onset(now_s):
            group.add_onset(now_s, pitch, velocity)
        else:
            if group:
                self._finish_group(group, now_s)
            self.group = group = OnsetGroup(now_s, beat, pitch, velocity)
        self._recent_onsets.append((pitch, now_s))
        if self._first_pending_onset_s is None:
            self._first_pending_onset_s = now_s
        self.next_deadline_s = min(
            now_s + self._timeout_estimator.get_timeout_s(group),
            self._first_pending_onset_s + MAX_LATENCY_S,
        )

    def note_off(self, now_s: float, beat: float | None, channel: int, pitch: int) -> None:
        self.keyboard_state.note_off(channel, pitch)

    def control_change(
        self, now_s: float, beat: float | None, channel: int, number: int, value: int
    ) -> None:
        was_pedal_down = self.keyboard_state.is_pedal_down
        self.keyboard_state.control_change(channel, number, value)
        if self.keyboard_state.is_pedal_down != was_pedal_down:
            self._pedal_change_s = now_s

    def reschedule_after_legato(self, now_s: float, released_pitch: int) -> None:
        """Schedule an extraction if `released_pitch` has just overlapped the latest group.

        In legato playing, the keys of the old chord are released after the new chord's note-ons.
        """
        group = self.group
        if (
            group
            and self._first_pending_onset_s is None
            and now_s - group.last_onset_s < REPEAT_DELAYS_S[0]
            and released_pitch not in group.pitches
        ):
            self.next_deadline_s = now_s + LEGATO_DELAY_S

    def release_all(self) -> None:
        """Release every key and the pedal, and cancel the next extraction."""
        self.keyboard_state.release_all()
        self.next_deadline_s = self._first_pending_onset_s = None

    def extract_features(self, now_s: float, beat: float) -> NDArray[np.float32]:
        """Return the feature vector and advance `next_deadline_s`. Requires an earlier note-on."""
        group = self.group
        assert group
        repeat_times_s = (group.last_onset_s + delay_s for delay_s in REPEAT_DELAYS_S)
        self.next_deadline_s = next(
            (time_s for time_s in repeat_times_s if time_s > now_s + _MIN_REPEAT_INTERVAL_S), None
        )
        self._first_pending_onset_s = None
        if now_s - group.last_onset_s < _BASS_DECISION_WINDOW_S:
            self.is_new_bass = self._detect_new_bass(group)
        pitches = sorted(group.pitches)
        chromas, scalars = self._extract_keyboard_features(group, pitches, now_s)
        for more_chromas, more_scalars in (
            self._extract_bass_features(group, now_s),
            self._extract_metric_features(group, beat),
        ):
            chromas += more_chromas
            scalars += more_scalars
        scalars += self._extract_style_features(group, pitches, now_s)
        values = array("f", chromas + scalars)  # converts a list faster than numpy does
        return np.concatenate((self._traces.features, values), dtype=np.float32)

    def _detect_new_bass(self, group: OnsetGroup) -> bool:
        segment = self.bass_tracker.segment
        is_bass_sounding = bool(
            segment and self.keyboard_state.is_sounding(segment.first_group.lowest_pitch)
        )
        previous_group = self.earlier_groups[0] if self.earlier_groups else None
        return self.bass_tracker.is_new_bass(group, previous_group, is_bass_sounding)

    def _finish_group(self, group: OnsetGroup, now_s: float) -> None:
        """Add `group` to all statistics. The next group starts at `now_s`."""
        has_pending_onsets = self._first_pending_onset_s is not None
        is_new_bass = self._detect_new_bass(group) if has_pending_onsets else self.is_new_bass
        segment = self.bass_tracker.segment
        changes_bass = is_new_bass and (not segment or segment.bass != group.lowest_pitch % 12)
        if is_new_bass:
            strength = 1.0 if changes_bass else _REPEATED_BASS_STRENGTH
            register_weight = BASS_WEIGHT_BY_PITCH[group.lowest_pitch] ** 0.4
            self._histogram.add_change(group.beat, strength * register_weight)
        self.bass_tracker.add_group(group, is_new_bass)
        self._timeout_estimator.add_group(group)
        self.earlier_groups.appendleft(group)
        elapsed_s = max(now_s - group.start_s, 0.0)
        self._traces.add_group(group, changes_bass, elapsed_s)
        self.playing_style.add_group(group, elapsed_s)

    def _extract_keyboard_features(
        self, group: OnsetGroup, pitches: list[int], now_s: float
    ) -> _Features:
        """Return features of the notes that were just played, are held or are still sounding."""
        keyboard = self.keyboard_state
        levels, low_weighted_levels, since_pedal_change = [0.0] * 12, [0.0] * 12, [0.0] * 12
        lowest_audible = _ABOVE_ALL_PITCHES
        pedal_start_s = self._pedal_change_s - _PEDAL_DELAY_S
        for pitch, onset_s in self._recent_onsets:
            pitch_class = pitch % 12
            if onset_s > pedal_start_s and now_s - onset_s < _MAX_PEDALED_AGE_S:
                since_pedal_change[pitch_class] = 1.0
            if keyboard.is_sounding(pitch):
                levels[pitch_class] = level = exp((onset_s - now_s) / _NOTE_TIME_CONSTANT_S)
                low_weighted_levels[pitch_class] = max(
                    low_weighted_levels[pitch_class], level * (96 - pitch) / 60
                )
                if level > _MIN_AUDIBLE_LEVEL and pitch < lowest_audible:
                    lowest_audible = pitch
        held = keyboard.held_pitches[:16]
        group_chord, held_chord = match_chord(pitches), match_chord(held)
        chromas = [
            *_mask_to_chroma(group.mask),
            *_ONE_HOT[pitches[0]],
            *_ONE_HOT[pitches[-1]],
            *_mask_to_chroma(build_mask(held)),
            *_ONE_HOT[held[0] if held else NO_PITCH],
            *levels,
            *low_weighted_levels,
            *since_pedal_change,
            *_ONE_HOT[lowest_audible],
            *_ONE_HOT[group_chord.root if group_chord else NO_PITCH],
            *_ONE_HOT[held_chord.root if held_chord else NO_PITCH],
        ]
        interval_above_lowest = min(max(group.lowest_pitch - lowest_audible, 0), 24)
        return chromas, [len(held) / 4, interval_above_lowest / 12, keyboard.is_pedal_down]

    def _extract_bass_features(self, group: OnsetGroup, now_s: float) -> _Features:
        """Return features of the current bass segment, the previous one and their matches."""
        tracker = self.bass_tracker
        segment, previous_segment = tracker.segment, tracker.previous_segment
        if self.is_new_bass or not segment:
            segment, previous_segment = tracker.build_next_segment(group), segment
        bass_match, bass_pair_match, exact_match = tracker.find_matches(segment)
        best_match = exact_match or bass_pair_match
        chromas = [
            *_ONE_HOT[segment.bass],
            *_ONE_HOT[segment.previous_bass],
            *_mask_to_chroma(segment.run_mask),
            *tracker.third_statistics.fractions,
            *segment.chroma,
            *(previous_segment.chroma if previous_segment else _ZERO_CHROMA),
            *(bass_match.chroma if bass_match else _ZERO_CHROMA),
            *(bass_pair_match.chroma if bass_pair_match else _ZERO_CHROMA),
            *(exact_match.chroma if exact_match else _ZERO_CHROMA),
            *_ONE_HOT[best_match.next_bass if best_match else NO_PITCH],
        ]
        bass_group = segment.first_group
        previous_bass_group = previous_segment.first_group if previous_segment else bass_group
        scalars = [
            self.is_new_bass,
            tracker.broken_chord_fraction,
            bool(bass_pair_match),
            bool(exact_match),
            _compress_duration(best_match.duration_beats) if best_match else 0.0,
            log1p(min(now_s - bass_group.start_s, 8)),
            _compress_duration(group.beat - bass_group.beat),
            _compress_duration(bass_group.beat - previous_bass_group.beat),
            min(segment.group_count, 12) / 6,
            (bass_group.lowest_pitch - tracker.mean_bass_pitch) / 12,
            (group.lowest_pitch - bass_group.lowest_pitch) / 12,
            (bass_group.lowest_pitch - previous_bass_group.lowest_pitch) / 12,
            tracker.third_statistics.no_third_fraction,
            _compress_duration(now_s - segment.run_start_s),
            segment.run_mask.bit_count() / 4,
        ]
        return chromas, scalars

    def _extract_metric_features(self, group: OnsetGroup, beat: float) -> _Features:
        """Return features of the notes of this beat, half bar and bar, and of the position."""
        beat_start, half_bar_start, bar_start = self._histogram.get_period_starts(beat)
        beat_chroma, half_bar_chroma = [0.0] * 12, [0.0] * 12
        half_bar_lowest = bar_lowest = _ABOVE_ALL_PITCHES
        for played in (group, *self.earlier_groups):
            if not bar_start <= played.beat <= beat:
                break
            bar_lowest = min(bar_lowest, played.lowest_pitch)
            if played.beat >= half_bar_start:
                half_bar_lowest = min(half_bar_lowest, played.lowest_pitch)
                for pitch in played.pitches:
                    half_bar_chroma[pitch % 12] += 0.5 * (1.2 - half_bar_chroma[pitch % 12])
                    if played.beat >= beat_start:
                        beat_chroma[pitch % 12] = 1.0
        chromas = [
            *beat_chroma,
            *half_bar_chroma,
            *_ONE_HOT[half_bar_lowest],
            *_ONE_HOT[bar_lowest],
            *_mask_to_chroma(self.earlier_groups[0].mask if self.earlier_groups else 0),
        ]
        return chromas, self._histogram.extract_features(beat)

    def _extract_style_features(
        self, group: OnsetGroup, pitches: list[int], now_s: float
    ) -> list[float]:
        """Return scalar features of the register, timing and texture of the playing."""
        style = self.playing_style
        previous_group = self.earlier_groups[0] if self.earlier_groups else group
        age_s = now_s - group.last_onset_s
        return [
            (group.lowest_pitch - 54) / 12,
            (group.highest_pitch - 66) / 12,
            (group.lowest_pitch - previous_group.lowest_pitch) / 12,
            min(len(pitches), 8) / 4,
            group.mask.bit_count() / 3,
            is_cluster(pitches),
            (group.velocity - previous_group.velocity) / 25,
            _compute_decay(age_s, 0.1),
            _compute_decay(age_s, 1.0),
            _compute_decay(group.start_s - previous_group.start_s, 0.5),
            log1p(2 * style.mean_onset_interval_s),
            _compute_decay(now_s - self._pedal_change_s, 0.3),
            self._timeout_estimator.mean_gap_s * 30,
            style.block_chord_fraction,
            style.low_register_fraction,
            DRUM_KIT_PITCHES.issuperset(pitches),
            style.drum_fraction,
            len(self.earlier_groups) / MAX_EARLIER_GROUPS,
            (self.bass_tracker.mean_bass_pitch - 45) / 12,
            is_rootless_dominant(pitches),
            style.rootless_recency,
            style.seventh_fraction,
            style.root_position_fraction,
            min(pitches[1] - pitches[0], 16) / 12 if len(pitches) > 1 else 0.0,
        ]
