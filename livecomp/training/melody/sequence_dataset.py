"""The data set of a sequence network: its input at each step of a corpus phrase, and the choice
that the phrase made there."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from livecomp.melody.arrays import Array
from livecomp.melody.model.form import measure_forms
from livecomp.melody.model.pitch_steps import MAX_INTERVAL, generate_pitch_steps, get_start_pitch
from livecomp.melody.model.rhythm_steps import RHYTHM_SPEC, generate_rhythm_steps
from livecomp.melody.model.sequence_network import NetworkSpec, StepGenerator, StepInput
from livecomp.training.melody.phrases import PhraseBatch


class SequenceDataset(NamedTuple):
    """Arrays with one row for each step of each phrase. See StepInput for the first three."""

    active_inputs: Array  # (example, input slot)
    repeat_choices: Array  # (example, repeat)
    choice_attributes: Array  # (example, attribute, choice)
    phrase_indices: Array  # (example,)
    choices: Array  # (example,): the class to predict

    def get_step_input(self, rows: Array) -> StepInput:
        attributes = self.choice_attributes[rows].transpose(1, 0, 2)
        return StepInput(self.active_inputs[rows], self.repeat_choices[rows], attributes)


def build_sequence_dataset(
    spec: NetworkSpec, batches: Sequence[PhraseBatch], features: Array
) -> SequenceDataset:
    """`features` has shape (feature, phrase). Each phrase is conditioned on its own features."""
    collect_examples = _collect_rhythm_examples if spec is RHYTHM_SPEC else _collect_pitch_examples
    parts = []
    for batch in batches:
        parts += collect_examples(batch, features[:, batch.phrase_indices])
    return SequenceDataset(*(np.concatenate(column) for column in zip(*parts, strict=True)))


def _collect_rhythm_examples(batch: PhraseBatch, targets: Array) -> list[SequenceDataset]:
    genomes = batch.genomes
    rhythms = batch.get_pulse_rhythms().T
    steps = generate_rhythm_steps(
        genomes.tables, genomes.context_indices, targets, measure_forms(genomes)
    )
    is_example = np.ones(rhythms.shape, bool)
    return _run_teacher_forcing(steps, rhythms, rhythms, is_example, batch.phrase_indices)


def _collect_pitch_examples(batch: PhraseBatch, targets: Array) -> list[SequenceDataset]:
    genomes, notes = batch.genomes, batch.genomes.notes
    pitches = notes.pitch.astype(np.intp)
    start_pitches = get_start_pitch(genomes.tables, genomes.context_indices, targets)
    intervals = np.diff(pitches, axis=0, prepend=start_pitches[None])
    steps = generate_pitch_steps(
        genomes.tables, genomes.context_indices, targets, measure_forms(genomes), notes
    )
    is_example = notes.is_note & (np.abs(intervals) <= MAX_INTERVAL)
    choices = intervals + MAX_INTERVAL
    return _run_teacher_forcing(steps, pitches, choices, is_example, batch.phrase_indices)


def _run_teacher_forcing(
    steps: StepGenerator, values: Array, choices: Array, is_example: Array, phrase_indices: Array
) -> list[SequenceDataset]:
    """Send the corpus's `values` to `steps`, and return the examples of each step.

    `values`, `choices` and `is_example` have shape (step, phrase).
    """
    examples = []
    with suppress(StopIteration):
        step = next(steps)
        for step_index, rows in enumerate(is_example):
            examples.append(
                SequenceDataset(
                    active_inputs=step.active_inputs[rows].astype(np.int16),
                    repeat_choices=step.repeat_choices[rows].astype(np.int16),
                    choice_attributes=step.choice_attributes.transpose(1, 0, 2)[rows],
                    phrase_indices=phrase_indices[rows],
                    choices=choices[step_index, rows],
                )
            )
            step = steps.send(values[step_index])
    return examples
