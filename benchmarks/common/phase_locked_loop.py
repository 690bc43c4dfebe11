"""A plain phase-locked loop, the baseline for beat tracking."""

import math
from collections.abc import Iterable, Sequence

from livecomp.beat.onsets import ONSET_WINDOW_S
from livecomp.midi_protocol import MESSAGE_TYPE_MASK, NOTE_ON

PHASE_GAIN = 0.5
PERIOD_GAIN = 0.15
CAPTURE_RANGE = 0.12  # of the period: onsets further from a beat or half beat are ignored


def track_with_loop(
    messages: Iterable[tuple[float, Sequence[int]]], period_s: float
) -> list[float]:
    """Return beat times from the first onset on. Each is fixed before any later onset is seen."""
    beats_s: list[float] = []
    next_beat_s, previous_onset_s = math.inf, -math.inf
    for time_s, message in messages:
        is_press = message[0] & MESSAGE_TYPE_MASK == NOTE_ON and message[2]
        if not is_press or time_s - previous_onset_s < ONSET_WINDOW_S:
            continue
        previous_onset_s = time_s
        if not beats_s:
            next_beat_s = time_s
        while next_beat_s <= time_s:
            beats_s.append(next_beat_s)
            next_beat_s += period_s
        error_s = (time_s - next_beat_s + period_s / 4) % (period_s / 2) - period_s / 4
        if abs(error_s) < CAPTURE_RANGE * period_s:
            next_beat_s = max(next_beat_s + PHASE_GAIN * error_s, time_s)
            period_s += PERIOD_GAIN * error_s
    return beats_s
