"""A simulated performer who listens to the follower's beats and adapts to them."""

from random import Random

from livecomp.beat.follower import BeatFollower
from livecomp.beat.replay import FollowerRunner
from livecomp.midi_protocol import NOTE_OFF, NOTE_ON

CHORDS = ((45, 60, 64, 69), (41, 60, 65, 69), (48, 60, 64, 67), (43, 59, 62, 67))
PHASE_CORRECTION = 0.25  # fractions of the perceived asynchrony
PERIOD_CORRECTION = 0.05
MOTOR_NOISE_S = 0.012


def play_adaptively(
    follower: BeatFollower, period_s: float, lead_s: float, duration_s: float, random: Random
) -> list[float]:
    """Play a chord on each beat for `duration_s`, and return the performer's period at each.

    The performer feels in time when `lead_s` ahead of the partner, as people do, and has no memory
    of the starting tempo.
    """
    runner, periods_s, beat_s = FollowerRunner(follower), [], 1.0
    while beat_s < duration_s:
        bar_index, beat_index = divmod(len(periods_s), 4)
        pitches = CHORDS[bar_index % len(CHORDS)][beat_index > 0 :]
        press_s = beat_s + random.gauss(0, MOTOR_NOISE_S)
        partner_beats = []
        for time_s, status in ((press_s, NOTE_ON), (press_s + period_s / 2, NOTE_OFF)):
            partner_beats += runner.run_until(time_s)
            for pitch in pitches:
                follower.handle_message(time_s, (status, pitch, 80))
        asynchrony_s = press_s + lead_s - partner_beats[-1].time_s if partner_beats else 0.0
        period_s -= PERIOD_CORRECTION * asynchrony_s
        beat_s += period_s - PHASE_CORRECTION * asynchrony_s
        periods_s.append(period_s)
    return periods_s
