"""Playback state, meter and tempo. Every conversion between ticks and seconds is here.

Engine ticks restart at each start and then only increase. When an external clock jumps, as a
looping DAW does, `song_offset_ticks` absorbs the jump in whole bars, so that phrases and chord
predictions continue across it: engine tick = song tick + `song_offset_ticks`.

On the internal clock, `follow_tempo` lets a clock that follows the performer drive the transport.
"""

import math
from enum import Enum
from typing import NamedTuple

from livecomp.engine.device_state import DeviceState
from livecomp.timing.clock_follower import ClockFollower
from livecomp.timing.meter import Meter
from livecomp.timing.tempo import MAX_BPM, MIN_BPM, Tempo
from livecomp.timing.ticks import (
    TICKS_PER_SIXTEENTH,
    round_down_to_multiple,
    round_up_to_multiple,
)

PAUSE_TIMEOUT_S = 0.3  # some DAWs loop by sending Stop, Song Position and Continue
JUMP_TOLERANCE_TICKS = TICKS_PER_SIXTEENTH // 2


class TransportState(Enum):
    """PAUSED follows a stop on an external clock.

    A start within `PAUSE_TIMEOUT_S` continues the performance; otherwise the state becomes STOPPED.
    """

    STOPPED = "stopped"
    PLAYING = "playing"
    PAUSED = "paused"


class CountedBeat(NamedTuple):
    """A beat that was played. `number` increases by one with each, across all starts."""

    number: int
    tick: int
    meter: Meter
    bpm: float


