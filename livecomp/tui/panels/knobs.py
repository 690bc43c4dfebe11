"""The row of knobs, each drawn as a name above a slider."""

from livecomp.engine.commands.registry import build_command
from livecomp.engine.commands.types import KNOB_NAMES
from livecomp.tui.panel import Panel
from livecomp.tui.styled_text import Line, TextSpan, fit_line
from livecomp.tui.ui_commands import SelectKnob
from livecomp.tui.view_state import ViewState

VALUE_WIDTH = 4  # a space and up to three digits
MIN_WIDTH_FOR_ALL_VALUES = 89  # a narrower row shows only the value of the selected knob
KNOB_DESCRIPTIONS = {
    "density": "from a few long notes to fast runs",
    "register": "from an octave lower to an octave higher",
    "range": "from a few neighboring notes to the widest of the style",
    "tension": "from chord tones to notes off the chord",
    "repetition": "from always new to a fixed tune",
    "swing": "from straight to a hard shuffle; 75 is triplets",
    "dynamics": "from even to strongly shaped",
    "adventure": "from steps and common rhythms to leaps and rare rhythms",
    "intensity": "from sparse, low and soft to busy, high and loud",
}


def _build_slider(knob_name: str, position: float, width: int, style: str) -> Line:
    """Return one span for each cell. A click on a cell sets the knob to that cell's position."""
    last_cell = max(1, width - 1)
    handle_cell = round(position * last_cell)
    return [
        TextSpan(
            "━" if cell < handle_cell else "●" if cell == handle_cell else "─",
            style if cell <= handle_cell else "faint",
            build_command(knob_name, round(cell / last_cell, 2)),
        )
        for cell in range(width)
    ]


def _compute_column_widths(total_width: int) -> list[int]:
    """Return the most even widths that fit each name and leave one cell between columns."""
    widths = [len(name) for name in KNOB_NAMES]
    gap_count = len(KNOB_NAMES) - 1
    for _ in range(total_width - sum(widths) - gap_count):
        widths[widths.index(min(widths))] += 1
    return widths


class KnobRow(Panel):
    """A click on a name selects the knob, and a click on a slider sets it."""

    def get_redraw_key(self, state: ViewState, width: int, height: int) -> object:
        return state.snapshot.knobs, state.selected_knob_index

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        names: Line = []
        sliders: Line = []
        selected_name = KNOB_NAMES[state.selected_knob_index]
        for name, column_width in zip(KNOB_NAMES, _compute_column_widths(width), strict=True):
            position = getattr(state.snapshot.knobs, name)
            is_selected = name == selected_name
            label = TextSpan(name, "!highlight" if is_selected else "text", SelectKnob(name))
            gap = [TextSpan(" ")] if names else []
            names += gap + fit_line([label], column_width)
            shows_value = is_selected or width >= MIN_WIDTH_FOR_ALL_VALUES
            # Odd, so that the slider has a center cell.
            slider_width = (column_width - VALUE_WIDTH * shows_value - 1) | 1
            slider_style = "highlight" if is_selected else "primary"
            slider = _build_slider(name, position, slider_width, slider_style)
            value = TextSpan(f" {position * 100:.0f}", "dim", SelectKnob(name))
            sliders += gap + fit_line([*slider, value] if shows_value else slider, column_width)
        return [names, sliders]
