"""Supervision of one child process: launching it, talking to it, and timing its restarts."""

import math
from collections import deque
from typing import Any, Generic, NamedTuple

from livecomp.runtime.ipc.channel import MessageChannel, ReceivedT, SentT
from livecomp.runtime.ipc.processes import Process, ProcessLauncher

MIN_BACKOFF_S = 0.25


class RestartPolicy(NamedTuple):
    """When a failed child is restarted.

    The first restart is immediate. If the child fails again within `max_backoff_s` of its restart,
    the delay roughly doubles, up to `max_backoff_s`. With `max_restarts`, a failure is final if
    that many restarts have happened in the last `window_s`.
    """

    max_backoff_s: float = 0.0
    max_restarts: int | None = None
    window_s: float = math.inf


class ChildSupervisor(Generic[SentT, ReceivedT]):
    """Owns a child process, the channel to it and its restart schedule. It reads no clock.

    Its client decides what counts as a failure and what a new child must be sent. While no child
    is running, sending and receiving do nothing. `process` is a child that is already running.
    """

    def __init__(
        self,
        module: str,
        received_type: Any,
        policy: RestartPolicy,
        launch_process: ProcessLauncher,
        process: Process | None = None,
    ) -> None:
        self.channel: MessageChannel[SentT, ReceivedT] | None = None
        self._module = module
        self._received_type = received_type
        self._policy = policy
        self._launch_process = launch_process
        self._process: Process | None = None
        self._backoff_s = 0.0
        self._restart_due_s = -math.inf
        self._restart_times_s: deque[float] = deque(maxlen=policy.max_restarts or 0)
        if process:
            self._attach_process(process)

    @property
    def is_connected(self) -> bool:
        return self.channel is not None and not self.channel.is_closed

    @property
    def has_exited(self) -> bool:
        """Whether the child closed the channel without having been stopped."""
        return self.channel is not None and self.channel.is_closed

    def launch_if_due(self, now_s: float) -> bool:
        """Launch a child if there is none and the backoff has elapsed. Return whether it did."""
        if self._process or now_s < self._restart_due_s:
            return False
        self._attach_process(self._launch_process(self._module))
        return True

    def schedule_restart(self, now_s: float) -> bool:
        """Record a failure at `now_s`. Return False if the policy allows no more restarts."""
        policy, restart_times_s = self._policy, self._restart_times_s
        is_at_limit = len(restart_times_s) == policy.max_restarts
        if is_at_limit and now_s - restart_times_s[0] < policy.window_s:
            return False
        restart_times_s.append(now_s)
        if now_s - self._restart_due_s < policy.max_backoff_s:
            self._backoff_s = min(2 * self._backoff_s + MIN_BACKOFF_S, policy.max_backoff_s)
        else:
            self._backoff_s = 0.0
        self._restart_due_s = now_s + self._backoff_s
        return True

    def send(self, message: SentT) -> None:
        if channel := self.channel:
            channel.send(message)

    def flush(self) -> None:
        if channel := self.channel:
            channel.flush()

    def receive_messages(self, timeout_s: float = 0.0) -> list[ReceivedT]:
        return self.channel.receive_messages(timeout_s) if self.channel else []

    def kill_child(self) -> None:
        """Kill the child, if there is one, without blocking."""
        if process := self._detach_process():
            process.kill_immediately()

    def stop_child(self, timeout_s: float) -> int | None:
        """Give the child `timeout_s` to exit, then kill it. Return its exit code, if any."""
        process = self._detach_process()
        return process.stop_gracefully(timeout_s) if process else None

    def _attach_process(self, process: Process) -> None:
        self._process = process
        self.channel = MessageChannel(process.connection, self._received_type)

    def _detach_process(self) -> Process | None:
        process, self._process, self.channel = self._process, None, None
        return process
