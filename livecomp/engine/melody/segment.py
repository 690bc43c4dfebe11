"""A segment of melody together with the chords that it was generated for."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from livecomp.melody.request import ChordWindow
from livecomp.theory.chord import AnalyzedChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.spans import slice_harmony, slice_notes
from livecomp.timing.meter import Meter


def shift_note(note: Note, shift_ticks: int) -> Note:
    return Note(note.start + shift_ticks, note.length, note.pitch, note.velocity)


class MelodySegment(NamedTuple):
    """The ticks of `notes` and `harmony` count from the start of the segment."""

    length_ticks: int
    notes: tuple[Note, ...]
    harmony: tuple[AnalyzedChordSpan, ...]

    def slice_looped(self, start_tick: int, length_ticks: int) -> "MelodySegment":
        """Return `length_ticks` of this segment's endless repetition, from `start_tick` on."""
        notes: list[Note] = []
        harmony: list[AnalyzedChordSpan] = []
        first_shift = -(start_tick % self.length_ticks)
        for shift in range(first_shift, length_ticks, self.length_ticks):
            notes += (
                shift_note(note, shift)
                for note in self.notes
                if 0 <= note.start + shift < length_ticks
            )
            harmony += (span._replace(start=span.start + shift) for span in self.harmony)
        return MelodySegment(length_ticks, tuple(notes), slice_harmony(harmony, 0, length_ticks))

    def transpose_by(self, semitones: int) -> "MelodySegment":
        """Return this segment with its notes, chords, keys and scales transposed."""
        notes = tuple(note._replace(pitch=note.pitch + semitones) for note in self.notes)
        shift = semitones % 12
        harmony = tuple(
            span._replace(
                chord=span.chord and span.chord.transpose_by(shift),
                key=span.key._replace(tonic=(span.key.tonic + shift) % 12),
                scale_mask=(span.scale_mask << shift | span.scale_mask >> 12 - shift) & 0xFFF,
            )
            for span in self.harmony
        )
        return MelodySegment(self.length_ticks, notes, harmony)

    def replace_range(self, other: "MelodySegment", start: int, end: int) -> "MelodySegment":
        """Return this segment with the notes and chords that `other` has from `start` to `end`."""
        notes = [note for note in self.notes if not start <= note.start < end]
        notes += (note for note in other.notes if start <= note.start < end)
        harmony = (
            *slice_harmony(self.harmony, 0, start),
            *slice_harmony(other.harmony, start, end),
            *slice_harmony(self.harmony, end, self.length_ticks),
        )
        return MelodySegment(self.length_ticks, _remove_overlaps(sorted(notes)), harmony)

    def get_clipped_notes(self) -> tuple[Note, ...]:
        """Return the notes, shortened so that none extends past the end of the segment."""
        return slice_notes(self.notes, 0, self.length_ticks)

    def build_chord_window(self, meter: Meter) -> ChordWindow:
        """Return the segment's chords as a window that is followed by its own first chord."""
        bar_count = self.length_ticks // meter.bar_ticks
        return ChordWindow(meter, bar_count, self.harmony, self.harmony[0].chord)


def join_segments(segments: Sequence[MelodySegment]) -> MelodySegment:
    """Return `segments` one after another. No note extends past the end of the result."""
    notes: list[Note] = []
    harmony: list[AnalyzedChordSpan] = []
    shift = 0
    for segment in segments:
        notes += (shift_note(note, shift) for note in segment.notes)
        harmony += (span._replace(start=span.start + shift) for span in segment.harmony)
        shift += segment.length_ticks
    return MelodySegment(shift, slice_notes(notes, 0, shift), tuple(harmony))


def _remove_overlaps(notes: Sequence[Note]) -> tuple[Note, ...]:
    clipped_notes = (
        note._replace(length=min(note.length, following.start - note.start))
        for note, following in pairwise(notes)
    )
    return (*clipped_notes, *notes[-1:])
