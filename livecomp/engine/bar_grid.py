"""Restarts the parts on a new grid of bars: at a start, a meter change or a new song."""

from livecomp.engine.chord_timeline import MeterChange
from livecomp.engine.parts.part_set import PartSet
from livecomp.engine.state import EngineState
from livecomp.timing.meter import Meter


class BarGrid:
    """Keeps the transport, the chords, the take and the parts on the same bar lines."""

    def __init__(self, state: EngineState, parts: PartSet) -> None:
        self._state = state
        self._parts = parts

    def start_parts(self, tick: int) -> None:
        self._state.chords.start_history(tick)
        self._state.input.restart_history(tick)
        for part in self._parts:
            part.handle_start(tick)

    def clear_history(self) -> None:
        self._state.chords.clear_history()
        self._state.form.clear_performance()
        for part in self._parts:
            part.handle_rewind()

    def change_bar_grid(self, change: MeterChange) -> None:
        """Continue, with no break in time, in a new meter or song. The phrases start afresh."""
        state, shift = self._state, change.new_bar_tick - change.bar_tick
        origin_tick = state.chords.origin_tick + shift
        self.release_followed_tempo(state.transport.tick_to_seconds(change.bar_tick))
        self._parts.release_notes(change.bar_tick, except_part=self._parts.voices)
        state.transport.shift_ticks(change.bar_tick, change.new_bar_tick)
        self.apply_chart_meter(change.meter, shift)
        self.clear_history()
        state.capture.start_segment(change.bar_tick, change.new_bar_tick, complete_bar=False)
        self.start_parts(change.new_bar_tick)
        state.chords.shift_origin(origin_tick)
        if state.presets.switch_tick is not None:
            switch_tick = state.presets.switch_tick + shift
            state.presets.select_entry(state.presets.selected.entry, switch_tick)

    def apply_chart_meter(self, meter: Meter, shift_ticks: int) -> None:
        state = self._state
        state.transport.set_meter(meter)
        state.recognizer.set_meter(meter)
        state.chords.apply_meter(keep_progression=True)
        for part in self._parts:
            part.handle_meter_change(-shift_ticks)

    def apply_found_meter(self, meter: Meter) -> None:
        """Adopt the beat tracker's meter. The caller then calls `Sequencer.realign_parts`."""
        state = self._state
        if meter != state.transport.meter:
            state.transport.set_found_meter(meter)
            state.recognizer.set_meter(meter)
            state.chords.apply_meter()
            for part in self._parts:
                part.handle_meter_change(0)

    def release_followed_tempo(self, now_s: float) -> None:
        """Go on at the steady tempo of the followed clock, if there is one."""
        transport, capture = self._state.transport, self._state.capture
        if transport.is_following:
            transport.release_followed_tempo(now_s)
            capture.end_tempo_map(transport.get_nearest_tick(now_s))
