"""Infers the mode of a control that has just been learned, from the first events that it sends.

The first event gives a provisional mode, so that the mapping works and is stored at once. Later
events correct it until the classifier `is_finished`.
"""

from abc import ABC, abstractmethod
from itertools import pairwise

from livecomp.config.midi_mapping import ControlMode, MidiMapping
from livecomp.engine.commands.registry import ACTIONS
from livecomp.engine.commands.types import TapTempo
from livecomp.engine.input.control_decoder import ControlEvent
from livecomp.midi_protocol import (
    CENTER_VALUE,
    MAX_DATA_VALUE,
    PEDAL_DOWN_THRESHOLD,
    PIANO_PEDALS,
)

RELEASE_TIMEOUT_S = 0.8  # a switch that sends no release within this time is latching
PEDAL_RELEASE_TIMEOUT_S = 2.0  # the same for a piano pedal, which is seldom latching
MAX_SHORT_PRESS_S = 0.5
SWITCH_EVENT_COUNT = 4  # two presses of a momentary switch

NEUTRAL_LEVELS = (0, CENTER_VALUE)  # some encoders send one of these between steps
SINGLE_STEP_LEVELS = frozenset({1, CENTER_VALUE - 1, CENTER_VALUE + 1, MAX_DATA_VALUE})
MIN_TWOS_COMPLEMENT_LEVEL = 96  # from 65 to here, a negative step is a sign and a magnitude
MAX_ENCODER_STEP = 15  # with acceleration
MAX_SLOW_ENCODER_STEP = 4
MIN_ABSOLUTE_LEVEL_COUNT = 6  # distinct levels, with no repetition, that prove an absolute knob
LSB_TIMEOUT_S = 0.01  # a later message on the low byte's number is from another control
KNOB_EVENT_COUNT = 64
NRPN_EVENT_COUNT = 24


def decode_steps(mode: ControlMode, level: int) -> int:
    """Return the signed number of steps that an encoder in a relative `mode` sends as `level`."""
    if level in NEUTRAL_LEVELS:
        return 0
    if mode == "relative_64":
        return level - CENTER_VALUE
    if level >= MIN_TWOS_COMPLEMENT_LEVEL:
        return level - MAX_DATA_VALUE - 1
    return level if level < CENTER_VALUE else CENTER_VALUE - level


class ControlClassifier(ABC):
    """The base class. `mode` is the current estimate."""

    def __init__(self) -> None:
        self.mode: ControlMode | None = None
        self.is_finished = False

    @abstractmethod
    def add_event(self, now_s: float, event: ControlEvent) -> bool:
        """Update `mode`. Return True if `event` belongs to the learning and must have no effect."""


class SwitchClassifier(ControlClassifier):
    """A momentary switch sends its release soon after its press; a latching one sends nothing."""

    def __init__(self, mapping: MidiMapping) -> None:
        super().__init__()
        is_pedal = mapping.message_type == "control" and mapping.number in PIANO_PEDALS
        self.mode = "latching"
        self._timeout_s = PEDAL_RELEASE_TIMEOUT_S if is_pedal else RELEASE_TIMEOUT_S
        self._expects_short_intervals = mapping.action == TapTempo.get_action_name()
        self._times_s: list[float] = []
        self._levels: list[int] = []

    def add_event(self, now_s: float, event: ControlEvent) -> bool:
        if event.value_type == "lsb":
            return False
        self._times_s.append(now_s)
        self._levels.append(event.level)
        levels = self._levels
        if len(levels) == 1:
            return True
        if event.value_type != "level" or min(levels) == max(levels) >= PEDAL_DOWN_THRESHOLD:
            self.is_finished = True  # a button that sends only presses
            return False
        if now_s - self._times_s[0] <= self._timeout_s:
            if min(levels) != max(levels):
                self.mode = None
            self.is_finished = event.level < PEDAL_DOWN_THRESHOLD <= max(levels)
            return True
        self.is_finished = self.mode is None or len(levels) >= SWITCH_EVENT_COUNT
        if self.mode and self.is_finished and self._has_ended_short_press():
            self.mode = None  # the first press of a momentary switch was only held for long
        return False

    def _has_ended_short_press(self) -> bool:
        previous_s, press_s, release_s = self._times_s[-3:]
        return (
            not self._expects_short_intervals
            and self._levels[-1] < PEDAL_DOWN_THRESHOLD <= self._levels[-2]
            and release_s - press_s < min(MAX_SHORT_PRESS_S, (press_s - previous_s) / 2)
        )


class KnobClassifier(ControlClassifier):
    """An encoder repeats a few levels near 0, 64 or 127; an absolute knob passes through many."""

    def __init__(self) -> None:
        super().__init__()
        self._levels: list[int] = []
        self._last_level_s = 0.0

    def add_event(self, now_s: float, event: ControlEvent) -> bool:
        if event.value_type == "lsb":
            if now_s - self._last_level_s <= LSB_TIMEOUT_S:  # 14 bits: the high byte repeats
                self.mode, self.is_finished = None, True
            return True
        self._last_level_s = now_s
        self._levels.append(event.level)
        moves = [level for level in self._levels if level not in NEUTRAL_LEVELS]
        mode = _find_relative_mode(moves)
        self.mode = mode if mode and self._has_encoder_pattern(mode, moves) else None
        self.is_finished = (
            mode is None
            or len(self._levels) >= KNOB_EVENT_COUNT
            or (self.mode is None and len(set(moves)) >= MIN_ABSOLUTE_LEVEL_COUNT)
        )
        return len(self._levels) == 1

    def _has_encoder_pattern(self, mode: ControlMode, moves: list[int]) -> bool:
        if not moves or set(self._levels) == {0, MAX_DATA_VALUE}:  # the latter is a switch
            return False
        has_repetition = any(previous == level for previous, level in pairwise(moves))
        has_reversal = max(moves) - min(moves) > 2 * MAX_ENCODER_STEP and all(
            abs(decode_steps(mode, level)) <= MAX_SLOW_ENCODER_STEP for level in moves
        )
        if mode == "relative_64" and 0 in self._levels:  # a knob cannot jump from 0 to the center
            return True
        return has_repetition or has_reversal or SINGLE_STEP_LEVELS.issuperset(self._levels)


def _find_relative_mode(levels: list[int]) -> ControlMode | None:
    """Return the first mode in which all `levels` are plausible steps."""
    modes: tuple[ControlMode, ...] = ("relative_64", "relative")
    for mode in modes:
        if all(abs(decode_steps(mode, level)) <= MAX_ENCODER_STEP for level in levels):
            return mode
    return None


class NrpnKnobClassifier(ControlClassifier):
    """Some synths send a 7-bit value in the low byte of an NRPN, with a high byte of 0."""

    def __init__(self) -> None:
        super().__init__()
        self._event_count = 0

    def add_event(self, now_s: float, event: ControlEvent) -> bool:
        self._event_count += 1
        if event.value_type == "lsb":
            self.mode = "lsb"
        elif event.level or event.value_type != "level":
            self.mode, self.is_finished = None, True
            return self._event_count == 1
        self.is_finished = self._event_count >= NRPN_EVENT_COUNT
        return True


def create_classifier(mapping: MidiMapping) -> ControlClassifier | None:
    """Return a classifier for the control of `mapping`, or None if it has only one mode."""
    if mapping.message_type in ("note", "transport"):
        return None
    if not ACTIONS[mapping.action].value_range:
        return SwitchClassifier(mapping)
    return NrpnKnobClassifier() if mapping.message_type == "nrpn" else KnobClassifier()
