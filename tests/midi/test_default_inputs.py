"""Which inputs are received when none is selected."""

import pytest

from livecomp.midi_protocol import CLOCK_PULSE, NOTE_ON
from tests.midi.builders import open_ports, read_messages

E4_ON, KICK_ON, MELODY_ON = (NOTE_ON, 64, 70), (NOTE_ON | 9, 36, 100), (NOTE_ON, 79, 88)

on_windows = pytest.mark.parametrize("rtmidi", ["winmm"], indirect=True)


def add_buses(rtmidi, *names):
    for name in names:
        rtmidi.add_device(name)
        rtmidi.loopback_inputs[name] = name


def play_and_scan(rtmidi, manager, device_name, message=E4_ON):
    rtmidi.emit_message(device_name, message)
    assert read_messages(manager) == [message]
    assert not manager.scan_ports().input_was_closed  # which would release the held keys


@on_windows
@pytest.mark.parametrize("out_port", [None, "melody"])
@pytest.mark.parametrize("is_plugged_in_late", [False, True])
def test_keyboard_is_received_and_user_named_buses_are_released(
    rtmidi, out_port, is_plugged_in_late
):
    add_buses(rtmidi, "melody", "sync")
    if not is_plugged_in_late:
        rtmidi.add_device("Stage 73", "in")
    manager = open_ports(out_port=out_port)
    if is_plugged_in_late:
        rtmidi.add_device("Stage 73", "in")
        manager.scan_ports()
    play_and_scan(rtmidi, manager, "Stage 73")
    assert manager.port_status.open_inputs == ("Stage 73",)


@on_windows
@pytest.mark.parametrize(("output", "echoing_input"), [("bus", "bus"), ("bus (A)", "bus (B)")])
def test_input_of_the_output_bus_is_released_before_any_note(rtmidi, output, echoing_input):
    rtmidi.add_device(output, "out")
    rtmidi.add_device(echoing_input, "in")
    rtmidi.loopback_inputs[output] = echoing_input
    manager = open_ports(out_port=output)
    assert read_messages(manager) == []
    assert "repeats the output" in manager.scan_ports().notifications[0]
    assert manager.port_status.open_inputs == ()


@pytest.mark.parametrize("rtmidi", ["alsa", "core"], indirect=True)
def test_own_melody_is_never_received_from_a_renamed_bus(rtmidi):
    add_buses(rtmidi, "Sammelschiene 1")
    manager = open_ports(out_port="Sammelschiene 1")
    manager.send_message(MELODY_ON)
    assert read_messages(manager) == []
    manager.scan_ports()
    assert manager.port_status.open_inputs == ("livecomp",)


@pytest.mark.parametrize("rtmidi", ["alsa", "core", "winmm"], indirect=True)
def test_piano_that_is_also_the_output_is_received(rtmidi):
    rtmidi.add_device("Piano")
    manager = open_ports(out_port="Piano")
    manager.send_message(MELODY_ON)
    play_and_scan(rtmidi, manager, "Piano")
    play_and_scan(rtmidi, manager, "Piano", MELODY_ON)


@on_windows
def test_drum_pad_does_not_displace_the_keyboard(rtmidi):
    rtmidi.add_device("Pads", "in")
    rtmidi.add_device("Piano", "in")
    manager = open_ports()
    play_and_scan(rtmidi, manager, "Pads", KICK_ON)
    play_and_scan(rtmidi, manager, "Piano")


@on_windows
def test_new_and_released_inputs_become_candidates(rtmidi):
    rtmidi.add_device("Piano", "in")
    rtmidi.add_device("Organ", "in")
    manager = open_ports()
    play_and_scan(rtmidi, manager, "Piano")
    rtmidi.add_device("Keytar", "in")
    manager.scan_ports()
    assert manager.port_status.open_inputs == ("Piano", "Keytar")
    rtmidi.remove_device("Piano")
    manager.scan_ports()
    play_and_scan(rtmidi, manager, "Organ")


@on_windows
def test_unnamed_clock_source_stays_open(rtmidi):
    add_buses(rtmidi, "sync")
    rtmidi.add_device("Piano", "in")
    manager = open_ports(clock="external")
    play_and_scan(rtmidi, manager, "Piano")
    play_and_scan(rtmidi, manager, "sync", (CLOCK_PULSE,))
