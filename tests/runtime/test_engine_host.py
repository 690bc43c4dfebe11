"""The engine process with a real engine, but a simulated clock, ports and neighbors.

Each test body is a generator. It yields the number of seconds for which the process should run.
"""

from pathlib import Path

import pytest
from msgspec.structs import replace

from livecomp.config.device_settings import DeviceSettings
from livecomp.config.preset import Preset, PresetEntry
from livecomp.engine.commands.types import (
    SavePreset,
    SetTempo,
    ToggleMute,
    TogglePlayback,
    TransposeUp,
    UpdateDeviceSettings,
)
from livecomp.engine.engine import Engine
from livecomp.engine.events import EngineConfig, GenerationJobList, Notification
from livecomp.midi.port_manager import ScanResult
from livecomp.midi_protocol import MESSAGE_TYPE_MASK, NOTE_OFF, NOTE_ON
from livecomp.runtime.engine_host import CHILD_START_TIMEOUT_S, EngineHost
from livecomp.runtime.ipc.channel import MessageChannel, wait_for_channels
from livecomp.runtime.ipc.engine_messages import (
    MAIN_TO_ENGINE_TYPES,
    CaptureMessage,
    DeviceStatus,
    EngineCheckpoint,
    EngineCrash,
    EngineToMain,
    PendingReleases,
    RecordingPaths,
    ShutdownComplete,
    ShutdownRequest,
    SnapshotUpdate,
    StartEngine,
    StorePreset,
)
from livecomp.runtime.ipc.generator_messages import GenerationResult, GeneratorIdle
from livecomp.runtime.ipc.messages import ReloadModel, WorkerError
from livecomp.runtime.ipc.processes import GENERATOR_MODULE
from livecomp.runtime.system_services import SystemServices
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.pitch import Note
from livecomp.timing.ticks import TICKS_PER_QUARTER
from tests.runtime.fakes import PHRASE, FakeEndpoint, FakeLauncher, FakePortManager, filter_by_type

ENTRY = PresetEntry("test", 0, Preset(tempo=120), "model")
BASS_REQUEST = StartEngine(EngineConfig(ENTRY, (ENTRY,), mode="bass"))
CHART_REQUEST = StartEngine(EngineConfig(ENTRY, (ENTRY,), chart=parse_chart("C | F")))
GENERATOR_IDLE = GeneratorIdle()
BASS_NOTE_ON = [NOTE_ON, 48, 90]


class HostDriver:
    """Runs an `EngineHost`, and resumes a script whenever enough simulated time has passed."""

    def __init__(self):
        self.now_s = 100.0
        self.launcher = FakeLauncher()
        self.main = FakeEndpoint(EngineToMain)
        self.generator = self.launcher(GENERATOR_MODULE)
        self.ports = FakePortManager(lambda: self.now_s)
        self.port_open_count = self.wake_count = 0
        self._received = []
        self._script = None
        self._resume_s = 0.0
        system = SystemServices(
            get_time_s=lambda: self.now_s,
            sleep=self._advance_time,
            wait_for_channels=self._wait_for_channels,
            open_ports=self._open_ports,
            launch_process=self.launcher,
            freeze_heap=lambda: None,
            raise_priority=lambda: None,
            drop_realtime_priority=lambda: None,
            reset_watchdog=lambda cpu_limit_s: None,
        )
        channel = MessageChannel(self.main.connection, MAIN_TO_ENGINE_TYPES)
        self.host = EngineHost(channel, self.generator, system)

    def run_script(self, request, script, generator_reply=GENERATOR_IDLE):
        """Run until the script ends or the host exits. The script starts once the engine has."""
        self.main.send(request)
        if generator_reply:
            self.generator.send(generator_reply)
        self._script, self._resume_s = script, self.now_s + 0.05
        self.host.run()
        self.host.close()

    def get_received(self, message_type):
        """Return every message of `message_type` that the main process has been sent so far."""
        self._received += self.main.receive_messages()
        return filter_by_type(self._received, message_type)

    def _open_ports(self, api):
        self.port_open_count += 1
        return self.ports

    def _wait_for_channels(self, channels, timeout_s):
        self._advance_time(timeout_s)
        return wait_for_channels(channels, 0)

    def _advance_time(self, duration_s):
        self.now_s += duration_s
        self.wake_count += 1
        if self.now_s >= self._resume_s:
            try:
                self._resume_s = self.now_s + next(self._script)
            except StopIteration:
                self.host.request_shutdown()
            except Exception as error:  # the host would catch it, but not pytest's BaseException
                pytest.fail(f"the script raised {error!r}")


