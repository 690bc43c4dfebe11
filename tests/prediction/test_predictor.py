from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecomp.prediction.history import MAX_SPANS
from livecomp.prediction.predictor import ChordPredictor
from livecomp.theory.chord import CHORD_TYPES, Chord, format_chord
from livecomp.theory.key import C_MAJOR
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

BAR_TICKS = COMMON_TIME.bar_ticks


def build_predictor(models, symbols, meter=COMMON_TIME, ticks=None):
    """Return a predictor that has received `symbols`, at `ticks` or one per bar."""
    predictor = ChordPredictor(models, meter)
    for index, symbol in enumerate(symbols.split()):
        tick = ticks[index] if ticks else index * meter.bar_ticks
        predictor.add_chord(parse_chord(symbol), tick, C_MAJOR)
    return predictor


def summarize_spans(spans, bar_ticks=BAR_TICKS):
    """Return the start in bars and the chord symbol of each span or prediction."""
    return [(span.start / bar_ticks, format_chord(span.chord)) for span in spans]


@pytest.mark.parametrize("meter", [COMMON_TIME, Meter(3, 4), Meter(6, 8), Meter(7, 8), Meter(5, 4)])
@pytest.mark.parametrize("loop", ["C G Am F", "Em Bb Abmaj7 D7", "Dm7 G7", "Am F E"])
def test_loop_is_predicted_after_one_iteration(models, meter, loop):
    symbols, bar_ticks = loop.split(), meter.bar_ticks
    loop_bars = len(symbols)
    predictor = build_predictor(models, f"{loop} {symbols[0]}", meter)
    predictions = predictor.predict_chords(loop_bars * bar_ticks, (loop_bars + 12) * bar_ticks)
    expected = [(bar, symbols[bar % loop_bars]) for bar in range(loop_bars, loop_bars + 12)]
    assert summarize_spans(predictions, bar_ticks) == expected


def test_unequal_chord_durations_are_predicted(models):
    ticks = [round(bar * BAR_TICKS) for bar in (0, 2, 3, 3.5, 4)]
    predictor = build_predictor(models, "C Am Dm G C", ticks=ticks)
    predictions = predictor.predict_chords(4 * BAR_TICKS, 9 * BAR_TICKS)
    assert summarize_spans(predictions) == [(4, "C"), (6, "Am"), (7, "Dm"), (7.5, "G"), (8, "C")]


def test_confidence_increases_with_each_iteration(models):
    confidences = []
    for iteration_count in range(4):
        predictor = build_predictor(models, "C G Am F " * iteration_count + "C")
        predictions = predictor.predict_chords(4 * iteration_count * BAR_TICKS, 20 * BAR_TICKS)
        confidences.append(predictions[1].confidence)
    assert confidences == sorted(confidences)
    assert confidences[0] < 0.4
    assert confidences[-1] > 0.85


def test_corpus_model_resolves_two_five_to_tonic(models):
    prediction = build_predictor(models, "Dm7 G7").predict_chords(BAR_TICKS, 8 * BAR_TICKS)[1]
    assert prediction.chord.root == 0
    assert parse_chord("G7") in dict(prediction.alternatives)


def test_early_and_late_chords_are_quantized_to_beat(models):
    offsets = (0, -TICKS_PER_EIGHTH, TICKS_PER_SIXTEENTH, -20)
    ticks = [bar * BAR_TICKS + offset for bar, offset in enumerate(offsets)]
    spans = build_predictor(models, "C G Am F", ticks=ticks).spans
    assert summarize_spans(spans) == [(0, "C"), (1, "G"), (2, "Am"), (3, "F")]


def test_second_chord_on_same_beat_replaces_first(models):
    ticks = [0, 30, BAR_TICKS, BAR_TICKS + 40, 2 * BAR_TICKS, 2 * BAR_TICKS + 40]
    spans = build_predictor(models, "C Cmaj7 F Dm7 G Dm7", ticks=ticks).spans
    assert summarize_spans(spans) == [(0, "Cmaj7"), (1, "Dm7")]


