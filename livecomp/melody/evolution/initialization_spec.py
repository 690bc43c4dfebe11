"""The inputs shared by all methods of creating genomes."""

from typing import NamedTuple

from livecomp.melody.arrays import Array
from livecomp.melody.genome.context import ContextTables


class InitializationSpec(NamedTuple):
    """The context, target, form and articulation of each melody to be created."""

    tables: ContextTables
    context_indices: Array  # (melody,)
    targets: Array  # (feature, melody)
    forms: Array  # (bar, entry, melody)
    articulation: Array  # (parameter, melody)

    @property
    def melody_count(self) -> int:
        return len(self.context_indices)

    def select_rows(self, rows: Array) -> "InitializationSpec":
        """Return the spec of the melodies that `rows`, a mask or an index array, selects."""
        return InitializationSpec(
            self.tables,
            self.context_indices[rows],
            self.targets[..., rows],
            self.forms[..., rows],
            self.articulation[..., rows],
        )


class GenomeTemplate(NamedTuple):
    """Genes that the sequence model must copy. Both arrays have shape (melody, cell).

    At a fixed cell with UNASSIGNED_PITCH, the onset is copied and the pitch is sampled.
    """

    genes: Array
    is_fixed: Array

    def select_rows(self, rows: Array) -> "GenomeTemplate":
        return GenomeTemplate(self.genes[rows], self.is_fixed[rows])
