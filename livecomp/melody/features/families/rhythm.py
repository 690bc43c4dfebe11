"""Rhythm features: density, note lengths and rests."""

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.features.reductions import (
    compute_mean_and_deviation,
    count_distinct,
    count_notes,
)
from livecomp.melody.features.spec import FeatureSpec, NoteFraction
from livecomp.melody.features.terms import FeatureTerms
from livecomp.melody.genome.metric_grid import (
    EIGHTH_CELLS,
    QUARTER_CELLS,
    SIXTEENTH_CELLS,
    TRIPLET,
)

_PADDING_LENGTH = 10_000  # cells; longer than any note, so that `min` ignores padding


def _compute_notes_per_pulse(terms: FeatureTerms) -> Array:
    """Only time that has a chord counts."""
    cells_per_pulse = terms.grid.cell_count / terms.grid.pulse_count
    return terms.note_count * cells_per_pulse / terms.chord_cell_count


def _compute_length_doublings(terms: FeatureTerms) -> Array:
    padded_length = terms.length + ~terms.is_note * np.int16(_PADDING_LENGTH)
    min_length = np.minimum(padded_length.min(axis=0), _PADDING_LENGTH)
    return np.log2(np.maximum(terms.length.max(axis=0) / min_length, 1))


def _compute_duration_deviation(terms: FeatureTerms) -> Array:
    _, deviation = compute_mean_and_deviation(
        terms.duration_class, terms.is_note, terms.note_divisor
    )
    return deviation


def _compute_last_note_beats(terms: FeatureTerms) -> Array:
    """Return the time from the last onset to the end of the window."""
    return terms.inter_onset[terms.last_note_indices, terms.melody_indices] / QUARTER_CELLS


RHYTHM_FEATURES = (
    FeatureSpec(
        name="density",
        family="rhythm",
        compute=_compute_notes_per_pulse,
        unit="number",
        weight=4,
        description="notes per beat",
        low_summary="unhurried",
        high_summary="keeps moving",
    ),
    FeatureSpec(
        name="silence",
        family="rhythm",
        compute=lambda terms: 1 - terms.sounding_cells / terms.chord_cell_count,
        unit="fraction",
        weight=2.5,
        description="silence",
        low_summary="little silence",
        high_summary="leaves space",
    ),
    FeatureSpec(
        name="mean_length",
        family="rhythm",
        compute=lambda terms: terms.sounding_cells / terms.note_divisor / QUARTER_CELLS,
        unit="beats",
        weight=1,
        description="average note length",
        low_summary="short notes",
        high_summary="sustained notes",
    ),
    FeatureSpec(
        name="rhythmic_variety",
        family="rhythm",
        compute=lambda terms: count_distinct(terms.duration_class, terms.has_next),
        unit="number",
        weight=1.5,
        description="different note values",
        low_summary="few note values",
        high_summary="varied note values",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="rhythmic_range",
        family="rhythm",
        compute=_compute_length_doublings,
        unit="number",
        weight=0.5,
        description="doublings from shortest note to longest",
        low_summary="notes of like length",
        high_summary="long against short",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="rhythmic_spread",
        family="rhythm",
        compute=_compute_duration_deviation,
        unit="number",
        weight=0.7,
        description="spread of note values",
        low_summary="even rhythm",
        high_summary="uneven rhythm",
    ),
    FeatureSpec(
        name="quick_notes",
        family="rhythm",
        compute=lambda terms: NoteFraction(terms.inter_onset <= SIXTEENTH_CELLS, terms.note_count),
        unit="fraction",
        weight=1,
        description="sixteenths and quicker",
        low_summary="few quick notes",
        high_summary="quick notes",
    ),
    FeatureSpec(
        name="eighths",
        family="rhythm",
        compute=lambda terms: NoteFraction(terms.inter_onset == EIGHTH_CELLS, terms.note_count),
        unit="fraction",
        weight=1,
        description="eighth notes",
        low_summary="few eighths",
        high_summary="flows in eighths",
    ),
    FeatureSpec(
        name="long_notes",
        family="rhythm",
        compute=lambda terms: NoteFraction(terms.length >= QUARTER_CELLS, terms.note_count),
        unit="fraction",
        weight=1,
        description="notes of a beat or more",
        low_summary="few long notes",
        high_summary="long notes",
    ),
    FeatureSpec(
        name="triplets",
        family="rhythm",
        compute=lambda terms: NoteFraction(terms.strength == TRIPLET, terms.note_count),
        unit="fraction",
        weight=1,
        description="triplets",
        low_summary="few triplets",
        high_summary="triplets",
    ),
    FeatureSpec(
        name="short_rests",
        family="rhythm",
        compute=lambda terms: NoteFraction(
            (terms.rest_cells >= EIGHTH_CELLS) & (terms.rest_cells < QUARTER_CELLS),
            terms.note_count,
        ),
        unit="fraction",
        weight=0.5,
        description="notes followed by a short rest",
        low_summary="joined notes",
        high_summary="detached notes",
    ),
    FeatureSpec(
        name="breaths",
        family="rhythm",
        compute=lambda terms: count_notes(terms.rest_cells >= QUARTER_CELLS) / terms.grid.bar_count,
        unit="number",
        weight=1,
        description="breaths per bar",
        low_summary="long-breathed",
        high_summary="takes breaths",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="longest_rest",
        family="rhythm",
        compute=lambda terms: (
            np.maximum(terms.rest_cells.max(axis=0), terms.start[0]) / QUARTER_CELLS
        ),
        unit="beats",
        weight=0.7,
        description="longest rest",
        low_summary="no long rest",
        high_summary="a real rest",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="lead_in",
        family="rhythm",
        compute=lambda terms: terms.start[0] / QUARTER_CELLS,
        unit="beats",
        weight=0.5,
        description="wait before the first note",
        low_summary="comes straight in",
        high_summary="waits to come in",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="last_note",
        family="rhythm",
        compute=_compute_last_note_beats,
        unit="beats",
        weight=0.5,
        description="time from the last note to the end",
        low_summary="runs into the next phrase",
        high_summary="comes to rest",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="last_bar_notes",
        family="rhythm",
        compute=lambda terms: NoteFraction(
            terms.start >= terms.grid.cell_count - terms.grid.cells_per_bar, terms.note_count
        ),
        unit="fraction",
        weight=0.5,
        description="notes that fall in the last bar",
        low_summary="a calm last bar",
        high_summary="a busy last bar",
        depends_on_length=True,
    ),
    FeatureSpec(
        name="rhythm_surprise",
        family="rhythm",
        compute=lambda terms: terms.compute_mean_surprisal("rhythm", terms.surprisal.rhythm),
        unit="surprisal",
        weight=1.5,
        description="rarity of its rhythms",
        low_summary="familiar rhythms",
        high_summary="unusual rhythms",
    ),
)
