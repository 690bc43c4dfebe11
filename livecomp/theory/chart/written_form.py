"""The playing order of a score whose repeats, endings and jumps are attached to its bars.

iReal Pro and MusicXML store marks in this way. As in a text chart, the pass after a jump skips
repeats and takes the last ending.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from livecomp.errors import UserError
from livecomp.theory.chart.model import MAX_BARS

MAX_PLAY_COUNT = 99
MAX_REPEAT_DEPTH = 4
BAR_LIMIT_MESSAGE = (
    f"With its repeats the chart exceeds the limit of {MAX_BARS:,} bars. "
    "Shorten it: a chart loops by itself."
)


@dataclass
class BarMarks:
    """The marks of one written bar. `is_fine`, `is_to_coda` and the jump apply at its end."""

    label: str = ""
    is_repeat_start: bool = False
    is_repeat_end: bool = False
    play_count: int | None = None  # of the repeat that ends here, if stated
    ending_numbers: set[int] = field(default_factory=set)  # of the ending that starts here
    is_segno: bool = False
    is_coda_start: bool = False
    is_to_coda: bool = False
    is_fine: bool = False
    is_da_capo: bool = False
    is_dal_segno: bool = False
    jump_ending_number: int | None = None  # as in D.C. al 2nd ending


def build_playing_order(marks: Sequence[BarMarks]) -> list[tuple[int, str]]:
    """Return the index of each played bar, with the label of the section that starts there."""
    section_labels, label = [], ""
    for bar in marks:
        section_labels.append(label := bar.label or label)
    order, label = [], ""
    for index in _FormTraversal(marks).list_indices():
        is_section_start = marks[index].label or section_labels[index] != label
        label = section_labels[index]
        order.append((index, label if is_section_start else ""))
    return order


class _FormTraversal:
    """Follows the marks from the first bar to the end of the piece."""

    def __init__(self, marks: Sequence[BarMarks]) -> None:
        self._marks = marks
        # The keys are bar indices.
        self._repeat_starts: dict[int, int] = {}  # by repeat end
        self._first_endings: dict[int, int] = {}  # by repeat end, if that is inside an ending
        self._ending_starts: dict[int, dict[int, int]] = {}  # by first ending, then pass number
        self._pass_numbers: dict[int, int] = {}  # by first ending, or by repeat end if none
        self._taken_jumps: set[int] = set()
        self._active_jump: BarMarks | None = None
        self._match_endings()
        self._match_repeats()

    def list_indices(self) -> list[int]:
        indices: list[int] = []
        index = 0
        while index < len(self._marks):
            if len(indices) == MAX_BARS:
                raise UserError(BAR_LIMIT_MESSAGE)
            if index in self._ending_starts:
                index = self._choose_ending(index)
            if index < len(self._marks):
                indices.append(index)
                index = self._find_next_index(index)
        return indices

    def _match_endings(self) -> None:
        starts: dict[int, int] = {}
        for index, bar in enumerate(self._marks):
            if 1 in bar.ending_numbers:
                starts = self._ending_starts[index] = {}
            starts.update(dict.fromkeys(bar.ending_numbers - starts.keys(), index))

    def _match_repeats(self) -> None:
        open_starts: list[int] = []
        implicit_start = ending_repeat_start = 0
        first_ending: int | None = None
        is_in_ending = False
        for index, bar in enumerate(self._marks):
            if bar.is_repeat_start:
                open_starts.append(index)
                is_in_ending = False
            if len(open_starts) > MAX_REPEAT_DEPTH:
                raise UserError(f"Bar {index + 1}: repeats nest at most {MAX_REPEAT_DEPTH} deep.")
            if index in self._ending_starts:
                first_ending, is_in_ending = index, True
                ending_repeat_start = open_starts.pop() if open_starts else implicit_start
            elif bar.ending_numbers and first_ending is not None and not bar.is_repeat_start:
                last_number = max(self._ending_starts[first_ending])
                is_in_ending = last_number not in bar.ending_numbers
            if not bar.is_repeat_end:
                continue
            if is_in_ending and first_ending is not None:
                self._repeat_starts[index] = ending_repeat_start
                self._first_endings[index] = first_ending
                self._complete_endings(first_ending, index)
            else:
                self._repeat_starts[index] = open_starts.pop() if open_starts else implicit_start
            implicit_start, is_in_ending = index + 1, False

    def _complete_endings(self, first_ending: int, repeat_end: int) -> None:
        """Add an unmarked last ending, and the passes that a play count adds to the first."""
        starts = self._ending_starts[first_ending]
        if max(starts.values()) <= repeat_end:
            starts[max(starts) + 1] = repeat_end + 1
        play_count = self._marks[repeat_end].play_count or 2
        if starts.keys() == {1, 2} and play_count > 2:
            starts |= dict.fromkeys(range(2, play_count), first_ending) | {play_count: starts[2]}

    def _choose_ending(self, first_ending: int) -> int:
        starts = self._ending_starts[first_ending]
        number = self._pass_numbers.get(first_ending, 1)
        if self._active_jump:
            number = self._active_jump.jump_ending_number or self._find_final_ending(starts)
        if number >= max(starts):
            self._pass_numbers.pop(first_ending, None)
        return starts.get(number, starts[max(starts)])

    def _find_final_ending(self, starts: dict[int, int]) -> int:
        """Return the number of an earlier ending that holds the Fine, or else of the last."""
        for number, start in starts.items():
            if any(bar.is_fine for bar in self._marks[start : starts.get(number + 1, start)]):
                return number
        return max(starts)

    def _find_next_index(self, index: int) -> int:
        bar = self._marks[index]
        if self._active_jump:
            if bar.is_to_coda and (coda_start := self._find_coda_start(index)) is not None:
                self._active_jump = None
                return coda_start
            if bar.is_fine:
                return len(self._marks)
        elif bar.is_repeat_end and self._count_pass(index):
            return self._repeat_starts[index]
        if bar.is_da_capo or bar.is_dal_segno:
            if index not in self._taken_jumps:
                self._taken_jumps.add(index)
                self._active_jump = bar
                return self._find_segno(index) if bar.is_dal_segno else 0
            self._active_jump = None
        return index + 1

    def _count_pass(self, repeat_end: int) -> bool:
        """Count the pass that ends at `repeat_end`, and return whether another follows."""
        counter_index = self._first_endings.get(repeat_end, repeat_end)
        pass_number = self._pass_numbers.pop(counter_index, 1)
        play_count = self._marks[repeat_end].play_count or 2
        if play_count > MAX_PLAY_COUNT:
            raise UserError(f"A passage is played 1 to {MAX_PLAY_COUNT} times, not {play_count}.")
        has_next_pass = repeat_end in self._first_endings or pass_number < play_count
        if has_next_pass:
            self._pass_numbers[counter_index] = pass_number + 1
        return has_next_pass

    def _find_coda_start(self, index: int) -> int | None:
        later_indices = range(max(index, *self._taken_jumps) + 1, len(self._marks))
        return next((each for each in later_indices if self._marks[each].is_coda_start), None)

    def _find_segno(self, jump_index: int) -> int:
        for index in range(jump_index, -1, -1):
            if self._marks[index].is_segno:
                return index
        raise UserError(
            f"Bar {jump_index + 1} has D.S., but no bar before it has a segno. Add one."
        )
