"""The checks of `livecomp doctor`. None of them plays a note or changes a setting."""

import os
import platform
import statistics
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from livecomp import __version__
from livecomp.errors import UserError
from livecomp.midi.port_names import is_keyboard_port, is_livecomp_port
from livecomp.midi.ports import PortError
from livecomp.runtime.error_log import describe_child_exit
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.engine_messages import EngineToMain, ShutdownComplete, ShutdownRequest
from livecomp.runtime.ipc.generator_messages import GeneratorIdle, GeneratorToEngine, StartGenerator
from livecomp.runtime.ipc.messages import WorkerError
from livecomp.runtime.ipc.probe_messages import BackendReport
from livecomp.runtime.ipc.processes import (
    ENGINE_MODULE,
    GENERATOR_MODULE,
    SYNTH_MODULE,
    ChildProcess,
)
from livecomp.runtime.ipc.synth_messages import SetMute, SynthReady, SynthToEngine
from livecomp.runtime.probe_client import POLL_INTERVAL_S, START_TIMEOUT_S, probe_backends
from livecomp.runtime.process_control import drop_realtime_priority, raise_priority
from livecomp.storage.paths import get_config_directory, get_data_directory
from livecomp.storage.presets import DEFAULT_PRESET, PresetLibrary, load_preset
from livecomp.storage.settings import load_mappings, load_settings
from livecomp.timing.meter import COMMON_TIME

WAKEUP_COUNT = 300
WAKEUP_INTERVAL_S = 0.003
MAX_WAKEUP_DELAY_S = 0.002  # a performer begins to notice this

MAX_PORT_LATENCY_S = 0.010
CHILD_EXIT_TIMEOUT_S = 2.0

_LINUX_PRIORITY_HINT = (
    "Real-time priority was refused, so a busy machine can make notes late. Put "
    "`@audio - rtprio 95` in /etc/security/limits.d/audio.conf, join the audio group and log in "
    "again."
)


class DiagnosticResult(NamedTuple):
    """The result of one check. The `text` of a failed check says how to fix it."""

    topic: str
    is_ok: bool
    text: str


def run_diagnostics(api: str | None) -> Iterator[DiagnosticResult]:
    """Yield each result as soon as it is known. `api` limits the MIDI checks to one backend."""
    versions = f"{__version__}, Python {platform.python_version()}, {platform.system()}"
    yield DiagnosticResult("livecomp", True, versions)
    yield from _check_midi(api)
    yield _check_audio()
    yield _check_processes()
    yield from _check_timing()
    yield from _check_files()


def _check_midi(api: str | None) -> Iterator[DiagnosticResult]:
    try:
        for index, report in enumerate(probe_backends(api, measures_latency=True)):
            usage = "works" if index == 0 else f"works with --api {report.api}"
            yield DiagnosticResult("MIDI", True, f"{report.api} {usage}")
            yield from _check_ports(report)
    except PortError as error:
        yield DiagnosticResult("MIDI", False, str(error))


def _check_ports(report: BackendReport) -> Iterator[DiagnosticResult]:
    inputs, outputs = report.inputs, report.outputs
    if any(is_keyboard_port(name) and not is_livecomp_port(name) for name in inputs):
        yield DiagnosticResult("Inputs", True, ", ".join(inputs))
    else:
        found = f"Only {', '.join(inputs)}." if inputs else "None."
        hint = "Plug a keyboard in, or use --chart, or the keys q to u as chords."
        yield DiagnosticResult("Inputs", False, f"{found} {hint}")
    if outputs:
        yield DiagnosticResult("Outputs", True, ", ".join(outputs))
    else:
        hint = "Start a synth or a DAW, or use the built-in sound."
        yield DiagnosticResult("Outputs", False, f"None. {hint}")
    if report.has_virtual_ports:
        yield _check_virtual_port(report.latency_s)
    else:
        text = "Windows has no virtual ports. To reach a DAW, make one with loopMIDI."
        yield DiagnosticResult("Virtual", False, text)


def _check_virtual_port(latency_s: float | None) -> DiagnosticResult:
    if latency_s is None:
        text = "A virtual port lost messages. Restart the MIDI system."
        return DiagnosticResult("Virtual", False, text)
    text = f"A message takes {latency_s * 1000:.1f} ms to pass through a virtual port."
    if latency_s < MAX_PORT_LATENCY_S:
        return DiagnosticResult("Virtual", True, text)
    hint = "Use 256 frames or fewer as JACK's period or PipeWire's quantum."
    return DiagnosticResult("Virtual", False, f"{text} {hint}")


