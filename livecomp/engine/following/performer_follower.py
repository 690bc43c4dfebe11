"""Decides when the beat follower listens and controls the transport, and applies its changes."""

import math
from collections.abc import Sequence

from livecomp.beat.clock import BendingClock, convert_bpm_to_period_s
from livecomp.beat.follower import BeatFollower, ClockChange, FollowState
from livecomp.beat.model import BeatModel
from livecomp.beat.positions import get_pulse_ticks
from livecomp.beat.priors import DEFAULT_METERS, TrackerPriors
from livecomp.beat.tracker import MAX_PERIOD_S, MIN_PERIOD_S
from livecomp.engine.following.clock_driver import ClockDriver
from livecomp.engine.following.pauses import PauseHandler
from livecomp.engine.sequencer import Sequencer
from livecomp.engine.snapshot import FollowStatus
from livecomp.engine.state import EngineState
from livecomp.midi_protocol import MESSAGE_TYPE_MASK, NOTE_ON
from livecomp.theory.chord import Chord
from livecomp.timing.tempo import Tempo

MAX_JOIN_ERROR_S = 0.15  # a first key this close to a bar line joins the running tempo
MAX_ACCOMPANYING_GAP_BARS = 2  # so does any key, if another was pressed this recently
TAP_MEMORY_S = 4.0  # a piece that begins this soon after taps has their tempo
MIN_CORRECTION_CONFIDENCE = 0.6


