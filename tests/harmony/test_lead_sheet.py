"""Bass mode with a chart, the `jazz` and `pop` rule sets, and the embellishments of `bach`."""

from itertools import pairwise

import pytest

from livecomp.harmony.embellishment import count_parallels
from livecomp.harmony.lead_sheet.slots import get_slot_range
from livecomp.harmony.lead_sheet.voicing import list_chord_voicings
from livecomp.offline.harmonize import HarmonizeOptions, harmonize_score
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chord import CHORD_TYPES, Chord
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_EIGHTH as EIGHTH
from livecomp.timing.ticks import TICKS_PER_QUARTER as QUARTER

BAR = 4 * QUARTER
WALKING_PITCHES = (38, 41, 45, 44, 43, 47, 50, 49, 48, 43, 40, 44, 45, 49, 52, 39)
LIVE_AND_LOOK_AHEAD = pytest.mark.parametrize("is_live", [False, True], ids=["look-ahead", "live"])


def build_notes(pitches, step_ticks, length_fraction=1.0):
    length = round(step_ticks * length_fraction)
    return [Note(index * step_ticks, length, pitch) for index, pitch in enumerate(pitches)]


def harmonize_notes(notes, is_live, rules="bach", chart=None, meters=((0, COMMON_TIME),)):
    bass = Part("Bass", 0, tuple(notes))
    options = HarmonizeOptions(is_live, rules, chart=chart and parse_chart(chart))
    return harmonize_score(Score((bass,), ((0, 120.0),), meters), bass, options)


def get_pitches(parts, tick):
    return [note.pitch for part in parts for note in part.notes if note.start <= tick < note.end]


def get_upper_pitch_classes(score, tick):
    return {pitch % 12 for pitch in get_pitches(score.parts[:3], tick)}


@LIVE_AND_LOOK_AHEAD
@pytest.mark.parametrize("rules", ["bach", "jazz"])
def test_chart_loops_with_one_attack_per_chord_over_detached_notes(is_live, rules):
    notes = build_notes(WALKING_PITCHES * 2, QUARTER, 0.7)
    score = harmonize_notes(notes, is_live, rules, "Dm7 | G7b9 | Cmaj7 | A7")
    assert [note.start for note in score.parts[0].notes] == list(range(0, 8 * BAR, BAR))
    for bar, expected in enumerate([{5, 0}, {11, 5, 8}, {4, 11}, {1, 7}] * 2):
        assert expected <= get_upper_pitch_classes(score, bar * BAR)
    assert [symbol for _, symbol in score.markers] == ["Dm7", "G7b9", "Cmaj7", "A7"] * 2


@LIVE_AND_LOOK_AHEAD
def test_chart_changes_over_a_held_note_and_no_chord_is_silent(is_live):
    score = harmonize_notes([Note(0, 2 * BAR, 36)], is_live, chart="Cm7 F7 | N.C. Bbmaj7")
    actual = [get_upper_pitch_classes(score, beat * QUARTER) for beat in (1, 3, 5, 7)]
    assert actual == [{3, 7, 10}, {9, 0, 3}, set(), {2, 5, 9}]


@LIVE_AND_LOOK_AHEAD
def test_early_bass_note_gets_the_next_chord(is_live):
    notes = [Note(0, BAR - 60, 36), Note(BAR - 60, BAR, 41)]
    score = harmonize_notes(notes, is_live, chart="C | F")
    assert [note.start for note in score.parts[0].notes] == [0, BAR - 60]
    assert get_upper_pitch_classes(score, BAR - 60) == {5, 9, 0}


@LIVE_AND_LOOK_AHEAD
def test_chart_without_a_meter_follows_the_meter_changes_of_the_file(is_live):
    meters = ((0, COMMON_TIME), (BAR, Meter(3, 4)))
    score = harmonize_notes(build_notes([36] * 10, QUARTER), is_live, "pop", "C | F | G", meters)
    actual = [get_upper_pitch_classes(score, beat * QUARTER + EIGHTH) for beat in (3, 4, 6, 7)]
    assert actual == [{0, 4, 7}, {5, 9, 0}, {5, 9, 0}, {7, 11, 2}]
    assert score.meters == meters


