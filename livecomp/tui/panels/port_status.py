"""One line for the ports with their activity indicators, the synth, and the enabled settings."""

from rich.cells import cell_len

from livecomp.engine.commands.registry import build_command
from livecomp.engine.commands.types import SetSplit, ToggleMute
from livecomp.theory.pitch import format_pitch
from livecomp.tui.key_bindings import get_key_label
from livecomp.tui.panel import Panel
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

PORT_CAPTIONS_WIDTH = len("○ in   ○ out     ")  # including the gaps
MIN_PORT_NAMES_WIDTH = 8
# Synth state -> (text, style).
SYNTH_LABELS = {
    "on": ("♪ synth", "text"),
    "muted": ("synth MUTED", "highlight"),
    "off": ("synth off", "dim"),
}
# Boolean DeviceSettings field, which is also the name of the action that toggles it -> label.
SETTING_LABELS = {
    "click": "click",
    "count_in": "count-in",
    "backing": "backing",
    "band": "band",
    "mute_drums": "drums muted",
    "mute_bass": "bass muted",
    "mute_comping": "comping muted",
    "thru": "thru",
    "make_room": "leave room",
    "rest_on_lift": "rest on lift",
}


def _build_port_label(state: ViewState, indicator: str, port_name: str, name_width: int) -> Line:
    """Return the activity indicator, its name and the port's name. A click opens the port list."""
    open_ports = OpenDialog("ports")
    is_active = port_name and indicator in state.active_indicators
    return [
        TextSpan("●", "success", open_ports) if is_active else TextSpan("○", "dim", open_ports),
        TextSpan(f" {indicator} ", "dim", open_ports),
        TextSpan(truncate_text(port_name or "none", name_width), "text", open_ports),
    ]


def _build_flags(state: ViewState) -> list[TextSpan]:
    """Return a link to any device errors, the enabled settings, and the sustain pedal if down."""
    settings = state.snapshot.device_settings
    flags = []
    if error_count := len(state.status.device_errors):
        open_messages = OpenDialog("messages")
        text = f" {get_key_label(open_messages)} {format_count(error_count, 'device problem')} "
        flags.append(TextSpan(text, "!accent", open_messages))
    flags += [
        TextSpan(label, "highlight", build_command(field))
        for field, label in SETTING_LABELS.items()
        if getattr(settings, field)
    ]
    if settings.split is not None:
        flags.append(TextSpan(f"split {format_pitch(settings.split)}", "highlight", SetSplit()))
    if state.snapshot.is_pedal_down:
        flags.append(TextSpan("pedal", "performer"))
    return flags


def _build_clock_and_synth_labels(state: ViewState) -> list[Line]:
    settings = state.snapshot.device_settings
    labels = []
    if settings.clock == "external" or settings.send_clock:
        direction = "in" if settings.clock == "external" else "out"
        labels.append(_build_port_label(state, "clock", direction, len(direction)))
    return [*labels, [TextSpan(*SYNTH_LABELS[state.status.synth_state], ToggleMute())]]


class PortStatusBar(Panel):
    """Ports, clock and synth on the left; flags on the right. Port names are truncated to fit."""

    NEEDS_EVERY_TICK = True

    def get_redraw_key(self, state: ViewState, width: int, height: int) -> object:
        status, snapshot = state.status, state.snapshot
        return (
            state.active_indicators,
            status.open_inputs,
            status.open_output,
            status.synth_state,
            status.device_errors,
            snapshot.device_settings,
            snapshot.is_pedal_down,
        )

    def build_lines(self, state: ViewState, width: int, height: int) -> list[Line]:
        flags = join_within_width([[flag] for flag in _build_flags(state)], width // 2)
        other_labels = _build_clock_and_synth_labels(state)
        fixed_width = measure_width(flags) + measure_width(join_within_width(other_labels, width))
        names_width = max(MIN_PORT_NAMES_WIDTH, width - fixed_width - PORT_CAPTIONS_WIDTH)
        input_names = ", ".join(reversed(state.status.open_inputs))
        output_name = state.status.open_output or ""
        # The output may take half of the width, or more if the inputs need less.
        max_output_width = max(names_width // 2, names_width - cell_len(input_names or "none"))
        output_width = min(cell_len(output_name or "none"), max_output_width)
        labels = [
            _build_port_label(state, "in", input_names, names_width - output_width),
            _build_port_label(state, "out", output_name, output_width),
            *other_labels,
        ]
        return [align_left_and_right(join_within_width(labels, width), flags, width)]
