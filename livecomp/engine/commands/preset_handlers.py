"""Handlers for presets and knobs."""

from livecomp.engine.commands import types as commands
from livecomp.engine.commands.base import SetKnob
from livecomp.engine.components import EngineComponents
from livecomp.errors import UserError, suggest_choices

KNOB_DECIMALS = 3  # repeated adjustments must not accumulate rounding errors


def handle_set_knob(engine: EngineComponents, now_s: float, command: SetKnob) -> None:
    engine.sequencer.preset_switcher.set_knob(command.get_action_name(), command.position)


def handle_adjust_knob(
    engine: EngineComponents, now_s: float, command: commands.AdjustKnob
) -> None:
    position = engine.state.presets.get_knob(command.knob_name) + command.delta
    engine.sequencer.preset_switcher.set_knob(command.knob_name, round(position, KNOB_DECIMALS))


def handle_select_preset(
    engine: EngineComponents, now_s: float, command: commands.SelectPreset
) -> None:
    presets = engine.state.presets
    entry = presets.find_entry(command.name)
    if entry is None:
        suggestion = suggest_choices(command.name, [entry.name for entry in presets.library])
        raise UserError(f"There is no preset called {command.name!r}. {suggestion}")
    engine.sequencer.preset_switcher.select_preset(now_s, entry)


def handle_select_program(
    engine: EngineComponents, now_s: float, command: commands.SelectProgram
) -> None:
    for entry in engine.state.presets.library:
        if entry.number == command.number:
            engine.sequencer.preset_switcher.select_preset(now_s, entry)
            return
    raise UserError(
        f"Program Change {command.number} has no preset. `livecomp presets` lists them."
    )


def _select_adjacent_preset(engine: EngineComponents, now_s: float, index_change: int) -> None:
    """Select a neighbor of the selected preset, or the first preset if that one was removed."""
    presets = engine.state.presets
    names, selected_name = [entry.name for entry in presets.library], presets.selected.entry.name
    index = names.index(selected_name) + index_change if selected_name in names else 0
    engine.sequencer.preset_switcher.select_preset(now_s, presets.library[index % len(names)])


def handle_select_next_preset(
    engine: EngineComponents, now_s: float, command: commands.SelectNextPreset
) -> None:
    _select_adjacent_preset(engine, now_s, 1)


def handle_select_previous_preset(
    engine: EngineComponents, now_s: float, command: commands.SelectPreviousPreset
) -> None:
    _select_adjacent_preset(engine, now_s, -1)


def handle_replace_preset_library(
    engine: EngineComponents, now_s: float, command: commands.ReplacePresetLibrary
) -> None:
    presets = engine.state.presets
    selected_entry = presets.selected.entry
    presets.replace_library(command.entries)
    for entry in command.entries:
        if entry.name == selected_entry.name and entry != selected_entry:
            engine.sequencer.preset_switcher.select_preset(now_s, entry)
