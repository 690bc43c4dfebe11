"""Input files for the commands, and a reader of their output."""

from pathlib import Path

from harness.engine_driver import build_block_chord
from livecomp.midi.files import read_midi, write_midi
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score

BAR_TICKS = 1920
CHART = "C | G | Am | F"
FEW_GENERATIONS = ("--generations", 4)


def write_chord_file(name, symbols, bar_ticks=BAR_TICKS, delay_ticks=0, **score_fields):
    """Write one chord per bar; "-" is an empty bar. A delayed chord is also arpeggiated."""
    spread_ticks = 3 if delay_ticks else 0
    length = bar_ticks - delay_ticks - 20
    notes = [
        Note(bar * bar_ticks + delay_ticks + index * spread_ticks, length, pitch)
        for bar, symbol in enumerate(symbols.split())
        if symbol != "-"
        for index, pitch in enumerate(build_block_chord(symbol))
    ]
    write_midi(Path(name), Score((Part("Piano", 0, tuple(notes)),), **score_fields))
    return name


def write_bass_file(name, pitches):
    """Write one quarter note per pitch, and return the notes."""
    notes = tuple(Note(480 * index, 450, pitch, 70 + index) for index, pitch in enumerate(pitches))
    write_midi(Path(name), Score((Part("Cello", 0, notes),), ((0, 72.0),)))
    return notes


def read_notes(name, track="Lead"):
    return next(part.notes for part in read_midi(Path(name)).parts if part.name == track)
