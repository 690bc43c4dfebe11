import numpy as np
import pytest

from livecomp.config.melody import EvolutionSettings
from livecomp.melody.evolution.initialization import initialize_genomes
from livecomp.melody.evolution.initialization_spec import InitializationSpec
from livecomp.melody.evolution.paper_initializers import PITCH_INITIALIZERS, RHYTHM_INITIALIZERS
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.metric_grid import QUARTER_CELLS
from livecomp.melody.genome.pitch_roles import IN_CHORD, IN_SCALE
from livecomp.melody.model.markov import SYMBOL_BASE
from livecomp.timing.meter import COMMON_TIME
from livecomp.training.melody.statistics import extract_opening_patterns, fit_markov_chain
from tests.melody.builders import (
    build_tables,
    build_window,
    create_rng,
    decode_melodies,
    load_style,
    parse_notes,
)

MELODY_COUNT = 40


def initialize_batch(models=None, sequence_model_fraction=0, **settings_fields):
    """Return MELODY_COUNT new genomes, all with one arbitrary corpus phrase as their target."""
    style, tables = load_style(), build_tables(build_window())
    phrase_indices = np.full(MELODY_COUNT, 100)
    spec = InitializationSpec(
        tables=tables,
        context_indices=np.zeros(MELODY_COUNT, int),
        targets=style.target_table.features[:, phrase_indices],
        forms=style.target_table.forms[..., phrase_indices],
        articulation=style.target_table.articulation[:, phrase_indices],
    )
    settings = EvolutionSettings(sequence_model_fraction=sequence_model_fraction, **settings_fields)
    genes = initialize_genomes(models or style.generative_models, settings, spec, create_rng())
    return GenomeBatch.in_first_context(genes, tables)


@pytest.mark.parametrize(("order", "is_periodic"), [(1, False), (2, True), (8, True)])
def test_markov_chain_reproduces_a_cycle_only_with_sufficient_order(order, is_periodic):
    chain = fit_markov_chain([np.array([1, 2, 1, 3] * 50)], 8)
    assert chain.ngrams.max() > SYMBOL_BASE**8
    symbols = chain.sample_sequences(order, 40, 20, create_rng())[4:]
    assert (symbols[:-4] == symbols[4:]).all() == is_periodic


@pytest.mark.parametrize("rhythm_method", RHYTHM_INITIALIZERS)
@pytest.mark.parametrize("pitch_method", PITCH_INITIALIZERS)
def test_paper_methods_give_distinct_melodies_that_fit_the_chords(rhythm_method, pitch_method):
    batch = initialize_batch(rhythm_methods=(rhythm_method,), pitch_methods=(pitch_method,))
    notes = batch.notes
    roles = batch.tables.get_roles(batch.table_indices, notes.pitch)
    is_on_strong_beat = notes.is_note & (notes.start % (2 * QUARTER_CELLS) == 0)
    assert len(np.unique(batch.genes, axis=0)) == MELODY_COUNT
    assert (roles & IN_SCALE)[notes.is_note].all()
    assert (roles & IN_CHORD)[is_on_strong_beat].all()


def test_uniform_rhythm_uses_only_the_configured_lengths():
    batch = initialize_batch(
        rhythm_methods=("uniform",),
        min_duration_sixteenths=2,
        max_duration_sixteenths=4,
        rest_probability=0,
    )
    is_untruncated = batch.notes.is_note & (batch.notes.end < batch.grid.cell_count)
    assert set(batch.notes.length[is_untruncated]) == {6, 9, 12}


def test_half_of_the_population_uses_the_pattern_when_the_sequence_model_has_the_rest():
    melody = parse_notes("-:4 C4:1.5 C4:1.5 C4 | C4:.5")
    patterns = extract_opening_patterns([(COMMON_TIME, melody)], 1)
    models = load_style().generative_models._replace(rhythm_patterns=patterns)
    batch = initialize_batch(models, sequence_model_fraction=0.5, rhythm_methods=("patterns",))
    pattern_cells = [48 * bar + cell for bar in range(4) for cell in (0, 18, 36)]
    onset_cells = [notes.start.tolist() for notes in decode_melodies(batch.genes)]
    assert 10 < onset_cells.count(pattern_cells) < 30
