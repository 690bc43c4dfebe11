import time

import pytest

from livecomp.config.device_settings import DeviceSettings
from livecomp.errors import UserError
from livecomp.midi import input_merger
from livecomp.midi.port_manager import PortManager, reject_loopback_routing
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    CLOCK_PULSE,
    CLOCK_START,
    CLOCK_STOP,
    CONTROL_CHANGE,
    NOTE_OFF,
    NOTE_ON,
    SUSTAIN,
)
from tests.midi.builders import open_ports, read_messages

C4_ON, C4_OFF = (NOTE_ON, 60, 90), (NOTE_OFF, 60, 0)
PULSE, START, STOP = (CLOCK_PULSE,), (CLOCK_START,), (CLOCK_STOP,)
LOOPBACK_PORTS = ["Midi Through:Port-0", "IAC Driver Bus 1", "loopMIDI Port", "IACドライバ バス1"]

on_every_api = pytest.mark.parametrize("rtmidi", ["alsa", "core", "winmm"], indirect=True)


@on_every_api
def test_port_names_keep_accents_and_digits_but_lose_backend_suffix(rtmidi):
    rtmidi.add_device("Flûte 2")
    rtmidi.add_device("Piano 88")
    assert open_ports().port_status.inputs == ("Flûte 2", "Piano 88")


@on_every_api
def test_scanning_and_reconnecting_leak_no_clients(rtmidi):
    rtmidi.add_device("Keys")
    manager = open_ports(in_port="Keys", out_port="Keys")
    client_count = len(rtmidi.clients)
    for _ in range(100):
        rtmidi.remove_device("Keys")
        manager.scan_ports()
        rtmidi.add_device("Keys")
        manager.scan_ports()
    assert len(rtmidi.clients) == client_count
    manager.close()
    assert rtmidi.clients == []


@on_every_api
@pytest.mark.parametrize("in_port", [None, "Keys"])
def test_unplugged_input_is_reported_and_reconnects_under_another_number(rtmidi, in_port):
    rtmidi.add_device("Keys", "in")
    manager = open_ports(in_port=in_port)
    rtmidi.remove_device("Keys")
    (notification,), input_was_closed = manager.scan_ports()
    assert input_was_closed
    assert "Keys was unplugged" in notification
    rtmidi.add_device("Midi Through", "in", "14:0")
    rtmidi.add_device("Keys", "in", "24:0")
    assert manager.scan_ports().notifications == ["The input Keys is connected."]
    rtmidi.emit_message("Keys", C4_ON)
    assert read_messages(manager) == [C4_ON]


def test_replug_between_two_scans_is_detected_by_alsa_address(rtmidi):
    rtmidi.add_device("Keys", "in")
    manager = open_ports(in_port="Keys")
    rtmidi.remove_device("Keys")
    rtmidi.add_device("Keys", "in", "24:0")
    assert manager.scan_ports().input_was_closed
    rtmidi.emit_message("Keys", C4_ON)
    assert read_messages(manager) == [C4_ON]


@on_every_api
def test_no_fallback_port_opens_when_selected_port_is_unplugged(rtmidi):
    rtmidi.add_device("Keys")
    rtmidi.add_device("Drums")
    manager = open_ports(in_port="Keys", out_port="Keys")
    rtmidi.remove_device("Keys")
    manager.scan_ports()
    assert (manager.port_status.open_inputs, manager.port_status.open_output) == ((), None)
    assert manager.has_selected_output


@on_every_api
def test_reconnected_output_receives_undelivered_releases(rtmidi):
    rtmidi.add_device("Synth", "out")
    manager = open_ports(out_port="Synth")
    manager.send_message(C4_ON)
    manager.send_message((CONTROL_CHANGE, SUSTAIN, 127))
    rtmidi.remove_device("Synth")
    manager.send_message(C4_OFF)  # lost, because no scan has detected the removal yet
    manager.scan_ports()
    rtmidi.add_device("Synth", "out", "24:0")
    manager.scan_ports()
    releases = {message for _, message in rtmidi.sent_messages[2:]}
    assert releases == {C4_OFF, (CONTROL_CHANGE, SUSTAIN, 0)}


