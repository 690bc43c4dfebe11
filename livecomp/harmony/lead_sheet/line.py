"""Chord-symbol harmonization of a complete bass line, with look-ahead."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from livecomp.harmony.lead_sheet.estimation import ChordEstimator, apply_inversion
from livecomp.harmony.lead_sheet.slots import EARLY_TOLERANCE_TICKS, NoteRole, build_slots
from livecomp.harmony.lead_sheet.voicing import compute_motion_costs, list_chord_voicings
from livecomp.harmony.metric_position import MeterChanges
from livecomp.harmony.result import Harmonization
from livecomp.harmony.viterbi import CostTrellis, find_optimal_path
from livecomp.theory.chord import AnalyzedChordSpan, Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.timing.ticks import TICKS_PER_QUARTER

MAX_HELD_REST_TICKS = TICKS_PER_QUARTER * 3 // 5  # the voices are held over a rest up to this long


class ChordChange(NamedTuple):
    """The voices attack `chord` at `start`, or with the next bass note. None is no chord."""

    start: int
    chord: Chord | None
    key: Key


def estimate_changes(
    line: Sequence[Note], meters: MeterChanges, estimator: ChordEstimator, key: Key | None
) -> list[ChordChange]:
    """Return a change for each new chord and each bar of a monophonic line."""
    slots, changes, previous = build_slots(line, meters), [], None
    for slot, (chord, local_key) in zip(slots, estimator.estimate_line(slots, key), strict=True):
        first = slot.notes[0]
        if chord != previous or first.role == NoteRole.BAR_START:
            inversion = apply_inversion(chord, first.pitch)
            changes.append(ChordChange(slot.start, inversion, key or local_key))
        previous = chord
    return changes


def align_chart(line: Sequence[Note], spans: Sequence[AnalyzedChordSpan]) -> list[ChordChange]:
    """Return the changes of `spans`, each moved to a bass note that is slightly early or late."""
    onsets = [note.start for note in line]
    changes = []
    for span in spans:
        tolerance = min(EARLY_TOLERANCE_TICKS, span.length // 3)
        near = onsets[
            bisect_left(onsets, span.start - tolerance) : bisect_right(
                onsets, span.start + tolerance
            )
        ]
        _, start = min(((abs(tick - span.start), tick) for tick in near), default=(0, span.start))
        changes.append(ChordChange(start, span.chord, span.key))
    return changes


def voice_changes(
    line: Sequence[Note], changes: Sequence[ChordChange], rules: str
) -> Harmonization:
    """Return the smoothest voices for `changes`. They sound while the bass does."""
    result = Harmonization([], [], [], [])
    segments, candidates = [], []
    for change, notes in _iter_segments(line, changes):
        if change.chord and notes:
            segments.append((change.key, notes))
            max_pitch = max(note.pitch for note in notes)
            candidates.append(list_chord_voicings(change.chord, notes[0].pitch, max_pitch))
    if not segments:
        return result
    transitions = (compute_motion_costs(*pair, rules) for pair in pairwise(candidates))
    path = find_optimal_path(CostTrellis([each.costs for each in candidates], transitions))
    for (key, notes), voicings, index in zip(segments, candidates, path, strict=True):
        result.append_chord(
            notes, voicings.select_one(index).build_result(key), MAX_HELD_REST_TICKS
        )
    return result


def _iter_segments(
    line: Sequence[Note], changes: Sequence[ChordChange]
) -> Iterator[tuple[ChordChange, list[Note]]]:
    """Yield each change with the bass notes under it, cut to its range of ticks."""
    starts, ends = [note.start for note in line], [note.end for note in line]
    end_ticks = [*(change.start for change in changes[1:]), ends[-1]]
    for change, end_tick in zip(changes, end_ticks, strict=True):
        notes = []
        for note in line[bisect_right(ends, change.start) : bisect_left(starts, end_tick)]:
            start, end = max(note.start, change.start), min(note.end, end_tick)
            is_late_release = note.start < start and note.end - start <= EARLY_TOLERANCE_TICKS
            if end > start and not is_late_release:
                notes.append(note._replace(start=start, length=end - start))
        if notes and 0 < end_tick - notes[-1].end < MAX_HELD_REST_TICKS:
            notes[-1] = notes[-1]._replace(length=end_tick - notes[-1].start)
        yield change, notes