@pytest.fixture
def driver():
    return HostDriver()


def send_and_wait(driver, *messages):
    driver.main.send(*messages)
    yield 0.05


def test_first_report_has_snapshot_device_status_and_checkpoint(driver):
    driver.run_script(BASS_REQUEST, iter(()))
    assert driver.get_received(SnapshotUpdate)[0].snapshot.mode == "bass"
    assert driver.get_received(DeviceStatus) == [
        DeviceStatus(driver.ports.port_status, "off", None)
    ]
    assert driver.get_received(EngineCheckpoint)[0].resume_state.preset_name == "test"


def test_engine_starts_without_unresponsive_generator_after_timeout(driver):
    def run_steps():
        yield CHILD_START_TIMEOUT_S - 0.5
        assert not driver.get_received(DeviceStatus)
        yield 0.6
        assert driver.get_received(DeviceStatus)

    driver.run_script(BASS_REQUEST, run_steps(), generator_reply=None)


def test_unusable_first_model_is_reported_as_error(driver):
    driver.run_script(BASS_REQUEST, iter([1]), generator_reply=WorkerError("bad model"))
    assert driver.get_received(WorkerError) == [WorkerError("bad model")]
    assert not driver.get_received(DeviceStatus)


def test_generated_phrase_is_played_on_time(driver):
    def run_steps():
        for job in filter_by_type(driver.generator.receive_messages(), GenerationJobList)[-1].jobs:
            window = job.request.window
            starts = range(0, window.length_ticks, TICKS_PER_QUARTER)
            notes = tuple(Note(start, 240, 72) for start in starts)
            phrase = replace(PHRASE, phrase_id=job.request.phrase_id, window=window, notes=notes)
            driver.generator.send(GenerationResult(job.job_id, phrase))
        yield 0.05
        driver.main.send(TogglePlayback())
        yield 1.9

    driver.run_script(CHART_REQUEST, run_steps())
    onsets = [
        (sent_s, message[1])
        for sent_s, message in driver.ports.sent_messages
        if message[0] & MESSAGE_TYPE_MASK == NOTE_ON
    ]
    first_s = onsets[0][0]
    assert onsets == [(pytest.approx(first_s + beat / 2, abs=0.00005), 72) for beat in range(4)]


def test_sounding_notes_are_reported_and_released_on_shutdown_request(driver):
    def run_steps():
        driver.ports.input_messages.append(BASS_NOTE_ON)
        yield 0.05
        assert len(driver.get_received(PendingReleases)[-1].messages) == 3
        driver.main.send(ShutdownRequest())
        yield 0.05
        raise AssertionError("the host is still running")

    driver.run_script(BASS_REQUEST, run_steps())
    assert not driver.ports.pending_releases
    assert driver.ports.is_closed and driver.generator.is_stopped
    assert driver.get_received(CaptureMessage) and driver.get_received(ShutdownComplete)
    assert driver.host.orphaned_recording is None


def test_death_of_main_process_releases_notes_and_orphans_recording(driver):
    def run_steps():
        driver.ports.input_messages.append(BASS_NOTE_ON)
        yield 0.05
        driver.main.close()
        yield 0.05

    paths = RecordingPaths(Path("run.journal"), Path("take.mid"))
    driver.run_script(replace(BASS_REQUEST, recording_paths=paths), run_steps())
    assert driver.ports.sent_messages and not driver.ports.pending_releases
    assert driver.host.orphaned_recording == paths


def test_exception_releases_notes_and_next_engine_resumes_on_same_ports(driver, monkeypatch):
    def crash_and_queue_restart(engine, now_s):
        monkeypatch.undo()
        resume_state = driver.get_received(EngineCheckpoint)[-1].resume_state
        orphans = frozenset({(NOTE_OFF, 1, 0)})
        driver.main.send(
            replace(BASS_REQUEST, resume_state=resume_state, orphaned_releases=orphans)
        )
        raise ZeroDivisionError

    def run_steps():
        driver.main.send(SetTempo(77), TransposeUp())
        driver.ports.input_messages.append(BASS_NOTE_ON)
        yield 0.3
        assert driver.ports.pending_releases
        monkeypatch.setattr(Engine, "update_plan", crash_and_queue_restart)
        driver.ports.input_messages.append(BASS_NOTE_ON)
        yield 0.3
        assert not driver.ports.pending_releases

    driver.run_script(BASS_REQUEST, run_steps())
    (crash,) = driver.get_received(EngineCrash)
    assert "ZeroDivisionError" in crash.traceback
    snapshot = driver.get_received(SnapshotUpdate)[-1].snapshot
    assert (snapshot.bpm, snapshot.transposition) == (77, 1)
    assert (driver.port_open_count, driver.ports.orphaned_releases) == (1, {(NOTE_OFF, 1, 0)})