@on_every_api
def test_selecting_another_output_releases_notes_on_previous_output(rtmidi):
    rtmidi.add_device("A", "out")
    rtmidi.add_device("B", "out")
    manager = open_ports(out_port="A")
    manager.send_message(C4_ON)
    manager.select_ports(DeviceSettings(out_port="B"))
    manager.scan_ports()
    manager.send_message(C4_ON)
    manager.close()
    assert rtmidi.sent_messages == [("A", C4_ON), ("A", C4_OFF), ("B", C4_ON), ("B", C4_OFF)]


def test_orphaned_releases_are_followed_by_all_notes_off(rtmidi):
    manager = open_ports()
    releases = [(NOTE_OFF | 2, 60, 0), (CONTROL_CHANGE | 2, SUSTAIN, 0)]
    manager.release_orphaned_notes(releases)
    all_notes_off = [(CONTROL_CHANGE | channel, ALL_NOTES_OFF, 0) for channel in (0, 2)]
    assert [message for _, message in rtmidi.sent_messages] == releases + all_notes_off
    assert manager.pending_releases == set()


@on_every_api
def test_default_inputs_exclude_loopback_daw_and_livecomp_ports(rtmidi):
    for name in (*LOOPBACK_PORTS, "Launchkey DAW Port", "Piano", "Organ"):
        rtmidi.add_device(name)
    if rtmidi.api != "winmm":
        rtmidi.add_device("livecomp-out:livecomp")
    status = open_ports().port_status
    if rtmidi.api == "winmm":
        assert (status.open_inputs, status.open_output) == (("Piano", "Organ"), None)
    else:
        assert status.open_inputs == ("livecomp", "Piano", "Organ")
        assert status.open_output == "livecomp"


@pytest.mark.parametrize("rtmidi", ["winmm"], indirect=True)
def test_busy_port_is_reported_once_and_opened_when_free(rtmidi):
    rtmidi.add_device("Piano")
    rtmidi.busy_devices.add("Piano")
    manager = PortManager(None)
    manager.select_ports(DeviceSettings(in_port="Piano"))
    (notification,) = manager.scan_ports().notifications + manager.scan_ports().notifications
    assert "other program" in notification
    assert "loopMIDI" in notification
    assert len(rtmidi.clients) == 2  # only the listing clients
    rtmidi.busy_devices.clear()
    manager.scan_ports()
    assert manager.port_status.open_inputs == ("Piano",)


@pytest.mark.parametrize("bus", LOOPBACK_PORTS)
@pytest.mark.parametrize("field", ["in_port", "clock_port"])
def test_only_a_loopback_bus_is_rejected_as_both_input_and_output(bus, field):
    with pytest.raises(UserError, match="second bus"):
        reject_loopback_routing(DeviceSettings(out_port=bus, **{field: bus}))
    reject_loopback_routing(DeviceSettings(out_port="Piano", **{field: "Piano"}))
    reject_loopback_routing(DeviceSettings(out_port=bus + "2", **{field: bus}))


@on_every_api
def test_backend_error_persists_until_backend_starts(rtmidi):
    rtmidi.is_available = False
    manager = open_ports()
    manager.send_message(C4_ON)
    assert manager.port_status.error_message.startswith("No MIDI")
    with pytest.raises(UserError, match=r"Cannot open 'Keys'\. No MIDI"):
        manager.resolve_port_names(DeviceSettings(in_port="Keys"), ["in_port"])
    rtmidi.is_available = True
    manager.scan_ports()
    assert manager.port_status.error_message is None


def test_unknown_api_is_rejected_with_suggestion(rtmidi):
    with pytest.raises(UserError, match="Did you mean alsa"):
        PortManager("alas")


