"""Handlers for charts, latched chords, the chord loop, the key lock and transposition."""

from livecomp.engine.commands import types as commands
from livecomp.engine.commands.transport_handlers import (
    change_meter,
    change_tempo,
    start_performance,
    stop_performance,
)
from livecomp.engine.components import EngineComponents
from livecomp.engine.loop_detection import find_bar_offset, find_chord_loop, format_chord_loop
from livecomp.engine.progression import DEMO_CHART_TEXT, Progression
from livecomp.errors import UserError
from livecomp.theory.chart.model import Chart
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chart.transposition import transpose_chart
from livecomp.theory.chord import build_diatonic_chord
from livecomp.theory.key import Key


def enter_melody_mode(engine: EngineComponents, now_s: float) -> None:
    if engine.state.presets.mode == "bass":
        engine.sequencer.preset_switcher.toggle_mode(engine.state.transport.get_tick(now_s))


def _get_chord_key(engine: EngineComponents) -> Key:
    """Return the key of the chord under the melody's next note."""
    chords, tick = engine.state.chords, engine.sequencer.melody.scheduler.cursor_tick
    _, key = chords.get_chord_and_key(tick)
    return chords.find_vamp_key(tick) or key


def _load_chart(engine: EngineComponents, now_s: float, chart: Chart | None) -> None:
    """Follow `chart`, and apply its meter and tempo. A new meter stops playback."""
    transport = engine.state.transport
    if (
        chart
        and (meter := chart.meter or transport.nominal_meter) != engine.state.chords.main_meter
    ):
        stop_performance(engine, now_s)
        change_meter(engine, now_s, meter)
    if chart and chart.bpm and not transport.is_clock_external:
        change_tempo(engine, now_s, chart.bpm)
    engine.sequencer.set_chart(now_s, chart)
    for notice in chart.notices if chart else ():
        engine.state.events.notify_user(notice)


def _latch_chord(engine: EngineComponents, now_s: float, degree: int, with_seventh: bool) -> None:
    transport, sequencer = engine.state.transport, engine.sequencer
    enter_melody_mode(engine, now_s)
    key = _get_chord_key(engine)
    if engine.state.chords.has_progression:
        sequencer.set_chart(now_s, None)
    chord = build_diatonic_chord(key, degree, with_seventh)
    sequencer.set_live_chord(now_s, chord, transport.get_tick(now_s), key, "latch")
    if transport.can_start_itself:
        sequencer.start_playback(now_s)


def handle_play_demo(engine: EngineComponents, now_s: float, command: commands.PlayDemo) -> None:
    enter_melody_mode(engine, now_s)
    stop_performance(engine, now_s)
    engine.sequencer.melody.loop.release_loop()
    _load_chart(engine, now_s, parse_chart(DEMO_CHART_TEXT))
    start_performance(engine, now_s)


def handle_set_chart(engine: EngineComponents, now_s: float, command: commands.SetChart) -> None:
    _load_chart(engine, now_s, command.chart)


def handle_set_progression(
    engine: EngineComponents, now_s: float, command: commands.SetProgression
) -> None:
    text = engine.state.chords.progression.text
    progression = Progression(command.spans, text, labels=command.labels)
    engine.sequencer.set_progression(now_s, progression, "chart", origin_tick=0)


def handle_latch_triad(
    engine: EngineComponents, now_s: float, command: commands.LatchTriad
) -> None:
    _latch_chord(engine, now_s, command.degree, with_seventh=False)


def handle_latch_seventh(
    engine: EngineComponents, now_s: float, command: commands.LatchSeventh
) -> None:
    _latch_chord(engine, now_s, command.degree, with_seventh=True)


def handle_set_chord(engine: EngineComponents, now_s: float, command: commands.SetChord) -> None:
    chords = engine.state.chords
    if command.chord != chords.live_chord:
        tick = engine.state.transport.get_tick(now_s)
        key = chords.estimate_key(command.chord, tick)
        engine.sequencer.set_live_chord(now_s, command.chord, tick, key, "latch")


