"""What the parts do when a followed performer pauses: hold at a fermata, or close the phrase."""

import math

from livecomp.engine.sequencer import Sequencer
from livecomp.engine.state import EngineState
from livecomp.theory.pitch import is_in_mask
from livecomp.timing.tempo import Tempo

FERMATA_DELAY_BEATS = 0.5  # a shorter wait is only a late downbeat, and changes nothing
CLOSING_NOTICE_BEATS = 1  # the closing note is scheduled this long before it sounds


class PauseHandler:
    """`is_at_fermata` once the clock has waited for longer than FERMATA_DELAY_BEATS."""

    def __init__(self, state: EngineState, sequencer: Sequencer) -> None:
        self.is_at_fermata = False
        self._state = state
        self._sequencer = sequencer
        self._fermata_deadline_s = self._closing_deadline_s = math.inf
        self._is_closing = False

    @property
    def next_deadline_s(self) -> float:
        return min(self._fermata_deadline_s, self._closing_deadline_s)

    def update_pauses(self, now_s: float, is_waiting: bool, end_tick: float) -> None:
        """`end_tick` is where playback stops unless the performer plays again, or infinity."""
        self._update_fermata(now_s, is_waiting)
        self._update_closing(now_s, end_tick)

    def _update_fermata(self, now_s: float, is_waiting: bool) -> None:
        transport, sequencer = self._state.transport, self._sequencer
        if not is_waiting:
            if self.is_at_fermata and transport.is_playing:
                sequencer.parts.held_tone.reset_tone()
                sequencer.parts.clock_sender.handle_start(transport.get_tick(now_s))
            self.is_at_fermata, self._fermata_deadline_s = False, math.inf
        elif now_s >= self._fermata_deadline_s:
            self.is_at_fermata, self._fermata_deadline_s = True, math.inf
            self._hold_parts(transport.get_tick(now_s))
        elif not self.is_at_fermata and self._fermata_deadline_s == math.inf:
            beat_s = transport.meter.beat_ticks / Tempo(transport.bpm).ticks_per_s
            self._fermata_deadline_s = now_s + FERMATA_DELAY_BEATS * beat_s

    def _hold_parts(self, tick: int) -> None:
        """Stop the MIDI clock, and end every note but the voices or a melody's chord tone."""
        sequencer, melody = self._sequencer, self._sequencer.melody
        sequencer.parts.clock_sender.handle_stop()
        chord, _ = self._state.chords.get_chord_and_key(tick)
        notes = melody.scheduler.played_notes
        if melody.is_enabled and chord and notes and is_in_mask(notes[-1].pitch, chord.mask):
            sequencer.parts.held_tone.hold_melody_note(notes[-1].pitch)
            sequencer.parts.release_notes(tick, except_part=melody)
        else:
            sequencer.parts.release_notes(tick, except_part=sequencer.voices)

    def _update_closing(self, now_s: float, end_tick: float) -> None:
        """Schedule a closing note on the last bar line, or cancel it if the performer is back."""
        transport, melody = self._state.transport, self._sequencer.melody
        self._closing_deadline_s = math.inf
        if melody.planner.stop_tick is not None:  # an ending has its own closing note
            self._is_closing = False
        elif end_tick == math.inf:
            if self._is_closing:
                self._is_closing = False
                melody.scheduler.cancel_cadence()
        elif not self._is_closing:
            closing_tick = int(end_tick) - transport.meter.bar_ticks
            notice_ticks = CLOSING_NOTICE_BEATS * transport.meter.beat_ticks
            deadline_s = transport.tick_to_seconds(closing_tick - notice_ticks)
            if now_s >= deadline_s:
                self._is_closing = True
                melody.scheduler.schedule_cadence(closing_tick)
            else:
                self._closing_deadline_s = deadline_s
