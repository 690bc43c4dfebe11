"""Lists JACK ports, and detects a stopped server and ports that lost their connection."""

import ctypes
import errno
from collections.abc import Mapping
from itertools import count, takewhile
from typing import Any

from livecomp.midi import port_names
from livecomp.midi.monitors.base import PortMonitor
from livecomp.midi.port_names import VIRTUAL_PORT_NAME, Direction, PortInfo, PortKey, PortListing

JACK_LIBRARY_NAME = "libjack.so.0"

# From jack/types.h. A source, which livecomp calls an input, is an output port to JACK.
_NO_START_SERVER = 1
_MIDI_PORT_TYPE = b"8 bit raw midi"
_PORT_FLAGS: dict[Direction, int] = {"input": 2, "output": 1}
_SEMAPHORE_WORD_COUNT = 8  # twice the size of glibc's `sem_t`


class JackMonitor(PortMonitor):
    """A JACK client with no ports. Raises OSError if the system has no JACK library or server."""

    always_lists_ports = True  # RtMidi's clients are active, so each wakes in every JACK period

    def __init__(self) -> None:
        self._library = library = ctypes.CDLL(JACK_LIBRARY_NAME)
        library.jack_client_open.restype = library.jack_port_by_name.restype = ctypes.c_void_p
        library.jack_port_get_all_connections.restype = ctypes.POINTER(ctypes.c_char_p)
        library.jack_get_ports.restype = ctypes.POINTER(ctypes.c_char_p)
        library.jack_get_version_string.restype = ctypes.c_char_p
        client_name = f"{VIRTUAL_PORT_NAME}-monitor".encode()
        self._client = ctypes.c_void_p(
            library.jack_client_open(client_name, _NO_START_SERVER, None)
        )
        if not self._client:
            raise OSError("jack_client_open failed")
        self._connected_ports: set[PortKey] = set()  # at the last call

        # The shutdown callback is `sem_post` itself. A Python callback would wait for the global
        # interpreter lock while holding JACK's lock, and RtMidi takes them in the other order.
        self._libc = ctypes.CDLL(None)
        self._shutdown_semaphore = (ctypes.c_uint64 * _SEMAPHORE_WORD_COUNT)()
        self._libc.sem_init(self._shutdown_semaphore, 0, 0)
        library.jack_on_shutdown(self._client, self._libc.sem_post, self._shutdown_semaphore)
        if b"PipeWire" in (library.jack_get_version_string() or b""):
            library.jack_activate(self._client)  # PipeWire calls back only an active client

    @property
    def is_server_alive(self) -> bool:
        shutdown_count = ctypes.c_int()
        self._libc.sem_getvalue(self._shutdown_semaphore, ctypes.byref(shutdown_count))
        return not shutdown_count.value

    def get_cached_listing(self, direction: Direction) -> PortListing:
        flags = ctypes.c_ulong(_PORT_FLAGS[direction])
        names = self._library.jack_get_ports(self._client, None, _MIDI_PORT_TYPE, flags)
        return port_names.build_port_listing("jack", self._consume_names(names))

    def pop_disconnected_ports(self, open_ports: Mapping[PortKey, PortInfo]) -> set[PortKey]:
        """A port that was never seen connected does not count, as connecting is asynchronous."""
        connected = {key for key, port in open_ports.items() if self._is_connected(port.full_name)}
        disconnected = (self._connected_ports & open_ports.keys()) - connected
        self._connected_ports = connected
        return disconnected

    def list_connections(self, full_name: str) -> list[str]:
        library = self._library
        port = ctypes.c_void_p(library.jack_port_by_name(self._client, full_name.encode()))
        return self._consume_names(
            port and library.jack_port_get_all_connections(self._client, port)
        )

    def connect_ports(self, source_name: str, destination_name: str) -> bool:
        names = source_name.encode(), destination_name.encode()
        return self._library.jack_connect(self._client, *names) in (0, errno.EEXIST)

    def close(self) -> None:
        self._library.jack_client_close(self._client)

    def _consume_names(self, array: Any) -> list[str]:
        """Decode and free a null-terminated array of names, which may itself be null."""
        if not array:
            return []
        names = list(takewhile(bool, (array[index] for index in count())))
        self._library.jack_free(array)
        return [name.decode(errors="replace") for name in names]

    def _is_connected(self, full_name: str) -> bool:
        return any(map(port_names.is_livecomp_port, self.list_connections(full_name)))
