"""Chooses how often the real-time loop polls its MIDI inputs.

Every wake-up costs CPU time, so the interval is only as short as the response to a message needs.
It does not affect the timing of planned notes, and the driver timestamps the input.
"""

from livecomp.engine.engine import InputResponse

DORMANCY_DELAY_S = 2.0  # without playback, input or commands

# The intervals while active and while dormant.
_INTERVALS_S: dict[InputResponse, tuple[float, float]] = {
    "clock": (0.0005, 0.0005),  # a Start may come at any time
    "voices": (0.00025, 0.002),
    "thru": (0.0005, 0.002),
    "planned": (0.004, 0.012),
}
_SYNTH_INTERVALS_S = (0.001, 0.004)  # it plays the performer's keys, through an audio buffer


def get_poll_interval_s(response: InputResponse, has_synth: bool, is_dormant: bool) -> float:
    interval_s = _INTERVALS_S[response][is_dormant]
    return min(interval_s, _SYNTH_INTERVALS_S[is_dormant]) if has_synth else interval_s
