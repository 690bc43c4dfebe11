"""Creates generation jobs, and publishes the job list when it changes."""

import math
from collections.abc import Iterable
from itertools import count

from livecomp.config.preset import PresetEntry
from livecomp.engine.events import GenerationJob, GenerationJobList
from livecomp.engine.state import EngineState
from livecomp.melody.request import PhraseRequest

MIN_KNOB_REVIEW_INTERVAL_S = 0.1  # limits how often a moving knob restarts generation


class JobPublisher:
    """Also times the reviews in which the melody part replaces outdated jobs."""

    def __init__(self, state: EngineState) -> None:
        self.next_review_s = math.inf
        self.min_pitch = 0  # for requests; sampled at each review
        self._state = state
        self._ids = count(1)
        self._last_review_s = -math.inf
        self._published_job_ids: list[int] = []

    def allocate_id(self) -> int:
        """Return a new ID. Jobs and phrases share one sequence."""
        return next(self._ids)

    def create_job(
        self, entry: PresetEntry, request: PhraseRequest, is_revision: bool = False
    ) -> GenerationJob:
        settings = entry.preset.evolution
        return GenerationJob(self.allocate_id(), entry.model_file, settings, request, is_revision)

    def schedule_review(self, now_s: float) -> None:
        """Make a review due now, unless one is already scheduled."""
        if self.next_review_s == math.inf:
            self.next_review_s = now_s

    def schedule_throttled_review(self) -> None:
        self.next_review_s = self._last_review_s + MIN_KNOB_REVIEW_INTERVAL_S

    def begin_review(self, now_s: float) -> None:
        self.next_review_s, self._last_review_s = math.inf, now_s
        self.min_pitch = self._state.input.min_melody_pitch

    def publish_jobs(self, optional_jobs: Iterable[GenerationJob | None]) -> None:
        """Emit the jobs that are not None, unless they equal the last published list."""
        jobs = tuple(job for job in optional_jobs if job)
        job_ids = [job.job_id for job in jobs]
        if job_ids != self._published_job_ids:
            self._published_job_ids = job_ids
            self._state.events.emit_event(GenerationJobList(jobs))
