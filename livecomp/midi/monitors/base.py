"""The interface of a port monitor."""

from collections.abc import Mapping

from livecomp.midi.port_names import Direction, PortInfo, PortKey, PortListing


class PortMonitor:
    """Watches one MIDI system, without blocking. This base class detects nothing."""

    always_lists_ports = False  # whether `get_cached_listing` never returns None

    @property
    def is_server_alive(self) -> bool:
        return True

    def get_cached_listing(self, direction: Direction) -> PortListing | None:
        """Return the ports, or None if RtMidi lists them quickly enough itself."""
        return None

    def pop_disconnected_ports(self, open_ports: Mapping[PortKey, PortInfo]) -> set[PortKey]:
        """Return those of `open_ports` that lost their connection since the last call.

        Such a port may be listed again already, with the same name and address.
        """
        return set()

    def list_connections(self, full_name: str) -> list[str] | None:
        """Return the full names of the ports connected to a port, or None if that is unknown."""
        return None

    def connect_ports(self, source_name: str, destination_name: str) -> bool:
        """Connect two ports by their full names. Return whether they are connected now."""
        return False

    def close(self) -> None:
        pass
