"""Handlers for freezing, editing, ending, rating and trading phrases."""

from livecomp.engine.commands import types as commands
from livecomp.engine.components import EngineComponents
from livecomp.engine.events import RatingAdded
from livecomp.engine.melody.segment import MelodySegment
from livecomp.engine.melody.trading import MIN_TURN_BARS
from livecomp.engine.parts.melody import MelodyPart
from livecomp.errors import UserError
from livecomp.melody.request import Rating
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH, round_up_to_multiple

LIKE_SCORE, DISLIKE_SCORE = 9, 2
MIN_PHRASE_GAP_BEATS = 3  # from the start of a closing note to the next phrase
MAX_ENDING_DELAY_BARS = 8  # an ending waits for a chart's final chord if that is closer than this


def begin_edit(engine: EngineComponents, now_s: float) -> tuple[MelodyPart, int]:
    """Return the refreshed melody part and its cursor. Raise UserError if it is not playing."""
    melody = engine.sequencer.melody
    if not melody.is_enabled or not engine.state.transport.is_playing:
        raise UserError("That command needs a melody. Start playback in melody mode first.")
    melody.refresh_notes(now_s)
    return melody, melody.scheduler.begin_edit()


def handle_toggle_freeze(
    engine: EngineComponents, now_s: float, command: commands.ToggleFreeze
) -> None:
    loop = engine.sequencer.melody.loop
    if loop.segment:
        loop.release_loop()
    else:
        melody, cursor_tick = begin_edit(engine, now_s)
        loop.freeze_notes(cursor_tick, melody.scheduler.get_all_notes())


def handle_vary_phrase(
    engine: EngineComponents, now_s: float, command: commands.VaryPhrase
) -> None:
    melody, _ = begin_edit(engine, now_s)
    if melody.loop.segment:
        melody.loop.request_variation()
    else:
        current_segment = melody.scheduler.get_window_segment(melody.planner.plans[0])
        melody.planner.request_variation(current_segment.notes)
        engine.state.events.notify_user("The next phrase will be a variation of this one.")


def handle_regenerate_phrase(
    engine: EngineComponents, now_s: float, command: commands.RegeneratePhrase
) -> None:
    melody, _ = begin_edit(engine, now_s)
    if melody.loop.segment:
        melody.loop.request_new_notes()
    else:
        melody.planner.request_new_phrases()


def handle_regenerate_bar(
    engine: EngineComponents, now_s: float, command: commands.RegenerateBar
) -> None:
    melody, cursor_tick = begin_edit(engine, now_s)
    _, length_ticks = melody.loop.get_freeze_range(cursor_tick)
    bar_count = length_ticks // engine.state.transport.meter.bar_ticks
    if not 1 <= command.bar_number <= bar_count:
        raise UserError(f"The phrase has {bar_count} bars: choose from 1 to {bar_count}.")
    if not melody.loop.segment:
        melody.loop.freeze_notes(cursor_tick, melody.scheduler.get_all_notes())
    melody.loop.request_new_notes(bar_index=command.bar_number - 1)


def handle_step_back(engine: EngineComponents, now_s: float, command: commands.StepBack) -> None:
    melody, cursor_tick = begin_edit(engine, now_s)
    if not melody.history:
        raise UserError("There is no earlier phrase yet.")
    melody.loop.step_through_history(cursor_tick, depth_change=1)


def handle_step_forward(
    engine: EngineComponents, now_s: float, command: commands.StepForward
) -> None:
    melody, cursor_tick = begin_edit(engine, now_s)
    melody.loop.step_through_history(cursor_tick, depth_change=-1)


def handle_audition_candidate(
    engine: EngineComponents, now_s: float, command: commands.AuditionCandidate
) -> None:
    melody, cursor_tick = begin_edit(engine, now_s)
    if not melody.loop.audition_candidate(melody.planner.plans[0], command.index, cursor_tick):
        raise UserError("There are no candidates to audition yet.")


def handle_end_phrase(engine: EngineComponents, now_s: float, command: commands.EndPhrase) -> None:
    melody, cursor_tick = begin_edit(engine, now_s)
    if melody.planner.stop_tick is not None:
        return
    meter = engine.state.transport.meter
    cadence_tick = round_up_to_multiple(cursor_tick + TICKS_PER_SIXTEENTH, meter.beat_ticks)
    min_resume_tick = cadence_tick + MIN_PHRASE_GAP_BEATS * meter.beat_ticks
    resume_tick = round_up_to_multiple(min_resume_tick, meter.bar_ticks)
    melody.scheduler.schedule_cadence(cadence_tick, resume_tick)
    melody.planner.start_window_at(resume_tick)


