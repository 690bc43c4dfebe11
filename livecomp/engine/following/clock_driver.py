"""Drives the transport from a bending clock, and moves the engine ticks when its bar lines move."""

import math

from livecomp.beat.clock import BendingClock, convert_bpm_to_period_s
from livecomp.beat.estimate import BeatEstimate
from livecomp.beat.positions import get_pulse_ticks
from livecomp.engine.following.opening_log import OpeningLog
from livecomp.engine.sequencer import Sequencer
from livecomp.engine.state import EngineState
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH, round_up_to_multiple

SHIFT_STEP_TICKS = TICKS_PER_SIXTEENTH // 2  # every bar and pulse is a multiple of this


class ClockDriver:
    """While `clock` is set, engine tick = clock tick + `offset_ticks`, which is whole bars."""

    def __init__(self, state: EngineState, sequencer: Sequencer) -> None:
        self.offset_ticks = 0
        self.opening = OpeningLog(is_complete=False)
        self._clock: BendingClock | None = None
        self._state = state
        self._sequencer = sequencer

    @property
    def clock(self) -> BendingClock | None:
        """None once the sequencer has released the clock, for example to stop."""
        return self._clock if self._state.transport.is_following else None

    @property
    def period_s(self) -> float:
        transport = self._state.transport
        return convert_bpm_to_period_s(transport.bpm, transport.meter)

    @property
    def has_fixed_form(self) -> bool:
        """True if a chart, a chord loop, a frozen phrase or trading goes on without the hands."""
        melody = self._sequencer.melody
        return self._state.chords.has_progression or bool(
            melody.loop.segment or melody.trading.turn_bars
        )

    def restart_log(self, is_new_piece: bool) -> None:
        self.opening = OpeningLog(is_new_piece)

    def get_bar_pulses(self, now_s: float) -> float:
        """Return the pulses from the nearest bar line before `now_s` plus half a pulse."""
        transport, pulse_ticks = self._state.transport, get_pulse_ticks(self._state.transport.meter)
        tick = transport.seconds_to_tick(now_s) + pulse_ticks / 2
        return tick % transport.meter.bar_ticks / pulse_ticks - 0.5

    def update_transport(self, max_clock_tick: float = math.inf) -> None:
        """Copy the clock's current tempo. No tick after `max_clock_tick` is played."""
        assert self._clock
        tempo = self._clock.tempo
        self._state.transport.follow_tempo(
            tempo._replace(origin_tick=tempo.origin_tick + self.offset_ticks),
            self._clock.steady_bpm,
            max_clock_tick + self.offset_ticks,
        )

    def start_clock(self, now_s: float, clock: BendingClock) -> None:
        """Start playback on `clock`, with what was played while listening in its earlier bars."""
        state, self._clock = self._state, clock
        pulses, self.offset_ticks = self.opening.fit_pulses(clock)
        tick = round_up_to_multiple(clock.tempo.origin_tick + self.offset_ticks, 1)
        self._sequencer.parts.release_notes(tick, except_part=self._sequencer.voices)
        state.capture.start_tempo_map(pulses[:-1], clock.meter, clock.steady_bpm)
        self._sequencer.bar_grid.apply_found_meter(clock.meter)
        state.transport.start_playback(now_s, tick)
        self.update_transport()
        self._sequencer.realign_parts(tick, 0, self.opening.position_chords(pulses))
        for span in state.chords.played_spans[:-1]:
            state.output.mark_chord(span.start, span.chord, state.chords.live_key)

    def adopt_clock(self, now_s: float, clock: BendingClock) -> None:
        """Continue playback on `clock`, which is at the same position in the bar."""
        transport, bar_ticks = self._state.transport, clock.meter.bar_ticks
        if not transport.is_following:
            self._state.capture.continue_as_tempo_map(transport.get_tick(now_s))
        bar_count = round((transport.seconds_to_tick(now_s) - clock.get_tick(now_s)) / bar_ticks)
        self._clock, self.offset_ticks = clock, bar_count * bar_ticks
        self.update_transport()

    def realign_clock(self, clock: BendingClock) -> None:
        """Continue on a new `clock`, whose origin has the same phase but another bar position."""
        state, transport, meter = self._state, self._state.transport, clock.meter
        previous_tick = transport.seconds_to_tick(clock.tempo.origin_s)
        played_chords = None
        if self.opening.is_complete and not self.has_fixed_form:
            pulses, offset_ticks = self.opening.fit_pulses(clock)
            played_chords = self.opening.position_chords(pulses)
        else:
            bar_count = round((previous_tick - clock.tempo.origin_tick) / meter.bar_ticks)
            offset_ticks = bar_count * meter.bar_ticks
        tick = clock.tempo.origin_tick + offset_ticks
        shift_ticks = round((tick - previous_tick) / SHIFT_STEP_TICKS) * SHIFT_STEP_TICKS
        if played_chords is None:
            played_chords = state.chords.get_shifted_changes(shift_ticks)

        self._sequencer.parts.release_notes(
            round(previous_tick), except_part=self._sequencer.voices
        )
        state.capture.realign_bars(round(previous_tick), shift_ticks, meter)
        self._sequencer.bar_grid.apply_found_meter(meter)
        self._clock, self.offset_ticks = clock, offset_ticks
        transport.shift_beats(shift_ticks)
        self.update_transport()
        self._sequencer.realign_parts(round_up_to_multiple(tick, 1), shift_ticks, played_chords)

    def scale_chord_history(self, now_s: float, factor: float) -> None:
        """Make the played chords `factor` times as long, for half or double time.

        The clock keeps its position in the bar until the next realignment, so the previous bar
        line moves back by the whole pulses that the new count adds.
        """
        transport, chords = self._state.transport, self._state.chords
        if chords.has_progression:
            return
        tick, pulse_ticks = transport.get_tick(now_s), get_pulse_ticks(transport.meter)
        bar_tick = tick - tick % transport.meter.bar_ticks
        position_ticks = transport.seconds_to_tick(now_s) - bar_tick
        shift_ticks = round(position_ticks * (factor - 1) / pulse_ticks) * pulse_ticks
        changes = chords.get_scaled_changes(bar_tick, bar_tick - shift_ticks, factor)
        chords.replace_history(tick, 0, changes)

    # Corrections that do not involve the tracker

    def bend_to_pulse(self, now_s: float, period_s: float) -> None:
        """Bend toward a grid of `period_s` on which the nearest beat falls at `now_s`."""
        transport, meter = self._state.transport, self._state.transport.meter
        clock = BendingClock(meter, self.period_s, transport.seconds_to_tick(now_s), now_s)
        clock.bend_toward(now_s, BeatEstimate(meter, now_s, self.get_beat_pulses(now_s), period_s))
        self.adopt_clock(now_s, clock)

    def get_beat_pulses(self, now_s: float) -> float:
        """Return the position in the bar, in pulses, of the beat that is nearest to `now_s`."""
        transport, meter = self._state.transport, self._state.transport.meter
        beat_tick = round(transport.seconds_to_tick(now_s) / meter.beat_ticks) * meter.beat_ticks
        return beat_tick % meter.bar_ticks / get_pulse_ticks(meter)

    def relabel_pulse(self, now_s: float, meter: Meter, bar_pulses: int) -> None:
        """Make the pulse that is nearest to `now_s` pulse `bar_pulses` of a bar of `meter`."""
        transport, period_s = self._state.transport, self.period_s
        pulses = self.get_bar_pulses(now_s)
        if (meter, bar_pulses) == (transport.meter, round(pulses)):
            return
        tick = transport.seconds_to_tick(now_s)
        self.adopt_clock(now_s, BendingClock(transport.meter, period_s, tick, now_s))
        new_tick = (bar_pulses + pulses - round(pulses)) * get_pulse_ticks(meter)
        self.realign_clock(BendingClock(meter, period_s, new_tick, now_s))

    def delay_bar_lines(self, now_s: float, delay_ticks: int) -> None:
        """Move every bar line, past and future, later by `delay_ticks`, which is whole pulses."""
        meter = self._state.transport.meter
        pulse_ticks = get_pulse_ticks(meter)
        tick = round(self.get_bar_pulses(now_s)) * pulse_ticks - delay_ticks
        self.restart_log(is_new_piece=False)
        self.relabel_pulse(now_s, meter, tick % meter.bar_ticks // pulse_ticks)

    def finish_bend(self, now_s: float) -> None:
        """Advance a clock that the tracker does not control, and release it once it is steady."""
        if clock := self.clock:
            clock.finish_bend(now_s)
            self.update_transport()
            if clock.bend_end_s == math.inf:
                self._sequencer.bar_grid.release_followed_tempo(now_s)
