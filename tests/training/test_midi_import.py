"""Estimation of the melody, chords and bar lines of unannotated MIDI files."""

from random import Random

import pytest

from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.training.corpus.midi_import import import_score
from livecomp.training.corpus.piece import UnusablePieceError
from tests.training.builders import (
    CHORD_SYMBOLS,
    build_bass_line,
    build_block_chords,
    build_broken_chords,
    build_chord_spans,
    build_melody,
    build_score,
)

BAR_TICKS = COMMON_TIME.bar_ticks


def assert_import_recovers_piece(score, meter=COMMON_TIME):
    """Assert that importing `score` yields the builders' melody and chords, from a bar line."""
    piece = import_score(score, "song").piece
    spans = [span for span in piece.chords if span.chord]
    origin = spans[0].start
    assert piece.meter == meter
    assert origin % meter.bar_ticks == 0
    assert [(note.start - origin, note.pitch) for note in piece.melody] == [
        (note.start, note.pitch) for note in build_melody(meter)
    ]
    assert [(span.start - origin, span.chord.root, span.chord.third) for span in spans] == [
        (span.start, span.chord.root, span.chord.third) for span in build_chord_spans(meter)
    ]


@pytest.mark.parametrize("meter", [Meter(4, 4), Meter(3, 4), Meter(6, 8), Meter(7, 8), Meter(5, 4)])
@pytest.mark.parametrize("build_accompaniment", [build_block_chords, build_broken_chords])
def test_imports_unnamed_tracks_in_any_meter(meter, build_accompaniment):
    score = build_score(build_accompaniment(meter), build_melody(meter), meter=meter)
    assert_import_recovers_piece(score, meter)


@pytest.mark.parametrize("shift_ticks", [480, 1440, 1920, 173])
@pytest.mark.parametrize("build_accompaniment", [build_block_chords, build_broken_chords])
def test_finds_bar_lines_that_are_offset_from_tick_0(shift_ticks, build_accompaniment):
    score = build_score(build_melody(), build_accompaniment(), shift_ticks=shift_ticks)
    assert_import_recovers_piece(score)


def test_accepts_pickup_bar_with_its_own_time_signature():
    meters = ((0, Meter(1, 4)), (480, COMMON_TIME))
    score = build_score(build_melody(), build_block_chords(), shift_ticks=480, meters=meters)
    assert_import_recovers_piece(score)


@pytest.mark.parametrize("written_meter", [Meter(1, 4), COMMON_TIME])
def test_detects_triple_meter_despite_time_signature(written_meter):
    meter = Meter(3, 4)
    score = build_score(build_melody(meter), build_block_chords(meter), meter=written_meter)
    assert_import_recovers_piece(score, meter)


def test_quantizes_timing_jitter():
    rng = Random(2)
    note_lists = [
        [note._replace(start=note.start + rng.randint(-20, 20)) for note in notes]
        for notes in (build_melody(), build_block_chords())
    ]
    assert_import_recovers_piece(build_score(*note_lists, shift_ticks=BAR_TICKS))


def test_finds_melody_among_drums_bass_and_higher_arpeggio():
    arpeggio = [note._replace(pitch=note.pitch + 36) for note in build_broken_chords()]
    score = build_score(arpeggio, build_bass_line(), build_melody(), build_block_chords())
    drum_notes = tuple(Note(tick, 60, 60 + tick % 7) for tick in range(0, 40_000, 120))
    drums = Part("", 9, drum_notes, is_drums=True)
    assert_import_recovers_piece(score._replace(parts=(drums, *score.parts)))


def test_separates_melody_and_chords_in_one_track():
    assert_import_recovers_piece(build_score(build_melody() + build_block_chords()))


def test_track_name_overrides_melody_heuristics():
    low_line = [note._replace(pitch=note.pitch - 24) for note in build_melody()[:30]]
    melody, low_part, chords = build_score(build_melody(), low_line, build_block_chords()).parts
    score = Score((melody, low_part._replace(name="Lead Vocal"), chords))
    assert import_score(score, "song").melody_part.notes == tuple(low_line)


def test_separate_bass_part_determines_chord_root():
    bar_starts = range(0, 24 * BAR_TICKS, BAR_TICKS)
    c6_chords = [Note(tick, BAR_TICKS, pitch) for tick in bar_starts for pitch in (48, 52, 55, 57)]
    bass_on_a = [Note(tick, BAR_TICKS, 33) for tick in bar_starts]
    (span,) = import_score(build_score(build_melody(), c6_chords, bass_on_a), "song").piece.chords
    assert (span.chord.root, span.chord.suffix) == (9, "m7")


def test_reads_chord_markers():
    markers = tuple((bar * BAR_TICKS, symbol) for bar, symbol in enumerate(CHORD_SYMBOLS))
    assert_import_recovers_piece(build_score(build_melody(), markers=markers))


def test_ignores_rehearsal_letters():
    markers = tuple((4 * index * BAR_TICKS, letter) for index, letter in enumerate("ABACAB"))
    assert_import_recovers_piece(build_score(build_melody(), build_block_chords(), markers=markers))


def build_notes_at_random_ticks():
    rng = Random(3)
    return [Note(rng.randrange(46_000), 400, rng.randint(36, 59)) for _ in range(600)]


UNUSABLE_SCORES = {
    "no notes": Score(()),
    "only drums": Score((Part("", 9, tuple(build_melody()), is_drums=True),)),
    "no chords": build_score(build_melody()),
    "no melody": build_score(build_bass_line()),
    "no clear melody": build_score(build_block_chords(min_pitch=60), build_bass_line()),
    "free timing": build_score(build_melody(), build_notes_at_random_ticks()),
    "longer than": build_score(build_melody(), build_block_chords(), shift_ticks=480 * 10_000),
}


@pytest.mark.parametrize("expected_reason", UNUSABLE_SCORES)
def test_unusable_score_raises_error_with_reason(expected_reason):
    with pytest.raises(UnusablePieceError, match=expected_reason):
        import_score(UNUSABLE_SCORES[expected_reason], "song")
