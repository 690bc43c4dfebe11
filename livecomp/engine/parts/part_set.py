"""The list of all parts."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from livecomp.engine.events import EngineConfig, Track
from livecomp.engine.parts.backing import BackingPart
from livecomp.engine.parts.band_parts import BassPart, CompingPart, DrumsPart
from livecomp.engine.parts.clock_sender import ClockSender
from livecomp.engine.parts.held_tone import HeldTonePart
from livecomp.engine.parts.melody import MelodyPart
from livecomp.engine.parts.metronome import Metronome
from livecomp.engine.parts.part import Part
from livecomp.engine.parts.silent_voices import SilentVoicesPart
from livecomp.engine.state import EngineState

if TYPE_CHECKING:
    from livecomp.engine.parts.voices import VoicesPart
    from livecomp.harmony.model import HarmonyModel


class PartSet:
    """Constructs the parts. Iterating yields every part, in the order in which hooks are called."""

    def __init__(
        self, state: EngineState, harmony_model: "HarmonyModel | None", config: EngineConfig
    ) -> None:
        self._state = state
        self.melody = MelodyPart(state, config.seed, config.has_melody)
        self.voices = _build_voices(state, harmony_model)
        self.clock_sender = ClockSender(state)
        self.held_tone = HeldTonePart(state)
        self.metronome = Metronome(state)
        self.band = tuple(
            part_type(state, self.melody.planner, config.seed)
            for part_type in (DrumsPart, BassPart, CompingPart)
        )
        # At equal ticks, notes are sent in this order.
        self.note_parts: tuple[Part, ...] = (
            self.melody,
            self.voices,
            BackingPart(state),
            *self.band,
            self.metronome,
        )
        self._parts: tuple[Part, ...] = (self.clock_sender, self.held_tone, *self.note_parts)

    def __iter__(self) -> Iterator[Part]:
        return iter(self._parts)

    def release_notes(self, tick: int, except_part: Part | None = None) -> None:
        """Release the notes of all parts but `except_part`. MIDI thru is not a part."""
        tracks: list[Track] = []
        for part in self._parts:
            if part is not except_part:
                tracks += part.tracks
        self._state.output.release_tracks(tracks, tick)


def _build_voices(
    state: EngineState, model: "HarmonyModel | None"
) -> "VoicesPart | SilentVoicesPart":
    if model is None:
        return SilentVoicesPart(state)
    from livecomp.engine.parts.voices import VoicesPart  # slow to import

    return VoicesPart(state, model)
