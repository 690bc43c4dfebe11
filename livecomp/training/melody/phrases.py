"""Extraction of four-bar training phrases, encoded as genomes with their chords and history."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array, Rng
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.context import ContextTables, WindowContext, encode_chords
from livecomp.melody.genome.encoding import HOLD, REST, decode_genes, encode_notes
from livecomp.melody.genome.history import HISTORY_BARS
from livecomp.melody.genome.metric_grid import MetricGrid, get_metric_grid
from livecomp.melody.genome.quantization import close_short_gaps, quantize_notes
from livecomp.melody.model.form import PHRASE_BARS
from livecomp.process_pool import SERIAL_EXECUTOR
from livecomp.theory.chord import AnalyzedChordSpan
from livecomp.theory.scale import analyze_spans
from livecomp.timing.meter import Meter
from livecomp.training.corpus.piece import Piece
from livecomp.training.melody.intended_rhythm import IMPROVISED_STYLES
from livecomp.training.melody.segmentation import divide_evenly, find_phrases

_MAX_TOTAL_PHRASES = 12_000  # divided equally among the pieces
_MIN_PHRASE_QUOTA = 2  # per piece
_SPARE_PHRASES = 8  # examined beyond a piece's quota, because some are rejected
_TARGET_BATCH_SIZE = 500
_MIN_NOTES = 4
_MAX_SILENT_FRACTION = 0.55  # of a phrase, before its first note or after its last
_MIN_CHORD_COVERAGE = 0.9


class TrainingPhrase(NamedTuple):
    """One phrase of a corpus piece."""

    context: WindowContext
    genes: Array
    performed_lengths: Array  # by onset cell: the number of cells for which the note sounded
    piece_index: int


class PhraseBatch:
    """Training phrases of one meter, as a genome batch with one context for each genome."""

    def __init__(
        self, meter: Meter, phrases: Sequence[TrainingPhrase], phrase_indices: Array
    ) -> None:
        self.meter = meter
        self.phrases = phrases
        self.size = len(phrases)
        self.phrase_indices = phrase_indices  # counted over all batches
        self.piece_indices = np.array([phrase.piece_index for phrase in phrases])
        self.contexts = [phrase.context for phrase in phrases]

    def __reduce__(self) -> tuple[object, ...]:
        """Send a worker process only the phrases. Their tables are many times as large."""
        return type(self), (self.meter, self.phrases, self.phrase_indices)

    @cached_property
    def genomes(self) -> GenomeBatch:
        tables = ContextTables(get_metric_grid(self.meter, PHRASE_BARS), self.contexts)
        genes = np.array([phrase.genes for phrase in self.phrases])
        return GenomeBatch(genes, np.arange(self.size), tables)

    def get_performed_lengths(self) -> Array:
        """Return the sounding lengths in cells, shape (note, phrase)."""
        lengths_by_cell = np.array([phrase.performed_lengths for phrase in self.phrases])
        return lengths_by_cell[self.genomes.context_indices, self.genomes.notes.start]

    def get_pulse_rhythms(self) -> Array:
        """Return indices into PULSE_RHYTHMS, shape (phrase, pulse)."""
        return self.genomes.grid.onsets_to_rhythms(self.genomes.genes >= 0)


def sample_phrase_batches(
    batches: Sequence[PhraseBatch], expected_count: float, max_size: int, rng: Rng
) -> Iterator[PhraseBatch]:
    """Yield about `expected_count` random phrases, in new batches of up to `max_size`."""
    probability = expected_count / sum(batch.size for batch in batches)
    for meter in dict.fromkeys(batch.meter for batch in batches):
        meter_batches = [batch for batch in batches if batch.meter == meter]
        phrases = [phrase for batch in meter_batches for phrase in batch.phrases]
        phrase_indices = np.concatenate([batch.phrase_indices for batch in meter_batches])
        sampled_rows = np.flatnonzero(rng.random(len(phrases)) < probability)
        if batch_count := -(-len(sampled_rows) // max_size):
            for rows in np.array_split(sampled_rows, batch_count):
                yield PhraseBatch(meter, [phrases[row] for row in rows], phrase_indices[rows])


def extract_phrase_batches(
    pieces: Sequence[Piece], blues: bool = False, executor: Executor = SERIAL_EXECUTOR
) -> list[PhraseBatch]:
    """Return the phrases of `pieces`. Those of one piece are in one batch, in order."""
    groups_by_meter: dict[Meter, list[list[TrainingPhrase]]] = defaultdict(lambda: [[]])
    quota = max(_MAX_TOTAL_PHRASES // max(len(pieces), 1), _MIN_PHRASE_QUOTA)
    extract = partial(_extract_phrases, blues=blues, max_count=quota)
    phrase_lists = executor.map(extract, pieces, range(len(pieces)))
    for piece, piece_phrases in zip(pieces, phrase_lists, strict=True):
        groups = groups_by_meter[piece.meter]
        if len(groups[-1]) >= _TARGET_BATCH_SIZE:
            groups.append([])
        groups[-1] += piece_phrases
    batches, first_index = [], 0
    for meter, groups in groups_by_meter.items():
        for phrases in filter(None, groups):
            batches.append(PhraseBatch(meter, phrases, first_index + np.arange(len(phrases))))
            first_index += len(phrases)
    return batches


def _extract_phrases(
    piece: Piece, piece_index: int, blues: bool, max_count: int
) -> list[TrainingPhrase]:
    bar_count = min(piece.bar_count, PHRASE_BARS * (max_count + _SPARE_PHRASES))
    piece_grid = MetricGrid(piece.meter, bar_count)
    phrase_grid = get_metric_grid(piece.meter, PHRASE_BARS)
    notes = [note[:3] for note in quantize_notes(piece.melody, piece_grid)]
    end_sentinel = (piece_grid.cell_count, 0, 0)
    starts, lengths, pitches = np.array([*notes, end_sentinel]).T[:, :, None]  # each (note, 1)
    written_lengths = close_short_gaps(starts, lengths, piece_grid.cell_count)
    harmony = analyze_spans(piece.chords, use_blues_scales=blues)

    # Arrays by cell, preceded by the empty history of the first phrase.
    history_cells = HISTORY_BARS * phrase_grid.cells_per_bar
    genes = encode_notes(starts, written_lengths, pitches, piece_grid.genome_length)[0]
    genes = np.append(np.full(history_cells, HOLD, np.int8), genes)
    performed_lengths = np.zeros(history_cells + piece_grid.genome_length, np.int16)
    performed_lengths[history_cells + starts] = lengths
    chord_codes = np.append(np.zeros(history_cells, np.int16), encode_chords(harmony, piece_grid))

    phrases: list[TrainingPhrase] = []
    is_improvised = piece.style in IMPROVISED_STYLES
    segments = divide_evenly(bar_count) if is_improvised else find_phrases(starts[:, 0], piece_grid)
    for start_bar, period_half in segments:
        start_cell = history_cells + start_bar * phrase_grid.cells_per_bar
        window = slice(start_cell, start_cell + phrase_grid.genome_length)
        history = slice(start_cell - history_cells, start_cell)
        phrase_genes = genes[window].copy()
        phrase_genes[-1] = REST
        if phrase_genes[0] < 0:  # a note held over from the previous phrase is dropped
            phrase_genes[0] = REST
        phrase_chord_codes = chord_codes[start_cell : start_cell + phrase_grid.cell_count]
        if not _is_usable(phrase_genes, phrase_chord_codes):
            continue
        start_tick = start_bar * piece.meter.bar_ticks
        end_tick = start_tick + PHRASE_BARS * piece.meter.bar_ticks
        context = WindowContext(
            harmony=_slice_harmony(harmony, start_tick, end_tick),
            next_chord=next((span.chord for span in harmony if span.end > end_tick), None),
            history_genes=genes[history],
            history_chords=chord_codes[history],
            start_bar=PHRASE_BARS * period_half,
        )
        phrases.append(
            TrainingPhrase(context, phrase_genes, performed_lengths[window], piece_index)
        )
    return phrases[:max_count]


def _is_usable(genes: Array, chord_codes: Array) -> bool:
    """Return whether a phrase has enough notes and chords. `chord_codes` has one code per cell."""
    notes = decode_genes(genes[None])
    note_count, cell_count = notes.note_counts[0], len(chord_codes)
    if note_count < _MIN_NOTES:
        return False
    silent_cells = max(notes.start[0, 0], cell_count - notes.end[note_count - 1, 0])
    return bool(
        silent_cells / cell_count <= _MAX_SILENT_FRACTION
        and (chord_codes > 0).mean() > _MIN_CHORD_COVERAGE
    )


def _slice_harmony(
    harmony: Sequence[AnalyzedChordSpan], start_tick: int, end_tick: int
) -> tuple[AnalyzedChordSpan, ...]:
    """Return the spans clipped to the tick range, with starts relative to `start_tick`."""
    spans = []
    for span in harmony:
        if span.start < end_tick and span.end > start_tick:
            start, end = max(span.start, start_tick), min(span.end, end_tick)
            spans.append(span._replace(start=start - start_tick, length=end - start))
    return tuple(spans)
