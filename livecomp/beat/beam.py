"""The set of hypotheses that the tracker searches, and the estimate that summarizes them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.beat.estimate import BeatEstimate
from livecomp.beat.positions import STEPS_PER_PULSE, IndexArray, PositionTable
from livecomp.beat.timing_filter import BASE_PERIOD, MACHINE, PERIOD, REGIMES, TIME
from livecomp.inference.mlp import FloatArray, compute_softmax

BEAM_WIDTH = 56
_MERGE_LOG_PERIOD = 0.04  # hypotheses whose log periods share a bin of this size are merged
_PERIOD_BIN_COUNT = 256
_SAME_PHASE_PULSES = 0.13
_SAME_LOG_PERIOD = 0.14
_LEADER_COUNT = 12  # best hypotheses tried as the center of the estimate
_INCUMBENT_FACTOR = 2.0  # a rival needs this many times the probability to replace the estimate


class Beam(NamedTuple):
    """Hypotheses about the latest onset, as parallel arrays."""

    scores: FloatArray  # log probability, plus a constant
    positions: IndexArray  # in a PositionTable
    regimes: IndexArray
    states: FloatArray  # (field, hypothesis) of the timing filter
    histories: IndexArray  # (hypothesis, HISTORY_LENGTH)

    def select_rows(self, rows: IndexArray) -> "Beam":
        return Beam(
            self.scores[rows],
            self.positions[rows],
            self.regimes[rows],
            self.states[:, rows],
            self.histories[rows],
        )


def concatenate_beams(beams: Sequence[Beam]) -> Beam:
    scores, positions, regimes, states, histories = zip(*beams, strict=True)
    return Beam(
        np.concatenate(scores),
        np.concatenate(positions),
        np.concatenate(regimes),
        np.concatenate(states, axis=1),
        np.concatenate(histories),
    )


def select_survivors(
    scores: FloatArray, positions: IndexArray, regimes: IndexArray, periods_s: FloatArray
) -> IndexArray:
    """Return the best `BEAM_WIDTH` rows, best first: one per position, regime and tempo."""
    order = np.argsort(-scores)[: 4 * BEAM_WIDTH]
    period_bins = (np.log(periods_s[order]) // _MERGE_LOG_PERIOD).astype(np.intp)
    keys = (positions[order] * len(REGIMES) + regimes[order]) * _PERIOD_BIN_COUNT + period_bins
    first_of_key = np.unique(keys, return_index=True)[1]
    return order[np.sort(first_of_key)[:BEAM_WIDTH]]


def wrap_difference(difference: FloatArray, cycle: FloatArray | float) -> FloatArray:
    """Return `difference` modulo `cycle`, from -cycle / 2 to cycle / 2."""
    return (difference + cycle / 2) % cycle - cycle / 2


def summarize_beam(
    beam: Beam, table: PositionTable, time_s: float, previous: BeatEstimate | None
) -> BeatEstimate:
    """Return the mean of the most probable cluster of hypotheses that agree on tempo and phase."""
    weights = compute_softmax(beam.scores)
    periods_s = beam.states[PERIOD]
    pulses = (
        table.steps[beam.positions] / STEPS_PER_PULSE + (time_s - beam.states[TIME]) / periods_s
    )
    log_periods = np.log(periods_s)

    def find_agreement(
        center_pulses: FloatArray, center_log_periods: FloatArray
    ) -> NDArray[np.bool_]:
        is_in_phase = abs(wrap_difference(pulses - center_pulses, 1)) < _SAME_PHASE_PULSES
        return is_in_phase & (abs(log_periods - center_log_periods) < _SAME_LOG_PERIOD)

    leaders = np.argsort(-weights)[:_LEADER_COUNT]
    agreement = find_agreement(pulses[leaders, None], log_periods[leaders, None])
    preference = agreement @ weights
    if previous:
        is_incumbent = find_agreement(
            np.array(previous.get_pulses_at(time_s)), np.log(previous.period_s)
        )
        preference[is_incumbent[leaders]] *= _INCUMBENT_FACTOR
    winner = int(preference.argmax())
    leader = leaders[winner]
    beat_confidence = float(agreement[winner] @ weights)
    weights = weights * agreement[winner] / beat_confidence

    # The cluster's hypotheses differ from the leader by whole pulses: sum their weights by it.
    phase_errors = wrap_difference(pulses - pulses[leader], 1)
    whole_pulses = np.rint(pulses - phase_errors - pulses[leader]).astype(np.intp)
    bar_steps = table.bar_steps[beam.positions]
    downbeats = table.downbeats[table.meter_indices[beam.positions]]
    downbeat_weights = np.bincount(downbeats + whole_pulses * STEPS_PER_PULSE % bar_steps, weights)
    choice = int(downbeat_weights.argmax())
    return BeatEstimate(
        table.meters[table.meter_indices[choice]],
        time_s,
        float(pulses[leader] + weights @ phase_errors + table.steps[choice] / STEPS_PER_PULSE),
        float(weights @ periods_s),
        float(weights @ beam.states[BASE_PERIOD]),
        beat_confidence,
        float(downbeat_weights[choice]),
        bool(weights @ (beam.regimes == MACHINE) > 0.5),
    )
