"""Training of the chord classifier.

One MLP is applied to the features rotated to each of the 12 roots. scikit-learn cannot share
weights in that way, so backpropagation is implemented here.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from livecomp.inference.mlp import FloatArray, Layer, apply_relu, compute_softmax
from livecomp.recognition.classifier import (
    INPUT_SIZE,
    NO_CHORD_CLASS,
    ROTATION_INDICES,
    THIRD_INDEX_BY_CLASS,
)
from livecomp.training.listen.dataset import CLASSES_PER_ROOT, ChordDataset
from livecomp.training.optimizer import AdamW, AdamWConfig

_HIDDEN_SIZES = (160, 128)
_MINIBATCH_SIZE = 256
_DROPOUT_RATE = 0.05
_DROPOUT_POOL_SIZE = 16 * _MINIBATCH_SIZE  # masks drawn once; each step uses a random slice
_MIN_ROOT_GRADIENT = 0.02  # backpropagation skips a root whose gradient has a smaller L1 norm
_OPTIMIZER_CONFIG = AdamWConfig(
    peak_learning_rate=3e-3,
    warmup_steps=200,
    decay_intercept=1.01,
    weight_decay=0.05,
    second_moment_rate=0.005,
    second_moment_epsilon=1e-16,
    cumulative_start=True,
)

# A label is root * CLASSES_PER_ROOT + chord class. The 12 "no chord" labels all count as root 0.
_CLASS_BY_LABEL = np.tile(np.arange(CLASSES_PER_ROOT), 12)
_ROOT_BY_LABEL = np.repeat(np.arange(12), CLASSES_PER_ROOT) * (_CLASS_BY_LABEL != NO_CHORD_CLASS)
_THIRD_BY_LABEL = THIRD_INDEX_BY_CLASS[_CLASS_BY_LABEL]
# Boolean matrices of shape (label, label).
_HAS_SAME_ROOT = np.equal.outer(_ROOT_BY_LABEL, _ROOT_BY_LABEL)
_HAS_SAME_ROOT_AND_CLASS = _HAS_SAME_ROOT & np.equal.outer(_CLASS_BY_LABEL, _CLASS_BY_LABEL)
_HAS_SAME_ROOT_AND_THIRD = _HAS_SAME_ROOT & np.equal.outer(_THIRD_BY_LABEL, _THIRD_BY_LABEL)
_INVERSE_ROTATION_INDICES = np.argsort(ROTATION_INDICES, axis=1).T  # (input, root)


def train_classifier(
    dataset: ChordDataset,
    step_count: int,
    seed: int = 0,
    on_step: Callable[[], None] = lambda: None,
) -> list[Layer]:
    """Train on `step_count` minibatches, sampled in proportion to `dataset.weights`."""
    rng = np.random.default_rng(seed)
    layers = [
        _initialize_layer(input_size, output_size, rng)
        for input_size, output_size in pairwise((INPUT_SIZE, *_HIDDEN_SIZES, CLASSES_PER_ROOT))
    ]
    optimizer = AdamW([array for layer in layers for array in layer], _OPTIMIZER_CONFIG, step_count)
    probabilities = dataset.weights / dataset.weights.sum()
    minibatches = rng.choice(len(probabilities), (step_count, _MINIBATCH_SIZE), p=probabilities)
    is_retained = rng.random((_DROPOUT_POOL_SIZE, INPUT_SIZE)) > _DROPOUT_RATE
    dropout_masks = is_retained / np.float32(1 - _DROPOUT_RATE)
    for rows in minibatches:
        offset = rng.integers(_DROPOUT_POOL_SIZE - _MINIBATCH_SIZE)
        features = dataset.features[rows] * dropout_masks[offset : offset + _MINIBATCH_SIZE]
        optimizer.apply_gradients(_compute_gradients(layers, features, dataset.labels[rows]))
        on_step()
    return layers


def _initialize_layer(input_size: int, output_size: int, rng: np.random.Generator) -> Layer:
    weights = rng.standard_normal((input_size, output_size), np.float32) / input_size**0.5
    return weights, np.zeros(output_size, np.float32)


def _compute_gradients(
    layers: list[Layer], features: FloatArray, labels: NDArray[np.int64]
) -> list[FloatArray]:
    """Return the gradients of the weights and the bias of each layer, first layer first."""
    example_count = len(labels)
    first_weights, first_bias = layers[0]
    # Rotating the weights is cheaper than rotating each example.
    rotated_weights = first_weights[_INVERSE_ROTATION_INDICES].reshape(INPUT_SIZE, -1)
    # From here on, row 12 * example + root holds one rotation of one example.
    outputs = (features @ rotated_weights).reshape(-1, len(first_bias)) + first_bias
    hidden_activations = []
    for weights, bias in layers[1:]:
        apply_relu(outputs)
        hidden_activations.append(outputs)
        outputs = outputs @ weights + bias

    gradient = _compute_logit_gradient(outputs.reshape(example_count, -1), labels)
    gradient = gradient.reshape(-1, CLASSES_PER_ROOT) / example_count
    rows = np.flatnonzero(np.abs(gradient).sum(axis=1) > _MIN_ROOT_GRADIENT / example_count)
    gradient = gradient[rows]
    later_gradients: list[FloatArray] = []
    for (weights, _), activations in zip(layers[:0:-1], hidden_activations[::-1], strict=True):
        inputs = activations[rows]
        later_gradients = [inputs.T @ gradient, gradient.sum(axis=0), *later_gradients]
        gradient = (gradient @ weights.T) * (inputs > 0)
    examples, roots = np.divmod(rows, 12)
    rotated_features = features.take((examples * INPUT_SIZE)[:, None] + ROTATION_INDICES[roots])
    return [rotated_features.T @ gradient, gradient.sum(axis=0), *later_gradients]


def _compute_logit_gradient(logits: FloatArray, labels: NDArray[np.int64]) -> FloatArray:
    """The loss is the sum of two cross-entropies: of the exact chord, and of its root and third."""
    probabilities = compute_softmax(logits, axis=1) + 1e-12
    gradient = 2 * probabilities
    for is_equivalent in (_HAS_SAME_ROOT_AND_CLASS, _HAS_SAME_ROOT_AND_THIRD):
        correct_probabilities = probabilities * is_equivalent[labels]
        gradient -= correct_probabilities / correct_probabilities.sum(axis=1, keepdims=True)
    return gradient
