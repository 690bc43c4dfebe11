"""Decides when and how the output clock follows the tracker: start, bend, realign, wait and end."""

import math
from collections import deque
from collections.abc import Sequence
from enum import Enum

from livecomp.beat.clock import BendingClock
from livecomp.beat.estimate import BeatEstimate
from livecomp.beat.model import BeatModel
from livecomp.beat.onsets import Onset, OnsetDetector
from livecomp.beat.positions import get_pulse_ticks
from livecomp.beat.priors import TrackerPriors
from livecomp.beat.tempo_anchor import TempoAnchor
from livecomp.beat.tracker import MAX_PERIOD_S, MIN_PERIOD_S, BeatTracker
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import round_down_to_multiple, round_up_to_multiple

PHRASE_BARS = 2  # a bar line or meter is corrected only at a multiple of this many bars
_LOCK_CONFIDENCE = 0.8
_LOCK_CONFIDENCE_DECAY_PER_S = 0.03  # the longer the performer has played, the less is required
_MIN_LOCK_CONFIDENCE = 0.5
_MIN_LOCK_ONSETS = 3
_MIN_LOCK_PULSES = 3.5
_UNSURE_BELOW, _SURE_FROM = 0.45, 0.7
_REALIGN_CONFIDENCE = 0.7
_MAX_START_DELAY_S = 0.07  # a pulse this recent is still played when the clock starts
_FERMATA_SLOWING = 1.15  # period over base period, from which a held chord is a fermata
_FERMATA_HELD_BARS = 2  # otherwise, a busy performer's held chord is a fermata after this long
_BUSY_ONSET_COUNT = 8  # a performer is busy if this many onsets fit in as many pulses
_MAX_IN_TIME_WAIT_PULSES = 0.5
_REST_BARS = 4  # of silence, through which the tempo is held
_SILENCE_TIMEOUT_S = 4.0  # ends a wait at a fermata, or listening, once nothing is held
_MAX_PENDING_ONSETS = 8


class FollowState(Enum):
    """What the follower knows. The clock runs in FOLLOWING and UNSURE."""

    LISTENING = "listening"
    FOLLOWING = "following"
    UNSURE = "unsure"
    WAITING = "waiting"  # at a fermata


class ClockChange(Enum):
    """A discontinuity of the song ticks. Afterwards `BeatFollower.clock` is a new one, or None."""

    STARTED = "started"
    REALIGNED = "realigned"  # the pulse goes on, but with a new bar line or meter
    RESUMED = "resumed"  # after a fermata, from the tick at which it waited
    ENDED = "ended"


