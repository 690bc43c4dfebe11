"""Maps engine ticks to capture ticks, and emits the events of the take."""

import math
from collections import deque
from collections.abc import Iterable, Sequence
from fractions import Fraction
from statistics import median

from livecomp.engine.events import (
    PROVISIONAL_END_MARKER,
    PROVISIONAL_START_MARKER,
    CaptureEvent,
    CapturePayload,
    EventQueue,
    Track,
)
from livecomp.engine.output.tempo_map_builder import Anchor, TempoMapBuilder
from livecomp.engine.transport import Transport
from livecomp.midi_protocol import MESSAGE_TYPE_MASK, NOTE_ON
from livecomp.timing.meter import Meter
from livecomp.timing.tempo import DEFAULT_BPM, MIN_BPM, Tempo
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER, round_up_to_multiple

# While stopped, input is buffered for this long. The chord that starts playback belongs on the
# first bar line, whose time is not yet known when the keys go down.
PRE_ROLL_S = 0.4
TEMPO_CONVERGENCE_TICKS = 2 * TICKS_PER_QUARTER  # needed to measure an external tempo
TEMPO_TOLERANCE = 0.015  # a smaller relative deviation of an external tempo is jitter
MIN_TEMPO_CHANGE_BEATS = 4  # a deviation that lasts for fewer beats is not a tempo change
MAX_HELD_S = 45.0  # while listening, older events are emitted without waiting for a tempo
MIN_NOTE_ANCHOR_TICKS = TICKS_PER_QUARTER // 6  # from the previous anchor and to the next beat


def _round_to_half_bpm(bpm: float) -> float:
    return round(2 * bpm) / 2


