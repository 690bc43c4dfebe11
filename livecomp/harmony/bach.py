"""The `bach` rule set: learned costs of chords, spacing and melody, plus voice-leading penalties.

Costs are in nats: a penalty of 6 is accepted only to avoid something 400 times less probable.
"""

import numpy as np

from livecomp.harmony import rules
from livecomp.harmony.figures import FIGURES, KEYS, get_key_index
from livecomp.harmony.model import ROOT_INTERVAL_BY_FIGURE, ChordProbabilities, HarmonyModel
from livecomp.harmony.voicing import (
    BASS,
    FIGURE_BY_TEMPLATE,
    HAS_DISTINCT_UPPER_VOICES,
    SHAPE_BY_TEMPLATE,
    SOPRANO,
    TENOR,
    Voicings,
    get_range_shift,
    list_voicings,
)
from livecomp.inference.mlp import FloatArray
from livecomp.theory.key import Key

RULE_PENALTIES = {
    **dict.fromkeys(rules.PARALLEL_RULES, 100.0),
    **dict.fromkeys(rules.HIDDEN_RULES, 3.0),
    **dict.fromkeys((rules.SEVENTH_LEAP, rules.COMPOUND_LEAP), 20.0),
    rules.TRITONE_LEAP: 5.0,
    rules.SIXTH_LEAP: 2.0,
    rules.UNRESOLVED_LEADING_TONE: 8.0,
    rules.DOUBLED_LEADING_TONE: 8.0,
    rules.UNRESOLVED_SEVENTH: 8.0,
}

# Weights of the learned costs.
ROOT_WEIGHT = 14.0
FIGURE_WEIGHT = 4.0
PROGRESSION_WEIGHT = 1.5
SHAPE_WEIGHT = 0.7
SOPRANO_WEIGHT = 1.5

CHROMATIC_NOTE_PENALTY = 0.8  # for each chord tone outside the key
COMMON_TONE_PENALTY = 1.2  # for an inner voice that moves although it could hold its pitch
REPEATED_SOPRANO_PENALTY = 1.8
CONTOUR_PENALTY = 1.0  # for a soprano that moves against its target contour
TENOR_BASS_UNISON_PENALTY = 1.5
# Quadratic costs for the distance from a target pitch, in units of a spread in semitones.
SOPRANO_PITCH_WEIGHT, SOPRANO_PITCH_SPREAD = 0.5, 3.0
INNER_PITCH_WEIGHT, INNER_PITCH_SPREAD = 0.4, 4
_INNER_TARGET_PITCHES = np.array([[59.5], [65.0]])  # tenor, alto

MAX_CANDIDATE_FIGURES = 4
MAX_FIGURE_COST_GAP = 1.8 * ROOT_WEIGHT  # between a candidate and the best figure

_INNER_VOICES = slice(TENOR, SOPRANO)
_ROOT_INTERVALS = ROOT_INTERVAL_BY_FIGURE.tolist()
# (figure, template)
_IS_TEMPLATE_OF_FIGURE = (
    np.arange(len(FIGURES))[:, None] == FIGURE_BY_TEMPLATE
) & HAS_DISTINCT_UPPER_VOICES
# (figure, interval above the bass)
_IS_CHORD_TONE = np.array(
    [[interval in figure.intervals_above_bass for interval in range(12)] for figure in FIGURES]
)
# (key, pitch class). The leading tone counts as diatonic in minor keys too.
_IS_DIATONIC = np.array(
    [[(tone - key.tonic) % 12 in (*key.scale_intervals, 11) for tone in range(12)] for key in KEYS]
)
# (bass pitch class, figure, key): the number of chord tones outside the key.
CHROMATIC_NOTE_COUNTS = np.array(
    [np.roll(_IS_CHORD_TONE, bass, axis=1).astype(int) @ ~_IS_DIATONIC.T for bass in range(12)]
)


def compute_figure_costs(probabilities: ChordProbabilities) -> FloatArray:
    """Return the cost of each figure, for one note or for each note of a line."""
    return -ROOT_WEIGHT * np.log(probabilities.root) - FIGURE_WEIGHT * np.log(probabilities.figure)


