"""Offline chord estimation from an accompaniment.

The chroma vector of each beat is matched against chord templates, and the Viterbi algorithm finds
the best sequence, with a cost for each chord change.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from livecomp.midi_protocol import PEDAL_DOWN_THRESHOLD, SUSTAIN
from livecomp.theory.chord import CHORD_TYPES, Chord, ChordSpan
from livecomp.theory.pitch import is_in_mask
from livecomp.theory.score import Part
from livecomp.theory.viterbi import find_best_path
from livecomp.timing.ticks import TICKS_PER_QUARTER

NoteTable = NDArray[np.float64]  # shape (note, 3): start tick, end tick and pitch
_Array = NDArray[np.float64]

# Per quarter note, relative to a major or minor triad.
_COST_BY_CHORD_TYPE = {
    "": 0.0, "m": 0.0, "7": 0.1, "m7": 0.1, "maj7": 0.1, "sus4": 0.14, "sus2": 0.14,
    "dim": 0.14, "m7b5": 0.14, "dim7": 0.17, "m6": 0.17, "aug": 0.21, "7sus4": 0.21,
}  # fmt: skip
_CHORDS = [Chord.from_root(root, name) for name in _COST_BY_CHORD_TYPE for root in range(12)]
_CHORD_COSTS = np.repeat(list(_COST_BY_CHORD_TYPE.values()), 12)
_CHORD_SIZES = np.repeat([len(CHORD_TYPES[name]) for name in _COST_BY_CHORD_TYPE], 12)
# Shape (pitch class, chord).
_TONE_TEMPLATES = np.array(
    [[is_in_mask(pitch_class, chord.mask) for chord in _CHORDS] for pitch_class in range(12)], float
)
_ROOT_TEMPLATES = np.array(
    [[chord.root == pitch_class for chord in _CHORDS] for pitch_class in range(12)], float
)
_ROOT_IN_BASS_SCORE = 0.2
_TONE_IN_BASS_SCORE = 0.05
_BASS_TEMPLATES = _ROOT_IN_BASS_SCORE * _ROOT_TEMPLATES + _TONE_IN_BASS_SCORE * _TONE_TEMPLATES
_NO_CHORD_INDEX = -1

_MAX_SUSTAIN_TICKS = 2 * TICKS_PER_QUARTER  # a note held by the pedal has decayed by then
_ONSET_WEIGHT = 0.3
_ONSET_ANTICIPATION_BEATS = 0.1
_MELODY_WEIGHT = 0.25
_CHROMA_EXPONENT = 0.6
_CHROMA_NORM_OFFSET = 0.2  # keeps a nearly silent beat from being normalized to full length
_MIN_BASS_WEIGHT = 0.3
_MAX_SILENT_WEIGHT = 0.05
_MIN_REST_BEATS = 8  # a chord continues through a shorter silence

_RARE_TONE_COST = 0.1
_RARITY_RADIUS_BEATS = 24
_RARITY_DECAY = 25

_CHANGE_COST = 0.55
# Multipliers of _CHANGE_COST, when the bar lines are known.
_BAR_LINE_FACTOR = 0.4
_HALF_BAR_FACTOR = 0.8
_OTHER_BEAT_FACTOR = 1.3


def build_note_table(parts: Sequence[Part]) -> NoteTable:
    """Return the notes of `parts`, each extended by the sustain pedal of its part."""
    tables = [np.empty((0, 3))]
    for part in parts:
        starts, lengths, pitches, _ = np.array(part.notes, float).reshape(-1, 4).T
        ends = starts + lengths
        pedal_events = [(tick, value) for tick, number, value in part.controls if number == SUSTAIN]
        if pedal_events:
            ticks, values = np.array([(-np.inf, 0), *pedal_events, (np.inf, 0)]).T
            is_sustained = values[np.searchsorted(ticks, ends, "right") - 1] >= PEDAL_DOWN_THRESHOLD
            release_ticks = ticks[values < PEDAL_DOWN_THRESHOLD]
            next_releases = release_ticks[np.searchsorted(release_ticks, ends, "right")]
            sustained_ends = np.minimum(next_releases, starts + _MAX_SUSTAIN_TICKS)
            ends = np.where(is_sustained, np.maximum(ends, sustained_ends), ends)
        tables.append(np.column_stack([starts, ends, pitches]))
    return np.concatenate(tables)


class BeatChordScores:
    """The template-matching score of each chord at each beat of `beat_ticks`."""

    def __init__(self, accompaniment: NoteTable, melody: NoteTable, beat_ticks: int) -> None:
        self._beat_ticks = beat_ticks
        beat_count = int(max(accompaniment[:, 1].max(), melody[:, 1].max()) // beat_ticks) + 1
        pitch_weights = _compute_weights(accompaniment, beat_ticks, beat_count, column_count=128)
        melody_chroma = _compute_weights(melody, beat_ticks, beat_count, column_count=12)
        self._is_silent = pitch_weights.sum(axis=1) < _MAX_SILENT_WEIGHT
        self._bass_chroma = _compute_bass_chroma(pitch_weights)
        by_octave = np.pad(pitch_weights, ((0, 0), (0, 4))).reshape(beat_count, 11, 12)
        chroma = (by_octave.sum(axis=1) + _MELODY_WEIGHT * melody_chroma) ** _CHROMA_EXPONENT
        chroma /= np.linalg.norm(chroma, axis=1, keepdims=True) + _CHROMA_NORM_OFFSET
        self._scores = (  # shape (beat, chord)
            chroma @ _TONE_TEMPLATES / np.sqrt(_CHORD_SIZES)
            + self._bass_chroma @ _BASS_TEMPLATES
            - _RARE_TONE_COST * _compute_rarity(chroma) @ _TONE_TEMPLATES
            - _CHORD_COSTS
        ) * (beat_ticks / TICKS_PER_QUARTER)

    def decode_chords(self, bar_line_ticks: Sequence[int] = ()) -> list[ChordSpan]:
        """Return the best chord sequence. Changes cost less at `bar_line_ticks`, if given."""
        path = find_best_path(self._scores, self._build_change_costs(bar_line_ticks))
        path[self._find_chordless_beats()] = _NO_CHORD_INDEX
        change_beats = [0, *(np.flatnonzero(np.diff(path)) + 1).tolist()]
        return [
            ChordSpan(
                start * self._beat_ticks,
                (end - start) * self._beat_ticks,
                self._apply_inversion(_CHORDS[path[start]], start),
            )
            for start, end in pairwise([*change_beats, len(path)])
            if path[start] != _NO_CHORD_INDEX
        ]

    def _build_change_costs(self, bar_line_ticks: Sequence[int]) -> _Array:
        base_cost = _CHANGE_COST * (_OTHER_BEAT_FACTOR if bar_line_ticks else 1)
        costs = np.full(len(self._scores), base_cost)
        bar_lines = np.array(bar_line_ticks, int)
        half_bars = (bar_lines[1:] + bar_lines[:-1]) // 2
        for ticks, factor in ((half_bars, _HALF_BAR_FACTOR), (bar_lines, _BAR_LINE_FACTOR)):
            beats = ticks[(ticks % self._beat_ticks == 0) & (ticks >= 0)] // self._beat_ticks
            costs[beats[beats < len(costs)]] = factor * _CHANGE_COST
        return costs

    def _find_chordless_beats(self) -> NDArray[np.bool_]:
        """Mark the beats before the first note, and those in a rest of _MIN_REST_BEATS or more."""
        kernel = np.ones(_MIN_REST_BEATS)
        ends_rest = np.convolve(self._is_silent, kernel)[: len(self._scores)] == _MIN_REST_BEATS
        is_in_rest = np.convolve(ends_rest, kernel)[_MIN_REST_BEATS - 1 :] > 0
        return is_in_rest | (np.cumsum(~self._is_silent) == 0)

    def _apply_inversion(self, chord: Chord, beat: int) -> Chord:
        """Set the bass of `chord` if a chord tone is the bass at `beat`, with full weight."""
        bass = int(self._bass_chroma[beat].argmax())
        is_inverted = self._bass_chroma[beat, bass] == 1 and bass in chord.pitch_classes
        return chord._replace(bass=bass) if is_inverted else chord


def _compute_weights(
    notes: NoteTable, beat_ticks: int, beat_count: int, column_count: int
) -> _Array:
    """Return shape (beat, pitch % `column_count`): the sounding fraction, plus an onset bonus."""
    starts, ends, pitches = notes.T
    columns = pitches.astype(int) % column_count
    differences = np.zeros((beat_count + 2, column_count))
    for ticks, sign in ((starts, 1), (ends, -1)):
        beats, fractions = np.divmod(np.maximum(ticks, 0) / beat_ticks, 1)
        np.add.at(differences, (beats.astype(int), columns), sign * (1 - fractions))
        np.add.at(differences, (beats.astype(int) + 1, columns), sign * fractions)
    weights = np.clip(differences.cumsum(axis=0), 0, 1)
    onset_beats = (np.maximum(starts, 0) / beat_ticks + _ONSET_ANTICIPATION_BEATS).astype(int)
    weights[onset_beats, columns] += _ONSET_WEIGHT
    return weights[:beat_count]


def _compute_bass_chroma(pitch_weights: _Array) -> _Array:
    """Return a weighted one-hot row for the lowest pitch class of each beat, shape (beat, 12).

    The weight falls from 1 to 0.2 as the pitch rises from 5 to 13 semitones above the lowest
    pitch of the last three beats.
    """
    is_sounding = pitch_weights > _MIN_BASS_WEIGHT
    lowest_pitches, has_bass = is_sounding.argmax(axis=1), is_sounding.any(axis=1)
    pitches = np.where(has_bass, lowest_pitches, 127)
    recent_minimum = np.minimum(pitches, np.minimum(np.roll(pitches, 1), np.roll(pitches, 2)))
    weights = np.clip(1.5 - (pitches - recent_minimum) / 10, 0.2, 1) * has_bass
    return np.eye(12)[lowest_pitches % 12] * weights[:, None]


def _compute_rarity(chroma: _Array) -> _Array:
    """Return shape (beat, 12): 1 for a pitch class absent near a beat, near 0 for a common one."""
    radius = _RARITY_RADIUS_BEATS
    cumulative = np.pad(chroma, ((radius + 1, radius), (0, 0))).cumsum(axis=0)
    window_sums = cumulative[2 * radius + 1 :] - cumulative[: len(chroma)]
    return np.exp(-_RARITY_DECAY * window_sums / (window_sums.sum(axis=1, keepdims=True) + 1e-9))
