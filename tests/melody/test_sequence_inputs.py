"""Each value of the sequence model's input must lie within the slot that its table declares."""

import numpy as np

from livecomp.melody.model.form import measure_forms
from livecomp.melody.model.pitch_steps import PITCH_SPEC, generate_pitch_steps
from livecomp.melody.model.rhythm_steps import RHYTHM_SPEC, generate_rhythm_steps
from tests.melody.builders import build_batch, load_style

MELODY = "C4:.25 E4:.25 D4:.5 G4 C4:.25 E4:.25 D4:.5 G4 | A5 F#4 -:2 | -:4 | C4:.25 E4:.25 D4:.5 G3"


def build_inputs():
    batch = build_batch(MELODY, history=f"{MELODY} -:2 {MELODY}")
    targets = load_style().target_table.features[:, :1]
    return batch, (batch.tables, batch.context_indices, targets, measure_forms(batch))


def assert_steps_fit_spec(spec, steps, choices):
    slot_ends = np.cumsum(spec.input_sizes)
    for step in [next(steps), *map(steps.send, choices[:-1])]:
        assert (slot_ends - spec.input_sizes <= step.active_inputs).all()
        assert (step.active_inputs < slot_ends).all()
        assert step.repeat_choices.shape == (1, spec.repeat_count)
        assert (spec.attribute_sizes > step.choice_attributes.T).all()


def test_rhythm_inputs_lie_within_their_slots():
    batch, arguments = build_inputs()
    rhythms = batch.grid.onsets_to_rhythms(batch.genes >= 0).T
    assert_steps_fit_spec(RHYTHM_SPEC, generate_rhythm_steps(*arguments), rhythms)


def test_pitch_inputs_lie_within_their_slots():
    batch, arguments = build_inputs()
    pitches = batch.notes.pitch[: batch.notes.note_counts[0]].astype(np.intp)
    assert_steps_fit_spec(PITCH_SPEC, generate_pitch_steps(*arguments, batch.notes), pitches)
