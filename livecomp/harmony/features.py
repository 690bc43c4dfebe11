"""The inputs of the chord networks. All pitches are relative to the bass note being harmonized.

The online network sees the note and a summary of the earlier notes. The look-ahead network also
sees a second summary, computed by reading the line backward from its end. The layout and the
constants here are part of the trained model: retrain it after changing them.
"""

from bisect import bisect
from collections import deque
from collections.abc import Sequence

import numpy as np

from livecomp.harmony.figures import KEYS
from livecomp.harmony.key_estimation import RELATIVE_KEY_INDEX
from livecomp.harmony.metric_position import BassNote, MetricAccent
from livecomp.inference.mlp import FloatArray

_RECENT_NOTE_COUNT = 3
_RECENT_BEAT_COUNT = 4  # of the notes that are on a beat
_DURATION_BIN_EDGES = (0.35, 0.75, 1.25, 1.75, 2.5)  # beats
_CHROMA_DECAYS = np.array([[0.75], [0.93], [0.98]])  # per note: two of recency, one of frequency
_FIRST_NOTE_DECAY = 0.99  # per note
_MEAN_PITCH_WINDOW = 16  # notes
_ENCODED_COUNTS = 4

# The layout of a context vector. Each comment describes the block that starts at that offset.
_INTERVAL_OFFSET = 0  # the interval to the adjacent note, one-hot from -12 to 12
_FIRST_NOTE_OFFSET = _INTERVAL_OFFSET + 25  # the pitch class of the first note
_COUNT_OFFSET = _FIRST_NOTE_OFFSET + 12  # the number of notes so far, one-hot
_REGISTER_OFFSET = _COUNT_OFFSET + _ENCODED_COUNTS  # the distance from the mean pitch
_CHROMA_OFFSET = _REGISTER_OFFSET + 1  # the decaying chroma vectors
_RECENT_NOTES_OFFSET = _CHROMA_OFFSET + 12 * len(_CHROMA_DECAYS)  # pitch classes and duration bins
_RECENT_NOTE_SIZE = 12 + len(_DURATION_BIN_EDGES) + 1
# The vector ends with the pitch classes of the recent on-beat notes, the nearest last.
_CONTEXT_SIZE = (
    _RECENT_NOTES_OFFSET + _RECENT_NOTE_COUNT * _RECENT_NOTE_SIZE + _RECENT_BEAT_COUNT * 12
)

_KEY_OFFSET = 2 * len(MetricAccent)  # in the features of the note itself
_NOTE_SIZE = _KEY_OFFSET + 2 * len(KEYS)
ONLINE_INPUT_SIZE = _NOTE_SIZE + _CONTEXT_SIZE
LOOK_AHEAD_INPUT_SIZE = _NOTE_SIZE + 2 * _CONTEXT_SIZE

# Row p reorders an array of pitch classes, or of keys, to be relative to the pitch class p.
_PITCH_CLASS_ROTATIONS = (np.arange(12)[:, None] + np.arange(12)) % 12
_KEY_ROTATIONS = np.argsort(RELATIVE_KEY_INDEX, axis=1)


class BassContextFeatures:
    """A fixed-size running summary of the bass notes on one side of the current note."""

    def __init__(self) -> None:
        self._recent_notes: deque[BassNote] = deque(maxlen=_RECENT_NOTE_COUNT)  # nearest first
        self._on_beat_pitches: deque[int] = deque(maxlen=_RECENT_BEAT_COUNT)  # nearest first
        self._chromas = np.zeros((len(_CHROMA_DECAYS), 12))
        self._note_count = 0
        self._first_pitch = 0
        self._mean_pitch = 0.0

    def extract_features(self, note: BassNote) -> FloatArray:
        """Return the context vector for `note`, which has not been added yet."""
        features = np.zeros(_CONTEXT_SIZE, np.float32)
        count, pitch = self._note_count, note.pitch
        if count < _ENCODED_COUNTS:
            features[_COUNT_OFFSET + count] = 1
        if not count:
            return features
        interval = self._recent_notes[0].pitch - pitch
        if abs(interval) > 12:
            interval %= 12 if interval > 0 else -12
        features[_INTERVAL_OFFSET + 12 + interval] = 1
        features[_FIRST_NOTE_OFFSET + (self._first_pitch - pitch) % 12] = _FIRST_NOTE_DECAY**count
        features[_REGISTER_OFFSET] = min(max((pitch - self._mean_pitch) / 8, -1.5), 1.5)
        chromas = self._chromas[:, _PITCH_CLASS_ROTATIONS[pitch % 12]]
        features[_CHROMA_OFFSET:_RECENT_NOTES_OFFSET] = chromas.ravel()
        offset, beat = _RECENT_NOTES_OFFSET, note.beat
        for recent in self._recent_notes:
            features[offset + (recent.pitch - pitch) % 12] = 1
            features[offset + 12 + bisect(_DURATION_BIN_EDGES, abs(beat - recent.beat))] = 1
            offset, beat = offset + _RECENT_NOTE_SIZE, recent.beat
        for index, on_beat_pitch in enumerate(self._on_beat_pitches):
            features[_CONTEXT_SIZE - 12 * (index + 1) + (on_beat_pitch - pitch) % 12] = 1
        return features

    def add_note(self, note: BassNote) -> None:
        if not self._note_count:
            self._first_pitch = note.pitch
        self._note_count += 1
        window = min(self._note_count, _MEAN_PITCH_WINDOW)
        self._mean_pitch += (note.pitch - self._mean_pitch) / window
        pitch_class = note.pitch % 12
        self._chromas *= _CHROMA_DECAYS
        self._chromas[:2, pitch_class] = 1
        self._chromas[2, pitch_class] += 0.1 * (1 - self._chromas[2, pitch_class] / 2)
        self._recent_notes.appendleft(note)
        if note.accent != MetricAccent.OFF_BEAT:
            self._on_beat_pitches.appendleft(note.pitch)


def build_note_features(note: BassNote, key_marginals: FloatArray) -> FloatArray:
    """Return the one-hot accent of `note`, then `key_marginals` (2, key) relative to its pitch."""
    features = np.zeros(_NOTE_SIZE, np.float32)
    features[note.accent + len(MetricAccent) * note.is_triple_meter] = 1
    features[_KEY_OFFSET:] = 2 * np.sqrt(key_marginals[:, _KEY_ROTATIONS[note.pitch % 12]]).ravel()
    return features


def _build_context_features(notes: Sequence[BassNote]) -> FloatArray:
    context, features = BassContextFeatures(), np.empty((len(notes), _CONTEXT_SIZE), np.float32)
    for index, note in enumerate(notes):
        features[index] = context.extract_features(note)
        context.add_note(note)
    return features


def build_line_features(
    notes: Sequence[BassNote], key_marginals: FloatArray, look_ahead: bool
) -> FloatArray:
    """Return the network input for each note. `key_marginals` has the shape (note, 2, key)."""
    pairs = zip(notes, key_marginals, strict=True)
    blocks = [
        np.array([build_note_features(note, marginals) for note, marginals in pairs]),
        _build_context_features(notes),
    ]
    if look_ahead:
        blocks.append(_build_context_features(notes[::-1])[::-1])
    return np.hstack(blocks)