def _check_audio() -> DiagnosticResult:
    try:
        ready = _run_child("synth", SYNTH_MODULE, (SetMute(False),), SynthToEngine, SynthReady)
    except UserError as error:
        return DiagnosticResult("Sound", False, str(error))
    text = f"The built-in synth can play through {ready.backend_name}."
    return DiagnosticResult("Sound", True, text)


def _check_processes() -> DiagnosticResult:
    try:
        _run_child("engine", ENGINE_MODULE, (ShutdownRequest(),), EngineToMain, ShutdownComplete)
        request = StartGenerator(load_preset(DEFAULT_PRESET), COMMON_TIME, seed=0)
        _run_child("generator", GENERATOR_MODULE, (request,), GeneratorToEngine, GeneratorIdle)
    except UserError as error:
        return DiagnosticResult("Processes", False, str(error))
    return DiagnosticResult("Processes", True, "The engine and the generator start and respond.")


def _run_child(
    name: str, module: str, requests: tuple[object, ...], received_type: Any, reply_type: type
) -> Any:
    """Start `module` as `play` does, and return its first `reply_type`. Raises UserError."""
    process = ChildProcess(module)
    channel: MessageChannel[object, object] = MessageChannel(process.connection, received_type)
    deadline_s = time.monotonic() + START_TIMEOUT_S
    try:
        channel.send(*requests)
        while not channel.is_closed and time.monotonic() < deadline_s:
            for message in channel.receive_messages(POLL_INTERVAL_S):
                if isinstance(message, WorkerError):
                    raise UserError(message.text)
                if isinstance(message, reply_type):
                    return message
    finally:
        exit_code = process.stop_gracefully(CHILD_EXIT_TIMEOUT_S)
    if channel.is_closed:
        raise UserError(describe_child_exit(name, exit_code))
    raise UserError(f"The {name} process did not respond within {START_TIMEOUT_S:g} s.")


def _check_timing() -> Iterator[DiagnosticResult]:
    if raise_priority():
        yield DiagnosticResult("Priority", True, "The engine process can run at high priority.")
    else:
        text = _LINUX_PRIORITY_HINT if sys.platform == "linux" else "High priority was refused."
        yield DiagnosticResult("Priority", False, text)
    start_s, delays_s = time.perf_counter(), []
    for wakeup_number in range(1, WAKEUP_COUNT + 1):
        deadline_s = start_s + wakeup_number * WAKEUP_INTERVAL_S
        time.sleep(max(0.0, deadline_s - time.perf_counter()))
        delays_s.append(time.perf_counter() - deadline_s)
    drop_realtime_priority()
    median_s = statistics.median(delays_s)
    p99_s = statistics.quantiles(delays_s, n=100, method="inclusive")[-1]
    text = f"Wake-ups are {median_s * 1000:.2f} ms late, and 99% within {p99_s * 1000:.2f} ms."
    is_ok = p99_s < MAX_WAKEUP_DELAY_S
    if not is_ok:
        text += " Close busy programs, and turn off power saving."
    yield DiagnosticResult("Timing", is_ok, text)


def _check_files() -> Iterator[DiagnosticResult]:
    for topic, directory in (("Settings", get_config_directory()), ("Takes", get_data_directory())):
        if _is_writable(directory):
            yield DiagnosticResult(topic, True, f"Kept under {directory}")
        else:
            text = f"Cannot write to {directory}. Set LIVECOMP_HOME to another directory."
            yield DiagnosticResult(topic, False, text)
    for load_file in (load_settings, load_mappings):
        try:
            load_file()
        except UserError as error:
            yield DiagnosticResult("Settings", False, str(error))
    library = PresetLibrary()
    names = [entry.name for entry in library.entries]
    yield DiagnosticResult("Presets", bool(names), ", ".join(names))
    yield from (DiagnosticResult("Presets", False, message) for message in library.errors)


def _is_writable(directory: Path) -> bool:
    """Test the nearest existing ancestor if `directory` has not been created yet."""
    candidates = (directory, *directory.absolute().parents)
    existing = next(path for path in candidates if os.path.exists(path))
    return existing.is_dir() and os.access(existing, os.W_OK)
