"""Templates from which the sequence model creates answers to a motif, or variations of it."""

import numpy as np

from livecomp.melody.arrays import Array, Rng
from livecomp.melody.evolution.initialization_spec import GenomeTemplate
from livecomp.melody.fitness.motif import Motif
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.encoding import encode_notes
from livecomp.melody.genome.metric_grid import MetricGrid
from livecomp.melody.genome.pitch_fitting import snap_to_scale, transpose_in_scale

_MAX_ANSWER_SCALE_STEPS = 2
_UNFITTED_VARIATION_PROBABILITY = 0.5

# The fraction of the motif's pulses to regenerate is normal, with mean `base - slope * similarity`.
_FREE_FRACTION_BASE, _FREE_FRACTION_SLOPE = 0.9, 0.85
_FREE_FRACTION_DEVIATION = 0.1
_MIN_FREE_FRACTION, _MAX_FREE_FRACTION = 0.05, 0.8


def sample_motif_template(
    motif: Motif, tables: ContextTables, melody_count: int, register: float, rng: Rng
) -> GenomeTemplate:
    """Return `melody_count` copies of `motif`, fitted to the chords of the single context.

    A variation fixes all but a few pulses. An answer moves to the mean pitch `register` and fixes
    only its beginning.
    """
    genes = _sample_fitted_genes(motif, tables, melody_count, register, rng)
    return GenomeTemplate(genes, _sample_fixed_cells(motif, tables.grid, melody_count, rng))


def _sample_fitted_genes(
    motif: Motif, tables: ContextTables, melody_count: int, register: float, rng: Rng
) -> Array:
    start = np.repeat(motif.notes.start, melody_count, axis=1)  # also the table indices
    length = np.repeat(motif.notes.length, melody_count, axis=1)
    pitch = np.repeat(motif.notes.pitch, melody_count, axis=1)
    if not motif.is_variation:
        mean_pitch = motif.notes.pitch[: motif.note_count].mean()
        pitch += 12 * round((register - mean_pitch) / 12)
        scale_steps = rng.integers(
            -_MAX_ANSWER_SCALE_STEPS, _MAX_ANSWER_SCALE_STEPS + 1, melody_count
        )
        pitch = transpose_in_scale(tables, start, pitch, scale_steps)
    is_unfitted = (rng.random(melody_count) < _UNFITTED_VARIATION_PROBABILITY) & motif.is_variation
    pitch = np.where(is_unfitted, pitch, snap_to_scale(tables, start, pitch, length))
    return encode_notes(start, length, pitch, tables.grid.genome_length)


def _sample_fixed_cells(motif: Motif, grid: MetricGrid, melody_count: int, rng: Rng) -> Array:
    first_pulse, last_pulse = grid.pulse_by_cell[motif.notes.start[[0, motif.note_count - 1], 0]]
    pulse_count = last_pulse + 1 - first_pulse
    mean_fraction = _FREE_FRACTION_BASE - _FREE_FRACTION_SLOPE * motif.similarity
    free_fraction = rng.normal(mean_fraction, _FREE_FRACTION_DEVIATION, melody_count)
    free_fraction = np.clip(free_fraction, _MIN_FREE_FRACTION, _MAX_FREE_FRACTION)
    free_pulse_count = np.maximum(np.rint(free_fraction * pulse_count), 1) * (pulse_count > 1)

    relative_position = rng.random(melody_count) if motif.is_variation else 1
    free_start = first_pulse + (pulse_count - free_pulse_count) * relative_position
    is_fixed = grid.pulse_by_cell < np.rint(free_start)[:, None]
    if motif.is_variation:
        is_after_free = grid.pulse_by_cell >= np.rint(free_start + free_pulse_count)[:, None]
        is_fixed |= is_after_free & (np.arange(grid.genome_length) < motif.cell_count)
    return is_fixed
