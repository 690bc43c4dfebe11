"""Online recognition of the current chord and key from note and pedal events."""

import math

from livecomp.inference.mlp import Mlp
from livecomp.recognition.classifier import classify_chord
from livecomp.recognition.decoder import ChordDecoder, ChordEstimate
from livecomp.recognition.features import ChordFeatureExtractor
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.theory.tonality import KeyTracker
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

STOPPED_BEATS_PER_S = 1.5  # the tempo that is assumed while the transport is stopped
MAX_CHORD_AGE_BEATS = 4.0  # a chord that seems older when recognized is taken to start now


class ChordRecognizer:
    """Recognizes chords as they are played.

    Pass events in chronological order, and call `update_chord` at `next_deadline_s`. In every
    method, `beat` is the position in quarter notes, or None while the transport is stopped.
    """

    def __init__(self, classifier: Mlp, meter: Meter = COMMON_TIME) -> None:
        self._classifier = classifier
        self._extractor = ChordFeatureExtractor(meter)
        self._decoder = ChordDecoder(self._extractor)
        self._key_tracker = KeyTracker()
        self._stopped_since_s: float | None = None
        self._piece_start_s = -math.inf  # earlier chords do not count toward the key
        self.keyboard_state = self._extractor.keyboard_state  # read-only for callers
        self.chord_start_beat = 0.0  # 0 if `chord` was recognized while stopped

    @property
    def next_deadline_s(self) -> float | None:
        """The time at which to call `update_chord`, or None if there is nothing to update."""
        return self._extractor.next_deadline_s

    @property
    def chord(self) -> Chord | None:
        """The last recognized chord. It is kept through silence and while `is_no_chord`."""
        return self._decoder.estimate.chord if self._decoder.estimate else None

    @property
    def chord_start_s(self) -> float:
        """When the first key of `chord` was pressed."""
        estimate = self._decoder.estimate
        return estimate.first_group.start_s if estimate else -math.inf

    @property
    def is_no_chord(self) -> bool:
        """Whether the latest input is not a chord, for example drums, a cluster or a scale."""
        return self._decoder.is_no_chord

    @property
    def estimated_key(self) -> Key:
        return self._key_tracker.key

    def set_meter(self, meter: Meter) -> None:
        self._extractor.set_meter(meter)

    def reset_downbeat(self) -> None:
        """Discard the learned positions of chord changes, because the bar lines have moved."""
        self._extractor.reset_downbeat()

    def start_piece(self, now_s: float) -> None:
        """Estimate the key anew, from the chords that begin at `now_s` or later."""
        self._key_tracker, self._piece_start_s = KeyTracker(), now_s

    def note_on(
        self, now_s: float, beat: float | None, channel: int, pitch: int, velocity: int
    ) -> None:
        """Handle a note-on. A `velocity` of 0 is a note-off."""
        if velocity:
            position = self._update_position(now_s, beat)
            self._extractor.note_on(now_s, position, channel, pitch, velocity)
        else:
            self.note_off(now_s, beat, channel, pitch)

    def note_off(self, now_s: float, beat: float | None, channel: int, pitch: int) -> None:
        self._extractor.note_off(now_s, beat, channel, pitch)
        if pitch in self._decoder.matched_pitches:
            self._extractor.reschedule_after_legato(now_s, pitch)

    def control_change(
        self, now_s: float, beat: float | None, channel: int, number: int, value: int
    ) -> None:
        self._extractor.control_change(now_s, beat, channel, number, value)

    def release_all(self) -> None:
        """Release every key and the pedal. The chord, the key and all statistics are kept."""
        self._extractor.release_all()
        self._decoder.release_all()

    def update_chord(self, now_s: float, beat: float | None) -> None:
        """Classify the input so far, and update the chord, its start and the key."""
        extractor, previous = self._extractor, self._decoder.estimate
        if not extractor.group or extractor.next_deadline_s is None:
            return
        features = extractor.extract_features(now_s, self._update_position(now_s, beat))
        probabilities = classify_chord(self._classifier, features)
        self._decoder.update_estimate(extractor.group, probabilities, now_s)
        estimate = self._decoder.estimate
        if not estimate or estimate is previous:
            return
        self._update_key(previous, estimate)
        if beat is None:
            self.chord_start_beat = 0.0
        else:  # the transport may have jumped since the chord's first note
            start_beat = estimate.first_group.beat
            is_plausible = 0 <= beat - start_beat < MAX_CHORD_AGE_BEATS
            self.chord_start_beat = start_beat if is_plausible else beat

    def _update_position(self, now_s: float, beat: float | None) -> float:
        """Return `beat`, or a free-running position while stopped. A start resets the downbeat."""
        if beat is None:
            if self._stopped_since_s is None:
                self._stopped_since_s = now_s
            return (now_s - self._stopped_since_s) * STOPPED_BEATS_PER_S
        if self._stopped_since_s is not None:
            self._stopped_since_s = None
            self._extractor.reset_downbeat()
        return beat

    def _update_key(self, previous: ChordEstimate | None, estimate: ChordEstimate) -> None:
        if previous and (
            self._piece_start_s <= previous.first_group.start_s < estimate.first_group.start_s
        ):
            beats = estimate.first_group.beat - previous.first_group.beat
            ticks = (
                round(beats * TICKS_PER_QUARTER) if beats > 0 else self._extractor.meter.bar_ticks
            )
            self._key_tracker.commit_chord(previous.chord, ticks)
        self._key_tracker.preview_chord(estimate.chord)
