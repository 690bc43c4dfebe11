"""Following the MIDI clock of another device.

The position comes only from counting pulses. The time of each pulse comes from a least-squares
line through the last quarter note of pulses, which averages out jitter and adapts to a new tempo
within one quarter note. A pulse far from the line is an outlier and is not fitted. One outlier is
a delayed message; several in a row that are not catching up indicate a tempo jump, and the fit
restarts from them. Two in a row that are late by the same whole number of periods indicate lost
pulses, which are then counted.
"""

import math
from collections import deque
from collections.abc import Sequence
from typing import Literal

from livecomp.midi_protocol import (
    CLOCK_CONTINUE,
    CLOCK_PULSE,
    CLOCK_START,
    CLOCK_STOP,
    SONG_POSITION,
)
from livecomp.timing.tempo import MAX_BPM, MIN_BPM, Tempo
from livecomp.timing.ticks import TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

PULSES_PER_QUARTER = 24
TICKS_PER_PULSE = TICKS_PER_QUARTER // PULSES_PER_QUARTER

# The clock times out when no pulse has arrived for the longer of these two durations.
CLOCK_TIMEOUT_S = 0.3
_CLOCK_TIMEOUT_PULSES = 4

# Jitter is the exponentially weighted root mean square of the residuals.
_INITIAL_JITTER_S = 0.001
_MIN_JITTER_S = 0.0004
_JITTER_AVERAGING_PULSES = 48

_OUTLIER_THRESHOLD_JITTERS = 4
_MIN_PULSES_TO_DETECT_OUTLIERS = 4
_OUTLIERS_PER_TEMPO_JUMP = 3
# Late pulses are catching up if each residual is this fraction of a period below the previous one.
_CATCH_UP_FRACTION = 0.8
# The time of a pulse after a loss may deviate from a whole period by the smaller of these.
_LOSS_TOLERANCE_JITTERS = 8
_LOSS_TOLERANCE_PERIODS = 1 / 3

# After a restart, a period within this many standard errors of the previous period is averaged
# with it. The previous period has the weight of a fit through nine pulses.
_PRIOR_MAX_STANDARD_ERRORS = 2
_PRIOR_WEIGHT = 60.0

TransportChange = Literal["started", "stopped", "jumped"]
_Pulse = tuple[int, float]  # (index, arrival time in seconds)


def _bpm_to_period_s(bpm: float) -> float:
    return 60 / PULSES_PER_QUARTER / bpm


def _period_to_bpm(period_s: float) -> float:
    return 60 / PULSES_PER_QUARTER / period_s


