"""The bottom bar of clickable key hints. A message replaces its upper row."""

from livecomp.engine.commands import types as commands
from livecomp.engine.snapshot import Snapshot
from livecomp.theory.chord import build_diatonic_chord, format_chord
from livecomp.tui.key_bindings import get_key_label, get_target_label
from livecomp.tui.panel import Panel
from livecomp.tui.state_hints import select_hints
from livecomp.tui.styled_text import (
    Line,
    TextSpan,
    align_left_and_right,
    build_key_hint,
    join_within_width,
    measure_width,
    wrap_text,
)
from livecomp.tui.ui_commands import AnyCommand, OpenDialog, ToggleView
from livecomp.tui.view_state import ViewState

MAX_MESSAGE_ROWS = 4
HINT_GROUP_GAP = 2
MAX_HINT_COUNT = 7


def _get_message(state: ViewState) -> str:
    """Return a prompt for the MIDI input that the engine awaits, or else the notification."""
    if target := state.snapshot.learn_target:
        cancel_key = get_key_label(OpenDialog("midi_learn"))
        return f"Move a knob, pad or pedal for “{get_target_label(target)}”. {cancel_key} cancels."
    if state.snapshot.is_awaiting_split:
        return "Press the lowest key of your solo hand on the MIDI keyboard."
    return state.notification


def build_message_lines(state: ViewState, width: int) -> list[Line]:
    """Return the current message in at most `MAX_MESSAGE_ROWS` lines, or no lines."""
    lines = wrap_text(_get_message(state), width, "highlight")
    if len(lines) > MAX_MESSAGE_ROWS:
        lines[MAX_MESSAGE_ROWS - 1 :] = [build_key_hint(OpenDialog("messages"), "shows the rest")]
    return lines


def _build_chord_hints(snapshot: Snapshot) -> list[Line]:
    hints = []
    for degree in commands.SCALE_DEGREES:
        chord = build_diatonic_chord(snapshot.key, degree, with_seventh=False)
        name = format_chord(chord, snapshot.key)
        hints.append(build_key_hint(commands.LatchTriad(degree), name, chord == snapshot.chord))
    return hints


def _uses_chord_keys(state: ViewState) -> bool:
    """Return whether the chords come from the computer's keys, or have no source yet."""
    snapshot = state.snapshot
    if snapshot.mode == "bass" or snapshot.chart_text:
        return False
    return snapshot.chord_source == "latch" or snapshot.chord is None


def _build_screen_hints(state: ViewState) -> list[Line]:
    """Return the hints that apply in every state."""
    detail_name = "voices" if state.snapshot.mode == "bass" else "evolution"
    return_caption = f"hide {detail_name}" if state.is_split_view else "piano roll"
    hints = [
        build_key_hint(ToggleView(), return_caption if state.is_detail_view else detail_name),
        build_key_hint(commands.Panic(), "panic"),
    ]
    if state.has_knobs:
        hints.append([TextSpan("←→↑↓", "highlight"), TextSpan(" knobs", "dim")])
    return hints


def _build_upper_row(state: ViewState, width: int) -> Line:
    chord_hints = _build_chord_hints(state.snapshot) if _uses_chord_keys(state) else []
    left = join_within_width(chord_hints, width)
    free_width = width - measure_width(left) - HINT_GROUP_GAP
    right = join_within_width(_build_screen_hints(state), free_width)
    return align_left_and_right(left, right, width)


def _highlight_command(line: Line, command: AnyCommand) -> Line:
    return [span._replace(style="!highlight") if span.command == command else span for span in line]


class KeyHintBar(Panel):
    """The keys for the current state on the last row; above it, a message or the other keys."""

    IS_ON_SURFACE = True

    def get_redraw_key(self, state: ViewState, width: int, height: int) -> object:
        snapshot = state.snapshot
        return (
            select_hints(state),
            _uses_chord_keys(state) and (snapshot.key, snapshot.chord),
            snapshot.mode,
            state.is_detail_view,
            state.pressed_command,
            _get_message(state),
        )

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        hints = [build_key_hint(*hint) for hint in select_hints(state)[:MAX_HINT_COUNT]]
        help_hint = [TextSpan(" " * HINT_GROUP_GAP), *build_key_hint(OpenDialog("help"), "help")]
        last_row = join_within_width(hints, width - measure_width(help_hint))
        upper_rows = build_message_lines(state, width) or [_build_upper_row(state, width)]
        lines = [*upper_rows, align_left_and_right(last_row, help_hint, width)][-height:]
        if state.pressed_command:
            lines = [_highlight_command(line, state.pressed_command) for line in lines]
        return lines
