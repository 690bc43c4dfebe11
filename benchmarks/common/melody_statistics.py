"""Descriptive statistics of a melody. They share no code with the features that fitness uses.

A statistic that is undefined for a melody, such as the mean over no notes, is NaN.
"""

from bisect import bisect_right
from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from itertools import pairwise
from math import log2, nan
from statistics import fmean, median, pstdev

from benchmarks.common.melody_sample import MelodySample, count_chord_tone_ticks
from livecomp.theory.pitch import Note
from livecomp.timing.ticks import TICKS_PER_QUARTER

EXCERPT_BARS = 8
MIN_EXCERPT_NOTES = 8
CELL_TICKS = TICKS_PER_QUARTER // 12  # onsets and lengths are rounded to these cells
EIGHTH_CELLS = 6
MAX_STEP_SEMITONES = 2
MIN_LEAP_SEMITONES = 5
MIN_PHRASE_REST_TICKS = TICKS_PER_QUARTER

Statistics = dict[str, float]


def compute_excerpt_statistics(sample: MelodySample) -> list[Statistics]:
    return [compute_statistics(excerpt) for excerpt in split_excerpts(sample)]


def split_excerpts(sample: MelodySample) -> list[MelodySample]:
    """Return each complete EXCERPT_BARS with at least MIN_EXCERPT_NOTES."""
    first_bars = range(0, sample.bar_count - EXCERPT_BARS + 1, EXCERPT_BARS)
    excerpts = (sample.slice_bars(first_bar, EXCERPT_BARS) for first_bar in first_bars)
    return [excerpt for excerpt in excerpts if len(excerpt.notes) >= MIN_EXCERPT_NOTES]


def compute_statistics(sample: MelodySample) -> Statistics:
    return {
        **_compute_density_statistics(sample),
        **_compute_pitch_statistics(sample.notes),
        **_compute_harmony_statistics(sample),
        **_compute_rhythm_statistics(sample),
        **_compute_repetition_statistics(sample),
    }


def _compute_density_statistics(sample: MelodySample) -> Statistics:
    notes_per_bar = [len(rhythm) for rhythm in _get_bar_rhythms(sample)]
    return {
        "notes per beat": len(sample.notes) * TICKS_PER_QUARTER / sample.end_tick,
        "unevenness of bars": pstdev(notes_per_bar) / fmean(notes_per_bar),
    }


def _compute_pitch_statistics(notes: Sequence[Note]) -> Statistics:
    pitches = [note.pitch for note in notes]
    intervals = _compute_differences(pitches)
    is_ascending = [interval > 0 for interval in intervals if interval]
    return {
        "range": max(pitches) - min(pitches),
        "pitch deviation": pstdev(pitches),
        "pitch class entropy": _compute_entropy(pitch % 12 for pitch in pitches),
        "mean interval": fmean(map(abs, intervals)),
        "repeats": _compute_mean(interval == 0 for interval in intervals),
        "steps": _compute_mean(map(_is_step, intervals)),
        "leaps": _compute_mean(map(_is_leap, intervals)),
        "largest leap": max(map(abs, intervals)),
        "changes of direction": _compute_mean(a != b for a, b in pairwise(is_ascending)),
        "reversed leaps": _compute_mean(a * b < 0 for a, b in pairwise(intervals) if _is_leap(a)),
    }


def _compute_harmony_statistics(sample: MelodySample) -> Statistics:
    notes, chords, _ = sample
    chord_starts = [span.start for span in chords]
    is_chord_tone = []
    for note in notes:
        chord = chords[bisect_right(chord_starts, note.start) - 1].chord
        is_chord_tone.append(bool(chord and note.pitch % 12 in chord.pitch_classes))
    is_on_beat = _find_on_beat_notes(sample)
    is_long = [note.length >= TICKS_PER_QUARTER for note in notes]
    chord_tone_ticks, total_ticks = count_chord_tone_ticks(sample)
    chord_pitch_classes = {
        tone for span in chords if span.chord for tone in span.chord.pitch_classes
    }

    def compute_fit(flags: Sequence[bool], selected_value: bool) -> float:
        """Return the fraction of chord tones among the notes whose flag is `selected_value`."""
        pairs = zip(is_chord_tone, flags, strict=True)
        return _compute_mean(fits for fits, flag in pairs if flag == selected_value)

    return {
        "chord time": chord_tone_ticks / total_ticks if total_ticks else nan,
        "fit on beats": compute_fit(is_on_beat, True),
        "fit off beats": compute_fit(is_on_beat, False),
        "fit of long notes": compute_fit(is_long, True),
        "fit of short notes": compute_fit(is_long, False),
        "fit of phrase ends": _compute_mean(
            is_chord_tone[stop - 1] for stop in _find_phrase_boundaries(notes)[1:]
        ),
        "resolution": _compute_mean(
            _is_step(following.pitch - note.pitch) and is_chord_tone[index + 1]
            for index, (note, following) in enumerate(pairwise(notes))
            if not is_chord_tone[index]
        ),
        "notes in no chord": _compute_mean(n.pitch % 12 not in chord_pitch_classes for n in notes),
    }


