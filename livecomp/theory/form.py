"""Divides a sequence of bars into sections, by their labels or by their returning chords."""

import re
from collections.abc import Hashable, Mapping, Sequence
from itertools import pairwise
from string import ascii_uppercase
from typing import NamedTuple

from livecomp.theory.spans import SpanT, get_span_at
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import round_up_to_multiple

PHRASE_BARS = 4
SECTION_BARS = 8
BLUES_BARS = 12
NO_ROOT = 12

# The form over a chord loop: statement, repetition, departure and return twice, then a new theme.
LOOP_ROLES = "AABAAABACCBA"
LOOP_SECTIONS_PER_CHORUS = 4
_FIRST_DEPARTURE_INDEX = LOOP_ROLES.index("B")

_MIN_TRANSPOSED_ROOT_COUNT = 3  # an opening with fewer distinct roots matches only in its own key
_MAX_LABEL_KEYS = 512
_LABEL_SUFFIX_PATTERN = re.compile(r"[\s\d'′:.]+$")


class BarChords(NamedTuple):
    """The triads in the two halves of a bar. `shape` does not change under transposition."""

    root: int  # of the first half, or NO_ROOT
    shape: tuple[int, ...]


class FormSection(NamedTuple):
    """Consecutive bars. A tune returns only between sections with equal `theme`."""

    label: str
    first_bar: int
    bar_count: int
    theme: str = ""  # empty if the chords alone identify the section
    loop_index: int = 0  # how many sections of the same chord loop precede it

    @property
    def end_bar(self) -> int:
        return self.first_bar + self.bar_count


