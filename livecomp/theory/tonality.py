"""Estimating keys from chords, with a hidden Markov model.

Each chord adds a log-likelihood to the score of every key, and a change of key costs
MODULATION_COST. `KeyTracker` is the forward pass of the Viterbi algorithm, for use while chords
are played. `estimate_keys` adds the backward pass, for use when all chords are known.
"""

from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import groupby
from math import log

from livecomp.theory.chord import Chord, ChordSpan
from livecomp.theory.key import C_MAJOR, Key
from livecomp.theory.pitch import build_mask
from livecomp.theory.viterbi import trace_best_path
from livecomp.timing.ticks import TICKS_PER_QUARTER

# The key of each hidden state: 12 major, 12 minor and 12 blues states, each group indexed by tonic.
# A blues state is a major key whose tonic chord is a dominant seventh.
KEY_STATES = tuple(Key(tonic, is_minor) for is_minor in (False, True, False) for tonic in range(12))
FIRST_MINOR_STATE = 12
FIRST_BLUES_STATE = 24

# Costs and bonuses, in units of log-likelihood.
MODULATION_COST = 7.0
NON_DIATONIC_TONE_COST = 0.35
OPENING_BONUS = 1.2  # for the key whose tonic is the first chord
CLOSING_BONUS = 0.8  # for the key whose tonic is the last chord
AUTHENTIC_CADENCE_BONUS = 0.8  # V-I
TWO_FIVE_BONUS = 0.5  # ii-V

# A chord's weight is 1 at _REFERENCE_TICKS. It grows sublinearly with duration and is capped, so
# that a passing chord counts for less and a drone for little more.
_REFERENCE_TICKS = 4 * TICKS_PER_QUARTER
_WEIGHT_EXPONENT = 0.6
_MAX_WEIGHT = 1.6

# A seventh chord that lasts longer than this is a vamp, and the tonic of a mode.
VAMP_TICKS = 16 * TICKS_PER_QUARTER
OPENING_VAMP_TICKS = 8 * TICKS_PER_QUARTER  # if no other chord has been played


class ChordQuality(IntEnum):
    """The class of a chord, ignoring its extensions: C, C6 and Cmaj9 are all MAJOR."""

    MAJOR = 0
    MINOR = 1
    DOMINANT = 2
    HALF_DIMINISHED = 3
    DIMINISHED = 4
    NO_THIRD = 5  # suspended and power chords


def get_chord_quality(chord: Chord) -> ChordQuality:
    intervals = chord.intervals
    if 4 in intervals:
        is_augmented = 8 in intervals and 7 not in intervals and 11 not in intervals
        return ChordQuality.DOMINANT if 10 in intervals or is_augmented else ChordQuality.MAJOR
    if 3 not in intervals:
        return ChordQuality.NO_THIRD
    if 6 in intervals and 7 not in intervals:
        return ChordQuality.HALF_DIMINISHED if 10 in intervals else ChordQuality.DIMINISHED
    return ChordQuality.MINOR


