"""The connections that others have made to the virtual ports. They end with the process."""

from collections.abc import Iterable

from livecomp.midi.monitors.base import PortMonitor
from livecomp.midi.port_names import Direction, PortKey, is_livecomp_port


class VirtualConnections:
    """Lists them, and makes them again. A peer is a virtual port's direction and a full name."""

    def __init__(self, monitor: PortMonitor) -> None:
        self._monitor = monitor
        self._full_names: dict[Direction, str] = {}  # of the virtual ports

    def record_new_port(self, direction: Direction, new_full_names: Iterable[str]) -> None:
        """Take the ports that appeared on opening one. JACK renames a second copy's ports."""
        if name := next(filter(is_livecomp_port, new_full_names), None):
            self._full_names[direction] = name

    def list_peers(self) -> tuple[PortKey, ...] | None:
        """Return None if the MIDI system does not tell."""
        peers: list[PortKey] = []
        for direction, full_name in self._full_names.items():
            if (names := self._monitor.list_connections(full_name)) is None:
                return None
            peers += ((direction, name) for name in names)
        return tuple(peers) if self._full_names else None

    def connect_peer(self, direction: Direction, peer_name: str) -> bool:
        if (full_name := self._full_names.get(direction)) is None:
            return False
        if direction == "input":
            return self._monitor.connect_ports(peer_name, full_name)
        return self._monitor.connect_ports(full_name, peer_name)
