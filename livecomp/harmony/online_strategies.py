"""The candidate voicings of a bass note and their costs without look-ahead, for each rule set."""

import math
from collections import deque
from typing import NamedTuple, Protocol

import numpy as np

from livecomp.harmony import classic
from livecomp.harmony.bach import CHROMATIC_NOTE_COUNTS, BachCostModel, compute_figure_costs
from livecomp.harmony.features import BassContextFeatures, build_note_features
from livecomp.harmony.figures import KEYS, get_key_index
from livecomp.harmony.key_estimation import BassKeyEstimator, compute_key_marginals
from livecomp.harmony.metric_position import BassNote
from livecomp.harmony.model import HarmonyModel
from livecomp.harmony.rules import RuleSet
from livecomp.harmony.voicing import SHAPE_BY_TEMPLATE, SOPRANO, TENOR, Voicings
from livecomp.inference.mlp import FloatArray
from livecomp.theory.key import Key

CONTINUATION_WEIGHT = 0.7
# Factors on the probability of a key for each chord tone outside it.
PLAYED_CHROMATIC_FACTOR = 0.75  # in a chord that was output
PREDICTED_CHROMATIC_FACTOR = 0.3  # in the most probable figure for the current note
# Hysteresis: factors on the probability of the current tonic, and in addition of its current mode.
SAME_TONIC_FACTOR, SAME_MODE_FACTOR = 3.0, 2.0
# The soprano's target pitch is a sine wave.
SOPRANO_MEAN_PITCH, SOPRANO_AMPLITUDE, SOPRANO_PERIOD_CHORDS = 70.5, 2.5, 14
SOPRANO_RETURN_PENALTY = 1.8  # for the soprano pitch of two chords ago, and that of four chords ago

# The `classic` rule set has no cost for register, so this keeps the voices off the range limits.
CLASSIC_MEAN_PITCH, CLASSIC_REGISTER_WEIGHT = 65, 0.2
_C3 = 48


class Proposal(NamedTuple):
    """The candidate voicings for a bass note, the cost of each, and the local key."""

    candidates: Voicings
    costs: FloatArray
    key: Key


class OnlineStrategy(Protocol):
    """The part of online harmonization that depends on the rule set."""

    rules: RuleSet

    def start_line(self, initial_key: Key | None = None) -> None:
        """Discard all earlier notes."""

    def propose_voicings(
        self, note: BassNote, locked_key: Key | None, previous: Voicings | None
    ) -> Proposal:
        """Evaluate the voicings of `note` after the voicing `previous`. Changes no state."""

    def commit_note(
        self, note: BassNote, locked_key: Key | None, voicing: Voicings | None, key: Key
    ) -> None:
        """Append `note` to the line. `voicing` is None for a passing note."""


