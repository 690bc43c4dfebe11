"""A private JACK server with the dummy driver, and MIDI clients that send to it and record it."""

import contextlib
import fcntl
import math
import os
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self, TextIO
from unittest import mock

from harness.waiting import sleep_until, wait_until
from livecomp.midi.ports import (
    JACK_CALLBACK_WAIT_S,
    PortError,
    delete_client,
    load_binding,
    open_backend,
)
from livecomp.midi_protocol import MESSAGE_TYPE_MASK, NOTE_OFF, NOTE_ON, ReceiverState

MAX_SERVER_COUNT = 4
SERVER_EXIT_TIMEOUT_S = 10
RECORDER_QUEUE_SIZE = 200_000
KEY_VELOCITY = 90

_CALIBRATION_MESSAGE = [0xF3, 0]  # Song Select, which livecomp never sends

ScheduledMessage = tuple[float, Sequence[int]]  # seconds from an origin, message bytes


class ReceivedMessage(NamedTuple):
    """A recorded MIDI message with its arrival time on the `perf_counter` clock."""

    time_s: float
    message: tuple[int, ...]

    @property
    def is_note_on(self) -> bool:
        return self.message[0] & MESSAGE_TYPE_MASK == NOTE_ON and self.message[2] > 0

    @property
    def pitch(self) -> int:
        return self.message[1]


def _is_server_ready() -> bool:
    try:
        open_backend("jack").close()
    except PortError:
        return False
    return True


@contextlib.contextmanager
def _lock_server_name() -> Iterator[tuple[str, TextIO]]:
    """Yield an unused server name and the lock file that reserves it.

    JACK registers at most eight names and never frees that of a crashed server, so the names come
    from a small pool.
    """
    for index in range(MAX_SERVER_COUNT):
        name = f"studio-{os.getuid()}-{index}"
        with Path(tempfile.gettempdir(), f"livecomp-{name}.lock").open("w") as lock_file:
            try:
                fcntl.flock(lock_file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            yield name, lock_file
            return
    raise RuntimeError(f"All {MAX_SERVER_COUNT} JACK test servers are in use")


@contextlib.contextmanager
def run_jack_server(period_frames: int = 64) -> Iterator[subprocess.Popen[bytes]]:
    """Run a private server at 48 kHz, and make it the default of this process and its children."""
    with (
        _lock_server_name() as (name, lock_file),
        mock.patch.dict(
            os.environ,
            JACK_DEFAULT_SERVER=name,
            JACK_NO_START_SERVER="1",
            JACK_NO_AUDIO_RESERVATION="1",
        ),
    ):
        # In synchronous mode (-S), a slow client's messages are delayed instead of lost.
        driver_options = ["-d", "dummy", "-r", "48000", "-p", str(period_frames)]
        server = subprocess.Popen(
            ["jackd", "-n", name, "-R", "-S", *driver_options],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[lock_file.fileno()],
        )
        try:
            wait_until(_is_server_ready, "the JACK server")
            yield server
        finally:
            server.terminate()
            try:
                server.wait(SERVER_EXIT_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                server.kill()


class _JackClient:
    """A JACK client with one port, `NAME:midi`.

    The port connects to the first port whose name contains `connect_to`, or is virtual if that is
    None.
    """

    def __init__(self, class_name: str, name: str, connect_to: str | None, *arguments: int) -> None:
        binding = load_binding()
        api = binding.get_compiled_api_by_name("jack")
        self.name = name
        self._client = getattr(binding, class_name)(api, name, *arguments)
        self._is_open = True
        if connect_to is None:
            self._client.open_virtual_port("midi")
        else:
            port_numbers = wait_until(lambda: self._find_ports(connect_to), f"port {connect_to}")
            self._client.open_port(port_numbers[0], "midi")

    def _find_ports(self, substring: str) -> list[int]:
        return [number for number, name in enumerate(self._client.get_ports()) if substring in name]

    def close(self) -> None:
        if self._is_open:
            delete_client(self._client, JACK_CALLBACK_WAIT_S)
            self._is_open = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class MidiSender(_JackClient):
    """Sends MIDI messages, in the role of a keyboard or a DAW."""

    def __init__(self, name: str = "keys", connect_to: str | None = None) -> None:
        super().__init__("MidiOut", name, connect_to)
        self.send_message = self._client.send_message  # no wrapper, which would add latency
        self._held_pitches: Sequence[int] = ()

    def hold_keys(self, pitches: Sequence[int]) -> None:
        """Release the held keys, then press `pitches`."""
        for pitch in self._held_pitches:
            self.send_message([NOTE_OFF, pitch, 0])
        for pitch in pitches:
            self.send_message([NOTE_ON, pitch, KEY_VELOCITY])
        self._held_pitches = pitches

    def play_schedule(self, schedule: Iterable[ScheduledMessage], origin_s: float) -> None:
        """Send each message at `origin_s` plus its offset. Blocks until the last is sent."""
        for offset_s, message in schedule:
            sleep_until(origin_s + offset_s)
            self.send_message(message)


class MidiRecorder(_JackClient):
    """Records MIDI messages, in the role of a synth. JACK's thread timestamps them, not Python."""

    def __init__(self, name: str = "synth", connect_to: str | None = None) -> None:
        super().__init__("MidiIn", name, connect_to, RECORDER_QUEUE_SIZE)
        self._client.ignore_types(timing=False)
        self._recorded: list[tuple[float, tuple[int, ...]]] = []  # driver time, message
        self._driver_time_s = 0.0  # the sum of the deltas that the driver reported
        self._origin_s = math.inf  # the `perf_counter` time of driver time 0

    def calibrate_clock(self) -> Self:
        """Estimate the origin of driver time closely, by polling fast for calibration messages."""
        with MidiSender(f"{self.name}-marker", connect_to=f"{self.name}:") as sender:
            for _ in range(30):
                sender.send_message(_CALIBRATION_MESSAGE)
                for _ in range(20):
                    time.sleep(0.00005)
                    self.drain_queue()
        return self

    def drain_queue(self) -> None:
        """Move messages out of the driver's queue, which holds RECORDER_QUEUE_SIZE."""
        while self._is_open and (received := self._client.get_message()):
            message, delta_s = received
            self._driver_time_s += delta_s
            self._origin_s = min(self._origin_s, time.perf_counter() - self._driver_time_s)
            if message != _CALIBRATION_MESSAGE:
                self._recorded.append((self._driver_time_s, tuple(message)))

    @property
    def messages(self) -> list[ReceivedMessage]:
        self.drain_queue()
        return [
            ReceivedMessage(self._origin_s + time_s, message) for time_s, message in self._recorded
        ]

    @property
    def note_ons(self) -> list[ReceivedMessage]:
        return [received for received in self.messages if received.is_note_on]

    @property
    def sounding_notes(self) -> set[tuple[int, int]]:
        """The (channel, pitch) of each note without a note-off. All Notes Off does not count."""
        active = ReceiverState()
        for received in self.messages:
            active.track_message(received.message)
        return active.notes

    def wait_for_notes(self, count: int) -> list[ReceivedMessage]:
        """Return the next `count` note-ons."""
        start = len(self.note_ons)
        wait_until(lambda: len(self.note_ons) >= start + count, f"{count} note-ons")
        return self.note_ons[start : start + count]

    def wait_for_sounding_count(self, count: int) -> None:
        wait_until(lambda: len(self.sounding_notes) == count, f"{count} sounding notes")
