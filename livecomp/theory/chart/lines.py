"""Splitting chart text into numbered, normalized lines."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import dedent
from typing import NamedTuple

from livecomp.errors import UserError
from livecomp.theory.chart.line_classifier import is_prose, split_label
from livecomp.theory.chart.navigation import MARK_PATTERN, SEGNO_SIGN
from livecomp.theory.symbols import normalize_music_signs

_BAR_SIGN_TRANSLATION = str.maketrans(
    {"𝄆": "|:", "𝄇": ":|", "𝄎": "%", "𝄏": "%%", "§": SEGNO_SIGN, "⊕": "𝄌"}
    | dict.fromkeys("│┃¦∣𝄀", "|")
    | dict.fromkeys("‖║𝄁𝄂", "||")
)
# A comment, a horizontal rule or a blank line.
_IGNORED_LINE_PATTERN = re.compile(r"(?:#|//(?! ?/)).*|[-=_*~` ]*")
_TRAILING_COMMENT_PATTERN = re.compile(r" (?:#|//) ([^|]{1,200})$")
_REDUNDANT_CODA_SIGN_PATTERN = re.compile(r"(?i)^𝄌 ?(?=\[?coda)")
# A mark with this much indentation is probably aligned with one bar of an adjacent line.
_ALIGNMENT_INDENTS = (" " * 5, "\t")


class ChartLine(NamedTuple):
    """A line of a chart. `number` counts from 1; `text` has normalized signs and single spaces."""

    number: int
    text: str


def iter_normalized_lines(chart_text: str) -> Iterator[ChartLine]:
    """Yield the lines that have content. A segno next to a label is yielded as its own line."""
    for number, raw_text in enumerate(dedent(chart_text).splitlines(), 1):
        indented_text = normalize_music_signs(raw_text).translate(_BAR_SIGN_TRANSLATION)
        text = " ".join(indented_text.split())
        if _IGNORED_LINE_PATTERN.fullmatch(text):
            continue
        if (comment := _TRAILING_COMMENT_PATTERN.search(text)) and is_prose(comment[1]):
            text = text[: comment.start()]
        if indented_text.startswith(_ALIGNMENT_INDENTS):
            _reject_aligned_mark(ChartLine(number, text))
        if (labeled_text := _remove_segno_at_label(text)) is not None:
            yield ChartLine(number, SEGNO_SIGN)
            yield ChartLine(number, labeled_text)
        else:
            yield ChartLine(number, _REDUNDANT_CODA_SIGN_PATTERN.sub("", text))


@contextmanager
def annotate_errors(line: ChartLine, hint: str = "") -> Iterator[None]:
    """Add the number of `line`, and `hint` if given, to a UserError raised in the block."""
    try:
        yield
    except UserError as error:
        message = f"Line {line.number}: {error}"
        raise UserError(f"{message}\n{hint}" if hint else message) from None


def _reject_aligned_mark(line: ChartLine) -> None:
    """Raise UserError if the indented `line` is a mark that could belong to any bar."""
    mark = MARK_PATTERN.fullmatch(line.text)
    if mark and not (mark["jump"] or mark["coda"]):
        with annotate_errors(line):
            raise UserError(f"It is unclear which bar has {line.text}. Write it in that bar.")


def _remove_segno_at_label(text: str) -> str | None:
    """If `text` starts with a label and a segno, in either order, return it without the segno."""
    if SEGNO_SIGN in text[1:] and split_label(text)[1].startswith(SEGNO_SIGN):
        text = SEGNO_SIGN + text.replace(SEGNO_SIGN, "", 1)
    if text.startswith(SEGNO_SIGN) and split_label(remainder := text[1:].strip())[0]:
        return remainder
    return None
