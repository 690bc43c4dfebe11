"""Test doubles for the clock, the ports and child processes.

A fake process is connected by a real socket pair, so every message is really serialized.
"""

from livecomp.config.melody import EvolutionSettings
from livecomp.engine.events import GenerationJob
from livecomp.melody.request import ChordWindow, Phrase, PhraseRequest
from livecomp.midi.port_manager import PortStatus, ScanResult
from livecomp.midi_protocol import ReceiverState
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.engine_messages import MAIN_TO_ENGINE_TYPES
from livecomp.runtime.ipc.generator_messages import EngineToGenerator
from livecomp.runtime.ipc.processes import (
    ENGINE_MODULE,
    GENERATOR_MODULE,
    SYNTH_MODULE,
    create_socket_pair,
)
from livecomp.runtime.ipc.synth_messages import EngineToSynth
from livecomp.timing.meter import COMMON_TIME

RECEIVED_TYPE_BY_MODULE = {
    ENGINE_MODULE: MAIN_TO_ENGINE_TYPES,
    GENERATOR_MODULE: EngineToGenerator,
    SYNTH_MODULE: EngineToSynth,
}
WINDOW = ChordWindow(COMMON_TIME, 1, ())
PHRASE = Phrase(0, WINDOW, ())


def build_job(job_id, model_file="model", **evolution_fields):
    evolution = EvolutionSettings(**evolution_fields)
    return GenerationJob(job_id, model_file, evolution, PhraseRequest(job_id, WINDOW))


def filter_by_type(messages, message_type):
    return [message for message in messages if isinstance(message, message_type)]


class FakeEndpoint:
    """The test's end of a channel. `connection` is the end for the code under test."""

    def __init__(self, received_type):
        self.connection, self._test_connection = create_socket_pair()
        self._channel = MessageChannel(self._test_connection, received_type)

    def send(self, *messages):
        self._channel.send(*messages)

    def receive_messages(self):
        messages = []
        while batch := self._channel.receive_messages():
            messages += batch
        return messages

    def wait_for_messages(self):
        return self._channel.receive_messages(timeout_s=10)

    def close(self):
        """Simulate the exit of the process at this end."""
        self._test_connection.close()


class FakeProcess(FakeEndpoint):
    """A `Process` whose side of the conversation the test plays."""

    def __init__(self, module):
        super().__init__(RECEIVED_TYPE_BY_MODULE[module])
        self.is_stopped = False

    def kill_immediately(self):
        self.connection.close()
        self.is_stopped = True

    def stop_gracefully(self, timeout_s):
        self.kill_immediately()
        return -9


class FakeLauncher:
    """A `ProcessLauncher` that keeps the processes that it has launched."""

    def __init__(self):
        self.processes = []

    def __call__(self, module):
        self.processes.append(FakeProcess(module))
        return self.processes[-1]


class FakePortManager:
    """One input and one output. Tests append to `input_messages` and read `sent_messages`."""

    def __init__(self, get_time_s):
        self.input_messages = []
        self.sent_messages = []
        self.orphaned_releases = None
        self.selected_settings = None
        self.next_scan_result = ScanResult((), False)
        self.port_status = PortStatus(("keys",), ("synth",), ("keys",), "synth")
        self.has_selected_output = True
        self.is_closed = False
        self._get_time_s = get_time_s
        self._receiver_state = ReceiverState()

    @property
    def pending_releases(self):
        return self._receiver_state.get_release_messages()

    def resolve_port_names(self, settings, field_names):
        return settings

    def select_ports(self, settings):
        self.selected_settings = settings

    def scan_ports(self):
        result, self.next_scan_result = self.next_scan_result, ScanResult((), False)
        return result

    def read_messages(self):
        messages, self.input_messages = self.input_messages, []
        return [(self._get_time_s(), message) for message in messages]

    def send_message(self, message):
        self.sent_messages.append((self._get_time_s(), message))
        self._receiver_state.track_message(message)

    def release_all_notes(self):
        for message in sorted(self.pending_releases):
            self.send_message(message)

    def reconnect_peers(self, peers):
        self.reconnected_peers = peers

    def release_orphaned_notes(self, releases):
        self.orphaned_releases = releases

    def close(self):
        self.is_closed = True
