"""Training of the chord predictor's five networks, each on the outputs of the earlier ones."""

import warnings
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from livecomp.inference.mlp import FloatArray, Mlp, compute_softmax, predict_probabilities, run_mlp
from livecomp.prediction.features import (
    OUTCOME_COUNT,
    TRANSITION_COUNT,
    HistoryFeatures,
    build_corpus_features,
    get_transition_index,
)
from livecomp.prediction.history import ChordChange, ChordHistory
from livecomp.prediction.models import ChordModels
from livecomp.prediction.predictor import PredictionContext
from livecomp.theory.chord import ChordSpan
from livecomp.theory.key import Key
from livecomp.theory.tonality import KeyTracker
from livecomp.timing.meter import Meter
from livecomp.training.corpus.piece import Piece

_POP_FRACTION = 0.4  # POP909 has three times as many chord changes as the other sets together
_OPENING_CHANGES = 16  # never downsampled, because every performance starts with a short history
_LOOP_PROBABILITY = 0.8  # that a piece also supplies a loop of a few bars, as in practice sessions
_MAX_FUTURE_CHANGES = 64
_PRECEDENTS_PER_CHANGE = 8  # on average
_MIN_CANDIDATE_PRIOR = 0.004
_RARE_CANDIDATE_PROBABILITY = 0.05
_PREDICTION_BARS = 12
_ROW_BUDGET = 2.5e6  # rows processed by one fit, summed over its 4 to 12 epochs

_LabeledRows = tuple[FloatArray, ArrayLike]  # features (row, input) and labels (row,)


class PredictionExample(NamedTuple):
    """The state just after a chord change, with the changes that follow it."""

    history: ChordHistory
    key: Key
    future: list[ChordChange]


def train_predictor(pieces: Sequence[Piece], classifier: Mlp) -> ChordModels:
    """Train the five prediction networks, and return them together with `classifier`."""
    rng = np.random.default_rng(0)
    corpus_prior = _train_corpus_prior(pieces)
    precedent = _train_precedent_network(pieces, rng)
    next_chord, timing = _train_next_change_networks(pieces, corpus_prior, precedent, rng)
    models = ChordModels(classifier, corpus_prior, precedent, next_chord, timing, calibration=())
    return models._replace(calibration=_train_calibration_network(pieces, models, rng))


def _train_corpus_prior(pieces: Sequence[Piece]) -> Mlp:
    """Learn the distribution of the next transition, given the recent chords and the key."""
    dataset: list[_LabeledRows] = []
    for history, key, future in _sample_examples(pieces, fraction=1.0, pop_fraction=0.7):
        features = build_corpus_features(history.changes, key, history.bar_ticks)
        transition = get_transition_index(history.changes[-1], future[0].root_quality_id)
        dataset.append((features, transition))
    return _fit_mlp(dataset, hidden_size=64, output_size=TRANSITION_COUNT, l2_penalty=0.03)


def _train_precedent_network(pieces: Sequence[Piece], rng: np.random.Generator) -> Mlp:
    """Learn whether an earlier change of the same performance is the next one to recur."""
    dataset: list[_LabeledRows] = []
    for history, _, future in _sample_examples(pieces, fraction=0.7):
        features = HistoryFeatures(history)
        chord_ids = features.root_quality_ids
        is_sampled = rng.random(len(chord_ids)) < _PRECEDENTS_PER_CHANGE / len(chord_ids)
        recurs = chord_ids[is_sampled] == future[0].root_quality_id
        dataset.append((features.build_precedent_features()[is_sampled], recurs))
    return _fit_mlp(dataset, hidden_size=24)


def _train_next_change_networks(
    pieces: Sequence[Piece], corpus_prior: Mlp, precedent: Mlp, rng: np.random.Generator
) -> tuple[Mlp, Mlp]:
    """Return the networks that predict the chord of the next change, and its beat."""
    chord_dataset: list[_LabeledRows] = []
    timing_dataset: list[_LabeledRows] = []
    for history, key, future in _sample_examples(pieces, fraction=0.6):
        features, next_change = HistoryFeatures(history), future[0]
        corpus_features = build_corpus_features(history.changes, key, history.bar_ticks)
        prior = compute_softmax(run_mlp(corpus_prior, corpus_features))
        precedent_weights = predict_probabilities(precedent, features.build_precedent_features())

        candidates = np.flatnonzero(
            (prior > _MIN_CANDIDATE_PRIOR)
            | (features.time_fractions > 0)
            | (rng.random(TRANSITION_COUNT) < _RARE_CANDIDATE_PROBABILITY)
        )
        chord_rows = features.build_next_chord_features(prior, precedent_weights)[candidates]
        transition = get_transition_index(features.current_change, next_change.root_quality_id)
        chord_dataset.append((chord_rows, candidates == transition))

        tolerance_ticks = history.beat_ticks // 2
        end_ticks = features.get_candidate_end_ticks()
        end_ticks = end_ticks[end_ticks <= next_change.start + tolerance_ticks]
        timing_rows = features.build_timing_features(precedent_weights)[: len(end_ticks)]
        timing_dataset.append((timing_rows, end_ticks > next_change.start - tolerance_ticks))
    return _fit_mlp(chord_dataset, hidden_size=24), _fit_mlp(timing_dataset, hidden_size=32)


