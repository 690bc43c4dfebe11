"""The `resample` mutation: masks a span of each melody and samples it from the sequence model.

The model sees the notes before the span, the chords and the target, so a child is as idiomatic as
a new melody, and keeps the rest of its parent.
"""

from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array, Rng
from livecomp.melody.evolution.initialization_spec import GenomeTemplate, InitializationSpec
from livecomp.melody.evolution.sequence_initializer import sample_sequence_genomes
from livecomp.melody.evolution.spans import sample_span_masks
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.encoding import UNASSIGNED_PITCH
from livecomp.melody.model.generative import GenerativeModels

_KEEP_RHYTHM_PROBABILITY = 0.5


class SpanResampler(NamedTuple):
    """What the sequence model needs to continue the melodies of a population."""

    models: GenerativeModels
    spec: InitializationSpec  # with one row for each context
    temperature: float
    keep_rhythm: bool = False

    def resample_spans(self, batch: GenomeBatch, is_fixed: Array, rng: Rng) -> Array:
        """Return new genes (melody, cell), in which a span has new pitches or wholly new notes."""
        is_masked = sample_span_masks(batch.grid, is_fixed, batch.size, rng)
        keeps_rhythm = (rng.random((batch.size, 1)) < _KEEP_RHYTHM_PROBABILITY) | self.keep_rhythm
        genes = np.where(is_masked & (batch.genes >= 0), UNASSIGNED_PITCH, batch.genes)
        template = GenomeTemplate(genes, ~is_masked | keeps_rhythm)
        spec = self.spec.select_rows(batch.context_indices)
        return sample_sequence_genomes(self.models, spec, template, self.temperature, rng)
