"""The state that the parts, the input routing and the command handlers share."""

from livecomp.engine.chord_timeline import ChordTimeline
from livecomp.engine.device_state import DeviceState
from livecomp.engine.events import EngineConfig, EventQueue
from livecomp.engine.input.input_state import InputState
from livecomp.engine.output.capture_timeline import CaptureTimeline
from livecomp.engine.output.midi_output import MidiOutput
from livecomp.engine.preset_state import PresetState
from livecomp.engine.progression import DEMO_CHART_TEXT
from livecomp.engine.song_form import SongForm
from livecomp.engine.transport import Transport
from livecomp.prediction.models import ChordModels
from livecomp.prediction.predictor import ChordPredictor
from livecomp.recognition.recognizer import ChordRecognizer


class EngineState:
    """One owner for each shared fact.

    Any component may read an owner's public attributes, but changes them only through its methods.
    """

    def __init__(self, config: EngineConfig, chord_models: ChordModels) -> None:
        bpm = config.bpm or config.preset_entry.preset.tempo
        self.events = EventQueue()
        self.devices = DeviceState(config.device_settings)
        self.presets = PresetState(config)
        self.transport = Transport(
            self.devices, config.meter, bpm, is_tempo_explicit=config.bpm is not None
        )
        self.transport.set_following(config.follow, config.bpm is not None)
        self.transport.set_meter_explicit(config.is_meter_explicit)
        self.chords = ChordTimeline(
            self.transport, self.presets, ChordPredictor(chord_models, config.meter)
        )
        self.input = InputState()
        self.form = SongForm(self.transport, self.presets, self.chords, self.input)
        self.recognizer = ChordRecognizer(chord_models.classifier, config.meter)
        self.capture = CaptureTimeline(self.transport, self.events)
        self.output = MidiOutput(self.capture)

    @property
    def is_demo(self) -> bool:
        return self.chords.progression.text == DEMO_CHART_TEXT

    @property
    def is_band_enabled(self) -> bool:
        band = self.devices.settings.band
        return self.is_demo if band is None else band
