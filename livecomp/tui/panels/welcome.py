"""The panel shown before playback, in place of the piano roll: how to start, and device errors."""

from livecomp.engine.commands.types import PlayDemo, ToggleMode, TogglePlayback
from livecomp.tui.panel import Panel
from livecomp.tui.panels.form import get_progression_name
from livecomp.tui.styled_text import Line, TextSpan, build_key_hint, wrap_text
from livecomp.tui.ui_commands import OpenDialog
from livecomp.tui.view_state import ViewState

SIDE_MARGIN = 2
MAX_ERROR_WIDTH = 100


def _build_instructions(state: ViewState) -> list[Line]:
    snapshot = state.snapshot
    if not state.status.is_ready:
        return [[TextSpan("Starting…", "dim")]]
    if snapshot.playback_status == "waiting":
        instruction = "Press play in your DAW or sequencer. If its clock runs, play a chord."
        caption = "opens the settings: set the clock to internal to play alone"
        settings_hint = build_key_hint(OpenDialog("settings"), caption)
        return [[TextSpan(instruction, "strong")], [], settings_hint]
    if state.is_finding_tempo:
        instruction = "Listening for your tempo. Keep playing in time for a bar or two."
        return [[TextSpan(instruction, "highlight")]]
    if snapshot.chart_text:
        text = f" The {get_progression_name(snapshot)} is ready: press space. "
        return [[TextSpan(text, "!highlight", TogglePlayback())]]
    return _build_input_hints(state)


def _build_input_hints(state: ViewState) -> list[Line]:
    """Return the ways to provide chords or a bass line, the simplest first."""
    has_input = bool(state.status.open_inputs)
    if state.snapshot.mode == "bass":
        instruction = "Play a bass line on your MIDI keyboard, one note at a time."
        caption = "switches to melody mode, which needs no MIDI keyboard"
        return [[TextSpan(instruction, "strong")], [], build_key_hint(ToggleMode(), caption)]
    if has_input:
        instruction = "Play chords on your MIDI keyboard, at any tempo. A melody joins you."
    else:
        instruction = "No MIDI keyboard is connected. Plug one in, or use these keys."
    latch_hint = [
        TextSpan("q w e r t y u", "highlight"),
        TextSpan(" each hold a chord of the key; shift adds its seventh", "dim"),
    ]
    demo_hint = build_key_hint(PlayDemo(), "plays a demonstration")
    if state.status.is_first_run and not (has_input or state.has_take):
        demo_hint = [TextSpan(" New here? Press d for a demonstration. ", "!highlight", PlayDemo())]
    chart_caption = "takes a chart, such as Dm7 G7 | Cmaj7. Or paste an iReal Pro link."
    chart_hint = build_key_hint(OpenDialog("chart"), chart_caption)
    return [[TextSpan(instruction, "strong")], [], latch_hint, chart_hint, demo_hint]


class WelcomePanel(Panel):
    """Instructions for starting playback, followed by any device errors."""

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        text_width = width - 2 * SIDE_MARGIN
        lines = _build_instructions(state)
        error_lines = [
            line
            for error in state.status.device_errors
            for line in wrap_text(f"! {error}", min(MAX_ERROR_WIDTH, text_width), "accent", "  ")
        ]
        if len(lines) + len(error_lines) >= height:
            lines = [line for line in lines if line]  # drops the blank lines
        elif error_lines:
            lines.append([])
        lines += error_lines
        if len(lines) > height:
            lines[height - 1 :] = [build_key_hint(OpenDialog("messages"), "shows the rest")]
        top_margin: list[Line] = [[]] * ((height - len(lines)) // 3)
        return top_margin + [[TextSpan(" " * SIDE_MARGIN), *line] for line in lines]
