"""Estimation of the beats and bar lines of a MIDI file.

The file's own are kept unless the notes or chord changes contradict them.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from livecomp.theory.chord import ChordSpan
from livecomp.theory.score import Score
from livecomp.timing.meter import COMMON_TIME, MAX_BAR_TICKS, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.accompaniment import NoteTable
from livecomp.training.corpus.bar_normalization import GRID_STEP_TICKS, SourceBar
from livecomp.training.corpus.piece import UnusablePieceError

_BEAT_TOLERANCE_TICKS = TICKS_PER_QUARTER // 16
_GRID_TOLERANCE_TICKS = 4
_MAX_WEIGHTED_NOTE_TICKS = 2 * TICKS_PER_QUARTER
_MIN_PULSE_CLARITY = 1.6  # onset weight at the best phase, divided by the mean over all phases
_MIN_NOTES_FOR_CLARITY = 33
_MIN_WRITTEN_BEAT_RATIO = 0.25  # onset weight at the written beat, divided by the best

_WALTZ_METER = Meter(3, 4)
_WALTZ_MARGIN = 1.4  # a chord on every beat favors 3/4 by 4/3, which is no evidence of a waltz
_SHORT_BAR_COST = 5.0
_MIN_WRITTEN_BARS_RATIO = 0.6  # score of the written bar lines, divided by the best


def get_chord_step_ticks(meter: Meter) -> int:
    """Return the spacing of the positions at which a chord may change."""
    return meter.beat_ticks if meter.is_compound else min(meter.beat_ticks, TICKS_PER_QUARTER)


def has_meter_changes(score: Score) -> bool:
    return len({meter for _, meter in score.meters}) > 1


def estimate_beat_offset(notes: NoteTable, score: Score) -> int:
    """Return the delay, in ticks, of the performed beats after the file's beats.

    Long, low notes have the most weight. Raise UnusablePieceError if no phase dominates.
    """
    if has_meter_changes(score):  # its bar lines were written deliberately
        return 0
    step_ticks = get_chord_step_ticks(score.meter)
    starts, ends, pitches = notes.T
    note_weights = np.minimum(ends - starts, _MAX_WEIGHTED_NOTE_TICKS) * 2 ** (-pitches / 12)
    histogram = np.bincount(starts.astype(int) % step_ticks, note_weights, step_ticks)
    radius = _BEAT_TOLERANCE_TICKS
    triangular_kernel = radius + 1 - np.abs(np.arange(-radius, radius + 1))
    weight_by_phase = np.convolve(np.pad(histogram, radius, "wrap"), triangular_kernel, "valid")
    peak_phase = int(weight_by_phase.argmax())
    peak_weight = weight_by_phase[peak_phase]
    has_clear_pulse = peak_weight >= _MIN_PULSE_CLARITY * weight_by_phase.mean()
    if not has_clear_pulse and len(notes) >= _MIN_NOTES_FOR_CLARITY:
        raise UnusablePieceError("free timing: the notes do not follow the file's beat")
    grid_distance = min(peak_phase % GRID_STEP_TICKS, -peak_phase % GRID_STEP_TICKS)
    if (
        grid_distance <= _GRID_TOLERANCE_TICKS
        and score.meter.numerator > 1
        and weight_by_phase[0] >= _MIN_WRITTEN_BEAT_RATIO * peak_weight
    ):
        return 0
    return (peak_phase + step_ticks // 2) % step_ticks - step_ticks // 2


def estimate_bars(
    score: Score, chords: Sequence[ChordSpan], end_tick: int, beat_offset_ticks: int
) -> list[SourceBar]:
    """Return the written bars if they fit the changes in `chords`, else the bars that fit best."""
    written_bars = _list_written_bars(score.meters, end_tick)
    if has_meter_changes(score):  # its bar lines were written deliberately
        return written_bars
    step_ticks = get_chord_step_ticks(score.meter)
    beat_scores = _score_chord_changes(chords, step_ticks)
    is_placeholder_meter = score.meter.numerator == 1 and step_ticks == TICKS_PER_QUARTER
    meter = COMMON_TIME if is_placeholder_meter else score.meter
    bar_lines, best_score = _fit_meter(beat_scores, meter, end_tick)
    if meter == COMMON_TIME:  # also the default for a file with no time signature
        waltz_bar_lines, waltz_score = _fit_meter(beat_scores, _WALTZ_METER, end_tick)
        if waltz_score > _WALTZ_MARGIN * best_score:
            meter, bar_lines, best_score = _WALTZ_METER, waltz_bar_lines, waltz_score
    written_score = sum(beat_scores.get(bar.start // step_ticks, 0.0) for bar in written_bars)
    if (
        not is_placeholder_meter
        and abs(beat_offset_ticks) <= _BEAT_TOLERANCE_TICKS
        and written_score >= _MIN_WRITTEN_BARS_RATIO * best_score
    ):
        return written_bars
    return build_bars(bar_lines, step_ticks, meter)


def find_best_bar_lines(
    beat_scores: Mapping[int, float], beats_per_bar: int, end_beat: int, short_bar_cost: float
) -> list[int]:
    """Return the beats that maximize the sum of `beat_scores`, by dynamic programming.

    They run from beat 0 or earlier to beyond `end_beat`. They are `beats_per_bar` apart, or
    closer at `short_bar_cost` for each short bar.
    """
    best_totals = {beat: beat_scores.get(beat, 0.0) for beat in range(1 - beats_per_bar, 1)}
    backpointers = {}
    last_beat = end_beat + beats_per_bar
    for beat in range(1, last_beat + 1):
        total, backpointers[beat] = max(
            (best_totals[beat - length] - short_bar_cost * (length != beats_per_bar), beat - length)
            for length in range(1, beats_per_bar + 1)
        )
        best_totals[beat] = total + beat_scores.get(beat, 0.0)
    bar_lines = [max(range(end_beat + 1, last_beat + 1), key=best_totals.__getitem__)]
    while bar_lines[-1] in backpointers:
        bar_lines.append(backpointers[bar_lines[-1]])
    return bar_lines[::-1]


def build_bars(bar_lines: Sequence[int], beat_ticks: int, meter: Meter) -> list[SourceBar]:
    """Return the bars between `bar_lines`, which are in beats of `beat_ticks`."""
    return [
        SourceBar(start * beat_ticks, (end - start) * beat_ticks, meter)
        for start, end in pairwise(bar_lines)
    ]


def _list_written_bars(meters: Sequence[tuple[int, Meter]], end_tick: int) -> list[SourceBar]:
    section_ends = [tick for tick, _ in meters[1:]] + [end_tick + MAX_BAR_TICKS]
    return [
        SourceBar(start, min(meter.bar_ticks, section_end - start), meter)
        for (section_start, meter), section_end in zip(meters, section_ends, strict=True)
        for start in range(section_start, min(section_end, end_tick), meter.bar_ticks)
    ]


def _score_chord_changes(chords: Sequence[ChordSpan], step_ticks: int) -> dict[int, float]:
    """Score each beat that has a chord change: 0.5, plus up to 1 for the chord's duration."""
    beat_scores = {}
    for previous, span in zip([None, *chords], chords, strict=False):
        is_change = previous is None or previous.chord != span.chord
        if is_change and span.start % step_ticks == 0:
            whole_notes = span.length / (4 * TICKS_PER_QUARTER)
            beat_scores[span.start // step_ticks] = 0.5 + min(whole_notes, 1)
    return beat_scores


def _fit_meter(
    beat_scores: Mapping[int, float], meter: Meter, end_tick: int
) -> tuple[list[int], float]:
    """Return the best bar lines for `meter`, in beats, and their total score."""
    step_ticks = get_chord_step_ticks(meter)
    beats_per_bar, end_beat = meter.bar_ticks // step_ticks, end_tick // step_ticks
    bar_lines = find_best_bar_lines(beat_scores, beats_per_bar, end_beat, _SHORT_BAR_COST)
    short_bar_count = sum(end - start != beats_per_bar for start, end in pairwise(bar_lines))
    total = sum(beat_scores.get(beat, 0) for beat in bar_lines)
    return bar_lines, total - _SHORT_BAR_COST * short_bar_count
