"""The table that maps each command type to its handler."""

from collections.abc import Callable
from typing import Any, TypeVar

from livecomp.engine.commands import (
    chord_handlers,
    device_handlers,
    phrase_handlers,
    preset_handlers,
    section_handlers,
    transport_handlers,
)
from livecomp.engine.commands import types as commands
from livecomp.engine.commands.base import Command, RuntimeCommand, SetKnob, ToggleDeviceSetting
from livecomp.engine.components import EngineComponents
from livecomp.errors import UserError

_CommandT = TypeVar("_CommandT", bound=Command)

# Called as `handler(engine, now_s, command)`. It raises UserError to reject the command.
Handler = Callable[[EngineComponents, float, _CommandT], None]


def _bind_handler(
    command_type: type[_CommandT], handler: Handler[_CommandT]
) -> tuple[type[Command], Handler[Any]]:
    """Return one row of `HANDLERS`. The signature makes mypy check that the two match."""
    return command_type, handler


HANDLERS = dict(
    [
        _bind_handler(commands.TogglePlayback, transport_handlers.handle_toggle_playback),
        _bind_handler(commands.Stop, transport_handlers.handle_stop),
        _bind_handler(commands.Panic, transport_handlers.handle_panic),
        _bind_handler(commands.SetTempo, transport_handlers.handle_set_tempo),
        _bind_handler(commands.TapTempo, transport_handlers.handle_tap_tempo),
        _bind_handler(commands.MarkDownbeat, transport_handlers.handle_mark_downbeat),
        _bind_handler(commands.HalveTempo, transport_handlers.handle_halve_tempo),
        _bind_handler(commands.DoubleTempo, transport_handlers.handle_double_tempo),
        _bind_handler(commands.ToggleTempoLock, transport_handlers.handle_toggle_tempo_lock),
        _bind_handler(commands.IncreaseTempo, transport_handlers.handle_increase_tempo),
        _bind_handler(commands.DecreaseTempo, transport_handlers.handle_decrease_tempo),
        _bind_handler(commands.SetMeter, transport_handlers.handle_set_meter),
        _bind_handler(commands.ToggleMode, transport_handlers.handle_toggle_mode),
        _bind_handler(commands.PlayDemo, chord_handlers.handle_play_demo),
        _bind_handler(commands.SetChart, chord_handlers.handle_set_chart),
        _bind_handler(commands.SetProgression, chord_handlers.handle_set_progression),
        _bind_handler(commands.LatchTriad, chord_handlers.handle_latch_triad),
        _bind_handler(commands.LatchSeventh, chord_handlers.handle_latch_seventh),
        _bind_handler(commands.SetChord, chord_handlers.handle_set_chord),
        _bind_handler(commands.ToggleChordLoop, chord_handlers.handle_toggle_chord_loop),
        _bind_handler(commands.ToggleKeyLock, chord_handlers.handle_toggle_key_lock),
        _bind_handler(commands.TransposeChartUp, chord_handlers.handle_transpose_chart_up),
        _bind_handler(commands.TransposeChartDown, chord_handlers.handle_transpose_chart_down),
        _bind_handler(commands.TransposeUp, chord_handlers.handle_transpose_up),
        _bind_handler(commands.TransposeDown, chord_handlers.handle_transpose_down),
        _bind_handler(commands.ToggleFreeze, phrase_handlers.handle_toggle_freeze),
        _bind_handler(commands.VaryPhrase, phrase_handlers.handle_vary_phrase),
        _bind_handler(commands.RegeneratePhrase, phrase_handlers.handle_regenerate_phrase),
        _bind_handler(commands.RegenerateBar, phrase_handlers.handle_regenerate_bar),
        _bind_handler(commands.StepBack, phrase_handlers.handle_step_back),
        _bind_handler(commands.StepForward, phrase_handlers.handle_step_forward),
        _bind_handler(commands.AuditionCandidate, phrase_handlers.handle_audition_candidate),
        _bind_handler(commands.EndPhrase, phrase_handlers.handle_end_phrase),
        _bind_handler(commands.PlayEnding, phrase_handlers.handle_play_ending),
        _bind_handler(commands.SetStopTick, phrase_handlers.handle_set_stop_tick),
        _bind_handler(commands.RatePhrase, phrase_handlers.handle_rate_phrase),
        _bind_handler(commands.LikePhrase, phrase_handlers.handle_like_phrase),
        _bind_handler(commands.DislikePhrase, phrase_handlers.handle_dislike_phrase),
        _bind_handler(commands.CycleTrading, phrase_handlers.handle_cycle_trading),
        _bind_handler(commands.CaptureMotif, phrase_handlers.handle_capture_motif),
        _bind_handler(commands.LoopLastBars, chord_handlers.handle_loop_last_bars),
        _bind_handler(commands.SelectSection, section_handlers.handle_select_section),
        _bind_handler(commands.ClearSection, section_handlers.handle_clear_section),
        _bind_handler(commands.KeepPhrase, section_handlers.handle_keep_phrase),
        _bind_handler(commands.RecallPhrase, section_handlers.handle_recall_phrase),
        _bind_handler(commands.PlayKeptPhrase, section_handlers.handle_play_kept_phrase),
        _bind_handler(SetKnob, preset_handlers.handle_set_knob),
        _bind_handler(commands.AdjustKnob, preset_handlers.handle_adjust_knob),
        _bind_handler(commands.SelectPreset, preset_handlers.handle_select_preset),
        _bind_handler(commands.SelectProgram, preset_handlers.handle_select_program),
        _bind_handler(commands.SelectNextPreset, preset_handlers.handle_select_next_preset),
        _bind_handler(commands.SelectPreviousPreset, preset_handlers.handle_select_previous_preset),
        _bind_handler(commands.ReplacePresetLibrary, preset_handlers.handle_replace_preset_library),
        _bind_handler(commands.UpdateDeviceSettings, device_handlers.handle_update_device_settings),
        _bind_handler(commands.ToggleBand, device_handlers.handle_toggle_band),
        _bind_handler(ToggleDeviceSetting, device_handlers.handle_toggle_device_setting),
        _bind_handler(commands.SetSplit, device_handlers.handle_set_split),
        _bind_handler(commands.ReleaseInput, device_handlers.handle_release_input),
        _bind_handler(commands.LearnMapping, device_handlers.handle_learn_mapping),
        _bind_handler(commands.RemoveMapping, device_handlers.handle_remove_mapping),
        _bind_handler(RuntimeCommand, device_handlers.handle_runtime_command),
    ]
)


def get_handler(command_type: type[Command]) -> Handler[Any]:
    """Return the handler of `command_type`, or of its nearest base class that has one."""
    for base in command_type.__mro__:
        if base in HANDLERS:
            return HANDLERS[base]
    raise KeyError(f"{command_type.__name__} has no row in HANDLERS")


def dispatch_command(engine: EngineComponents, now_s: float, command: Command) -> None:
    """Run the handler of `command`. A UserError becomes a `Notification` event."""
    try:
        get_handler(type(command))(engine, now_s, command)
    except UserError as error:
        engine.state.events.notify_user(str(error))
