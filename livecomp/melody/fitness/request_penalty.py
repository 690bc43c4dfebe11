"""The costs of defects, and of not doing what a request asks for, with their weights."""

import numpy as np

from livecomp.config.knobs import Knobs
from livecomp.config.melody import EvolutionSettings
from livecomp.melody.arrays import Array
from livecomp.melody.fitness.discriminator import Discriminator
from livecomp.melody.fitness.function import Evaluator
from livecomp.melody.fitness.motif import Motif
from livecomp.melody.fitness.penalties import (
    count_monotonous_notes,
    count_too_fast_notes,
    count_unresolved_clashes,
    count_wobbles,
    count_wrong_notes,
)
from livecomp.melody.fitness.preferences import PreferenceModel
from livecomp.melody.genome.batch import GenomeBatch
from livecomp.melody.genome.context import ContextTables
from livecomp.melody.genome.encoding import HOLD
from livecomp.melody.genome.history import HISTORY_BARS
from livecomp.melody.request import PhraseRequest

_WRONG_NOTE_COST = 0.1
_CLASH_COST = 0.1
_WOBBLE_COST = 0.1
_MAX_RARE_FREQUENCY = 0.05  # wobbles have a cost in a style with fewer per phrase
_MONOTONOUS_NOTE_COST = 0.03
_TOO_FAST_NOTE_COST = 0.03
_REPLAY_WEIGHT = 2
_SECOND_REPLAY_EXPONENT = 3  # a second return of a phrase must differ more than the first
_PREFERENCE_WEIGHT = 0.3

# The motif term. Each minimum is `base + slope * the requested similarity`.
_MOTIF_WEIGHT = 2
_MIN_RHYTHM_SIMILARITY_BASE, _MIN_RHYTHM_SIMILARITY_SLOPE = 0.65, 0.35
_MIN_SHAPE_SIMILARITY_BASE, _MIN_SHAPE_SIMILARITY_SLOPE = 0.45, 0.4
_VARIATION_PITCH_MARGIN = 0.08  # the ideal pitch similarity is this far below the requested one
_EXACT_COPY_COST = 0.5
_MAX_ANSWER_PITCH_SIMILARITY = 0.6
_MAX_ANSWER_SHAPE_SIMILARITY = 0.85


class DefectPenalty:
    """The costs of wrong notes, clashes and wobbles, which training's self-play shares."""

    def __init__(
        self,
        knobs: Knobs,
        settings: EvolutionSettings,
        evaluator: Evaluator | None,
        is_opening: bool = False,
    ) -> None:
        strictness = min(2 - 2 * knobs.tension, 1)  # high tension allows wrong notes
        self._wrong_note_cost = _WRONG_NOTE_COST * strictness * settings.target_weight
        self._clash_cost = _CLASH_COST * strictness * bool(settings.target_weight)
        self._is_opening = is_opening
        self.avoids_wobbles = isinstance(evaluator, Discriminator) and bool(
            evaluator.wobble_frequency < _MAX_RARE_FREQUENCY
        )

    def compute_costs(self, batch: GenomeBatch, features: Array) -> dict[str, Array]:
        """Return `Costs.penalties`."""
        wrong_note_counts = count_wrong_notes(batch, self._is_opening)
        costs = {"fewer wrong notes": self._wrong_note_cost * wrong_note_counts}
        if self._clash_cost:
            costs["resolves its clashes"] = self._clash_cost * count_unresolved_clashes(batch)
        if self.avoids_wobbles:
            costs["no wobble within a tone"] = _WOBBLE_COST * count_wobbles(batch)
        return costs


