"""Short simulated performances, and helpers that compare the follower's beats with them."""

from random import Random

import numpy as np

from livecomp.beat.follower import BeatFollower
from livecomp.beat.priors import TrackerPriors
from livecomp.beat.replay import replay_messages
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part
from livecomp.timing.meter import COMMON_TIME
from livecomp.training.beat.simulation import TimingNoise, simulate_performance

BASS_PITCHES = (45, 41, 36, 43)
VOICINGS = ((57, 60, 64), (57, 60, 65), (55, 60, 64), (55, 59, 62))
HUMAN_TIMING = TimingNoise(drift=0.008, onset_s=0.012, key_s=0.005)


def build_notes(bar_count, chord_offsets, meter=COMMON_TIME, first_bar=0):
    """Return Am F C G: a bass note on each bar line, and a chord at each of `chord_offsets`."""
    notes = []
    for bar in range(first_bar, first_bar + bar_count):
        start = bar * meter.bar_ticks
        notes.append(Note(start, meter.bar_ticks - 20, BASS_PITCHES[bar % 4], 88))
        notes += [
            Note(start + offset, 200, pitch, 70)
            for offset in chord_offsets
            for pitch in VOICINGS[bar % 4]
        ]
    return notes


def build_ballad(bar_count, first_bar=0):
    return build_notes(bar_count, (0, 480, 960, 1440, 1680), first_bar=first_bar)


def perform_notes(notes, periods_s, meter=COMMON_TIME, noise=HUMAN_TIMING):
    part = Part("Piano", 0, tuple(sorted(notes)))
    return simulate_performance(part, meter, periods_s, noise, Random(1))


def list_messages(performance):
    return [(message.time_s, message.message) for message in performance.messages]


def follow_performance(model, performance, **priors):
    follower = BeatFollower(model, TrackerPriors(**priors))
    return list(replay_messages(follower, list_messages(performance)))


def measure_errors_s(beats, performance, first_bar, last_bar, step_ticks=None):
    """Return the distance from each true beat of those bars, counted from 0, to a played one."""
    meter = performance.meter
    ticks = np.arange(
        first_bar * meter.bar_ticks, last_bar * meter.bar_ticks, step_ticks or meter.beat_ticks
    )
    played_s = np.array([beat.time_s for beat in beats])
    return abs(performance.tick_to_seconds(ticks)[:, None] - played_s).min(axis=1)