class Transport:
    """The musical position, driven by the internal clock or by `clock_follower` if it is set."""

    def __init__(
        self, devices: DeviceState, meter: Meter, bpm: float, is_tempo_explicit: bool = False
    ) -> None:
        self.state = TransportState.STOPPED
        self.meter = meter
        self.is_tempo_explicit = is_tempo_explicit  # if so, presets do not change the tempo
        self.is_meter_explicit = False  # if so, the beat tracker does not change the meter
        self.follow: bool | None = None  # whether to follow the performer; None is automatic
        self.nominal_meter = meter  # the meter and tempo that were set, as opposed to found
        self.nominal_bpm = bpm
        self.listening_start_s: float | None = None  # set while stopped, until a tempo is found
        self.last_beat: CountedBeat | None = None
        self.song_offset_ticks = 0
        self.clock_offset_ticks = 0  # song tick minus the clock's tick, after `shift_ticks`
        self.next_beat_tick = 0  # the first beat that `count_beat` has not returned
        self.pause_deadline_s = math.inf
        self.clock_follower: ClockFollower | None = None
        self._devices = devices
        self._tempo = Tempo(bpm)  # also runs while stopped, to timestamp captured input
        self._default_bpm = bpm  # the latest that a preset supplied
        self._followed_bpm: float | None = None  # `_tempo` without its phase corrections
        self._max_followed_tick = math.inf

    @property
    def is_playing(self) -> bool:
        return self.state is TransportState.PLAYING

    @property
    def is_clock_external(self) -> bool:
        return self.clock_follower is not None

    @property
    def can_start_itself(self) -> bool:
        """True if playback is not running and does not have to wait for an external clock."""
        return not self.is_playing and not self.is_clock_external

    @property
    def is_listening(self) -> bool:
        return self.listening_start_s is not None

    @property
    def is_following(self) -> bool:
        """True from `follow_tempo` until `release_followed_tempo`."""
        return self._followed_bpm is not None

    @property
    def bpm(self) -> float:
        return self._followed_bpm or self._tempo.bpm

    @property
    def output_offset_s(self) -> float:
        """The delay of notes relative to the clock. A negative offset sends them early."""
        return self._devices.settings.offset_ms / 1000

    @property
    def next_bar_tick(self) -> int:
        """The first bar line whose notes have not been sent."""
        if not self.is_playing:
            return 0
        return max(0, round_up_to_multiple(self.next_beat_tick, self.meter.bar_ticks))

    # Conversions

    def seconds_to_tick(self, time_s: float) -> float:
        return min(self._tempo.seconds_to_tick(time_s), self._max_followed_tick)

    def tick_to_seconds(self, tick: float) -> float:
        return self._tempo.tick_to_seconds(tick)

    def duration_to_ticks(self, duration_s: float) -> int:
        return round(duration_s * Tempo(self.bpm).ticks_per_s)

    def get_tick(self, now_s: float) -> int:
        """Return the last tick at or before `now_s`."""
        return round_down_to_multiple(self.seconds_to_tick(now_s), 1)

    def get_nearest_tick(self, now_s: float) -> int:
        return round(self.seconds_to_tick(now_s))

    def get_metric_tick(self, now_s: float) -> int:
        """Return the nearest tick; while listening, counted from the performer's first key."""
        if self.listening_start_s is None:
            return self.get_nearest_tick(now_s)
        return self.duration_to_ticks(now_s - self.listening_start_s)

    def get_clock_time_s(self, tick: float) -> float:
        """Return when the clock reaches `tick`; infinity if it waits for the performer first."""
        return self._tempo.tick_to_seconds(tick) if tick <= self._max_followed_tick else math.inf

    def get_output_tick(self, now_s: float) -> int:
        """Return the last tick whose notes are due by `now_s`, given the output offset."""
        return int(min(self.get_tick(now_s - self.output_offset_s), self._get_max_output_tick()))

    def get_display_tick(self, now_s: float) -> int:
        """Return the position at `now_s` without the output offset; song tick 0 if not playing."""
        if not self.is_playing:
            return self.song_offset_ticks
        return self.get_output_tick(now_s + self.output_offset_s)

    def get_send_time_s(self, tick: float) -> float:
        """Return when the notes at `tick` are due; infinity if they wait for a clock pulse."""
        if tick > self._get_max_output_tick():
            return math.inf
        return self._tempo.tick_to_seconds(tick) + self.output_offset_s

    def _get_max_output_tick(self) -> float:
        if self.clock_follower is None:
            return self._max_followed_tick
        early_ticks = max(0, -self.duration_to_ticks(self.output_offset_s))
        offset_ticks = self.song_offset_ticks + self.clock_offset_ticks
        return self.clock_follower.max_playable_tick + offset_ticks + early_ticks

    # State transitions

    def start_playback(self, now_s: float, tick: int) -> None:
        """Enter PLAYING with `tick` as both the engine tick and the song tick at `now_s`."""
        self.resume_playback()
        self.song_offset_ticks = self.clock_offset_ticks = 0
        self.listening_start_s = None
        self.next_beat_tick = round_up_to_multiple(tick, self.meter.beat_ticks)
        self._tempo = Tempo(self.bpm, tick, now_s)
        self.sync_to_external_clock()

    def resume_playback(self) -> None:
        """Enter PLAYING without restarting the engine ticks."""
        self.state, self.pause_deadline_s = TransportState.PLAYING, math.inf

    def stop_playback(self, now_s: float) -> None:
        """Leave PLAYING: for PAUSED on an external clock, otherwise for STOPPED."""
        if self.clock_follower:
            self.clock_follower.leave_pulses()
            self.state, self.pause_deadline_s = TransportState.PAUSED, now_s + PAUSE_TIMEOUT_S
        else:
            self.state = TransportState.STOPPED

    def reset_position(self) -> None:
        """Clear the song offset, stop listening, and go from PAUSED to STOPPED."""
        self.listening_start_s = None
        self.song_offset_ticks = 0
        if self.state is TransportState.PAUSED:
            self.state, self.pause_deadline_s = TransportState.STOPPED, math.inf

    def seek_song_tick(self, now_s: float, song_tick: int) -> bool:
        """Continue from `song_tick`. Return True if no ticks are skipped, as in a loop of bars."""
        previous_tick = self.get_tick(now_s)
        self.song_offset_ticks = round_up_to_multiple(
            previous_tick - JUMP_TOLERANCE_TICKS - song_tick, self.meter.bar_ticks
        )
        self.sync_to_external_clock()
        tick = song_tick + self.song_offset_ticks
        self.next_beat_tick = max(
            self.next_beat_tick, round_up_to_multiple(tick, self.meter.beat_ticks)
        )
        return tick - previous_tick <= JUMP_TOLERANCE_TICKS

    def count_beat(self, output_tick: int) -> int | None:
        """Return the last beat at or before `output_tick`, or None if it was already counted."""
        if output_tick < self.next_beat_tick:
            return None
        beat_tick = output_tick - output_tick % self.meter.beat_ticks
        self.next_beat_tick = beat_tick + self.meter.beat_ticks
        number = self.last_beat.number + 1 if self.last_beat else 0
        self.last_beat = CountedBeat(number, beat_tick, self.meter, self.bpm)
        return beat_tick

    # Following the performer

    def set_following(self, follow: bool | None, is_tempo_explicit: bool) -> None:
        self.follow, self.is_tempo_explicit = follow, is_tempo_explicit

    def start_listening(self, now_s: float) -> None:
        self.listening_start_s = now_s

    def follow_tempo(self, tempo: Tempo, steady_bpm: float, max_tick: float) -> None:
        """Run at `tempo`, which bends around `steady_bpm`, and wait at `max_tick`."""
        self._tempo, self._followed_bpm, self._max_followed_tick = tempo, steady_bpm, max_tick

    def release_followed_tempo(self, now_s: float) -> None:
        """Go on from the current position at the steady tempo."""
        self._tempo = Tempo(
            min(max(self.bpm, MIN_BPM), MAX_BPM), self.seconds_to_tick(now_s), now_s
        )
        self._followed_bpm, self._max_followed_tick = None, math.inf

    def shift_beats(self, shift_ticks: int) -> None:
        """Keep counting every beat once, while the engine ticks move by `shift_ticks`."""
        tick = self.next_beat_tick + shift_ticks
        self.next_beat_tick = round_up_to_multiple(tick, self.meter.beat_ticks)

    # Meter, tempo and clock source

    def set_meter(self, meter: Meter) -> None:
        self.meter = self.nominal_meter = meter

    def set_found_meter(self, meter: Meter) -> None:
        self.meter = meter

    def shift_ticks(self, bar_tick: int, new_bar_tick: int) -> None:
        """Give the bar line `bar_tick` a new number, as engine and song tick. Time is unchanged."""
        if self.is_following:  # the beat tracker's bar lines no longer apply
            self.release_followed_tempo(self.tick_to_seconds(bar_tick))
        shift = new_bar_tick - bar_tick
        self._tempo = self._tempo._replace(origin_tick=self._tempo.origin_tick + shift)
        self.clock_offset_ticks += self.song_offset_ticks + shift
        self.song_offset_ticks, self.next_beat_tick = 0, new_bar_tick

    def set_song_tempo(self, tick: float, bpm: float) -> None:
        """Change to a song's tempo at `tick`, unless the clock is external."""
        if not self.is_clock_external:
            self.is_tempo_explicit = False
            self._tempo, self.nominal_bpm = self._tempo.with_bpm(bpm, tick), bpm

    def set_meter_explicit(self, is_explicit: bool) -> None:
        self.is_meter_explicit = is_explicit

    def set_tapped_tempo(self, now_s: float, bpm: float, is_explicit: bool) -> None:
        """Set the tempo. While following, the clock has already been given it."""
        self.is_tempo_explicit |= is_explicit
        self.nominal_bpm = bpm
        if not self.is_following:
            self._change_tempo(now_s, bpm)

    def set_tempo(self, now_s: float, bpm: float) -> int:
        """Set a tempo that overrides those of presets. Return the tick of the change."""
        self.is_tempo_explicit = True
        self._change_tempo(now_s, bpm)
        return round(self._tempo.origin_tick)

    def set_default_tempo(self, now_s: float, bpm: float) -> None:
        """Set the tempo, unless it is explicit or comes from an external clock."""
        if not self.is_tempo_explicit and not self.is_clock_external:
            self._default_bpm = bpm
            self._change_tempo(now_s, bpm)

    def update_default_tempo(self, now_s: float, bpm: float) -> None:
        """Apply the tempo of a preset that was selected during playback, if there was one."""
        if bpm != self._default_bpm:
            self.set_default_tempo(now_s, bpm)

    def restore_tempo(self, now_s: float, bpm: float, is_explicit: bool) -> None:
        """Set the tempo before playback. An external clock's follower starts from it too."""
        self.is_tempo_explicit = is_explicit
        self._change_tempo(now_s, bpm)
        if self.is_clock_external:
            self.use_external_clock()

    def _change_tempo(self, now_s: float, bpm: float) -> None:
        self.nominal_bpm = bpm = min(max(bpm, MIN_BPM), MAX_BPM)
        self._tempo = self._tempo.with_bpm(bpm, self._tempo.seconds_to_tick(now_s))

    def use_internal_clock(self) -> None:
        self.clock_follower = None

    def use_external_clock(self) -> None:
        self.clock_follower = ClockFollower(self.bpm)

    def sync_to_external_clock(self) -> None:
        """Adopt the follower's latest estimate of tempo and phase."""
        if self.clock_follower and self.is_playing:
            bpm, song_tick, time_s = self.clock_follower.tempo
            self._tempo = Tempo(
                bpm, song_tick + self.song_offset_ticks + self.clock_offset_ticks, time_s
            )
