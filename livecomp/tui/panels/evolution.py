"""Evolution statistics: fitness, diversity, the best candidates and why the first one won.

During an audition, the candidates shown are the ones being played and rated.
"""

from collections import deque

from livecomp.engine.commands.registry import ACTIONS
from livecomp.engine.commands.types import (
    AuditionCandidate,
    DislikePhrase,
    LikePhrase,
    RatePhrase,
    UndoRating,
)
from livecomp.melody.request import Candidate, Phrase
from livecomp.tui.panel import Panel
from livecomp.tui.styled_text import (
    Line,
    TextSpan,
    build_gauge,
    build_heading,
    build_key_hint,
    format_count,
    join_columns,
    join_within_width,
    wrap_text,
)
from livecomp.tui.view_state import ViewState

# Partial blocks from low to high. Taller ones would touch the line above.
LEVEL_BLOCKS = "▁▂▃▄▅▆"
MIN_TWO_COLUMN_WIDTH, COLUMN_GAP = 70, 3
STATISTIC_LABEL_WIDTH, STATISTIC_VALUE_WIDTH = 10, 5
CANDIDATE_LABEL_WIDTH = 9
MAX_ROWS_PER_CANDIDATE = 5  # including the separator below it
MIN_CONTOUR_ROWS = 3  # with fewer, a contour is one row of LEVEL_BLOCKS
MIN_CANDIDATE_LIST_ROWS = 3
LIST_FRAME_ROWS = 3  # in one column, the list's heading and a blank row on each side
MIN_STATISTICS_ROWS, RESERVED_CANDIDATE_ROWS = 4, 9  # in the left one of two columns
FITNESS_HISTORY_LENGTH = 200
MIN_SPARKLINE_RANGE = 0.05  # so that small fluctuations in fitness do not fill the height
NO_PHRASE_MESSAGE = "A population of melodies starts to evolve with the first chord."


