"""The table of key bindings, from which the keys, help, palette and MIDI learn list all derive.

To bind a new engine action, add one row to `_ACTION_KEYS`.
"""

from collections.abc import Iterator
from typing import NamedTuple

from livecomp.engine.commands.base import Command, MappingTarget
from livecomp.engine.commands.registry import ACTIONS, build_command
from livecomp.engine.commands.types import (
    KNOB_NAMES,
    DecreaseTempo,
    IncreaseTempo,
    LatchSeventh,
    LatchTriad,
    MarkDownbeat,
    Panic,
    TapTempo,
)
from livecomp.engine.snapshot import SECTION_NAMES
from livecomp.tui.key_repeat import RepeatPolicy
from livecomp.tui.ui_commands import (
    AdjustSelectedKnob,
    AnyCommand,
    MoveKnobSelection,
    OpenDialog,
    OpenKnobDialog,
    Quit,
    SelectKnob,
    ToggleView,
    UiCommand,
)

KNOB_STEP = 0.05

_STEPPING_COMMANDS = (IncreaseTempo, DecreaseTempo, AdjustSelectedKnob, MoveKnobSelection)
_TIME_CRITICAL_COMMANDS = (Panic, TapTempo, MarkDownbeat, LatchTriad, LatchSeventh)


class KeyBinding(NamedTuple):
    """A command with its keys, and its group and label in help and the palette."""

    command: AnyCommand
    group: str
    label: str
    keys: tuple[str, ...]  # the first is the one displayed
    mapping_target: MappingTarget | None = None  # None if MIDI learn cannot map the command

    @property
    def repeat_policy(self) -> RepeatPolicy:
        if isinstance(self.command, _STEPPING_COMMANDS):
            return RepeatPolicy.RATE_LIMITED
        if isinstance(self.command, _TIME_CRITICAL_COMMANDS):
            return RepeatPolicy.ONCE_WITHOUT_DELAY
        return RepeatPolicy.ONCE


# Action name -> keys. Spaces separate the keys of an action's values; `|` separates alternatives.
_ACTION_KEYS = {
    "play": "space",
    "panic": "escape",
    "tap": "b",
    "beat_one": "J",
    "half_time": "<",
    "double_time": ">",
    "tempo_lock": "F",
    "faster": "=|+",
    "slower": "-",
    "click": "C",
    "count_in": "I",
    "mute": "m",
    "demo": "d",
    "latch": "q w e r t y u",
    "latch_seventh": "Q W E R T Y U",
    "looper": "l",
    "loop_bars": "\\ ctrl+l",
    "backing": "B",
    "band": "ctrl+b",
    "mute_drums": "ctrl+r",
    "mute_bass": "ctrl+t",
    "mute_comping": "ctrl+g",
    "key_lock": "k",
    "chart_up": "}",
    "chart_down": "{",
    "transpose_up": "'|pageup",
    "transpose_down": ";|pagedown",
    "freeze": "f",
    "vary": "v",
    "renew": "n",
    "redo": "f1|! f2|@ f3|# f4|$ f5|% f6|^ f7|& f8|*",
    "back": ",",
    "forward": ".",
    "end_phrase": "z",
    "ending": "x",
    "section": "f9|( f10|) f11|_ f12|~",
    "clear_section": "   ",  # four values without keys
    "keep": "ctrl+k",
    "like": "g",
    "dislike": "h",
    "rate": "1 2 3 4 5 6 7 8 9 0",
    "audition": "a",
    "undo_rating": "backspace",
    "reset_taste": "X",
    "trade": "j",
    "motif": "o",
    "make_room": "i",
    "split": "K",
    "rest_on_lift": "H",
    "pedal_inverted": "D",
    "thru": "G",
    "next_preset": "]",
    "previous_preset": "[",
    "mode": "/",
    "save_preset": "N",
    "save_bars": "s",
    "save_take": "S",
    "save_score": "ctrl+s",
    "tempo": "M",
    **dict.fromkeys(KNOB_NAMES, ""),  # selected and adjusted with the arrow keys
}

# Action name -> the dialog that asks for the action's value, or for confirmation.
_ACTION_DIALOGS: dict[str, UiCommand] = {
    "tempo": OpenDialog("tempo"),
    "save_preset": OpenDialog("save_preset"),
    "reset_taste": OpenDialog("reset_ratings"),
    **{knob_name: OpenKnobDialog(knob_name) for knob_name in KNOB_NAMES},
}

_SECTION_ACTIONS = ("section", "clear_section")

