"""The multi-line text editor of the chart prompt."""

from textual.widgets import TextArea

from livecomp.tui.dialogs.line_editor import split_input_lines


class ChartEditor(TextArea):
    """A word-wrapping `TextArea` whose initial text is selected, so that typing replaces it."""

    DEFAULT_CSS = """
    ChartEditor {
        height: auto;
        padding: 0;
        .text-area--selection { color: $primary; background: $background; text-style: reverse; }
    }
    """

    def __init__(self, text: str) -> None:
        printable_text = "\n".join(split_input_lines(text))
        super().__init__(printable_text, compact=True, highlight_cursor_line=False)
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.select_all()

    def replace_selection(self, text: str) -> None:
        new_text = "\n".join(split_input_lines(text))
        self.replace(new_text, *self.selection, maintain_selection_offset=False)
