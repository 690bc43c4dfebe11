"""Finding the bass line of a score."""

from bisect import bisect_left
from collections.abc import Sequence
from statistics import fmean

from livecomp.errors import UserError
from livecomp.theory.pitch import Note, format_pitch
from livecomp.theory.score import Part, Score
from livecomp.timing.ticks import TICKS_PER_QUARTER

ONSET_TOLERANCE_TICKS = TICKS_PER_QUARTER // 10  # closer onsets count as simultaneous

_MAX_POLYPHONY = 0.25  # allows a bass line a few double stops
# A part's minimum coverage, as a fraction of the greatest: a few low notes are not a bass line.
_MIN_RELATIVE_COVERAGE = 0.25
_COVERAGE_SEGMENT_TICKS = 8 * TICKS_PER_QUARTER
_MIN_OVERLAP_FRACTION = 0.8  # of a note's length; a smaller overlap is legato
_MAX_SIMULTANEOUS_ONSETS = 8  # limits the work per note
_BASS_PROGRAMS = range(32, 40)  # in General MIDI


def extract_bass_line(score: Score) -> tuple[Part, str]:
    """Return the lowest part, unchanged, and a description of it for the user.

    Raise UserError if there is no pitched part or if the lowest one plays chords.
    """
    parts = score.pitched_parts
    if not parts:
        raise UserError(score.no_pitched_parts_message)
    coverages = [_measure_coverage_ticks(part.notes) for part in parts]
    min_coverage = _MIN_RELATIVE_COVERAGE * max(coverages)
    candidates = [
        part
        for part, coverage in zip(parts, coverages, strict=True)
        if coverage >= min_coverage or _is_labeled_as_bass(part)
    ]
    bass = min(candidates, key=lambda part: fmean(note.pitch for note in part.notes))
    name = f'"{bass.name}"' if bass.name else f"the part on channel {bass.channel + 1}"
    if measure_polyphony(bass.notes) > _MAX_POLYPHONY:
        subject = f"its lowest part, {name}," if len(parts) > 1 else name
        raise UserError(
            f"The file has no clear bass line: {subject} plays chords. "
            "Put the bass on a track of its own, one note or octave at a time."
        )
    pitches = [note.pitch for note in bass.notes]
    description = f"{name} ({format_pitch(min(pitches))} to {format_pitch(max(pitches))})"
    if len(parts) > 1:
        description += f", the lowest of {len(parts)} parts"
    return bass, description


def measure_polyphony(notes: Sequence[Note]) -> float:
    """Return the fraction of `notes` (sorted by start) that sound with another pitch class.

    A note counts if a note of another pitch class starts before or with it, and lasts through
    nearly all of it. Octaves and legato overlaps therefore do not count.
    """
    starts = [note.start for note in notes]
    latest_ends = [0] * 12  # of the earlier notes, by pitch class
    polyphonic_count = 0
    for index, note in enumerate(notes):
        pitch_class = note.pitch % 12
        stop_index = min(
            bisect_left(starts, note.start + ONSET_TOLERANCE_TICKS),
            index + 1 + _MAX_SIMULTANEOUS_ONSETS,
        )
        other_ends = latest_ends[:pitch_class] + latest_ends[pitch_class + 1 :]
        other_ends += [
            other.end for other in notes[index + 1 : stop_index] if other.pitch % 12 != pitch_class
        ]
        min_overlap = _MIN_OVERLAP_FRACTION if note.length > ONSET_TOLERANCE_TICKS else 1
        if max(other_ends) >= note.start + min_overlap * note.length:
            polyphonic_count += 1
        latest_ends[pitch_class] = max(latest_ends[pitch_class], note.end)
    return polyphonic_count / len(notes)


def _is_labeled_as_bass(part: Part) -> bool:
    return "bass" in part.name.lower() or part.program in _BASS_PROGRAMS


def _measure_coverage_ticks(notes: Sequence[Note]) -> int:
    """Return the total length of the fixed-size segments in which a note starts or ends."""
    segments = {
        tick // _COVERAGE_SEGMENT_TICKS for note in notes for tick in (note.start, note.end - 1)
    }
    return _COVERAGE_SEGMENT_TICKS * len(segments)
