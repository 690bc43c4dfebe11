"""Chord estimation from a bass line, with a hidden Markov model over (variant, tonic, chord).

A variant is a mode and a clarity. Bassists differ in how plainly they state the chord, so each
jazz mode exists with the learned note probabilities, and again with sharpened ones.
"""

from collections.abc import Iterator, Sequence
from itertools import repeat

import numpy as np

from livecomp.harmony.lead_sheet.model import (
    CHANGE_CONTEXT_OFFSET,
    CHORD_TYPES_BY_RULES,
    MINOR_MODE,
    ChordTables,
)
from livecomp.harmony.lead_sheet.repetition import build_profile, pool_profiles
from livecomp.harmony.lead_sheet.slots import REPETITION, NoteRole, Slot, SlotNote
from livecomp.harmony.viterbi import CostTrellis, find_optimal_path
from livecomp.inference.mlp import FloatArray
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import is_in_mask

# The prior probability of each exponent on the note probabilities.
CLARITY_PRIORS = {"jazz": {1.0: 0.1, 2.2: 0.9}, "pop": {1.0: 1.0}}
OPENING_TONIC_WEIGHT = {"jazz": 1.0, "pop": 4.0}  # on the major tonic as the first chord
KEY_CHANGE_PROBABILITY = {"jazz": 0.02, "pop": 0.002}  # at each slot
LATER_NOTE_EXPONENT = {"jazz": 0.9, "pop": 0.5}  # the notes of a slot are not independent
REPEATED_NOTE_EXPONENT = {"jazz": 1.0, "pop": 0.0}  # in addition, if it repeats the last note
REPETITION_EXPONENT = {"jazz": 0.6, "pop": 0.0}  # on the evidence of other choruses
OTHER_KEY_WEIGHT = 0.01  # relative to a given key
CHANGE_COST = 0.3  # in nats: a chord is kept unless another is this much more probable
BLOCK_SLOT_COUNT = 1024  # look-ahead is limited to one block, which bounds the memory
_TONICS = np.arange(12)


