"""Drives the parts through start, stop, seek, the passage of time, and changes of state."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from livecomp.engine.bar_grid import BarGrid
from livecomp.engine.chord_timeline import MeterChange
from livecomp.engine.events import EngineConfig
from livecomp.engine.parts.part import PlaybackStep
from livecomp.engine.parts.part_set import PartSet
from livecomp.engine.preset_switcher import PresetSwitcher
from livecomp.engine.progression import Progression
from livecomp.engine.snapshot import ChordSource
from livecomp.engine.state import EngineState
from livecomp.engine.transport import TransportState
from livecomp.theory.chart.model import Chart
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter

if TYPE_CHECKING:
    from livecomp.harmony.model import HarmonyModel

MAX_LATENESS_S = 0.06  # a later note is dropped, so that a stall does not end in a burst


class Sequencer:
    """Orders each operation that involves several owners of state, and notifies every `Part`."""

    def __init__(
        self, state: EngineState, harmony_model: "HarmonyModel | None", config: EngineConfig
    ) -> None:
        self._state = state
        self.parts = PartSet(state, harmony_model, config)
        self.melody, self.voices = self.parts.melody, self.parts.voices
        self.bar_grid = BarGrid(state, self.parts)
        self.preset_switcher = PresetSwitcher(state, self.parts, self.bar_grid)

    @property
    def next_send_s(self) -> float:
        """When `send_due_messages` next has work to do."""
        state, transport = self._state, self._state.transport
        deadline_s = min(state.capture.next_deadline_s, transport.pause_deadline_s)
        for part in self.parts:
            deadline_s = min(deadline_s, part.next_deadline_s)
        if not transport.is_playing:
            return deadline_s
        tick = min(transport.next_beat_tick, state.output.next_note_off_tick)
        for part in self.parts:
            tick = min(tick, part.next_tick)
        return min(deadline_s, transport.get_send_time_s(tick))

    def send_due_messages(self, now_s: float) -> None:
        """Queue all output that is due: note-offs first, then clock pulses, then note-ons."""
        state, transport = self._state, self._state.transport
        for part in self.parts:
            part.release_due_notes(now_s)
        state.capture.flush_input(now_s)
        if not transport.is_playing:
            if now_s >= transport.pause_deadline_s:
                self._reset_performance()
            if state.chords.source == "loop":  # so that the next chord starts a new piece
                self.set_chart(now_s, None)
            return

        output_tick = transport.get_output_tick(now_s)
        state.output.release_expired_notes(output_tick)
        stop_tick = self.melody.planner.stop_tick
        meter_change = state.chords.find_meter_change(output_tick)
        if stop_tick is not None and meter_change:  # an ending cannot continue in another meter
            stop_tick = min(stop_tick, output_tick)
        if stop_tick is not None and output_tick >= stop_tick:
            self.parts.release_notes(stop_tick)
            self.stop_playback(now_s)
            self._reset_performance()
            return

        if self.preset_switcher.start_song_if_due(output_tick):
            meter_change = state.chords.find_meter_change(transport.get_output_tick(now_s))
        if meter_change:
            self.bar_grid.change_bar_grid(meter_change)
        output_tick = transport.get_output_tick(now_s)

        # A negative output offset makes the first notes late without a stall; they still sound.
        max_lateness_s = MAX_LATENESS_S + max(0.0, -transport.output_offset_s)
        step = PlaybackStep(
            now_s,
            output_tick,
            min_note_tick=output_tick - transport.duration_to_ticks(max_lateness_s),
            beat_tick=transport.count_beat(output_tick),
        )
        self.parts.clock_sender.send_due_messages(step)
        self.preset_switcher.switch_preset_if_due(step)
        for part in self.parts.note_parts:
            part.send_due_messages(step)
        if step.beat_tick is not None and transport.is_clock_external:
            state.capture.track_external_tempo(step.beat_tick)
        elif step.beat_tick is not None and transport.is_following:
            state.capture.track_followed_beat(step.beat_tick)

    # Transport

    def start_playback(self, now_s: float, song_tick: int = 0) -> None:
        """Start playing at `song_tick`. A negative tick begins with a count-in."""
        transport, capture = self._state.transport, self._state.capture
        if transport.state is TransportState.PAUSED and transport.is_clock_external:
            transport.resume_playback()
            self.seek_song_tick(now_s, song_tick)
            return
        self._stop_following(now_s)
        previous_tick = transport.get_tick(now_s)
        transport.start_playback(now_s, song_tick)
        capture.start_segment(previous_tick, song_tick)
        capture.flush_input(now_s)
        self.bar_grid.start_parts(song_tick)

    def join_external_clock(self, now_s: float, onset_s: float, is_explicit: bool = False) -> bool:
        """Start on the beat nearest to `onset_s`, if pulses arrive without a Start."""
        transport, follower = self._state.transport, self._state.transport.clock_follower
        if follower is None or not follower.can_join_pulses(now_s, is_explicit):
            return False
        if transport.state is TransportState.PAUSED:
            self._reset_performance()
        follower.join_pulses(onset_s, transport.meter.beat_ticks)
        self.start_playback(now_s, follower.tick)
        return True

    def seek_song_tick(self, now_s: float, song_tick: int) -> None:
        """Continue from `song_tick` without restarting the phrases or the chord history."""
        transport = self._state.transport
        previous_offset = transport.song_offset_ticks
        song_tick += transport.clock_offset_ticks
        previous_output_tick = transport.get_output_tick(now_s)
        is_continuous = transport.seek_song_tick(now_s, song_tick)
        if not is_continuous:
            self.parts.release_notes(previous_output_tick)
        self._state.chords.shift_origin(transport.song_offset_ticks - previous_offset)
        for part in self.parts:
            part.handle_seek(song_tick + transport.song_offset_ticks, is_continuous)

    def stop_playback(self, now_s: float) -> None:
        transport = self._state.transport
        self.bar_grid.release_followed_tempo(now_s)
        self.parts.release_notes(transport.get_tick(now_s))
        self._stop_following(now_s)
        for part in self.parts:
            part.handle_stop()
        if transport.is_playing:
            transport.stop_playback(now_s)
            if transport.state is TransportState.STOPPED:
                self._reset_performance()
                transport.update_default_tempo(now_s, self._state.presets.active_preset.tempo)

    def _reset_performance(self) -> None:
        """Discard the performance, and prepare for a new one that begins at tick 0."""
        state = self._state
        state.transport.reset_position()
        if not state.transport.is_playing and state.transport.meter != state.chords.main_meter:
            self.bar_grid.apply_chart_meter(state.chords.main_meter, shift_ticks=0)
        self.bar_grid.clear_history()
        if state.presets.switch_tick is not None:
            self.preset_switcher.activate_selected_preset(0)

    def handle_clock_message(self, now_s: float, message: Sequence[int]) -> None:
        """Follow a MIDI system message, if the clock is external."""
        transport, follower = self._state.transport, self._state.transport.clock_follower
        if follower is None:
            return
        change = follower.handle_message(now_s, message)
        if change == "stopped":
            self.stop_playback(now_s)
        elif change == "started" or (change == "jumped" and not transport.is_playing):
            self.start_playback(now_s, follower.tick)
        elif change == "jumped":
            self.seek_song_tick(now_s, follower.tick)
        else:
            transport.sync_to_external_clock()

    def set_meter(self, now_s: float, meter: Meter) -> None:
        """Change the meter. While playing, the engine ticks restart and a new bar begins now."""
        state, transport = self._state, self._state.transport
        self._stop_following(now_s)
        previous_tick = transport.get_nearest_tick(now_s)
        transport.set_meter(meter)
        state.recognizer.set_meter(meter)
        state.chords.apply_meter()
        for part in self.parts:
            part.handle_meter_change(previous_tick)
        if state.chords.source == "loop":
            self.set_chart(now_s, None)
        self.parts.release_notes(previous_tick)
        self._reset_performance()
        if transport.is_playing:
            follower = transport.clock_follower
            tick = follower.tick if follower else 0
            transport.start_playback(now_s, tick)
            state.capture.start_segment(previous_tick, tick, complete_bar=follower is not None)
            self.bar_grid.start_parts(tick)

    # Following the performer

    def _stop_following(self, now_s: float) -> None:
        """Release a followed clock, or stop listening for a tempo."""
        transport = self._state.transport
        self.bar_grid.release_followed_tempo(now_s)
        if transport.is_listening:
            self.parts.release_notes(transport.get_tick(now_s))
            self._state.capture.flush_all_input()
            self._reset_performance()

    def realign_parts(
        self, tick: int, shift_ticks: int, chord_changes: Sequence[tuple[int, Chord]]
    ) -> None:
        """Continue at `tick`, after the (start tick, chord) `chord_changes`. See `Part`."""
        state = self._state
        state.chords.replace_history(tick, shift_ticks, chord_changes)
        state.input.restart_history(tick)
        state.recognizer.reset_downbeat()
        for part in self.parts:
            part.handle_realignment(tick, shift_ticks)
        if state.presets.switch_tick is not None:
            self.preset_switcher.activate_selected_preset(tick)

    # Chords

    def set_chart(self, now_s: float, chart: Chart | None) -> None:
        """Follow `chart`, aligned to the next bar line. With None, follow the performer."""
        transport, main_meter = self._state.transport, self._state.chords.main_meter
        if transport.meter != main_meter:
            self.set_meter(now_s, main_meter)
        if chart:
            progression = Progression.from_chart(chart, transport.meter)
            self.set_progression(now_s, progression, "chart", transport.next_bar_tick)
        else:
            self.set_progression(now_s, Progression(), "hands", transport.next_bar_tick)

    def set_progression(
        self, now_s: float, progression: Progression, source: ChordSource, origin_tick: int
    ) -> None:
        transport = self._state.transport
        tick = transport.get_output_tick(now_s) + 1 if transport.is_playing else 0
        self._state.chords.set_progression(progression, source, origin_tick, tick)
        if transport.is_playing:
            for part in self.parts:
                part.handle_progression_change(tick)

    def begin_progression(
        self, progression: Progression, source: ChordSource, meter: Meter, bar_tick: int
    ) -> int:
        """Begin `progression` at the current bar line. Return its tick, which `meter` may reset."""
        if meter != self._state.transport.meter:
            self.bar_grid.change_bar_grid(MeterChange(meter, bar_tick, new_bar_tick=0))
            bar_tick = 0
        self._state.chords.set_progression(progression, source, bar_tick, bar_tick)
        if self._state.transport.is_playing:
            for part in self.parts:
                part.handle_progression_change(bar_tick)
        return bar_tick

    def set_live_chord(
        self, now_s: float, chord: Chord | None, start_tick: int, key: Key, source: ChordSource
    ) -> None:
        """Make `chord`, which began at `start_tick`, the current chord."""
        transport = self._state.transport
        output_tick = transport.get_output_tick(now_s)
        # After a system sleep, an external clock is far behind the tick computed from the time.
        start_tick = max(0, min(start_tick, output_tick + transport.meter.bar_ticks))
        self._state.chords.set_live_chord(chord, start_tick, key, source)
        if transport.is_playing:
            for part in self.parts:
                part.handle_chord_change(now_s, output_tick)
