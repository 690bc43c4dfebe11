"""Groups key presses into onsets and describes how accented each one is."""

import math
from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.midi_protocol import (
    CONTROL_CHANGE,
    MESSAGE_TYPE_MASK,
    NOTE_OFF,
    NOTE_ON,
    PEDAL_DOWN_THRESHOLD,
    SUSTAIN,
)

ONSET_WINDOW_S = 0.04  # keys pressed within this time of the first form one onset
CONTEXT_ONSETS = 7  # onsets in one row of accent features
REVISION_LAG = 3  # an onset's accent is estimated again this many onsets later
_FEATURES_PER_ONSET = 24
_BOUNDARY_FEATURE_COUNT = 3
ACCENT_FEATURE_COUNT = CONTEXT_ONSETS * _FEATURES_PER_ONSET + _BOUNDARY_FEATURE_COUNT

_SHORT_MEMORY_S, _LONG_MEMORY_S = 0.8, 2.5  # decay times of the two pitch-class profiles
_AVERAGING_RATE = 0.1  # per onset, of the running averages
_BASS_RISE_PER_S = 2.0  # semitones by which the remembered bass register rises
_BASS_RANGE = 5  # semitones above that register in which a note is a bass note
_MIN_INTERVAL_S, _MAX_INTERVAL_S = 0.04, 8.0


class Onset(NamedTuple):
    """Keys pressed together."""

    time_s: float  # the mean time of the key presses
    accent_features: NDArray[np.float32]  # (ACCENT_FEATURE_COUNT,), newest onset first


class _Chroma(NamedTuple):
    """The pitch classes of one onset, and the decayed profiles just before it: each (12,)."""

    pressed: NDArray[np.float64]
    short_profile: NDArray[np.float64]
    long_profile: NDArray[np.float64]


def _measure_similarity(first: NDArray[np.float64], second: NDArray[np.float64]) -> float:
    """Return the cosine of two non-negative vectors, or 0 if either is zero."""
    return float(first @ second) / math.sqrt(float(first @ first) * float(second @ second) + 1e-9)


