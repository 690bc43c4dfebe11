"""The unmodified program on the ALSA sequencer. `platforms/alsa/run` runs this in its guest.

Start-up is slow in an emulator, so the tests of `play` share one session.
"""

import contextlib
import importlib
import subprocess
import time

import numpy as np
import pytest

from harness.app_process import ENGINE_MODULE, LIVECOMP_COMMAND, AppProcess
from harness.waiting import wait_until
from livecomp.midi.port_manager import PortManager
from livecomp.midi_protocol import MESSAGE_TYPE_MASK, NOTE_ON
from platforms.alsa.usb_keyboard import PRODUCT_NAME, UsbKeyboard

START_TIMEOUT_S = 300
C_MAJOR = [48, 52, 55]
# The guest's first read of a host file is slow, so these are read before any timeout starts.
CACHED_MODULES = (
    "livecomp.runtime.engine_host",
    "livecomp.runtime.generator_process",
    "livecomp.runtime.session",
    "livecomp.runtime.synth_process",
    "miniaudio",
)
RECORD_COMMAND = "arecord -q -D plughw:7,1 -f S16_LE -c 1 -r 48000 -d 1 -t raw"


class Receiver:
    """The notes that the piano has been sent."""

    def __init__(self, keyboard):
        self._keyboard = keyboard
        self._note_on_count = 0
        self._sounding_notes = set()

    def get_note_on_count(self):
        for status, *data in self._keyboard.read_messages():
            if status & MESSAGE_TYPE_MASK == NOTE_ON and data[1]:
                self._note_on_count += 1
                self._sounding_notes.add(data[0])
            elif status & MESSAGE_TYPE_MASK <= NOTE_ON:
                self._sounding_notes.discard(data[0])
        return self._note_on_count

    def get_sounding_notes(self):
        self.get_note_on_count()
        return self._sounding_notes

    def wait_for_notes(self, count):
        expected_count = self.get_note_on_count() + count
        wait_until(lambda: self.get_note_on_count() >= expected_count, f"{count} note-ons")


@pytest.fixture(scope="module")
def keyboard():
    return UsbKeyboard()


@pytest.fixture(scope="module")
def receiver(keyboard):
    return Receiver(keyboard)


@pytest.fixture(scope="class")
def app(keyboard):
    for module in CACHED_MODULES:
        importlib.import_module(module)
    flags = ("--out", PRODUCT_NAME, "--sound", "on", "--tempo", "160", "--seed", "1")
    with AppProcess(*flags, "--rest-on-lift", api="alsa") as app:
        wait_until(lambda: app.output_text, "the first line", START_TIMEOUT_S)
        app.wait_for_text("Ready")
        yield app
        print(app.output_text)


def run_command(*command):
    return subprocess.run(command, capture_output=True, check=True).stdout


def assert_chord_is_answered_and_released(keyboard, receiver):
    keyboard.press_keys(C_MAJOR)
    receiver.wait_for_notes(3)
    keyboard.press_keys(C_MAJOR, velocity=0)
    wait_until(lambda: not receiver.get_sounding_notes(), "every note-off", timeout_s=10)


class TestPlay:
    """The steps of one session, in order."""

    def test_keyboard_is_connected_by_default(self, app, keyboard, receiver):
        assert f"In: livecomp, {PRODUCT_NAME}" in app.output_text
        assert_chord_is_answered_and_released(keyboard, receiver)

    def test_input_clients_have_distinct_names(self, app):
        listing = run_command("aconnect", "-l").decode()
        assert listing.count("'livecomp-in'") == listing.count("'livecomp-in-2'") == 1

    def test_synth_plays_notes_on_the_card_that_has_audio(self, app, keyboard, receiver):
        keyboard.press_keys(C_MAJOR)
        receiver.wait_for_notes(1)
        samples = np.frombuffer(run_command(*RECORD_COMMAND.split()), np.int16) / 2**15
        keyboard.press_keys(C_MAJOR, velocity=0)
        assert np.sqrt(np.mean(samples**2)) > 0.005
        peak_hz = np.abs(np.fft.rfft(samples)).argmax()  # the bins of one second are 1 Hz wide
        pitch = 69 + 12 * np.log2(peak_hz / 440)
        assert pitch == pytest.approx(round(pitch), abs=0.25)

    @pytest.mark.parametrize("speed", ["slow", "quick"])
    def test_replugged_piano_plays_and_has_no_stuck_note(self, app, keyboard, receiver, speed):
        connection_count = app.output_text.count("is connected")
        keyboard.press_keys(C_MAJOR)
        wait_until(receiver.get_sounding_notes, "a note")
        if speed == "slow":
            keyboard.disconnect_cable()
            time.sleep(1.5)
            keyboard.connect_cable()
        else:
            engine = app.find_child(ENGINE_MODULE)
            engine.suspend()  # so that no scan sees the device missing
            keyboard.disconnect_cable()
            keyboard.connect_cable()
            engine.resume()
        app.wait_for_text("is connected", connection_count + 2)
        assert_chord_is_answered_and_released(keyboard, receiver)

    def test_termination_releases_every_note(self, app, keyboard, receiver):
        keyboard.press_keys(C_MAJOR)
        wait_until(receiver.get_sounding_notes, "a note")
        app.process.terminate()
        assert app.wait_for_exit() == 0
        assert not receiver.get_sounding_notes()


def test_new_virtual_ports_get_the_connections_of_the_old_ones(keyboard, receiver):
    def open_virtual_ports():
        manager = PortManager("alsa")
        manager.scan_ports()
        return manager

    with contextlib.closing(open_virtual_ports()) as old_manager:
        run_command("aconnect", "livecomp-out", PRODUCT_NAME)
        run_command("aconnect", PRODUCT_NAME, "livecomp-in")
        peers = old_manager.port_status.virtual_peers
    assert [PRODUCT_NAME in name for _, name in peers] == [True, True]
    with contextlib.closing(open_virtual_ports()) as manager:
        manager.reconnect_peers([*peers, ("output", "Replaced:Port 16:0")])
        assert manager.port_status.virtual_peers == peers
        (notification,) = manager.scan_ports().notifications
        assert "Reconnect Replaced" in notification
        manager.send_message((NOTE_ON, 72, 90))
        wait_until(lambda: 72 in receiver.get_sounding_notes(), "the note")


def test_doctor_finds_the_keyboard_and_the_sound_card(keyboard):
    report = run_command(*LIVECOMP_COMMAND, "doctor").decode()
    print(report)
    passed_topics = {line.split()[1] for line in report.splitlines() if line.startswith("ok")}
    assert passed_topics >= {"MIDI", "Inputs", "Virtual", "Sound", "Processes"}
