"""The main process's session, stepped without its thread, against a fake engine process."""

import pytest
from msgspec.structs import replace

from livecomp.config.device_settings import DeviceSettings
from livecomp.engine.commands.types import SaveTake, SetTempo, TogglePlayback, UndoRating
from livecomp.engine.events import Notification
from livecomp.engine.progression import DEMO_CHART_TEXT, Progression
from livecomp.engine.snapshot import Snapshot
from livecomp.engine.transport import TransportState
from livecomp.errors import UserError
from livecomp.loading.model_loader import build_engine
from livecomp.midi.files import read_midi
from livecomp.midi.port_manager import PortStatus
from livecomp.midi_protocol import NOTE_OFF, NOTE_ON
from livecomp.runtime.error_log import open_error_log
from livecomp.runtime.ipc.engine_messages import (
    CaptureMessage,
    DeviceStatus,
    EngineCheckpoint,
    EngineCrash,
    Heartbeat,
    MidiDriverCall,
    PendingReleases,
    ShutdownComplete,
    ShutdownRequest,
    SnapshotUpdate,
    StartEngine,
    TuneMemoryUpdate,
)
from livecomp.runtime.ipc.messages import GeneratorCrash, ReloadModel, WorkerError
from livecomp.runtime.ipc.processes import ENGINE_MODULE
from livecomp.runtime.session import Session
from livecomp.runtime.session_options import SessionOptions
from livecomp.runtime.status import MAX_NOTIFICATIONS, StatusStore
from livecomp.storage.settings import get_settings_path, load_settings
from livecomp.theory.chart.parser import parse_chart
from livecomp.timing.tempo import Tempo
from tests.runtime.fakes import FakeLauncher, FakePortManager, filter_by_type

DEVICE_STATUS = DeviceStatus(PortStatus(("keys",), (), ("keys",), None, "no MIDI"), "muted", None)


class SessionDriver:
    """A session on a simulated clock. `engine` is its latest engine process."""

    def __init__(self, **option_fields):
        self.now_s = 100.0
        self.launcher = FakeLauncher()
        self.ports = FakePortManager(lambda: self.now_s)
        self.session = Session(
            SessionOptions(**option_fields),
            self.launcher(ENGINE_MODULE),
            self.launcher,
            get_time_s=lambda: self.now_s,
            open_ports=lambda api: self.ports,
        )
        self.first_request, *self.first_commands = self.engine.receive_messages()
        self.checkpoint = None

    @property
    def engine(self):
        return self.launcher.processes[-1]

    @property
    def last_notification(self):
        return self.session.status.notifications[-1][1]

    def deliver_messages(self, *messages):
        self.engine.send(*messages)
        self.session.run_iteration(timeout_s=1)

    def report_ready(self):
        config = self.first_request.config
        resume_state = build_engine(config).get_resume_state(0.0)
        self.checkpoint = EngineCheckpoint(resume_state, config.device_settings)
        self.deliver_messages(DEVICE_STATUS, self.checkpoint)

    def report_changes(self, device_settings, **resume_fields):
        resume_state = replace(self.checkpoint.resume_state, **resume_fields)
        self.checkpoint = EngineCheckpoint(resume_state, device_settings)
        self.deliver_messages(self.checkpoint)

    def kill_engine(self):
        self.engine.close()
        self.session.run_iteration(timeout_s=1)

    def shut_down(self):
        self.engine.close()
        self.session.request_shutdown()
        self.session.run()


@pytest.fixture
def start_session():
    drivers = []

    def start_driver(**option_fields):
        drivers.append(SessionDriver(**option_fields))
        return drivers[-1]

    yield start_driver
    for driver in drivers:
        driver.shut_down()


@pytest.fixture
def driver(start_session):
    driver = start_session()
    driver.report_ready()
    return driver


@pytest.mark.parametrize("has_returned", [False, True])
def test_only_a_blocked_driver_call_ends_start_up(start_session, has_returned):
    driver = start_session()
    driver.deliver_messages(MidiDriverCall(True), MidiDriverCall(not has_returned))
    driver.now_s += 20
    driver.session.run_iteration(timeout_s=0)
    assert driver.engine.is_stopped != has_returned
    assert ("driver did not respond" in (driver.session.error_message or "")) != has_returned


def test_options_override_stored_settings_and_name_required_ports(start_session):
    request = start_session(preset="jazz", device_overrides={"out_port": "synth"}).first_request
    assert request.config.preset_entry.name == "jazz"
    assert request.config.device_settings == DeviceSettings(out_port="synth")
    assert (request.required_ports, request.resume_state) == (("out_port",), None)


