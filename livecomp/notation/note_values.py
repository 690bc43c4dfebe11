"""Splits a quantized voice into the tied notes and the rests of each measure, with beams."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise
from typing import NamedTuple

from livecomp.notation.measures import Measure, get_group_offsets, get_unit_ticks
from livecomp.notation.quantization import GridCell, QuantizedVoice
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER

_TYPE_NAMES = ("breve", "whole", "half", "quarter", "eighth", "16th", "32nd", "64th", "128th")
_QUARTER_TYPE_INDEX = _TYPE_NAMES.index("quarter")


class NoteValue(NamedTuple):
    """A note type, with MusicXML's name for it."""

    ticks: int
    type_name: str
    is_dotted: bool
    beam_count: int


def _build_note_values() -> Iterator[NoteValue]:
    for index, name in enumerate(_TYPE_NAMES):
        ticks, beam_count = 8 * TICKS_PER_QUARTER >> index, max(index - _QUARTER_TYPE_INDEX, 0)
        if ticks % 2 == 0:
            yield NoteValue(ticks * 3 // 2, name, True, beam_count)
        yield NoteValue(ticks, name, False, beam_count)


_NOTE_VALUES = tuple(_build_note_values())  # longest first


class NotatedEvent(NamedTuple):
    """One notehead or rest. `start` and `length` are in sounding ticks."""

    start: int
    length: int
    note_index: int | None  # into the voice's notes; None for a rest
    value: NoteValue | None  # None for a rest that fills its measure
    triplet: GridCell | None = None
    beams: tuple[str, ...] = ()  # MusicXML's beam values, from the eighth-note beam on

    @property
    def end(self) -> int:
        return self.start + self.length


def build_measure_events(voice: QuantizedVoice, measure: Measure) -> list[NotatedEvent]:
    """Return notes and rests that fill `measure` exactly."""
    notes = voice.notes
    first = bisect_right(notes, measure.start, key=lambda note: note.end)
    end = bisect_left(notes, measure.end, key=lambda note: note.start)
    if first >= end:
        return [NotatedEvent(measure.start, measure.meter.bar_ticks, None, None)]
    triplets = voice.triplets[
        bisect_left(voice.triplets, (measure.start,)) : bisect_left(voice.triplets, (measure.end,))
    ]
    ticks = {tick for note in notes[first:end] for tick in (note.start, note.end)}
    ticks |= {tick for cell in triplets for tick in (cell.start, cell.end)}
    inner_ticks = sorted(tick for tick in ticks if measure.start < tick < measure.end)
    events: list[NotatedEvent] = []
    for start, stop in pairwise([measure.start, *inner_ticks, measure.end]):
        sounding = (i for i in range(first, end) if notes[i].start <= start < notes[i].end)
        triplet = next((cell for cell in triplets if cell.start <= start < cell.end), None)
        events += _split_range(start, stop, next(sounding, None), triplet, measure)
    return _add_beams(events, measure)


def _split_range(
    start: int, end: int, note_index: int | None, triplet: GridCell | None, measure: Measure
) -> Iterator[NotatedEvent]:
    """Yield the longest note values that the meter allows from `start` to `end`."""
    while start < end:
        if triplet:
            values = (each for each in _NOTE_VALUES if not each.is_dotted)
            value = next(each for each in values if each.ticks * 2 // 3 <= end - start)
            length = value.ticks * 2 // 3
        else:
            is_allowed = _is_rest_allowed if note_index is None else _is_note_allowed
            value = next(
                each
                for each in _NOTE_VALUES
                if each.ticks <= end - start
                and is_allowed(start - measure.start, each, measure.meter)
            )
            length = value.ticks
        yield NotatedEvent(start, length, note_index, value, triplet)
        start += length


def _is_note_allowed(offset: int, value: NoteValue, meter: Meter) -> bool:
    """Return whether `value` at `offset` in the bar leaves the beats visible."""
    groups, end = get_group_offsets(meter), offset + value.ticks
    crossed = [tick for tick in groups if offset < tick < end]
    if not crossed:
        return value.ticks < TICKS_PER_QUARTER or offset % TICKS_PER_EIGHTH == 0
    if offset in groups and end in groups:
        return True
    if get_unit_ticks(meter) != TICKS_PER_QUARTER or offset % TICKS_PER_EIGHTH:
        return False
    # A quarter or a dotted quarter may cross one beat, unless that beat is the middle of the bar.
    return len(crossed) == 1 and end % TICKS_PER_EIGHTH == 0 and 2 * crossed[0] != meter.bar_ticks


def _is_rest_allowed(offset: int, value: NoteValue, meter: Meter) -> bool:
    """Return whether a rest of `value` starts on a multiple of its own length."""
    groups, end = get_group_offsets(meter), offset + value.ticks
    index = bisect_right(groups, offset) - 1
    if offset == groups[index] and end in groups:
        is_dotted_beat = (groups[index + 1] - offset) % (3 * get_unit_ticks(meter)) == 0
        is_aligned = end == groups[index + 1] or offset % value.ticks == 0
        return is_aligned and value.is_dotted == is_dotted_beat
    is_in_group = end <= groups[index + 1]
    return is_in_group and not value.is_dotted and (offset - groups[index]) % value.ticks == 0


def _add_beams(events: Sequence[NotatedEvent], measure: Measure) -> list[NotatedEvent]:
    """Beam consecutive short notes within each beat group."""
    groups = get_group_offsets(measure.meter)

    def get_beam_count(event: NotatedEvent) -> int:
        return event.value.beam_count if event.value and event.note_index is not None else 0

    def get_run_key(event: NotatedEvent) -> tuple[int, bool]:
        return bisect_right(groups, event.start - measure.start), get_beam_count(event) > 0

    beamed: list[NotatedEvent] = []
    for _, run_iterator in groupby(events, get_run_key):
        run = list(run_iterator)
        counts = [0, *map(get_beam_count, run), 0]
        for index, event in enumerate(run):
            before, count, after = counts[index : index + 3]
            levels = range(count if len(run) > 1 else 0)
            beams = (_get_beam_type(before > level, after > level, index == 0) for level in levels)
            beamed.append(event._replace(beams=tuple(beams)))
    return beamed


def _get_beam_type(joins_previous: bool, joins_next: bool, is_first: bool) -> str:
    if joins_previous:
        return "continue" if joins_next else "end"
    if joins_next:
        return "begin"
    return "forward hook" if is_first else "backward hook"