def _train_calibration_network(
    pieces: Sequence[Piece], models: ChordModels, rng: np.random.Generator
) -> Mlp:
    """Learn the probability that each candidate of a prediction is correct."""
    examples = _sample_examples(pieces, fraction=0.35)
    dataset = list(filter(None, (_label_predictions(models, example, rng) for example in examples)))
    return _fit_mlp(dataset, hidden_size=32, output_size=OUTCOME_COUNT)


def _label_predictions(
    models: ChordModels, example: PredictionExample, rng: np.random.Generator
) -> _LabeledRows | None:
    """Predict from a random beat of the current chord. Return None if no change is predicted.

    A label is the index of the correct candidate, or the number of candidates if none is correct.
    """
    history, key, future = example
    changes = [history.changes[-1], *future]
    starts = [change.start for change in changes]
    beat_count = (starts[1] - starts[0]) // history.beat_ticks
    now_tick = starts[0] + history.beat_ticks * int(rng.integers(beat_count) + 1)
    end_tick = min(now_tick + _PREDICTION_BARS * history.bar_ticks, starts[-1] + 1)
    predictions = PredictionContext(models, history, key).predict_changes(now_tick, end_tick)
    if not predictions:
        return None
    labels = []
    for candidates in predictions.candidates:
        actual_id = changes[bisect_right(starts, candidates[0].start) - 1].root_third_id
        candidate_ids = [candidate.root_third_id for candidate in candidates]
        labels.append([*candidate_ids, actual_id].index(actual_id))
    # The sampling probability falls with the distance into the future.
    is_sampled = rng.random(len(labels)) < 2 / np.arange(1, len(labels) + 1) ** 0.8
    return predictions.calibration_features[is_sampled], np.array(labels)[is_sampled]


def _fit_mlp(
    dataset: Sequence[_LabeledRows],
    hidden_size: int,
    output_size: int = 1,
    l2_penalty: float = 1e-3,
) -> Mlp:
    """Fit a classifier with one hidden layer. An `output_size` of 1 means binary labels."""
    features = np.vstack([rows for rows, _ in dataset])
    labels = np.hstack([row_labels for _, row_labels in dataset]).astype(int)
    if output_size > 1:  # scikit-learn creates an output only for a class that occurs
        features = np.vstack((features, features[:output_size]))
        labels = np.hstack((labels, range(output_size)))
    classifier = MLPClassifier(
        (hidden_size,),
        alpha=l2_penalty,
        batch_size=256,
        learning_rate_init=3e-3,
        random_state=0,
        max_iter=int(np.clip(_ROW_BUDGET / len(features), 4, 12)),
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        classifier.fit(features, labels)
    return list(zip(classifier.coefs_, classifier.intercepts_, strict=True))


def _sample_examples(
    pieces: Sequence[Piece], fraction: float, pop_fraction: float = _POP_FRACTION
) -> Iterator[PredictionExample]:
    """Yield `fraction` of all examples, with POP909's downsampled further by `pop_fraction`."""
    rng = np.random.default_rng(0)
    for piece in pieces:
        for example in _iter_examples(piece.chords, piece.meter):
            is_downsampled = piece.piano and len(example.history.changes) >= _OPENING_CHANGES
            if rng.random() < fraction * (pop_fraction if is_downsampled else 1):
                yield example
        if rng.random() < _LOOP_PROBABILITY:
            loop_examples = _iter_examples(_sample_loop(piece, rng), piece.meter)
            yield from (example for example in loop_examples if rng.random() < fraction)


def _iter_examples(chords: Sequence[ChordSpan], meter: Meter) -> Iterator[PredictionExample]:
    """Yield an example for each chord that a different one follows after at least a beat.

    The examples share one ChordHistory, which changes when the iterator advances.
    """
    chords_and_spans = [(span.chord, span) for span in chords if span.chord]
    changes = [ChordChange.from_chord(chord, span.start) for chord, span in chords_and_spans]
    history, key_tracker = ChordHistory(meter), KeyTracker()
    for index, (chord, span) in enumerate(chords_and_spans[:-1]):
        history.add_chord(chord, span.start)
        key_tracker.preview_chord(chord)
        future = changes[index + 1 : index + 1 + _MAX_FUTURE_CHANGES]
        if (
            future[0].root_quality_id != changes[index].root_quality_id
            and future[0].start >= history.chord_start_tick + history.beat_ticks
        ):
            yield PredictionExample(history, key_tracker.key, future)
        key_tracker.commit_chord(chord, span.length)


def _sample_loop(piece: Piece, rng: np.random.Generator) -> list[ChordSpan]:
    """Return the chords of 2 to 12 consecutive bars, repeated 2 to 5 times."""
    bar_count = int(rng.choice((2, 4, 4, 4, 8, 8, 12)))
    length = bar_count * piece.meter.bar_ticks
    start = int(rng.integers(max(piece.bar_count - bar_count, 1))) * piece.meter.bar_ticks
    spans = [span for span in piece.chords if start < span.end and span.start < start + length]
    return [
        span._replace(start=max(span.start - start, 0) + iteration * length)
        for iteration in range(rng.integers(2, 6))
        for span in spans
    ]
