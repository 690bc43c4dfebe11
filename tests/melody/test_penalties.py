import pytest

from livecomp.melody.fitness.penalties import (
    count_monotonous_notes,
    count_too_fast_notes,
    count_unresolved_clashes,
    count_wobbles,
    count_wrong_notes,
)
from tests.melody.builders import build_batch, build_window, parse_notes


@pytest.mark.parametrize(
    ("melody", "history", "expected_count"),
    [
        ("E4 " * 5 + "D4 C4", "", 0),
        ("E4 " * 7 + "D4 C4", "", 2),
        ("E4 E4 D4 C4", "G4 " + "E4 " * 4, 1),
        ("E4 G4 " * 4 + "E4 A4", "", 0),
        ("E4 G4 " * 5 + "E4 A4", "", 2),
        ("E4 E5 E3 " * 4, "", 0),
    ],
)
def test_monotony_is_six_notes_on_one_pitch_or_ten_on_two(melody, history, expected_count):
    assert count_monotonous_notes(build_batch(melody), parse_notes(history)) == [expected_count]


def test_short_out_of_scale_note_is_not_wrong():
    assert count_wrong_notes(build_batch("E4:.5 F#4:.5 G4:3"), is_opening=True) == [0]


def test_long_out_of_scale_note_and_opening_non_chord_tone_are_wrong():
    assert count_wrong_notes(build_batch("D4 F#4 G4:2"), is_opening=True) == [2]


@pytest.mark.parametrize(
    ("run_length", "bpm", "expected_count"), [(12, 180, 0), (12, 200, 5), (7, 300, 0)]
)
def test_only_a_long_fast_run_is_too_fast(run_length, bpm, expected_count):
    assert count_too_fast_notes(build_batch("C4:.25 " * run_length), bpm) == [expected_count]


@pytest.mark.parametrize(
    ("second_bar", "expected_count"),
    [("F#4 A4", 1), ("F#4 F4", 0), ("C#5 A4", 1), ("F4 A4", 0), ("D4 F#4 A4", 0)],
)
def test_clash_is_the_wrong_third_or_seventh_on_a_change_left_by_leap(second_bar, expected_count):
    batch = build_batch(f"C4:4 | {second_bar}", build_window("C | Dm7"))
    assert count_unresolved_clashes(batch) == [expected_count]


@pytest.mark.parametrize(
    ("melody", "expected_count"),
    [("E4:.25 F4:.25 " * 3, 1), ("E4:.5 F4:.5 " * 3, 0), ("E4:.25 G4:.25 " * 3, 0), ("E4", 0)],
)
def test_wobble_is_six_fast_notes_within_a_tone(melody, expected_count):
    assert count_wobbles(build_batch(melody)) == [expected_count]
