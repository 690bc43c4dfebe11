"""Jitter and drift of recorded messages, relative to an exact time grid."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from harness.jack import ReceivedMessage
from livecomp.midi_protocol import CLOCK_PULSE, SONG_POSITION
from livecomp.timing.clock_follower import TICKS_PER_PULSE
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH

PULSE_MESSAGE = (CLOCK_PULSE,)
PULSES_PER_QUARTER = 24
PULSES_PER_NOTE_STEP = 2  # notes without swing start on twelfths of a quarter note
JITTER_MARGIN_MS = 1  # allowed above the baseline
DRIFT_MARGIN_MS = 0.5


class Measurement(NamedTuple):
    """One line of output: a formatted value, with its target if it has one."""

    name: str
    value: str
    target: str = ""
    meets_target: bool = True

    def __str__(self) -> str:
        verdict = "met" if self.meets_target else "MISSED"
        target = f"[target {self.target}: {verdict}]" if self.target else ""
        return f"{self.name:<58} {self.value}  {target}"


def get_pulse_period_s(bpm: float) -> float:
    return 60 / PULSES_PER_QUARTER / bpm


def compute_p99(values: np.ndarray | Sequence[float]) -> float:
    return float(np.percentile(values, 99))


def compute_pulse_offsets_s(messages: Sequence[ReceivedMessage], period_s: float) -> np.ndarray:
    """Return each pulse's time minus its index times `period_s`, so that errors accumulate."""
    times_s = np.array([time_s for time_s, message in messages if message == PULSE_MESSAGE])
    return times_s - np.arange(len(times_s)) * period_s


def compute_jitter_ms(offsets_s: np.ndarray) -> np.ndarray:
    """Return each offset's absolute deviation from the median."""
    return np.abs(offsets_s - np.median(offsets_s)) * 1000


def compute_drift_ms(offsets_s: np.ndarray) -> float:
    """Return the mean of the last fifth of `offsets_s` minus the mean of the first fifth."""
    fifth = len(offsets_s) // 5
    return float(np.mean(offsets_s[-fifth:]) - np.mean(offsets_s[:fifth])) * 1000


def find_clock_beats(messages: list[ReceivedMessage], meter: Meter) -> list[tuple[float, int]]:
    """Return the (time_s, song tick) of each MIDI clock pulse that falls on a beat."""
    beats, tick = [], 0
    for time_s, message in messages:
        if message[0] == SONG_POSITION:
            tick = (message[1] + (message[2] << 7)) * TICKS_PER_SIXTEENTH
        elif message[0] == CLOCK_PULSE:
            if tick % meter.beat_ticks == 0:
                beats.append((time_s, tick))
            tick += TICKS_PER_PULSE
    return beats


class TimingRun:
    """The output of the app as clock source, and of the baseline loop over the same period."""

    def __init__(
        self,
        bpm: float,
        app_messages: Sequence[ReceivedMessage],
        baseline_messages: Sequence[ReceivedMessage],
    ) -> None:
        self.app_messages = app_messages
        self.pulse_period_s = get_pulse_period_s(bpm)
        self.app_offsets_s = compute_pulse_offsets_s(app_messages, self.pulse_period_s)
        self.baseline_offsets_s = compute_pulse_offsets_s(baseline_messages, self.pulse_period_s)
        self.origin_s = float(np.median(self.app_offsets_s))  # the time of the app's pulse 0

    def compute_note_errors_ms(self) -> np.ndarray:
        """Return the distance of each note-on from the nearest step of the note grid."""
        step_s = PULSES_PER_NOTE_STEP * self.pulse_period_s
        times_s = np.array([note.time_s for note in self.app_messages if note.is_note_on])
        steps = (times_s - self.origin_s) / step_s
        return np.abs(steps - np.round(steps)) * step_s * 1000

    def measure_jitter(self, name: str, include_notes: bool = True) -> Measurement:
        """Pass `include_notes=False` if the notes have swing."""
        clock_ms = compute_p99(compute_jitter_ms(self.app_offsets_s))
        baseline_ms = compute_p99(compute_jitter_ms(self.baseline_offsets_s))
        value, worst_ms = f"clock {clock_ms:.2f}", clock_ms
        if include_notes:
            errors_ms = self.compute_note_errors_ms()[1:]  # the first waits for chord recognition
            notes_ms = compute_p99(errors_ms)
            value = f"{len(errors_ms)} notes {notes_ms:.2f}, {value}"
            worst_ms = max(notes_ms, clock_ms)
        return Measurement(
            f"{name}: jitter, p99 ms",
            f"{value}, baseline {baseline_ms:.2f} (x{worst_ms / baseline_ms:.2f})",
            f"baseline + {JITTER_MARGIN_MS}",
            worst_ms <= baseline_ms + JITTER_MARGIN_MS,
        )

    def measure_drift(self, name: str) -> Measurement:
        app_ms = compute_drift_ms(self.app_offsets_s)
        baseline_ms = compute_drift_ms(self.baseline_offsets_s)
        return Measurement(
            f"{name}: drift, last fifth minus first, ms",
            f"{app_ms:+.2f}, baseline {baseline_ms:+.2f}",
            "none",
            abs(app_ms - baseline_ms) < DRIFT_MARGIN_MS,
        )
