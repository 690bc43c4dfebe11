"""Lists the Windows MIDI ports on a thread of its own.

A listing can take long there, and RtMidi would hold the global interpreter lock throughout. ctypes
releases it during each call, so the thread that sends notes keeps running.
"""

import ctypes
import threading
from collections import deque
from collections.abc import Callable, Mapping

from livecomp.midi.monitors.base import PortMonitor
from livecomp.midi.port_names import (
    DIRECTIONS,
    Direction,
    PortInfo,
    PortKey,
    PortListing,
    build_port_listing,
)

LISTING_INTERVAL_S = 0.5

_MAX_NAME_LENGTH = 32  # MAXPNAMELEN
_FUNCTION_PREFIXES = {"input": "midiIn", "output": "midiOut"}
_CAPABILITIES_SIZES = {"input": 76, "output": 84}  # of MIDIINCAPSW and MIDIOUTCAPSW


class _DeviceCapabilities(ctypes.Structure):
    """A MIDIOUTCAPSW, which starts like the shorter MIDIINCAPSW."""

    _fields_ = (
        ("ids_and_version", ctypes.c_uint32 * 2),
        ("name", ctypes.c_wchar * _MAX_NAME_LENGTH),
        ("features", ctypes.c_uint32 * 3),
    )


def list_winmm_ports(direction: Direction) -> PortListing:
    """Return the listing that RtMidi would give. A port whose name cannot be read is left out."""
    library, prefix = vars(ctypes)["windll"].winmm, _FUNCTION_PREFIXES[direction]
    full_names = []
    for number in range(library[f"{prefix}GetNumDevs"]()):
        capabilities = _DeviceCapabilities()
        error_code = library[f"{prefix}GetDevCapsW"](
            ctypes.c_size_t(number), ctypes.byref(capabilities), _CAPABILITIES_SIZES[direction]
        )
        # The length limit can cut a surrogate pair in half.
        name = capabilities.name.encode(errors="ignore").decode()
        full_names.append(None if error_code else f"{name} {number}")
    return build_port_listing("winmm", full_names)


class WinmmMonitor(PortMonitor):
    """Keeps the latest listings. Only the constructor waits for one."""

    def __init__(self, list_ports: Callable[[Direction], PortListing] = list_winmm_ports) -> None:
        self._list_ports = list_ports
        self._listings = {direction: list_ports(direction) for direction in DIRECTIONS}
        self._removed_ports: deque[PortKey] = deque()
        self._close_requested = threading.Event()
        threading.Thread(target=self._poll_listings, name="port listing", daemon=True).start()

    def get_cached_listing(self, direction: Direction) -> PortListing:
        return self._listings[direction]

    def pop_disconnected_ports(self, open_ports: Mapping[PortKey, PortInfo]) -> set[PortKey]:
        removed = {self._removed_ports.popleft() for _ in range(len(self._removed_ports))}
        return removed & open_ports.keys()

    def close(self) -> None:
        self._close_requested.set()

    def _poll_listings(self) -> None:
        while not self._close_requested.wait(LISTING_INTERVAL_S):
            for direction in DIRECTIONS:
                previous = self._listings[direction]
                self._listings[direction] = current = self._list_ports(direction)
                self._removed_ports.extend((direction, name) for name in previous.keys() - current)
