"""Count-based parts of the `bach` model: keys, voicing shapes, melodic motion and progressions.

A shape assigns one of a figure's four chord members to each of tenor, alto and soprano.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from livecomp.harmony.bach import BachCostModel
from livecomp.harmony.figures import FIGURES, ROOT
from livecomp.harmony.key_estimation import NO_PREVIOUS_DEGREE, RELATIVE_KEY_INDEX, KeyTables
from livecomp.harmony.metric_position import MetricAccent
from livecomp.harmony.model import HarmonyModel
from livecomp.harmony.passing_notes import requires_chord
from livecomp.harmony.voicing import (
    BASS,
    FIGURE_BY_TEMPLATE,
    HAS_DISTINCT_UPPER_VOICES,
    SHAPE_BY_TEMPLATE,
    TENOR,
    Voicings,
    list_voicings,
)
from livecomp.theory.key import Key
from livecomp.training.harmony.labels import LabeledChorale

_Table = NDArray[np.float64]

_SHAPE_TABLE_DIMENSIONS = (len(FIGURES), 4, 4, 4)
_PSEUDOCOUNT = 0.3
_MELODIC_PSEUDOCOUNT = 0.5
_PROGRESSION_PSEUDOCOUNT = 3
# The strength of each prior, in pseudocounts per row.
_DEGREE_PRIOR = 4
_SAME_KEY_PRIOR = 8.5
_MODULATION_PRIOR = 1.5
_INITIAL_KEY_PRIOR = 5
_SHAPE_PRIOR = 20

_CONTINUATIONS_PER_FIGURE = 16
_SAMPLE_BASS_PITCHES = (45, 48, 51, 54)
_MAX_CONTINUATION_COST = 12
_TYPICAL_UPPER_PITCH = 65  # voicings whose upper voices have this mean get the most weight


def fit_key_tables(chorales: Sequence[LabeledChorale]) -> KeyTables:
    """Each table is smoothed toward its marginal distribution. See KeyTables for the axes."""
    degree_counts, modulation_counts = np.zeros((2, 2, 13, 12)), np.zeros((2, 24, 24))
    initial_key_counts, final_degree_counts = np.zeros((2, 24)), np.zeros((2, 12))
    for chorale in chorales:
        home_mode, home_tonic = divmod(chorale.home_key_index, 12)
        relative_keys = RELATIVE_KEY_INDEX[home_tonic, chorale.key_indices]
        initial_key_counts[home_mode, relative_keys[0]] += 1
        np.add.at(modulation_counts[home_mode], (relative_keys[:-1], relative_keys[1:]), 1)

        modes, tonics = np.divmod(chorale.key_indices, 12)
        pitches = chorale.pitches[:, BASS]
        degrees = (pitches - tonics) % 12
        previous_degrees = np.append(NO_PREVIOUS_DEGREE, (pitches[:-1] - tonics[1:]) % 12)
        is_off_beat = np.array(
            [note.accent == MetricAccent.OFF_BEAT for note in chorale.bass_notes], np.intp
        )
        np.add.at(degree_counts, (modes, is_off_beat, previous_degrees, degrees), 1)
        final_degree_counts[modes[-1], degrees[-1]] += 1

    unigram_prior = _normalize_rows(degree_counts.sum(axis=(1, 2), keepdims=True) + 1)
    bigram_counts = degree_counts.sum(axis=1, keepdims=True)
    bigram_prior = _normalize_rows(bigram_counts + _DEGREE_PRIOR * unigram_prior)
    key_prior = _normalize_rows(modulation_counts.sum(axis=1) + _PSEUDOCOUNT)
    modulation_counts += _SAME_KEY_PRIOR * np.eye(24)
    return KeyTables(
        degree_transitions=_normalize_rows(degree_counts + _DEGREE_PRIOR * bigram_prior),
        modulations=_normalize_rows(modulation_counts + _MODULATION_PRIOR * key_prior[:, None]),
        initial_keys=_normalize_rows(initial_key_counts + _INITIAL_KEY_PRIOR * key_prior),
        final_degrees=_normalize_rows(final_degree_counts + _PSEUDOCOUNT),
    )


def fit_shape_costs(chorales: Sequence[LabeledChorale]) -> _Table:
    """Return the negative log frequency of each shape, relative to its figure's most common."""
    counts = np.zeros(_SHAPE_TABLE_DIMENSIONS)
    for chorale in chorales:
        for index in _find_chord_indices(chorale):
            figure_index, pitches = chorale.figure_indices[index], chorale.pitches[index]
            members = FIGURES[figure_index].intervals_above_bass
            intervals = ((pitches[TENOR:] - pitches[BASS]) % 12).tolist()
            if set(intervals) <= set(members):
                counts[(figure_index, *map(members.index, intervals))] += 1
    # The prior pools the figures with the same number of members and the same inversion.
    groups = [(len(figure.intervals_above_bass), figure.inversion) for figure in FIGURES]
    costs = np.empty_like(counts)
    for figure_index, group in enumerate(groups):
        pooled_counts = counts[[other == group for other in groups]].sum(axis=0) + _PSEUDOCOUNT
        smoothed = counts[figure_index] + _SHAPE_PRIOR * pooled_counts / pooled_counts.sum()
        costs[figure_index] = np.log(smoothed.max() / smoothed)
    return costs


