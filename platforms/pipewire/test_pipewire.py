"""The unmodified program on PipeWire's JACK interface. `platforms/pipewire/run` runs this."""

import re
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness.app_process import ENGINE_MODULE, LIVECOMP_COMMAND, AppProcess
from harness.jack import MidiRecorder, MidiSender
from harness.waiting import wait_until
from livecomp.midi.ports import load_binding

CONFIGURATION_PATH = Path(__file__).with_name("server.conf")
CHART_FLAGS = ("--chart", "C", "--tempo", "240", "--sound", "off")
MAX_QUANTUM_FRAMES = 256


class PipeWireServer:
    """A server whose socket is in PIPEWIRE_RUNTIME_DIR."""

    def start_process(self):
        self._process = subprocess.Popen(["pipewire", "-c", CONFIGURATION_PATH])
        wait_until(lambda: not run_command("pw-cli", "info", "0").returncode, "the server")

    def stop_process(self):
        self._process.terminate()
        self._process.wait()


@pytest.fixture(autouse=True)
def server(monkeypatch):
    load_binding()  # the test's own clients then leave the quantum to livecomp
    monkeypatch.delenv("PIPEWIRE_LATENCY")
    monkeypatch.delenv("PIPEWIRE_REMOTE", raising=False)
    with tempfile.TemporaryDirectory() as directory:  # a socket's path must be short
        monkeypatch.setenv("PIPEWIRE_RUNTIME_DIR", directory)
        server = PipeWireServer()
        server.start_process()
        yield server
        server.stop_process()


def run_command(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=120)


def run_livecomp(command):
    return run_command(*LIVECOMP_COMMAND, command, "--api", "jack").stdout


def test_ports_and_doctor_see_other_clients_and_measure_latency():
    with MidiSender(), MidiRecorder():
        listing, report = run_livecomp("ports"), run_livecomp("doctor")
    assert listing.index("keys:midi") < listing.index("Outputs") < listing.index("synth:midi")
    latency = re.search(r"A message takes [\d.]+ ms", report)
    assert latency, report
    print(latency[0])


def test_chord_is_answered_at_a_small_quantum_and_notes_are_released():
    flags = ("--out", "synth", "--no-follow")  # one chord gives no tempo to follow
    with MidiSender() as keyboard, MidiRecorder() as synth, AppProcess(*flags) as app:
        app.wait_for_text("Ready")
        wait_until(lambda: "|->" in run_command("pw-link", "-l", "keys").stdout, "the link")
        keyboard.hold_keys([48, 52, 55])
        synth.wait_for_notes(3)
        assert int(run_command("jack_bufsize").stdout.split()[-1]) <= MAX_QUANTUM_FRAMES
        app.process.terminate()
        assert app.wait_for_exit() == 0
        synth.wait_for_sounding_count(0)


def test_synth_that_returns_between_two_scans_is_reconnected():
    with MidiRecorder() as synth, AppProcess(*CHART_FLAGS, "--out", "synth") as app:
        synth.wait_for_notes(4)
        engine = app.find_child(ENGINE_MODULE)
        engine.suspend()
        synth.close()
        with MidiRecorder() as restarted_synth:
            engine.resume()
            restarted_synth.wait_for_notes(2)


def test_playback_resumes_in_the_same_engine_after_a_server_restart(server):
    with AppProcess(*CHART_FLAGS) as app:
        app.wait_for_text("Ready")
        engine = app.find_child(ENGINE_MODULE)
        server.stop_process()
        app.wait_for_text("server has stopped")
        server.start_process()
        with MidiRecorder(connect_to="livecomp-out:") as synth:
            synth.wait_for_notes(2)
        assert app.find_child(ENGINE_MODULE) == engine
        app.process.terminate()
        assert app.wait_for_exit() == 0
