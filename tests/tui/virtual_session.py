"""A session with a real engine on a simulated clock."""

from harness.engine_driver import StubGenerator
from livecomp.engine.events import EngineConfig, Notification
from livecomp.midi_protocol import MESSAGE_TYPE_MASK, NOTE_ON
from livecomp.offline.virtual_runner import VirtualRunner
from livecomp.runtime.status import SessionStatus
from livecomp.storage.presets import PresetLibrary


class VirtualSession:
    """A session that runs the engine in a `VirtualRunner`."""

    def __init__(self, bpm=120):
        library = PresetLibrary("pop")
        self._preset_entries = library.entries
        config = EngineConfig(library.get_requested_entry(), library.entries, bpm=bpm)
        self.runner = VirtualRunner(config, phrase_source=StubGenerator())
        self.on_change = None
        self.commands = []
        self.run_for(0)

    def send(self, command):
        self.runner.execute_command(command)
        self.commands.append(command)
        self.run_for(0.01)

    def run_for(self, duration_s):
        self.runner.run_for(duration_s)
        self.status = SessionStatus(
            self.runner.engine.get_snapshot(self.runner.now_s),
            is_ready=True,
            preset_entries=self._preset_entries,
            notifications=tuple(enumerate(event.text for event in self.get_events(Notification))),
        )

    def get_events(self, event_type):
        return [event for event in self.runner.events if isinstance(event, event_type)]

    def drain_melody_note_ons(self):
        """Return the Lead track's note-ons since the previous call."""
        messages = [sent.message for _, sent in self.runner.sent_messages if sent.track == "Lead"]
        self.runner.sent_messages.clear()
        return [data for data in messages if data[0] & MESSAGE_TYPE_MASK == NOTE_ON and data[2]]
