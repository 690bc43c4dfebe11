"""Bass lines for tests, and reference implementations of the voice-leading checks.

A chord here is the pitches (bass, tenor, alto, soprano).
"""

from itertools import combinations, pairwise

from livecomp.harmony.metric_position import build_bass_notes
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_QUARTER

# Two original phrases in G major, as (pitch, beats).
HYMN = [
    *((43, 1), (55, 1), (54, 0.5), (52, 0.5), (50, 1), (52, 1), (48, 1), (50, 2)),
    *((47, 1.5), (45, 0.5), (43, 1), (48, 0.5), (47, 0.5), (45, 1), (49, 1), (50, 1), (38, 1)),
    (43, 4),
]


def build_line(*items):
    """Return consecutive notes. Each item is (pitch, beats), or a pitch that lasts one beat."""
    notes, start = [], 0
    for item in items:
        pitch, beats = item if isinstance(item, tuple) else (item, 1)
        notes.append(Note(start, round(TICKS_PER_QUARTER * beats), pitch))
        start = notes[-1].end
    return notes


def build_common_time_notes(*items):
    """Return `build_line(*items)` as BassNotes in 4/4."""
    return build_bass_notes(build_line(*items), [(0, COMMON_TIME)])


def get_four_voices(result):
    """Return the chord of a HarmonizedNote."""
    return (result.bass, *result.upper_pitches[::-1])


def find_parallels(chords):
    """Return the pairs of consecutive chords that have parallel fifths, octaves or unisons."""
    return [
        (before, after)
        for before, after in pairwise(chords)
        for lower, upper in combinations(range(4), 2)
        if (before[upper] - before[lower]) % 12 == (after[upper] - after[lower]) % 12 in (0, 7)
        and before[lower] != after[lower]
        and before[upper] != after[upper]
    ]


def is_in_range_and_uncrossed(chord):
    bass, tenor, alto, soprano = chord
    is_in_range = 48 <= tenor <= 67 and 55 <= alto <= 74 and 60 <= soprano <= 79
    return is_in_range and bass <= tenor <= alto <= soprano


def compute_table_five_cost(before, after):
    """Return the cost of moving between two chords under the paper's Table V, rule by rule."""
    cost = 0
    for voice in (1, 2, 3):
        semitones = abs(after[voice] - before[voice])
        cost += semitones
        if semitones in (6, 8, 9):
            cost += 1000
        elif semitones in (10, 11) or semitones > 12:
            cost += 3000
    for lower, upper in combinations(range(4), 2):
        interval = _classify_perfect_interval(after[upper] - after[lower])
        is_similar_motion = (after[lower] - before[lower]) * (after[upper] - before[upper]) > 0
        if interval and is_similar_motion:
            is_parallel = _classify_perfect_interval(before[upper] - before[lower]) == interval
            cost += 3000 if is_parallel else 100
    return cost


def _classify_perfect_interval(semitones):
    return "unison" if semitones == 0 else {7: "fifth", 0: "octave"}.get(semitones % 12)
