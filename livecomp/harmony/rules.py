"""Voice-leading rules, as lookup tables that give the costs of all pairs of voicings at once.

A rule set assigns a penalty to each rule. The same tables name the rules that a pair violates.
"""

from collections.abc import Callable, Mapping
from itertools import combinations, product

import numpy as np

from livecomp.harmony.array_types import IntArray
from livecomp.harmony.voicing import BASS, SOPRANO, TENOR, Voicings
from livecomp.inference.mlp import FloatArray

# Rule names, which are shown to the user.
PARALLEL_RULES = ("parallel unison", "parallel fifths", "parallel octaves")
HIDDEN_RULES = ("hidden unison", "hidden fifths", "hidden octaves")
TRITONE_LEAP = "leap of a tritone"
SIXTH_LEAP = "leap of a sixth"
SEVENTH_LEAP = "leap of a seventh"
COMPOUND_LEAP = "leap over an octave"
UNRESOLVED_LEADING_TONE = "unresolved leading note"
UNRESOLVED_SEVENTH = "unresolved seventh"
DOUBLED_LEADING_TONE = "doubled leading note"
CROSSED_VOICES = "crossed voices"
_NO_VIOLATION = ""

# The fraction of the penalty for an inner voice, whose leading tone Bach often drops to the fifth.
INNER_LEADING_TONE_WEIGHT = 0.8

# Every interval in semitones. The index of an interval in the tables below is interval + _OFFSET.
_OFFSET = 127
INTERVALS = np.arange(-_OFFSET, _OFFSET + 1)
_LEAP_RULES = {6: TRITONE_LEAP, 8: SIXTH_LEAP, 9: SIXTH_LEAP, 10: SEVENTH_LEAP, 11: SEVENTH_LEAP}
_LEAP_RULE_BY_INTERVAL = [
    COMPOUND_LEAP if size > 12 else _LEAP_RULES.get(size, _NO_VIOLATION)
    for size in abs(INTERVALS).tolist()
]
_SEVENTH_RESOLUTIONS = (-2, -1, 0)
_LEADING_TONE_RESOLUTIONS = (0, 1)

# The motion of a voice: leap down, step down, none, step up or leap up. Tables use the index.
_MOTIONS = (-2, -1, 0, 1, 2)
_MOTION_INDEX_BY_INTERVAL = 2 + np.sign(INTERVALS) * (1 + (abs(INTERVALS) > 2))
# The class of the interval between two voices. The perfect ones are ordered like PARALLEL_RULES.
_IMPERFECT, _UNISON, _FIFTH, _OCTAVE = _INTERVAL_CLASSES = range(4)
_CLASS_BY_INTERVAL = np.select(
    [INTERVALS == 0, abs(INTERVALS) % 12 == 7, INTERVALS % 12 == 0], [_UNISON, _FIFTH, _OCTAVE]
)

_VOICE_PAIRS = list(combinations(range(4), 2))  # the pairs with the bass come first
_BASS_PAIR_COUNT = 3
_LOWER_VOICES, _UPPER_VOICES = np.array(_VOICE_PAIRS).T
# A case is (voice pair, lower motion, upper motion, interval class before, interval class after).
_CASES = list(product(_VOICE_PAIRS, _MOTIONS, _MOTIONS, _INTERVAL_CLASSES, _INTERVAL_CLASSES))
_CLASS_BEFORE_STRIDE = len(_INTERVAL_CLASSES)
_UPPER_MOTION_STRIDE = _CLASS_BEFORE_STRIDE * len(_INTERVAL_CLASSES)
_LOWER_MOTION_STRIDE = _UPPER_MOTION_STRIDE * len(_MOTIONS)
_PAIR_OFFSETS = (np.arange(len(_VOICE_PAIRS)) * _LOWER_MOTION_STRIDE * len(_MOTIONS))[:, None]
_UPPER_VOICE_OFFSETS = (np.arange(3) * len(INTERVALS))[:, None, None]

