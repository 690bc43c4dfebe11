"""Parsing the music of one iReal Pro song. Its bars are rows of cells; a space is an empty cell."""

import re
from dataclasses import dataclass, field
from itertools import accumulate, cycle, islice, pairwise

from livecomp.errors import UserError
from livecomp.theory.chart.model import MAX_CHORDS_PER_BAR, Bar, Chart, build_chart
from livecomp.theory.chart.written_form import BarMarks, build_playing_order
from livecomp.theory.chord import NO_CHORD_SYMBOL
from livecomp.theory.symbols import normalize_symbol
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

MAX_MUSIC_CHARACTERS = 20_000
_CODA_NOTICE = "The coda is left out: no D.C. or D.S. leads to it, so it ends only the last chorus."

_TOKEN_PATTERN = re.compile(
    r"""
      < (?:\*\d\d)? (?P<comment>[^<>]*) >
    | (?P<ignored> \([^()]*\) | [,YUf] )  # an alternate chord, spacing, END, a fermata
    | \* (?P<label>\w)
    | T (?P<meter>\d\d)
    | N (?P<ending>\d)
    | (?P<chord> [A-GW][b#]? (?: sus|alt|add|[-+^\dhob#] | \*[^*|,\ ]{2,}\* )* (?:/[A-G][b#]?)? )
    | (?P<bar_line> [|\[\]{}Z] )
    | (?P<sign> . )
    """,
    re.VERBOSE | re.DOTALL,
)
_JUMP_PATTERN = re.compile(r"(?i)D\.(?P<origin>[CS])\.(?: al (?:(?P<ending>\d)|coda|fine).*)?")
_PLAY_COUNT_PATTERN = re.compile(r"(?i)(?:repeat )?\(?(?:(\d{1,4}) ?xs?|x(\d{1,4}))\)?")
_LABELS = {"i": "Intro", "v": "Verse", "V": "Verse"}
_HOLD_SIGN, _NO_CHORD_SIGN = "p", "n"


@dataclass
class _CellChord:
    text: str
    is_small: bool  # a small chord lasts one beat
    cell_count: int = 1


@dataclass
class _CellBar:
    marks: BarMarks = field(default_factory=BarMarks)
    chords: list[_CellChord] = field(default_factory=list)
    meter: Meter = COMMON_TIME
    simile_distance: int = 0  # the bar is a copy of the one this many bars earlier
    has_coda_sign: bool = False
    is_section_end: bool = False  # it has a double, final or repeat bar line


def parse_ireal_music(music: str) -> Chart:
    """Return the chart of unscrambled `music`, without title, key or tempo. Raise UserError."""
    if len(music) > MAX_MUSIC_CHARACTERS:
        raise UserError(f"An iReal Pro song has at most {MAX_MUSIC_CHARACTERS:,} characters.")
    cell_bars = _CellParser().parse_music(music)
    _move_jumps_to_section_ends(cell_bars)
    played_count = _assign_coda_signs(cell_bars)
    notices = (_CODA_NOTICE,) if played_count < len(cell_bars) else ()
    bars = _build_bars(cell_bars[:played_count])
    order = build_playing_order([bar.marks for bar in cell_bars[:played_count]])
    chart = build_chart([bars[index]._replace(label=label) for index, label in order])
    return chart._replace(notices=notices)


