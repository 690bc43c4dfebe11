"""Mapping of music onto bars of equal length, so that a position in the bar is a remainder."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from livecomp.theory.chord import Chord, ChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.piece import UnusablePieceError

GRID_STEP_TICKS = TICKS_PER_QUARTER // 12  # divides both sixteenth notes and triplets
_MAX_IRREGULAR_BAR_FRACTION = 0.15
_ANTICIPATION_TICKS = TICKS_PER_QUARTER // 8  # a note played this early belongs to the next bar


class SourceBar(NamedTuple):
    """A bar of the source file, in its ticks. `length` may differ from `meter.bar_ticks`."""

    start: int
    length: int
    meter: Meter


class BarNormalizer:
    """Maps source ticks onto bars of the most common meter, by padding irregular bars with rests.

    The first bar is padded at its start, as a pickup; any other bar at its end.
    """

    def __init__(self, source_bars: Sequence[SourceBar]) -> None:
        if not source_bars:
            raise UnusablePieceError("no bars")
        self.meter = Counter(bar.meter for bar in source_bars).most_common(1)[0][0]
        if not self.meter.is_playable:
            raise UnusablePieceError(f"the meter {self.meter} is not supported")
        bar_ticks = self.meter.bar_ticks
        bars = _merge_split_bars(source_bars, bar_ticks)
        inner_bars = bars[1:-1]
        irregular_count = sum(bar.length != bar_ticks for bar in inner_bars)
        if irregular_count > _MAX_IRREGULAR_BAR_FRACTION * len(inner_bars):
            raise UnusablePieceError("too many meter changes")
        self._source_starts = [bar.start for bar in bars]
        self._offsets = []  # for each bar: normalized tick minus source tick
        normalized_start = 0
        for index, bar in enumerate(bars):
            padding = -bar.length % bar_ticks
            leading_padding = padding if index == 0 else 0
            self._offsets.append(normalized_start + leading_padding - bar.start)
            normalized_start += bar.length + padding

    def normalize_tick(self, tick: int, anticipation_ticks: int = 0) -> int:
        """Shift `tick` by the offset of the bar that contains `tick + anticipation_ticks`."""
        bar_index = max(bisect_right(self._source_starts, tick + anticipation_ticks) - 1, 0)
        return tick + self._offsets[bar_index]

    def normalize_melody(self, notes: Iterable[Note]) -> tuple[Note, ...]:
        """Return the top line of `notes`. Raise UnusablePieceError if it is empty."""
        shifted_notes = (note._replace(start=self.normalize_tick(note.start)) for note in notes)
        melody = extract_top_line(note for note in shifted_notes if note.start >= 0)
        if not melody:
            raise UnusablePieceError("no melody")
        return melody

    def normalize_chords(
        self, spans: Iterable[ChordSpan], normalized_melody: Sequence[Note]
    ) -> tuple[ChordSpan, ...]:
        """Return contiguous spans from 0 to the last bar line. A chord extends through padding."""
        chords_by_tick: dict[int, Chord | None] = {0: None}
        ordered = sorted((span for span in spans if span.length > 0), key=lambda span: span.start)
        end = normalized_melody[-1].end
        for span, next_span in zip(ordered, [*ordered[1:], None], strict=False):
            chords_by_tick[max(self.normalize_tick(span.start), 0)] = span.chord
            if next_span is None or span.end < next_span.start:
                chords_by_tick[max(self.normalize_tick(span.end), 0)] = None
            end = max(end, self.normalize_tick(span.end - 1) + 1)
        end += -end % self.meter.bar_ticks
        change_ticks = sorted(tick for tick in chords_by_tick if tick < end)
        merged: list[ChordSpan] = []
        for span_start, span_end in pairwise([*change_ticks, end]):
            chord = chords_by_tick[span_start]
            if merged and merged[-1].chord == chord:
                span_start = merged.pop().start
            merged.append(ChordSpan(span_start, span_end - span_start, chord))
        if not any(span.chord for span in merged):
            raise UnusablePieceError("no chords")
        return tuple(merged)

    def normalize_part(self, part: Part) -> Part:
        """Shift a performed part bar by bar, preserving its timing within each bar."""

        def shift_tick(tick: int) -> int:
            return max(self.normalize_tick(tick, _ANTICIPATION_TICKS), 0)

        notes = sorted(note._replace(start=shift_tick(note.start)) for note in part.notes)
        controls = ((shift_tick(tick), number, value) for tick, number, value in part.controls)
        return part._replace(notes=tuple(notes), controls=tuple(controls))


def _merge_split_bars(bars: Sequence[SourceBar], bar_ticks: int) -> list[SourceBar]:
    """Join the halves of any bar that a repeat sign splits, and remove empty bars."""
    merged: list[SourceBar] = []
    for bar in bars:
        if len(merged) > 1 and merged[-1].length + bar.length == bar_ticks:
            merged[-1] = merged[-1]._replace(length=bar_ticks)
        elif bar.length:
            merged.append(bar)
    return merged


def extract_top_line(notes: Iterable[Note]) -> tuple[Note, ...]:
    """Return the highest note of each onset, truncated at the next onset."""
    line: list[Note] = []
    for note in sorted(notes, key=lambda note: (note.start, -note.pitch)):
        if note.length <= 0 or (line and line[-1].start == note.start):
            continue
        if line and line[-1].end > note.start:
            line[-1] = line[-1]._replace(length=note.start - line[-1].start)
        line.append(note)
    return tuple(line)


def round_to_step(ticks: float, step: int = GRID_STEP_TICKS) -> int:
    return round(ticks / step) * step


def quantize_length(length_ticks: int) -> int:
    """Round a note length to at least one grid step."""
    return max(round_to_step(length_ticks), GRID_STEP_TICKS)