def _align_bars_to_changes(engine: EngineComponents, now_s: float) -> None:
    """Move the bar lines to the chord changes, if the performer has had no bar lines to follow."""
    state, driver, meter = engine.state, engine.follower.driver, engine.state.transport.meter
    if state.transport.is_clock_external or state.devices.settings.click:
        return
    offset_ticks = find_bar_offset(
        state.chords.played_spans, meter, state.chords.loop_search_start_tick
    )
    if offset_ticks:
        driver.delay_bar_lines(now_s, offset_ticks)


def handle_toggle_chord_loop(
    engine: EngineComponents, now_s: float, command: commands.ToggleChordLoop
) -> None:
    if engine.state.chords.has_progression:
        engine.sequencer.set_chart(now_s, None)
    else:
        loop_played_chords(engine, now_s)


def handle_loop_last_bars(
    engine: EngineComponents, now_s: float, command: commands.LoopLastBars
) -> None:
    if engine.state.chords.has_progression:
        raise UserError("Chords are already looping. Drop the loop or chart, and play new ones.")
    loop_played_chords(engine, now_s, command.bar_count)


def loop_played_chords(
    engine: EngineComponents, now_s: float, bar_count: int | None = None
) -> None:
    """Loop the last `bar_count` bars of the live chords, or with None their repeating part."""
    state, chords, transport = engine.state, engine.state.chords, engine.state.transport
    if state.presets.mode != "bass" and chords.live_chord:
        engine.follower.commit_estimate(now_s)
    if not transport.is_playing or not chords.played_spans or state.presets.mode == "bass":
        raise UserError("No chords to loop. Play a progression, and press the looper as it ends.")
    _align_bars_to_changes(engine, now_s)
    tick = max(0, transport.get_tick(now_s))
    spans, origin_tick = find_chord_loop(
        chords.played_spans, transport.meter, chords.loop_search_start_tick, tick, bar_count
    )
    text = format_chord_loop(spans, transport.meter, chords.live_key)
    engine.sequencer.set_progression(now_s, Progression(spans, text), "loop", origin_tick)


def handle_toggle_key_lock(
    engine: EngineComponents, now_s: float, command: commands.ToggleKeyLock
) -> None:
    chords, key = engine.state.chords, command.key
    if key is None and chords.locked_key is None:
        harmonized_note = engine.sequencer.voices.harmonized_note
        key = harmonized_note.key if harmonized_note else _get_chord_key(engine)
    chords.set_locked_key(key)


def _transpose_chart(engine: EngineComponents, now_s: float, semitones: int) -> None:
    """Transpose the chart or chord loop, and any locked key, without changing the position."""
    chords, progression = engine.state.chords, engine.state.chords.progression
    if not progression.text:
        raise UserError("There is no chart to transpose. Enter one, or loop your chords.")
    chart = transpose_chart(progression.chart or parse_chart(progression.text), semitones)
    if key := chords.locked_key:
        chords.set_locked_key(key._replace(tonic=(key.tonic + semitones) % 12))
    transposed = Progression.from_chart(chart, chords.main_meter)
    engine.sequencer.set_progression(now_s, transposed, chords.source, chords.origin_tick)


def handle_transpose_chart_up(
    engine: EngineComponents, now_s: float, command: commands.TransposeChartUp
) -> None:
    _transpose_chart(engine, now_s, 1)


def handle_transpose_chart_down(
    engine: EngineComponents, now_s: float, command: commands.TransposeChartDown
) -> None:
    _transpose_chart(engine, now_s, -1)


def handle_transpose_up(
    engine: EngineComponents, now_s: float, command: commands.TransposeUp
) -> None:
    output = engine.state.output
    output.set_transposition(output.transposition + 1)


def handle_transpose_down(
    engine: EngineComponents, now_s: float, command: commands.TransposeDown
) -> None:
    output = engine.state.output
    output.set_transposition(output.transposition - 1)
