"""The widget that displays lines of `TextSpan`, and repaints only the lines that changed."""

from collections.abc import Container
from functools import lru_cache
from typing import Any, NamedTuple

from rich.segment import Segment
from textual import events
from textual.geometry import Region
from textual.message import Message
from textual.strip import Strip
from textual.widget import Widget

from livecomp.engine.commands.types import LearnMapping
from livecomp.tui.key_bindings import get_mapping_target
from livecomp.tui.styled_text import Line, get_command_in_line, mask_unprintable, measure_text
from livecomp.tui.theme import get_styles
from livecomp.tui.ui_commands import AnyCommand
from livecomp.tui.view_state import ViewState

RIGHT_MOUSE_BUTTON = 3
# Strips have reference cycles. A larger cache would keep them until a full garbage collection.
STRIP_CACHE_SIZE = 64


class _Appearance(NamedTuple):
    theme_name: str = "dark"
    has_color: bool = True
    surface_rows: Container[int] = ()


@lru_cache(maxsize=STRIP_CACHE_SIZE)
def _render_strip(
    spans: tuple[tuple[str, str], ...],
    width: int,
    theme_name: str,
    has_color: bool,
    is_on_surface: bool,
) -> Strip:
    """Render `spans`, each a pair (text, style name), as a strip of exactly `width` cells.

    Each segment costs an escape sequence, so spaces join the previous segment where that looks
    the same.
    """
    texts, style_names = [""], ["text"]
    text_width = sum([measure_text(text) for text, _ in spans])
    for text, name in (*spans, (" " * (width - text_width), "text")):
        previous_name = style_names[-1]
        if name == previous_name or (not text.strip(" ") and "!" not in name + previous_name):
            texts[-1] += text
        else:
            texts.append(text)
            style_names.append(name)
    styles = get_styles(theme_name, has_color, is_on_surface)
    segments = [
        Segment(mask_unprintable(text), styles[name])
        for text, name in zip(texts, style_names, strict=True)
        if text
    ]
    return Strip(segments, max(width, text_width)).adjust_cell_length(width)


class CommandRequested(Message):
    """The user requested `command` with the mouse."""

    def __init__(self, command: AnyCommand) -> None:
        super().__init__()
        self.command = command


class LineView(Widget):
    """Displays lines of spans. A click requests a span's command; a right click, MIDI learn."""

    ALLOW_SELECT = False

    def __init__(self, **widget_options: Any) -> None:
        super().__init__(**widget_options)
        self.auto_links = False
        self._lines: list[Line] = []
        self._strips: dict[int, Strip] = {}  # by row
        self._appearance = _Appearance()

    def set_lines(
        self,
        lines: list[Line],
        state: ViewState,
        surface_rows: Container[int] = (),
        covered_rows: Container[int] = (),
    ) -> None:
        """Display `lines` in the theme of `state`. Another widget hides all of `covered_rows`."""
        appearance = _Appearance(state.theme_name, state.has_color, surface_rows)
        old_lines, self._lines = self._lines, lines
        if appearance != self._appearance or len(old_lines) != len(lines):
            self._appearance = appearance
            self._strips.clear()
            self.refresh()
            return
        regions: list[Region] = []
        width, scroll_y = self.size.width, self.scroll_offset.y
        for y, line in enumerate(lines):
            if line == old_lines[y]:
                continue
            self._strips.pop(y, None)
            if y not in covered_rows:
                top = regions.pop().y if regions and regions[-1].bottom == y else y
                regions.append(Region(0, top, width, y + 1 - top))
        if regions:
            self.refresh(*(region.translate((0, -scroll_y)) for region in regions))

    def render_lines(self, crop: Region) -> list[Strip]:
        """Skip Textual's border and padding pass, which would double the render time."""
        width, scroll_y = self.size.width, self.scroll_offset.y
        strips = [self._get_strip(y + scroll_y, width) for y in crop.line_range]
        if crop.width == width:
            return strips
        return [strip.crop(crop.x, crop.right) for strip in strips]

    def get_command_at(self, x: int, y: int) -> AnyCommand | None:
        """Return the command for a click on cell (`x`, `y`)."""
        return get_command_in_line(self._get_line(y), x)

    def get_command_under_mouse(self, event: events.MouseEvent) -> AnyCommand | None:
        return self.get_command_at(*(event.screen_offset - self.region.offset + self.scroll_offset))

    def on_click(self, event: events.Click) -> None:
        command = self.get_command_under_mouse(event)
        if command and event.button == RIGHT_MOUSE_BUTTON:
            target = get_mapping_target(command)
            command = LearnMapping(target) if target else None
        if command:
            self.post_message(CommandRequested(command))

    def _get_line(self, y: int) -> Line:
        return self._lines[y] if y < len(self._lines) else []

    def _get_strip(self, y: int, width: int) -> Strip:
        strip = self._strips.get(y)
        if strip is None or strip.cell_length != width:
            theme_name, has_color, surface_rows = self._appearance
            spans = tuple([span[:2] for span in self._get_line(y)])
            strip = _render_strip(spans, width, theme_name, has_color, y in surface_rows)
            self._strips[y] = strip
        return strip
