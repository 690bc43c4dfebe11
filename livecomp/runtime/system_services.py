"""What the engine process uses of its environment, in one value that tests can replace."""

import gc
import time
from collections.abc import Callable
from typing import Any, NamedTuple

from livecomp.engine.engine import Engine
from livecomp.engine.events import EngineConfig
from livecomp.loading.model_loader import build_engine
from livecomp.midi.port_manager import PortManager
from livecomp.runtime import process_control
from livecomp.runtime.ipc.channel import MessageChannel, wait_for_channels
from livecomp.runtime.ipc.processes import ChildProcess, ProcessLauncher

_Channels = list[MessageChannel[Any, Any]]


def _freeze_heap() -> None:
    """Exclude all existing objects from garbage collection, so that later pauses are short."""
    gc.collect()
    gc.freeze()
    process_control.release_free_memory()


class SystemServices(NamedTuple):
    """The clock, the ports, the model files and the process controls. The defaults are real."""

    get_time_s: Callable[[], float] = time.perf_counter
    sleep: Callable[[float], None] = time.sleep
    wait_for_channels: Callable[[_Channels, float], _Channels] = wait_for_channels
    open_ports: Callable[[str | None], PortManager] = PortManager  # takes the MIDI API's name
    launch_process: ProcessLauncher = ChildProcess
    build_engine: Callable[[EngineConfig, float], Engine] = build_engine  # and a planning margin
    freeze_heap: Callable[[], None] = _freeze_heap
    raise_priority: Callable[[], object] = process_control.raise_priority
    drop_realtime_priority: Callable[[], None] = process_control.drop_realtime_priority
    reset_watchdog: Callable[[float], None] = process_control.reset_watchdog