class _PulseTimeEstimator:
    """Estimates the jitter-free time of the latest pulse, and the period between pulses."""

    def __init__(self, bpm: float) -> None:
        self.last_pulse_s = 0.0
        self.period_s = _bpm_to_period_s(bpm)
        self._prior_period_s = self.period_s  # before the last restart
        self._pulse_index = 0
        self._inliers: deque[_Pulse] = deque(maxlen=PULSES_PER_QUARTER)
        self._outliers: list[_Pulse] = []  # consecutive, and all on one side of the line
        self._previous_residual_s = 0.0
        self._jitter_s = _INITIAL_JITTER_S

    def add_pulse(self, now_s: float, allow_phase_reset: bool) -> int:
        """Add a pulse, and return the number of earlier pulses that it proves to be lost.

        `allow_phase_reset` means that the sender may have restarted its timing.
        """
        self._pulse_index += 1
        self.last_pulse_s += self.period_s
        pulse = (self._pulse_index, now_s)
        residual_s = now_s - self.last_pulse_s
        threshold_s = _OUTLIER_THRESHOLD_JITTERS * self._jitter_s
        is_locked = len(self._inliers) >= _MIN_PULSES_TO_DETECT_OUTLIERS
        is_outlier = is_locked and abs(residual_s) > threshold_s
        if allow_phase_reset and (is_outlier or not is_locked):
            self._restart_fit([pulse])
            return 0
        if is_outlier and (lost_count := self._count_lost_pulses(residual_s)):
            self._pulse_index += lost_count
            self._inliers.extend(
                (index + lost_count, time_s) for index, time_s in (self._outliers[-1], pulse)
            )
            self._outliers.clear()
            self._fit_line()
            return lost_count
        if is_locked:
            self._update_jitter(min(abs(residual_s), threshold_s))
        if is_outlier:
            self._add_outlier(pulse, residual_s)
        else:
            self._outliers.clear()
            self._inliers.append(pulse)
            self._fit_line()
        self._previous_residual_s = residual_s
        return 0

    def _count_lost_pulses(self, residual_s: float) -> int:
        """Return the whole number of periods by which this and the previous pulse are late."""
        period_count = round(residual_s / self.period_s)
        if period_count < 1 or not self._outliers:
            return 0
        tolerance_s = min(
            _LOSS_TOLERANCE_JITTERS * self._jitter_s, _LOSS_TOLERANCE_PERIODS * self.period_s
        )
        gap_s = period_count * self.period_s
        deviation_s = max(abs(residual_s - gap_s), abs(self._previous_residual_s - gap_s))
        return period_count if deviation_s <= tolerance_s else 0

    def _update_jitter(self, deviation_s: float) -> None:
        variance = self._jitter_s**2
        variance += (deviation_s**2 - variance) / _JITTER_AVERAGING_PULSES
        self._jitter_s = max(_MIN_JITTER_S, variance**0.5)

    def _add_outlier(self, pulse: _Pulse, residual_s: float) -> None:
        previous_residual_s = self._previous_residual_s
        is_catching_up = 0 < residual_s < previous_residual_s - _CATCH_UP_FRACTION * self.period_s
        has_changed_sign = residual_s * previous_residual_s < 0
        if is_catching_up or has_changed_sign:
            self._outliers.clear()
        self._outliers.append(pulse)
        if len(self._outliers) == _OUTLIERS_PER_TEMPO_JUMP:
            self._restart_fit(self._outliers)

    def _restart_fit(self, pulses: list[_Pulse]) -> None:
        self._prior_period_s = self.period_s
        self._inliers.clear()
        self._inliers.extend(pulses)
        self._outliers = []
        self._fit_line()

    def _fit_line(self) -> None:
        """Update `period_s` and `last_pulse_s` by regressing arrival time on pulse index."""
        pulses = self._inliers
        mean_index = sum(index for index, _ in pulses) / len(pulses)
        mean_s = sum(time_s for _, time_s in pulses) / len(pulses)
        sum_of_squares = sum((index - mean_index) ** 2 for index, _ in pulses)
        if sum_of_squares:
            sum_of_products = sum(
                (index - mean_index) * (time_s - mean_s) for index, time_s in pulses
            )
            period_s = sum_of_products / sum_of_squares
            change_s = period_s - self._prior_period_s
            agrees_with_prior = (
                abs(change_s) * sum_of_squares**0.5 < _PRIOR_MAX_STANDARD_ERRORS * self._jitter_s
            )
            if len(pulses) < PULSES_PER_QUARTER and agrees_with_prior:
                period_s -= change_s * _PRIOR_WEIGHT / (_PRIOR_WEIGHT + sum_of_squares)
            self.period_s = min(max(period_s, _bpm_to_period_s(MAX_BPM)), _bpm_to_period_s(MIN_BPM))
        self.last_pulse_s = mean_s + (self._pulse_index - mean_index) * self.period_s


