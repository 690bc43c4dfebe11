"""Estimates beat, tempo and bar position from onsets, by beam search with no look-ahead.

A hypothesis is a meter, a position in its bar and a timing filter. At each onset it branches on the
interval, in steps, that has passed. A branch is scored by the rhythm network, by the onset's timing
error, and by how well the onset's accent suits the position. Each onset is also tried as a
downbeat in every meter and at related tempos, so a wrong bar line or level is never final.
"""

import math
from typing import NamedTuple

import numpy as np

from livecomp.beat import timing_filter
from livecomp.beat.beam import Beam, concatenate_beams, select_survivors, summarize_beam
from livecomp.beat.estimate import BeatEstimate, ExpectedOnset
from livecomp.beat.model import HISTORY_LENGTH, NO_ONSET, BeatModel, build_rhythm_features
from livecomp.beat.onsets import REVISION_LAG, Onset
from livecomp.beat.positions import (
    ACCENT_CLASS_COUNT,
    CHORD_CHANGE_SCORES,
    MAX_INTERVAL_STEPS,
    STEPS_PER_PULSE,
    IndexArray,
    get_position_table,
)
from livecomp.beat.priors import (
    COUNT_IN_DEVIATION,
    DEFAULT_METERS,
    METER_COSTS,
    TrackerPriors,
    compute_tempo_costs,
    create_first_beam,
    create_histories,
)
from livecomp.beat.timing_filter import DRIFTING, PERIOD, PERIOD_VARIANCE, REGIMES, TIME
from livecomp.inference.mlp import FloatArray, compute_softmax, run_mlp

MIN_PERIOD_S, MAX_PERIOD_S = 0.16, 2.0

# Costs are negative natural logarithms of probabilities, tuned on the corpus's tune split.
_WARM_UP_S = 20.0  # after this, a confident tempo becomes the expected one
_STABLE_CONFIDENCE = 0.95
_TEMPO_COST_PER_S = 0.15  # fraction of the tempo prior that is applied again each second
_STATED_TEMPO_COST_PER_S = 1.0
_ACCENT_WEIGHT = 0.45
_REVISED_ACCENT_WEIGHT = 0.6
_OFF_GRID_COST = 3.5  # of an ornament, a rolled chord or a slip, as a density per second
_PAUSE_COSTS = np.array([10.0, 9.0, 8.0, 6.5, 5.0])  # by regime
_PAUSE_MEAN_S = 1.0
_MIN_PAUSE_S = 0.12
_SHIFT_COST = 12.0  # of taking an onset for a downbeat in mid-bar
_METER_CHANGE_COST = 1.0
_LEVEL_CHANGE_COST = 3.0
_KNOWN_LEVEL_CHANGE_COST = 10.0
_LEVEL_FACTORS = np.array([1, 2, 1 / 2, 3 / 2, 2 / 3, 4 / 3, 3 / 4])  # of the period

# Each branch is tried in these timing modes: (change of regime, tempo jump, cost).
_MODES = np.array([(0, 0, 0), (-1, 0, 5.0), (1, 0, 5.0), (0, 0.14, 6.0)])
_BRANCH_COUNT = 80  # branches that are scored exactly
_SCREENING_DEVIATION_S = 0.03  # the loose timing model that picks them
_SCREENING_DRIFT = 0.04
_MAX_SPEEDUP = 1.35  # over the elapsed time, of the longest interval that is tried
_MIN_RELATIVE_LOGIT = -11.0  # no interval is impossible
_MIN_EXPECTING_CONFIDENCE = 0.5
_MAX_EXPECTING_LOG_RATIO = 0.1  # between the periods of the best hypothesis and the estimate
_MIN_EXPECTED_HAZARD = 0.4  # the probability of an onset on a step, given none before it
_MIN_RIVAL_HAZARD = 0.05
_MAX_ADVANCE_GAP_PULSES = 0.7
_MAX_EXPECTED_ONSETS = 2
_MAX_UNSKIPPED_PULSES = 7
_PAUSE_PARENT_COUNT = 4
_INTERVAL_PULSES = np.arange(1, MAX_INTERVAL_STEPS + 1, dtype=np.float32) / STEPS_PER_PULSE


