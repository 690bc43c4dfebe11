"""Measures the wall-clock time of function calls."""

from collections.abc import Callable
from time import perf_counter
from typing import Any


def time_call_ms(function: Callable[..., object], *arguments: Any) -> float:
    start_s = perf_counter()
    function(*arguments)
    return 1000 * (perf_counter() - start_s)
