"""Entry point of the process that lists the MIDI ports for `ports` and `doctor`.

A blocked driver call holds the global interpreter lock, so only another process can time it out.
"""

import contextlib

from livecomp.errors import UserError
from livecomp.midi.latency import measure_virtual_latency_s
from livecomp.midi.ports import MidiBackend, PortError, open_backends
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.messages import WorkerError
from livecomp.runtime.ipc.probe_messages import (
    BackendReport,
    ProbeFinished,
    ProbeRequest,
    ProbeStarted,
    ProbeToMain,
)
from livecomp.runtime.ipc.processes import open_parent_connection

FLUSH_TIMEOUT_S = 1.0


def serve_probe(channel: MessageChannel[ProbeToMain, ProbeRequest]) -> None:
    """Answer one request."""
    channel.send(ProbeStarted())
    try:
        for request in channel.receive_messages(timeout_s=None):
            for backend in open_backends(request.api):
                with contextlib.closing(backend):
                    channel.send(_build_report(backend, request.measures_latency))
        channel.send(ProbeFinished())
    except PortError as error:
        channel.send(ProbeFinished(str(error)))
    except UserError as error:
        channel.send(WorkerError(str(error)))
    channel.flush(FLUSH_TIMEOUT_S)


def _build_report(backend: MidiBackend, measures_latency: bool) -> BackendReport:
    inputs, outputs = tuple(backend.list_inputs()), tuple(backend.list_outputs())
    latency_s = None
    if measures_latency and backend.has_virtual_ports:
        latency_s = measure_virtual_latency_s(backend)
    return BackendReport(backend.api, inputs, outputs, backend.has_virtual_ports, latency_s)


if __name__ == "__main__":
    serve_probe(MessageChannel(open_parent_connection(), ProbeRequest))