@pytest.mark.parametrize(
    ("is_headless", "clock", "expected"),
    [(True, "internal", [TogglePlayback()]), (True, "external", []), (False, "internal", [])],
)
def test_chart_autostarts_only_if_headless_on_internal_clock(
    start_session, is_headless, clock, expected
):
    driver = start_session(
        chart=parse_chart("C"), is_headless=is_headless, device_overrides={"clock": clock}
    )
    assert driver.first_commands == expected


def test_engine_messages_update_status(driver):
    changes = []
    driver.session.on_change = lambda: changes.append(driver.session.status)
    driver.deliver_messages(SnapshotUpdate(Snapshot(bpm=77.0)), Notification("text"))
    status = driver.session.status
    assert (status.is_ready, status.open_inputs) == (True, ("keys",))
    assert (status.synth_state, status.device_errors) == ("muted", ("no MIDI",))
    assert (status.snapshot.bpm, status.notifications) == (77, ((1, "text"),))
    assert changes[-1] == status


def test_status_store_keeps_only_latest_notifications():
    store = StatusStore(on_change=lambda: None)
    for _ in range(MAX_NOTIFICATIONS + 5):
        store.add_notification("text")
    ids = [notification_id for notification_id, _ in store.status.notifications]
    assert ids == list(range(6, MAX_NOTIFICATIONS + 6))


def test_rating_commands_bypass_engine(driver):
    driver.session.send(UndoRating())
    driver.session.send(SetTempo(90))
    driver.session.run_iteration(timeout_s=0)
    assert [type(each) for each in driver.engine.receive_messages()] == [SetTempo, ReloadModel]
    assert driver.last_notification == "Nothing to undo."


def test_changed_setting_and_preset_are_stored_but_flags_are_not(start_session):
    driver = start_session(device_overrides={"thru": True})
    driver.report_ready()
    driver.report_changes(DeviceSettings(thru=True, click=True), preset_name="jazz")
    stored = load_settings()
    assert (stored.device_settings, stored.preset_name) == (DeviceSettings(click=True), "jazz")


def test_headless_session_stores_no_settings(start_session):
    driver = start_session(is_headless=True)
    driver.report_ready()
    driver.report_changes(DeviceSettings(click=True), preset_name="jazz")
    driver.shut_down()
    assert not get_settings_path().exists()


def test_killed_engine_process_is_replaced_and_resumes_from_checkpoint(start_session):
    driver = start_session(device_overrides={"out_port": "syn"})
    driver.report_ready()
    settings = DeviceSettings(out_port="synth")
    driver.report_changes(settings, transposition=2, preset_name="jazz")
    resume_state = driver.checkpoint.resume_state
    releases = frozenset({(NOTE_OFF, 60, 0)})
    driver.deliver_messages(PendingReleases(releases))
    driver.kill_engine()
    assert len(driver.launcher.processes) == 2
    (request,) = driver.engine.receive_messages()
    assert (request.resume_state, request.config.device_settings) == (resume_state, settings)
    assert request.config.preset_entry.name == "jazz"
    assert (request.orphaned_releases, request.is_muted) == (releases, True)
    assert request.required_ports == ()
    assert "restarted" in driver.last_notification


def test_engine_that_dies_before_it_is_ready_gets_first_request_again(start_session):
    driver = start_session(device_overrides={"out_port": "synth"})
    driver.kill_engine()
    assert driver.engine.receive_messages() == [driver.first_request]


def test_engine_crash_is_logged_and_restarts_engine_in_same_process(driver, home):
    driver.deliver_messages(EngineCrash("traceback"))
    assert len(driver.launcher.processes) == 1
    assert len(filter_by_type(driver.engine.receive_messages(), StartEngine)) == 1
    assert (home / "last-fault.txt").read_text() == "traceback"


def test_generator_crash_is_logged_without_restart(driver):
    driver.deliver_messages(GeneratorCrash("traceback"))
    assert "last-fault.txt" in driver.last_notification
    assert driver.engine.receive_messages() == []


@pytest.mark.parametrize(("interval_s", "gives_up"), [(1, True), (10, False)])
def test_session_ends_on_fourth_failure_in_20_seconds(driver, interval_s, gives_up):
    for _ in range(4):
        assert not driver.session.is_shutting_down
        driver.now_s += interval_s
        driver.kill_engine()
    assert driver.session.is_shutting_down == gives_up
    assert ("keeps happening" in (driver.session.error_message or "")) == gives_up


def test_start_up_error_is_raised_from_wait_until_ready(start_session):
    driver = start_session()
    driver.deliver_messages(WorkerError("no such port"))
    driver.shut_down()
    with pytest.raises(UserError, match="no such port"):
        driver.session.wait_until_ready()


