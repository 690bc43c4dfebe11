"""The phrase generator: turns a `PhraseRequest` into a `Phrase`.

1. Build lookup tables for the window's chords and history (`genome/context.py`).
2. Select a corpus phrase as the target and adapt it to the request (`fitness/target_*.py`).
3. Fill a population with inherited genomes and new ones (`evolution/initialization.py`).
4. Evolve it (`evolution/population.py`) under the fitness function (`fitness/function.py`).
5. Convert the fittest genomes to notes (`phrase_builder.py`).
"""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from msgspec.structs import replace

from livecomp.config.melody import EvolutionSettings
from livecomp.melody.arrays import Array
from livecomp.melody.evolution.constraints import ConstraintRepair
from livecomp.melody.evolution.initialization import get_temperature, initialize_genomes
from livecomp.melody.evolution.initialization_spec import GenomeTemplate, InitializationSpec
from livecomp.melody.evolution.motif_templates import sample_motif_template
from livecomp.melody.evolution.population import Population
from livecomp.melody.evolution.span_resampling import SpanResampler
from livecomp.melody.features.definitions import DENSITY_INDEX, REGISTER_INDEX
from livecomp.melody.fitness.function import (
    Evaluator,
    FitnessFunction,
    compute_targets_and_weights,
)
from livecomp.melody.fitness.motif import Motif, build_motif
from livecomp.melody.fitness.preferences import PreferenceModel
from livecomp.melody.fitness.reasons import Reason
from livecomp.melody.fitness.request_penalty import RequestPenalty
from livecomp.melody.fitness.target_selection import select_target
from livecomp.melody.fitness.target_sequencer import TargetSequencer
from livecomp.melody.fitness.targets import FeatureTarget
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.context import ContextTables, build_context_tables
from livecomp.melody.genome.metric_grid import MetricGrid
from livecomp.melody.genome.pitch_fitting import snap_to_scale
from livecomp.melody.genome.pitch_roles import IN_CHORD, IN_SCALE
from livecomp.melody.model.form import DENSITY_ENTRY, adapt_forms
from livecomp.melody.phrase_builder import PhraseSearch, build_phrase, explain_winner
from livecomp.melody.request import MAX_CANDIDATES, ChordWindow, Phrase, PhraseRequest, Rating
from livecomp.melody.style import StyleModel

MAX_STORED_POPULATIONS = 64  # of windows whose chords may return
_MAX_OPEN_SEARCHES = 6
_INHERITED_DIVISOR = 4  # a new target keeps one genome in this many


class _InheritedGenomes(NamedTuple):
    """Genomes from an earlier population."""

    genes: Array  # (melody, cell)
    generation: int


