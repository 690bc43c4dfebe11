"""What the band's three parts share: when they play, and a queue of hits planned bar by bar."""

import math
from collections import deque
from random import Random
from typing import ClassVar

from livecomp.band.patterns import BarContext, Hit, apply_swing, select_style
from livecomp.config.band import BandStyle
from livecomp.engine.melody.phrase_planner import PhrasePlanner
from livecomp.engine.output.midi_output import Route
from livecomp.engine.parts.part import Part, PlaybackStep
from livecomp.engine.state import EngineState
from livecomp.timing.ticks import round_down_to_multiple

MIN_VELOCITY_SCALE, INTENSITY_VELOCITY_SCALE = 0.8, 0.4
PERCENT = 100


class BandPart(Part):
    """Base class of the drums, the bass and the comping.

    `update_plan` queues each bar's hits a beat ahead. Only after a start or a jump, or if planning
    had no time, does `send_due_messages` build a bar itself.
    """

    mute_setting: ClassVar[str]  # the name of a `DeviceSettings` field

    def __init__(self, state: EngineState, planner: PhrasePlanner, seed: int) -> None:
        super().__init__(state)
        self._planner = planner
        self._seed = seed
        self._hits: deque[Hit] = deque()
        self._cursor_tick = 0  # hits written before it have been played or skipped
        self._planned_end_tick = 0
        self._plan_inputs: object = None

    # What a subclass defines

    @property
    def is_active(self) -> bool:
        raise NotImplementedError

    def _build_hits(self, style: BandStyle, bar: BarContext, rng: Random) -> list[Hit]:
        raise NotImplementedError

    def _play_hit(self, hit: Hit, tick: int) -> None:
        """Start the notes of `hit` at `tick`, which includes the swing."""
        raise NotImplementedError

    # Planning

    def update_plan(self, now_s: float) -> None:
        """Queue the next bar when it is a beat away, and replace hits that are outdated."""
        transport = self._state.transport
        if not transport.is_playing or not self.is_active:
            return
        if self._plan_inputs != self._get_plan_inputs():
            self._restart_plan(self._cursor_tick)
        if transport.get_output_tick(now_s) + transport.meter.beat_ticks >= self._planned_end_tick:
            self._plan_bar(self._cursor_tick)

    def _get_plan_inputs(self) -> object:
        return self._state.presets.revision, self._planner.stop_tick

    def _restart_plan(self, tick: int) -> None:
        self._hits.clear()
        self._cursor_tick = self._planned_end_tick = tick
        self._plan_inputs = self._get_plan_inputs()

    def _get_style(self, tick: int) -> BandStyle:
        presets = self._state.presets
        is_switched = presets.switch_tick is not None and tick >= presets.switch_tick
        entry = (presets.selected if is_switched else presets.active).entry
        return select_style(entry, presets.band_styles, self._state.transport.meter)

    def _plan_bar(self, min_tick: int) -> None:
        """Queue the hits from `min_tick` or the end of the plan to the next bar line."""
        first_tick = max(self._planned_end_tick, min_tick)
        bar_ticks = self._state.transport.meter.bar_ticks
        bar = self._build_context(round_down_to_multiple(first_tick, bar_ticks))
        rng = Random(f"{self._seed} {self.tracks} {bar.start_tick}")
        scale = MIN_VELOCITY_SCALE + INTENSITY_VELOCITY_SCALE * bar.intensity
        self._hits += (
            hit._replace(velocity=round(hit.velocity * scale))
            for hit in self._build_hits(self._get_style(bar.start_tick), bar, rng)
            if first_tick <= hit.tick < bar.end_tick
        )
        self._planned_end_tick = bar.end_tick

    def _build_context(self, start_tick: int) -> BarContext:
        form, meter = self._state.form, self._state.transport.meter
        end_tick, position = start_tick + meter.bar_ticks, form.get_position(start_tick)
        stop_tick = math.inf if self._planner.stop_tick is None else self._planner.stop_tick
        is_final = start_tick > 0 and end_tick >= stop_tick
        is_before_change = end_tick == position.end_tick or end_tick + meter.bar_ticks >= stop_tick
        return BarContext(
            start_tick,
            meter,
            section_bar_index=(start_tick - position.start_tick) // meter.bar_ticks,
            intensity=form.get_intensity(start_tick),
            section_intensity=form.get_intensity(position.start_tick),
            is_section_start=0 < start_tick == position.start_tick,
            has_fill=is_before_change and not is_final,
            is_final=is_final,
            change_ticks=self._list_change_ticks(start_tick, end_tick, is_final),
        )

    def _list_change_ticks(self, start_tick: int, end_tick: int, is_final: bool) -> tuple[int, ...]:
        """Return a progression's changes in a bar. The first and final bars start with one."""
        chords, ticks = self._state.chords, {start_tick} if is_final or not start_tick else set()
        tick = start_tick - 1
        while chords.has_progression and (tick := chords.get_next_change_tick(tick)) < end_tick:
            if chords.get_chord_and_key(tick)[0] != chords.get_chord_and_key(tick - 1)[0]:
                ticks.add(tick)
        return tuple(sorted(ticks))

    # Sending

    @property
    def _is_sent_to_port(self) -> bool:
        return bool(self._state.devices.settings.band)

    def _get_played_tick(self, written_tick: int) -> int:
        return apply_swing(written_tick, self._state.transport.meter, self._state.form.swing_ticks)

    def _start_note(
        self, channel_number: int, level: int, tick: int, pitch: int, hit: Hit, note_id: int | None
    ) -> None:
        """Start `pitch` with the length and velocity of `hit`, scaled by `level` in percent."""
        output, to_port = self._state.output, self._is_sent_to_port
        route = Route(self.tracks[0], channel_number - 1, to_port)
        end_tick = max(self._get_played_tick(hit.tick + hit.length), tick + 1)
        output.start_note(route, tick, pitch, hit.velocity * level // PERCENT, end_tick, note_id)

    @property
    def next_tick(self) -> float:
        if not self.is_active:
            return math.inf
        if not self._hits:
            return self._planned_end_tick
        return self._get_played_tick(self._hits[0].tick) + self._hits[0].offset_ticks

    def send_due_messages(self, step: PlaybackStep) -> None:
        if not self.is_active:
            self._restart_plan(step.output_tick + 1)
            return
        while (tick := self.next_tick) <= step.output_tick:
            if not self._hits:
                self._plan_bar(step.min_note_tick)
                continue
            hit = self._hits.popleft()
            self._cursor_tick = max(self._cursor_tick, hit.tick + 1)
            if tick >= step.min_note_tick:
                self._play_hit(hit, int(tick))
        # A hit that is written before now but delayed by the swing must survive a new plan.
        pending_tick = self._hits[0].tick if self._hits else math.inf
        self._cursor_tick = max(self._cursor_tick, int(min(pending_tick, step.output_tick + 1)))

    def handle_start(self, tick: int) -> None:
        self._restart_plan(tick)

    def handle_seek(self, tick: int, is_continuous: bool) -> None:
        self._restart_plan(max(tick, self._cursor_tick) if is_continuous else tick)

    def handle_mode_change(self, tick: int) -> None:
        self._restart_plan(max(tick, self._cursor_tick))

    def handle_progression_change(self, tick: int) -> None:
        self._restart_plan(self._cursor_tick)

    def handle_switch(self, tick: int) -> None:
        """The band was switched on or off, or this part was muted or unmuted, at `tick`."""
        self._state.output.release_tracks(self.tracks, tick)
        self._restart_plan(max(tick, self._cursor_tick))
