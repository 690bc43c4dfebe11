"""Opens the ports that the device settings select, and reconnects them as devices come and go."""

import time
from collections.abc import Iterable, Sequence
from contextlib import closing, suppress
from operator import itemgetter
from typing import NamedTuple

from msgspec.structs import replace

from livecomp.config.device_settings import DeviceSettings
from livecomp.errors import UserError
from livecomp.midi.connection_log import RETRY_INTERVAL_S, ConnectionLog
from livecomp.midi.default_inputs import DefaultInputSelector
from livecomp.midi.disconnection import DisconnectionDetector
from livecomp.midi.input_merger import CLOCK_STATUSES, InputMerger
from livecomp.midi.port_names import (
    VIRTUAL_PORT_NAME,
    Direction,
    PortKey,
    PortListing,
    find_port,
    is_livecomp_port,
    is_loopback_port,
)
from livecomp.midi.ports import (
    INAUDIBLE_MESSAGE,
    InputPort,
    MidiBackend,
    OutputPort,
    PortError,
    TimedMessage,
    open_backend,
)
from livecomp.midi.release_tracker import ReleaseTracker
from livecomp.midi_protocol import (
    ALL_NOTES_OFF,
    CHANNEL_MASK,
    CONTROL_CHANGE,
    ReleaseMessage,
)

OUTPUT_DRAIN_S = 0.03  # for queued messages to leave before an output closes

_DIRECTION_BY_FIELD: dict[str, Direction] = {
    "in_port": "input",
    "clock_port": "input",
    "out_port": "output",
}


class ScanResult(NamedTuple):
    """The changes made by one call of `scan_ports`."""

    notifications: list[str]
    input_was_closed: bool  # if so, the note-offs of its held keys will never arrive


class PortStatus(NamedTuple):
    """The names of the available and the open ports, and the error if there is no backend."""

    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...] = ()
    open_inputs: tuple[str, ...] = ()
    open_output: str | None = None
    error_message: str | None = None
    virtual_peers: tuple[PortKey, ...] | None = None  # None if the MIDI system does not tell


def reject_loopback_routing(settings: DeviceSettings) -> None:
    """Raise UserError if `settings` use one loopback bus as both input and output."""
    output = settings.out_port
    if output and is_loopback_port(output) and output in (settings.in_port, settings.clock_port):
        raise UserError(
            f"{output} is a loopback bus, so it cannot be both input and output. "
            "Use a second bus for one direction."
        )


def _exclude_livecomp_ports(backend: MidiBackend, listing: PortListing) -> PortListing:
    if not backend.has_virtual_ports:  # so a port named livecomp is a bus that the user made
        return listing
    return {name: port for name, port in listing.items() if not is_livecomp_port(name)}


