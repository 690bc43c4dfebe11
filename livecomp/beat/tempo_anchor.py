"""Keeps the follower and a performer who adapts to it from driving each other's tempo.

People play slightly ahead of what they hear, so two partners who each follow the other speed up
without end. The follower therefore lags a little when the tempo has crept above the one that was
established, and leads when it has crept below. A performer who listens is drawn back.
"""

import math

from livecomp.beat.estimate import BeatEstimate

_LAG_S_PER_LOG_TEMPO = 1.2
_MAX_LAG_S = 0.025
_AVERAGING_S = 6.0  # the established tempo is the mean over this long
_SMOOTHING_S = 2.0  # the time constant of the tempo that is compared with it
_MACHINE_TIMEOUT_S = 8.0  # a performer who is exact for this long is a sequencer, and is not pulled
_MOVING_LOG_CHANGE = 0.02  # a tempo this far from its recent mean is moving, and is not resisted
_DELIBERATE_LOG_CHANGE = 0.07  # a change of this size is meant, and establishes a new tempo


class TempoAnchor:
    """The established tempo of one piece."""

    def __init__(self) -> None:
        self._start_s = math.inf
        self._last_human_s = -math.inf
        self._previous_s = self._anchor_log_period = self._log_period = 0.0

    def reset_tempo(self) -> None:
        """Establish the tempo again, from the next estimate on."""
        self._start_s = math.inf

    def update_lag_s(self, estimate: BeatEstimate) -> float:
        """Take in `estimate`, and return how far behind the performer to play."""
        log_period, time_s = math.log(estimate.period_s), estimate.time_s
        elapsed_s, self._previous_s = time_s - self._previous_s, time_s
        is_deliberate = abs(self._log_period - self._anchor_log_period) > _DELIBERATE_LOG_CHANGE
        if not estimate.is_machine_steady:
            self._last_human_s = time_s
        is_machine = time_s - self._last_human_s > _MACHINE_TIMEOUT_S
        if time_s <= self._start_s or is_deliberate or is_machine:
            self._start_s, self._anchor_log_period, self._log_period = (
                time_s,
                log_period,
                log_period,
            )
            return 0.0
        self._log_period += (log_period - self._log_period) * min(elapsed_s / _SMOOTHING_S, 1)
        if (age_s := time_s - self._start_s) < _AVERAGING_S:
            self._anchor_log_period += (log_period - self._anchor_log_period) * elapsed_s / age_s
            return 0.0
        if abs(log_period - self._log_period) > _MOVING_LOG_CHANGE:
            return 0.0
        lag_s = _LAG_S_PER_LOG_TEMPO * (self._anchor_log_period - self._log_period)
        return min(max(lag_s, -_MAX_LAG_S), _MAX_LAG_S)
