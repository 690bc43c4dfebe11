"""Construction of the harmonization problem for a complete bass line, under either rule set."""

import math
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np

from livecomp.harmony import classic
from livecomp.harmony.bach import CHROMATIC_NOTE_COUNTS, BachCostModel, compute_figure_costs
from livecomp.harmony.features import build_line_features
from livecomp.harmony.figures import FIGURES, KEYS
from livecomp.harmony.key_estimation import BassKeyEstimator
from livecomp.harmony.metric_position import BEAT_TOLERANCE, MIN_FULL_BEAT, BassNote, MetricAccent
from livecomp.harmony.model import ChordProbabilities, HarmonyModel
from livecomp.harmony.passing_notes import can_pass_under_chord, requires_chord
from livecomp.harmony.problem import ChordPosition, HarmonizationProblem
from livecomp.harmony.viterbi import CostTrellis, find_optimal_path
from livecomp.harmony.voicing import SOPRANO, TENOR, Voicings, get_range_shift
from livecomp.inference.mlp import FloatArray
from livecomp.theory.key import Key
from livecomp.theory.pitch import build_mask

MAX_PASSING_PITCH = 62  # D4; a higher passing note would leave the tenor too narrow a range
MAX_CLASSIC_PASSING_GAP_BEATS = 2  # a note after a longer gap gets a chord
MAX_CANDIDATES_BETWEEN_BEATS = 32

# Costs in nats, for the `bach` rule set.
KEY_CHANGE_PENALTY = 4.0
PASSING_CLASH_PENALTY = 6.0  # for each passing note that cannot pass under the chord
PASSING_CROSSING_PENALTY = 1.5  # for a tenor at or below a passing note
OPEN_ENDING_PENALTY = 25.0  # for a last chord that is not a triad in root position
IMPERFECT_ENDING_PENALTY = 9.0  # for a last soprano note that does not double the bass

# The soprano's target contour: an arch over each phrase.
MIN_PHRASE_CHORDS, DEFAULT_PHRASE_CHORDS, MAX_PHRASE_CHORDS = 4, 8, 16
MIN_FINAL_PHRASE_CHORDS = 3
CADENCE_THRESHOLD = 0.4  # the probability above which a chord ends a phrase
ARCH_START_PITCH = 69
ARCH_HEIGHTS = (4.0, 6.0, 3.0, 7.0)  # in semitones, for successive phrases

_CAN_END = np.array([figure.is_root_position_triad for figure in FIGURES])


def build_classic_problem(
    notes: Sequence[BassNote], locked_key: Key | None
) -> HarmonizationProblem:
    """Return the paper's problem, in which the chords are fixed and only voicings are chosen."""
    chord_indices = [0]
    for index, (previous, note) in enumerate(pairwise(notes), 1):
        if (
            note.accent != MetricAccent.OFF_BEAT
            or _lasts_full_beat(notes, index)
            or note.beat - previous.beat > MAX_CLASSIC_PASSING_GAP_BEATS
            or _is_too_high_to_pass(note.pitch, notes[chord_indices[-1]].pitch)
        ):
            chord_indices.append(index)
    pitch_groups = _group_pitches_by_chord(notes, chord_indices)
    interpretations = classic.get_chord_selector().interpret_line(
        [pitches[0] for pitches in pitch_groups], locked_key
    )
    positions = []
    for index, chord, pitches in zip(chord_indices, interpretations, pitch_groups, strict=True):
        candidates = classic.list_candidate_voicings(pitches[0], chord, max(pitches))
        unary_costs = np.zeros(len(candidates.template_indices), np.float32)
        positions.append(ChordPosition(index, candidates, unary_costs, chord.key, pitches[-1]))
    rules = classic.get_rule_set()

    def compute_transition_costs(before: Voicings, position: ChordPosition) -> FloatArray:
        return rules.compute_transition_costs(before, position.candidates)

    return HarmonizationProblem(positions, rules, compute_transition_costs)