class PhraseGenerator:
    """Evolves phrases in one style. The same seed and sequence of calls give the same phrases."""

    def __init__(self, style: StyleModel, settings: EvolutionSettings, seed: int) -> None:
        self._style = style
        self._surprisal = style.generative_models.surprisal
        self._settings = settings
        self._population_size = (
            settings.population_size + settings.population_size % 2
        )  # whole pairs
        self._inherited_count = self._population_size // _INHERITED_DIVISOR
        sequencer_rng, self._rng = np.random.default_rng(seed % 2**64).spawn(2)
        self._target_sequencer = TargetSequencer(style.target_table, sequencer_rng)
        self._preferences = PreferenceModel(style.target_table, self._surprisal)
        self._ratings_revision = 0
        self._searches = LRUCache[int, PhraseSearch](_MAX_OPEN_SEARCHES)  # by phrase ID
        self._genomes_by_chords = LRUCache[Hashable, _InheritedGenomes](MAX_STORED_POPULATIONS)

    def set_ratings(self, ratings: Sequence[Rating]) -> None:
        """Replace the user's ratings. An open phrase gets a new target when it is next evolved."""
        self._preferences.fit(ratings)
        self._ratings_revision += 1

    def evolve_phrase(
        self, request: PhraseRequest, generation_count: int, max_candidates: int = MAX_CANDIDATES
    ) -> Phrase:
        """Run up to `generation_count` more generations for `request`; return the best melody."""
        search = self._searches.get(request.phrase_id)
        if (
            search is None
            or search.request != request
            or search.ratings_revision != self._ratings_revision
        ):
            search = self._start_search(request, search)
        for _ in range(generation_count):
            if search.population.has_converged:
                break
            search.population.advance_generation()
            search = search._replace(generation=search.generation + 1)
        self._searches[request.phrase_id] = search
        genomes = _InheritedGenomes(search.population.rank_genomes()[0], search.generation)
        self._genomes_by_chords[_get_chords_key(request.window)] = genomes
        return build_phrase(
            search, self._style, self._settings.syncopation_patterns, max_candidates
        )

    def explain_phrase(self, phrase_id: int) -> list[Reason]:
        """Return why the last result for `phrase_id` won. `Phrase.reasons` has the first few."""
        return explain_winner(self._searches[phrase_id])

    def _start_search(self, request: PhraseRequest, previous: PhraseSearch | None) -> PhraseSearch:
        """Build a search, reusing what still applies of `previous`, which has the same ID."""
        target_table, settings = self._style.target_table, self._settings
        tables = build_context_tables(
            request.window, request.history, request.history_harmony, request.start_bar
        )
        if previous and _can_continue(previous, request, tables.grid):
            phrase_index = previous.corpus_phrase_index
            inherited = self._inherit_from_search(previous, request, tables)
        else:
            restart = request.force_new and not request.is_infill
            phrase_index = self._target_sequencer.select_phrase(
                request.start_bar, tables.grid, restart
            )
            inherited = self._inherit_from_same_chords(request, tables.grid)

        motif = build_motif(request, tables.grid)
        offsets = self._preferences.target_offsets * settings.preference_weight
        target = select_target(
            request, tables, motif, phrase_index, target_table, self._surprisal, offsets
        )
        constraints = ConstraintRepair(
            request, tables, round(float(target.features[REGISTER_INDEX]))
        )
        targets, weights = compute_targets_and_weights(
            target.features[:, None], tables, has_motif=motif is not None
        )
        discarded_genome = constraints.get_editable_genome() if request.force_new else None
        evaluator = self._select_evaluator(tables.grid)
        request_penalty = RequestPenalty(
            request, tables, settings, motif, discarded_genome, self._preferences, evaluator
        )
        fitness_function = FitnessFunction(
            targets,
            weights,
            target_table.feature_scales,
            evaluator,
            self._surprisal,
            settings,
            request_penalty.compute_costs,
        )

        genes = inherited.genes
        if request.keep_rhythm:
            genes = np.tile(constraints.existing_genome, (self._inherited_count, 1))
        spec = InitializationSpec(
            tables=tables,
            context_indices=np.zeros(1, int),
            targets=targets,
            forms=self._build_form(target, tables, request.fills_window),
            articulation=target_table.articulation[:, [phrase_index]],
        )
        if new_count := self._population_size - len(genes):
            new_spec = spec.select_rows(np.zeros(new_count, int))
            genes = np.vstack([genes, self._create_genomes(request, new_spec, constraints, motif)])
        resampler = SpanResampler(
            self._style.generative_models,
            spec,
            get_temperature(request.knobs),
            request.keep_rhythm,
        )
        population = Population(
            genes,
            tables,
            self._surprisal,
            fitness_function,
            settings,
            self._rng,
            constraints,
            resampler,
        )
        return PhraseSearch(
            request=request,
            corpus_phrase_index=phrase_index,
            is_fixed=constraints.is_fixed,
            population=population,
            generation=inherited.generation,
            ratings_revision=self._ratings_revision,
        )

    def _select_evaluator(self, grid: MetricGrid) -> Evaluator | None:
        settings, style = self._settings, self._style
        if settings.evaluator == "none":
            return None
        if settings.evaluator == "ratings":
            return self._preferences
        if settings.evaluator == "boosted" and style.discriminator:
            return style.discriminator
        if grid.is_compound and settings.target_weight:
            return None  # trained on simple meters, they would score every compound rhythm low
        return style.mlp if settings.evaluator == "net" else style.trees[settings.class_count]

    def _build_form(self, target: FeatureTarget, tables: ContextTables, is_even: bool) -> Array:
        """Return the corpus form (bar, entry, 1), rescaled to the density of `target`.

        With `is_even`, all bars get the same density.
        """
        target_table = self._style.target_table
        form = adapt_forms(target_table.forms[..., [target.phrase_index]], tables)
        corpus_density = target_table.features[DENSITY_INDEX, target.phrase_index]
        density = form[:, DENSITY_ENTRY] * target.features[DENSITY_INDEX] / corpus_density
        form[:, DENSITY_ENTRY] = (density.mean() if is_even else density) + 0.5  # rounds
        return form

    def _create_genomes(
        self,
        request: PhraseRequest,
        spec: InitializationSpec,
        constraints: ConstraintRepair,
        motif: Motif | None,
    ) -> Array:
        if motif:
            register = float(spec.targets[REGISTER_INDEX, 0])
            genes, is_fixed = sample_motif_template(
                motif, spec.tables, spec.melody_count, register, self._rng
            )
            genes = np.where(constraints.is_fixed, constraints.existing_genome, genes)
            template = GenomeTemplate(genes, is_fixed | constraints.is_fixed)
        else:
            template = constraints.build_template(spec.melody_count)
        temperature = get_temperature(request.knobs)
        models = self._style.generative_models
        return initialize_genomes(models, self._settings, spec, self._rng, temperature, template)

    def _inherit_from_same_chords(
        self, request: PhraseRequest, grid: MetricGrid
    ) -> _InheritedGenomes:
        """Return a random part of the population that was last evolved over these chords."""
        stored = self._genomes_by_chords.get(_get_chords_key(request.window))
        if stored is None or request.force_new or request.motif:
            return _InheritedGenomes(np.empty((0, grid.genome_length), np.int8), 0)
        rows = self._rng.permutation(len(stored.genes))[: self._inherited_count]
        return _InheritedGenomes(stored.genes[rows], stored.generation)

    def _inherit_from_search(
        self, previous: PhraseSearch, request: PhraseRequest, tables: ContextTables
    ) -> _InheritedGenomes:
        """Return all of the previous genomes if only time has passed, or else the fittest ones."""
        genes = previous.population.rank_genomes()[0][::2]  # there are as many founders as members
        if previous.request.window.harmony != request.window.harmony:
            genes = _correct_pitches(genes, previous.population.tables, tables)
        has_same_ratings = previous.ratings_revision == self._ratings_revision
        if not (has_same_ratings and _differs_only_by_time(previous.request, request)):
            genes = genes[: self._inherited_count]
        return _InheritedGenomes(genes, previous.generation)


