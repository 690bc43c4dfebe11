"""The `splice` crossover."""

import numpy as np

from livecomp.melody.evolution.splicing import Splicer
from tests.melody.builders import build_batch, build_genome, create_rng

BATCH = build_batch("E4 " * 16, copy_count=400)
CELLS = np.arange(BATCH.grid.genome_length)
NEAR_PITCH, FAR_PITCH, MATE_PITCH = 65, 77, 60
FOUNDERS = np.array([build_genome("F4 " * 16), build_genome("F5 " * 16)])
MATES = np.tile(build_genome("C4 " * 16), (BATCH.size, 1))


def splice_genes(is_fixed):
    return Splicer(FOUNDERS, 1, BATCH.grid).splice_spans(BATCH, MATES, is_fixed, create_rng())


def test_children_take_a_span_from_a_mate_or_the_founder_with_the_nearest_pitches():
    genes = splice_genes(CELLS < 0)
    assert (genes != BATCH.genes).any(axis=1).all()
    assert (genes == BATCH.genes)[BATCH.genes >= 0].mean() > 0.6
    near, far, mate = ((genes == p).any(axis=1).mean() for p in (NEAR_PITCH, FAR_PITCH, MATE_PITCH))
    assert near > 0.6 > mate > 0.2 > 0.02 > far


def test_spans_stay_within_the_editable_cells():
    is_fixed = 3 * BATCH.grid.cells_per_bar > CELLS
    is_changed = splice_genes(is_fixed) != BATCH.genes
    assert not is_changed[:, is_fixed].any()
    assert is_changed.any(axis=1).all()
