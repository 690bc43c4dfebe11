"""Finds the solo line in the performer's notes. `split_pitch` is the keyboard split, if any."""

from collections.abc import Sequence

from livecomp.theory.pitch import Note
from livecomp.theory.spans import slice_notes
from livecomp.timing.ticks import TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

DEFAULT_MIN_SOLO_PITCH = 60  # middle C, used if the keyboard is not split
SIMULTANEOUS_TICKS = TICKS_PER_QUARTER // 12  # closer onsets count as one
ONSET_GRID_TICKS = 2 * SIMULTANEOUS_TICKS
MIN_SOLO_ONSETS_PER_QUARTER = 3  # without a split, fewer onsets are comping
# How many of the latest notes `is_solo_active` examines.
SEARCHED_NOTES_WITHOUT_SPLIT, SEARCHED_NOTES_WITH_SPLIT = 12, 24


def extract_solo_line(
    notes: Sequence[Note], start_tick: int, end_tick: int, split_pitch: int | None
) -> tuple[Note, ...]:
    """Return the monophonic top line in a range of ticks, counted from `start_tick`."""
    min_pitch = DEFAULT_MIN_SOLO_PITCH if split_pitch is None else split_pitch
    line: list[Note] = []
    for note in sorted(notes):
        if note.pitch < min_pitch:
            continue
        if start_tick - ONSET_GRID_TICKS <= note.start < start_tick:  # played slightly early
            note = note._replace(start=start_tick)
        if line:
            previous = line[-1]
            if note.start - previous.start <= SIMULTANEOUS_TICKS:
                line[-1] = previous._replace(pitch=max(previous.pitch, note.pitch))
                continue
            if previous.end > note.start:
                line[-1] = previous._replace(length=note.start - previous.start)
        line.append(note)
    return slice_notes(line, start_tick, end_tick, start_tick)


def is_solo_active(notes: Sequence[Note], tick: int, split_pitch: int | None) -> bool:
    """Return True if the performer has soloed in the quarter note before `tick`."""
    recent_tick = tick - TICKS_PER_QUARTER
    if split_pitch is None:
        onsets = {
            note.start // ONSET_GRID_TICKS
            for note in notes[-SEARCHED_NOTES_WITHOUT_SPLIT:]
            if note.start > recent_tick
        }
        return len(onsets) >= MIN_SOLO_ONSETS_PER_QUARTER
    return any(
        note.start > recent_tick or note.end > tick - TICKS_PER_SIXTEENTH
        for note in notes[-SEARCHED_NOTES_WITH_SPLIT:]
        if note.pitch >= split_pitch
    )
