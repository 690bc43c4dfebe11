"""Tonal features: how the notes fit the chord and the key. A tension is a non-chord tone."""

import numpy as np

from livecomp.melody.arrays import Array, get_next
from livecomp.melody.features.reductions import (
    count_notes,
    sum_notes,
)
from livecomp.melody.features.spec import FeatureSpec, NoteFraction
from livecomp.melody.features.terms import MAX_STEP_SEMITONES, FeatureTerms
from livecomp.melody.genome.metric_grid import (
    EIGHTH_CELLS,
    QUARTER_CELLS,
)
from livecomp.melody.genome.pitch_roles import AVOID_NOTE, IN_KEY, IN_SCALE

_PHRASE_END_INTER_ONSET_CELLS = 2 * QUARTER_CELLS + EIGHTH_CELLS


def _compute_time_fraction(terms: FeatureTerms, mask: Array) -> Array:
    """Return the fraction of the sounding time that the notes in `mask` take."""
    return sum_notes(terms.length * mask) / terms.sounding_cells_divisor


def _compute_chord_tone_time(terms: FeatureTerms) -> Array:
    """Count cells, not notes, because a held note may span several chords."""
    cumulative_cells = terms.tables.cumulative_chord_tone_cells
    start_indices = terms.table_indices * 12 + terms.pitch_class
    end_indices = start_indices + terms.length * np.int16(12)
    chord_tone_cells = cumulative_cells.take(end_indices) - cumulative_cells.take(start_indices)
    return sum_notes(chord_tone_cells) / terms.sounding_cells_divisor


def _find_dissonant_intervals(terms: FeatureTerms) -> NoteFraction:
    size = terms.interval_size
    return NoteFraction((size == 6) | (size == 10) | (size == 11), terms.interval_count)


def _find_resolved_tensions(terms: FeatureTerms) -> NoteFraction:
    steps_to_chord_tone = get_next(terms.is_step & terms.is_chord_tone)
    return NoteFraction(
        terms.is_inner_tension & steps_to_chord_tone, count_notes(terms.is_inner_tension)
    )


def _find_tense_endings(terms: FeatureTerms) -> NoteFraction:
    """An ending is the last note, a very long note, or a note before a rest of a beat or more."""
    precedes_rest = terms.rest_cells >= QUARTER_CELLS
    is_very_long = terms.inter_onset >= _PHRASE_END_INTER_ONSET_CELLS
    is_ending = (precedes_rest | is_very_long | ~terms.has_next) & terms.is_note
    return NoteFraction(is_ending & ~terms.is_chord_tone, count_notes(is_ending))


