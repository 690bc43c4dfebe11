"""Seeded random sequences for an engine behind the real port layer, with two modeled synths.

They add MIDI thru, controllers, unplugging, re-routing and crashes to the steps of `engine_fuzzer`.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from random import Random
from typing import Any
from unittest.mock import patch

from msgspec.structs import asdict

from harness.engine_driver import EngineDriver
from harness.engine_fuzzer import CHANNELS, run_random_operation
from harness.fake_rtmidi import FakeRtMidi
from harness.synth_model import SynthModel
from livecomp.config.midi_mapping import MidiMapping
from livecomp.engine.commands import types as commands
from livecomp.engine.events import OutputMessage
from livecomp.loading import model_loader
from livecomp.midi import connection_log, disconnection, port_manager, ports
from livecomp.midi.monitors.base import PortMonitor
from livecomp.midi.port_manager import PortManager
from livecomp.storage.models import load_model

SYNTH_NAMES = ("Synth A", "Synth B")
CONTROLLERS = (0, 1, 2, 6, 7, 10, 11, 21, 64, 64, 66, 67, 69, 74, 91, 98, 99, 101, 121)
LEVELS = (0, 1, 64, 100, 127)
ROUTING_CHANGES: list[dict[str, Any]] = [
    *({"out_port": name} for name in SYNTH_NAMES),
    *({"thru_channel": channel} for channel in (None, 1, 7)),
    {"out_channel": 8},
    {"backing_channel": 4},
    {"thru": True},
    {"thru": False},
]
STEP_DURATIONS_S = (0.001, 0.001, 0.03, 0.03, 0.3)
ENDINGS = ("quit", "panic", "exception", "kill", "unplug input", "thru off")

_load_cached_model = cache(load_model)  # each restart would read the files again


class _PortDriver(EngineDriver):
    """Also passes the engine's output for the port to `send_message`."""

    def __init__(
        self,
        send_message: Callable[[tuple[int, ...]], None],
        mappings: tuple[MidiMapping, ...] = (),
        **settings: Any,
    ) -> None:
        self._send_message = send_message
        super().__init__(config={"follow": None, "mappings": mappings}, **settings)

    def _record_output(self, outputs: list[OutputMessage]) -> None:
        for output in outputs:
            if output.to_port:
                self._send_message(output.message)


class SimulatedDevices:
    """Connects engine and ports as the engine process does, on a virtual clock."""

    def __init__(self, binding: FakeRtMidi) -> None:
        self._binding = binding
        self._address_count = 0
        self.replug_synths()
        self.ports = PortManager(None)
        self.driver = _PortDriver(self._send_message, thru=True, out_port=SYNTH_NAMES[0])
        self.scan_ports()

    def scan_ports(self) -> None:
        self.ports.select_ports(self.driver.engine.device_settings)
        self.ports.scan_ports()

    def unplug_synth(self, name: str) -> None:
        self._binding.remove_device(name)

    def replug_synths(self) -> None:
        for name in SYNTH_NAMES:
            if all(name != listed_name for listed_name, _ in self._binding.devices["out"]):
                self._address_count += 1
                self._binding.add_device(name, "out", f"{20 + self._address_count}:0")

    def raise_exception(self) -> None:
        """Lose the engine and keep the ports."""
        self.ports.release_all_notes()
        self._restart_engine()

    def kill_process(self, is_unplugged: bool = False) -> None:
        """Lose all but the pending releases. They concern the selected output at the last scan."""
        self.replug_synths()
        self.scan_ports()
        if is_unplugged:
            for name in SYNTH_NAMES:
                self.unplug_synth(name)
            self.scan_ports()
        releases, self.ports = self.ports.pending_releases, PortManager(None)
        self.scan_ports()
        self.ports.release_orphaned_notes(releases)
        self._restart_engine()

    def end_performance(self, ending: str) -> None:
        """End in one of `ENDINGS`, with the keys and controls where they are."""
        execute = self.driver.execute_command
        if ending == "quit":
            self.driver.release_all_notes()
        elif ending == "panic":
            execute(commands.Panic())
        elif ending == "exception":
            self.raise_exception()
        elif ending == "kill":
            self.kill_process()
        elif ending == "unplug input":
            execute(commands.ReleaseInput())
        else:
            execute(commands.UpdateDeviceSettings({"thru": False}))
        self.driver.execute_command(commands.Stop())
        self.driver.run_for(0.001)

    def find_changed_state(self) -> set[tuple[str, int, str, int]]:
        """Reconnect the synths, and return what is left on in each."""
        self.replug_synths()
        self.scan_ports()
        synths: defaultdict[str, SynthModel] = defaultdict(SynthModel)  # with the virtual port
        for name, message in self._binding.sent_messages:
            synths[name].receive_message(message)
        return {(name, *key) for name in synths for key in synths[name].find_changed_state()}

    def _send_message(self, message: tuple[int, ...]) -> None:
        self.ports.send_message(message)

    def _restart_engine(self) -> None:
        engine, now_s = self.driver.engine, self.driver.now_s
        settings = asdict(engine.device_settings)
        self.driver = _PortDriver(self._send_message, self.driver.snapshot.mappings, **settings)
        self.driver.simulate_stall(now_s)
        self.driver.engine.restore_state(now_s, engine.get_resume_state(now_s))


