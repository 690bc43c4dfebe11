"""The interface between the `Sequencer` and everything that produces MIDI over time."""

import math
from typing import ClassVar, NamedTuple

from livecomp.engine.events import Track
from livecomp.engine.state import EngineState


class PlaybackStep(NamedTuple):
    """The position of one call to `Part.send_due_messages`, in engine ticks."""

    now_s: float
    output_tick: int  # notes at or before this tick are due
    min_note_tick: int  # earlier notes were missed in a stall, and must not sound
    beat_tick: int | None  # the beat that this step has reached, if it is a new one


class Part:
    """Base class of the parts. Every hook does nothing by default; override those that you need.

    A part reads the shared `EngineState`, starts notes through its `output`, and keeps its own
    position in engine ticks, so that it follows any change of tempo. The sequencer calls each
    hook after it has updated the shared state. It also releases the notes on `tracks` when
    playback stops or jumps, or the meter or mode changes.
    """

    tracks: ClassVar[tuple[Track, ...]] = ()

    def __init__(self, state: EngineState) -> None:
        self._state = state

    @property
    def next_tick(self) -> float:
        """The tick at which `send_due_messages` is next needed, besides on each beat."""
        return math.inf

    @property
    def next_deadline_s(self) -> float:
        """The next deadline of work that the output offset does not apply to."""
        return math.inf

    def release_due_notes(self, now_s: float) -> None:
        """End notes that have no end tick. Called first in each step, and also while stopped."""

    def send_due_messages(self, step: PlaybackStep) -> None:
        """Send what is due. Called only while playing."""

    def handle_start(self, tick: int) -> None:
        """The engine ticks have restarted at `tick`, which is negative in a count-in."""

    def handle_stop(self) -> None:
        """Playback is stopping. A rewind follows, or after a pause possibly a seek."""

    def handle_seek(self, tick: int, is_continuous: bool) -> None:
        """Playback continues at `tick`. Unless `is_continuous`, ticks were skipped."""

    def handle_rewind(self) -> None:
        """The performance has ended: discard its history."""

    def handle_realignment(self, tick: int, shift_ticks: int) -> None:
        """The beat tracker has started playback at `tick`, or has moved the bar lines.

        The beat goes on, but the engine ticks have moved by `shift_ticks`, which is 0 at a start.
        """
        self.handle_rewind()
        self.handle_start(tick)

    def handle_meter_change(self, previous_tick: int) -> None:
        """The meter changed, and `previous_tick` becomes tick 0. A rewind and any start follow."""

    def handle_mode_change(self, tick: int) -> None:
        """The mode changed between melody and bass at `tick`."""

    def handle_chord_change(self, now_s: float, output_tick: int) -> None:
        """The live chord changed. Called only while playing."""

    def handle_progression_change(self, tick: int) -> None:
        """A chart or chord loop was set or cleared at `tick`. Called only while playing."""
