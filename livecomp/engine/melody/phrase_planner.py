"""Plans the current window of melody and the next one, and keeps their jobs up to date.

Until the generator returns a phrase, a window has a fallback, so a late or dead generator never
causes a gap. A generated phrase is repeated at most once; any other fallback is newly made.
"""

from collections.abc import Sequence
from random import Random

from msgspec.structs import replace

from livecomp.engine.input.solo_line import extract_solo_line
from livecomp.engine.melody.fallback import generate_fallback_melody
from livecomp.engine.melody.form_planner import FormPlanner
from livecomp.engine.melody.job_policy import MAX_CHORD_TRACKING_BARS, JobPolicy
from livecomp.engine.melody.job_publisher import JobPublisher
from livecomp.engine.melody.pitch_range import PitchRange, get_target_range
from livecomp.engine.melody.segment import MelodySegment
from livecomp.engine.melody.trading import TradingSchedule, choose_answer_motif
from livecomp.engine.melody.tune_memory import PlayedBar
from livecomp.engine.melody.window_plan import (
    ANSWER_SIMILARITY,
    VARIATION_SIMILARITY,
    FormDraws,
    WindowPlan,
)
from livecomp.engine.state import EngineState
from livecomp.melody.request import ChordWindow, Phrase, PhraseRequest
from livecomp.theory.pitch import Note
from livecomp.theory.spans import get_span_at, slice_harmony, slice_notes
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH, round_up_to_multiple

REQUEST_HISTORY_BARS = 16
MAX_LOOK_AHEAD_BARS = 12
MAX_FALLBACK_REPETITIONS = 2  # of a short phrase within a longer window
MIN_ENERGY_DISTANCE_BARS = 0.5  # a window that starts sooner no longer follows the energy
MOTIF_SEARCH_BARS = 4
MIN_MOTIF_NOTE_COUNT = 2


