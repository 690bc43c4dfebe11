"""Timing, CPU, start-up, memory and shutdown through JACK. Needs `jackd` and an idle machine."""

import os
import tempfile

import click

from benchmarks.live import clock_sync, full_load, latency, output_jitter, recovery, resources
from harness.jack import run_jack_server

SCENARIOS = {
    "usual": output_jitter.measure_typical_load,
    "isobar": output_jitter.measure_isobar,
    "everything": full_load.measure_full_load,
    "cpu": resources.measure_cpu_and_memory,
    "stopped": resources.measure_stopped_cpu,
    "start": resources.measure_startup,
    "first": latency.measure_first_note,
    "endings": latency.measure_shutdown,
    "piano": output_jitter.measure_dense_piano,
    "bass": latency.measure_bass_latency,
    "ramp": clock_sync.measure_tempo_ramp,
    "transport": clock_sync.measure_transport_changes,
    "flood": output_jitter.measure_controller_flood,
    "keys": output_jitter.measure_key_presses,
    "extremes": output_jitter.measure_extreme_tempos_and_meters,
    "busy": output_jitter.measure_cpu_contention,
    "exception": recovery.measure_engine_exception,
    "fallback": recovery.measure_fallback_bars,
    "presets": output_jitter.measure_preset_changes,
    "soak": full_load.measure_soak,
}
DEFAULT_SCENARIOS = [name for name in SCENARIOS if name != "soak"]


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(list(SCENARIOS)))
def main(names: tuple[str, ...]) -> None:
    with run_jack_server():
        for name in names or DEFAULT_SCENARIOS:
            with tempfile.TemporaryDirectory() as home_directory:
                os.environ["LIVECOMP_HOME"] = home_directory
                for measurement in SCENARIOS[name]():
                    click.echo(f"{name:<10} {measurement}")


if __name__ == "__main__":
    main()