# Occurrences per thousand chords, indexed [ChordQuality][semitones from the tonic to the root].
# fmt: off
_MAJOR_FREQUENCIES = (
    (260, 2,  9,  6, 10, 140,  1, 110,  8,  5, 14,  2),
    (  3, 1, 90,  1, 60,  14,  1,   7,  1, 90,  1,  3),
    ( 25, 4, 25,  3, 20,  14,  2, 130,  5, 25,  7,  6),
    (  1, 1,  5,  1,  5,   1,  7,   1,  1,  1,  1, 12),
    (  4, 5,  3,  5,  2,   2,  6,   1,  4,  2,  2,  9),
    ( 50, 1, 20,  2, 12,  25,  1,  55,  2, 20,  3,  2),
)
_MINOR_FREQUENCIES = (
    ( 10, 8,  3, 70,  1,  14,  1,  55, 95,  1, 85,  1),
    (300, 1,  8,  2,  1,  95,  1,  55,  1,  1,  5,  1),
    ( 14, 7, 10, 10,  1,  12,  2, 110, 14,  2, 35,  1),
    (  1, 1, 45,  1,  1,   1,  1,   4,  1,  7,  1,  1),
    (  2, 1, 14,  1,  3,   4,  4,   1,  4,  2,  1, 12),
    ( 55, 2,  4, 18,  1,  22,  1,  35, 18,  1, 25,  1),
)
_BLUES_FREQUENCIES = (
    ( 30, 1,  1,  4,  1,  10,  1,   4,  2,  1,  4,  1),
    (  2, 1, 45,  4, 12,   4,  1,   8,  2,  3,  1,  1),
    (330, 5, 12,  5,  8, 190,  3, 110,  6, 35,  6,  2),
    (  1, 1,  1,  1,  4,   1,  1,   1,  1,  1,  1,  1),
    (  1, 1,  1,  1,  1,   1, 20,   1,  1,  1,  1,  1),
    ( 10, 1,  1,  1,  1,   4,  1,   6,  1,  1,  1,  1),
)
# fmt: on

