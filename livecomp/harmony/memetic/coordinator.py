"""Fuzzy decision trees that choose each agent's parameters and weight for a bass line."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.harmony.memetic.fuzzy import LEAF, FuzzyTree
from livecomp.harmony.memetic.local_search import (
    LocalSearch,
    SimulatedAnnealing,
    TabuSearch,
    VariableNeighborhoodSearch,
)
from livecomp.harmony.memetic.population_search import (
    AgentParameters,
    AntColony,
    GeneticAlgorithm,
    ParameterGrid,
    ParticleSwarm,
    PopulationSearch,
)
from livecomp.inference.array_schema import NamedArrays, read_array

COORDINATOR_KIND = "coordinator"  # stored in the model file
POPULATION_AGENTS: Mapping[str, type[PopulationSearch]] = {
    "GA": GeneticAlgorithm,
    "PSO": ParticleSwarm,
    "ACO": AntColony,
}
LOCAL_SEARCH_AGENTS: Mapping[str, type[LocalSearch]] = {
    "SA": SimulatedAnnealing,
    "TS": TabuSearch,
    "VNS": VariableNeighborhoodSearch,
}
AGENTS_BY_PHASE = {"evolutionary": tuple(POPULATION_AGENTS), "local": tuple(LOCAL_SEARCH_AGENTS)}
PARAMETER_GRIDS: Mapping[str, ParameterGrid] = {
    name: agents[name].PARAMETER_GRID
    for agents in (POPULATION_AGENTS, LOCAL_SEARCH_AGENTS)
    for name in agents
}

TREE_DEPTH = 3
TREE_NODE_COUNT = 2 ** (TREE_DEPTH + 1) - 1
# The tree of a phase outputs a weight for each of its agents. The tree of a parameter, named
# AGENT_PARAMETER, outputs a score for each value in the grid.
TREE_OUTPUT_SIZES = {phase: len(agents) for phase, agents in AGENTS_BY_PHASE.items()} | {
    f"{agent}_{parameter}": len(values)
    for agent, grid in PARAMETER_GRIDS.items()
    for parameter, values in grid.items()
}

# Each tree is stored as the arrays PREFIX_attributes, PREFIX_ramps and PREFIX_values.
_STORED_PREFIX_BY_TREE = {
    "evolutionary": "evolutionary",
    "local": "local",
    "GA_population_size": "GA_size",
    "GA_tournament_size": "GA_tournament",
    "GA_crossover_rate": "GA_crossover",
    "GA_mutations_per_child": "GA_mutations",
    "PSO_population_size": "PSO_size",
    "PSO_inertia": "PSO_inertia",
    "PSO_cognitive_weight": "PSO_own_pull",
    "PSO_social_weight": "PSO_swarm_pull",
    "ACO_population_size": "ACO_size",
    "ACO_pheromone_exponent": "ACO_trail_power",
    "ACO_heuristic_exponent": "ACO_greed",
    "ACO_evaporation_rate": "ACO_evaporation",
    "SA_max_move_length": "SA_reach",
    "SA_initial_temperature": "SA_heat",
    "SA_final_temperature": "SA_chill",
    "TS_max_move_length": "TS_reach",
    "TS_sample_size": "TS_sample",
    "TS_tabu_tenure": "TS_tenure",
    "VNS_max_move_length": "VNS_reach",
    "VNS_max_shake_moves": "VNS_shakes",
    "VNS_max_failed_attempts": "VNS_patience",
}
_MAX_RAMP_VALUE = 1e6
_MIN_OUTPUT_VALUE = 1e-9


class InstanceFeatures(NamedTuple):
    """The paper's attributes of a bass line. Stored trees refer to them by position."""

    bpm: float
    meter_numerator: int
    meter_denominator: int
    sharp_count: int
    is_minor: bool
    chord_count: int
    bar_count: float


class AgentConfiguration(NamedTuple):
    """The parameters and the weight of each agent, by agent name."""

    parameters: Mapping[str, AgentParameters]
    weights: Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Coordinator:
    """One trained tree for each key of `TREE_OUTPUT_SIZES`."""

    trees: Mapping[str, FuzzyTree]

    def configure_agents(self, features: InstanceFeatures) -> AgentConfiguration:
        vector = np.array(features, float)
        outputs = {name: tree.predict(vector) for name, tree in self.trees.items()}
        parameters = {
            agent: {
                parameter: values[outputs[f"{agent}_{parameter}"].argmax()]
                for parameter, values in grid.items()
            }
            for agent, grid in PARAMETER_GRIDS.items()
        }
        weights = {
            agent: float(weight)
            for phase, agents in AGENTS_BY_PHASE.items()
            for agent, weight in zip(agents, outputs[phase], strict=True)
        }
        return AgentConfiguration(parameters, weights)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {}
        for name, tree in self.trees.items():
            prefix = _STORED_PREFIX_BY_TREE[name]
            arrays[f"{prefix}_attributes"] = tree.attributes
            arrays[f"{prefix}_ramps"] = tree.ramps
            arrays[f"{prefix}_values"] = tree.values
        return arrays

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "Coordinator":
        """Raises KeyError or ValueError if an array is missing or invalid."""
        trees = {
            name: _read_tree(arrays, _STORED_PREFIX_BY_TREE[name], output_size)
            for name, output_size in TREE_OUTPUT_SIZES.items()
        }
        return cls(trees)


def _read_tree(arrays: NamedArrays, prefix: str, output_size: int) -> FuzzyTree:
    node_count, max_attribute = TREE_NODE_COUNT, len(InstanceFeatures._fields) - 1
    name = f"{prefix}_attributes"
    attributes = read_array(arrays, name, np.intp, (node_count,), LEAF, max_attribute)
    if (attributes[node_count // 2 :] != LEAF).any():
        raise ValueError(f"array {name!r} has a split at depth {TREE_DEPTH}; expected only leaves")
    name = f"{prefix}_ramps"
    ramps = read_array(arrays, name, np.float64, (node_count, 2), -_MAX_RAMP_VALUE, _MAX_RAMP_VALUE)
    if (ramps[:, 0] >= ramps[:, 1]).any():
        raise ValueError(f"array {name!r} has an empty ramp; expected each start below its end")
    name = f"{prefix}_values"
    values = read_array(arrays, name, np.float64, (node_count, output_size), _MIN_OUTPUT_VALUE, 1)
    return FuzzyTree(attributes, ramps, values)
