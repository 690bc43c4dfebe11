"""The base class of dialogs.

A dialog is a child of the main screen, not a `ModalScreen`. Textual renders
the whole screen behind a modal for every frame, which at least doubles the CPU use in playback.
"""

from collections.abc import Callable
from typing import NamedTuple

from textual import events, on
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.content import Content
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.widget import Widget

from livecomp.tui.line_view import CommandRequested, LineView
from livecomp.tui.styled_text import Line, TextSpan, join_within_width, mask_unprintable
from livecomp.tui.ui_commands import AnyCommand, CloseDialog
from livecomp.tui.view_state import ViewState

FRAME_WIDTH = 4  # the border and the padding, on both sides
FRAME_HEIGHT = 4  # the border, the key hints and the blank row above them
MIN_SIDE_MARGIN = 5  # a narrower margin would show only fragments of words, so it is covered


class DeferredResult(NamedTuple):
    """A result that is too costly to compute before it is chosen."""

    compute_result: Callable[[], "DialogResult"]


# A command to execute, or a function that builds a further dialog to open.
DialogResult = AnyCommand | DeferredResult | Callable[[], "Dialog"]


class DialogResultSelected(Message):
    """The user selected `result` in `dialog` with the mouse."""

    def __init__(self, dialog: "Dialog", result: DialogResult) -> None:
        super().__init__()
        self.dialog = dialog
        self.result = result


class TextBlock(LineView):
    """A `LineView` whose height is its number of lines."""

    def set_content(self, lines: list[Line], state: ViewState) -> None:
        self.styles.height = len(lines)
        self.set_lines(lines, state)


class ScrollingText(ScrollView, LineView):
    """A `LineView` with a scroll bar. It opens in half the time of Textual's `OptionList`."""

    def set_content(self, lines: list[Line], state: ViewState, height: int) -> None:
        """Display `lines` in `height` rows."""
        self.styles.height = height
        self.virtual_size = Size(0, len(lines))
        self.show_vertical_scrollbar = len(lines) > height  # now, which saves a second layout
        self.set_lines(lines, state)

    def scroll_to_row(self, row: float) -> None:
        """Put `row` at the top at once, as far as that is possible."""
        self.scroll_to(y=row, animate=False, force=True, immediate=True)


class Dialog(Vertical):
    """A titled frame with a row of key hints. Subclasses provide the body."""

    DEFAULT_CSS = """
    Dialog {
        height: auto;
        padding: 0 1;
        background: $background;
        border: round $primary;
        border-title-color: $foreground;
        border-title-style: bold;
        ScrollingText, TextArea {
            scrollbar-size-vertical: 1;
            scrollbar-background: $background;
        }
        ScrollingText { overflow-x: hidden; }
    }
    """
    PREFERRED_WIDTH = 76
    MAX_HEIGHT = 46
    MAIN_KEY_HINT = ("enter", "accept")

    def __init__(
        self,
        title: str,
        focus_target: Widget,
        *,
        closing_keys: tuple[str, ...] = ("tab",),
        stays_open: bool = False,
    ) -> None:
        """`focus_target` receives the keys. With `stays_open`, a result does not close it."""
        super().__init__()
        self.border_title = Content(mask_unprintable(title))
        self.closing_keys = closing_keys
        self.stays_open = stays_open
        self._focus_target = focus_target
        self._key_hints = TextBlock()
        self._last_frame_key: object = None
        self._last_body_key: object = None

    def compose(self) -> ComposeResult:
        yield from self.compose_body()
        yield self._key_hints

    def compose_body(self) -> ComposeResult:
        raise NotImplementedError

    def update_body(self, state: ViewState, max_size: Size) -> None:
        """Update the body for `state` and fit it into `max_size`."""
        raise NotImplementedError

    def get_redraw_key(self, state: ViewState) -> object:
        """Return what the body depends on. `update_body` is called only when that changes."""
        return state.quantize_to_beat()

    def insert_text(self, text: str) -> None:
        """Insert typed or pasted text. A dialog without an editor ignores it."""

    def get_result(self) -> DialogResult | None:
        """Return the result of pressing enter, or None to stay open."""
        return None

    def get_click_result(self, command: AnyCommand) -> DialogResult | None:
        """Return the result of a click on text that has `command`."""
        return command

    def update_state(self, state: ViewState, screen_size: Size) -> None:
        has_margins = screen_size.width >= self.PREFERRED_WIDTH + 2 * MIN_SIDE_MARGIN
        width = self.PREFERRED_WIDTH if has_margins else max(FRAME_WIDTH + 1, screen_size.width)
        if (width, state.theme_name) != self._last_frame_key:
            self._last_frame_key = width, state.theme_name
            self.styles.width = width
            self._key_hints.set_content([[], self._build_key_hints(width - FRAME_WIDTH)], state)
        max_body_height = max(1, min(self.MAX_HEIGHT, screen_size.height) - FRAME_HEIGHT)
        max_body_size = Size(width - FRAME_WIDTH, max_body_height)
        body_key = max_body_size, self.get_redraw_key(state)
        if body_key != self._last_body_key:
            self._last_body_key = body_key
            self.update_body(state, max_body_size)

    def take_focus(self) -> None:
        """Focus the widget that receives keys. Unlike `Widget.focus`, this is immediate."""
        self.screen.set_focus(self._focus_target, scroll_visible=False)

    async def process_key(self, key: str) -> DialogResult | None:
        """Apply `key` completely before returning, and return its result if it has one."""
        if key in self.closing_keys:
            return CloseDialog()
        if key == "enter":
            return self.get_result()
        self.take_focus()  # it is lost when the terminal window loses focus
        if len(key) == 1 or key == "space":
            self.insert_text(" " if key == "space" else key)
        elif active := self.screen.active_bindings.get(key):
            await self.app.run_action(active.binding.action, active.node)
        return None

    @on(events.Click)
    @on(events.MouseScrollUp)
    @on(events.MouseScrollDown)
    def _stop_mouse_event(self, event: events.MouseEvent) -> None:
        """Keep `event` from the main screen, which would apply it to the panel underneath."""
        event.stop()

    def on_command_requested(self, message: CommandRequested) -> None:
        message.stop()
        if result := self.get_click_result(message.command):
            self.post_message(DialogResultSelected(self, result))

    def _build_key_hints(self, width: int) -> Line:
        main_key, caption = self.MAIN_KEY_HINT
        close = CloseDialog()
        hints = [
            [TextSpan("esc", "highlight", close), TextSpan(" close", "dim", close)],
            [TextSpan(main_key, "highlight"), TextSpan(f" {caption}", "dim")],
        ]
        return join_within_width(hints, width)