class BachCostModel:
    """The candidate voicings of a bass note and their costs, under the `bach` rule set."""

    def __init__(self, model: HarmonyModel) -> None:
        melodic_costs = model.melodic_costs[:, np.clip(rules.INTERVALS, -12, 12) + 12]
        melodic_costs[SOPRANO - TENOR, rules.INTERVALS == 0] += REPEATED_SOPRANO_PENALTY
        self.rules = rules.RuleSet(RULE_PENALTIES, rules.check_chorale_pair, melodic_costs)
        self._template_costs = SHAPE_WEIGHT * model.shape_costs[SHAPE_BY_TEMPLATE]
        self._progression_costs = (PROGRESSION_WEIGHT * model.progression_costs).astype(np.float32)

    def list_candidate_voicings(
        self, bass: int, figure_costs: FloatArray, key: Key, max_bass_pitch: int | None = None
    ) -> Voicings:
        """Return the voicings of the lowest-cost figures; see `list_voicings` for the arguments.

        The figures have at least two roots, so that the search can avoid a rule violation.
        """
        costs, ranking = figure_costs.tolist(), figure_costs.argsort().tolist()
        max_cost, best_root = costs[ranking[0]] + MAX_FIGURE_COST_GAP, _ROOT_INTERVALS[ranking[0]]
        figures = [index for index in ranking[:MAX_CANDIDATE_FIGURES] if costs[index] < max_cost]
        figures.append(next(index for index in ranking if _ROOT_INTERVALS[index] != best_root))
        is_allowed = np.logical_or.reduce(_IS_TEMPLATE_OF_FIGURE.take(figures, axis=0))
        return list_voicings(bass, is_allowed, key, max_bass_pitch)

    def compute_spacing_costs(self, voicings: Voicings) -> FloatArray:
        """Return the cost of each voicing's doublings and of the register of its inner voices."""
        pitches = voicings.pitches
        shift = get_range_shift(voicings.bass_pitch)
        deviations = (pitches[_INNER_VOICES] - _INNER_TARGET_PITCHES - shift) / INNER_PITCH_SPREAD
        return (
            self._template_costs[voicings.template_indices]
            + INNER_PITCH_WEIGHT * (deviations * deviations).sum(axis=0)
            + TENOR_BASS_UNISON_PENALTY * (pitches[TENOR] == pitches[BASS])
            + self.rules.compute_doubling_costs(voicings)
        )

    def compute_unary_costs(
        self,
        voicings: Voicings,
        figure_costs: FloatArray,
        probabilities: ChordProbabilities,
        key: Key,
        soprano_target: float,
    ) -> FloatArray:
        """Return the cost of each voicing by itself. `soprano_target` is a MIDI pitch."""
        bass, soprano = voicings.bass_pitch, voicings.pitches[SOPRANO]
        chromatic_counts = CHROMATIC_NOTE_COUNTS[bass % 12, :, get_key_index(key)]
        chord_costs = figure_costs + CHROMATIC_NOTE_PENALTY * chromatic_counts
        soprano_costs = -SOPRANO_WEIGHT * np.log(probabilities.soprano)[(soprano - bass) % 12]
        deviations = (soprano - soprano_target - get_range_shift(bass)) / SOPRANO_PITCH_SPREAD
        soprano_costs += SOPRANO_PITCH_WEIGHT * deviations**2
        spacing_costs = self.compute_spacing_costs(voicings)
        return chord_costs[voicings.figure_indices] + soprano_costs + spacing_costs

    def compute_transition_costs(
        self, before: Voicings, after: Voicings, is_soprano_rising: bool | None = None
    ) -> FloatArray:
        """Return costs of shape (voicing before, voicing after).

        `is_soprano_rising` is the direction of the soprano's target contour, or None if unknown.
        """
        bass, figure_indices = after.bass_pitch, after.figure_indices
        costs = self.rules.compute_transition_costs(before, after)
        progression_costs = self._progression_costs[(bass - before.bass_pitch) % 12]
        costs += progression_costs[before.figure_indices][:, figure_indices]
        inner_pitches = before.pitches[_INNER_VOICES]
        # Both are (inner voice, voicing before, voicing after).
        is_common_tone = _IS_CHORD_TONE[figure_indices].T[(inner_pitches - bass) % 12]
        has_moved = inner_pitches[:, :, None] != after.pitches[_INNER_VOICES, None]
        dropped_counts = (is_common_tone & has_moved).sum(axis=0, dtype=np.float32)
        costs += np.float32(COMMON_TONE_PENALTY) * dropped_counts
        if is_soprano_rising is not None:
            intervals = after.pitches[SOPRANO] - before.pitches[SOPRANO, :, None]
            is_against_contour = intervals < 0 if is_soprano_rising else intervals > 0
            costs += np.float32(CONTOUR_PENALTY) * is_against_contour
        return costs
