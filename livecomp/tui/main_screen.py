"""The Textual screen that displays a `ScreenLayout`."""

from textual import events
from textual.screen import Screen

from livecomp.engine.commands.types import KNOB_NAMES, AdjustKnob
from livecomp.tui.key_bindings import KNOB_STEP, get_mapping_target
from livecomp.tui.line_view import CommandRequested, LineView
from livecomp.tui.screen_layout import ScreenLayout
from livecomp.tui.ui_commands import AnyCommand
from livecomp.tui.view_state import ViewState


class MainScreen(Screen[None], LineView):
    """The only screen. Dialogs are its only children.

    It draws the panels itself, because Textual's cost for each frame and at start-up grows with
    the number of widgets.
    """

    ALLOW_SELECT = False
    AUTO_FOCUS = ""
    DEFAULT_CSS = "MainScreen { align: center middle; overflow: hidden hidden; }"

    def __init__(self, screen_layout: ScreenLayout) -> None:
        super().__init__()
        self._screen_layout = screen_layout

    def update_state(self, state: ViewState, covered_rows: range) -> None:
        """Display `state`. A dialog hides all of `covered_rows`."""
        lines = self._screen_layout.compose_lines(state, *self.app.size)
        self.set_lines(lines, state, self._screen_layout.surface_rows, covered_rows)

    def get_command_at(self, x: int, y: int) -> AnyCommand | None:
        return self._screen_layout.get_command_at(x, y)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._adjust_knob_under_mouse(event, KNOB_STEP)

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._adjust_knob_under_mouse(event, -KNOB_STEP)

    def _adjust_knob_under_mouse(self, event: events.MouseEvent, delta: float) -> None:
        command = self.get_command_under_mouse(event)
        target = get_mapping_target(command) if command else None
        if target and target.action in KNOB_NAMES:
            self.post_message(CommandRequested(AdjustKnob(target.action, delta)))