class _CellParser:
    """Groups tokens into bars. Empty cells between bars are layout, not music."""

    def __init__(self) -> None:
        self._bars: list[_CellBar] = []
        self._bar = _CellBar()
        self._is_small = False
        self._is_in_two_bar_simile = False  # the open bar is the empty second bar of `r`

    def parse_music(self, music: str) -> list[_CellBar]:
        for token in _TOKEN_PATTERN.finditer(music):
            if token["comment"]:
                self._parse_comment(token["comment"].strip())
            elif label := token["label"]:
                self._bar.marks.label = _LABELS.get(label, label)
            elif digits := token["meter"]:
                self._bar.meter = Meter.parse("12/8" if digits == "12" else "/".join(digits))
            elif token["ending"] and token["ending"] != "0":
                self._bar.marks.ending_numbers.add(int(token["ending"]))
            elif token["chord"]:
                self._bar.chords.append(_CellChord(token["chord"], self._is_small))
            elif token["bar_line"]:
                self._parse_bar_line(token["bar_line"])
            elif token["sign"]:
                self._parse_sign(token["sign"])
        self._parse_bar_line("Z")
        return self._bars

    def _parse_sign(self, sign: str) -> None:
        bar = self._bar
        if sign == " ":
            if bar.chords:
                bar.chords[-1].cell_count += 1
        elif sign in (_HOLD_SIGN, _NO_CHORD_SIGN):
            bar.chords.append(_CellChord(sign, is_small=sign == _HOLD_SIGN or self._is_small))
        elif sign in "xr":
            bar.simile_distance = 1 if sign == "x" else 2
        elif sign in "sl":
            self._is_small = sign == "s"
        elif sign == "S":
            bar.marks.is_segno = True
        elif sign == "Q":
            bar.has_coda_sign = True
        else:
            raise UserError(
                f"Bar {len(self._bars) + 1} has {sign!r}, which is not an iReal Pro symbol. "
                "Export the song again."
            )

    def _parse_comment(self, text: str) -> None:
        marks = self._bar.marks
        if jump := _JUMP_PATTERN.fullmatch(text):
            marks.is_dal_segno = jump["origin"].upper() == "S"
            marks.is_da_capo = not marks.is_dal_segno
            marks.jump_ending_number = int(jump["ending"]) if jump["ending"] else None
        elif count := _PLAY_COUNT_PATTERN.fullmatch(text):
            marks.play_count = int(count[1] or count[2])
        elif re.match(r"(?i)fine\b", text):
            marks.is_fine = True

    def _parse_bar_line(self, sign: str) -> None:
        bar = self._bar
        if bar.chords or bar.simile_distance:
            self._is_in_two_bar_simile = bar.simile_distance == 2 and not self._is_in_two_bar_simile
            self._bars.append(bar)
            self._bar = _CellBar(meter=bar.meter, simile_distance=2 * self._is_in_two_bar_simile)
        if sign != "|" and self._bars:
            self._bars[-1].is_section_end = True
        if sign == "}" and self._bars:
            self._bars[-1].marks.is_repeat_end = True
            self._move_play_count()
        elif sign == "{":
            self._bar.marks.is_repeat_start = True

    def _move_play_count(self) -> None:
        """Move a count such as `3x`, which may be in any bar of a repeat, to its last bar."""
        for bar in reversed(self._bars):
            if bar.marks.is_repeat_end and bar is not self._bars[-1]:
                return
            if bar.marks.play_count or bar.marks.is_repeat_start:
                self._bars[-1].marks.play_count = bar.marks.play_count
                return


def _move_jumps_to_section_ends(bars: list[_CellBar]) -> None:
    """The text of a jump is wider than a bar, so it often starts in the bar before its own."""
    for bar, next_bar in pairwise(bars):
        marks, next_marks = bar.marks, next_bar.marks
        is_early = not bar.is_section_end and next_bar.is_section_end
        starts_passage = next_bar.has_coda_sign or next_marks.ending_numbers or next_marks.label
        if (marks.is_da_capo or marks.is_dal_segno) and is_early and not starts_passage:
            next_marks.is_da_capo, next_marks.is_dal_segno = marks.is_da_capo, marks.is_dal_segno
            next_marks.jump_ending_number = marks.jump_ending_number
            marks.is_da_capo = marks.is_dal_segno = False


