"""The single-line text editor of pickers and prompts."""

from textual.binding import Binding
from textual.widgets import Input

from livecomp.tui.styled_text import mask_unprintable

MAX_TEXT_LENGTH = 20_000


def split_input_lines(text: str) -> list[str]:
    """Return the printable lines of typed or pasted `text`.

    Text over `MAX_TEXT_LENGTH` is cut to one character more, so that a prompt still rejects it.
    """
    lines = text[: MAX_TEXT_LENGTH + 1].splitlines()
    return [mask_unprintable(line) for line in lines]


class LineEditor(Input):
    """An `Input` whose initial text is selected, so that typing replaces it."""

    DEFAULT_CSS = """
    LineEditor {
        & > .input--cursor, &:ansi > .input--cursor {
            color: $foreground;
            background: $background;
            text-style: reverse;
        }
        & > .input--selection { color: $primary; background: $background; text-style: reverse; }
        & > .input--placeholder { color: $foreground 80%; }
    }
    """
    # Textual's default for this key deletes the word to the right.
    BINDINGS = [Binding("ctrl+backspace", "delete_left_word")]  # noqa: RUF012

    def __init__(self, text: str = "", placeholder: str = "") -> None:
        # select_on_focus acts asynchronously, so it could select text that was typed meanwhile.
        super().__init__(mask_unprintable(text), placeholder, select_on_focus=False, compact=True)
        self.cursor_blink = False

    def on_mount(self) -> None:
        self.select_all()

    @property
    def text(self) -> str:
        return self.value

    def replace_selection(self, text: str) -> None:
        self.replace(" ".join(split_input_lines(text)), *self.selection)
