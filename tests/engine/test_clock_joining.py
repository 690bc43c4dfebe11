"""Joining an external clock whose pulses run without a Start."""

import pytest

from harness.engine_driver import EngineDriver, build_block_chord
from livecomp.midi_protocol import CLOCK_START, CLOCK_STOP


def press_chord(driver):
    driver.press_keys(*build_block_chord("Em"))


def press_play(driver):
    driver.send_action("play")


def get_click_times_s(driver):
    return [time_s for time_s, _ in driver.get_note_ons("Click")]


@pytest.mark.parametrize("join_clock", [press_chord, press_play])
@pytest.mark.parametrize(("pulse_count", "first_beat"), [(69, 3), (74, 3), (88, 4)])
def test_bar_one_is_the_nearest_beat_since_the_first_pulse(join_clock, pulse_count, first_beat):
    driver = EngineDriver(clock="external", click=True)
    driver.send_clock_pulses(pulse_count)
    join_clock(driver)
    driver.send_clock_pulses(8 * 24 - pulse_count)
    assert driver.snapshot.tick == pytest.approx((8 - first_beat) * 480, abs=1)
    assert get_click_times_s(driver)[-3:] == pytest.approx([2.5, 3.0, 3.5])
    assert bool(driver.get_note_ons()) == (join_clock is press_chord)


def test_chord_defines_the_beat_if_the_pulses_were_already_running():
    driver = EngineDriver(clock="external", latency_s=0)
    driver.send_clock_pulses(59)
    press_chord(driver)
    driver.send_clock_pulses(48)
    assert driver.snapshot.tick == pytest.approx(960, abs=1)


def test_after_stop_only_the_play_command_joins():
    driver = EngineDriver(clock="external")
    driver.handle_midi((CLOCK_START,))
    driver.send_clock_pulses(50)
    driver.handle_midi((CLOCK_STOP,))
    driver.send_clock_pulses(30)
    press_chord(driver)
    driver.send_clock_pulses(30)
    assert driver.snapshot.playback_status == "waiting"
    press_play(driver)
    driver.send_clock_pulses(30)
    assert driver.snapshot.playback_status == "playing"


@pytest.mark.parametrize("mode", ["melody", "bass"])
def test_local_stop_holds_until_a_new_chord(mode):
    driver = EngineDriver(clock="external", config={"mode": mode})
    for action, expected_status in (
        (press_chord, "playing"),
        (press_play, "waiting"),
        (press_chord, "playing"),
    ):
        driver.send_clock_pulses(24)
        action(driver)
        driver.send_clock_pulses(24)
        assert driver.snapshot.playback_status == expected_status