class PerformerFollower:
    """Listens from a piece's first key, and is attached to the transport from the lock on.

    Playback that began otherwise, with the play command or a latched chord, keeps its tempo until
    the performer's next key.
    """

    def __init__(self, state: EngineState, sequencer: Sequencer, model: BeatModel) -> None:
        self.driver = ClockDriver(state, sequencer)
        self._state = state
        self._sequencer = sequencer
        self._follower = BeatFollower(model, TrackerPriors())
        self._pauses = PauseHandler(state, sequencer)
        self._is_attached = False
        self._last_key_s = self._last_tap_s = self._clock_start_s = -math.inf
        self._count_in_deadline_s = math.inf

    @property
    def is_enabled(self) -> bool:
        state, transport = self._state, self._state.transport
        if state.chords.progression.main_meter:  # the tracker assumes bars of equal length
            return False
        if transport.is_clock_external or transport.follow is not None:
            return bool(transport.follow) and not transport.is_clock_external
        has_click = state.devices.settings.click
        return not (transport.is_tempo_explicit or has_click or state.chords.has_progression)

    @property
    def status(self) -> FollowStatus:
        if self._state.transport.is_clock_external:
            return "external"
        if not self.is_enabled:
            return "locked"
        if not self._is_attached:
            return "listening"
        if self._pauses.is_at_fermata:
            return "waiting"
        return "unsure" if self._follower.state is FollowState.UNSURE else "following"

    @property
    def _is_active(self) -> bool:
        return self._is_attached or self._state.transport.is_listening

    @property
    def next_deadline_s(self) -> float:
        """When `advance_time` is next needed."""
        if self._is_active:
            return min(self._follower.next_deadline_s, self._pauses.next_deadline_s)
        clock = self.driver.clock
        return min(clock.bend_end_s if clock else math.inf, self._count_in_deadline_s)

    @property
    def next_tracking_s(self) -> float:
        """When `track_onsets` is next needed."""
        return self._follower.next_tracking_s if self._is_active else math.inf

    # Input and time

    def handle_message(self, now_s: float, message: Sequence[int], can_start: bool) -> None:
        """Take a performer's message. Only if `can_start` may a key begin a piece or join one."""
        self.advance_time(now_s)
        if message[0] & MESSAGE_TYPE_MASK == NOTE_ON:
            if can_start and not self._is_active and self.is_enabled:
                self._engage_follower(now_s)
            self._last_key_s, self._count_in_deadline_s = now_s, math.inf
            if not self._is_active:
                return
            self.driver.opening.add_key(now_s)
        self._follower.handle_message(now_s, message)
        self.advance_time(now_s)

    def record_chord(self, now_s: float, chord: Chord, start_s: float, start_tick: int) -> int:
        """Log a recognized chord. Return `start_tick`, corrected if the ticks have moved since."""
        if not self._is_active:
            return start_tick
        self.driver.opening.add_chord(start_s, chord)
        self._follower.handle_chord(start_s, chord.root)
        if start_s > self._clock_start_s:
            return start_tick
        transport = self._state.transport
        steady_tempo = Tempo(transport.bpm, transport.seconds_to_tick(now_s), now_s)
        return round(steady_tempo.seconds_to_tick(start_s))

    def track_onsets(self, now_s: float) -> None:
        """Run the tracker, which is too slow to precede a send."""
        self._follower.track_onsets(now_s)
        self.advance_time(now_s)

    def advance_time(self, now_s: float) -> None:
        """Apply what is due, and any change that a command has made to the transport. Cheap."""
        transport = self._state.transport
        self._state.capture.set_time(now_s)
        is_released = self._is_attached and not transport.is_following
        if is_released or (self._is_active and not self.is_enabled):
            self.detach_follower(now_s)
        if self._is_active:
            self._advance_follower(now_s)
            return
        if self.driver.opening.is_complete:  # later keys are not logged
            self.driver.restart_log(is_new_piece=False)
        self.driver.finish_bend(now_s)
        if now_s >= self._count_in_deadline_s:
            self._count_in_deadline_s = math.inf
            if not self._state.chords.has_progression and self._state.chords.source != "latch":
                self._sequencer.stop_playback(now_s)

    def _advance_follower(self, now_s: float) -> None:
        follower, driver = self._follower, self.driver
        was_waiting, deadline_s = follower.state is FollowState.WAITING, follower.next_deadline_s
        change, clock = follower.advance_time(now_s), follower.clock
        is_latched = self._state.chords.source == "latch"
        if clock is None:
            if change is ClockChange.ENDED:
                self.detach_follower(now_s)
                if was_waiting or not (driver.has_fixed_form or is_latched):
                    self._sequencer.stop_playback(now_s)
            elif now_s >= deadline_s:  # silence, before a tempo was found
                self._sequencer.stop_playback(now_s)
            return
        if change is ClockChange.STARTED:
            driver.start_clock(now_s, clock)
            self._is_attached = True
        elif change is ClockChange.RESUMED:
            driver.adopt_clock(now_s, clock)
        elif change is ClockChange.REALIGNED:
            if self._sequencer.melody.planner.stop_tick is not None:  # it would cancel the ending
                self.detach_follower(now_s)
                return
            driver.realign_clock(clock)
        if change:
            self._clock_start_s = now_s
        driver.update_transport(follower.max_playable_tick)

        is_waiting = follower.state is FollowState.WAITING
        if is_waiting and (is_latched or self._sequencer.melody.trading.turn_bars):
            self.detach_follower(now_s)
            return
        can_end = not (driver.has_fixed_form or is_latched)
        end_tick = follower.end_tick + driver.offset_ticks if can_end else math.inf
        self._pauses.update_pauses(now_s, is_waiting, end_tick)

    # Attaching and detaching

    def _engage_follower(self, now_s: float) -> None:
        """At a key, join the running tempo if the performer is playing to it, or else listen."""
        state, transport, driver = self._state, self._state.transport, self.driver
        if transport.is_playing:
            if self._sequencer.melody.planner.stop_tick is not None:
                return
            bar_pulses = driver.get_bar_pulses(now_s)
            gap_ticks = (now_s - self._last_key_s) * Tempo(transport.bpm).ticks_per_s
            if (
                abs(bar_pulses) * driver.period_s <= MAX_JOIN_ERROR_S
                or transport.get_tick(now_s) < 0  # a pickup in the count-in
                or gap_ticks < MAX_ACCOMPANYING_GAP_BARS * transport.meter.bar_ticks
                or now_s - self._last_tap_s < TAP_MEMORY_S
                or driver.has_fixed_form
            ):
                self._attach_follower(now_s, bar_pulses)
                return
            self._sequencer.stop_playback(now_s)
        self._follower.restart_listening(self._build_priors(now_s))
        driver.restart_log(is_new_piece=True)
        state.chords.clear_live_chord()
        transport.start_listening(now_s)

    def resume_following(self, now_s: float) -> None:
        """Follow from the running tempo and bar position, which a previous engine had found."""
        self._last_key_s = now_s
        priors = self._build_priors(now_s)._replace(
            meter=self._state.transport.meter, period_s=self.driver.period_s, is_period_known=True
        )
        self._attach_follower(now_s, self.driver.get_bar_pulses(now_s), priors)

    def _attach_follower(
        self, now_s: float, bar_pulses: float, priors: TrackerPriors | None = None
    ) -> None:
        follower, driver = self._follower, self.driver
        if MIN_PERIOD_S <= driver.period_s <= MAX_PERIOD_S:
            follower.restart_listening(priors or self._build_priors(now_s))
            follower.count_in(now_s, self._state.transport.meter, driver.period_s, bar_pulses)
            follower.advance_time(now_s)  # reports the start
            assert follower.clock
            driver.restart_log(is_new_piece=False)
            driver.adopt_clock(now_s, follower.clock)
            self._is_attached = True

    def detach_follower(self, now_s: float) -> None:
        """Stop listening or following. Playback goes on at the transport's tempo."""
        transport = self._state.transport
        if transport.is_listening and self._state.chords.has_progression:
            self._sequencer.stop_playback(now_s)
        elif transport.is_listening:  # the first key was beat one, as with any fixed tempo
            tick = transport.get_metric_tick(now_s) % transport.meter.bar_ticks
            self.driver.start_clock(
                now_s, BendingClock(transport.meter, self.driver.period_s, tick, now_s)
            )
        elif self._follower.state is FollowState.WAITING:
            self._sequencer.bar_grid.release_followed_tempo(now_s)
        self._is_attached = False
        self._follower.restart_listening()
        self.driver.finish_bend(now_s)
        self._pauses.update_pauses(now_s, is_waiting=False, end_tick=math.inf)

    def _build_priors(self, now_s: float) -> TrackerPriors:
        state, transport = self._state, self._state.transport
        meter = transport.meter
        is_meter_given = (
            transport.is_meter_explicit
            or bool(state.presets.active_preset.meter)
            or self.driver.has_fixed_form
            or meter not in DEFAULT_METERS
        )
        period_s = convert_bpm_to_period_s(
            transport.nominal_bpm, meter if is_meter_given else DEFAULT_METERS[0]
        )
        is_tapped = now_s - self._last_tap_s < TAP_MEMORY_S
        return TrackerPriors(
            meter=meter if is_meter_given else None,
            period_s=min(
                max(self.driver.period_s if is_tapped else period_s, MIN_PERIOD_S), MAX_PERIOD_S
            ),
            is_period_known=is_tapped or transport.is_tempo_explicit,
            is_swung=state.presets.is_swung,
        )

    # Overrides

    def apply_tap(self, now_s: float, bpm: float, tap_count: int) -> None:
        """Take the tempo and phase of `tap_count` taps. While stopped, a bar of them counts in."""
        state, transport, driver = self._state, self._state.transport, self.driver
        if self._follower.state is FollowState.WAITING:  # the taps count in after the fermata
            self.detach_follower(now_s)
            self._sequencer.stop_playback(now_s)
        self._last_tap_s, meter = now_s, transport.meter
        period_s = convert_bpm_to_period_s(bpm, meter)
        if self._is_attached:
            period_s = min(max(period_s, MIN_PERIOD_S), MAX_PERIOD_S)
            self._follower.count_in(now_s, meter, period_s, driver.get_beat_pulses(now_s))
            return
        if transport.is_playing:
            driver.bend_to_pulse(now_s, period_s)
            transport.set_tapped_tempo(now_s, bpm, is_explicit=not self.is_enabled)
        else:
            transport.set_tapped_tempo(now_s, bpm, is_explicit=not self.is_enabled)
            if tap_count < meter.beats_per_bar:
                return
            if transport.is_listening:
                self._follower.count_in(
                    now_s, meter, period_s, -meter.beat_ticks / get_pulse_ticks(meter)
                )
                return
            state.chords.clear_live_chord()
            self._sequencer.start_playback(now_s, -meter.beat_ticks)
            transport.count_beat(-meter.beat_ticks)  # the tap replaces this beat's click
            self._count_in_deadline_s = now_s
        if self._count_in_deadline_s < math.inf:
            beat_s = meter.beat_ticks / Tempo(bpm).ticks_per_s
            self._count_in_deadline_s = now_s + (meter.beats_per_bar + 1.5) * beat_s

    def mark_downbeat(self, now_s: float) -> None:
        """Make `now_s` beat one. While listening, start at the tempo that is most probable."""
        transport, estimate = self._state.transport, self._follower.estimate
        if self._is_attached:
            self._follower.mark_downbeat(now_s)
        elif transport.is_playing:
            self.driver.relabel_pulse(now_s, transport.meter, 0)
            self.driver.bend_to_pulse(now_s, self.driver.period_s)
        elif transport.is_listening and estimate:
            self._follower.count_in(now_s, estimate.meter, estimate.period_s, 0.0)

    def scale_tempo(self, now_s: float, factor: float) -> bool:
        """Count `factor` times as fast. Return False if the tracker does not control the tempo."""
        self._lock_estimate(now_s)
        if self._is_attached:
            if self._follower.scale_tempo(now_s, factor):
                self.driver.scale_chord_history(now_s, factor)
            self.driver.restart_log(is_new_piece=False)
        return self._is_attached

    def commit_estimate(self, now_s: float) -> None:
        """Apply the tracker's tempo and bar line at once, and detach, because they are kept."""
        self._lock_estimate(now_s)
        if not self._is_attached:
            return
        estimate, is_waiting = self._follower.estimate, self._follower.state is FollowState.WAITING
        self.detach_follower(now_s)
        if estimate and estimate.bar_confidence >= MIN_CORRECTION_CONFIDENCE and not is_waiting:
            pulses = self.driver.get_bar_pulses(now_s)
            pulse_s = now_s - (pulses - round(pulses)) * self.driver.period_s
            tick = round(estimate.get_pulses_at(pulse_s)) * get_pulse_ticks(estimate.meter)
            bar_pulses = tick % estimate.meter.bar_ticks // get_pulse_ticks(estimate.meter)
            self.driver.relabel_pulse(now_s, estimate.meter, bar_pulses)

    def _lock_estimate(self, now_s: float) -> None:
        """While listening, start playback from the estimate, however uncertain it is."""
        estimate = self._follower.estimate
        if self._state.transport.is_listening and estimate:
            bar_pulses = estimate.get_pulses_at(now_s)
            self._follower.count_in(now_s, estimate.meter, estimate.period_s, bar_pulses)
            self.advance_time(now_s)
