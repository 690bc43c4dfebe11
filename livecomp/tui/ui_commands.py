"""Commands that the user interface executes itself, instead of sending them to the session."""

from typing import Literal

from msgspec import Struct

from livecomp.engine.commands.base import Command

DialogName = Literal[
    "chart",
    "help",
    "key",
    "messages",
    "meter",
    "midi_learn",
    "palette",
    "phrases",
    "ports",
    "presets",
    "reset_ratings",
    "save_preset",
    "settings",
    "tempo",
]


class UiCommand(Struct, frozen=True):
    """Base class of the commands that `LivecompApp` handles."""


class Quit(UiCommand, frozen=True):
    """Exit the app."""


class ToggleView(UiCommand, frozen=True):
    """Switch between the piano roll and the detail view: evolution, or voices in bass mode."""


class SelectKnob(UiCommand, frozen=True):
    """Make `knob_name` the knob that the arrow keys adjust."""

    knob_name: str


class MoveKnobSelection(UiCommand, frozen=True):
    """Select the knob `offset` columns to the right, wrapping around."""

    offset: int


class AdjustSelectedKnob(UiCommand, frozen=True):
    """Add `delta` to the position of the selected knob."""

    delta: float


class OpenDialog(UiCommand, frozen=True):
    """Replace any open dialogs with the dialog `name`."""

    name: DialogName


class OpenKnobDialog(UiCommand, frozen=True):
    """Replace any open dialogs with the list of positions for `knob_name`."""

    knob_name: str


class ChooseOption(UiCommand, frozen=True):
    """Choose row `index` of the visible picker, which handles this command itself."""

    index: int


class CloseDialog(UiCommand, frozen=True):
    """Close the visible dialog and return to the one that opened it, if any."""


AnyCommand = Command | UiCommand
