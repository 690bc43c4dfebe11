"""Backing chords for a chart, a chord loop or a latched chord, and the take's chord markers."""

import math

from livecomp.engine.output.midi_output import Route
from livecomp.engine.parts.part import Part, PlaybackStep
from livecomp.engine.state import EngineState
from livecomp.theory.chord import Chord
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH, round_up_to_multiple

MIN_BASS_PITCH = 36
MIN_UPPER_PITCH = 52
MAX_UPPER_NOTES_WITH_ROOT = 4  # a larger chord leaves its root to the bass
BACKING_VELOCITY = 58


def build_backing_voicing(chord: Chord) -> list[int]:
    """Return the pitches of a bass note and a close voicing, ascending.

    The upper notes lie in one fixed octave, so consecutive chords share tones or move by step.
    """
    pitch_classes = chord.pitch_classes
    if len(pitch_classes) > MAX_UPPER_NOTES_WITH_ROOT and chord.bass == chord.root:
        pitch_classes = pitch_classes[1:]
    upper_pitches = (
        MIN_UPPER_PITCH + (pitch_class - MIN_UPPER_PITCH) % 12 for pitch_class in pitch_classes
    )
    return [MIN_BASS_PITCH + chord.bass, *sorted(upper_pitches)]


class BackingPart(Part):
    """In melody mode, plays the current chord at each change and bar line.

    A chord that the performer is playing gets a marker but no backing, as does every chord
    while the band is enabled.
    """

    tracks = ("Chords",)

    def __init__(self, state: EngineState) -> None:
        super().__init__(state)
        self._next_chord_tick: float = math.inf

    @property
    def next_tick(self) -> float:
        return self._next_chord_tick

    def send_due_messages(self, step: PlaybackStep) -> None:
        if self._next_chord_tick <= step.output_tick:
            is_on_time = self._next_chord_tick >= step.min_note_tick
            self._play_chord(int(self._next_chord_tick) if is_on_time else step.output_tick)

    def handle_start(self, tick: int) -> None:
        self._next_chord_tick = max(tick, 0)

    def handle_seek(self, tick: int, is_continuous: bool) -> None:
        self._next_chord_tick = tick

    def handle_mode_change(self, tick: int) -> None:
        if self._state.transport.is_playing:
            self._next_chord_tick = round_up_to_multiple(max(tick, 0), TICKS_PER_SIXTEENTH)

    def handle_chord_change(self, now_s: float, output_tick: int) -> None:
        if output_tick >= 0:
            self._play_chord(output_tick)

    def handle_progression_change(self, tick: int) -> None:
        next_sixteenth = round_up_to_multiple(tick, TICKS_PER_SIXTEENTH)
        self._next_chord_tick = min(self._next_chord_tick, next_sixteenth)

    def _play_chord(self, tick: int) -> None:
        state, chords, output = self._state, self._state.chords, self._state.output
        self._next_chord_tick = math.inf
        if state.presets.mode == "bass":
            return
        meter, settings = state.transport.meter, state.devices.settings
        chord, key = chords.get_chord_and_key(tick)
        if chords.source == "hands":
            output.release_tracks(self.tracks, tick)
            if chord:
                marker_tick = max(chords.live_chord_start_tick, tick - meter.beat_ticks)
                output.mark_chord(marker_tick, chord, key)
            return

        if chord is None:  # "N.C." also ends a sustained melody note
            output.release_note("Lead", tick)
        if not state.is_band_enabled:
            output.release_tracks(self.tracks, tick)
            to_port = settings.backing or chords.source == "loop"
            route = Route("Chords", settings.chord_channel - 1, to_port)
            for pitch in build_backing_voicing(chord) if chord else ():
                output.start_note(route, tick, pitch, BACKING_VELOCITY, note_id=pitch)
        output.mark_chord(tick, chord, key, chords.get_chart_symbol(tick))

        self._next_chord_tick = round_up_to_multiple(tick + 1, meter.bar_ticks)
        if chords.has_progression:
            self._next_chord_tick = min(self._next_chord_tick, chords.get_next_change_tick(tick))
