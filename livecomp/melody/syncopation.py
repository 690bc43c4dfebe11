"""Moves the onsets of an evolved melody ahead of the beat, as a preset's pattern specifies.

A pattern has one character for each sixteenth of a bar, and `|` between bars. A digit is the number
of sixteenths by which an onset at that position moves earlier; `.` leaves it. The same rhythm at
the same position is always changed alike, so the melody's repetitions are preserved. A
pattern that has a `1` also turns triplets into sixteenths.
"""

from collections.abc import Sequence

from livecomp.melody.request import ChordWindow
from livecomp.theory.pitch import Note
from livecomp.theory.spans import get_span_at
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH


def syncopate_notes(
    notes: Sequence[Note], pattern: str, window: ChordWindow, min_tick: int
) -> list[Note]:
    """Return `notes` with their onsets moved by `pattern`, but never before `min_tick`.

    A moved note keeps its end and its pitch, so across a chord change it anticipates the new chord.
    It shortens the previous note, or replaces it if that is a pickup to a note of a beat or more.
    """
    bar_patterns = pattern.split("|")
    if "1" in pattern and window.meter.denominator <= 4:
        notes = _quantize_to_sixteenths(notes, min_tick)
    result: list[Note] = []
    for note in notes:
        shift_ticks = _get_shift_ticks(note.start, bar_patterns, window.meter)
        start = note.start - shift_ticks
        if shift_ticks and start >= min_tick and get_span_at(window.harmony, start).chord:
            is_after_pickup = bool(result) and result[-1].start == start
            replaces_pickup = is_after_pickup and note.length >= TICKS_PER_QUARTER
            if replaces_pickup:
                result.pop()
            # The previous note must remain at least as long as the shift.
            if replaces_pickup or not result or result[-1].start <= start - shift_ticks:
                note = note._replace(start=start, length=note.length + shift_ticks)
        if result and result[-1].end > note.start:
            result[-1] = result[-1]._replace(length=note.start - result[-1].start)
        result.append(note)
    return result


def _quantize_to_sixteenths(notes: Sequence[Note], min_tick: int) -> list[Note]:
    """Move each triplet to the nearest sixteenth. Of notes that then coincide, the first stays."""
    notes_by_start: dict[int, Note] = {}
    for note in notes:
        start = max(round(note.start / TICKS_PER_SIXTEENTH) * TICKS_PER_SIXTEENTH, min_tick)
        if start < note.end:
            notes_by_start.setdefault(start, note._replace(start=start, length=note.end - start))
    return list(notes_by_start.values())


def _get_shift_ticks(tick: int, bar_patterns: Sequence[str], meter: Meter) -> int:
    """Return 0 for a triplet, beyond the end of a bar's pattern, and in meters such as 6/8."""
    bar_index, bar_offset = divmod(tick, meter.bar_ticks)
    index, remainder = divmod(bar_offset, TICKS_PER_SIXTEENTH)
    symbol = bar_patterns[bar_index % len(bar_patterns)][index : index + 1]
    if remainder or meter.denominator > 4 or not symbol.isdigit():
        return 0
    return int(symbol) * TICKS_PER_SIXTEENTH
