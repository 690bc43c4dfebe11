"""The melody while there is no tempo: one chord tone, held for as long as the performer plays."""

import math

from livecomp.engine.melody.fallback import DEFAULT_PITCH
from livecomp.engine.melody.pitch_correction import (
    choose_closing_pitch,
    raise_to_mask,
    snap_to_mask,
)
from livecomp.engine.melody.pitch_range import get_target_range
from livecomp.engine.output.midi_output import Route
from livecomp.engine.parts.part import Part
from livecomp.engine.state import EngineState

HELD_VELOCITY = 64
# The tracker may start the melody on the same chord, and a rolled chord may be renamed meanwhile.
CHANGE_DELAY_S = 0.08
LIFT_TIMEOUT_S = 1.0  # the tone ends this long after the performer's last note


class HeldTonePart(Part):
    """Sounds on the melody's track while the engine listens for a tempo or waits at a fermata."""

    def __init__(self, state: EngineState) -> None:
        super().__init__(state)
        self._pitch: int | None = None  # of the latest tone, until playback starts or stops
        self._change_deadline_s = math.inf

    @property
    def next_deadline_s(self) -> float:
        return min(self._change_deadline_s, self._release_deadline_s)

    @property
    def _release_deadline_s(self) -> float:
        lift_s = self._state.input.lift_s
        if self._pitch is None or lift_s is None or not self._state.output.is_sounding("Lead"):
            return math.inf
        return lift_s + LIFT_TIMEOUT_S

    def follow_chord(self, now_s: float) -> None:
        """Soon move to a tone of the live chord, unless the sounding tone is one above it.

        A piece's first tone sounds at once, unless a count-in tempo is about to start the melody.
        """
        is_first_tone = self._pitch is None and not self._state.transport.is_tempo_explicit
        delay_s = 0.0 if is_first_tone else CHANGE_DELAY_S
        self._change_deadline_s = min(self._change_deadline_s, now_s + delay_s)

    def hold_melody_note(self, pitch: int) -> None:
        """Take over the melody's sounding note, which has `pitch`."""
        self._pitch = pitch

    def reset_tone(self) -> None:
        """Stop controlling the melody's track. A sounding note is left to the caller."""
        self._pitch, self._change_deadline_s = None, math.inf

    def release_due_notes(self, now_s: float) -> None:
        if now_s >= self._change_deadline_s:
            self._change_deadline_s = math.inf
            self._play_chord_tone(self._state.transport.get_nearest_tick(now_s))
        if now_s >= self._release_deadline_s:
            self._state.output.release_note("Lead", self._state.transport.get_nearest_tick(now_s))

    def handle_start(self, tick: int) -> None:
        self.reset_tone()

    def handle_stop(self) -> None:
        self.reset_tone()

    def _play_chord_tone(self, tick: int) -> None:
        state, chord = self._state, self._state.chords.live_chord
        if chord is None or state.presets.mode == "bass" or not state.transport.is_listening:
            return
        if self._pitch is None:
            pitch = choose_closing_pitch(DEFAULT_PITCH, chord)
        else:
            pitch = snap_to_mask(self._pitch, chord.mask)
        pitch_range = get_target_range(state, state.presets.active, state.input.min_clear_pitch)
        pitch = pitch_range.fold_pitch(raise_to_mask(max(pitch, pitch_range.min_pitch), chord.mask))
        if pitch != self._pitch or not state.output.is_sounding("Lead"):
            self._pitch = pitch
            velocity = round(HELD_VELOCITY * state.input.velocity_scale)
            route = Route("Lead", state.devices.output_channel)
            state.output.start_note(route, tick, pitch, velocity)
