"""The paper's initialization: a rhythm method, then a pitch method, then fitting to the chords.

A rhythm method returns genes (melody, cell) with arbitrary pitches. A pitch method returns a pitch
for each of the decoded notes, shape (note, melody).
"""

from collections.abc import Callable

import numpy as np

from livecomp.config.melody import EvolutionSettings
from livecomp.melody.arrays import Array, Rng
from livecomp.melody.evolution.initialization_spec import InitializationSpec
from livecomp.melody.features.definitions import REGISTER_INDEX
from livecomp.melody.genome.encoding import (
    NoteArrays,
    clip_pitches,
    decode_genes,
    encode_notes,
    notes_from_onsets,
)
from livecomp.melody.genome.metric_grid import QUARTER_CELLS, SIXTEENTH_CELLS, STRONG_BEAT
from livecomp.melody.genome.pitch_roles import (
    NEAREST_CHORD_TONE,
    NEAREST_SCALE_TONE,
    get_chord_degrees,
)
from livecomp.melody.model.generative import GenerativeModels
from livecomp.melody.model.markov import MAX_DURATION_SYMBOL, UNISON_SYMBOL
from livecomp.melody.model.pitch_steps import get_start_pitch

RhythmInitializer = Callable[[GenerativeModels, EvolutionSettings, InitializationSpec, Rng], Array]
PitchInitializer = Callable[
    [GenerativeModels, EvolutionSettings, InitializationSpec, NoteArrays, Rng], Array
]

_MAX_WALK_SEMITONES = 2


def sample_paper_genomes(
    models: GenerativeModels,
    settings: EvolutionSettings,
    spec: InitializationSpec,
    rhythm_method: str,
    pitch_method: str,
    rng: Rng,
) -> Array:
    """Return genes (melody, cell). Long and strong notes are chord tones; the rest, scale tones."""
    tables, grid = spec.tables, spec.tables.grid
    notes = decode_genes(RHYTHM_INITIALIZERS[rhythm_method](models, settings, spec, rng))
    pitch = clip_pitches(PITCH_INITIALIZERS[pitch_method](models, settings, spec, notes, rng))
    table_indices = notes.start + spec.context_indices * grid.genome_length
    is_strong = grid.strength_by_cell[notes.start] >= STRONG_BEAT
    pitch = np.where(
        is_strong | (notes.length > QUARTER_CELLS),
        tables.get_neighbors(table_indices, pitch, NEAREST_CHORD_TONE),
        tables.get_neighbors(table_indices, pitch, NEAREST_SCALE_TONE),
    )
    return encode_notes(notes.start, notes.length, pitch, grid.genome_length)


def _concatenate_durations(length: Array, is_rest: Array, genome_length: int) -> Array:
    """Return genes for consecutive notes and rests, given with shape (event, melody)."""
    start = np.minimum(np.cumsum(length, axis=0) - length, genome_length - 1)
    return encode_notes(start, length * ~is_rest, np.zeros_like(length), genome_length)


def _sample_markov_rhythm(
    models: GenerativeModels, settings: EvolutionSettings, spec: InitializationSpec, rng: Rng
) -> Array:
    grid = spec.tables.grid
    event_count = grid.cell_count // SIXTEENTH_CELLS + 1
    symbols = models.duration_chain.sample_sequences(
        settings.rhythm_order, event_count, spec.melody_count, rng
    )
    length = (symbols - 1) % MAX_DURATION_SYMBOL + 1
    return _concatenate_durations(length, symbols > MAX_DURATION_SYMBOL, grid.genome_length)


def _sample_pattern_rhythm(
    models: GenerativeModels, settings: EvolutionSettings, spec: InitializationSpec, rng: Rng
) -> Array:
    """Concatenate random patterns until they fill the window."""
    grid, patterns = spec.tables.grid, models.rhythm_patterns
    sampled = patterns[rng.integers(len(patterns), size=(spec.melody_count, grid.pulse_count))]
    rhythms = np.array([padded[padded >= 0][: grid.pulse_count] for padded in sampled])
    notes = notes_from_onsets(grid.rhythms_to_onsets(rhythms))
    length = models.articulation.sample_written_lengths(notes, grid, spec.articulation, rng)
    return encode_notes(notes.start, length, notes.pitch, grid.genome_length)


