"""Recovers the rhythm that an improviser intended from a transcription of what was played.

A transcription quantizes the feel: a swung eighth becomes a triplet or a sixteenth, a line behind
the beat becomes syncopated, and a shake becomes a run. Dynamic programming assigns the notes to
beats, and gives each beat the plain rhythm that best explains its onsets. Playback adds the feel.
"""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache

from livecomp.melody.fitness.penalties import WOBBLE_NOTE_COUNT, WOBBLE_RANGE_SEMITONES
from livecomp.melody.genome.metric_grid import EIGHTH_CELLS, TICKS_PER_CELL
from livecomp.theory.pitch import Note
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER

IMPROVISED_STYLES = ("jazz", "blues")  # the values of `Piece.style` that are transcribed solos

# The allowed rhythms of one beat, as onset cells, and the prior cost of each.
_COST_BY_RHYTHM: dict[tuple[int, ...], float] = {
    (): 0, (0,): 0, (6,): 0, (0, 6): 0,
    (0, 4, 8): 0.6, (4, 8): 1.4,
    (0, 3, 6, 9): 0.6, (0, 6, 9): 1.0, (0, 3, 6): 1.0, (3, 6, 9): 1.2, (6, 9): 1.2, (0, 3): 1.4,
    (0, 2, 4, 6, 8, 10): 3.0, (0, 2, 4, 6, 8): 3.2, (2, 4, 6, 8, 10): 3.2,
}  # fmt: skip
_OMITTED_NOTE_COST = 3.5  # an ornament, in a beat with more notes than its rhythm

# The timing errors that cost 1. Soloists play late far more often than early.
_LATE_ERROR_TICKS = 130
_EARLY_ERROR_TICKS = 65
_MAX_SWING_TICKS = 80  # an off-beat eighth may be this late at no cost

# Relative to a beat, the onsets that may belong to either it or the beat before.
_AMBIGUOUS_RANGE_TICKS = (-130, 50)

_BeatFit = tuple[float, tuple[int | None, ...]]  # the cost; each note's cell, or None if omitted


def infer_intended_rhythm(notes: Sequence[Note]) -> tuple[Note, ...]:
    """Return the monophonic `notes` in straight time, with quarter-note beats from tick 0."""
    starts = _infer_starts([note.start for note in notes])
    pairs = [(note, start) for note, start in zip(notes, starts, strict=True) if start is not None]
    moved = []
    for index, (note, start) in enumerate(pairs):
        length = note.length
        if index + 1 < len(pairs):
            next_note, next_start = pairs[index + 1]
            if next_start - start <= TICKS_PER_QUARTER:  # preserve the articulation
                length = round(length * (next_start - start) / max(next_note.start - note.start, 1))
            length = min(length, next_start - start)
        moved.append(note._replace(start=start, length=max(length, 1)))
    return tuple(moved)


def merge_wobbles(notes: Sequence[Note]) -> tuple[Note, ...]:
    """Replace each run of fast notes within a tone, which is a shake, with one held note."""
    merged, first = [], 0
    while first < len(notes):
        end = first + 1
        while end < len(notes) and _is_wobble(notes[first : end + 1]):
            end += 1
        if end - first < WOBBLE_NOTE_COUNT:
            end = first + 1
        merged.append(notes[first]._replace(length=notes[end - 1].end - notes[first].start))
        first = end
    return tuple(merged)


def clean_transcription(notes: Sequence[Note]) -> tuple[Note, ...]:
    """Return what the jazz and blues styles learn from the transcribed solo `notes`."""
    return merge_wobbles(infer_intended_rhythm(notes))


def _is_wobble(notes: Sequence[Note]) -> bool:
    pitches = [note.pitch for note in notes]
    is_fast = notes[-1].start - notes[-2].start < TICKS_PER_EIGHTH
    return is_fast and max(pitches) - min(pitches) <= WOBBLE_RANGE_SEMITONES


def _infer_starts(onsets: list[int]) -> list[int | None]:
    """Return the intended tick of each of the ascending `onsets`, or None to omit it."""
    if not onsets:
        return []
    first_beat, last_beat = onsets[0] // TICKS_PER_QUARTER, onsets[-1] // TICKS_PER_QUARTER + 1
    costs = {0: 0.0}  # by the number of notes assigned to the beats so far
    steps: list[dict[int, tuple[int, list[int | None]]]] = []
    for beat in range(first_beat, last_beat + 1):
        tick = beat * TICKS_PER_QUARTER
        min_end, max_end = (
            bisect_left(onsets, tick + TICKS_PER_QUARTER + offset)
            for offset in _AMBIGUOUS_RANGE_TICKS
        )
        next_costs: dict[int, float] = {}
        steps.append({})
        for first, cost in costs.items():
            for end in range(min_end, max_end + 1):
                beat_cost, cells = _fit_beat(tuple(onset - tick for onset in onsets[first:end]))
                if end not in next_costs or cost + beat_cost < next_costs[end]:
                    next_costs[end] = cost + beat_cost
                    ticks = [None if c is None else tick + c * TICKS_PER_CELL for c in cells]
                    steps[-1][end] = first, ticks
        costs = next_costs

    starts: list[int | None] = [None] * len(onsets)
    end = len(onsets)
    for step in reversed(steps):
        first, ticks = step[end]
        starts[first:end] = ticks
        end = first
    return starts


@lru_cache(maxsize=2**14)
def _fit_beat(offsets: tuple[int, ...]) -> _BeatFit:
    """Return the best rhythm for onsets at `offsets` ticks from a beat."""
    fits: list[_BeatFit] = [
        (prior_cost + _compute_timing_cost(offsets, rhythm), rhythm)
        for rhythm, prior_cost in _COST_BY_RHYTHM.items()
        if len(rhythm) == len(offsets)
    ]
    if len(offsets) > 1:
        shortest = min(range(len(offsets) - 1), key=lambda i: offsets[i + 1] - offsets[i])
        cost, cells = _fit_beat(offsets[:shortest] + offsets[shortest + 1 :])
        fits.append((cost + _OMITTED_NOTE_COST, (*cells[:shortest], None, *cells[shortest:])))
    return min(fits, key=lambda fit: fit[0])


def _compute_timing_cost(offsets: tuple[int, ...], rhythm: tuple[int, ...]) -> float:
    is_swung = all(cell % EIGHTH_CELLS == 0 for cell in rhythm)
    cost = 0.0
    for offset, cell in zip(offsets, rhythm, strict=True):
        error = offset - cell * TICKS_PER_CELL
        late_ticks = max(error - _MAX_SWING_TICKS * (is_swung and cell == EIGHTH_CELLS), 0)
        cost += (late_ticks / _LATE_ERROR_TICKS) ** 2 + (min(error, 0) / _EARLY_ERROR_TICKS) ** 2
    return cost
