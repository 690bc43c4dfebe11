"""A dialog of scrollable, read-only text."""

from collections.abc import Callable

from textual.app import ComposeResult
from textual.geometry import Size

from livecomp.engine.commands.types import TogglePlayback
from livecomp.tui.dialogs.base import Dialog, DialogResult, ScrollingText
from livecomp.tui.styled_text import Line
from livecomp.tui.view_state import ViewState

SCROLLBAR_WIDTH = 2  # including a blank column


class TextDialog(Dialog):
    """Displays `build_lines(state, width)`. `toggle_key` opens and closes the dialog."""

    PREFERRED_WIDTH = 170
    MAIN_KEY_HINT = ("↑↓", "scroll")

    def __init__(
        self, title: str, build_lines: Callable[[ViewState, int], list[Line]], toggle_key: str
    ) -> None:
        self._viewport = ScrollingText()
        super().__init__(title, self._viewport, closing_keys=("tab", "enter", "q", toggle_key))
        self._build_lines = build_lines

    def compose_body(self) -> ComposeResult:
        yield self._viewport

    def get_redraw_key(self, state: ViewState) -> object:
        return state.notification_history, state.status.device_errors, state.theme_name

    def update_body(self, state: ViewState, max_size: Size) -> None:
        lines = self._build_lines(state, max_size.width - SCROLLBAR_WIDTH)
        self._viewport.set_content(lines, state, min(len(lines), max_size.height))

    async def process_key(self, key: str) -> DialogResult | None:
        viewport = self._viewport
        page_rows, all_rows = viewport.size.height, viewport.virtual_size.height
        rows_by_key = {"down": 1, "pagedown": page_rows, "end": all_rows}
        rows_by_key |= {"up": -1, "pageup": -page_rows, "home": -all_rows}
        if key in rows_by_key:  # the viewport's own bindings would scroll some frames later
            viewport.scroll_to_row(viewport.scroll_y + rows_by_key[key])
            return None
        return TogglePlayback() if key == "space" else await super().process_key(key)
