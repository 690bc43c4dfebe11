"""The piano roll. It scrolls past a fixed playhead, with chords above and bar numbers below."""

from collections import defaultdict, deque
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from livecomp.engine.commands.registry import ACTIONS
from livecomp.engine.commands.types import RegenerateBar
from livecomp.engine.snapshot import RollNote, Snapshot
from livecomp.theory.pitch import format_pitch
from livecomp.tui.key_bindings import get_key_label
from livecomp.tui.panel import Panel
from livecomp.tui.panels.form import get_bar_number
from livecomp.tui.panels.piano_roll_axes import (
    DEFAULT_PITCH_RANGE,
    LANES_PER_ROW,
    PitchAxis,
    PitchRange,
    TimeAxis,
)
from livecomp.tui.panels.voices import build_numeral_span, format_pitch_in_key
from livecomp.tui.styled_text import Line, TextSpan, truncate_text
from livecomp.tui.ui_commands import AnyCommand
from livecomp.tui.view_state import ViewState

GUTTER_WIDTH = 4
LABEL_ROW_COUNT = 2  # the chord names and the bar numbers
MIN_LABEL_WIDTH = 3  # a label with less space is omitted
MAX_NUMERAL_HISTORY = 64

Cell = tuple[str, str]  # (character, style name)
BLANK_CELL: Cell = (" ", "text")
BAR_LINE_CELL: Cell = ("│", "faint")
PLAYHEAD_CELL: Cell = ("┃", "highlight")
PERFORMER_CELL: Cell = ("━", "performer")
# Indexed by lane within a row: lower, upper.
HALF_BLOCKS, QUARTER_BLOCKS = "▄▀", "▖▘"
MONOCHROME_TENSION_BLOCK = "▒"


class NoteGrid(NamedTuple):
    """The cells of the piano roll. Row 0 is at the bottom."""

    rows: dict[int, list[Cell]]  # only the rows that have notes
    empty_row: list[Cell]


def _merge_cells(cells: Sequence[Cell]) -> Line:
    """Return one span for each run of equal cells."""
    return [TextSpan(char * len(list(run)), style) for (char, style), run in groupby(cells)]


def _get_note_style(note: RollNote, current_tick: int) -> str:
    if note.category == "played" and note.start <= current_tick < note.start + note.length:
        return "strong"
    style = "primary" if note.is_chord_tone else "accent"
    return f"{style}_muted" if note.category == "planned" else style


def build_note_grid(state: ViewState, time_axis: TimeAxis, pitch_axis: PitchAxis) -> NoteGrid:
    """Return the cells of the visible notes. Generated notes are drawn over the performer's."""
    snapshot, width = state.snapshot, time_axis.width
    empty_row = [BLANK_CELL] * width
    for tick in time_axis.get_bar_line_ticks(snapshot.meter.bar_ticks):
        if 0 <= (column := time_axis.tick_to_column(tick)) < width:
            empty_row[column] = BAR_LINE_CELL
    empty_row[time_axis.playhead_column] = PLAYHEAD_CELL
    rows: dict[int, list[Cell]] = defaultdict(empty_row.copy)

    min_tick, max_tick = time_axis.column_to_tick(-1), time_axis.column_to_tick(width + 1)
    positions = [
        (note, time_axis.tick_to_column(note.start), pitch_axis.pitch_to_lane(note.pitch))
        for note in snapshot.roll_notes
        if min_tick - note.length <= note.start <= max_tick
    ]
    positions.sort(key=lambda position: position[0].category != "performer")
    onsets = {(start, lane) for note, start, lane in positions if note.category != "performer"}
    for note, start, lane in positions:
        end = max(start + 1, time_axis.tick_to_column(note.start + note.length))
        row_index, half = divmod(lane, LANES_PER_ROW)
        row, style = rows[row_index], _get_note_style(note, snapshot.tick)
        columns = range(max(0, start), min(width, end))
        if note.category == "performer":
            cells = [PERFORMER_CELL] * len(columns)
        elif not (state.has_color or note.is_chord_tone):
            cells = [(MONOCHROME_TENSION_BLOCK, style)] * len(columns)
        else:
            half_cell, other_half_cell = (HALF_BLOCKS[half], style), (HALF_BLOCKS[1 - half], style)
            cells = [("█", style) if row[x] == other_half_cell else half_cell for x in columns]
            if (end, lane) in onsets and end - 1 in columns and cells[-1] is half_cell:
                cells[-1] = (QUARTER_BLOCKS[half], style)  # leaves a gap before a repeated note
        row[columns.start : columns.start + len(cells)] = cells
    return NoteGrid(rows, empty_row)


