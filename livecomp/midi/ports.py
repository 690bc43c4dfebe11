"""The adapter over the RtMidi bindings: python-rtmidi and supriya-midi.

Inputs are polled, because a callback would take the global interpreter lock in the driver's thread.
Only opening and closing block, for a few tens of milliseconds on JACK.
"""

import contextlib
import ctypes
import os
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from pathlib import Path
from typing import Any

from livecomp.errors import UserError, suggest_choices
from livecomp.filesystem import suppress_stderr
from livecomp.midi.monitors.alsa import AlsaMonitor
from livecomp.midi.monitors.base import PortMonitor
from livecomp.midi.monitors.jack import JACK_LIBRARY_NAME, JackMonitor
from livecomp.midi.monitors.winmm import WinmmMonitor
from livecomp.midi.port_names import (
    DIRECTIONS,
    VIRTUAL_PORT_NAME,
    Direction,
    PortInfo,
    PortKey,
    PortListing,
    build_port_listing,
)
from livecomp.midi.virtual_connections import VirtualConnections
from livecomp.midi_protocol import NOTE_OFF

# As in pyproject.toml. python-rtmidi has no wheels from 3.13, and on Windows it frees a buffer
# twice when an unplugged input is closed.
USES_SUPRIYA = sys.version_info >= (3, 13) or sys.platform == "win32"
INPUT_QUEUE_SIZE = 16384  # five seconds of the densest input, in case the engine process stalls
MAX_ANCHOR_ERROR_S = 0.001  # more than the drift between two messages: a delta is missing
# RtMidi frees a JACK output's buffer without waiting for a callback that is still reading it.
JACK_CALLBACK_WAIT_S = 0.02
# The quantum to request, in frames at a sample rate. PipeWire's default of 1024 frames is 21 ms.
PIPEWIRE_LATENCY = "128/48000"
INAUDIBLE_MESSAGE = (NOTE_OFF | 15, 0, 0)  # for testing a route
DRIVER_TIMEOUT_S = 15.0  # for starting a backend, or for opening its ports
DRIVER_TIMEOUT_MESSAGE = (
    f"The MIDI driver did not respond within {DRIVER_TIMEOUT_S:g} s. Unplug the MIDI devices, "
    + {
        "win32": "restart the Windows MIDI service",
        "darwin": "rescan in Audio MIDI Setup",
    }.get(sys.platform, "restart JACK or PipeWire if you use one")
    + ", and start livecomp again."
)

_THREAD_DIRECTORY = Path("/proc/self/task")
# In order of preference.
_STARTUP_ERROR_BY_API = {
    "alsa": "ALSA has no sequencer (load it with `sudo modprobe snd-seq`)",
    "jack": "no JACK server answers (start `jackd`, or on PipeWire run `pw-jack livecomp`)",
    "core": "CoreMIDI did not start (open Audio MIDI Setup and rescan)",
    "winmm": "Windows MIDI did not start (restart the Windows MIDI service, then livecomp)",
}

TimedMessage = tuple[float, list[int]]  # arrival time on the `perf_counter` clock, message bytes


class PortError(UserError):
    """The MIDI backend is unavailable, or failed to list or open a port."""


@contextlib.contextmanager
def _wrap_driver_call(error_message: str) -> Iterator[None]:
    """Suppress the driver's output on stderr, and convert any exception to PortError."""
    try:
        with suppress_stderr():
            yield
    except Exception as error:  # the two bindings share no narrower base class
        raise PortError(error_message) from error


def load_binding() -> Any:
    """Import and return the RtMidi binding for this Python version. Raises PortError."""
    if sys.platform == "linux":
        os.environ.setdefault("PIPEWIRE_LATENCY", PIPEWIRE_LATENCY)
        # Load the system's JACK library first: the one in the wheels does not reach PipeWire, and
        # may be too old for the server.
        with contextlib.suppress(OSError):
            ctypes.CDLL(JACK_LIBRARY_NAME, os.RTLD_GLOBAL)
    try:
        return __import__("supriya_midi" if USES_SUPRIYA else "rtmidi")
    except ImportError as error:
        hint = "`sudo apt install libasound2`" if "asound" in str(error) else "reinstall livecomp"
        raise PortError(f"No MIDI: its library did not load ({error}). Try {hint}.") from error


