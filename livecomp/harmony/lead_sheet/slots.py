"""The division of a bass line into slots: the half bars or bars at which a chord may start."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from livecomp.harmony.metric_position import (
    BassNote,
    MeterChanges,
    MetricAccent,
    build_bass_notes,
    get_pulse_ticks,
)
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

EARLY_TOLERANCE_TICKS = TICKS_PER_QUARTER // 5  # a note this early belongs to the next chord
# A passing note that is held this far into the next slot is a syncopation, and starts that slot.
SYNCOPATION_TICKS = TICKS_PER_QUARTER * 3 // 10
# Without bar lines, the performer's pulses are counted from the first note. These are in beats.
_MIN_PULSE_BEATS, _MIN_HALF_BAR_BEATS, _MIN_BAR_BEATS = 0.58, 1.7, 3.0
_SLOT_PULSE_COUNT, _BAR_PULSE_COUNT = 2, 4
MOTION_COUNT = 3  # from the previous pitch class: repetition, step, leap
REPETITION, STEP, LEAP = range(MOTION_COUNT)


class NoteRole(IntEnum):
    """The position of a note in its slot. The values index the model's tables."""

    BAR_START = 0
    MID_BAR_START = 1
    ON_BEAT = 2
    OFF_BEAT = 3


class SlotNote(NamedTuple):
    """A bass note as the chord model observes it."""

    pitch: int
    role: NoteRole
    motion: int

    @property
    def starts_slot(self) -> bool:
        return self.role <= NoteRole.MID_BAR_START


class Slot(NamedTuple):
    """The bass notes under one chord decision. `start` is the tick of the first."""

    start: int
    notes: list[SlotNote]


def get_slot_range(tick: int, meter: Meter) -> tuple[int, int]:
    """Return the start and end of the slot at `tick`, which is counted from a bar line.

    A bar of four or more pulses has two slots, and so has a bar of two compound beats.
    """
    pulse_ticks, bar_ticks = get_pulse_ticks(meter), meter.bar_ticks
    bar_start, pulse_count = tick - tick % bar_ticks, bar_ticks // pulse_ticks
    if pulse_count < 4 and (pulse_count != 2 or pulse_ticks <= TICKS_PER_QUARTER):
        return bar_start, bar_start + bar_ticks
    middle = bar_start + (pulse_count + 1) // 2 * pulse_ticks
    return (bar_start, middle) if tick < middle else (middle, bar_start + bar_ticks)


class SlotTracker(NamedTuple):
    """Immutable state that assigns a role to successive notes."""

    last_pitch: int | None = None
    slot_tick: int = 0  # the start of the last note's slot on the meter's grid
    pulse_index: int = 0  # of the last note that was on one of the performer's pulses
    pulse_beat: float = 0  # its `BassNote.beat`

    def add_note(self, note: BassNote, tick: int, meter: Meter) -> tuple["SlotTracker", SlotNote]:
        """Return the next state and the observation. `tick` is counted from a bar line."""
        slot_tick, _ = get_slot_range(tick + EARLY_TOLERANCE_TICKS, meter)
        if self.last_pitch is None:
            tracker = SlotTracker(note.pitch, slot_tick, 0, note.beat)
            return tracker, SlotNote(note.pitch, NoteRole.BAR_START, LEAP)
        pulse_index = self._get_pulse_index(note)
        is_pulse = pulse_index != self.pulse_index
        if note.is_beat_aligned:
            starts_slot = slot_tick != self.slot_tick
            starts_bar = slot_tick // meter.bar_ticks != self.slot_tick // meter.bar_ticks
        else:
            starts_slot = is_pulse and pulse_index % _SLOT_PULSE_COUNT == 0
            starts_bar = pulse_index % _BAR_PULSE_COUNT == 0
        if starts_slot:
            role = NoteRole.BAR_START if starts_bar else NoteRole.MID_BAR_START
        else:
            role = NoteRole.OFF_BEAT if note.accent == MetricAccent.OFF_BEAT else NoteRole.ON_BEAT
        pulse_beat = note.beat if is_pulse else self.pulse_beat
        tracker = SlotTracker(note.pitch, slot_tick, pulse_index, pulse_beat)
        return tracker, SlotNote(note.pitch, role, _classify_motion(self.last_pitch, note.pitch))

    def _get_pulse_index(self, note: BassNote) -> int:
        """A long note or rest lasts until the next slot or bar."""
        elapsed_beats = note.beat - self.pulse_beat
        if elapsed_beats < _MIN_HALF_BAR_BEATS:
            return self.pulse_index + (elapsed_beats >= _MIN_PULSE_BEATS)
        step = _BAR_PULSE_COUNT if elapsed_beats >= _MIN_BAR_BEATS else _SLOT_PULSE_COUNT
        return (self.pulse_index // step + 1) * step


def build_slots(line: Sequence[Note], meters: MeterChanges) -> list[Slot]:
    """Return the slots of a monophonic line. A slot in which no note starts is omitted."""
    slots: list[Slot] = []
    tracker = SlotTracker()
    for note, bass_note, (origin, meter) in zip(
        line, build_bass_notes(line, meters), _iter_meters(line, meters), strict=True
    ):
        tick = note.start - origin
        tracker, observed = tracker.add_note(bass_note, tick, meter)
        if observed.starts_slot:
            slots.append(Slot(note.start, [observed]))
            continue
        slots[-1].notes.append(observed)
        _, slot_end = get_slot_range(tick + EARLY_TOLERANCE_TICKS, meter)
        if bass_note.is_beat_aligned and note.end - origin > slot_end + SYNCOPATION_TICKS:
            tracker, observed = tracker.add_note(bass_note, slot_end, meter)
            slots.append(Slot(origin + slot_end, [observed]))
    return slots


def _iter_meters(line: Sequence[Note], meters: MeterChanges) -> Iterator[tuple[int, Meter]]:
    """Yield the meter of each note, with an origin tick from which the bar numbers continue."""
    origins, bar_count = [meters[0][0]], 0
    for (start, meter), (end, next_meter) in pairwise(meters):
        bar_count += -((start - end) // meter.bar_ticks)  # rounded up
        origins.append(end - bar_count * next_meter.bar_ticks)
    start_ticks = [start for start, _ in meters]
    for note in line:
        index = max(bisect_right(start_ticks, note.start + EARLY_TOLERANCE_TICKS) - 1, 0)
        yield origins[index], meters[index][1]


def _classify_motion(previous_pitch: int, pitch: int) -> int:
    distance = min((pitch - previous_pitch) % 12, (previous_pitch - pitch) % 12)
    return REPETITION if distance == 0 else STEP if distance <= 2 else LEAP
