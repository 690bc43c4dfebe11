import pytest

from livecomp.errors import UserError
from livecomp.runtime.cpu_meter import CpuShareMeter
from livecomp.runtime.generation_scheduler import (
    WARM_UP_JOB_ID,
    GenerationScheduler,
)
from livecomp.runtime.ipc.generator_messages import GenerationResult
from livecomp.runtime.ipc.messages import GeneratorCrash, ReloadModel, WorkerError
from tests.runtime.fakes import PHRASE, build_job


class FakeGeneratorCache:
    """Records its calls. A model in `errors` raises that error."""

    def __init__(self):
        self.steps = []  # (job id, generations)
        self.rating_loads = []
        self.evicted_models = []
        self.errors = {}

    def generate_phrase(self, job, generations):
        if job.model_file in self.errors:
            raise self.errors[job.model_file]
        self.steps.append((job.job_id, generations))
        return PHRASE

    def set_ratings(self, model_file, ratings):
        self.rating_loads.append(model_file)

    def evict_model(self, model_file):
        self.evicted_models.append(model_file)


@pytest.fixture
def cache():
    return FakeGeneratorCache()


@pytest.fixture
def scheduler(cache):
    return GenerationScheduler(seed=0, build_cache=lambda seed: cache)


def run_until_idle(scheduler):
    messages = []
    while not scheduler.is_idle:
        messages += scheduler.run_step()
    return messages


def test_every_job_gets_first_result_before_any_is_refined(scheduler, cache):
    scheduler.set_jobs([build_job(1, generations=15), build_job(2, generations=15)])
    run_until_idle(scheduler)
    assert cache.steps == [(1, 3), (2, 3), (1, 12), (2, 12)]


def test_job_gets_exactly_its_number_of_generations(scheduler, cache):
    scheduler.set_jobs([build_job(1, generations=50)])
    assert set(run_until_idle(scheduler)) == {GenerationResult(1, PHRASE)}
    assert sum(generations for _, generations in cache.steps) == 50


def test_job_with_zero_generations_is_answered_once(scheduler, cache):
    scheduler.set_jobs([build_job(1, generations=0)])
    run_until_idle(scheduler)
    assert cache.steps == [(1, 0)]


def test_large_population_takes_shorter_steps(scheduler, cache):
    scheduler.set_jobs([build_job(1, population_size=500, generations=16)])
    run_until_idle(scheduler)
    assert {generations for _, generations in cache.steps} == {2}


def test_job_keeps_its_progress_in_new_list(scheduler, cache):
    scheduler.set_jobs([build_job(1)])
    scheduler.run_step()
    scheduler.set_jobs([build_job(1), build_job(2)])
    scheduler.run_step()
    assert cache.steps == [(1, 3), (2, 3)]


def test_warm_up_job_runs_one_step_without_result(scheduler, cache):
    scheduler.set_jobs([build_job(WARM_UP_JOB_ID)])
    assert (run_until_idle(scheduler), len(cache.steps)) == ([], 1)


@pytest.mark.parametrize(("changed", "evicted_models"), [("ratings", []), ("model", ["model"])])
def test_reload_restarts_jobs_and_reads_ratings_again(scheduler, cache, changed, evicted_models):
    scheduler.set_jobs([build_job(1)])
    run_until_idle(scheduler)
    scheduler.reload_model(ReloadModel("model", changed))
    assert not scheduler.is_idle
    run_until_idle(scheduler)
    assert (cache.rating_loads, cache.evicted_models) == (["model", "model"], evicted_models)


def test_unusable_model_is_reported_once_and_retried_after_reload(scheduler, cache):
    cache.errors["model"] = UserError("damaged")
    scheduler.set_jobs([build_job(1), build_job(2)])
    assert run_until_idle(scheduler) == [WorkerError("damaged")]
    cache.errors.clear()
    scheduler.reload_model(ReloadModel("model", "model"))
    assert scheduler.run_step() == [GenerationResult(1, PHRASE)]


def test_exception_drops_only_its_job(scheduler, cache):
    cache.errors["faulty"] = ZeroDivisionError()
    scheduler.set_jobs([build_job(1, "faulty"), build_job(2, generations=0)])
    crash, result = run_until_idle(scheduler)
    assert isinstance(crash, GeneratorCrash) and "ZeroDivisionError" in crash.traceback
    assert result == GenerationResult(2, PHRASE)


def test_process_that_is_short_of_cpu_runs_fewer_generations(scheduler, cache):
    cpu_meter = CpuShareMeter()
    for _ in range(20):
        cpu_meter.add_interval(cpu_s=0.05, wall_s=0.2)
    scheduler.set_cpu_fraction(cpu_meter.fraction)
    scheduler.set_jobs([build_job(1, generations=15), build_job(2, generations=15)])
    run_until_idle(scheduler)
    assert cache.steps == [(1, 1), (2, 1), (1, 3), (2, 3)]


def test_revision_gets_its_smaller_number_of_generations(scheduler, cache):
    job = build_job(1, generations=40)._replace(is_revision=True)
    scheduler.set_jobs([job])
    run_until_idle(scheduler)
    assert sum(generations for _, generations in cache.steps) == job.generation_count < 40
