"""Entry point of the generator process, which evolves phrases."""

import gc
import time

from livecomp.engine.events import GenerationJobList
from livecomp.runtime.cpu_meter import CpuShareMeter
from livecomp.runtime.generation_scheduler import GenerationScheduler, build_warm_up_job
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.generator_messages import (
    EngineToGenerator,
    GeneratorIdle,
    GeneratorToEngine,
    StartGenerator,
)
from livecomp.runtime.ipc.messages import ReloadModel
from livecomp.runtime.ipc.processes import open_parent_connection
from livecomp.runtime.process_control import (
    release_free_memory,
    reset_watchdog,
    use_batch_scheduling,
)

WATCHDOG_CPU_LIMIT_S = 20.0
FLUSH_TIMEOUT_S = 1.0


def serve_jobs(channel: MessageChannel[GeneratorToEngine, EngineToGenerator]) -> None:
    """Alternate between reading messages and running one step, until the channel closes."""
    scheduler = GenerationScheduler(seed=0)
    cpu_meter = CpuShareMeter()
    is_warmed_up = False
    gc.disable()  # until then: loading creates many objects and little garbage
    while not channel.is_closed:
        reset_watchdog(WATCHDOG_CPU_LIMIT_S)
        for message in channel.receive_messages(None if scheduler.is_idle else 0.0):
            match message:
                case StartGenerator():
                    scheduler = GenerationScheduler(message.seed)
                    scheduler.set_jobs([build_warm_up_job(message)])
                case GenerationJobList(jobs):
                    scheduler.set_jobs(jobs)
                    if scheduler.is_idle:
                        channel.send(GeneratorIdle())
                case ReloadModel():
                    scheduler.reload_model(message)

        if scheduler.is_idle:
            continue
        start_s, start_cpu_s = time.perf_counter(), time.process_time()
        replies = scheduler.run_step()
        cpu_meter.add_interval(time.process_time() - start_cpu_s, time.perf_counter() - start_s)
        scheduler.set_cpu_fraction(cpu_meter.fraction)
        if scheduler.is_idle:
            replies.append(GeneratorIdle())
        channel.send(*replies)
        channel.flush(FLUSH_TIMEOUT_S)
        if scheduler.is_idle:
            release_free_memory()
        if not is_warmed_up:
            is_warmed_up = True
            gc.freeze()
            gc.enable()
            use_batch_scheduling()


if __name__ == "__main__":
    serve_jobs(MessageChannel(open_parent_connection(), EngineToGenerator))
