import math
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecomp import midi_protocol
from livecomp.timing.clock_follower import PULSES_PER_QUARTER, TICKS_PER_PULSE, ClockFollower
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH

PULSE = [midi_protocol.CLOCK_PULSE]
START = [midi_protocol.CLOCK_START]
CONTINUE = [midi_protocol.CLOCK_CONTINUE]
STOP = [midi_protocol.CLOCK_STOP]
PULSES_PER_SIXTEENTH = 6
START_TIME_S = 50.0


def build_song_position(sixteenths):
    return [midi_protocol.SONG_POSITION, sixteenths & 0x7F, sixteenths >> 7]


def get_pulse_period_s(bpm):
    return 60 / PULSES_PER_QUARTER / bpm


class FakeClockSource:
    """Sends jitter-free clock messages to its `follower`, on a simulated clock."""

    def __init__(self, bpm=120.0):
        self.follower = ClockFollower(100)
        self.now_s = START_TIME_S
        self.bpm = bpm

    def send_messages(self, *messages):
        """Return the follower's result for each message."""
        return [self.follower.handle_message(self.now_s, message) for message in messages]

    def send_pulses(self, count):
        """Advance the time by `count` pulses. Return the transport changes that they cause."""
        changes = []
        for _ in range(count):
            self.now_s += get_pulse_period_s(self.bpm)
            changes += filter(None, self.send_messages(PULSE))
        return changes


def measure_prediction_errors_ms(bpm_by_pulse, get_arrival_s):
    """Return the error of each pulse's time as predicted just before that pulse arrives.

    `get_arrival_s(pulse_index, true_s)` simulates the transmission delay.
    """
    follower, true_s, errors_ms = ClockFollower(100), START_TIME_S, []
    follower.handle_message(true_s, START)
    for index, bpm in enumerate(bpm_by_pulse):
        predicted_s = follower.tempo.tick_to_seconds(index * TICKS_PER_PULSE) if index else true_s
        errors_ms.append(abs(predicted_s - true_s) * 1000)
        follower.handle_message(get_arrival_s(index, true_s), PULSE)
        true_s += get_pulse_period_s(bpm)
    return errors_ms


def create_uniform_jitter(max_ms):
    rng = random.Random(1)
    return lambda _, true_s: true_s + rng.uniform(-max_ms, max_ms) / 1000


@pytest.mark.parametrize(("pulses_before_stop", "pulses_after_stop"), [(1, 1), (48, 48), (37, 500)])
def test_pulses_after_stop_do_not_advance_position(pulses_before_stop, pulses_after_stop):
    source = FakeClockSource()
    follower = source.follower
    source.send_messages(START)
    assert source.send_pulses(pulses_before_stop) == ["started"]
    assert source.send_messages(STOP, STOP) == ["stopped", None]
    assert source.send_pulses(pulses_after_stop) == []
    assert not follower.is_running
    assert follower.tick == follower.max_playable_tick == (pulses_before_stop - 1) * TICKS_PER_PULSE

    source.send_messages(CONTINUE)
    assert source.send_pulses(1) == ["started"]
    assert follower.tick == pulses_before_stop * TICKS_PER_PULSE


@pytest.mark.parametrize(
    ("start_sixteenths", "length_sixteenths"), [(0, 17), (0, 1), (0, 64), (5, 7), (300, 33)]
)
@pytest.mark.parametrize("stops_at_loop_end", [False, True])
def test_loop_returns_to_start_position(start_sixteenths, length_sixteenths, stops_at_loop_end):
    source = FakeClockSource()
    follower = source.follower
    position = build_song_position(start_sixteenths)
    start_tick = start_sixteenths * TICKS_PER_SIXTEENTH
    end_tick = start_tick + length_sixteenths * TICKS_PER_SIXTEENTH
    pulse_count = length_sixteenths * PULSES_PER_SIXTEENTH
    source.send_messages(position, CONTINUE)
    source.send_pulses(pulse_count)
    for _ in range(5):
        source.send_messages(*([STOP, position, CONTINUE] if stops_at_loop_end else [position]))
        assert source.send_pulses(1) == ["started" if stops_at_loop_end else "jumped"]
        assert follower.tick == start_tick
        assert follower.tempo.tick_to_seconds(start_tick) == pytest.approx(source.now_s, abs=5e-4)
        assert source.send_pulses(pulse_count - 1) == []
        assert follower.max_playable_tick < end_tick


@pytest.mark.parametrize("pulse_count", [1, 17, 96])
def test_continue_while_running_is_ignored(pulse_count):
    source = FakeClockSource()
    source.send_messages(START, CONTINUE)
    assert source.send_pulses(pulse_count) == ["started"]
    for _ in range(4):
        source.send_messages(CONTINUE)
        assert source.send_pulses(pulse_count) == []
    assert source.follower.tick == (5 * pulse_count - 1) * TICKS_PER_PULSE


def test_song_position_equal_to_current_position_is_not_a_jump():
    source = FakeClockSource()
    source.send_messages(START)
    source.send_pulses(4 * PULSES_PER_SIXTEENTH)
    source.send_messages(build_song_position(4))
    assert source.send_pulses(1) == []


def test_start_while_running_jumps_to_tick_zero():
    source = FakeClockSource()
    source.send_messages(START)
    source.send_pulses(25)
    source.send_messages(START)
    assert source.send_pulses(1) == ["jumped"]
    assert source.follower.tick == 0


