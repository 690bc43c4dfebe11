"""The picker options and prompts for musical parameters: preset, key, chart, tempo and knobs."""

import math

from livecomp.engine.commands.registry import build_command
from livecomp.engine.commands.types import (
    ResetRatings,
    SavePreset,
    SelectPreset,
    SetMeter,
    SetTempo,
    ToggleKeyLock,
)
from livecomp.errors import UserError
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter
from livecomp.timing.tempo import MAX_BPM, MIN_BPM
from livecomp.tui.dialogs.line_editor import LineEditor
from livecomp.tui.dialogs.picker import PickerOption
from livecomp.tui.dialogs.prompt import PromptDialog, parse_number
from livecomp.tui.styled_text import format_count
from livecomp.tui.ui_commands import CloseDialog
from livecomp.tui.view_state import ViewState

NEUTRAL_KNOB_PERCENT = 50


def build_preset_options(state: ViewState) -> list[PickerOption]:
    return [
        PickerOption(
            entry.name,
            f"{'' if entry.number is None else entry.number:>3}  {entry.preset.description}",
            SelectPreset(entry.name),
            is_current=entry.name == state.snapshot.preset_name,
        )
        for entry in state.status.preset_entries
    ]


def build_key_options(state: ViewState) -> list[PickerOption]:
    """Return the 24 keys, preceded by an option to unlock if the key is locked."""
    keys = [Key(tonic, is_minor) for is_minor in (False, True) for tonic in range(12)]
    options = [
        PickerOption(str(key), "", ToggleKeyLock(key), is_current=key == state.snapshot.key)
        for key in keys
    ]
    if state.snapshot.is_key_locked:
        options.insert(0, PickerOption("Unlock it, and follow my playing", "", ToggleKeyLock()))
    return options


def build_knob_options(knob_name: str, state: ViewState) -> list[PickerOption]:
    """Return the knob's positions from 100 down to 0, in steps of 10."""
    current_percent = 10 * round(getattr(state.snapshot.knobs, knob_name) * 10)
    return [
        PickerOption(
            str(percent),
            "the style's own" if percent == NEUTRAL_KNOB_PERCENT and knob_name != "swing" else "",
            build_command(knob_name, percent / 100),
            is_current=percent == current_percent,
        )
        for percent in range(100, -1, -10)
    ]


def build_reset_ratings_options(state: ViewState) -> list[PickerOption]:
    ratings = format_count(state.status.rating_count, "rating")
    return [
        PickerOption("Keep them", "", CloseDialog()),
        PickerOption(f"Forget {ratings}", "", ResetRatings()),
    ]


def build_chart_prompt(state: ViewState) -> PromptDialog:
    from livecomp.tui.dialogs.chart import ChartPrompt  # its editor is slow to import

    return ChartPrompt(state)


def build_meter_prompt(state: ViewState) -> PromptDialog:
    return PromptDialog(
        "Meter",
        "Such as 4/4, 3/4, 6/8 or 7/8.",
        LineEditor(str(state.snapshot.meter)),
        lambda text: SetMeter(Meter.parse(text)),
    )


def build_tempo_prompt(state: ViewState) -> PromptDialog:
    """Return a prompt for the tempo in beats of the meter, the unit in which it is tapped."""
    meter = state.snapshot.meter
    quarters = meter.beat_quarters
    min_bpm, max_bpm = math.ceil(MIN_BPM / quarters), math.floor(MAX_BPM / quarters)
    return PromptDialog(
        "Tempo",
        f"{meter.beat_name.capitalize()} notes a minute, from {min_bpm} to {max_bpm}.",
        LineEditor(f"{round(state.snapshot.bpm / quarters, 1):g}"),
        lambda text: SetTempo(parse_number(text, min_bpm, max_bpm) * quarters),
    )


def build_save_preset_prompt() -> PromptDialog:
    def parse_name(text: str) -> SavePreset:
        if not text:
            raise UserError("Type a name for the preset, such as late night.")
        return SavePreset(text)

    instructions = "The knobs, tempo, mode, meter, locked key and chart are kept under this name."
    return PromptDialog("Save the preset", instructions, LineEditor(), parse_name)
