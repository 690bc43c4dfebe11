"""Measures the time and memory of a whole process."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.common.source_trees import WORKING_TREE, build_tree_environment

PROCESS_TIMEOUT_S = 600


class ProcessCost(NamedTuple):
    """Wall-clock time, CPU time with that of child processes, and the largest process's memory."""

    duration_s: float
    cpu_s: float
    peak_mb: float


def measure_python(
    arguments: Sequence[str], directory: Path, check: bool = True, tree: Path = WORKING_TREE
) -> ProcessCost:
    """Run Python under GNU time, with `directory` as working directory and user files below it.

    The process imports livecomp from the source tree `tree`.
    """
    command = ["timeout", str(PROCESS_TIMEOUT_S), sys.executable, *arguments]
    start_s = time.perf_counter()
    result = subprocess.run(
        ["time", "-f", "%U %S %M", *command],
        cwd=directory,
        env=os.environ | build_tree_environment(tree) | {"LIVECOMP_HOME": str(directory / "home")},
        capture_output=True,
        text=True,
    )
    duration_s = time.perf_counter() - start_s
    if check and result.returncode:
        raise click.ClickException(f"python {' '.join(arguments)} failed: {result.stderr}")
    user_s, system_s, peak_kb = map(float, result.stderr.split()[-3:])
    return ProcessCost(duration_s, user_s + system_s, peak_kb / 1024)


def measure_livecomp(
    arguments: Sequence[str], directory: Path, check: bool = True, tree: Path = WORKING_TREE
) -> ProcessCost:
    return measure_python(["-m", "livecomp", *arguments], directory, check, tree)