class PhrasePlanner:
    """`plans` holds at most two consecutive windows. `cursor_tick` is the first unplayed tick.

    `revision` increases when a command or a generated phrase changes the planned notes.
    """

    def __init__(
        self, state: EngineState, jobs: JobPublisher, trading: TradingSchedule, seed: int
    ) -> None:
        self.plans: list[WindowPlan] = []
        self.stop_tick: int | None = None  # where the performance ends
        self.revision = 0
        self.form = FormPlanner(state)
        self._state = state
        self._jobs = jobs
        self._policy = JobPolicy(state)
        self._trading = trading
        self._rng = Random(seed)
        self._form_rng = Random(f"form {seed}")
        self._fallback_segment: MelodySegment | None = None

    @property
    def look_ahead_bars(self) -> int:
        return min(2 * self._window_bars, MAX_LOOK_AHEAD_BARS)

    @property
    def _window_bars(self) -> int:
        return self._state.presets.selected.entry.preset.evolution.window_bars

    @property
    def _bar_ticks(self) -> int:
        return self._state.transport.meter.bar_ticks

    # Windows

    def clear_plans(self) -> None:
        self.plans, self.stop_tick = [], None
        self.revision += 1

    def ensure_plans(self, cursor_tick: int) -> None:
        """Drop finished windows, and plan the window at `cursor_tick` and the one after it."""
        while self.plans and self.plans[0].end_tick <= cursor_tick:
            self._fallback_segment = self.plans.pop(0).generated_segment
        if self.plans and self.plans[0].start_tick > cursor_tick:
            self.plans = []
        if not self.plans:
            self._append_plan(cursor_tick - cursor_tick % self._bar_ticks, self._fallback_segment)
        current_plan = self.plans[0]
        if len(self.plans) == 1 and self._is_before_stop(current_plan.end_tick):
            self._append_plan(current_plan.end_tick, current_plan.generated_segment)

    def start_window_at(self, bar_tick: int) -> None:
        """Begin a new window at a bar line. What was planned there becomes its fallback."""
        for plan in self.plans:
            if plan.start_tick <= bar_tick < plan.end_tick:
                self._fallback_segment = plan.segment.slice_looped(
                    bar_tick - plan.start_tick, plan.segment.length_ticks
                )
        self.plans = [plan for plan in self.plans if plan.start_tick < bar_tick]
        if self.plans and self.plans[-1].end_tick > bar_tick:
            self.plans[-1].truncate_window(bar_tick)
        if len(self.plans) < 2 and self._is_before_stop(bar_tick):
            start_tick = self.plans[0].end_tick if self.plans else bar_tick
            self._append_plan(start_tick, self._fallback_segment)
        self.revision += 1

    def set_stop_tick(self, stop_tick: int) -> None:
        self.stop_tick = stop_tick
        if self.plans and self.plans[-1].end_tick > stop_tick:
            self.start_window_at(stop_tick)
        self.revision += 1

    def _is_before_stop(self, tick: int) -> bool:
        return self.stop_tick is None or tick < self.stop_tick

    def _append_plan(self, start_tick: int, fallback: MelodySegment | None) -> None:
        """Plan a window from `start_tick` to the next multiple of the window length.

        A progression's windows count from the start of each section, and end with it.
        """
        state, bar_ticks = self._state, self._bar_ticks
        window_bars = min(self._window_bars, self._trading.max_window_bars)
        length_ticks = (window_bars - self._get_bar_index(start_tick) % window_bars) * bar_ticks
        position = state.form.get_position(start_tick)
        is_in_section = state.chords.has_progression and position.start_tick <= start_tick
        if is_in_section and not self._trading.turn_bars:
            bar, first_bar, end_bar = map(
                self._get_bar_index, (start_tick, position.start_tick, position.end_tick)
            )
            length_ticks = (
                min(window_bars - (bar - first_bar) % window_bars, end_bar - bar) * bar_ticks
            )
        if self.stop_tick is not None and self.stop_tick > start_tick:
            remaining_ticks = round_up_to_multiple(self.stop_tick - start_tick, bar_ticks)
            length_ticks = min(length_ticks, remaining_ticks)
        if (
            fallback is None
            or not fallback.notes
            or fallback.length_ticks % bar_ticks
            or fallback.length_ticks * MAX_FALLBACK_REPETITIONS < length_ticks
        ):
            end_tick = start_tick + length_ticks
            harmony = slice_harmony(state.chords.spans, start_tick, end_tick, start_tick)
            pitch_range = get_target_range(
                state, state.presets.selected, state.input.min_clear_pitch
            )
            fallback = generate_fallback_melody(
                state.transport.meter, harmony, self._rng, pitch_range.min_pitch
            )
        segment = fallback.slice_looped(0, length_ticks)
        phrase_id = self._jobs.allocate_id()
        draws = FormDraws(*(self._form_rng.random() for _ in FormDraws._fields))
        self.plans.append(WindowPlan(start_tick, phrase_id, state.presets.selected, segment, draws))

    def _get_bar_index(self, tick: int) -> int:
        return self._state.chords.get_bar_index(tick)

    # Motifs

    def request_variation(self, notes: tuple[Note, ...]) -> None:
        """Make the next window a variation of `notes`."""
        for plan in self.plans[1:]:
            plan.set_motif(notes, VARIATION_SIMILARITY)

    def request_new_phrases(self) -> None:
        """Discard the planned phrases and every remembered tune."""
        self.form.clear_memory(min_recall_tick=self.plans[0].end_tick)
        for plan in self.plans:
            plan.request_new_phrase()

    def capture_motif(self, cursor_tick: int) -> bool:
        """Start a window that answers the recent solo. Return False if it has too few notes."""
        bar_ticks = self._bar_ticks
        search_start = cursor_tick - MOTIF_SEARCH_BARS * bar_ticks
        solo_line = self._extract_solo_line(search_start, cursor_tick, cursor_tick)
        if len(solo_line) < MIN_MOTIF_NOTE_COUNT:
            return False
        # A first note slightly before a bar line belongs to the bar after it.
        first_note_tick = search_start + solo_line[0].start + TICKS_PER_SIXTEENTH // 2
        motif_start = first_note_tick - first_note_tick % bar_ticks
        self.start_window_at(round_up_to_multiple(cursor_tick + TICKS_PER_SIXTEENTH, bar_ticks))
        plan = self.plans[-1]
        motif_end = motif_start + plan.segment.length_ticks
        motif = self._extract_solo_line(motif_start, motif_end, cursor_tick)
        plan.set_motif(motif, ANSWER_SIMILARITY)
        return True

    def _update_trading_motifs(self, cursor_tick: int) -> None:
        """Let the first window of each of the melody's turns answer the performer's turn."""
        turn_ticks = self._trading.turn_ticks
        for plan in self.plans:
            call_start = plan.start_tick - turn_ticks
            if self._is_answer(plan) and self._trading.is_performer_turn(plan.start_tick - 1):
                call = self._extract_solo_line(call_start, plan.start_tick, cursor_tick)
                answer_index = (call_start - self._trading.origin_tick) // (2 * turn_ticks)
                max_bars = max(1, plan.segment.length_ticks // self._bar_ticks // 2)
                motif = choose_answer_motif(call, self._bar_ticks, max_bars, answer_index)
                plan.set_motif(motif, ANSWER_SIMILARITY if motif else 0.0)

    def _is_answer(self, plan: WindowPlan) -> bool:
        return self._trading.is_performer_turn(plan.start_tick - self._trading.turn_ticks)

    def _extract_solo_line(
        self, start_tick: int, end_tick: int, cursor_tick: int
    ) -> tuple[Note, ...]:
        notes = self._state.input.get_recent_notes(cursor_tick)
        return extract_solo_line(notes, start_tick, end_tick, self._state.devices.settings.split)

    # Jobs

    def update_jobs(self, cursor_tick: int, melody: Sequence[Note]) -> None:
        """Replace each outdated job. `melody` has all played and upcoming notes."""
        self._update_trading_motifs(cursor_tick)
        for plan in self.plans:
            if self._should_wait(plan, cursor_tick):
                break
            if self._update_form(plan, cursor_tick, melody):
                self.revision += 1
                return  # `melody` is outdated; the refresh that follows starts another review
            if plan.recall:
                self._vary_recall(plan, cursor_tick, melody)
            elif (
                tick := self._policy.find_regeneration_tick(plan, cursor_tick, melody)
            ) is not None:
                self._start_job(plan, self._build_request(plan, tick, melody))

    def _should_wait(self, plan: WindowPlan, cursor_tick: int) -> bool:
        """Return True if the second window waits for the notes of the first, or for its chords."""
        distance_ticks, current_plan = plan.start_tick - cursor_tick, self.plans[0]
        if distance_ticks >= self._bar_ticks and not current_plan.phrase:
            return True
        if not plan.is_new or plan.motif or plan.force_new:
            return False
        if 2 * distance_ticks >= self._bar_ticks and current_plan.is_awaiting_result:
            return True
        return self._policy.should_defer_search(plan.start_tick, plan.end_tick, cursor_tick)

    def _start_job(self, plan: WindowPlan, request: PhraseRequest) -> None:
        is_revision = plan.is_revised_by(request)
        plan.assign_job(self._jobs.create_job(plan.selection.entry, request, is_revision))

    def _update_form(self, plan: WindowPlan, cursor_tick: int, melody: Sequence[Note]) -> bool:
        """Update the knobs and the recall of `plan`. Return True if it recalls other notes."""
        distance_bars = (plan.start_tick - cursor_tick) / self._bar_ticks
        if plan.is_new or MIN_ENERGY_DISTANCE_BARS <= distance_bars <= 1:
            plan.set_energy_offset(self._state.form.energy_offset)
        previous_knobs = plan.knobs
        plan.set_knobs(self.form.compute_knobs(plan))
        recall = None
        if not (plan.motif or plan.force_new or self._trading.turn_bars):
            is_reviewed = not plan.is_new and plan.knobs == previous_knobs
            if is_reviewed and distance_bars > MAX_CHORD_TRACKING_BARS:
                return False
            previous_segment = None if plan is self.plans[0] else self.plans[0].segment
            inputs = self.form.get_recall_inputs(plan, cursor_tick), previous_segment
            if not plan.update_recall_inputs(inputs):
                return False
            bars = self._list_preceding_bars(plan, melody)
            recall = self.form.find_recall(plan, bars, cursor_tick, self._get_pitch_range(plan))
            if not recall and plan.is_new and (motif := self.form.choose_motif(plan, bars)):
                plan.set_motif(motif, ANSWER_SIMILARITY)
        if recall and plan.end_tick == self.stop_tick:
            recall = recall.vary_last_bar(self._bar_ticks)
        if plan.has_recall(recall):
            return False
        plan.set_recall(recall, self._jobs.allocate_id())
        if recall:
            plan.accept_unvaried_recall(self._build_chord_window(plan))
        return recall is not None

    def _vary_recall(self, plan: WindowPlan, cursor_tick: int, melody: Sequence[Note]) -> None:
        """Start the job for what is still editable of the recall's varied range, once it is due."""
        if plan.job or not (plan.recall and plan.recall.varied_range):
            return
        origin, (start, end) = plan.start_tick, plan.recall.varied_range
        start = max(start, self._policy.get_editable_tick(plan, cursor_tick) - origin)
        if start >= end or self._policy.should_defer_search(
            origin + start, origin + end, cursor_tick
        ):
            return
        notes = plan.get_corrected_notes(self._state.chords.spans, origin)
        request = replace(
            self._build_request(plan, origin, melody),
            existing_notes=slice_notes(notes, origin, plan.end_tick, origin),
            editable_range=(start, end),
            force_new=True,
            is_recall=True,
        )
        self._start_job(plan, request)

    def _list_preceding_bars(self, plan: WindowPlan, melody: Sequence[Note]) -> list[PlayedBar]:
        previous_plan = None if plan is self.plans[0] else self.plans[0]
        return self.form.list_preceding_bars(previous_plan, melody)

    def _get_pitch_range(self, plan: WindowPlan) -> PitchRange:
        return get_target_range(self._state, plan.selection, self._jobs.min_pitch)

    def accept_phrase(self, job_id: int, phrase: Phrase, cursor_tick: int) -> None:
        """Store the result of job `job_id`, unless that job has been replaced."""
        for plan in self.plans:
            if plan.job and plan.job.job_id == job_id and plan.accept_phrase(phrase, cursor_tick):
                self.revision += 1

    def _build_request(
        self, plan: WindowPlan, editable_tick: int, melody: Sequence[Note]
    ) -> PhraseRequest:
        timeline, origin = self._state.chords.spans, plan.start_tick
        history_start = max(origin - REQUEST_HISTORY_BARS * self._bar_ticks, timeline[0].start)
        history_start = min(history_start, origin)
        pitch_range, bars = self._get_pitch_range(plan), self._list_preceding_bars(plan, melody)
        request = PhraseRequest(
            plan.phrase_id,
            self._build_chord_window(plan),
            start_bar=self.form.get_start_bar(origin),
            knobs=plan.knobs,
            bpm=round(self._state.transport.bpm),
            history=slice_notes(melody, history_start, origin, origin),
            history_harmony=slice_harmony(timeline, history_start, origin, origin),
            motif=plan.motif,
            motif_similarity=plan.motif_similarity,
            force_new=plan.force_new,
            min_pitch=pitch_range.min_pitch,
            max_pitch=pitch_range.max_pitch,
            is_opening=origin == 0,
            is_closing=plan.end_tick == self.stop_tick,
            register=None if plan.recall else self.form.choose_register(plan, bars, pitch_range),
            cadence=self.form.get_cadence(plan),
            fills_window=self._is_answer(plan),
        )
        if editable_tick > origin:
            for note in melody:  # a note that is sustained across `editable_tick` is not cut
                if note.start < editable_tick < note.end < plan.end_tick:
                    editable_tick = note.end
                    break
        elif not plan.force_new:
            return request
        return replace(
            request,
            existing_notes=slice_notes(melody, origin, plan.end_tick, origin),
            editable_range=(editable_tick - origin, plan.segment.length_ticks),
            keep_rhythm=plan.should_keep_rhythm(),
        )

    def _build_chord_window(self, plan: WindowPlan) -> ChordWindow:
        timeline, meter = self._state.chords.spans, self._state.transport.meter
        harmony = slice_harmony(timeline, plan.start_tick, plan.end_tick, plan.start_tick)
        is_closing = plan.end_tick == self.stop_tick
        next_chord = None if is_closing else get_span_at(timeline, plan.end_tick).chord
        return ChordWindow(meter, plan.segment.length_ticks // meter.bar_ticks, harmony, next_chord)
