"""The hand-written backpropagation of the sequence networks."""

import numpy as np
import pytest

from livecomp.melody.model.pitch_steps import PITCH_SPEC
from livecomp.melody.model.sequence_network import SequenceNetwork, StepInput
from livecomp.training.melody.sequence_model import TRAINABLE_FIELDS, compute_gradients
from tests.melody.builders import load_style

EXAMPLE_COUNT = 5


def build_random_step(rng):
    slot_sizes, choice_count = PITCH_SPEC.input_sizes, PITCH_SPEC.choice_count
    slot_offsets = np.cumsum([0, *slot_sizes])[:-1]
    attributes_shape = (len(PITCH_SPEC.attribute_sizes), EXAMPLE_COUNT, choice_count)
    return StepInput(
        slot_offsets + rng.integers(slot_sizes, size=(EXAMPLE_COUNT, len(slot_sizes))),
        rng.integers(choice_count + 1, size=(EXAMPLE_COUNT, PITCH_SPEC.repeat_count)),
        rng.integers(min(PITCH_SPEC.attribute_sizes), size=attributes_shape),
    )


def test_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    bundled_network = load_style().generative_models.pitch_network
    network = SequenceNetwork(*(array.astype(np.float64) for array in bundled_network))
    step = build_random_step(rng)
    conditioning = np.tile(network.conditioning_mean + 0.1, (EXAMPLE_COUNT, 1))
    choices = rng.integers(12, 20, size=EXAMPLE_COUNT)

    def compute_loss(candidate):
        bias = candidate.compute_conditioning_bias(conditioning)
        logits = candidate.compute_logits(PITCH_SPEC, step, bias)
        chosen_logits = logits[np.arange(EXAMPLE_COUNT), choices]
        return np.mean(np.log(np.exp(logits).sum(axis=1)) - chosen_logits)

    standardized = network.standardize_conditioning(conditioning)
    gradients = compute_gradients(
        network, PITCH_SPEC, step, standardized, choices, rng, dropout_rate=0.0
    )
    for field, gradient in zip(TRAINABLE_FIELDS, gradients, strict=True):
        perturbation = rng.normal(0, 1e-5, gradient.shape)
        perturbed_network = network._replace(**{field: getattr(network, field) + perturbation})
        loss_change = compute_loss(perturbed_network) - compute_loss(network)
        assert loss_change == pytest.approx((gradient * perturbation).sum(), rel=0.05), field
