"""Every feature, on melodies short enough for the expected values to be computed by hand."""

from functools import cache
from math import log
from statistics import pstdev

import numpy as np
import pytest

from livecomp.melody.features.definitions import FEATURE_FAMILIES, FEATURE_INDEX, FEATURES
from livecomp.melody.features.extraction import extract_features
from livecomp.melody.features.surprisal import SURPRISAL_TABLE_SHAPES, SurprisalTables
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.theory.key import Key
from tests.melody.builders import build_batch, build_genome, build_window

UNIFORM_SURPRISAL = SurprisalTables(
    **{
        name: np.full(shape, log(shape[-1]), np.float32)
        for name, shape in SURPRISAL_TABLE_SHAPES.items()
    }
)
PAPER_CHART = "Am | Dm | E | Am"


@cache
def compute_features(melody, chart="C | Am | F | G", history=""):
    batch = build_batch(melody, build_window(chart, key=Key(0)), history=history)
    values = extract_features(batch, UNIFORM_SURPRISAL)[:, 0].tolist()
    return dict(zip(FEATURE_INDEX, values, strict=True))


# Pitches   60 62 64 64 | 72 71 69 | 65 66 72 | 67 (tied over from the bar before)
# Intervals    +2 +2  0   +8 -1 -2   -4 +1 +6   -5
# Beats      1  1 .5 1.5   1  1  1, rest 1;  1 1 1.5, then 2.5 and two beats of rest
SIMPLE_MELODY = "C4 D4 E4:.5 E4:1.5 | C5 B4 A4 - | F4 F#4 C5:1.5 G4:2.5 -:2"
PITCHES = (60, 62, 64, 64, 72, 71, 69, 65, 66, 72, 67)
SIMPLE_MELODY_FEATURES = {
    "register": 732 / 11,
    "range": 12,
    "pitch_spread": pstdev(PITCHES),
    "pitches": 9,
    "pitch_variety": 9 / 11,
    "pitch_classes": 8,
    "mean_interval": 31 / 10,
    "harmonicity": 7 / 11,  # not D over C, B over Am, nor F# and G over F
    "chord_time": 9.5 / 13,  # the tied G fits once the chord changes
    "key_centring": 6 / 13,
    "outside_scale": 1 / 11,
    "outside_key": 1 / 11,
    "dissonant_intervals": 1 / 10,
    "long_tensions": 4 / 10,
    "resolved": 2 / 3,  # D and B; F# leaps
    "left_by_leap": 1 / 11,
    "rub_time": 1 / 13,
    "roots": 3 / 11,
    "thirds": 3 / 11,
    "tense_endings": 1 / 2,
    "chord_surprise": log(12),
    "key_surprise": log(12),
    "resolution_surprise": log(25),
    "rising": 5 / 9,
    "onward": 4 / 9,
    "turns": 3 / 9,
    "semitones": 2 / 10,
    "steps": 5 / 10,
    "skips": 1 / 10,
    "leaps": 3 / 10,
    "wide_leaps": 1 / 10,
    "leaps_unreturned": 0,
    "interval_variety": 9,
    "slope": 7,
    "climax_strength": 1 / 2,
    "climax_place": 1 / 4,
    "contour_surprise": log(25),
    "density": 11 / 16,
    "silence": 3 / 16,
    "mean_length": 13 / 11,
    "rhythmic_variety": 4,
    "rhythmic_range": log(5, 2),
    "rhythmic_spread": pstdev((6, 6, 3, 8, 6, 6, 10, 6, 6, 8, 13)),  # of the duration classes
    "quick_notes": 0,
    "eighths": 1 / 11,
    "long_notes": 10 / 11,
    "breaths": 2 / 4,
    "longest_rest": 2,
    "lead_in": 0,
    "last_note": 4.5,
    "last_bar_notes": 0,
    "rhythm_surprise": log(15),
    "repeated_pitch": 1 / 10,
    "repeated_value": 3 / 9,
    "notes_on_changes": 3 / 4,
    "moves_with_chord": 1,
    "steps_into_chord": 0,
    "misses_new_chord": 0,
    "held_over": 1 / 4,
    "held_against": 0,
    "rests_on_downbeats": 0,
    "notes_on_downbeats": 3 / 4,
    "on_beats": 9 / 11,
    "syncopation": 2 / 11,
    "tensions_on_beats": 3 / 9,
    "tensions_on_strong_beats": 0,
}

