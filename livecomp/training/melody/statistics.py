"""Count-based parts of a style: surprisal tables, Markov chains and rhythm patterns."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from livecomp.melody.arrays import Array, get_next
from livecomp.melody.features.note_attributes import NoteAttributes
from livecomp.melody.features.surprisal import SURPRISAL_TABLE_SHAPES, SurprisalTables
from livecomp.melody.genome.metric_grid import MetricGrid
from livecomp.melody.genome.quantization import genome_from_notes
from livecomp.melody.model.form import PHRASE_BARS
from livecomp.melody.model.markov import (
    MAX_DURATION_SYMBOL,
    SYMBOL_BASE,
    UNISON_SYMBOL,
    MarkovChain,
)
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from livecomp.training.melody.phrases import PhraseBatch

_MAX_PATTERNS = 200
_MAX_NGRAMS = 12_000  # per Markov chain; the rarest n-grams of three or more symbols are dropped
_SHORT_NGRAM_PRIORITY = 1e6
_MAX_CHAIN_INTERVAL = 24  # semitones
_PRIOR_STRENGTH = 3  # pseudocounts in each row of a surprisal table


def fit_surprisal_tables(batches: Sequence[PhraseBatch]) -> SurprisalTables:
    counts = {name: np.zeros(shape) for name, shape in SURPRISAL_TABLE_SHAPES.items()}
    for batch in batches:
        indices_by_table = NoteAttributes(batch.genomes).get_surprisal_indices()
        for name, (flat_indices, is_counted) in indices_by_table.items():
            flat_counts = counts[name].reshape(-1)
            flat_counts += np.bincount(flat_indices[is_counted], minlength=flat_counts.size)
        rhythms = batch.get_pulse_rhythms()
        np.add.at(counts["groove"], (rhythms[:, :-1], rhythms[:, 1:]), 1)
    return SurprisalTables(**{name: _counts_to_surprisal(table) for name, table in counts.items()})


def _counts_to_surprisal(counts: Array) -> Array:
    """Return -log probabilities along the last axis, smoothed toward its marginal distribution."""
    marginal_counts = counts.reshape(-1, counts.shape[-1]).sum(axis=0) + 0.1
    smoothed = counts + _PRIOR_STRENGTH * marginal_counts / marginal_counts.sum()
    return -np.log(smoothed / smoothed.sum(axis=-1, keepdims=True)).astype(np.float32)


def fit_markov_chains(
    batches: Sequence[PhraseBatch], order: int
) -> tuple[MarkovChain, MarkovChain, MarkovChain]:
    """Return chains of note and rest durations, of pitches in C major or A minor, of intervals."""
    duration_sequences, pitch_sequences, interval_sequences = [], [], []
    for batch in batches:
        genomes, notes = batch.genomes, batch.genomes.notes
        rest_cells = get_next(notes.start, genomes.grid.cell_count) - notes.end
        note_symbols = notes.length.clip(0, MAX_DURATION_SYMBOL)
        rest_symbols = MAX_DURATION_SYMBOL + rest_cells.clip(0, MAX_DURATION_SYMBOL)
        # Notes and rests alternate down each column; 0 marks an absent one.
        symbols = np.stack([note_symbols, rest_symbols * (rest_cells > 0)], axis=1)
        symbols = symbols.reshape(-1, batch.size)
        pitches_in_c = notes.pitch - genomes.tables.get_relative_major_tonic(genomes.table_indices)
        for column, note_count in enumerate(notes.note_counts):
            duration_sequences.append(symbols[:, column][symbols[:, column] > 0])
            pitch_sequences.append(pitches_in_c[:note_count, column])
            intervals = np.diff(notes.pitch[:note_count, column])
            intervals = intervals.clip(-_MAX_CHAIN_INTERVAL, _MAX_CHAIN_INTERVAL)
            interval_sequences.append(intervals + UNISON_SYMBOL)
    return (
        fit_markov_chain(duration_sequences, order),
        fit_markov_chain(pitch_sequences, order),
        fit_markov_chain(interval_sequences, order),
    )


def fit_markov_chain(sequences: Iterable[Array], order: int) -> MarkovChain:
    """Return the maximum-likelihood chain: counts of the n-grams of up to `order` + 1 symbols."""
    # Symbol 0 terminates each sequence; an n-gram that contains it is invalid.
    symbols = np.concatenate([np.append(sequence, 0) for sequence in sequences]).astype(np.int64)
    codes, is_valid = symbols, symbols > 0
    codes_by_length = [codes[is_valid]]
    for offset in range(1, order + 1):
        next_symbols = symbols[offset:]
        codes = codes[:-1] * SYMBOL_BASE + next_symbols
        is_valid = is_valid[:-1] & (next_symbols > 0)
        codes_by_length.append(codes[is_valid])
    ngrams, counts = np.unique(np.concatenate(codes_by_length), return_counts=True)
    priorities = counts * (1 + _SHORT_NGRAM_PRIORITY * (ngrams < SYMBOL_BASE**2))
    retained = np.sort(np.argsort(-priorities, kind="stable")[:_MAX_NGRAMS])
    return MarkovChain(ngrams[retained], np.cumsum(counts[retained]))


def find_common_patterns(batches: Sequence[PhraseBatch]) -> Array:
    """Return the one-bar rhythm patterns that occur in the most pieces, shape (pattern, pulse)."""
    piece_counts = Counter[tuple[int, ...]]()
    for batch in batches:
        patterns = batch.get_pulse_rhythms().reshape(batch.size * PHRASE_BARS, -1).tolist()
        piece_indices = batch.piece_indices.repeat(PHRASE_BARS).tolist()
        unique_pairs = dict.fromkeys(zip(piece_indices, map(tuple, patterns), strict=True))
        piece_counts.update(pattern for _, pattern in unique_pairs if any(pattern))
    return _pad_patterns([pattern for pattern, _ in piece_counts.most_common(_MAX_PATTERNS)])


def extract_opening_patterns(
    melodies: Iterable[tuple[Meter, Sequence[Note]]], bar_count: int
) -> Array:
    """Return the paper's pattern set: `bar_count` bars of rhythm from each melody's first bar."""
    patterns = []
    for meter, notes in melodies:
        grid = MetricGrid(meter, bar_count)
        origin = notes[0].start // meter.bar_ticks * meter.bar_ticks
        genes = genome_from_notes(
            (note._replace(start=note.start - origin) for note in notes), grid
        )
        patterns.append(tuple(grid.onsets_to_rhythms(genes[None] >= 0)[0]))
    return _pad_patterns(patterns)


def _pad_patterns(patterns: Sequence[tuple[int, ...]]) -> Array:
    """Stack `patterns` as rows, padded with -1."""
    width = max(map(len, patterns))
    return np.array([(*pattern, *[-1] * (width - len(pattern))) for pattern in patterns], np.int16)
