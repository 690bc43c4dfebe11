"""The six trained MLPs for chords: one for recognition and five for prediction."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.inference.array_schema import NamedArrays, read_array
from livecomp.inference.mlp import Layer, Mlp
from livecomp.prediction import features
from livecomp.recognition.classifier import INPUT_SIZE, NO_CHORD_CLASS

CHORD_MODELS_KIND = "listener"  # stored in the model file
MAX_LAYER_COUNT = 4
MAX_LAYER_SIZE = 512
MAX_WEIGHT = 1e3


class ChordModels(NamedTuple):
    """The networks of one model file.

    Layer `i` of a network is stored as the arrays `PREFIX_weights_i` and `PREFIX_bias_i`.
    """

    classifier: Mlp  # the chord of the notes being played
    corpus_prior: Mlp  # the next chord according to the training corpus
    precedent: Mlp  # whether an earlier change of this performance will be repeated next
    next_chord: Mlp  # the next chord, from `corpus_prior` and `precedent`
    timing: Mlp  # whether the chord changes on a given beat
    calibration: Mlp  # the probability that a prediction, or an alternative, is correct

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "ChordModels":
        """Raises KeyError or ValueError if an array is missing or invalid."""
        return cls(
            classifier=_read_mlp(arrays, "reader", INPUT_SIZE, NO_CHORD_CLASS + 1),
            corpus_prior=_read_mlp(
                arrays, "corpus", features.CORPUS_INPUT_SIZE, features.TRANSITION_COUNT
            ),
            precedent=_read_mlp(arrays, "precedent", features.PRECEDENT_INPUT_SIZE, 1),
            next_chord=_read_mlp(arrays, "blend", features.NEXT_CHORD_INPUT_SIZE, 1),
            timing=_read_mlp(arrays, "timing", features.TIMING_INPUT_SIZE, 1),
            calibration=_read_mlp(
                arrays, "trust", features.CALIBRATION_INPUT_SIZE, features.OUTCOME_COUNT
            ),
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        networks_by_prefix = {
            "reader": self.classifier,
            "corpus": self.corpus_prior,
            "precedent": self.precedent,
            "blend": self.next_chord,
            "timing": self.timing,
            "trust": self.calibration,
        }
        arrays = {}
        for prefix, layers in networks_by_prefix.items():
            for index, (weights, bias) in enumerate(layers):
                arrays[f"{prefix}_weights_{index}"] = weights.astype(np.float16)
                arrays[f"{prefix}_bias_{index}"] = bias.astype(np.float16)
        return arrays


def _read_mlp(arrays: NamedArrays, prefix: str, input_size: int, output_size: int) -> Mlp:
    layers: list[Layer] = []
    size, limits = input_size, (-MAX_WEIGHT, MAX_WEIGHT)
    for index in range(MAX_LAYER_COUNT):
        weights_name, bias_name = f"{prefix}_weights_{index}", f"{prefix}_bias_{index}"
        if weights_name not in arrays:
            break
        weights = read_array(arrays, weights_name, np.float32, (size, None), *limits)
        size = weights.shape[1]
        if size > MAX_LAYER_SIZE:
            raise ValueError(
                f"array {weights_name!r} has {size} columns; expected at most {MAX_LAYER_SIZE}"
            )
        layers.append((weights, read_array(arrays, bias_name, np.float32, (size,), *limits)))
    if not layers or size != output_size:
        raise ValueError(
            f"network {prefix!r} has layer count {len(layers)} and output size {size}; "
            f"expected at least one layer and output size {output_size}"
        )
    return layers
