"""Checks on the spelling of roots that need a whole line, or the whole chart, to decide."""

import re
from collections.abc import Sequence

from livecomp.errors import UserError
from livecomp.theory.chart.line_classifier import split_label
from livecomp.theory.chart.lines import ChartLine, annotate_errors
from livecomp.theory.symbols import try_parse_chord

LOWERCASE_NOTICE = "The chart mixes capital and small roots: a small root is a minor chord."

_WORD_PATTERN = re.compile(r"(?<![^ |,(\[{:])(?!(?<=[(,])b\d)[A-Ga-g][^ |,:)\]}]*")
_SPACED_FLAT_PATTERN = re.compile(r"(?<![^ |(\[{:/])([A-G]) (b(?![b#])[^ |:]*)")
_UNQUALIFIED_PATTERN = re.compile(r"([a-g][b#]?)((?:6|7|9|11|13|add\d+)?(?:/[A-Ga-g][b#]?)?/*)")


def reject_spaced_flats(lines: Sequence[ChartLine]) -> None:
    """Raise UserError for `B b`, which is either B flat or two chords."""
    for line in lines:
        for root, remainder in _SPACED_FLAT_PATTERN.findall(split_label(line.text)[1]):
            if try_parse_chord(root + remainder):
                with annotate_errors(line):
                    raise UserError(
                        f"{root} {remainder} is unclear. Write {root}{remainder} with no space, "
                        "or Bm for B minor."
                    )


def apply_lowercase_minor(lines: Sequence[ChartLine]) -> list[ChartLine]:
    """If capital and small roots are mixed, as in `G e a D7`, make the small ones minor."""
    words = [
        (line, word)
        for line in lines
        for word in _WORD_PATTERN.findall(split_label(line.text)[1])
        if try_parse_chord(word.rstrip("/"))
    ]
    unqualified = [(line, word) for line, word in words if _UNQUALIFIED_PATTERN.fullmatch(word)]
    if not unqualified or not any(word[0].isupper() for _, word in words):
        return list(lines)
    if any(re.match(r"[A-Ga-g][b#]?m(?!a)", word) for _, word in words):
        line, word = unqualified[0]
        with annotate_errors(line):
            raise UserError(
                f"It is unclear whether {word} is major or minor. Write its root as a capital, "
                "with m for minor."
            )
    return [line._replace(text=_add_minor_signs(line.text)) for line in lines]


def _add_minor_signs(line: str) -> str:
    def add_minor_sign(word: re.Match[str]) -> str:
        chord = _UNQUALIFIED_PATTERN.fullmatch(word[0])
        return f"{chord[1]}m{chord[2]}" if chord else word[0]

    text = split_label(line)[1]
    return line[: len(line) - len(text)] + _WORD_PATTERN.sub(add_minor_sign, text)
