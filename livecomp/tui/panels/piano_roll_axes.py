"""The piano roll's coordinate systems: pitch to lane, and tick to column.

A lane is half a row of text, and lane 0 is at the bottom.
"""

from typing import NamedTuple

from livecomp.engine.snapshot import Snapshot
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

LANES_PER_ROW = 2
DEFAULT_MELODY_PITCHES = (60, 79)
MELODY_MARGIN_LANES = 2
MIN_COMPRESSED_LANE_DIVISOR = 5  # the compressed region may always take a fifth of the lanes
# A pitch range is kept until this many of its semitones are unused.
LOWEST_PITCH_HYSTERESIS, MELODY_HYSTERESIS = 10, 5

PLAYHEAD_FRACTION_BY_MODE = {"melody": 0.45, "bass": 0.85}  # bass mode has no planned notes
COLUMNS_PER_BEAT_CHOICES = (12, 8, 6, 4, 3, 2, 1)
MIN_VISIBLE_BEATS = 18
MAX_SCROLL_STEPS_PER_S, MAX_REDRAWN_CELLS_PER_S = 12, 45_000


class PitchRange(NamedTuple):
    """The pitches that the piano roll must show."""

    lowest: int  # of all notes
    melody_low: int  # of the generated notes
    highest: int  # of all notes

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot) -> "PitchRange":
        notes = snapshot.roll_notes
        generated = [note.pitch for note in notes if note.category != "performer"]
        melody = generated or DEFAULT_MELODY_PITCHES
        all_pitches = [*melody, *(note.pitch for note in notes if note.category == "performer")]
        return cls(min(all_pitches), min(melody), max(all_pitches))

    def adjust_to(self, required: "PitchRange") -> "PitchRange":
        """Return a range that covers `required`. Bounds move rarely, so notes keep their lanes."""
        keeps_lowest = 0 <= required.lowest - self.lowest <= LOWEST_PITCH_HYSTERESIS
        keeps_melody_low = 0 <= required.melody_low - self.melody_low <= MELODY_HYSTERESIS
        keeps_highest = 0 <= self.highest - required.highest <= MELODY_HYSTERESIS
        return PitchRange(
            self.lowest if keeps_lowest else required.lowest,
            self.melody_low if keeps_melody_low else required.melody_low,
            self.highest if keeps_highest else required.highest,
        )


DEFAULT_PITCH_RANGE = PitchRange(DEFAULT_MELODY_PITCHES[0], *DEFAULT_MELODY_PITCHES)


class PitchAxis(NamedTuple):
    """Maps pitches to lanes.

    Pitches from `melody_low` to `highest` get a lane each if they fit. The performer's notes from
    `lowest` up to `melody_low` share the bottom `compressed_lane_count` lanes.
    """

    lowest: int
    melody_low: int
    highest: int
    lane_count: int
    compressed_lane_count: int

    @classmethod
    def from_range(cls, pitch_range: PitchRange, lane_count: int) -> "PitchAxis":
        """Fit `pitch_range` into `lane_count` lanes, with unused lanes split around the melody."""
        _, melody_low, highest = pitch_range
        lowest = min(pitch_range.lowest, melody_low)
        melody_pitch_count = highest - melody_low + 1
        low_pitch_count = melody_low - lowest
        free_lanes = lane_count - melody_pitch_count - MELODY_MARGIN_LANES
        max_compressed_lanes = max(lane_count // MIN_COMPRESSED_LANE_DIVISOR, free_lanes)
        compressed_lanes = min(low_pitch_count, max_compressed_lanes)
        unused_lanes = max(0, lane_count - compressed_lanes - melody_pitch_count)
        margin_below = unused_lanes // 2
        top = highest + unused_lanes - margin_below
        if compressed_lanes == low_pitch_count:  # the low pitches need no compression
            bottom = lowest - margin_below
            return cls(bottom, bottom, top, lane_count, 0)
        return cls(lowest, melody_low - margin_below, top, lane_count, compressed_lanes)

    def pitch_to_lane(self, pitch: int) -> int:
        lowest, melody_low, highest, lane_count, compressed_lanes = self
        if pitch < melody_low:
            return max(0, pitch - lowest) * compressed_lanes // max(1, melody_low - lowest)
        semitones = min(pitch, highest) - melody_low
        melody_lanes = lane_count - compressed_lanes
        return compressed_lanes + semitones * melody_lanes // (highest - melody_low + 1)


class TimeAxis(NamedTuple):
    """Maps ticks to the columns 0 to `width` - 1."""

    columns_per_beat: int
    beat_ticks: int
    playhead_column: int
    scroll_offset: int  # columns from tick 0 to the left edge
    width: int

    @classmethod
    def from_snapshot(cls, snapshot: Snapshot, width: int, height: int = 1) -> "TimeAxis":
        """Put the current tick at the playhead.

        The roll scrolls by a sixteenth note, or by longer steps if it is large or the tempo fast.
        """
        columns_per_beat = next(
            (count for count in COLUMNS_PER_BEAT_CHOICES if width >= count * MIN_VISIBLE_BEATS), 1
        )
        beat_ticks = snapshot.meter.beat_ticks
        max_steps_per_s = min(MAX_SCROLL_STEPS_PER_S, MAX_REDRAWN_CELLS_PER_S / (width * height))
        min_step_ticks = snapshot.bpm / 60 * TICKS_PER_QUARTER / max_steps_per_s
        steps = (TICKS_PER_SIXTEENTH, TICKS_PER_EIGHTH)
        step_ticks = next((ticks for ticks in steps if ticks >= min_step_ticks), beat_ticks)
        elapsed_columns = snapshot.tick // step_ticks * step_ticks * columns_per_beat // beat_ticks
        playhead_column = int(width * PLAYHEAD_FRACTION_BY_MODE[snapshot.mode])
        scroll_offset = elapsed_columns - playhead_column
        return cls(columns_per_beat, beat_ticks, playhead_column, scroll_offset, width)

    def tick_to_column(self, tick: int) -> int:
        """Return the column of `tick`. The last third of a column rounds up to the next."""
        column = (tick * self.columns_per_beat + self.beat_ticks // 3) // self.beat_ticks
        return column - self.scroll_offset

    def column_to_tick(self, column: int) -> int:
        return (column + self.scroll_offset) * self.beat_ticks // self.columns_per_beat

    def get_bar_line_ticks(self, bar_ticks: int) -> range:
        """Return the start of each bar that is at least partly visible."""
        first_tick = self.column_to_tick(0) // bar_ticks * bar_ticks
        return range(first_tick, self.column_to_tick(self.width), bar_ticks)
