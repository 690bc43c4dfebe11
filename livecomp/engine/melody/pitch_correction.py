"""Adjusts pitches to chords that they were not generated for. Runs in the real-time loop.

A corrected note keeps its role (chord tone, scale tone or chromatic neighbor), stays as close to
its pitch as possible, moves in the same direction from the previous note, and avoids making leaps
wider. A short note between beats only has to be in the scale, which preserves more of a motif,
unless it ends a phrase.
"""

import math
from bisect import bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from livecomp.theory.chord import AnalyzedChordSpan, Chord
from livecomp.theory.pitch import Note, is_in_mask
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER

# Semitones in order of preference: nearest first, and downward before upward.
PITCH_SHIFTS = (0, -1, 1, -2, 2, -3, 3, -4, 4, -5, 5, -6, 6)
ROBUST_PITCH_SHIFTS = tuple(shift for shift in PITCH_SHIFTS if abs(shift) <= 4)
# Costs of a corrected pitch, in semitones of pitch shift.
CONTOUR_CHANGE_COST = 3.0
LOST_CHORD_TONE_COST = 1.6
BELOW_MIN_PITCH_COST = 12.0
WIDER_APPROACH_COST, WIDER_DEPARTURE_COST = 1.0, 0.7  # for each semitone added to a leap
MAX_STEP_SEMITONES = 2
PROBABILITY_COST_PER_SEMITONE = 0.07
ANTICIPATION_TICKS = TICKS_PER_EIGHTH
CHROMATIC_MASK = 0xFFF  # all twelve pitch classes


class _Neighbors(NamedTuple):
    """The pitches around a note that is being corrected. None is an end of the melody."""

    previous_original: int | None
    previous_corrected: int | None
    following: int | None


def is_clashing(pitch: int, span: AnalyzedChordSpan) -> bool:
    """Return True for a non-chord tone outside the scale or a semitone above a chord tone."""
    if span.chord is None or is_in_mask(pitch, span.chord.mask):
        return False
    return not is_in_mask(pitch, span.scale_mask) or is_in_mask(pitch - 1, span.chord.mask)


def snap_to_mask(pitch: int, mask: int) -> int:
    """Return the nearest pitch whose pitch class is in `mask`; the lower one on a tie."""
    return next(pitch + shift for shift in PITCH_SHIFTS if is_in_mask(pitch + shift, mask))


def raise_to_mask(pitch: int, mask: int) -> int:
    """Return the lowest pitch at or above `pitch` whose pitch class is in `mask`."""
    return next(pitch + shift for shift in range(12) if is_in_mask(pitch + shift, mask))


def choose_closing_pitch(pitch: int, chord: Chord | None) -> int:
    """Return the root or third of `chord` that is nearest to `pitch`."""
    if chord is None:
        return pitch
    third = (chord.root + (chord.third or 0)) % 12
    return snap_to_mask(pitch, 1 << chord.root | 1 << third)


def correct_pitches(
    notes: Sequence[Note],
    old_harmony: Sequence[AnalyzedChordSpan],
    new_harmony: Sequence[AnalyzedChordSpan],
    min_pitch: int = 0,
) -> list[Note]:
    """Adapt `notes` from `old_harmony` to `new_harmony`, preserving rhythm and contour.

    No note is lowered below `min_pitch` if another pitch fits.
    """
    if old_harmony == new_harmony:
        return list(notes)
    old_change_ticks = [span.start for span in old_harmony[1:]]
    new_change_ticks = [span.start for span in new_harmony[1:]]
    corrected_notes = list(notes)
    for index, note in enumerate(notes):
        start, length, pitch, velocity = note
        # A long note that starts just before a change anticipates the next chord.
        harmony_tick = start + ANTICIPATION_TICKS if length > TICKS_PER_QUARTER else start
        old_span = old_harmony[bisect_right(old_change_ticks, harmony_tick)]
        new_span = new_harmony[bisect_right(new_change_ticks, harmony_tick)]
        if not (new_span.chord and _needs_correction(pitch, old_span, new_span)):
            continue
        following_note = notes[index + 1] if index + 1 < len(notes) else None
        next_onset_tick = following_note.start if following_note else new_harmony[-1].end
        mask = _get_allowed_mask(note, next_onset_tick - start - length, old_span, new_span)
        was_chord_tone = old_span.chord and is_in_mask(pitch, old_span.chord.mask)
        preferred_mask = new_span.chord.mask if was_chord_tone else mask
        neighbors = _Neighbors(
            notes[index - 1].pitch if index else None,
            corrected_notes[index - 1].pitch if index else None,
            following_note.pitch if following_note else None,
        )
        new_pitch = _choose_corrected_pitch(pitch, mask, preferred_mask, neighbors, min_pitch)
        corrected_notes[index] = Note(start, length, new_pitch, velocity)
    return corrected_notes