def _sample_uniform_rhythm(
    models: GenerativeModels, settings: EvolutionSettings, spec: InitializationSpec, rng: Rng
) -> Array:
    grid = spec.tables.grid
    shape = (
        grid.cell_count // (settings.min_duration_sixteenths * SIXTEENTH_CELLS) + 1,
        spec.melody_count,
    )
    length = (
        rng.integers(settings.min_duration_sixteenths, settings.max_duration_sixteenths + 1, shape)
        * SIXTEENTH_CELLS
    )
    is_rest = rng.random(shape) < settings.rest_probability
    return _concatenate_durations(length, is_rest, grid.genome_length)


def _shift_to_target_octave(pitch: Array, notes: NoteArrays, spec: InitializationSpec) -> Array:
    mean_pitch = (pitch * notes.is_note).sum(axis=0) / np.maximum(notes.note_counts, 1)
    return pitch + 12 * np.rint((spec.targets[REGISTER_INDEX] - mean_pitch) / 12).astype(int)


def _sample_absolute_pitches(
    models: GenerativeModels,
    settings: EvolutionSettings,
    spec: InitializationSpec,
    notes: NoteArrays,
    rng: Rng,
) -> Array:
    """Sample in C major or A minor, then transpose to the key of the window's first cell."""
    pitch = models.pitch_chain.sample_sequences(
        settings.pitch_order, len(notes.start), spec.melody_count, rng
    )
    first_cell_indices = spec.context_indices * spec.tables.grid.genome_length
    tonic = spec.tables.get_relative_major_tonic(first_cell_indices)
    return _shift_to_target_octave(pitch + tonic, notes, spec)


def _sample_relative_pitches(
    models: GenerativeModels,
    settings: EvolutionSettings,
    spec: InitializationSpec,
    notes: NoteArrays,
    rng: Rng,
) -> Array:
    symbols = models.interval_chain.sample_sequences(
        settings.pitch_order, len(notes.start), spec.melody_count, rng
    )
    start_pitch = get_start_pitch(spec.tables, spec.context_indices, spec.targets)
    pitch = start_pitch + np.cumsum(symbols - UNISON_SYMBOL, axis=0)
    return _shift_to_target_octave(pitch, notes, spec)


def _sample_random_walk_pitches(
    models: GenerativeModels,
    settings: EvolutionSettings,
    spec: InitializationSpec,
    notes: NoteArrays,
    rng: Rng,
) -> Array:
    intervals = rng.integers(-_MAX_WALK_SEMITONES, _MAX_WALK_SEMITONES + 1, notes.start.shape)
    start_pitch = get_start_pitch(spec.tables, spec.context_indices, spec.targets)
    return start_pitch + np.cumsum(intervals, axis=0)


def _sample_gaussian_pitches(
    models: GenerativeModels,
    settings: EvolutionSettings,
    spec: InitializationSpec,
    notes: NoteArrays,
    rng: Rng,
) -> Array:
    """Sample each pitch around the chord root that is nearest to the target register."""
    register = clip_pitches(np.rint(spec.targets[REGISTER_INDEX]).astype(int))
    table_indices = notes.start + spec.context_indices * spec.tables.grid.genome_length
    semitones_above_root = get_chord_degrees(spec.tables.get_roles(table_indices, register))
    nearest_root = register - (semitones_above_root + 6) % 12 + 6
    return np.rint(rng.normal(nearest_root, settings.pitch_spread)).astype(int)


# Keyed by the names in a preset's `rhythms` and `pitches`.
RHYTHM_INITIALIZERS: dict[str, RhythmInitializer] = {
    "markov": _sample_markov_rhythm,
    "patterns": _sample_pattern_rhythm,
    "uniform": _sample_uniform_rhythm,
}
PITCH_INITIALIZERS: dict[str, PitchInitializer] = {
    "absolute": _sample_absolute_pitches,
    "relative": _sample_relative_pitches,
    "walk": _sample_random_walk_pitches,
    "gaussian": _sample_gaussian_pitches,
}
