"""Entry point of the engine process, which owns the MIDI ports and runs at real-time priority.

However the main process ends, this one outlives it just long enough to release its notes.
"""

import faulthandler
import gc

from livecomp.runtime.ipc.forking import ForkedProcess, can_fork, fork_or_spawn
from livecomp.runtime.ipc.processes import GENERATOR_MODULE, SYNTH_MODULE, open_parent_connection

CLOSE_TIMEOUT_S = 5.0
MODULES_SHARED_WITH_CHILDREN = (
    "numpy",
    "livecomp.loading.model_loader",
    "livecomp.runtime.ipc.channel",
    "livecomp.runtime.ipc.generator_messages",
    "livecomp.runtime.process_control",
)


def main() -> None:
    gc.disable()  # imports create many objects and no garbage
    # The children are launched before the other imports, so that all load code in parallel.
    generator_process = fork_or_spawn(GENERATOR_MODULE, MODULES_SHARED_WITH_CHILDREN)
    # No fork is possible once the ports are open, so this one waits until it is needed or killed.
    synth_process = ForkedProcess(SYNTH_MODULE) if can_fork() else None

    from livecomp.runtime.engine_host import EngineHost
    from livecomp.runtime.ipc.channel import MessageChannel
    from livecomp.runtime.ipc.engine_messages import MAIN_TO_ENGINE_TYPES
    from livecomp.runtime.process_control import install_termination_handler
    from livecomp.runtime.system_services import SystemServices

    gc.freeze()
    gc.enable()
    host = EngineHost(
        MessageChannel(open_parent_connection(), MAIN_TO_ENGINE_TYPES),
        generator_process,
        SystemServices(),
        synth_process,
    )
    install_termination_handler(host.request_shutdown)
    try:
        host.run()
    finally:
        faulthandler.dump_traceback_later(CLOSE_TIMEOUT_S, exit=True)  # a driver may hang
        host.close()
        faulthandler.cancel_dump_traceback_later()
    if paths := host.orphaned_recording:
        from livecomp.capture.recovery import recover_recording

        recover_recording(paths.journal_path, paths.record_path)


if __name__ == "__main__":
    main()