# Takes the five parts of a case. Returns the name of the rule that it violates, or "".
PairRule = Callable[[tuple[int, int], int, int, int, int], str]


def check_classic_pair(
    voices: tuple[int, int], lower_motion: int, upper_motion: int, before: int, after: int
) -> str:
    """The paper's `PairRule`: no two voices may reach a perfect interval in similar motion."""
    if after == _IMPERFECT or lower_motion * upper_motion <= 0:
        return _NO_VIOLATION
    return (PARALLEL_RULES if before == after else HIDDEN_RULES)[after - _UNISON]


def check_chorale_pair(
    voices: tuple[int, int], lower_motion: int, upper_motion: int, before: int, after: int
) -> str:
    """The `PairRule` of Bach's chorales.

    Parallels also count in contrary motion, and between a unison and an octave. Hidden intervals
    count only between the bass and a leaping soprano.
    """
    if after == _IMPERFECT:
        return _NO_VIOLATION
    repeats_interval = before != _IMPERFECT and (before == _FIFTH) == (after == _FIFTH)
    if repeats_interval and lower_motion and upper_motion:
        return PARALLEL_RULES[after - _UNISON]
    is_exposed = voices == (BASS, SOPRANO) and abs(upper_motion) == 2
    if is_exposed and lower_motion * upper_motion > 0:
        return HIDDEN_RULES[after - _UNISON]
    return _NO_VIOLATION


def _get_melodic_indices(before: Voicings, after: Voicings) -> IntArray:
    """Return indices into `INTERVALS`, of shape (voice, voicing before, voicing after)."""
    return (after.pitches + _OFFSET)[:, None] - before.pitches[:, :, None]


def _get_case_indices(
    before: Voicings,
    after: Voicings,
    melodic_indices: IntArray,
    pair_count: int = len(_VOICE_PAIRS),
) -> IntArray:
    """Return indices into `_CASES`, of shape (voice pair, voicing before, voicing after)."""
    lower, upper = _LOWER_VOICES[:pair_count], _UPPER_VOICES[:pair_count]
    classes_before = _CLASS_BY_INTERVAL[before.pitches[upper] - before.pitches[lower] + _OFFSET]
    classes_after = _CLASS_BY_INTERVAL[after.pitches[upper] - after.pitches[lower] + _OFFSET]
    motions = _MOTION_INDEX_BY_INTERVAL.take(melodic_indices)
    indices = (motions * _LOWER_MOTION_STRIDE)[lower]
    indices += (motions * _UPPER_MOTION_STRIDE)[upper]
    indices += (classes_before * _CLASS_BEFORE_STRIDE + _PAIR_OFFSETS[:pair_count])[:, :, None]
    indices += classes_after[:, None]
    return indices


