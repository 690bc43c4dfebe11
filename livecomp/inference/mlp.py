"""The forward pass of a multilayer perceptron (MLP) whose weights are plain numpy arrays."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.floating[Any]]
Layer = tuple[FloatArray, FloatArray]  # weights (input, output) and bias (output,)
Mlp = Sequence[Layer]


def apply_relu(values: FloatArray) -> None:
    """Replace each negative element of `values` with 0, in place."""
    np.maximum(values, 0, out=values)


def apply_tanh(values: FloatArray) -> None:
    """Replace each element of `values` with its hyperbolic tangent, in place."""
    np.tanh(values, out=values)


def run_mlp(
    layers: Mlp,
    inputs: FloatArray,
    activation: Callable[[FloatArray], None] = apply_relu,
    residual: bool = False,
) -> FloatArray:
    """Return the outputs of the last layer, which is linear, for `inputs` of shape (..., input).

    `activation` modifies the output of each hidden layer in place. With `residual`, each hidden
    layer then adds its input to its output, so its weights must be square.
    """
    for weights, bias in layers[:-1]:
        hidden = inputs @ weights + bias
        activation(hidden)
        if residual:
            hidden += inputs
        inputs = hidden
    weights, bias = layers[-1]
    return inputs @ weights + bias


def compute_softmax(
    logits: FloatArray, axis: int | None = None, min_relative_logit: float | None = None
) -> FloatArray:
    """Return probabilities that sum to 1 along `axis`, or over the whole array if it is None.

    `min_relative_logit` is a negative lower bound on each logit minus the largest one. It keeps
    probabilities above zero, and out of the slow subnormal range.
    """
    relative_logits = logits - logits.max(axis, keepdims=True)
    if min_relative_logit is not None:
        relative_logits = np.maximum(relative_logits, min_relative_logit)
    exponentials = np.exp(relative_logits)
    return exponentials / exponentials.sum(axis, keepdims=True)


def predict_probabilities(layers: Mlp, inputs: FloatArray) -> FloatArray:
    """Return the sigmoid of a single-output MLP for each row of `inputs`.

    The results lie between 1e-5 and 1 - 1e-5, so their logarithms and logits are finite.
    """
    return 0.5 + 0.49999 * np.tanh(run_mlp(layers, inputs)[:, 0] / 2)
