"""Renders several takes of one piece, on all cores."""

from collections.abc import Generator
from typing import NamedTuple

from livecomp.engine.events import EngineConfig
from livecomp.errors import UserError
from livecomp.loading.generator_cache import create_generator
from livecomp.loading.model_loader import build_engine
from livecomp.offline.render import RenderOptions, prepare_rendering
from livecomp.process_pool import open_process_pool
from livecomp.storage.presets import load_preset
from livecomp.theory.chart.model import Chart
from livecomp.theory.score import Score

MAX_REPEATED_TAKES = 20
MAX_WORKER_COUNT = 8


class Take(NamedTuple):
    """A rendered score, and the seed that gives it."""

    score: Score
    seed: int


def iter_distinct_takes(
    piece: Chart | Score, options: RenderOptions, take_count: int, source_name: str
) -> Generator[Take, None, None]:
    """Yield takes from consecutive seeds, skipping a seed whose melody repeats an earlier one."""
    render_seed = prepare_rendering(piece, options, source_name)
    if take_count > 1:
        _preload_models(options)
    melodies: set[tuple[tuple[int, int], ...]] = set()
    untried_seeds = range(options.seed, options.seed + take_count + MAX_REPEATED_TAKES)
    with open_process_pool(min(take_count, MAX_WORKER_COUNT)) as executor:
        while seeds := untried_seeds[: take_count - len(melodies)]:
            untried_seeds = untried_seeds[len(seeds) :]
            for seed, score in zip(seeds, executor.map(render_seed, seeds), strict=True):
                melody = tuple((note.start, note.pitch) for note in score.parts[0].notes)
                if melody not in melodies:
                    melodies.add(melody)
                    yield Take(score, seed)
    if len(melodies) < take_count:
        raise UserError(
            f"Only {len(melodies)} of the {take_count} takes differ. "
            "Give more chords or more --bars."
        )


def _preload_models(options: RenderOptions) -> None:
    """Import and load what each take needs, so that forked workers share it."""
    entry = load_preset(options.preset)
    build_engine(EngineConfig(entry, has_voices=False, band_styles={}))
    create_generator(entry.model_file, entry.preset.evolution, options.seed)
