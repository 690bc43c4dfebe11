import numpy as np

from livecomp.melody.evolution.initialization_spec import InitializationSpec
from livecomp.melody.evolution.span_resampling import SpanResampler
from livecomp.melody.model.form import adapt_forms
from tests.melody.builders import build_batch, create_rng, load_style

BATCH = build_batch("E4 G4 A4 G4 | E4 D4 C4:2 | C4 D4 F4 A4 | G4:4", copy_count=40)
CELLS = np.arange(BATCH.grid.genome_length)


def resample_genes(is_fixed, keep_rhythm=False):
    style, indices = load_style(), np.array([0])
    table = style.target_table
    spec = InitializationSpec(
        BATCH.tables,
        indices,
        table.adjust_to_chords(indices, BATCH.tables),
        adapt_forms(table.forms[..., indices], BATCH.tables),
        table.articulation[:, indices],
    )
    resampler = SpanResampler(style.generative_models, spec, 1.0, keep_rhythm)
    return resampler.resample_spans(BATCH, is_fixed, create_rng())


def test_children_differ_in_a_span_and_keep_most_notes():
    genes, is_onset = resample_genes(CELLS < 0), BATCH.genes >= 0
    assert (genes != BATCH.genes).any(axis=1).mean() > 0.8
    assert ((genes >= 0) != is_onset).any()
    assert (genes == BATCH.genes)[is_onset].mean() > 0.6


def test_fixed_cells_and_a_kept_rhythm_do_not_change():
    is_fixed = 2 * BATCH.grid.cells_per_bar > CELLS
    genes = resample_genes(is_fixed, keep_rhythm=True)
    assert (genes == BATCH.genes)[:, is_fixed].all()
    assert (genes != BATCH.genes).any()
    assert (np.minimum(genes, 0) == np.minimum(BATCH.genes, 0)).all()


def test_wholly_fixed_genomes_are_copied():
    assert (resample_genes(CELLS >= 0) == BATCH.genes).all()
