"""The pipeline that trains a style model from corpus pieces."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from livecomp.config.melody import EvolutionSettings
from livecomp.errors import UserError
from livecomp.melody.arrays import Array, Rng
from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.features.extraction import extract_features
from livecomp.melody.fitness.evaluators import TreeEvaluator
from livecomp.melody.fitness.targets import TargetTable
from livecomp.melody.model.generative import GenerativeModels
from livecomp.melody.model.pitch_steps import PITCH_SPEC
from livecomp.melody.model.rhythm_steps import RHYTHM_SPEC
from livecomp.melody.model.sequence_network import SequenceNetwork
from livecomp.melody.style import CLASS_COUNTS, StyleModel
from livecomp.process_pool import SERIAL_EXECUTOR
from livecomp.theory.chord import ChordSpan
from livecomp.theory.pitch import Note
from livecomp.training.corpus.piece import Piece
from livecomp.training.melody.articulation import fit_articulation
from livecomp.training.melody.discriminator import BoostingSchedule, train_discriminator
from livecomp.training.melody.evaluators import (
    CrossValidationResult,
    cross_validate,
    fit_mlp,
    fit_tree,
)
from livecomp.training.melody.intended_rhythm import IMPROVISED_STYLES, clean_transcription
from livecomp.training.melody.labeling import (
    LabeledFeatures,
    build_evolved_examples,
    build_initial_examples,
    concatenate_examples,
)
from livecomp.training.melody.phrases import PhraseBatch, extract_phrase_batches
from livecomp.training.melody.sequence_model import train_sequence_network
from livecomp.training.melody.statistics import (
    find_common_patterns,
    fit_markov_chains,
    fit_surprisal_tables,
)
from livecomp.training.melody.targets import build_target_table

MIN_PHRASE_COUNT = 12
RECOMMENDED_PHRASE_COUNT = 200
MAX_WORKER_COUNT = 4  # more would mostly be idle
_EXAMPLES_PER_LABEL = 700
_MAX_EXAMPLES_PER_ROUND = 1500
_WINNERS_PER_ROUND = 350
_DEFAULT_CLASS_COUNT = EvolutionSettings().class_count

ProgressCallback = Callable[[str, float], None]  # takes a stage name and its completed fraction


class TrainingConfig(NamedTuple):
    """The options of `livecomp train`."""

    base: StyleModel | None = None  # the style whose sequence networks are fine-tuned
    blues: bool = False  # analyze the chords with blues scales
    stretch: int = 1  # multiplies the duration of every note and chord
    markov_order: int = 4
    retraining_rounds: int = 4
    boosting: BoostingSchedule | None = None  # None derives it from `retraining_rounds`
    patterns: Array | None = None  # rhythm patterns; None selects the corpus's most common bars
    mlp_feature_indices: Sequence[int] = range(len(FEATURES))
    seed: int = 0


class TrainingResult(NamedTuple):
    """A trained style, with the amount of data used and the evaluators' data set."""

    style: StyleModel
    piece_count: int
    phrase_count: int
    examples: LabeledFeatures

    def cross_validate_tree(self) -> CrossValidationResult | None:
        """Cross-validate the paper's tree of the default class count. Return None for one piece."""
        fit_default_tree = partial(fit_tree, class_count=_DEFAULT_CLASS_COUNT)
        with ThreadPoolExecutor(MAX_WORKER_COUNT) as executor:  # scikit-learn releases the GIL
            return cross_validate(self.examples, fit_default_tree, executor)


def train_style(
    pieces: Sequence[Piece],
    config: TrainingConfig,
    on_progress: ProgressCallback = lambda stage, fraction: None,
    on_skip: Callable[[str, str], None] = lambda piece_id, reason: None,
    executor: Executor = SERIAL_EXECUTOR,
) -> TrainingResult:
    """Train a style. Raise UserError if `pieces` yield fewer than MIN_PHRASE_COUNT phrases.

    Each task of `executor` has its own random generator, so the result does not depend on it.
    """
    rng = np.random.default_rng(config.seed)
    on_progress("Finding phrases", 0)
    batches = prepare_phrases(pieces, config, executor)
    used_piece_indices = {index for batch in batches for index in batch.piece_indices.tolist()}
    for index, piece in enumerate(pieces):
        if index not in used_piece_indices:
            on_skip(piece.id, "no four consecutive bars have both melody and chords")
    phrase_count = sum(batch.size for batch in batches)
    if phrase_count < MIN_PHRASE_COUNT:
        raise UserError(
            f"Not enough training data: found {phrase_count} four-bar phrases of melody over "
            f"chords; at least {MIN_PHRASE_COUNT} are required and {RECOMMENDED_PHRASE_COUNT} "
            "are recommended. Add more files."
        )
    models, target_table = _train_models_and_targets(batches, config, rng, on_progress, executor)
    on_progress("Training the boosted trees", 0)
    schedule = config.boosting or BoostingSchedule(
        math.ceil(config.retraining_rounds / 2), _WINNERS_PER_ROUND
    )
    discriminator = executor.submit(
        train_discriminator, models, target_table, batches, schedule, rng.spawn(1)[0]
    )
    examples = build_evaluator_dataset(
        models, target_table, batches, config.retraining_rounds, rng, on_progress, executor
    )
    mlp = executor.submit(fit_mlp, examples, list(config.mlp_feature_indices))
    trees: dict[int, TreeEvaluator] = {}
    fitted_trees = executor.map(partial(fit_tree, examples), CLASS_COUNTS)
    for class_count, tree in zip(CLASS_COUNTS, fitted_trees, strict=True):
        on_progress("Fitting the decision trees", len(trees) / len(CLASS_COUNTS))
        trees[class_count] = tree
    style = StyleModel(models, target_table, trees, mlp.result(), discriminator.result())
    return TrainingResult(style, len(used_piece_indices), phrase_count, examples)


