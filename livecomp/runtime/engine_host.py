"""The life cycle of the engine process: start-up, recovery from an exception, and shutdown."""

import traceback

from livecomp.errors import UserError
from livecomp.midi.port_manager import PortManager, reject_loopback_routing
from livecomp.runtime.generator_client import GeneratorClient
from livecomp.runtime.ipc.channel import MessageChannel
from livecomp.runtime.ipc.engine_messages import (
    EngineCrash,
    EngineToMain,
    MainToEngine,
    RecordingPaths,
    ShutdownComplete,
    StartEngine,
)
from livecomp.runtime.ipc.generator_messages import StartGenerator
from livecomp.runtime.ipc.messages import WorkerError
from livecomp.runtime.ipc.processes import Process
from livecomp.runtime.main_client import MainClient
from livecomp.runtime.realtime_loop import Clients, RealtimeLoop
from livecomp.runtime.synth_client import SynthClient
from livecomp.runtime.system_services import SystemServices
from livecomp.runtime.tune_backup import decode_bars

PLANNING_MARGIN_S = 0.003  # to recognize a chord and correct the melody, on a CPU that just woke
CHILD_START_TIMEOUT_S = 4.0  # after this, the engine starts without the generator or the synth
START_POLL_INTERVAL_S = 0.002
FINAL_FLUSH_TIMEOUT_S = 2.0


class EngineHost:
    """Runs one engine after another, as the main process requests.

    It owns what outlives a crashed engine: the clients of the other processes, and the ports, so
    that the connections that the user has made to them are kept.
    """

    def __init__(
        self,
        main_channel: MessageChannel[EngineToMain, MainToEngine],
        generator_process: Process,
        system: SystemServices,
        synth_process: Process | None = None,
    ) -> None:
        self._system = system
        self._main = MainClient(main_channel)
        self._generator = GeneratorClient(
            generator_process, system.launch_process, report=self._main.queue_message
        )
        self._synth = SynthClient(system.launch_process, self._main.queue_message, synth_process)
        self._ports: PortManager | None = None
        self._recording_paths: RecordingPaths | None = None
        self._has_received_signal = False

    @property
    def orphaned_recording(self) -> RecordingPaths | None:
        """The recording to write, if the main process died without requesting a shutdown."""
        has_main_died = self._main.channel.is_closed and not self._main.is_shutdown_requested
        return self._recording_paths if has_main_died else None

    @property
    def _should_exit(self) -> bool:
        main = self._main
        return self._has_received_signal or main.is_shutdown_requested or main.channel.is_closed

    def request_shutdown(self) -> None:
        """Make `run` return. Safe in a signal handler."""
        self._has_received_signal = True

    def run(self) -> None:
        """Serve `StartEngine` requests until shutdown. Call `close` afterward."""
        while request := self._wait_for_start_request():
            loop = None
            try:
                loop = self._start_loop(request)
                while not self._should_exit:
                    loop.run_iteration()
                loop.stop_engine()
            except UserError as error:
                self._report_failure(WorkerError(str(error)), loop)
            except Exception:
                self._report_failure(EngineCrash(traceback.format_exc()), loop)

    def close(self) -> None:
        """Silence the output first; then stop the children and close the ports."""
        self._system.reset_watchdog(0)
        self._release_port_notes()
        self._system.drop_realtime_priority()
        self._main.queue_message(ShutdownComplete())
        self._main.flush_outbox()
        self._generator.close()
        if self._ports:
            self._ports.close()
        self._synth.close()
        self._main.flush_outbox(FINAL_FLUSH_TIMEOUT_S)

    def _wait_for_start_request(self) -> StartEngine | None:
        while not self._should_exit:
            self._main.flush_outbox()
            self._relay_main_messages()
            if request := self._main.pop_start_request():
                return request
            self._system.sleep(START_POLL_INTERVAL_S)
        return None

    def _start_loop(self, request: StartEngine) -> RealtimeLoop:
        """The ports open last, so that whoever sees them can play at once."""
        system, config = self._system, request.config
        deadline_s = system.get_time_s() + CHILD_START_TIMEOUT_S
        self._generator.start_generator(
            StartGenerator(config.preset_entry, config.meter, config.seed), system.get_time_s()
        )
        self._recording_paths = request.recording_paths
        with self._main.report_driver_call():
            ports = self._ports = self._ports or system.open_ports(request.api)
        settings = ports.resolve_port_names(config.device_settings, request.required_ports)
        reject_loopback_routing(settings)
        ports.select_ports(settings)
        self._synth.supervise_process(
            request.synth_mode, ports.has_selected_output, system.get_time_s()
        )
        self._synth.set_muted(request.is_muted)

        engine = system.build_engine(config._replace(device_settings=settings), PLANNING_MARGIN_S)
        engine.restore_tune_bars(decode_bars(request.tune_bars))
        system.freeze_heap()
        if request.resume_state is None:  # a performance in progress waits for nothing
            self._wait_for_children(deadline_s)
        else:
            self._generator.receive_results(system.get_time_s())  # they are for the old engine
        clients = Clients(self._main, self._generator, self._synth)
        loop = RealtimeLoop(engine, ports, clients, request, system)
        with self._main.report_driver_call():
            loop.start_engine()
        return loop

    def _wait_for_children(self, deadline_s: float) -> None:
        """Raise UserError if the generator cannot use the first preset's model."""
        system, generator = self._system, self._generator
        while system.get_time_s() < deadline_s and not self._should_exit:
            self._relay_main_messages()
            self._synth.receive_status()
            generator.receive_results(system.get_time_s())  # any result is for an earlier engine
            if generator.error_message:
                raise UserError(generator.error_message)
            if not generator.is_starting and not self._synth.is_starting:
                return
            system.sleep(START_POLL_INTERVAL_S)

    def _relay_main_messages(self) -> None:
        for message in self._main.receive_messages():
            self._generator.reload_model(message)

    def _report_failure(
        self, failure: WorkerError | EngineCrash, loop: RealtimeLoop | None
    ) -> None:
        """Silence all output without the engine, which is lost, and tell the main process."""
        self._release_port_notes()
        self._synth.release_all_notes(self._system.get_time_s())
        if loop:
            loop.salvage_capture()
        self._main.queue_message(failure)
        self._main.flush_outbox()

    def _release_port_notes(self) -> None:
        if self._ports:
            self._ports.release_all_notes()
            self._main.queue_releases(self._ports.pending_releases)
