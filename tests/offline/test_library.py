"""The offline commands as functions on values, without files or the command line."""

import pytest

from livecomp.errors import UserError
from livecomp.offline.chords import RecognizedChord, build_chord_spans, list_chords
from livecomp.offline.harmonize import HarmonizeOptions, harmonize_score
from livecomp.offline.render import RenderOptions, render_melody
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chord import ChordSpan
from livecomp.theory.key import C_MAJOR
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import Meter

BASS = Part("Cello", 0, (Note(0, 450, 48), Note(480, 450, 55), Note(960, 450, 48)))


def test_render_melody_loops_chart_in_requested_meter_and_tempo():
    options = RenderOptions(bar_count=3, bpm=90, meter=Meter(3, 4), generations=2)
    score = render_melody(parse_chart("C | G"), options)
    assert [part.name for part in score.parts if part.notes] == ["Lead", "Chords"]
    assert (score.bpm, score.meter) == (90, Meter(3, 4))
    assert score.markers == ((0, "C"), (1440, "G"), (2880, "C"))


def test_render_melody_rejects_meter_for_score():
    with pytest.raises(UserError, match="own bar lines"):
        render_melody(Score((BASS,)), RenderOptions(meter=Meter(3, 4)))


def test_harmonize_score_returns_four_parts():
    score = harmonize_score(Score((BASS,)), BASS, HarmonizeOptions(key=C_MAJOR))
    assert [len(part.notes) for part in score.parts] == [3, 3, 3, 3]


def test_harmonize_score_rejects_memetic_solver_without_look_ahead():
    with pytest.raises(UserError, match="whole line"):
        harmonize_score(Score((BASS,)), BASS, HarmonizeOptions(is_live=True, solver="memetic"))


def test_list_chords_of_empty_score_has_one_entry_without_chord():
    assert [change.symbol for change in list_chords(Score(()))] == ["N.C."]


def test_chord_spans_use_latest_estimate_and_ignore_changes_to_no_chord():
    c, a_minor, g = map(parse_chord, ("C", "Am", "G"))
    changes = [
        RecognizedChord(500, 480, c, C_MAJOR),
        RecognizedChord(600, 480, a_minor, C_MAJOR),
        RecognizedChord(1000, 960, None, C_MAJOR),
        RecognizedChord(1500, 1440, g, C_MAJOR),
    ]
    assert build_chord_spans(changes, end_tick=1920) == [
        ChordSpan(0, 480, None),
        ChordSpan(480, 960, a_minor),
        ChordSpan(1440, 480, g),
    ]
