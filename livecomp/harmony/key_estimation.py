"""Key estimation from a bass line, with a hidden Markov model over (home key, local key).

The local key determines the probability of each bass interval, and the home key that of each
modulation. A locked key fixes the home key only, so the music may still modulate.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from livecomp.harmony.figures import KEYS, get_key_index
from livecomp.harmony.metric_position import BassNote, MetricAccent
from livecomp.inference.mlp import FloatArray
from livecomp.theory.key import Key

NO_PREVIOUS_DEGREE = 12  # the "previous degree" of the first note
NEW_PIECE_PROBABILITY = 0.002  # at each note; a new piece may have any home key
OTHER_HOME_KEY_WEIGHT = 0.01  # relative to the key given to `build_initial_belief`
_KEY_INDICES = np.arange(len(KEYS))
_TONICS, _MODES = _KEY_INDICES % 12, _KEY_INDICES // 12
# (pitch class, key): the index of the key after transposing that pitch class to C.
RELATIVE_KEY_INDEX = (_TONICS - np.arange(12)[:, None]) % 12 + 12 * _MODES


class KeyTables(NamedTuple):
    """Probabilities. Degrees are semitones above the tonic; keys are relative to the home tonic."""

    degree_transitions: FloatArray  # (mode, is off the beat, previous degree, degree)
    modulations: FloatArray  # (home mode, previous key, key)
    initial_keys: FloatArray  # (home mode, key)
    final_degrees: FloatArray  # (mode, degree of the last note)


class BassKeyEstimator:
    """Stateless inference in the model. A belief has probabilities of shape (home, local key)."""

    def __init__(self, tables: KeyTables) -> None:
        degrees = (np.arange(12)[:, None] - _TONICS) % 12  # (pitch class, key)
        previous_degrees = np.vstack([degrees, np.full(len(KEYS), NO_PREVIOUS_DEGREE)])
        # (is off the beat, previous pitch class, pitch class, local key)
        self._likelihoods = np.stack(
            [
                tables.degree_transitions[
                    _MODES, off_beat, previous_degrees[:, None], degrees[None]
                ]
                for off_beat in (0, 1)
            ]
        )
        relative_keys = RELATIVE_KEY_INDEX[_TONICS]  # (home key, local key)
        # (home key, previous local key, local key)
        self._modulations = tables.modulations[
            _MODES[:, None, None], relative_keys[:, :, None], relative_keys[:, None]
        ]
        self._initial_keys = tables.initial_keys[_MODES[:, None], relative_keys]
        self._final_likelihoods = tables.final_degrees[_MODES, degrees]  # (pitch class, local key)

    def build_initial_belief(self, key: Key) -> FloatArray:
        """Return a belief that favors the home key `key`, for a line that continues other music."""
        weights = np.where(get_key_index(key) == _KEY_INDICES, 1, OTHER_HOME_KEY_WEIGHT)
        belief = self._initial_keys * weights[:, None]
        return belief / belief.sum()

    def compute_next_belief(
        self,
        belief: FloatArray | None,
        previous: BassNote | None,
        note: BassNote,
        locked_key: Key | None,
    ) -> FloatArray:
        """Return the belief after `note`: one step of the forward algorithm."""
        return self.observe_note(self.predict_belief(belief), previous, note, locked_key)

    def predict_belief(self, belief: FloatArray | None) -> FloatArray:
        """Return the prior for the note after `belief`, or for a first note if it is None."""
        if belief is None:
            return self._initial_keys
        propagated = (belief[:, None] @ self._modulations)[:, 0]
        return propagated + NEW_PIECE_PROBABILITY / len(KEYS) * self._initial_keys

    def observe_note(
        self, prior: FloatArray, previous: BassNote | None, note: BassNote, locked_key: Key | None
    ) -> FloatArray:
        """Return the belief after `note`, given the result of `predict_belief`."""
        posterior = prior * self._get_likelihoods(previous, note)
        if locked_key is not None:
            posterior[get_key_index(locked_key) != _KEY_INDICES] = 0
        return posterior / posterior.sum()

    def estimate_line_keys(
        self, notes: Sequence[BassNote], locked_key: Key | None, look_ahead: bool
    ) -> FloatArray:
        """Return probabilities of shape (note, home or local, key).

        With `look_ahead`, they also depend on the later notes (the forward-backward algorithm).
        """
        beliefs = np.empty((len(notes), len(KEYS), len(KEYS)), np.float32)
        belief = previous = None
        for index, note in enumerate(notes):
            beliefs[index] = belief = self.compute_next_belief(belief, previous, note, locked_key)
            previous = note
        if look_ahead:
            backward = self._initial_keys**0.5 * self._final_likelihoods[notes[-1].pitch % 12]
            for index in reversed(range(len(notes))):
                beliefs[index] *= backward / (beliefs[index] * backward).sum()
                backward = backward * self._get_likelihoods(notes[index - 1], notes[index])
                restart = NEW_PIECE_PROBABILITY / len(KEYS) * (backward * self._initial_keys).sum()
                backward = (self._modulations @ backward[:, :, None])[:, :, 0] + restart
                backward /= backward.max()
        return compute_key_marginals(beliefs)

    def _get_likelihoods(self, previous: BassNote | None, note: BassNote) -> FloatArray:
        off_beat = int(note.accent == MetricAccent.OFF_BEAT)
        previous_index = previous.pitch % 12 if previous else NO_PREVIOUS_DEGREE
        return self._likelihoods[off_beat, previous_index, note.pitch % 12]


def compute_key_marginals(beliefs: FloatArray) -> FloatArray:
    """Reduce ([note,] home key, local key) to ([note,] 2, key): home, then local marginal."""
    return np.array([beliefs.sum(axis=-1), beliefs.sum(axis=-2)]).swapaxes(0, -2)
