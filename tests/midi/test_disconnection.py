"""Ports that leave and return between two scans, and slow listings."""

import sys
import threading
import time

import pytest

from harness.waiting import wait_until
from livecomp.midi import disconnection, ports
from livecomp.midi.monitors import winmm
from livecomp.midi.monitors.base import PortMonitor
from livecomp.midi.port_names import build_port_listing
from livecomp.midi_protocol import NOTE_OFF, NOTE_ON
from tests.midi.builders import open_ports, read_messages

G4_ON, G4_OFF = (NOTE_ON, 67, 90), (NOTE_OFF, 67, 0)


def replug_device(rtmidi, name):
    rtmidi.remove_device(name)
    rtmidi.add_device(name)  # at the same address


def assert_input_is_received(rtmidi, manager, name):
    rtmidi.emit_message(name, G4_ON)
    assert read_messages(manager) == [G4_ON]


def test_port_reported_by_the_monitor_is_reopened(rtmidi, monkeypatch):
    rtmidi.add_device("Piano")
    manager = open_ports(in_port="Piano", out_port="Piano")
    manager.send_message(G4_ON)
    replug_device(rtmidi, "Piano")
    monkeypatch.setattr(PortMonitor, "pop_disconnected_ports", lambda _, keys: set(keys))
    assert manager.scan_ports().input_was_closed
    assert rtmidi.sent_messages == [("Piano", G4_ON), ("Piano", G4_OFF)]
    assert_input_is_received(rtmidi, manager, "Piano")


@pytest.mark.parametrize("rtmidi", ["alsa", "core", "winmm"], indirect=True)
def test_send_error_reopens_the_device_and_repeats_the_lost_note_off(rtmidi):
    rtmidi.add_device("Piano")
    manager = open_ports(in_port="Piano", out_port="Piano")
    manager.send_message(G4_ON)
    replug_device(rtmidi, "Piano")
    manager.send_message(G4_OFF)
    manager.scan_ports()
    assert rtmidi.sent_messages == [("Piano", G4_ON), ("Piano", G4_OFF)]
    assert_input_is_received(rtmidi, manager, "Piano")


def test_note_off_is_kept_while_a_second_reopening_is_delayed(rtmidi, monkeypatch):
    rtmidi.add_device("Piano")
    manager = open_ports(out_port="Piano")
    for _ in range(2):
        rtmidi.sent_messages.clear()
        manager.send_message(G4_ON)
        replug_device(rtmidi, "Piano")
        manager.send_message(G4_OFF)
        for _ in range(4):
            manager.scan_ports()
    assert rtmidi.sent_messages == [("Piano", G4_ON)]
    later_s = time.perf_counter() + disconnection.MIN_ERROR_REOPEN_INTERVAL_S
    monkeypatch.setattr(time, "perf_counter", lambda: later_s)
    manager.scan_ports()
    assert rtmidi.sent_messages == [("Piano", G4_ON), ("Piano", G4_OFF)]


@pytest.mark.parametrize("rtmidi", ["core", "winmm"], indirect=True)
def test_input_is_reopened_after_sleep(rtmidi, monkeypatch):
    rtmidi.add_device("Piano")
    manager = open_ports(in_port="Piano")
    replug_device(rtmidi, "Piano")
    wake_time_s = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: wake_time_s)
    manager.scan_ports()
    assert_input_is_received(rtmidi, manager, "Piano")


@pytest.mark.parametrize("rtmidi", ["winmm"], indirect=True)
def test_windows_ports_are_listed_off_the_sending_thread(rtmidi, monkeypatch):
    listing_threads = []

    def list_ports(direction):
        listing_threads.append(threading.current_thread())
        devices = rtmidi.devices[direction.removesuffix("put")]
        return build_port_listing("winmm", [f"{name} 0" for name, _ in devices])

    monkeypatch.setattr(winmm, "LISTING_INTERVAL_S", 0.001)
    monkeypatch.setattr(ports, "open_monitor", lambda api: winmm.WinmmMonitor(list_ports))
    manager = open_ports()
    listing_threads.clear()
    monkeypatch.setattr(type(rtmidi.clients[0]), "get_ports", lambda *_: pytest.fail("listed"))
    rtmidi.add_device("Piano", "in")
    wait_until(lambda: manager.scan_ports() and manager.port_status.open_inputs, "the input")
    manager.close()
    assert threading.current_thread() not in listing_threads


@pytest.mark.skipif(sys.platform != "win32", reason="needs winmm.dll")
def test_windows_listing_equals_that_of_rtmidi():
    binding = ports.load_binding()
    api_id = binding.get_compiled_api_by_name("winmm")
    for direction, client_class in (("input", binding.MidiIn), ("output", binding.MidiOut)):
        client = client_class(api_id)
        client.set_error_callback(lambda *_: None)  # it warns if there is no device
        expected_listing = build_port_listing("winmm", client.get_ports())
        assert winmm.list_winmm_ports(direction) == expected_listing