def build_bach_problem(
    notes: Sequence[BassNote], locked_key: Key | None, model: HarmonyModel
) -> HarmonizationProblem:
    """Return the problem of choosing both chords and voicings with the learned costs."""
    cost_model, key_estimator = _get_cost_model_and_key_estimator(model)
    key_marginals = key_estimator.estimate_line_keys(notes, locked_key, look_ahead=True)
    features = build_line_features(notes, key_marginals, look_ahead=True)
    probabilities = model.look_ahead_network.predict(features)
    figure_costs = compute_figure_costs(probabilities)  # (note, figure)
    figure_costs[-1] += OPEN_ENDING_PENALTY * ~_CAN_END
    if locked_key:
        keys = [locked_key] * len(notes)
    else:
        keys = _choose_local_keys(notes, key_marginals[:, 1], figure_costs)
    chord_indices = _find_chord_indices(notes, figure_costs, keys)
    pitch_groups = _group_pitches_by_chord(notes, chord_indices)
    targets = _build_soprano_targets(probabilities.cadence[chord_indices])

    positions, previous_target = [], 0.0
    for index, pitches, target in zip(chord_indices, pitch_groups, targets, strict=True):
        key, note_probabilities = keys[index], probabilities.select_note(index)
        candidates, costs = _evaluate_candidates(
            cost_model, pitches, figure_costs[index], note_probabilities, key, target
        )
        if index == chord_indices[-1]:
            soprano_intervals = (candidates.pitches[SOPRANO] - pitches[0]) % 12
            costs += IMPERFECT_ENDING_PENALTY * (soprano_intervals != 0)
        is_off_beat = notes[index].accent == MetricAccent.OFF_BEAT
        is_between_beats = index > 0 and is_off_beat and not _lasts_to_next_beat(notes, index)
        if is_between_beats:
            best = costs.argsort()[:MAX_CANDIDATES_BETWEEN_BEATS]
            candidates, costs = candidates.select_subset(best), costs[best]
        is_rising = target > previous_target
        positions.append(
            ChordPosition(index, candidates, costs, key, pitches[-1], is_between_beats, is_rising)
        )
        previous_target = target

    def compute_transition_costs(before: Voicings, position: ChordPosition) -> FloatArray:
        after, is_rising = position.candidates, position.is_soprano_rising
        return cost_model.compute_transition_costs(before, after, is_rising)

    return HarmonizationProblem(positions, cost_model.rules, compute_transition_costs)


@lru_cache(maxsize=1)
def _get_cost_model_and_key_estimator(
    model: HarmonyModel,
) -> tuple[BachCostModel, BassKeyEstimator]:
    return BachCostModel(model), BassKeyEstimator(model.key_tables)


def _evaluate_candidates(
    cost_model: BachCostModel,
    pitches: list[int],
    figure_costs: FloatArray,
    probabilities: ChordProbabilities,
    key: Key,
    soprano_target: float,
) -> tuple[Voicings, FloatArray]:
    """Return the candidates and their unary costs. `pitches` are the bass and its passing notes."""
    bass, passing_pitches = pitches[0], pitches[1:]
    candidates = cost_model.list_candidate_voicings(bass, figure_costs, key, max(pitches))
    figure_costs = figure_costs.copy()
    for previous_pitch, pitch in pairwise(pitches):
        for figure_index in set(candidates.figure_indices.tolist()):
            chord_mask = _get_chord_mask(bass, figure_index)
            if not can_pass_under_chord(previous_pitch, pitch, chord_mask, key):
                figure_costs[figure_index] += PASSING_CLASH_PENALTY
    costs = cost_model.compute_unary_costs(
        candidates, figure_costs, probabilities, key, soprano_target
    ).astype(np.float32)
    if passing_pitches:
        costs += PASSING_CROSSING_PENALTY * (candidates.pitches[TENOR] <= max(passing_pitches))
    return candidates, costs