def test_message_received_on_two_ports_is_read_once(rtmidi, monkeypatch):
    monkeypatch.setattr(input_merger, "DUPLICATE_WINDOW_S", 60)
    rtmidi.add_device("Keys", "in")
    manager = open_ports()
    for message in [START, PULSE, C4_ON, PULSE, C4_OFF, PULSE]:
        rtmidi.emit_message("Keys", message)
        rtmidi.emit_message("livecomp", message)
        assert read_messages(manager) == [message]


def test_port_that_sends_start_becomes_clock_source(rtmidi, monkeypatch):
    monkeypatch.setattr(input_merger, "CLOCK_TIMEOUT_S", 60)
    rtmidi.add_device("Keys", "in")
    manager = open_ports()
    rtmidi.emit_message("Keys", PULSE)
    assert read_messages(manager) == [PULSE]
    rtmidi.emit_message("livecomp", START)
    assert read_messages(manager) == [START]
    rtmidi.emit_message("Keys", PULSE)
    assert read_messages(manager) == []
    rtmidi.emit_message("livecomp", PULSE)
    assert read_messages(manager) == [PULSE]


@on_every_api
def test_clock_port_supplies_the_only_clock_and_no_notes(rtmidi):
    rtmidi.add_device("Keys", "in")
    rtmidi.add_device("Drum machine", "in")
    manager = open_ports(in_port="Keys", clock_port="Drum machine")
    rtmidi.emit_message("Keys", C4_ON)
    rtmidi.emit_message("Keys", STOP)
    rtmidi.emit_message("Drum machine", (NOTE_ON | 9, 36, 99))
    rtmidi.emit_message("Drum machine", PULSE)
    assert sorted(read_messages(manager)) == [C4_ON, PULSE]


@on_every_api
def test_keyboard_selected_as_clock_port_still_supplies_notes(rtmidi):
    rtmidi.add_device("Keys", "in")
    manager = open_ports(clock_port="Keys")
    rtmidi.emit_message("Keys", C4_ON)
    assert read_messages(manager) == [C4_ON]


def test_messages_read_late_keep_their_spacing(rtmidi):
    rtmidi.add_device("Keys", "in")
    manager = open_ports(in_port="Keys")
    for _ in range(3):
        rtmidi.emit_message("Keys", PULSE, delta_s=0.002)
    time.sleep(0.01)
    first_s, second_s, third_s = (arrival_s for arrival_s, _ in manager.read_messages())
    assert (second_s - first_s, third_s - second_s) == pytest.approx((0.002, 0.002))


def test_arrival_time_is_never_in_the_future(rtmidi):
    rtmidi.add_device("Keys", "in")
    manager = open_ports(in_port="Keys")
    rtmidi.emit_message("Keys", PULSE, delta_s=500)
    assert manager.read_messages()[0][0] <= time.perf_counter()


@pytest.mark.parametrize("rtmidi", ["winmm"], indirect=True)
def test_windows_bus_named_livecomp_can_be_the_output(rtmidi):
    rtmidi.add_device("livecomp", "out")
    open_ports(out_port="livecomp").send_message(C4_ON)
    assert rtmidi.sent_messages == [("livecomp", C4_ON)]


def test_message_without_a_usable_delta_arrives_when_it_is_read(rtmidi):
    rtmidi.add_device("Keys", "in")
    manager = open_ports(in_port="Keys")
    for _ in range(2):
        time.sleep(0.005)
        manager.read_messages()
    time.sleep(0.005)
    emit_s = time.perf_counter()
    rtmidi.emit_message("Keys", C4_ON, delta_s=0)
    assert manager.read_messages()[0][0] >= emit_s


def test_chord_after_a_missing_delta_keeps_its_spacing(rtmidi):
    rtmidi.add_device("Keys", "in")
    manager = open_ports(in_port="Keys")
    time.sleep(0.005)
    manager.read_messages()
    for delta_s in (0, 0.004):
        rtmidi.emit_message("Keys", C4_ON, delta_s)
    time.sleep(0.012)
    (first_s, _), (second_s, _) = manager.read_messages()
    assert second_s - first_s == pytest.approx(0.004)
