"""The `classic` rule set: the paper's chord selection (Tables I to IV, X) and costs (Table V).

Where the paper is ambiguous, it is interpreted as follows:

- The first note, a note after over two beats and a passing note above D4 are also harmonizable.
- Table X: minor keys have the chords of the natural, harmonic and melodic scales.
- Tables I to IV: a step within a key also earns Table III's 2,000. Entries of III and IV that are
  not a rotation of the first row are read as misprints. Minor to major is Table IV transposed.
- Algorithm 1: the last chord is a root-position triad. Ties go to triads, then to root position.
- Voicings are complete, in range and uncrossed, with at most an octave between adjacent upper
  voices.
- Table V: an augmented fourth or diminished fifth costs 1,000, as in the table; the prose says 100.
  Parallels from a passing note count too.
- The paper's fitness has an unstated offset. 2,000 per note minus the cost matches Table VI.
"""

from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from livecomp.harmony import rules
from livecomp.harmony.figures import FIGURES, KEYS, ROOT
from livecomp.harmony.viterbi import CostTrellis, find_optimal_path
from livecomp.harmony.voicing import FIGURE_BY_TEMPLATE, IS_COMPLETE, Voicings, list_voicings
from livecomp.inference.mlp import FloatArray
from livecomp.theory.key import Key
from livecomp.theory.pitch import build_mask

# Tables I and II, which are equal: (degree, next degree). A higher weight is preferred.
DEGREE_WEIGHTS = np.array(
    [
        [250, 200, 50, 200, 250, 50, 10],
        [100, 100, 100, 150, 2000, 150, 10],
        [100, 100, 100, 200, 100, 250, 10],
        [250, 150, 100, 200, 1500, 100, 10],
        [2000, 100, 100, 100, 250, 150, 10],
        [100, 200, 150, 150, 200, 200, 10],
        [1000, 50, 150, 50, 50, 100, 200],
    ]
)
# The first rows of Tables III and IV, by ascending fifths. The other rows are their rotations.
SAME_MODE_WEIGHTS = (2000, 0, -500, -1000, -1500, -2000, -2500, -2000, -1500, -1000, -500, 0)
MAJOR_TO_MINOR_WEIGHTS = (-500, -200, 0, 500, 0, -200, -500, -700, -1000, -1200, -1000, -700)
ALLOWED_CHORD_TYPES = ("", "m", "maj7", "m7", "7", "m7b5")  # Table X
# Table V. An augmented fifth has the same semitones, and so the same penalty, as a sixth.
RULE_PENALTIES = {
    **dict.fromkeys((rules.SIXTH_LEAP, rules.TRITONE_LEAP), 1000.0),
    **dict.fromkeys((rules.SEVENTH_LEAP, rules.COMPOUND_LEAP, *rules.PARALLEL_RULES), 3000.0),
    **dict.fromkeys(rules.HIDDEN_RULES, 100.0),
}
CONSTRAINT_PENALTY = 10_000  # for leaving a locked key, or not ending on a root-position triad
# Harmonic, natural and melodic, in order of preference.
_MINOR_SCALES = ((0, 2, 3, 5, 7, 8, 11), (0, 2, 3, 5, 7, 8, 10), (0, 2, 3, 5, 7, 9, 11))


class ChordInterpretation(NamedTuple):
    """A figure over a bass note, as a scale degree of a key."""

    key: Key
    degree: int  # of the root; 0 is the tonic
    figure_index: int


@cache
def get_rule_set() -> rules.RuleSet:
    """Return the costs of Table V, in which a voice also costs 1 for each semitone it moves."""
    melodic_costs = np.tile(abs(rules.INTERVALS), (3, 1)).astype(np.float64)
    return rules.RuleSet(RULE_PENALTIES, rules.check_classic_pair, melodic_costs)


def _get_modulation_weight(before: Key, after: Key) -> int:
    fifths = (after.tonic - before.tonic) * 7 % 12
    if before.is_minor == after.is_minor:
        return SAME_MODE_WEIGHTS[fifths]
    return MAJOR_TO_MINOR_WEIGHTS[-fifths if before.is_minor else fifths]


