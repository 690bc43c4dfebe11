"""The sections of a performance whose chords are not known in advance."""

from collections.abc import Mapping
from copy import copy

from livecomp.theory.form import (
    BLUES_BARS,
    LOOP_SECTIONS_PER_CHORUS,
    PHRASE_BARS,
    SECTION_BARS,
    BarChords,
    FormSection,
    SectionFinder,
)

MAX_STORED_BARS = 160
MAX_CHORUS_BARS = 64
# A chorus must repeat whole or for this many bars. The 16 bars across two AABA choruses do not do.
MIN_CHORUS_EVIDENCE_BARS = 20


class LiveForm:
    """Finds sections in played and predicted bars. The latest ones change with the prediction."""

    def __init__(self) -> None:
        self._bars: dict[int, BarChords] = {}
        self._finder = SectionFinder()  # advanced only over sections that can no longer change
        self._sections = [FormSection("A", 0, SECTION_BARS)]
        self._chorus_bars = 0  # 0 until the chords have repeated from the start

    def update_bars(self, bars: Mapping[int, BarChords], current_bar: int) -> None:
        """Store recent and predicted `bars`, by index, and find their sections again."""
        self._bars.update(bars)
        while len(self._bars) > MAX_STORED_BARS:
            del self._bars[next(iter(self._bars))]
        while self._finder.next_bar + SECTION_BARS + PHRASE_BARS <= current_bar:
            self._finder.find_next_section(self._bars)
        finder = copy(self._finder)
        self._sections = [finder.find_next_section(self._bars)]
        while finder.next_bar <= current_bar + SECTION_BARS:
            self._sections.append(finder.find_next_section(self._bars))
        if not self._chorus_bars and 0 in self._bars:
            self._chorus_bars = self._find_chorus_bars(current_bar)

    def _find_chorus_bars(self, end_bar: int) -> int:
        bars = [self._bars.get(index) for index in range(end_bar)]
        if bars[SECTION_BARS:] == bars[:-SECTION_BARS]:
            return 0  # a short loop
        for period in range(BLUES_BARS, MAX_CHORUS_BARS + 1, 2):
            has_evidence = end_bar - period >= min(period, MIN_CHORUS_EVIDENCE_BARS)
            if has_evidence and bars[period:] == bars[:-period]:
                return period
        return 0

    def get_section(self, bar: int) -> FormSection:
        """Return the section at `bar`. Beyond the known bars, sections have SECTION_BARS bars."""
        for section in self._sections:
            if bar < section.end_bar:
                return section
        last = self._sections[-1]
        return FormSection(last.label, bar - (bar - last.end_bar) % SECTION_BARS, SECTION_BARS)

    def get_chorus_index(self, bar: int) -> int:
        if self._chorus_bars:
            return bar // self._chorus_bars
        return self.get_section(bar).loop_index // LOOP_SECTIONS_PER_CHORUS