def sample_bar_chords(spans: Sequence[SpanT], meter: Meter, start_tick: int) -> BarChords:
    """Return the chords of the bar at `start_tick`, ignoring extensions and inversions."""
    first_tick = start_tick + meter.beat_ticks // 2
    first = get_span_at(spans, first_tick).chord
    second = get_span_at(spans, first_tick + meter.beats_per_bar // 2 * meter.beat_ticks).chord
    chords = [chord for chord in (first, second) if chord]
    if not chords:
        return BarChords(NO_ROOT, ())
    first, second = chords[0], chords[-1]
    interval = (second.root - first.root) % 12
    is_first_minor, is_second_minor = int(first.third == 3), int(second.third == 3)
    return BarChords(first.root, (meter.bar_ticks, is_first_minor, interval, is_second_minor))


def find_period(bars: Sequence[Hashable]) -> int:
    """Return the shortest period that `bars` complete at least twice, or else their count."""
    codes: dict[Hashable, str] = {}
    text = "".join(codes.setdefault(bar, chr(len(codes))) for bar in bars)  # compares quickly
    for period in range(1, len(bars) // 2 + 1):
        if text.startswith(text[period:]):
            return period
    return len(bars)


def build_loop_section(loop_index: int, first_bar: int, bar_count: int) -> FormSection:
    """Return section `loop_index` of the form over a chord loop.

    Each cycle of LOOP_ROLES has new themes, except that the first A returns in every second one.
    """
    cycle, role_index = divmod(loop_index, len(LOOP_ROLES))
    role = LOOP_ROLES[role_index]
    theme = "" if role == "A" and cycle % 2 == 0 else f"{role}{cycle}"
    return FormSection(role, first_bar, bar_count, theme, loop_index)


class SectionFinder:
    """Finds consecutive sections from bar 0, and labels those with equal openings alike.

    With `has_look_ahead`, chords count as a loop only if there is time to depart and to return.
    """

    def __init__(self, has_look_ahead: bool = False) -> None:
        self._has_look_ahead = has_look_ahead
        self.next_bar = 0
        self._previous = FormSection("", 0, 0)
        self._loop_label = ""  # of the section that began the current chord loop
        self._labels: dict[Hashable, str] = {}

    def __copy__(self) -> "SectionFinder":
        finder = SectionFinder()
        vars(finder).update(vars(self), _labels=self._labels.copy())
        return finder

    def find_next_section(self, bars: Mapping[int, BarChords]) -> FormSection:
        """Return the section at `next_bar`, and advance. `bars` may lack any index."""
        section = self._continue_loop(bars) or self._start_section(bars)
        self._previous, self.next_bar = section, section.end_bar
        return section

    def _continue_loop(self, bars: Mapping[int, BarChords]) -> FormSection | None:
        """Return a loop section if the chords at `next_bar` begin at least their third pass."""
        start = self.next_bar
        for period in (PHRASE_BARS, SECTION_BARS):
            needs_return = self._has_look_ahead and not self._previous.loop_index
            indices = range(start - period, start + (2 * period if needs_return else PHRASE_BARS))
            if self._previous.bar_count < period:
                break
            if all(index in bars and bars[index] == bars.get(index - period) for index in indices):
                loop_index = max(self._previous.loop_index + 1, _FIRST_DEPARTURE_INDEX)
                section = build_loop_section(loop_index, start, period)
                if section.label == "A":
                    return section._replace(label=self._loop_label)
                return section._replace(label=self._assign_label((self._loop_label, section.label)))
        return None

    def _start_section(self, bars: Mapping[int, BarChords]) -> FormSection:
        """Return SECTION_BARS bars, or fewer if another section's opening returns within them."""
        start = self.next_bar
        label = self._loop_label = self._assign_label(_get_opening_key(bars, start))
        for bar_count in range(2, SECTION_BARS, 2):
            if self._labels.get(_get_opening_key(bars, start + bar_count), label) != label:
                return FormSection(label, start, bar_count)
        return FormSection(label, start, SECTION_BARS)

    def _assign_label(self, key: Hashable) -> str:
        label = self._labels.get(key, ascii_uppercase[len(self._labels) % len(ascii_uppercase)])
        if len(self._labels) < _MAX_LABEL_KEYS:
            self._labels[key] = label
        return label


def _get_opening_key(bars: Mapping[int, BarChords], start: int) -> Hashable:
    """Return a key that is equal for phrases with the same chords, also when transposed."""
    opening = [bars[index] for index in range(start, start + PHRASE_BARS) if index in bars]
    if len({bar.root for bar in opening}) < _MIN_TRANSPOSED_ROOT_COUNT:
        return tuple(opening)
    return tuple(((bar.root - opening[0].root) % 12, bar.shape) for bar in opening)


class ChartForm:
    """The sections of a progression that is known in advance and repeats.

    `labels` maps bar indices to the chart's section labels. One chorus is the shortest period of
    the chords and labels.
    """

    def __init__(self, bars: Sequence[BarChords], labels: Mapping[int, str]) -> None:
        self.chorus_bars = find_period([(bar, labels.get(index)) for index, bar in enumerate(bars)])
        labels = {index: label for index, label in labels.items() if index < self.chorus_bars}
        self._loop_bars = 0
        if self.chorus_bars <= SECTION_BARS and len(labels) <= 1:
            self._loop_bars = round_up_to_multiple(PHRASE_BARS, self.chorus_bars)
            self.chorus_bars = LOOP_SECTIONS_PER_CHORUS * self._loop_bars
            sections = []
        elif labels:
            sections = _build_labeled_sections(labels, self.chorus_bars)
        else:
            sections = _find_sections(bars[: self.chorus_bars])
        self._section_by_bar = [each for each in sections for _ in range(each.bar_count)]

    def get_section(self, bar: int) -> FormSection:
        """Return the section that contains `bar`, which counts on through every chorus."""
        if self._loop_bars:
            loop_index = bar // self._loop_bars
            return build_loop_section(loop_index, loop_index * self._loop_bars, self._loop_bars)
        chorus_bar = bar % self.chorus_bars
        section = self._section_by_bar[chorus_bar]
        return section._replace(first_bar=section.first_bar + bar - chorus_bar)


def _build_labeled_sections(labels: Mapping[int, str], bar_count: int) -> list[FormSection]:
    """Labels that differ only in case or number, such as Verse 1 and verse 2, share a theme."""
    sections = []
    for start, end in pairwise([*sorted({0, *labels}), bar_count]):
        label = labels.get(start, "")
        theme = _LABEL_SUFFIX_PATTERN.sub("", label.casefold()) or label
        sections.append(FormSection(label, start, end - start, theme))
    return sections


def _find_sections(bars: Sequence[BarChords]) -> list[FormSection]:
    if len(bars) == BLUES_BARS:
        return [FormSection("A", 0, BLUES_BARS)]
    finder, bars_by_index, sections = SectionFinder(has_look_ahead=True), dict(enumerate(bars)), []
    while finder.next_bar < len(bars):
        sections.append(finder.find_next_section(bars_by_index))
    sections[-1] = sections[-1]._replace(bar_count=len(bars) - sections[-1].first_bar)
    return sections
