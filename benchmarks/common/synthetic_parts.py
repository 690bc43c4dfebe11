"""Generates accompaniment parts from chords, and removes the metadata of scores."""

from collections.abc import Sequence
from random import Random

from livecomp.engine.parts.backing import build_backing_voicing
from livecomp.theory.chord import ChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part, Score
from livecomp.timing.tempo import Tempo
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER
from livecomp.training.corpus.piece import Piece

MEAN_DELAY_S = 0.025
DELAY_DEVIATION_S = 0.010
ROLL_INTERVAL_RANGE_S = 0.005, 0.015  # between adjacent notes of a chord

_BASS_OCTAVE, _CHORD_OCTAVE, _PAD_OCTAVE = 36, 48, 72  # the pitch of C
_LOWEST_STAB_PITCH, _LOWEST_ARPEGGIO_PITCH = 54, 66
_BASS_NOTE_TICKS, _SHORT_NOTE_TICKS = 440, 200


def build_rolled_comping(chords: Sequence[ChordSpan], bpm: float, rng: Random) -> Part:
    """Simulate a performer who plays each chord slightly late, rolled from the bass up."""
    ticks_per_s, notes = Tempo(bpm).ticks_per_s, []
    for span in chords:
        delay_s = rng.gauss(MEAN_DELAY_S, DELAY_DEVIATION_S)
        for pitch in build_backing_voicing(span.chord) if span.chord else ():
            start = max(0, span.start + round(delay_s * ticks_per_s))
            notes.append(Note(start, max(1, span.end - start), pitch, rng.randint(65, 90)))
            delay_s += rng.uniform(*ROLL_INTERVAL_RANGE_S)
    return Part("Chords", 0, tuple(sorted(notes)))


def anonymize_score(score: Score, rng: Random) -> Score:
    """Shuffle the parts, renumber their channels, and remove names, programs and markers."""
    shuffled = rng.sample(score.parts, len(score.parts))
    parts = (Part("", channel, part.notes, part.controls) for channel, part in enumerate(shuffled))
    return score._replace(parts=tuple(parts), markers=())


def arrange_block_chords(piece: Piece, rng: Random) -> Score:
    """Return an anonymous score of the melody and block chords."""
    notes = []
    for start, length, chord in piece.chords:
        if chord:
            pitches = {_CHORD_OCTAVE + tone for tone in chord.pitch_classes}
            pitches.add(_BASS_OCTAVE + chord.bass)
            notes += [Note(start, length, pitch) for pitch in pitches]
    return _build_arrangement(piece, [notes], rng)


def arrange_ensemble(piece: Piece, rng: Random) -> Score:
    """Return an anonymous score: melody, rootless off-beat stabs, walking bass, arpeggio, pad."""
    stabs, bass, arpeggio, pad = [], [], [], []
    for start, length, chord in piece.chords:
        if chord is None:
            continue
        tones = chord.pitch_classes
        pad.append(Note(start, length, _PAD_OCTAVE + tones[1]))
        for beat, tick in enumerate(range(start, start + length, TICKS_PER_QUARTER)):
            interval = rng.choice([*chord.intervals[:3], 2, 11]) if beat else 0
            bass.append(Note(tick, _BASS_NOTE_TICKS, _BASS_OCTAVE + chord.bass + interval))
            off_beat_tick = tick + TICKS_PER_EIGHTH
            for onset in (tick, off_beat_tick):
                pitch = _find_pitch_above(rng.choice(tones), _LOWEST_ARPEGGIO_PITCH)
                arpeggio.append(Note(onset, _SHORT_NOTE_TICKS, pitch))
            if beat % 2 == 0:
                for tone in tones[1:] if len(tones) > 3 else tones:
                    pitch = _find_pitch_above(tone, _LOWEST_STAB_PITCH)
                    stabs.append(Note(off_beat_tick, _SHORT_NOTE_TICKS, pitch))
    return _build_arrangement(piece, [stabs, bass, arpeggio, pad], rng)


def _find_pitch_above(pitch_class: int, min_pitch: int) -> int:
    return min_pitch + (pitch_class - min_pitch) % 12


def _build_arrangement(piece: Piece, accompaniment: list[list[Note]], rng: Random) -> Score:
    note_lists = [piece.melody, *(tuple(sorted(notes)) for notes in accompaniment if notes)]
    score = Score(tuple(Part("", 0, notes) for notes in note_lists), meters=((0, piece.meter),))
    return anonymize_score(score, rng)
