import numpy as np
import pytest

from livecomp.training.optimizer import AdamW, AdamWConfig

STEP_COUNT = 500
CONFIG = AdamWConfig(
    peak_learning_rate=0.05,
    warmup_steps=10,
    decay_intercept=1.0,
    weight_decay=0.0,
    second_moment_rate=0.01,
    second_moment_epsilon=1e-14,
)

pytestmark = pytest.mark.parametrize("cumulative_start", [False, True])


def test_minimizes_quadratic_in_place(cumulative_start):
    minimum, parameter = np.array([1.0, -2.0]), np.zeros(2)
    optimizer = AdamW([parameter], CONFIG._replace(cumulative_start=cumulative_start), STEP_COUNT)
    for _ in range(STEP_COUNT):
        optimizer.apply_gradients([2 * (parameter - minimum)])
    assert parameter == pytest.approx(minimum, abs=1e-3)


def test_zero_gradient_applies_only_weight_decay_at_warmup_rate(cumulative_start):
    parameter = np.ones(1)
    config = CONFIG._replace(weight_decay=0.5, cumulative_start=cumulative_start)
    AdamW([parameter], config, STEP_COUNT).apply_gradients([np.zeros(1)])
    first_learning_rate = config.peak_learning_rate / config.warmup_steps
    assert parameter == pytest.approx(1 - first_learning_rate * config.weight_decay)
