"""Melodies generated and evaluated per second on one core, with the default fitness function."""

import os
import resource
import sys
from statistics import fmean, median
from time import process_time
from typing import NamedTuple

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import click

from livecomp.config.melody import EvolutionSettings
from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.generator import PhraseGenerator
from livecomp.melody.request import ChordWindow, PhraseRequest
from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel
from livecomp.storage.models import find_style, load_model
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.scale import analyze_spans
from livecomp.timing.meter import COMMON_TIME

TARGET_MELODIES_PER_S = 100_000  # with LARGE_POPULATION_SIZE
PROTOTYPE_MELODIES_PER_S = 90_000  # a numpy prototype with 33 features
LARGE_POPULATION_SIZE = 1024
SEED_COUNT = 8


class Throughput(NamedTuple):
    """The speed of evolution, the CPU time to initialize a population, and the melodies' size."""

    melodies_per_s: float
    initialization_s: float
    mean_note_count: float


def measure_throughput(style: StyleModel, population_size: int, generations: int) -> Throughput:
    harmony = analyze_spans(parse_chart("C | Am7 | Dm7 G7 | C").build_spans(COMMON_TIME))
    request = PhraseRequest(0, ChordWindow(COMMON_TIME, 4, tuple(harmony)))
    initialization_times_s, evolution_s, note_counts = [], 0.0, []
    for seed in range(SEED_COUNT):
        generator = PhraseGenerator(style, EvolutionSettings(population_size=population_size), seed)
        start_s = process_time()
        generator.evolve_phrase(request, 0)
        initialized_s = process_time()
        phrase = generator.evolve_phrase(request, generations)
        evolution_s += process_time() - initialized_s
        initialization_times_s.append(initialized_s - start_s)
        note_counts.append(len(phrase.notes))
    melodies_per_s = SEED_COUNT * population_size * generations / evolution_s
    return Throughput(melodies_per_s, median(initialization_times_s), fmean(note_counts))


def report_throughput(
    styles: dict[str, StyleModel], population_size: int, generations: int
) -> None:
    for name, style in styles.items():
        result = measure_throughput(style, population_size, generations)
        print(
            f"{name:7}population {population_size:4}  {result.melodies_per_s:9,.0f} a second "
            f"({result.melodies_per_s / PROTOTYPE_MELODIES_PER_S:.2f} × the prototype)  "
            f"new window {result.initialization_s * 1000:4.0f} ms  "
            f"{result.mean_note_count:.0f} notes"
        )


def get_peak_memory_mb() -> int:
    max_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # bytes on macOS, else kB
    return max_rss >> (20 if sys.platform == "darwin" else 10)


@click.command(help=__doc__)
def main() -> None:
    print(
        f"Four bars, {len(FEATURES)} features, CPU time. "
        f"Target: {TARGET_MELODIES_PER_S:,} in large batches."
    )
    styles = {
        name: load_model(find_style(name), STYLE_MODEL_KIND, StyleModel.from_arrays)
        for name in ("pop", "jazz", "ballad")
    }
    report_throughput(styles, EvolutionSettings().population_size, generations=60)
    print(f"Peak memory with three styles: {get_peak_memory_mb()} MB")
    report_throughput(styles, LARGE_POPULATION_SIZE, generations=15)


if __name__ == "__main__":
    main()