class ClockFollower:
    """Derives transport state, song position and tempo from MIDI clock messages.

    `tick` is the song position of the last pulse received while running. `tempo` converts between
    ticks and seconds near it, and starts at `bpm`.
    """

    def __init__(self, bpm: float) -> None:
        self.is_running = False
        self.tick = 0
        self.tempo = Tempo(bpm)
        self._estimator = _PulseTimeEstimator(bpm)
        self._last_arrival_s = float("-inf")
        self._next_tick = 0
        self._is_sender_playing = False  # `is_running` becomes True only at the next pulse
        self._has_pending_jump = False
        self._loop_end_tick: int | None = None  # where the sender last jumped backward
        self._has_received_stop = False  # and no Start or Continue since
        self._is_joined = False  # running by `join_pulses`, not by the sender's transport
        self._first_check_s = math.inf  # since when pulses would have been received
        self._phase_tick = 0  # of the last pulse, running or not, counted from a beat
        self._is_phase_known = False  # False if the pulses began before they could be received

    @property
    def max_playable_tick(self) -> int:
        """The last tick that may be played before another pulse arrives.

        It includes the next pulse, so that a late pulse does not delay a note, unless the sender
        is about to jump or has previously looped back at that pulse.
        """
        if not self.is_running:
            return self.tick
        if self._has_pending_jump or self._next_tick == self._loop_end_tick:
            return self.tick + TICKS_PER_PULSE - 1
        return self.tick + TICKS_PER_PULSE * 3 // 2

    @property
    def timeout_deadline_s(self) -> float:
        """The time at which the clock times out if no pulse arrives."""
        timeout_s = max(CLOCK_TIMEOUT_S, _CLOCK_TIMEOUT_PULSES * self._estimator.period_s)
        return self._last_arrival_s + timeout_s

    def handle_message(self, now_s: float, message: Sequence[int]) -> TransportChange | None:
        """Process any MIDI message. A start or a jump is reported at the pulse that follows it."""
        status = message[0]
        if status == CLOCK_PULSE:
            return self._handle_pulse(now_s)
        if status == CLOCK_START:
            self._set_sender_playing(True)
            self._set_next_tick(0)
        elif status == CLOCK_CONTINUE:
            self._set_sender_playing(True)
        elif status == SONG_POSITION and len(message) == 3:
            sixteenths = message[1] | (message[2] << 7)
            self._set_next_tick(sixteenths * TICKS_PER_SIXTEENTH)
        elif status == CLOCK_STOP:
            was_running = self.is_running
            self.is_running = False
            self._set_sender_playing(False)
            return "stopped" if was_running else None
        return None

    def check_timeout(self, now_s: float) -> bool:
        """If running and timed out, stop and return True. The next pulse resumes playback."""
        self._first_check_s = min(self._first_check_s, now_s)
        if self.is_running and now_s >= self.timeout_deadline_s:
            self.is_running = False
            return True
        return False

    def can_join_pulses(self, now_s: float, is_explicit: bool) -> bool:
        """Return True if pulses arrive without a Start. After a Stop, it must be `is_explicit`."""
        has_pulses = now_s < self.timeout_deadline_s
        is_allowed = is_explicit or not self._has_received_stop
        return has_pulses and is_allowed and not self._is_sender_playing

    def join_pulses(self, onset_s: float, beat_ticks: int) -> None:
        """Run without a Start, with tick 0 on the beat nearest to `onset_s`.

        Pulses do not mark beats. If they cannot be counted from a Start or from the first pulse,
        the performer's onset is taken to be on a beat.
        """
        onset_tick = self._phase_tick + self.tempo.seconds_to_tick(onset_s) - self.tick
        grid_ticks = beat_ticks if self._is_phase_known else TICKS_PER_PULSE
        self._phase_tick -= round(onset_tick / grid_ticks) * grid_ticks
        self.tick, self._next_tick = self._phase_tick, self._phase_tick + TICKS_PER_PULSE
        self.tempo = self.tempo._replace(origin_tick=self.tick)
        self.is_running = self._is_sender_playing = self._is_joined = True
        self._has_pending_jump, self._loop_end_tick = False, None

    def leave_pulses(self) -> None:
        """Undo `join_pulses`, so that the next performance begins at tick 0 again."""
        if self._is_joined and self.is_running:
            self.is_running = self._is_sender_playing = self._is_joined = False

    def _set_sender_playing(self, is_playing: bool) -> None:
        self._is_sender_playing, self._has_received_stop = is_playing, not is_playing
        self._is_joined = False

    def _set_next_tick(self, tick: int) -> None:
        self._next_tick = tick
        self._has_pending_jump = tick != self.tick + TICKS_PER_PULSE

    def _handle_pulse(self, now_s: float) -> TransportChange | None:
        change: TransportChange | None = None
        if self._is_sender_playing and not self.is_running:
            change = "started"
        elif self.is_running and self._has_pending_jump:
            change = "jumped"
        had_timed_out = now_s >= self.timeout_deadline_s
        estimator = self._estimator
        allow_phase_reset = change is not None or had_timed_out
        lost_ticks = estimator.add_pulse(now_s, allow_phase_reset) * TICKS_PER_PULSE
        self._last_arrival_s = now_s
        self._phase_tick += TICKS_PER_PULSE + lost_ticks
        if had_timed_out:
            self._phase_tick = 0
            self._is_phase_known = now_s - self._first_check_s >= CLOCK_TIMEOUT_S
        if self._is_sender_playing:
            self._is_phase_known |= not self._is_joined
            if self._next_tick <= self.tick and not had_timed_out:
                self._loop_end_tick = self.tick + TICKS_PER_PULSE
            self.is_running, self._has_pending_jump = True, False
            self.tick = self._phase_tick = self._next_tick + lost_ticks
            self._next_tick = self.tick + TICKS_PER_PULSE
        self.tempo = Tempo(_period_to_bpm(estimator.period_s), self.tick, estimator.last_pulse_s)
        return change
