"""The latency from a key press to the screen, and the CPU use of the terminal UI.

The app runs in a pseudo-terminal. A key's latency ends when its result is on the screen, which for
a musical key includes the round trip to the engine process.
"""

import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import click
import psutil

from benchmarks.common.source_trees import (
    BASELINE_VERSION,
    build_tree_environment,
    prepare_baseline_tree,
    prepare_working_tree,
)
from harness.app_process import ARROW_DOWN, ARROW_UP
from harness.terminal import EmulatedTerminal


class KeyPress(NamedTuple):
    """A key, and a regular expression that it makes appear on the screen or disappear from it."""

    key: str
    pattern: str
    appears: bool = True


SCREEN_SIZES = {"80x24": (80, 24), "200x60": (200, 60)}
CHART = "Dm7 G7 | Cmaj7 A7 | Fmaj7 Bb7 | Em7 A7"
APP_FLAGS = ("--chart", CHART, "--preset", "jazz", "--tempo", "160", "--seed", "1")
DENSITY_55_PATTERN = "(?m)^ ?[━●─]+ 55"  # the first slider of the row
# Each sequence restores the initial state, so that it can be repeated.
MUSICAL_KEYS = (
    KeyPress(ARROW_UP, DENSITY_55_PATTERN),
    KeyPress("f", "FROZEN"),
    KeyPress("'", r"transpose \+1"),
    KeyPress("k", "or +locked"),
    KeyPress(ARROW_DOWN, DENSITY_55_PATTERN, appears=False),
    KeyPress("f", "FROZEN", appears=False),
    KeyPress(";", "transpose", appears=False),
    KeyPress("k", "or +locked", appears=False),
)
DIALOG_KEYS = (
    KeyPress("?", "Tap the tempo"),
    KeyPress("q", "Tap the tempo", appears=False),
    KeyPress("p", "ambient"),
    KeyPress("\t", "ambient", appears=False),
    KeyPress(":", "Tap the tempo"),
    KeyPress("\t", "Tap the tempo", appears=False),
)
# Each view is reached from the one before it.
KEYS_BY_VIEW = {"piano roll": "", "evolution": "\t", "help": "\t?", "stopped": " "}
CPU_MEASUREMENT_S = 5


def measure_p95_latency_ms(
    terminal: EmulatedTerminal, presses: Sequence[KeyPress], interval_s: float = 0.25
) -> float:
    """The output is rendered only after the last press, because rendering would delay the app."""
    terminal.render_all_chunks()
    terminal.read_output(1)
    press_times_s = []
    for press in presses:
        press_times_s.append(time.perf_counter())
        terminal.send_keys(press.key)
        terminal.read_output(interval_s + random.uniform(0, 0.05))  # out of phase with the frames
    latencies_ms = [
        1000 * (find_response_time_s(terminal, press, press_s) - press_s)
        for press, press_s in zip(presses, press_times_s, strict=True)
    ]
    return statistics.quantiles(latencies_ms, n=20, method="inclusive")[-1]


def find_response_time_s(terminal: EmulatedTerminal, press: KeyPress, press_s: float) -> float:
    """Render queued output until it shows the result of `press`; return when that arrived."""
    while arrival_s := terminal.render_next_chunk():
        if arrival_s > press_s:
            is_visible = bool(re.search(press.pattern, terminal.screen_text))
            if is_visible == press.appears:
                return arrival_s
    raise TimeoutError(f"No response to {press}. The screen shows:\n{terminal.screen_text}")


def measure_cpu_percent(terminal: EmulatedTerminal, duration_s: float) -> float:
    """Measure the whole main process: the UI, and the thread that talks to the engine process."""
    process = psutil.Process(terminal.process.pid)
    before = process.cpu_times()
    terminal.read_output(duration_s)
    after = process.cpu_times()
    return 100 * (after.user + after.system - before.user - before.system) / duration_s


@contextmanager
def start_playback(tree: Path, size: str) -> Iterator[EmulatedTerminal]:
    """Run the app of the source `tree` in a terminal of `size`, and start its chart."""
    columns, rows = SCREEN_SIZES[size]
    environment = build_tree_environment(tree)
    with (
        tempfile.TemporaryDirectory() as home_directory,
        EmulatedTerminal.start_livecomp(
            APP_FLAGS, columns, rows, home_directory, environment
        ) as terminal,
    ):
        terminal.send_keys(" ")
        terminal.read_output(2)
        yield terminal


def measure_cpu_by_view(terminal: EmulatedTerminal) -> dict[str, float]:
    percent_by_view = {}
    for view, keys in KEYS_BY_VIEW.items():
        terminal.send_keys(keys)
        terminal.read_output(0.7)
        percent_by_view[view] = measure_cpu_percent(terminal, CPU_MEASUREMENT_S)
    return percent_by_view


def measure_latencies_ms(terminal: EmulatedTerminal) -> dict[str, float]:
    return {
        "musical key": measure_p95_latency_ms(terminal, MUSICAL_KEYS * 5),
        "dialog opened or closed": measure_p95_latency_ms(terminal, DIALOG_KEYS * 3, 0.45),
    }


def compare_trees(
    measure: Callable[[EmulatedTerminal], dict[str, float]], size: str, title: str
) -> None:
    """Print each result of `measure` for the working tree and for the baseline release."""
    results = []
    for tree in (prepare_working_tree(), prepare_baseline_tree()):
        with start_playback(tree, size) as terminal:
            results.append(measure(terminal))
    current, baseline = results
    click.echo(f"{f'{title}, {size}':30}{'current':>8}{BASELINE_VERSION:>8}")
    for name in current:
        click.echo(f"{name:30}{current[name]:8.1f}{baseline[name]:8.1f}")


size_option = click.option("--size", type=click.Choice(list(SCREEN_SIZES)), default="80x24")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("cpu")
@size_option
def report_cpu(size: str) -> None:
    """The CPU use of the main process in each view."""
    compare_trees(measure_cpu_by_view, size, "% of a core")


@main.command("latency")
@size_option
def report_latency(size: str) -> None:
    """The time from a key press to its result on the screen."""
    compare_trees(measure_latencies_ms, size, "p95 in ms")


if __name__ == "__main__":
    main()
