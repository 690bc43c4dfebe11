"""The onsets and chords that open a piece, timed in seconds because ticks may be revised."""

from livecomp.beat.clock import BendingClock
from livecomp.beat.onsets import ONSET_WINDOW_S
from livecomp.beat.positions import get_pulse_ticks
from livecomp.theory.chord import Chord
from livecomp.timing.pulse_grid import interpolate_tick, trace_earlier_pulses
from livecomp.timing.ticks import round_down_to_multiple, round_up_to_multiple

MAX_OPENING_S = 40.0  # bounds the work of fitting pulses to the log


class OpeningLog:
    """Holds the last MAX_OPENING_S. It `is_complete` while that includes the piece's first key."""

    def __init__(self, is_complete: bool) -> None:
        self.is_complete = is_complete
        self._onsets_s: list[float] = []
        self._chords: list[tuple[float, Chord]] = []  # with their start times

    def add_key(self, now_s: float) -> None:
        if self._onsets_s and now_s <= self._onsets_s[-1] + ONSET_WINDOW_S:
            return
        self._onsets_s.append(now_s)
        while self._onsets_s[0] < now_s - MAX_OPENING_S:
            self.is_complete = False
            del self._onsets_s[0]
        while len(self._chords) > 1 and self._chords[1][0] < self._onsets_s[0]:
            del self._chords[0]

    def add_chord(self, start_s: float, chord: Chord) -> None:
        self._chords.append((start_s, chord))

    def fit_pulses(self, clock: BendingClock) -> tuple[list[tuple[int, float]], int]:
        """Extend a new `clock` into the past.

        Return the (tick, time_s) of each pulse from the first key to the clock's next pulse, and
        the offset that was added to the clock's ticks to make the first downbeat tick 0.
        """
        pulse_ticks = get_pulse_ticks(clock.meter)
        last_tick = round_down_to_multiple(clock.tempo.origin_tick, pulse_ticks)
        last_s = clock.tempo.origin_s - (
            (clock.tempo.origin_tick - last_tick) / pulse_ticks * clock.period_s
        )
        earlier_s = trace_earlier_pulses(last_s, clock.period_s, self._onsets_s)
        first_tick = last_tick - len(earlier_s) * pulse_ticks
        offset_ticks = -round_up_to_multiple(first_tick, clock.meter.bar_ticks)
        pulses = [
            (first_tick + offset_ticks + index * pulse_ticks, time_s)
            for index, time_s in enumerate([*earlier_s, last_s, last_s + clock.period_s])
        ]
        return pulses, offset_ticks

    def position_chords(self, pulses: list[tuple[int, float]]) -> list[tuple[int, Chord]]:
        """Return each chord with its start tick on `pulses`."""
        return [(interpolate_tick(start_s, pulses), chord) for start_s, chord in self._chords]
