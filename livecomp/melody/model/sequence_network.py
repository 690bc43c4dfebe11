"""The network of the sequence model: the joint chain that the paper leaves as future work.

The model passes over a window twice: it chooses a rhythm for each pulse (`rhythm_steps.py`), then
a pitch for each note (`pitch_steps.py`). The state of a step has too many values for counts (the
last few notes, the position, the chord, the target, the music 1, 2, 4 and 8 bars earlier), so a
small network estimates the probabilities. The logit of a choice is the sum of:

- the output for the choice itself;
- one output for each earlier event that the choice would repeat, which is how motifs return;
- one output for each of its attributes, such as being the third of the chord.

Each pass is a generator that yields a `StepInput` and is sent the choices. Sampling sends random
choices and training sends those of a corpus melody, so both see exactly the same inputs.
"""

from collections.abc import Generator, Mapping
from typing import NamedTuple

import numpy as np

from livecomp.inference.mlp import run_mlp
from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import get_feature_indices

_MAX_STANDARD_SCORE = 4


class StepInput(NamedTuple):
    """The network's input for one step of each melody."""

    active_inputs: Array  # (melody, categorical input): the index of its active one-hot unit
    repeat_choices: Array  # (melody, repeat): the choice that repeats it, or `choice_count` if none
    choice_attributes: Array  # (attribute, melody, choice): the attribute's value

    def select_rows(self, rows: Array) -> "StepInput":
        return StepInput(
            self.active_inputs[rows], self.repeat_choices[rows], self.choice_attributes[:, rows]
        )


StepGenerator = Generator[StepInput, Array, None]


class InputSlot(NamedTuple):
    """A group of `input_count` categorical inputs, each with values from 0 to `size - 1`."""

    size: int
    input_count: int = 1


class NetworkSpec:
    """The inputs and outputs of one network. All offsets are derived from the given tables.

    The order and sizes of `input_slots` and `attributes` are the layout of the trained weights,
    so changing either requires retraining every style.
    """

    def __init__(
        self,
        input_slots: Mapping[str, InputSlot],
        choice_count: int,
        repeat_count: int,
        attributes: Mapping[str, int],
        conditioning_features: tuple[str, ...],
    ) -> None:
        self.choice_count = choice_count
        self.repeat_count = repeat_count
        self.conditioning_features = conditioning_features  # of the target; constant in a pass

        input_sizes: list[int] = []
        self._slot_rows: dict[str, slice] = {}
        for name, slot in input_slots.items():
            self._slot_rows[name] = slice(len(input_sizes), len(input_sizes) + slot.input_count)
            input_sizes += [slot.size] * slot.input_count
        self.input_sizes = tuple(input_sizes)
        self._input_offsets = _compute_offsets(self.input_sizes)

        # The outputs are the choices, then the repeats, then the values of each attribute.
        self._attribute_names = tuple(attributes)
        self.attribute_sizes = tuple(attributes.values())
        self.attribute_offsets = (
            choice_count + repeat_count + _compute_offsets(self.attribute_sizes)
        )
        self.output_count = choice_count + repeat_count + sum(self.attribute_sizes)

    def select_conditioning(self, targets: Array) -> Array:
        """Return shape (melody, conditioning feature) from `targets` (feature, melody)."""
        return targets[get_feature_indices(*self.conditioning_features)].T

    def build_step_input(
        self,
        slot_values: Mapping[str, Array | int],
        repeat_choices: Array,
        attribute_values: Mapping[str, Array],
    ) -> StepInput:
        """Arrange named values in the order of the trained weights.

        Each of `slot_values` must broadcast to (input of the slot, melody). `repeat_choices` has
        shape (repeat, melody), and each of `attribute_values` has shape (melody, choice).
        """
        melody_count = repeat_choices.shape[1]
        inputs = np.empty((len(self.input_sizes), melody_count), np.intp)
        for name, rows in self._slot_rows.items():
            inputs[rows] = slot_values[name]
        attributes = np.empty(
            (len(self.attribute_sizes), melody_count, self.choice_count), np.uint8
        )
        for index, name in enumerate(self._attribute_names):
            attributes[index] = attribute_values[name]
        return StepInput(inputs.T + self._input_offsets, repeat_choices.T, attributes)


