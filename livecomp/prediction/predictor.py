"""Prediction of the chords that follow the current one.

Every earlier change is a precedent, whose probability depends on how well the chords before it
match the latest chords. The precedents and a corpus model give the next chord, and a hazard rate
for each beat gives its start. Later chords repeat what followed the most probable precedent.
"""

from collections.abc import Sequence
from math import log, log1p
from typing import NamedTuple

import numpy as np

from livecomp.inference.mlp import FloatArray, compute_softmax, predict_probabilities, run_mlp
from livecomp.prediction.features import (
    CALIBRATION_INPUT_SIZE,
    TRANSITION_COUNT,
    HistoryFeatures,
    build_corpus_features,
    get_extended_chord_fraction,
    get_transition_index,
)
from livecomp.prediction.history import QUALITY_COUNT, ChordChange, ChordHistory
from livecomp.prediction.models import ChordModels
from livecomp.theory.chord import Chord, ChordSpan
from livecomp.theory.key import C_MAJOR, Key
from livecomp.timing.meter import Meter

MAX_PREDICTIONS = 64  # the last one is extended to the end of the requested range
MAX_UNPLAYED_CHORDS = 3  # after this many predictions, the corpus model must choose a known chord
OVERDUE_PRECEDENT_WEIGHT = 0.4  # for a precedent whose change would already have happened
MIN_ALTERNATIVE_PROBABILITY = 0.03
EXTENDED_CHORD_THRESHOLD = 0.6  # the fraction of extended chords above which sevenths are used

# The default chord on C of each quality.
_TRIADS = [Chord.from_root(0, chord_type) for chord_type in ("", "m", "7", "m7b5", "dim", "sus4")]
_SEVENTHS = [
    Chord.from_root(0, chord_type) for chord_type in ("maj7", "m7", "7", "m7b5", "dim7", "7sus4")
]


class ChordPrediction(NamedTuple):
    """A current or predicted chord. `start` and `length` are in transport ticks."""

    start: int
    length: int
    chord: Chord
    confidence: float  # the probability that this root and third sound at `start`
    alternatives: tuple[tuple[Chord, float], ...] = ()  # with probabilities, in descending order

    @property
    def end(self) -> int:
        return self.start + self.length


class UncalibratedPredictions(NamedTuple):
    """Predicted changes before the calibration network assigns their probabilities."""

    # For each prediction: itself, the change before it, the one after it, and two alternatives.
    candidates: list[tuple[ChordChange, ...]]
    calibration_features: FloatArray  # (prediction, CALIBRATION_INPUT_SIZE)


