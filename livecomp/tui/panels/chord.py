"""The current chord in the bitmap font, beside the key and either predictions or four voices."""

from livecomp.engine.commands.types import ToggleKeyLock, TransposeDown, TransposeUp
from livecomp.engine.snapshot import Snapshot, TimelineChord
from livecomp.harmony.result import HarmonizedNote
from livecomp.tui.bitmap_font import LARGE_ROW_COUNT, SMALL_ROW_COUNT, render_chord_name
from livecomp.tui.panel import Panel
from livecomp.tui.panels.voices import VOICE_NAMES, format_voice_pitches
from livecomp.tui.styled_text import (
    Line,
    TextSpan,
    format_count,
    join_columns,
    join_within_width,
    measure_width,
    truncate_text,
    wrap_text,
)
from livecomp.tui.ui_commands import OpenDialog
from livecomp.tui.view_state import ViewState

PREDICTED_NAME_WIDTH, DELAY_WIDTH, MAX_PREDICTION_COUNT = 10, 12, 3
VOICE_COLUMN_WIDTH = 8
SECONDARY_NAME_GAP, MIN_SECONDARY_NAME_WIDTH = 4, 24
SIDEBAR_GAP, MAX_NARROW_SIDEBAR_WIDTH = 2, 34
MIN_SPLIT_WIDTH = 118  # from this panel width, the detail view fits below the sidebar
MIN_WIDE_SIDEBAR_WIDTH, WIDE_SIDEBAR_PERCENT = 38, 28


def _build_key_line(snapshot: Snapshot, width: int) -> Line:
    """Return the key, its lock, the transposition, and whether the input is no chord."""
    spans = [TextSpan(snapshot.format_key(), "strong", OpenDialog("key"))]
    if snapshot.is_key_locked:
        spans.append(TextSpan("locked", "highlight", ToggleKeyLock()))
    if snapshot.transposition:
        toward_zero = TransposeDown() if snapshot.transposition > 0 else TransposeUp()
        spans.append(TextSpan(f"transpose {snapshot.transposition:+}", "highlight", toward_zero))
    if snapshot.is_no_chord:
        spans.append(TextSpan("not a chord", "accent"))
    caption = TextSpan("key ", "dim", OpenDialog("key"))
    return [caption, *join_within_width([[span] for span in spans], width - len(caption.text))]


def _build_prediction_line(snapshot: Snapshot, change: TimelineChord, is_next: bool) -> Line:
    beats_until_change = -((snapshot.tick - change.start) // snapshot.meter.beat_ticks)  # ceiling
    name = truncate_text(snapshot.format_chord(change.chord), PREDICTED_NAME_WIDTH)
    return [
        TextSpan("next " if is_next else "then ", "dim"),
        TextSpan(name.ljust(PREDICTED_NAME_WIDTH), "strong" if is_next else "text"),
        TextSpan(f" in {format_count(beats_until_change, 'beat')}".ljust(DELAY_WIDTH), "dim"),
        TextSpan(f" {change.confidence:4.0%}" if change.confidence < 1 else "", "dim"),
    ]


def _find_upcoming_changes(snapshot: Snapshot) -> list[TimelineChord]:
    """Return the future chords that differ from the chord before them."""
    changes: list[TimelineChord] = []
    previous_chord = snapshot.chord
    for entry in snapshot.timeline_chords:
        if entry.start > snapshot.tick and entry.chord != previous_chord:
            changes.append(entry)
            previous_chord = entry.chord
    return changes


def _build_voicing_lines(snapshot: Snapshot, note: HarmonizedNote, width: int) -> list[Line]:
    """Return the four pitches, beside the Roman numeral, the key and any violated rules."""
    pitches = [
        [
            TextSpan(f"{voice[0]} ", "dim"),
            TextSpan(pitch, "performer" if voice == "Bass" else "primary"),
        ]
        for voice, pitch in zip(VOICE_NAMES, format_voice_pitches(note), strict=True)
    ]
    analysis_width = width - VOICE_COLUMN_WIDTH
    numeral = TextSpan(f" {note.numeral} ", "!strong")
    analysis = [
        [numeral, TextSpan(" passing" if note.is_passing else "", "dim")],
        _build_key_line(snapshot, analysis_width),
    ]
    if note.violated_rules:
        analysis += wrap_text(f"breaks: {', '.join(note.violated_rules)}", analysis_width, "error")
    return join_columns(pitches, VOICE_COLUMN_WIDTH, analysis)


def _build_chord_name_lines(
    snapshot: Snapshot, changes: list[TimelineChord], width: int, height: int
) -> list[Line]:
    """Return the current chord and, if it fits, the next chord or the numeral in the small size."""
    style = "faint" if snapshot.chord is None else "dim" if snapshot.is_no_chord else "strong"
    rows = render_chord_name(snapshot.format_chord(snapshot.chord), width, height)
    lines = [[TextSpan(row, style)] for row in rows]
    left_width = max(width // 2, measure_width(lines[-1]) + SECONDARY_NAME_GAP)
    if height < LARGE_ROW_COUNT or width - left_width < MIN_SECONDARY_NAME_WIDTH:
        return lines
    if snapshot.mode == "bass" and (note := snapshot.harmonized_note):
        caption, name = f"in {note.key}", note.numeral
    elif changes:
        caption, name = "next", snapshot.format_chord(changes[0].chord)
    else:
        return lines
    right_rows = ("", "", caption, *render_chord_name(name, width - left_width, SMALL_ROW_COUNT))
    return join_columns(lines, left_width, [[TextSpan(row, "dim")] for row in right_rows])


def compute_sidebar_width(panel_width: int) -> int:
    if panel_width < MIN_SPLIT_WIDTH:
        return min(panel_width // 2, MAX_NARROW_SIDEBAR_WIDTH)
    return max(MIN_WIDE_SIDEBAR_WIDTH, panel_width * WIDE_SIDEBAR_PERCENT // 100)


class ChordPanel(Panel):
    """The chord name, with a sidebar of predicted chords or, in bass mode, the four voices."""

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        snapshot = state.snapshot
        sidebar_width = compute_sidebar_width(width)
        changes = _find_upcoming_changes(snapshot)
        if snapshot.mode == "bass" and snapshot.harmonized_note:
            sidebar = _build_voicing_lines(snapshot, snapshot.harmonized_note, sidebar_width)
        else:
            sidebar = [_build_key_line(snapshot, sidebar_width)] + [
                _build_prediction_line(snapshot, change, is_next=index == 0)
                for index, change in enumerate(changes[:MAX_PREDICTION_COUNT])
            ]
        left_width = width - sidebar_width
        names = _build_chord_name_lines(snapshot, changes, left_width - SIDEBAR_GAP, height)
        return join_columns(names, left_width, sidebar)