def _compute_offsets(sizes: tuple[int, ...]) -> Array:
    return np.cumsum([0, *sizes])[:-1].astype(np.intp)


class SequenceNetwork(NamedTuple):
    """The weights of a network with two hidden layers. `get_array_shapes` gives their shapes."""

    input_weights: Array
    conditioning_weights: Array
    first_bias: Array
    second_weights: Array
    second_bias: Array
    output_weights: Array
    output_bias: Array
    conditioning_mean: Array
    conditioning_scale: Array

    @staticmethod
    def get_array_shapes(spec: NetworkSpec, hidden_size: int) -> dict[str, tuple[int, ...]]:
        """Return the shape of each field, in field order."""
        conditioning_size = len(spec.conditioning_features)
        return {
            "input_weights": (sum(spec.input_sizes), hidden_size),
            "conditioning_weights": (conditioning_size, hidden_size),
            "first_bias": (hidden_size,),
            "second_weights": (hidden_size, hidden_size),
            "second_bias": (hidden_size,),
            "output_weights": (hidden_size, spec.output_count),
            "output_bias": (spec.output_count,),
            "conditioning_mean": (conditioning_size,),
            "conditioning_scale": (conditioning_size,),
        }

    def standardize_conditioning(self, conditioning: Array) -> Array:
        """Return clipped standard scores of `conditioning` (melody, conditioning feature)."""
        scores = (conditioning - self.conditioning_mean) / self.conditioning_scale
        return np.clip(scores, -_MAX_STANDARD_SCORE, _MAX_STANDARD_SCORE).astype(np.float32)

    def compute_conditioning_bias(self, conditioning: Array) -> Array:
        """Return what the target adds to the first layer at every step, shape (melody, hidden)."""
        standardized = self.standardize_conditioning(conditioning)
        return standardized @ self.conditioning_weights + self.first_bias

    def compute_logits(self, spec: NetworkSpec, step: StepInput, conditioning_bias: Array) -> Array:
        """Return shape (melody, choice)."""
        # The inputs are one-hot, so the first matrix product is a sum of rows.
        input_sum = self.input_weights.take(step.active_inputs.T, axis=0).sum(axis=0)
        first_hidden = np.maximum(input_sum + conditioning_bias, 0)
        layers = [(self.second_weights, self.second_bias), (self.output_weights, self.output_bias)]
        return combine_logits(spec, step, run_mlp(layers, first_hidden, residual=True))


def combine_logits(spec: NetworkSpec, step: StepInput, outputs: Array) -> Array:
    """Sum `outputs` (melody, output) into the logit of each choice, shape (melody, choice)."""
    melody_count = len(outputs)
    bin_count = spec.choice_count + 1  # the last bin collects the repeats that no choice makes
    repeat_bins = np.arange(melody_count)[:, None] * bin_count + step.repeat_choices
    repeat_outputs = outputs[:, spec.choice_count : spec.choice_count + spec.repeat_count]
    repeat_sums = np.bincount(repeat_bins.ravel(), repeat_outputs.ravel(), melody_count * bin_count)
    repeat_logits = repeat_sums.reshape(melody_count, -1)[:, :-1].astype(np.float32)
    logits = outputs[:, : spec.choice_count] + repeat_logits
    if spec.attribute_sizes:
        logits += outputs.take(get_attribute_output_indices(spec, step)).sum(axis=0)
    return logits


def get_attribute_output_indices(spec: NetworkSpec, step: StepInput) -> Array:
    """Return flat indices into outputs (melody, output), with shape (attribute, melody, choice)."""
    melody_offsets = np.arange(len(step.active_inputs)) * spec.output_count
    return step.choice_attributes + (spec.attribute_offsets[:, None] + melody_offsets)[:, :, None]