@pytest.mark.parametrize("pulses_before_start", [0, 1, 10, 23, 100])
@pytest.mark.parametrize("gap_s", [0, 0.007, 3])
def test_position_counts_from_first_pulse_after_start(pulses_before_start, gap_s):
    source = FakeClockSource(140)
    follower = source.follower
    source.send_pulses(pulses_before_start)
    source.now_s += gap_s
    source.send_messages(START)
    assert not follower.is_running
    for index in range(49):
        source.send_pulses(1)
        assert follower.tick == index * TICKS_PER_PULSE
        assert follower.tempo.tick_to_seconds(follower.tick) == pytest.approx(
            source.now_s, abs=1e-3
        )


def test_timeout_is_reported_once_and_next_pulse_resumes():
    source = FakeClockSource()
    follower = source.follower
    source.send_messages(START)
    source.send_pulses(30)
    assert not follower.check_timeout(source.now_s + 0.1)
    assert follower.max_playable_tick < 31 * TICKS_PER_PULSE

    source.now_s += 2
    assert [follower.check_timeout(source.now_s) for _ in range(2)] == [True, False]
    assert source.send_pulses(1) == ["started"]
    assert follower.tempo == pytest.approx((120, 30 * TICKS_PER_PULSE, source.now_s))


def test_clock_at_minimum_tempo_does_not_time_out():
    source = FakeClockSource(20)
    source.send_messages(START)
    for _ in range(30):
        source.send_pulses(1)
        assert not source.follower.check_timeout(source.now_s + 0.13)


@pytest.mark.parametrize("beat_count", [8, 16, 64])
@pytest.mark.parametrize(("start_bpm", "end_bpm"), [(100, 130), (130, 100)])
def test_tracks_tempo_ramp_with_jitter(beat_count, start_bpm, end_bpm):
    pulse_count = beat_count * PULSES_PER_QUARTER
    ramp = [start_bpm + (end_bpm - start_bpm) * index / pulse_count for index in range(pulse_count)]
    bpm_by_pulse = [start_bpm] * 48 + ramp + [end_bpm] * 48
    errors_ms = measure_prediction_errors_ms(bpm_by_pulse, create_uniform_jitter(1))
    assert max(errors_ms[6:]) < 2.5


@pytest.mark.parametrize("start_bpm", [40, 120, 300])
@pytest.mark.parametrize("ratio", [0.5, 0.8, 0.97, 1.01, 1.1, 1.33])
def test_locks_within_one_beat_of_tempo_jump(start_bpm, ratio):
    bpm_by_pulse = [start_bpm] * 96 + [start_bpm * ratio] * 96
    errors_ms = measure_prediction_errors_ms(bpm_by_pulse, create_uniform_jitter(1))
    assert max(errors_ms[96 + PULSES_PER_QUARTER :]) < 1.5


@pytest.mark.parametrize("stall_s", [0.006, 0.03, 0.2])
def test_burst_of_delayed_pulses_does_not_affect_estimate(stall_s):
    first_delayed_index = 100
    stall_end_s = START_TIME_S + first_delayed_index * get_pulse_period_s(120) + stall_s

    def get_arrival_s(index, true_s):
        return max(true_s, stall_end_s) if index >= first_delayed_index else true_s

    errors_ms = measure_prediction_errors_ms([120] * 200, get_arrival_s)
    assert max(errors_ms[PULSES_PER_QUARTER:]) < 0.5


@pytest.mark.parametrize(("buffer_frames", "bpm"), [(256, 120), (512, 120), (512, 97), (1024, 140)])
def test_smooths_pulses_quantized_to_audio_buffers(buffer_frames, bpm):
    buffer_s = buffer_frames / 48000

    def get_arrival_s(_, true_s):
        return math.ceil(true_s / buffer_s) * buffer_s - buffer_s / 2

    errors_ms = measure_prediction_errors_ms([bpm] * 1000, get_arrival_s)[200:]
    unsmoothed_mean_error_ms = buffer_s * 1000 / 4
    assert sum(errors_ms) / len(errors_ms) < 0.6 * unsmoothed_mean_error_ms


@pytest.mark.parametrize("bpm", [40, 120, 300])
@pytest.mark.parametrize("lost_offsets", [{0}, {0, 1}, {0, 2}, {0, 3}])
def test_lost_pulses_are_counted(bpm, lost_offsets):
    follower, get_arrival_s = ClockFollower(100), create_uniform_jitter(1)
    follower.handle_message(START_TIME_S, START)
    for index in range(700):
        true_s = START_TIME_S + index * get_pulse_period_s(bpm)
        if index < 100 or index % 100 not in lost_offsets:
            follower.handle_message(get_arrival_s(index, true_s), PULSE)
        if index % 100 >= PULSES_PER_QUARTER:
            assert follower.tick == index * TICKS_PER_PULSE
            assert follower.tempo.origin_s == pytest.approx(true_s, abs=0.0015)


TRUNCATED_SONG_POSITION = [midi_protocol.SONG_POSITION]
NOTE_ON = [midi_protocol.NOTE_ON, 1, 1]
messages = st.sampled_from(
    [PULSE] * 6 + [START, CONTINUE, STOP, build_song_position(9), TRUNCATED_SONG_POSITION, NOTE_ON]
)


@given(st.lists(st.tuples(st.floats(0, 0.5), messages), max_size=120))
def test_tempo_and_lookahead_stay_bounded_for_any_messages(events):
    follower, now_s = ClockFollower(120), 0.0
    for delay_s, message in events:
        now_s += delay_s
        follower.check_timeout(now_s)
        follower.handle_message(now_s, message)
        assert 19.99 < follower.tempo.bpm < 400.01
        assert 0 <= follower.max_playable_tick - follower.tick < 2 * TICKS_PER_PULSE
