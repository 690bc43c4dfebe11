"""Adapting a corpus phrase's target to a request: its motif, knobs and tempo, and the ratings."""

import numpy as np

from livecomp.config.knobs import Knobs
from livecomp.melody.arrays import Array
from livecomp.melody.features.definitions import (
    DENSITY_INDEX,
    FEATURE_INDEX,
    RANGE_INDEX,
    REGISTER_INDEX,
    get_feature_indices,
)
from livecomp.melody.features.extraction import extract_genome_features
from livecomp.melody.features.surprisal import SurprisalTables
from livecomp.melody.fitness.motif import Motif
from livecomp.melody.fitness.targets import FeatureTarget, TargetTable
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.history import LAG_BARS
from livecomp.melody.genome.quantization import genome_from_notes
from livecomp.melody.request import PhraseRequest

# For each knob, the features that it moves, and the fraction of the distance to the style's limit
# that they move with the knob at 1. A negative fraction moves toward the lower limit.
_DENSITY_KNOB_EFFECTS = {"density": 1.0}
_RANGE_KNOB_EFFECTS = {"range": 1.0, "pitch_spread": 1.0, "joint_range": 1.0}
_TENSION_KNOB_EFFECTS = {"chord_time": -1.0, "harmonicity": -1.0}
_REPETITION_KNOB_EFFECTS = {
    "rhythm_echo_2": 0.9, "shape_echo_2": 0.9, "pitch_echo_2": 0.8,
    "rhythm_echo_4": 1.0, "shape_echo_4": 1.0, "pitch_echo_4": 0.9,
    "recalled_intervals": 0.9, "pitch_patterns_4": 0.8,
}  # fmt: skip
_ADVENTURE_KNOB_EFFECTS = {
    "contour_surprise": 1.0, "mean_interval": 0.9, "wide_leaps": 0.6, "rhythm_surprise": 0.7,
    "interval_variety": 0.7,
}  # fmt: skip
_REGISTER_KNOB_SEMITONES = 24
_MIN_REGISTER, _MAX_REGISTER = 40, 96  # MIDI pitches

_MAX_NOTES_PER_S = (5, 9)  # the mean over a phrase, with the density knob at 0 and at 1

_SILENCE_INDEX = FEATURE_INDEX["silence"]
_MAX_FILLED_SILENCE = 0.25

# Repeated pitches suit a sung line, which has words, but are dull on an instrument.
_REPEATED_PITCH_INDEX = FEATURE_INDEX["repeated_pitch"]
_BASE_REPEATED_PITCH_LIMIT = 0.3
_REPEATED_PITCH_KNOB_RANGE = 0.6
_REPEATED_PITCH_MARGIN = 0.1  # a target above the limit is replaced by one this far below it

# These keep their values when a change to other features selects another corpus phrase.
_PRESERVED_FEATURES = get_feature_indices("density", "range", "chord_time", "harmonicity")
# An answer to a motif takes these from the motif.
_ANSWER_FEATURES = get_feature_indices("density", "range", "mean_interval", "on_beats", "silence")
_PITCH_ECHO_FEATURES = get_feature_indices(*(f"pitch_echo_{lag_bars}" for lag_bars in LAG_BARS))


def select_target(
    request: PhraseRequest,
    tables: ContextTables,
    motif: Motif | None,
    phrase_index: int,
    target_table: TargetTable,
    surprisal: SurprisalTables,
    preference_offsets: Array,
) -> FeatureTarget:
    """Return the target for `request`, starting from the corpus phrase `phrase_index`.

    `preference_offsets` has shape (feature,), in standard deviations.
    """
    if request.force_new and request.is_infill:  # match the notes around the editable range
        existing_genome = genome_from_notes(request.existing_notes, tables.grid)
        features = extract_genome_features(existing_genome, tables, surprisal)
        required_values = {DENSITY_INDEX: features[DENSITY_INDEX]}
        return target_table.find_nearest_target(features, required_values, tables)

    target = target_table.get_target(phrase_index, tables)
    if motif and motif.cell_count * 2 > tables.grid.cell_count:
        features = extract_genome_features(motif.genome, tables, surprisal)
        if motif.is_variation:
            nearest = target_table.find_nearest_target(features, {}, tables)
            return FeatureTarget(features, nearest.phrase_index)
        required_values = {index: features[index] for index in _ANSWER_FEATURES}
        target = target_table.find_nearest_target(target.features, required_values, tables)

    piece_lift = _compute_piece_lift(request, target_table, phrase_index)
    features, phrase_index = _apply_controls(
        target, request, tables, target_table, preference_offsets
    )
    features[_PITCH_ECHO_FEATURES] = np.minimum(
        features[_PITCH_ECHO_FEATURES], request.max_repeated_fraction
    )
    min_pitch, max_pitch = request.effective_min_pitch, request.effective_max_pitch
    features[RANGE_INDEX] = min(features[RANGE_INDEX], max_pitch - min_pitch)
    half_range = features[RANGE_INDEX] / 2
    register = request.register or features[REGISTER_INDEX] + piece_lift
    register = min(max(register, min_pitch + half_range), max_pitch - half_range)
    features[REGISTER_INDEX] = np.clip(register, _MIN_REGISTER, _MAX_REGISTER)
    return FeatureTarget(features, phrase_index)


