"""Training examples for the evaluators, labeled from 0 to 10 by origin. No person rated them.

Human phrases have the highest label, followed by human phrases with more and more mutations, then
generated and random ones. Each retraining round adds the best phrases of an evolution run as
generated examples, so that the tree learns the patterns that it scored too highly.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import partial
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from livecomp.config.melody import HARMONIC_MUTATIONS, PAPER_MUTATIONS, EvolutionSettings
from livecomp.melody.arrays import Array, Rng
from livecomp.melody.evolution.initialization import initialize_genomes
from livecomp.melody.evolution.initialization_spec import InitializationSpec
from livecomp.melody.evolution.paper_mutations import PAPER_MUTATION_OPERATORS
from livecomp.melody.evolution.population import Population
from livecomp.melody.features.definitions import REGISTER_INDEX
from livecomp.melody.features.extraction import extract_features
from livecomp.melody.fitness.evaluators import TreeEvaluator
from livecomp.melody.fitness.function import FitnessFunction, compute_targets_and_weights
from livecomp.melody.fitness.targets import TargetTable
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.model.form import adapt_forms
from livecomp.melody.model.generative import GenerativeModels
from livecomp.training.melody.phrases import PhraseBatch, sample_phrase_batches

HUMAN_LABEL = 10
_LABEL_BY_MUTATION_COUNT = {3: 7, 6: 6, 12: 4}
_EVOLVED_LABEL = 3
_MARKOV_LABEL = 2
_RANDOM_LABEL = 0

_MARKOV_SETTINGS = EvolutionSettings(sequence_model_fraction=0.0)
_RANDOM_SETTINGS = EvolutionSettings(
    sequence_model_fraction=0.0, rhythm_methods=("uniform",), pitch_methods=("walk", "gaussian")
)
_TARGETED_SETTINGS = EvolutionSettings(
    population_size=8,
    mutations=PAPER_MUTATIONS + 3 * HARMONIC_MUTATIONS,
    crossover="one-point",
    crossover_rate=0.3,
    selection="crowding",
)
_UNTARGETED_SETTINGS = replace(_TARGETED_SETTINGS, target_weight=0.0)
_SETTINGS_AND_FRACTIONS = ((_TARGETED_SETTINGS, 0.7), (_UNTARGETED_SETTINGS, 0.3))
_GENERATION_COUNT = 12
_MAX_WINDOWS_PER_ROUND = 750  # for more examples, the runners-up of each window are used too
_MAX_BATCH_SIZE = 140  # phrases
_OWN_TARGET_PROBABILITY = 0.5


class LabeledFeatures(NamedTuple):
    """A data set for the evaluators."""

    features: Array  # (example, feature)
    labels: Array  # (example,), from 0 to HUMAN_LABEL
    piece_indices: Array  # (example,): the piece that supplied the chords

    def select_rows(self, rows: Array) -> "LabeledFeatures":
        return LabeledFeatures(*(column[rows] for column in self))


def concatenate_examples(parts: Sequence[LabeledFeatures]) -> LabeledFeatures:
    return LabeledFeatures(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def build_initial_examples(
    models: GenerativeModels,
    target_table: TargetTable,
    batches: Sequence[PhraseBatch],
    count_per_label: int,
    rng: Rng,
) -> LabeledFeatures:
    """Return every human phrase, and about `count_per_label` examples of each lower label."""
    parts = [_label_genes(models, batch, batch.genomes.genes, HUMAN_LABEL) for batch in batches]
    for batch in sample_phrase_batches(batches, count_per_label, _MAX_BATCH_SIZE, rng):
        parts += _build_mutated_examples(models, batch, rng)
        for settings, label in (_MARKOV_SETTINGS, _MARKOV_LABEL), (_RANDOM_SETTINGS, _RANDOM_LABEL):
            spec, _ = _sample_targets(batch, target_table, rng)
            genes = initialize_genomes(models, settings, spec, rng)
            parts.append(_label_genes(models, batch, genes, label))
    return concatenate_examples(parts)


def build_evolved_examples(
    models: GenerativeModels,
    target_table: TargetTable,
    batches: Sequence[PhraseBatch],
    evaluator: TreeEvaluator,
    example_count: int,
    rng: Rng,
    executor: Executor,
) -> LabeledFeatures:
    """Return about `example_count` of the best phrases evolved under `evaluator`.

    Some runs use no feature target, so that they expose the errors of the evaluator alone.
    """
    winner_count = -(-example_count // _MAX_WINDOWS_PER_ROUND)
    window_count = example_count / winner_count
    tasks = [
        (batch, settings)
        for settings, fraction in _SETTINGS_AND_FRACTIONS
        for batch in sample_phrase_batches(batches, fraction * window_count, _MAX_BATCH_SIZE, rng)
    ]
    evolve = partial(_evolve_examples, models, target_table, evaluator, winner_count)
    futures = [executor.submit(evolve, *task, rng.spawn(1)[0]) for task in tasks]
    return concatenate_examples([future.result() for future in futures])


def _evolve_examples(
    models: GenerativeModels,
    target_table: TargetTable,
    evaluator: TreeEvaluator,
    winner_count: int,
    batch: PhraseBatch,
    settings: EvolutionSettings,
    rng: Rng,
) -> LabeledFeatures:
    """Return the `winner_count` fittest phrases over the chords of each phrase of `batch`."""
    spec, weights = _sample_targets(batch, target_table, rng)
    population_spec = spec.select_rows(spec.context_indices.repeat(settings.population_size))
    genes = initialize_genomes(models, settings, population_spec, rng)
    fitness_function = FitnessFunction(
        spec.targets, weights, target_table.feature_scales, evaluator, models.surprisal, settings
    )
    population = Population(genes, spec.tables, models.surprisal, fitness_function, settings, rng)
    for _ in range(_GENERATION_COUNT):
        population.advance_generation()
    ranks = np.argsort(-population.fitness.reshape(batch.size, -1), axis=1, kind="stable")
    rows_by_rank = ranks.T[:winner_count] + np.arange(batch.size) * settings.population_size
    return concatenate_examples(
        [
            _label_genes(models, batch, population.genes[rows], _EVOLVED_LABEL)
            for rows in rows_by_rank
        ]
    )


def _build_mutated_examples(
    models: GenerativeModels, batch: PhraseBatch, rng: Rng
) -> Iterator[LabeledFeatures]:
    """Mutate each phrase repeatedly, and yield the batch at each labeled mutation count."""
    operators = list(PAPER_MUTATION_OPERATORS.values())
    genes, context_indices = batch.genomes.genes.copy(), batch.genomes.context_indices
    for mutation_count in range(1, max(_LABEL_BY_MUTATION_COUNT) + 1):
        operator_indices = rng.integers(len(operators), size=len(genes))
        for operator_index in np.unique(operator_indices):
            rows = operator_indices == operator_index
            genomes = GenomeBatch(genes[rows], context_indices[rows], batch.genomes.tables)
            genes[rows] = operators[operator_index](genomes, models.surprisal, rng)
        if mutation_count in _LABEL_BY_MUTATION_COUNT:
            yield _label_genes(models, batch, genes, _LABEL_BY_MUTATION_COUNT[mutation_count])


def _label_genes(
    models: GenerativeModels, batch: PhraseBatch, genes: Array, label: int
) -> LabeledFeatures:
    """Extract the features of `genes`, which has one row for each context of `batch`."""
    genomes = GenomeBatch(genes, batch.genomes.context_indices, batch.genomes.tables)
    features = extract_features(genomes, models.surprisal).T
    return LabeledFeatures(features, np.full(batch.size, label), batch.piece_indices)


def _sample_targets(
    batch: PhraseBatch, target_table: TargetTable, rng: Rng
) -> tuple[InitializationSpec, Array]:
    """Return a spec for one melody in each context, and feature weights (feature, context).

    A target is either the context's own human phrase or, as in live play, another phrase.
    """
    tables = batch.genomes.tables
    random_indices = rng.integers(len(target_table.piece_indices), size=batch.size)
    uses_own_target = rng.random(batch.size) < _OWN_TARGET_PROBABILITY
    target_indices = np.where(uses_own_target, batch.phrase_indices, random_indices)
    adjusted_targets = target_table.adjust_to_chords(target_indices, tables)
    adjusted_targets[REGISTER_INDEX] = target_table.features[REGISTER_INDEX, batch.phrase_indices]
    targets, weights = compute_targets_and_weights(adjusted_targets, tables)
    forms = adapt_forms(target_table.forms[..., target_indices], tables)
    articulation = target_table.articulation[:, target_indices].astype(np.float32)
    spec = InitializationSpec(tables, batch.genomes.context_indices, targets, forms, articulation)
    return spec, weights
