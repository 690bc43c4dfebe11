"""The parameters of the `bach` rule set, learned from the chorales, and their stored arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.harmony.features import LOOK_AHEAD_INPUT_SIZE, ONLINE_INPUT_SIZE
from livecomp.harmony.figures import FIGURES, ROOT
from livecomp.harmony.key_estimation import KeyTables
from livecomp.harmony.lead_sheet.model import ChordTables
from livecomp.inference.array_schema import NamedArrays, read_array
from livecomp.inference.mlp import FloatArray, run_mlp

HARMONY_MODEL_KIND = "harmony"  # stored in the model file
ROOT_INTERVAL_BY_FIGURE = np.array([figure.intervals_above_bass[ROOT] for figure in FIGURES])
_FIGURE_COUNT = len(FIGURES)
_FIGURE_TO_ROOT = np.eye(12)[ROOT_INTERVAL_BY_FIGURE]  # (figure, root interval), one-hot

# The network outputs. Roots and soprano notes are intervals above the bass.
_FIGURE_OUTPUTS = slice(0, _FIGURE_COUNT)
_ROOT_OUTPUTS = slice(_FIGURE_OUTPUTS.stop, _FIGURE_OUTPUTS.stop + 12)
_SOPRANO_OUTPUTS = slice(_ROOT_OUTPUTS.stop, _ROOT_OUTPUTS.stop + 12)
_CADENCE_OUTPUT = _SOPRANO_OUTPUTS.stop
NETWORK_OUTPUT_SIZE = _CADENCE_OUTPUT + 1

_MAX_LOGIT = 12
_MAX_WEIGHT = 127  # of an int8
_MAX_COST = 50
_MIN_PROBABILITY = 1e-9


class ChordProbabilities(NamedTuple):
    """The network's prediction for one bass note. For a line, the first axis is the note."""

    root: FloatArray  # (figure,): the probability of the figure's root
    figure: FloatArray  # (figure,): the probability of the figure, given its root
    soprano: FloatArray  # (interval above the bass,)
    cadence: FloatArray  # the probability that a phrase ends on the note

    def select_note(self, index: int) -> "ChordProbabilities":
        return ChordProbabilities(*(probabilities[index] for probabilities in self))


class ChordNetwork(NamedTuple):
    """An MLP with one ReLU hidden layer and independent sigmoid outputs."""

    hidden: FloatArray  # (input, unit)
    hidden_bias: FloatArray
    output: FloatArray  # (unit, NETWORK_OUTPUT_SIZE)
    output_bias: FloatArray

    def predict(self, features: FloatArray) -> ChordProbabilities:
        """Return the probabilities for `features` of shape (input,) or (note, input)."""
        layers = [(self.hidden, self.hidden_bias), (self.output, self.output_bias)]
        logits = np.minimum(run_mlp(layers, features), _MAX_LOGIT, dtype=np.float64)
        np.maximum(logits, -_MAX_LOGIT, out=logits)  # `np.clip` has more overhead than both
        outputs = 1 / (1 + np.exp(-logits))
        figures, soprano = outputs[..., _FIGURE_OUTPUTS], outputs[..., _SOPRANO_OUTPUTS]
        figure_sums = figures @ _FIGURE_TO_ROOT
        roots = figure_sums + outputs[..., _ROOT_OUTPUTS]
        return ChordProbabilities(
            root=(roots / roots.sum(axis=-1, keepdims=True))[..., ROOT_INTERVAL_BY_FIGURE],
            figure=figures / figure_sums[..., ROOT_INTERVAL_BY_FIGURE],
            soprano=soprano / soprano.sum(axis=-1, keepdims=True),
            cadence=outputs[..., _CADENCE_OUTPUT],
        )

    def to_arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        """Return the stored arrays. Hidden weights are int8, with a scale for each unit."""
        scale = np.maximum(abs(self.hidden).max(axis=0), 1e-6) / _MAX_WEIGHT
        return {
            f"{prefix}_hidden": np.round(self.hidden / scale).astype(np.int8),
            f"{prefix}_scale": scale,
            f"{prefix}_hidden_bias": self.hidden_bias,
            f"{prefix}_output": self.output.astype(np.float16),
            f"{prefix}_output_bias": self.output_bias,
        }

    @classmethod
    def from_arrays(cls, arrays: NamedArrays, prefix: str, input_size: int) -> "ChordNetwork":
        def read_weights(suffix: str, *shape: int | None) -> FloatArray:
            name = f"{prefix}_{suffix}"
            return read_array(arrays, name, np.float32, shape, -_MAX_WEIGHT, _MAX_WEIGHT)

        scale = read_weights("scale", None)
        unit_count = len(scale)
        return cls(
            hidden=read_weights("hidden", input_size, unit_count) * scale,
            hidden_bias=read_weights("hidden_bias", unit_count),
            output=read_weights("output", unit_count, NETWORK_OUTPUT_SIZE),
            output_bias=read_weights("output_bias", NETWORK_OUTPUT_SIZE),
        )


