"""The transport's state transitions and conversions."""

import math

import pytest

from harness.engine_driver import BAR_TICKS
from livecomp.config.device_settings import DeviceSettings
from livecomp.engine.device_state import DeviceState
from livecomp.engine.transport import PAUSE_TIMEOUT_S, Transport, TransportState
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_QUARTER


def start_transport(**device_settings):
    transport = Transport(DeviceState(DeviceSettings(**device_settings)), COMMON_TIME, bpm=120)
    transport.start_playback(10.0, 0)
    return transport


def test_stop_on_the_internal_clock_enters_stopped():
    transport = start_transport()
    transport.stop_playback(11.0)
    assert (transport.state, transport.pause_deadline_s) == (TransportState.STOPPED, math.inf)


def test_stop_on_an_external_clock_pauses_until_the_position_is_reset():
    transport = start_transport()
    transport.use_external_clock()
    transport.stop_playback(11.0)
    assert transport.state is TransportState.PAUSED
    assert transport.pause_deadline_s == 11.0 + PAUSE_TIMEOUT_S
    transport.reset_position()
    assert (transport.state, transport.pause_deadline_s) == (TransportState.STOPPED, math.inf)


def test_tempo_change_keeps_the_position():
    transport = start_transport()
    assert transport.set_tempo(12.0, 60) == BAR_TICKS
    assert transport.get_tick(13.0) == BAR_TICKS + TICKS_PER_QUARTER


def test_default_tempo_does_not_override_an_explicit_one():
    transport = start_transport()
    transport.set_default_tempo(10.0, 90)
    assert transport.bpm == 90
    transport.set_tempo(10.0, 70)
    transport.set_default_tempo(10.0, 90)
    assert transport.bpm == 70


def test_output_offset_delays_send_times_but_not_the_displayed_position():
    transport = start_transport(offset_ms=100)
    assert transport.get_send_time_s(BAR_TICKS) == pytest.approx(12.1)
    assert transport.get_output_tick(12.1) == transport.get_display_tick(12.0) == BAR_TICKS


def test_each_beat_is_counted_once():
    transport = start_transport()
    assert [transport.count_beat(tick) for tick in (0, 479, 480, 1500)] == [0, None, 480, 1440]
    assert transport.next_bar_tick == BAR_TICKS