class BeatFollower:
    """Follows one performer, piece after piece.

    The caller passes every key and pedal message to `handle_message`, then calls `advance_time`,
    which is cheap, at once and at `next_deadline_s`. It calls `track_onsets`, which runs the
    tracker, at `next_tracking_s` or as soon after as no note is due.
    """

    def __init__(self, model: BeatModel, priors: TrackerPriors) -> None:
        self._model = model
        self._priors = priors
        self._detector = OnsetDetector()
        self._pending_onsets: deque[Onset] = deque(maxlen=_MAX_PENDING_ONSETS)
        self.restart_listening()

    def restart_listening(self, priors: TrackerPriors | None = None) -> None:
        """Forget the piece, and listen for a new one, with new `priors` if they are given."""
        self._priors = priors or self._priors
        self.state = FollowState.LISTENING
        self.clock: BendingClock | None = None
        self._tracker = BeatTracker(self._model, self._priors)
        self._detector.start_piece()
        self._pending_onsets.clear()
        self._recent_onsets_s: deque[float] = deque(maxlen=_BUSY_ONSET_COUNT)
        self._first_onset_s = self._silent_since_s = math.inf
        self._silence_tick = self._fermata_tick = self._boundary_tick = math.inf
        self._anchor = TempoAnchor()
        self._chord_root: int | None = None
        self._change: ClockChange | None = None  # made by a message, reported by `advance_time`

    @property
    def estimate(self) -> BeatEstimate | None:
        return self._tracker.estimate

    @property
    def max_playable_tick(self) -> float:
        """The last song tick that may sound before the performer's next key."""
        return (
            self._fermata_tick - 1 if self._detector.is_sustaining or self._is_waiting else math.inf
        )

    @property
    def end_tick(self) -> float:
        """The song tick at which the piece ends if the performer stays silent; else infinity."""
        if self.clock is None or self._silence_tick == math.inf:
            return math.inf
        bar_ticks = self.clock.meter.bar_ticks
        return round_up_to_multiple(self._silence_tick + (_REST_BARS - 0.5) * bar_ticks, bar_ticks)

    @property
    def next_tracking_s(self) -> float:
        return -math.inf if self._pending_onsets else self._detector.deadline_s

    @property
    def next_deadline_s(self) -> float:
        if self._change:
            return -math.inf
        if self.clock is None or self._is_waiting:
            return self._silent_since_s + _SILENCE_TIMEOUT_S
        tick = min(self._boundary_tick, self.max_playable_tick + 1, self.end_tick)
        return min(self.clock.bend_end_s, self.clock.tempo.tick_to_seconds(tick))

    @property
    def _is_waiting(self) -> bool:
        return self.state is FollowState.WAITING

    def handle_message(self, now_s: float, message: Sequence[int]) -> None:
        """Take a channel message from the performer."""
        detector = self._detector
        if now_s >= detector.deadline_s:
            self._pending_onsets.append(detector.complete_onset())
        previous_deadline_s = detector.deadline_s
        detector.handle_message(now_s, message)
        if detector.deadline_s != previous_deadline_s:  # the first key of an onset
            if self._is_waiting:
                self._end_wait(now_s)
            elif self.clock:
                self.clock.arrive_with_key(now_s)
            self._fermata_tick = math.inf
        if detector.is_sustaining:
            self._silent_since_s = self._silence_tick = math.inf
        elif self._silent_since_s == math.inf:
            self._silent_since_s = now_s
            if self.clock and not self._is_waiting:
                self._silence_tick, self._fermata_tick = self.clock.get_tick(now_s), math.inf

    def handle_chord(self, start_s: float, root: int) -> None:
        """Take a chord that the recognizer has reported. A new `root` suggests a strong beat."""
        if root != self._chord_root:
            self._chord_root = root
            self._tracker.add_chord_change(start_s)

    def track_onsets(self, now_s: float) -> None:
        """Run the tracker on one completed onset, and start or bend the clock."""
        if now_s >= self._detector.deadline_s:
            self._pending_onsets.append(self._detector.complete_onset())
        if not self._pending_onsets:
            return
        onset = self._pending_onsets.popleft()
        estimate = self._tracker.add_onset(onset)
        self._recent_onsets_s.append(onset.time_s)
        self._first_onset_s = min(self._first_onset_s, onset.time_s)
        if self.clock is None:
            if not self._is_lockable(estimate):
                return
            self._start_clock(now_s, estimate, 0, ClockChange.STARTED)
        elif estimate.beat_confidence < _UNSURE_BELOW:
            self.state = FollowState.UNSURE
        elif estimate.beat_confidence >= _SURE_FROM:
            self.state = FollowState.FOLLOWING
        assert self.clock
        lag_s = self._anchor.update_lag_s(estimate)
        target = estimate._replace(time_s=estimate.time_s + lag_s)
        self.clock.bend_toward(now_s, target, self._tracker.predict_onsets())
        if self._detector.deadline_s == math.inf:
            self._fermata_tick = self._find_fermata_tick(self.clock, estimate, now_s)

    def advance_time(self, now_s: float) -> ClockChange | None:
        """Make the transitions that are due, and return the discontinuity, if there was one."""
        clock = self.clock
        if self._change is None and now_s >= self.next_deadline_s:
            if clock is None or self._is_waiting:
                self._end_piece()
            else:
                self._advance_clock(clock, now_s)
        change, self._change = self._change, None
        return change

    # Overrides

    def count_in(self, now_s: float, meter: Meter, period_s: float, bar_pulses: float) -> None:
        """Take tempo and phase from taps: the last, at `now_s`, is `bar_pulses` into the bar."""
        position = BeatEstimate(meter, now_s, bar_pulses, period_s)
        self._set_stated_position(now_s, position)
        if self.clock is None:
            self._start_clock(now_s, position, 0, ClockChange.STARTED)

    def mark_downbeat(self, now_s: float) -> None:
        """Make the pulse nearest to `now_s` beat one, without waiting for a phrase boundary."""
        if self.clock is None or self._is_waiting:
            return
        clock = self.clock
        pulse_ticks = get_pulse_ticks(clock.meter)
        tick = clock.get_tick(now_s)
        nearest_tick = round(tick / pulse_ticks) * pulse_ticks
        self._set_stated_position(now_s, BeatEstimate(clock.meter, now_s, 0.0, clock.period_s))
        bar_tick = round_up_to_multiple(nearest_tick, clock.meter.bar_ticks)
        if bar_tick != nearest_tick:
            self._replace_clock(clock.meter, clock.period_s, bar_tick + tick - nearest_tick, now_s)
            self._change = ClockChange.REALIGNED

    def scale_tempo(self, now_s: float, factor: float) -> bool:
        """Count `factor` (2 or 0.5) times as fast from this bar line. Return True if possible."""
        if self.clock is None or self._is_waiting:
            return False
        clock, meter = self.clock, self.clock.meter
        if MIN_PERIOD_S <= clock.period_s / factor <= MAX_PERIOD_S:
            bar_pulses = clock.get_tick(now_s) % meter.bar_ticks / get_pulse_ticks(meter) * factor
            self._set_stated_position(
                now_s, BeatEstimate(meter, now_s, bar_pulses, clock.period_s / factor)
            )
            return True
        return False

    def _set_stated_position(self, now_s: float, position: BeatEstimate) -> None:
        if self._is_waiting:
            self._end_wait(now_s)
        self._tracker.assume_position(position)
        self._anchor.reset_tempo()
        self._fermata_tick = math.inf
        if self.clock:
            self.clock.bend_toward(now_s, position)
            self.state = FollowState.FOLLOWING
            if self._silence_tick < math.inf:
                self._silence_tick = self.clock.get_tick(now_s)

    # Transitions

    def _is_lockable(self, estimate: BeatEstimate) -> bool:
        if self._priors.is_period_known:
            return True
        played_s = estimate.time_s - self._first_onset_s
        min_confidence = _LOCK_CONFIDENCE - _LOCK_CONFIDENCE_DECAY_PER_S * played_s
        return (
            len(self._recent_onsets_s) >= _MIN_LOCK_ONSETS
            and played_s >= _MIN_LOCK_PULSES * estimate.period_s
            and estimate.beat_confidence >= max(min_confidence, _MIN_LOCK_CONFIDENCE)
        )

    def _replace_clock(self, meter: Meter, period_s: float, tick: float, now_s: float) -> None:
        self.clock = BendingClock(meter, period_s, tick, now_s)
        self._boundary_tick = round_down_to_multiple(tick, meter.bar_ticks)
        self._boundary_tick += PHRASE_BARS * meter.bar_ticks
        self._fermata_tick = math.inf
        self._silence_tick = math.inf if self._detector.is_sustaining else tick

    def _start_clock(
        self, now_s: float, position: BeatEstimate, bar_index: int, change: ClockChange
    ) -> None:
        meter, pulses = position.meter, position.get_pulses_at(now_s)
        if pulses % 1 * position.period_s < _MAX_START_DELAY_S:
            pulses = math.floor(pulses)
        tick = bar_index * meter.bar_ticks + pulses * get_pulse_ticks(meter) % meter.bar_ticks
        self._replace_clock(meter, position.period_s, tick, now_s)
        self.state, self._change = FollowState.FOLLOWING, change

    def _find_fermata_tick(
        self, clock: BendingClock, estimate: BeatEstimate, now_s: float
    ) -> float:
        """Return the bar line at which to wait if the latest onset is still held then."""
        bar_ticks, pulse_ticks = clock.meter.bar_ticks, get_pulse_ticks(clock.meter)
        next_bar_tick = round_up_to_multiple(clock.get_tick(now_s) + 1.5 * pulse_ticks, bar_ticks)
        if estimate.period_s > _FERMATA_SLOWING * estimate.base_period_s:
            return next_bar_tick
        is_busy = len(self._recent_onsets_s) == _BUSY_ONSET_COUNT and (
            estimate.time_s - self._recent_onsets_s[0] < _BUSY_ONSET_COUNT * estimate.period_s
        )
        return next_bar_tick + (_FERMATA_HELD_BARS - 1) * bar_ticks if is_busy else math.inf

    def _advance_clock(self, clock: BendingClock, now_s: float) -> None:
        clock.finish_bend(now_s)
        tick = round_down_to_multiple(clock.get_tick(now_s), 1)
        if tick > self.max_playable_tick:
            self.state = FollowState.WAITING
        elif tick >= self.end_tick:
            self._end_piece()
        elif tick >= self._boundary_tick:
            self._realign_bars(clock, now_s)

    def _realign_bars(self, clock: BendingClock, now_s: float) -> None:
        """At a phrase boundary, adopt the tracker's meter and bar line if it is sure of them."""
        boundary_tick, estimate = int(self._boundary_tick), self._tracker.estimate
        self._boundary_tick += PHRASE_BARS * clock.meter.bar_ticks
        if estimate is None or estimate.bar_confidence < _REALIGN_CONFIDENCE:
            return
        boundary_s, meter = clock.tempo.tick_to_seconds(boundary_tick), estimate.meter
        pulse_ticks = get_pulse_ticks(meter)
        offset = round(estimate.get_pulses_at(boundary_s)) * pulse_ticks % meter.bar_ticks
        if (meter, offset) != (clock.meter, 0):
            tick = boundary_tick // clock.meter.bar_ticks * meter.bar_ticks + offset
            self._replace_clock(meter, clock.period_s, tick, boundary_s)
            self._change = ClockChange.REALIGNED

    def _end_wait(self, now_s: float) -> None:
        """End a wait: the key pressed at `now_s` is the downbeat that was awaited."""
        clock, estimate = self.clock, self._tracker.estimate
        assert clock and estimate
        wait_s, period_s = now_s - clock.tempo.tick_to_seconds(self._fermata_tick), clock.period_s
        if wait_s > _MAX_IN_TIME_WAIT_PULSES * period_s:
            period_s = estimate.base_period_s
            self._tracker.assume_position(BeatEstimate(clock.meter, now_s, 0.0, period_s))
        self._replace_clock(clock.meter, period_s, self._fermata_tick, now_s)
        self.state, self._change = FollowState.FOLLOWING, ClockChange.RESUMED

    def _end_piece(self) -> None:
        had_clock = self.clock is not None
        self.restart_listening()
        self._change = ClockChange.ENDED if had_clock else None
