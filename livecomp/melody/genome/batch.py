"""A batch of genomes with the contexts that they are evaluated in."""

from functools import cached_property

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.encoding import HOLD, REST, NoteArrays, decode_genes, encode_notes


class GenomeBatch:
    """`genes` (melody, cell), with each melody's index (melody,) into the contexts of `tables`.

    The decoded notes are cached, so methods return new genes and never modify the batch.
    """

    def __init__(self, genes: Array, context_indices: Array, tables: ContextTables) -> None:
        self.genes = genes
        self.context_indices = context_indices
        self.tables = tables
        self.grid = tables.grid
        self.size = len(genes)

    @classmethod
    def in_first_context(cls, genes: Array, tables: ContextTables) -> "GenomeBatch":
        return cls(genes, np.zeros(len(genes), int), tables)

    @cached_property
    def notes(self) -> NoteArrays:
        return decode_genes(self.genes)

    @cached_property
    def table_indices(self) -> Array:
        """The flat index of each onset into the context tables, shape (note, melody)."""
        return self.notes.start + self.context_indices * self.grid.genome_length

    def select_rows(self, rows: slice) -> "GenomeBatch":
        return GenomeBatch(self.genes[rows], self.context_indices[rows], self.tables)

    def replace_pitches(self, pitch: Array) -> Array:
        """Return genes with the same rhythms and the given `pitch` (note, melody)."""
        return encode_notes(self.notes.start, self.notes.length, pitch, self.grid.genome_length)

    def remove_invalid_notes(self) -> Array:
        """Return genes with no onset off the grid and no note sounding where there is no chord."""
        is_onset_forbidden = self.tables.is_onset_forbidden[self.context_indices]
        has_chord = self.tables.has_chord[self.context_indices]
        genes = self.genes.copy()
        genes[is_onset_forbidden & (genes >= 0)] = HOLD
        if not has_chord[:, :-1].all():
            genes[~has_chord] = REST
        genes[:, -1] = REST
        return genes
