"""Operating system controls of the current process: signals, priority, memory and a watchdog."""

import contextlib
import ctypes
import os
import signal
import sys
from collections.abc import Callable

# SCHED_FIFO priorities on Linux. They are below those of JACK's threads (5 and up) and PipeWire's,
# which deliver the output.
ENGINE_PRIORITY = 4
SYNTH_PRIORITY = 3

_TERMINATION_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK")
_WINDOWS_HIGH_PRIORITY_CLASS = 0x80
_MACOS_QOS_CLASS_USER_INTERACTIVE = 0x21


def install_termination_handler(handler: Callable[[], None]) -> None:
    """Call `handler` on each signal that requests termination. Main thread only."""
    for name in _TERMINATION_SIGNALS:
        number = getattr(signal, name, None)  # each platform lacks some of them
        if number is None:
            continue
        is_under_nohup = name == "SIGHUP" and signal.getsignal(number) == signal.SIG_IGN
        if not is_under_nohup:
            signal.signal(number, lambda *_: handler())


def reset_watchdog(cpu_limit_s: float) -> None:
    """Have the system kill this process if it uses `cpu_limit_s` of CPU before the next call.

    A limit of 0 disables the watchdog. It also works inside a driver's loop, where Python's signal
    handlers never run. Windows has no such timer.
    """
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, cpu_limit_s)


def raise_priority(level: int = ENGINE_PRIORITY) -> bool:
    """Request real-time or high priority for this process. Return whether it was granted.

    On Linux it applies to the existing threads, including a driver's, and to no child process.
    """
    if sys.platform == "win32":
        return _set_windows_priority(_WINDOWS_HIGH_PRIORITY_CLASS)
    if sys.platform == "darwin":
        libc = ctypes.CDLL(None)
        return libc.pthread_set_qos_class_self_np(_MACOS_QOS_CLASS_USER_INTERACTIVE, 0) == 0
    try:
        policy = os.SCHED_FIFO | os.SCHED_RESET_ON_FORK
        for thread_id in map(int, os.listdir("/proc/self/task")):
            with contextlib.suppress(ProcessLookupError):
                current_policy = os.sched_getscheduler(thread_id) & ~os.SCHED_RESET_ON_FORK
                if current_policy not in (os.SCHED_FIFO, os.SCHED_RR):
                    os.sched_setscheduler(thread_id, policy, os.sched_param(level))
    except OSError:
        return False
    return True


def drop_realtime_priority() -> None:
    """Return the calling thread to normal scheduling, before work that may take long."""
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_OTHER | os.SCHED_RESET_ON_FORK, os.sched_param(0))


def use_batch_scheduling() -> None:
    """On Linux, keep a normal share of the CPU but never preempt another process on waking.

    A lower priority would leave this process almost no time beside busy programs.
    """
    if sys.platform == "linux":
        with contextlib.suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))


def release_free_memory() -> None:
    """Return freed heap pages to the system, which the GNU C library does not do by itself."""
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def _set_windows_priority(priority_class: int) -> bool:
    current_process = ctypes.c_void_p(-1)
    return bool(vars(ctypes)["windll"].kernel32.SetPriorityClass(current_process, priority_class))