class OnsetDetector:
    """Turns key and sustain-pedal events into onsets.

    The caller calls `complete_onset` at `deadline_s`, before it passes any later event.
    """

    def __init__(self) -> None:
        self._held_pitches: set[int] = set()
        self._is_pedal_down = False
        self.start_piece()

    def start_piece(self) -> None:
        """Forget all that was played, except which keys and pedal are down."""
        self.deadline_s = math.inf
        self._presses: dict[int, tuple[float, int]] = {}  # pitch -> (time_s, velocity)
        self._release_count = self._pedal_lift_count = self._pedal_press_count = 0
        self._features = np.zeros(ACCENT_FEATURE_COUNT, np.float32)
        self._chromas: deque[_Chroma] = deque(maxlen=REVISION_LAG + 1)
        self._previous_s = self._previous_bass_s = -math.inf
        self._previous_interval_s = self._previous_bass_interval_s = 1.0
        self._previous_lowest = self._bass_pitch = 0
        self._bass_register = math.inf
        self._previous_chord = np.zeros(12)
        self._averages: NDArray[np.float64] | None = None

    @property
    def is_sustaining(self) -> bool:
        """True while a key or the sustain pedal is down."""
        return bool(self._held_pitches) or self._is_pedal_down

    def handle_message(self, now_s: float, message: Sequence[int]) -> None:
        """Take a channel message. Only notes and the sustain pedal are used."""
        message_type = message[0] & MESSAGE_TYPE_MASK
        if message_type == NOTE_ON and message[2]:
            if not self._presses:
                self.deadline_s = now_s + ONSET_WINDOW_S
            self._presses.setdefault(message[1], (now_s, message[2]))
            self._held_pitches.add(message[1])
        elif message_type in (NOTE_ON, NOTE_OFF) and message[1] in self._held_pitches:
            self._held_pitches.remove(message[1])
            self._release_count += 1
        elif message_type == CONTROL_CHANGE and message[1] == SUSTAIN:
            is_down = message[2] >= PEDAL_DOWN_THRESHOLD
            self._pedal_lift_count += self._is_pedal_down and not is_down
            self._pedal_press_count += is_down and not self._is_pedal_down
            self._is_pedal_down = is_down

    def complete_onset(self) -> Onset:
        """Return the onset formed by the keys pressed since the previous call."""
        time_s = sum(press_s for press_s, _ in self._presses.values()) / len(self._presses)
        interval_s = min(max(time_s - self._previous_s, _MIN_INTERVAL_S), _MAX_INTERVAL_S)
        older_onsets = self._features[: (CONTEXT_ONSETS - 1) * _FEATURES_PER_ONSET]
        newest_onset = (
            *self._describe_weight(interval_s),
            *self._describe_bass(time_s, interval_s),
            *self._describe_harmony(interval_s),
            *self._describe_articulation(),
        )
        self._features = np.concatenate(
            (newest_onset, older_onsets, self._describe_boundary()), dtype=np.float32
        )
        self._previous_s, self._previous_interval_s = time_s, interval_s
        self._presses = {}
        self.deadline_s = math.inf
        return Onset(time_s, self._features)

    def _describe_weight(self, interval_s: float) -> tuple[float, ...]:
        """Return size, register, velocity and spacing, mostly relative to their averages."""
        lowest, highest = min(self._presses), max(self._presses)
        values = np.array(
            (
                math.log(len(self._presses)),
                (lowest - 55) / 12,
                (highest - 65) / 12,
                max(velocity for _, velocity in self._presses.values()) / 15,
                self._presses[lowest][1] / 15,
                math.log(interval_s),
            )
        )
        is_first = self._averages is None
        if self._averages is None:
            self._averages = np.append(values[:-1], math.log(0.5))
        deviations = values - self._averages
        self._averages += _AVERAGING_RATE * deviations
        interval_ratio = math.log(interval_s / self._previous_interval_s)
        return values[5] + 2, is_first, values[0], values[1], interval_ratio, *deviations

    def _describe_bass(self, time_s: float, interval_s: float) -> tuple[float, ...]:
        """Return whether the lowest note is a bass note, a new one, and later than the last."""
        lowest = min(self._presses)
        register = min(self._bass_register + _BASS_RISE_PER_S * interval_s, 127)
        is_bass = lowest <= register + _BASS_RANGE
        is_new_bass = is_bass and (lowest - self._bass_pitch) % 12 != 0
        bass_interval_s = min(max(time_s - self._previous_bass_s, _MIN_INTERVAL_S), _MAX_INTERVAL_S)
        features = (
            is_bass,
            is_new_bass,
            max((lowest - register) / 12, -1.0),
            min((lowest - self._previous_lowest) / 12, 2.0),
            math.log(bass_interval_s / self._previous_bass_interval_s),
        )
        self._bass_register, self._previous_lowest = min(register, lowest), lowest
        if is_bass:
            self._bass_pitch = lowest
        if is_new_bass:
            self._previous_bass_s, self._previous_bass_interval_s = time_s, bass_interval_s
        return features

    def _describe_harmony(self, interval_s: float) -> tuple[float, ...]:
        """Return the similarity of the pitch classes to the recent ones and to the last chord."""
        pressed = np.zeros(12)
        pressed[[pitch % 12 for pitch in self._presses]] = 1
        previous = self._chromas[-1] if self._chromas else _Chroma(*np.zeros((3, 12)))
        short_profile = previous.short_profile + previous.pressed
        long_profile = previous.long_profile + previous.pressed
        short_profile *= max(math.exp(-interval_s / _SHORT_MEMORY_S), 0.2)
        long_profile *= max(math.exp(-interval_s / _LONG_MEMORY_S), 0.5)
        self._chromas.append(_Chroma(pressed, short_profile, long_profile))
        features = (
            _measure_similarity(pressed, short_profile),
            _measure_similarity(pressed, long_profile),
            _measure_similarity(pressed, self._previous_chord),
        )
        if len(self._presses) > 1:
            self._previous_chord = pressed
        return features

    def _describe_articulation(self) -> tuple[float, ...]:
        """Return the keys still held, and the releases and pedal changes since the last onset."""
        features = (
            math.log1p(len(self._held_pitches - self._presses.keys())),
            math.log1p(self._release_count),
            self._is_pedal_down,
            self._pedal_lift_count > 0,
            self._pedal_press_count > 0,
        )
        self._release_count = self._pedal_lift_count = self._pedal_press_count = 0
        return features

    def _describe_boundary(self) -> tuple[float, ...]:
        """Return the similarity of the harmony before and after the onset `REVISION_LAG` ago."""
        boundary = self._chromas[0]
        after = np.sum([chroma.pressed for chroma in self._chromas], axis=0)
        return (
            _measure_similarity(after, boundary.short_profile),
            _measure_similarity(after, boundary.long_profile),
            _measure_similarity(after - boundary.pressed, boundary.pressed),
        )