def _list_interpretations_of_c() -> dict[ChordInterpretation, float]:
    """Return each interpretation of the bass note C with a tie-breaking cost far below any weight.

    Ties favor triads, then root position and the harmonic minor scale, then major keys.
    """
    tie_breaks: dict[ChordInterpretation, float] = {}
    for key in KEYS:
        scales = _MINOR_SCALES if key.is_minor else (key.scale_intervals,)
        for scale_rank, scale_intervals in enumerate(scales):
            scale = [(key.tonic + interval) % 12 for interval in scale_intervals]
            for figure_index, figure in enumerate(FIGURES):
                tones = figure.intervals_above_bass
                if figure.chord_type not in ALLOWED_CHORD_TYPES:
                    continue
                if build_mask(tones) & ~build_mask(scale):
                    continue
                cost = 4 * len(tones) + figure.inversion + scale_rank + 0.1 * key.is_minor
                interpretation = ChordInterpretation(key, scale.index(tones[ROOT]), figure_index)
                tie_breaks.setdefault(interpretation, cost / 1000)
    return tie_breaks


class ChordSelector:
    """The paper's Algorithm 1 ("figuration"), with negated weights as costs.

    A choice is an index into the interpretations of C, which are transposed to each bass note.
    """

    def __init__(self) -> None:
        tie_breaks = _list_interpretations_of_c()
        self._interpretations = interpretations = list(tie_breaks)
        self._tie_break_costs = np.array(list(tie_breaks.values()))
        self._tonics = np.array([chord.key.tonic for chord in interpretations])
        self._modes = np.array([chord.key.is_minor for chord in interpretations])
        self._degrees = np.array([chord.degree for chord in interpretations])
        self._can_end = np.array(
            [FIGURES[chord.figure_index].is_root_position_triad for chord in interpretations]
        )
        degree_weights = DEGREE_WEIGHTS[np.ix_(self._degrees, self._degrees)]
        modulation_weights = np.array(
            [[_get_modulation_weight(before, after) for after in KEYS] for before in KEYS]
        )
        keys = (self._tonics + 12 * self._modes)[:, None]
        self._transition_costs = []  # for each bass interval: (choice, next choice)
        for bass_interval in range(12):
            next_keys = (self._tonics + bass_interval) % 12 + 12 * self._modes
            weights = modulation_weights[keys, next_keys] + degree_weights * (keys == next_keys)
            self._transition_costs.append(-weights.astype(np.float32))

    def get_interpretation(self, choice: int, pitch: int) -> ChordInterpretation:
        """Return `choice` transposed to the bass note `pitch`."""
        key, degree, figure_index = self._interpretations[choice]
        transposed_key = Key((key.tonic + pitch) % 12, key.is_minor)
        return ChordInterpretation(transposed_key, degree, figure_index)

    def interpret_line(
        self, pitches: Sequence[int], locked_key: Key | None
    ) -> list[ChordInterpretation]:
        """Return the interpretations with the highest total weight that end on a triad."""
        unary_costs = [self._compute_unary_costs(pitch, locked_key) for pitch in pitches]
        unary_costs[-1] = unary_costs[-1] + CONSTRAINT_PENALTY * ~self._can_end
        transition_costs = (
            self._transition_costs[(after - before) % 12] for before, after in pairwise(pitches)
        )
        path = find_optimal_path(CostTrellis(unary_costs, transition_costs))
        return list(map(self.get_interpretation, path, pitches))

    def choose_next(
        self, previous_choice: int | None, bass_interval: int, pitch: int, locked_key: Key | None
    ) -> int:
        """Return the best choice for `pitch` without look-ahead. The first chord is a tonic."""
        if previous_choice is None:
            costs = self._degrees > 0
        else:
            costs = self._transition_costs[bass_interval % 12][previous_choice]
        return int((costs + self._compute_unary_costs(pitch, locked_key)).argmin())

    def _compute_unary_costs(self, pitch: int, locked_key: Key | None) -> FloatArray:
        """`locked_key` is left only for a pitch that none of its chords contains."""
        if locked_key is None:
            return self._tie_break_costs
        has_other_tonic = (self._tonics + pitch) % 12 != locked_key.tonic
        is_other_key = has_other_tonic | (self._modes != locked_key.is_minor)
        return self._tie_break_costs + CONSTRAINT_PENALTY * is_other_key


@cache
def get_chord_selector() -> ChordSelector:
    return ChordSelector()


def list_candidate_voicings(
    bass: int, interpretation: ChordInterpretation, max_bass_pitch: int | None = None
) -> Voicings:
    """Return the complete voicings of `interpretation`; see `list_voicings` for the arguments."""
    is_allowed = IS_COMPLETE & (interpretation.figure_index == FIGURE_BY_TEMPLATE)
    return list_voicings(bass, is_allowed, interpretation.key, max_bass_pitch)
