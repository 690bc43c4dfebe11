"""Blocking waits on the `perf_counter` clock, which all processes share."""

import time
from collections.abc import Callable
from typing import TypeVar

DEFAULT_TIMEOUT_S = 30.0
POLL_INTERVAL_S = 0.005

_Result = TypeVar("_Result")


def wait_until(
    condition: Callable[[], _Result], description: str, timeout_s: float = DEFAULT_TIMEOUT_S
) -> _Result:
    """Poll `condition` and return its first true value. Raises TimeoutError."""
    deadline_s = time.perf_counter() + timeout_s
    while not (value := condition()):
        if time.perf_counter() > deadline_s:
            raise TimeoutError(f"Timed out after {timeout_s:.0f} s waiting for {description}")
        time.sleep(POLL_INTERVAL_S)
    return value


def sleep_until(time_s: float) -> None:
    time.sleep(max(0.0, time_s - time.perf_counter()))
