"""The chord classifier's data set: POP909's piano parts, original and augmented, and synthetic
parts over the chords of every style."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.recognition.classifier import NO_CHORD_CLASS, get_chord_class
from livecomp.recognition.features import ChordFeatureExtractor
from livecomp.theory.chord import Chord, ChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.piece import Piece
from livecomp.training.listen import comping
from livecomp.training.listen.labeled_recording import (
    NO_JITTER,
    LabeledRecording,
    TimingJitter,
    render_recording,
    replay_recording,
)

CLASSES_PER_ROOT = NO_CHORD_CLASS + 1
_EXCERPT_BARS = 24

_ORIGINAL_WEIGHT = 2.5  # relative to 1 for augmented and synthetic recordings
_ATONAL_WEIGHT = 0.6
_ATONAL_PROBABILITY = 0.7  # per piece
_DURATION_OFFSET_S = 0.03  # added to each example's weight: a brief error still changes the chord
_MAX_DURATION_S = 2.0
_LABEL_DELAY_RANGE_S = (0.05, 0.3)

_NON_CHORD_TICKS = 24 * TICKS_PER_QUARTER
_MAX_SYNTHETIC_BPM = 200
# An entry that is repeated is drawn more often.
_PEDAL_CHOICES = ("none", *comping.PEDAL_STYLES)
_ATONAL_TEXTURES = ("block", "block", "inversions", "two hands", "arpeggio", "stride")
_JAZZ_TEXTURES = (*comping.TEXTURES, "rootless", "rootless", "rootless", "shells")
_OTHER_TEXTURES = tuple(name for name in comping.TEXTURES if name not in ("rootless", "walking"))


class ChordDataset(NamedTuple):
    """One example for each time at which the recognizer would classify."""

    features: NDArray[np.float16]  # (example, INPUT_SIZE)
    labels: NDArray[np.int64]  # root * CLASSES_PER_ROOT + chord class
    weights: NDArray[np.float64]  # the recording's weight times the seconds to the next example


def generate_recordings(
    pieces: Iterable[Piece], random: Random
) -> Iterator[tuple[LabeledRecording, float]]:
    """Yield training recordings, each with its sampling weight."""
    for piece in pieces:
        if piece.piano:
            original = render_recording(piece.piano, piece.chords, piece.meter, piece.bpm)
            yield _perturb_beat_position(original, random), _ORIGINAL_WEIGHT
            yield _record_augmented_part(piece.piano, piece, random), 1.0
        synthetic_count = random.randrange(2) if piece.piano else 3
        for _ in range(synthetic_count):
            yield _record_synthetic_part(piece, random), 1.0
        if random.random() < _ATONAL_PROBABILITY:
            yield _record_atonal_part(random), _ATONAL_WEIGHT


def build_dataset(weighted_recordings: Iterable[tuple[LabeledRecording, float]]) -> ChordDataset:
    parts = (_extract_examples(recording, weight) for recording, weight in weighted_recordings)
    columns = zip(*filter(None, parts), strict=True)
    return ChordDataset(*map(np.concatenate, columns))


def sample_excerpt(piece: Piece, random: Random) -> tuple[list[ChordSpan], list[Note]]:
    """Return the chords and melody of up to 24 consecutive bars, shifted to start at tick 0."""
    origin = random.randint(0, max(piece.bar_count - _EXCERPT_BARS, 0)) * piece.meter.bar_ticks
    length = _EXCERPT_BARS * piece.meter.bar_ticks
    chords = []
    for span in piece.chords:
        start, end = max(span.start - origin, 0), min(span.end - origin, length)
        if start < end:
            chords.append(ChordSpan(start, end - start, span.chord))
    melody = [
        note._replace(start=note.start - origin)
        for note in piece.melody
        if origin <= note.start < origin + length
    ]
    return chords, melody


def _record_augmented_part(part: Part, piece: Piece, random: Random) -> LabeledRecording:
    """Change the tempo and add jitter; sometimes remove the pedal or add the melody."""
    if random.random() < 0.25:
        part = part._replace(controls=part.controls[: random.choice((0, 0, 2))])
    if random.random() < 0.25:
        part = part._replace(notes=part.notes + piece.melody)
    bpm = piece.bpm * random.uniform(0.8, 1.3)
    jitter = _sample_jitter(random)
    recording = render_recording(part, piece.chords, piece.meter, bpm, jitter, random)
    return _perturb_beat_position(recording, random)


def _record_synthetic_part(piece: Piece, random: Random) -> LabeledRecording:
    """Generate a keyboard part in a random texture over an excerpt of `piece`."""
    chords, melody = sample_excerpt(piece, random)
    texture = random.choice(_JAZZ_TEXTURES if piece.style in ("jazz", "blues") else _OTHER_TEXTURES)
    if texture == "power":
        chords = [
            span._replace(chord=span.chord and Chord.from_root(span.chord.root, "5"))
            for span in chords
        ]
    pedal_style = random.choice(_PEDAL_CHOICES)
    right_hand = melody if random.random() < 0.4 else ()
    part = comping.generate_comping(chords, texture, random, pedal_style, right_hand)
    jitter = _sample_jitter(random) if random.random() < 0.6 else NO_JITTER
    bpm = min(piece.bpm, _MAX_SYNTHETIC_BPM) * random.uniform(0.7, 1.2)
    recording = render_recording(part, chords, piece.meter, bpm, jitter, random)
    return _perturb_beat_position(recording, random)


def _record_atonal_part(random: Random) -> LabeledRecording:
    """Generate random chords in no key, followed by input that is labeled as no chord."""
    chords = comping.generate_random_chords(random, random.choice((0, 1, 4, 16, 32)))
    texture = random.choice(_ATONAL_TEXTURES)
    part = comping.generate_comping(chords, texture, random, random.choice(_PEDAL_CHOICES))
    non_chord_span = ChordSpan(chords[-1].end if chords else 0, _NON_CHORD_TICKS, None)
    generate_notes = random.choice(
        (comping.generate_drums, comping.generate_clusters, comping.generate_single_notes)
    )
    non_chord_notes = generate_notes(random, non_chord_span.start, non_chord_span.end)
    part = part._replace(notes=(*part.notes, *non_chord_notes))
    jitter = _sample_jitter(random) if random.random() < 0.5 else NO_JITTER
    bpm = random.uniform(60, 160)
    return render_recording(part, [*chords, non_chord_span], COMMON_TIME, bpm, jitter, random)


def _sample_jitter(random: Random) -> TimingJitter:
    return TimingJitter(
        drift_s=random.uniform(0, 0.03),
        scatter_s=random.uniform(0, 0.01),
        roll_s=random.choice((0, 0, random.uniform(0.005, 0.04))),
        overlap_s=random.choice((-0.03, 0, 0.04, 0.08)),
    )


def _perturb_beat_position(recording: LabeledRecording, random: Random) -> LabeledRecording:
    """Report an unrelated tempo (12%), half or double tempo (8%) or shifted bar lines (40%)."""
    sample = random.random()
    if sample < 0.12:
        return recording._replace(beats_per_s=random.uniform(1.2, 2.4))
    if sample < 0.2:
        return recording._replace(beats_per_s=recording.beats_per_s * random.choice((0.5, 2)))
    if sample < 0.6:
        return recording._replace(first_beat=random.choice((1, 2, 3, random.uniform(0, 4))))
    return recording


def _extract_examples(recording: LabeledRecording, weight: float) -> ChordDataset | None:
    extractor = ChordFeatureExtractor(recording.meter)
    feature_rows, times_s = [], []
    for now_s in replay_recording(recording, extractor):
        feature_rows.append(extractor.extract_features(now_s, recording.get_beat(now_s)))
        times_s.append(now_s)
    if not feature_rows:
        return None
    durations_s = np.minimum(np.diff(times_s, append=times_s[-1]), _MAX_DURATION_S)
    # An example takes the label of a slightly later time, because notes may precede their chord.
    label_times_s = np.array(times_s) + np.clip(durations_s / 2, *_LABEL_DELAY_RANGE_S)
    label_starts_s = [label.start_s for label in recording.labels]
    label_indices = [bisect_right(label_starts_s, time_s) - 1 for time_s in label_times_s]
    labels = np.array([_encode_label(label.chord) for label in recording.labels])
    return ChordDataset(
        features=np.array(feature_rows, np.float16),
        labels=labels[label_indices],
        weights=weight * (durations_s + _DURATION_OFFSET_S),
    )


def _encode_label(chord: Chord | None) -> int:
    return chord.root * CLASSES_PER_ROOT + get_chord_class(chord) if chord else NO_CHORD_CLASS
