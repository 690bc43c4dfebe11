"""The generator's own winners, for the discriminator to learn from.

Many performances advance together, one window at a time, so that numpy works on large batches. As
in live play, each follows another piece's targets and has its own earlier winners as its history.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from livecomp.config.knobs import Knobs
from livecomp.config.melody import EvolutionSettings
from livecomp.melody.arrays import Array, Rng
from livecomp.melody.evolution.initialization import get_temperature, initialize_genomes
from livecomp.melody.evolution.initialization_spec import InitializationSpec
from livecomp.melody.evolution.population import Population
from livecomp.melody.fitness.discriminator import Discriminator
from livecomp.melody.fitness.function import FitnessFunction, compute_targets_and_weights
from livecomp.melody.fitness.request_penalty import DefectPenalty
from livecomp.melody.fitness.target_sequencer import TargetSequencer
from livecomp.melody.fitness.targets import TargetTable
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.context import ContextTables, WindowContext
from livecomp.melody.genome.metric_grid import MetricGrid
from livecomp.melody.model.form import PHRASE_BARS, adapt_forms
from livecomp.melody.model.generative import GenerativeModels
from livecomp.training.melody.phrases import PhraseBatch

_WINDOWS_PER_PERFORMANCE = 6


def compute_piece_weights(piece_indices: Array) -> Array:
    """Return a weight for each phrase, such that those of each piece sum to 1."""
    return 1 / np.bincount(piece_indices)[piece_indices]


class Winners(NamedTuple):
    """The fittest melody of each context."""

    genomes: GenomeBatch
    target_indices: Array  # (melody,): into the target table


class SelfPlay(NamedTuple):
    """The parts of a style that a search needs."""

    models: GenerativeModels
    target_table: TargetTable
    discriminator: Discriminator
    settings: EvolutionSettings

    def generate_winners(
        self, batches: Sequence[PhraseBatch], winner_count: int, rng: Rng
    ) -> Iterator[tuple[GenomeBatch, Array]]:
        """Yield about `winner_count` winners, with the pieces (melody,) that gave their chords."""
        piece_count = len({index for batch in batches for index in batch.piece_indices.tolist()})
        performances_per_piece = winner_count / (_WINDOWS_PER_PERFORMANCE - 1) / piece_count
        for grid in dict.fromkeys(batch.genomes.grid for batch in batches):
            meter_batches = [batch for batch in batches if batch.genomes.grid is grid]
            contexts = [context for batch in meter_batches for context in batch.contexts]
            piece_indices = np.concatenate([batch.piece_indices for batch in meter_batches])
            weights = compute_piece_weights(piece_indices)
            count = round(performances_per_piece * weights.sum())
            if not count:
                continue
            first_rows = rng.choice(len(contexts), count, p=weights / weights.sum())
            rows = (first_rows + np.arange(_WINDOWS_PER_PERFORMANCE)[:, None]) % len(contexts)
            windows = [[contexts[row] for row in window_rows] for window_rows in rows]
            for index, winners in enumerate(self.perform_windows(grid, windows, rng)):
                if index:  # the first follows another piece's notes, which would identify it
                    yield winners.genomes, piece_indices[rows[index]]

    def perform_windows(
        self, grid: MetricGrid, windows: Sequence[Sequence[WindowContext]], rng: Rng
    ) -> Iterator[Winners]:
        """Yield the winners of each of `windows`, which has one context for each performance."""
        sequencers = [TargetSequencer(self.target_table, rng) for _ in windows[0]]
        first_bars = [context.start_bar for context in windows[0]]
        history = np.array([context.history_genes for context in windows[0]])
        for index, window in enumerate(windows):
            contexts = [
                context._replace(history_genes=genes, start_bar=first_bar + index * PHRASE_BARS)
                for context, genes, first_bar in zip(window, history, first_bars, strict=True)
            ]
            target_indices = np.array(
                [
                    sequencer.select_phrase(context.start_bar, grid)
                    for sequencer, context in zip(sequencers, contexts, strict=True)
                ]
            )
            genomes = self._evolve_window(ContextTables(grid, contexts), target_indices, rng)
            history = np.hstack([history[:, grid.cell_count :], genomes.genes[:, :-1]])
            yield Winners(genomes, target_indices)

    def _evolve_window(self, tables: ContextTables, target_indices: Array, rng: Rng) -> GenomeBatch:
        models, table, discriminator, settings = self
        targets, weights = compute_targets_and_weights(
            table.adjust_to_chords(target_indices, tables), tables
        )
        context_indices = np.arange(tables.context_count)
        forms = adapt_forms(table.forms[..., target_indices], tables)
        articulation = table.articulation[:, target_indices].astype(np.float32)
        spec = InitializationSpec(tables, context_indices, targets, forms, articulation)
        temperature = get_temperature(Knobs())
        population_spec = spec.select_rows(context_indices.repeat(settings.population_size))
        genes = initialize_genomes(models, settings, population_spec, rng, temperature)
        penalty = DefectPenalty(Knobs(), settings, discriminator)
        fitness_function = FitnessFunction(
            targets,
            weights,
            table.feature_scales,
            discriminator,
            models.surprisal,
            settings,
            penalty.compute_costs,
        )
        population = Population(genes, tables, models.surprisal, fitness_function, settings, rng)
        for _ in range(settings.generations):
            population.advance_generation()
        return GenomeBatch(population.genes[population.get_best_rows()], context_indices, tables)
