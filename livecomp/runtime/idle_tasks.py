"""Schedules the work that is not time-critical into the gaps between outgoing MIDI messages."""

import math
from collections.abc import Callable, Sequence

MIN_SLACK_S = 0.0045  # before the next send: enough for one task and the planning that it causes
MAX_IDLE_DELAY_S = 0.25

IdleTask = Callable[[float], bool]  # takes the time, and returns whether it had work to do


class PeriodicTask:
    """Calls `action` with the time every `interval_s`, or sooner on request. It starts due."""

    def __init__(self, action: Callable[[float], None], interval_s: float) -> None:
        self.due_s = -math.inf
        self._action = action
        self._interval_s = interval_s
        self._last_run_s = -math.inf

    def run_if_due(self, now_s: float) -> bool:
        if now_s < self.due_s:
            return False
        self._last_run_s = now_s
        self.due_s = now_s + self._interval_s
        self._action(now_s)
        return True

    def set_interval(self, interval_s: float) -> None:
        """A shorter interval applies at once, and a longer one after the next run."""
        self._interval_s = interval_s
        self.due_s = min(self.due_s, self._last_run_s + interval_s)

    def request_run(self, now_s: float, min_interval_s: float = 0.0) -> None:
        """Make the task due now, or `min_interval_s` after its last run if that is later."""
        self.due_s = min(self.due_s, max(now_s, self._last_run_s + min_interval_s))


class IdleTaskScheduler:
    """Runs at most one of `tasks` per loop iteration: the first that has work.

    Nothing runs within MIN_SLACK_S of the next send. So that dense output cannot starve the tasks,
    that rule is suspended while `heartbeat`, which is one of them, is MAX_IDLE_DELAY_S overdue.
    """

    def __init__(self, tasks: Sequence[IdleTask], heartbeat: PeriodicTask) -> None:
        self._tasks = tasks
        self._heartbeat = heartbeat

    def has_slack(self, now_s: float, next_send_s: float) -> bool:
        return next_send_s - now_s > MIN_SLACK_S or now_s > self._heartbeat.due_s + MAX_IDLE_DELAY_S

    def run_next_task(self, now_s: float) -> bool:
        """Return whether a task had work. Call it only if `has_slack`."""
        for run_task in self._tasks:  # noqa: SIM110 (`any` is slower, and this runs at each poll)
            if run_task(now_s):
                return True
        return False
