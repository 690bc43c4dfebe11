from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from livecomp.config.melody import RESAMPLE_MUTATION, MutationName
from livecomp.melody.evolution.paper_mutations import sample_geometric_intervals
from livecomp.melody.evolution.population import MUTATION_OPERATORS
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.encoding import (
    HOLD,
    MAX_GENE_PITCH,
    MIN_GENE_PITCH,
    REST,
    decode_genes,
    encode_notes,
)
from livecomp.melody.genome.metric_grid import EIGHTH_CELLS, QUARTER_CELLS
from livecomp.timing.meter import Meter
from tests.melody.builders import (
    build_batch,
    build_tables,
    build_window,
    create_rng,
    decode_melodies,
    load_style,
)

MELODY = "C4 E4 D4 G4 | A4 F4 B4 C5 | F5:2 D5 E5 | G5:2 -:2"
METERS = [Meter.parse(text) for text in ("4/4", "3/4", "6/8", "7/8", "5/4", "2/2", "5/16", "1/32")]


def apply_mutation(name, batch, rng):
    return MUTATION_OPERATORS[name](batch, load_style().generative_models.surprisal, rng)


def mutate_copies(name, history=""):
    """Return the decoded MELODY, and those of 60 mutated copies that differ from it."""
    parents = build_batch(MELODY, copy_count=60, history=history)
    genes = apply_mutation(name, parents, create_rng())
    mutants = decode_melodies(genes[(genes != parents.genes).any(axis=1)])
    assert len(mutants) > 10
    return decode_melodies(parents.genes)[0], mutants


def has_same_rhythm(first, second):
    return np.array_equal([first.start, first.length], [second.start, second.length])


def get_changed_pitches(parent, mutant):
    """Return the old and the new pitches from the first changed note to the last."""
    changed_notes = np.flatnonzero(parent.pitch != mutant.pitch)
    segment = slice(changed_notes[0], changed_notes[-1] + 1)
    return parent.pitch[segment].tolist(), mutant.pitch[segment].tolist()


def is_constant(values):
    return len(set(values)) == 1


def test_every_preset_mutation_name_has_an_operator():
    assert set(get_args(MutationName)) == {*MUTATION_OPERATORS, RESAMPLE_MUTATION}


def test_geometric_intervals_are_nonzero_symmetric_and_decay():
    intervals = sample_geometric_intervals(create_rng(), 20_000)
    size_counts = np.bincount(abs(intervals))
    assert size_counts[0] == 0
    assert abs(intervals.mean()) < 0.1
    assert size_counts[2:5] / size_counts[1:4] == pytest.approx(0.6, abs=0.04)


def test_point_changes_one_or_two_pitches_on_average():
    parent, mutants = mutate_copies("point")
    assert all(has_same_rhythm(parent, mutant) for mutant in mutants)
    assert 1 <= np.mean([(parent.pitch != mutant.pitch).sum() for mutant in mutants]) < 2


@pytest.mark.parametrize(
    ("name", "is_expected_change"),
    [
        ("transpose", lambda old, new: is_constant(np.subtract(new, old))),
        ("invert", lambda old, new: is_constant(np.add(new, old))),
        ("rotate", lambda old, new: new in [old[i:] + old[:i] for i in range(len(old))]),
        ("sort", lambda old, new: new in (sorted(old), sorted(old, reverse=True))),
        ("mirror", lambda old, new: new == old[::-1]),
        ("sequence", lambda old, new: is_constant(np.greater(new, old))),
        ("repitch", lambda old, new: len(old) == 1),
    ],
)
def test_pitch_mutation_transforms_one_segment(name, is_expected_change):
    parent, mutants = mutate_copies(name)
    for mutant in mutants:
        assert has_same_rhythm(parent, mutant)
        assert is_expected_change(*get_changed_pitches(parent, mutant))


def test_move_shifts_one_onset_and_keeps_pitches():
    parent, mutants = mutate_copies("move")
    for mutant in mutants:
        assert (parent.start != mutant.start).sum() == 1
        assert np.array_equal(parent.pitch, mutant.pitch)


@pytest.mark.parametrize(("name", "note_count_change"), [("merge", -1), ("split", 1)])
def test_merge_and_split_preserve_total_length(name, note_count_change):
    parent, mutants = mutate_copies(name)
    for mutant in mutants:
        assert mutant.note_counts == parent.note_counts + note_count_change
        assert mutant.length.sum() == parent.length.sum()


def test_echo_copies_off_beat_onsets_from_history():
    _, mutants = mutate_copies("echo", history="-:16 " + "-:.5 G4:.5 " * 16)
    assert sum((mutant.start % QUARTER_CELLS == EIGHTH_CELLS).any() for mutant in mutants) > 10


def test_restate_copies_repeated_pitches_from_history():
    _, mutants = mutate_copies("restate", history="-:16 " + "G4 " * 16)
    assert sum((np.diff(mutant.pitch) == 0).sum() >= 2 for mutant in mutants) > 5


def test_regroove_changes_onsets_of_one_pulse():
    parent, mutants = mutate_copies("regroove")
    for mutant in mutants:
        assert is_constant(np.setxor1d(parent.start, mutant.start) // QUARTER_CELLS)


def test_breathe_changes_total_length_and_adds_no_onset():
    parent, mutants = mutate_copies("breathe")
    for mutant in mutants:
        assert set(mutant.start) <= set(parent.start)
        assert mutant.length.sum() != parent.length.sum()


def test_approach_moves_to_a_chord_tone_and_optionally_steps_into_it():
    parents = build_batch("C4 C4 C4 C4 | F4:12", copy_count=20)
    genes = apply_mutation("approach", parents, create_rng())
    assert set(genes[:, 4 * QUARTER_CELLS]) == {64}
    assert set(genes[:, 3 * QUARTER_CELLS]) == {60, 62}


@given(
    name=st.sampled_from(list(MUTATION_OPERATORS)),
    meter=st.sampled_from(METERS),
    seed=st.integers(0, 999),
    onset_probability=st.sampled_from([0, 0.01, 0.2, 1]),
)
def test_mutation_returns_valid_genes_and_preserves_parents(name, meter, seed, onset_probability):
    rng, tables = np.random.default_rng(seed), build_tables(build_window("C | N.C. | F7", meter))
    shape = (6, tables.grid.genome_length)
    is_onset = rng.random(shape) < onset_probability
    genes = np.where(is_onset, rng.integers(MIN_GENE_PITCH, MAX_GENE_PITCH + 1, shape), HOLD)
    genes[:, -1] = REST
    parents = GenomeBatch.in_first_context(genes.astype(np.int8), tables)

    mutants = apply_mutation(name, parents, rng)

    assert (parents.genes == genes).all()
    assert (mutants.shape, mutants.dtype) == (shape, np.int8)
    assert (mutants[:, -1] == REST).all()
    assert np.isin(mutants, [HOLD, REST, *range(MIN_GENE_PITCH, MAX_GENE_PITCH + 1)]).all()
    notes = decode_genes(mutants)
    round_trip = decode_genes(encode_notes(notes.start, notes.length, notes.pitch, shape[1]))
    assert has_same_rhythm(notes, round_trip)
    assert np.array_equal(notes.pitch, round_trip.pitch)
