"""Lead sheets, read back from their XML."""

from io import BytesIO
from xml.etree.ElementTree import fromstring

import mido
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from livecomp.midi.files import encode_midi
from livecomp.notation.musicxml import encode_musicxml
from livecomp.theory.chart.musicxml_harmony import parse_harmony, parse_semitones
from livecomp.theory.chord import CHORD_TYPES
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import Meter

TYPE_TICKS = {"breve": 3840, "whole": 1920, "half": 960, "quarter": 480, "eighth": 240} | {
    name: 1920 // int(name[:-2]) for name in ("16th", "32nd", "64th", "128th")
}
METERS = [Meter.parse(text) for text in "4/4 3/4 5/4 2/2 6/8 12/8 7/8 5/8 9/16 3/32 4/1".split()]  # noqa: SIM905


def build_sheet(notes, is_written=True, **fields):
    notes = tuple(Note(*note) for note in notes)
    part = Part("Lead", 0, notes, written_notes=notes if is_written else ())
    return fromstring(encode_musicxml(Score((part,), **fields)))


def format_rhythm(sheet):
    """Return each type, with `r` for a rest, `.` for a dot, `3` for a triplet and `~` for a tie."""
    marks = {"rest": "r", "dot": ".", "time-modification": "3", "tie[@type='start']": "~"}
    return " | ".join(
        " ".join(
            note.findtext("type", "bar")
            + "".join(mark for path, mark in marks.items() if note.find(path) is not None)
            for note in measure.iter("note")
        )
        for measure in sheet.iter("measure")
    )


def list_names(sheet):
    signs = {"-1": "b", "0": "", "1": "#"}
    return [
        pitch.findtext("step") + signs[pitch.findtext("alter", "0")] + pitch.findtext("octave")
        for pitch in sheet.iter("pitch")
    ]


@pytest.mark.parametrize(
    ("meter", "spans", "expected"),
    [
        ("4/4", [(0, 720), (720, 1200)], "quarter. eighth~ half"),
        ("4/4", [(0, 240), (240, 480), (720, 240)], "eighth quarter eighth halfr"),
        ("4/4", [(1440, 1440)], "halfr quarterr quarter~ | half halfr"),
        ("4/4", [(0, 160), (160, 160), (320, 160)], "eighth3 eighth3 eighth3 quarterr halfr"),
        ("4/4", [(0, 320), (320, 320), (640, 320)], "quarter3 quarter3 quarter3 halfr"),
        ("4/4", [(0, 360), (480, 840), (1440, 400)], "quarter half quarter"),
        ("6/8", [(0, 480), (480, 480)], "quarter eighth~ eighth eighthr eighthr"),
        ("6/8", [(720, 720)], "quarterr. quarter."),
        ("3/4", [(1440, 1440)], "barr | half."),
    ],
)
def test_rhythm_shows_the_beats(meter, spans, expected):
    sheet = build_sheet([(*span, 60) for span in spans], meters=((0, Meter.parse(meter)),))
    assert format_rhythm(sheet) == expected


def test_performed_swing_becomes_even_eighths_and_a_direction():
    notes = [(beat * 480 + offset, 110, 60) for beat in range(4) for offset in (9, 315)]
    sheet = build_sheet(notes, is_written=False)
    assert format_rhythm(sheet) == " ".join(["eighth"] * 8)
    assert sheet.findtext(".//words") == "Swing"


def test_long_short_triplets_are_written_as_swung_eighths():
    spans = [span for beat in range(4) for span in ((480 * beat, 320), (480 * beat + 320, 160))]
    sheet = build_sheet([(*span, 60) for span in spans])
    assert format_rhythm(sheet) == " ".join(["eighth"] * 8)
    assert sheet.findtext(".//words") == "Swing"


def test_performed_detached_quarters_are_full_length_and_not_swung():
    sheet = build_sheet([(5, 300, 60), (462, 250, 62), (985, 800, 64)], is_written=False)
    assert format_rhythm(sheet) == "quarter quarter half"
    assert sheet.find(".//words") is None