TONAL_FEATURES = (
    FeatureSpec(
        name="harmonicity",
        family="tonal",
        compute=lambda terms: NoteFraction(terms.is_chord_tone, terms.note_count),
        unit="fraction",
        weight=2,
        description="notes that are chord tones",
        low_summary="plenty of passing notes",
        high_summary="mostly chord tones",
    ),
    FeatureSpec(
        name="chord_time",
        family="tonal",
        compute=_compute_chord_tone_time,
        unit="fraction",
        weight=3,
        description="time on chord tones",
        low_summary="dwells on tensions",
        high_summary="dwells on chord tones",
    ),
    FeatureSpec(
        name="key_centring",
        family="tonal",
        compute=lambda terms: _compute_time_fraction(
            terms, (terms.key_degree == 0) | (terms.key_degree == 7)
        ),
        unit="fraction",
        weight=0.3,
        description="time on the tonic and dominant",
        low_summary="avoids tonic and dominant",
        high_summary="leans on tonic and dominant",
    ),
    FeatureSpec(
        name="outside_scale",
        family="tonal",
        compute=lambda terms: NoteFraction(terms.roles & IN_SCALE == 0, terms.note_count),
        unit="fraction",
        weight=1,
        description="notes outside the chord's scale",
        low_summary="stays in the scale",
        high_summary="goes outside the scale",
        tolerates_lower=True,
    ),
    FeatureSpec(
        name="outside_key",
        family="tonal",
        compute=lambda terms: NoteFraction(terms.roles & IN_KEY == 0, terms.note_count),
        unit="fraction",
        weight=0.3,
        description="notes outside the key",
        low_summary="stays in the key",
        high_summary="goes outside the key",
        tolerates_lower=True,
    ),
    FeatureSpec(
        name="dissonant_intervals",
        family="tonal",
        compute=_find_dissonant_intervals,
        unit="fraction",
        weight=0.5,
        description="leaps of a tritone or seventh",
        low_summary="no awkward leaps",
        high_summary="awkward leaps",
        tolerates_lower=True,
    ),
    FeatureSpec(
        name="long_tensions",
        family="tonal",
        compute=lambda terms: NoteFraction(
            terms.is_long & ~terms.is_chord_tone, count_notes(terms.is_long)
        ),
        unit="fraction",
        weight=1,
        description="long notes off the chord",
        low_summary="long notes fit the chord",
        high_summary="holds tensions",
    ),
    FeatureSpec(
        name="resolved",
        family="tonal",
        compute=_find_resolved_tensions,
        unit="fraction",
        weight=1,
        description="tensions that step to a chord tone",
        low_summary="leaves tensions open",
        high_summary="resolves its tensions",
    ),
    FeatureSpec(
        name="left_by_leap",
        family="tonal",
        compute=lambda terms: NoteFraction(
            terms.is_inner_tension & (terms.next_interval_size > MAX_STEP_SEMITONES),
            terms.note_count,
        ),
        unit="fraction",
        weight=1,
        description="tensions left by leap",
        low_summary="steps off its tensions",
        high_summary="leaps off its tensions",
        tolerates_lower=True,
    ),
    FeatureSpec(
        name="rub_time",
        family="tonal",
        compute=lambda terms: _compute_time_fraction(terms, terms.roles & AVOID_NOTE > 0),
        unit="fraction",
        weight=1,
        description="time a semitone above a chord tone",
        low_summary="seldom rubs the chord",
        high_summary="rubs against the chord",
        tolerates_lower=True,
    ),
    FeatureSpec(
        name="roots",
        family="tonal",
        compute=lambda terms: NoteFraction(terms.chord_degree == 0, terms.note_count),
        unit="fraction",
        weight=0.3,
        description="notes on the root",
        low_summary="light on the root",
        high_summary="leans on the root",
    ),
    FeatureSpec(
        name="thirds",
        family="tonal",
        compute=lambda terms: NoteFraction(
            terms.is_chord_tone & ((terms.chord_degree == 3) | (terms.chord_degree == 4)),
            terms.note_count,
        ),
        unit="fraction",
        weight=0.3,
        description="notes on the third",
        low_summary="light on the third",
        high_summary="leans on the third",
    ),
    FeatureSpec(
        name="tense_endings",
        family="tonal",
        compute=_find_tense_endings,
        unit="fraction",
        weight=0.7,
        description="phrases that end off the chord",
        low_summary="phrases end on the chord",
        high_summary="phrases end in the air",
    ),
    FeatureSpec(
        name="chord_surprise",
        family="tonal",
        compute=lambda terms: terms.compute_mean_surprisal("chord", terms.surprisal.chord),
        unit="surprisal",
        weight=1,
        description="rarity of its notes on these chords",
        low_summary="natural notes for the chords",
        high_summary="unusual notes for the chords",
        tolerates_lower=True,
    ),
    FeatureSpec(
        name="key_surprise",
        family="tonal",
        compute=lambda terms: terms.compute_mean_surprisal("key", terms.surprisal.key),
        unit="surprisal",
        weight=1,
        description="rarity of its moves within the key",
        low_summary="familiar moves in the key",
        high_summary="unusual moves in the key",
        tolerates_lower=True,
    ),
    FeatureSpec(
        name="resolution_surprise",
        family="tonal",
        compute=lambda terms: terms.compute_mean_surprisal(
            "resolution", terms.surprisal.resolution
        ),
        unit="surprisal",
        weight=1,
        description="rarity of its ways of leaving a note",
        low_summary="notes lead on naturally",
        high_summary="notes lead on unexpectedly",
        tolerates_lower=True,
    ),
)
