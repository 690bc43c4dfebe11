"""Measures how much of a core the current process gets while it is computing."""

AVERAGING_WINDOW_S = 0.5  # of computing; many times the 16 ms resolution of CPU time on Windows


class CpuShareMeter:
    """`fraction` is the moving average of CPU time per wall-clock time, and starts at 1."""

    def __init__(self) -> None:
        self._average = 1.0

    @property
    def fraction(self) -> float:
        return min(self._average, 1.0)

    def add_interval(self, cpu_s: float, wall_s: float) -> None:
        total_cpu_s = self._average * AVERAGING_WINDOW_S + cpu_s
        self._average = total_cpu_s / (AVERAGING_WINDOW_S + wall_s)
