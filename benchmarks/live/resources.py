"""CPU time, memory and start-up time of all processes, beside release 0.1.0."""

import os
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from benchmarks.common.source_trees import (
    BASELINE_VERSION,
    build_tree_environment,
    prepare_baseline_tree,
    prepare_working_tree,
)
from benchmarks.live.fixtures import APP_FLAGS, build_chord_schedule, build_performance
from benchmarks.live.metrics import Measurement
from harness.app_process import DEFAULT_SCREEN_SIZE, AppProcess
from harness.jack import MidiRecorder, MidiSender, run_jack_server

MAX_CPU_RATIO = 0.5
MAX_STOPPED_CPU_PERCENT = 2
MAX_MEMORY_MB = 130
MAX_STARTUP_S = 0.8
STARTUP_COUNT = 5
BPM, BAR_S = 120, 2
PLAYING_S, STOPPED_S, WARM_UP_S = 20, 3, 1
STOPPED_PERIODS_FRAMES = (64, 256)
CHART_TEXT = "C | Am | F | G | Em | Am | Dm7 | G7"


class CpuUsage(NamedTuple):
    """Percentages of one core. `driver` is that of JACK's threads, which wake in every period."""

    total: float
    driver: float

    def __str__(self) -> str:
        return f"{self.total:.1f} ({self.driver:.1f} of it JACK's threads)"


@contextmanager
def _run_tree(tree: Path, *flags: str) -> Iterator[tuple[AppProcess, MidiSender]]:
    """Start the app of `tree` with its screen and no user files, and wait until it is ready."""
    with tempfile.TemporaryDirectory() as home, MidiSender("keys") as keyboard, MidiRecorder():
        environment = build_tree_environment(tree) | {"LIVECOMP_HOME": home}
        with AppProcess(
            *APP_FLAGS, *flags, screen_size=DEFAULT_SCREEN_SIZE, environment=environment
        ) as app:
            app.wait_for_text("BPM")
            yield app, keyboard


def _read_cpu_times_s(app: AppProcess) -> tuple[float, float]:
    """Return the CPU time of all threads, and of the real-time ones that are not a main thread."""
    total_s = driver_s = 0.0
    for process in app.list_processes():
        for directory in Path(f"/proc/{process.pid}/task").iterdir():
            thread_id = int(directory.name)
            time_s = int((directory / "schedstat").read_text().split()[0]) / 1e9
            total_s += time_s
            if thread_id != process.pid and os.sched_getparam(thread_id).sched_priority:
                driver_s += time_s
    return total_s, driver_s


def _measure_cpu(app: AppProcess, run: Callable[[], None]) -> CpuUsage:
    start_times_s, start_s = _read_cpu_times_s(app), time.perf_counter()
    run()
    duration_s = time.perf_counter() - start_s
    times_s = zip(_read_cpu_times_s(app), start_times_s, strict=True)
    return CpuUsage(*(100 * (after - before) / duration_s for after, before in times_s))


def _compare_cpu(name: str, usage: CpuUsage, baseline: CpuUsage) -> Measurement:
    return Measurement(
        f"CPU, {name}, % of a core",
        f"{usage}; {BASELINE_VERSION}: {baseline}",
        f"{MAX_CPU_RATIO} of {BASELINE_VERSION}",
        usage.total <= MAX_CPU_RATIO * baseline.total,
    )


def _measure_stopped(tree: Path) -> CpuUsage:
    with _run_tree(tree) as (app, _):
        time.sleep(WARM_UP_S)
        return _measure_cpu(app, lambda: time.sleep(STOPPED_S))


def _measure_chords(tree: Path) -> tuple[CpuUsage, float, float]:
    """Return the CPU usage, the memory in MB, and JACK's part of that."""
    schedule = build_chord_schedule(BAR_S, PLAYING_S)
    with _run_tree(tree, "--tempo", str(BPM)) as (app, keyboard):
        time.sleep(WARM_UP_S)
        usage = _measure_cpu(app, lambda: keyboard.play_schedule(schedule, time.perf_counter()))
        regions = [region for child in app.list_processes() for region in child.memory_maps()]
        jack_mb = sum(region.pss for region in regions if "/shm/jack" in region.path) / 1e6
        return usage, app.measure_memory_mb(), jack_mb


def _measure_chart(tree: Path) -> CpuUsage:
    with _run_tree(tree, "--tempo", str(BPM), "--chart", CHART_TEXT) as (app, _):
        time.sleep(WARM_UP_S)
        app.send_keys(" ")
        return _measure_cpu(app, lambda: time.sleep(PLAYING_S))


def measure_cpu_and_memory() -> Iterator[Measurement]:
    """Play to a port, without the band or the synth."""
    tree, baseline_tree = prepare_working_tree(), prepare_baseline_tree()
    playing, memory_mb, jack_mb = _measure_chords(tree)
    old_playing, old_memory_mb, _ = _measure_chords(baseline_tree)
    yield _compare_cpu("a chord in each bar", playing, old_playing)
    yield Measurement(
        "Memory, MB PSS",
        f"{memory_mb:.0f} ({jack_mb:.0f} of it JACK's buffers); "
        f"{BASELINE_VERSION}: {old_memory_mb:.0f}",
        str(MAX_MEMORY_MB),
        memory_mb <= MAX_MEMORY_MB,
    )
    yield _compare_cpu("a chart", _measure_chart(tree), _measure_chart(baseline_tree))

    schedule = build_performance(BPM, PLAYING_S // BAR_S)
    with _run_tree(tree) as (app, keyboard):
        time.sleep(WARM_UP_S)
        usage = _measure_cpu(app, lambda: keyboard.play_schedule(schedule, time.perf_counter()))
    yield Measurement("CPU, following a chord on each beat, % of a core", str(usage))


def measure_stopped_cpu() -> Iterator[Measurement]:
    trees = prepare_working_tree(), prepare_baseline_tree()
    for period_frames in STOPPED_PERIODS_FRAMES:
        with run_jack_server(period_frames):
            usage, baseline = map(_measure_stopped, trees)
        yield Measurement(
            f"CPU, stopped, {period_frames} frames, % of a core",
            f"{usage}; {BASELINE_VERSION}: {baseline}",
            str(MAX_STOPPED_CPU_PERCENT),
            usage.total <= MAX_STOPPED_CPU_PERCENT,
        )


def _measure_startup_s(tree: Path, sound: str) -> float:
    with _run_tree(tree, "--sound", sound) as (app, _):
        return time.perf_counter() - app.start_time_s


def measure_startup() -> Iterator[Measurement]:
    """From the launch to the first screen, which appears when all processes are ready."""
    trees = prepare_working_tree(), prepare_baseline_tree()
    for sound in ("off", "on"):
        runs = [[_measure_startup_s(tree, sound) for tree in trees] for _ in range(STARTUP_COUNT)]
        median_s, old_median_s = map(statistics.median, zip(*runs, strict=True))
        yield Measurement(
            f"Start to ready, sound {sound}, median s",
            f"{median_s:.2f}; {BASELINE_VERSION}: {old_median_s:.2f}",
            str(MAX_STARTUP_S),
            median_s <= MAX_STARTUP_S,
        )
