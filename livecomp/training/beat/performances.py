"""Chooses what the simulated performers play: real piano parts, and textures over real chords."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from random import Random

from livecomp.beat.positions import get_pulse_ticks
from livecomp.midi_protocol import SUSTAIN
from livecomp.theory.chord import ChordSpan
from livecomp.theory.score import Part
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER
from livecomp.training.beat.simulation import (
    EARLY_TICKS,
    Performance,
    TimingNoise,
    find_first_downbeat,
    simulate_performance,
    slice_chords,
    slice_part,
)
from livecomp.training.beat.textures import TEXTURES, RhythmGenerator, convert_meter
from livecomp.training.corpus.piece import Piece

_METER_WEIGHTS = {
    Meter(4, 4): 50,
    Meter(3, 4): 22,
    Meter(6, 8): 16,
    Meter(2, 4): 3,
    Meter(12, 8): 2,
    Meter(9, 8): 2,
    Meter(3, 8): 2,
    Meter(5, 4): 2,
    Meter(7, 8): 1,
}
_KEPT_EIGHTHS = {  # of a 4/4 bar
    Meter(3, 4): ((0, 1, 2, 3, 4, 5), (0, 1, 2, 3, 6, 7)),
    Meter(6, 8): ((0, 1, 2, 4, 5, 6), (0, 1, 3, 4, 5, 7)),
}
SHORTENED_DURATION_FACTOR = 0.8  # such music runs faster than a 4/4 ballad
_EXCERPT_BARS, _EXCERPT_STRIDE_BARS = 24, 18
_SWUNG_TEXTURES = ("syncopated", "syncopated", "bass line", "stride")
_MIN_ON_GRID_FRACTION = 0.8  # of a piano part's notes, for its positions to be trusted


def extract_piano_part(piece: Piece, bar_count: int) -> Part:
    """Return `bar_count` bars of the piano part of `piece`, from its first downbeat."""
    assert piece.piano
    start = find_first_downbeat(piece.piano.notes, piece.meter)
    return slice_part(piece.piano, start, start + bar_count * piece.meter.bar_ticks)


def extract_chords(piece: Piece, bar_count: int, meter: Meter) -> list[ChordSpan]:
    """Return `bar_count` bars of the chords of `piece` in `meter`, from its first full bar."""
    bar_ticks = piece.meter.bar_ticks
    first_chord_tick = next(span.start for span in piece.chords if span.chord)
    start = min(first_chord_tick + -first_chord_tick % bar_ticks, piece.end - bar_ticks)
    chords = slice_chords(piece.chords, start, start + bar_count * bar_ticks)
    return convert_meter(chords, piece.meter, meter)


def build_texture(chords: Sequence[ChordSpan], meter: Meter, texture: str, random: Random) -> Part:
    """Return `chords` played in `texture`, a key of TEXTURES. Some performers use the pedal."""
    notes = TEXTURES[texture](RhythmGenerator(chords, meter, random))
    controls = []
    if random.random() < 0.35 and texture != "bass line":
        lift, press = random.randint(-20, 50), random.randint(70, 200)
        for span in chords:
            controls += [
                (max(span.start + lift, 0), SUSTAIN, 0),
                (span.start + press, SUSTAIN, 127),
            ]
    return Part(texture, 0, tuple(sorted(notes)), tuple(controls))


def choose_period_s(meter: Meter, texture: str, is_swung: bool, random: Random) -> float:
    """Return a random pulse period that suits the meter and texture."""
    if get_pulse_ticks(meter) < TICKS_PER_QUARTER:
        min_bpm, max_bpm = 160, 320
    elif meter.is_compound:
        min_bpm, max_bpm = 42, 115
    elif is_swung:
        min_bpm, max_bpm = 85, 220
    elif texture in ("broken chords", "counterpoint"):
        min_bpm, max_bpm = 52, 135
    else:
        min_bpm, max_bpm = (75, 180) if meter.beats_per_bar == 3 else (60, 160)
    return 60 / math.exp(random.uniform(math.log(min_bpm), math.log(max_bpm)))


def shorten_bars(part: Part, meter: Meter, random: Random) -> Part:
    """Return a 4/4 `part` in 3/4 or 6/8, by deleting two eighths of each bar."""
    kept_eighths = random.choice(_KEPT_EIGHTHS[meter])

    def convert_tick(tick: int) -> tuple[int, bool]:
        """Return the new tick, and whether it was kept; a deleted one moves to the next eighth."""
        bar_index, offset = divmod(tick + EARLY_TICKS, COMMON_TIME.bar_ticks)
        eighth, remainder = divmod(offset, TICKS_PER_EIGHTH)
        start = bar_index * meter.bar_ticks + bisect_left(kept_eighths, eighth) * TICKS_PER_EIGHTH
        is_kept = eighth in kept_eighths
        return start + (remainder - EARLY_TICKS) * is_kept, is_kept

    notes = []
    for note in part.notes:
        start, is_kept = convert_tick(note.start)
        if is_kept:
            notes.append(
                note._replace(start=start, length=max(convert_tick(note.end)[0] - start, 20))
            )
    controls = tuple((max(convert_tick(t)[0], 0), n, value) for t, n, value in part.controls)
    return part._replace(notes=tuple(notes), controls=controls)


def _choose_meter(random: Random) -> Meter:
    return random.choices(list(_METER_WEIGHTS), list(_METER_WEIGHTS.values()))[0]


def _choose_noise(random: Random, is_swung: bool = False) -> TimingNoise:
    scale = random.choice((0.1, 1.0, 1.0, 1.3))
    swing = random.uniform(0.57, 0.7) if is_swung else 0.5
    return TimingNoise(random.choice((0.005, 0.012, 0.03)), 0.014 * scale, 0.007 * scale, swing)


def _add_melody(part: Part, piece: Piece, start: int) -> Part:
    """Return `part`, which began at tick `start` of `piece`, with the melody over it."""
    end = start + max(note.end for note in part.notes)
    melody = slice_part(part._replace(notes=piece.melody), start, end)
    return part._replace(notes=tuple(sorted(part.notes + melody.notes)))


def _vary_part(part: Part, meter: Meter, random: Random) -> Part:
    """Return `part` transposed, and sometimes with no pedal, no dynamics or a pickup."""
    shift, is_flat = random.randint(-6, 6), random.random() < 0.15
    first_tick = random.randrange(meter.bar_ticks) if random.random() < 0.15 else 0
    notes = tuple(
        note._replace(pitch=note.pitch + shift, velocity=80 if is_flat else note.velocity)
        for note in part.notes
        if note.start >= first_tick
    )
    controls = part.controls if random.random() < 0.75 else ()
    return part._replace(notes=notes or part.notes, controls=controls)


def _perform_piano_part(piece: Piece, random: Random) -> Iterator[Performance]:
    assert piece.piano
    notes = piece.piano.notes
    if sum((note.start + 10) % 40 <= 20 for note in notes) < _MIN_ON_GRID_FRACTION * len(notes):
        return
    bar_ticks = piece.meter.bar_ticks
    first_downbeat = find_first_downbeat(notes, piece.meter)
    for start in range(first_downbeat, piece.end - 8 * bar_ticks, _EXCERPT_STRIDE_BARS * bar_ticks):
        part = slice_part(piece.piano, start, start + _EXCERPT_BARS * bar_ticks)
        if not part.notes:
            continue
        if random.random() < 0.15:
            part = _add_melody(part, piece, start)
        meter = _choose_meter(random)
        if piece.meter == COMMON_TIME and meter in _KEPT_EIGHTHS:
            part = shorten_bars(part, meter, random)
        else:
            meter = piece.meter
        period_s = 60 / piece.bpm * get_pulse_ticks(meter) / TICKS_PER_QUARTER
        period_s *= math.exp(random.gauss(0, 0.08))
        if meter != piece.meter:
            period_s *= SHORTENED_DURATION_FACTOR
        if part.notes:
            part = _vary_part(part, meter, random)
            yield simulate_performance(part, meter, period_s, _choose_noise(random), random)


def _perform_texture(piece: Piece, random: Random) -> Iterator[tuple[Performance, bool]]:
    own_meter = COMMON_TIME if piece.meter == Meter(2, 2) else piece.meter
    has_melody = piece.style in ("ballad", "folk") and random.random() < 0.35
    meter = own_meter if has_melody else _choose_meter(random)
    is_swung = not meter.is_compound and piece.style != "pop" and random.random() < 0.25
    texture = random.choice(_SWUNG_TEXTURES if is_swung else (*TEXTURES, "held chords"))
    if has_melody:
        chords = slice_chords(piece.chords, 0, 16 * meter.bar_ticks)
    else:
        chords = extract_chords(piece, 32 if texture == "held chords" else 12, meter)
    if not any(span.chord for span in chords):
        return
    part = build_texture(chords, meter, texture, random)
    if has_melody:
        part = _add_melody(part, piece, 0)
    period_s = choose_period_s(meter, texture, is_swung, random)
    part, noise = _vary_part(part, meter, random), _choose_noise(random, is_swung)
    yield simulate_performance(part, meter, period_s, noise, random), is_swung


def generate_performances(piece: Piece, random: Random) -> Iterator[tuple[Performance, bool]]:
    """Yield training performances of `piece`, each with whether its feel is swung."""
    if piece.piano:
        yield from ((performance, False) for performance in _perform_piano_part(piece, random))
    for _ in range(2 if piece.piano else 6):
        yield from _perform_texture(piece, random)
