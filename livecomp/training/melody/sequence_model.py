"""Training of the rhythm and pitch sequence networks.

scikit-learn cannot add one output to the logit of a different class in each example, so
backpropagation is implemented here. The weights with the lowest validation loss are kept.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.sparse import csr_array

from livecomp.inference.mlp import compute_softmax
from livecomp.melody.arrays import Array, Rng
from livecomp.melody.model.sequence_network import (
    NetworkSpec,
    SequenceNetwork,
    StepInput,
    combine_logits,
    get_attribute_output_indices,
)
from livecomp.training.melody.phrases import PhraseBatch
from livecomp.training.melody.sequence_dataset import SequenceDataset, build_sequence_dataset
from livecomp.training.optimizer import AdamW, AdamWConfig

HIDDEN_SIZE = 96
TRAINABLE_FIELDS = (
    "input_weights",
    "conditioning_weights",
    "first_bias",
    "second_weights",
    "second_bias",
    "output_weights",
    "output_bias",
)
_INITIAL_STANDARD_DEVIATIONS = {  # biases start at zero
    "input_weights": 0.05,
    "conditioning_weights": 0.05,
    "second_weights": 0.05,
    "output_weights": 0.03,
}
_MIN_CONDITIONING_SCALE = 0.05
_MIN_RELATIVE_LOGIT = -30
_DROPOUT_RATE = 0.1

_OPTIMIZER_CONFIG = AdamWConfig(
    peak_learning_rate=0.006,
    warmup_steps=30,
    decay_intercept=1.02,
    weight_decay=0.15,
    second_moment_rate=0.01,
    second_moment_epsilon=1e-14,
    first_moment_epsilon=1e-12,
)
_FINE_TUNING_CONFIG = _OPTIMIZER_CONFIG._replace(peak_learning_rate=0.002)
_MINIBATCH_SIZE = 256
_VALIDATION_MINIBATCH_SIZE = 1024
_EXAMPLE_BUDGET = 1_500_000  # examples processed, summed over the epochs
_MIN_EPOCHS = 2
_MAX_EPOCHS = 12
_MAX_FINE_TUNING_EPOCHS = 6  # more would overfit
_MIN_STEPS = 200  # takes precedence over both limits

_VALIDATION_STRIDE = 12  # one piece in this many is held out
_VALIDATION_OFFSET = 5
_MIN_PIECES_TO_HOLD_OUT = 8  # with fewer pieces, single phrases are held out


def train_sequence_network(
    spec: NetworkSpec,
    batches: Sequence[PhraseBatch],
    features: Array,
    base_network: SequenceNetwork | None,
    rng: Rng,
    on_progress: Callable[[float], None],
) -> SequenceNetwork:
    """Fine-tune a copy of `base_network`, or train from random weights if it is None.

    `features` has shape (feature, phrase). `on_progress` takes the completed fraction.
    """
    dataset = build_sequence_dataset(spec, batches, features)
    conditioning = spec.select_conditioning(features)
    training_rows, validation_rows = _split_rows(dataset, batches)
    network = _copy_network(base_network or _initialize_network(spec, conditioning, rng))
    standardized = network.standardize_conditioning(conditioning)

    steps_per_epoch = len(training_rows) // _MINIBATCH_SIZE + 1
    max_epochs = _MAX_FINE_TUNING_EPOCHS if base_network else _MAX_EPOCHS
    epoch_count = min(max(_EXAMPLE_BUDGET // len(training_rows), _MIN_EPOCHS), max_epochs)
    epoch_count = max(epoch_count, _MIN_STEPS // steps_per_epoch)
    optimizer = AdamW(
        [getattr(network, field) for field in TRAINABLE_FIELDS],
        _FINE_TUNING_CONFIG if base_network else _OPTIMIZER_CONFIG,
        total_steps=epoch_count * steps_per_epoch,
    )

    best_network = _copy_network(network)
    best_loss = _compute_loss(network, spec, dataset, conditioning, validation_rows)
    for epoch in range(epoch_count):
        for rows in np.array_split(rng.permutation(training_rows), steps_per_epoch):
            step, choices = dataset.get_step_input(rows), dataset.choices[rows]
            row_conditioning = standardized[dataset.phrase_indices[rows]]
            optimizer.apply_gradients(
                compute_gradients(network, spec, step, row_conditioning, choices, rng)
            )
        loss = _compute_loss(network, spec, dataset, conditioning, validation_rows)
        if loss < best_loss:
            best_network, best_loss = _copy_network(network), loss
        on_progress((epoch + 1) / epoch_count)
    return best_network


def compute_gradients(
    network: SequenceNetwork,
    spec: NetworkSpec,
    step: StepInput,
    conditioning: Array,
    choices: Array,
    rng: Rng,
    dropout_rate: float = _DROPOUT_RATE,
) -> list[Array]:
    """Return the gradient of the mean cross-entropy for each of TRAINABLE_FIELDS.

    `conditioning` is standardized, with shape (example, conditioning feature).
    """
    example_count = len(choices)
    rows = np.arange(example_count)
    inputs = _encode_one_hot(step.active_inputs, len(network.input_weights))
    first_preactivations = (
        inputs @ network.input_weights
        + conditioning @ network.conditioning_weights
        + network.first_bias
    )
    is_retained = rng.random(first_preactivations.shape, np.float32) > dropout_rate
    relu_dropout_mask = (first_preactivations > 0) * is_retained / np.float32(1 - dropout_rate)
    first_hidden = first_preactivations * relu_dropout_mask
    residual = np.maximum(first_hidden @ network.second_weights + network.second_bias, 0)
    second_hidden = residual + first_hidden
    outputs = second_hidden @ network.output_weights + network.output_bias

    logit_gradient = compute_softmax(combine_logits(spec, step, outputs), 1, _MIN_RELATIVE_LOGIT)
    logit_gradient[rows, choices] -= 1
    logit_gradient /= example_count
    output_gradient = _backpropagate_logits(spec, step, logit_gradient)
    second_gradient = output_gradient @ network.output_weights.T
    residual_gradient = second_gradient * (residual > 0)
    first_gradient = second_gradient + residual_gradient @ network.second_weights.T
    first_gradient = first_gradient * relu_dropout_mask
    return [
        inputs.T @ first_gradient,
        conditioning.T @ first_gradient,
        first_gradient.sum(axis=0),
        first_hidden.T @ residual_gradient,
        residual_gradient.sum(axis=0),
        second_hidden.T @ output_gradient,
        output_gradient.sum(axis=0),
    ]


def _encode_one_hot(active_inputs: Array, input_count: int) -> csr_array:
    """Return a sparse matrix (example, input) from indices (example, input slot)."""
    example_count, slot_count = active_inputs.shape
    row_starts = np.arange(0, active_inputs.size + 1, slot_count, dtype=np.int32)
    values, columns = (
        np.ones(active_inputs.size, np.float32),
        active_inputs.astype(np.int32).ravel(),
    )
    return csr_array((values, columns, row_starts), shape=(example_count, input_count))


def _backpropagate_logits(spec: NetworkSpec, step: StepInput, logit_gradient: Array) -> Array:
    """The backward pass of `combine_logits`, from shape (example, choice) to (example, output)."""
    example_count = len(logit_gradient)
    gradient = np.zeros((example_count, spec.output_count), np.float32)
    if spec.attribute_sizes:
        output_indices = get_attribute_output_indices(spec, step).ravel()
        contributions = np.broadcast_to(logit_gradient, step.choice_attributes.shape).ravel()
        gradient.reshape(-1)[:] = np.bincount(output_indices, contributions, gradient.size)
    gradient[:, : spec.choice_count] = logit_gradient
    no_choice_column = np.zeros((example_count, 1), np.float32)
    padded = np.hstack([logit_gradient, no_choice_column])
    repeat_outputs = slice(spec.choice_count, spec.choice_count + spec.repeat_count)
    gradient[:, repeat_outputs] = padded[np.arange(example_count)[:, None], step.repeat_choices]
    return gradient


def _compute_loss(
    network: SequenceNetwork,
    spec: NetworkSpec,
    dataset: SequenceDataset,
    conditioning: Array,
    rows: Array,
) -> float:
    """Return the mean cross-entropy of `rows`, in nats. `conditioning` has one row per phrase."""
    total = 0.0
    for minibatch in np.array_split(rows, len(rows) // _VALIDATION_MINIBATCH_SIZE + 1):
        bias = network.compute_conditioning_bias(conditioning[dataset.phrase_indices[minibatch]])
        logits = network.compute_logits(spec, dataset.get_step_input(minibatch), bias)
        probabilities = compute_softmax(logits, 1, _MIN_RELATIVE_LOGIT)
        likelihoods = probabilities[np.arange(len(minibatch)), dataset.choices[minibatch]]
        total -= np.log(likelihoods + 1e-9).sum()
    return total / len(rows)


def _split_rows(dataset: SequenceDataset, batches: Sequence[PhraseBatch]) -> tuple[Array, Array]:
    """Return the indices of the training rows and of the validation rows."""
    piece_indices = np.concatenate([batch.piece_indices for batch in batches])
    unique_pieces, groups = np.unique(piece_indices, return_inverse=True)
    if len(unique_pieces) < _MIN_PIECES_TO_HOLD_OUT:
        groups = np.arange(len(piece_indices))
    is_held_out = groups[dataset.phrase_indices] % _VALIDATION_STRIDE == _VALIDATION_OFFSET
    return np.flatnonzero(~is_held_out), np.flatnonzero(is_held_out)


def _initialize_network(spec: NetworkSpec, conditioning: Array, rng: Rng) -> SequenceNetwork:
    arrays = {
        field: rng.normal(0, _INITIAL_STANDARD_DEVIATIONS.get(field, 0), shape).astype(np.float32)
        for field, shape in SequenceNetwork.get_array_shapes(spec, HIDDEN_SIZE).items()
    }
    return SequenceNetwork(**arrays)._replace(
        conditioning_mean=conditioning.mean(axis=0),
        conditioning_scale=conditioning.std(axis=0) + _MIN_CONDITIONING_SCALE,
    )


def _copy_network(network: SequenceNetwork) -> SequenceNetwork:
    return SequenceNetwork(*(array.copy() for array in network))