class BachStrategy:
    """The `OnlineStrategy` of the `bach` rule set.

    The next note is unknown, so each voicing also gets the expected cost of continuing from it.
    """

    def __init__(self, model: HarmonyModel) -> None:
        self._cost_model = BachCostModel(model)
        self._key_estimator = BassKeyEstimator(model.key_tables)
        self._network = model.online_network
        self._continuation_costs = CONTINUATION_WEIGHT * model.continuation_costs[SHAPE_BY_TEMPLATE]
        self.rules = self._cost_model.rules
        self.start_line()

    def start_line(self, initial_key: Key | None = None) -> None:
        self._context = BassContextFeatures()
        self._key = initial_key
        self._key_prior = self._key_estimator.predict_belief(
            self._key_estimator.build_initial_belief(initial_key) if initial_key else None
        )
        self._previous_note: BassNote | None = None
        self._soprano_pitches: deque[int] = deque(maxlen=4)  # latest first
        self._chord_count = 0

    def propose_voicings(
        self, note: BassNote, locked_key: Key | None, previous: Voicings | None
    ) -> Proposal:
        cost_model = self._cost_model
        key_marginals = compute_key_marginals(self._compute_key_belief(note, locked_key))
        features = np.concatenate(
            [build_note_features(note, key_marginals), self._context.extract_features(note)]
        )
        probabilities = self._network.predict(features)
        figure_costs = compute_figure_costs(probabilities)
        key = locked_key or self._choose_key(note, key_marginals[1], figure_costs)
        candidates = cost_model.list_candidate_voicings(note.pitch, figure_costs, key)
        phase = 2 * math.pi * self._chord_count / SOPRANO_PERIOD_CHORDS
        target = SOPRANO_MEAN_PITCH + SOPRANO_AMPLITUDE * math.sin(phase)
        costs = cost_model.compute_unary_costs(candidates, figure_costs, probabilities, key, target)
        costs += self._continuation_costs[candidates.template_indices]
        if previous is not None:
            costs += cost_model.compute_transition_costs(previous, candidates)[0]
        for earlier_pitch in list(self._soprano_pitches)[1::2]:
            costs += SOPRANO_RETURN_PENALTY * (candidates.pitches[SOPRANO] == earlier_pitch)
        return Proposal(candidates, costs, key)

    def commit_note(
        self, note: BassNote, locked_key: Key | None, voicing: Voicings | None, key: Key
    ) -> None:
        key_belief = self._compute_key_belief(note, locked_key)
        self._context.add_note(note)
        self._previous_note, self._key = note, key
        if voicing is not None:
            chromatic_counts = CHROMATIC_NOTE_COUNTS[note.pitch % 12, voicing.figure_indices[0]]
            key_belief *= PLAYED_CHROMATIC_FACTOR**chromatic_counts
            self._soprano_pitches.appendleft(int(voicing.pitches[SOPRANO, 0]))
            self._chord_count += 1
        self._key_prior = self._key_estimator.predict_belief(key_belief)

    def _compute_key_belief(self, note: BassNote, locked_key: Key | None) -> FloatArray:
        return self._key_estimator.observe_note(
            self._key_prior, self._previous_note, note, locked_key
        )

    def _choose_key(
        self, note: BassNote, key_probabilities: FloatArray, figure_costs: FloatArray
    ) -> Key:
        chromatic_counts = CHROMATIC_NOTE_COUNTS[note.pitch % 12, figure_costs.argmin()]
        scores = key_probabilities * PREDICTED_CHROMATIC_FACTOR**chromatic_counts
        if self._key:
            scores[self._key.tonic :: 12] *= SAME_TONIC_FACTOR
            scores[get_key_index(self._key)] *= SAME_MODE_FACTOR
        return KEYS[scores.argmax()]


class ClassicStrategy:
    """The `OnlineStrategy` of the `classic` rule set: a greedy form of the paper's method."""

    def __init__(self) -> None:
        self._selector = classic.get_chord_selector()
        self.rules = classic.get_rule_set()
        self.start_line()

    def start_line(self, initial_key: Key | None = None) -> None:
        self._previous_choice: int | None = None
        self._previous_pitch = 0
        if initial_key:  # as if its tonic had just been played
            self._previous_pitch = tonic = _C3 + initial_key.tonic
            self._previous_choice = self._selector.choose_next(None, 0, tonic, initial_key)

    def propose_voicings(
        self, note: BassNote, locked_key: Key | None, previous: Voicings | None
    ) -> Proposal:
        choice = self._choose_chord(note, locked_key)
        interpretation = self._selector.get_interpretation(choice, note.pitch)
        candidates = classic.list_candidate_voicings(note.pitch, interpretation)
        mean_pitches = candidates.pitches[TENOR:].mean(axis=0)
        costs = CLASSIC_REGISTER_WEIGHT * abs(mean_pitches - CLASSIC_MEAN_PITCH)
        if previous is not None:
            costs += self.rules.compute_transition_costs(previous, candidates)[0]
        return Proposal(candidates, costs, interpretation.key)

    def commit_note(
        self, note: BassNote, locked_key: Key | None, voicing: Voicings | None, key: Key
    ) -> None:
        if voicing is not None:
            self._previous_choice = self._choose_chord(note, locked_key)
            self._previous_pitch = note.pitch

    def _choose_chord(self, note: BassNote, locked_key: Key | None) -> int:
        interval = note.pitch - self._previous_pitch
        return self._selector.choose_next(self._previous_choice, interval, note.pitch, locked_key)
