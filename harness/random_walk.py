"""A melody on the beats, which stands in for the phrase generator in tests."""

from random import Random

from livecomp.engine.melody.pitch_correction import snap_to_mask
from livecomp.engine.melody.segment import MelodySegment
from livecomp.theory.chord import AnalyzedChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.spans import get_span_at
from livecomp.timing.meter import Meter

DEFAULT_PITCH = 67
CENTER_PITCH = 69
CENTERING_DIVISOR = 4  # each step also covers this fraction of the distance to CENTER_PITCH
NOTE_LENGTHS_IN_BEATS = (1, 1, 1, 2)  # sampled uniformly
STEP_INTERVALS = (-3, -2, 2, 3)
PHRASE_BARS = 2


def generate_random_walk(
    meter: Meter, harmony: tuple[AnalyzedChordSpan, ...], rng: Random
) -> MelodySegment:
    """Return a random walk over `harmony`: chord tones on strong beats, scale tones elsewhere."""
    end_tick, beat_ticks, bar_ticks = harmony[-1].end, meter.beat_ticks, meter.bar_ticks
    notes: list[Note] = []
    pitch, tick = DEFAULT_PITCH, 0
    while tick < end_tick:
        bar_offset = tick % bar_ticks
        length = min(beat_ticks * rng.choice(NOTE_LENGTHS_IN_BEATS), bar_ticks - bar_offset)
        span = get_span_at(harmony, tick)
        is_strong = tick % (2 * beat_ticks) == 0 or length > beat_ticks
        mask = span.chord.mask if span.chord and is_strong else span.scale_mask
        centering = (CENTER_PITCH - pitch) // CENTERING_DIVISOR
        pitch = snap_to_mask(pitch + rng.choice(STEP_INTERVALS) + centering, mask)
        is_phrase_end_rest = bar_offset != 0 and (tick + length) % (PHRASE_BARS * bar_ticks) == 0
        if not is_phrase_end_rest:
            notes.append(Note(tick, length, pitch))
        tick += length
    return MelodySegment(end_tick, tuple(notes), harmony)
