"""The conversion of chord positions to a cost trellis, and of a path back to harmonized notes."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from livecomp.harmony.result import HarmonizedNote
from livecomp.harmony.rules import RuleSet
from livecomp.harmony.viterbi import CostTrellis
from livecomp.harmony.voicing import Voicings, build_harmonized_note
from livecomp.inference.mlp import FloatArray
from livecomp.theory.key import Key


class ChordPosition(NamedTuple):
    """A bass note that gets a chord, with its candidate voicings."""

    note_index: int  # in the bass line
    candidates: Voicings
    unary_costs: FloatArray  # (candidate,)
    key: Key
    last_bass_pitch: int  # of the last passing note under this chord, or of the note itself
    is_between_beats: bool = False  # the chord starts and ends between two adjacent beats
    is_soprano_rising: bool = False  # the direction of the soprano's target contour


# Takes the previous candidates and a position. Returns costs of shape (previous, candidate).
TransitionCostFunction = Callable[[Voicings, ChordPosition], FloatArray]


class HarmonizationProblem:
    """The choice of one candidate at each position.

    Parallels from beat to beat skip the chords between those beats, which a trellis cannot
    express. Such chords are therefore left out of the trellis: their best voicings are computed for
    every pair of surrounding voicings, and their cost is added to the transition of that pair.
    """

    def __init__(
        self,
        positions: list[ChordPosition],
        rules: RuleSet,
        compute_transition_costs: TransitionCostFunction,
    ) -> None:
        self.positions = positions
        self._rules = rules
        self._compute_transition_costs = compute_transition_costs
        self._trellis_indices = [
            index for index, position in enumerate(positions) if not position.is_between_beats
        ]
        # For each position between beats, its best candidate by (candidate at the previous trellis
        # position, candidate at the next position). Filled while the transitions are iterated.
        self._backpointers: dict[int, NDArray[np.int16]] = {}

    def build_trellis(self) -> CostTrellis:
        unary_costs = [self.positions[index].unary_costs for index in self._trellis_indices]
        return CostTrellis(unary_costs, self._iter_trellis_transitions())

    def decode_path(self, path: Sequence[int]) -> list[HarmonizedNote]:
        """Return the result at every position, given a solver's `path` through the trellis."""
        choices = dict(zip(self._trellis_indices, path, strict=True))
        for first, last in pairwise(self._trellis_indices):
            for index in range(last - 1, first, -1):
                choices[index] = int(self._backpointers[index][choices[first], choices[index + 1]])
        results: list[HarmonizedNote] = []
        previous = previous_on_beat = None
        other_earlier: list[Voicings] = []
        for index, position in enumerate(self.positions):
            voicing = position.candidates.select_one(choices[index])
            follows_skipped_chord = previous_on_beat is not previous
            if previous_on_beat and follows_skipped_chord and not position.is_between_beats:
                other_earlier.append(previous_on_beat)
            violations = self._rules.find_violations(previous, other_earlier, voicing)
            results.append(build_harmonized_note(voicing, position.key, violations))
            bass_moves = position.last_bass_pitch != voicing.bass_pitch
            other_earlier = [voicing.with_bass(position.last_bass_pitch)] if bass_moves else []
            previous = voicing
            if not position.is_between_beats:
                previous_on_beat = voicing
        return results

    def _compute_incoming_costs(self, index: int) -> FloatArray:
        """Return the transition costs into position `index`, with parallels from a passing note."""
        previous, position = self.positions[index - 1], self.positions[index]
        costs = self._compute_transition_costs(previous.candidates, position)
        if previous.last_bass_pitch != previous.candidates.bass_pitch:
            passing = previous.candidates.with_bass(previous.last_bass_pitch)
            costs += self._rules.compute_parallel_costs(
                passing, position.candidates, bass_only=True
            )
        return costs

    def _iter_trellis_transitions(self) -> Iterator[FloatArray]:
        for first, last in pairwise(self._trellis_indices):
            costs = self._compute_incoming_costs(first + 1)
            for index in range(first + 1, last):
                costs += self.positions[index].unary_costs
                # (candidate at first, candidate at index + 1, candidate at index). The copy makes
                # the last axis contiguous, for speed.
                totals = costs[:, None] + self._compute_incoming_costs(index + 1).T.copy()
                self._backpointers[index] = best = totals.argmin(axis=2).astype(np.int16)
                costs = np.take_along_axis(totals, best[:, :, None], 2)[:, :, 0]
            if last > first + 1:
                costs += self._rules.compute_parallel_costs(
                    self.positions[first].candidates, self.positions[last].candidates
                )
            yield costs
