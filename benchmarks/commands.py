"""The time and memory of every offline command and API function, as Markdown tables.

TABLES are any of `baseline` (beside release 0.1.0), `training` (the same for `train`), `sizes`
(small, usual and tenfold inputs), `fixed` (commands without input) and `api`. The default is all.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir
from functools import partial
from pathlib import Path
from typing import NamedTuple

import click

import livecomp
from benchmarks.common.command_inputs import prepare_argument
from benchmarks.common.processes import ProcessCost, measure_livecomp, measure_python
from benchmarks.common.source_trees import (
    BASELINE_VERSION,
    WORKING_TREE,
    prepare_baseline_tree,
    prepare_working_tree,
)

BAR_COUNTS = SMALL_BARS, USUAL_BARS, _ = (4, 32, 320)
SONG_COUNTS = (20, 70, 700)
SHORT_RUN_COUNT = 3  # a run of under SHORT_RUN_S is repeated, and the fastest one counts
SHORT_RUN_S = 0.5
BASELINE_RUN_COUNT = 3  # the two versions alternate, because the host's speed varies
TAKE_COUNT = 8

# A command line, and the bars of its input.
BASELINE_COMMANDS = (
    ("render CHART.txt -o o.mid", 32),
    ("render CHART.txt -o o.mid", 96),
    ("render CHART.txt -o o.mid --live", 96),
    ("render DENSE.txt -o o.mid --live", 32),
)
SIZED_COMMANDS = (
    "render CHART.txt -o o.mid",
    "render CHART.txt -o o.mid --preset jazz --band",
    "render CHART.txt -o o.mid --meter 7/8 --tempo 300",
    "render CHART.txt -o o.mid --live",
    "render CHART.txt -o o.wav",
    "render CHART.txt -o o.musicxml",
    "render DENSE.txt -o o.mid --live",
    "render KEYS.mid -o o.mid",
    "render KEYS.mid -o o.mid --bars 4",
    "render KEYS.mid -o o.mid --live --follow",
    "chords KEYS.mid",
    "chords KEYS.mid --follow",
    "chords CHART.txt",
    "chords SONG.cho",
    "chords IREAL.txt",
    "chords SHEET.musicxml",
    "beats KEYS.mid",
    "harmonize BASS.mid -o o.mid",
    "harmonize BASS.mid -o o.mid --live",
    "harmonize BASS.mid -o o.mid --rules classic",
    "harmonize BASS.mid -o o.mid --rules jazz",
    "harmonize BASS.mid -o o.mid --rules pop",
    "harmonize BASS.mid -o o.mid --rules jazz --chart CHART.txt",
    "harmonize BASS.mid -o o.mid --solver memetic",
)
FIXED_COMMANDS = ("--help", "presets", "phrases", "explain", "ports", "doctor")
DEVICE_COMMANDS = ("ports", "doctor")  # they fail on a machine without MIDI or sound
TRAINING_COMMAND = "train SONGS -o ./o.npz"
# A function of `livecomp`, its input, and the bars or songs of that input.
API_CALLS = (
    ("render_melody", "CHART.txt", USUAL_BARS),
    ("recognize_chords", "KEYS.mid", USUAL_BARS),
    ("track_beats", "KEYS.mid", USUAL_BARS),
    ("harmonize_bass", "BASS.mid", USUAL_BARS),
    ("train_style", "SONGS", SONG_COUNTS[0]),
)

Row = tuple[object, ...]  # a float is a time in seconds


class Workspace(NamedTuple):
    """The directory of the inputs and outputs. Only commands that contain `filter_text` run."""

    directory: Path
    filter_text: str

    def measure_command(self, command: str, size: int, tree: Path = WORKING_TREE) -> ProcessCost:
        arguments = [prepare_argument(word, size, self.directory) for word in command.split()]
        must_succeed = command not in DEVICE_COMMANDS
        return measure_fastest(
            partial(measure_livecomp, arguments, self.directory, must_succeed, tree)
        )


def measure_fastest(measure: Callable[[], ProcessCost]) -> ProcessCost:
    costs = [measure()]
    while len(costs) < SHORT_RUN_COUNT and costs[0].duration_s < SHORT_RUN_S:
        costs.append(measure())
    return min(costs)


def format_command(command: str) -> str:
    return f"`{command.replace(' -o o.mid', '').replace(' -o ./o.npz', '')}`"


def iter_baseline_rows(workspace: Workspace) -> Iterator[Row]:
    old_name = BASELINE_VERSION
    yield "Command", "Bars", "Time, s", "CPU, s", f"Time of {old_name}, s", f"CPU of {old_name}, s"
    baseline_tree = prepare_baseline_tree()
    for command, bar_count in BASELINE_COMMANDS:
        if workspace.filter_text in command:
            measure = partial(workspace.measure_command, command, bar_count)
            pairs = [(measure(), measure(baseline_tree)) for _ in range(BASELINE_RUN_COUNT)]
            cost, old_cost = map(min, zip(*pairs, strict=True))
            yield format_command(command), bar_count, *cost[:2], *old_cost[:2]
    command = f"render CHART.txt -o o.mid --takes {TAKE_COUNT}"
    if workspace.filter_text in command:
        cost = min(
            workspace.measure_command(command, USUAL_BARS) for _ in range(BASELINE_RUN_COUNT)
        )
        yield format_command(command), USUAL_BARS, *cost[:2], "", ""


def iter_training_rows(workspace: Workspace) -> Iterator[Row]:
    yield "Version", "Songs", "Time, s", "CPU, s", "Largest process, MB"
    runs = [("Current", count, WORKING_TREE) for count in SONG_COUNTS]
    runs.append((BASELINE_VERSION, SONG_COUNTS[-1], prepare_baseline_tree()))
    for version, song_count, tree in runs:
        if workspace.filter_text in f"{version} {song_count} songs":
            cost = workspace.measure_command(TRAINING_COMMAND, song_count, tree)
            yield version, song_count, *cost[:2], round(cost.peak_mb)


def iter_size_rows(workspace: Workspace) -> Iterator[Row]:
    yield "Command", *(f"{count} bars, s" for count in BAR_COUNTS), "Memory, MB"
    for command in SIZED_COMMANDS:
        if workspace.filter_text in command:
            costs = [workspace.measure_command(command, count) for count in BAR_COUNTS]
            durations_s = (cost.duration_s for cost in costs)
            yield format_command(command), *durations_s, round(costs[-1].peak_mb)


def iter_fixed_rows(workspace: Workspace) -> Iterator[Row]:
    yield "Command", "Time, s", "Memory, MB"
    for statement in ("import numpy, mido", "import livecomp"):
        cost = measure_fastest(partial(measure_python, ["-c", statement], workspace.directory))
        yield f'`python -c "{statement}"`', cost.duration_s, round(cost.peak_mb)
    for command in FIXED_COMMANDS:
        if workspace.filter_text in command:
            cost = workspace.measure_command(command, 0)
            yield format_command(f"livecomp {command}"), cost.duration_s, round(cost.peak_mb)


def iter_api_rows(workspace: Workspace) -> Iterator[Row]:
    """Time the calls in this process, after one on a small input has loaded code and models."""
    yield "Function", "Bars or songs", "Time, s"
    for name, input_name, size in API_CALLS:
        if workspace.filter_text in name:
            function = getattr(livecomp, name)
            with chdir(workspace.directory):
                function(prepare_argument(input_name, SMALL_BARS, workspace.directory))
                source = prepare_argument(input_name, size, workspace.directory)
                start_s = time.perf_counter()
                function(source)
            yield f"`{name}`", size, time.perf_counter() - start_s


TABLES = {
    "baseline": iter_baseline_rows,
    "training": iter_training_rows,
    "sizes": iter_size_rows,
    "fixed": iter_fixed_rows,
    "api": iter_api_rows,
}


def print_table(rows: Iterator[Row]) -> None:
    header = next(rows)
    print_row(header)
    print_row(("---",) * len(header))
    for row in rows:
        print_row(row)
    print()


def print_row(row: Row) -> None:
    cells = (
        f"{cell:.{2 if cell < 10 else 1}f}" if isinstance(cell, float) else str(cell)
        for cell in row
    )
    print(f"| {' | '.join(cells)} |", flush=True)


@click.command(help=__doc__)
@click.argument("tables", nargs=-1, type=click.Choice(list(TABLES)))
@click.option("--busy", is_flag=True, help="Keep every core busy meanwhile.")
@click.option("--only", "filter_text", default="", help="Only the rows that contain this text.")
def main(tables: tuple[str, ...], busy: bool, filter_text: str) -> None:
    prepare_working_tree()
    with ExitStack() as stack:
        directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        os.environ["LIVECOMP_HOME"] = str(directory / "home")
        for _ in range((os.cpu_count() or 1) if busy else 0):
            load = subprocess.Popen(["timeout", "3600", sys.executable, "-c", "while True: pass"])
            stack.callback(load.terminate)
        for name in tables or TABLES:
            print_table(TABLES[name](Workspace(directory, filter_text)))


if __name__ == "__main__":
    main()