def test_exit_of_engine_after_signal_is_not_a_failure(driver):
    driver.deliver_messages(ShutdownComplete())
    driver.kill_engine()
    assert (driver.session.is_shutting_down, driver.session.error_message) == (True, None)
    assert len(driver.launcher.processes) == 1


def test_close_requests_shutdown_and_records_final_events(start_session, tmp_path):
    driver = start_session(record_path=tmp_path / "take.mid")
    driver.report_ready()
    driver.session.start_thread()
    driver.session.request_shutdown()
    assert driver.engine.wait_for_messages() == [ShutdownRequest()]
    driver.engine.send(CaptureMessage(0, "Lead", (NOTE_ON, 60, 90)), ShutdownComplete())
    driver.engine.close()
    driver.session.close()
    assert driver.session.status.is_finished
    assert read_midi(tmp_path / "take.mid").parts[0].notes[0].pitch == 60
    assert driver.session.last_notification_id_before_shutdown == 0
    assert "Saved the take" in driver.last_notification


def test_save_take_writes_file(driver, home):
    driver.deliver_messages(CaptureMessage(0, "Lead", (NOTE_ON, 60, 90)), SaveTake())
    driver.shut_down()
    assert len(list(home.glob("takes/take-*.mid"))) == 1


def test_output_is_silenced_when_the_engine_is_not_restarted(driver):
    releases = frozenset({(NOTE_OFF, 60, 0)})
    for _ in range(4):
        driver.deliver_messages(PendingReleases(releases))
        driver.kill_engine()
    driver.session.run()
    assert (driver.ports.orphaned_releases, driver.ports.is_closed) == (releases, True)


def test_frozen_engine_is_killed_and_resumes_from_its_last_heartbeat(driver):
    driver.deliver_messages(Heartbeat(song_clock := Tempo(90.0, 1920, 99.0)))
    frozen_engine = driver.engine
    for _ in range(60):
        driver.now_s += 0.1
        driver.session.run_iteration(timeout_s=0)
    assert frozen_engine.is_stopped and "stopped responding" in driver.last_notification
    assert driver.engine.receive_messages()[0].resume_state.song_clock == song_clock


def test_suspension_of_the_main_process_is_not_taken_for_a_frozen_engine(driver):
    driver.deliver_messages(Heartbeat(Tempo(90.0)))
    driver.now_s += 3600
    driver.session.run_iteration(timeout_s=0)
    assert len(driver.launcher.processes) == 1


def test_exit_message_names_the_error_the_log_and_the_virtual_port(driver, home):
    driver.deliver_messages(DeviceStatus(PortStatus(open_output="livecomp"), "off", None))
    with open_error_log() as log:
        log.write(b"Traceback\nOSError: bad socket\n")
    driver.engine.stop_gracefully = lambda timeout_s: 1
    driver.kill_engine()
    for expected in ("OSError: bad socket", str(home / "errors.log"), "virtual output"):
        assert expected in driver.last_notification


def test_unwritable_recording_is_an_error(start_session, tmp_path, home):
    (directory := tmp_path / "removed").mkdir()
    driver = start_session(record_path=directory / "take.mid")
    driver.report_ready()
    driver.deliver_messages(CaptureMessage(0, "Lead", (NOTE_ON, 60, 90)))
    directory.rmdir()
    driver.shut_down()
    (take_path,) = home.glob("takes/*.mid")
    assert str(take_path) in driver.session.error_message


@pytest.mark.parametrize(
    ("chart_text", "track", "take_count"),
    [(DEMO_CHART_TEXT, "Lead", 0), (DEMO_CHART_TEXT, "Keys", 1), ("C | G", "Lead", 1)],
)
def test_demonstration_is_kept_only_if_the_performer_played(
    driver, home, chart_text, track, take_count
):
    chords = driver.checkpoint.resume_state.chords._replace(progression=Progression((), chart_text))
    driver.report_changes(DeviceSettings(), chords=chords, transport_state=TransportState.PLAYING)
    driver.deliver_messages(CaptureMessage(0, track, (NOTE_ON, 60, 90)))
    driver.shut_down()
    assert len(list(home.glob("takes/unsaved/*.mid"))) == take_count


def test_restarted_engine_gets_the_remembered_bars_unless_it_fails_again_at_once(driver):
    driver.deliver_messages(
        TuneMemoryUpdate((b"discarded",), replaces_all=True),
        TuneMemoryUpdate((b"first",), replaces_all=True),
        TuneMemoryUpdate((b"second",), replaces_all=False),
    )
    for expected in ((b"first", b"second"), ()):
        driver.kill_engine()
        assert driver.engine.receive_messages()[0].tune_bars == expected
