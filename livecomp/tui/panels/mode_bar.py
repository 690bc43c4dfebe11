"""One line with a badge for each active performance mode, and the chart as text."""

from livecomp.engine.commands.types import (
    AuditionCandidate,
    CycleTrading,
    SelectSection,
    StepForward,
    ToggleFreeze,
    ToggleMode,
)
from livecomp.engine.snapshot import SECTION_NAMES, Snapshot
from livecomp.tui.key_bindings import get_key_label
from livecomp.tui.panel import Panel
from livecomp.tui.panels.form import get_progression_name, has_form, split_bars
from livecomp.tui.panels.piano_roll import build_legend
from livecomp.tui.styled_text import (
    Line,
    TextSpan,
    align_left_and_right,
    format_count,
    join_within_width,
    measure_width,
    truncate_text,
)
from livecomp.tui.ui_commands import OpenDialog
from livecomp.tui.view_state import ViewState

BAR_SEPARATOR = " | "
LEGEND_GAP = 2
MAX_TITLE_WIDTH = 40
# Slot status -> (template, style). The status does not rely on color.
SECTION_BADGES = {
    "stored": (" {} ", "text"),
    "active": ("[{}]", "!primary"),
    "next": ("→{} ", "!accent"),
}
NO_CHORD_MESSAGE = "The melody waits for a chord. Play one, or press a key from q to u."
FOLLOW_GUIDANCE = {
    "unsure": "Unsure of the beat. Play plainly, or tap it.",
    "waiting": "Holding a fermata. Your next key is beat one.",
}


def _build_trading_badge(snapshot: Snapshot) -> TextSpan:
    if snapshot.playback_status != "playing":
        turn, style = "YOU START", "!performer"
    elif snapshot.is_performer_turn:
        turn, style = "YOUR TURN", "!performer"
    else:
        turn, style = "MY TURN", "!primary"
    return TextSpan(f" TRADING {snapshot.trading_turn_bars}s: {turn} ", style, CycleTrading())


def _build_section_badges(snapshot: Snapshot) -> list[TextSpan]:
    """Return the key and the letter of each stored section."""
    badges = []
    for index, status in enumerate(snapshot.section_slots):
        if status != "empty":
            command, (template, style) = SelectSection(index + 1), SECTION_BADGES[status]
            text = f"{get_key_label(command)} {SECTION_NAMES[index]}"
            badges.append(TextSpan(template.format(text), style, command))
    return badges


def _build_badges(snapshot: Snapshot) -> list[TextSpan]:
    """Return a badge for each active mode. A click on a badge changes its mode."""
    if snapshot.mode == "bass":
        return [TextSpan(" BASS MODE ", "!performer", ToggleMode())]
    badges = _build_section_badges(snapshot)
    if snapshot.trading_turn_bars:
        badges.append(_build_trading_badge(snapshot))
    if snapshot.audition_index is not None:
        text = f" AUDITION {snapshot.audition_index + 1} "
        badges.append(TextSpan(text, "!highlight", AuditionCandidate()))
    elif snapshot.history_depth:
        text = f" {format_count(snapshot.history_depth, 'phrase')} BACK "
        badges.append(TextSpan(text, "!highlight", StepForward()))
    elif snapshot.frozen_bar_count:
        text = f" FROZEN {format_count(snapshot.frozen_bar_count, 'bar')} "
        badges.append(TextSpan(text, "!primary", ToggleFreeze()))
    if snapshot.is_ending:
        badges.append(TextSpan(" ENDING ", "!accent"))
    return badges


def _get_guidance(snapshot: Snapshot) -> str:
    """Return what the performer should do now, if playback is waiting for something."""
    if snapshot.playback_status != "playing":
        return ""
    if snapshot.mode == "melody" and snapshot.chord is None:
        return NO_CHORD_MESSAGE
    return FOLLOW_GUIDANCE.get(snapshot.follow_status, "")


def _build_chart_line(snapshot: Snapshot, width: int) -> Line:
    """Return the chart with the current bar marked. A long chart scrolls two bars at a time."""
    edit_chart = OpenDialog("chart")
    bars = snapshot.chart_text.split(BAR_SEPARATOR)
    index = snapshot.chart_bar_index
    if snapshot.playback_status != "playing" or index is None or index >= len(bars):
        return [TextSpan(snapshot.chart_text, "text", edit_chart)]
    first_index = 0 if len(snapshot.chart_text) <= width else index - index % 2
    ellipsis = "… " if first_index else ""
    before = ellipsis + "".join(bar + BAR_SEPARATOR for bar in bars[first_index:index])
    after = "".join(BAR_SEPARATOR + bar for bar in bars[index + 1 : index + width])
    return [
        TextSpan(before, "text", edit_chart),
        TextSpan(bars[index], "!text", edit_chart),
        TextSpan(after, "text", edit_chart),
    ]


def _build_song_line(snapshot: Snapshot) -> Line:
    """Return the title, key and length of the chart that the form panel shows."""
    outline = snapshot.chart_outline
    length = format_count(len(split_bars(snapshot)), "bar")
    details = f"in {outline.key_name}, {length}" if outline.key_name else length
    title = truncate_text(outline.title, MAX_TITLE_WIDTH) + "  " * bool(outline.title)
    return [TextSpan(title, "strong", OpenDialog("chart")), TextSpan(details, "dim")]


class ModeBar(Panel):
    """The mode badges, the chart or any guidance and, if it fits, the piano roll's legend."""

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        snapshot = state.snapshot
        line = join_within_width([[badge] for badge in _build_badges(snapshot)], width, " ")
        line += [TextSpan(" " if line else "")]
        if has_form(snapshot):
            line += _build_song_line(snapshot)
        elif snapshot.chart_text:
            line.append(TextSpan(f"{get_progression_name(snapshot)} ", "dim", OpenDialog("chart")))
            line += _build_chart_line(snapshot, width - measure_width(line))
        else:
            line.append(TextSpan(_get_guidance(snapshot), "highlight"))
        legend = build_legend(state)
        has_space = measure_width(line + legend) + LEGEND_GAP <= width
        is_roll_replaced = state.is_detail_view and not state.is_split_view
        shows_legend = has_space and state.has_piano_roll and not is_roll_replaced
        return [align_left_and_right(line, legend if shows_legend else [], width)]
