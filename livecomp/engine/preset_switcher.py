"""Applies changes of preset, song, knob and mode."""

from livecomp.config.preset import PresetEntry
from livecomp.config.song import PresetSong
from livecomp.engine.bar_grid import BarGrid
from livecomp.engine.chord_timeline import MeterChange
from livecomp.engine.output.midi_output import Route
from livecomp.engine.parts.part import PlaybackStep
from livecomp.engine.parts.part_set import PartSet
from livecomp.engine.progression import Progression
from livecomp.engine.snapshot import ChordSource
from livecomp.engine.state import EngineState
from livecomp.midi_protocol import PROGRAM_CHANGE


class PresetSwitcher:
    """Activates the selected preset at its bar line, with its song, mode and Program Change."""

    def __init__(self, state: EngineState, parts: PartSet, bar_grid: BarGrid) -> None:
        self._state = state
        self._parts = parts
        self._bar_grid = bar_grid
        self._send_program_change()

    def select_preset(self, now_s: float, entry: PresetEntry) -> None:
        """Switch to `entry` at the next bar line, or immediately if not playing."""
        transport = self._state.transport
        self._state.presets.select_entry(entry, transport.next_bar_tick)
        self._parts.melody.plan_preset_switch(now_s)
        if not transport.is_playing:
            transport.set_default_tempo(now_s, entry.preset.tempo)
            self.activate_selected_preset(transport.get_tick(now_s))

    def start_song_if_due(self, output_tick: int) -> bool:
        """If a preset with another song is due, make its bar line that song's first."""
        presets = self._state.presets
        switch_tick, song = presets.switch_tick, presets.selected.entry.song
        if song is None or switch_tick is None or output_tick < switch_tick:
            return False
        if self._is_song_loaded(song):
            return False
        self._bar_grid.change_bar_grid(
            MeterChange(song.effective_meter, switch_tick, new_bar_tick=0)
        )
        self.activate_selected_preset(0)
        return True

    def _is_song_loaded(self, song: PresetSong) -> bool:
        chords, meter = self._state.chords, song.effective_meter
        spans = tuple(song.chart.build_spans(meter)) if song.chart else ()
        return (spans, meter) == (chords.progression.spans, chords.main_meter)

    def _load_song(self, song: PresetSong, tick: int) -> None:
        """Apply the song of the preset that has become active at `tick`."""
        state, meter = self._state, song.effective_meter
        # After a stop, `tick` is 0, and a tempo change there would move the take's position.
        tempo_tick = (
            tick if state.transport.is_playing else max(tick, state.transport.next_beat_tick)
        )
        self._bar_grid.release_followed_tempo(state.transport.tick_to_seconds(tick))
        state.transport.set_song_tempo(tempo_tick, state.presets.active_preset.tempo)
        if state.transport.is_playing and not state.transport.is_clock_external:
            state.capture.record_tempo(tick, state.transport.bpm)
        if not self._is_song_loaded(song) or (song.chart and not state.chords.progression.chart):
            if state.transport.meter != meter:
                self._bar_grid.apply_chart_meter(meter, shift_ticks=0)
                self._bar_grid.clear_history()
            progression = Progression.from_chart(song.chart, meter) if song.chart else Progression()
            origin_tick = tick if state.transport.is_playing else 0
            source: ChordSource = "chart" if song.chart else "hands"
            state.chords.set_progression(progression, source, origin_tick, origin_tick)
        if song.key != state.chords.locked_key:
            state.chords.set_locked_key(song.key)

    def switch_preset_if_due(self, step: PlaybackStep) -> None:
        presets = self._state.presets
        if presets.switch_tick is None or step.output_tick < presets.switch_tick:
            return
        previous_mode = presets.mode
        self.activate_selected_preset(presets.switch_tick)
        if previous_mode == "melody" and presets.mode == "bass":
            self._parts.voices.harmonize_early_note(step.now_s, step.output_tick)

    def activate_selected_preset(self, tick: int) -> None:
        presets = self._state.presets
        previous_preset = presets.active_preset
        presets.activate_selected()
        if presets.active.entry.song:
            self._load_song(presets.active.entry.song, tick)
        if presets.active_preset.use_blues_scales != previous_preset.use_blues_scales:
            self._state.chords.update_scales()
        if presets.active_preset.mode != presets.mode:
            self.toggle_mode(tick)
        self._parts.melody.scheduler.update_next_note()
        self._send_program_change()

    def _send_program_change(self) -> None:
        program = self._state.presets.active_preset.program
        if program is not None:
            channel = self._state.devices.output_channel
            self._state.output.send_message(
                Route("Lead", channel), PROGRAM_CHANGE | channel, program
            )

    def set_knob(self, knob_name: str, position: float) -> None:
        self._state.presets.set_knob(knob_name, position)
        self._parts.melody.apply_knobs()

    def toggle_mode(self, tick: int) -> None:
        """Switch between melody mode and bass mode at `tick`."""
        self._parts.release_notes(tick, except_part=self._parts.metronome)
        self._state.presets.toggle_mode()
        for part in self._parts:
            part.handle_mode_change(tick)
