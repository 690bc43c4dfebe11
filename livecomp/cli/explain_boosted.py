"""The output of `livecomp explain` for the boosted trees, and its account of one real decision."""

from collections import defaultdict

import click
import numpy as np

from livecomp.config.melody import EvolutionSettings
from livecomp.errors import UserError
from livecomp.melody.features.definitions import FEATURES
from livecomp.melody.fitness.discriminator import INPUT_NAMES, SPLIT_COUNT, Discriminator
from livecomp.melody.fitness.explanation import FeatureCondition, describe_input, summarize_input
from livecomp.melody.generator import PhraseGenerator
from livecomp.melody.request import ChordWindow, PhraseRequest
from livecomp.melody.style import StyleModel
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.pitch import format_pitch
from livecomp.theory.scale import analyze_spans
from livecomp.timing.meter import COMMON_TIME

MAX_LISTED_INPUTS = 10
MAX_LISTED_CONDITIONS = 6
MAX_LISTED_REASONS = 5
MAX_WINDOW_BARS = 8


def print_discriminator(name: str, discriminator: Discriminator, show_all: bool) -> None:
    click.echo(
        f"{name}: {len(discriminator.thresholds)} boosted trees that tell human phrases from this "
        "generator's own winners.\n"
        "A phrase gets points for what people write more often than the generator would."
    )
    click.echo("\nWhat matters most")
    for index in np.argsort(-discriminator.importances)[:MAX_LISTED_INPUTS]:
        if importance := discriminator.importances[index]:
            click.echo(f"  {importance:4.0%}  {describe_input(index)} ({INPUT_NAMES[index]})")
    if show_all:
        for tree in range(len(discriminator.thresholds)):
            click.echo(f"\nTree {tree + 1}")
            _print_subtree(discriminator, tree, 0, "  ")
        return
    ranked = sorted(_sum_root_effects(discriminator).items(), key=lambda item: -item[1][0])
    for title, sign in ("It likes", 1), ("It dislikes", -1):
        click.echo(f"\n{title}")
        for (index, is_above), (points, threshold) in ranked[::sign][:MAX_LISTED_CONDITIONS]:
            if points * sign > 0:
                condition = _format_condition(index, threshold, is_above)
                click.echo(f"  {points:+.2f}  {summarize_input(index, is_above)} ({condition})")


def print_decision(style: StyleModel, settings: EvolutionSettings, chords: str, seed: int) -> None:
    """Evolve a phrase over the chart `chords`, and print the terms that decided the winner."""
    chart = parse_chart(chords)
    meter = chart.meter or COMMON_TIME
    spans = chart.build_spans(meter)
    bar_count, remainder = divmod(spans[-1].end, meter.bar_ticks)
    if remainder or bar_count > MAX_WINDOW_BARS:
        raise UserError(f"--chords takes 1 to {MAX_WINDOW_BARS} bars in one meter.")
    request = PhraseRequest(0, ChordWindow(meter, bar_count, tuple(analyze_spans(spans))))
    generator = PhraseGenerator(style, settings, seed)
    phrase = generator.evolve_phrase(request, settings.generations)
    click.echo(f"\nOne decision: {chords}, seed {seed}, generation {phrase.generation}")
    for label, candidate in zip(("Winner", "Second"), phrase.candidates, strict=False):
        pitches = " ".join(format_pitch(note.pitch) for note in candidate.notes)
        click.echo(f"  {label}, fitness {candidate.fitness:.2f}: {pitches}")
    if reasons := generator.explain_phrase(request.phrase_id):
        lead = sum(reason.advantage for reason in reasons)
        rival_count = len(phrase.candidates) - 1
        click.echo(f"  Its cost is {lead:.3f} below the mean of the next {rival_count} candidates:")
        for reason in reasons[:MAX_LISTED_REASONS]:
            click.echo(f"    {reason.advantage:+.3f}  {reason}")
        other_total = sum(reason.advantage for reason in reasons[MAX_LISTED_REASONS:])
        click.echo(f"    {other_total:+.3f}  all other terms")


def _sum_root_effects(discriminator: Discriminator) -> dict[tuple[int, bool], tuple[float, float]]:
    """Return the points that the first splits give to each input's extremes, and from where.

    A first split applies to every melody. The key is the input, and whether it is high.
    """
    splits = defaultdict(list)
    for inputs, thresholds, values in zip(
        discriminator.split_inputs, discriminator.thresholds, discriminator.node_values, strict=True
    ):
        for is_above in False, True:
            splits[int(inputs[0]), is_above].append(
                (values[1 + is_above] - values[0], thresholds[0])
            )
    effects = {}
    for key, pairs in splits.items():
        points, thresholds = np.array(pairs).T
        effects[key] = points.sum(), thresholds.max() if key[1] else thresholds.min()
    return effects


def _print_subtree(discriminator: Discriminator, tree: int, node: int, indent: str) -> None:
    if node >= SPLIT_COUNT or np.ptp(discriminator.node_values[tree, _list_leaves(node)]) == 0:
        click.echo(f"{indent}{discriminator.node_values[tree, node]:+.3f}")
        return
    index, threshold = discriminator.split_inputs[tree, node], discriminator.thresholds[tree, node]
    for is_above in False, True:
        click.echo(indent + _format_condition(index, float(threshold), is_above))
        _print_subtree(discriminator, tree, 2 * node + 1 + is_above, indent + "  ")


def _list_leaves(node: int) -> list[int]:
    if node >= SPLIT_COUNT:
        return [node]
    return _list_leaves(2 * node + 1) + _list_leaves(2 * node + 2)


def _format_condition(index: int, threshold: float, is_above: bool) -> str:
    if index >= len(FEATURES):
        return f"{describe_input(index)}: {'over' if is_above else 'at most'} {threshold:.3f}"
    condition = FeatureCondition(index)
    return str(
        condition._replace(low=threshold) if is_above else condition._replace(high=threshold)
    )
