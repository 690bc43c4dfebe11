"""A dialog that asks for text and converts it to a command."""

from collections.abc import Callable
from math import nan
from typing import TYPE_CHECKING

from textual.app import ComposeResult
from textual.geometry import Size

from livecomp.errors import UserError
from livecomp.tui.dialogs.base import Dialog, DialogResult, TextBlock
from livecomp.tui.dialogs.line_editor import MAX_TEXT_LENGTH, LineEditor
from livecomp.tui.styled_text import wrap_text
from livecomp.tui.view_state import ViewState

if TYPE_CHECKING:
    from livecomp.tui.dialogs.chart_editor import ChartEditor

MAX_EDITOR_HEIGHT = 8


class PromptDialog(Dialog):
    """An editor above `instructions`.

    `parse_text` converts the text to a command. If it raises UserError, the dialog stays open and
    the error message replaces the instructions.
    """

    def __init__(
        self,
        title: str,
        instructions: str,
        editor: "LineEditor | ChartEditor",
        parse_text: Callable[[str], DialogResult],
    ) -> None:
        super().__init__(title, editor)
        self._editor = editor
        self._parse_text = parse_text
        self._caption, self._caption_style = instructions, "text"
        self._caption_block = TextBlock()

    def compose_body(self) -> ComposeResult:
        yield self._editor
        yield self._caption_block

    def update_body(self, state: ViewState, max_size: Size) -> None:
        lines = [[], *wrap_text(self._caption, max_size.width, self._caption_style)]
        editor_height = max(1, min(MAX_EDITOR_HEIGHT, max_size.height - len(lines)))
        self._editor.styles.max_height = editor_height
        self._caption_block.set_content(lines[: max_size.height - editor_height], state)

    def get_redraw_key(self, state: ViewState) -> object:
        return self._caption, state.theme_name

    def insert_text(self, text: str) -> None:
        self._editor.replace_selection(text)

    def get_result(self) -> DialogResult | None:
        text = self._editor.text
        try:
            if len(text) > MAX_TEXT_LENGTH:
                raise UserError(f"The text is longer than {MAX_TEXT_LENGTH:,} characters.")
            return self._parse_text(text.strip())
        except UserError as error:
            self._caption, self._caption_style = str(error), "error"
            return None


def parse_number(text: str, minimum: float, maximum: float) -> float:
    """Parse `text`, which may have a decimal comma. Raise UserError if it is not in the range."""
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        number = nan
    if not minimum <= number <= maximum:
        raise UserError(f"Type a number from {minimum:g} to {maximum:g}.")
    return number
