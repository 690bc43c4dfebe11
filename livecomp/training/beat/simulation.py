"""Simulates a performer without a click: notes in ticks become MIDI messages in seconds."""

import math
from collections.abc import Sequence
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.beat.positions import get_pulse_ticks
from livecomp.midi_protocol import CONTROL_CHANGE, NOTE_OFF, NOTE_ON, SUSTAIN
from livecomp.theory.chord import ChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part
from livecomp.timing.meter import Meter

START_S = 1.0  # the time of tick 0
_DRIFT_RETENTION = 0.98  # per pulse, of the log tempo's deviation
EARLY_TICKS = 60  # a note this far ahead of a bar line belongs to the bar after it


class TimingNoise(NamedTuple):
    """Standard deviations of a simulated performer's timing."""

    drift: float = 0.012  # of the log tempo, per pulse
    onset_s: float = 0.015  # shared by the keys of one onset
    key_s: float = 0.007
    swing: float = 0.5  # where the off-beat eighth falls, as a fraction of the pulse


MACHINE_TIMING = TimingNoise(0, 0, 0)


class PerformedMessage(NamedTuple):
    """A MIDI message, and the tick at which it was meant to fall, swing included."""

    time_s: float
    message: tuple[int, int, int]
    tick: float


class Performance(NamedTuple):
    """Messages in time order, with the true times of the pulses from tick 0, a bar line."""

    messages: list[PerformedMessage]
    pulse_times_s: NDArray[np.float64]
    meter: Meter

    def tick_to_seconds(self, ticks: float | NDArray[np.float64]) -> NDArray[np.float64]:
        pulses = np.arange(len(self.pulse_times_s))
        return np.interp(np.divide(ticks, get_pulse_ticks(self.meter)), pulses, self.pulse_times_s)


def simulate_performance(
    part: Part,
    meter: Meter,
    periods_s: float | Sequence[float],
    noise: TimingNoise,
    random: Random,
) -> Performance:
    """Play `part` with pulses of `periods_s` (one value, or one for each pulse) plus `noise`."""
    pulse_ticks = get_pulse_ticks(meter)
    pulse_count = max(note.end for note in part.notes) // pulse_ticks + 2
    periods = np.atleast_1d(np.array(periods_s, float))
    times_s, log_deviation = [START_S], 0.0
    for index in range(pulse_count):
        times_s.append(
            times_s[-1] + periods[min(index, len(periods) - 1)] * math.exp(log_deviation)
        )
        log_deviation = _DRIFT_RETENTION * log_deviation + random.gauss(0, noise.drift)

    def perform_tick(tick: int) -> tuple[float, float]:
        index, fraction = divmod(min(tick / pulse_ticks, pulse_count - 1), 1)
        fraction += (2 * noise.swing - 1) * min(fraction, 1 - fraction)
        start_s, stop_s = times_s[int(index) : int(index) + 2]
        return start_s + fraction * (stop_s - start_s), (index + fraction) * pulse_ticks

    messages = []
    onset_errors_s: dict[int, float] = {}
    next_press_s: dict[int, float] = {}  # by pitch
    for note in sorted(part.notes, reverse=True):
        error_s = onset_errors_s.setdefault(round(note.start / 40), random.gauss(0, noise.onset_s))
        press_s, tick = perform_tick(note.start)
        press_s += error_s + random.gauss(0, noise.key_s)
        release_s = perform_tick(note.end)[0] + random.gauss(0, 2 * noise.key_s)
        release_s = max(
            min(release_s, next_press_s.get(note.pitch, math.inf) - 0.02), press_s + 0.01
        )
        next_press_s[note.pitch] = press_s
        messages.append(PerformedMessage(press_s, (NOTE_ON, note.pitch, note.velocity), tick))
        messages.append(PerformedMessage(release_s, (NOTE_OFF, note.pitch, 0), tick))
    for tick, number, value in part.controls:
        if number == SUSTAIN:
            time_s = perform_tick(tick)[0] + random.gauss(0, noise.onset_s)
            messages.append(PerformedMessage(time_s, (CONTROL_CHANGE, SUSTAIN, value), tick))
    return Performance(sorted(messages), np.array(times_s), meter)


def find_first_downbeat(notes: Sequence[Note], meter: Meter) -> int:
    """Return the tick of the first bar line on which a note starts, or 0 if there is none."""
    for note in notes:
        bar_index, offset = divmod(note.start + EARLY_TICKS, meter.bar_ticks)
        if offset < 2 * EARLY_TICKS:
            return bar_index * meter.bar_ticks
    return 0


def slice_part(part: Part, start: int, end: int) -> Part:
    """Return the notes and controls from tick `start` to `end`, moved to begin at tick 0."""
    notes = tuple(
        note._replace(start=max(note.start - start, 0))
        for note in part.notes
        if start <= note.start + EARLY_TICKS < end
    )
    controls = tuple((t - start, n, value) for t, n, value in part.controls if start <= t < end)
    return part._replace(notes=notes, controls=controls)


def slice_chords(chords: Sequence[ChordSpan], start: int, end: int) -> list[ChordSpan]:
    """Return the chords from tick `start` to `end`, moved to begin at tick 0."""
    return [
        ChordSpan(first - start, min(span.end, end) - first, span.chord)
        for span in chords
        if (first := max(span.start, start)) < min(span.end, end)
    ]
