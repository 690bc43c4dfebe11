"""Builders of small arrangements: one melody over one chord progression, in any meter."""

from random import Random

from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import COMMON_TIME

CHORD_SYMBOLS = ["C", "Am", "Dm", "G", "Em", "F", "Dm", "G"] * 3  # one for each bar
_MELODY_PITCHES = (64, 65, 67, 69, 71, 72, 74, 76)


def build_chord_spans(meter=COMMON_TIME):
    return parse_chart(" ".join(CHORD_SYMBOLS)).build_spans(meter)


def build_melody(meter=COMMON_TIME):
    """Return a seeded random walk in C major."""
    rng, notes, tick, index = Random(1), [], 0, 3
    while tick < len(CHORD_SYMBOLS) * meter.bar_ticks - 960:
        index = min(max(index + rng.choice((-2, -1, -1, 1, 1, 2)), 0), len(_MELODY_PITCHES) - 1)
        notes.append(Note(tick, rng.choice((240, 240, 480, 720)), _MELODY_PITCHES[index]))
        tick = notes[-1].end
    return notes


def build_block_chords(meter=COMMON_TIME, min_pitch=48):
    return [
        Note(start, length, min_pitch + pitch_class)
        for start, length, chord in build_chord_spans(meter)
        for pitch_class in chord.pitch_classes
    ]


def build_broken_chords(meter=COMMON_TIME):
    return [
        Note(tick, 240, 36 + chord.root + (0, 7, 12 + chord.third, 7)[index % 4])
        for start, length, chord in build_chord_spans(meter)
        for index, tick in enumerate(range(start, start + length, 240))
    ]


def build_bass_line():
    return [Note(start, length, 36 + chord.root) for start, length, chord in build_chord_spans()]


def build_score(*note_lists, meter=COMMON_TIME, shift_ticks=0, **score_fields):
    """Return a score with an unnamed part for each of `note_lists`, delayed by `shift_ticks`."""
    parts = []
    for channel, notes in enumerate(note_lists):
        shifted_notes = sorted(note._replace(start=note.start + shift_ticks) for note in notes)
        parts.append(Part("", channel, tuple(shifted_notes)))
    return Score(tuple(parts), meters=((0, meter),))._replace(**score_fields)
