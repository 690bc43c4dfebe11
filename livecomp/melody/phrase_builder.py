"""Converting the fittest genomes of a population to a `Phrase`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.evolution.population import Population
from livecomp.melody.evolution.selection import compute_note_distance
from livecomp.melody.fitness.reasons import Reason, compare_with_rivals
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.encoding import NoteArrays, decode_genes
from livecomp.melody.genome.metric_grid import MetricGrid
from livecomp.melody.request import MAX_CANDIDATES, Candidate, Phrase, PhraseRequest
from livecomp.melody.style import StyleModel
from livecomp.melody.syncopation import syncopate_notes
from livecomp.theory.pitch import Note

_RANKED_GENOME_COUNT = 96  # candidates and diversity consider only this many of the fittest
_MIN_CANDIDATE_DISTANCE = 0.25
_MAX_REASONS = 5


class PhraseSearch(NamedTuple):
    """The evolution in progress for one request."""

    request: PhraseRequest
    corpus_phrase_index: int  # the sequencer's choice, which also sets the articulation
    is_fixed: Array  # (cell,): True outside the editable range
    population: Population
    generation: int
    ratings_revision: int  # of the ratings that the target was selected with

    @property
    def grid(self) -> MetricGrid:
        return self.population.tables.grid


def build_phrase(
    search: PhraseSearch,
    style: StyleModel,
    syncopation_patterns: Sequence[str],
    max_candidates: int,
) -> Phrase:
    """Return the current result of `search`."""
    population, request = search.population, search.request
    genes, fitness = _rank_genomes(population)
    editable_genes = genes[:, ~search.is_fixed]
    candidate_rows = _select_distinct_rows(editable_genes, max_candidates)
    notes = _apply_articulation(decode_genes(genes[candidate_rows]), search, style)
    pattern = _select_syncopation_pattern(search, style, syncopation_patterns)
    candidates = tuple(
        Candidate(
            _convert_melody(notes, melody, request, search.grid, pattern), float(fitness[row])
        )
        for melody, row in enumerate(candidate_rows)
    )
    best = candidates[0]

    reasons = _compare_candidates(population, genes[candidate_rows])[:_MAX_REASONS]

    # Pairing each genome with the one half the ranking away estimates the mean distance cheaply.
    paired_genes = np.roll(editable_genes, len(editable_genes) // 2, axis=0)
    return Phrase(
        phrase_id=request.phrase_id,
        window=request.window,
        notes=best.notes,
        generation=search.generation,
        fitness=best.fitness,
        mean_fitness=float(population.fitness.mean()),
        diversity=float(compute_note_distance(editable_genes, paired_genes).mean()),
        candidates=candidates,
        reasons=tuple(str(reason) for reason in reasons if reason.advantage > 0),
    )


def explain_winner(search: PhraseSearch) -> list[Reason]:
    """Return every term by which the first candidate of `search` differs from the others."""
    genes, _ = _rank_genomes(search.population)
    candidate_rows = _select_distinct_rows(genes[:, ~search.is_fixed], MAX_CANDIDATES)
    return _compare_candidates(search.population, genes[candidate_rows])


def _rank_genomes(population: Population) -> tuple[Array, Array]:
    """Return the genes and the fitness of the fittest melodies, in order."""
    genes, fitness = population.rank_genomes()
    return genes[:_RANKED_GENOME_COUNT], fitness[:_RANKED_GENOME_COUNT]


def _compare_candidates(population: Population, genes: Array) -> list[Reason]:
    batch = GenomeBatch.in_first_context(genes, population.tables)
    return compare_with_rivals(population.fitness_function, batch)


def _select_distinct_rows(genes: Array, max_count: int) -> list[int]:
    """Return row 0, then each first row that is far enough from all rows selected before it."""
    rows, is_distinct = [0], np.ones(len(genes), bool)
    while len(rows) < max_count:
        is_distinct &= compute_note_distance(genes, genes[rows[-1]]) > _MIN_CANDIDATE_DISTANCE
        if not is_distinct.any():
            break
        rows.append(int(is_distinct.argmax()))
    return rows


def _apply_articulation(notes: NoteArrays, search: PhraseSearch, style: StyleModel) -> NoteArrays:
    """Return `notes` with their played lengths, in ticks."""
    parameters = style.target_table.articulation[:, search.corpus_phrase_index]
    piece_index = int(style.target_table.piece_indices[search.corpus_phrase_index])
    model = style.generative_models.articulation
    played_length = model.compute_played_lengths(notes, search.grid, parameters, piece_index)
    return notes._replace(length=played_length)


def _select_syncopation_pattern(
    search: PhraseSearch, style: StyleModel, patterns: Sequence[str]
) -> str | None:
    """Return one of `patterns`. It changes only with the corpus piece that the targets follow."""
    if not patterns or search.request.keep_rhythm:
        return None
    piece_index = int(style.target_table.piece_indices[search.corpus_phrase_index])
    return patterns[piece_index % len(patterns)]


def _convert_melody(
    notes: NoteArrays,
    melody: int,
    request: PhraseRequest,
    grid: MetricGrid,
    syncopation_pattern: str | None,
) -> tuple[Note, ...]:
    """Return column `melody` of `notes` in ticks, with the existing notes where it is fixed."""
    start_tick, end_tick = request.effective_editable_range
    # A note ends at the end of the editable range, or where the chords stop, at the latest.
    cutoff_ticks = [end_tick, *(span.start for span in request.window.harmony if not span.chord)]
    rows = slice(notes.note_counts[melody])
    new_notes = []
    for cell, length_ticks, pitch in zip(
        notes.start[rows, melody].tolist(),
        notes.length[rows, melody].tolist(),
        notes.pitch[rows, melody].tolist(),
        strict=True,
    ):
        tick = grid.cell_to_tick(cell)
        if start_tick <= tick < end_tick:
            max_length = min(cutoff - tick for cutoff in cutoff_ticks if cutoff > tick)
            new_notes.append(Note(tick, min(length_ticks, max_length), pitch))
    if syncopation_pattern:
        new_notes = syncopate_notes(new_notes, syncopation_pattern, request.window, start_tick)
    if not request.editable_range:
        return tuple(new_notes)

    notes_before = [note for note in request.existing_notes if note.start < start_tick]
    notes_after = [note for note in request.existing_notes if note.start >= end_tick]
    if new_notes and notes_before and notes_before[-1].end > new_notes[0].start:
        overlapping = notes_before[-1]
        notes_before[-1] = overlapping._replace(length=new_notes[0].start - overlapping.start)
    return (*notes_before, *new_notes, *notes_after)