class CaptureTimeline:
    """Capture ticks continue through stops and restarts, and share the engine's bar lines.

    Each restart of the engine ticks begins a segment with its own offset between the two.
    While the performer is followed, every beat and generated note is an anchor of the tempo map.
    """

    def __init__(self, transport: Transport, events: EventQueue) -> None:
        self._transport = transport
        self._events = events
        self._offset_ticks: int | None = None  # capture tick minus engine tick; None while empty
        self._recorded_bpm = 0.0  # 0 until the first event
        self._recorded_meter = transport.meter
        self._recorded_chord_symbol = ""
        self._segment_start_tick = 0
        self._tempo_convergence_tick = 0
        self._tempo_deviations: list[tuple[int, float]] = []  # (beat tick, BPM), in one direction
        self._buffered_input: deque[tuple[float, Track, tuple[int, ...]]] = deque()  # with times
        self._tempo_map = TempoMapBuilder()
        self._provisional_tempo: Tempo | None = None  # set after PROVISIONAL_START_MARKER
        self._last_emitted_tick = 0
        self._now_s = 0.0

    @property
    def next_deadline_s(self) -> float:
        return self._buffered_input[0][0] + PRE_ROLL_S if self._buffered_input else math.inf

    @property
    def external_bpm(self) -> float | None:
        """The tempo of an external clock without its jitter, once it has been recorded."""
        if self._transport.is_clock_external and self._recorded_bpm:
            return self._recorded_bpm
        return None

    def add_event(self, tick: int, track: Track | None, payload: CapturePayload) -> None:
        """Emit a capture event for engine tick `tick`."""
        if self._transport.is_listening:
            self._hold_event(self._now_s, track, payload)
        elif self._transport.is_following:
            if isinstance(payload, tuple) and payload[0] & MESSAGE_TYPE_MASK == NOTE_ON:
                self._add_note_anchor(tick)
            self._tempo_map.hold_event(self._now_s, self._get_capture_tick(tick), track, payload)
        else:
            self._emit_events([CaptureEvent(self._get_capture_tick(tick), track, payload)])

    def _hold_event(self, time_s: float, track: Track | None, payload: CapturePayload) -> None:
        """Hold an event until its beat is known. While listening, emit a provisional copy."""
        self._tempo_map.hold_event(time_s, None, track, payload)
        if not (self._transport.is_listening and track and isinstance(payload, tuple)):
            return
        if self._provisional_tempo is None:
            tick = self._last_emitted_tick
            self._provisional_tempo = Tempo(self._recorded_bpm or DEFAULT_BPM, tick, time_s)
            self._events.emit_event(CaptureEvent(tick, None, PROVISIONAL_START_MARKER))
        tick = max(0, round(self._provisional_tempo.seconds_to_tick(time_s)))
        self._events.emit_event(CaptureEvent(tick, track, payload))

    def _discard_provisional_events(self) -> None:
        if self._provisional_tempo:
            self._provisional_tempo = None
            self._events.emit_event(
                CaptureEvent(self._last_emitted_tick, None, PROVISIONAL_END_MARKER)
            )

    def _get_capture_tick(self, tick: int) -> int:
        if self._offset_ticks is None:
            self._begin_segment(0, tick)
        return max(0, tick + (self._offset_ticks or 0))

    def _emit_events(self, events: Iterable[CaptureEvent]) -> None:
        for event in events:
            if isinstance(event.payload, float):
                if event.payload == self._recorded_bpm:
                    continue
                self._recorded_bpm = event.payload
            self._last_emitted_tick = max(self._last_emitted_tick, event.tick)
            self._events.emit_event(event)

    def add_chord_marker(self, tick: int, symbol: str) -> None:
        """Add a marker, unless `symbol` repeats the segment's previous marker."""
        if symbol != self._recorded_chord_symbol:
            self._recorded_chord_symbol = symbol
            self.add_event(tick, None, symbol)

    def add_input(self, now_s: float, message: tuple[int, ...], track: Track = "Keys") -> None:
        self._buffered_input.append((now_s, track, message))
        self.flush_input(now_s)

    def flush_input(self, now_s: float) -> None:
        """Emit all buffered input if playing; otherwise that older than `PRE_ROLL_S`."""
        transport = self._transport
        is_held = transport.is_listening or transport.is_following
        while self._buffered_input and (
            is_held or transport.is_playing or now_s >= self.next_deadline_s
        ):
            time_s, track, message = self._buffered_input.popleft()
            if is_held:
                self._hold_event(time_s, track, message)
            else:
                self.add_event(transport.get_nearest_tick(time_s), track, message)
        if self._tempo_map.has_events_before(now_s - MAX_HELD_S):
            self._flush_held_events()

    def flush_all_input(self) -> None:
        self.flush_input(math.inf)

    def _flush_held_events(self) -> None:
        def get_tick(time_s: float) -> int:
            return self._get_capture_tick(self._transport.get_nearest_tick(time_s))

        self._discard_provisional_events()
        self._emit_events(self._tempo_map.drain_events(math.inf, get_tick))

    def start_segment(self, previous_tick: int, tick: int, complete_bar: bool = True) -> None:
        """Record that the engine tick went from `previous_tick` to `tick`.

        The bar of `tick` becomes the take's next bar. Unless `complete_bar`, it cuts the current
        bar short.
        """
        capture_tick = 0
        if self._offset_ticks is not None:
            if complete_bar:
                previous_tick = round_up_to_multiple(previous_tick, self._recorded_meter.bar_ticks)
            capture_tick = previous_tick + self._offset_ticks
        self._recorded_chord_symbol = ""
        self._begin_segment(capture_tick, tick)

    def _begin_segment(self, capture_tick: int, tick: int) -> None:
        """Map the bar line at or before engine tick `tick` to `capture_tick`."""
        meter, is_first_segment = self._transport.meter, self._offset_ticks is None
        self._segment_start_tick = tick - tick % meter.bar_ticks
        self._offset_ticks = capture_tick - self._segment_start_tick
        if is_first_segment or meter != self._recorded_meter:
            self._recorded_meter = meter
            self._events.emit_event(CaptureEvent(capture_tick, None, meter))
        self._tempo_convergence_tick, self._tempo_deviations = tick + TEMPO_CONVERGENCE_TICKS, []
        if is_first_segment or not self._transport.is_clock_external:
            self.record_tempo(self._segment_start_tick, self._transport.bpm)

    def record_tempo(self, tick: int, bpm: float) -> None:
        """Add a tempo event, unless the take is empty or already has this tempo."""
        if self._offset_ticks is not None:
            self._emit_events([CaptureEvent(self._get_capture_tick(tick), None, float(bpm))])

    def track_external_tempo(self, beat_tick: int) -> None:
        """Record an external tempo without its jitter, backdated to where it began."""
        bpm = self._transport.bpm
        if beat_tick <= self._tempo_convergence_tick:
            self.record_tempo(self._segment_start_tick, _round_to_half_bpm(bpm))
            return
        if abs(bpm / self._recorded_bpm - 1) <= TEMPO_TOLERANCE:
            self._tempo_deviations = []
            return
        is_faster = bpm > self._recorded_bpm
        self._tempo_deviations = [
            (earlier_tick, earlier_bpm)
            for earlier_tick, earlier_bpm in self._tempo_deviations
            if (earlier_bpm > self._recorded_bpm) == is_faster
        ]
        self._tempo_deviations.append((beat_tick, bpm))
        if len(self._tempo_deviations) == MIN_TEMPO_CHANGE_BEATS:
            beat_ticks, tempos = zip(*self._tempo_deviations, strict=True)
            self.record_tempo(beat_ticks[0], _round_to_half_bpm(median(tempos)))
            self._tempo_deviations = []

    # Following the performer

    def set_time(self, now_s: float) -> None:
        """Give the time of the events that follow, which have no valid tick while listening."""
        self._now_s = now_s

    def start_tempo_map(
        self, pulses: Sequence[tuple[int, float]], meter: Meter, bpm: float
    ) -> None:
        """Put what was played while listening on `pulses`, which are (new engine tick, time_s).

        Call it before the transport's ticks change.
        """
        (first_tick, first_s), ticks_per_s = pulses[0], Tempo(bpm).ticks_per_s
        self._discard_provisional_events()
        self._recorded_chord_symbol = ""
        if self._offset_ticks is None:
            bar_offset = first_tick % meter.bar_ticks
            self._offset_ticks, self._recorded_meter = bar_offset - first_tick, meter
            self._emit_events([CaptureEvent(0, None, meter), CaptureEvent(0, None, float(bpm))])
            self._tempo_map.start_at(Anchor(0, first_s - bar_offset / ticks_per_s))
        else:
            last_tick = self._last_emitted_tick - self._offset_ticks
            self.continue_as_tempo_map(last_tick)
            gap_ticks = (first_s - self._tempo_map.anchor.time_s) * ticks_per_s
            exact_shift = first_tick - last_tick - gap_ticks
            # A long gap is stretched to whole bars; otherwise its bar is shortened.
            is_long_gap = meter == self._recorded_meter and gap_ticks > meter.bar_ticks
            step_ticks = meter.bar_ticks if is_long_gap else TICKS_PER_EIGHTH
            self.realign_bars(last_tick, round(exact_shift / step_ticks) * step_ticks, meter)
        for tick, time_s in pulses:
            self._emit_events(self._tempo_map.add_anchor(Anchor(tick + self._offset_ticks, time_s)))

    def continue_as_tempo_map(self, tick: int) -> None:
        """Begin a tempo map at engine tick `tick`, on the transport's current tempo."""
        anchor = Anchor(self._get_capture_tick(tick), self._transport.tick_to_seconds(tick))
        self._tempo_map.start_at(anchor)

    def track_followed_beat(self, tick: int) -> None:
        """Anchor the tempo map at engine tick `tick`. A long fermata before it gets extra bars."""
        time_s, previous = self._transport.tick_to_seconds(tick), self._tempo_map.anchor
        duration_s, bar_ticks = time_s - previous.time_s, self._recorded_meter.bar_ticks
        length_ticks = self._get_capture_tick(tick) - previous.tick
        missing_bars = (
            duration_s * Tempo(self._transport.bpm).ticks_per_s - length_ticks
        ) / bar_ticks
        if length_ticks < duration_s * Tempo(MIN_BPM).ticks_per_s:
            self._offset_ticks = (self._offset_ticks or 0) + max(0, round(missing_bars)) * bar_ticks
        self._emit_events(self._tempo_map.add_anchor(Anchor(self._get_capture_tick(tick), time_s)))

    def _add_note_anchor(self, tick: int) -> None:
        beat_ticks = self._transport.meter.beat_ticks
        distance_ticks = self._get_capture_tick(tick) - self._tempo_map.anchor.tick
        if distance_ticks >= MIN_NOTE_ANCHOR_TICKS and (
            tick % beat_ticks <= beat_ticks - MIN_NOTE_ANCHOR_TICKS
        ):
            self.track_followed_beat(tick)

    def realign_bars(self, tick: int, shift_ticks: int, meter: Meter) -> None:
        """Record that engine tick `tick` moved by `shift_ticks`, into bars of `meter`.

        The take goes on without a gap. A bar that is cut short gets a meter of its own.
        """
        bar_line = self._get_capture_tick(tick - tick % self._recorded_meter.bar_ticks)
        self._offset_ticks = (self._offset_ticks or 0) - shift_ticks
        short_bar_ticks = (self._offset_ticks - bar_line) % meter.bar_ticks
        if short_bar_ticks:
            quarters = Fraction(short_bar_ticks, TICKS_PER_QUARTER)
            short_meter = Meter(quarters.numerator, 4 * quarters.denominator)
            self._events.emit_event(CaptureEvent(bar_line, None, short_meter))
        if short_bar_ticks or meter != self._recorded_meter:
            self._events.emit_event(CaptureEvent(bar_line + short_bar_ticks, None, meter))
        self._recorded_meter = meter

    def end_tempo_map(self, tick: int) -> None:
        """Go on from engine tick `tick` at the transport's tempo, which is constant again."""
        self.track_followed_beat(tick)
        self._emit_events([CaptureEvent(self._tempo_map.anchor.tick, None, self._transport.bpm)])
        self._flush_held_events()
