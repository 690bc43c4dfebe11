"""`livecomp explain`: prints a style model's decision trees as rules, and why a phrase won."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from livecomp.cli.options import SEED
from livecomp.config.melody import MAX_CLASS_COUNT, MIN_CLASS_COUNT, EvolutionSettings
from livecomp.errors import UserError

if TYPE_CHECKING:
    from livecomp.melody.fitness.evaluators import TreeEvaluator

MAX_LISTED_FEATURES = 10
MAX_RULES_PER_SECTION = 4
DISPLAY_SCALE = 10  # scores from 0 to 1 are shown from 0 to 10
ROOT_NODE = 0


@click.command("explain")
@click.argument("name", metavar="[MODEL|PRESET]", default="pop")
@click.option(
    "--classes",
    "class_count",
    type=click.IntRange(MIN_CLASS_COUNT, MAX_CLASS_COUNT),
    metavar="N",
    help="Show the paper's tree of N classes.  [default: the preset's evaluator]",
)
@click.option("--all", "show_all", is_flag=True, help="Print every rule.")
@click.option(
    "--chords",
    default="C | Am | Dm G7 | C",
    show_default=True,
    metavar="CHART",
    help="The bars over which an example phrase evolves.",
)
@click.option("--seed", type=SEED, default=0, metavar="N", help="Of the example phrase.")
def explain_command(
    name: str, class_count: int | None, show_all: bool, chords: str, seed: int
) -> None:
    """Show how a style's decision trees score melodies.  [default: pop]"""
    from msgspec.structs import replace

    from livecomp.cli.explain_boosted import print_decision, print_discriminator
    from livecomp.melody.style import STYLE_MODEL_KIND, StyleModel
    from livecomp.storage.models import load_model

    model_path, evolution = _resolve_model(name)
    style = load_model(model_path, STYLE_MODEL_KIND, StyleModel.from_arrays)
    model_name = click.format_filename(model_path.stem)
    if evolution.evaluator not in ("boosted", "tree"):
        click.echo(f'This preset has `evaluator = "{evolution.evaluator}"`, so uses no tree.')
    if class_count:
        evolution = replace(evolution, evaluator="tree", class_count=class_count)
    if style.discriminator and evolution.evaluator != "tree":
        print_discriminator(model_name, style.discriminator, show_all)
    else:
        _print_tree(model_name, style.trees[evolution.class_count], evolution.class_count, show_all)
    print_decision(style, evolution, chords, seed)


def _print_tree(name: str, tree: "TreeEvaluator", class_count: int, show_all: bool) -> None:
    from livecomp.melody.fitness.evaluators import LEAF

    leaves = [node for node, feature in enumerate(tree.split_features) if feature == LEAF]
    click.echo(
        f"{name}: a pruned tree of {class_count} classes and "
        f"{len(leaves)} rules, from {tree.example_counts[ROOT_NODE]:,} phrases of four bars.\n"
        "Marks go by origin, not by ear: 10 is human, then damaged, machine-made, and 0 random."
    )
    _print_important_features(tree)
    if show_all:
        _print_rules("Every rule", tree, sorted(leaves, key=lambda leaf: -tree.scores[leaf]))
    else:
        ranked_leaves = _rank_by_significance(tree, leaves)
        rule_count = min(MAX_RULES_PER_SECTION, len(leaves) // 2)
        _print_rules("It likes", tree, ranked_leaves[:rule_count])
        _print_rules("It dislikes", tree, ranked_leaves[::-1][:rule_count])


def _rank_by_significance(tree: "TreeEvaluator", leaves: list[int]) -> list[int]:
    """Sort by a leaf's excess over the mean score, times the square root of its example count."""
    import numpy as np

    excess = tree.scores[leaves] - tree.scores[ROOT_NODE]
    significance = excess * np.sqrt(tree.example_counts[leaves])
    return [leaves[index] for index in np.argsort(-significance, kind="stable")]


def _print_important_features(tree: "TreeEvaluator") -> None:
    from livecomp.melody.features.definitions import FEATURES

    click.echo("\nWhat matters most")
    features = zip(tree.compute_importances(), FEATURES, strict=True)
    for importance, feature in sorted(features, key=lambda pair: -pair[0])[:MAX_LISTED_FEATURES]:
        if importance:
            click.echo(f"  {importance:4.0%}  {feature.description} ({feature.name})")


def _print_rules(title: str, tree: "TreeEvaluator", leaves: Iterable[int]) -> None:
    click.echo(f"\n{title}")
    for leaf in leaves:
        score, phrase_count = DISPLAY_SCALE * tree.scores[leaf], tree.example_counts[leaf]
        click.echo(f"  Mark {score:.1f} ({phrase_count:,} phrases) when")
        for condition in tree.get_path_conditions(leaf):
            text = f"{condition.summary} ({condition})" if condition.summary else condition
            click.echo(f"    - {text}")


def _resolve_model(name: str) -> tuple[Path, EvolutionSettings]:
    """Return the model file and settings of the preset `name`, or else the model `name`."""
    from livecomp.storage.models import MODEL_SUFFIX, find_style
    from livecomp.storage.preset_files import PRESET_SUFFIX
    from livecomp.storage.presets import load_preset

    if name.endswith(MODEL_SUFFIX):
        return find_style(name), EvolutionSettings()
    try:
        entry = load_preset(name)
    except UserError as preset_error:
        if name.endswith(PRESET_SUFFIX):
            raise
        try:
            return find_style(name), EvolutionSettings()
        except UserError:
            raise preset_error from None
    if entry.preset.mode == "bass":
        raise UserError(
            f"The preset {entry.name!r} is for bass mode, which has no tree. "
            "Name a melody preset or model, such as pop."
        )
    return Path(entry.model_file), entry.preset.evolution