def _compute_rhythm_statistics(sample: MelodySample) -> Statistics:
    notes, end_tick = sample.notes, sample.end_tick
    lengths = [note.length for note in notes]
    onsets = _get_onset_cells(notes)
    inter_onset_intervals = _compute_differences(onsets)
    rests = [*_get_rest_ticks(notes), notes[0].start, end_tick - notes[-1].end]
    return {
        "median length": log2(median(lengths)),
        "longest note": log2(max(lengths)),
        "length entropy": _compute_entropy(round(length / CELL_TICKS) for length in lengths),
        "spacing entropy": _compute_entropy(inter_onset_intervals),
        "equal spacings": _compute_mean(a == b for a, b in pairwise(inter_onset_intervals)),
        "onsets on beats": _compute_mean(_find_on_beat_notes(sample)),
        "onsets between eighths": _compute_mean(onset % EIGHTH_CELLS != 0 for onset in onsets),
        "silence": 1 - sum(lengths) / end_tick,
        "longest rest": max(rests) / TICKS_PER_QUARTER,
        "phrase length": log2(fmean(_compute_differences(_find_phrase_boundaries(notes)))),
    }


def _compute_repetition_statistics(sample: MelodySample) -> Statistics:
    onsets, pitches = _get_onset_cells(sample.notes), [note.pitch for note in sample.notes]
    bar_cells, end_cell = sample.meter.bar_ticks // CELL_TICKS, sample.end_tick // CELL_TICKS
    bar_rhythms = _get_bar_rhythms(sample)
    statistics = {
        "interval motifs": _compute_repeated_ngram_fraction(_compute_differences(pitches), 3),
        "rhythm motifs": _compute_repeated_ngram_fraction(_compute_differences(onsets), 4),
        "different bars": len(set(bar_rhythms)) / len(bar_rhythms),
    }
    for name, events, lags_in_bars in (
        ("rhythm", {(onset, 0) for onset in onsets}, (1, 2, 4)),
        ("pitch", set(zip(onsets, pitches, strict=True)), (2, 4)),
    ):
        for lag in lags_in_bars:
            similarity = _compute_self_similarity(events, lag * bar_cells, end_cell)
            statistics[f"{name} similarity, lag {lag}"] = similarity
    return statistics


def _is_step(interval: int) -> bool:
    return 0 < abs(interval) <= MAX_STEP_SEMITONES


def _is_leap(interval: int) -> bool:
    return abs(interval) >= MIN_LEAP_SEMITONES


def _get_onset_cells(notes: Sequence[Note]) -> list[int]:
    return [round(note.start / CELL_TICKS) for note in notes]


def _get_rest_ticks(notes: Sequence[Note]) -> list[int]:
    return [following.start - note.end for note, following in pairwise(notes)]


def _get_bar_rhythms(sample: MelodySample) -> list[tuple[int, ...]]:
    """Return each bar's onsets, in cells from its bar line."""
    onsets, bar_cells = _get_onset_cells(sample.notes), sample.meter.bar_ticks // CELL_TICKS
    return [
        tuple(onset % bar_cells for onset in onsets if onset // bar_cells == bar)
        for bar in range(sample.bar_count)
    ]


def _find_on_beat_notes(sample: MelodySample) -> list[bool]:
    bar_cells = sample.meter.bar_ticks // CELL_TICKS
    beat_cells = sample.meter.beat_ticks // CELL_TICKS
    return [onset % bar_cells % beat_cells == 0 for onset in _get_onset_cells(sample.notes)]


def _find_phrase_boundaries(notes: Sequence[Note]) -> list[int]:
    """Return the index of each phrase's first note, followed by the note count."""
    rests = enumerate(_get_rest_ticks(notes), 1)
    return [0, *(index for index, ticks in rests if ticks >= MIN_PHRASE_REST_TICKS), len(notes)]


def _compute_differences(values: Sequence[int]) -> list[int]:
    return [following - value for value, following in pairwise(values)]


def _compute_mean(values: Iterable[float]) -> float:
    values = list(values)
    return fmean(values) if values else nan


def _compute_entropy(values: Iterable[Hashable]) -> float:
    counts = Counter(values)
    probabilities = [count / counts.total() for count in counts.values()]
    return -sum(probability * log2(probability) for probability in probabilities)


def _compute_repeated_ngram_fraction(values: Sequence[int], size: int) -> float:
    starts = range(len(values) - size + 1)
    counts = Counter(tuple(values[start : start + size]) for start in starts)
    return sum(count for count in counts.values() if count > 1) / max(counts.total(), 1)


def _compute_self_similarity(events: set[tuple[int, int]], lag: int, end: int) -> float:
    """Return the Jaccard index of (cell, value) `events` and the same delayed by `lag` cells."""
    delayed = {(cell + lag, value) for cell, value in events if cell + lag < end}
    original = {(cell, value) for cell, value in events if cell >= lag}
    return len(delayed & original) / max(len(delayed | original), 1)
