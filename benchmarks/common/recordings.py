"""The chord models and labeled recordings that the recognition and prediction benchmarks share."""

from collections.abc import Iterator, Sequence
from random import Random

from livecomp.prediction.models import CHORD_MODELS_KIND, ChordModels
from livecomp.storage.models import get_bundled_model_path, load_model
from livecomp.theory.chord import Chord
from livecomp.training.corpus.piece import Piece
from livecomp.training.listen.labeled_recording import (
    NO_JITTER,
    LabeledRecording,
    TimingJitter,
    render_recording,
)


def load_chord_models() -> ChordModels:
    path = get_bundled_model_path("listener")
    return load_model(path, CHORD_MODELS_KIND, ChordModels.from_arrays)


def render_piano_recordings(
    pieces: Sequence[Piece], jitter: TimingJitter = NO_JITTER
) -> Iterator[LabeledRecording]:
    """Yield the piano part of each piece as timed input events."""
    rng = Random(1)
    for piece in pieces:
        assert piece.piano
        yield render_recording(piece.piano, piece.chords, piece.meter, piece.bpm, jitter, rng)


def get_root_and_third(chord: Chord | None) -> tuple[int, int | None] | None:
    """Return the properties on which two chords must agree to count as the same."""
    return (chord.root, chord.third) if chord else None
