"""Builds a `Snapshot` from the engine's components, without changing them."""

import math
from bisect import bisect
from collections.abc import Iterable

from livecomp.engine.components import EngineComponents
from livecomp.engine.snapshot import NoteCategory, PlaybackStatus, RollNote, Snapshot
from livecomp.engine.transport import Transport
from livecomp.theory.pitch import Note, is_in_mask
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_SIXTEENTH

DISPLAY_RADIUS_BARS = 8  # notes and chords are included for this far before and after the position
MAX_SIXTEENTH_STEP_BPM = 180  # above it, the display advances in eighth notes


def build_snapshot(engine: EngineComponents, now_s: float, output_message_count: int) -> Snapshot:
    state, melody = engine.state, engine.sequencer.melody
    transport, chords, presets = state.transport, state.chords, state.presets
    loop, plans = melody.loop, melody.planner.plans
    bar_ticks, song_offset = transport.meter.bar_ticks, transport.song_offset_ticks

    tick = transport.get_display_tick(now_s)
    status = _get_playback_status(transport, tick)
    start_tick = tick - DISPLAY_RADIUS_BARS * bar_ticks
    end_tick = tick + DISPLAY_RADIUS_BARS * bar_ticks
    harmonized_note = engine.sequencer.voices.harmonized_note
    chord, key = chords.get_chord_and_key(max(tick, 0))
    key = chords.find_vamp_key(tick) or key
    if harmonized_note:
        chord, key = harmonized_note.chord, harmonized_note.key
    chart_bar_index = None
    if chords.has_progression and status == "playing":
        chart_bar_index = chords.get_bar_index(
            chords.origin_tick + chords.get_progression_offset(tick)
        )
    position = state.form.get_position(tick)
    redo_start_tick, redo_ticks = song_offset, 0
    if chords.spans:
        redo_start_tick, redo_ticks = loop.get_freeze_range(max(tick, 0))

    return Snapshot(
        playback_status=status,
        tick=tick - song_offset,
        bpm=transport.bpm,
        meter=transport.meter,
        follow_status=engine.follower.status,
        mode=presets.mode,
        preset_name=presets.active.entry.name,
        pending_preset_name=None if presets.switch_tick is None else presets.selected.entry.name,
        knobs=presets.active.knobs,
        device_settings=state.devices.settings,
        chord=chord,
        is_no_chord=melody.is_enabled and chords.source == "hands" and state.recognizer.is_no_chord,
        key=key,
        is_key_locked=chords.locked_key is not None,
        transposition=state.output.transposition,
        chord_source=chords.source,
        chart_text=chords.progression.text,
        chart_outline=chords.progression.outline,
        chart_bar_index=chart_bar_index,
        section_label=position.label,
        chorus_number=position.chorus_number if status == "playing" else 0,
        timeline_chords=(
            chords.get_timeline_chords(start_tick, end_tick) if melody.is_enabled else ()
        ),
        held_pitches=state.input.held_pitches,
        is_pedal_down=state.recognizer.keyboard_state.is_pedal_down,
        roll_notes=_build_roll_notes(engine, tick, start_tick, end_tick),
        current_phrase=plans[0].phrase if plans else None,
        phrase_start_tick=plans[0].start_tick - song_offset if plans else 0,
        next_phrase=plans[1].phrase if len(plans) > 1 else None,
        section_slots=engine.sections.get_statuses(),
        frozen_bar_count=loop.segment.length_ticks // bar_ticks if loop.segment else 0,
        redo_start_tick=redo_start_tick - song_offset,
        redo_bar_count=redo_ticks // bar_ticks,
        history_depth=loop.history_depth,
        audition_index=loop.audition_index,
        auditioned_phrase=loop.auditioned_phrase,
        trading_turn_bars=melody.trading.turn_bars,
        is_performer_turn=transport.is_playing and melody.trading.is_performer_turn(tick),
        is_ending=melody.planner.stop_tick is not None,
        harmonized_note=harmonized_note,
        learn_target=engine.midi_mapper.learn_target,
        is_awaiting_split=engine.note_router.is_awaiting_split,
        mappings=engine.midi_mapper.mappings,
        input_message_count=engine.midi_receiver.channel_message_count,
        output_message_count=output_message_count,
        clock_pulse_count=engine.midi_receiver.clock_pulse_count,
    )


def get_next_display_step_s(transport: Transport, now_s: float) -> float:
    """Return when the displayed position has next advanced by a step; infinity if stopped."""
    if not transport.is_playing:
        return math.inf
    is_fast = transport.bpm > MAX_SIXTEENTH_STEP_BPM
    step_ticks = TICKS_PER_EIGHTH if is_fast else TICKS_PER_SIXTEENTH
    next_tick = (transport.get_display_tick(now_s) // step_ticks + 1) * step_ticks
    time_s = transport.get_clock_time_s(next_tick + 1)
    return time_s if time_s > now_s else math.inf  # an external clock's pulse is overdue


def _get_playback_status(transport: Transport, tick: int) -> PlaybackStatus:
    if transport.is_playing:
        return "counting" if tick < 0 else "playing"
    return "waiting" if transport.is_clock_external else "ready"


def _build_roll_notes(
    engine: EngineComponents, tick: int, start_tick: int, end_tick: int
) -> tuple[RollNote, ...]:
    """Return the notes that overlap a range of engine ticks, positioned in song ticks."""
    state, melody = engine.state, engine.sequencer.melody
    note_groups: list[tuple[NoteCategory, Iterable[Note]]] = [
        ("played", melody.scheduler.played_notes),
        ("played", engine.sequencer.voices.get_recent_notes(tick)),
    ]
    current_chord, _ = state.chords.get_chord_and_key(tick)
    if melody.is_enabled and current_chord:
        note_groups.append(("planned", melody.scheduler.upcoming_notes))
    if state.transport.is_playing:
        note_groups.append(("performer", state.input.get_recent_notes(tick)))

    spans, song_offset = state.chords.spans, state.transport.song_offset_ticks
    change_ticks = [span.start for span in spans[1:]]
    masks = [span.chord.mask if span.chord else 0 for span in spans] or [0]
    is_bass_mode = not melody.is_enabled
    roll_notes = []
    for category, notes in note_groups:
        for start, length, pitch, _ in notes:
            if start + length > start_tick and start < end_tick:
                is_chord_tone = is_bass_mode or is_in_mask(
                    pitch, masks[bisect(change_ticks, start)]
                )
                roll_notes.append(
                    RollNote(start - song_offset, length, pitch, category, is_chord_tone)
                )
    return tuple(roll_notes)
