"""Which panels are visible and where, and their lines joined into those of the whole screen."""

from typing import NamedTuple

from livecomp.engine.snapshot import Snapshot
from livecomp.runtime.status import SessionStatus
from livecomp.tui.panel import Panel
from livecomp.tui.panels.chord import MIN_SPLIT_WIDTH, ChordPanel, compute_sidebar_width
from livecomp.tui.panels.evolution import EvolutionPanel
from livecomp.tui.panels.form import FormPanel, count_form_rows, has_form
from livecomp.tui.panels.key_hints import KeyHintBar, build_message_lines
from livecomp.tui.panels.knobs import KnobRow
from livecomp.tui.panels.mode_bar import ModeBar
from livecomp.tui.panels.piano_roll import PianoRoll
from livecomp.tui.panels.port_status import PortStatusBar
from livecomp.tui.panels.transport import BeatIndicator, TransportBar
from livecomp.tui.panels.voices import VoicesPanel
from livecomp.tui.panels.welcome import WelcomePanel
from livecomp.tui.styled_text import Line, TextSpan, fit_line
from livecomp.tui.ui_commands import AnyCommand
from livecomp.tui.view_state import ViewState

MIN_WIDTH_FOR_MARGINS = 100
MIN_HEIGHT_FOR_PORTS, MIN_HEIGHT_FOR_KNOBS, MIN_HEIGHT_FOR_SPACING = 14, 20, 38
SPLIT_GAP = 2
FORM_FRACTION_WITH_ROLL, FORM_FRACTION_ALONE = 0.34, 0.7  # of the rows that the two share

_RowGroup = tuple[Panel | None, int]  # a panel of the full width, or blank rows; and the row count


class _Area(NamedTuple):
    panel: Panel
    x: int
    y: int
    width: int
    height: int


def _get_start_conditions(snapshot: Snapshot) -> object:
    """Return the fields that determine the welcome panel's instructions for starting playback."""
    return snapshot.chart_text, snapshot.mode, snapshot.device_settings.clock