def test_loop_is_predicted_despite_different_extensions(models):
    predictor = build_predictor(models, "C Bb Ab G Cmaj7 Bb6")
    predictions = predictor.predict_chords(5 * BAR_TICKS, 8 * BAR_TICKS)
    assert summarize_spans(predictions) == [(5, "Bb6"), (6, "Ab"), (7, "G")]


def test_slightly_overdue_change_keeps_its_start(models):
    predictor = build_predictor(models, "C G Am F C G Am F C")
    predictions = predictor.predict_chords(9 * BAR_TICKS + 60, 11 * BAR_TICKS)
    assert summarize_spans(predictions) == [(8, "C"), (9, "G"), (10, "Am")]


def test_change_overdue_by_one_beat_is_postponed(models):
    predictor = build_predictor(models, "C G Am F C G Am F C")
    now_tick = 9 * BAR_TICKS + TICKS_PER_QUARTER
    current, prediction, *_ = predictor.predict_chords(now_tick, 16 * BAR_TICKS)
    assert format_chord(current.chord) == "C"
    assert prediction.start > now_tick
    assert prediction.start % (BAR_TICKS // 2) == 0
    assert prediction.confidence < 0.7


def test_long_held_chord_is_predicted_to_continue(models):
    predictions = build_predictor(models, "Dm7").predict_chords(40 * BAR_TICKS, 52 * BAR_TICKS)
    assert summarize_spans(predictions) == [(0, "Dm7")]


def test_restart_clears_spans_and_keeps_precedents(models):
    predictor = build_predictor(models, "C Bb Ab G")
    predictor.restart_history()
    predictor.add_chord(parse_chord("C"), 0, C_MAJOR)
    assert summarize_spans(predictor.spans) == [(0, "C")]
    predictions = predictor.predict_chords(0, 3 * BAR_TICKS)
    assert summarize_spans(predictions) == [(0, "C"), (1, "Bb"), (2, "Ab")]


def test_set_meter_is_equivalent_to_new_predictor(models):
    meter = Meter(3, 4)
    used, new = build_predictor(models, "C Bb Ab G"), ChordPredictor(models, meter)
    used.set_meter(meter)
    assert used.predict_chords(0, 8 * meter.bar_ticks) == []
    for predictor in (used, new):
        predictor.add_chord(parse_chord("C"), 0, C_MAJOR)
    assert used.predict_chords(0, 8 * meter.bar_ticks) == new.predict_chords(0, 8 * meter.bar_ticks)


def test_span_count_is_bounded(models):
    assert len(build_predictor(models, "C F G " * 400).spans) == MAX_SPANS + 1


CHORDS = st.builds(Chord.from_root, st.sampled_from([0, 5, 7]), st.sampled_from(list(CHORD_TYPES)))
EVENTS = st.tuples(CHORDS | st.sampled_from(["restart", "wait"]), st.integers(-300, 3 * BAR_TICKS))
METERS = st.sampled_from([COMMON_TIME, Meter(1, 32), Meter(12, 8), Meter(3, 8), Meter(8, 2)])


def assert_contiguous(spans):
    assert all(span.end == next_span.start for span, next_span in pairwise(spans))
    assert all(span.length > 0 for span in spans)


@given(METERS, st.lists(EVENTS, max_size=30))
def test_predictions_cover_requested_range_for_arbitrary_input(models, meter, events):
    predictor, now_tick = ChordPredictor(models, meter), 0
    for event, elapsed_ticks in events:
        now_tick += elapsed_ticks
        if event == "restart":
            now_tick = 0
            predictor.restart_history()
        elif event != "wait":
            predictor.add_chord(event, now_tick, C_MAJOR)
        until_tick = now_tick + 12 * meter.bar_ticks
        predictions, spans = predictor.predict_chords(now_tick, until_tick), predictor.spans
        assert bool(predictions) == bool(spans)
        assert_contiguous(predictions)
        assert_contiguous(spans)
        if predictions:
            assert (predictions[0].start, predictions[0].chord) == (
                spans[-1].start,
                spans[-1].chord,
            )
            assert predictions[-1].end >= until_tick
        for prediction in predictions:
            alternatives_total = sum(probability for _, probability in prediction.alternatives)
            assert 0 < prediction.confidence + alternatives_total < 1.001
