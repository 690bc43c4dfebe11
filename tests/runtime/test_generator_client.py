import pytest

from livecomp.config.preset import Preset, PresetEntry
from livecomp.engine.events import GenerationJobList, Notification
from livecomp.runtime.generator_client import RESPONSE_TIMEOUT_S, GeneratorClient
from livecomp.runtime.ipc.generator_messages import GenerationResult, GeneratorIdle, StartGenerator
from livecomp.runtime.ipc.messages import GeneratorCrash, WorkerError
from livecomp.runtime.ipc.processes import GENERATOR_MODULE
from livecomp.timing.meter import COMMON_TIME
from tests.runtime.fakes import PHRASE, FakeLauncher, build_job

START = StartGenerator(PresetEntry("test", 0, Preset(), "model"), COMMON_TIME, seed=1)
JOBS = GenerationJobList((build_job(1),))


@pytest.fixture
def launcher():
    return FakeLauncher()


@pytest.fixture
def reports():
    return []


@pytest.fixture
def client(launcher, reports):
    client = GeneratorClient(launcher(GENERATOR_MODULE), launcher, reports.append)
    client.start_generator(START, now_s=0)
    return client


def test_generator_is_starting_until_first_idle_message(client, launcher):
    assert client.is_starting
    launcher.processes[0].send(GeneratorIdle())
    client.receive_results(now_s=1)
    assert not client.is_starting


def test_exited_generator_is_replaced_and_gets_current_jobs(client, launcher, reports):
    client.set_jobs(JOBS, now_s=0)
    launcher.processes[0].close()
    client.receive_results(now_s=1)
    client.supervise_process(now_s=1)
    assert launcher.processes[1].receive_messages() == [START, JOBS]
    assert ["restarted" in report.text for report in reports] == [True]


def report_started(client, launcher):
    launcher.processes[0].send(GeneratorIdle())
    client.receive_results(now_s=0)


def test_slowly_loading_generator_is_reported_once_and_not_killed(client, launcher, reports):
    client.set_jobs(JOBS, now_s=0)
    client.supervise_process(now_s=1)
    assert not reports
    for now_s in range(2, 20):
        client.supervise_process(now_s)
    assert ["too little CPU" in report.text for report in reports] == [True]
    assert not launcher.processes[0].is_stopped


def test_generator_is_killed_if_job_stays_unanswered(client, launcher):
    report_started(client, launcher)
    client.set_jobs(JOBS, now_s=100)
    client.supervise_process(now_s=100 + RESPONSE_TIMEOUT_S - 1)
    assert not launcher.processes[0].is_stopped
    client.supervise_process(now_s=100 + RESPONSE_TIMEOUT_S + 1)
    assert [process.is_stopped for process in launcher.processes] == [True, False]


def test_new_jobs_do_not_extend_timeout_of_unanswered_job(client, launcher):
    report_started(client, launcher)
    client.set_jobs(JOBS, now_s=0)
    client.set_jobs(GenerationJobList((build_job(2),)), now_s=RESPONSE_TIMEOUT_S - 1)
    client.supervise_process(now_s=RESPONSE_TIMEOUT_S + 1)
    assert launcher.processes[0].is_stopped


def test_answered_job_has_no_timeout_even_if_listed_again(client, launcher):
    client.set_jobs(JOBS, now_s=0)
    launcher.processes[0].send(GenerationResult(1, PHRASE))
    assert client.receive_results(now_s=1) == [GenerationResult(1, PHRASE)]
    client.set_jobs(JOBS, now_s=2)
    client.supervise_process(now_s=1000)
    assert not launcher.processes[0].is_stopped


def test_errors_are_reported_to_main_process(client, launcher, reports):
    launcher.processes[0].send(WorkerError("bad model"), GeneratorCrash("traceback"))
    client.receive_results(now_s=1)
    assert reports == [Notification("bad model"), GeneratorCrash("traceback")]
    assert client.error_message == "bad model"