class PredictionContext:
    """The network outputs that are constant while the chord lasts. Uses history ticks."""

    def __init__(self, models: ChordModels, history: ChordHistory, key: Key) -> None:
        self._models, self._key = models, key
        self._history = features = HistoryFeatures(history)
        uses_sevenths = get_extended_chord_fraction(features.changes) > EXTENDED_CHORD_THRESHOLD
        self._default_chords = _SEVENTHS if uses_sevenths else _TRIADS
        self._corpus_probabilities = self._predict_from_corpus(features.changes)
        self._precedent_probabilities = precedents = predict_probabilities(
            models.precedent, features.build_precedent_features()
        )
        self._end_ticks = features.get_candidate_end_ticks()
        self._hazard_rates = predict_probabilities(
            models.timing, features.build_timing_features(precedents)
        )
        self._most_played = [
            self._resolve_transition(features.current_change, transition, precedents)[0]
            for transition in np.argsort(-features.time_fractions)[:2].tolist()
        ]

    def predict_changes(self, now_tick: int, until_tick: int) -> UncalibratedPredictions | None:
        """Return the changes before `until_tick`, or None if the chord probably lasts so long."""
        history, current = self._history, self._history.current_change
        elapsed_ticks = now_tick - current.start

        # The next change is on the first beat at which the survival probability is at most 0.5.
        passed_beats = max(elapsed_ticks // history.beat_ticks - 1, 0)
        survival = np.cumprod(1 - self._hazard_rates[passed_beats:])
        median_index = int(np.count_nonzero(survival > 0.5))
        if median_index == len(survival):
            return None
        start = int(self._end_ticks[passed_beats + median_index])
        if start >= until_tick:
            return None

        precedents = self._precedent_probabilities
        if passed_beats:
            is_overdue = history.preceding_durations < elapsed_ticks
            precedents = np.where(is_overdue, OVERDUE_PRECEDENT_WEIGHT * precedents, precedents)
        probabilities = self._predict_next_chord(precedents)
        transitions = np.argsort(-probabilities)[:3].tolist()
        # A precedent with the predicted duration counts double.
        precedents = precedents * (1 + (history.preceding_durations == start - current.start))
        (next_change, precedent_index), *runners_up = (
            self._resolve_transition(current, transition, precedents) for transition in transitions
        )
        changes = [*history.changes, next_change.with_start(start)]
        self._extend_changes(changes, precedent_index, until_tick)

        known_count = len(history.changes)
        indices = range(known_count, len(changes) - 1)
        next_alternatives = [change for change, _ in runners_up]
        candidates = [
            (
                changes[index],
                changes[index - 1],
                changes[index + 1],
                *(next_alternatives if index == known_count else self._most_played),
            )
            for index in indices
        ]
        features = self._build_calibration_features(changes, indices)
        features[:, 4:] = (  # the evidence for the next change, repeated in every row
            probabilities[transitions[0]],
            probabilities[transitions[1]],
            log(1.001 - probabilities[transitions[0]]) / 3,
            survival[median_index],
            1 - survival[median_index - 1] if median_index else 0,
            0 if precedent_index is None else self._precedent_probabilities[precedent_index],
            log1p(0 if precedent_index is None else known_count - precedent_index) / 3,
            log(known_count) / 3,
        )
        return UncalibratedPredictions(candidates, features)

    def _build_calibration_features(self, changes: list[ChordChange], indices: range) -> FloatArray:
        """Return a row for each of `indices` in `changes`, with the first four columns filled."""
        history = self._history
        transitions = [
            get_transition_index(history.current_change, changes[index].root_quality_id)
            for index in indices
        ]
        features = np.zeros((len(indices), CALIBRATION_INPUT_SIZE), np.float32)
        features[0, 0] = 1  # marks the next change
        features[:, 1] = np.log1p(np.arange(len(indices))) / 2
        features[:, 2] = [
            log((changes[index + 1].start - changes[index].start) / history.bar_ticks)
            for index in indices
        ]
        features[:, 3] = np.sqrt(history.time_fractions[transitions])
        return features

    def _predict_from_corpus(self, changes: Sequence[ChordChange]) -> FloatArray:
        """Return the prior probability of each transition after `changes`."""
        features = build_corpus_features(changes, self._key, self._history.bar_ticks)
        probabilities = compute_softmax(run_mlp(self._models.corpus_prior, features))
        probabilities[changes[-1].root_quality_id % QUALITY_COUNT] = 0  # to the same chord
        return probabilities

    def _predict_next_chord(self, precedent_probabilities: FloatArray) -> FloatArray:
        """Return the probability of each transition from the current chord."""
        history = self._history
        features = history.build_next_chord_features(
            self._corpus_probabilities, precedent_probabilities
        )
        probabilities = predict_probabilities(self._models.next_chord, features)
        probabilities[history.current_change.root_quality_id % QUALITY_COUNT] = 0
        probabilities /= probabilities.sum()
        return probabilities

    def _resolve_transition(
        self, origin: ChordChange, transition: int, precedent_weights: FloatArray
    ) -> tuple[ChordChange, int | None]:
        """Return the target of `transition` from `origin`, and the index of its best precedent.

        The chord has the extensions of that precedent. Without one, it is a default chord and
        the index is None.
        """
        target_id = (origin.chord.root * QUALITY_COUNT + transition) % TRANSITION_COUNT
        weights = precedent_weights * (self._history.root_quality_ids == target_id)
        best_index = int(weights.argmax())
        if weights[best_index]:
            return self._history.changes[best_index], best_index
        root, quality = divmod(target_id, QUALITY_COUNT)
        return ChordChange.from_chord(self._default_chords[quality].transpose_by(root), 0), None

    def _extend_changes(
        self, changes: list[ChordChange], precedent_index: int | None, until_tick: int
    ) -> None:
        """Append predictions to `changes` until one starts at or after `until_tick`.

        The last element of `changes` repeats the one at `precedent_index`, unless that is None.
        """
        max_length = len(self._history.changes) + MAX_PREDICTIONS
        while (last := changes[-1]).start < until_tick and len(changes) < max_length:
            if precedent_index is None:
                precedent_index = self._append_corpus_prediction(changes)
                continue
            precedent, successor = changes[precedent_index], changes[precedent_index + 1]
            duration = successor.start - precedent.start
            lateness = (last.start - precedent.start) % self._history.bar_ticks
            if duration > lateness:  # after a late change, realign with the bar lines
                duration -= lateness
            changes.append(successor.with_start(last.start + duration))
            precedent_index += 1

    def _append_corpus_prediction(self, changes: list[ChordChange]) -> int | None:
        """Append the corpus model's next change. Return the index of its last occurrence."""
        last, bar_ticks = changes[-1], self._history.bar_ticks
        probabilities = self._predict_from_corpus(changes)
        index_by_id = {change.root_quality_id: index for index, change in enumerate(changes[:-1])}
        if len(changes) - len(self._history.changes) >= MAX_UNPLAYED_CHORDS:
            known_transitions = [
                get_transition_index(last, chord_id)
                for chord_id in index_by_id
                if chord_id != last.root_quality_id
            ]
            probabilities[known_transitions] += 1
        transition = int(probabilities.argmax())
        change, _ = self._resolve_transition(last, transition, self._precedent_probabilities)
        ticks_to_bar_line = -last.start % bar_ticks
        duration = ticks_to_bar_line or min(last.start - changes[-2].start, 2 * bar_ticks)
        changes.append(change.with_start(last.start + duration))
        return index_by_id.get(change.root_quality_id)


class ChordPredictor:
    """Records the played chords and predicts the next ones. Uses transport ticks."""

    def __init__(self, models: ChordModels, meter: Meter) -> None:
        self._models = models
        self._history = ChordHistory(meter)
        self._key = C_MAJOR  # at the last chord
        self._context: PredictionContext | None = None

    @property
    def spans(self) -> list[ChordSpan]:
        """The quantized chords since the last restart. The last includes the current beat."""
        return self._history.spans

    @property
    def chord_start_tick(self) -> int:
        """The quantized start of the current chord."""
        return self._history.chord_start_tick

    def set_meter(self, meter: Meter) -> None:
        """Discard the history, and start an empty one in `meter`."""
        self._history = ChordHistory(meter)
        self._context = None

    def add_chord(self, chord: Chord, tick: int, key: Key) -> None:
        """Record that `chord` started at `tick`, when the key was `key`."""
        self._history.add_chord(chord, tick)
        self._key, self._context = key, None

    def restart_history(self) -> None:
        """Continue at tick 0 with the current chord. Earlier changes remain as precedents."""
        self._history.restart_at_zero()
        self._context = None

    def predict_chords(self, now_tick: int, until_tick: int) -> list[ChordPrediction]:
        """Return the current chord and its successors up to `until_tick`, without gaps.

        The list is empty before the first chord. An anticipated chord starts on its beat, just
        after `now_tick`. A predicted change that has not been played keeps its start, just before
        `now_tick`, for as long as a late chord would still be quantized to that beat.
        """
        history = self._history
        if not (chord := history.chord):
            return []
        self._context = self._context or PredictionContext(self._models, history, self._key)
        offset, chord_start = history.offset_ticks, history.chord_start_tick
        min_chord_end = chord_start + history.beat_ticks
        position = max(history.advance_to(now_tick), min_chord_end + offset)
        uncalibrated = self._context.predict_changes(position, until_tick + offset)
        candidates = uncalibrated.candidates if uncalibrated else []
        starts = [change.start - offset for change, *_ in candidates]
        ends = [*starts, max(until_tick, min_chord_end)]
        predictions = [ChordPrediction(chord_start, ends[0] - chord_start, chord, 1.0)]
        if uncalibrated:
            logits = run_mlp(self._models.calibration, uncalibrated.calibration_features)
            probabilities = compute_softmax(logits, axis=1).tolist()
            # The extensions of the current chord may have changed since its ChordChange.
            next_change, _, *others = candidates[0]
            candidates[0] = (next_change, ChordChange.from_chord(chord, 0), *others)
            predictions += map(_build_prediction, starts, ends[1:], candidates, probabilities)
        return predictions


def _build_prediction(
    start: int, end: int, candidates: Sequence[ChordChange], probabilities: Sequence[float]
) -> ChordPrediction:
    """Merge the alternatives by root and third. The preceding chord is kept however improbable."""
    predicted, preceding = candidates[0], candidates[1]
    alternatives: dict[int, tuple[Chord, float]] = {}
    for change, probability in zip(candidates[1:], probabilities[1:], strict=False):
        if change.root_third_id == predicted.root_third_id:
            continue
        if probability > MIN_ALTERNATIVE_PROBABILITY or change is preceding:
            chord, total = alternatives.get(change.root_third_id, (change.chord, 0.0))
            alternatives[change.root_third_id] = chord, total + probability
    ranked = sorted(alternatives.values(), key=lambda alternative: -alternative[1])
    return ChordPrediction(start, end - start, predicted.chord, probabilities[0], tuple(ranked))
