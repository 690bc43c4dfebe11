"""A style model, and its stored form as named arrays. It holds statistics, not melodies."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from livecomp.config.melody import MAX_CLASS_COUNT, MIN_CLASS_COUNT
from livecomp.inference.array_schema import (
    NamedArrays,
    Shape,
    read_array,
    validate_shape,
    validate_values,
)
from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import FEATURE_INDEX, FEATURES
from livecomp.melody.features.idiom import NGRAM_HASH_COUNT
from livecomp.melody.features.surprisal import SURPRISAL_TABLE_SHAPES, SurprisalTables
from livecomp.melody.fitness.discriminator import (
    INPUT_NAMES,
    NODE_COUNT,
    SPLIT_COUNT,
    Discriminator,
)
from livecomp.melody.fitness.evaluators import LEAF, MlpEvaluator, TreeEvaluator
from livecomp.melody.fitness.targets import COVARIATE_COUNT, TargetTable
from livecomp.melody.genome.metric_grid import DURATION_CLASS_COUNT, PULSE_RHYTHMS
from livecomp.melody.model.articulation import (
    ARTICULATION_PARAMETER_COUNT,
    QUANTILE_COUNT,
    ArticulationModel,
)
from livecomp.melody.model.form import FORM_ENTRY_COUNT, PHRASE_BARS
from livecomp.melody.model.generative import GenerativeModels
from livecomp.melody.model.markov import MarkovChain
from livecomp.melody.model.pitch_steps import PITCH_SPEC
from livecomp.melody.model.rhythm_steps import RHYTHM_SPEC
from livecomp.melody.model.sequence_network import NetworkSpec, SequenceNetwork

STYLE_MODEL_KIND = "style"
CLASS_COUNTS = range(MIN_CLASS_COUNT, MAX_CLASS_COUNT + 1)

_Component = TypeVar("_Component")
_DISCRIMINATOR_VERSION = 2  # of its inputs, n-gram hash and tree layout
_VERSION_1_LOGIT_MARGIN = 0.2  # from the median human logit to the sufficient one
_MAX_BOOSTED_TREES = 1000
_MAX_QUANTIZED_VALUE = 255  # each target feature is stored in one byte
_MIN_QUANTIZED_RANGE = 1e-6


class _StoredArray(NamedTuple):
    """One field of a component, stored as `PREFIX.name`."""

    name: str
    loaded_dtype: type = np.float32


# The file format. The keys are field names, which may change; the stored names must not.
_STORED_ARRAYS: dict[type, dict[str, _StoredArray]] = {
    SequenceNetwork: {
        "input_weights": _StoredArray("states"),
        "conditioning_weights": _StoredArray("aimed"),
        "first_bias": _StoredArray("first_bias"),
        "second_weights": _StoredArray("second"),
        "second_bias": _StoredArray("second_bias"),
        "output_weights": _StoredArray("votes"),
        "output_bias": _StoredArray("vote_bias"),
        "conditioning_mean": _StoredArray("aim_mean"),
        "conditioning_scale": _StoredArray("aim_scale"),
    },
    MarkovChain: {
        "ngrams": _StoredArray("runs", np.int64),
        "cumulative_counts": _StoredArray("totals", np.int64),
    },
    SurprisalTables: {
        "contour": _StoredArray("contour"),
        "chord": _StoredArray("chord"),
        "key": _StoredArray("key"),
        "resolution": _StoredArray("resolution"),
        "rhythm": _StoredArray("rhythm"),
        "groove": _StoredArray("groove"),
    },
    ArticulationModel: {
        "inner_ratios": _StoredArray("inner"),
        "last_ratios": _StoredArray("last"),
        "legato_ratios": _StoredArray("joined"),
    },
    TargetTable: {
        "features": _StoredArray("profiles"),  # quantized, with `aims.low` and `aims.step`
        "covariates": _StoredArray("circumstances"),
        "forms": _StoredArray("forms", np.uint8),
        "articulation": _StoredArray("touch"),
        "piece_indices": _StoredArray("piece", np.int64),
        "period_halves": _StoredArray("half", np.int64),
        "meter_codes": _StoredArray("metre", np.int64),
        "slopes": _StoredArray("slopes"),
        "feature_scales": _StoredArray("scale"),
        "feature_limits": _StoredArray("limits"),
    },
    MlpEvaluator: {
        "hidden_weights": _StoredArray("hidden"),
        "hidden_bias": _StoredArray("hidden_bias"),
        "output_weights": _StoredArray("output"),
        "output_bias": _StoredArray("output_bias"),
    },
    Discriminator: {
        "ngram_weights": _StoredArray("ngram_weights"),
        "split_inputs": _StoredArray("split_inputs", np.int64),
        "thresholds": _StoredArray("thresholds"),
        "node_values": _StoredArray("node_values"),
        "importances": _StoredArray("importances"),
        "idiom_weight": _StoredArray("idiom_weight"),
        "sufficient_logit": _StoredArray("sufficient_logit"),
        "wobble_frequency": _StoredArray("wobble_frequency"),
    },
    TreeEvaluator: {
        "split_features": _StoredArray("feature", np.int64),
        "thresholds": _StoredArray("threshold"),
        "children": _StoredArray("children", np.int64),
        "scores": _StoredArray("grade"),
        "example_counts": _StoredArray("examples", np.int64),
    },
}
_HALF_PRECISION_COMPONENTS = (SequenceNetwork, SurprisalTables)


class StyleModel(NamedTuple):
    """Everything that training learns from one corpus."""

    generative_models: GenerativeModels
    target_table: TargetTable
    trees: Mapping[int, TreeEvaluator]  # keyed by class count
    mlp: MlpEvaluator
    discriminator: Discriminator | None = None  # the files of livecomp 0.1 have none

    def to_arrays(self) -> dict[str, Array]:
        models = self.generative_models
        components_by_prefix = {
            "rhythm": models.rhythm_network,
            "pitch": models.pitch_network,
            "values": models.duration_chain,
            "absolute": models.pitch_chain,
            "relative": models.interval_chain,
            "habits": models.surprisal,
            "touch": models.articulation,
            "aims": self.target_table,
            "net": self.mlp,
            **{f"tree{class_count}": tree for class_count, tree in self.trees.items()},
        }
        arrays = {"features": np.array(list(FEATURE_INDEX)), "patterns": models.rhythm_patterns}
        if self.discriminator:
            components_by_prefix["boosted"] = self.discriminator
            arrays["boosted.version"] = np.array(_DISCRIMINATOR_VERSION)
        for prefix, component in components_by_prefix.items():
            arrays |= _component_to_arrays(component, prefix)
        return arrays | _quantize_target_features(self.target_table.features)

    @classmethod
    def from_arrays(cls, arrays: NamedArrays) -> "StyleModel":
        """Raise KeyError for a missing array, and ValueError or TypeError for an invalid one."""
        if arrays["features"].tolist() != list(FEATURE_INDEX):
            raise ValueError(
                f"array 'features' does not list the {len(FEATURES)} features of this version"
            )
        ratio_shapes = dict.fromkeys(
            _STORED_ARRAYS[ArticulationModel], (DURATION_CLASS_COUNT, QUANTILE_COUNT)
        )
        models = GenerativeModels(
            rhythm_network=_read_network(arrays, "rhythm", RHYTHM_SPEC),
            pitch_network=_read_network(arrays, "pitch", PITCH_SPEC),
            duration_chain=_read_chain(arrays, "values"),
            pitch_chain=_read_chain(arrays, "absolute"),
            interval_chain=_read_chain(arrays, "relative"),
            rhythm_patterns=_read_rhythm_patterns(arrays),
            surprisal=_read_component(arrays, "habits", SurprisalTables, SURPRISAL_TABLE_SHAPES),
            articulation=_read_component(arrays, "touch", ArticulationModel, ratio_shapes),
        )
        trees = {count: _read_tree(arrays, f"tree{count}") for count in CLASS_COUNTS}
        target_table = _read_target_table(arrays)
        return cls(models, target_table, trees, _read_mlp(arrays), _read_discriminator(arrays))


def _component_to_arrays(component: Any, prefix: str) -> dict[str, Array]:
    arrays = {
        f"{prefix}.{stored.name}": getattr(component, field)
        for field, stored in _STORED_ARRAYS[type(component)].items()
    }
    if isinstance(component, _HALF_PRECISION_COMPONENTS):
        return {name: array.astype(np.float16) for name, array in arrays.items()}
    return arrays


def _quantize_target_features(features: Array) -> dict[str, Array]:
    low = features.min(axis=1, keepdims=True)
    value_range = np.maximum(features.max(axis=1, keepdims=True) - low, _MIN_QUANTIZED_RANGE)
    step = value_range / _MAX_QUANTIZED_VALUE
    quantized = np.rint((features - low) / step).astype(np.uint8)
    return {"aims.profiles": quantized, "aims.low": low, "aims.step": step}


def _read_component(
    arrays: NamedArrays, prefix: str, component_type: type[_Component], shapes: Mapping[str, Shape]
) -> _Component:
    """Build a component from finite arrays with `shapes`, which is keyed by field name."""
    fields = {
        field: read_array(arrays, f"{prefix}.{stored.name}", stored.loaded_dtype, shapes[field])
        for field, stored in _STORED_ARRAYS[component_type].items()
    }
    return component_type(**fields)


def _get_length(arrays: NamedArrays, name: str) -> int:
    """Return the length of a one-dimensional array that sets the size of others."""
    validate_shape(name, arrays[name], (None,))
    return len(arrays[name])


def _validate_positive(name: str, array: Array) -> None:
    if array.min() <= 0:
        raise ValueError(f"array {name!r} contains {array.min():g}; expected positive values")


def _read_network(arrays: NamedArrays, prefix: str, spec: NetworkSpec) -> SequenceNetwork:
    shapes = SequenceNetwork.get_array_shapes(spec, _get_length(arrays, f"{prefix}.first_bias"))
    network = _read_component(arrays, prefix, SequenceNetwork, shapes)
    _validate_positive(f"{prefix}.aim_scale", network.conditioning_scale)
    return network


def _read_chain(arrays: NamedArrays, prefix: str) -> MarkovChain:
    shapes = dict.fromkeys(_STORED_ARRAYS[MarkovChain], (_get_length(arrays, f"{prefix}.runs"),))
    chain = _read_component(arrays, prefix, MarkovChain, shapes)
    chain.validate_structure(prefix)
    return chain


def _read_rhythm_patterns(arrays: NamedArrays) -> Array:
    patterns = read_array(
        arrays, "patterns", np.int16, (None, None), maximum=len(PULSE_RHYTHMS) - 1
    )
    if not patterns.size or patterns[:, 0].min() < 0:
        raise ValueError("array 'patterns' is empty or has an empty pattern")
    return patterns


def _read_tree(arrays: NamedArrays, prefix: str) -> TreeEvaluator:
    node_count = _get_length(arrays, f"{prefix}.feature")
    shapes: dict[str, Shape] = dict.fromkeys(_STORED_ARRAYS[TreeEvaluator], (node_count,))
    shapes["children"] = (node_count, 2)
    tree = _read_component(arrays, prefix, TreeEvaluator, shapes)
    validate_values(f"{prefix}.feature", tree.split_features, LEAF, len(FEATURES) - 1)
    validate_values(f"{prefix}.grade", tree.scores, 0, 1)
    tree.validate_structure(prefix)
    return tree


def _read_discriminator(arrays: NamedArrays) -> Discriminator | None:
    if "boosted.version" not in arrays:
        return None
    if read_array(arrays, "boosted.version", int, (), 1, _DISCRIMINATOR_VERSION) == 1:
        human_logit = read_array(arrays, "boosted.human_logit", np.float32, ())
        arrays = {
            **arrays,
            "boosted.idiom_weight": np.array(0.0),
            "boosted.sufficient_logit": np.array(human_logit + _VERSION_1_LOGIT_MARGIN),
        }
    validate_shape("boosted.thresholds", arrays["boosted.thresholds"], (None, SPLIT_COUNT))
    tree_count = len(arrays["boosted.thresholds"])
    validate_values("boosted.thresholds (length)", np.array(tree_count), 1, _MAX_BOOSTED_TREES)
    shapes: dict[str, Shape] = {
        "ngram_weights": (NGRAM_HASH_COUNT,),
        "split_inputs": (tree_count, SPLIT_COUNT),
        "thresholds": (tree_count, SPLIT_COUNT),
        "node_values": (tree_count, NODE_COUNT),
        "importances": (len(INPUT_NAMES),),
        "idiom_weight": (),
        "sufficient_logit": (),
        "wobble_frequency": (),
    }
    discriminator = _read_component(arrays, "boosted", Discriminator, shapes)
    validate_values("boosted.split_inputs", discriminator.split_inputs, 0, len(INPUT_NAMES) - 1)
    return discriminator


def _read_mlp(arrays: NamedArrays) -> MlpEvaluator:
    hidden_size = _get_length(arrays, "net.hidden_bias")
    shapes = {
        "hidden_weights": (len(FEATURES), hidden_size),
        "hidden_bias": (hidden_size,),
        "output_weights": (hidden_size,),
        "output_bias": (1,),
    }
    return _read_component(arrays, "net", MlpEvaluator, shapes)


def _read_target_table(arrays: NamedArrays) -> TargetTable:
    phrase_count, feature_count = _get_length(arrays, "aims.piece"), len(FEATURES)
    if not phrase_count:
        raise ValueError("array 'aims.piece' is empty; expected at least one phrase")
    shapes = {
        "features": (feature_count, phrase_count),
        "covariates": (COVARIATE_COUNT, phrase_count),
        "forms": (PHRASE_BARS, FORM_ENTRY_COUNT, phrase_count),
        "articulation": (ARTICULATION_PARAMETER_COUNT, phrase_count),
        "piece_indices": (phrase_count,),
        "period_halves": (phrase_count,),
        "meter_codes": (phrase_count,),
        "slopes": (feature_count, COVARIATE_COUNT),
        "feature_scales": (feature_count,),
        "feature_limits": (2, feature_count),
    }
    table = _read_component(arrays, "aims", TargetTable, shapes)
    table.features[:] *= arrays["aims.step"]
    table.features[:] += arrays["aims.low"]
    validate_values("aims.profiles", table.features)
    validate_values("aims.piece", table.piece_indices, 0, phrase_count - 1)
    _validate_positive("aims.scale", table.feature_scales)
    return table
