"""Rules for whether a bass note gets a chord of its own or passes under the previous chord."""

from livecomp.harmony.metric_position import MIN_FULL_BEAT, BassNote, MetricAccent
from livecomp.theory.key import Key
from livecomp.theory.pitch import is_in_mask


def requires_chord(previous: BassNote | None, note: BassNote) -> bool:
    """Return whether `note` is the first, is on a beat, or comes a beat after `previous`."""
    return (
        previous is None
        or note.accent != MetricAccent.OFF_BEAT
        or note.beat - previous.beat >= MIN_FULL_BEAT
    )


def can_pass_under_chord(previous_pitch: int, pitch: int, chord_mask: int, key: Key) -> bool:
    """Return whether the bass can move to `pitch` while the upper voices hold `chord_mask`.

    It can move to a chord tone or by step, unless the step raises a chord tone out of `key`.
    """
    if is_in_mask(pitch, chord_mask):
        return True
    raises_chord_tone = (
        pitch == previous_pitch + 1
        and is_in_mask(previous_pitch, chord_mask & key.mask)
        and not is_in_mask(pitch, key.mask)
    )
    is_step = min((pitch - previous_pitch) % 12, (previous_pitch - pitch) % 12) <= 2
    return is_step and not raises_chord_tone