class PortManager:
    """Owns the MIDI backend and the open ports. Call `scan_ports` a few times per second.

    It tracks the state of the output's receiver independently of the engine, so that it can restore
    it after the engine has crashed.
    """

    def __init__(self, api: str | None) -> None:
        self._api = api
        self._settings = DeviceSettings()
        self._backend: MidiBackend | None = None
        self._backend_error: str | None = None
        self._backend_retry_s = 0.0
        self._abandoned_objects: list[object] = []

        self._listings: dict[Direction, PortListing] = {"input": {}, "output": {}}
        self._seen_ports: set[tuple[Direction, str | None]] = set()  # listed at any time
        self._log = ConnectionLog()

        self._inputs: dict[str, InputPort] = {}
        self._note_input_names: list[str] = []  # any other open input supplies only clock
        self._input_merger = InputMerger()
        self._default_inputs = DefaultInputSelector()
        self._disconnections = DisconnectionDetector()

        self._output: OutputPort | None = None
        self._output_name: str | None = None
        self._releases = ReleaseTracker()

        self._input_was_closed = False
        self._open_backend()
        self._refresh_listings()

    @property
    def port_status(self) -> PortStatus:
        return PortStatus(
            inputs=tuple(self._listings["input"]),
            outputs=tuple(self._listings["output"]),
            open_inputs=tuple(self._inputs),
            open_output=self._output_name,
            error_message=self._backend_error,
            virtual_peers=self._backend.virtual_connections.list_peers() if self._backend else None,
        )

    @property
    def has_selected_output(self) -> bool:
        """True once the selected output has been listed.

        It stays true while that output is unplugged, so that no fallback sound starts on stage.
        """
        return ("output", self._settings.out_port) in self._seen_ports

    @property
    def pending_releases(self) -> set[ReleaseMessage]:
        """The messages that would restore the selected output's receiver, even if unplugged."""
        return self._releases.get_pending_releases(self._settings.out_port)

    def resolve_port_names(self, settings: DeviceSettings, fields: Iterable[str]) -> DeviceSettings:
        """Return `settings` with the partial port names in `fields` completed. Raises UserError."""
        for field in fields:
            if field in _DIRECTION_BY_FIELD and (query := getattr(settings, field)) is not None:
                if self._backend_error:
                    raise UserError(f"Cannot open {query!r}. {self._backend_error}")
                direction = _DIRECTION_BY_FIELD[field]
                name = find_port(query, self._listings[direction], direction)
                settings = replace(settings, **{field: name})
        return settings

    def select_ports(self, settings: DeviceSettings) -> None:
        """Use the ports named in `settings` from the next scan."""
        self._settings = settings

    def scan_ports(self) -> ScanResult:
        """Open and close ports to match the settings and the connected devices.

        It blocks only when a port opens or closes.
        """
        if self._backend and not self._backend.is_alive:
            self._abandon_backend()
        if not self._backend and time.perf_counter() >= self._backend_retry_s:
            self._open_backend()
        if self._backend and self._refresh_listings():
            self._update_output(self._backend)
            self._update_inputs(self._backend)
            self._release_deselected_outputs(self._backend)
        self._input_merger.clear_history()
        if not self._get_failed_output_name():  # a failed output receives no note-offs
            self._releases.start_scan_interval(self._settings.out_port)
        result = ScanResult(self._log.pop_notifications(), self._input_was_closed)
        self._input_was_closed = False
        return result

    def read_messages(self) -> list[TimedMessage]:
        """Return the new messages of all inputs in order of arrival, with clock from one only."""
        arrivals = [
            (arrival_s, port_name, message)
            for port_name, port in self._inputs.items()
            for arrival_s, message in port.read_messages()
        ]
        if not arrivals:
            return []
        arrivals.sort(key=itemgetter(0))
        return [
            (arrival_s, message)
            for arrival_s, port_name, message in arrivals
            if self._accept_message(arrival_s, port_name, message)
        ]

    def send_message(self, message: Sequence[int]) -> None:
        """Send `message` to the output, or drop it if no output is open."""
        if self._output is None:
            return
        self._output.send_message(message)
        if self._default_inputs.unverified_inputs:
            self._default_inputs.record_sent_message(message)
        self._releases.track_message(message)

    def release_all_notes(self) -> None:
        """End every note on the output, and reset its pedals, bend and controllers."""
        for message in sorted(self._releases.receiver_state.get_release_messages()):
            self.send_message(message)

    def reconnect_peers(self, peers: Iterable[PortKey]) -> None:
        """Restore the connections to the virtual ports of a killed engine process."""
        for direction, name in peers:
            if not (
                self._backend and self._backend.virtual_connections.connect_peer(direction, name)
            ):
                self._log.add_notification(f"Reconnect {name} to the virtual {direction} livecomp.")

    def release_orphaned_notes(self, releases: Iterable[ReleaseMessage]) -> None:
        """Send the `releases` that a killed engine process last reported.

        All Notes Off follows, because that process may have died before reporting its last note.
        """
        releases = set(releases)
        if (name := self._settings.out_port) and name != self._output_name:
            self._releases.add_undelivered_releases(name, releases)
        self._releases.receiver_state.restore_from_releases(releases)
        channels = {release[0] & CHANNEL_MASK for release in self.pending_releases}
        channels.add(self._settings.out_channel - 1)
        self.release_all_notes()
        for channel in sorted(channels):
            self.send_message((CONTROL_CHANGE | channel, ALL_NOTES_OFF, 0))

    def close(self) -> None:
        if self._backend and self._backend.is_alive:
            self._close_output()
            while self._inputs:
                self._inputs.popitem()[1].close()
            self._backend.close()
        self._backend = None

    def _get_failed_output_name(self) -> str | None:
        is_device = self._output_name in self._listings["output"]
        return self._output_name if is_device and self._output and self._output.has_failed else None

    def _accept_message(self, arrival_s: float, port_name: str, message: list[int]) -> bool:
        if message[0] in CLOCK_STATUSES and self._settings.clock_port in self._inputs:
            return port_name == self._settings.clock_port
        if port_name not in self._note_input_names:
            return False
        if not (
            port_name == self._settings.in_port
            or self._default_inputs.accept_message(arrival_s, port_name, message)
        ):
            return False
        if len(self._inputs) == 1:
            return True
        return self._input_merger.accept_message(arrival_s, port_name, message)

    def _open_backend(self) -> None:
        self._backend_retry_s = time.perf_counter() + RETRY_INTERVAL_S
        try:
            self._backend, self._backend_error = open_backend(self._api), None
        except PortError as error:
            self._backend_error = str(error)

    def _abandon_backend(self) -> None:
        """Drop the backend of a stopped JACK server.

        Closing or freeing one of its ports blocks for a second, so they stay open and referenced.
        """
        if self._output_name:
            self._releases.record_unplugged_output(self._output_name)
        self._abandoned_objects += (self._backend, self._inputs, self._output)
        self._backend, self._inputs, self._output, self._output_name = None, {}, None, None
        self._listings = {"input": {}, "output": {}}
        self._releases.receiver_state.reset_to_defaults()
        self._input_was_closed = True
        self._backend_error = "No MIDI: the JACK server has stopped. Start it again."
        self._backend_retry_s = time.perf_counter() + RETRY_INTERVAL_S

    def _refresh_listings(self) -> bool:
        """List the ports and close those that were unplugged. Return False if listing failed."""
        if not self._backend:
            return False
        try:
            listings: dict[Direction, PortListing] = {
                "input": _exclude_livecomp_ports(self._backend, self._backend.list_inputs()),
                "output": _exclude_livecomp_ports(self._backend, self._backend.list_outputs()),
            }
        except PortError:
            return False
        keys: list[PortKey] = [("output", self._output_name or "")]
        keys += (("input", name) for name in self._inputs)
        # The virtual ports are not listed, and never disconnect.
        open_ports = {key: port for key in keys if (port := self._listings[key[0]].get(key[1]))}
        for direction, name in self._disconnections.find_disconnected_ports(
            self._backend, open_ports, listings, self._get_failed_output_name()
        ):
            self._close_unplugged_port(direction, name)
        self._listings = listings
        for direction, listing in listings.items():
            self._seen_ports.update((direction, name) for name in listing)
        return True

    def _close_unplugged_port(self, direction: Direction, name: str) -> None:
        self._log.record_unplugged_port(direction, name)
        if direction == "input":
            self._close_input(name)
        else:
            self._releases.record_unplugged_output(name)
            self._close_output()

    def _release_deselected_outputs(self, backend: MidiBackend) -> None:
        """Restore each output that is back, if another was selected while it was unplugged."""
        for name in self._releases.unplugged_outputs & self._listings["output"].keys():
            if name != self._settings.out_port:
                releases = self._releases.pop_undelivered_releases(name)
                with suppress(PortError), closing(backend.open_output(name)) as output:
                    for message in releases:
                        output.send_message(message)
                    time.sleep(OUTPUT_DRAIN_S)

    def _check_port_listed(self, direction: Direction, name: str | None) -> bool:
        """Return whether the port is listed, and notify the user once if it is not."""
        if name in self._listings[direction]:
            return True
        if name is not None:
            self._log.record_missing_port(direction, name)
        return False

    def _select_note_inputs(self, backend: MidiBackend) -> list[str]:
        """Return the selected input or, until it has been listed, the default inputs."""
        available = self._listings["input"]
        if ("input", self._settings.in_port) in self._seen_ports:
            return [name for name in available if name == self._settings.in_port]
        for name in self._default_inputs.pop_new_loopback_inputs():
            self._log.add_notification(
                f"The input {name} repeats the output, so it is not used as a keyboard."
            )
        is_exclusive = not backend.has_virtual_ports  # both are traits of Windows
        names = self._default_inputs.select_inputs(available, self._settings, is_exclusive)
        return names if is_exclusive else [VIRTUAL_PORT_NAME, *names]

    def _update_inputs(self, backend: MidiBackend) -> None:
        self._check_port_listed("input", self._settings.in_port)
        self._note_input_names = self._select_note_inputs(backend)
        required_names = list(self._note_input_names)
        clock_port = self._settings.clock_port
        if clock_port is not None and self._check_port_listed("input", clock_port):
            required_names.append(clock_port)
        for name in self._inputs.keys() - required_names:
            self._close_input(name)
        for name in required_names:
            if name in self._inputs or not self._log.is_attempt_due("input", name):
                continue
            try:
                self._inputs[name] = backend.open_input(
                    name if name in self._listings["input"] else None
                )
            except PortError as error:
                self._log.record_open_failure("input", name, str(error))
            else:
                self._log.record_open_success("input", name)
                if not backend.has_virtual_ports and name in self._default_inputs.unverified_inputs:
                    self.send_message(INAUDIBLE_MESSAGE)  # a bus echoes it, and is then freed

    def _update_output(self, backend: MidiBackend) -> None:
        name = None
        if self._check_port_listed("output", self._settings.out_port):
            name = self._settings.out_port
        elif backend.has_virtual_ports and not self.has_selected_output:
            name = VIRTUAL_PORT_NAME
        if name == self._output_name:
            return
        self._close_output()
        if name is None or not self._log.is_attempt_due("output", name):
            return
        try:
            self._output = backend.open_output(name if name in self._listings["output"] else None)
        except PortError as error:
            self._log.record_open_failure("output", name, str(error))
            return
        self._output_name = name
        self._log.record_open_success("output", name)
        self._releases.receiver_state.reset_to_defaults()
        for message in self._releases.pop_undelivered_releases(name):
            self.send_message(message)

    def _close_input(self, name: str) -> None:
        self._inputs.pop(name).close()
        self._input_was_closed |= not self._default_inputs.is_rejected(name)

    def _close_output(self) -> None:
        if self._output:
            self.release_all_notes()
            time.sleep(OUTPUT_DRAIN_S)
            self._output.close()
        self._output = self._output_name = None
