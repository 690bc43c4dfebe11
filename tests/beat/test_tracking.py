from itertools import pairwise
from random import Random

import numpy as np
import pytest

from harness.adaptive_performer import play_adaptively
from livecomp.beat.follower import BeatFollower
from livecomp.beat.priors import TrackerPriors
from livecomp.beat.replay import FollowerRunner, replay_messages
from livecomp.midi_protocol import CONTROL_CHANGE, NOTE_OFF, NOTE_ON, SUSTAIN
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from livecomp.training.beat.simulation import MACHINE_TIMING
from tests.beat.builders import (
    HUMAN_TIMING,
    build_ballad,
    build_notes,
    follow_performance,
    list_messages,
    measure_errors_s,
    perform_notes,
)

TOLERANCE_S = 0.07


def assert_follows(beats, performance, first_bar, last_bar):
    assert measure_errors_s(beats, performance, first_bar, last_bar).max() < TOLERANCE_S
    downbeats = [beat for beat in beats if beat.beat == 1]
    bar_ticks = performance.meter.bar_ticks
    errors_s = measure_errors_s(downbeats, performance, first_bar, last_bar, bar_ticks)
    assert errors_s.max() < TOLERANCE_S
    assert beats[-1].meter == performance.meter


@pytest.mark.parametrize("bpm", [62, 72, 96, 118])
def test_follows_drifting_ballad_from_third_bar(beat_model, bpm):
    performance = perform_notes(build_ballad(10), 60 / bpm)
    beats = follow_performance(beat_model, performance)
    assert_follows(beats, performance, 2, 10)
    assert beats[-1].bpm == pytest.approx(bpm, rel=0.12)


def test_finds_waltz_after_pickup(beat_model):
    meter = Meter(3, 4)
    notes = [Note(960, 400, 67, 60), *build_notes(12, (480, 960), meter, first_bar=1)]
    performance = perform_notes(notes, 60 / 120, meter)
    assert_follows(follow_performance(beat_model, performance), performance, 7, 13)


def test_finds_six_eight(beat_model):
    meter = Meter(6, 8)
    performance = perform_notes(build_notes(12, (480, 720, 1200), meter), 60 / 66, meter)
    assert_follows(follow_performance(beat_model, performance), performance, 7, 12)


@pytest.mark.parametrize("meter", [Meter(5, 4), Meter(7, 8), Meter(2, 2), Meter(12, 8)], ids=str)
def test_follows_given_meter(beat_model, meter):
    step = 240 if meter.denominator == 8 else 480
    notes = build_notes(8, range(0, meter.bar_ticks, step), meter)
    performance = perform_notes(notes, 60 / 88, meter)
    assert_follows(follow_performance(beat_model, performance, meter=meter), performance, 4, 8)


