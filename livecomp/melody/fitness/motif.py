"""A request's motif on the metric grid, and the similarity of melodies to it."""

from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.encoding import decode_genes
from livecomp.melody.genome.metric_grid import MetricGrid
from livecomp.melody.genome.note_codes import compute_intervals
from livecomp.melody.genome.quantization import genome_from_notes
from livecomp.melody.request import PhraseRequest

_MIN_VARIATION_SIMILARITY = 0.75
_MAX_SHAPE_DIFFERENCE = 2  # semitones between two intervals that count as the same shape


class MotifSimilarity(NamedTuple):
    """Matching notes over the mean note count of melody and motif; each has shape (melody,)."""

    rhythm: Array
    shape: Array
    pitch: Array


class Motif:
    """The notes that a phrase must resemble, to the degree `similarity` (0 to 1).

    A variation (`is_variation`) keeps the motif's register and most of its pitches. An answer
    keeps only its rhythm and shape.
    """

    def __init__(self, genome: Array, similarity: float, grid: MetricGrid) -> None:
        self.genome = genome  # (cell,)
        self.similarity = similarity
        self.is_variation = similarity >= _MIN_VARIATION_SIMILARITY
        self.notes = decode_genes(genome[None])
        self.note_count = int(self.notes.note_counts[0])
        last_bar = int(self.notes.start[self.note_count - 1, 0]) // grid.cells_per_bar
        self.cell_count = (last_bar + 1) * grid.cells_per_bar  # of the bars that it occupies
        self._interval_by_cell = np.zeros(grid.genome_length, np.int16)
        self._interval_by_cell[self.notes.start] = compute_intervals(self.notes)

    def measure_similarity(self, batch: GenomeBatch) -> MotifSimilarity:
        """Compare each melody with the motif, over the motif's bars only."""
        notes = batch.notes
        is_compared = notes.is_note & (notes.start < self.cell_count)
        mean_note_count = (is_compared.sum(axis=0) + self.note_count) / 2
        motif_gene = self.genome.take(notes.start)
        motif_interval = self._interval_by_cell.take(notes.start)
        interval = compute_intervals(notes)
        has_same_onset = is_compared & (motif_gene >= 0)
        has_same_direction = np.sign(interval) == np.sign(motif_interval)
        has_similar_size = np.abs(interval - motif_interval) <= _MAX_SHAPE_DIFFERENCE
        has_same_shape = has_same_onset & has_same_direction & has_similar_size
        has_same_pitch = has_same_onset & (motif_gene == notes.pitch)
        return MotifSimilarity(
            rhythm=has_same_onset.sum(axis=0) / mean_note_count,
            shape=has_same_shape.sum(axis=0) / mean_note_count,
            pitch=has_same_pitch.sum(axis=0) / mean_note_count,
        )


def build_motif(request: PhraseRequest, grid: MetricGrid) -> Motif | None:
    """Return None if the request has no motif note within `grid`, or asks for no similarity."""
    if not request.motif or request.motif_similarity <= 0:
        return None
    genome = genome_from_notes(request.motif, grid)
    return Motif(genome, request.motif_similarity, grid) if (genome >= 0).any() else None
