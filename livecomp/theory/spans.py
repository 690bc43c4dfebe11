"""Lookup and slicing of chord spans and notes by tick.

Spans must be sorted by start. A range includes `start_tick` and excludes `end_tick`.
"""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import TypeVar

from livecomp.theory.chord import AnalyzedChordSpan, ChordSpan
from livecomp.theory.pitch import Note
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

SpanT = TypeVar("SpanT", ChordSpan, AnalyzedChordSpan)


def find_span_index(spans: Sequence[SpanT], tick: float) -> int:
    """Return the index of the span at `tick`. The first and last spans extend without limit."""
    return bisect_right(spans, tick, lo=1, key=lambda span: span.start) - 1


def get_span_at(spans: Sequence[SpanT], tick: float) -> SpanT:
    """Return the span at `tick`. The first and last spans extend without limit."""
    return spans[find_span_index(spans, tick)]


def slice_harmony(
    spans: Sequence[AnalyzedChordSpan], start_tick: int, end_tick: int, origin_tick: int = 0
) -> tuple[AnalyzedChordSpan, ...]:
    """Return spans that cover the range exactly and without a gap, counted from `origin_tick`."""
    result: list[AnalyzedChordSpan] = []
    tick = start_tick
    for index in range(find_span_index(spans, start_tick), len(spans)):
        span_end = min(spans[index + 1].start, end_tick) if index + 1 < len(spans) else end_tick
        if span_end > tick:
            span, start, length = spans[index], tick - origin_tick, span_end - tick
            if span.start != start or span.length != length:
                span = AnalyzedChordSpan(start, length, span.chord, span.key, span.scale_mask)
            result.append(span)
            tick = span_end
        if span_end >= end_tick:
            break
    return tuple(result)


def quantize_chord_tick(tick: int) -> int:
    """Return the nearest eighth note, unless `tick` is on a sixteenth or an eighth-note triplet."""
    if tick % TICKS_PER_SIXTEENTH and tick % (TICKS_PER_QUARTER // 3):
        return round(tick / TICKS_PER_EIGHTH) * TICKS_PER_EIGHTH
    return tick


def slice_notes(
    notes: Iterable[Note], start_tick: int, end_tick: int, origin_tick: int = 0
) -> tuple[Note, ...]:
    """Return the notes that start in the range, clipped to it and counted from `origin_tick`."""
    return tuple(
        Note(start - origin_tick, min(length, end_tick - start), pitch, velocity)
        for start, length, pitch, velocity in notes
        if start_tick <= start < end_tick
    )