def test_follows_swung_comping(beat_model):
    notes = build_notes(10, (0, 720))
    notes += [
        Note(tick, 440, 38 + tick // 480 % 4 * 2) for tick in range(0, 19200, 480) if tick % 1920
    ]
    performance = perform_notes(notes, 60 / 138, noise=HUMAN_TIMING._replace(swing=0.65))
    beats = follow_performance(beat_model, performance, period_s=60 / 140, is_swung=True)
    assert_follows(beats, performance, 4, 10)


@pytest.mark.parametrize("factor", [0.85, 1.15])
def test_adopts_sudden_tempo_within_two_bars(beat_model, factor):
    performance = perform_notes(build_ballad(12), [0.7] * 24 + [0.7 / factor])
    assert_follows(follow_performance(beat_model, performance), performance, 8, 12)


def test_slows_with_ritardando_and_stays_within_sixth_of_beat(beat_model):
    performance = perform_notes(build_ballad(8), [0.65] * 24 + list(np.linspace(0.66, 0.85, 8)))
    beats = follow_performance(beat_model, performance)
    assert measure_errors_s(beats, performance, 2, 8).max() < 0.85 / 6
    assert beats[-1].bpm < 60 / 0.78


def test_machine_steady_performer_gets_beats_within_5_ms(beat_model):
    performance = perform_notes(build_ballad(12), 60 / 83, noise=MACHINE_TIMING)
    beats = follow_performance(beat_model, performance)
    assert measure_errors_s(beats, performance, 2, 12).max() < 0.005


def test_steady_human_gets_beats_steadier_than_their_own(beat_model):
    noise = HUMAN_TIMING._replace(drift=0, onset_s=0.015)
    performance = perform_notes(build_ballad(16), 60 / 90, noise=noise)
    intervals_s = np.diff([beat.time_s for beat in follow_performance(beat_model, performance)])
    assert intervals_s[24:].std() < 0.7 * noise.onset_s * 2**0.5


def test_adaptive_performer_who_plays_ahead_does_not_run_away(beat_model):
    follower = BeatFollower(beat_model, TrackerPriors())
    periods_s = play_adaptively(follower, 0.6, 0.015, 120, Random(0))
    assert periods_s[-1] == pytest.approx(0.6, rel=0.03)


def test_later_input_moves_no_earlier_beat(beat_model):
    messages = list_messages(perform_notes(build_ballad(10), 0.75))
    cut_s = messages[len(messages) // 2][0]
    altered = [(t if t <= cut_s else cut_s + (t - cut_s) * 0.6, message) for t, message in messages]
    original_beats, altered_beats = (
        list(replay_messages(BeatFollower(beat_model, TrackerPriors()), version))
        for version in (messages, altered)
    )
    early_beats = [beat for beat in original_beats if beat.time_s <= cut_s]
    assert len(early_beats) > 10
    assert [beat for beat in altered_beats if beat.time_s <= cut_s] == early_beats
    assert altered_beats != original_beats


@pytest.mark.parametrize("seed", range(6))
def test_random_input_gives_increasing_beats(beat_model, seed):
    random, time_s, messages = Random(seed), 0.0, []
    for _ in range(300):
        time_s += random.choice((0, 0.001, 0.03, 0.12, 0.25, 0.25, 0.5, 0.5, 1.1))
        time_s += 40 * (random.random() < 0.01)
        pitch, value = random.randrange(128), random.randrange(128)
        choices = [(NOTE_ON, pitch, value)] * 3 + [
            (NOTE_OFF, pitch, 0),
            (CONTROL_CHANGE, SUSTAIN, value),
        ]
        messages.append((time_s, random.choice(choices)))
    priors = TrackerPriors(is_period_known=seed % 2 == 0)
    beats = list(replay_messages(BeatFollower(beat_model, priors), messages))
    assert beats
    assert all(later.time_s - earlier.time_s > 0.04 for earlier, later in pairwise(beats))
    assert all(later.bar >= earlier.bar for earlier, later in pairwise(beats))


def test_recognized_chord_changes_shift_confidence_in_bar_line(beat_model):
    def measure_confidence(change_beat):
        runner = FollowerRunner(BeatFollower(beat_model, TrackerPriors(meter=Meter(4, 4))))
        for index in range(10):
            time_s = 1 + index * 0.6
            runner.follower.handle_message(time_s, (NOTE_ON, 60, 80))
            list(runner.run_until(time_s + 0.1))
            if index % 4 == change_beat:
                runner.follower.handle_chord(time_s, root=index)
        return runner.follower.estimate.bar_confidence

    assert measure_confidence(0) > measure_confidence(None) > measure_confidence(1)


def test_count_in_fixes_metrical_level(beat_model):
    notes = [Note(120 * index, 115, 60 + (0, 2, 4, 5, 7, 5)[index % 6]) for index in range(192)]
    performance = perform_notes(notes, 1.15)
    beats = follow_performance(beat_model, performance, period_s=1.15, is_period_known=True)
    assert all(beat.meter.beat_quarters * 60 / beat.bpm > 0.9 for beat in beats)


@pytest.mark.parametrize("factor", [0.8, 1.25])
def test_follows_new_tempo_after_count_in(beat_model, factor):
    performance = perform_notes(build_ballad(14), [0.7] * 24 + [0.7 / factor])
    beats = follow_performance(beat_model, performance, period_s=0.7, is_period_known=True)
    assert_follows(beats, performance, 10, 14)
