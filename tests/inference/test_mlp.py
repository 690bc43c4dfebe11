import numpy as np
import pytest

from livecomp.inference.mlp import apply_tanh, compute_softmax, predict_probabilities, run_mlp

RNG = np.random.default_rng(0)
INPUTS = RNG.standard_normal((5, 8), np.float32)
HIDDEN_WEIGHTS = RNG.standard_normal((8, 8), np.float32)
HIDDEN_BIAS = RNG.standard_normal(8, np.float32)
OUTPUT_WEIGHTS = RNG.standard_normal((8, 3), np.float32)
OUTPUT_BIAS = RNG.standard_normal(3, np.float32)
LAYERS = [(HIDDEN_WEIGHTS, HIDDEN_BIAS), (OUTPUT_WEIGHTS, OUTPUT_BIAS)]
PREACTIVATIONS = INPUTS @ HIDDEN_WEIGHTS + HIDDEN_BIAS


@pytest.mark.parametrize(
    ("options", "expected_hidden"),
    [
        ({}, np.maximum(PREACTIVATIONS, 0)),
        ({"activation": apply_tanh}, np.tanh(PREACTIVATIONS)),
        ({"residual": True}, np.maximum(PREACTIVATIONS, 0) + INPUTS),
    ],
    ids=["relu", "tanh", "residual"],
)
def test_run_mlp_equals_explicit_formula_and_preserves_inputs(options, expected_hidden):
    inputs = INPUTS.copy()
    outputs = run_mlp(LAYERS, inputs, **options)
    expected = expected_hidden @ OUTPUT_WEIGHTS + OUTPUT_BIAS
    np.testing.assert_array_equal(outputs, expected, strict=True)
    np.testing.assert_array_equal(inputs, INPUTS)


def test_softmax_normalizes_whole_array_or_one_axis_without_overflow():
    logits = np.log([[1.0, 3.0], [2.0, 2.0]]) + 1000
    assert compute_softmax(logits) == pytest.approx(np.array([[1, 3], [2, 2]]) / 8)
    assert compute_softmax(logits, axis=1) == pytest.approx(np.array([[1, 3], [2, 2]]) / 4)


def test_min_relative_logit_bounds_smallest_probability():
    probabilities = compute_softmax(np.array([0.0, -1000.0]), min_relative_logit=-30)
    assert np.log(probabilities[1]) == pytest.approx(-30)


def test_predict_probabilities_is_sigmoid_that_excludes_0_and_1():
    identity = [(np.ones((1, 1)), np.zeros(1))]
    probabilities = predict_probabilities(identity, np.array([[-1000], [np.log(3)], [1000]]))
    assert probabilities == pytest.approx([0, 0.75, 1], abs=1e-4)
    assert ((probabilities > 0) & (probabilities < 1)).all()
