"""View state that expires: the notification, the activity indicators and the pressed key."""

from math import inf

from livecomp.runtime.status import SessionStatus
from livecomp.tui.panels.form import format_editable_chart
from livecomp.tui.ui_commands import AnyCommand
from livecomp.tui.view_state import ViewState

INDICATOR_DURATION_S = 0.15
KEY_HIGHLIGHT_DURATION_S = 0.25
NOTIFICATION_DURATION_S, NOTIFICATION_S_PER_CHARACTER = 4.0, 0.04
PLAYBACK_REDRAW_SLACK_S = 0.2  # an expiry may wait for the next status, which saves a frame
MAX_NOTIFICATION_HISTORY = 100


class TransientState:
    """Derives the time-limited fields of `ViewState` from successive statuses.

    It also keeps the two values that outlive a status: past notifications and the last chart.
    """

    def __init__(self) -> None:
        self.redraw_deadline_s = inf  # when the screen must next be redrawn without a new status
        self._expiry_times_s: dict[str, float] = {}  # by indicator, "pressed" or "notification"
        self._message_counts: dict[str, int] = {}  # by indicator
        self._pressed_command: AnyCommand | None = None
        self._last_notification_id = -inf
        self._notification = ""
        self._notification_history: tuple[str, ...] = ()
        self._last_chart: object = None
        self._last_chart_text = ""

    def record_press(self, command: AnyCommand, now_s: float) -> None:
        self._pressed_command = command
        self._expiry_times_s["pressed"] = now_s + KEY_HIGHLIGHT_DURATION_S

    def apply_to(self, state: ViewState, now_s: float) -> ViewState:
        """Record what is new in `state.status`; return `state` with the transient fields set."""
        self._record_activity(state.status, now_s)
        self._record_notifications(state.status, now_s)
        chart = state.snapshot.chart_text, state.snapshot.chart_outline
        if state.snapshot.chart_text and chart != self._last_chart:
            self._last_chart, self._last_chart_text = chart, format_editable_chart(state.snapshot)
        active = {name: time_s for name, time_s in self._expiry_times_s.items() if time_s > now_s}
        slack_s = PLAYBACK_REDRAW_SLACK_S if state.is_running else 0.0
        self.redraw_deadline_s = min(active.values(), default=inf) + slack_s
        return state._replace(
            notification=self._notification if "notification" in active else "",
            notification_history=self._notification_history,
            last_chart_text=self._last_chart_text,
            pressed_command=self._pressed_command if "pressed" in active else None,
            active_indicators=frozenset(active.keys() & self._message_counts.keys()),
        )

    def _record_activity(self, status: SessionStatus, now_s: float) -> None:
        counts = {
            "in": status.snapshot.input_message_count,
            "out": status.snapshot.output_message_count,
            "clock": status.snapshot.clock_pulse_count,
        }
        for indicator, count in counts.items():
            if count != self._message_counts.get(indicator, 0):
                self._expiry_times_s[indicator] = now_s + INDICATOR_DURATION_S
        self._message_counts = counts

    def _record_notifications(self, status: SessionStatus, now_s: float) -> None:
        new_texts = [
            text
            for notification_id, text in status.notifications
            if notification_id > self._last_notification_id
        ]
        if not new_texts:
            return
        self._last_notification_id = status.notifications[-1][0]
        self._notification = "  ".join(dict.fromkeys(new_texts))
        history = (*reversed(new_texts), *self._notification_history)
        self._notification_history = history[:MAX_NOTIFICATION_HISTORY]
        reading_time_s = NOTIFICATION_S_PER_CHARACTER * len(self._notification)
        self._expiry_times_s["notification"] = now_s + NOTIFICATION_DURATION_S + reading_time_s
