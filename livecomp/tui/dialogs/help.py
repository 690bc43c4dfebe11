"""The text of the help dialog, built from the key bindings, and of the message log."""

from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from livecomp.engine.commands.registry import ACTIONS
from livecomp.tui.key_bindings import KEY_BINDINGS, KeyBinding, format_action_value, get_key_label
from livecomp.tui.panels.knobs import KNOB_DESCRIPTIONS
from livecomp.tui.panels.piano_roll import build_legend
from livecomp.tui.styled_text import Line, TextSpan, build_heading, join_columns, wrap_text
from livecomp.tui.ui_commands import OpenDialog, OpenKnobDialog
from livecomp.tui.view_state import ViewState

KEY_COLUMN_WIDTH, KNOB_COLUMN_WIDTH = 7, 12
MIN_COLUMN_WIDTH, COLUMN_GAP, MAX_COLUMN_COUNT = 34, 3, 3
MOUSE_NOTE = "A capital needs shift. Click a line to do it; right-click for MIDI learn."
ROLL_NOTE = "Notes to the right of the playhead are planned, and may yet change."


class HelpEntry(NamedTuple):
    """One binding, or the bindings for all values of one action."""

    group: str
    label: str
    bindings: list[KeyBinding]


def _get_entry_label(binding: KeyBinding) -> str:
    target = binding.mapping_target
    if target is None or target.value is None:
        return "Type the tempo" if binding.command == OpenDialog("tempo") else binding.label
    action = ACTIONS[target.action]
    first, *inner, last = (format_action_value(action.name, value) for value in action.values)
    return f"{action.label}: {first} {'to' if inner else 'or'} {last}"


def list_help_entries() -> list[HelpEntry]:
    """Return the entries in display order. The knobs are reached with the arrow keys."""
    groups = list(dict.fromkeys(binding.group for binding in KEY_BINDINGS))
    bindings = [each for each in KEY_BINDINGS if not isinstance(each.command, OpenKnobDialog)]
    bindings.sort(key=lambda binding: groups.index(binding.group))
    return [
        HelpEntry(group, label, list(entry_bindings))
        for (group, label), entry_bindings in groupby(
            bindings, lambda binding: (binding.group, _get_entry_label(binding))
        )
    ]


def _format_trigger(binding: KeyBinding) -> str:
    """Return the key of `binding`, or if it has none, its value as a button."""
    target = binding.mapping_target
    if binding.keys or target is None or target.value is None:
        return get_key_label(binding.command)
    return f"[{format_action_value(target.action, target.value)}]"


def _build_entry_lines(entry: HelpEntry, width: int) -> list[Line]:
    """Return a key beside its label or, for several bindings, a row of keys above the label."""
    label_lines = wrap_text(entry.label, width - KEY_COLUMN_WIDTH)
    keys = [
        TextSpan(f"{_format_trigger(binding)} ", "highlight", binding.command)
        for binding in entry.bindings
    ]
    if len(keys) > 1:
        return [keys, *join_columns([], KEY_COLUMN_WIDTH, label_lines)]
    lines = join_columns([keys], KEY_COLUMN_WIDTH, label_lines)
    return [[span._replace(command=keys[0].command) for span in line] for line in lines]


@lru_cache(maxsize=4)
def _build_groups(width: int) -> list[list[Line]]:
    """Return the lines of each group of keys."""
    return [
        [
            build_heading(group, width),
            *(line for entry in entries for line in _build_entry_lines(entry, width)),
            [],
        ]
        for group, entries in groupby(list_help_entries(), lambda entry: entry.group)
    ]


def _build_knob_lines(width: int) -> list[Line]:
    lines = [build_heading("What the knobs do", width)]
    for name, description in KNOB_DESCRIPTIONS.items():
        description_lines = wrap_text(description, width - KNOB_COLUMN_WIDTH)
        lines += join_columns([[TextSpan(name, "primary")]], KNOB_COLUMN_WIDTH, description_lines)
    return lines


def build_help_lines(state: ViewState, width: int) -> list[Line]:
    fitting_column_count = (width + COLUMN_GAP) // (MIN_COLUMN_WIDTH + COLUMN_GAP)
    column_count = max(1, min(MAX_COLUMN_COUNT, fitting_column_count))
    column_width = (width + COLUMN_GAP) // column_count - COLUMN_GAP
    columns: list[list[Line]] = [[] for _ in range(column_count)]
    for group_lines in _build_groups(column_width):
        shortest_column = min(columns, key=len)
        shortest_column.extend(group_lines)
    table = columns.pop()
    for column in reversed(columns):
        table = join_columns(column, column_width + COLUMN_GAP, table)
    return [
        *wrap_text(MOUSE_NOTE, width, "dim"),
        [],
        *table,
        *_build_knob_lines(width),
        [],
        build_heading("The piano roll", width),
        build_legend(state),
        *wrap_text(ROLL_NOTE, width, "dim"),
    ]


def build_message_log_lines(state: ViewState, width: int) -> list[Line]:
    """Return the current device errors, followed by past notifications from newest to oldest."""
    lines: list[Line] = []
    for error in state.status.device_errors:
        lines += [*wrap_text(f"! {error}", width, "accent", indent="  "), []]
    for notification in state.notification_history:
        lines += wrap_text(f"• {notification}", width, indent="  ")
    return lines or [[TextSpan("No messages so far.", "dim")]]
