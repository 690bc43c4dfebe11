"""Chooses which generation job to evolve next, and by how many generations.

A job first gets a quick result, and then the rest of its generations, as many as in an offline
render. A process that is short of CPU time runs proportionally fewer.
"""

import math
import traceback
from collections.abc import Callable, Iterable
from enum import IntEnum

from livecomp.engine.events import GenerationJob, Notification
from livecomp.errors import UserError
from livecomp.loading.generator_cache import GeneratorCache
from livecomp.melody.request import ChordWindow, PhraseRequest
from livecomp.runtime.ipc.generator_messages import (
    GenerationResult,
    GeneratorToEngine,
    StartGenerator,
)
from livecomp.runtime.ipc.messages import GeneratorCrash, ReloadModel, WorkerError
from livecomp.storage.ratings import RatingLog
from livecomp.theory.chord import ChordSpan, build_diatonic_chord
from livecomp.theory.key import C_MAJOR
from livecomp.theory.scale import analyze_spans

FIRST_STEP_GENERATIONS = 3
MAX_EVALUATIONS_PER_STEP = 1000  # shortens the steps of a large population, to stay responsive
MIN_UNTHROTTLED_CPU_FRACTION = 0.6
WARM_UP_JOB_ID = -1


class JobStage(IntEnum):
    """The progress of a job. The lowest stage has the highest priority."""

    UNANSWERED = 0
    ANSWERED = 1
    FINISHED = 2


def build_warm_up_job(message: StartGenerator) -> GenerationJob:
    """Return a job that loads the model and runs the code once, before any chord needs them."""
    span = ChordSpan(0, message.meter.bar_ticks, build_diatonic_chord(C_MAJOR, 1))
    window = ChordWindow(message.meter, 1, tuple(analyze_spans([span], C_MAJOR)))
    entry = message.preset_entry
    return GenerationJob(
        WARM_UP_JOB_ID, entry.model_file, entry.preset.evolution, PhraseRequest(0, window)
    )


class GenerationScheduler:
    """Tracks the progress of the current jobs and evolves them step by step. It reads no clock."""

    def __init__(
        self, seed: int, build_cache: Callable[[int], GeneratorCache] = GeneratorCache
    ) -> None:
        self._seed = seed
        self._build_cache = build_cache
        self._cache = build_cache(seed)
        self._jobs: tuple[GenerationJob, ...] = ()
        self._generations_by_job_id: dict[int, int] = {}  # of the jobs that have had a step
        self._models_with_ratings_loaded: set[str] = set()
        self._unusable_models: set[str] = set()
        self._generation_scale = 1.0

    @property
    def is_idle(self) -> bool:
        return not self._get_unfinished_jobs()

    def set_cpu_fraction(self, cpu_fraction: float) -> None:
        """Adapt the generation counts to the fraction of a core that the process gets."""
        is_throttled = cpu_fraction < MIN_UNTHROTTLED_CPU_FRACTION
        self._generation_scale = cpu_fraction if is_throttled else 1.0

    def set_jobs(self, jobs: Iterable[GenerationJob]) -> None:
        """Replace all jobs. One that was in the previous list keeps its progress."""
        self._jobs = tuple(jobs)
        job_ids = {job.job_id for job in self._jobs}
        for job_id in self._generations_by_job_id.keys() - job_ids:
            del self._generations_by_job_id[job_id]

    def reload_model(self, message: ReloadModel) -> None:
        """Read the model's ratings, and its file if that changed, again; restart its jobs."""
        self._models_with_ratings_loaded.discard(message.model_file)
        self._unusable_models.discard(message.model_file)
        if message.changed == "model":
            self._cache.evict_model(message.model_file)
        for job in self._jobs:
            if job.model_file == message.model_file:
                self._generations_by_job_id.pop(job.job_id, None)

    def run_step(self) -> list[GeneratorToEngine]:
        """Evolve the first job of the lowest stage, and return the messages for the engine.

        The scheduler must not be idle.
        """
        job = min(self._get_unfinished_jobs(), key=self._get_stage)
        completed_count = self._generations_by_job_id.get(job.job_id, 0)
        step_count = self._choose_generation_count(job, completed_count)
        self._generations_by_job_id[job.job_id] = completed_count + step_count
        try:
            messages = self._load_ratings(job.model_file)
            phrase = self._cache.generate_phrase(job, step_count)
        except UserError as error:
            self._unusable_models.add(job.model_file)
            return [WorkerError(str(error))]
        except Exception:
            # Drop the job, and all populations too, since the exception may have corrupted one.
            self._jobs = tuple(other for other in self._jobs if other is not job)
            self._cache = self._build_cache(self._seed)
            self._models_with_ratings_loaded.clear()
            return [GeneratorCrash(traceback.format_exc())]
        if job.job_id != WARM_UP_JOB_ID:
            messages.append(GenerationResult(job.job_id, phrase))
        return messages

    def _choose_generation_count(self, job: GenerationJob, completed_count: int) -> int:
        step_count = min(
            self._scale_count(job.generation_count) - completed_count,
            max(1, MAX_EVALUATIONS_PER_STEP // job.evolution.population_size),
        )
        if self._get_stage(job) == JobStage.UNANSWERED:
            return min(step_count, self._scale_count(FIRST_STEP_GENERATIONS))
        return step_count

    def _scale_count(self, generation_count: int) -> int:
        return math.ceil(generation_count * self._generation_scale)

    def _load_ratings(self, model_file: str) -> list[GeneratorToEngine]:
        if model_file in self._models_with_ratings_loaded:
            return []
        log = RatingLog(model_file)
        self._cache.set_ratings(model_file, log.ratings)
        self._models_with_ratings_loaded.add(model_file)
        return [Notification(log.error)] if log.error else []

    def _get_stage(self, job: GenerationJob) -> JobStage:
        completed_count = self._generations_by_job_id.get(job.job_id)
        if completed_count is None:
            return JobStage.UNANSWERED
        is_complete = job.job_id == WARM_UP_JOB_ID or completed_count >= self._scale_count(
            job.generation_count
        )
        return JobStage.FINISHED if is_complete else JobStage.ANSWERED

    def _get_unfinished_jobs(self) -> list[GenerationJob]:
        return [
            job
            for job in self._jobs
            if job.model_file not in self._unusable_models
            and self._get_stage(job) != JobStage.FINISHED
        ]
