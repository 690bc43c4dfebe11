import pytest

from livecomp.tui.key_repeat import KeyRepeatFilter, RepeatPolicy

END_TIME_S = 99.0


def filter_events(key_events, policy):
    """Filter (time in seconds, key) events; return the accepted keys with their times."""
    key_filter, accepted = KeyRepeatFilter(), []
    for time_s, key in [*key_events, (END_TIME_S, None)]:
        if (deadline_s := key_filter.deadline_s) <= time_s:
            accepted += [(deadline_s, each) for each in key_filter.flush_deferred_keys()]
        if key:
            accepted += [(time_s, each) for each in key_filter.filter_key(time_s, key, policy)]
    return accepted


def simulate_held_key(key, initial_delay_s, interval_s, duration_s=3.0):
    repeat_indexes = range(int(duration_s / interval_s))
    return [(0.0, key), *((initial_delay_s + index * interval_s, key) for index in repeat_indexes)]


@pytest.mark.parametrize("initial_delay_s", [0.2, 0.25, 0.5, 0.66])
@pytest.mark.parametrize("interval_s", [0.015, 0.033, 0.09])
def test_held_key_is_accepted_once_and_immediately(initial_delay_s, interval_s):
    key_events = simulate_held_key("f", initial_delay_s, interval_s)
    assert filter_events(key_events, RepeatPolicy.ONCE) == [(0.0, "f")]


@pytest.mark.parametrize("interval_s", [0.13, 0.3, 0.6, 1.0])
def test_separate_presses_are_all_accepted(interval_s):
    key_events = [(index * interval_s, "f") for index in range(5)]
    assert len(filter_events(key_events, RepeatPolicy.ONCE)) == 5


def test_deferred_key_is_accepted_before_a_later_key():
    accepted = filter_events([(0, "f"), (0.3, "f"), (0.31, "v")], RepeatPolicy.ONCE)
    assert [key for _, key in accepted] == ["f", "f", "v"]


def test_tempo_taps_are_never_deferred():
    taps = [(index * 0.5, "b") for index in range(4)]
    assert filter_events(taps, RepeatPolicy.ONCE_WITHOUT_DELAY) == taps


def test_held_stepping_key_is_rate_limited():
    key_events = simulate_held_key("up", 0.25, 0.001)
    assert 60 <= len(filter_events(key_events, RepeatPolicy.RATE_LIMITED)) <= 72


@pytest.mark.parametrize(("key", "opens_dialog"), [("space", False), ("?", True), ("p", True)])
async def test_app_acts_once_on_a_held_key(start_app, key, opens_dialog):
    async with start_app() as driver:
        await driver.press_keys(key)
        await driver.press_keys(key, interval_s=0.5)
        await driver.press_keys(key, key, key, interval_s=0.03)
        await driver.advance_clock(1)
        assert len(driver.drain_commands()) == (0 if opens_dialog else 1)
        assert driver.is_dialog_open == opens_dialog
        assert "pp" not in driver.text


async def test_app_acts_on_a_quick_second_press(start_app):
    async with start_app() as driver:
        await driver.press_keys("f", "f", interval_s=0.3)
        await driver.advance_clock(0.2)
        assert len(driver.drain_commands()) == 2