def _choose_local_keys(
    notes: Sequence[BassNote], key_probabilities: FloatArray, figure_costs: FloatArray
) -> list[Key]:
    """Return a key for each note that fits the bass and its best figure, with few key changes."""
    pitch_classes = [note.pitch % 12 for note in notes]
    chromatic_counts = CHROMATIC_NOTE_COUNTS[pitch_classes, figure_costs.argmin(axis=1)]
    unary_costs = list(chromatic_counts - np.log(key_probabilities + 1e-6))
    change_costs = KEY_CHANGE_PENALTY * (1 - np.eye(len(KEYS)))
    path = find_optimal_path(CostTrellis(unary_costs, [change_costs] * (len(notes) - 1)))
    return [KEYS[key_index] for key_index in path]


def _find_chord_indices(
    notes: Sequence[BassNote], figure_costs: FloatArray, keys: Sequence[Key]
) -> list[int]:
    """Return the indices of the notes that cannot pass under the preceding chord's best figure."""
    chord_indices: list[int] = []
    chord_mask = 0
    for index, (previous, note) in enumerate(zip([None, *notes], notes, strict=False)):
        if (
            previous is None
            or requires_chord(previous, note)
            or _lasts_to_next_beat(notes, index)
            or not can_pass_under_chord(previous.pitch, note.pitch, chord_mask, keys[index])
            or _is_too_high_to_pass(note.pitch, notes[chord_indices[-1]].pitch)
        ):
            chord_indices.append(index)
            chord_mask = _get_chord_mask(note.pitch, int(figure_costs[index].argmin()))
    return chord_indices


def _build_soprano_targets(cadence_probabilities: FloatArray) -> list[float]:
    """Return a target pitch for each chord. Each phrase ends a semitone below its start."""
    targets: list[float] = []
    phrase_index = 0
    while len(targets) < len(cadence_probabilities):
        length = _choose_phrase_length(cadence_probabilities[len(targets) :])
        height = ARCH_HEIGHTS[phrase_index % len(ARCH_HEIGHTS)]
        for chord_index in range(length):
            fraction = chord_index / max(length - 1, 1)
            targets.append(ARCH_START_PITCH - fraction + height * math.sin(math.pi * fraction))
        phrase_index += 1
    return targets


def _choose_phrase_length(cadence_probabilities: FloatArray) -> int:
    """Return the number of chords in the first phrase of the remaining chords."""
    remaining = len(cadence_probabilities)
    max_length = min(MAX_PHRASE_CHORDS, remaining - MIN_FINAL_PHRASE_CHORDS)
    for length in range(MIN_PHRASE_CHORDS, max_length + 1):
        if cadence_probabilities[length - 1] > CADENCE_THRESHOLD:
            return length
    return remaining if remaining <= MAX_PHRASE_CHORDS else DEFAULT_PHRASE_CHORDS


def _group_pitches_by_chord(notes: Sequence[BassNote], chord_indices: list[int]) -> list[list[int]]:
    """Return the bass pitches under each chord: its own note, then any passing notes."""
    bounds = pairwise([*chord_indices, len(notes)])
    return [[note.pitch for note in notes[start:end]] for start, end in bounds]


def _get_chord_mask(bass: int, figure_index: int) -> int:
    return build_mask(bass + interval for interval in FIGURES[figure_index].intervals_above_bass)


def _lasts_full_beat(notes: Sequence[BassNote], index: int) -> bool:
    return index + 1 == len(notes) or notes[index + 1].beat - notes[index].beat >= MIN_FULL_BEAT


def _lasts_to_next_beat(notes: Sequence[BassNote], index: int) -> bool:
    """Return whether an off-beat note is still the bass note on the next beat."""
    if _lasts_full_beat(notes, index):
        return True
    note, next_note = notes[index], notes[index + 1]
    return note.is_beat_aligned and next_note.beat > math.ceil(note.beat) + BEAT_TOLERANCE


def _is_too_high_to_pass(pitch: int, chord_bass: int) -> bool:
    return pitch > MAX_PASSING_PITCH + get_range_shift(chord_bass)
