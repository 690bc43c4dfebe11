"""The engine's configuration, its output messages and the events that it emits."""

from typing import Literal, NamedTuple

from msgspec import Struct

from livecomp.config.band import BandStyle
from livecomp.config.device_settings import DeviceSettings
from livecomp.config.melody import EvolutionSettings
from livecomp.config.midi_mapping import MidiMapping
from livecomp.config.preset import Mode, PresetEntry
from livecomp.engine.commands.base import RuntimeCommand
from livecomp.engine.melody.kept_phrase import KeptPhrase
from livecomp.melody.request import PhraseRequest, Rating
from livecomp.theory.chart.model import Chart
from livecomp.theory.key import Key
from livecomp.timing.meter import COMMON_TIME, Meter

REVISION_GENERATION_DIVISOR = 4  # a new phrase's generation count over that of a revision

# `Keys` and `Pads` are the performer's input.
# `Chords` is the backing of a chart, a loop or a latched chord, or the band's comping.
# `Notation` is only captured. Its payload is a section label, or for the `Lead` note at the same
# tick, the ticks by which it is later than written and its written length.
Track = Literal[
    "Lead", "Chords", "Soprano", "Alto", "Tenor", "Keys", "Pads", "Click", "Clock", "Notation",
    "Bass", "Drums",
]  # fmt: skip

# A MIDI message, a tempo in BPM, a meter or a chord symbol.
CapturePayload = tuple[int, ...] | float | Meter | str

# Markers around MIDI events that are captured before their beats are known, so that a crash does
# not lose them. The second marker discards them, because they follow again at their final ticks.
PROVISIONAL_START_MARKER, PROVISIONAL_END_MARKER = "<provisional>", "</provisional>"


class EngineConfig(NamedTuple):
    """The initial state of an engine.

    If `mode` or `bpm` is None, the preset supplies it. If `key` is None, the key is estimated.
    """

    preset_entry: PresetEntry
    library: tuple[PresetEntry, ...] = ()
    device_settings: DeviceSettings = DeviceSettings()
    mappings: tuple[MidiMapping, ...] = ()
    mode: Mode | None = None
    bpm: float | None = None
    meter: Meter = COMMON_TIME
    key: Key | None = None
    chart: Chart | None = None
    seed: int = 0
    follow: bool | None = None  # None follows unless there is a `bpm`, a click, a chart or a loop
    is_meter_explicit: bool = False  # otherwise the beat tracker may replace `meter`
    band_styles: dict[str, BandStyle] | None = None  # the bundled ones; `build_engine` loads them
    has_voices: bool = True  # otherwise no harmony model is loaded, and bass mode is silent
    has_melody: bool = True  # otherwise no chord is predicted, and melody mode is silent


class OutputMessage(NamedTuple):
    """A MIDI message to send now: always to the built-in synth, and to the port if `to_port`."""

    track: Track
    message: tuple[int, ...]
    to_port: bool = True


class GenerationJob(NamedTuple):
    """A request for the phrase generator. Pass `job_id` to `Engine.accept_phrase`."""

    job_id: int
    model_file: str
    evolution: EvolutionSettings
    request: PhraseRequest
    is_revision: bool = False  # adapts an evolved phrase to other chords or knobs, or varies it

    @property
    def generation_count(self) -> int:
        """The number of generations that the job needs."""
        return self.scale_generations(self.evolution.generations)

    def scale_generations(self, full_count: int) -> int:
        """Return the job's generation count if a new phrase gets `full_count`."""
        return -(-full_count // REVISION_GENERATION_DIVISOR) if self.is_revision else full_count


class GenerationJobList(Struct, frozen=True, tag=True):
    """Event: all current jobs, most urgent first. The list replaces every earlier list."""

    jobs: tuple[GenerationJob, ...]


class RatingAdded(Struct, frozen=True, tag=True):
    """Event: store `rating` with the ratings of `model_file`."""

    model_file: str
    rating: Rating


class PhraseKept(Struct, frozen=True, tag=True):
    """Event: store `phrase` under a new name."""

    phrase: KeptPhrase


class CaptureEvent(NamedTuple):
    """Event: add `payload` to the take. `track` is None unless the payload is a MIDI message.

    `tick` is a capture tick (see `CaptureTimeline`). It can precede the previous event's tick by
    up to two bars, because chords and external tempos are recognized with a delay.
    """

    tick: int
    track: Track | None
    payload: CapturePayload


class Notification(Struct, frozen=True, tag=True):
    """Event: show `text` to the user."""

    text: str


class MappingsChanged(Struct, frozen=True, tag=True):
    """Event: a MIDI mapping was learned or removed. `mappings` is the complete new set."""

    mappings: tuple[MidiMapping, ...]


class DeviceSettingsChanged(Struct, frozen=True, tag=True):
    """Event: a command updated the device settings to `settings`."""

    settings: DeviceSettings


EngineEvent = (
    GenerationJobList
    | RatingAdded
    | PhraseKept
    | CaptureEvent
    | Notification
    | MappingsChanged
    | DeviceSettingsChanged
    | RuntimeCommand
)


class EventQueue:
    """Collects events, in order, until the runner drains them."""

    def __init__(self) -> None:
        self._events: list[EngineEvent] = []

    def emit_event(self, event: EngineEvent) -> None:
        self._events.append(event)

    def notify_user(self, text: str) -> None:
        self._events.append(Notification(text))

    def drain_events(self) -> list[EngineEvent]:
        events, self._events = self._events, []
        return events
