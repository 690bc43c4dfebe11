"""The engine process's proxy of the generator process."""

import math
from collections.abc import Callable

from livecomp.engine.events import GenerationJobList, Notification
from livecomp.runtime.error_log import describe_child_restart
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.generator_messages import (
    EngineToGenerator,
    GenerationResult,
    GeneratorIdle,
    GeneratorToEngine,
    StartGenerator,
)
from livecomp.runtime.ipc.messages import GeneratorCrash, ReloadModel, WorkerError
from livecomp.runtime.ipc.processes import GENERATOR_MODULE, Process, ProcessLauncher
from livecomp.runtime.supervisor import ChildSupervisor, RestartPolicy

RESPONSE_TIMEOUT_S = 8.0  # a generator that is silent this long with unanswered jobs is replaced
START_TIMEOUT_S = 30.0  # the same while it loads: on a busy machine, a restart would only delay it
STARVATION_DELAY_S = 3.0  # without a response to unanswered jobs, after which the user is told
STARVATION_NOTICE_INTERVAL_S = 60.0
STARVATION_TEXT = (
    "The phrase generator gets too little CPU time, so simpler phrases are playing. "
    "Close other programs, or lower the preset's population."
)
RESTART_POLICY = RestartPolicy(max_backoff_s=30.0)


class GeneratorClient:
    """Sends jobs, receives phrases, and replaces a generator that exits or hangs. Never blocks.

    `report` takes the messages for the main process.
    """

    def __init__(
        self,
        process: Process,
        launch_process: ProcessLauncher,
        report: Callable[[Notification | GeneratorCrash], None],
    ) -> None:
        self.error_message: str | None = None  # of the last `WorkerError`
        self._supervisor: ChildSupervisor[EngineToGenerator, GeneratorToEngine] = ChildSupervisor(
            GENERATOR_MODULE, GeneratorToEngine, RESTART_POLICY, launch_process, process
        )
        self._report = report
        self._has_started = False
        self._has_responded = False  # since the launch of the current process
        self._start_message: StartGenerator | None = None
        self._job_list = GenerationJobList(())
        self._unanswered_job_ids: set[int] = set()
        self._last_response_s = math.inf
        self._next_starvation_notice_s = -math.inf

    @property
    def channel(self) -> MessageChannel[EngineToGenerator, GeneratorToEngine] | None:
        return self._supervisor.channel

    @property
    def is_starting(self) -> bool:
        return not self._has_started and self._supervisor.is_connected

    def start_generator(self, message: StartGenerator, now_s: float) -> None:
        self._start_message = message
        self._last_response_s = now_s
        self._job_list = GenerationJobList(())
        self._unanswered_job_ids = set()
        self._supervisor.send(message)

    def set_jobs(self, job_list: GenerationJobList, now_s: float) -> None:
        answered_job_ids = {job.job_id for job in self._job_list.jobs} - self._unanswered_job_ids
        if not self._unanswered_job_ids:
            self._last_response_s = now_s  # the timeout starts now
        self._job_list = job_list
        self._unanswered_job_ids = {job.job_id for job in job_list.jobs} - answered_job_ids
        self._supervisor.send(job_list)

    def reload_model(self, message: ReloadModel) -> None:
        self._supervisor.send(message)

    def receive_results(self, now_s: float) -> list[GenerationResult]:
        results = []
        for message in self._supervisor.receive_messages():
            self._last_response_s, self._has_responded = now_s, True
            match message:
                case GenerationResult(job_id):
                    self._unanswered_job_ids.discard(job_id)
                    results.append(message)
                case GeneratorIdle():
                    self._has_started = True
                    self._unanswered_job_ids.clear()
                case WorkerError(text):
                    self.error_message = text
                    self._report(Notification(text))
                case Notification() | GeneratorCrash():
                    self._report(message)
        return results

    def supervise_process(self, now_s: float) -> None:
        """Kill a failed generator, and give its replacement the current jobs."""
        supervisor = self._supervisor
        supervisor.flush()
        delay_s = now_s - self._last_response_s if self._unanswered_job_ids else 0.0
        is_overdue = delay_s > (RESPONSE_TIMEOUT_S if self._has_responded else START_TIMEOUT_S)
        if supervisor.has_exited or (supervisor.is_connected and is_overdue):
            supervisor.kill_child()
            supervisor.schedule_restart(now_s)
            self._report(Notification(describe_child_restart("phrase generator")))
        elif supervisor.is_connected and delay_s > STARVATION_DELAY_S:
            self._report_starvation(now_s)
        if self._start_message and supervisor.launch_if_due(now_s):
            self._has_responded = False
            job_list = self._job_list
            self.start_generator(self._start_message, now_s)
            self.set_jobs(job_list, now_s)

    def _report_starvation(self, now_s: float) -> None:
        if now_s >= self._next_starvation_notice_s:
            self._next_starvation_notice_s = now_s + STARVATION_NOTICE_INTERVAL_S
            self._report(Notification(STARVATION_TEXT))

    def close(self) -> None:
        self._supervisor.stop_child(timeout_s=0)
