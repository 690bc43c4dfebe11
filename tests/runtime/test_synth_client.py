import pytest

from livecomp.engine.events import OutputMessage
from livecomp.midi_protocol import CLOCK_PULSE, NOTE_ON
from livecomp.runtime.ipc.messages import WorkerError
from livecomp.runtime.ipc.synth_messages import PlayMidi, SetMute, SynthReady
from livecomp.runtime.synth_client import SynthClient
from tests.runtime.fakes import FakeLauncher

NOTE = OutputMessage("Lead", (NOTE_ON, 60, 90))


@pytest.fixture
def launcher():
    return FakeLauncher()


def start_client(launcher, first_reply):
    client = SynthClient(launcher)
    client.supervise_process("auto", has_selected_output=False, now_s=0)
    assert client.is_starting
    assert launcher.processes[0].receive_messages() == [SetMute(False)]
    launcher.processes[0].send(first_reply)
    client.receive_status()
    return client


@pytest.mark.parametrize(
    ("mode", "has_selected_output", "process_count"),
    [("on", True, 1), ("auto", False, 1), ("auto", True, 0), ("off", False, 0)],
)
def test_mode_and_output_port_enable_synth(launcher, mode, has_selected_output, process_count):
    SynthClient(launcher).supervise_process(mode, has_selected_output, now_s=0)
    assert len(launcher.processes) == process_count


def test_selecting_output_port_stops_automatic_synth(launcher):
    client = start_client(launcher, SynthReady())
    client.supervise_process("auto", has_selected_output=True, now_s=1)
    assert (client.state, launcher.processes[0].is_stopped) == ("off", True)


def test_notes_are_forwarded_but_clock_is_not(launcher):
    client = start_client(launcher, SynthReady())
    client.play_messages([OutputMessage("Clock", (CLOCK_PULSE,)), NOTE], now_s=2.0)
    assert launcher.processes[0].receive_messages() == [PlayMidi(2.0, [("Lead", NOTE.message)])]


def test_replacement_of_exited_synth_stays_muted(launcher):
    client = start_client(launcher, SynthReady())
    client.toggle_mute()
    assert client.state == "muted"
    launcher.processes[0].close()
    client.receive_status()
    client.supervise_process("on", has_selected_output=False, now_s=1)
    assert launcher.processes[1].receive_messages() == [SetMute(True)]


def test_synth_that_stops_reading_is_replaced(launcher):
    client = start_client(launcher, SynthReady())
    while not client.channel.has_backlog:
        client.play_messages([NOTE] * 1000, now_s=1)
    client.supervise_process("on", has_selected_output=False, now_s=1)
    assert [process.is_stopped for process in launcher.processes] == [True, False]


def test_missing_audio_device_is_retried_only_on_request(launcher):
    client = start_client(launcher, WorkerError("no sound card"))
    launcher.processes[0].close()
    client.receive_status()
    client.supervise_process("on", has_selected_output=False, now_s=100)
    assert (client.error_message, len(launcher.processes)) == ("no sound card", 1)
    client.toggle_mute()
    client.supervise_process("on", has_selected_output=False, now_s=101)
    assert (client.error_message, len(launcher.processes)) == (None, 2)
