"""Handlers for device settings, MIDI learn, and commands that the runtime executes."""

from collections.abc import Mapping

from livecomp.config.device_settings import DeviceSettings
from livecomp.engine.commands import types as commands
from livecomp.engine.commands.base import RuntimeCommand, ToggleDeviceSetting
from livecomp.engine.components import EngineComponents
from livecomp.engine.events import DeviceSettingsChanged


def apply_device_settings(engine: EngineComponents, now_s: float, previous: DeviceSettings) -> None:
    """Release notes and reconfigure the clock as the change from `previous` requires."""
    state, sequencer, transport = engine.state, engine.sequencer, engine.state.transport
    settings, tick = state.devices.settings, transport.get_tick(now_s)

    def has_changed(*field_names: str) -> bool:
        return any(getattr(previous, name) != getattr(settings, name) for name in field_names)

    if has_changed("in_port", "in_channel", "pedal_inverted"):
        engine.note_router.release_input(now_s)
    if has_changed("thru", "keys_channel", "out_port"):
        state.output.release_tracks(("Keys", "Pads"), tick)
    if has_changed("out_port"):
        sequencer.parts.release_notes(tick)
    for part in sequencer.parts.band if transport.is_playing else ():
        if has_changed("band") or (state.is_band_enabled and has_changed(part.mute_setting)):
            part.handle_switch(transport.get_output_tick(now_s))
    if has_changed("clock"):
        transport.use_internal_clock()  # first, so that playback stops instead of pausing
        sequencer.stop_playback(now_s)
        if settings.clock == "external":
            transport.use_external_clock()
    if has_changed("send_clock") and transport.is_playing:
        sequencer.parts.clock_sender.restart_pulses(tick + 1)


def _update_settings(engine: EngineComponents, now_s: float, changes: Mapping[str, object]) -> None:
    devices = engine.state.devices
    previous = devices.settings
    devices.update_settings(changes)
    apply_device_settings(engine, now_s, previous)
    engine.state.events.emit_event(DeviceSettingsChanged(devices.settings))


def handle_update_device_settings(
    engine: EngineComponents, now_s: float, command: commands.UpdateDeviceSettings
) -> None:
    _update_settings(engine, now_s, command.changes)


def handle_toggle_device_setting(
    engine: EngineComponents, now_s: float, command: ToggleDeviceSetting
) -> None:
    field_name = command.get_action_name()
    is_enabled = getattr(engine.state.devices.settings, field_name)
    _update_settings(engine, now_s, {field_name: not is_enabled})


def handle_toggle_band(
    engine: EngineComponents, now_s: float, command: commands.ToggleBand
) -> None:
    """Switching off outside the demonstration restores the default, which keeps its band."""
    state = engine.state
    off_value = False if state.is_demo else None
    _update_settings(engine, now_s, {"band": off_value if state.is_band_enabled else True})


def handle_set_split(engine: EngineComponents, now_s: float, command: commands.SetSplit) -> None:
    note_router = engine.note_router
    if command.pitch is None and engine.state.devices.settings.split is None:
        note_router.set_awaiting_split(not note_router.is_awaiting_split)
    else:
        note_router.set_awaiting_split(False)
        _update_settings(engine, now_s, {"split": command.pitch})


def handle_release_input(
    engine: EngineComponents, now_s: float, command: commands.ReleaseInput
) -> None:
    engine.note_router.release_input(now_s)


def handle_learn_mapping(
    engine: EngineComponents, now_s: float, command: commands.LearnMapping
) -> None:
    engine.midi_mapper.set_learn_target(command.target)


def handle_remove_mapping(
    engine: EngineComponents, now_s: float, command: commands.RemoveMapping
) -> None:
    engine.midi_mapper.remove_mappings(command.target)


def handle_runtime_command(engine: EngineComponents, now_s: float, command: RuntimeCommand) -> None:
    engine.state.capture.flush_all_input()  # a saved take must include the latest input
    engine.state.events.emit_event(command)
