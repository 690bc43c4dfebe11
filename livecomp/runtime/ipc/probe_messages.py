"""The messages between `ports` or `doctor` and the MIDI probe process."""

from livecomp.runtime.ipc.messages import Message, WorkerError


class ProbeRequest(Message, frozen=True):
    """Report on the backend named `api`, or on each that starts."""

    api: str | None
    measures_latency: bool


class ProbeStarted(Message, frozen=True):
    """The process has loaded its code. From now on it waits only for MIDI drivers."""


class BackendReport(Message, frozen=True):
    """The ports of one backend, and the median latency of a virtual port if it was measured."""

    api: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    has_virtual_ports: bool
    latency_s: float | None  # also None if a message was lost


class ProbeFinished(Message, frozen=True):
    """Every backend has been reported. `error_message` says why MIDI is unavailable, if it is."""

    error_message: str | None = None


ProbeToMain = ProbeStarted | BackendReport | ProbeFinished | WorkerError