def test_changed_device_settings_reach_ports_and_checkpoint(driver):
    def run_steps():
        driver.main.send(UpdateDeviceSettings({"out_port": "synth"}))
        yield 0.02
        expected = DeviceSettings(out_port="synth")
        assert driver.ports.selected_settings == expected
        assert driver.get_received(EngineCheckpoint)[-1].device_settings == expected

    driver.run_script(BASS_REQUEST, run_steps())


def test_loopback_port_is_rejected_as_both_input_and_output(driver):
    def run_steps():
        name = "IAC Driver Bus 1"
        driver.main.send(UpdateDeviceSettings({"in_port": name, "out_port": name}))
        yield 0.2
        assert name in driver.get_received(Notification)[-1].text
        assert driver.ports.selected_settings == DeviceSettings()

    driver.run_script(BASS_REQUEST, run_steps())


def test_unplugged_input_releases_its_notes(driver):
    def run_steps():
        driver.ports.input_messages.append(BASS_NOTE_ON)
        yield 0.05
        driver.ports.next_scan_result = ScanResult(("unplugged",), input_was_closed=True)
        yield 0.5
        assert not driver.ports.pending_releases
        assert Notification("unplugged") in driver.get_received(Notification)

    driver.run_script(BASS_REQUEST, run_steps())


def test_save_preset_sends_current_settings(driver):
    driver.run_script(BASS_REQUEST, send_and_wait(driver, SetTempo(77), SavePreset("mine")))
    (request,) = driver.get_received(StorePreset)
    assert (request.name, request.preset.tempo, request.preset.mode) == ("mine", 77, "bass")


def test_reload_is_relayed_to_generator(driver):
    driver.run_script(BASS_REQUEST, send_and_wait(driver, ReloadModel("model", "ratings")))
    assert ReloadModel("model", "ratings") in driver.generator.receive_messages()


def test_mute_without_synth_explains_how_to_enable_it(driver):
    driver.run_script(BASS_REQUEST, send_and_wait(driver, ToggleMute()))
    assert "--sound on" in driver.get_received(Notification)[-1].text


def test_unchanged_snapshot_is_not_sent_again(driver):
    def run_steps():
        snapshot_count = len(driver.get_received(SnapshotUpdate))
        yield 1.0
        assert len(driver.get_received(SnapshotUpdate)) == snapshot_count

    driver.run_script(BASS_REQUEST, run_steps())


@pytest.mark.parametrize(("commands", "max_wakes_per_s"), [((), 100), ((TogglePlayback(),), 330)])
def test_loop_wakes_rarely_in_melody_mode(driver, commands, max_wakes_per_s):
    def run_steps():
        yield from send_and_wait(driver, *commands)
        wake_count = driver.wake_count
        yield 1.0
        assert driver.wake_count - wake_count < max_wakes_per_s

    driver.run_script(CHART_REQUEST, run_steps())


def test_bass_note_is_answered_within_half_a_millisecond(driver):
    def run_steps():
        for pitch in (48, 43, 45):
            driver.ports.input_messages.append([NOTE_ON, pitch, 90])
            driver.ports.sent_messages.clear()
            yield 0.0005
            assert driver.ports.sent_messages
            driver.ports.input_messages.append([NOTE_OFF, pitch, 0])
            yield 0.5

    driver.run_script(BASS_REQUEST, run_steps())


def test_snapshot_follows_each_sixteenth_note_while_playing(driver):
    def run_steps():
        driver.main.send(TogglePlayback())
        for _ in range(20):
            yield 0.1
            driver.get_received(SnapshotUpdate)

    driver.run_script(CHART_REQUEST, run_steps())
    ticks = [update.snapshot.tick for update in driver.get_received(SnapshotUpdate)]
    step_starts = {tick // 120 for tick in ticks if tick % 120 < 10}
    assert step_starts == set(range(17))
