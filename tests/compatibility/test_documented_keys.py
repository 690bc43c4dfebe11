"""Every key in docs/playing.md, with the stored action name and value that it sends."""

import pytest

from livecomp.engine.commands.registry import build_command
from livecomp.tui.key_bindings import BINDINGS_BY_KEY
from livecomp.tui.ui_commands import (
    AdjustSelectedKnob,
    MoveKnobSelection,
    OpenDialog,
    Quit,
    ToggleView,
)

# Key -> action name as stored in mappings.toml.
ACTION_KEYS = {
    "space": "play",
    "escape": "panic",
    "b": "tap",
    "J": "beat_one",
    "<": "half_time",
    ">": "double_time",
    "F": "tempo_lock",
    "=": "faster",
    "+": "faster",
    "-": "slower",
    "M": "tempo",
    "C": "click",
    "I": "count_in",
    "m": "mute",
    "d": "demo",
    "l": "looper",
    "B": "backing",
    "ctrl+b": "band",
    "ctrl+r": "mute_drums",
    "ctrl+t": "mute_bass",
    "ctrl+g": "mute_comping",
    "k": "key_lock",
    "}": "chart_up",
    "{": "chart_down",
    "'": "transpose_up",
    "pageup": "transpose_up",
    ";": "transpose_down",
    "pagedown": "transpose_down",
    "f": "freeze",
    "v": "vary",
    "n": "renew",
    ",": "back",
    ".": "forward",
    "z": "end_phrase",
    "x": "ending",
    "s": "save_bars",
    "S": "save_take",
    "ctrl+s": "save_score",
    "ctrl+k": "keep",
    "g": "like",
    "h": "dislike",
    "a": "audition",
    "backspace": "undo_rating",
    "X": "reset_taste",
    "j": "trade",
    "o": "motif",
    "i": "make_room",
    "K": "split",
    "H": "rest_on_lift",
    "D": "pedal_inverted",
    "G": "thru",
    "[": "previous_preset",
    "]": "next_preset",
    "/": "mode",
    "N": "save_preset",
}
# (action name, the keys that send it with the values 1, 2, 3 and so on)
NUMBERED_ACTION_KEYS = (
    ("latch", "q w e r t y u"),
    ("latch_seventh", "Q W E R T Y U"),
    ("redo", "f1 f2 f3 f4 f5 f6 f7 f8"),
    ("redo", "! @ # $ % ^ & *"),
    ("section", "f9 f10 f11 f12"),
    ("section", "( ) _ ~"),
    ("rate", "1 2 3 4 5 6 7 8 9 0"),
)
STORED_ACTIONS = {key: (name, None) for key, name in ACTION_KEYS.items()} | {
    key: (name, value)
    for name, keys in NUMBERED_ACTION_KEYS
    for value, key in enumerate(keys.split(), start=1)
}
STORED_ACTIONS |= {"\\": ("loop_bars", 4), "ctrl+l": ("loop_bars", 8)}
# The keys of those actions that first ask for a value or for confirmation.
DIALOG_KEYS = {
    "M": OpenDialog("tempo"),
    "N": OpenDialog("save_preset"),
    "X": OpenDialog("reset_ratings"),
}
# Key -> command, for the keys that the UI handles itself. They have no stored name.
UI_KEYS = {
    "left": MoveKnobSelection(-1),
    "right": MoveKnobSelection(1),
    "up": AdjustSelectedKnob(0.05),
    "down": AdjustSelectedKnob(-0.05),
    "c": OpenDialog("chart"),
    "L": OpenDialog("key"),
    "V": OpenDialog("meter"),
    "p": OpenDialog("presets"),
    "ctrl+o": OpenDialog("phrases"),
    "P": OpenDialog("ports"),
    "O": OpenDialog("settings"),
    "A": OpenDialog("midi_learn"),
    "tab": ToggleView(),
    "Z": OpenDialog("messages"),
    "ctrl+p": OpenDialog("palette"),
    ":": OpenDialog("palette"),
    "?": OpenDialog("help"),
    "ctrl+q": Quit(),
    "ctrl+c": Quit(),
}


@pytest.mark.parametrize(("key", "expected"), STORED_ACTIONS.items())
def test_key_sends_documented_action(key, expected):
    binding = BINDINGS_BY_KEY[key]
    assert binding.mapping_target == expected
    assert binding.command == (DIALOG_KEYS.get(key) or build_command(*expected))


@pytest.mark.parametrize(("key", "expected_command"), UI_KEYS.items())
def test_ui_key_has_documented_function(key, expected_command):
    assert BINDINGS_BY_KEY[key].command == expected_command


def test_every_bound_key_is_listed():
    assert BINDINGS_BY_KEY.keys() == STORED_ACTIONS.keys() | UI_KEYS.keys()
