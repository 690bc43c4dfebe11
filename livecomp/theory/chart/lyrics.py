"""Removing the lines of a chord sheet that are not played: lyrics, tablature and fingerings."""

import re
from collections.abc import Sequence
from itertools import pairwise

from livecomp.errors import UserError
from livecomp.theory.chart.line_classifier import (
    has_chord_token,
    is_prose,
    is_section_name,
    split_label,
)
from livecomp.theory.chart.lines import ChartLine, annotate_errors
from livecomp.theory.chart.navigation import MARK_PATTERN
from livecomp.theory.symbols import try_parse_chord

_TABLATURE_PATTERN = re.compile(r"(?:[A-Ga-g][b#]? ?)?[|:]?(?=.*---)[-\d|hpbrxsv/\\~()^*.:<> ]{8,}")
_FINGERING_PATTERN = re.compile(
    r"(?:[A-G][^ ]{0,10}[ :=-]{1,3}[(\[]?[xX\d](?:[- ]?[xX\d]){5}[)\],]? ?)+"
)
_TUNING_HEADING_PATTERN = re.compile(r"(?i)[^|]{0,40}\b(?:tuning|tuned?(?: to)?)\b[^|]{0,30}")
_STRING_NOTES_PATTERN = re.compile(r"(?:[A-Ga-g][b#]?[-, ]{0,3}){4,7}")
_STANDARD_TUNINGS = ("EADGBE", "EBABDBGBBBEB", "DADGBE", "DADGAD")
_OTHER_TUNINGS = (
    "DGCFAD",
    "DGDGBD",
    "DADF#AD",
    "EBEG#BE",
    "CGCFAD",
    "D#G#C#F#A#D#",
    "GCEA",
    "EADG",
)
# Words that change what is played, and would be lost if their line were taken for lyrics.
_INSTRUCTION_PATTERN = re.compile(
    r"(?i)\W*(?:repeat\b(?! (?:and|to|till?|until) fade)(?: \w+){0,4}|(?:play )?twice|key change.*"
    r"|modulat\w+.*|same as .*|(?:play )?\w+ times)\W*"
)


def remove_guitar_lines(lines: Sequence[ChartLine]) -> list[ChartLine]:
    """Return `lines` without tablature, fingerings and the notes of a tuning."""
    kept_lines: list[ChartLine] = []
    previous_text = ""
    for index, line in enumerate(lines):
        is_tuning = _is_tuning(line, previous_text, is_last=index + 1 == len(lines))
        is_diagram = _TABLATURE_PATTERN.fullmatch(line.text) or _FINGERING_PATTERN.fullmatch(
            line.text
        )
        if not is_tuning and not is_diagram:
            kept_lines.append(line)
        previous_text = line.text
    return kept_lines


def has_lyrics(music_lines: Sequence[ChartLine]) -> bool:
    """Return whether a line of several words lies directly below a line of chords."""
    return any(
        _is_below_chords(line, previous)
        and not is_section_name(split_label(line.text)[0])
        and " " in line.text
        and _is_lyrics(line.text, is_below_chords=True)
        for previous, line in pairwise(music_lines)
    )


def remove_lyrics(music_lines: Sequence[ChartLine]) -> list[ChartLine]:
    """Return the lines of a chord sheet that have chords, labels or marks."""
    kept_lines = []
    for previous, line in zip([None, *music_lines], music_lines, strict=False):
        label, remainder = split_label(line.text)
        if is_section_name(label) and line.text.startswith((f"[{label}]", f"{label}:")):
            has_only_lyrics = remainder and _is_lyrics(remainder, is_below_chords=False)
            kept_lines.append(line._replace(text=f"[{label}]") if has_only_lyrics else line)
        elif not _is_lyrics(line.text, _is_below_chords(line, previous)):
            kept_lines.append(line)
        elif _INSTRUCTION_PATTERN.fullmatch(line.text):
            with annotate_errors(line):
                raise UserError(
                    f"{line.text[:40]!r} cannot be followed. Write the chords, a label such as "
                    "[Chorus], or x2 after a line; or start the line with #."
                )
    return kept_lines


def _is_tuning(line: ChartLine, previous_text: str, is_last: bool) -> bool:
    if is_last or not _STRING_NOTES_PATTERN.fullmatch(line.text):
        return False
    notes = re.sub(r"[-, ]", "", line.text).upper()
    has_heading = _TUNING_HEADING_PATTERN.fullmatch(previous_text)
    if notes in _STANDARD_TUNINGS or (has_heading and notes in _OTHER_TUNINGS):
        if has_heading:
            return True
    elif not (has_heading and len(line.text.split()) == 6 and "tuning" in previous_text.lower()):
        return False
    with annotate_errors(line):
        raise UserError(
            f"{line.text} may be a tuning. Start it with Tuning:, or put | between the bars."
        )


def _is_below_chords(line: ChartLine, previous: ChartLine | None) -> bool:
    if previous is None or line.number - previous.number > 2 or is_prose(previous.text):
        return False
    return any(map(try_parse_chord, re.split(r"[ |]", split_label(previous.text)[1])))


def _is_lyrics(text: str, is_below_chords: bool) -> bool:
    label, remainder = split_label(text)
    if MARK_PATTERN.fullmatch(text) or re.fullmatch(r"\W*(?:[xX×] ?\d+|\d+ ?[xX×])\W*", remainder):
        return False
    if label and (not remainder or has_chord_token(remainder) or "|" in remainder):
        return not text.startswith("[") and bool(remainder) and is_prose(remainder)
    has_word = bool(re.search(r"[^\W\d_]{2}", text))
    if is_prose(text):
        return has_word
    return is_below_chords and has_word and " " in text and not has_chord_token(text)
