"""Handlers for the section slots and for kept phrases."""

from msgspec.structs import replace

from livecomp.engine.commands import types as commands
from livecomp.engine.commands.chord_handlers import enter_melody_mode, loop_played_chords
from livecomp.engine.commands.phrase_handlers import begin_edit, find_played_segment
from livecomp.engine.commands.transport_handlers import change_meter, start_performance
from livecomp.engine.components import EngineComponents
from livecomp.engine.events import PhraseKept
from livecomp.engine.loop_detection import format_chord_loop
from livecomp.engine.melody.kept_phrase import KeptPhrase
from livecomp.engine.progression import Progression
from livecomp.engine.resume_state import SongSection
from livecomp.engine.snapshot import SECTION_NAMES
from livecomp.errors import UserError
from livecomp.theory.chord import ChordSpan
from livecomp.theory.spans import quantize_chord_tick, slice_harmony

MAX_SECTION_BARS = 24  # within the history of the chord timeline

_FIFTH_SEMITONES = 7


def _get_slot_index(slot_number: int) -> int:
    if slot_number not in commands.SECTION_NUMBERS:
        raise UserError(f"There is no section {slot_number}. Choose 1 to {len(SECTION_NAMES)}.")
    return slot_number - 1


def _freeze_last_pass(engine: EngineComponents, now_s: float) -> None:
    """Freeze the melody of the last complete pass through the progression."""
    melody, cursor_tick = begin_edit(engine, now_s)
    chords, bar_ticks = engine.state.chords, engine.state.transport.meter.bar_ticks
    pass_ticks = chords.progression.spans[-1].end
    start_tick, length_ticks = melody.loop.get_freeze_range(cursor_tick)
    if length_ticks % pass_ticks or start_tick < max(chords.origin_tick, 1):
        end_tick = round(cursor_tick / bar_ticks) * bar_ticks
        start_tick, length_ticks = max(end_tick - pass_ticks, chords.origin_tick), pass_ticks
    if start_tick + length_ticks > cursor_tick + bar_ticks:
        raise UserError("The melody has not been through these chords yet. Wait for the last bar.")
    melody.loop.freeze_range(start_tick, length_ticks, melody.scheduler.get_all_notes())


def _store_section(engine: EngineComponents, now_s: float, slot_index: int) -> None:
    state, name = engine.state, SECTION_NAMES[slot_index]
    chords, loop = state.chords, engine.sequencer.melody.loop
    has_chords = chords.has_progression or chords.live_chord
    if state.presets.mode == "bass" or not has_chords:
        raise UserError(f"Section {name} is empty. Play chords in melody mode, then store them.")
    if not chords.has_progression:
        loop_played_chords(engine, now_s)
    progression = chords.progression
    max_ticks = MAX_SECTION_BARS * state.transport.meter.bar_ticks
    if progression.main_meter or progression.spans[-1].end > max_ticks:
        raise UserError(f"A section has one meter and at most {MAX_SECTION_BARS} bars.")
    if not loop.segment:
        _freeze_last_pass(engine, now_s)
    if not (progression.chart and any(bar.label for bar in progression.chart.bars)):
        labeled = replace(progression, labels=((0, name),))
        engine.sequencer.set_progression(now_s, labeled, chords.source, chords.origin_tick)
    engine.sections.store_section(slot_index)
    state.events.notify_user(f"Stored the chords and the phrase as section {name}.")


def _play_section(
    engine: EngineComponents, now_s: float, section: SongSection, slot_index: int | None
) -> None:
    """Switch at the next bar line, or start with `section` if the transport is stopped."""
    transport = engine.state.transport
    enter_melody_mode(engine, now_s)
    if transport.is_playing:
        engine.sections.schedule_switch(section, slot_index)
        return
    if transport.meter != section.meter:
        change_meter(engine, now_s, section.meter)
    engine.sections.begin_section(section, slot_index, 0)
    if not transport.is_clock_external:
        start_performance(engine, now_s)
        engine.sections.begin_section(section, slot_index, 0)  # restores the source of the chords


def handle_select_section(
    engine: EngineComponents, now_s: float, command: commands.SelectSection
) -> None:
    slot_index = _get_slot_index(command.slot_number)
    if section := engine.sections.slots[slot_index]:
        _play_section(engine, now_s, section, slot_index)
    else:
        _store_section(engine, now_s, slot_index)


def handle_clear_section(
    engine: EngineComponents, now_s: float, command: commands.ClearSection
) -> None:
    engine.sections.clear_slot(_get_slot_index(command.slot_number))


def handle_keep_phrase(
    engine: EngineComponents, now_s: float, command: commands.KeepPhrase
) -> None:
    state = engine.state
    segment = find_played_segment(engine, now_s)
    if segment is None or not segment.notes:
        raise UserError("There is no phrase to keep yet.")
    spans = {quantize_chord_tick(span.start): span for span in segment.harmony}
    harmony = [span._replace(start=start) for start, span in spans.items()]
    segment = segment._replace(
        notes=segment.get_clipped_notes(), harmony=slice_harmony(harmony, 0, segment.length_ticks)
    )
    transport, swing = state.transport, state.presets.active.knobs.swing
    sounding_segment = segment.transpose_by(state.output.transposition)
    phrase = KeptPhrase("", sounding_segment, transport.meter, round(transport.bpm, 1), swing)
    state.events.emit_event(PhraseKept(phrase))


def handle_play_kept_phrase(
    engine: EngineComponents, now_s: float, command: commands.PlayKeptPhrase
) -> None:
    meter = command.phrase.meter
    segment = command.phrase.segment.transpose_by(-engine.state.output.transposition)
    spans = tuple(ChordSpan(span.start, span.length, span.chord) for span in segment.harmony)
    progression = Progression(spans, format_chord_loop(spans, meter, segment.harmony[0].key))
    _play_section(engine, now_s, SongSection(progression, "loop", segment, meter), None)


def handle_recall_phrase(
    engine: EngineComponents, now_s: float, command: commands.RecallPhrase
) -> None:
    phrase, chords = command.phrase, engine.state.chords
    melody, _ = begin_edit(engine, now_s)
    if phrase.meter != engine.state.transport.meter:
        raise UserError(f"That phrase is in {phrase.meter}. Change the meter, or use its chords.")
    _, key = chords.get_chord_and_key(chords.origin_tick)
    fifths = key.sharp_count - phrase.segment.harmony[0].key.sharp_count
    semitones = (fifths * _FIFTH_SEMITONES + 6) % 12 - 6  # the nearer way to the current key
    segment = phrase.segment.transpose_by(semitones)
    melody.loop.play_segment(segment, chords.origin_tick)
    if command.is_varied:
        melody.loop.request_variation()
