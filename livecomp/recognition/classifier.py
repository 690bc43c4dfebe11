"""The chord classifier: an MLP that gives the probability of each chord class on each root.

The MLP runs once for each of the 12 roots, with the chroma features rotated so that this root
comes first. All roots share the weights, so the classifier treats every transposition alike.
"""

from functools import lru_cache

import numpy as np

from livecomp.inference.mlp import FloatArray, Mlp, compute_softmax, run_mlp
from livecomp.recognition.features import CHROMA_FEATURE_COUNT, SCALAR_FEATURE_COUNT
from livecomp.theory.chord import Chord

# The chord type of each output. One more output means "no chord".
CHORD_CLASSES = (
    "", "7", "maj7", "6", "aug", "m", "m7", "m6", "m7b5", "dim", "dim7",
    "sus4", "sus2", "7sus4", "5",
)  # fmt: skip
NO_CHORD_CLASS = len(CHORD_CLASSES)
CHORD_BY_CLASS = [Chord.from_root(0, chord_type) for chord_type in CHORD_CLASSES]  # with the root C
INPUT_SIZE = CHROMA_FEATURE_COUNT * 12 + SCALAR_FEATURE_COUNT
THIRDS = (4, 3, None)  # semitones above the root: major, minor or no third
_MINOR_SEVENTH = 10  # semitones

# For each class, its index in THIRDS; len(THIRDS) for "no chord".
THIRD_INDEX_BY_CLASS = np.array(
    [THIRDS.index(chord.third) for chord in CHORD_BY_CLASS] + [len(THIRDS)]
)
# (class, third index), one-hot: multiplying by it sums class probabilities by third.
CLASS_TO_THIRD = np.eye(len(THIRDS) + 1, dtype=np.float32)[THIRD_INDEX_BY_CLASS]


def _build_rotation_indices(root: int) -> list[int]:
    chroma_indices = [
        feature * 12 + (root + interval) % 12
        for feature in range(CHROMA_FEATURE_COUNT)
        for interval in range(12)
    ]
    return [*chroma_indices, *range(CHROMA_FEATURE_COUNT * 12, INPUT_SIZE)]


# (root, input): the indices that make a feature vector relative to each root.
ROTATION_INDICES = np.array([_build_rotation_indices(root) for root in range(12)])


@lru_cache(maxsize=4096)
def get_chord_class(chord: Chord) -> int:
    """Return the index of the class that is nearest to `chord` and has the same third."""
    intervals = set(chord.intervals)

    def compute_distance(chord_class: int) -> tuple[bool, bool, int]:
        template = CHORD_BY_CLASS[chord_class]
        missing, extra = set(template.intervals) - intervals, intervals - set(template.intervals)
        return template.third != chord.third, _MINOR_SEVENTH in extra, 2 * len(missing) + len(extra)

    return min(range(len(CHORD_CLASSES)), key=compute_distance)


def classify_chord(classifier: Mlp, features: FloatArray) -> FloatArray:
    """Return probabilities of shape (root, class) that sum to 1 over the whole array."""
    return compute_softmax(run_mlp(classifier, features.take(ROTATION_INDICES)))
