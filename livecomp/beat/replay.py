"""Replays timed MIDI messages to a follower, and lists the beats that its clock plays."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from livecomp.beat.follower import BeatFollower, FollowState
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import round_up_to_multiple


class Beat(NamedTuple):
    """One beat of the output clock. `bar` and `beat` count from 1; `bpm` is in quarter notes."""

    time_s: float
    bar: int
    beat: int
    bpm: float
    meter: Meter
    is_sure: bool


class FollowerRunner:
    """Runs a follower on simulated time, exactly as the engine calls it."""

    def __init__(self, follower: BeatFollower) -> None:
        self.follower = follower
        self._now_s = -math.inf
        self._next_beat_tick = 0
        self._first_bar = 1  # the number of the current piece's first bar
        self._last_bar = 0

    @property
    def next_beat_s(self) -> float:
        """When the next beat falls, unless an onset changes the clock before then."""
        clock = self.follower.clock
        if clock is None or self._next_beat_tick > self.follower.max_playable_tick:
            return math.inf
        return clock.tempo.tick_to_seconds(self._next_beat_tick)

    def run_until(self, end_s: float) -> Iterator[Beat]:
        """Yield the beats up to `end_s`."""
        follower = self.follower
        while True:
            due_s = min(follower.next_deadline_s, self.next_beat_s, follower.next_tracking_s)
            if due_s > end_s:
                self._now_s = end_s
                return
            self._now_s = max(self._now_s, due_s)
            if follower.next_deadline_s <= self._now_s:
                self._advance_follower()
            elif self.next_beat_s <= self._now_s:
                yield self._play_beat()
            else:
                follower.track_onsets(self._now_s)

    def _advance_follower(self) -> None:
        if self.follower.advance_time(self._now_s) is None:
            return
        if clock := self.follower.clock:
            beat_ticks = clock.meter.beat_ticks
            self._next_beat_tick = round_up_to_multiple(clock.get_tick(self._now_s), beat_ticks)
        else:
            self._first_bar = self._last_bar + 1

    def _play_beat(self) -> Beat:
        clock = self.follower.clock
        assert clock
        bar_index, offset = divmod(self._next_beat_tick, clock.meter.bar_ticks)
        self._next_beat_tick += clock.meter.beat_ticks
        self._last_bar = self._first_bar + bar_index
        beat = offset // clock.meter.beat_ticks + 1
        is_sure = self.follower.state is FollowState.FOLLOWING
        return Beat(self._now_s, self._last_bar, beat, clock.steady_bpm, clock.meter, is_sure)


def replay_messages(
    follower: BeatFollower, messages: Iterable[tuple[float, Sequence[int]]]
) -> Iterator[Beat]:
    """Yield the beats that `follower` plays up to the last of `messages`: (time_s, message)."""
    runner = FollowerRunner(follower)
    for time_s, message in messages:
        yield from runner.run_until(time_s)
        follower.handle_message(time_s, message)
