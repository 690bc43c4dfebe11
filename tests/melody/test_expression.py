from itertools import pairwise
from statistics import pstdev

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecomp.config.knobs import Knobs
from livecomp.config.melody import ExpressionSettings
from livecomp.melody.expression import apply_expression
from livecomp.melody.genome.metric_grid import TICKS_PER_CELL
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME, Meter
from tests.melody.builders import parse_notes

DEFAULT_SETTINGS = ExpressionSettings()
DEFAULT_KNOBS = Knobs()
TRIPLET_SWING = Knobs(swing=0.76)
EIGHTHS = parse_notes("C4:.5 G4:.5 E4:.5 C5:.5 D4:2")


def play_notes(notes, settings=DEFAULT_SETTINGS, knobs=DEFAULT_KNOBS, meter=COMMON_TIME, bpm=120):
    return [
        apply_expression(note, previous_note, next_note, meter, bpm, settings, knobs)
        for previous_note, note, next_note in zip(
            [None, *notes], notes, [*notes[1:], None], strict=False
        )
    ]


def shift_notes(notes, ticks):
    return [note._replace(start=note.start + ticks) for note in notes]


def test_default_settings_change_only_velocity():
    for played, written in zip(play_notes(EIGHTHS), EIGHTHS, strict=True):
        assert played._replace(velocity=written.velocity) == written


def test_swing_makes_eighths_alternately_long_and_short():
    timing = [(note.start, note.length) for note in play_notes(EIGHTHS, knobs=TRIPLET_SWING)]
    assert timing[:3] == [(0, 320), (320, 160), (480, 320)]


def test_swing_is_reduced_at_a_fast_tempo():
    assert play_notes(EIGHTHS, knobs=TRIPLET_SWING, bpm=300)[1].start == 288


@pytest.mark.parametrize(
    ("swing", "expected_tick"), [(0, 240), (0.25, 266), (0.5, 293), (0.75, 319), (1, 346)]
)
def test_swing_delay_is_proportional_to_the_knob(swing, expected_tick):
    assert play_notes(EIGHTHS, knobs=Knobs(swing=swing))[1].start == expected_tick


def test_sixteenth_runs_are_not_swung():
    played = play_notes(parse_notes("C4:.25 " * 4), knobs=Knobs(swing=0.45))
    assert [note.start for note in played] == [0, 120, 240, 360]


def test_triplets_stay_even_under_any_swing():
    triplets = [Note(start, 160, 60) for start in (0, 160, 320, 480)]
    played = play_notes(triplets, knobs=Knobs(swing=1))
    assert [note.start for note in played] == [0, 160, 320, 480]


def test_compound_meter_is_not_swung():
    assert play_notes(EIGHTHS, knobs=TRIPLET_SWING, meter=Meter(6, 8))[1].start == 240


def test_articulation_scales_length():
    assert play_notes(EIGHTHS, ExpressionSettings(articulation=0.5))[0].length == 120


def test_dynamics_knob_widens_the_velocity_spread():
    low, middle, high = (
        pstdev(note.velocity for note in play_notes(EIGHTHS, knobs=Knobs(dynamics=position)))
        for position in (0, 0.5, 1)
    )
    assert low == 0 < middle < high / 2


def test_negative_accent_emphasizes_off_beats():
    on_beat, off_beat, _ = play_notes(parse_notes("C4:.5 C4:.5 C4"), ExpressionSettings(accent=-8))
    assert off_beat.velocity > on_beat.velocity


@st.composite
def draw_melody(draw):
    cell_counts = st.integers(1, 14)
    rows = draw(st.lists(st.tuples(cell_counts, cell_counts, st.integers(0, 127)), min_size=1))
    notes, tick = [], 0
    for inter_onset_cells, length_cells, pitch in rows:
        notes.append(Note(tick, TICKS_PER_CELL * min(inter_onset_cells, length_cells), pitch))
        tick += TICKS_PER_CELL * inter_onset_cells
    return notes


given_any_melody_and_settings = given(
    notes=draw_melody(),
    settings=st.builds(ExpressionSettings, articulation=st.floats(0.1, 2)),
    knobs=st.builds(Knobs, swing=st.floats(0, 1), dynamics=st.floats(0, 1)),
    meter=st.sampled_from([COMMON_TIME, Meter(3, 4), Meter(7, 8), Meter(2, 2)]),
)


@given_any_melody_and_settings
def test_played_notes_are_valid_never_early_and_do_not_overlap(notes, settings, knobs, meter):
    played_notes = play_notes(notes, settings, knobs, meter)
    assert all(note.end <= next_note.start for note, next_note in pairwise(played_notes))
    for played, written in zip(played_notes, notes, strict=True):
        assert played.start >= written.start
        assert played.length > 0
        assert 0 < played.velocity < 128


@given_any_melody_and_settings
def test_melody_is_played_identically_in_a_later_bar(notes, settings, knobs, meter):
    ticks = 3 * meter.bar_ticks
    expected = shift_notes(play_notes(notes, settings, knobs, meter), ticks)
    assert play_notes(shift_notes(notes, ticks), settings, knobs, meter) == expected