@dataclass(frozen=True, eq=False)
class HarmonyModel:
    """The key model, the two chord networks, and cost tables in negative log probability."""

    key_tables: KeyTables
    online_network: ChordNetwork
    look_ahead_network: ChordNetwork
    shape_costs: FloatArray  # (figure, tenor member, alto member, soprano member)
    continuation_costs: FloatArray  # the same axes: the expected extra cost of the next chord
    melodic_costs: FloatArray  # (upper voice, interval from -12 to 12)
    # (bass interval, figure, next figure), relative to choosing the two figures independently
    progression_costs: FloatArray
    # Of the `jazz` and `pop` rule sets, by name. They are stored in a file of their own.
    chord_tables: Mapping[str, ChordTables] = field(default_factory=dict)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        tables = {
            "key_moves": self.key_tables.degree_transitions,
            "key_modulations": self.key_tables.modulations,
            "key_openings": self.key_tables.initial_keys,
            "key_endings": self.key_tables.final_degrees,
            "shapes": self.shape_costs,
            "dead_ends": self.continuation_costs,
            "melodic": self.melodic_costs,
            "progressions": self.progression_costs,
        }
        return {
            **{name: table.astype(np.float32) for name, table in tables.items()},
            **self.online_network.to_arrays("live"),
            **self.look_ahead_network.to_arrays("ahead"),
        }

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "HarmonyModel":
        """Raises KeyError or ValueError if an array is missing or invalid."""

        def read_probabilities(name: str, *shape: int) -> FloatArray:
            return read_array(arrays, name, np.float64, shape, _MIN_PROBABILITY, 1)

        def read_costs(name: str, *shape: int) -> FloatArray:
            return read_array(arrays, name, np.float64, shape, -_MAX_COST, _MAX_COST)

        return cls(
            key_tables=KeyTables(
                degree_transitions=read_probabilities("key_moves", 2, 2, 13, 12),
                modulations=read_probabilities("key_modulations", 2, 24, 24),
                initial_keys=read_probabilities("key_openings", 2, 24),
                final_degrees=read_probabilities("key_endings", 2, 12),
            ),
            online_network=ChordNetwork.from_arrays(arrays, "live", ONLINE_INPUT_SIZE),
            look_ahead_network=ChordNetwork.from_arrays(arrays, "ahead", LOOK_AHEAD_INPUT_SIZE),
            shape_costs=read_costs("shapes", _FIGURE_COUNT, 4, 4, 4),
            continuation_costs=read_costs("dead_ends", _FIGURE_COUNT, 4, 4, 4),
            melodic_costs=read_costs("melodic", 3, 25),
            progression_costs=read_costs("progressions", 12, _FIGURE_COUNT, _FIGURE_COUNT),
        )
