"""Counts of what a jazz transcription's errors sound like when a generator learns them."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from benchmarks.common.melody_classifiers import get_note_chords
from benchmarks.common.melody_sample import MelodySample
from benchmarks.common.melody_statistics import CELL_TICKS, EIGHTH_CELLS, MAX_STEP_SEMITONES
from livecomp.timing.ticks import TICKS_PER_EIGHTH
from livecomp.training.melody.intended_rhythm import clean_transcription

DISPLACED_RUN_NOTES = 4
WOBBLE_NOTES = 6
CHORD_DEGREE_BY_CLASHING_DEGREE = {4: 3, 10: 11, 11: 10}  # a minor third on a major chord is blue


def clean_sample(sample: MelodySample) -> MelodySample:
    """Remove swing, lateness and shakes, as training does."""
    return sample._replace(notes=clean_transcription(sample.notes)).slice_bars(0, sample.bar_count)


def count_displaced_runs(sample: MelodySample) -> int:
    """Count the runs of four eighths that are all a sixteenth late."""
    cells = [round(note.start / CELL_TICKS) for note in sample.notes]
    return sum(
        cells[first] % EIGHTH_CELLS == EIGHTH_CELLS // 2
        and all(b - a == EIGHTH_CELLS for a, b in pairwise(cells[first:][:DISPLACED_RUN_NOTES]))
        for first in range(len(cells) - DISPLACED_RUN_NOTES + 1)
    )


def count_wobbles(sample: MelodySample) -> int:
    """Count the groups of six notes within a tone that are faster than eighths."""
    count = 0
    for first in range(len(sample.notes) - WOBBLE_NOTES + 1):
        notes = sample.notes[first : first + WOBBLE_NOTES]
        pitches = [note.pitch for note in notes]
        mean_spacing = (notes[-1].start - notes[0].start) / (WOBBLE_NOTES - 1)
        is_fast = mean_spacing <= 0.75 * TICKS_PER_EIGHTH
        count += is_fast and max(pitches) - min(pitches) <= MAX_STEP_SEMITONES
    return count


def count_unresolved_clashes(sample: MelodySample) -> int:
    """Count the notes on a chord change that contradict its third or seventh, and leap or stay."""
    change_ticks, count = {span.start for span in sample.chords}, 0
    for (note, following), chord in zip(
        pairwise(sample.notes), get_note_chords(sample), strict=False
    ):
        if chord and note.start in change_ticks and note.pitch % 12 not in chord.pitch_classes:
            degree = CHORD_DEGREE_BY_CLASHING_DEGREE.get((note.pitch - chord.root) % 12)
            is_clash = degree is not None and (chord.root + degree) % 12 in chord.pitch_classes
            count += is_clash and not 0 < abs(following.pitch - note.pitch) <= MAX_STEP_SEMITONES
    return count


def count_boundary_crossings(sample: MelodySample) -> int:
    """Count the four-bar lines that a line of eighths or faster notes runs across."""
    window_ticks = 4 * sample.meter.bar_ticks
    return sum(
        note.start // window_ticks < following.start // window_ticks
        and following.start - note.start <= TICKS_PER_EIGHTH
        for note, following in pairwise(sample.notes)
    )


def count_double_time_notes(sample: MelodySample) -> int:
    """Count the notes that end four notes in a row, of sixteenths or faster."""
    starts = [note.start for note in sample.notes]
    pairs = zip(starts, starts[3:], strict=False)
    return sum(2 * (last - first) <= 3 * TICKS_PER_EIGHTH for first, last in pairs)


COUNTERS: dict[str, Callable[[MelodySample], int]] = {
    "displaced runs": count_displaced_runs,
    "wobbles": count_wobbles,
    "unresolved clashes": count_unresolved_clashes,
    "lines across four-bar lines": count_boundary_crossings,
    "double-time notes": count_double_time_notes,
}


def format_rates(samples: Sequence[MelodySample]) -> str:
    """Return each count per 1,000 notes."""
    note_count = sum(len(sample.notes) for sample in samples)
    return ", ".join(
        f"{name} {1000 * sum(map(count, samples)) / note_count:.1f}"
        for name, count in COUNTERS.items()
    )