def list_api_names() -> list[str]:
    """Return the RtMidi APIs compiled into the binding, in order of preference."""
    binding = load_binding()
    compiled = binding.get_compiled_apis() if USES_SUPRIYA else binding.get_compiled_api()
    names = {binding.get_api_name(api) for api in compiled} - {"dummy"}
    preference = [*_STARTUP_ERROR_BY_API, *sorted(names)]
    return sorted(names, key=preference.index)


def open_backend(api: str | None = None) -> "MidiBackend":
    """Open the backend named `api`, or the first that starts."""
    return next(open_backends(api))


def open_backends(api: str | None = None) -> Iterator["MidiBackend"]:
    """Yield the backend named `api`, or each that starts. Raises PortError if none starts."""
    names = list_api_names()
    if api is not None:
        if api.casefold() not in names:
            raise UserError(
                f"There is no MIDI system called {api!r}. {suggest_choices(api, names)}"
            )
        names = [api.casefold()]
    error_messages = []
    for name in names:
        try:
            backend = MidiBackend(name)
        except PortError as error:
            error_messages.append(str(error))
        else:
            yield backend
    if len(error_messages) == len(names):
        raise PortError(f"No MIDI: {', and '.join(error_messages)}.")


class InputPort:
    """An open input port."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._last_arrival_s = self._last_read_s = time.perf_counter()

    def read_messages(self) -> list[TimedMessage]:
        """Return the messages received since the last call, without blocking.

        The driver reports only the time between messages. Clamping each arrival between the last
        call and now anchors those deltas to `perf_counter` and prevents drift. Without an anchor
        the last message counts as arriving now, so that no timeout that starts from it ends early.
        """
        previous_read_s, self._last_read_s = self._last_read_s, time.perf_counter()
        messages = []
        while received := self._client.get_message():
            self._last_arrival_s += received[1]
            messages.append((self._last_arrival_s, received[0]))
        if not messages:
            return messages
        shift_s = time.perf_counter() - self._last_arrival_s
        if messages[0][0] >= previous_read_s - MAX_ANCHOR_ERROR_S:
            shift_s = min(shift_s, max(0.0, previous_read_s - messages[0][0]))
        self._last_arrival_s += shift_s
        return [(max(time_s + shift_s, previous_read_s), message) for time_s, message in messages]

    def close(self) -> None:
        delete_client(self._client)


class OutputPort:
    """An open output port. `has_failed` is true once the driver has rejected a message."""

    def __init__(self, client: Any) -> None:
        self.has_failed = False
        self._client = client

    def send_message(self, message: Sequence[int]) -> None:
        try:
            self._client.send_message(message)
        except Exception:  # the two bindings share no narrower base class
            self.has_failed = True

    def close(self) -> None:
        delete_client(self._client, JACK_CALLBACK_WAIT_S)


def delete_client(client: Any, delay_s: float = 0.0) -> None:
    """Close an RtMidi client's port, and free the client after `delay_s`.

    This is not left to the garbage collector: ALSA allows few clients, and a virtual port outlives
    `close_port`.
    """
    with contextlib.suppress(PortError), _wrap_driver_call("close_port failed"):
        client.close_port()
    time.sleep(delay_s)
    with contextlib.suppress(PortError), _wrap_driver_call("delete failed"):
        client.delete()


def _list_threads() -> set[Path]:
    return set(_THREAD_DIRECTORY.glob("*"))


def open_monitor(api: str) -> PortMonitor:
    """Return the monitor of `api`, or one that detects nothing if its library is unavailable."""
    monitor_classes: dict[tuple[str, str], type[PortMonitor]] = {
        ("linux", "alsa"): AlsaMonitor,
        ("linux", "jack"): JackMonitor,
        ("win32", "winmm"): WinmmMonitor,
    }
    try:
        with suppress_stderr():
            return monitor_classes.get((sys.platform, api), PortMonitor)()
    except OSError:
        return PortMonitor()


class MidiBackend:
    """One RtMidi API. Unless its monitor lists the ports, it keeps two clients for that."""

    def __init__(self, api: str) -> None:
        self.api = api
        self.has_virtual_ports = api != "winmm"
        self._binding = load_binding()
        self._api_id = self._binding.get_compiled_api_by_name(api)
        self._listing_clients: dict[Direction, Any] = {}
        threads_before = _list_threads()
        self._monitor = open_monitor(api)
        if not self._monitor.always_lists_ports:
            self._open_listing_clients()
        self._jack_threads = _list_threads() - threads_before if api == "jack" else set()
        self.virtual_connections = VirtualConnections(self._monitor)

    def _open_listing_clients(self) -> None:
        error_message = _STARTUP_ERROR_BY_API.get(self.api, f"{self.api} did not start")
        try:
            with _wrap_driver_call(error_message):
                for direction in DIRECTIONS:
                    client = self._create_client(direction, f"{VIRTUAL_PORT_NAME}-list")
                    self._listing_clients[direction] = client
                    client.get_port_count()  # supriya-midi fails here, not in the constructor
        except PortError:
            self.close()
            raise

    @property
    def is_alive(self) -> bool:
        """False once the JACK or PipeWire server has stopped.

        RtMidi does not report that: it lists the same ports, and spins when its buffer is full.
        With `jackd` the client threads exit, which shows even if there is no monitor.
        """
        return self._monitor.is_server_alive and all(map(Path.exists, self._jack_threads))

    def list_inputs(self) -> PortListing:
        return self._list_ports("input", self._listing_clients.get("input"))

    def list_outputs(self) -> PortListing:
        return self._list_ports("output", self._listing_clients.get("output"))

    def pop_disconnected_ports(self, open_ports: Mapping[PortKey, PortInfo]) -> set[PortKey]:
        """Return those of `open_ports` that must be reopened even if they are still listed."""
        return self._monitor.pop_disconnected_ports(open_ports)

    def open_input(self, name: str | None) -> InputPort:
        """Open the input with the stable name `name`, or a new virtual input if it is None."""
        client_name = self._choose_input_client_name(is_virtual=name is None)
        client = self._open_client("input", name, client_name, INPUT_QUEUE_SIZE)
        client.ignore_types(sysex=False, timing=False, active_sense=True)
        return InputPort(client)

    def open_output(self, name: str | None) -> OutputPort:
        """Open the output with the stable name `name`, or a new virtual output if it is None."""
        return OutputPort(self._open_client("output", name, f"{VIRTUAL_PORT_NAME}-out"))

    def close(self) -> None:
        self._monitor.close()
        self._monitor = PortMonitor()
        while self._listing_clients:
            delete_client(self._listing_clients.popitem()[1])

    def _choose_input_client_name(self, is_virtual: bool) -> str:
        """Return `livecomp-in` for the virtual input, and an unused numbered name for any other.

        ALSA allows equal client names, which `aconnect` and DAWs then cannot tell apart.
        """
        if is_virtual:
            return f"{VIRTUAL_PORT_NAME}-in"
        used_names = {name.partition(":")[0] for name in self.list_outputs()}
        candidates = (f"{VIRTUAL_PORT_NAME}-in-{number}" for number in count(2))
        return next(name for name in candidates if name not in used_names)

    def _list_ports(self, direction: Direction, client: Any) -> PortListing:
        if (listing := self._monitor.get_cached_listing(direction)) is not None:
            return listing
        try:
            names = client.get_ports() if USES_SUPRIYA else client.get_ports(encoding="utf-8")
        except Exception as error:
            raise PortError("The MIDI ports changed while being listed. Try again.") from error
        return build_port_listing(self.api, names)

    def _open_virtual_port(self, direction: Direction, client: Any) -> None:
        list_ports = self.list_outputs if direction == "input" else self.list_inputs
        previous_names = {port.full_name for port in list_ports().values()}
        client.open_virtual_port(VIRTUAL_PORT_NAME)
        names = {port.full_name for port in list_ports().values()}
        self.virtual_connections.record_new_port(direction, names - previous_names)

    def _create_client(self, direction: Direction, *arguments: object) -> Any:
        client_class = self._binding.MidiIn if direction == "input" else self._binding.MidiOut
        return client_class(self._api_id, *arguments)

    def _open_client(self, direction: Direction, port_name: str | None, *arguments: object) -> Any:
        hint = "Close any other program that is using it"
        if self.api == "winmm":
            hint += "; for a loopMIDI port, restart the Windows MIDI service and then livecomp"
        client = None
        try:
            with _wrap_driver_call(f"Cannot open {port_name or 'a virtual port'}. {hint}."):
                client = self._create_client(direction, *arguments)
                if port_name is None:
                    self._open_virtual_port(direction, client)
                else:
                    port = self._list_ports(direction, client)[port_name]
                    client.open_port(port.number, VIRTUAL_PORT_NAME)
        except PortError:
            if client is not None:
                delete_client(client)
            raise
        return client