_UI_BINDINGS = (
    KeyBinding(MoveKnobSelection(-1), "Knobs", "Choose the knob to the left", ("left",)),
    KeyBinding(MoveKnobSelection(1), "Knobs", "Choose the knob to the right", ("right",)),
    KeyBinding(AdjustSelectedKnob(KNOB_STEP), "Knobs", "Turn the chosen knob up", ("up",)),
    KeyBinding(AdjustSelectedKnob(-KNOB_STEP), "Knobs", "Turn the chosen knob down", ("down",)),
    KeyBinding(OpenDialog("chart"), "Chords", "Type or paste a chart, or give its file", ("c",)),
    KeyBinding(OpenDialog("key"), "Chords", "Choose a key and lock it", ("L",)),
    KeyBinding(OpenDialog("meter"), "Transport", "Type the meter", ("V",)),
    KeyBinding(OpenDialog("presets"), "Presets", "Choose a preset", ("p",)),
    KeyBinding(OpenDialog("phrases"), "Sections", "List the kept phrases", ("ctrl+o",)),
    KeyBinding(OpenDialog("ports"), "Setup", "Choose MIDI ports", ("P",)),
    KeyBinding(OpenDialog("settings"), "Setup", "Change the settings", ("O",)),
    KeyBinding(OpenDialog("midi_learn"), "Setup", "MIDI learn and mappings", ("A",)),
    KeyBinding(ToggleView(), "Screen", "Show or hide the evolution view", ("tab",)),
    KeyBinding(OpenDialog("messages"), "Screen", "Read earlier messages", ("Z",)),
    KeyBinding(OpenDialog("palette"), "Screen", "Find any command by name", ("ctrl+p", ":")),
    KeyBinding(OpenDialog("help"), "Screen", "List every key", ("?",)),
    KeyBinding(Quit(), "Screen", "Quit", ("ctrl+q", "ctrl+c")),
)

_KEY_LABELS = {
    "escape": "esc",
    "backspace": "bksp",
    "left": "←",
    "right": "→",
    "up": "↑",
    "down": "↓",
    **{f"f{number}": f"F{number}" for number in range(1, 13)},
}


def format_action_value(action_name: str, value: int) -> str:
    """Return `value` as the screen names it: a letter for a section slot, or else the number."""
    return SECTION_NAMES[value - 1] if action_name in _SECTION_ACTIONS else str(value)


def _build_action_bindings() -> Iterator[tuple[MappingTarget, KeyBinding]]:
    """Yield one binding for each engine action, or for each value of an action that has values."""
    for action in ACTIONS.values():
        key_specs = _ACTION_KEYS[action.name].split(" ")
        for value, key_spec in zip(action.values or (None,), key_specs, strict=True):
            command = _ACTION_DIALOGS.get(action.name) or build_command(action.name, value)
            label = action.label
            if value is not None:
                label += f": {format_action_value(action.name, value)}"
            keys = tuple(key_spec.split("|")) if key_spec else ()
            target = MappingTarget(action.name, value)
            yield target, KeyBinding(command, action.group, label, keys, target)


BINDINGS_BY_TARGET = dict(_build_action_bindings())
KEY_BINDINGS = (*BINDINGS_BY_TARGET.values(), *_UI_BINDINGS)
BINDINGS_BY_KEY = {key: binding for binding in KEY_BINDINGS for key in binding.keys}
_BINDINGS_BY_COMMAND = {binding.command: binding for binding in KEY_BINDINGS}


def format_key(key: str) -> str:
    """Return the displayed name of `key`."""
    return _KEY_LABELS.get(key, key)


def get_key_label(command: AnyCommand) -> str:
    """Return the displayed name of the key bound to `command`, or "" if it has no key."""
    keys = _BINDINGS_BY_COMMAND[command].keys
    return format_key(keys[0]) if keys else ""


def get_target_label(target: MappingTarget) -> str:
    """Return the label of `target`, or its action name if it has no binding."""
    binding = BINDINGS_BY_TARGET.get(target)
    return binding.label if binding else target.action


def get_mapping_target(command: AnyCommand) -> MappingTarget | None:
    """Return what MIDI learn maps for text that sends `command`, or None if it maps nothing."""
    if binding := _BINDINGS_BY_COMMAND.get(command):
        return binding.mapping_target
    if isinstance(command, SelectKnob):
        return MappingTarget(command.knob_name)
    if isinstance(command, Command) and command.get_action_name() in ACTIONS:
        return MappingTarget(command.get_action_name())
    return None