def _build_gutter(snapshot: Snapshot, axis: PitchAxis) -> list[TextSpan]:
    """Return a label for each row, bottom row first: a held key, a C, or blank."""
    labels = [TextSpan(" " * GUTTER_WIDTH)] * (axis.lane_count // LANES_PER_ROW)
    visible_pitches = range(max(0, axis.lowest), axis.highest + 1)
    c_pitches = visible_pitches[-visible_pitches.start % 12 :: 12]
    octaves = [(pitch, format_pitch(pitch), "dim") for pitch in c_pitches]
    held_keys = [
        (pitch, format_pitch_in_key(pitch, snapshot.key), "performer")
        for pitch in snapshot.held_pitches
        if pitch in visible_pitches
    ]
    for pitch, name, style in octaves + held_keys:
        row_index = axis.pitch_to_lane(pitch) // LANES_PER_ROW
        labels[row_index] = TextSpan(name.ljust(GUTTER_WIDTH), style)
    return labels


def _position_labels(labels: list[tuple[int, TextSpan]], width: int) -> Line:
    """Lay out (column, label) pairs. A label that would reach the next keeps its first word."""
    line = [TextSpan(" " * GUTTER_WIDTH)]
    used_width = 0
    end_columns = [*(column - 1 for column, _ in labels[1:]), width]
    for (requested_column, label), end_column in zip(labels, end_columns, strict=False):
        column = max(requested_column, used_width)
        available_width = min(end_column, width) - column
        if available_width >= min(MIN_LABEL_WIDTH, len(label.text)):
            text = label.text if available_width >= len(label.text) else label.text.split()[0]
            text = truncate_text(text, available_width)
            line += [TextSpan(" " * (column - used_width)), label._replace(text=text)]
            used_width = column + len(text)
    return line


def _build_chord_row(snapshot: Snapshot, axis: TimeAxis) -> Line:
    """Return the chord names. A question mark follows an uncertain prediction."""
    labels = []
    min_tick, max_tick = axis.column_to_tick(0), axis.column_to_tick(axis.width)
    for entry in snapshot.timeline_chords:
        end_tick = entry.start + entry.length
        if end_tick <= min_tick or entry.start >= max_tick:
            continue
        name = snapshot.format_chord(entry.chord)
        if entry.start > snapshot.tick:
            label = TextSpan(f"{name}?" if entry.confidence < 1 else name, "text")
        else:
            label = TextSpan(name, "strong" if snapshot.tick < end_tick else "dim")
        if axis.tick_to_column(end_tick) > len(name):
            labels.append((axis.tick_to_column(entry.start), label))
    return _position_labels(labels, axis.width)


def _build_bar_number_row(snapshot: Snapshot, axis: TimeAxis) -> Line:
    """Return the bar numbers, each with the key that regenerates the bar if there is one."""
    labels = []
    bar_ticks = snapshot.meter.bar_ticks
    for tick in axis.get_bar_line_ticks(bar_ticks):
        if tick >= 0 and (column := axis.tick_to_column(tick)) >= 0:
            text = str(get_bar_number(snapshot, tick // bar_ticks - snapshot.tick // bar_ticks))
            if command := _get_regenerate_command(snapshot, tick):
                text += f"  {get_key_label(command)} redo"
            labels.append((column, TextSpan(text, "dim", command)))
    return _position_labels(labels, axis.width)


def _get_regenerate_command(snapshot: Snapshot, tick: int) -> RegenerateBar | None:
    """Return the command that regenerates the current or future frozen bar containing `tick`."""
    bar_ticks = snapshot.meter.bar_ticks
    current_bar_start = snapshot.tick - snapshot.tick % bar_ticks
    if snapshot.mode == "bass" or not snapshot.frozen_bar_count or tick < current_bar_start:
        return None
    bar_number = (tick - snapshot.redo_start_tick) // bar_ticks % snapshot.frozen_bar_count + 1
    has_key = bar_number in ACTIONS[RegenerateBar.get_action_name()].values
    return RegenerateBar(bar_number) if has_key else None


def build_legend(state: ViewState) -> Line:
    performer = [TextSpan(*PERFORMER_CELL), TextSpan(" you", "dim")]
    if state.snapshot.mode == "bass":
        return [TextSpan("■", "primary"), TextSpan(" added voices  ", "dim"), *performer]
    return [
        TextSpan("■", "primary"),
        TextSpan(" chord tone  ", "dim"),
        TextSpan("■" if state.has_color else MONOCHROME_TENSION_BLOCK, "accent"),
        TextSpan(" tension  ", "dim"),
        *performer,
    ]


def _build_time_axis(snapshot: Snapshot, panel_width: int, height: int) -> TimeAxis:
    return TimeAxis.from_snapshot(snapshot, max(1, panel_width - GUTTER_WIDTH), height)


class PianoRoll(Panel):
    """The played, planned and performer's notes. A click on a frozen bar regenerates it."""

    NEEDS_EVERY_TICK = True

    def __init__(self) -> None:
        super().__init__()
        self._last_view: tuple[Snapshot, TimeAxis] | None = None
        self._pitch_range = DEFAULT_PITCH_RANGE
        # In bass mode, (onset tick, Roman numeral) of the recent chords.
        self._numerals: deque[tuple[int, TextSpan]] = deque(maxlen=MAX_NUMERAL_HISTORY)

    def record_state(self, state: ViewState) -> None:
        self._record_numeral(state.snapshot)

    def get_redraw_key(self, state: ViewState, width: int, height: int) -> object:
        snapshot = state.snapshot
        common = _build_time_axis(snapshot, width, height), snapshot.held_pitches, state.has_color
        if snapshot.playback_status == "playing":
            # A changed note can wait until the roll next scrolls.
            return common, snapshot.frozen_bar_count, snapshot.chord, snapshot.harmonized_note
        return common, snapshot.roll_notes, snapshot.timeline_chords, snapshot.key, snapshot.meter

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        snapshot = state.snapshot
        time_axis = _build_time_axis(snapshot, width, height)
        self._last_view = snapshot, time_axis
        self._pitch_range = self._pitch_range.adjust_to(PitchRange.from_snapshot(snapshot))
        lane_count = max(1, height - LABEL_ROW_COUNT) * LANES_PER_ROW
        pitch_axis = PitchAxis.from_range(self._pitch_range, lane_count)
        gutter = _build_gutter(snapshot, pitch_axis)
        grid = build_note_grid(state, time_axis, pitch_axis)
        empty_spans = _merge_cells(grid.empty_row)
        note_rows = [
            [label, *(_merge_cells(grid.rows[index]) if index in grid.rows else empty_spans)]
            for index, label in enumerate(gutter)
        ]
        if snapshot.mode == "bass":
            top_row = self._build_numeral_row(time_axis)
        else:
            top_row = _build_chord_row(snapshot, time_axis)
        return [top_row, *reversed(note_rows), _build_bar_number_row(snapshot, time_axis)]

    def get_command_at(self, x: int, y: int) -> AnyCommand | None:
        if self._last_view is None:
            return None
        snapshot, time_axis = self._last_view
        return _get_regenerate_command(snapshot, time_axis.column_to_tick(x - GUTTER_WIDTH))

    def _record_numeral(self, snapshot: Snapshot) -> None:
        """Store the current numeral at the onset of the performer's latest note."""
        numerals = self._numerals
        if numerals and (snapshot.mode != "bass" or numerals[-1][0] > snapshot.tick):
            numerals.clear()
        harmonized_note = snapshot.harmonized_note
        if harmonized_note is None or harmonized_note.is_passing:
            return
        onset_ticks = [note.start for note in snapshot.roll_notes if note.category == "performer"]
        if onset_ticks:
            last_onset_tick = max(onset_ticks)
            if numerals and numerals[-1][0] == last_onset_tick:
                numerals.pop()
            numerals.append((last_onset_tick, build_numeral_span(harmonized_note)))

    def _build_numeral_row(self, axis: TimeAxis) -> Line:
        labels = [(axis.tick_to_column(tick), numeral) for tick, numeral in self._numerals]
        visible_labels = [(column, numeral) for column, numeral in labels if column >= 0]
        return _position_labels(visible_labels, axis.width)
