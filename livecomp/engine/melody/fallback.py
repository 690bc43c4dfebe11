"""A simple melody for when the phrase generator has not produced one yet."""

from itertools import pairwise
from random import Random

from livecomp.engine.melody.pitch_correction import raise_to_mask, snap_to_mask
from livecomp.engine.melody.segment import MelodySegment
from livecomp.theory.chord import AnalyzedChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.spans import get_span_at
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_EIGHTH

DEFAULT_PITCH = 67
CENTER_PITCH = 69
MAX_CENTER_DISTANCE = 6  # in semitones; beyond it, the line turns back
STEP_INTERVALS = (2, 2, 2, 3, 4)  # sampled uniformly
TURN_PROBABILITY = 0.3
BEAT_ONSET_PROBABILITY = 0.7
OFFBEAT_ONSET_PROBABILITY = 0.3
PHRASE_BARS = 2


def generate_fallback_melody(
    meter: Meter, harmony: tuple[AnalyzedChordSpan, ...], rng: Random, min_pitch: int = 0
) -> MelodySegment:
    """Return phrases that open with one rhythm and close with different ones, new at each call.

    Downbeats and long notes have chord tones; the other notes have scale tones. No note is below
    `min_pitch`.
    """
    end_tick, bar_ticks = harmony[-1].end, meter.bar_ticks
    opening_rhythm = _sample_rhythm(meter, bar_ticks, rng)
    # A closing bar ends with a long note and a rest.
    rest_ticks = min(meter.beat_ticks, bar_ticks // 2)
    notes: list[Note] = []
    register_shift = max(0, min_pitch + MAX_CENTER_DISTANCE - CENTER_PITCH)
    pitch, direction = DEFAULT_PITCH + register_shift, rng.choice((-1, 1))
    for bar_index, bar_tick in enumerate(range(0, end_tick, bar_ticks)):
        boundaries = [*opening_rhythm, bar_ticks]
        if bar_index % PHRASE_BARS == PHRASE_BARS - 1:
            closing_rhythm = _sample_rhythm(meter, bar_ticks - rest_ticks - TICKS_PER_EIGHTH, rng)
            boundaries = [*closing_rhythm, bar_ticks - rest_ticks]
        for start, end in pairwise(boundaries):
            tick, length = bar_tick + start, end - start
            span = get_span_at(harmony, tick)
            is_strong = start == 0 or length > meter.beat_ticks or end == boundaries[-1]
            mask = span.chord.mask if span.chord and is_strong else span.scale_mask
            direction = _choose_direction(pitch - register_shift, direction, rng)
            pitch = snap_to_mask(pitch + direction * rng.choice(STEP_INTERVALS), mask)
            pitch = raise_to_mask(max(pitch, min_pitch), mask)
            notes.append(Note(tick, length, pitch))
    return MelodySegment(end_tick, tuple(notes), harmony)


def _sample_rhythm(meter: Meter, end_tick: int, rng: Random) -> list[int]:
    """Return onsets before `end_tick` on a grid of eighth notes. The first is the downbeat."""
    onsets = [0]
    for tick in range(TICKS_PER_EIGHTH, end_tick, TICKS_PER_EIGHTH):
        is_offbeat = tick % meter.beat_ticks != 0
        if rng.random() < (OFFBEAT_ONSET_PROBABILITY if is_offbeat else BEAT_ONSET_PROBABILITY):
            onsets.append(tick)
    return onsets


def _choose_direction(pitch: int, direction: int, rng: Random) -> int:
    if abs(pitch - CENTER_PITCH) >= MAX_CENTER_DISTANCE:
        return 1 if pitch < CENTER_PITCH else -1
    return -direction if rng.random() < TURN_PROBABILITY else direction
