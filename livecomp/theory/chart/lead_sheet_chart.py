"""Converting a MusicXML lead sheet to a chart, with its repeats and jumps expanded."""

from bisect import bisect_left, bisect_right
from typing import NamedTuple

from livecomp.errors import UserError
from livecomp.theory.chart.model import Bar, Chart, build_chart
from livecomp.theory.chart.musicxml import LeadSheet, WrittenBar
from livecomp.theory.chart.transposition import transpose_chart
from livecomp.theory.chart.written_form import build_playing_order
from livecomp.theory.chord import NO_CHORD_SYMBOL
from livecomp.timing.meter import DENOMINATORS, Meter
from livecomp.timing.tempo import MAX_BPM, MIN_BPM
from livecomp.timing.ticks import TICKS_PER_QUARTER

_CHORD_GRID_TICKS = TICKS_PER_QUARTER // 24  # divides thirty-second notes and triplets
_MIN_BAR_TICKS = TICKS_PER_QUARTER // 8


class _PlayedBar(NamedTuple):
    symbols_by_offset: dict[int, str]
    length: int
    meter: Meter
    label: str


def build_lead_sheet_chart(sheet: LeadSheet) -> Chart:
    """Return the chords of `sheet` in playing order. Raise UserError if it has none."""
    if not sheet.symbols_by_tick:
        raise UserError("The score has no chord symbols. Add some, or export it as MIDI.")
    change_ticks = sorted(sheet.symbols_by_tick)
    played_bars: list[_PlayedBar] = []
    symbol = NO_CHORD_SYMBOL
    for index, label in build_playing_order([bar.marks for bar in sheet.bars]):
        written_bar = sheet.bars[index]
        changes = {0: symbol} | _find_changes(sheet, change_ticks, written_bar)
        symbol = changes[max(changes)]
        length = max(round(written_bar.length / _MIN_BAR_TICKS), 1) * _MIN_BAR_TICKS
        _append_bar(played_bars, _PlayedBar(changes, length, written_bar.meter, label))
    chart = build_chart([_build_bar(bar) for bar in played_bars], sheet.bars[0].meter)
    bpm = sheet.bpm if sheet.bpm and MIN_BPM <= sheet.bpm <= MAX_BPM else None
    chart = chart._replace(title=sheet.title, key_name=sheet.key_name, bpm=bpm)
    return transpose_chart(chart, sheet.transposition)


def _find_changes(sheet: LeadSheet, change_ticks: list[int], bar: WrittenBar) -> dict[int, str]:
    first_index = bisect_left(change_ticks, bar.start) if bar.start else 0
    end_index = bisect_right(change_ticks, bar.start + bar.length - 1)
    changes = {}
    for tick in change_ticks[first_index:end_index]:
        offset = max(tick - bar.start, 0) // _CHORD_GRID_TICKS * _CHORD_GRID_TICKS
        changes[offset] = sheet.symbols_by_tick[tick]
    return changes


def _append_bar(bars: list[_PlayedBar], bar: _PlayedBar) -> None:
    """Append `bar`, or join it to the last if the two are the halves of one split bar."""
    if len(bars) < 2 or bars[-1].length + bar.length != bar.meter.bar_ticks:
        bars.append(bar)
        return
    first = bars.pop()
    later_changes = {first.length + offset: text for offset, text in bar.symbols_by_offset.items()}
    changes = first.symbols_by_offset | later_changes
    bars.append(_PlayedBar(changes, bar.meter.bar_ticks, bar.meter, first.label or bar.label))


def _build_bar(bar: _PlayedBar) -> Bar:
    changes: dict[int, str] = {}
    for offset, symbol in sorted(bar.symbols_by_offset.items()):
        if offset < bar.length and symbol != next(reversed(changes.values()), None):
            changes[offset] = symbol
    meter = _choose_meter(bar.length, bar.meter)
    return Bar.from_changes(changes, bar.length)._replace(meter=meter, label=bar.label)


def _choose_meter(length: int, written_meter: Meter) -> Meter:
    """Return a meter whose bar has `length` ticks: a pickup of one beat in 4/4 is in 1/4."""
    for denominator in DENOMINATORS:
        numerator, remainder = divmod(length, Meter(1, denominator).bar_ticks)
        if denominator >= written_meter.denominator and not remainder:
            return Meter.parse(f"{numerator}/{denominator}")
    return Meter.parse(str(written_meter))
