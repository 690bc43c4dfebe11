"""The speed and memory of bass mode, on the harmony paper's twenty chorales."""

import tracemalloc
from collections.abc import Callable, Sequence
from functools import partial

import click
import numpy as np

from benchmarks.common.call_timing import time_call_ms
from benchmarks.common.chorales import load_chorales
from livecomp.config.harmony import HarmonySettings, RuleSetName, SolverName
from livecomp.harmony.harmonize import harmonize_bass_line
from livecomp.harmony.model import HarmonyModel
from livecomp.harmony.online import OnlineHarmonizer
from livecomp.loading.model_loader import load_coordinator, load_harmony_model
from livecomp.timing.ticks import TICKS_PER_QUARTER, round_up_to_multiple
from livecomp.training.harmony.coordinator import EXPERIMENT_BWV_NUMBERS
from livecomp.training.harmony.kern import Chorale

BPM = 72
COCONET_MS = 2000  # Coconet's stated time for a chorale; it is not run here


def measure_peak_mb(function: Callable[..., object], *arguments: object) -> float:
    tracemalloc.start()
    function(*arguments)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    return peak_bytes / 2**20


def repeat_bass(chorale: Chorale, repeat_count: int) -> Chorale:
    """Return a chorale with only a bass: that of `chorale`, `repeat_count` times."""
    _, meter = chorale.meters[0]
    period_ticks = round_up_to_multiple(chorale.bass[-1].end, meter.bar_ticks)
    bass = tuple(
        note._replace(start=note.start + index * period_ticks)
        for index in range(repeat_count)
        for note in chorale.bass
    )
    return chorale._replace(voices=(bass,))


def report_online(model: HarmonyModel, rules: RuleSetName, chorales: Sequence[Chorale]) -> None:
    create_harmonizer = partial(OnlineHarmonizer, model, HarmonySettings(rules))
    setup_ms, setup_mb = time_call_ms(create_harmonizer), measure_peak_mb(create_harmonizer)
    print(f"  live set-up: {setup_ms:.0f} ms, {setup_mb:.1f} MB")
    harmonizer, times_ms = create_harmonizer(), []
    for chorale in [*chorales] * 3:
        harmonizer.reset_line()
        _, meter = chorale.meters[0]
        for note in chorale.bass:
            time_s = note.start / TICKS_PER_QUARTER * 60 / BPM
            arguments = (note.pitch, time_s, note.start, meter, BPM, None)
            times_ms.append(time_call_ms(harmonizer.harmonize_note, *arguments))
    median_ms, p99_ms = np.percentile(times_ms, (50, 99))
    print(f"  live, per note: median {median_ms:.2f} ms, p99 {p99_ms:.2f} ms (target 1 ms)")
    print(f"    first note: {times_ms[0]:.2f} ms")


def report_solvers(model: HarmonyModel, rules: RuleSetName, chorales: Sequence[Chorale]) -> None:
    coordinator = load_coordinator()

    def harmonize_chorale(chorale: Chorale, solver: SolverName = "exact") -> None:
        harmonize_bass_line(
            chorale.bass,
            chorale.meters,
            BPM,
            model,
            rules=rules,
            solver=solver,
            coordinator=coordinator,
        )

    times_ms = [time_call_ms(harmonize_chorale, chorale) for chorale in chorales]
    median_ms = np.median(times_ms)
    print(f"  exact solver: median {median_ms:.0f} ms, max {max(times_ms):.0f} ms (target 50 ms)")
    print(f"    Coconet's stated time over livecomp's: {COCONET_MS / median_ms:.0f}")
    for repeat_count in (1, 10, 100):
        repeated = repeat_bass(chorales[0], repeat_count)
        print(
            f"    {repeat_count} repeats: {time_call_ms(harmonize_chorale, repeated):.0f} ms, "
            f"{measure_peak_mb(harmonize_chorale, repeated):.1f} MB"
        )
    times_ms = [time_call_ms(harmonize_chorale, chorale, "memetic") for chorale in chorales]
    print(
        f"  memetic solver: median {np.median(times_ms):.0f} ms, max {max(times_ms):.0f} ms"
        " (target 2000 ms)"
    )


@click.command(help=__doc__)
def main() -> None:
    chorales = [chorale for chorale in load_chorales() if chorale.name in EXPERIMENT_BWV_NUMBERS]
    model = load_harmony_model()
    for rules in ("bach", "classic"):
        print(f"Rules: {rules}")
        report_online(model, rules, chorales)
        report_solvers(model, rules, chorales)


if __name__ == "__main__":
    main()
