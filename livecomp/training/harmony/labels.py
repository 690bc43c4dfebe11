"""Automatic chord and key labels for each bass note of a chorale, derived from all four voices."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.harmony.figures import FIGURES, KEYS, ROOT, get_tendency_tones
from livecomp.harmony.metric_position import BassNote, MetricAccent, build_bass_notes
from livecomp.harmony.viterbi import CostTrellis, find_optimal_path
from livecomp.theory.pitch import Note
from livecomp.training.harmony.kern import Chorale

# Shape (figure, semitones above the bass).
IS_CHORD_TONE = np.array(
    [[interval in figure.intervals_above_bass for interval in range(12)] for figure in FIGURES]
)
_IS_ROOT_POSITION = np.array([figure.inversion == ROOT for figure in FIGURES])
_ABSENT_TONE_SCORE = -0.5  # relative to 1 for a chord tone that sounds at the onset
_ROOT_POSITION_SCORE = 0.2
_DURATION_WEIGHT = 0.1

# Shape (major or minor, semitones above the tonic).
_OUT_OF_KEY_COSTS = np.array(
    [[0, 5, 0, 5, 0, 0, 4, 0, 5, 0, 4, 0], [0, 5, 0, 0, 4, 0, 5, 0, 0, 1.5, 0.7, 0]]
)
_TONIC_CADENCE_COST = -4.0
_PICARDY_CADENCE_COST = -2.0
_TONIC_BONUS = 0.8
_HALF_CADENCE_BONUS = 2.5
_DOMINANT_BONUS = 0.7
_OFF_BEAT_WEIGHT = 0.5
_MODULATION_COST = 3.0
_CADENCE_MODULATION_FACTOR = 0.6  # a modulation costs less after a cadence
_FINAL_KEY_BONUS = 0.25  # added to a key's fraction of the notes when the home key is chosen
_INITIAL_KEY_BONUS = 0.1


class LabeledChorale(NamedTuple):
    """The labels of a chorale. Each array has one row for each bass note."""

    bass_notes: list[BassNote]
    figure_indices: NDArray[np.intp]  # into FIGURES
    pitches: NDArray[np.intp]  # bass, tenor, alto, soprano; a resting voice copies the bass
    key_indices: NDArray[np.intp]  # into KEYS
    home_key_index: int
    is_cadence: NDArray[np.bool_]


def label_chorale(chorale: Chorale) -> LabeledChorale:
    bass_notes = build_bass_notes(chorale.bass, chorale.meters)
    pitches = np.array(
        [[_get_pitch_at_onset(voice, note) for voice in chorale.voices] for note in chorale.bass]
    )
    chromas = [_compute_chroma(chorale, note) for note in chorale.bass]
    figure_indices = list(map(_match_figure, pitches, chromas))
    is_cadence = np.array([note.start in chorale.fermatas for note in chorale.bass])
    is_cadence[-1] = True

    key_costs = list(map(_compute_key_costs, bass_notes, figure_indices, chromas, is_cadence))
    modulation_costs = _MODULATION_COST * (1 - np.eye(len(KEYS)))
    transition_costs = [
        modulation_costs * (_CADENCE_MODULATION_FACTOR if follows_cadence else 1)
        for follows_cadence in is_cadence[:-1]
    ]
    key_indices = np.array(find_optimal_path(CostTrellis(key_costs, transition_costs)))
    home_key_index = _choose_home_key(key_indices)
    return LabeledChorale(
        bass_notes, np.array(figure_indices), pitches, key_indices, home_key_index, is_cadence
    )


def _get_pitch_at_onset(voice: tuple[Note, ...], bass: Note) -> int:
    return next((note.pitch for note in voice if note.start <= bass.start < note.end), bass.pitch)


def _compute_chroma(chorale: Chorale, bass: Note) -> NDArray[np.float64]:
    """Return the fraction of the duration of `bass` for which each pitch class sounds."""
    chroma = np.zeros(12)
    for voice in chorale.voices:
        for note in voice:
            overlap = min(note.end, bass.end) - max(note.start, bass.start)
            chroma[note.pitch % 12] += max(overlap, 0) / bass.length
    return np.minimum(chroma, 1)


def _match_figure(pitches: NDArray[np.intp], chroma: NDArray[np.float64]) -> int:
    """Return the figure that best matches `pitches`. `chroma` disambiguates a suspension."""
    bass_pitch = pitches[0]
    sounds_at_onset = np.isin(np.arange(12), (pitches - bass_pitch) % 12)
    onset_scores = IS_CHORD_TONE @ np.where(sounds_at_onset, 1, _ABSENT_TONE_SCORE)
    duration_scores = _DURATION_WEIGHT * IS_CHORD_TONE @ np.roll(chroma, -bass_pitch)
    return int(np.argmax(onset_scores + _ROOT_POSITION_SCORE * _IS_ROOT_POSITION + duration_scores))


def _compute_key_costs(
    bass_note: BassNote, figure_index: int, chroma: NDArray[np.float64], is_cadence: bool
) -> NDArray[np.float64]:
    """Return the cost of each of KEYS at one bass note."""
    chord = FIGURES[figure_index].build_chord(bass_note.pitch)
    is_major_chord = chord.third == 4
    weight = _OFF_BEAT_WEIGHT if bass_note.accent == MetricAccent.OFF_BEAT else 1
    costs = []
    for key in KEYS:
        cost = float(_OUT_OF_KEY_COSTS[int(key.is_minor)] @ np.roll(chroma, -key.tonic))
        is_on_tonic, matches_mode = chord.root == key.tonic, is_major_chord != key.is_minor
        leading_tone, _ = get_tendency_tones(figure_index, bass_note.pitch % 12, key)
        if is_on_tonic and is_cadence and (is_major_chord or key.is_minor):
            cost = _TONIC_CADENCE_COST if matches_mode else _PICARDY_CADENCE_COST
        elif is_on_tonic and matches_mode:
            cost -= _TONIC_BONUS
        elif leading_tone == (key.tonic - 1) % 12:
            cost -= _HALF_CADENCE_BONUS if is_cadence else _DOMINANT_BONUS
        costs.append(cost * weight)
    return np.array(costs)


def _choose_home_key(key_indices: NDArray[np.intp]) -> int:
    scores = np.bincount(key_indices, minlength=len(KEYS)) / len(key_indices)
    scores[key_indices[-1]] += _FINAL_KEY_BONUS
    scores[key_indices[0]] += _INITIAL_KEY_BONUS
    return int(scores.argmax())