# Indexed by state.
_CHORD_FREQUENCIES = (
    [_MAJOR_FREQUENCIES] * 12 + [_MINOR_FREQUENCIES] * 12 + [_BLUES_FREQUENCIES] * 12
)
# Minor states also include the leading tone, and blues states the blue third and seventh.
_EXTRA_INTERVALS = ((), (11,), (3, 10))
_DIATONIC_MASKS = [
    key.mask | build_mask(key.tonic + interval for interval in _EXTRA_INTERVALS[state // 12])
    for state, key in enumerate(KEY_STATES)
]


class KeyTracker:
    """Estimates the key online. `key` is the best estimate so far."""

    def __init__(self) -> None:
        self.key = C_MAJOR
        self._scores = [0.0] * len(KEY_STATES)  # of the best path to each state; the maximum is 0
        self._previous_chord: Chord | None = None

    def preview_chord(self, chord: Chord) -> None:
        """Update `key` for a chord that is still sounding, without changing the stored scores."""
        scores = self._compute_next_scores(chord, _REFERENCE_TICKS)
        self.key = KEY_STATES[scores.index(max(scores))]

    def commit_chord(self, chord: Chord, duration_ticks: int) -> list[float]:
        """Add a chord that has ended. Return the score of each state, with a maximum of 0."""
        scores = self._compute_next_scores(chord, duration_ticks)
        best_score = max(scores)
        self._scores = [score - best_score for score in scores]
        self._previous_chord = chord
        self.key = KEY_STATES[scores.index(best_score)]
        return self._scores

    def _compute_next_scores(self, chord: Chord, duration_ticks: int) -> list[float]:
        weight = min(_MAX_WEIGHT, (duration_ticks / _REFERENCE_TICKS) ** _WEIGHT_EXPONENT)
        log_likelihoods = _compute_log_likelihoods(chord)
        scores = [
            max(score, -MODULATION_COST) + weight * log_likelihood
            for score, log_likelihood in zip(self._scores, log_likelihoods, strict=True)
        ]
        if self._previous_chord is None:
            if (tonic_state := _get_tonic_state(chord)) is not None:
                scores[tonic_state] += OPENING_BONUS
        elif cadence := _detect_cadence(self._previous_chord, chord):
            state, bonus = cadence
            scores[state] += bonus
        return scores


def estimate_keys(spans: Sequence[ChordSpan]) -> list[Key]:
    """Return the key of each span, using all of them. A span with no chord keeps the last key."""
    tracker = KeyTracker()
    chords = [(span.chord, span.length) for span in spans if span.chord]
    path_scores = [tracker.commit_chord(chord, duration_ticks) for chord, duration_ticks in chords]
    if not path_scores:
        return [C_MAJOR] * len(spans)
    last_chord, _ = chords[-1]
    if (tonic_state := _get_tonic_state(last_chord)) is not None:
        path_scores[-1] = path_scores[-1].copy()
        path_scores[-1][tonic_state] += CLOSING_BONUS
    path = trace_best_path(path_scores, [-MODULATION_COST] * len(chords), switch_on_tie=False)
    state, remaining_states = path[0], iter(path)
    keys = []
    for span in spans:
        if span.chord:
            state = next(remaining_states)
        keys.append(KEY_STATES[state])
    return keys


def get_vamp_key(chord: Chord | None) -> Key | None:
    """Return the mode of a long `chord`: mixolydian on E9 or E7sus4, dorian on Dm7 or Dm6."""
    if chord is None:
        return None
    quality, intervals = get_chord_quality(chord), chord.intervals
    if quality is ChordQuality.MINOR and (9 in intervals or 10 in intervals):
        return None if 8 in intervals else Key.from_mode(chord.root, "dorian")
    if quality in (ChordQuality.DOMINANT, ChordQuality.NO_THIRD) and 10 in intervals:
        return Key.from_mode(chord.root, "mixolydian")
    return None


def apply_vamp_keys(spans: Sequence[ChordSpan], keys: Sequence[Key]) -> list[Key]:
    """Return `keys` with the mode of each vamp. Spans that all have one chord are a vamp."""
    result: list[Key] = []
    for vamp_key, group in groupby(spans, lambda span: get_vamp_key(span.chord)):
        lengths = [span.length for span in group]
        if vamp_key and (sum(lengths) > VAMP_TICKS or len(lengths) == len(spans)):
            result += [vamp_key] * len(lengths)
        else:
            result += keys[len(result) : len(result) + len(lengths)]
    return result


@lru_cache(maxsize=2048)
def _compute_log_likelihoods(chord: Chord) -> tuple[float, ...]:
    """Return the unnormalized log-likelihood of `chord` in each state."""
    quality, chord_mask = get_chord_quality(chord), chord.mask
    log_likelihoods = []
    for state, key in enumerate(KEY_STATES):
        frequency = _CHORD_FREQUENCIES[state][quality][(chord.root - key.tonic) % 12]
        non_diatonic_count = (chord_mask & ~_DIATONIC_MASKS[state]).bit_count()
        log_likelihoods.append(log(frequency) - NON_DIATONIC_TONE_COST * non_diatonic_count)
    return tuple(log_likelihoods)


def _get_tonic_state(chord: Chord) -> int | None:
    """Return the state whose tonic chord is `chord`, if there is one."""
    match get_chord_quality(chord):
        case ChordQuality.HALF_DIMINISHED | ChordQuality.DIMINISHED:
            return None
        case ChordQuality.DOMINANT:
            return FIRST_BLUES_STATE + chord.root
        case ChordQuality.MINOR:
            return FIRST_MINOR_STATE + chord.root
    return chord.root


def _detect_cadence(previous_chord: Chord, chord: Chord) -> tuple[int, float] | None:
    """If the two chords are a V-I or a ii-V, return the state that they imply and its bonus."""
    if (chord.root - previous_chord.root) % 12 != 5:
        return None
    match get_chord_quality(previous_chord), get_chord_quality(chord):
        case ChordQuality.DOMINANT, ChordQuality.MAJOR:
            return chord.root, AUTHENTIC_CADENCE_BONUS
        case ChordQuality.DOMINANT, ChordQuality.MINOR:
            return FIRST_MINOR_STATE + chord.root, AUTHENTIC_CADENCE_BONUS
        case ChordQuality.MINOR, ChordQuality.DOMINANT:
            return (chord.root + 5) % 12, TWO_FIVE_BONUS
        case ChordQuality.HALF_DIMINISHED, ChordQuality.DOMINANT:
            return FIRST_MINOR_STATE + (chord.root + 5) % 12, TWO_FIVE_BONUS
    return None
