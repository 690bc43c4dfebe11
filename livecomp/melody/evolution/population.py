"""The generation loop: crossover, mutation, repair, evaluation and survivor selection."""

import math
from collections import Counter, deque
from functools import cached_property

import numpy as np

from livecomp.config.melody import RESAMPLE_MUTATION, EvolutionSettings
from livecomp.melody.arrays import Array, Rng
from livecomp.melody.evolution.constraints import ConstraintRepair
from livecomp.melody.evolution.crossover import CROSSOVER_OPERATORS, get_mate_rows
from livecomp.melody.evolution.musical_mutations import MUSICAL_MUTATION_OPERATORS
from livecomp.melody.evolution.paper_mutations import PAPER_MUTATION_OPERATORS
from livecomp.melody.evolution.selection import SELECTION_OPERATORS, sample_fittest_parents
from livecomp.melody.evolution.span_resampling import SpanResampler
from livecomp.melody.evolution.splicing import Splicer
from livecomp.melody.features.surprisal import SurprisalTables
from livecomp.melody.fitness.function import FitnessFunction
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.encoding import clip_pitches
from livecomp.melody.genome.pitch_roles import NEAREST_SCALE_TONE

MUTATION_OPERATORS = PAPER_MUTATION_OPERATORS | MUSICAL_MUTATION_OPERATORS

_MIN_ROWS_PER_MUTATION = 24  # with fewer, numpy's call overhead outweighs the work
_MAX_MUTATIONS_PER_GENERATION = 8
# Smaller gains in cost come from the errors of the fitness function, and sound no better.
_CONVERGENCE_GENERATIONS = 5
_MIN_COST_GAIN = 0.02