@pytest.mark.parametrize(
    ("key", "symbol", "pitches", "expected"),
    [
        ("C", "E7", [68], ["G#4"]),
        ("C", "Fm", [68], ["Ab4"]),
        ("C", "C", [63, 64, 63, 62], ["D#4", "E4", "Eb4", "D4"]),
        ("F#m", "C#7", [65], ["E#4"]),
        ("C#m", "G#7", [60], ["B#3"]),
        ("Gb", "Gb", [71], ["Cb5"]),
        ("F#", "F#", [71], ["B4"]),
    ],
)
def test_notes_are_spelled_for_chord_key_and_direction(key, symbol, pitches, expected):
    notes = [(480 * index, 480, pitch) for index, pitch in enumerate(pitches)]
    assert list_names(build_sheet(notes, key=Key.parse(key), markers=((0, symbol),))) == expected


def test_accidental_lasts_for_its_bar_and_is_repeated_after_a_tie():
    notes = [(0, 480, 66), (480, 480, 66), (960, 480, 65), (1440, 960, 66), (2400, 480, 66)]
    sheet = build_sheet(notes, key=Key.parse("C"), markers=((0, "D7"),))
    accidentals = [note.findtext("accidental") for note in sheet.iter("note")]
    assert accidentals == ["sharp", None, "natural", "sharp", None, "sharp", None]


@pytest.mark.parametrize("suffix", [*CHORD_TYPES, "7(no5)", "m7/Db", "7(b9,#11)", "maj7(no3)"])
def test_chord_symbol_reads_back(suffix):
    sheet = build_sheet([(0, 1920, 60)], markers=((960, f"Eb{suffix}"),))
    harmony = sheet.find(".//harmony")
    assert parse_chord(parse_harmony(harmony)) == parse_chord(f"Eb{suffix}")
    assert harmony.findtext("offset") == "960"


@pytest.mark.parametrize(
    ("symbols", "expected"),
    [("Am Dm E7 Am", "Am"), ("Gb Cb Db7 Gb", "Gb"), ("F# B C#7 F#", "F#"), ("Cm7 F7 Bb Bb", "Bb")],
)
def test_midi_file_has_key_signature_in_the_spelling_of_the_chords(symbols, expected):
    markers = tuple((1920 * index, symbol) for index, symbol in enumerate(symbols.split()))
    score = Score((Part("Lead", 0, (Note(0, 7680, 60),)),), markers=markers)
    track = mido.MidiFile(file=BytesIO(encode_midi(score))).tracks[0]
    assert [message.key for message in track if message.type == "key_signature"] == [expected]


def test_title_and_section_labels_stay_text():
    text = 'Dvořák </work-title> & "<b>" ]]> &amp; 夜'
    sheet = build_sheet([(0, 480, 60)], title=f"{text}\x00\x1b\ud800", sections=((0, text),))
    assert sheet.findtext("work/work-title") == sheet.findtext(".//rehearsal") == text


def test_bar_cut_short_by_a_meter_change_is_completed():
    sheet = build_sheet(
        [(0, 480, 60), (700, 1440, 62)], meters=((0, Meter(4, 4)), (700, Meter(3, 4)))
    )
    assert format_rhythm(sheet) == "quarter quarterr halfr | half."


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.sampled_from(METERS),
    st.booleans(),
    st.lists(st.tuples(st.integers(40, 900), st.integers(1, 2500), st.integers(24, 108))),
)
def test_any_line_keeps_its_pitches_and_fills_its_measures(meter, is_written, steps):
    notes, tick = [], 0
    for inter_onset, length, pitch in steps:
        notes.append((tick := tick + inter_onset, length, pitch))
    sheet = build_sheet(notes, is_written, meters=((0, meter),))
    pitches = []
    for measure in sheet.iter("measure"):
        durations = [int(note.findtext("duration")) for note in measure.iter("note")]
        assert sum(durations) == meter.bar_ticks
        tuplet_marks = [tuplet.get("type") for tuplet in measure.iter("tuplet")]
        assert tuplet_marks == ["start", "stop"] * (len(tuplet_marks) // 2)
        for note, duration in zip(measure.iter("note"), durations, strict=True):
            if name := note.findtext("type"):
                dot_factor = 2 if note.find("dot") is None else 3
                divisor = 2 if note.find("time-modification") is None else 3
                assert duration * divisor == TYPE_TICKS[name] * dot_factor
            if note.find("pitch") is not None and note.find("tie[@type='stop']") is None:
                octave = int(note.findtext("pitch/octave"))
                pitches.append(12 * (octave + 1) + parse_semitones(note, "pitch/"))
    assert pitches == [pitch for _, _, pitch in notes]