@contextmanager
def open_devices() -> Iterator[SimulatedDevices]:
    binding = FakeRtMidi("alsa", ports.USES_SUPRIYA)
    with (
        patch.multiple(
            ports,
            load_binding=lambda: binding,
            open_monitor=lambda _: PortMonitor(),
            JACK_CALLBACK_WAIT_S=0,
        ),
        patch.multiple(port_manager, OUTPUT_DRAIN_S=0, RETRY_INTERVAL_S=0),
        patch.multiple(connection_log, RETRY_INTERVAL_S=0),
        patch.multiple(model_loader, load_model=_load_cached_model),
        patch.multiple(disconnection, MIN_ERROR_REOPEN_INTERVAL_S=0),
    ):
        yield SimulatedDevices(binding)


def _run_random_step(devices: SimulatedDevices, rng: Random) -> None:
    choose, driver = rng.choice, devices.driver
    channel, level = choose(CHANNELS), choose(LEVELS)
    routing_change = commands.UpdateDeviceSettings(choose(ROUTING_CHANGES))
    weighted_operations: list[tuple[int, Callable[[], object]]] = [
        (40, lambda: run_random_operation(driver, rng)),
        (20, lambda: driver.handle_midi((0xB0 | channel, choose(CONTROLLERS), level))),
        (6, lambda: driver.handle_midi((0xE0 | channel, choose(LEVELS), level))),
        (3, lambda: driver.handle_midi((0xD0 | channel, level))),
        (2, lambda: driver.handle_midi((0xA0 | channel, 60, level))),
        (5, lambda: driver.handle_midi((0x90 | channel, rng.randrange(36, 72), 90))),
        (7, lambda: driver.execute_command(routing_change)),
        (4, lambda: devices.unplug_synth(choose(SYNTH_NAMES))),
        (6, devices.replug_synths),
        (1, devices.raise_exception),
        (1, lambda: devices.kill_process(is_unplugged=rng.random() < 0.5)),
    ]
    weights, operations = zip(*weighted_operations, strict=True)
    (operation,) = rng.choices(operations, weights)
    operation()
    devices.driver.run_for(choose(STEP_DURATIONS_S))
    if rng.random() < 0.5:
        devices.scan_ports()


def find_changed_state_after_session(
    seed: int, step_count: int = 30
) -> set[tuple[str, int, str, int]]:
    """Run random steps and a random ending. Return each (synth, channel, name, number) left on."""
    rng = Random(seed)
    with open_devices() as devices:
        for _ in range(step_count):
            _run_random_step(devices, rng)
        devices.end_performance(rng.choice(ENDINGS))
        return devices.find_changed_state()
