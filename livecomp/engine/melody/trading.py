"""Trading: the performer and the melody take turns of equal length."""

from collections.abc import Sequence

from livecomp.engine.resume_state import TradingTurns
from livecomp.engine.transport import Transport
from livecomp.theory.pitch import Note
from livecomp.theory.spans import slice_notes

TURN_BAR_OPTIONS = (0, 4, 2, 8)  # in the order that the command cycles through; 0 is off
MIN_TURN_BARS = min(filter(None, TURN_BAR_OPTIONS))
MAX_WINDOW_BARS = 8
# What successive answers take from the call. None begins with new material.
ECHO_CYCLE = ("opening", None, "ending", None)


def choose_answer_motif(
    call: Sequence[Note], bar_ticks: int, max_bars: int, answer_index: int
) -> tuple[Note, ...]:
    """Return the first or last `max_bars` of `call`, or no notes, as ECHO_CYCLE selects."""
    echo = ECHO_CYCLE[answer_index % len(ECHO_CYCLE)]
    if not call or echo is None:
        return ()
    bars = [note.start // bar_ticks for note in call]
    first_bar = bars[0]
    if echo == "ending":
        first_bar = next(bar for bar in bars if bar > bars[-1] - max_bars)
    start_tick = first_bar * bar_ticks
    return slice_notes(call, start_tick, start_tick + max_bars * bar_ticks, start_tick)


class TradingSchedule:
    """Turns of `turn_bars` bars alternate, beginning with the performer's at `origin_tick`.

    `revision` increases whenever a command changes the schedule.
    """

    def __init__(self, transport: Transport) -> None:
        self.turn_bars = 0  # 0 while trading is off
        self.origin_tick = 0
        self.max_window_bars = MAX_WINDOW_BARS  # a planned window must fit into one turn
        self.revision = 0
        self._transport = transport

    @property
    def turn_ticks(self) -> int:
        return self.turn_bars * self._transport.meter.bar_ticks

    def is_performer_turn(self, tick: int) -> bool:
        if not self.turn_bars or tick < self.origin_tick:
            return False
        return (tick - self.origin_tick) // self.turn_ticks % 2 == 0

    def get_next_turn_option(self) -> int:
        index = TURN_BAR_OPTIONS.index(self.turn_bars)
        return TURN_BAR_OPTIONS[(index + 1) % len(TURN_BAR_OPTIONS)]

    def set_turn_bars(self, turn_bars: int, origin_tick: int = 0) -> None:
        self.turn_bars, self.origin_tick = turn_bars, origin_tick
        self.max_window_bars = turn_bars or MAX_WINDOW_BARS
        self.revision += 1

    def cancel_turns(self) -> None:
        """Stop trading without changing the length of the planned windows."""
        self.turn_bars = 0
        self.revision += 1

    def reset_origin(self) -> None:
        self.origin_tick = 0

    def export_turns(self) -> TradingTurns | None:
        if not self.turn_bars:
            return None
        return TradingTurns(self.turn_bars, self.origin_tick - self._transport.song_offset_ticks)
