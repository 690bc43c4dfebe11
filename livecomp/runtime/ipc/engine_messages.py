"""The messages between the main process and the engine process."""

from pathlib import Path
from typing import Any, NamedTuple, Union

from livecomp.config.device_settings import DeviceSettings
from livecomp.config.preset import Preset
from livecomp.engine.commands.base import Command
from livecomp.engine.commands.registry import iter_command_types
from livecomp.engine.commands.types import (
    ExportPhrase,
    RenamePhrase,
    ResetRatings,
    SaveLastBars,
    SaveLeadSheet,
    SaveTake,
    UndoRating,
)
from livecomp.engine.events import (
    CaptureEvent,
    EngineConfig,
    MappingsChanged,
    Notification,
    PhraseKept,
    RatingAdded,
    Track,
)
from livecomp.engine.resume_state import ResumeState
from livecomp.engine.snapshot import Snapshot
from livecomp.midi.port_manager import PortStatus
from livecomp.midi.port_names import PortKey
from livecomp.midi_protocol import ReleaseMessage
from livecomp.runtime.ipc.messages import GeneratorCrash, Message, ReloadModel, WorkerError
from livecomp.runtime.status import SynthMode, SynthState
from livecomp.timing.meter import Meter
from livecomp.timing.tempo import Tempo

MAX_BACKED_UP_BARS = 128  # of the form memory; decoding more would prolong a restart


class RecordingPaths(NamedTuple):
    """What the engine process needs to write the `--record` file if the main process dies."""

    journal_path: Path
    record_path: Path


class StartEngine(Message, frozen=True):
    """Build an engine and run it. It is sent again after each crash."""

    config: EngineConfig
    api: str | None = None
    synth_mode: SynthMode = "auto"
    required_ports: tuple[str, ...] = ()  # `DeviceSettings` fields whose ports must exist
    has_ui: bool = True  # a UI needs more frequent snapshots
    recording_paths: RecordingPaths | None = None
    resume_state: ResumeState | None = None  # None until an engine has run
    is_muted: bool = False
    orphaned_releases: frozenset[ReleaseMessage] = frozenset()  # of a killed engine process
    orphaned_peers: tuple[PortKey, ...] = ()  # the ports connected to its virtual ports
    tune_bars: tuple[bytes, ...] = ()  # from the earlier engines' `TuneMemoryUpdate`s


class ShutdownRequest(Message, frozen=True):
    """Release all notes and exit."""


class ShutdownComplete(Message, frozen=True):
    """All notes are released, after a `ShutdownRequest` or a signal."""


class SnapshotUpdate(Message, frozen=True):
    """The engine's state for display."""

    snapshot: Snapshot


class EngineCheckpoint(Message, frozen=True):
    """The engine's state for persistence and for a restart. It is sent whenever it changes.

    A change of only the song clock is sent as a `Heartbeat`, which is much smaller.
    """

    resume_state: ResumeState
    device_settings: DeviceSettings


class Heartbeat(Message, frozen=True):
    """The engine is responsive. `song_clock` supersedes that of the last checkpoint."""

    song_clock: Tempo


class TuneMemoryUpdate(Message, frozen=True):
    """Encoded `PlayedBar`s that follow, or replace, those of the earlier updates."""

    bars: tuple[bytes, ...]
    replaces_all: bool


class DeviceStatus(Message, frozen=True):
    """The state of the ports and the synth. The first one means that the engine has started."""

    ports: PortStatus
    synth_state: SynthState
    synth_error: str | None


class MidiDriverCall(Message, frozen=True):
    """Brackets the calls that open the ports at start-up, which a faulty driver may never end."""

    is_running: bool


class PendingReleases(Message, frozen=True):
    """The MIDI messages that would silence the output port now."""

    messages: frozenset[ReleaseMessage]


class CaptureMessage(Message, frozen=True, omit_defaults=True):
    """A `CaptureEvent` in transit. MessagePack cannot tell a `Meter` from a MIDI message."""

    tick: int
    track: Track | None
    payload: tuple[int, ...] | float | str
    is_meter: bool = False

    @classmethod
    def from_event(cls, event: CaptureEvent) -> "CaptureMessage":
        return cls(int(event.tick), event.track, event.payload, isinstance(event.payload, Meter))

    def to_event(self) -> CaptureEvent:
        if self.is_meter and isinstance(self.payload, tuple):
            return CaptureEvent(self.tick, self.track, Meter(*self.payload))
        return CaptureEvent(self.tick, self.track, self.payload)


class StorePreset(Message, frozen=True):
    """Save `preset`, the engine's current settings, as `name` or under a generated name."""

    name: str | None
    preset: Preset


class EngineCrash(Message, frozen=True):
    """The engine raised an unexpected exception. Its process waits for a new `StartEngine`."""

    traceback: str


MainToEngine = StartEngine | ShutdownRequest | ReloadModel | Command
# The same union for the decoder, which needs each concrete command class.
MAIN_TO_ENGINE_TYPES: Any = Union[StartEngine, ShutdownRequest, ReloadModel, *iter_command_types()]

# A MIDI mapping can trigger `UndoRating` and `ResetRatings`, so the engine sends them too.
StorageRequest = RatingAdded | MappingsChanged | StorePreset | UndoRating | ResetRatings
EngineToMain = (
    SnapshotUpdate
    | EngineCheckpoint
    | Heartbeat
    | TuneMemoryUpdate
    | DeviceStatus
    | MidiDriverCall
    | PendingReleases
    | CaptureMessage
    | SaveLastBars
    | SaveTake
    | SaveLeadSheet
    | PhraseKept
    | RenamePhrase
    | ExportPhrase
    | StorageRequest
    | Notification
    | WorkerError
    | EngineCrash
    | GeneratorCrash
    | ShutdownComplete
)
