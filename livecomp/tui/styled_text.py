"""Lines of styled, clickable text, and functions that lay them out.

Widths are in terminal cells. Text is never parsed as markup.
"""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import zip_longest
from textwrap import wrap
from typing import NamedTuple

from rich.cells import cell_len, set_cell_size

from livecomp.tui.key_bindings import get_key_label
from livecomp.tui.ui_commands import AnyCommand

MIN_WRAP_WIDTH = 8


class TextSpan(NamedTuple):
    """A run of text in one style."""

    text: str
    style: str = "text"  # a key of `theme.get_styles`
    command: AnyCommand | None = None  # executed on a click


Line = list[TextSpan]


def mask_unprintable(text: str) -> str:
    """Replace control whitespace with a space, and any other unprintable character with `?`."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else " " if char.isspace() else "?" for char in text)


def truncate_text(text: str, width: int) -> str:
    """Return `text`, printable and at most `width` wide. An ellipsis marks a truncation."""
    text = mask_unprintable(text)
    if cell_len(text) <= width:
        return text
    return set_cell_size(text, width - 1) + "…" if width > 0 else ""


@lru_cache(maxsize=1024)
def measure_text(text: str) -> int:
    """Return the width of `text` as it is displayed."""
    return cell_len(mask_unprintable(text))


def measure_width(line: Iterable[TextSpan]) -> int:
    return sum([measure_text(span.text) for span in line])


def get_command_in_line(line: Line, x: int) -> AnyCommand | None:
    """Return the command of the span that covers cell `x`."""
    for span in line:
        x -= measure_text(span.text)
        if x < 0:
            return span.command
    return None


def fit_line(line: Line, width: int) -> Line:
    """Return `line` padded or truncated to exactly `width`."""
    fitted: Line = []
    for span in line:
        span_width = measure_text(span.text)
        if span_width > width:
            return [*fitted, span._replace(text=truncate_text(span.text, width))]
        fitted.append(span)
        width -= span_width
    return [*fitted, TextSpan(" " * width)]


def align_left_and_right(left: Line, right: Line, width: int) -> Line:
    """Return a line with `left` and `right` at its ends. If they overlap, `left` is truncated."""
    return fit_line(left, max(0, width - measure_width(right))) + right


def join_within_width(parts: Iterable[Line], width: int, separator: str = "  ") -> Line:
    """Join `parts`, stopping before the first one that would exceed `width`."""
    line: Line = []
    for part in parts:
        spans = [TextSpan(separator), *part] if line else part
        width -= measure_width(spans)
        if width < 0:
            break
        line += spans
    return line


def join_columns(left: Sequence[Line], left_width: int, right: Sequence[Line]) -> list[Line]:
    """Return two blocks of lines side by side."""
    return [
        fit_line(left_line or [], left_width) + (right_line or [])
        for left_line, right_line in zip_longest(left, right)
    ]


def wrap_text(text: str, width: int, style: str = "text", indent: str = "") -> list[Line]:
    """Word-wrap `text`. `indent` precedes every line but the first."""
    rows = wrap(
        mask_unprintable(text),
        max(MIN_WRAP_WIDTH, width),
        subsequent_indent=indent,
        break_on_hyphens=False,
    )
    return [[TextSpan(row, style)] for row in rows]


def build_heading(title: str, width: int) -> Line:
    """Return `title` followed by a horizontal rule."""
    return [TextSpan(f"{title} ", "strong"), TextSpan("─" * (width - cell_len(title) - 1), "faint")]


def build_gauge(fraction: float, width: int, style: str = "primary") -> Line:
    """Return a horizontal bar filled to `fraction`, which is clamped to the range 0 to 1."""
    filled_width = round(min(1.0, max(0.0, fraction)) * width)
    return [TextSpan("━" * filled_width, style), TextSpan("─" * (width - filled_width), "faint")]


def build_key_hint(command: AnyCommand, caption: str, is_active: bool = False) -> Line:
    """Return the key of `command` followed by `caption`. A click on either executes it."""
    return [
        TextSpan(get_key_label(command), "highlight", command),
        TextSpan(f" {caption}", "strong" if is_active else "dim", command),
    ]


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 bar" or "2 bars"."""
    return f"{count} {noun}{'' if count == 1 else 's'}"
