"""`render_melody`: a melody over a chart or a MIDI file."""

import os
from contextlib import closing
from pathlib import Path
from typing import TypedDict, Unpack, overload

from livecomp.api.arguments import (
    MAX_SEED,
    MAX_TAKES,
    MessageHandler,
    PathArgument,
    check_integer,
    check_tempo,
    expand_path,
    log_warning,
    parse_key,
    parse_meter,
)
from livecomp.api.rendered_score import RenderedScore
from livecomp.config.melody import MAX_GENERATIONS
from livecomp.offline.files import check_score_output, read_chart_or_score
from livecomp.offline.render import RenderOptions
from livecomp.offline.takes import iter_distinct_takes
from livecomp.storage.presets import DEFAULT_PRESET
from livecomp.theory.chart.model import MAX_BARS


class RenderKeywords(TypedDict, total=False):
    """The keywords of `render_melody` that do not decide its return type."""

    output: PathArgument | None
    song: str | None
    preset: PathArgument
    live: bool
    follow: bool
    band: bool
    bars: int | None
    tempo: float | None
    meter: str | None
    key: str | None
    seed: int
    generations: int | None
    ratings: bool
    on_warning: MessageHandler


@overload
def render_melody(
    source: PathArgument, *, takes: None = None, **keywords: Unpack[RenderKeywords]
) -> RenderedScore: ...
@overload
def render_melody(
    source: PathArgument, *, takes: int, **keywords: Unpack[RenderKeywords]
) -> list[RenderedScore]: ...
def render_melody(
    source: PathArgument,
    *,
    takes: int | None = None,
    output: PathArgument | None = None,
    song: str | None = None,
    preset: PathArgument = DEFAULT_PRESET,
    live: bool = False,
    follow: bool = False,
    band: bool = False,
    bars: int | None = None,
    tempo: float | None = None,
    meter: str | None = None,
    key: str | None = None,
    seed: int = 0,
    generations: int | None = None,
    ratings: bool = False,
    on_warning: MessageHandler = log_warning,
) -> RenderedScore | list[RenderedScore]:
    """Return a melody over chart text, a chart file or a MIDI file, as `livecomp render` does.

    With `takes`, return a list of that many different ones; `output` then gets a number for each.
    Raises UserError.
    """
    check_integer("takes", takes, 1, MAX_TAKES)
    check_integer("bars", bars, 1, MAX_BARS)
    check_integer("seed", seed, 0, MAX_SEED)
    check_integer("generations", generations, 0, MAX_GENERATIONS)
    check_tempo(tempo)
    source = os.fspath(source)
    output_paths = [] if output is None else _list_output_paths(expand_path(output), takes)
    for path in output_paths:
        check_score_output(path, source)
    options = RenderOptions(
        preset=os.fspath(preset),
        is_live=live,
        follow=follow,
        has_band=band,
        bar_count=bars,
        bpm=tempo,
        meter=parse_meter(meter),
        key=parse_key(key),
        seed=seed,
        generations=generations,
        use_ratings=ratings,
        output_path=output_paths[0] if output_paths else None,
    )
    piece = read_chart_or_score(source, on_warning, song, options.key, options.meter)
    results = []
    with closing(iter_distinct_takes(piece, options, takes or 1, source)) as distinct_takes:
        for index, take in enumerate(distinct_takes):
            results.append(result := RenderedScore(take.score, take.seed, source))
            if output_paths:
                result.save(output_paths[index])
    return results[0] if takes is None else results


def _list_output_paths(path: Path, take_count: int | None) -> list[Path]:
    if take_count is None:
        return [path]
    numbers = range(1, take_count + 1)
    return [path.parent / f"{path.stem}-{number}{path.suffix}" for number in numbers]
