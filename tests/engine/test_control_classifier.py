"""MIDI learn tells the types of control apart by what they send."""

import pytest

from harness.engine_driver import EngineDriver
from livecomp.config.midi_mapping import MidiMapping
from livecomp.engine.commands.base import MappingTarget
from livecomp.engine.commands.types import LearnMapping
from livecomp.errors import UserError
from livecomp.storage.settings import load_mappings, save_mappings
from tests.engine.test_keyboard_input import MMC_PLAY, send_messages


def start_learning(action_name):
    driver = EngineDriver()
    driver.execute_command(LearnMapping(MappingTarget(action_name)))
    return driver


def send_levels(driver, *levels, controller=22, interval_s=0.03):
    send_messages(driver, *((0xB0, controller, level) for level in levels), interval_s=interval_s)


def restart_with_stored_mappings(driver):
    save_mappings(driver.snapshot.mappings)
    return EngineDriver(config={"mappings": load_mappings()})


@pytest.mark.parametrize(
    ("learned_levels", "up", "down"),
    [
        ([1], 1, 127),
        ([127, 127], 1, 127),
        ([2, 126], 1, 127),
        ([1, 2, 3, 3], 1, 127),
        ([63], 65, 63),
        ([64, 65, 64, 65], 65, 63),
        ([0, 63, 0, 63], 65, 63),
        ([65, 65, 1], 1, 65),
    ],
)
def test_encoder_moves_the_tempo_in_small_steps(learned_levels, up, down):
    driver = start_learning("tempo")
    send_levels(driver, *learned_levels)
    assert abs(driver.snapshot.bpm - 120) < 10
    for each in (driver, restart_with_stored_mappings(driver)):
        start_bpm = each.snapshot.bpm
        send_levels(each, up, up, up, down)
        assert each.snapshot.bpm == start_bpm + 2


@pytest.mark.parametrize("start_level", [0, 1, 30, 62, 63, 65, 100])
def test_absolute_knob_is_learned_from_any_position(start_level):
    driver = start_learning("tension")
    send_levels(driver, *range(start_level, 128), 127, 127, *range(126, 31, -1))
    assert driver.snapshot.mappings == (MidiMapping("control", 1, 22, "tension"),)
    assert driver.snapshot.knobs.tension == pytest.approx(32 / 127)


def test_14_bit_knob_that_repeats_its_high_byte_is_absolute():
    driver = start_learning("tension")
    for lsb in range(0, 128, 16):
        send_messages(driver, (0xB0, 22, 65), (0xB0, 54, lsb))
    assert driver.snapshot.mappings == (MidiMapping("control", 1, 22, "tension"),)


def test_encoder_stays_relative_when_an_unrelated_controller_moves():
    driver = start_learning("tension")
    send_levels(driver, 1, 1)
    send_levels(driver, 127, controller=54)
    assert driver.snapshot.mappings[0].mode == "relative"


@pytest.mark.parametrize(
    "encode_level",
    [
        lambda level: [(0xB0, 6, level)],
        lambda level: [(0xB0, 6, level), (0xB0, 38, 9)],
        lambda level: [(0xB0, 6, 0), (0xB0, 38, level)],
    ],
)
def test_nrpn_knob_is_learned_and_other_nrpns_have_no_effect(encode_level):
    def turn_knob(driver, number, levels):
        for level in levels:
            send_messages(driver, (0xB0, 99, 3), (0xB0, 98, number), *encode_level(level))

    driver = start_learning("density")
    turn_knob(driver, 17, range(20, 40))
    assert [mapping.control for mapping in driver.snapshot.mappings] == [("nrpn", 1, 3 * 128 + 17)]
    for each in (driver, restart_with_stored_mappings(driver)):
        turn_knob(each, 17, range(40, 101))
        turn_knob(each, 18, range(100, 0, -1))
        assert each.snapshot.knobs.density == pytest.approx(100 / 127)


def test_nrpn_increments_are_steps():
    driver = start_learning("tempo")
    send_messages(driver, (0xB0, 99, 0), (0xB0, 98, 5), *[(0xB0, 96, 0)] * 4, (0xB0, 97, 0))
    assert driver.snapshot.bpm == 122


def test_rpn_is_not_learned_but_a_plain_knob_on_a_selector_number_is():
    driver = start_learning("tension")
    send_messages(driver, (0xB0, 101, 0), (0xB0, 100, 0), (0xB0, 6, 2), (0xB0, 38, 0))
    assert not driver.snapshot.mappings
    send_levels(driver, 20, 21, 22, controller=98)
    assert driver.snapshot.mappings == (MidiMapping("control", 1, 98, "tension"),)


@pytest.mark.parametrize("levels", [(127, 0), (0, 127), (127, 127)])
def test_latching_switch_acts_on_every_press(levels):
    driver = start_learning("transpose_up")
    send_levels(driver, *levels * 3, interval_s=1.5)
    assert driver.snapshot.transposition == 5
    restarted = restart_with_stored_mappings(driver)
    send_levels(restarted, *levels * 2)
    assert restarted.snapshot.transposition == 4


@pytest.mark.parametrize(
    ("press_levels", "release_levels"), [([127], [0]), ([10, 30, 50, 70, 127], [80, 40, 0])]
)
@pytest.mark.parametrize("first_hold_s", [0.1, 3])
def test_momentary_switch_acts_once_for_each_press(press_levels, release_levels, first_hold_s):
    driver = start_learning("transpose_up")
    transpositions = []
    for hold_s in (first_hold_s, 0.15, 0.15, 2):
        send_levels(driver, *press_levels)
        driver.run_for(hold_s)
        send_levels(driver, *release_levels)
        driver.run_for(1)
        transpositions.append(driver.snapshot.transposition)
    assert [each - transpositions[0] for each in transpositions] == [0, 1, 2, 3]
    assert driver.snapshot.mappings[0].mode is None


@pytest.mark.parametrize("press", [[MMC_PLAY], [(0xFA,)], [MMC_PLAY, (0xFA,)]])
def test_learned_transport_button_replaces_its_default_action(press):
    driver = start_learning("transpose_up")
    for _ in range(3):
        send_messages(driver, *press)
        driver.run_for(0.3)
    assert (driver.snapshot.transposition, driver.snapshot.playback_status) == (2, "ready")
    assert restart_with_stored_mappings(driver).snapshot.mappings == driver.snapshot.mappings


def test_only_an_nrpn_may_have_a_number_above_127():
    with pytest.raises(UserError, match=r"number` must be from 0 to 127"):
        save_mappings([MidiMapping("control", 1, 128, "freeze")])
