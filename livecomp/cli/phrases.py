"""`livecomp phrases`: lists the kept phrases, or exports one."""

from pathlib import Path

import click

from livecomp.cli.options import ExpandedPath, print_warning, print_written_path
from livecomp.filesystem import replace_control_characters


@click.command("phrases")
@click.argument("name", required=False)
@click.option(
    "-o",
    "--output",
    "output_path",
    type=ExpandedPath(dir_okay=False),
    metavar="OUT.mid|.wav|.musicxml",
    help="The file to which the phrase NAME is exported.",
)
def phrases_command(name: str | None, output_path: Path | None) -> None:
    """List the kept phrases, or export one."""
    if name is None and output_path is None:
        _print_phrases()
    elif name is None or output_path is None:
        raise click.UsageError("To export a phrase, give both its NAME and -o.")
    else:
        from livecomp.capture.phrase_score import build_phrase_score
        from livecomp.offline.files import check_score_output, write_score
        from livecomp.storage.kept_phrases import load_kept_phrase

        check_score_output(output_path, source="")
        write_score(output_path, build_phrase_score(load_kept_phrase(name)))
        print_written_path(output_path)


def _print_phrases() -> None:
    from livecomp.storage.kept_phrases import get_phrases_directory, list_kept_phrases

    phrases = list_kept_phrases(print_warning)
    name_width = max((len(phrase.name) for phrase in phrases), default=0)
    for phrase in phrases:
        click.echo(replace_control_characters(f"{phrase.name:<{name_width}}  {phrase.description}"))
    click.echo(f"Kept phrases are in {click.format_filename(get_phrases_directory())}", err=True)
