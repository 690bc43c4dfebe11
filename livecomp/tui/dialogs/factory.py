"""Builds the dialog that a UI command names."""

from functools import partial
from typing import assert_never

from livecomp.tui.dialogs import device_settings, kept_phrases, music
from livecomp.tui.dialogs.base import Dialog
from livecomp.tui.dialogs.help import build_help_lines, build_message_log_lines
from livecomp.tui.dialogs.picker import PickerDialog, PickerOption
from livecomp.tui.dialogs.text_dialog import TextDialog
from livecomp.tui.key_bindings import KEY_BINDINGS, get_key_label
from livecomp.tui.panels.knobs import KNOB_DESCRIPTIONS
from livecomp.tui.ui_commands import OpenDialog, OpenKnobDialog
from livecomp.tui.view_state import ViewState


def build_palette_options(state: ViewState) -> list[PickerOption]:
    """Return every command with its key, followed by every preset."""
    commands = [
        PickerOption(binding.label, get_key_label(binding.command), binding.command)
        for binding in KEY_BINDINGS
        if binding.command != OpenDialog("palette")
    ]
    presets = [
        PickerOption(f"Preset: {option.label}", "", option.result)
        for option in music.build_preset_options(state)
    ]
    return commands + presets


def build_dialog(command: OpenDialog | OpenKnobDialog, state: ViewState) -> Dialog:
    if isinstance(command, OpenKnobDialog):
        title = f"{command.knob_name.capitalize()}: {KNOB_DESCRIPTIONS[command.knob_name]}"
        build_options = partial(music.build_knob_options, command.knob_name)
        return PickerDialog(title, build_options)
    match command.name:
        case "help":
            return TextDialog("Keys", build_help_lines, get_key_label(command))
        case "messages":
            title = "Messages, newest first"
            return TextDialog(title, build_message_log_lines, get_key_label(command))
        case "palette":
            return PickerDialog("Commands", build_palette_options)
        case "presets":
            title = "Presets and their Program Change numbers"
            return PickerDialog(title, music.build_preset_options)
        case "phrases":
            return PickerDialog("Kept phrases", kept_phrases.build_phrase_options)
        case "key":
            return PickerDialog("Lock the key", music.build_key_options)
        case "reset_ratings":
            title = "Forget your ratings of this style?"
            return PickerDialog(title, music.build_reset_ratings_options)
        case "ports":
            return PickerDialog("MIDI ports", device_settings.build_port_options, stays_open=True)
        case "settings":
            return PickerDialog("Settings", device_settings.build_setting_options, stays_open=True)
        case "midi_learn":
            title = "MIDI learn: what should a knob, pad or pedal do?"
            return PickerDialog(title, device_settings.build_mapping_options, stays_open=True)
        case "chart":
            return music.build_chart_prompt(state)
        case "meter":
            return music.build_meter_prompt(state)
        case "tempo":
            return music.build_tempo_prompt(state)
        case "save_preset":
            return music.build_save_preset_prompt()
        case _:
            assert_never(command.name)
