"""Moving averages of the input, which give the chord classifier its long-term context.

The bundled classifier was trained with these initial values and rates: retrain it after a change.
"""

import numpy as np

from livecomp.recognition.drum_detection import DRUM_KIT_PITCHES
from livecomp.recognition.onset_grouping import OnsetGroup
from livecomp.recognition.template_matching import is_rootless_dominant, match_chord

# How much a note counts as a bass note: 1 at A2, and half as much for every 9 semitones higher.
BASS_WEIGHT_BY_PITCH = [min(1.5, 2 ** ((45 - pitch) / 9)) for pitch in range(128)]

# One row for each trace: five of all notes, two weighted toward low notes, one of bass changes.
_TIME_CONSTANTS_S = np.array([0.35, 1.2, 4.0, 15.0, 60.0, 0.8, 3.0, 25.0])[:, None]
_GAINS = np.array([0.8, 0.5, 0.25, 0.08, 0.025, 0.8, 0.4, 0.3])[:, None]
_NORMALIZED_TRACES = slice(3, 5)  # the two slowest traces of all notes
_MAX_TRACE_VALUE = 2.0

_MAX_ONSET_INTERVAL_S = 2.0
_LOW_REGISTER_LIMIT = 50  # D3
_ROOTLESS_DECAY = 0.92  # for each chord that is not a rootless dominant
_ROOTLESS_THRESHOLD = 0.2


class ChromaTraces:
    """Exponentially decaying sums of the played pitch classes, with eight time constants."""

    def __init__(self) -> None:
        self._traces = np.zeros((len(_TIME_CONSTANTS_S), 12))
        self.features = self._traces.ravel()  # (trace, pitch class), compressed and flattened

    def add_group(self, group: OnsetGroup, changes_bass: bool, elapsed_s: float) -> None:
        """Add a complete `group`, then apply the decay for the `elapsed_s` since it started."""
        all_notes, low_notes, bass_change = [0.0] * 12, [0.0] * 12, [0.0] * 12
        for pitch in group.pitches:
            all_notes[pitch % 12] = 1.0
            low_notes[pitch % 12] += BASS_WEIGHT_BY_PITCH[pitch]
        if changes_bass:
            bass_change[group.lowest_pitch % 12] = 1.0
        increments = np.array([all_notes] * 5 + [low_notes] * 2 + [bass_change])
        decay = np.exp(-elapsed_s / _TIME_CONSTANTS_S)
        self._traces = (self._traces + _GAINS * increments) * decay
        features = np.sqrt(np.minimum(self._traces, _MAX_TRACE_VALUE))
        slow_traces = features[_NORMALIZED_TRACES]
        slow_traces /= slow_traces.max(axis=1, keepdims=True) + 0.05
        self.features = features.ravel()


class PlayingStyle:
    """Exponential moving averages of the tempo, texture and voicings of the onset groups."""

    def __init__(self) -> None:
        self.mean_onset_interval_s = 0.5
        # Fractions of all groups.
        self.drum_fraction = 0.0
        self.block_chord_fraction = 0.5
        self.low_register_fraction = 0.5
        # Fractions of the groups with three or more pitch classes.
        self.seventh_fraction = 0.3
        self.root_position_fraction = 0.6
        self.rootless_recency = 0.0  # 1 after a rootless dominant, then decaying

    @property
    def uses_rootless_voicings(self) -> bool:
        """Whether one of about the last 20 chords was a rootless dominant."""
        return self.rootless_recency > _ROOTLESS_THRESHOLD

    def add_group(self, group: OnsetGroup, onset_interval_s: float) -> None:
        """Add a complete `group`, which the next group follows after `onset_interval_s`."""
        interval_s = min(onset_interval_s, _MAX_ONSET_INTERVAL_S)
        pitch_class_count = group.mask.bit_count()
        is_drum_kit = DRUM_KIT_PITCHES.issuperset(group.pitches)
        is_block_chord = pitch_class_count > 2
        is_low = group.lowest_pitch < _LOW_REGISTER_LIMIT
        self.mean_onset_interval_s += 0.15 * (interval_s - self.mean_onset_interval_s)
        self.drum_fraction += 0.3 * (is_drum_kit - self.drum_fraction)
        self.block_chord_fraction += 0.15 * (is_block_chord - self.block_chord_fraction)
        self.low_register_fraction += 0.1 * (is_low - self.low_register_fraction)
        if not is_block_chord:
            return
        pitches = sorted(group.pitches)
        chord = match_chord(pitches)
        is_root_position = bool(chord and chord.root == chord.bass)
        self.seventh_fraction += 0.2 * ((pitch_class_count > 3) - self.seventh_fraction)
        self.root_position_fraction += 0.2 * (is_root_position - self.root_position_fraction)
        if is_rootless_dominant(pitches):
            self.rootless_recency = 1.0
        else:
            self.rootless_recency *= _ROOTLESS_DECAY
