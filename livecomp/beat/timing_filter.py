"""A Kalman filter on the time of the latest onset and the pulse period, for many hypotheses.

A state is an array of shape (FIELD_COUNT, hypothesis). Errors follow Student's t distribution, so
one stray onset neither ends a hypothesis nor moves its tempo far.
"""

import math

import numpy as np

from livecomp.beat.positions import IndexArray
from livecomp.inference.mlp import FloatArray

# BASE_PERIOD is a slow average of PERIOD, to which a performer returns after rubato.
TIME, PERIOD, BASE_PERIOD, TIME_VARIANCE, COVARIANCE, PERIOD_VARIANCE = range(6)
FIELD_COUNT = 6

# A regime is how steadily the performer plays. Columns: the standard deviation of an onset's time
# in seconds; of the period, and of the phase, over one pulse, as fractions of the period; and the
# fraction of the way to the base period that the period moves in one pulse.
MACHINE, STEADY, DRIFTING, FLEXIBLE, RUBATO = range(5)
REGIMES = np.array(
    [
        (0.003, 0.001, 0.000, 0.00),
        (0.012, 0.003, 0.002, 0.00),
        (0.014, 0.011, 0.003, 0.00),
        (0.014, 0.025, 0.020, 0.05),
        (0.018, 0.055, 0.050, 0.20),
    ]
)
_DEGREES_OF_FREEDOM = 5.0
_LOG_NORMALIZER = (
    math.lgamma((_DEGREES_OF_FREEDOM + 1) / 2)
    - math.lgamma(_DEGREES_OF_FREEDOM / 2)
    - math.log(_DEGREES_OF_FREEDOM * math.pi) / 2
)
_BASE_PERIOD_RATE = 0.06  # per pulse
_ONSET_VARIANCE = REGIMES[DRIFTING, 0] ** 2


def create_states(time_s: float, periods_s: FloatArray, period_deviation: float) -> FloatArray:
    """Return states with an onset at `time_s`; `period_deviation` is a fraction of the period."""
    states = np.zeros((FIELD_COUNT, len(periods_s)))
    states[TIME] = time_s
    states[PERIOD] = states[BASE_PERIOD] = periods_s
    states[TIME_VARIANCE] = _ONSET_VARIANCE
    states[PERIOD_VARIANCE] = (period_deviation * periods_s) ** 2
    return states


def scale_periods(states: FloatArray, factors: FloatArray) -> FloatArray:
    """Return `states` at another metrical level, whose period is `factors` times as long."""
    exponents = np.array([0, 1, 1, 0, 1, 2])[:, None]  # by field
    return states * factors**exponents


def compute_log_density(errors_s: FloatArray, variances: FloatArray) -> FloatArray:
    """Return the log density of `errors_s` under Student's t with squared scale `variances`."""
    tail = np.log1p(errors_s * errors_s / (_DEGREES_OF_FREEDOM * variances))
    return _LOG_NORMALIZER - 0.5 * np.log(variances) - (_DEGREES_OF_FREEDOM + 1) / 2 * tail


def _predict_time_variance(
    states: FloatArray, pulse_counts: FloatArray | float, drift: FloatArray, phase_drift: FloatArray
) -> FloatArray:
    noise = states[PERIOD] ** 2 * (phase_drift**2 + (pulse_counts * drift) ** 2 / 3)
    growth = 2 * states[COVARIANCE] + pulse_counts * states[PERIOD_VARIANCE] + noise
    return states[TIME_VARIANCE] + pulse_counts * growth


def update_states(
    states: FloatArray,
    regimes: IndexArray,
    pulse_counts: FloatArray,
    tempo_jumps: FloatArray,
    onset_s: float,
) -> tuple[FloatArray, FloatArray]:
    """Return the states after an onset `pulse_counts` later, and its log density under each.

    `tempo_jumps` is the standard deviation of a change of period at the previous onset, as a
    fraction of the period.
    """
    time_s, period_s, base_period_s, _, covariance, period_variance = states
    onset_deviation_s, drift, phase_drift, reversion = REGIMES[regimes].T
    period_s = period_s + (base_period_s - period_s) * np.minimum(reversion * pulse_counts, 0.5)
    period_variance = period_variance + (tempo_jumps * period_s) ** 2
    drift_variance = (drift * period_s) ** 2 * pulse_counts
    time_variance = _predict_time_variance(states, pulse_counts, drift, phase_drift)
    time_variance += (pulse_counts * tempo_jumps * period_s) ** 2
    covariance = covariance + pulse_counts * (period_variance + drift_variance / 2)
    error_s = onset_s - time_s - pulse_counts * period_s
    error_variance = time_variance + onset_deviation_s**2
    log_densities = compute_log_density(error_s, error_variance)

    outlier_factor = (_DEGREES_OF_FREEDOM + error_s**2 / error_variance) / (_DEGREES_OF_FREEDOM + 1)
    error_variance = time_variance + onset_deviation_s**2 * np.maximum(outlier_factor, 1)
    time_gain, period_gain = time_variance / error_variance, covariance / error_variance
    updated = np.empty_like(states)
    updated[TIME] = onset_s - (1 - time_gain) * error_s
    updated[PERIOD] = period_s + period_gain * error_s
    # An uncertain period has no base to return to.
    base_rate = _BASE_PERIOD_RATE * pulse_counts + period_variance / (0.12 * period_s) ** 2
    updated[BASE_PERIOD] = base_period_s + (updated[PERIOD] - base_period_s) * np.minimum(
        base_rate, 1
    )
    updated[TIME_VARIANCE] = (1 - time_gain) * time_variance
    updated[COVARIANCE] = (1 - time_gain) * covariance
    updated[PERIOD_VARIANCE] = period_variance + drift_variance - period_gain * covariance
    return updated, log_densities


def predict_deviation_s(state: FloatArray, regime: int, pulse_count: float) -> float:
    """Return the standard deviation of the time of an onset `pulse_count` after one state."""
    onset_deviation_s, drift, phase_drift, _ = REGIMES[regime]
    variance = _predict_time_variance(state, pulse_count, drift, phase_drift)
    return math.sqrt(variance + onset_deviation_s**2)


def resume_states(states: FloatArray, onset_s: float) -> FloatArray:
    """Return the states after a pause that ends at `onset_s`, back at the base period."""
    return create_states(onset_s, states[BASE_PERIOD], REGIMES[FLEXIBLE, 1] * 2)
