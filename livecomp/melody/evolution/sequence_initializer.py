"""Sampling genomes from the sequence model: first the rhythm, then pitches, then lengths."""

import numpy as np

from livecomp.melody.arrays import Array, Rng, sample_categorical
from livecomp.melody.evolution.initialization_spec import GenomeTemplate, InitializationSpec
from livecomp.melody.features.definitions import DENSITY_INDEX
from livecomp.melody.genome.encoding import (
    HOLD,
    UNASSIGNED_PITCH,
    NoteArrays,
    clip_pitches,
    encode_notes,
    notes_from_onsets,
)
from livecomp.melody.model.generative import GenerativeModels
from livecomp.melody.model.pitch_steps import (
    INTERVALS,
    PITCH_SPEC,
    generate_pitch_steps,
    get_start_pitch,
)
from livecomp.melody.model.rhythm_steps import RHYTHM_SPEC, generate_rhythm_steps
from livecomp.melody.model.sequence_network import SequenceNetwork

_CHUNK_SIZE = 256  # melodies


def sample_sequence_genomes(
    models: GenerativeModels,
    spec: InitializationSpec,
    template: GenomeTemplate,
    temperature: float,
    rng: Rng,
) -> Array:
    """Return genes (melody, cell). The networks treat the fixed genes as their own choices."""
    grid = spec.tables.grid
    if spec.melody_count > _CHUNK_SIZE:
        # The pitch pass takes as many steps as the longest melody, so group similar densities.
        genes = np.empty(template.genes.shape, np.int8)
        order = np.argsort(spec.targets[DENSITY_INDEX], kind="stable")
        for rows in np.array_split(order, spec.melody_count // _CHUNK_SIZE + 1):
            chunk_spec, chunk_template = spec.select_rows(rows), template.select_rows(rows)
            genes[rows] = sample_sequence_genomes(
                models, chunk_spec, chunk_template, temperature, rng
            )
        return genes
    notes = _sample_rhythm(models.rhythm_network, spec, template, temperature, rng)
    pitch = _sample_pitches(models.pitch_network, spec, template, notes, temperature, rng)
    length = models.articulation.sample_written_lengths(notes, grid, spec.articulation, rng)
    sampled_genes = encode_notes(notes.start, length, pitch, grid.genome_length)
    is_copied = template.is_fixed & (template.genes != UNASSIGNED_PITCH)
    return np.where(is_copied, template.genes, sampled_genes).astype(np.int8)


def _sample_rhythm(
    network: SequenceNetwork,
    spec: InitializationSpec,
    template: GenomeTemplate,
    temperature: float,
    rng: Rng,
) -> NoteArrays:
    """Return legato notes without pitches."""
    tables, grid = spec.tables, spec.tables.grid
    is_template_onset = template.genes >= 0
    # Shape (melody, pulse).
    rhythms = grid.onsets_to_rhythms(is_template_onset)
    is_pulse_fixed = np.logical_and.reduceat(template.is_fixed[:, :-1], grid.pulse_starts[:-1], 1)

    if len(free_pulses := np.flatnonzero(~is_pulse_fixed.all(axis=0))):
        bias = network.compute_conditioning_bias(RHYTHM_SPEC.select_conditioning(spec.targets))
        steps = generate_rhythm_steps(tables, spec.context_indices, spec.targets, spec.forms)
        for pulse in range(free_pulses[-1] + 1):
            step = steps.send(rhythms[:, pulse - 1]) if pulse else next(steps)
            if len(rows := np.flatnonzero(~is_pulse_fixed[:, pulse])):
                logits = network.compute_logits(RHYTHM_SPEC, step.select_rows(rows), bias[rows])
                rhythms[rows, pulse] = sample_categorical(logits / temperature, rng)

    is_onset = grid.rhythms_to_onsets(rhythms) & ~tables.is_onset_forbidden[spec.context_indices]
    return notes_from_onsets(np.where(template.is_fixed, is_template_onset, is_onset))


def _sample_pitches(
    network: SequenceNetwork,
    spec: InitializationSpec,
    template: GenomeTemplate,
    notes: NoteArrays,
    temperature: float,
    rng: Rng,
) -> Array:
    """Return a pitch for each of `notes`, shape (note, melody)."""
    fixed_genes = np.where(template.is_fixed, template.genes, HOLD)
    pitches = fixed_genes[np.arange(spec.melody_count), notes.start].astype(np.intp)

    bias = network.compute_conditioning_bias(PITCH_SPEC.select_conditioning(spec.targets))
    steps = generate_pitch_steps(spec.tables, spec.context_indices, spec.targets, spec.forms, notes)
    pitch = get_start_pitch(spec.tables, spec.context_indices, spec.targets)
    is_free = (pitches <= UNASSIGNED_PITCH) & notes.is_note
    for note_index in range(np.flatnonzero(is_free.any(axis=1)).max(initial=-1) + 1):
        step = steps.send(pitch) if note_index else next(steps)
        if len(rows := np.flatnonzero(is_free[note_index])):
            logits = network.compute_logits(PITCH_SPEC, step.select_rows(rows), bias[rows])
            intervals = INTERVALS[sample_categorical(logits / temperature, rng)]
            pitches[note_index, rows] = pitch[rows] + intervals
        pitch = pitches[note_index] = clip_pitches(pitches[note_index])
    return pitches
