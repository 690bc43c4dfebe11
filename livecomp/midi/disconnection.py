"""Decides which open ports have lost their device, and must be closed and opened again."""

import time
from collections.abc import Mapping

from livecomp.midi.port_names import Direction, PortInfo, PortKey, PortListing
from livecomp.midi.ports import MidiBackend

MIN_ERROR_REOPEN_INTERVAL_S = 3.0  # so that a device that always fails is not reopened in a loop
SUSPEND_GAP_S = 30.0  # after this long between two calls, the computer is taken to have slept

_APIS_RESET_BY_SLEEP = ("winmm", "core")  # the others report each lost connection


class DisconnectionDetector:
    """Combines the listings, the backend's monitor, send errors and sleep. Call it at each scan."""

    def __init__(self) -> None:
        self._last_call_time_s = time.time()  # unlike `perf_counter`, it always counts sleep
        self._error_reopen_due_s = 0.0

    def find_disconnected_ports(
        self,
        backend: MidiBackend,
        open_ports: Mapping[PortKey, PortInfo],
        listings: Mapping[Direction, PortListing],
        failed_output_name: str | None,
    ) -> list[PortKey]:
        """`open_ports` holds each port's previous listing entry, and `listings` are current."""
        disconnected = backend.pop_disconnected_ports(open_ports)
        if failed_output_name and time.perf_counter() >= self._error_reopen_due_s:
            # Only an output reports errors, so the input of the same device is reopened with it.
            disconnected |= {("output", failed_output_name), ("input", failed_output_name)}
            self._error_reopen_due_s = time.perf_counter() + MIN_ERROR_REOPEN_INTERVAL_S
        previous_time_s, self._last_call_time_s = self._last_call_time_s, time.time()
        if backend.api in _APIS_RESET_BY_SLEEP and time.time() - previous_time_s > SUSPEND_GAP_S:
            disconnected.update(open_ports)
        for (direction, name), previous in open_ports.items():
            current = listings[direction].get(name)
            # On ALSA, the full name ends with the address.
            if not current or (backend.api == "alsa" and current.full_name != previous.full_name):
                disconnected.add((direction, name))
        return [key for key in open_ports if key in disconnected]
