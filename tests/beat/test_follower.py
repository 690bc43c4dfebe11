from itertools import pairwise

import numpy as np
import pytest

from livecomp.beat.clock import BendingClock
from livecomp.beat.estimate import BeatEstimate, ExpectedOnset
from livecomp.beat.follower import PHRASE_BARS, BeatFollower, FollowState
from livecomp.beat.priors import TrackerPriors
from livecomp.beat.replay import FollowerRunner
from livecomp.midi_protocol import NOTE_ON
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME
from livecomp.training.beat.simulation import MACHINE_TIMING, START_S
from tests.beat.builders import (
    build_ballad,
    follow_performance,
    list_messages,
    measure_errors_s,
    perform_notes,
)

PERIOD_S = 0.75
BAR_S = 4 * PERIOD_S


def play_ballad(model, bar_count):
    """Return a runner that has followed `bar_count` exact bars, up to the bar line after them."""
    runner = FollowerRunner(BeatFollower(model, TrackerPriors()))
    performance = perform_notes(build_ballad(bar_count), PERIOD_S, noise=MACHINE_TIMING)
    for time_s, message in list_messages(performance):
        list(runner.run_until(time_s))
        runner.follower.handle_message(time_s, message)
    return runner


def test_one_chord_starts_no_clock(beat_model):
    performance = perform_notes([Note(0, 9600, pitch) for pitch in (48, 60, 64)], PERIOD_S)
    assert follow_performance(beat_model, performance) == []


def test_count_in_tempo_starts_with_first_chord(beat_model):
    performance = perform_notes(build_ballad(2), PERIOD_S, noise=MACHINE_TIMING)
    beats = follow_performance(beat_model, performance, period_s=PERIOD_S, is_period_known=True)
    assert (beats[0].bar, beats[0].beat) == (1, 1)
    assert measure_errors_s(beats, performance, 0, 2).max() < 0.05


def test_holds_tempo_through_two_bars_of_rest(beat_model):
    notes = build_ballad(6) + build_ballad(2, first_bar=8)
    performance = perform_notes(notes, PERIOD_S, noise=MACHINE_TIMING)
    beats = follow_performance(beat_model, performance)
    assert measure_errors_s(beats, performance, 2, 10).max() < 0.03


def test_waits_at_fermata_and_resumes_with_next_chord(beat_model):
    held_chord = [Note(6 * 1920, 1910, pitch) for pitch in (43, 55, 59, 62)]
    notes = build_ballad(6) + held_chord + build_ballad(3, first_bar=7)
    periods_s = [PERIOD_S] * 27 + [6.3, PERIOD_S]
    performance = perform_notes(notes, periods_s, noise=MACHINE_TIMING)
    beats = follow_performance(beat_model, performance)
    reentry_s = performance.tick_to_seconds(7 * 1920)
    assert not [beat for beat in beats if reentry_s - 2 < beat.time_s < reentry_s - 0.01]
    reentry = next(beat for beat in beats if beat.time_s >= reentry_s - 0.01)
    assert (reentry.beat, reentry.time_s) == (1, pytest.approx(reentry_s, abs=0.005))
    assert measure_errors_s(beats, performance, 7, 10).max() < 0.03


def test_ends_on_bar_line_after_four_silent_bars(beat_model):
    runner = play_ballad(beat_model, 6)
    beats = list(runner.run_until(100))
    assert beats[-1].beat == 4
    assert beats[-1].time_s == pytest.approx(START_S + 10 * BAR_S - PERIOD_S, abs=0.03)
    assert (runner.follower.state, runner.follower.clock) == (FollowState.LISTENING, None)


