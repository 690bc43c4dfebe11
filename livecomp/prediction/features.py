"""The inputs of the prediction networks.

Chords are encoded as transitions from the current chord: the interval between the roots, and the
new quality. Durations are measured in bars. The features thus apply in every key and meter.

The order of the columns and the literal divisors that scale them to about unit range are part of
the trained models: retrain them after changing either.
"""

from collections.abc import Sequence
from math import log, log1p

import numpy as np
from numpy.typing import NDArray

from livecomp.inference.mlp import FloatArray
from livecomp.prediction.history import QUALITY_COUNT, ChordChange, ChordHistory
from livecomp.theory.key import Key

TRANSITION_COUNT = 12 * QUALITY_COUNT
# Offsets in the corpus features, after the one-hot quality of the current chord.
_DEGREE_OFFSET = QUALITY_COUNT  # one-hot over (mode, root above the tonic)
_EARLIER_CHORDS_OFFSET = _DEGREE_OFFSET + 24  # three one-hot transitions, latest first
_SCALARS_OFFSET = _EARLIER_CHORDS_OFFSET + 3 * TRANSITION_COUNT

CORPUS_INPUT_SIZE = _SCALARS_OFFSET + 7
PRECEDENT_INPUT_SIZE = 18
NEXT_CHORD_INPUT_SIZE = 10
TIMING_INPUT_SIZE = 24
CALIBRATION_INPUT_SIZE = 12  # built by `PredictionContext`
# The predicted chord, the one before it, the one after it, two alternatives, and any other.
OUTCOME_COUNT = 6

CONTEXT_LENGTH = 12  # the number of preceding chords by which two changes are compared
MAX_CHORD_BEATS = 64
_RECENT_CHANGE_COUNT = 8
_NO_CHORD_ID = -1
_CONTEXT_OFFSETS = np.arange(CONTEXT_LENGTH)
_MATCH_LENGTH_INDICES = np.array([1, 2, 3, 4, 6, 8, 12]) - 1
_BEAT_COUNTS = np.arange(1, MAX_CHORD_BEATS + 1)
_ODDS_CEILING = 1.02  # replaces 1 in p / (1 - p), which limits the odds to 50


def get_transition_index(origin: ChordChange, root_quality_id: int) -> int:
    """Return the index of the transition from `origin` to the chord `root_quality_id`."""
    return (root_quality_id - origin.chord.root * QUALITY_COUNT) % TRANSITION_COUNT


def get_extended_chord_fraction(changes: Sequence[ChordChange]) -> float:
    """Return the fraction of recent chords with over three tones, which tells jazz from pop."""
    recent = changes[-_RECENT_CHANGE_COUNT:]
    return sum(len(change.chord.intervals) > 3 for change in recent) / len(recent)


def build_corpus_features(changes: Sequence[ChordChange], key: Key, bar_ticks: int) -> FloatArray:
    """Return a vector that encodes the last four chords, the key and the metric position."""
    current = changes[-1]
    features = np.zeros(CORPUS_INPUT_SIZE, np.float32)
    features[current.root_quality_id % QUALITY_COUNT] = 1
    features[_DEGREE_OFFSET + 12 * key.is_minor + (current.chord.root - key.tonic) % 12] = 1
    for index, change in enumerate(changes[-2:-5:-1]):
        transition = get_transition_index(current, change.root_quality_id)
        features[_EARLIER_CHORDS_OFFSET + index * TRANSITION_COUNT + transition] = 1
    previous_bars = (current.start - changes[-2].start) / bar_ticks if len(changes) > 1 else 1
    features[_SCALARS_OFFSET:] = (
        get_extended_chord_fraction(changes),
        len(current.chord.intervals) > 3,
        current.chord.bass != current.chord.root,
        current.start % bar_ticks == 0,
        current.start % (2 * bar_ticks) < bar_ticks,  # in the first bar of a pair
        previous_bars < 1,
        previous_bars > 1,
    )
    return features


