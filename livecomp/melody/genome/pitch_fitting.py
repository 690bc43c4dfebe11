"""Moving pitches along, and onto, the scale that is active at each table index."""

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.metric_grid import QUARTER_CELLS
from livecomp.melody.genome.pitch_roles import (
    AVOID_NOTE,
    NEAREST_CHORD_TONE,
    NEAREST_SCALE_TONE,
    SCALE_TONE_ABOVE,
    SCALE_TONE_BELOW,
)


def transpose_in_scale(
    tables: ContextTables, table_indices: Array, pitch: Array, scale_steps: Array
) -> Array:
    """Return each pitch moved by `scale_steps`, from -2 to 2."""
    for step in (1, 2):
        above = tables.get_neighbors(table_indices, pitch, SCALE_TONE_ABOVE)
        pitch = np.where(scale_steps >= step, above, pitch)
        below = tables.get_neighbors(table_indices, pitch, SCALE_TONE_BELOW)
        pitch = np.where(scale_steps <= -step, below, pitch)
    return pitch


def snap_to_scale(
    tables: ContextTables, table_indices: Array, pitch: Array, length: Array
) -> Array:
    """Return the nearest scale tones, with chord tones in place of avoid notes a beat or longer."""
    pitch = tables.get_neighbors(table_indices, pitch, NEAREST_SCALE_TONE)
    is_avoid_note = tables.get_roles(table_indices, pitch) & AVOID_NOTE > 0
    chord_tone = tables.get_neighbors(table_indices, pitch, NEAREST_CHORD_TONE)
    return np.where(is_avoid_note & (length >= QUARTER_CELLS), chord_tone, pitch)
