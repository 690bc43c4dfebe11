"""The AdamW optimizer, for networks whose gradients scikit-learn cannot compute."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from livecomp.inference.mlp import FloatArray

_FIRST_MOMENT_RATE = 0.1  # 1 - beta1


class AdamWConfig(NamedTuple):
    """Hyperparameters. The learning rate rises linearly from 0, then falls linearly."""

    peak_learning_rate: float
    warmup_steps: int
    decay_intercept: float  # after warmup, the rate is peak * (intercept - step / total_steps)
    weight_decay: float
    second_moment_rate: float  # 1 - beta2
    second_moment_epsilon: float  # added to each squared gradient; prevents division by zero
    first_moment_epsilon: float = 0.0  # added to each gradient; prevents slow subnormal numbers
    # Starts the second moment as a cumulative average, which needs no bias correction.
    cumulative_start: bool = False


class AdamW:
    """Adam with decoupled weight decay. It updates `parameters` in place, `total_steps` times."""

    def __init__(
        self, parameters: Sequence[FloatArray], config: AdamWConfig, total_steps: int
    ) -> None:
        self._parameters = parameters
        self._config = config
        self._total_steps = total_steps
        self._step = 0
        self._first_moments = [np.zeros_like(parameter) for parameter in parameters]
        self._second_moments = [np.zeros_like(parameter) for parameter in parameters]

    def apply_gradients(self, gradients: Sequence[FloatArray]) -> None:
        """Take one step. `gradients` has one array for each parameter, in the same order."""
        config = self._config
        self._step += 1
        learning_rate = self._get_learning_rate()
        second_rate = config.second_moment_rate
        if config.cumulative_start:
            second_rate = max(second_rate, 1 / self._step)
        for parameter, gradient, first, second in zip(
            self._parameters, gradients, self._first_moments, self._second_moments, strict=True
        ):
            first += _FIRST_MOMENT_RATE * (gradient + config.first_moment_epsilon - first)
            second += second_rate * (gradient * gradient + config.second_moment_epsilon - second)
            if config.cumulative_start:
                direction = first / np.sqrt(second)
                parameter -= learning_rate * (direction + config.weight_decay * parameter)
            else:
                bias_correction = 1 - (1 - second_rate) ** self._step
                parameter *= 1 - learning_rate * config.weight_decay
                parameter -= learning_rate * first / np.sqrt(second / bias_correction)

    def _get_learning_rate(self) -> float:
        warmup_factor = self._step / self._config.warmup_steps
        decay_factor = self._config.decay_intercept - self._step / self._total_steps
        return self._config.peak_learning_rate * min(warmup_factor, decay_factor)
