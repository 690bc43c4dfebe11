"""Chooses bass notes and comping voicings."""

from collections.abc import Iterable
from functools import lru_cache
from itertools import pairwise
from random import Random

from livecomp.theory.chord import Chord
from livecomp.theory.key import Key

MIN_BASS_PITCH, MAX_BASS_PITCH = 28, 52  # E1 to E3
MAX_ROOT_PITCH = 45  # leaves the octave below the comping for the other degrees
CENTER_BASS_PITCH = 38
CENTER_WEIGHT = 0.6  # of a bass note's distance from the center, against the size of its leap
CHROMATIC_APPROACH_PROBABILITY = 0.5
MAX_VOICING_PITCH = 63  # the melody stays above the backing
CENTER_TOP_PITCH = 61
MAX_VOICING_SIZE = 4
SEMITONE_PENALTY = 4
_DEGREE_INDICES = {"3": 1, "5": 2, "7": 3}  # into `Chord.intervals`
_FIFTH, _NINTH, _SEVENTHS = 7, 2, (10, 11)

Voicing = tuple[int, ...]


def _list_bass_pitches(pitch_classes: Iterable[int]) -> list[int]:
    allowed = set(pitch_classes)
    return [pitch for pitch in range(MIN_BASS_PITCH, MAX_BASS_PITCH + 1) if pitch % 12 in allowed]


def _get_scale(key: Key) -> set[int]:
    return {(key.tonic + interval) % 12 for interval in key.scale_intervals}


def find_bass_pitch(pitch_class: int, previous_pitch: int) -> int:
    """Return the octave of `pitch_class` that is near `previous_pitch` and the center."""
    return min(
        (pitch for pitch in _list_bass_pitches([pitch_class]) if pitch <= MAX_ROOT_PITCH),
        key=lambda pitch: (
            abs(pitch - previous_pitch) + CENTER_WEIGHT * abs(pitch - CENTER_BASS_PITCH)
        ),
    )


def choose_degree_pitch(symbol: str, chord: Chord, root_pitch: int) -> int:
    """Return the pitch of `R`, `3`, `5`, `7` or `8`, where `root_pitch` is the chord's bass."""
    if symbol == "R":
        return root_pitch
    pitch_classes = chord.pitch_classes
    index = _DEGREE_INDICES.get(symbol, len(pitch_classes))
    pitch_class = pitch_classes[index] if index < len(pitch_classes) else chord.bass
    pitch = root_pitch + ((pitch_class - root_pitch) % 12 or 12)
    is_fifth_below = symbol == "5" and root_pitch > CENTER_BASS_PITCH
    return pitch - 12 if pitch > MAX_BASS_PITCH or is_fifth_below else pitch


def choose_walking_pitch(chord: Chord, previous_pitch: int, target_pitch: int, rng: Random) -> int:
    """Return another chord tone near `previous_pitch`, preferably toward `target_pitch`."""
    pitches = _list_bass_pitches(chord.pitch_classes)
    return min(
        (pitch for pitch in pitches if pitch != previous_pitch),
        key=lambda pitch: (
            abs(pitch - previous_pitch)
            + abs(pitch - target_pitch) / 2
            + (pitch == target_pitch) * 3
            + rng.random() * 4
        ),
    )


def choose_approach_pitch(
    chord: Chord, key: Key, previous_pitch: int, target_pitch: int, rng: Random | None
) -> int:
    """Return a neighbor of `target_pitch`. With `rng`, it may be chromatic."""
    chord_tones = set(chord.pitch_classes)
    # A scale tone is excluded if the chord has its altered form, as E7 has G# in C major.
    scale = _get_scale(key)
    altered_tones = chord_tones - scale
    allowed = chord_tones | {
        tone for tone in scale if not {(tone + 1) % 12, (tone - 1) % 12} & altered_tones
    }
    if rng and rng.random() < CHROMATIC_APPROACH_PROBABILITY:
        allowed |= {(target_pitch - 1) % 12, (target_pitch + 1) % 12}
    return min(
        (p for p in _list_bass_pitches(allowed) if p not in (target_pitch, previous_pitch)),
        key=lambda pitch: 3 * abs(pitch - target_pitch) + abs(pitch - previous_pitch),
    )


def _select_voicing_tones(chord: Chord, key: Key, add_ninth: bool) -> set[int]:
    """Return the pitch classes to voice. A seventh chord leaves its root to the bass."""
    intervals = list(chord.intervals)
    is_plain_seventh = len(intervals) == MAX_VOICING_SIZE and intervals[-1] in _SEVENTHS
    if add_ninth and is_plain_seventh and (chord.root + _NINTH) % 12 in _get_scale(key):
        intervals.append(_NINTH)
    if len(intervals) >= MAX_VOICING_SIZE and chord.bass == chord.root:
        intervals.remove(0)
    if len(intervals) > MAX_VOICING_SIZE and _FIFTH in intervals:
        intervals.remove(_FIFTH)
    return {(chord.root + interval) % 12 for interval in intervals[:MAX_VOICING_SIZE]}


@lru_cache(maxsize=1024)
def choose_voicing(chord: Chord, key: Key, add_ninth: bool, previous: Voicing) -> Voicing:
    """Return the close voicing, ascending, that moves least from `previous`."""
    tones = _select_voicing_tones(chord, key, add_ninth)

    def compute_cost(voicing: Voicing) -> float:
        motion = sum(min(abs(pitch - old) for pitch in voicing) for old in previous)
        semitone_count = sum(upper - lower == 1 for lower, upper in pairwise(voicing))
        return (
            motion + 1.5 * abs(voicing[-1] - CENTER_TOP_PITCH) + SEMITONE_PENALTY * semitone_count
        )

    voicings = (
        tuple(sorted(top - (top - tone) % 12 for tone in tones))
        for top in range(MAX_VOICING_PITCH - 11, MAX_VOICING_PITCH + 1)
        if top % 12 in tones
    )
    return min(voicings, key=compute_cost)
