"""Handlers for playback, tempo, meter and mode."""

from livecomp.engine.commands import types as commands
from livecomp.engine.components import EngineComponents
from livecomp.errors import UserError
from livecomp.timing.meter import Meter
from livecomp.timing.tempo import MAX_BPM, MIN_BPM

TEMPO_STEP_BPM = 2


def start_performance(engine: EngineComponents, now_s: float) -> None:
    """Join a running external clock, or start the internal one."""
    transport, follower = engine.state.transport, engine.state.transport.clock_follower
    if follower and follower.is_running:
        engine.sequencer.start_playback(now_s, follower.tick)
        return
    if engine.sequencer.join_external_clock(now_s, now_s, is_explicit=True):
        return
    _require_internal_clock(engine)
    count_in_ticks = transport.meter.bar_ticks if engine.state.devices.settings.count_in else 0
    engine.sequencer.start_playback(now_s, -count_in_ticks)


def stop_performance(engine: EngineComponents, now_s: float) -> None:
    engine.sequencer.stop_playback(now_s)
    engine.note_router.disarm_auto_start()


def change_tempo(engine: EngineComponents, now_s: float, bpm: float) -> None:
    _require_internal_clock(engine)
    transport = engine.state.transport
    engine.sequencer.bar_grid.release_followed_tempo(now_s)
    change_tick = transport.set_tempo(now_s, bpm)
    engine.state.capture.record_tempo(change_tick, transport.bpm)


def change_meter(engine: EngineComponents, now_s: float, meter: Meter) -> None:
    melody = engine.sequencer.melody
    if engine.state.chords.source == "loop" or melody.loop.segment or melody.trading.turn_bars:
        engine.state.events.notify_user("A new meter ends the loop, the freeze and trading.")
    engine.sequencer.set_meter(now_s, meter)


def _require_internal_clock(engine: EngineComponents) -> None:
    if engine.state.transport.is_clock_external:
        raise UserError("The clock is external: start playback and set the tempo at its source.")


def handle_toggle_playback(
    engine: EngineComponents, now_s: float, command: commands.TogglePlayback
) -> None:
    if engine.state.transport.is_playing:
        stop_performance(engine, now_s)
    else:
        start_performance(engine, now_s)


def handle_stop(engine: EngineComponents, now_s: float, command: commands.Stop) -> None:
    stop_performance(engine, now_s)


def handle_panic(engine: EngineComponents, now_s: float, command: commands.Panic) -> None:
    engine.note_router.release_input(now_s)
    stop_performance(engine, now_s)
    engine.midi_mapper.set_learn_target(None)
    engine.note_router.set_awaiting_split(False)
    devices = engine.state.devices
    thru_channels = (devices.thru_channel,) if devices.settings.thru else ()
    engine.state.output.send_panic_messages(devices.output_channel, *thru_channels)


def handle_set_tempo(engine: EngineComponents, now_s: float, command: commands.SetTempo) -> None:
    change_tempo(engine, now_s, command.bpm)


def handle_tap_tempo(engine: EngineComponents, now_s: float, command: commands.TapTempo) -> None:
    if bpm := engine.tap_tempo.add_tap(now_s, engine.state.transport.meter):
        _require_internal_clock(engine)
        engine.follower.apply_tap(
            now_s, min(max(bpm, MIN_BPM), MAX_BPM), engine.tap_tempo.tap_count
        )


def handle_mark_downbeat(
    engine: EngineComponents, now_s: float, command: commands.MarkDownbeat
) -> None:
    _require_internal_clock(engine)
    transport = engine.state.transport
    if not (transport.is_playing or transport.is_listening):
        raise UserError("There is no beat yet. Play some chords, or tap a bar to count in.")
    engine.follower.mark_downbeat(now_s)


def _scale_tempo(engine: EngineComponents, now_s: float, factor: float) -> None:
    if not engine.follower.scale_tempo(now_s, factor):
        change_tempo(engine, now_s, engine.state.transport.bpm * factor)


def handle_halve_tempo(
    engine: EngineComponents, now_s: float, command: commands.HalveTempo
) -> None:
    _scale_tempo(engine, now_s, 0.5)


def handle_double_tempo(
    engine: EngineComponents, now_s: float, command: commands.DoubleTempo
) -> None:
    _scale_tempo(engine, now_s, 2)


def handle_toggle_tempo_lock(
    engine: EngineComponents, now_s: float, command: commands.ToggleTempoLock
) -> None:
    _require_internal_clock(engine)
    transport, follower = engine.state.transport, engine.follower
    if follower.is_enabled:
        follower.commit_estimate(now_s)
        transport.set_following(None, is_tempo_explicit=True)
        return
    transport.set_following(None, is_tempo_explicit=False)
    if not follower.is_enabled:  # the click, a chart or a loop would keep the tempo fixed
        transport.set_following(True, is_tempo_explicit=False)


def handle_increase_tempo(
    engine: EngineComponents, now_s: float, command: commands.IncreaseTempo
) -> None:
    change_tempo(engine, now_s, round(engine.state.transport.bpm) + TEMPO_STEP_BPM)


def handle_decrease_tempo(
    engine: EngineComponents, now_s: float, command: commands.DecreaseTempo
) -> None:
    change_tempo(engine, now_s, round(engine.state.transport.bpm) - TEMPO_STEP_BPM)


def handle_set_meter(engine: EngineComponents, now_s: float, command: commands.SetMeter) -> None:
    engine.state.transport.set_meter_explicit(True)
    change_meter(engine, now_s, command.meter)


def handle_toggle_mode(
    engine: EngineComponents, now_s: float, command: commands.ToggleMode
) -> None:
    engine.sequencer.preset_switcher.toggle_mode(engine.state.transport.get_tick(now_s))
