"""Selects what a lead sheet shows of a Score, and converts it to notated time."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import groupby
from operator import itemgetter
from statistics import median
from typing import NamedTuple

from livecomp.notation.measures import Measure, MeasureMap
from livecomp.notation.quantization import (
    QuantizedVoice,
    extend_notes,
    quantize_voice,
    remove_swing,
)
from livecomp.notation.spelling import SpelledPitch, spell_notes
from livecomp.theory.chord import NO_CHORD_SYMBOL
from livecomp.theory.key_signature import KeySignature, find_key_signature, get_chord_markers
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.theory.spans import quantize_chord_tick
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

MIN_SWING_TICKS = 30  # a smaller delay of the off-beat eighth gets no swing direction
MIN_TEMPO_CHANGE = 0.08  # a smaller relative change gets no new metronome mark
MIN_TEMPO_TICKS = 8 * TICKS_PER_QUARTER  # nor does one that lasts for a shorter time

_MELODY_NAME = "Lead"
_VOICE_NAMES = ("Soprano", "Alto", "Tenor")
_BASS_NAMES = ("Bass", "Keys")  # in a take, the bass line is what the performer played
_CHORD_SPREAD_TICKS = 40  # onsets this close together are one chord


class Staff(NamedTuple):
    """One monophonic part. `pitches` has the spelling of each of `voice.notes`."""

    name: str
    voice: QuantizedVoice
    pitches: list[SpelledPitch]


class LeadSheet(NamedTuple):
    """`symbols`, `sections` and `tempos` are (notated tick, value) pairs in tick order."""

    title: str
    signature: KeySignature
    measures: list[Measure]
    staves: list[Staff]
    symbols: list[tuple[int, str]]
    sections: list[tuple[int, str]]
    tempos: list[tuple[int, float]]
    is_swung: bool


def build_lead_sheet(score: Score) -> LeadSheet:
    """Return the melody, or the four voices, of `score`. Accompaniment becomes chord symbols."""
    measure_map = MeasureMap(score.meters)
    parts = _select_parts(score)
    lines = [_convert_notes(part.written_notes or part.notes, measure_map) for part in parts]
    min_end_ticks = (line[-1].start + TICKS_PER_SIXTEENTH for line in lines if line)
    last_ticks = [score.end - TICKS_PER_EIGHTH, *(tick + 1 for tick, _ in score.markers[-1:])]
    end_tick = max([*map(measure_map.convert_tick, last_ticks), *min_end_ticks])
    measures = measure_map.build_measures(end_tick)
    signature = find_key_signature(score) or KeySignature()
    symbols = _quantize_symbols(
        (measure_map.convert_tick(tick), symbol) for tick, symbol in get_chord_markers(score)
    )

    staves, is_swung = [], False
    for part, notes in zip(parts, lines, strict=True):
        if not (is_written := bool(part.written_notes)):
            notes = _keep_lowest_notes(notes)
        if even_notes := remove_swing(notes, measures, part.swing_ticks >= MIN_SWING_TICKS):
            notes, is_swung = even_notes, True
        voice = quantize_voice(extend_notes(notes, is_written), measures, is_written)
        staves.append(Staff(part.name, voice, spell_notes(voice.notes, symbols, signature)))
    sections = [(measure_map.convert_tick(tick), label) for tick, label in score.sections]
    tempos = [(measure_map.convert_tick(tick), bpm) for tick, bpm in score.tempos]
    tempo_marks = _select_tempo_marks(tempos, measures)
    return LeadSheet(
        score.title, signature, measures, staves, symbols, sections, tempo_marks, is_swung
    )


def _select_parts(score: Score) -> list[Part]:
    parts_by_name = {part.name: part for part in score.pitched_parts}
    parts = [parts_by_name[name] for name in (_MELODY_NAME, *_VOICE_NAMES) if name in parts_by_name]
    if any(part.name in _VOICE_NAMES for part in parts):
        basses = [parts_by_name[name] for name in _BASS_NAMES if name in parts_by_name]
        parts += (bass._replace(name="Bass") for bass in basses[:1])
    return parts or [Part(_MELODY_NAME, 0, ())]


def _convert_notes(notes: Iterable[Note], measure_map: MeasureMap) -> list[Note]:
    return sorted(note._replace(start=measure_map.convert_tick(note.start)) for note in notes)


def _keep_lowest_notes(notes: Iterable[Note]) -> list[Note]:
    """Reduce each chord to its lowest note."""
    line: list[Note] = []
    for note in notes:
        if line and note.start < min(line[-1].start + _CHORD_SPREAD_TICKS, line[-1].end):
            line[-1] = min(line[-1], note, key=lambda each: each.pitch)
        else:
            line.append(note)
    return line


def _quantize_symbols(markers: Iterable[tuple[int, str]]) -> list[tuple[int, str]]:
    """Move each symbol that is off the grid to the nearest eighth, and drop repeated ones."""
    symbols_by_tick = {quantize_chord_tick(tick): symbol for tick, symbol in markers}
    changes = [next(run) for _, run in groupby(sorted(symbols_by_tick.items()), itemgetter(1))]
    return changes if any(symbol != NO_CHORD_SYMBOL for _, symbol in changes) else []


def _select_tempo_marks(
    tempos: Sequence[tuple[int, float]], measures: Sequence[Measure]
) -> list[tuple[int, float]]:
    """Return the first tempo and each lasting change, at bar lines. Rubato gets no mark."""
    marks: list[tuple[int, float]] = []
    for measure in measures:
        ticks = range(measure.start, measure.start + MIN_TEMPO_TICKS, TICKS_PER_QUARTER)
        indices = (bisect_right(tempos, tick, lo=1, key=itemgetter(0)) - 1 for tick in ticks)
        samples = [tempos[index][1] for index in indices]
        if not marks or all(abs(bpm / marks[-1][1] - 1) >= MIN_TEMPO_CHANGE for bpm in samples):
            marks.append((measure.start, median(samples)))
    return marks