def build_evaluator_dataset(
    models: GenerativeModels,
    target_table: TargetTable,
    batches: Sequence[PhraseBatch],
    retraining_rounds: int,
    rng: Rng,
    on_progress: ProgressCallback = lambda stage, fraction: None,
    executor: Executor = SERIAL_EXECUTOR,
) -> LabeledFeatures:
    """Return the labeled examples. Each round fits a tree and adds phrases evolved under it."""
    examples = build_initial_examples(models, target_table, batches, _EXAMPLES_PER_LABEL, rng)
    count_per_round = min(_MAX_EXAMPLES_PER_ROUND, len(target_table.piece_indices) * 2 // 3)
    for round_index in range(retraining_rounds):
        on_progress("Retraining on evolved phrases", round_index / retraining_rounds)
        evaluator = fit_tree(examples, _DEFAULT_CLASS_COUNT)
        evolved_examples = build_evolved_examples(
            models, target_table, batches, evaluator, count_per_round, rng, executor
        )
        examples = concatenate_examples([examples, evolved_examples])
    return examples


def prepare_phrases(
    pieces: Sequence[Piece], config: TrainingConfig, executor: Executor = SERIAL_EXECUTOR
) -> list[PhraseBatch]:
    """Return the phrases to learn from. Transcribed solos get their intended rhythm."""
    cleaned_pieces = [
        piece._replace(melody=clean_transcription(piece.melody))
        if piece.style in IMPROVISED_STYLES
        else piece
        for piece in pieces
    ]
    stretched_pieces = [_stretch_piece(piece, config.stretch) for piece in cleaned_pieces]
    return extract_phrase_batches(stretched_pieces, config.blues, executor)


def _stretch_piece(piece: Piece, factor: int) -> Piece:
    if factor == 1:
        return piece
    melody = (Note(note.start * factor, note.length * factor, note.pitch) for note in piece.melody)
    chords = (
        ChordSpan(span.start * factor, span.length * factor, span.chord) for span in piece.chords
    )
    return piece._replace(melody=tuple(melody), chords=tuple(chords))


def _train_rhythm_network(
    batches: Sequence[PhraseBatch], features: Array, base_network: SequenceNetwork | None, rng: Rng
) -> SequenceNetwork:
    """A task for a worker, which must use its own RHYTHM_SPEC: specs are compared by identity."""
    return train_sequence_network(
        RHYTHM_SPEC, batches, features, base_network, rng, lambda fraction: None
    )


def _train_models_and_targets(
    batches: Sequence[PhraseBatch],
    config: TrainingConfig,
    rng: Rng,
    on_progress: ProgressCallback,
    executor: Executor,
) -> tuple[GenerativeModels, TargetTable]:
    surprisal = fit_surprisal_tables(batches)
    features = np.hstack([extract_features(batch.genomes, surprisal) for batch in batches])
    articulation_model, phrase_articulation = fit_articulation(batches)
    base_models = config.base.generative_models if config.base else None
    base_rhythm_network = base_models.rhythm_network if base_models else None
    rhythm_network = executor.submit(
        _train_rhythm_network, batches, features, base_rhythm_network, rng.spawn(1)[0]
    )
    pitch_network = train_sequence_network(
        PITCH_SPEC,
        batches,
        features,
        base_models.pitch_network if base_models else None,
        rng,
        partial(on_progress, "Training the sequence networks"),
    )
    duration_chain, pitch_chain, interval_chain = fit_markov_chains(batches, config.markov_order)
    patterns = find_common_patterns(batches) if config.patterns is None else config.patterns
    models = GenerativeModels(
        rhythm_network=rhythm_network.result(),
        pitch_network=pitch_network,
        duration_chain=duration_chain,
        pitch_chain=pitch_chain,
        interval_chain=interval_chain,
        rhythm_patterns=patterns,
        surprisal=surprisal,
        articulation=articulation_model,
    )
    return models, build_target_table(batches, features, phrase_articulation)