class Population:
    """One independent subpopulation for each context of `tables`, all evolved in one batch.

    `genes` has shape (melody, cell) and `fitness` has shape (melody,). The rows are grouped by
    context, with the same even number in each group. `constraints`, if given, repair all new
    genes before they are evaluated. Without a `resampler`, the `resample` mutation is left out.
    """

    def __init__(
        self,
        genes: Array,
        tables: ContextTables,
        surprisal: SurprisalTables,
        fitness_function: FitnessFunction,
        settings: EvolutionSettings,
        rng: Rng,
        constraints: ConstraintRepair | None = None,
        resampler: SpanResampler | None = None,
    ) -> None:
        self.tables = tables
        self._surprisal = surprisal
        self.fitness_function = fitness_function
        self._settings = settings
        self._rng = rng
        self._constraints = constraints
        self._is_fixed = (
            constraints.is_fixed if constraints else np.zeros(tables.grid.genome_length, bool)
        )
        self._resampler = resampler
        self._mutation_names = [name for name in settings.mutations if name != RESAMPLE_MUTATION]
        self._resample_count = len(settings.mutations) - len(self._mutation_names)
        self._generation = 0
        self._group_size = len(genes) // tables.context_count
        self._group_starts = np.arange(tables.context_count) * self._group_size
        self._context_indices = np.repeat(np.arange(tables.context_count), self._group_size)
        self._founders, self._founder_fitness = self._repair_and_evaluate(genes)
        self.genes, self.fitness = self._founders, self._founder_fitness
        self._best_fitness = deque([self.fitness.max()], _CONVERGENCE_GENERATIONS + 1)

    @property
    def has_converged(self) -> bool:
        """Whether truncation selection has all but stopped improving the fittest melody."""
        history = self._best_fitness
        return (
            self._settings.selection == "truncation"
            and len(history) == history.maxlen
            and bool(history[-1] < history[0] * math.exp(_MIN_COST_GAIN))
        )

    def advance_generation(self) -> None:
        """Select the parents, create one child for each, and select the survivors."""
        group_shape = (self.tables.context_count, self._group_size)
        group_starts = self._group_starts[:, None]
        if self._settings.selection == "truncation":
            member_rows = np.arange(len(self.genes))
            parent_indices = sample_fittest_parents(self.fitness.reshape(group_shape), self._rng)
            parent_rows = (group_starts + parent_indices).ravel()
        else:
            shuffled_indices = self._rng.random(group_shape).argsort(axis=1)
            member_rows = parent_rows = (group_starts + shuffled_indices).ravel()
        children = self._create_children(self.genes[parent_rows])
        children, child_fitness = self._repair_and_evaluate(children)

        # Group by context; within each, the members precede the children.
        members = self.genes[member_rows].reshape(*group_shape, -1)
        children = children.reshape(*group_shape, -1)
        fitness = np.hstack(
            [self.fitness[member_rows].reshape(group_shape), child_fitness.reshape(group_shape)]
        )
        select_survivors = SELECTION_OPERATORS[self._settings.selection]
        survivors = select_survivors(members, children, fitness, self._rng)
        survivor_rows = (2 * group_starts + survivors).ravel()
        all_genes = np.concatenate([members, children], axis=1).reshape(fitness.size, -1)
        self.genes, self.fitness = all_genes[survivor_rows], fitness.take(survivor_rows)
        self._best_fitness.append(self.fitness.max())

    def get_best_rows(self) -> Array:
        """Return the row of the fittest melody of each context, shape (context,)."""
        return self._group_starts + self.fitness.reshape(-1, self._group_size).argmax(axis=1)

    def rank_genomes(self) -> tuple[Array, Array]:
        """Return the genes and fitness of the members and the founders, fittest first.

        The members converge on one melody, so the founders supply alternatives to it.
        """
        genes = np.vstack([self.genes, self._founders])
        fitness = np.append(self.fitness, self._founder_fitness)
        rows = np.argsort(-fitness, kind="stable")
        return genes[rows], fitness[rows]

    @cached_property
    def _splicer(self) -> Splicer:
        return Splicer(self._founders, self.tables.context_count, self.tables.grid)

    def _create_children(self, parents: Array) -> Array:
        settings, rng = self._settings, self._rng
        self._generation += 1
        if self._resampler and self._is_resampling_due():
            return self._resampler.resample_spans(self._build_batch(parents), self._is_fixed, rng)
        genes, mutated_rows = parents.copy(), np.arange(len(parents))
        if settings.crossover == "splice":  # a child is either spliced or mutated
            is_spliced = rng.random(len(genes)) < settings.crossover_rate
            rows, mutated_rows = np.flatnonzero(is_spliced), np.flatnonzero(~is_spliced)
            batch, mates = self._build_batch(parents, rows), parents[get_mate_rows(len(genes))]
            genes[rows] = self._splicer.splice_spans(batch, mates[rows], self._is_fixed, rng)
        elif settings.crossover != "none":
            is_crossed = rng.random(len(genes) // 2) < settings.crossover_rate
            genes = CROSSOVER_OPERATORS[settings.crossover](
                genes, is_crossed, self.tables.grid, rng
            )
        for name, block in self._assign_mutations(len(mutated_rows)):
            batch = self._build_batch(genes, mutated_rows[block])
            mutated = MUTATION_OPERATORS[name](batch, self._surprisal, rng)
            if settings.keep_in_scale and name in PAPER_MUTATION_OPERATORS:
                _snap_changed_pitches(mutated, batch)
            genes[mutated_rows[block]] = mutated
        return genes

    def _build_batch(self, genes: Array, rows: Array | slice = slice(None)) -> GenomeBatch:
        return GenomeBatch(genes[rows], self._context_indices[rows], self.tables)

    def _is_resampling_due(self) -> bool:
        """`resample` costs little more for all rows than for one, so it takes whole generations.

        They are evenly spaced, in proportion to its count among the mutations.
        """
        total_count = len(self._settings.mutations) or 1
        return self._generation * self._resample_count % total_count < self._resample_count

    def _assign_mutations(self, row_count: int) -> list[tuple[str, slice]]:
        """Sample a few of the configured mutations and divide the rows among them."""
        names = self._mutation_names
        if not names or not row_count:
            return []
        block_count = max(row_count // _MIN_ROWS_PER_MUTATION, 1)
        block_count = min(block_count, len(names), _MAX_MUTATIONS_PER_GENERATION)
        sampled_indices = self._rng.permutation(len(names))[:block_count]
        assignments: list[tuple[str, slice]] = []
        end_block = 0
        for name, count in Counter(names[index] for index in sampled_indices).items():
            start_block, end_block = end_block, end_block + count
            rows = slice(
                row_count * start_block // block_count, row_count * end_block // block_count
            )
            assignments.append((name, rows))
        return assignments

    def _repair_and_evaluate(self, genes: Array) -> tuple[Array, Array]:
        """Return the repaired genes and their fitness."""
        genes = self._build_batch(genes).remove_invalid_notes()
        if self._constraints:
            genes = self._constraints.repair_genes(genes)
        return genes, self.fitness_function.evaluate_batch(self._build_batch(genes))


def _snap_changed_pitches(mutated: Array, original: GenomeBatch) -> None:
    """Move each pitch of `mutated` that differs from `original` to a scale tone, in place."""
    row, cell = np.nonzero((mutated != original.genes) & (mutated >= 0))
    table_indices = original.context_indices[row] * original.grid.genome_length + cell
    pitch = original.tables.get_neighbors(table_indices, mutated[row, cell], NEAREST_SCALE_TONE)
    mutated[row, cell] = clip_pitches(pitch)
