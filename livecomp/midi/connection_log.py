"""Which ports are missing or failed to open, and what the user is told about them."""

import time

from livecomp.midi.port_names import Direction, PortKey

RETRY_INTERVAL_S = 3.0  # between attempts to open an unavailable backend or a busy port


class ConnectionLog:
    """Notifies once of each loss of a port and of its return, and times attempts to open it."""

    def __init__(self) -> None:
        self._notifications: list[str] = []
        self._missing_ports: set[PortKey] = set()
        self._retry_times_s: dict[PortKey, float] = {}

    def add_notification(self, text: str) -> None:
        self._notifications.append(text)

    def pop_notifications(self) -> list[str]:
        notifications, self._notifications = self._notifications, []
        return notifications

    def is_attempt_due(self, direction: Direction, name: str) -> bool:
        return time.perf_counter() >= self._retry_times_s.get((direction, name), 0)

    def record_missing_port(self, direction: Direction, name: str) -> None:
        if (direction, name) not in self._missing_ports:
            self._missing_ports.add((direction, name))
            self.add_notification(
                f"The {direction} {name} is not there. It connects when it appears."
            )

    def record_unplugged_port(self, direction: Direction, name: str) -> None:
        self._missing_ports.add((direction, name))
        self.add_notification(
            f"The {direction} {name} was unplugged. It reconnects when it is back."
        )

    def record_open_success(self, direction: Direction, name: str) -> None:
        self._retry_times_s.pop((direction, name), None)
        if (direction, name) in self._missing_ports:
            self._missing_ports.remove((direction, name))
            self.add_notification(f"The {direction} {name} is connected.")

    def record_open_failure(self, direction: Direction, name: str, error_message: str) -> None:
        if (direction, name) not in self._retry_times_s:
            self.add_notification(error_message)
        self._missing_ports.add((direction, name))
        self._retry_times_s[direction, name] = time.perf_counter() + RETRY_INTERVAL_S