def _render_contour(candidate: Candidate, phrase: Phrase, width: int, row_count: int) -> list[str]:
    """Return a small piano roll, top row first. All candidates of `phrase` share its scale."""
    pitches = [note.pitch for other in phrase.candidates for note in other.notes] or [0]
    min_pitch, pitch_count = min(pitches), max(pitches) - min(pitches) + 1
    length_ticks = max(1, phrase.window.length_ticks)
    cells = [[" "] * width for _ in range(row_count)]
    for note in candidate.notes:
        semitones = note.pitch - min_pitch
        if row_count == 1:
            row, block = 0, LEVEL_BLOCKS[semitones * len(LEVEL_BLOCKS) // pitch_count]
        else:
            row, half = divmod(semitones * 2 * row_count // pitch_count, 2)
            block = "▄▀"[half]
        start_column = note.start * width // length_ticks
        end_column = max(start_column + 1, note.end * width // length_ticks)
        for column in range(max(0, start_column), min(width, end_column)):
            cells[row][column] = block
    return ["".join(row) for row in reversed(cells)]


def _build_candidate_lines(
    phrase: Phrase, audition_index: int | None, width: int, height: int
) -> list[Line]:
    """Return as many candidates as fit, always including the one at `audition_index`."""
    available_rows = min(MAX_ROWS_PER_CANDIDATE, height // max(1, len(phrase.candidates)))
    has_separators = available_rows > MIN_CONTOUR_ROWS
    row_count = available_rows - has_separators if available_rows >= MIN_CONTOUR_ROWS else 1
    contour_width = max(1, width - CANDIDATE_LABEL_WIDTH)
    first_index = max(0, (audition_index or 0) - height + 1)
    visible_candidates = phrase.candidates[first_index : first_index + height]
    lines: list[Line] = []
    for index, candidate in enumerate(visible_candidates, first_index):
        command = AuditionCandidate(index)
        if index == audition_index:
            marker, label_style, contour_style = "▶", "highlight", "highlight"
        else:
            marker, label_style = " ", "dim"
            contour_style = "primary_muted" if index % 2 else "primary"
        label = f"{marker}{index + 1} {candidate.fitness:.2f}"
        for row in _render_contour(candidate, phrase, contour_width, row_count):
            label_span = TextSpan(label.ljust(CANDIDATE_LABEL_WIDTH), label_style, command)
            lines.append([label_span, TextSpan(row, contour_style, command)])
            label = ""
        if has_separators and index + 1 < len(phrase.candidates):
            lines.append([TextSpan("─" * width, "faint")])
    return lines


def _build_statistic_line(label: str, *spans: TextSpan) -> Line:
    return [TextSpan(label.ljust(STATISTIC_LABEL_WIDTH), "dim"), *spans]


def _render_sparkline(values: list[float]) -> str:
    minimum, maximum = min(values, default=0), max(values, default=0)
    value_range = max(MIN_SPARKLINE_RANGE, maximum - minimum)
    max_level = len(LEVEL_BLOCKS) - 0.1  # truncates to the last index
    return "".join(
        LEVEL_BLOCKS[int(max_level * (value - minimum) / value_range)] for value in values
    )


def _build_reason_lines(phrase: Phrase, width: int, max_height: int) -> list[Line]:
    """Return a heading and as many whole reasons as fit, or no lines if none fits."""
    lines = [build_heading("Why the best won", width)]
    for reason in phrase.reasons:
        reason_lines = wrap_text(f"• {reason}", width, indent="  ")
        if len(lines) + len(reason_lines) > max_height:
            break
        lines += reason_lines
    return lines if len(lines) > 1 else []


def _build_rating_lines(rating_count: int, is_auditioning: bool, width: int) -> list[Line]:
    scores = [
        [TextSpan(f"{score} ", "highlight", RatePhrase(score))]
        for score in ACTIONS[RatePhrase.get_action_name()].values
    ]
    hints = [
        build_key_hint(LikePhrase(), "like"),
        build_key_hint(DislikePhrase(), "dislike"),
        *([] if is_auditioning else [build_key_hint(AuditionCandidate(), "audition")]),
        build_key_hint(UndoRating(), "undo"),
    ]
    return [
        build_heading(f"Rate it ({format_count(rating_count, 'rating')} so far)", width),
        join_within_width([[TextSpan("score ", "dim")], *scores], width, separator=""),
        join_within_width(hints, width),
    ]


class EvolutionPanel(Panel):
    """Statistics, candidates, reasons and rating keys, in one or two columns."""

    NEEDS_EVERY_TICK = True

    def __init__(self) -> None:
        super().__init__()
        self._fitness_history: deque[float] = deque(maxlen=FITNESS_HISTORY_LENGTH)
        self._last_generation: tuple[int, int] | None = None  # (phrase id, generation)

    def record_state(self, state: ViewState) -> None:
        phrase = state.snapshot.current_phrase
        if phrase and (phrase.phrase_id, phrase.generation) != self._last_generation:
            self._last_generation = phrase.phrase_id, phrase.generation
            self._fitness_history.append(phrase.fitness)

    def get_redraw_key(self, state: ViewState, width: int, height: int) -> object:
        snapshot = state.snapshot
        return (
            snapshot.current_phrase,
            snapshot.next_phrase,
            snapshot.audition_index,
            snapshot.auditioned_phrase,
            state.status.rating_count,
        )

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        snapshot = state.snapshot
        audition_index = snapshot.audition_index
        auditioned_phrase = snapshot.auditioned_phrase if audition_index is not None else None
        phrase = auditioned_phrase or snapshot.current_phrase or snapshot.next_phrase
        if phrase is None:
            return [build_heading("Evolution", width), *wrap_text(NO_PHRASE_MESSAGE, width, "dim")]

        has_two_columns = width >= MIN_TWO_COLUMN_WIDTH
        column_width = (width - COLUMN_GAP) // 2 if has_two_columns else width
        statistics = self._build_statistics_lines(phrase, snapshot.next_phrase, column_width)
        ratings = _build_rating_lines(
            state.status.rating_count, bool(auditioned_phrase), column_width
        )
        if auditioned_phrase:
            title = f"Audition: {(audition_index or 0) + 1} of {len(phrase.candidates)}"
            upper, lower = ratings, statistics
        else:
            title = "Best candidates"
            reason_rows = height - len(ratings) - 1
            if not has_two_columns:
                reason_rows -= len(statistics) + MIN_CANDIDATE_LIST_ROWS + LIST_FRAME_ROWS
            reasons = _build_reason_lines(phrase, column_width, reason_rows)
            upper, lower = statistics, [*ratings, [], *reasons]
        heading = build_heading(title, column_width)

        if not has_two_columns:
            free_rows = height - len(upper) - len(lower) - LIST_FRAME_ROWS
            list_height = max(MIN_CANDIDATE_LIST_ROWS, free_rows)
            candidates = _build_candidate_lines(phrase, audition_index, width, list_height)
            return [*upper, [], heading, *candidates, [], *lower]
        if auditioned_phrase:
            left, right = [heading], [*upper, [], *lower]
        else:
            statistics_rows = max(MIN_STATISTICS_ROWS, height - RESERVED_CANDIDATE_ROWS)
            left, right = [*statistics[:statistics_rows], [], heading], lower
        list_height = max(1, height - len(left))
        left += _build_candidate_lines(phrase, audition_index, column_width, list_height)
        return join_columns(left, width - column_width, right)

    def _build_statistics_lines(
        self, phrase: Phrase, next_phrase: Phrase | None, width: int
    ) -> list[Line]:
        graph_width = width - STATISTIC_LABEL_WIDTH - STATISTIC_VALUE_WIDTH
        lines = [build_heading(f"Evolution: generation {phrase.generation}", width)]
        for label, value, style in (
            ("fitness", phrase.fitness, "success"),
            ("average", phrase.mean_fitness, "primary"),
            ("diversity", phrase.diversity, "performer"),
        ):
            gauge = build_gauge(value, graph_width, style)
            lines.append(_build_statistic_line(label, *gauge, TextSpan(f" {value:.2f}")))
        sparkline = _render_sparkline(list(self._fitness_history)[-max(1, graph_width) :])
        lines.append(_build_statistic_line("history", TextSpan(sparkline, "success")))
        if next_phrase:
            summary = f"{next_phrase.fitness:.2f} in generation {next_phrase.generation}"
            lines.append(_build_statistic_line("next", TextSpan(summary)))
        return lines
