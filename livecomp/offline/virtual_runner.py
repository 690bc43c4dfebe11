"""Runs the engine on a simulated clock, which jumps from one deadline to the next."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

from livecomp.engine.commands.base import Command
from livecomp.engine.events import (
    EngineConfig,
    EngineEvent,
    GenerationJob,
    GenerationJobList,
    OutputMessage,
)
from livecomp.loading.generator_cache import GeneratorCache
from livecomp.loading.model_loader import build_engine
from livecomp.melody.request import Phrase

TIME_TOLERANCE_S = 1e-7
WARM_UP_S = 1.0  # simulated before time 0, so that a generator with latency is ready by then


class PhraseSource(Protocol):
    """Anything that can answer a generation job, such as a `GeneratorCache`."""

    def generate_phrase(self, job: GenerationJob, generations: int) -> Phrase: ...


class _PendingJob(NamedTuple):
    due_s: float
    job: GenerationJob


class VirtualRunner:
    """Drives an engine deterministically, and collects its output and its events.

    Each job is answered once, `latency_s` after it is issued; never, if that is infinite.
    `generations` overrides the preset's count.
    """

    def __init__(
        self,
        config: EngineConfig,
        generations: int | None = None,
        latency_s: float = 0.0,
        phrase_source: PhraseSource | None = None,
    ) -> None:
        self.engine = build_engine(config)
        self.phrase_source = phrase_source or GeneratorCache(config.seed)
        self.latency_s = latency_s
        self.now_s = -WARM_UP_S if latency_s else 0.0
        self.sent_messages: list[tuple[float, OutputMessage]] = []  # with their times
        self.events: list[EngineEvent] = []  # all but the job lists
        self.on_iteration: Callable[[], None] | None = None
        self._generations = generations
        self._pending_jobs: dict[int, _PendingJob] = {}  # by job id
        self._max_job_id = 0
        self.run_until(0.0)

    def handle_midi(self, message: Sequence[int]) -> None:
        self.engine.handle_midi(self.now_s, message)

    def execute_command(self, command: Command) -> None:
        self.engine.execute_command(self.now_s, command)

    def run_for(self, seconds: float) -> None:
        self.run_until(self.now_s + seconds)

    def run_until(self, end_s: float) -> None:
        """Run everything that is due before `end_s`, so that input at `end_s` comes first."""
        while self.now_s < end_s - TIME_TOLERANCE_S:
            self._run_iteration()
            next_job_s = min((each.due_s for each in self._pending_jobs.values()), default=math.inf)
            self.now_s = max(self.now_s, min(self.engine.next_deadline_s, next_job_s, end_s))
        self.now_s = max(self.now_s, end_s)

    def release_all_notes(self) -> None:
        self._record_output(self.engine.release_all_notes(self.now_s))
        self._collect_events()

    def _run_iteration(self) -> None:
        if not self.latency_s:  # with look-ahead, no note is sent before its phrase is generated
            self._update_plan()
        self._record_output(self.engine.advance_time(self.now_s))
        self._update_plan()
        if self.on_iteration:
            self.on_iteration()

    def _record_output(self, outputs: list[OutputMessage]) -> None:
        self.sent_messages += ((self.now_s, output) for output in outputs)

    def _update_plan(self) -> None:
        self.engine.update_plan(self.now_s)
        self._collect_events()
        for job_id, (due_s, job) in list(self._pending_jobs.items()):
            if due_s <= self.now_s:
                del self._pending_jobs[job_id]
                self._run_job(job)

    def _collect_events(self) -> None:
        for event in self.engine.drain_events():
            if isinstance(event, GenerationJobList):
                self._set_jobs(event.jobs)
            else:
                self.events.append(event)

    def _set_jobs(self, jobs: Sequence[GenerationJob]) -> None:
        """Keep the listed jobs that are still pending, and add those that are new."""
        previous_jobs, self._pending_jobs = self._pending_jobs, {}
        for job in jobs:
            if job.job_id in previous_jobs:
                self._pending_jobs[job.job_id] = previous_jobs[job.job_id]
            elif job.job_id > self._max_job_id:
                self._pending_jobs[job.job_id] = _PendingJob(self.now_s + self.latency_s, job)
        self._max_job_id = max([self._max_job_id, *self._pending_jobs])

    def _run_job(self, job: GenerationJob) -> None:
        generations = job.generation_count
        if self._generations is not None:
            generations = job.scale_generations(self._generations)
        self.engine.accept_phrase(job.job_id, self.phrase_source.generate_phrase(job, generations))
