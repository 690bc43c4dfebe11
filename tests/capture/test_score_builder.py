from livecomp.capture.score_builder import build_score
from livecomp.capture.trimming import trim_take
from livecomp.engine.events import CaptureEvent
from livecomp.midi_protocol import ALL_NOTES_OFF, CLOCK_PULSE, SUSTAIN
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from tests.capture.builders import (
    build_control,
    build_meta,
    build_note,
    build_note_on,
    summarize_notes,
)

EVENTS = [
    build_meta(0, Meter(3, 4)),
    build_meta(0, 90.0),
    build_meta(5, "Am"),
    build_note_on(10, 45, "Keys", velocity=70, channel=3),
    build_control(20, SUSTAIN, 127, channel=3),
    build_note_on(30, 45, "Keys", velocity=0, channel=3),
    *build_note(0, 60, 76, "Click"),
    CaptureEvent(40, "Clock", (CLOCK_PULSE,)),
    *build_note(480, 240, 72),
    build_note_on(600, 74, velocity=50),
    build_meta(1440, "F"),
]


def test_tracks_become_parts_on_separate_channels_without_click_and_clock():
    lead, keys = build_score(EVENTS).parts
    assert (lead.name, lead.notes) == ("Lead", (Note(480, 240, 72, 90), Note(600, 840, 74, 50)))
    assert (keys.name, keys.notes) == ("Keys", (Note(10, 20, 45, 70),))
    assert keys.channel != lead.channel


def test_unreleased_pedal_is_lifted_at_last_event():
    _, keys = build_score(EVENTS).parts
    assert keys.controls == ((20, SUSTAIN, 127), (1440, SUSTAIN, 0))


def test_tempos_meters_and_markers_are_kept():
    score = build_score(EVENTS)
    assert score.tempos == ((0, 90),)
    assert score.meters == ((0, Meter(3, 4)),)
    assert score.markers == ((5, "Am"), (1440, "F"))


def test_repeated_note_on_and_all_notes_off_end_notes():
    events = [
        build_note_on(0, 60, "Keys"),
        build_note_on(100, 60, "Keys"),
        build_control(150, ALL_NOTES_OFF, 0),
        build_meta(999, "C"),
    ]
    assert summarize_notes(build_score(events).parts[0]) == [(0, 100, 60), (100, 50, 60)]


def test_swung_note_keeps_its_written_timing_when_the_take_is_trimmed():
    events = [
        CaptureEvent(2240, "Lead", (0x90, 60, 80)),
        CaptureEvent(2240, "Notation", (80, 240)),
        CaptureEvent(2350, "Lead", (0x80, 60, 0)),
    ]
    (lead,) = trim_take(build_score(events)).parts
    assert (lead.notes, lead.written_notes) == ((Note(320, 110, 60),), (Note(240, 240, 60),))
