"""Note-level classifiers of generated against human excerpts. An AUC of 0.5 is indistinguishable.

Samples with the same index have the same chords, so they stay in the same fold.
"""

import warnings
from bisect import bisect_right
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from benchmarks.common.melody_sample import MelodySample
from benchmarks.common.melody_statistics import CELL_TICKS, split_excerpts
from livecomp.theory.chord import Chord
from livecomp.theory.tonality import get_chord_quality

FOLD_COUNT = 5
MAX_NGRAM_ORDER = 4
NETWORK_WINDOW_NOTES = 5


def compute_ngram_auc(generated: Sequence[MelodySample], human: Sequence[MelodySample]) -> float:
    """Logistic regression on TF-IDF of n-grams of intervals, and of degrees with chord quality."""
    excerpts, is_human, groups = collect_excerpts(generated, human)
    probabilities = cross_val_predict(
        make_pipeline(TfidfVectorizer(analyzer=list, min_df=2), LogisticRegression()),
        [_list_pitch_ngrams(excerpt) for excerpt in excerpts],
        is_human,
        groups=groups,
        cv=GroupKFold(FOLD_COUNT),
        method="predict_proba",
    )
    return roc_auc_score(is_human, probabilities[:, 1])


def compute_network_auc(generated: Sequence[MelodySample], human: Sequence[MelodySample]) -> float:
    """A small network that slides over the raw notes; an excerpt gets the mean of its outputs.

    It learns its own features, and shares no statistic, table or code with the fitness function.
    """
    excerpts, is_human, groups = collect_excerpts(generated, human)
    windows = [_encode_note_windows(excerpt) for excerpt in excerpts]
    rows = np.repeat(np.arange(len(excerpts)), [len(each) for each in windows])
    network = MLPClassifier((32,), alpha=0.01, batch_size=256, max_iter=4, random_state=0)
    network.set_params(learning_rate_init=0.003)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        probabilities = cross_val_predict(
            network,
            np.vstack(windows),
            is_human[rows],
            groups=groups[rows],
            cv=GroupKFold(FOLD_COUNT),
            method="predict_proba",
        )
    return roc_auc_score(is_human, np.bincount(rows, probabilities[:, 1]) / np.bincount(rows))


def _encode_note_windows(excerpt: MelodySample) -> np.ndarray:
    """Return a row for each NETWORK_WINDOW_NOTES consecutive notes.

    A note is its height above the window's first, its position in two beats, and the chord's pitch
    classes counted from its own.
    """
    pitches = np.array([note.pitch for note in excerpt.notes])
    cells = np.array([round(note.start / CELL_TICKS) for note in excerpt.notes])
    chord_masks = np.array([chord.mask if chord else 0 for chord in get_note_chords(excerpt)])
    chord_tones = chord_masks[:, None] >> (pitches[:, None] + np.arange(12)) % 12 & 1
    indices = sliding_window_view(np.arange(len(pitches)), NETWORK_WINDOW_NOTES)
    heights = np.clip(pitches[indices] - pitches[indices[:, :1]], -12, 12) + 12
    inputs = [np.eye(25)[heights], np.eye(24)[cells[indices] % 24], chord_tones[indices]]
    return np.concatenate(inputs, axis=2, dtype=np.float32).reshape(len(indices), -1)


def collect_excerpts(
    generated: Sequence[MelodySample], human: Sequence[MelodySample]
) -> tuple[list[MelodySample], np.ndarray, np.ndarray]:
    """Return the excerpts of both sets, whether each is human, and the index of its sample."""
    rows = [
        (excerpt, is_human, index)
        for is_human, samples in ((False, generated), (True, human))
        for index, sample in enumerate(samples)
        for excerpt in split_excerpts(sample)
    ]
    excerpts, labels, groups = zip(*rows, strict=True)
    return list(excerpts), np.array(labels), np.array(groups)


def get_note_chords(sample: MelodySample) -> list[Chord | None]:
    starts = [span.start for span in sample.chords]
    return [sample.chords[bisect_right(starts, note.start) - 1].chord for note in sample.notes]


def _list_pitch_ngrams(excerpt: MelodySample) -> list[str]:
    intervals = [f"{after.pitch - before.pitch:+}" for before, after in pairwise(excerpt.notes)]
    degrees = [
        f"{(note.pitch - chord.root) % 12}{get_chord_quality(chord).name}" if chord else "none"
        for note, chord in zip(excerpt.notes, get_note_chords(excerpt), strict=True)
    ]
    return [
        " ".join(tokens[first : first + order])
        for tokens in (intervals, degrees)
        for order in range(1, MAX_NGRAM_ORDER + 1)
        for first in range(len(tokens) - order + 1)
    ]