class RequestPenalty:
    """The costs that depend on one request, for the single context of `tables`.

    They are for the defects of `penalties.py`; replaying the history; missing the requested
    similarity to `motif`; resembling `discarded_genome` (cell,); and a low predicted rating.
    """

    def __init__(
        self,
        request: PhraseRequest,
        tables: ContextTables,
        settings: EvolutionSettings,
        motif: Motif | None,
        discarded_genome: Array | None,
        preferences: PreferenceModel,
        evaluator: Evaluator | None,
    ) -> None:
        self._request = request
        self._motif = motif
        self._discarded_genome = discarded_genome
        self._preferences = preferences
        self._uses_target = bool(settings.target_weight)

        self._defects = DefectPenalty(request.knobs, settings, evaluator, request.is_opening)
        # A narrow range allows monotony.
        self._monotonous_note_cost = _MONOTONOUS_NOTE_COST * min(2 * request.knobs.range, 1)
        if isinstance(evaluator, Discriminator):
            # Where people often stay on a pitch or two, the trees have learned how long.
            self._monotonous_note_cost *= self._defects.avoids_wobbles
        has_preferences = preferences.target_offsets.any()
        self._preference_weight = _PREFERENCE_WEIGHT * settings.preference_weight * has_preferences

        # Shape (earlier window, cell): the history, cut into genomes of the window's length.
        grid = tables.grid
        history_cells = HISTORY_BARS // grid.bar_count * grid.cell_count
        windows = tables.history.genes[0, -history_cells:].reshape(-1, grid.cell_count)
        self._history_windows = np.pad(windows, ((0, 0), (0, 1)), constant_values=HOLD)
        # Shape (2, 1): for the second most similar earlier window, then for the most similar.
        limit = request.max_repeated_fraction
        self._replay_limits = np.array([[limit**_SECOND_REPLAY_EXPONENT], [limit]])

    def compute_costs(self, batch: GenomeBatch, features: Array) -> dict[str, Array]:
        """Return `Costs.penalties`, given the batch's `features` (feature, melody)."""
        request = self._request
        costs = self._defects.compute_costs(batch, features)
        if self._motif:
            costs["follows the motif"] = _MOTIF_WEIGHT * _compute_motif_mismatch(self._motif, batch)
        elif self._uses_target:
            costs["varies what it repeats"] = _REPLAY_WEIGHT * self._compute_replay_excess(batch)
            too_fast_counts = count_too_fast_notes(batch, request.bpm)
            costs["playable at this tempo"] = _TOO_FAST_NOTE_COST * too_fast_counts
            if self._monotonous_note_cost:
                monotonous_counts = count_monotonous_notes(batch, request.history)
                costs["less monotonous"] = self._monotonous_note_cost * monotonous_counts
        if self._discarded_genome is not None:
            retained_fraction = _compute_retained_fraction(self._discarded_genome, batch)
            costs["unlike the discarded phrase"] = retained_fraction
        if self._preference_weight:
            predicted_ratings = self._preferences.predict_scores(features)
            costs["suits your ratings"] = self._preference_weight * (1 - predicted_ratings)
        return costs

    def _compute_replay_excess(self, batch: GenomeBatch) -> Array:
        """Return the fraction of notes, beyond the limits, that two earlier windows also have."""
        notes = batch.notes
        is_replayed = self._history_windows.take(notes.start, axis=1) == notes.pitch
        two_highest_counts = np.sort(is_replayed.sum(axis=1), axis=0)[-2:]
        fractions = two_highest_counts / np.maximum(notes.note_counts, 1)
        return np.maximum(fractions - self._replay_limits, 0).sum(axis=0)


def _compute_retained_fraction(genome: Array, batch: GenomeBatch) -> Array:
    """Return the fraction of the notes of `genome` that each melody also has."""
    retained_count = (genome.take(batch.notes.start) == batch.notes.pitch).sum(axis=0)
    return retained_count / max((genome >= 0).sum(), 1)


def _compute_motif_mismatch(motif: Motif, batch: GenomeBatch) -> Array:
    """Return the cost of being less similar to `motif` than requested, or of copying it."""
    actual = motif.measure_similarity(batch)
    min_rhythm = _MIN_RHYTHM_SIMILARITY_BASE + _MIN_RHYTHM_SIMILARITY_SLOPE * motif.similarity
    min_shape = _MIN_SHAPE_SIMILARITY_BASE + _MIN_SHAPE_SIMILARITY_SLOPE * motif.similarity
    shortfall = np.maximum(min_rhythm - actual.rhythm, 0) + np.maximum(min_shape - actual.shape, 0)
    if motif.is_variation:
        pitch_error = np.abs(motif.similarity - _VARIATION_PITCH_MARGIN - actual.pitch)
        return shortfall + (pitch_error + _EXACT_COPY_COST * (actual.pitch == 1))
    pitch_excess = np.maximum(actual.pitch - _MAX_ANSWER_PITCH_SIMILARITY, 0)
    shape_excess = np.maximum(actual.shape - _MAX_ANSWER_SHAPE_SIMILARITY, 0)
    return shortfall + (pitch_excess + shape_excess)