class ScreenLayout:
    """Owns the panels, and the choice between the piano roll and the detail view."""

    def __init__(self) -> None:
        self.surface_rows: frozenset[int] = frozenset()  # of the last `compose_lines`
        self._is_detail_view = False  # the evolution panel, or in bass mode the voices panel
        self._is_auditioning = False
        self._has_take = False
        self._last_running_status: SessionStatus | None = None  # stays on the roll after a stop
        self._layout_key: tuple[ViewState, int, int, int] | None = None
        self._areas: list[_Area] = []

        self._transport, self._chord, self._beats = TransportBar(), ChordPanel(), BeatIndicator()
        self._modes, self._form = ModeBar(), FormPanel()
        self._welcome, self._piano_roll = WelcomePanel(), PianoRoll()
        self._evolution, self._voices = EvolutionPanel(), VoicesPanel()
        self._knobs, self._ports, self._key_hints = KnobRow(), PortStatusBar(), KeyHintBar()

    def toggle_view(self) -> None:
        """Show or hide the detail view, at the next `compose_lines`."""
        self._is_detail_view = not self._is_detail_view

    def compose_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        """Return `height` lines that show `state`."""
        self._record_state(state)
        margin = int(width >= MIN_WIDTH_FOR_MARGINS)
        width -= 2 * margin
        state = state._replace(
            is_detail_view=self._is_detail_view,
            is_split_view=self._is_detail_view and width >= MIN_SPLIT_WIDTH,
            has_piano_roll=self._last_running_status is not None,
            has_take=self._has_take,
        )
        layout_key = state.quantize_to_beat(), margin, width, height
        if self._layout_key is None or layout_key != self._layout_key:
            self._layout_key = layout_key
            self._arrange_panels(state, margin, width, height)
        beat_state = self._layout_key[0]  # the same object as before, which compares quickly

        lines: list[Line] = [[]] * height
        for panel, x, top, panel_width, panel_height in self._areas:
            panel_state = state if panel.NEEDS_EVERY_TICK else beat_state
            if panel is self._piano_roll and self._last_running_status and not state.is_running:
                panel_state = state._replace(status=self._last_running_status)
            panel_lines = panel.get_lines(panel_state, panel_width, panel_height)[: height - top]
            if x:
                indent = [TextSpan(" " * x)]
                panel_lines = [
                    (fit_line(left, x) if left else indent) + line
                    for left, line in zip(lines[top:], panel_lines, strict=False)
                ]
            lines[top : top + len(panel_lines)] = panel_lines
        return lines

    def get_command_at(self, x: int, y: int) -> AnyCommand | None:
        """Return the command for a click on cell (`x`, `y`) of the last `compose_lines`."""
        for area in self._areas:
            if 0 <= x - area.x < area.width and 0 <= y - area.y < area.height:
                return area.panel.get_command_at(x - area.x, y - area.y)
        return None

    def _record_state(self, state: ViewState) -> None:
        is_auditioning = state.snapshot.audition_index is not None
        if is_auditioning != self._is_auditioning:
            self._is_auditioning = self._is_detail_view = is_auditioning
        if state.is_running:
            self._last_running_status, self._has_take = state.status, True
        elif state.is_finding_tempo:  # a new piece has begun
            self._last_running_status = None
        elif self._last_running_status:  # it is kept until the welcome panel has new instructions
            old_conditions = _get_start_conditions(self._last_running_status.snapshot)
            if old_conditions != _get_start_conditions(state.snapshot):
                self._last_running_status = None
        for panel in (self._piano_roll, self._evolution, self._voices):
            panel.record_state(state)

    def _arrange_panels(self, state: ViewState, margin: int, width: int, height: int) -> None:
        upper_groups, lower_groups = self._list_fixed_groups(state, width, height)
        free_rows = max(0, height - sum(row_count for _, row_count in upper_groups + lower_groups))
        form_rows = 0
        if has_form(state.snapshot) and free_rows:
            fraction = FORM_FRACTION_WITH_ROLL if state.has_piano_roll else FORM_FRACTION_ALONE
            max_form_rows = max(1, int(free_rows * fraction))
            form_rows = min(count_form_rows(state.snapshot, width), max_form_rows)

        center_panel: Panel = self._piano_roll if state.has_piano_roll else self._welcome
        detail_panel = self._voices if state.snapshot.mode == "bass" else self._evolution
        if state.is_detail_view and not state.is_split_view:
            center_panel = detail_panel
        center_groups = [(self._form, form_rows), (center_panel, free_rows - form_rows)]

        self._areas, y = [], 0
        for panel, row_count in (*upper_groups, *center_groups, *lower_groups):
            if panel and row_count and width and y < height:
                area = _Area(panel, margin, y, width, row_count)
                is_shared = state.is_split_view and panel is center_panel
                self._areas += _split_area(area, detail_panel) if is_shared else [area]
            y += row_count
        self.surface_rows = frozenset(
            row
            for area in self._areas
            if area.panel.IS_ON_SURFACE
            for row in range(area.y, area.y + area.height)
        )

    def _list_fixed_groups(
        self, state: ViewState, width: int, height: int
    ) -> tuple[list[_RowGroup], list[_RowGroup]]:
        """Return the row groups above the form, and those below the piano roll."""
        is_tall, has_ports = height >= MIN_HEIGHT_FOR_SPACING, height >= MIN_HEIGHT_FOR_PORTS
        spacing: _RowGroup = (None, int(is_tall))
        chord_rows = 7 if is_tall else 4 if has_ports else 1
        upper_groups = [(self._transport, 1), spacing, (self._chord, chord_rows), (self._beats, 1)]
        lower_groups: list[_RowGroup] = []
        if state.has_knobs and height >= MIN_HEIGHT_FOR_KNOBS:
            lower_groups += [spacing, (self._knobs, 2)]
        if has_ports:
            lower_groups += [spacing, (self._ports, 1)]
        key_hint_rows = 1 + max(1, len(build_message_lines(state, width)))
        return (
            [*upper_groups, spacing, (self._modes, 1)],
            [*lower_groups, (self._key_hints, key_hint_rows)],
        )


def _split_area(area: _Area, right_panel: Panel) -> list[_Area]:
    """Return `area` narrowed, and beside it an area that aligns with the chord panel's sidebar."""
    right_width = compute_sidebar_width(area.width)
    right_x = area.x + area.width - right_width
    return [
        area._replace(width=area.width - right_width - SPLIT_GAP),
        area._replace(panel=right_panel, x=right_x, width=right_width),
    ]
