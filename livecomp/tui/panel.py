"""The base class of the main screen's areas. A panel builds lines and knows nothing of Textual."""

from livecomp.tui.styled_text import Line, get_command_in_line
from livecomp.tui.ui_commands import AnyCommand
from livecomp.tui.view_state import ViewState


class Panel:
    """Builds the lines of one area from a `ViewState`, and caches them."""

    IS_ON_SURFACE = False  # whether the background is the theme's surface color
    NEEDS_EVERY_TICK = False  # otherwise it is given `ViewState.quantize_to_beat()`

    def __init__(self) -> None:
        self._lines: list[Line] = []
        self._last_redraw_key: object = None

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        """Return the panel's content. Lines beyond `height` are discarded."""
        raise NotImplementedError

    def get_redraw_key(self, state: ViewState, width: int, height: int) -> object:
        """Return the parts of `state` that the panel shows. It is rebuilt only when they change."""
        return state

    def record_state(self, state: ViewState) -> None:
        """Extend the panel's history, if it keeps one. Called even while the panel is hidden."""

    def get_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        """Return exactly `height` lines."""
        redraw_key = width, height, self.get_redraw_key(state, width, height)
        if redraw_key != self._last_redraw_key:
            self._last_redraw_key = redraw_key
            lines = self.build_lines(state, width, height)[:height]
            self._lines = lines + [[]] * (height - len(lines))
        return self._lines

    def get_command_at(self, x: int, y: int) -> AnyCommand | None:
        """Return the command for a click on cell (`x`, `y`) of the last lines."""
        return get_command_in_line(self._lines[y], x)
