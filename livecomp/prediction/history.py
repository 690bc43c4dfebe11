"""The recognized chords, quantized to beats. A chord replaces any earlier one on the same beat.

There are two time axes. Transport ticks return to 0 at each restart. History ticks never decrease:
they are transport ticks plus `offset_ticks`, which is a whole number of bars.
"""

from typing import NamedTuple

from livecomp.theory.chord import Chord, ChordSpan
from livecomp.theory.tonality import ChordQuality, get_chord_quality
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

MAX_SPANS = 256
MAX_CHANGES = 160
MAX_LATENESS_BEATS = 0.42  # a later chord counts as an anticipation of the next beat
QUALITY_COUNT = len(ChordQuality)


class ChordChange(NamedTuple):
    """A change of root or chord quality. A change of extensions, as in C to Cmaj7, is not one."""

    start: int  # in history ticks
    chord: Chord
    root_quality_id: int  # root * QUALITY_COUNT + quality
    root_third_id: int  # a coarser identifier, which is equal for G and G7

    @classmethod
    def from_chord(cls, chord: Chord, start: int) -> "ChordChange":
        root_quality_id = chord.root * QUALITY_COUNT + get_chord_quality(chord)
        root_third_id = chord.root * 5 + (chord.third or 0)  # a third has at most 4 semitones
        return cls(start, chord, root_quality_id, root_third_id)

    def with_start(self, start: int) -> "ChordChange":
        return ChordChange(start, self.chord, self.root_quality_id, self.root_third_id)


class ChordHistory:
    """The chord changes across all restarts, and the chord spans since the last restart."""

    def __init__(self, meter: Meter) -> None:
        self.bar_ticks = meter.bar_ticks
        self.beat_ticks = (
            meter.beat_ticks if meter.is_compound else min(meter.beat_ticks, TICKS_PER_QUARTER)
        )
        self.changes: list[ChordChange] = []
        self.offset_ticks = 0
        self.chord: Chord | None = None  # the current chord
        self._chord_start = 0  # in history ticks
        self._max_position = 0  # in history ticks
        self._ended_spans: list[ChordSpan] = []  # including changes of extensions

    @property
    def chord_start_tick(self) -> int:
        """The transport tick at which `chord` started."""
        return self._chord_start - self.offset_ticks

    @property
    def spans(self) -> list[ChordSpan]:
        """The spans in transport ticks. The last one extends to the end of the current beat."""
        if not self.chord:
            return []
        beat_count = max(self._max_position - self._chord_start, 0) // self.beat_ticks + 1
        current_span = ChordSpan(self.chord_start_tick, beat_count * self.beat_ticks, self.chord)
        return [*self._ended_spans, current_span]

    def advance_to(self, tick: int) -> int:
        """Record that the transport has reached `tick`. Return it quantized, in history ticks."""
        position = tick + self.offset_ticks
        self._max_position = max(self._max_position, position)
        max_anticipation = round((1 - MAX_LATENESS_BEATS) * self.beat_ticks)
        return (position + max_anticipation) // self.beat_ticks * self.beat_ticks

    def add_chord(self, chord: Chord, tick: int) -> None:
        """Make `chord` current from the beat of the transport tick `tick`."""
        start = self.advance_to(tick)
        if self.chord and start <= self._chord_start:
            start = self._chord_start
            self._remove_current_chord()
        change = ChordChange.from_chord(chord, start)
        if not self.chord or self.changes[-1].root_quality_id != change.root_quality_id:
            self.changes.append(change)
        if chord != self.chord:
            if self.chord:
                length = start - self._chord_start
                self._ended_spans.append(ChordSpan(self.chord_start_tick, length, self.chord))
            self.chord, self._chord_start = chord, start
        del self._ended_spans[:-MAX_SPANS], self.changes[:-MAX_CHANGES]

    def restart_at_zero(self) -> None:
        """Map transport tick 0 to the next bar line, and start the current chord again there."""
        if chord := self.chord:
            position = max(self._max_position, self._chord_start + self.beat_ticks)
            earliest = position - self.beat_ticks // 2
            self.offset_ticks = self._max_position = earliest + -earliest % self.bar_ticks
            self.chord, self._ended_spans = None, []
            self.add_chord(chord, 0)

    def _remove_current_chord(self) -> None:
        """Make the previous chord, if any, current again."""
        if self.changes[-1].start == self._chord_start:
            self.changes.pop()
        self.chord = None
        if self._ended_spans:
            previous = self._ended_spans.pop()
            self.chord, self._chord_start = previous.chord, previous.start + self.offset_ticks
