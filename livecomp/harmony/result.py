"""The harmonization of a bass note and of a line. Importing this module does not load numpy."""

from collections.abc import Sequence
from typing import NamedTuple

from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note


class HarmonizedNote(NamedTuple):
    """A bass pitch, the three voices above it, and their harmonic analysis."""

    upper_pitches: tuple[int, int, int]  # soprano, alto, tenor
    bass: int
    is_passing: bool  # the note has no chord of its own, and the upper voices are held
    chord: Chord
    key: Key
    numeral: str  # a Roman numeral with figures, such as V65
    violated_rules: tuple[str, ...] = ()  # rule names from `rules.py`
    # The pitches of the first half beat, if a voice is suspended from the previous chord.
    suspended_pitches: tuple[int, int, int] | None = None


class Harmonization(NamedTuple):
    """The notes of the three upper voices, and the analysis of each chord."""

    soprano: list[Note]
    alto: list[Note]
    tenor: list[Note]
    chords: list[tuple[int, HarmonizedNote]]  # with their start ticks

    @property
    def voices(self) -> tuple[list[Note], list[Note], list[Note]]:
        return self.soprano, self.alto, self.tenor

    def append_chord(
        self, bass_notes: Sequence[Note], chord: HarmonizedNote, min_rest_ticks: int
    ) -> None:
        """Add `chord` with the timing and velocity of `bass_notes`, held over shorter rests."""
        self.chords.append((bass_notes[0].start, chord))
        merged = [bass_notes[0]]
        for note in bass_notes[1:]:
            if note.start - merged[-1].end < min_rest_ticks:
                merged[-1] = merged[-1]._replace(length=note.end - merged[-1].start)
            else:
                merged.append(note)
        for voice, pitch in zip(self.voices, chord.upper_pitches, strict=True):
            voice.extend(note._replace(pitch=pitch) for note in merged)
