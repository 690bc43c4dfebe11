"""A chart as a form: rows of bars under their section labels, with the current bar marked."""

from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from livecomp.engine.snapshot import Snapshot
from livecomp.tui.panel import Panel
from livecomp.tui.styled_text import Line, TextSpan, truncate_text
from livecomp.tui.ui_commands import OpenDialog
from livecomp.tui.view_state import ViewState

MAX_ONE_LINE_LENGTH = 76  # a chart with no title or sections that fits in this needs no form
MAX_LABEL_WIDTH = 12
BARS_PER_ROW_CHOICES = (8, 4)
MIN_BAR_WIDTH = 14
SEPARATOR = "│ "


class _Row(NamedTuple):
    label: str
    bar_indices: range


def has_form(snapshot: Snapshot) -> bool:
    """Return whether the chart is shown in the form panel, and not on one line."""
    outline = snapshot.chart_outline
    return bool(outline.title or outline.labels) or len(snapshot.chart_text) > MAX_ONE_LINE_LENGTH


def get_progression_name(snapshot: Snapshot) -> str:
    """Return what the user calls the progression in `chart_text`."""
    return "loop" if snapshot.chord_source == "loop" else "chart"


def split_bars(snapshot: Snapshot) -> list[str]:
    return snapshot.chart_text.strip("| ").split(" | ")


def get_bar_number(snapshot: Snapshot, bar_offset: int = 0) -> int:
    """Return the number of the bar `bar_offset` after the current one. A chart's numbers repeat."""
    if snapshot.chart_bar_index is None:
        return max(0, snapshot.tick // snapshot.meter.bar_ticks + bar_offset) + 1
    return (snapshot.chart_bar_index + bar_offset) % len(split_bars(snapshot)) + 1


def format_editable_chart(snapshot: Snapshot) -> str:
    """Return the chart as text that keeps its title, key and sections when it is entered again."""
    outline = snapshot.chart_outline
    if not (outline.title or outline.labels):
        return snapshot.chart_text
    # The formatter is not needed at a usual start-up.
    from livecomp.theory.chart.formatter import format_fields, format_sections

    fields = format_fields({"Title": outline.title, "Key": outline.key_name})
    return "\n".join(fields + format_sections(outline.sections, split_bars(snapshot)))


def count_form_rows(snapshot: Snapshot, width: int) -> int:
    return len(_build_rows(snapshot, _choose_bars_per_row(snapshot, width)))


def _measure_label_column(snapshot: Snapshot) -> int:
    label_width = max(map(cell_len, snapshot.chart_outline.labels), default=-1)
    return min(label_width, MAX_LABEL_WIDTH) + 1


def _choose_bars_per_row(snapshot: Snapshot, width: int) -> int:
    max_count = (width - _measure_label_column(snapshot)) // (MIN_BAR_WIDTH + len(SEPARATOR))
    return next((count for count in BARS_PER_ROW_CHOICES if count <= max_count), 4)


def _build_rows(snapshot: Snapshot, bars_per_row: int) -> list[_Row]:
    sections = snapshot.chart_outline.sections or (("", 0, len(split_bars(snapshot))),)
    return [
        _Row(
            label if start == first_bar else "",
            range(start, min(start + bars_per_row, first_bar + bar_count)),
        )
        for label, first_bar, bar_count in sections
        for start in range(first_bar, first_bar + bar_count, bars_per_row)
    ]


class FormPanel(Panel):
    """The rows of the form. If they do not all fit, the current row is at or near the top."""

    def get_redraw_key(self, state: ViewState, width: int, height: int) -> object:
        snapshot = state.snapshot
        return snapshot.chart_text, snapshot.chart_outline, snapshot.chart_bar_index

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        snapshot, current_index = state.snapshot, state.snapshot.chart_bar_index
        bars, label_width = split_bars(snapshot), _measure_label_column(snapshot)
        bars_per_row = _choose_bars_per_row(snapshot, width)
        bar_width = max(1, (width - label_width) // bars_per_row - len(SEPARATOR))
        rows = _build_rows(snapshot, bars_per_row)
        row_indices = (i for i, row in enumerate(rows) if (current_index or 0) in row.bar_indices)
        first_row = max(0, min(next(row_indices, 0) - (height - 1) // 3, len(rows) - height))
        lines = []
        for label, bar_indices in rows[first_row : first_row + height]:
            label_text = set_cell_size(truncate_text(label, MAX_LABEL_WIDTH), label_width)
            line = [TextSpan(label_text, "highlight")]
            for index in bar_indices:
                text = truncate_text(bars[index], bar_width).ljust(bar_width)
                style = "!text" if index == current_index else "text"
                line += [TextSpan(SEPARATOR, "dim"), TextSpan(text, style, OpenDialog("chart"))]
            lines.append(line)
        return lines
