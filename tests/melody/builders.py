"""Builders for small melodies, chord windows and genome batches, from text."""

from functools import cache

import numpy as np

from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.context import ContextTables, WindowContext, encode_chords
from livecomp.melody.genome.encoding import decode_genes
from livecomp.melody.genome.history import HISTORY_BARS
from livecomp.melody.genome.metric_grid import get_metric_grid
from livecomp.melody.genome.quantization import genome_from_notes
from livecomp.melody.request import ChordWindow
from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel
from livecomp.storage.models import get_bundled_model_path, load_model
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.pitch import Note, parse_pitch_class
from livecomp.theory.scale import analyze_spans
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_QUARTER


@cache
def load_style(name="pop"):
    path = get_bundled_model_path(f"styles/{name}")
    return load_model(path, STYLE_MODEL_KIND, StyleModel.from_arrays)


def create_rng():
    return np.random.default_rng(0)


def parse_notes(text):
    """`C4 D4:0.5 -:2` is a quarter note, an eighth note and two beats of rest."""
    notes, tick = [], 0
    for token in text.replace("|", " ").split():
        name, _, beats = token.partition(":")
        length = round(float(beats or 1) * TICKS_PER_QUARTER)
        if name != "-":
            pitch = 12 * (int(name[-1]) + 1) + parse_pitch_class(name[:-1])
            notes.append(Note(tick, length, pitch))
        tick += length
    return tuple(notes)


def build_window(chart_text="C | Am | F | G", meter=COMMON_TIME, key=None):
    chart = parse_chart(chart_text)
    return ChordWindow(meter, len(chart.bars), tuple(analyze_spans(chart.build_spans(meter), key)))


def build_tables(window, history=""):
    """`history` is the melody of the eight preceding bars, which repeat the window's chords."""
    grid = get_metric_grid(window.meter, window.bar_count)
    history_grid = get_metric_grid(window.meter, HISTORY_BARS)
    offset_ticks = (HISTORY_BARS - 8) * window.meter.bar_ticks
    notes = [note._replace(start=note.start + offset_ticks) for note in parse_notes(history)]
    genes = genome_from_notes(notes, history_grid)[:-1]
    chords = np.resize(encode_chords(window.harmony, grid), history_grid.cell_count)
    return ContextTables(grid, [WindowContext(window.harmony, window.next_chord, genes, chords, 0)])


def build_batch(melody_text, window=None, copy_count=1, history=""):
    tables = build_tables(window or build_window(), history)
    genes = np.tile(genome_from_notes(parse_notes(melody_text), tables.grid), (copy_count, 1))
    return GenomeBatch.in_first_context(genes, tables)


def build_genome(melody_text):
    return build_batch(melody_text).genes[0]


def decode_melodies(genes):
    """Return one `NoteArrays` for each row of `genes`, one-dimensional and without padding."""
    notes = decode_genes(genes)
    return [
        notes._replace(
            start=notes.start[:count, row],
            length=notes.length[:count, row],
            pitch=notes.pitch[:count, row],
            note_counts=count,
        )
        for row, count in enumerate(notes.note_counts)
    ]
