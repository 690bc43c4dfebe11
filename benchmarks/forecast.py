"""The accuracy and calibration of chord prediction."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click

from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.pieces import load_pieces
from benchmarks.common.recordings import get_root_and_third, load_chord_models
from livecomp.prediction.history import ChordChange
from livecomp.prediction.models import ChordModels
from livecomp.prediction.predictor import ChordPredictor
from livecomp.theory.chord import Chord
from livecomp.theory.tonality import KeyTracker
from livecomp.training.corpus.piece import Piece

# Group name: corpus styles, and target accuracy.
STYLE_GROUPS = {
    "pop": (("pop",), 0.64),
    "jazz": (("jazz", "blues"), 0.71),
    "standards": (("ballad", "folk"), 0.45),
}
MAX_BASELINE_CONTEXT = 8  # chords
HORIZON_BARS = 8
CONFIDENCE_BIN_COUNT = 5


class PredictionOutcome(NamedTuple):
    """The confidence of one predicted chord, and whether its root and third were correct."""

    confidence: float
    is_correct: bool


def get_chord_id(chord: Chord) -> int:
    """Return a number that identifies the root and quality of `chord`."""
    return ChordChange.from_chord(chord, 0).root_quality_id


def predict_baseline(history: Sequence[int]) -> int | None:
    """Return the most frequent successor of the longest repeated suffix; the latest wins a tie."""
    indices: Sequence[int] = range(1, len(history))
    prediction = None
    for length in range(1, MAX_BASELINE_CONTEXT + 1):
        indices = [i for i in indices if i >= length and history[i - length] == history[-length]]
        if not indices:
            break
        prediction = Counter(history[index] for index in reversed(indices)).most_common(1)[0][0]
    return prediction


def evaluate_piece(
    models: ChordModels, piece: Piece
) -> tuple[Counter[str], list[PredictionOutcome]]:
    """Predict at the start of each chord that is followed by another root or quality.

    Return counts for the next chord, and the outcome of each prediction within HORIZON_BARS.
    """
    predictor, key_tracker = ChordPredictor(models, piece.meter), KeyTracker()
    spans = [span for span in piece.chords if span.chord]
    starts, horizon_ticks = [span.start for span in spans], HORIZON_BARS * piece.meter.bar_ticks
    history: list[int] = []
    counts: Counter[str] = Counter()
    outcomes = []
    for span, next_span in pairwise(spans):
        assert span.chord and next_span.chord
        key_tracker.preview_chord(span.chord)
        predictor.add_chord(span.chord, span.start, key_tracker.key)
        key_tracker.commit_chord(span.chord, span.length)
        chord_id, next_chord_id = get_chord_id(span.chord), get_chord_id(next_span.chord)
        if history[-1:] != [chord_id]:
            history.append(chord_id)
        if next_chord_id == chord_id:
            continue
        # The first element is the current chord.
        predictions = predictor.predict_chords(span.start, span.start + 2 * horizon_ticks)[1:]
        counts["changes"] += 1
        counts["baseline"] += predict_baseline(history) == next_chord_id
        if predictions:
            is_correct = get_chord_id(predictions[0].chord) == next_chord_id
            counts["correct"] += is_correct
            counts["exact"] += is_correct and predictions[0].chord.mask == next_span.chord.mask
            counts["on time"] += predictions[0].start == next_span.start
        for prediction in predictions:
            if prediction.start < min(span.start + horizon_ticks, spans[-1].end):
                actual = spans[bisect_right(starts, prediction.start) - 1].chord
                is_correct = get_root_and_third(actual) == get_root_and_third(prediction.chord)
                outcomes.append(PredictionOutcome(prediction.confidence, is_correct))
    return counts, outcomes


def report_calibration(outcomes: Sequence[PredictionOutcome]) -> None:
    bins: list[list[PredictionOutcome]] = [[] for _ in range(CONFIDENCE_BIN_COUNT)]
    for outcome in outcomes:
        bin_index = min(int(outcome.confidence * CONFIDENCE_BIN_COUNT), CONFIDENCE_BIN_COUNT - 1)
        bins[bin_index].append(outcome)
    print(f"\nCalibration of all predictions up to {HORIZON_BARS} bars ahead")
    for members in filter(None, bins):
        confidence = fmean(outcome.confidence for outcome in members)
        accuracy = fmean(outcome.is_correct for outcome in members)
        print(f"{len(members):8} predictions: confidence {confidence:.0%}, correct {accuracy:.0%}")


@click.command(help=__doc__)
@corpus_argument
@split_option
def main(corpus: Path, split: str) -> None:
    models, all_outcomes = load_chord_models(), []
    print(f"{'':11}changes correct  target baseline   exact on time")
    for name, (styles, target) in STYLE_GROUPS.items():
        totals: Counter[str] = Counter()
        for piece in load_pieces(corpus, styles, split):
            counts, outcomes = evaluate_piece(models, piece)
            totals.update(counts)
            all_outcomes += outcomes
        rates = {key: count / totals["changes"] for key, count in totals.items()}
        print(
            f"{name:10}{totals['changes']:8}{rates['correct']:8.1%}{target:8.0%}"
            f"{rates['baseline']:9.1%}{rates['exact']:8.1%}{rates['on time']:8.1%}"
        )
    report_calibration(all_outcomes)


if __name__ == "__main__":
    main()