def handle_play_ending(
    engine: EngineComponents, now_s: float, command: commands.PlayEnding
) -> None:
    melody, cursor_tick = begin_edit(engine, now_s)
    meter, chords = engine.state.transport.meter, engine.state.chords
    cadence_tick = round_up_to_multiple(cursor_tick + meter.beat_ticks, meter.bar_ticks)
    if chords.has_progression:
        final_span = chords.progression.spans[-1]
        final_offset = max(final_span.start, final_span.end - meter.bar_ticks)
        delay_ticks = (final_offset - chords.get_progression_offset(cadence_tick)) % final_span.end
        if delay_ticks < MAX_ENDING_DELAY_BARS * meter.bar_ticks:
            cadence_tick += delay_ticks
    melody.trading.cancel_turns()
    melody.scheduler.schedule_cadence(cadence_tick)
    final_note_end = cadence_tick + meter.bar_ticks
    melody.planner.set_stop_tick(round_up_to_multiple(final_note_end, meter.bar_ticks))


def handle_set_stop_tick(
    engine: EngineComponents, now_s: float, command: commands.SetStopTick
) -> None:
    engine.state.form.set_end_tick(command.tick)
    engine.sequencer.melody.planner.set_stop_tick(command.tick)


def find_played_segment(engine: EngineComponents, now_s: float) -> MelodySegment | None:
    """Return the loop, or the current phrase if it is half over, or else the previous phrase."""
    melody = engine.sequencer.melody
    if melody.loop.segment:
        return melody.loop.segment
    if melody.is_enabled and engine.state.transport.is_playing:
        melody.refresh_notes(now_s)
        plan = melody.planner.plans[0]
        is_half_over = 2 * melody.scheduler.cursor_tick >= plan.start_tick + plan.end_tick
        if is_half_over or not melody.history:
            return melody.scheduler.get_window_segment(plan)
    return melody.history.get_segment(depth=1) if melody.history else None


def _rate_phrase(engine: EngineComponents, now_s: float, score: int) -> None:
    state = engine.state
    segment = find_played_segment(engine, now_s)
    if segment is None or not segment.notes:
        raise UserError("There is no phrase to rate yet.")
    window = segment.build_chord_window(state.transport.meter)
    rating = Rating(window, segment.get_clipped_notes(), score)
    state.events.emit_event(RatingAdded(state.presets.active.entry.model_file, rating))


def handle_rate_phrase(
    engine: EngineComponents, now_s: float, command: commands.RatePhrase
) -> None:
    _rate_phrase(engine, now_s, command.score)


def handle_like_phrase(
    engine: EngineComponents, now_s: float, command: commands.LikePhrase
) -> None:
    _rate_phrase(engine, now_s, LIKE_SCORE)


def handle_dislike_phrase(
    engine: EngineComponents, now_s: float, command: commands.DislikePhrase
) -> None:
    _rate_phrase(engine, now_s, DISLIKE_SCORE)


def handle_cycle_trading(
    engine: EngineComponents, now_s: float, command: commands.CycleTrading
) -> None:
    state, melody = engine.state, engine.sequencer.melody
    turn_bars = melody.trading.get_next_turn_option()
    if not turn_bars:
        melody.trading.set_turn_bars(0)
        return
    # The first turn begins at the next multiple of the turn length in the song's form.
    turn_ticks = turn_bars * state.transport.meter.bar_ticks
    form_offset = state.transport.next_bar_tick - state.chords.origin_tick
    first_turn_tick = state.chords.origin_tick + round_up_to_multiple(form_offset, turn_ticks)
    melody.trading.set_turn_bars(turn_bars, first_turn_tick)
    if state.devices.settings.split is None and not state.chords.has_progression:
        state.events.notify_user(
            "Set a split or loop the chords, so that a solo is not read as chords."
        )
    if melody.planner.plans and turn_bars == MIN_TURN_BARS:  # the planned windows are too long
        melody.planner.start_window_at(first_turn_tick)


def handle_capture_motif(
    engine: EngineComponents, now_s: float, command: commands.CaptureMotif
) -> None:
    melody, cursor_tick = begin_edit(engine, now_s)
    if not melody.planner.capture_motif(cursor_tick):
        raise UserError("Play a motif of a few notes above the split first.")
    melody.loop.release_loop()