def _compute_piece_lift(
    request: PhraseRequest, target_table: TargetTable, phrase_index: int
) -> float:
    """Return the semitones that lift a corpus piece's median phrase above the minimum pitch.

    Lifting each phrase just enough would put all the low ones at one height.
    """
    is_in_piece = target_table.piece_indices == target_table.piece_indices[phrase_index]
    registers, ranges = target_table.features[[REGISTER_INDEX, RANGE_INDEX]][:, is_in_piece]
    low_pitch = float(np.sort(registers - ranges / 2)[len(ranges) // 2])
    # A low register knob has already lowered the minimum pitch.
    knob_shift = _REGISTER_KNOB_SEMITONES * min(request.knobs.register - 0.5, 0)
    return max(request.effective_min_pitch - knob_shift - low_pitch, 0.0)


def _apply_controls(
    target: FeatureTarget,
    request: PhraseRequest,
    tables: ContextTables,
    target_table: TargetTable,
    preference_offsets: Array,
) -> FeatureTarget:
    """Return a copy of `target` adapted to the preferences, the knobs and the tempo."""
    features, knobs = target.features, request.knobs
    low, high = target_table.feature_limits
    preferred = np.clip(
        features + preference_offsets * target_table.feature_scales,
        np.minimum(low, features),
        np.maximum(high, features),
    )
    required_values = {
        int(index): float(preferred[index]) for index in np.flatnonzero(preference_offsets)
    }
    required_values |= _compute_knob_values(knobs, preferred, low, high)

    if request.fills_window and features[_SILENCE_INDEX] > _MAX_FILLED_SILENCE:
        required_values[_SILENCE_INDEX] = _MAX_FILLED_SILENCE
    max_density = float(np.interp(knobs.density, (0, 1), _MAX_NOTES_PER_S)) * 60 / request.bpm
    if required_values.get(DENSITY_INDEX, features[DENSITY_INDEX]) > max_density:
        required_values[DENSITY_INDEX] = max_density
    max_repeated_pitch = _BASE_REPEATED_PITCH_LIMIT + _REPEATED_PITCH_KNOB_RANGE * knobs.repetition
    if features[_REPEATED_PITCH_INDEX] > max_repeated_pitch:
        required_values[_REPEATED_PITCH_INDEX] = max_repeated_pitch - _REPEATED_PITCH_MARGIN

    if required_values:
        preserved_values = {index: float(features[index]) for index in _PRESERVED_FEATURES}
        required_values = preserved_values | required_values
        target = target_table.find_nearest_target(features, required_values, tables)
    features = target.features.copy()
    register_shift = _REGISTER_KNOB_SEMITONES * (knobs.register - 0.5)
    features[REGISTER_INDEX] = preferred[REGISTER_INDEX] + register_shift
    return FeatureTarget(features, target.phrase_index)


def _compute_knob_values(
    knobs: Knobs, features: Array, low: Array, high: Array
) -> dict[int, float]:
    """Return the new value, by index, of each of `features` that an off-center knob moves."""
    values = {}
    for position, effects in (
        (knobs.density, _DENSITY_KNOB_EFFECTS),
        (knobs.range, _RANGE_KNOB_EFFECTS),
        (knobs.tension, _TENSION_KNOB_EFFECTS),
        (knobs.repetition, _REPETITION_KNOB_EFFECTS),
        (knobs.adventure, _ADVENTURE_KNOB_EFFECTS),
    ):
        if deflection := 2 * position - 1:
            for name, effect in effects.items():
                index, fraction = FEATURE_INDEX[name], deflection * effect
                value = features[index]
                limit = max(high[index], value) if fraction > 0 else min(low[index], value)
                values[index] = float(value + abs(fraction) * (limit - value))
    return values
