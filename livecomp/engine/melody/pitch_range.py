"""The pitches that the melody may use."""

from typing import NamedTuple

from livecomp.config.preset import Preset
from livecomp.engine.parts.backing import MIN_UPPER_PITCH
from livecomp.engine.preset_state import PresetSelection
from livecomp.engine.state import EngineState

MIN_PITCH_ABOVE_BACKING = MIN_UPPER_PITCH + 12
MAX_ACCOMPANIMENT_PITCH = 79  # staying above higher chords would leave no usable range
SEMITONES_PER_REGISTER_UNIT = 24


class PitchRange(NamedTuple):
    """MIDI pitches before transposition, inclusive. It spans every pitch class."""

    min_pitch: int
    max_pitch: int

    def fold_pitch(self, pitch: int) -> int:
        """Move `pitch` into the range by the fewest octaves."""
        if pitch < self.min_pitch:
            return self.min_pitch + (pitch - self.min_pitch) % 12
        if pitch > self.max_pitch:
            return self.max_pitch - (self.max_pitch - pitch) % 12
        return pitch


def get_pitch_limits(state: EngineState, preset: Preset) -> PitchRange:
    """Return the range that keeps every sounding note within the limits of `preset`."""
    min_pitch, max_pitch = preset.pitch_limits
    return PitchRange(
        min_pitch - state.output.transposition, max_pitch - state.output.transposition
    )


def get_target_range(
    state: EngineState, selection: PresetSelection, min_performer_pitch: int
) -> PitchRange:
    """Return the range for new notes: within the limits, above the accompaniment.

    A preset's own `lowest` replaces the backing's bound, and a low register knob lowers it.
    """
    preset = selection.entry.preset
    limits = get_pitch_limits(state, preset)
    min_pitch = min(min_performer_pitch, MAX_ACCOMPANIMENT_PITCH)
    if preset.lowest is None and state.chords.source != "hands":
        knob_shift = SEMITONES_PER_REGISTER_UNIT * min(0.0, selection.knobs.register - 0.5)
        min_pitch = max(min_pitch, MIN_PITCH_ABOVE_BACKING + round(knob_shift))
    min_pitch = max(limits.min_pitch, min(min_pitch, limits.max_pitch - 12))
    return PitchRange(min_pitch, limits.max_pitch)