# One bar four times: unchanged, a step higher, unchanged, and without its last note.
REPETITIVE_MELODY = "C4 D4 C4 G4 | D4 E4 D4 A4 | C4 D4 C4 G4 | C4 D4 C4:2"
HISTORY = "C4 D4 C4 G4 | -:12 | C5:2 D5:2 | D4 E4 D4 A4 | -:4 | F4:4"
REPETITIVE_MELODY_FEATURES = {
    "joint_range": 14,
    "register_shift": (72 + 74 + 62 + 64 + 62 + 69 + 65) / 7 - (249 * 2 + 257 + 182) / 15,
    "seam": 5,
    "returns": 4 / 13 + 1 / 13,  # in each bar, and C G C across the last bar line
    "pitch_patterns_3": 5 / 12,
    "pitch_patterns_4": 2 / 11,
    "rhythm_patterns_3": 1,
    "rhythm_patterns_4": 1,
    "recalled_intervals": 3 / 12,
    "recalled_rhythms": 1,
    "repeated_bars": 2 / 4,
    "returning_bars": 3 / 4,
    "rhythm_echo_1": 12 / 14,
    "shape_echo_1": 8 / 14,
    "pitch_echo_1": 3 / 14,
    "rhythm_echo_2": 8 / 12,
    "shape_echo_2": 6 / 12,
    "pitch_echo_2": 4 / 12,
    "rhythm_echo_4": 7 / 11,
    "shape_echo_4": 3 / 11,
    "pitch_echo_4": 4 / 11,
    "rhythm_echo_8": 4 / 9.5,
    "shape_echo_8": 4 / 9.5,
    "pitch_echo_8": 4 / 9.5,
}

FAST_MELODY = "-:1 C4:.3333 D4:.3333 E4:.3334 F4:.25 G4:.25 -:.5 C5 | F5:8 -:3 B4"
FAST_MELODY_FEATURES = {
    "triplets": 2 / 8,
    "weak_sixteenths": 1 / 8,
    "short_rests": 1 / 8,
    "quick_notes": 1 / 8,
    "lead_in": 1,
    "last_bar_notes": 1 / 8,
    "leaps_unreturned": 1 / 7,
    "misses_new_chord": 1 / 2,
    "rests_on_downbeats": 2 / 4,
    "tensions_on_strong_beats": 1,
}


@pytest.mark.parametrize(
    ("melody", "history", "expected"),
    [
        (SIMPLE_MELODY, "", SIMPLE_MELODY_FEATURES),
        (REPETITIVE_MELODY, HISTORY, REPETITIVE_MELODY_FEATURES),
        (FAST_MELODY, "", FAST_MELODY_FEATURES),
    ],
    ids=["simple", "repetitive", "fast"],
)
def test_features_equal_hand_computed_values(melody, history, expected):
    features = compute_features(melody, history=history)
    assert {name: features[name] for name in expected} == pytest.approx(expected, abs=1e-3)


def test_every_feature_has_a_hand_computed_value():
    tested_names = {*SIMPLE_MELODY_FEATURES, *REPETITIVE_MELODY_FEATURES, *FAST_MELODY_FEATURES}
    assert tested_names == set(FEATURE_INDEX)


def test_there_are_at_least_the_papers_42_features_in_7_families():
    assert len(FEATURES) >= 42
    assert len(FEATURE_FAMILIES) == 7


@pytest.mark.parametrize(
    ("name", "melody", "expected"),
    [
        ("harmonicity", "B4:4 E4:4 F4:4 D4:4", 0),
        ("harmonicity", "A4:4 F4:4 G#4:4 C5:4", 1),
        ("rests_on_downbeats", "A4:4 F4:4 G#4:4 C5:4", 0),
        ("rests_on_downbeats", "A4:4 - F4:3 - G#4:3 - C5:3", 0.75),
        ("repeated_pitch", "A4:4 F4:4 G#4:4 C5:4", 0),
        ("repeated_pitch", "A4:4 A4:4 A4:4 A4:4", 1),
    ],
)
def test_features_match_the_papers_examples(name, melody, expected):
    assert compute_features(melody, PAPER_CHART)[name] == expected


def test_change_features_detect_a_stepwise_approach_and_a_suspension():
    features = compute_features("E4:3 D4 | E4:5 F4:3 | G4:4")
    assert features["steps_into_chord"] == 1
    assert features["held_against"] == 1 / 4


@pytest.mark.parametrize("melody", ["-:16", "C4"])
def test_features_are_finite_for_zero_or_one_note(melody):
    assert np.isfinite(list(compute_features(melody).values())).all()


def test_features_do_not_depend_on_the_other_melodies_in_the_batch():
    single = build_batch(SIMPLE_MELODY)
    row = 1100  # in the second chunk
    other_genes = build_batch(REPETITIVE_MELODY, copy_count=row).genes
    genes = np.vstack([other_genes, single.genes, build_genome(FAST_MELODY)])
    features = extract_features(
        GenomeBatch.in_first_context(genes, single.tables), UNIFORM_SURPRISAL
    )
    expected = extract_features(single, UNIFORM_SURPRISAL)[:, 0]
    assert features[:, row] == pytest.approx(expected, abs=1e-3)
