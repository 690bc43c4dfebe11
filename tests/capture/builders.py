"""Builders of capture events."""

from livecomp.engine.events import CaptureEvent
from livecomp.midi_protocol import CONTROL_CHANGE, NOTE_OFF, NOTE_ON

BAR_TICKS = 1920


def build_note_on(tick, pitch, track="Lead", velocity=90, channel=0):
    return CaptureEvent(tick, track, (NOTE_ON | channel, pitch, velocity))


def build_note(start, length, pitch, track="Lead"):
    note_off = CaptureEvent(start + length, track, (NOTE_OFF, pitch, 0))
    return [build_note_on(start, pitch, track), note_off]


def build_control(tick, controller, value, channel=0):
    return CaptureEvent(tick, "Keys", (CONTROL_CHANGE | channel, controller, value))


def build_meta(tick, payload):
    """Return a tempo, meter or chord marker."""
    return CaptureEvent(tick, None, payload)


def build_bars(start_bar, stop_bar):
    """Return a chord marker and one long note for each bar. The pitch is the bar's index."""
    events = []
    for bar in range(start_bar, stop_bar):
        events.append(build_meta(bar * BAR_TICKS, f"C{bar}"))
        events += build_note(bar * BAR_TICKS, 1800, bar % 128)
    return events


def summarize_notes(part):
    return [(note.start, note.length, note.pitch) for note in part.notes]
