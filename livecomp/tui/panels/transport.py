"""The top line (status, tempo, bar, section and preset) and the beat indicator."""

from livecomp.engine.commands.types import TapTempo, TogglePlayback, ToggleTempoLock
from livecomp.engine.snapshot import SECTION_NAMES, Snapshot
from livecomp.tui.panel import Panel
from livecomp.tui.panels.form import get_bar_number, split_bars
from livecomp.tui.styled_text import (
    Line,
    TextSpan,
    align_left_and_right,
    join_within_width,
    measure_width,
    truncate_text,
)
from livecomp.tui.ui_commands import OpenDialog
from livecomp.tui.view_state import ViewState

# Playback status -> (text, style).
STATUS_BADGES = {
    "ready": (" ■ READY ", "!dim"),
    "waiting": (" ■ WAITING FOR CLOCK ", "!highlight"),
    "counting": (" ▶ COUNT-IN ", "!highlight"),
    "playing": (" ▶ PLAYING ", "!success"),
}
STARTING_BADGE = (" ■ STARTING ", "!dim")
LISTENING_BADGE = (" ♪ LISTENING ", "!highlight")
FOLLOW_STYLES = {
    "listening": "highlight",
    "following": "success",
    "unsure": "highlight",
    "waiting": "highlight",
    "locked": "dim",
}
MAX_SECTION_LABEL_WIDTH = 12
MAX_PRESET_NAME_FRACTION = 0.2  # of the width
FIELD_GAP = 2


def _get_beat_index(snapshot: Snapshot) -> int:
    """Return the current beat within the bar, from 0."""
    return snapshot.tick % snapshot.meter.bar_ticks // snapshot.meter.beat_ticks


def _select_badge(state: ViewState) -> tuple[str, str]:
    if not state.status.is_ready:
        return STARTING_BADGE
    if state.is_finding_tempo and not state.is_running:
        return LISTENING_BADGE
    return STATUS_BADGES[state.snapshot.playback_status]


def _build_tempo(snapshot: Snapshot, is_verbose: bool) -> Line:
    """Return the tempo in beats of the meter, and whether it follows the performer."""
    meter, status, open_tempo = snapshot.meter, snapshot.follow_status, OpenDialog("tempo")
    unit = f" ({meter.beat_name})" if is_verbose and meter.beat_quarters != 1 else ""
    is_tentative = status == "listening" and snapshot.playback_status == "ready"
    bpm = f"{snapshot.bpm / meter.beat_quarters:.0f}"
    line = [
        TextSpan(bpm, "dim" if is_tentative else "strong", open_tempo),
        TextSpan(f" BPM{unit}", "dim", open_tempo),
    ]
    if status == "external":
        source = " from MIDI clock" if is_verbose else " clock"
        return [*line, TextSpan(source, "dim", OpenDialog("settings"))]
    if snapshot.chord_source == "latch" and status == "listening":  # only MIDI input is followed
        return line
    return [*line, TextSpan(f" {status}", FOLLOW_STYLES[status], ToggleTempoLock())]


def _build_bar(snapshot: Snapshot) -> Line:
    line = [TextSpan("bar ", "dim"), TextSpan(str(get_bar_number(snapshot)), "strong")]
    if snapshot.chart_bar_index is not None:
        line.append(TextSpan(f" of {len(split_bars(snapshot))}", "dim"))
    return line


def _get_section_label(snapshot: Snapshot) -> str:
    """Return the active slot's letter, or else the label of the current section of the form."""
    slots = snapshot.section_slots
    if "active" in slots:
        return SECTION_NAMES[slots.index("active")]
    has_form_labels = bool(snapshot.chart_outline.labels)
    if not has_form_labels and any(status != "empty" for status in slots):
        return ""  # an inferred letter would be taken for a slot
    return truncate_text(snapshot.section_label, MAX_SECTION_LABEL_WIDTH)


def _build_section(snapshot: Snapshot, is_verbose: bool) -> Line:
    """Return the section and the chorus, which bass mode knows only from a chart."""
    if not snapshot.chorus_number or (snapshot.mode == "bass" and not snapshot.chart_text):
        return []
    label, line = _get_section_label(snapshot), []
    if label:
        line += [TextSpan("section " * (len(label) <= 2), "dim"), TextSpan(label, "strong")]
    if "next" in snapshot.section_slots:
        next_name = SECTION_NAMES[snapshot.section_slots.index("next")]
        line.append(TextSpan(f"{' ' if label else 'section '}→ {next_name}", "highlight"))
    elif is_verbose and snapshot.chorus_number > 1:
        line += [TextSpan(", " * bool(label) + f"chorus {snapshot.chorus_number}", "dim")]
    return line


def _build_preset(snapshot: Snapshot, width: int, is_verbose: bool) -> Line:
    max_width, open_presets = int(width * MAX_PRESET_NAME_FRACTION), OpenDialog("presets")
    line = [TextSpan(truncate_text(snapshot.preset_name, max_width), "primary", open_presets)]
    if snapshot.pending_preset_name:
        pending_name = truncate_text(snapshot.pending_preset_name, max_width)
        line.append(TextSpan(f" → {pending_name}", "highlight", open_presets))
    return [TextSpan("preset ", "dim", open_presets), *line] if is_verbose else line


class TransportBar(Panel):
    """The top line of the screen."""

    IS_ON_SURFACE = True

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        snapshot = state.snapshot
        # Until the line fits, drop the preset's caption, the chorus and the tempo's beat unit.
        for detail_level in (3, 2, 1, 0):
            fields = [
                [TextSpan(*_select_badge(state), TogglePlayback())],
                _build_tempo(snapshot, is_verbose=detail_level > 0),
                [TextSpan(str(snapshot.meter), "text", OpenDialog("meter"))],
                _build_bar(snapshot),
                _build_section(snapshot, is_verbose=detail_level > 1),
            ]
            preset = _build_preset(snapshot, width, is_verbose=detail_level > 2)
            free_width = width - measure_width(preset) - FIELD_GAP
            fields = [field for field in fields if field]
            if sum(measure_width(field) + FIELD_GAP for field in fields) - FIELD_GAP <= free_width:
                break
        return [align_left_and_right(join_within_width(fields, free_width), preset, width)]


class BeatIndicator(Panel):
    """One segment for each beat of the bar, with the current beat lit. A click taps the tempo."""

    def get_redraw_key(self, state: ViewState, width: int, height: int) -> object:
        snapshot = state.snapshot
        beat_index = _get_beat_index(snapshot)
        return snapshot.playback_status, snapshot.meter, beat_index, snapshot.is_performer_turn

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        snapshot = state.snapshot
        beat_count = snapshot.meter.beats_per_bar
        current_beat = _get_beat_index(snapshot) if state.is_running else None
        if snapshot.is_performer_turn:
            lit_style = "performer"
        elif snapshot.playback_status == "playing" and current_beat != 0:
            lit_style = "primary"
        else:
            lit_style = "highlight"  # the downbeat, and every beat of a count-in
        line = []
        for beat in range(beat_count):
            # Each segment ends in a gap of one cell; the last gap is dropped.
            start, end = ((width + 1) * edge // beat_count for edge in (beat, beat + 1))
            block, style = ("▄", lit_style) if beat == current_beat else ("▁", "faint")
            line += [TextSpan(block * (end - start - 1), style, TapTempo()), TextSpan(" ")]
        return [line[:-1]]
