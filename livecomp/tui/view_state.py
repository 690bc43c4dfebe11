"""The immutable value from which the whole screen is drawn."""

from typing import NamedTuple

from msgspec.structs import replace

from livecomp.engine.snapshot import Snapshot
from livecomp.runtime.status import SessionStatus
from livecomp.tui.ui_commands import AnyCommand


class ViewState(NamedTuple):
    """The session's status, plus the state that only the user interface has."""

    status: SessionStatus
    selected_knob_index: int = 0  # the knob that the arrow keys adjust
    notification: str = ""  # the latest, until it expires
    notification_history: tuple[str, ...] = ()  # newest first
    last_chart_text: str = ""  # kept after the chart is cleared, so that it can be restored
    pressed_command: AnyCommand | None = None  # of the last key or click, until it expires
    active_indicators: frozenset[str] = frozenset()  # which of "in", "out" and "clock" are lit
    theme_name: str = "dark"
    has_color: bool = True
    is_detail_view: bool = False  # the evolution, or in bass mode the voices, is shown
    is_split_view: bool = False  # the detail view is beside the piano roll or welcome panel
    has_piano_roll: bool = False  # it has replaced the welcome panel
    has_take: bool = False  # playback has run at some time

    @property
    def snapshot(self) -> Snapshot:
        return self.status.snapshot

    @property
    def is_running(self) -> bool:
        """Whether the transport is playing or counting in."""
        return self.snapshot.playback_status in ("playing", "counting")

    @property
    def is_finding_tempo(self) -> bool:
        """Whether the performer is playing, and the engine has no tempo yet."""
        snapshot = self.snapshot
        is_played = snapshot.chord_source == "hands" and snapshot.chord is not None
        return snapshot.follow_status == "listening" and is_played

    @property
    def has_knobs(self) -> bool:
        """Whether the knobs are shown and the arrow keys adjust them. They shape only a melody."""
        return self.snapshot.mode == "melody"

    def quantize_to_beat(self) -> "ViewState":
        """Return the state at the start of the beat, without the fields that change within one."""
        snapshot = self.snapshot
        beat_snapshot = replace(
            snapshot,
            tick=snapshot.tick - snapshot.tick % snapshot.meter.beat_ticks,
            roll_notes=(),
            held_pitches=(),
            current_phrase=None,
            next_phrase=None,
            input_message_count=0,
            output_message_count=0,
            clock_pulse_count=0,
        )
        status = replace(self.status, snapshot=beat_snapshot)
        return self._replace(status=status, active_indicators=frozenset())
