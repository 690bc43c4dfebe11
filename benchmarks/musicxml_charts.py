"""OpenEWLD's lead sheets read as charts, against music21's chord symbols and repeat expansion."""

import warnings
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import click

from benchmarks.common.options import corpus_argument
from livecomp.errors import UserError
from livecomp.storage.charts import read_chart, read_chart_text
from livecomp.theory.chart.musicxml import parse_lead_sheet
from livecomp.theory.chord import Chord
from livecomp.theory.symbols import try_parse_chord
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_QUARTER


class Change(NamedTuple):
    """A chord change. `pitch_classes` includes the bass."""

    tick: int
    root: int
    bass: int
    pitch_classes: frozenset[int]


def list_changes(chords: Iterable[tuple[int, Chord | None]]) -> list[Change]:
    return remove_restatements(
        Change(tick, chord.root, chord.bass, frozenset({*chord.pitch_classes, chord.bass}))
        for tick, chord in chords
        if chord
    )


def remove_restatements(changes: Iterable[Change]) -> list[Change]:
    """Keep the last of the changes at one tick, and the first of consecutive equal chords."""
    result: list[Change] = []
    for change in {change.tick: change for change in changes}.values():
        if not result or result[-1][1:] != change[1:]:
            result.append(change)
    return result


def read_music21_changes(path: Path) -> tuple[list[Change], list[Change] | None]:
    """Return the changes in written and in playing order; None if music21 cannot expand them."""
    import music21

    def list_stream_changes(stream: Any) -> list[Change]:
        return remove_restatements(
            Change(
                round(symbol.offset * TICKS_PER_QUARTER),
                symbol.root().pitchClass,
                symbol.bass().pitchClass,
                frozenset(symbol.pitchClasses),
            )
            for symbol in stream.flatten().getElementsByClass("ChordSymbol")
            if symbol.pitches
        )

    score: Any = music21.converter.parseFile(path, forceSource=True, storePickle=False)
    written_changes = list_stream_changes(score.parts[0])
    try:
        return written_changes, list_stream_changes(score.parts[0].expandRepeats())
    except (music21.exceptions21.Music21Exception, IndexError):
        return written_changes, None


def read_own_changes(path: Path) -> tuple[list[Change], list[Change]]:
    symbols = sorted(parse_lead_sheet(read_chart_text(path)).symbols_by_tick.items())
    chart = read_chart(path)
    spans = chart.build_spans(chart.meter or COMMON_TIME)
    return (
        list_changes((tick, try_parse_chord(symbol)) for tick, symbol in symbols),
        list_changes((span.start, span.chord) for span in spans),
    )


def count_agreements(own: list[Change], reference: list[Change]) -> Counter[str]:
    """Count over the ticks at which either reader has a change."""
    own_by_tick = {change.tick: change for change in own}
    pairs = [(own_by_tick[each.tick], each) for each in reference if each.tick in own_by_tick]
    return Counter(
        songs=1,
        changes=len(own) + len(reference) - len(pairs),
        same_root=sum(first[:3] == second[:3] for first, second in pairs),
        same_tones=sum(first == second for first, second in pairs),
    )


@click.command(help=__doc__)
@corpus_argument
def main(corpus: Path) -> None:
    warnings.simplefilter("ignore")
    totals: dict[str, Counter[str]] = {"Written order": Counter(), "Playing order": Counter()}
    for path in sorted((corpus / "openewld").rglob("*.mxl")):
        try:
            own_changes = read_own_changes(path)
        except UserError as error:
            click.echo(f"Rejected: {error}")
            continue
        for name, own, reference in zip(
            totals, own_changes, read_music21_changes(path), strict=True
        ):
            if reference is not None:
                totals[name] += count_agreements(own, reference)
    for name, total in totals.items():
        click.echo(
            f"{name}: {total['songs']} songs, {total['changes']:,} changes; beat, root and bass "
            f"{total['same_root'] / total['changes']:.2%}, every tone too "
            f"{total['same_tones'] / total['changes']:.2%}"
        )


if __name__ == "__main__":
    main()