class RuleSet:
    """Cost tables built from `penalties`, which maps rule names to costs. Other rules are ignored.

    `melodic_costs` has the shape (upper voice, INTERVALS), and is added to the leap penalties.
    """

    def __init__(
        self, penalties: Mapping[str, float], check_pair: PairRule, melodic_costs: FloatArray
    ) -> None:
        self._penalties = penalties
        self._rule_by_case = [check_pair(*case) for case in _CASES]
        self._case_costs = np.array(
            [penalties.get(rule, 0) for rule in self._rule_by_case], np.float32
        )
        self._parallel_costs = self._case_costs * np.isin(self._rule_by_case, PARALLEL_RULES)
        leap_costs = np.array([penalties.get(rule, 0) for rule in _LEAP_RULE_BY_INTERVAL])
        base_costs = melodic_costs + leap_costs
        voice_weights = np.array([[INNER_LEADING_TONE_WEIGHT], [INNER_LEADING_TONE_WEIGHT], [1]])
        leading_tone_costs = (
            penalties.get(UNRESOLVED_LEADING_TONE, 0)
            * voice_weights
            * ~np.isin(INTERVALS, _LEADING_TONE_RESOLUTIONS)
        )
        seventh_costs = penalties.get(UNRESOLVED_SEVENTH, 0) * ~np.isin(
            INTERVALS, _SEVENTH_RESOLUTIONS
        )
        # (starting on an ordinary note, a leading tone or a seventh; upper voice; interval)
        self._melodic_costs = np.array(
            [base_costs, base_costs + leading_tone_costs, base_costs + seventh_costs], np.float32
        )

    def compute_transition_costs(self, before: Voicings, after: Voicings) -> FloatArray:
        """Return the melodic and pair costs, of shape (voicing before, voicing after)."""
        melodic_indices = _get_melodic_indices(before, after)
        tendencies = (before.is_leading_tone + 2 * before.is_seventh)[TENOR:, :, None]
        table_offsets = tendencies * self._melodic_costs[0].size + _UPPER_VOICE_OFFSETS
        costs = self._melodic_costs.take(melodic_indices[TENOR:] + table_offsets).sum(axis=0)
        cases = _get_case_indices(before, after, melodic_indices)
        return costs + self._case_costs.take(cases).sum(axis=0)

    def compute_parallel_costs(
        self, before: Voicings, after: Voicings, bass_only: bool = False
    ) -> FloatArray:
        """Return only the costs of parallels, for chords that are not adjacent.

        With `bass_only`, only the voice pairs that include the bass are checked.
        """
        pair_count = _BASS_PAIR_COUNT if bass_only else len(_VOICE_PAIRS)
        cases = _get_case_indices(before, after, _get_melodic_indices(before, after), pair_count)
        return self._parallel_costs.take(cases).sum(axis=0)

    def compute_doubling_costs(self, voicings: Voicings) -> FloatArray:
        """Return the penalty of each voicing for doubling the leading tone."""
        is_doubled = voicings.is_leading_tone.sum(axis=0) > 1
        return self._penalties.get(DOUBLED_LEADING_TONE, 0.0) * is_doubled

    def find_violations(
        self, previous: Voicings | None, other_earlier: list[Voicings], current: Voicings
    ) -> tuple[str, ...]:
        """Return the rules that `current` violates. Each Voicings holds a single voicing.

        All rules are checked against `previous`, and only parallels against `other_earlier`.
        """
        pitches = current.pitches[:, 0].tolist()
        rules = [CROSSED_VOICES] if pitches != sorted(pitches) else []
        if current.is_leading_tone.sum() > 1:
            rules.append(DOUBLED_LEADING_TONE)
        for earlier in other_earlier:
            cases = _get_case_indices(earlier, current, _get_melodic_indices(earlier, current))
            pair_rules = (self._rule_by_case[case] for case in cases.flat)
            rules += [rule for rule in pair_rules if rule in PARALLEL_RULES]
        if previous is not None:
            melodic_indices = _get_melodic_indices(previous, current)
            cases = _get_case_indices(previous, current, melodic_indices)
            rules += [self._rule_by_case[case] for case in cases.flat]
            rules += _find_melodic_violations(previous, pitches)
        enforced = (rule for rule in rules if rule in self._penalties or rule == CROSSED_VOICES)
        return tuple(dict.fromkeys(enforced))


def _find_melodic_violations(previous: Voicings, pitches: list[int]) -> list[str]:
    """Return the rules that the upper voices violate in moving from `previous` to `pitches`."""
    rules = []
    previous_pitches = previous.pitches[:, 0].tolist()
    for voice in range(TENOR, SOPRANO + 1):
        interval = pitches[voice] - previous_pitches[voice]
        rules.append(_LEAP_RULE_BY_INTERVAL[interval + _OFFSET])
        if previous.is_seventh[voice, 0] and interval not in _SEVENTH_RESOLUTIONS:
            rules.append(UNRESOLVED_SEVENTH)
    soprano = previous_pitches[SOPRANO]
    if previous.is_leading_tone[SOPRANO, 0] and pitches[SOPRANO] != soprano + 1:
        can_resolve = any(pitch % 12 == (soprano + 1) % 12 for pitch in pitches)
        if can_resolve:
            rules.append(UNRESOLVED_LEADING_TONE)
    return rules
