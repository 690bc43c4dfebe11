"""Every way of ending, unplugging or re-routing restores the synth's notes and controls."""

import pytest

from harness.port_fuzzer import ENDINGS, SYNTH_NAMES, find_changed_state_after_session, open_devices
from livecomp.engine.commands.types import UpdateDeviceSettings

CONTROL_MESSAGES = [
    *((0xB0, controller, 90) for controller in (1, 7, 11, 64, 66, 67, 69)),
    (0xE0, 0, 10),
    (0xD0, 50),
    (0x99, 36, 100),
]


@pytest.fixture
def devices():
    with open_devices() as devices:
        devices.driver.play_chords("F", 0.1)
        for message in CONTROL_MESSAGES:
            devices.driver.handle_midi(message)
        devices.driver.run_for(0.1)
        assert len(devices.find_changed_state()) > len(CONTROL_MESSAGES)
        yield devices


@pytest.mark.parametrize("is_unplugged", [False, True])
@pytest.mark.parametrize("ending", ENDINGS)
def test_ending_restores_the_synth(devices, ending, is_unplugged):
    if is_unplugged:
        devices.unplug_synth(SYNTH_NAMES[0])
    devices.end_performance(ending)
    assert not devices.find_changed_state()


def test_releases_for_an_unplugged_synth_survive_a_killed_process(devices):
    devices.kill_process(is_unplugged=True)
    assert not devices.find_changed_state()


def test_synth_is_restored_if_another_was_selected_while_it_was_unplugged(devices):
    devices.unplug_synth(SYNTH_NAMES[0])
    devices.driver.execute_command(UpdateDeviceSettings({"out_port": SYNTH_NAMES[1]}))
    devices.scan_ports()
    assert not devices.find_changed_state()


def test_new_thru_channel_restores_the_previous_one(devices):
    devices.driver.execute_command(UpdateDeviceSettings({"thru_channel": 12}))
    devices.driver.run_for(0.001)
    assert {channel for _, channel, _, _ in devices.find_changed_state()} <= {0}


@pytest.mark.parametrize("seed", range(30))
def test_random_session_restores_both_synths(seed):
    assert not find_changed_state_after_session(seed)
