"""A parsed chord chart."""

import re
from collections.abc import Mapping, Sequence
from itertools import accumulate, groupby, pairwise
from math import gcd
from typing import NamedTuple

from livecomp.errors import UserError
from livecomp.theory.chord import NO_CHORD_SYMBOL, Chord, ChordSpan
from livecomp.theory.key import MODE_PATTERN, Key
from livecomp.theory.symbols import parse_chord
from livecomp.timing.meter import COMMON_TIME, Meter

MAX_BARS = 10_000
MAX_CHORDS_PER_BAR = 32
MAX_TITLE_LENGTH = 200

_KEY_NAME_PATTERN = re.compile(
    r"(?P<tonic>[A-Ga-g])(?P<accidental>[b#]|[- ]?(?i:flat|sharp))?"
    r"(?:(?P<minor> ?(?:m|(?i:min|minor))|-)| ?(?:M|(?i:maj|major))"
    rf"| ?(?P<mode>{MODE_PATTERN}))?(?![\w#])"
)


class Bar(NamedTuple):
    """One bar, divided into equal slots. A chord that lasts several slots is listed in each."""

    chords: tuple[Chord | None, ...]  # None is N.C.
    symbols: tuple[str, ...]  # of `chords`: the chart's note names, with standard suffixes
    is_simile: bool = False  # it was written as %
    meter: Meter | None = None  # None if the bar has the meter of the chart
    label: str = ""  # of the section that starts at this bar

    @classmethod
    def from_symbols(cls, symbols: Sequence[str]) -> "Bar":
        """Create a bar from the normalized symbol of each slot."""
        chords = (None if symbol == NO_CHORD_SYMBOL else parse_chord(symbol) for symbol in symbols)
        return cls(tuple(chords), tuple(symbols))

    @classmethod
    def from_changes(cls, symbols_by_offset: Mapping[int, str], length: int) -> "Bar":
        """Create a bar with the fewest slots. The offsets include 0 and are below `length`."""
        slot_length = gcd(length, *symbols_by_offset)
        symbols: list[str] = []
        for offset in range(0, length, slot_length):
            symbols.append(symbols_by_offset.get(offset) or symbols[-1])
        return cls.from_symbols(symbols)

    @property
    def text(self) -> str:
        """The symbols, with a slash for each slot that continues a chord."""
        return " ".join(
            symbol + " /" * (len(list(slots)) - 1) for symbol, slots in groupby(self.symbols)
        )


class Section(NamedTuple):
    """Consecutive bars of a chart. `label` is empty for the bars before the first label."""

    label: str
    first_bar: int  # an index into `Chart.bars`
    bar_count: int