def fit_melodic_costs(chorales: Sequence[LabeledChorale]) -> _Table:
    """Return relative negative log frequencies, shape (upper voice, interval from -12 to 12)."""
    counts = np.full((3, 25), _MELODIC_PSEUDOCOUNT)
    for chorale, previous, current in _iter_chord_pairs(chorales):
        intervals = chorale.pitches[current, TENOR:] - chorale.pitches[previous, TENOR:]
        counts[np.arange(3), np.clip(intervals, -12, 12) + 12] += 1
    return np.log(counts.max(axis=1, keepdims=True) / counts)


def fit_progression_costs(chorales: Sequence[LabeledChorale]) -> _Table:
    """Return the negative pointwise mutual information of two figures, given the bass interval."""
    counts = _count_progressions(chorales)
    totals = np.maximum(counts.sum(axis=(1, 2), keepdims=True), 1)
    expected = counts.sum(axis=2, keepdims=True) * counts.sum(axis=1, keepdims=True) / totals
    return np.log((expected + _PROGRESSION_PSEUDOCOUNT) / (counts + _PROGRESSION_PSEUDOCOUNT))


def compute_continuation_costs(chorales: Sequence[LabeledChorale], model: HarmonyModel) -> _Table:
    """Return each shape's expected cost of voice leading into the most common next chords.

    The costs are relative to the best shape of the same figure.
    """
    cost_model, progression_counts = BachCostModel(model), _count_progressions(chorales)
    cost_sums, weight_sums = np.zeros(_SHAPE_TABLE_DIMENSIONS), np.zeros(_SHAPE_TABLE_DIMENSIONS)
    for figure_index, figure in enumerate(FIGURES):
        next_chord_counts = Counter(dict(np.ndenumerate(progression_counts[:, figure_index])))
        continuations = next_chord_counts.most_common(_CONTINUATIONS_PER_FIGURE)
        total_count = max(sum(count for _, count in continuations), 1)
        for bass in _SAMPLE_BASS_PITCHES:
            key = Key((bass + figure.intervals_above_bass[ROOT]) % 12, is_minor=True)
            voicings = _list_figure_voicings(bass, figure_index, key)
            summed_costs = np.zeros(len(voicings.template_indices))
            for (interval, next_figure_index), count in continuations:
                next_bass = bass + (interval + 6) % 12 - 6  # in the nearest octave
                next_voicings = _list_figure_voicings(next_bass, next_figure_index, key)
                best_costs = (
                    cost_model.compute_transition_costs(voicings, next_voicings)
                    + cost_model.compute_spacing_costs(next_voicings)
                ).min(axis=1)
                excess_costs = np.minimum(best_costs - best_costs.min(), _MAX_CONTINUATION_COST)
                summed_costs += count * excess_costs
            shapes = tuple(axis[voicings.template_indices] for axis in SHAPE_BY_TEMPLATE)
            weights = np.exp(-abs(voicings.pitches[TENOR:].mean(axis=0) - _TYPICAL_UPPER_PITCH))
            np.add.at(cost_sums, shapes, weights * summed_costs / total_count)
            np.add.at(weight_sums, shapes, weights)
    is_sampled = weight_sums > 0
    costs = np.divide(cost_sums, weight_sums, out=np.zeros_like(cost_sums), where=is_sampled)
    min_costs = np.where(is_sampled, costs, np.inf).min(axis=(1, 2, 3), keepdims=True)
    return np.maximum(costs - min_costs, 0)


def _list_figure_voicings(bass: int, figure_index: int, key: Key) -> Voicings:
    template_mask = HAS_DISTINCT_UPPER_VOICES & (figure_index == FIGURE_BY_TEMPLATE)
    return list_voicings(bass, template_mask, key)


def _count_progressions(chorales: Sequence[LabeledChorale]) -> _Table:
    """Return counts of shape (bass interval, figure, next figure)."""
    counts = np.zeros((12, len(FIGURES), len(FIGURES)))
    for chorale, previous, current in _iter_chord_pairs(chorales):
        interval = (chorale.pitches[current, BASS] - chorale.pitches[previous, BASS]) % 12
        counts[interval, chorale.figure_indices[previous], chorale.figure_indices[current]] += 1
    return counts


def _iter_chord_pairs(
    chorales: Sequence[LabeledChorale],
) -> Iterator[tuple[LabeledChorale, int, int]]:
    """Yield a chorale and two bass note indices for each pair of adjacent chords in a phrase."""
    for chorale in chorales:
        for previous, current in pairwise(_find_chord_indices(chorale)):
            if not chorale.is_cadence[previous]:
                yield chorale, previous, current


def _find_chord_indices(chorale: LabeledChorale) -> list[int]:
    """Return the indices of the bass notes whose timing requires a chord of their own."""
    previous_notes = [None, *chorale.bass_notes]
    return [
        index
        for index, note in enumerate(chorale.bass_notes)
        if requires_chord(previous_notes[index], note)
    ]


def _normalize_rows(counts: _Table) -> _Table:
    return counts / counts.sum(axis=-1, keepdims=True)