class ChordEstimator:
    """Stateless inference. A belief has probabilities of shape (variant, tonic, chord)."""

    def __init__(self, rules: str, tables: ChordTables) -> None:
        chord_types, clarity_priors = CHORD_TYPES_BY_RULES[rules], CLARITY_PRIORS[rules]
        clarity_count = len(clarity_priors)
        self._chords = [Chord.from_root(root, name) for name in chord_types for root in range(12)]
        self._key_change_probability = KEY_CHANGE_PROBABILITY[rules]
        chord_indices = np.arange(len(self._chords))
        roots = chord_indices % 12
        self._opening_weights = np.where(chord_indices == 0, OPENING_TONIC_WEIGHT[rules], 1)
        # (tonic, absolute chord): the index of that chord relative to the tonic
        self._relative_indices = chord_indices - roots + (roots - _TONICS[:, None]) % 12
        groups = np.array([2 * chord.root + (chord.third == 3) for chord in self._chords])
        self._shares_root_and_third = (groups[:, None] == groups).astype(float)
        self._is_minor = np.tile(np.arange(len(tables.initial)) == MINOR_MODE, clarity_count)
        initial = np.concatenate([prior * tables.initial for prior in clarity_priors.values()])
        self._initial = np.repeat(initial[:, None], 12, axis=1) / 12
        transitions = np.tile(tables.transitions, (1, clarity_count, 1, 1))
        self._stays = transitions.diagonal(axis1=2, axis2=3)[:, :, None].copy()
        self._changes = transitions * (1 - np.eye(len(self._chords)))
        degrees = np.concatenate([tables.degrees**power for power in clarity_priors], axis=1)
        degrees /= degrees.sum(axis=-1, keepdims=True)
        motions = tables.motions[:, (_TONICS[:, None] - roots) % 12].transpose(0, 3, 1, 2)
        # (context, motion, variant, degree, chord)
        self._likelihoods = degrees.transpose(0, 1, 3, 2)[:, None] * motions[:, :, None]
        later_likelihoods = self._likelihoods[NoteRole.ON_BEAT : CHANGE_CONTEXT_OFFSET]
        later_likelihoods **= LATER_NOTE_EXPONENT[rules]
        later_likelihoods[:, REPETITION] **= REPEATED_NOTE_EXPONENT[rules]
        # (variant, degree, chord): for a note whose context is unknown
        mean_degrees = tables.degrees[[NoteRole.ON_BEAT, CHANGE_CONTEXT_OFFSET]].mean(axis=0)
        log_likelihoods = REPETITION_EXPONENT[rules] * np.log(mean_degrees).transpose(0, 2, 1)
        self._profile_log_likelihoods = np.tile(log_likelihoods, (clarity_count, 1, 1))

    def build_prior(self, key: Key | None) -> FloatArray:
        """Return the belief before the first note, which favors `key`."""
        if key is None:
            return self._initial
        is_key = (self._is_minor == key.is_minor)[:, None] & (key.tonic == _TONICS)
        return _normalize_weights(self._initial * np.where(is_key, 1, OTHER_KEY_WEIGHT)[:, :, None])

    def compute_next_belief(
        self, belief: FloatArray | None, note: SlotNote, prior: FloatArray
    ) -> FloatArray:
        """Return the belief after `note`: one step of the forward algorithm."""
        if belief is None:
            return _normalize_weights(
                prior * self._opening_weights * self._get_likelihoods(note, is_change=True)
            )
        if not note.starts_slot:
            return _normalize_weights(belief * self._get_likelihoods(note))
        changed = belief @ self._changes[note.role] + self._key_change_probability * prior
        kept = belief * self._stays[note.role] * self._get_likelihoods(note)
        return _normalize_weights(kept + changed * self._get_likelihoods(note, is_change=True))

    def apply_repetitions(self, belief: FloatArray, profile: FloatArray) -> FloatArray:
        """Return `belief` given the `profile` of the slots that repeat the current one."""
        degree_weights = profile[(_TONICS[:, None] + _TONICS) % 12]  # (tonic, degree)
        return _normalize_weights(belief * np.exp(degree_weights @ self._profile_log_likelihoods))

    def choose_chord(
        self, belief: FloatArray, bass_pitch: int, previous: Chord | None
    ) -> tuple[Chord, Key]:
        """Return the chord in root position and the key, for a slot that starts on `bass_pitch`."""
        costs = self._compute_chord_costs(belief)
        if previous is not None and is_in_mask(bass_pitch, previous.mask):
            costs[self._chords.index(previous)] -= CHANGE_COST
        return self._chords[costs.argmin()], self._choose_key(belief)

    def estimate_line(self, slots: Sequence[Slot], key: Key | None) -> list[tuple[Chord, Key]]:
        """Return the chord and key of each slot, given the later slots too."""
        costs, keys = [], []
        for belief in self._iter_smoothed_beliefs(slots, self.build_prior(key)):
            costs.append(self._compute_chord_costs(belief))
            keys.append(self._choose_key(belief))
        change_costs = CHANGE_COST * (1 - np.eye(len(self._chords)))
        path = find_optimal_path(CostTrellis(costs, repeat(change_costs, len(costs) - 1)))
        return [(self._chords[index], key) for index, key in zip(path, keys, strict=True)]

    def _iter_smoothed_beliefs(
        self, slots: Sequence[Slot], prior: FloatArray
    ) -> Iterator[FloatArray]:
        """The forward-backward algorithm."""
        belief = None
        for start in range(0, len(slots), BLOCK_SLOT_COUNT):
            block, beliefs = slots[start : start + BLOCK_SLOT_COUNT], []
            repetitions = pool_profiles(np.array([build_profile(slot.notes) for slot in block]))
            for slot, profile in zip(block, repetitions, strict=True):
                for note in slot.notes:
                    belief = self.compute_next_belief(belief, note, prior)
                assert belief is not None
                beliefs.append(belief := self.apply_repetitions(belief, profile))
            backward: FloatArray = np.ones_like(prior)
            for index in reversed(range(len(block))):
                beliefs[index] = _normalize_weights(beliefs[index] * backward)
                backward = self.apply_repetitions(backward, repetitions[index])
                backward = self._propagate_backward(backward, block[index], prior)
            yield from beliefs

    def _propagate_backward(
        self, backward: FloatArray, slot: Slot, prior: FloatArray
    ) -> FloatArray:
        first, *later_notes = slot.notes
        for note in later_notes:
            backward = _normalize_weights(backward * self._get_likelihoods(note))
        changed = backward * self._get_likelihoods(first, is_change=True)
        return _normalize_weights(
            backward * self._get_likelihoods(first) * self._stays[first.role]
            + changed @ self._changes[first.role].transpose(0, 2, 1)
            + self._key_change_probability * (changed * prior).sum()
        )

    def _get_likelihoods(self, note: SlotNote, is_change: bool = False) -> FloatArray:
        table = self._likelihoods[note.role + is_change * CHANGE_CONTEXT_OFFSET, note.motion]
        likelihoods: FloatArray = table.take((note.pitch - _TONICS) % 12, axis=1)
        return likelihoods

    def _compute_chord_costs(self, belief: FloatArray) -> FloatArray:
        """The root and third decide; the chord's own probability selects among its types."""
        probabilities = belief.sum(axis=0)[_TONICS[:, None], self._relative_indices].sum(axis=0)
        costs: FloatArray = -np.log(probabilities * (probabilities @ self._shares_root_and_third))
        return costs / 2

    def _choose_key(self, belief: FloatArray) -> Key:
        by_variant = belief.sum(axis=2)
        by_mode = [by_variant[self._is_minor == is_minor].sum(axis=0) for is_minor in (False, True)]
        is_minor, tonic = divmod(int(np.argmax(by_mode)), 12)
        return Key(tonic, bool(is_minor))


def apply_inversion(chord: Chord, bass_pitch: int) -> Chord:
    """Return a triad in the inversion that `bass_pitch` gives. Seventh chords are unchanged."""
    is_inversion = len(chord.intervals) == 3 and is_in_mask(bass_pitch, chord.mask)
    return chord._replace(bass=bass_pitch % 12) if is_inversion else chord


def _normalize_weights(weights: FloatArray) -> FloatArray:
    normalized: FloatArray = weights / weights.sum()
    return normalized
