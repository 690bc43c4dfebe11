"""`harmonize_bass`: three voices above a bass line."""

from typing import get_args

from livecomp.api.arguments import (
    MAX_SEED,
    MessageHandler,
    PathArgument,
    check_choice,
    check_integer,
    expand_path,
    log_warning,
    parse_key,
)
from livecomp.api.rendered_score import RenderedScore
from livecomp.config.harmony import RuleSetName, SolverName
from livecomp.errors import UserError
from livecomp.offline.files import check_output_length, check_score_output, read_chart_or_score
from livecomp.offline.harmonize import HarmonizeOptions, harmonize_score, read_bass_line
from livecomp.theory.chart.model import Chart


def harmonize_bass(
    source: PathArgument,
    *,
    output: PathArgument | None = None,
    live: bool = False,
    rules: RuleSetName = "bach",
    chart: PathArgument | None = None,
    song: str | None = None,
    solver: SolverName = "exact",
    key: str | None = None,
    seed: int = 0,
    on_warning: MessageHandler = log_warning,
) -> RenderedScore:
    """Add three voices to the bass line of a MIDI file, as `livecomp harmonize` does.

    `chart` is chart text or a chart file. Raises UserError.
    """
    check_choice("rules", rules, get_args(RuleSetName))
    check_choice("solver", solver, get_args(SolverName))
    check_integer("seed", seed, 0, MAX_SEED)
    options = HarmonizeOptions(
        is_live=live, rules=rules, solver=solver, key=parse_key(key), seed=seed
    )
    source_path = expand_path(source)
    output_path = None if output is None else expand_path(output)
    if output_path:
        check_score_output(output_path, source_path)
    if chart is not None:
        if output_path:
            check_score_output(output_path, str(chart))
        piece = read_chart_or_score(str(chart), on_warning, song, options.key)
        if not isinstance(piece, Chart):
            raise UserError(f"{chart} is a MIDI file. Give --chart chord symbols or a chart file.")
        options = options._replace(chart=piece)
    elif song is not None:
        raise UserError("--song chooses from a playlist. Give the playlist with --chart.")
    score, bass = read_bass_line(source_path, on_warning)
    check_output_length(output_path, score, max(note.end for note in bass.notes))
    result = RenderedScore(harmonize_score(score, bass, options), seed, str(source_path))
    if output_path:
        result.save(output_path)
    return result
