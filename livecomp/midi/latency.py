"""Measures how long a message takes to pass through a virtual port."""

import contextlib
import statistics
import time

from livecomp.midi.port_names import is_livecomp_port
from livecomp.midi.ports import INAUDIBLE_MESSAGE, InputPort, MidiBackend, OutputPort

PROBE_COUNT = 30
PROBE_TIMEOUT_S = 0.5
PROBE_POLL_INTERVAL_S = 0.0001
PROBE_DELAYS_S = tuple(0.0007 * step for step in range(7))  # cycled, to vary the phase in a period
CONNECTION_DELAY_S = 0.1  # JACK and PipeWire add ports and connections asynchronously


def measure_virtual_latency_s(backend: MidiBackend) -> float | None:
    """Return the median latency, or None if a message is lost. Raises PortError."""
    existing_inputs = backend.list_inputs()
    with contextlib.closing(backend.open_output(None)) as sender:
        time.sleep(CONNECTION_DELAY_S)
        for name in backend.list_inputs():
            if name not in existing_inputs and is_livecomp_port(name):
                with contextlib.closing(backend.open_input(name)) as receiver:
                    return _measure_median_latency_s(sender, receiver)
    return None


def _measure_median_latency_s(sender: OutputPort, receiver: InputPort) -> float | None:
    latencies_s: list[float] = []
    time.sleep(CONNECTION_DELAY_S)
    for index in range(PROBE_COUNT):
        time.sleep(PROBE_DELAYS_S[index % len(PROBE_DELAYS_S)])
        sent_s = time.perf_counter()
        sender.send_message(INAUDIBLE_MESSAGE)
        while not receiver.read_messages():
            if time.perf_counter() > sent_s + PROBE_TIMEOUT_S:
                return None
            time.sleep(PROBE_POLL_INTERVAL_S)
        latencies_s.append(time.perf_counter() - sent_s)
    return statistics.median(latencies_s)
