"""Moves the notes of one voice to a grid that can be notated, chosen for each beat."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from livecomp.notation.measures import Measure, get_unit_ticks
from livecomp.theory.pitch import Note
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

# The cost of dividing a cell into equal steps, in ticks of timing error, by the number of steps.
_QUARTER_DIVISION_COSTS = {2: 0, 4: 45, 3: 50}
_SHORT_DIVISION_COSTS = {1: 0, 2: 35, 3: 70, 4: 90, 6: 200}
_SPLIT_COST = 30  # of treating a quarter as two cells
_COLLISION_COST = 10_000  # of two onsets on one step
_WRITTEN_ERROR_WEIGHT = 3  # an onset that is known exactly moves only to avoid the finest grid
_EARLY_TICKS = 19  # an onset this little before a cell belongs to it; below half the finest step

_MIN_SWUNG_OFFSET, _MAX_SWUNG_OFFSET = 275, 345  # of a performed off-beat eighth in its quarter
_MIN_INNER_OFFSET = 80  # an earlier onset is on the beat
_MIN_SWUNG_BEATS = 4
_MAX_ODD_EIGHTHS = 5  # a longer performed note is rounded up to whole quarters
_LATE_RELEASE_TICKS = TICKS_PER_SIXTEENTH // 2
_MAX_GAP_TICKS = 3 * TICKS_PER_SIXTEENTH  # a longer silence in a performance is a rest


class GridCell(NamedTuple):
    """A range of ticks whose notes start and end on multiples of `step` from `start`."""

    start: int
    length: int
    step: int

    @property
    def end(self) -> int:
        return self.start + self.length

    @property
    def is_triplet(self) -> bool:
        return self.length // self.step % 3 == 0

    def snap_tick(self, tick: int) -> int:
        return self.start + max(tick - self.start + self.step // 2, 0) // self.step * self.step


class QuantizedVoice(NamedTuple):
    """Notes that do not overlap, and the cells of theirs that need a triplet bracket."""

    notes: list[Note]
    triplets: list[GridCell]


def remove_swing(
    notes: Sequence[Note], measures: Sequence[Measure], is_swung: bool
) -> list[Note] | None:
    """Return `notes` with even eighths, if `is_swung` or most off-beat eighths are late."""
    onsets = [note.start for note in notes]
    even_onsets: dict[int, int] = {}
    straight_count = 0
    for start, length in _iter_units(measures):
        first = bisect_left(onsets, start + _MIN_INNER_OFFSET)
        inner_onsets = onsets[first : bisect_left(onsets, start + length - _MIN_INNER_OFFSET)]
        if length == TICKS_PER_QUARTER and len(inner_onsets) == 1:
            offset, next_offset = (tick - start for tick in [*onsets[first : first + 2], 0][:2])
            is_quarter_triplet = abs(next_offset - 2 * offset) <= _EARLY_TICKS
            if _MIN_SWUNG_OFFSET <= offset <= _MAX_SWUNG_OFFSET and not is_quarter_triplet:
                even_onsets[inner_onsets[0]] = start + TICKS_PER_EIGHTH
            else:
                straight_count += 1
    if not is_swung and len(even_onsets) < max(_MIN_SWUNG_BEATS, straight_count):
        return None
    starts = (even_onsets.get(note.start, note.start) for note in notes)
    return [
        note._replace(start=start, length=note.end - start)
        for note, start in zip(notes, starts, strict=True)
    ]


def extend_notes(notes: Sequence[Note], is_written: bool) -> list[Note]:
    """Lengthen each note over a gap that is only articulation, or else to an eighth-note line."""
    full_notes = []
    for note, next_note in zip(notes, [*notes[1:], None], strict=False):
        end = max(note.end - (0 if is_written else _LATE_RELEASE_TICKS), note.start + 1)
        end += -end % TICKS_PER_EIGHTH
        eighth_count = round((end - note.start) / TICKS_PER_EIGHTH)
        if not is_written and eighth_count > _MAX_ODD_EIGHTHS:
            end += eighth_count % 2 * TICKS_PER_EIGHTH
        if next_note:
            max_gap = 0 if is_written else _MAX_GAP_TICKS
            if next_note.start - end < TICKS_PER_EIGHTH or next_note.start - note.end <= max_gap:
                end = next_note.start
        full_notes.append(note._replace(length=end - note.start))
    return full_notes


def quantize_voice(
    notes: Sequence[Note], measures: Sequence[Measure], is_written: bool
) -> QuantizedVoice:
    """Quantize `notes`, which are sorted and start within `measures`. No note is dropped.

    The exception is a run of notes too dense for the finest grid at the end of the last measure.
    """
    onsets = [note.start for note in notes]
    error_weight = _WRITTEN_ERROR_WEIGHT if is_written else 1
    cells: list[GridCell] = []
    for start, length in _iter_units(measures):
        cells += _choose_cells(onsets, start, length, error_weight)
    cell_starts = [cell.start for cell in cells]

    def find_cell(tick: int) -> GridCell:
        return cells[bisect_right(cell_starts, tick, lo=1) - 1]

    starts: list[int] = []
    for onset in onsets:
        start = find_cell(onset + _EARLY_TICKS).snap_tick(onset)
        if starts and start <= starts[-1]:
            start = starts[-1] + find_cell(starts[-1]).step
        starts.append(start)
    end_tick = measures[-1].end
    quantized = []
    for note, (start, next_start) in zip(notes, pairwise([*starts, end_tick]), strict=True):
        end = max(find_cell(note.end).snap_tick(note.end), start + find_cell(start).step)
        if start < end_tick:
            quantized.append(note._replace(start=start, length=min(end, next_start) - start))
    return QuantizedVoice(quantized, _find_triplets(cells, quantized, measures))


def _iter_units(measures: Sequence[Measure]) -> Iterator[tuple[int, int]]:
    """Yield the start and the length of each quarter, or of each shorter note of the meter."""
    for measure in measures:
        length = get_unit_ticks(measure.meter)
        yield from ((start, length) for start in range(measure.start, measure.end, length))


def _choose_cells(
    onsets: Sequence[int], start: int, length: int, error_weight: int
) -> list[GridCell]:
    cost, cell = _choose_division(onsets, start, length, error_weight)
    if length == TICKS_PER_QUARTER and cost > _SPLIT_COST:
        halves = [
            _choose_division(onsets, start + offset, TICKS_PER_EIGHTH, error_weight)
            for offset in (0, TICKS_PER_EIGHTH)
        ]
        if _SPLIT_COST + sum(half_cost for half_cost, _ in halves) < cost:
            return [half for _, half in halves]
    return [cell]


def _choose_division(
    onsets: Sequence[int], start: int, length: int, error_weight: int
) -> tuple[int, GridCell]:
    """Return the cheapest division of one cell, with its cost."""
    first, end = (bisect_left(onsets, tick - _EARLY_TICKS) for tick in (start, start + length))
    costs = _QUARTER_DIVISION_COSTS if length == TICKS_PER_QUARTER else _SHORT_DIVISION_COSTS
    # An onset just after the cell occupies its end, so no onset of the cell may move there.
    next_onsets = onsets[end : bisect_left(onsets, start + length + _EARLY_TICKS)]
    candidates = []
    for step_count, cost in costs.items():
        cell = GridCell(start, length, length // step_count)
        snapped = [cell.snap_tick(onset) for onset in onsets[first:end]]
        cost += error_weight * sum(abs(tick - cell.snap_tick(tick)) for tick in onsets[first:end])
        snapped += [cell.end] * bool(next_onsets)
        candidates.append((cost + _COLLISION_COST * (len(snapped) - len(set(snapped))), cell))
    return min(candidates)


def _find_triplets(
    cells: Sequence[GridCell], notes: Sequence[Note], measures: Sequence[Measure]
) -> list[GridCell]:
    """Return the triplet cells, with two that form a quarter-note triplet merged into one."""
    boundaries = {tick for note in notes for tick in (note.start, note.end)}
    half_note_starts = {
        start
        for measure in measures
        for start in range(measure.start, measure.end - TICKS_PER_QUARTER, 2 * TICKS_PER_QUARTER)
    }
    triplets: list[GridCell] = []
    for cell in cells:
        if not cell.is_triplet or boundaries.isdisjoint(range(cell.start + 1, cell.end)):
            continue
        start, step = cell.start - cell.length, cell.step
        if (
            cell.length == TICKS_PER_QUARTER
            and triplets[-1:] == [cell._replace(start=start)]
            and start in half_note_starts
            and boundaries.isdisjoint(range(start + step, cell.end, 2 * step))
        ):
            triplets[-1] = GridCell(start, 2 * cell.length, 2 * step)
        else:
            triplets.append(cell)
    return triplets