class HistoryFeatures:
    """A non-empty chord history as arrays, with one element for each change.

    Precedent `i` is the hypothesis that the next change repeats change `i`. Arguments named
    `precedent_probabilities` have the probability of each precedent.
    """

    def __init__(self, history: ChordHistory) -> None:
        self.changes = changes = history.changes
        self.bar_ticks, self.beat_ticks = history.bar_ticks, history.beat_ticks
        self.current_change = current = changes[-1]
        starts, _, quality_ids, third_ids = zip(*changes, strict=True)
        columns = np.array((starts, quality_ids, third_ids))
        self._starts, self.root_quality_ids, self._root_third_ids = columns
        # The duration in ticks of the chord before each change.
        self.preceding_durations = np.zeros(len(changes), np.int64)
        self.preceding_durations[1:] = self._starts[1:] - self._starts[:-1]
        # Whether the chord before each change has the root and third of the current chord.
        self._follows_current = np.zeros(len(changes), bool)
        self._follows_current[1:] = self._root_third_ids[:-1] == current.root_third_id
        self._transitions = (
            self.root_quality_ids - current.chord.root * QUALITY_COUNT
        ) % TRANSITION_COUNT
        durations = np.minimum(self.preceding_durations[1:], 4 * self.bar_ticks)
        total_ticks = np.bincount(self._transitions[:-1], durations, TRANSITION_COUNT)
        # For each transition, the fraction of the history in which its chord was current.
        self.time_fractions = total_ticks / (total_ticks.sum() + self.bar_ticks)

    def build_precedent_features(self) -> FloatArray:
        """Return an array of shape (precedent, PRECEDENT_INPUT_SIZE)."""
        count, bar, current = len(self.changes), self.bar_ticks, self.current_change
        durations = self.preceding_durations
        padded_ids = np.concatenate((np.full(CONTEXT_LENGTH, _NO_CHORD_ID), self._root_third_ids))
        # Both contexts have the latest chord first. `matches` is (precedent, CONTEXT_LENGTH).
        contexts = padded_ids[(np.arange(count) + CONTEXT_LENGTH - 1)[:, None] - _CONTEXT_OFFSETS]
        matches = contexts == padded_ids[: -CONTEXT_LENGTH - 1 : -1]
        # The period of the repetition, in ticks, if the precedent holds.
        lags = current.start - self._starts + durations

        features = np.zeros((count, PRECEDENT_INPUT_SIZE), np.float32)
        features[:, :7] = np.logical_and.accumulate(matches, axis=1)[:, _MATCH_LENGTH_INDICES]
        features[:, 7] = matches.sum(axis=1) / CONTEXT_LENGTH
        features[1:, 8] = self.root_quality_ids[:-1] == current.root_quality_id
        features[1:, 9] = durations[:-1] == durations[-1]
        features[1:, 10:13] = lags[1:, None] % (bar, 4 * bar, 12 * bar) == 0
        features[:, 13] = np.log1p(lags / bar) / 3
        features[0, 14] = 1  # marks the first change
        features[:, 15] = (current.start + durations[-1] - self._starts) % (4 * bar) == 0
        features[:, 16] = log(count) / 3
        features[:, 17] = self.root_quality_ids == current.root_quality_id
        return features

    def build_next_chord_features(
        self, corpus_probabilities: FloatArray, precedent_probabilities: FloatArray
    ) -> FloatArray:
        """Return an array of shape (transition, NEXT_CHORD_INPUT_SIZE).

        `corpus_probabilities` has the prior probability of each transition.
        """
        odds = precedent_probabilities / (_ODDS_CEILING - precedent_probabilities)
        total_odds = np.bincount(self._transitions, odds, TRANSITION_COUNT)
        max_probabilities = np.zeros(TRANSITION_COUNT, np.float32)
        np.maximum.at(max_probabilities, self._transitions, precedent_probabilities)
        successor_counts = np.bincount(self._transitions, self._follows_current, TRANSITION_COUNT)

        features = np.empty((TRANSITION_COUNT, NEXT_CHORD_INPUT_SIZE), np.float32)
        features[:, 0] = np.log(corpus_probabilities + 1e-5) / 4
        features[:, 1] = total_odds / (total_odds.sum() + 0.1)
        features[:, 2] = max_probabilities
        features[:, 3] = np.log(total_odds + 1e-2) / 4
        features[:, 4] = np.sqrt(self.time_fractions)
        features[:, 5] = np.log1p(successor_counts)
        features[:, 6:] = (
            max_probabilities.max(),
            corpus_probabilities.max(),
            log(len(precedent_probabilities)) / 3,
            log1p(self._follows_current.sum()),
        )
        return features

    def get_candidate_end_ticks(self) -> NDArray[np.int64]:
        """Return the `MAX_CHORD_BEATS` beats, in history ticks, where the current chord may end."""
        return self.current_change.start + self.beat_ticks * _BEAT_COUNTS

    def build_timing_features(self, precedent_probabilities: FloatArray) -> FloatArray:
        """Return an array of shape (candidate end tick, TIMING_INPUT_SIZE)."""
        bar, current = self.bar_ticks, self.current_change
        durations, follows_current = self.preceding_durations, self._follows_current
        end_ticks = self.get_candidate_end_ticks()
        lengths = end_ticks - current.start
        features = np.empty((MAX_CHORD_BEATS, TIMING_INPUT_SIZE), np.float32)

        # The end and the length against half a bar, 1, 2 and 4 bars, and the last two chords.
        doubled_periods = (bar, 2 * bar, 4 * bar, 8 * bar)
        features[:, :4] = 2 * end_ticks[:, None] % doubled_periods == 0
        features[:, 4:8] = 2 * lengths[:, None] == doubled_periods
        features[:, 8] = np.log(lengths / bar) / 2
        features[:, 9] = lengths == durations[-1]
        features[:, 10] = lengths == durations[-min(2, len(durations))]

        # The empirical hazard rate and its sample size, among earlier occurrences of the current
        # chord (columns 11, 12) and among chords with the same position in the bar (13, 14).
        beat_counts = np.minimum(durations // self.beat_ticks, MAX_CHORD_BEATS + 1)
        odds = follows_current * precedent_probabilities / (_ODDS_CEILING - precedent_probabilities)
        has_same_position = (self._starts - durations - current.start) % bar == 0
        for column, weights in ((11, odds), (13, has_same_position)):
            ended = np.bincount(beat_counts, weights, MAX_CHORD_BEATS + 2)[1:]
            survived = ended[::-1].cumsum()[:0:-1]
            features[:, column] = ended[:-1] / (survived + 0.1)
            features[:, column + 1] = np.log1p(survived) / 3

        # The length against that of the current chord in the most probable precedent.
        best = (precedent_probabilities * follows_current).argmax()
        features[:, 15] = lengths == durations[best]
        features[:, 16] = features[:, 15] * precedent_probabilities[best]
        features[:, 17] = (lengths < durations[best]) * precedent_probabilities[best]
        # Whether this is the first return to the first chord.
        features[:, 18] = follows_current.sum() == 1 and follows_current[1]
        features[:, 19] = features[:, 18] * np.sign(lengths - durations[best] + 1)

        quality = current.root_quality_id % QUALITY_COUNT
        features[:, 20:] = (
            quality == 0,  # major
            quality > 1,  # neither major nor minor
            get_extended_chord_fraction(self.changes),
            log(len(durations)) / 3,
        )
        return features
