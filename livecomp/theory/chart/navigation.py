"""Expanding D.C., D.S., Fine and the coda. By convention, the second pass skips repeats."""

import re

from livecomp.errors import UserError
from livecomp.theory.chart.model import Bar

SEGNO_SIGN = "𝄋"
MARK_PATTERN = re.compile(
    r"""(?ix: [(\[<]? (?:
        (?<![\w/]) (?P<jump>
            (?: D\.\ ?[CS]\.? | D[CS](?=\ al\b) | da\ capo | dal\ segno )
            (?: \ ?al\ (?P<destination> fine | coda(?:\ ?𝄌)? | 𝄌 | 2nd\ end(?:ing|\.)? ) )? )
      | (?<!\w) (?P<to_coda> (?:𝄌\ ?)? (?:to|al)\ (?:coda(?:\ ?𝄌)?|𝄌) )
      | (?<!\w) (?P<coda> (?:𝄌\ ?)? coda (?:\ ?𝄌)? )
      | (?<!\w) (?P<fine> fine\.? )
      | (?P<segno> 𝄋 | (?<!\w)segno )
      | (?P<coda_sign> 𝄌 )
    ) (?:(?<=[𝄋𝄌])|(?!\w)) [)\]>]? )"""
)

_SEGNO, _FINE, _TO_CODA = "Segno", "Fine", "To Coda"


class NavigationExpander:
    """Computes which bars a jump repeats. Its methods raise UserError for inconsistent marks.

    Pass it each written bar once, and each mark (a match of MARK_PATTERN) at its bar line.
    """

    def __init__(self) -> None:
        self._bars: list[Bar] = []
        self._mark_indices: dict[str, int] = {}  # mark name -> number of bars before it
        self._has_jumped = False
        self._expects_coda = False
        self._has_ended = False

    def add_bars(self, bars: list[Bar]) -> None:
        if bars and self._has_ended:
            raise UserError("These bars are never reached. For a coda, write D.C. or D.S. al Coda.")
        if bars:
            self._check_coda_is_marked()
        self._bars += bars

    def remove_last_bars(self, bar_count: int) -> None:
        """Remove the bars of an ending that has turned out not to be the last."""
        del self._bars[max(len(self._bars) - bar_count, 0) :]

    def is_bar_start_mark(self, mark: re.Match[str]) -> bool:
        """Return True if `mark` is written before its bar, and False if after it."""
        return bool(mark["segno"] or self._is_coda_start(mark))

    def apply_mark(self, mark: re.Match[str]) -> list[Bar]:
        """Record `mark`. Return the bars to repeat if it is a jump, or else an empty list."""
        if self._is_coda_start(mark):
            self._expects_coda = False
            return []
        if self._has_jumped:
            raise UserError("A chart can go back only once. Write the rest out in playing order.")
        if mark["jump"]:
            return self._expand_jump(mark["jump"], (mark["destination"] or "").lower())
        name = _SEGNO if mark["segno"] else _FINE if mark["fine"] else _TO_CODA
        if self._mark_indices.setdefault(name, len(self._bars)) != len(self._bars):
            raise UserError(f"This is a second {name}. Write the bars out in playing order.")
        return []

    def check_complete(self) -> None:
        """At the end of the chart, raise UserError if a mark is missing or unused."""
        self._check_coda_is_marked()
        if self._has_jumped:
            return
        for name, bar_index in self._mark_indices.items():
            is_final_fine = name == _FINE and bar_index == len(self._bars)
            if not is_final_fine:
                raise UserError(f"No jump leads to {name}. Add D.C. or D.S., or remove it.")

    def _is_coda_start(self, mark: re.Match[str]) -> bool:
        """A bare coda sign means To Coda before the jump, and Coda after it."""
        return bool(mark["coda"] or (mark["coda_sign"] and self._has_jumped))

    def _check_coda_is_marked(self) -> None:
        if self._expects_coda:
            raise UserError("The coda is not marked. Write Coda before its first bar.")

    def _expand_jump(self, jump_text: str, destination: str) -> list[Bar]:
        start_mark = _SEGNO if re.match(r"(?i)D\.? ?S|dal", jump_text) else None
        end_mark = self._choose_end_mark(jump_text, destination)
        for name in (start_mark, end_mark):
            if name and name not in self._mark_indices:
                raise UserError(
                    f"{jump_text} has no {name} before it. Write {name} at its bar line."
                )
        start_index = self._mark_indices[start_mark] if start_mark else 0
        end_index = self._mark_indices[end_mark] if end_mark else None
        bars = self._bars[start_index:end_index]
        if not bars:
            raise UserError(f"{jump_text} has no bars to go back to. Check the order of the marks.")
        self._has_jumped = True
        self._expects_coda = end_mark == _TO_CODA
        self._has_ended = not self._expects_coda
        return bars

    def _choose_end_mark(self, jump_text: str, destination: str) -> str | None:
        """Return the mark that ends the second pass, or None if the pass runs to the jump."""
        if destination:
            return _FINE if destination.startswith(("fine", "2nd")) else _TO_CODA
        candidates = [name for name in (_FINE, _TO_CODA) if name in self._mark_indices]
        if len(candidates) > 1:
            raise UserError(f"{jump_text} is unclear. Add al Fine or al Coda.")
        return candidates[0] if candidates else None