def _needs_correction(pitch: int, old_span: AnalyzedChordSpan, new_span: AnalyzedChordSpan) -> bool:
    """Return True if the chord changed in more than its bass, or `pitch` left the scale."""
    old_chord, new_chord = old_span.chord, new_span.chord
    assert new_chord is not None
    return (
        old_chord is None
        or old_chord.root != new_chord.root
        or old_chord.intervals != new_chord.intervals
        or is_in_mask(pitch, old_span.scale_mask & ~new_span.scale_mask)
    )


def _get_allowed_mask(
    note: Note, rest_ticks: int, old_span: AnalyzedChordSpan, new_span: AnalyzedChordSpan
) -> int:
    """Return the pitch classes that have the role over `new_span` that `note` had over `old_span`.

    `rest_ticks` is the length of the rest after the note.
    """
    assert new_span.chord is not None
    chord_mask = new_span.chord.mask
    is_short = max(note.length, rest_ticks) < TICKS_PER_QUARTER
    is_passing = is_short and note.start % TICKS_PER_QUARTER != 0
    if not is_passing and (old_span.chord is None or is_in_mask(note.pitch, old_span.chord.mask)):
        return chord_mask
    if note.length >= TICKS_PER_QUARTER:
        avoid_note_mask = (chord_mask << 1 | chord_mask >> 11) & CHROMATIC_MASK  # a semitone up
        return chord_mask | (new_span.scale_mask & ~avoid_note_mask)
    return new_span.scale_mask if is_in_mask(note.pitch, old_span.scale_mask) else CHROMATIC_MASK


def _choose_corrected_pitch(
    pitch: int, mask: int, preferred_mask: int, neighbors: _Neighbors, min_pitch: int
) -> int:
    """Return the pitch in `mask` that replaces `pitch` at the lowest cost."""
    previous_original, previous_corrected, following = neighbors
    best_pitch, min_cost = pitch, math.inf
    for shift in PITCH_SHIFTS:
        candidate, cost = pitch + shift, float(abs(shift))
        if cost >= min_cost:
            break
        if not is_in_mask(candidate, mask):
            continue
        if shift < 0 and candidate < min_pitch:
            cost += BELOW_MIN_PITCH_COST
        if not is_in_mask(candidate, preferred_mask):
            cost += LOST_CHORD_TONE_COST
        if previous_original is not None and previous_corrected is not None:
            interval, new_interval = pitch - previous_original, candidate - previous_corrected
            cost += CONTOUR_CHANGE_COST * (_get_sign(new_interval) != _get_sign(interval))
            cost += WIDER_APPROACH_COST * _count_added_semitones(interval, new_interval)
        if following is not None:
            added_semitones = _count_added_semitones(following - pitch, following - candidate)
            cost += WIDER_DEPARTURE_COST * added_semitones
        if cost < min_cost:
            best_pitch, min_cost = candidate, cost
    return best_pitch


def _count_added_semitones(interval: int, new_interval: int) -> int:
    """Return by how much `new_interval` is wider than both `interval` and a step."""
    return max(0, abs(new_interval) - max(abs(interval), MAX_STEP_SEMITONES))


def _get_sign(value: int) -> int:
    return (value > 0) - (value < 0)


def choose_robust_pitch(note: Note, chord_probabilities: Sequence[tuple[Chord, float]]) -> Note:
    """Return `note` with the nearby pitch that is most likely to be a chord tone.

    The first chord is the one that the note was generated for. A short non-chord tone over it is a
    passing note, and is returned unchanged.
    """
    masks = [(chord.mask, probability) for chord, probability in chord_probabilities]
    expected_mask, _ = masks[0]
    if not is_in_mask(note.pitch, expected_mask) and note.length < TICKS_PER_QUARTER:
        return note

    def score_shift(shift: int) -> float:
        chord_tone_probability = sum(
            probability for mask, probability in masks if is_in_mask(note.pitch + shift, mask)
        )
        return chord_tone_probability - PROBABILITY_COST_PER_SEMITONE * abs(shift)

    return note._replace(pitch=note.pitch + max(ROBUST_PITCH_SHIFTS, key=score_shift))
