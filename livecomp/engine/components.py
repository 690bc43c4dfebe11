"""Constructs the objects that make up an engine."""

from typing import TYPE_CHECKING

from livecomp.beat.model import BeatModel
from livecomp.engine.events import EngineConfig
from livecomp.engine.following.performer_follower import PerformerFollower
from livecomp.engine.input.midi_mapper import MidiMapper
from livecomp.engine.input.midi_receiver import MidiReceiver
from livecomp.engine.input.note_router import NoteRouter
from livecomp.engine.section_switcher import SectionSwitcher
from livecomp.engine.sequencer import Sequencer
from livecomp.engine.state import EngineState
from livecomp.engine.tap_tempo import TapTempoEstimator
from livecomp.prediction.models import ChordModels

if TYPE_CHECKING:
    from livecomp.harmony.model import HarmonyModel


class EngineComponents:
    """Everything that command handlers, snapshots and resume states operate on."""

    def __init__(
        self,
        config: EngineConfig,
        chord_models: ChordModels,
        harmony_model: "HarmonyModel | None",
        beat_model: BeatModel,
    ) -> None:
        self.state = EngineState(config, chord_models)
        self.sequencer = Sequencer(self.state, harmony_model, config)
        self.follower = PerformerFollower(self.state, self.sequencer, beat_model)
        self.sections = SectionSwitcher(self.state, self.sequencer)
        self.note_router = NoteRouter(self.state, self.sequencer, self.follower)
        self.midi_mapper = MidiMapper(self.state, config.mappings)
        self.midi_receiver = MidiReceiver(
            self.state, self.sequencer, self.note_router, self.midi_mapper
        )
        self.tap_tempo = TapTempoEstimator()
