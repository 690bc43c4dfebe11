"""Queries the MIDI backends through the probe process, with a timeout."""

import time
from collections.abc import Iterator

from livecomp.errors import UserError
from livecomp.midi.ports import DRIVER_TIMEOUT_MESSAGE, DRIVER_TIMEOUT_S, PortError
from livecomp.runtime.error_log import describe_child_exit
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.messages import WorkerError
from livecomp.runtime.ipc.probe_messages import (
    BackendReport,
    ProbeFinished,
    ProbeRequest,
    ProbeToMain,
)
from livecomp.runtime.ipc.processes import PROBE_MODULE, ChildProcess

START_TIMEOUT_S = 60.0  # for a child to load its code on a slow or busy machine
POLL_INTERVAL_S = 0.1  # Windows handles Ctrl+C only between waits


def probe_backends(api: str | None, measures_latency: bool = False) -> Iterator[BackendReport]:
    """Yield a report on the backend named `api`, or on each that starts, the default first.

    Raises PortError if none starts or a driver hangs, and UserError if `api` is unknown.
    """
    process = ChildProcess(PROBE_MODULE)
    channel: MessageChannel[ProbeRequest, ProbeToMain]
    channel = MessageChannel(process.connection, ProbeToMain)
    exit_timeout_s = 0.0
    try:
        # Bytes of an argument that are not valid Unicode cannot be sent.
        channel.send(ProbeRequest(api and api.encode(errors="replace").decode(), measures_latency))
        deadline_s = time.monotonic() + START_TIMEOUT_S
        while not channel.is_closed:
            if time.monotonic() > deadline_s:
                raise PortError(DRIVER_TIMEOUT_MESSAGE)
            for message in channel.receive_messages(POLL_INTERVAL_S):
                match message:
                    case BackendReport():
                        yield message
                    case WorkerError(text):
                        raise UserError(text)
                    case ProbeFinished(str(error_message)):
                        raise PortError(error_message)
                    case ProbeFinished():
                        return
                deadline_s = time.monotonic() + DRIVER_TIMEOUT_S
        exit_timeout_s = DRIVER_TIMEOUT_S
    finally:
        exit_code = process.stop_gracefully(exit_timeout_s)
    raise PortError(describe_child_exit("port listing", exit_code))
