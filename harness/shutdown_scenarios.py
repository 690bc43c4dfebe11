"""Each way to stop or terminate the app, applied while notes sound and controls are held."""

import contextlib
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from harness.app_process import CTRL_C, DEFAULT_SCREEN_SIZE, ESCAPE, AppProcess
from harness.fault_injection import FAULT_TRIGGER, inject_engine_fault
from harness.jack import MidiRecorder, MidiSender
from harness.synth_model import SynthModel
from harness.waiting import wait_until

_SILENCE_TIMEOUT_S = 10
# Modulation, sostenuto, soft pedal and Hold 2; pitch bend; channel pressure.
_HELD_CONTROLS = (*([0xB0, number, 127] for number in (1, 66, 67, 69)), [0xE0, 0, 127], [0xD0, 90])


class ShutdownScenario(NamedTuple):
    """An action that must release every sounding note."""

    action: Callable[[AppProcess, MidiSender], object]
    uses_screen: bool = False
    exits_app: bool = True
    injects_fault: bool = False
    ends_thru: bool = True  # it also releases the performer's forwarded keys and controls


class ShutdownResult(NamedTuple):
    """What remained after a scenario. Both fields should be empty."""

    stuck_notes: set[tuple[int, str, int]]  # notes and controls, as `SynthModel` names them
    leaked_processes: list[str]  # command lines


def _terminate_all_processes(app: AppProcess, _: MidiSender) -> None:
    for process in app.list_processes():
        process.terminate()


SHUTDOWN_SCENARIOS = {
    "stop": ShutdownScenario(
        lambda app, _: app.send_keys(" "), uses_screen=True, exits_app=False, ends_thru=False
    ),
    "panic": ShutdownScenario(
        lambda app, _: app.send_keys(ESCAPE), uses_screen=True, exits_app=False
    ),
    "quit": ShutdownScenario(lambda app, _: app.send_keys(CTRL_C), uses_screen=True),
    "closed terminal": ShutdownScenario(lambda app, _: app.close_terminal(), uses_screen=True),
    "SIGTERM": ShutdownScenario(lambda app, _: app.process.terminate(), uses_screen=True),
    "SIGINT": ShutdownScenario(lambda app, _: app.send_keys(CTRL_C)),
    "SIGHUP to the group": ShutdownScenario(
        lambda app, _: os.killpg(app.process.pid, signal.SIGHUP)
    ),
    "SIGTERM to every process": ShutdownScenario(_terminate_all_processes),
    "SIGKILL to the group": ShutdownScenario(
        lambda app, _: os.killpg(app.process.pid, signal.SIGKILL)
    ),
    "exception": ShutdownScenario(
        lambda _, keyboard: keyboard.send_message(FAULT_TRIGGER),
        exits_app=False,
        injects_fault=True,
    ),
}


def _find_changed_state(synth: MidiRecorder) -> set[tuple[int, str, int]]:
    model = SynthModel()
    for received in synth.messages:
        model.receive_message(received.message)
    return model.find_changed_state()


def run_shutdown_scenario(
    scenario: ShutdownScenario, keyboard: MidiSender, synth: MidiRecorder, take_path: Path
) -> ShutdownResult:
    """Hold a bass note, apply `scenario`, and record the performance to `take_path`.

    Bass mode sustains its voices while the key is down, so only the scenario can release them.
    """
    flags = ("--mode", "bass", "--in", keyboard.name, "--out", synth.name, "--sound", "on")
    thru_flag = "--thru" if scenario.ends_thru else "--no-thru"
    screen_size = DEFAULT_SCREEN_SIZE if scenario.uses_screen else None
    with (
        inject_engine_fault() if scenario.injects_fault else contextlib.nullcontext(),
        AppProcess(*flags, thru_flag, "--record", str(take_path), screen_size=screen_size) as app,
    ):
        app.wait_for_text("BPM")
        keyboard.hold_keys([48])
        synth.wait_for_sounding_count(3 + scenario.ends_thru)
        for message in _HELD_CONTROLS:
            keyboard.send_message(message)
        expected_count = 3 + scenario.ends_thru * (1 + len(_HELD_CONTROLS))
        wait_until(lambda: len(_find_changed_state(synth)) == expected_count, "the controls")
        time.sleep(1)  # SIGKILL may lose the last second of a take
        app.list_processes()  # records the children before they can be orphaned
        scenario.action(app, keyboard)
        with contextlib.suppress(TimeoutError):
            wait_until(lambda: not _find_changed_state(synth), "silence", _SILENCE_TIMEOUT_S)
        stuck_notes = _find_changed_state(synth)
        if not scenario.exits_app:
            assert app.process.poll() is None
            app.process.terminate()
        with contextlib.suppress(TimeoutError):
            app.wait_for_exit()
        keyboard.hold_keys([])
        leaked_processes = [" ".join(process.cmdline()) for process in app.list_processes()]
        return ShutdownResult(stuck_notes, leaked_processes)
