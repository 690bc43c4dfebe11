"""Chord labels for notes that are written as block chords."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby

from livecomp.theory.chord import CHORD_TYPES, Chord, ChordSpan
from livecomp.theory.pitch import Note, build_mask, is_in_mask

_TYPE_MASKS = [build_mask(intervals) for intervals in CHORD_TYPES.values()]  # most common first


def label_block_chords(notes: Iterable[Note]) -> list[ChordSpan]:
    """Return a span for each onset with at least two pitch classes. `notes` must be sorted."""
    spans = []
    for start, simultaneous_notes in groupby(notes, key=lambda note: note.start):
        block = list(simultaneous_notes)
        mask = build_mask(note.pitch for note in block)
        if mask.bit_count() > 1:
            chord = _identify_chord(mask, bass=min(note.pitch for note in block) % 12)
            spans.append(ChordSpan(start, max(note.length for note in block), chord))
    return spans


@lru_cache(maxsize=4096)
def _identify_chord(mask: int, bass: int) -> Chord:
    """Choose the root that gives the least Hamming distance from `mask` to a chord type.

    Ties go to the root that equals `bass`, and then to the more common chord type.
    """
    pitch_classes = [pitch_class for pitch_class in range(12) if is_in_mask(pitch_class, mask)]
    candidates = []
    for root in pitch_classes:
        interval_mask = build_mask(pitch_class - root for pitch_class in pitch_classes)
        for rank, type_mask in enumerate(_TYPE_MASKS):
            candidates.append(((interval_mask ^ type_mask).bit_count(), root != bass, rank, root))
    *_, root = min(candidates)
    return Chord.from_root(root, (pitch_class - root for pitch_class in pitch_classes), bass)
