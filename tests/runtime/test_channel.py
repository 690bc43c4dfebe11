import os
import socket
import sys
from pathlib import Path

import numpy as np
import pytest

from harness.engine_fuzzer import run_random_session
from livecomp.config.device_settings import DeviceSettings
from livecomp.engine.commands.registry import ACTIONS, build_command
from livecomp.engine.commands.types import ReplacePresetLibrary, SetChart, UpdateDeviceSettings
from livecomp.engine.events import (
    CaptureEvent,
    EngineConfig,
    MappingsChanged,
    Notification,
    RatingAdded,
)
from livecomp.engine.snapshot import RollNote, Snapshot
from livecomp.midi_protocol import CLOCK_PULSE, NOTE_OFF, NOTE_ON, PROGRAM_CHANGE
from livecomp.runtime.ipc import channel as channel_module
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.engine_messages import (
    MAIN_TO_ENGINE_TYPES,
    CaptureMessage,
    EngineCheckpoint,
    EngineToMain,
    RecordingPaths,
    SnapshotUpdate,
    StartEngine,
    StorePreset,
)
from livecomp.storage.presets import PresetLibrary
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.key import C_MAJOR
from livecomp.timing.meter import Meter

CHART = parse_chart("|: Dm7 G7/B | N.C. | Cmaj7 . . A7b9 :|")


def open_channel_pair(received_type):
    connections = socket.socketpair()
    for connection in connections:
        for option in (socket.SO_SNDBUF, socket.SO_RCVBUF):  # TCP's could grow to megabytes
            connection.setsockopt(socket.SOL_SOCKET, option, 1 << 16)
    return [MessageChannel(connection, received_type) for connection in connections]


def transfer_message(message, received_type):
    sender, receiver = open_channel_pair(received_type)
    sender.send(message)
    while not (received := receiver.receive_messages(timeout_s=1)):
        sender.flush()
    return received[0]


def test_send_buffers_without_blocking_when_peer_does_not_read():
    sender, receiver = open_channel_pair(int | bytes)
    for number in range(300):
        sender.send(number, bytes(10_000))
    assert sender.has_backlog
    received = []
    while len(received) < 600:
        sender.flush()
        received += receiver.receive_messages(timeout_s=1)
    assert received[::2] == list(range(300))


def test_messages_are_dropped_above_backlog_limit(monkeypatch):
    monkeypatch.setattr(channel_module, "MAX_BACKLOG_BYTES", 100_000)
    sender, receiver = open_channel_pair(bytes)
    for _ in range(1000):
        sender.send(bytes(10_000))
    received = []
    while sender.has_backlog:
        sender.flush()
        received += receiver.receive_messages()
    assert len(received) < 500


def test_pending_messages_are_received_before_channel_reports_closed():
    sender_connection, receiver_connection = socket.socketpair()
    receiver = MessageChannel(receiver_connection, str)
    MessageChannel(sender_connection, str).send("last")
    sender_connection.close()
    assert (receiver.receive_messages(timeout_s=1), receiver.is_closed) == (["last"], False)
    assert (receiver.receive_messages(timeout_s=1), receiver.is_closed) == ([], True)


def test_sending_to_closed_peer_discards_message():
    connection, peer_connection = socket.socketpair()
    peer_connection.close()
    channel = MessageChannel(connection, str)
    for _ in range(2):
        channel.send("too late")
    assert not channel.has_backlog


def test_numpy_scalars_arrive_as_plain_numbers():
    snapshot = Snapshot(tick=np.int64(7), roll_notes=(RollNote(0, 1, np.int8(60), "played", True),))
    received = transfer_message(SnapshotUpdate(snapshot), EngineToMain).snapshot
    assert received == snapshot
    assert type(received.roll_notes[0].pitch) is int


@pytest.mark.parametrize("name", ACTIONS)
def test_every_action_survives_transfer(name):
    spec = ACTIONS[name]
    command = build_command(name, (spec.values or spec.value_range or (None,))[0])
    assert transfer_message(command, MAIN_TO_ENGINE_TYPES) == command


def test_commands_with_nested_values_survive_transfer():
    for command in (
        SetChart(CHART),
        ReplacePresetLibrary(PresetLibrary().entries),
        UpdateDeviceSettings({"in_port": "1", "split": None, "thru": True, "offset_ms": -2.5}),
    ):
        assert transfer_message(command, MAIN_TO_ENGINE_TYPES) == command


def test_start_request_survives_transfer_with_path_that_is_not_utf8():
    entries = PresetLibrary().entries
    name = "take.mid" if sys.platform == "win32" else os.fsdecode(b"caf\xe9.mid")
    request = StartEngine(
        EngineConfig(entries[0], entries, DeviceSettings(split=60), key=C_MAJOR, chart=CHART),
        recording_paths=RecordingPaths(Path("run.journal"), Path(name)),
        orphaned_releases=frozenset({(NOTE_OFF, 60, 0)}),
    )
    assert transfer_message(request, MAIN_TO_ENGINE_TYPES) == request


@pytest.mark.parametrize(
    "payload", [(NOTE_ON, 60, 90), (PROGRAM_CHANGE, 4), (CLOCK_PULSE,), Meter(3, 4), 96.0, "7"]
)
def test_capture_event_keeps_its_payload_type(payload):
    event = CaptureEvent(480, None, payload)
    received = transfer_message(CaptureMessage.from_event(event), EngineToMain).to_event()
    assert (received, type(received.payload)) == (event, type(payload))


@pytest.mark.parametrize("seed", range(5))
def test_state_and_events_of_random_session_survive_transfer(seed):
    """The decoder validates, so a value outside its declared type would end a live session."""
    messages = []

    def collect_state(driver):
        engine = driver.engine
        messages.append(SnapshotUpdate(driver.snapshot))
        messages.append(StorePreset(None, engine.get_current_preset()))
        resume_state = engine.get_resume_state(driver.now_s)
        messages.append(EngineCheckpoint(resume_state, engine.device_settings))

    for event in run_random_session(seed, on_step=collect_state).events:
        if isinstance(event, CaptureEvent):
            messages.append(CaptureMessage.from_event(event))
        elif isinstance(event, MappingsChanged | Notification | RatingAdded):
            messages.append(event)
    assert transfer_message(messages, list[EngineToMain]) == messages
