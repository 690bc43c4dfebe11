"""The order in which a performance uses the corpus phrases as targets."""

import numpy as np

from livecomp.melody.arrays import Array, Rng
from livecomp.melody.features.definitions import get_feature_indices
from livecomp.melody.fitness.targets import TargetTable, get_meter_code
from livecomp.melody.genome.metric_grid import MetricGrid
from livecomp.melody.model.form import PHRASE_BARS

# The features by which pieces are compared. Register must be the first.
_CHARACTER_FEATURES = get_feature_indices(
    "register", "density", "range", "mean_interval", "on_beats", "triplets", "silence"
)
_REGISTER_ROW = 0
_EXTRA_REGISTER_WEIGHT = 3
_REGISTER_FALLOFF_EXPONENT = 4
_LOOKAHEAD_PHRASES = 2
# A piece is followed by one of the nearest 1 in 40 phrases, or of the nearest 8.
_NEIGHBOR_COUNT_DIVISOR = 40
_MIN_NEIGHBOR_COUNT = 8


class TargetSequencer:
    """Follows the phrases of one corpus piece, then continues with a phrase like that piece.

    This gives a performance the piece's verses and choruses, antecedents and consequents.
    """

    def __init__(self, target_table: TargetTable, rng: Rng) -> None:
        self._table = target_table
        self._rng = rng
        self._phrase_index: int | None = None  # into the table
        self._phrase_number = 0  # in the performance
        self._reference_character: Array | None = None  # (character feature, 1): the first piece's

    def select_phrase(self, start_bar: int, grid: MetricGrid, restart: bool = False) -> int:
        """Return the table index for the phrase that contains `start_bar`.

        With `restart`, continue from a random piece, which becomes the new reference.
        """
        phrase_number = start_bar // PHRASE_BARS
        period_half = phrase_number % 2
        if self._phrase_index is None or restart:
            phrase_index = self._select_new_reference(period_half, grid)
        elif phrase_number == self._phrase_number:
            phrase_index = self._phrase_index
        elif (successor := self._find_successor(self._phrase_index, period_half)) is not None:
            phrase_index = successor
        else:
            phrase_index = self._select_similar_phrase(period_half, grid)
        self._phrase_index, self._phrase_number = phrase_index, phrase_number
        return phrase_index

    def _find_successor(self, phrase_index: int, period_half: int) -> int | None:
        """Return the next phrase of the same piece that has `period_half`, if one is near."""
        piece_indices = self._table.piece_indices
        end_index = min(phrase_index + 1 + _LOOKAHEAD_PHRASES, len(piece_indices))
        for index in range(phrase_index + 1, end_index):
            is_same_piece = piece_indices[index] == piece_indices[phrase_index]
            if is_same_piece and self._table.period_halves[index] == period_half:
                return index
        return None

    def _select_new_reference(self, period_half: int, grid: MetricGrid) -> int:
        """Sample a piece uniformly; after the first time, prefer one in the same register."""
        candidates = self._find_candidates(period_half, grid)
        character = self._compute_character()
        piece_indices = self._table.piece_indices
        weights = 1 / np.bincount(piece_indices[candidates])[piece_indices[candidates]]
        if self._reference_character is not None:
            reference_register = self._reference_character[_REGISTER_ROW]
            register_change = character[_REGISTER_ROW, candidates] - reference_register
            weights /= 1 + register_change**_REGISTER_FALLOFF_EXPONENT
        phrase_index = int(self._rng.choice(candidates, p=weights / weights.sum()))
        is_in_piece = piece_indices == piece_indices[phrase_index]
        self._reference_character = character[:, is_in_piece].mean(axis=1, keepdims=True)
        return phrase_index

    def _select_similar_phrase(self, period_half: int, grid: MetricGrid) -> int:
        candidates = self._find_candidates(period_half, grid)
        squares = (self._compute_character()[:, candidates] - self._reference_character) ** 2
        distances = squares.sum(axis=0) + _EXTRA_REGISTER_WEIGHT * squares[_REGISTER_ROW]
        neighbor_count = max(len(candidates) // _NEIGHBOR_COUNT_DIVISOR, _MIN_NEIGHBOR_COUNT)
        neighbors = candidates[np.argsort(distances, kind="stable")[:neighbor_count]]
        return int(self._rng.choice(neighbors))

    def _find_candidates(self, period_half: int, grid: MetricGrid) -> Array:
        """Return the indices of the phrases that match the meter and `period_half`, if possible."""
        table = self._table
        fits_meter = (table.meter_codes == get_meter_code(grid)) | (not table.covers_meter(grid))
        fits_both = fits_meter & (table.period_halves == period_half)
        return np.flatnonzero(fits_both if fits_both.any() else fits_meter)

    def _compute_character(self) -> Array:
        """Return shape (character feature, phrase), in standard deviations."""
        scales = self._table.feature_scales[_CHARACTER_FEATURES, None]
        return self._table.features[_CHARACTER_FEATURES] / scales
