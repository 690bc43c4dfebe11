"""Cuts a captured Score at a bar line and shifts it to tick 0. No I/O and no clock."""

from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter
from typing import TypeVar

from livecomp.capture.score_builder import get_expression_key
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import MeterMap
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH

# An event within this distance of a bar line belongs to that bar line.
BAR_LINE_TOLERANCE_TICKS = TICKS_PER_SIXTEENTH

PERFORMED_PARTS = ("Keys", "Pads")
_Value = TypeVar("_Value")


def trim_take(score: Score, bar_count: int | None = None) -> Score:
    """Return `score` from the bar of its first note, or only its last `bar_count` bars."""
    meter_map = MeterMap(score.meters)
    first_onset = min((part.notes[0].start for part in score.parts), default=0)
    start, _ = meter_map.get_bar(first_onset + BAR_LINE_TOLERANCE_TICKS)
    if bar_count is not None:
        start = max(start, _find_start_of_last_bars(meter_map, score.end, bar_count))

    is_first_bar = first_onset >= start - BAR_LINE_TOLERANCE_TICKS
    parts = [_trim_part(part, start, is_first_bar) for part in score.parts]
    markers = [  # a chord is recognized slightly after the bar line that it belongs to
        (start if start < tick <= start + BAR_LINE_TOLERANCE_TICKS else tick, symbol)
        for tick, symbol in score.markers
    ]
    return Score(
        tuple(part for part in parts if part.notes),
        _trim_changes(score.tempos, start, needs_initial_value=True),
        _trim_changes(score.meters, start, needs_initial_value=True),
        _trim_changes(markers, start, needs_initial_value=False),
        sections=_trim_changes(score.sections, start, needs_initial_value=False),
    )


def _find_start_of_last_bars(meter_map: MeterMap, end_tick: int, bar_count: int) -> int:
    """Count `bar_count` bars back from the bar line nearest to `end_tick`.

    A save that is requested slightly before or after the end of a phrase then gets that phrase.
    """
    bar_line, meter = meter_map.get_bar(end_tick)
    if 2 * (end_tick - bar_line) > meter.bar_ticks:
        bar_line += meter.bar_ticks
    for _ in range(bar_count):
        bar_line, _ = meter_map.get_bar(bar_line - 1)
    return bar_line


def _trim_changes(
    changes: Sequence[tuple[int, _Value]], start: int, needs_initial_value: bool
) -> tuple[tuple[int, _Value], ...]:
    """Return the value that is active at `start`, at tick 0, followed by the later changes.

    If none is active yet and `needs_initial_value` is set, the first change moves to tick 0.
    """
    next_index = bisect_right(changes, start, key=itemgetter(0))
    if needs_initial_value:
        next_index = max(next_index, 1)
    initial = [(0, changes[next_index - 1][1])] if next_index else []
    return (*initial, *((tick - start, value) for tick, value in changes[next_index:]))


def _trim_part(part: Part, start: int, is_first_bar: bool) -> Part:
    """Return the part from tick `start`, including the notes that anticipate that bar line.

    A performer often plays slightly early. A generated note that also ends before `start` belongs
    to the previous bar, unless there is none (`is_first_bar`).
    """
    notes, written_notes = [], []
    for note, written_note in zip(part.notes, part.written_notes or part.notes, strict=True):
        is_slightly_early = note.start >= start - BAR_LINE_TOLERANCE_TICKS
        if note.start >= start:
            notes.append(note._replace(start=note.start - start))
        elif is_slightly_early and (
            part.name in PERFORMED_PARTS or note.end > start or is_first_bar
        ):
            length = max(note.end - start, min(note.length, BAR_LINE_TOLERANCE_TICKS))
            notes.append(note._replace(start=0, length=length))
        elif note.end > start + BAR_LINE_TOLERANCE_TICKS:  # held, and not just a legato overlap
            notes.append(note._replace(start=0, length=note.end - start))
        else:
            continue
        written_start = max(written_note.start - start, 0)
        written_length = max(written_note.end - start - written_start, 1)
        written_notes.append(written_note._replace(start=written_start, length=written_length))

    initial_values = {number: value for tick, number, value in part.controls if tick <= start}
    controls = [(0, number, value) for number, value in initial_values.items()]
    controls += [
        (tick - start, number, value) for tick, number, value in part.controls if tick > start
    ]
    initial_messages = {
        get_expression_key(message): message for tick, message in part.expression if tick <= start
    }
    expression = [(0, message) for message in initial_messages.values()]
    expression += [(tick - start, message) for tick, message in part.expression if tick > start]
    return part._replace(
        notes=tuple(sorted(notes)),
        controls=tuple(controls),
        expression=tuple(expression),
        written_notes=tuple(written_notes) if part.written_notes else (),
    )