class Chart(NamedTuple):
    """`bars` in playing order, with repeats expanded. `meter` and `bpm` are None if not stated.

    In the methods, the parameter `meter` applies to each bar that has no meter of its own.
    """

    bars: tuple[Bar, ...]
    meter: Meter | None = None
    bpm: float | None = None
    title: str = ""
    key_name: str = ""  # the stated key in the chart's spelling, such as Gb or F#m
    notices: tuple[str, ...] = ()  # for the user: the rules applied where the source is silent
    key_mode: str = ""  # of the stated key; see `Key.mode`

    @property
    def key(self) -> Key | None:
        """The stated key. It gives the key signature; the chords may still modulate."""
        return Key.parse(self.key_text) if self.key_name else None

    @property
    def key_text(self) -> str:
        """The stated key with its mode, such as F#m or D dorian."""
        if self.key_mode:
            return f"{self.key_name.removesuffix('m')} {self.key_mode}"
        return self.key_name

    @property
    def modal_key(self) -> Key | None:
        """The stated key if it is a mode. The chords cannot imply that, so it applies to all."""
        return self.key if self.key_mode else None

    @property
    def sections(self) -> tuple[Section, ...]:
        """The sections in playing order. They cover all bars; a repeated one is listed again."""
        starts = [index for index, bar in enumerate(self.bars) if bar.label or index == 0]
        return tuple(
            Section(self.bars[start].label, start, end - start)
            for start, end in pairwise([*starts, len(self.bars)])
        )

    @property
    def text(self) -> str:
        """The bars as one line of text that parses to the same chords and meter changes."""
        bar_texts = self.format_bars()
        if any(bar.meter for bar in self.bars) and not self.bars[0].meter:
            bar_texts[0] = f"{self.meter} {bar_texts[0]}"
        if len(bar_texts) == 1 and " " in bar_texts[0]:
            return f"| {bar_texts[0]} |"  # without a bar line, each chord would be a whole bar
        return " | ".join(bar_texts)

    def format_bars(self) -> list[str]:
        """Return the text of each bar, which starts with a time signature if the meter changes."""
        bar_texts = []
        for previous, bar in pairwise([None, *self.bars]):
            assert bar
            is_simile = bar.is_simile and previous and bar.chords == previous.chords
            text = "%" if is_simile else bar.text
            has_new_meter = bar.meter != (previous.meter if previous else None)
            bar_texts.append(f"{bar.meter or self.meter} {text}" if has_new_meter else text)
        return bar_texts

    def build_bar_starts(self, meter: Meter) -> list[int]:
        """Return the start tick of each bar, followed by the end tick of the last."""
        return [0, *accumulate((bar.meter or meter).bar_ticks for bar in self.bars)]

    def build_labels(self, meter: Meter) -> tuple[tuple[int, str], ...]:
        """Return the (start tick, label) of each labeled section of one pass."""
        starts = zip(self.build_bar_starts(meter), self.bars, strict=False)
        return tuple((start, bar.label) for start, bar in starts if bar.label)

    def build_meter_changes(self, meter: Meter) -> list[tuple[int, Meter]]:
        """Return the (tick, meter) changes of one pass. The first is at tick 0."""
        changes: list[tuple[int, Meter]] = []
        for start, bar in zip(self.build_bar_starts(meter), self.bars, strict=False):
            if not changes or changes[-1][1] != (bar.meter or meter):
                changes.append((start, bar.meter or meter))
        return changes

    def build_spans(self, meter: Meter) -> list[ChordSpan]:
        """Return contiguous spans for one pass from tick 0. Every bar starts a new span."""
        return [span for span, _ in self.build_spelled_spans(meter)]

    def build_spelled_spans(self, meter: Meter) -> list[tuple[ChordSpan, str]]:
        """Return each span of `build_spans` with its symbol in the chart's spelling."""
        spans = []
        start = 0
        for bar in self.bars:
            bar_start, bar_ticks, elapsed_slots = start, (bar.meter or meter).bar_ticks, 0
            for chord, slots in groupby(bar.chords):
                symbol = bar.symbols[elapsed_slots]
                elapsed_slots += len(list(slots))
                end = bar_start + bar_ticks * elapsed_slots // len(bar.chords)
                if end > start:
                    spans.append((ChordSpan(start, end - start, chord), symbol))
                start = end
        return spans


def build_chart(bars: Sequence[Bar], meter: Meter | None = None) -> Chart:
    """Create a chart in `meter`, by default that of the first bar. Raise UserError if it is empty.

    Only the bars in another meter keep their own.
    """
    if not bars:
        raise UserError("The chart has no chords. Write some, like: Dm7 G7 | Cmaj7 | % | A7b9")
    if any(bar.meter for bar in bars):
        meter = meter or bars[0].meter or COMMON_TIME
    return Chart(
        tuple(bar._replace(meter=None) if bar.meter == meter else bar for bar in bars), meter
    )


def normalize_title(text: str) -> str:
    """Return `text` as one line of at most MAX_TITLE_LENGTH printable characters."""
    words = text[: 2 * MAX_TITLE_LENGTH].split()
    return "".join(filter(str.isprintable, " ".join(words)))[:MAX_TITLE_LENGTH]


def normalize_key_name(text: str) -> str:
    """Return the key at the start of `text` as a chord symbol, such as Ebm; or an empty string."""
    if not (key := _KEY_NAME_PATTERN.match(text.strip())):
        return ""
    accidental = (key["accidental"] or "").lower().lstrip("- ")
    accidental = {"flat": "b", "sharp": "#"}.get(accidental, accidental)
    is_minor = key["minor"] or (key["mode"] and Key.from_mode(0, key["mode"]).is_minor)
    return key["tonic"].upper() + accidental + ("m" if is_minor else "")


def parse_key_mode(text: str) -> str:
    """Return the `Key.mode` of the key at the start of `text`."""
    key = _KEY_NAME_PATTERN.match(text.strip())
    return Key.from_mode(0, key["mode"]).mode if key and key["mode"] else ""