def _can_continue(search: PhraseSearch, request: PhraseRequest, grid: MetricGrid) -> bool:
    """Return whether the target and genomes of `search` still apply to `request`."""
    has_same_length = search.grid.genome_length == grid.genome_length
    return has_same_length and (not request.force_new or request == search.request)


def _differs_only_by_time(previous: PhraseRequest, request: PhraseRequest) -> bool:
    """Return whether the requests differ only in the fields that change as playback advances."""
    return request == replace(
        previous,
        history=request.history,
        history_harmony=request.history_harmony,
        existing_notes=request.existing_notes,
        editable_range=request.editable_range,
        bpm=request.bpm,
    )


def _correct_pitches(genes: Array, old_tables: ContextTables, tables: ContextTables) -> Array:
    """Snap each note whose chord or scale membership has changed to the new scale."""
    batch = GenomeBatch.in_first_context(genes, tables)
    notes, table_indices = batch.notes, batch.table_indices
    old_roles = old_tables.get_roles(table_indices, notes.pitch)
    changed_roles = old_roles ^ tables.get_roles(table_indices, notes.pitch)
    has_changed = changed_roles & (IN_CHORD | IN_SCALE) != 0
    snapped_pitch = snap_to_scale(tables, table_indices, notes.pitch, notes.length)
    return batch.replace_pitches(np.where(has_changed, snapped_pitch, notes.pitch))


def _get_chords_key(window: ChordWindow) -> Hashable:
    """Return a key that is equal for windows with the same chords, whatever their key or scale."""
    spans = tuple((span.start, span.length, span.chord) for span in window.harmony)
    return window.meter, window.bar_count, spans
