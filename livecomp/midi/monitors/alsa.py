"""Detects removed ALSA ports from the sequencer's announcements, and restores subscriptions.

A replugged device usually gets its old address back, but not its subscriptions.
"""

import ctypes
import errno
from collections.abc import Mapping
from itertools import count
from typing import Any

from livecomp.midi.monitors.base import PortMonitor
from livecomp.midi.port_names import VIRTUAL_PORT_NAME, PortInfo, PortKey

# From alsa/seq.h and alsa/seq_event.h.
_OPEN_INPUT, _NONBLOCK = 2, 1
_CAPABILITY_WRITE, _CAPABILITY_NO_EXPORT = 1 << 1, 1 << 7
_TYPE_APPLICATION = 1 << 20
_ANNOUNCE_ADDRESS = (0, 1)
_EVENT_PORT_EXIT = 64
_QUERY_READERS, _QUERY_WRITERS = 0, 1

_Address = ctypes.c_ubyte * 2  # `snd_seq_addr_t`: client, port


def _parse_address(full_name: str) -> Any:
    return _Address(*map(int, full_name.rpartition(" ")[2].split(":")))


class _AddressEvent(ctypes.Structure):
    """The start of a `snd_seq_event_t` whose data is an address."""

    _fields_ = (
        ("type", ctypes.c_ubyte),
        ("rest_of_header", ctypes.c_ubyte * 15),
        ("client", ctypes.c_ubyte),
        ("port", ctypes.c_ubyte),
    )


class AlsaMonitor(PortMonitor):
    """A sequencer client with one hidden port. Raises OSError if the sequencer does not open."""

    def __init__(self) -> None:
        self._library = library = ctypes.CDLL("libasound.so.2")
        library.snd_seq_query_subscribe_get_addr.restype = ctypes.POINTER(_Address)
        library.snd_seq_client_info_get_name.restype = ctypes.c_char_p
        library.snd_seq_port_info_get_name.restype = ctypes.c_char_p
        self._handle = handle = ctypes.c_void_p()
        if library.snd_seq_open(ctypes.byref(handle), b"default", _OPEN_INPUT, _NONBLOCK) < 0:
            raise OSError("snd_seq_open failed")
        library.snd_seq_set_client_name(handle, f"{VIRTUAL_PORT_NAME}-monitor".encode())
        port_number = library.snd_seq_create_simple_port(
            handle, b"announcements", _CAPABILITY_WRITE | _CAPABILITY_NO_EXPORT, _TYPE_APPLICATION
        )
        library.snd_seq_connect_from(handle, port_number, *_ANNOUNCE_ADDRESS)

    def pop_disconnected_ports(self, open_ports: Mapping[PortKey, PortInfo]) -> set[PortKey]:
        event = ctypes.POINTER(_AddressEvent)()
        removed_suffixes = []
        while (status := self._library.snd_seq_event_input(self._handle, ctypes.byref(event))) >= 0:
            if event.contents.type == _EVENT_PORT_EXIT:
                removed_suffixes.append(f" {event.contents.client}:{event.contents.port}")
        if status == -errno.ENOSPC:  # the queue overflowed, so any port may have been removed
            return set(open_ports)
        suffixes = tuple(removed_suffixes)
        return {key for key, port in open_ports.items() if port.full_name.endswith(suffixes)}

    def list_connections(self, full_name: str) -> list[str]:
        library, query = self._library, self._allocate_structure("query_subscribe")
        library.snd_seq_query_subscribe_set_root(query, _parse_address(full_name))
        peer_names = []
        for query_type in (_QUERY_READERS, _QUERY_WRITERS):
            library.snd_seq_query_subscribe_set_type(query, query_type)
            for index in count():
                library.snd_seq_query_subscribe_set_index(query, index)
                if library.snd_seq_query_port_subscribers(self._handle, query) < 0:
                    break
                address = library.snd_seq_query_subscribe_get_addr(query).contents
                peer_names.append(self._read_full_name(address))
        return [name for name in peer_names if name]

    def connect_ports(self, source_name: str, destination_name: str) -> bool:
        names = (source_name, destination_name)
        if any(self._read_full_name(_parse_address(name)) != name for name in names):
            return False  # another port has taken the address
        library, subscription = self._library, self._allocate_structure("port_subscribe")
        library.snd_seq_port_subscribe_set_sender(subscription, _parse_address(source_name))
        library.snd_seq_port_subscribe_set_dest(subscription, _parse_address(destination_name))
        return library.snd_seq_subscribe_port(self._handle, subscription) in (0, -errno.EBUSY)

    def close(self) -> None:
        self._library.snd_seq_close(self._handle)

    def _allocate_structure(self, name: str) -> Any:
        """Return a zeroed `snd_seq_NAME_t`, whose layout is private to the library."""
        return ctypes.create_string_buffer(getattr(self._library, f"snd_seq_{name}_sizeof")())

    def _read_full_name(self, address: Any) -> str | None:
        """Return the name that RtMidi gives the port at `address`, or None if there is none."""
        library, (client, port) = self._library, address
        client_info, port_info = map(self._allocate_structure, ("client_info", "port_info"))
        if (
            library.snd_seq_get_any_client_info(self._handle, client, client_info) < 0
            or library.snd_seq_get_any_port_info(self._handle, client, port, port_info) < 0
        ):
            return None
        client_name = library.snd_seq_client_info_get_name(client_info)
        port_name = library.snd_seq_port_info_get_name(port_info)
        return (b"%s:%s %d:%d" % (client_name, port_name, client, port)).decode(errors="replace")
