"""Time every feature through every interface. Needs `jackd` and an idle machine."""

import subprocess
import sys
from pathlib import Path

import click

from benchmarks.common.options import corpus_argument

SPEED_BENCHMARKS = (
    "live",
    "screen cpu",
    "screen latency",
    "commands",
    "chart_speed CORPUS",
    "commands baseline fixed --busy",
    "melody_speed",
    "own_style CORPUS --speed",
    "plain_midi CORPUS --speed",
    "listening_speed CORPUS",
    "following CORPUS --speed",
    "beat_tracking CORPUS --only speed",
    "chart_speed CORPUS",
    "harmony_speed",
    "capture",
    "sound",
)
BENCHMARK_TIMEOUT_S = 3600


@click.command(help=__doc__)
@corpus_argument
def main(corpus: Path) -> None:
    for command_line in SPEED_BENCHMARKS:
        click.echo(f"\n# {command_line}")
        module, *words = command_line.split()
        arguments = [str(corpus) if word == "CORPUS" else word for word in words]
        command = [sys.executable, "-m", f"benchmarks.{module}", *arguments]
        subprocess.run(command, check=True, timeout=BENCHMARK_TIMEOUT_S)


if __name__ == "__main__":
    main()
