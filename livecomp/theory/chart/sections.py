"""Grouping the music lines of a chart into labeled sections, and parsing them in order."""

import re
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from livecomp.errors import UserError
from livecomp.theory.chart.bar_parser import BarParser
from livecomp.theory.chart.line_classifier import (
    get_section_names,
    is_prose,
    reject_ambiguous_line,
    split_label,
    split_repeat_count,
)
from livecomp.theory.chart.lines import ChartLine, annotate_errors
from livecomp.theory.chart.model import Bar
from livecomp.theory.chart.navigation import MARK_PATTERN, SEGNO_SIGN
from livecomp.timing.meter import Meter

_TITLE_HINT = 'If the line is a title, start it with "Title:".'
_MAX_HINTED_LINE_LENGTH = 200


class _Section(NamedTuple):
    label: str  # empty for the lines before the first label
    lines: list[ChartLine]  # without the label
    count_digits: str  # of a label such as [Chorus x2]

    @property
    def has_bars(self) -> bool:
        return any(MARK_PATTERN.sub("", line.text).strip("|: ") for line in self.lines)


def parse_sections(
    lines: Sequence[ChartLine], form: str, meter: Meter | None, has_independent_lines: bool
) -> tuple[list[Bar], Meter | None]:
    """Return the bars of `lines` in playing order, and the first meter if any is stated.

    `form` is the stated form, such as AABA. A label with no bars repeats the earlier section of
    that name. With `has_independent_lines`, a bar line does not affect how other lines are read.
    """
    has_bar_lines = any("|" in line.text for line in lines)
    if not has_independent_lines:
        lines = _bracket_section_letters(lines, has_bar_lines)
    sections = _split_sections(lines)
    parser = BarParser(meter)
    bars_by_name: dict[str, list[Bar]] = {}
    for section in sections:
        section_start = len(parser.bars)
        if section.label:
            parser.start_section(section.label)
            with annotate_errors(section.lines[0]):
                _parse_label(section, parser, bars_by_name)
        start_index, had_jumped = len(parser.bars), parser.jump_index is not None
        for line in section.lines:
            may_be_title = line is section.lines[0] and not section.label and len(lines) > 1
            with annotate_errors(line, _choose_error_hint(line.text, may_be_title)):
                parser.parse_line(
                    line.text, "|" in line.text if has_independent_lines else has_bar_lines
                )
        if section.has_bars:
            # If the section ends in a jump, the bars that the jump repeats are not part of it.
            bars = parser.bars[start_index : None if had_jumped else parser.jump_index]
            bars_by_name |= dict.fromkeys(get_section_names(section.label), bars)
        if section.count_digits:
            with annotate_errors(section.lines[0]):
                parser.repeat_bars_from(section_start, section.count_digits)
    if lines:
        with annotate_errors(lines[-1]):
            parser.check_complete()
    if not parser.has_repeats:
        _check_form(form, [section.label for section in sections])
    return parser.bars, parser.first_meter


def _bracket_section_letters(lines: Sequence[ChartLine], has_bar_lines: bool) -> list[ChartLine]:
    """Return `lines` with brackets around each single-letter line that is a label, not a chord.

    Raise UserError if the letters could be either.
    """
    separator = "|" if has_bar_lines else " "
    letter_indices = [
        index
        for index, (line, next_line) in enumerate(pairwise(lines))
        if re.fullmatch(r"[A-G](?:[1-4]|['’′]+)?", line.text)
        and (separator in next_line.text or next_line.text == SEGNO_SIGN)
    ]
    letters = "".join(lines[index].text[0] for index in letter_indices)
    starts_with_a_then_b = letters.startswith("AB") and letter_indices[0] == 0
    if "A" not in letters or not (has_bar_lines or starts_with_a_then_b):
        return list(lines)
    a_index = letter_indices[letters.index("A")]
    are_labels = has_bar_lines and ("B" in letters or lines[a_index + 1].text.startswith("|"))
    if not are_labels:
        with annotate_errors(lines[a_index]):
            raise UserError("A lone A is unclear. Write [A] for a section, or Amaj for the chord.")
    bracketed = list(lines)
    for index in letter_indices:
        bracketed[index] = lines[index]._replace(text=f"[{lines[index].text}]")
    return bracketed


def _split_sections(lines: Sequence[ChartLine]) -> list[_Section]:
    sections: list[_Section] = []
    for index, line in enumerate(lines):
        label, remainder = split_label(line.text)
        if index + 1 < len(lines):
            with annotate_errors(line, _TITLE_HINT if index == 0 and not label else ""):
                reject_ambiguous_line(line.text, lines[index + 1].text, is_first_line=index == 0)
        label, count_digits = split_repeat_count(label)
        if label and not count_digits and not split_repeat_count(remainder)[0]:  # [Chorus] x2
            remainder, count_digits = split_repeat_count(remainder)
        if label or not sections:
            sections.append(_Section(label, [], count_digits))
        sections[-1].lines.append(line._replace(text=remainder))
    return sections


def _parse_label(section: _Section, parser: BarParser, bars_by_name: dict[str, list[Bar]]) -> None:
    """Pass to `parser` the mark (such as Coda) or the earlier bars that the label stands for."""
    label = section.label
    if MARK_PATTERN.fullmatch(label):
        parser.parse_line(label, has_bar_lines=True)
    elif not section.has_bars:
        parser.add_written_bars(_find_earlier_bars(label, bars_by_name))


def _find_earlier_bars(label: str, bars_by_name: dict[str, list[Bar]]) -> list[Bar]:
    for name in get_section_names(label):
        if name in bars_by_name:
            return bars_by_name[name]
    if bars_by_name or len(label) == 1:
        raise UserError(
            f"Section {label} has no bars, and no earlier section has that name. "
            "Give it bars or remove it; a chord needs no brackets."
        )
    return []  # the label is a title, or an introduction with no chords


def _check_form(form: str, labels: Sequence[str]) -> None:
    """Reject a `form` such as AABA over one A and one B: the playing order would be ambiguous."""
    written_form = "".join(label[0] for label in labels if re.fullmatch(r"[A-F][1-4'’′]*", label))
    if set(written_form) == set(form) and len(written_form) < len(form):
        raise UserError(
            f"The form is {form}, but the sections are {written_form}. Write the labels in playing "
            "order: a label with no bars plays its section again."
        )


def _choose_error_hint(text: str, may_be_title: bool) -> str:
    """Return the hint to add to an error in the line `text`, if it may not be meant as chords."""
    if "|" in text or len(text) > _MAX_HINTED_LINE_LENGTH or MARK_PATTERN.fullmatch(text):
        return ""
    if may_be_title:
        return _TITLE_HINT
    return "Start a line of lyrics or remarks with #." if " " in text and is_prose(text) else ""