def _assign_coda_signs(bars: list[_CellBar]) -> int:
    """Make the last coda sign the coda, and the others To Coda. Return how many bars to play."""
    indices = [index for index, bar in enumerate(bars) if bar.has_coda_sign]
    if len(indices) < 2:
        return len(bars)
    *to_coda_indices, coda_index = indices
    for index in to_coda_indices:
        bars[index].marks.is_to_coda = True
    coda_marks = bars[coda_index].marks
    coda_marks.is_coda_start, coda_marks.label = True, coda_marks.label or "Coda"
    jumps = [bar.marks for bar in bars if bar.marks.is_da_capo or bar.marks.is_dal_segno]
    return len(bars) if jumps else coda_index


def _build_bars(cell_bars: list[_CellBar]) -> list[Bar]:
    bars: list[Bar] = []
    first_ending_index = 0
    for index, cell_bar in enumerate(cell_bars):
        ending_numbers = cell_bar.marks.ending_numbers
        if 1 in ending_numbers:
            first_ending_index = index
        preceding_count = first_ending_index if ending_numbers and first_ending_index else index
        if cell_bar.chords:
            previous_symbol = bars[preceding_count - 1].symbols[-1] if bars else NO_CHORD_SYMBOL
            bar = _build_bar(cell_bar, previous_symbol)
        elif cell_bar.simile_distance <= preceding_count:
            bar = bars[preceding_count - cell_bar.simile_distance]
        else:
            raise UserError(f"Bar {index + 1} repeats a bar, but has none before it.")
        bars.append(bar._replace(meter=cell_bar.meter, is_simile=cell_bar.simile_distance == 1))
    return bars


def _build_bar(cell_bar: _CellBar, symbol: str) -> Bar:
    """`symbol` is that of the preceding chord."""
    if len(cell_bar.chords) > MAX_CHORDS_PER_BAR:
        raise UserError(f"A bar holds at most {MAX_CHORDS_PER_BAR} chords. Add bar lines.")
    *offsets, length = _compute_offsets(cell_bar.chords, cell_bar.meter)
    symbols_by_offset: dict[int, str] = {}
    for offset, chord in zip(offsets, cell_bar.chords, strict=True):
        previous_symbol, symbol = symbol, _resolve_symbol(chord.text, symbol)
        if offset == 0 or symbol != previous_symbol:
            symbols_by_offset[offset] = symbol
    return Bar.from_changes(symbols_by_offset, length)


def _resolve_symbol(text: str, previous_symbol: str) -> str:
    if text == _NO_CHORD_SIGN:
        return NO_CHORD_SYMBOL
    if text in (_HOLD_SIGN, "W"):
        return previous_symbol
    if text.startswith("W"):  # the previous chord over another bass
        bass = text.rpartition("/")[2]
        if previous_symbol == NO_CHORD_SYMBOL:
            return normalize_symbol(f"{bass}5")
        return normalize_symbol(f"{re.sub('/[A-G][b#]?$', '', previous_symbol)}/{bass}")
    return normalize_symbol(text.replace("*", ""))


def _compute_offsets(chords: list[_CellChord], meter: Meter) -> list[int]:
    """Return the start of each chord and the end of the bar, in equal units.

    The cells are stretched over the bar, and each chord moves to the nearest beat. If there are
    too few cells to divide the beats, the missing beats go to the normal-size chords in turn.
    """
    beat_count = meter.bar_ticks // min(meter.beat_ticks, TICKS_PER_QUARTER)
    if meter.is_compound:
        beat_count = meter.beats_per_bar
    lengths = [chord.cell_count for chord in chords]
    missing_count = beat_count - sum(lengths)
    large_indices = [index for index, chord in enumerate(chords) if not chord.is_small]
    has_mixed_sizes = 0 < len(large_indices) < len(chords)
    if missing_count > 0 and (has_mixed_sizes or beat_count % sum(lengths)):
        for index in islice(cycle(large_indices or range(len(chords))), missing_count):
            lengths[index] += 1
    cell_offsets = [0, *accumulate(lengths)]
    beat_offsets = [int(offset * beat_count / cell_offsets[-1] + 0.5) for offset in cell_offsets]
    if len(set(beat_offsets)) == len(beat_offsets):
        return beat_offsets
    return list(range(beat_count + 1)) if len(chords) == beat_count else cell_offsets