class _AccentScores(NamedTuple):
    """Weighted log likelihoods by accent class; the extra last class, off the grid, scores 0."""

    newest: FloatArray
    revision: FloatArray  # replaces the first score of the onset REVISION_LAG earlier


class BeatTracker:
    """The beam for one piece. `estimate` is None until the first onset or `assume_position`."""

    def __init__(self, model: BeatModel, priors: TrackerPriors) -> None:
        self._model = model
        self._priors = priors
        self._table = get_position_table((priors.meter,) if priors.meter else DEFAULT_METERS)
        self._beam: Beam | None = None
        self._interval_probabilities: FloatArray = np.empty(0)  # (row of the beam, interval - 1)
        self._is_level_stated = priors.is_period_known  # by the performer, so it is never revised
        self._first_onset_s = math.inf
        self._recent_accents = [np.zeros(ACCENT_CLASS_COUNT + 1)] * REVISION_LAG
        self.estimate: BeatEstimate | None = None

    def add_onset(self, onset: Onset) -> BeatEstimate:
        accents = self._score_accents(onset)
        if self._beam is None or self.estimate is None:
            beam = create_first_beam(self._priors, self._table, onset.time_s)
        else:
            elapsed_s = onset.time_s - self.estimate.time_s
            beam = self._skip_rest(self._beam, onset.time_s)
            if beam is not self._beam:
                self._set_beam(beam)
            beam = self._extend_beam(beam, onset, accents)
            beam = self._add_rivals(beam, accents)
            tempo_costs = compute_tempo_costs(
                self._priors, self._table, beam.positions, beam.states[PERIOD]
            )
            cost_rate = _STATED_TEMPO_COST_PER_S if self._is_level_stated else _TEMPO_COST_PER_S
            scores = beam.scores - cost_rate * min(elapsed_s, 4) * tempo_costs
            beam = beam._replace(scores=scores - scores.max())
        self._set_beam(beam)
        self.estimate = summarize_beam(beam, self._table, onset.time_s, self.estimate)
        self._first_onset_s = min(self._first_onset_s, onset.time_s)
        is_warm = not self._is_level_stated and onset.time_s > self._first_onset_s + _WARM_UP_S
        if is_warm and self.estimate.beat_confidence > _STABLE_CONFIDENCE:
            self._priors = self._priors._replace(
                period_s=self.estimate.base_period_s, is_period_known=True
            )
        return self.estimate

    def add_chord_change(self, start_s: float) -> None:
        """Favor, from the next onset on, the hypotheses in which `start_s` is a strong beat."""
        if beam := self._beam:
            pulses = (start_s - beam.states[TIME]) / beam.states[PERIOD]
            steps = np.rint(2 * pulses).astype(np.intp) * (STEPS_PER_PULSE // 2)  # half pulses
            classes = self._table.accent_classes[self._table.move_by(beam.positions, steps)]
            self._beam = beam._replace(scores=beam.scores + CHORD_CHANGE_SCORES[classes])

    def assume_position(self, position: BeatEstimate) -> None:
        """Replace all hypotheses with `position`, which the performer has stated.

        The meter stays open, if it was not given, when `position` is a downbeat.
        """
        table = self._table
        # Anchor a step early, so that a chord played at `position` is a new onset on the grid.
        step = round(position.bar_pulses * STEPS_PER_PULSE) - STEPS_PER_PULSE
        is_same_meter = np.array([meter == position.meter for meter in table.meters])
        is_downbeat = step == -STEPS_PER_PULSE
        positions = table.move_by(table.downbeats[is_same_meter | is_downbeat], np.array(step))
        anchor_s = (
            position.time_s + (step / STEPS_PER_PULSE - position.bar_pulses) * position.period_s
        )
        periods_s = np.full(len(positions), position.period_s)
        beam = Beam(
            -_METER_CHANGE_COST * ~is_same_meter[is_same_meter | is_downbeat],
            positions,
            np.full(len(positions), DRIFTING),
            timing_filter.create_states(anchor_s, periods_s, COUNT_IN_DEVIATION),
            create_histories(len(positions)),
        )
        self._set_beam(beam)
        self._is_level_stated = True
        self._priors = self._priors._replace(period_s=position.period_s, is_period_known=True)
        self.estimate = position._replace(base_period_s=position.period_s)

    def predict_onsets(self) -> list[ExpectedOnset]:
        """Return the coming pulses on which the best hypothesis expects its next onset."""
        beam, estimate = self._beam, self.estimate
        if beam is None or estimate is None or estimate.beat_confidence < _MIN_EXPECTING_CONFIDENCE:
            return []
        time_s, period_s = beam.states[TIME, 0], beam.states[PERIOD, 0]
        if abs(math.log(period_s / estimate.period_s)) > _MAX_EXPECTING_LOG_RATIO:
            return []
        probabilities = self._interval_probabilities[0]
        hazards = probabilities / probabilities[::-1].cumsum()[::-1]
        first_interval = STEPS_PER_PULSE - self._table.steps[beam.positions[0]] % STEPS_PER_PULSE
        onsets = []
        for interval in range(first_interval, MAX_INTERVAL_STEPS + 1, STEPS_PER_PULSE):
            if hazards[interval - 1] > _MIN_EXPECTED_HAZARD:
                pulse_count = interval / STEPS_PER_PULSE
                deviation_s = timing_filter.predict_deviation_s(
                    beam.states[:, 0], beam.regimes[0], pulse_count
                )
                # The onset may be early by half the gap to the last plausible step before it.
                rivals = np.flatnonzero(hazards[: interval - 1] > _MIN_RIVAL_HAZARD)
                gap_steps = interval - (rivals[-1] + 1 if len(rivals) else 0)
                gap_s = min(gap_steps / STEPS_PER_PULSE, _MAX_ADVANCE_GAP_PULSES) * period_s
                hazard = float(hazards[interval - 1])
                onsets.append(
                    ExpectedOnset(time_s + pulse_count * period_s, hazard, deviation_s, gap_s / 2)
                )
                if len(onsets) == _MAX_EXPECTED_ONSETS:
                    break
        return onsets

    def _set_beam(self, beam: Beam) -> None:
        self._beam = beam
        features = build_rhythm_features(
            self._table, beam.positions, beam.histories, beam.states[PERIOD], self._priors.is_swung
        )
        logits = run_mlp(self._model.rhythm, features)
        self._interval_probabilities = compute_softmax(logits, 1, _MIN_RELATIVE_LOGIT)

    def _score_accents(self, onset: Onset) -> _AccentScores:
        scores = np.zeros((2, ACCENT_CLASS_COUNT + 1), np.float32)
        model = self._model
        logits = [
            run_mlp(mlp, onset.accent_features) for mlp in (model.accent, model.revised_accent)
        ]
        probabilities = compute_softmax(np.array(logits), 1, _MIN_RELATIVE_LOGIT)
        scores[:, :-1] = np.log(probabilities) - model.accent_log_priors
        newest = _ACCENT_WEIGHT * scores[0]
        revision = _REVISED_ACCENT_WEIGHT * scores[1] - self._recent_accents[0]
        self._recent_accents = [*self._recent_accents[1:], newest]
        return _AccentScores(newest, revision)

    def _skip_rest(self, beam: Beam, onset_s: float) -> Beam:
        """Return `beam` moved on by whole pulses, until `onset_s` is within one interval."""
        pulse_counts = (onset_s - beam.states[TIME]) / beam.states[PERIOD]
        if pulse_counts.max() <= _MAX_UNSKIPPED_PULSES + 1.5:
            return beam
        skipped = np.maximum(pulse_counts - _MAX_UNSKIPPED_PULSES + 1, 0).astype(np.intp)
        skipped[pulse_counts <= _MAX_UNSKIPPED_PULSES + 1.5] = 0
        states = beam.states.copy()
        states[TIME] += skipped * states[PERIOD]
        states[timing_filter.TIME_VARIANCE] += skipped**2 * states[PERIOD_VARIANCE]
        steps = skipped * STEPS_PER_PULSE
        return beam._replace(
            positions=self._table.move_by(beam.positions, steps),
            states=states,
            histories=np.minimum(beam.histories + steps[:, None], NO_ONSET),
        )

    def _score_intervals(self, beam: Beam, accents: _AccentScores, onset_s: float) -> FloatArray:
        """Return each hypothesis's score after each plausible interval: (row, interval - 1)."""
        table = self._table
        max_pulses = ((onset_s - beam.states[TIME]) / beam.states[PERIOD]).max()
        interval_count = int(max_pulses * STEPS_PER_PULSE * _MAX_SPEEDUP) + 3
        return (
            np.log(self._interval_probabilities[:, :interval_count])
            + accents.newest[table.successor_classes[beam.positions, :interval_count]]
            + beam.scores.astype(np.float32)[:, None]
        )

    def _extend_beam(self, beam: Beam, onset: Onset, accents: _AccentScores) -> Beam:
        """Return the best successors of `beam`: on the grid, after a pause, or off the grid."""
        table, onset_s = self._table, onset.time_s
        revised_ages = beam.histories[:, REVISION_LAG - 1]
        revised_classes = table.accent_classes[table.move_by(beam.positions, -revised_ages)]
        revised_classes[revised_ages == NO_ONSET] = ACCENT_CLASS_COUNT
        beam = beam._replace(scores=beam.scores + accents.revision[revised_classes])
        interval_scores = self._score_intervals(beam, accents, onset_s)
        branches = (
            self._branch_on_grid(beam, interval_scores, onset_s),
            self._branch_after_pause(beam, interval_scores, onset_s),
            _branch_off_grid(beam),
        )
        parents, intervals, scores, regimes = (
            np.concatenate(column) for column in zip(*(b[:-1] for b in branches), strict=True)
        )
        states = np.concatenate([branch.states for branch in branches], axis=1)
        periods_s = states[PERIOD].clip(MIN_PERIOD_S, MAX_PERIOD_S)
        scores[periods_s != states[PERIOD]] -= _SHIFT_COST
        states[PERIOD] = periods_s
        positions = table.move_by(beam.positions[parents], intervals)
        rows = select_survivors(scores, positions, regimes, periods_s)
        histories = np.empty((len(rows), HISTORY_LENGTH), np.intp)
        histories[:, 0] = np.where(intervals[rows] > 0, 0, NO_ONSET)
        histories[:, 1:] = beam.histories[parents[rows], :-1] + intervals[rows, None]
        np.minimum(histories, NO_ONSET, out=histories)
        return Beam(scores[rows], positions[rows], regimes[rows], states[:, rows], histories)

    def _branch_on_grid(self, beam: Beam, interval_scores: FloatArray, onset_s: float) -> "_Branch":
        elapsed_s = (onset_s - beam.states[TIME]).astype(np.float32)[:, None]
        periods_s = beam.states[PERIOD].astype(np.float32)[:, None]
        relative_variances = beam.states[PERIOD_VARIANCE].astype(np.float32)[:, None] / periods_s**2
        variances = _SCREENING_DEVIATION_S**2 + elapsed_s**2 * (
            relative_variances + _SCREENING_DRIFT**2
        )
        interval_count = interval_scores.shape[1]
        errors_s = elapsed_s - periods_s * _INTERVAL_PULSES[:interval_count]
        screening = (
            interval_scores + timing_filter.compute_log_density(errors_s, variances)
        ).ravel()
        count = min(_BRANCH_COUNT, screening.size)
        cells = np.tile(np.argpartition(-screening, count - 1)[:count], len(_MODES))
        parents, columns = np.divmod(cells, interval_count)
        regime_changes, tempo_jumps, mode_costs = np.repeat(_MODES, count, axis=0).T
        regimes = (beam.regimes[parents] + regime_changes.astype(np.intp)).clip(0, len(REGIMES) - 1)
        states, log_densities = timing_filter.update_states(
            beam.states[:, parents], regimes, (columns + 1) / STEPS_PER_PULSE, tempo_jumps, onset_s
        )
        scores = interval_scores.ravel()[cells] + log_densities - mode_costs
        return _Branch(parents, columns + 1, scores, regimes, states)

    def _branch_after_pause(
        self, beam: Beam, interval_scores: FloatArray, onset_s: float
    ) -> "_Branch":
        """Return branches in which the onset falls on a pulse that the performer has delayed."""
        steps = self._table.steps[beam.positions[:_PAUSE_PARENT_COUNT], None]
        ends_on_pulse = (steps + np.arange(1, interval_scores.shape[1] + 1)) % STEPS_PER_PULSE == 0
        parents, columns = ends_on_pulse.nonzero()
        intervals = columns + 1
        states = beam.states[:, parents]
        delays_s = onset_s - states[TIME] - states[PERIOD] * intervals / STEPS_PER_PULSE
        regimes = beam.regimes[parents]
        scores = interval_scores[parents, columns] - _PAUSE_COSTS[regimes]
        scores -= np.log1p(np.abs(delays_s) / _PAUSE_MEAN_S) * 2
        scores[delays_s < _MIN_PAUSE_S] = -math.inf
        resumed = timing_filter.resume_states(states, onset_s)
        return _Branch(parents, intervals, scores, np.maximum(regimes, DRIFTING), resumed)

    def _add_rivals(self, beam: Beam, accents: _AccentScores) -> Beam:
        """Return `beam` with hypotheses that its best onset is a downbeat, at related tempos."""
        table = self._table
        position, history = beam.positions[0], beam.histories[0]
        downbeat_scores = accents.newest[table.accent_classes[table.downbeats]]
        if history[0] == NO_ONSET or downbeat_scores.max() < 0:
            return beam
        advantages = downbeat_scores - accents.newest[table.accent_classes[position]]
        meter_indices = np.arange(len(table.meters)).repeat(len(_LEVEL_FACTORS))
        factors = np.tile(_LEVEL_FACTORS, len(table.meters))
        states = timing_filter.scale_periods(beam.states[:, :1], factors)
        level_cost = (
            _KNOWN_LEVEL_CHANGE_COST if self._priors.is_period_known else _LEVEL_CHANGE_COST
        )
        is_other_meter = meter_indices != table.meter_indices[position]
        costs = _SHIFT_COST + level_cost * (factors != 1)
        costs += is_other_meter * (_METER_CHANGE_COST + METER_COSTS[meter_indices])
        ages = np.rint(history / factors[:, None]).astype(np.intp)
        rivals = Beam(
            beam.scores[0] + advantages[meter_indices] - costs,
            table.downbeats[meter_indices],
            beam.regimes[:1].repeat(len(factors)),
            states,
            np.where(history == NO_ONSET, NO_ONSET, np.minimum(ages, NO_ONSET)),
        )
        is_in_range = (states[PERIOD] > MIN_PERIOD_S) & (states[PERIOD] < MAX_PERIOD_S)
        if self._is_level_stated:
            is_in_range &= factors == 1
        return concatenate_beams((beam, rivals.select_rows(np.flatnonzero(is_in_range))))


class _Branch(NamedTuple):
    """Candidate successors of a beam, as parallel arrays."""

    parents: IndexArray  # rows of the beam
    intervals: IndexArray  # steps; 0 for an onset off the grid
    scores: FloatArray
    regimes: IndexArray
    states: FloatArray


def _branch_off_grid(beam: Beam) -> _Branch:
    rows = np.arange(len(beam.scores))
    return _Branch(
        rows, np.zeros_like(rows), beam.scores - _OFF_GRID_COST, beam.regimes, beam.states
    )