@pytest.mark.parametrize("bass_pitch", [0, 40, 70, 96, 127])
def test_every_voicing_of_every_chord_type_has_the_third_and_seventh(bass_pitch):
    for chord in (Chord.from_root(3, chord_type) for chord_type in CHORD_TYPES):
        guide_tones = {tone for tone in chord.intervals if tone in (chord.third, 10, 11)}
        rows = list_chord_voicings(chord, bass_pitch, bass_pitch).pitches[:, 1:].tolist()
        assert rows
        for row in rows:
            assert guide_tones <= {(pitch - 3) % 12 for pitch in row} <= set(chord.intervals)
            assert row == sorted(row)
            assert row[-1] <= 127


@LIVE_AND_LOOK_AHEAD
def test_jazz_finds_the_seventh_chords_of_a_walking_line_and_moves_by_step(is_live):
    score = harmonize_notes(build_notes(WALKING_PITCHES * 2, QUARTER, 0.8), is_live, "jazz")
    second_pass = [symbol for tick, symbol in score.markers if tick >= 4 * BAR]
    assert second_pass == ["Dm7", "G7", "Cmaj7", "A7"]
    for part in score.parts[:3]:
        assert all(abs(after.pitch - before.pitch) <= 4 for before, after in pairwise(part.notes))


@LIVE_AND_LOOK_AHEAD
def test_pop_gives_an_eighth_note_line_one_triad_per_bar(is_live):
    pitches = [root for root in (36, 43, 45, 41) * 2 for _ in range(8)]
    score = harmonize_notes(build_notes(pitches, EIGHTH, 0.8), is_live, "pop")
    assert [symbol for _, symbol in score.markers] == ["C", "G", "Am", "F"] * 2
    assert len(score.parts[0].notes) == 8


@LIVE_AND_LOOK_AHEAD
def test_note_tied_over_the_bar_line_gets_a_chord(is_live):
    notes = [Note(0, BAR - EIGHTH, 36), Note(BAR - EIGHTH, BAR + EIGHTH, 41)]
    score = harmonize_notes(notes, is_live, "pop")
    assert get_upper_pitch_classes(score, BAR + EIGHTH) == {5, 9, 0}


@pytest.mark.parametrize(
    ("meter", "expected_eighths"), [("4/4", 4), ("3/4", 6), ("2/4", 4), ("6/8", 3), ("5/4", 6)]
)
def test_first_slot_length(meter, expected_eighths):
    assert get_slot_range(0, Meter.parse(meter)) == (0, expected_eighths * EIGHTH)


@LIVE_AND_LOOK_AHEAD
def test_bach_adds_suspensions_that_resolve_down_without_parallels(is_live):
    pitches = (48, 47, 45, 43, 41, 43, 48, 53, 52, 50, 48, 55, 45, 41, 43, 48) * 2
    score = harmonize_notes(build_notes(pitches, QUARTER), is_live)
    resolutions = [
        after.pitch - before.pitch
        for part in score.parts[:3]
        for before, after in pairwise(part.notes)
        if before.length == QUARTER + EIGHTH
    ]
    assert resolutions
    assert set(resolutions) <= {-1, -2}
    for step_ticks in (EIGHTH, QUARTER):
        ticks = range(0, len(pitches) * QUARTER, step_ticks)
        assert count_parallels([get_pitches(score.parts, tick) for tick in ticks]) == 0


def test_bach_fills_thirds_with_passing_notes():
    pitches = (48, 47, 45, 43, 41, 43, 48, 53, 52, 50, 48, 55, 45, 41, 43, 48) * 2
    score = harmonize_notes(build_notes(pitches, QUARTER), is_live=False)
    steps = [
        {note.pitch - before.pitch, after.pitch - note.pitch}
        for part in score.parts[:3]
        for before, note, after in zip(part.notes, part.notes[1:], part.notes[2:], strict=False)
        if note.start % QUARTER and before.length == EIGHTH
    ]
    assert steps
    assert all(pair <= {1, 2} or pair <= {-1, -2} for pair in steps)


@LIVE_AND_LOOK_AHEAD
def test_jazz_counts_bars_from_the_first_note_in_another_tempo(is_live):
    step_ticks = 394
    score = harmonize_notes(build_notes(WALKING_PITCHES * 2, step_ticks), is_live, "jazz")
    second_pass = [marker for marker in score.markers if marker[0] >= 16 * step_ticks]
    bar_ticks = range(16 * step_ticks, 32 * step_ticks, 4 * step_ticks)
    assert second_pass == list(zip(bar_ticks, ["Dm7", "G7", "Cmaj7", "A7"], strict=True))
