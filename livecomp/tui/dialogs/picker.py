"""A dialog with a list of options that typing filters."""

from collections.abc import Callable
from typing import NamedTuple

from textual.app import ComposeResult
from textual.binding import Binding
from textual.geometry import Size

from livecomp.tui.dialogs.base import Dialog, DialogResult, ScrollingText
from livecomp.tui.dialogs.line_editor import LineEditor
from livecomp.tui.styled_text import Line, TextSpan, fit_line, measure_text
from livecomp.tui.ui_commands import AnyCommand, ChooseOption
from livecomp.tui.view_state import ViewState

MAX_LABEL_COLUMN_WIDTH = 60
COLUMN_GAP = 2
SEARCH_FIELD_HEIGHT = 2  # including the blank row below it


class PickerOption(NamedTuple):
    """One row of a picker."""

    label: str
    detail: str
    result: DialogResult
    is_current: bool = False  # marked, and highlighted when the picker opens


def search_options(options: list[PickerOption], query: str) -> list[PickerOption]:
    """Return the options that contain every word of the case-folded `query`, best match first."""

    def score_match(option: PickerOption) -> int:
        label = option.label.casefold()
        starts_a_word = f" {query}" in f" {label}"
        return (label == query) + label.startswith(query) + starts_a_word

    words = query.split()
    matches = [
        option
        for option in options
        if all(word in f"{option.label} {option.detail}".casefold() for word in words)
    ]
    return sorted(matches, key=score_match, reverse=True)


def _build_option_line(option: PickerOption, index: int, label_width: int) -> Line:
    marker = "●" if option.is_current else " "
    padding = " " * (COLUMN_GAP + max(0, label_width - measure_text(option.label)))
    command = ChooseOption(index)
    return [
        TextSpan(" ", "text", command),
        TextSpan(f"{marker} {option.label}{padding}", "text", command),
        TextSpan(option.detail, "dim", command),
    ]


class PickerDialog(Dialog):
    """Lists `build_options(state)`, and keeps the list up to date while it is open."""

    MAX_HEIGHT = 36
    MAIN_KEY_HINT = ("enter", "choose")
    # Priority overrides the search field's own bindings for scrolling.
    BINDINGS = [  # noqa: RUF012
        Binding("up", "move_row(-1)", priority=True),
        Binding("down", "move_row(1)", priority=True),
        Binding("pageup", "move_page(-1)", priority=True),
        Binding("pagedown", "move_page(1)", priority=True),
    ]

    def __init__(
        self,
        title: str,
        build_options: Callable[[ViewState], list[PickerOption]],
        stays_open: bool = False,
    ) -> None:
        self._search_field = LineEditor(placeholder="Type to search")
        super().__init__(title, self._search_field, stays_open=stays_open)
        self._build_options = build_options
        self._option_list = ScrollingText()
        self._option_list.can_focus = False  # focus stays in the search field
        self._option_list.styles.margin = (1, 0, 0, 0)
        self._state: ViewState | None = None
        self._list_size = Size(1, 1)
        self._options: list[PickerOption] = []
        self._matches: list[PickerOption] = []
        self._highlighted_index = 0
        self._last_query: str | None = None
        self._last_rows: object = None
        self._lines: list[Line] = []  # without the highlight

    def compose_body(self) -> ComposeResult:
        yield self._search_field
        yield self._option_list

    def update_body(self, state: ViewState, max_size: Size) -> None:
        self._state, self._options = state, self._build_options(state)
        # The height depends on all options, not on the matches, so it is constant while typing.
        height = max(1, min(max_size.height - SEARCH_FIELD_HEIGHT, len(self._options)))
        self._list_size = Size(max_size.width - (height < len(self._options)), height)
        self._update_matches()

    def insert_text(self, text: str) -> None:
        self._search_field.replace_selection(text)

    def get_result(self) -> DialogResult | None:
        self._update_matches()
        return self._matches[self._highlighted_index].result if self._matches else None

    def get_click_result(self, command: AnyCommand) -> DialogResult | None:
        if not isinstance(command, ChooseOption):
            return command
        if command.index >= len(self._matches):  # the list has changed since the click
            return None
        self._move_highlight(command.index)
        return self.get_result()

    def action_move_row(self, direction: int) -> None:
        """Move the highlight by one row, wrapping around."""
        self._update_matches()
        self._move_highlight((self._highlighted_index + direction) % max(1, len(self._matches)))

    def action_move_page(self, direction: int) -> None:
        self._update_matches()
        self._move_highlight(self._highlighted_index + direction * self._list_size.height)

    def on_input_changed(self) -> None:
        self._update_matches()

    def on_resize(self) -> None:
        self._scroll_to_highlight()

    def _update_matches(self) -> None:
        """Filter the options by the search text, and rebuild the list if its rows have changed."""
        query = self._search_field.text.casefold().strip()
        self._matches = matches = search_options(self._options, query)
        rows = self._list_size, [(each.label, each.detail, each.is_current) for each in matches]
        if rows != self._last_rows:
            self._last_rows, self._lines = rows, self._build_lines()
        if query == self._last_query:
            self._draw_list()
            return
        self._last_query = query
        current_indexes = (index for index, option in enumerate(matches) if option.is_current)
        self._move_highlight(0 if query else next(current_indexes, 0))

    def _build_lines(self) -> list[Line]:
        max_label_width = max((measure_text(option.label) for option in self._options), default=0)
        label_width = min(MAX_LABEL_COLUMN_WIDTH, max_label_width)
        return [
            fit_line(_build_option_line(option, index, label_width), self._list_size.width)
            for index, option in enumerate(self._matches)
        ]

    def _move_highlight(self, index: int) -> None:
        self._highlighted_index = index
        self._draw_list()
        self._scroll_to_highlight()

    def _scroll_to_highlight(self) -> None:
        index, option_list = self._highlighted_index, self._option_list
        min_top_row = index - self._list_size.height + 1
        option_list.scroll_to_row(min(max(option_list.scroll_y, min_top_row), index))

    def _draw_list(self) -> None:
        lines = self._lines.copy() or [[TextSpan("   Nothing matches.", "dim")]]
        self._highlighted_index = index = max(0, min(self._highlighted_index, len(lines) - 1))
        if self._matches:
            spans = [lines[index][0]._replace(text="▶"), *lines[index][1:]]
            lines[index] = [span._replace(style="!primary") for span in spans]
        if self._state:
            self._option_list.set_content(lines, self._state, self._list_size.height)
