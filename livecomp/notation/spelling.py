"""Chooses a letter and an accidental for each note, from the chord, the key and the next note.

A spelling is a position on the line of fifths: C is 0, G is 1, F# is 6 and Bb is -2.
"""

from bisect import bisect_right
from collections.abc import Sequence
from operator import itemgetter
from typing import NamedTuple

from livecomp.theory.chart.transposition import get_fifths, split_fifths
from livecomp.theory.key_signature import ENHARMONIC_FIFTHS, KeySignature
from livecomp.theory.pitch import LETTER_PITCH_CLASSES, Note
from livecomp.theory.symbols import get_note_names, try_parse_chord

_SINGLE_ACCIDENTAL_FIFTHS = range(-8, 13)  # Fb to B#
_COMMON_FIFTHS = range(-6, 11)  # Gb to A#
_SCALE_CENTER_FIFTHS = 2  # above the major tonic of a key signature
_LEADING_TONE_FIFTHS = 5  # from a note to the one a minor second below it
# Semitones above a chord's root -> fifths above it.
_FIFTHS_BY_INTERVAL = (0, -5, 2, -3, 4, -1, -6, 1, 8, 3, -2, 5)


class SpelledPitch(NamedTuple):
    """`alter` is in semitones. The octave is that of the letter, so B#3 sounds as C4."""

    letter: str
    alter: int
    octave: int


def get_scale_fifths(signature: KeySignature) -> range:
    """Return the seven spellings that need no accidental."""
    return range(signature.sharp_count - 1, signature.sharp_count + 6)


def spell_notes(
    notes: Sequence[Note], symbols: Sequence[tuple[int, str]], signature: KeySignature
) -> list[SpelledPitch]:
    """Spell each of `notes`. `symbols` are (tick, chord symbol) pairs in tick order."""
    spelled: list[SpelledPitch] = []
    next_note: tuple[int, int] | None = None  # pitch and fifths
    for note in reversed(notes):
        index = bisect_right(symbols, note.start, key=itemgetter(0))
        symbol = symbols[index - 1][1] if index else ""
        fifths = _spell_chord_tone(note.pitch, symbol, signature)
        if fifths is None:
            fifths = _spell_other_tone(note.pitch, next_note, symbol, signature)
        letter, alter = split_fifths(fifths)
        octave = (note.pitch - alter - LETTER_PITCH_CLASSES[letter]) // 12 - 1
        spelled.append(SpelledPitch(letter, alter, octave))
        next_note = note.pitch, fifths
    return spelled[::-1]


def _find_spellings(pitch: int, fifths_range: range) -> list[int]:
    return [fifths for fifths in fifths_range if (7 * fifths - pitch) % ENHARMONIC_FIFTHS == 0]


def _spell_chord_tone(pitch: int, symbol: str, signature: KeySignature) -> int | None:
    """Return the spelling that the chord gives `pitch`, unless it needs a double accidental."""
    if not (chord := try_parse_chord(symbol)):
        return None
    root_name, bass_name = get_note_names(symbol)
    interval = (pitch - chord.root) % 12
    if interval not in chord.intervals:
        return get_fifths(bass_name) if pitch % 12 == chord.bass else None
    fifths = get_fifths(root_name) + _FIFTHS_BY_INTERVAL[interval]
    if interval == 6 and 7 in chord.intervals:  # a sharp eleventh
        fifths += ENHARMONIC_FIFTHS
    is_flat_thirteenth = interval == 8 and 7 in chord.intervals
    is_diminished_seventh = interval == 9 and chord.suffix.startswith("dim7")
    if is_flat_thirteenth or is_diminished_seventh:
        fifths -= ENHARMONIC_FIFTHS
    is_altered_tone = interval in (1, 6, 8) or is_diminished_seventh or chord.third == interval + 1
    scale_spellings = _find_spellings(pitch, get_scale_fifths(signature))
    if is_altered_tone and scale_spellings:
        return scale_spellings[0]
    return fifths if fifths in _SINGLE_ACCIDENTAL_FIFTHS else None


def _spell_other_tone(
    pitch: int, next_note: tuple[int, int] | None, symbol: str, signature: KeySignature
) -> int:
    """Use the key signature; else lead by a minor second; else stay near the key and the chord."""
    center: float = signature.sharp_count + _SCALE_CENTER_FIFTHS + signature.is_minor
    if chord := try_parse_chord(symbol):
        root_fifths = get_fifths(get_note_names(symbol)[0])
        center = (center + 2 * (root_fifths + (0 if chord.third == 3 else 1.5))) / 3
    scale_spellings = _find_spellings(pitch, get_scale_fifths(signature))
    if scale_spellings and abs(scale_spellings[0] - center) <= ENHARMONIC_FIFTHS / 2 + 1:
        return scale_spellings[0]
    spellings = _find_spellings(pitch, _COMMON_FIFTHS)
    if next_note and abs(next_note[0] - pitch) == 1:
        next_pitch, next_fifths = next_note
        if (
            leading_fifths := next_fifths + _LEADING_TONE_FIFTHS * (next_pitch - pitch)
        ) in spellings:
            return leading_fifths
    return min(spellings, key=lambda fifths: abs(fifths - center))