def test_corrects_bar_line_only_at_phrase_boundary_and_drops_no_beat(beat_model):
    shifted = [note._replace(start=note.start + 960) for note in build_ballad(12, first_bar=6)]
    notes = [*build_ballad(6), Note(6 * 1920, 900, 43), *shifted]
    performance = perform_notes(notes, PERIOD_S, noise=MACHINE_TIMING)
    beats = follow_performance(beat_model, performance)
    corrections = [a for a, b in pairwise(beats) if b.beat != a.beat % 4 + 1]
    assert len(corrections) == 1
    assert corrections[0].beat == 4
    assert corrections[0].bar % PHRASE_BARS == 0
    assert np.diff([beat.time_s for beat in beats[4:]]) == pytest.approx(PERIOD_S, abs=0.03)
    last_downbeat_s = [beat.time_s for beat in beats if beat.beat == 1][-1]
    assert (last_downbeat_s - START_S) % BAR_S == pytest.approx(BAR_S / 2, abs=0.03)


def test_mark_downbeat_makes_nearest_beat_the_first(beat_model):
    runner = play_ballad(beat_model, 4)
    mark_s = START_S + 4 * BAR_S + 2 * PERIOD_S - 0.02
    list(runner.run_until(mark_s))
    runner.follower.mark_downbeat(mark_s)
    assert [beat.beat for beat in runner.run_until(mark_s + BAR_S - 0.1)] == [1, 2, 3, 4]


@pytest.mark.parametrize("factor", [2, 0.5])
def test_scale_tempo_changes_beat_rate(beat_model, factor):
    runner = play_ballad(beat_model, 4)
    now_s = START_S + 4 * BAR_S + 0.01
    list(runner.run_until(now_s))
    runner.follower.scale_tempo(now_s, factor)
    beats = list(runner.run_until(now_s + 5))
    assert np.diff([beat.time_s for beat in beats]) == pytest.approx(PERIOD_S / factor, abs=0.01)


def test_count_in_sets_tempo_and_phase(beat_model):
    runner = FollowerRunner(BeatFollower(beat_model, TrackerPriors()))
    list(runner.run_until(10))
    runner.follower.count_in(10, COMMON_TIME, 0.5, bar_pulses=3)
    beats = list(runner.run_until(11.1))
    assert [(beat.beat, round(beat.time_s, 3)) for beat in beats] == [(4, 10), (1, 10.5), (2, 11)]


@pytest.mark.parametrize("error_pulses", [-0.45, -0.1, 0.1, 0.45])
def test_clock_meets_target_without_jumping(error_pulses):
    clock = BendingClock(COMMON_TIME, 0.5, 0, 0)
    target = BeatEstimate(COMMON_TIME, 0.4, 0.8 + error_pulses, 0.5)
    clock.bend_toward(0.4, target)
    assert clock.get_tick(0.4) == pytest.approx(0.8 * 480)
    assert 0.29 < clock.tempo.bpm / 120 < 2.01
    clock.finish_bend(2)
    assert clock.get_tick(2) == pytest.approx(target.get_pulses_at(2) * 480)


@pytest.mark.parametrize("key_s", [1.93, 2.0, 2.07])
def test_clock_arrives_with_key_whose_time_is_uncertain(key_s):
    clock = BendingClock(COMMON_TIME, 0.5, 0, 0)
    onset = ExpectedOnset(time_s=2, probability=1, deviation_s=0.06, max_advance_s=0.17)
    clock.bend_toward(0.04, BeatEstimate(COMMON_TIME, 0, 0, 0.5), [onset])
    clock.arrive_with_key(key_s)
    assert key_s < clock.tempo.tick_to_seconds(1920) < key_s + 0.025


def test_count_in_ends_wait_at_fermata(beat_model):
    runner = play_ballad(beat_model, 4)
    follower, hold_s = runner.follower, START_S + 4 * BAR_S
    list(runner.run_until(hold_s))
    follower.handle_message(hold_s, (NOTE_ON, 45, 80))
    list(runner.run_until(30))
    assert follower.state is FollowState.WAITING
    follower.count_in(30, COMMON_TIME, 0.5, bar_pulses=0)
    assert [beat.time_s for beat in runner.run_until(31.1)] == pytest.approx([30, 30.5, 31])
