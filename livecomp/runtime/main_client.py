"""The engine process's proxy of the main process."""

from collections import deque
from collections.abc import Iterator, Set
from contextlib import contextmanager

from livecomp.engine.commands.base import Command
from livecomp.midi_protocol import ReleaseMessage
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.engine_messages import (
    EngineToMain,
    MainToEngine,
    MidiDriverCall,
    PendingReleases,
    ShutdownRequest,
    StartEngine,
)
from livecomp.runtime.ipc.messages import ReloadModel


class MainClient:
    """Queues the messages from and to the main process, so that the loop chooses when to work."""

    def __init__(self, channel: MessageChannel[EngineToMain, MainToEngine]) -> None:
        self.channel = channel
        self.is_shutdown_requested = False
        self._start_request: StartEngine | None = None
        self._commands: deque[Command] = deque()
        self._outbox: list[EngineToMain] = []
        self._reported_releases: frozenset[ReleaseMessage] = frozenset()

    def receive_messages(self) -> list[ReloadModel]:
        """Queue the incoming requests, and return the messages to relay to the generator."""
        reloads = []
        for message in self.channel.receive_messages():
            match message:
                case Command():
                    self._commands.append(message)
                case ReloadModel():
                    reloads.append(message)
                case StartEngine():
                    self._start_request = message
                    self._commands.clear()  # they were meant for the previous engine
                case ShutdownRequest():
                    self.is_shutdown_requested = True
        return reloads

    def pop_start_request(self) -> StartEngine | None:
        request, self._start_request = self._start_request, None
        return request

    def pop_command(self) -> Command | None:
        return self._commands.popleft() if self._commands else None

    def queue_message(self, message: EngineToMain) -> None:
        self._outbox.append(message)

    @contextmanager
    def report_driver_call(self) -> Iterator[None]:
        """Let the main process time the block out. No thread here runs while a driver blocks."""
        self.channel.send(MidiDriverCall(is_running=True))
        try:
            yield
        finally:
            self.channel.send(MidiDriverCall(is_running=False))

    def send_new_releases(self, releases: Set[ReleaseMessage]) -> None:
        """Report a new note at once, so that it can be released even if this process is killed."""
        if not releases <= self._reported_releases:
            self._reported_releases = frozenset(releases)
            self.channel.send(PendingReleases(self._reported_releases))

    def queue_releases(self, releases: Set[ReleaseMessage]) -> None:
        """Report any other change, such as a note that has ended. Call `flush_outbox` next."""
        if releases != self._reported_releases:
            self._reported_releases = frozenset(releases)
            self._outbox.append(PendingReleases(self._reported_releases))

    def flush_outbox(self, timeout_s: float = 0.0) -> None:
        # The outbox is emptied first, so that a message that cannot be encoded raises only once.
        messages, self._outbox = self._outbox, []
        if messages:
            self.channel.send(*messages)
        self.channel.flush(timeout_s)
