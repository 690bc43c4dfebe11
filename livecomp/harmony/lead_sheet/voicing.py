"""Three-voice arrangements of any chord symbol, and the costs of moving between them.

Every voicing has the chord's guide tones: its third (or suspended tone) and its seventh (or sixth).
"""

from functools import lru_cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from livecomp.harmony.array_types import IntArray
from livecomp.harmony.figures import format_chord_numeral
from livecomp.harmony.result import HarmonizedNote
from livecomp.harmony.voicing import MAX_VOICED_BASS
from livecomp.inference.mlp import FloatArray
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key

MIN_TENOR_PITCH = 50  # D3
MIN_CEILING_PITCH, MIN_RANGE_SEMITONES = 79, 24
TARGET_MEAN_PITCH, TARGET_HEIGHT = 63.0, 7  # the height is above the lowest allowed pitch
REGISTER_WEIGHT = 0.05  # per squared semitone
ROOT_COST, FIFTH_COST = 20.0, 10.0  # as the third voice; an altered or added tone costs nothing
SEMITONE_CLUSTER_COST, MINOR_NINTH_COST, WIDE_GAP_COST = 2.0, 4.0, 0.6
MAX_PLAIN_GAP = 7  # semitones between adjacent voices
LEAP_COST = 0.7  # for each semitone beyond a step, in addition to 1 for each semitone
UNRESOLVED_SEVENTH_COST = 2.5
PARALLEL_COSTS = {"bach": 30.0, "classic": 30.0, "pop": 1.5, "jazz": 0.5}
_LOWER_VOICES, _UPPER_VOICES = np.array(list(combinations(range(4), 2))).T


class ChordVoicings(NamedTuple):
    """Voicings of `chord` over one bass note."""

    chord: Chord
    pitches: IntArray  # (voicing, voice): bass, tenor, alto, soprano
    costs: FloatArray  # (voicing,)

    def select_one(self, index: int) -> "ChordVoicings":
        selection = slice(index, index + 1)
        return ChordVoicings(self.chord, self.pitches[selection], self.costs[selection])

    def build_result(self, key: Key) -> HarmonizedNote:
        """Return the result for the first voicing."""
        bass, tenor, alto, soprano = self.pitches[0].tolist()
        numeral = format_chord_numeral(self.chord, key)
        return HarmonizedNote((soprano, alto, tenor), bass, False, self.chord, key, numeral)


def list_chord_voicings(chord: Chord, bass_pitch: int, max_bass_pitch: int) -> ChordVoicings:
    """Return the voicings above `max_bass_pitch`, or in the usual range if that leaves no room."""
    floor_pitch = max_bass_pitch + 1 if max_bass_pitch <= MAX_VOICED_BASS else 0
    floor_pitch = max(floor_pitch, MIN_TENOR_PITCH)
    upper_pitches, costs = _list_upper_voicings(chord.root, chord.intervals, floor_pitch)
    pitches = np.column_stack([np.full(len(costs), bass_pitch), upper_pitches])
    return ChordVoicings(chord, pitches, costs)


def compute_motion_costs(before: ChordVoicings, after: ChordVoicings, rules: str) -> FloatArray:
    """Return costs of shape (voicing before, voicing after)."""
    motions = after.pitches - before.pitches[:, None]
    upper_motions = motions[..., 1:]
    distances = abs(upper_motions)
    costs = distances + LEAP_COST * np.maximum(distances - 2, 0)
    is_seventh = (before.pitches[:, None, 1:] - before.chord.root) % 12 >= 10
    costs += UNRESOLVED_SEVENTH_COST * (is_seventh & ((upper_motions > 0) | (upper_motions < -2)))
    intervals = (before.pitches[:, _UPPER_VOICES] - before.pitches[:, _LOWER_VOICES]) % 12
    is_perfect = (intervals == 0) | (intervals == 7)
    lower, upper = motions[..., _LOWER_VOICES], motions[..., _UPPER_VOICES]
    is_parallel = is_perfect[:, None] & (lower != 0) & (upper != 0) & ((upper - lower) % 12 == 0)
    total: FloatArray = costs.sum(axis=-1) + PARALLEL_COSTS[rules] * is_parallel.sum(axis=-1)
    return total


def _list_tone_sets(intervals: tuple[int, ...]) -> list[tuple[tuple[int, ...], float]]:
    """Return each choice of three intervals for the voices, with its cost."""
    if len(intervals) <= 3:
        return [((*intervals, 0, 0)[:3], 0.0)]
    third = next((tone for tone in (4, 3, 5, 2) if tone in intervals), intervals[1])
    others = [tone for tone in intervals if tone != third]
    seventh = next((tone for tone in (10, 11, 9) if tone in others), others[-1])
    costs = {0: ROOT_COST, 7: FIFTH_COST}
    return [((third, seventh, tone), costs.get(tone, 0.0)) for tone in others if tone != seventh]


@lru_cache(maxsize=1024)
def _list_upper_voicings(
    root: int, intervals: tuple[int, ...], floor_pitch: int
) -> tuple[IntArray, FloatArray]:
    """Return pitches of shape (voicing, upper voice), and the cost of each voicing."""
    ceiling_pitch = max(MIN_CEILING_PITCH, floor_pitch + MIN_RANGE_SEMITONES)
    rows, tone_costs = [], []
    for tones, cost in _list_tone_sets(intervals):
        for tenor_tone, alto_tone, soprano_tone in sorted(set(permutations(tones))):
            alto_gap = (alto_tone - tenor_tone) % 12 or 12
            span = alto_gap + ((soprano_tone - alto_tone) % 12 or 12)
            lowest = floor_pitch + (root + tenor_tone - floor_pitch) % 12
            for tenor in range(lowest, max(ceiling_pitch - span, floor_pitch) + 1, 12):
                rows.append((tenor, tenor + alto_gap, tenor + span))
                tone_costs.append(cost)
    if not rows:  # a single pitch class in three octaves exceeds the range
        rows, tone_costs = [(lowest, lowest, lowest + 12)], [0.0]
    pitches = np.array(rows)
    gaps = np.diff(pitches, axis=1)
    target_pitch = max(TARGET_MEAN_PITCH, floor_pitch + TARGET_HEIGHT)
    costs = (
        np.array(tone_costs)
        + REGISTER_WEIGHT * (pitches.mean(axis=1) - target_pitch) ** 2
        + SEMITONE_CLUSTER_COST * ((gaps == 1).sum(axis=1) + (gaps[:, 1] == 1))
        + MINOR_NINTH_COST * (gaps.sum(axis=1) == 13)
        + WIDE_GAP_COST * np.maximum(gaps - MAX_PLAIN_GAP, 0).sum(axis=1)
    )
    return pitches, costs
