"""Bass mode's chords on pop and jazz bass lines, with and without their charts."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import groupby, pairwise
from pathlib import Path

import click

from benchmarks.common.options import corpus_argument
from benchmarks.common.pieces import SPLITS, load_pieces
from benchmarks.harmony import print_row
from livecomp.config.harmony import RuleSetName
from livecomp.harmony.lead_sheet.estimation import ChordEstimator
from livecomp.harmony.lead_sheet.line import estimate_changes
from livecomp.harmony.lead_sheet.online import OnlineChordHarmonizer
from livecomp.harmony.lead_sheet.slots import SYNCOPATION_TICKS
from livecomp.loading.model_loader import load_harmony_model
from livecomp.offline.harmonize import HarmonizeOptions, harmonize_score
from livecomp.theory.chart.model import Bar, Chart
from livecomp.theory.chord import Chord, format_chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import build_mask, is_in_mask
from livecomp.theory.score import Part, Score
from livecomp.theory.spans import get_span_at
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER
from livecomp.training.harmony.bass_lines import BassLine, iter_bass_lines

Changes = Sequence[tuple[int, Chord]]  # (start tick, chord)
RULE_SETS: tuple[RuleSetName, ...] = ("pop", "jazz")
CHART_LINE_STEP = 20  # every twentieth line is also harmonized with its chart


def harmonize_line(line: BassLine, options: HarmonizeOptions) -> Score:
    bass = Part("Bass", 0, tuple(line.notes))
    return harmonize_score(Score((bass,), ((0, line.bpm),), ((0, line.meter),)), bass, options)


def build_baselines(line: BassLine) -> dict[str, Changes]:
    """Return a triad on the first note of each bar, for three ways to choose its third."""
    pitch_counts = Counter(note.pitch % 12 for note in line.notes)
    scale_mask = max(
        (Key(tonic).mask for tonic in range(12)),
        key=lambda mask: sum(n for pitch, n in pitch_counts.items() if is_in_mask(pitch, mask)),
    )
    baselines: dict[str, list[tuple[int, Chord]]] = {"major": [], "diatonic": [], "true third": []}
    for _, notes in groupby(line.notes, lambda note: note.start // line.meter.bar_ticks):
        first = next(notes)
        expected = get_span_at(line.chords, first.start + TICKS_PER_EIGHTH).chord
        is_minor_by_name = {
            "major": False,
            "diatonic": not is_in_mask(first.pitch + 4, scale_mask),
            "true third": expected is not None and expected.third == 3,
        }
        for name, is_minor in is_minor_by_name.items():
            baselines[name].append((first.start, Chord.from_root(first.pitch, "m" * is_minor)))
    return dict(baselines)


def count_matches(line: BassLine, changes: Changes) -> Counter[str]:
    """Compare in the middle of each quarter note whose annotated chord has a third."""
    counts = Counter(
        bars=len({note.start // line.meter.bar_ticks for note in line.notes}),
        changes=sum(before[1] != after[1] for before, after in pairwise(changes)),
    )
    starts = [start for start, _ in changes]
    first_beat = line.notes[0].start // TICKS_PER_QUARTER * TICKS_PER_QUARTER
    for tick in range(first_beat + TICKS_PER_EIGHTH, line.notes[-1].end, TICKS_PER_QUARTER):
        expected = get_span_at(line.chords, tick).chord
        if expected and expected.third:
            _, chord = changes[max(bisect_right(starts, tick) - 1, 0)]
            is_match = (chord.root, chord.third) == (expected.root, expected.third)
            counts.update(beats=1, matches=is_match)
    return counts


def build_line_chart(line: BassLine) -> Chart:
    """Return the annotated chords as a chart with one slot for each quarter note."""
    bar_ticks, bars = line.meter.bar_ticks, []
    for start in range(0, line.notes[-1].end, bar_ticks):
        ticks = range(start + TICKS_PER_EIGHTH, start + bar_ticks, TICKS_PER_QUARTER)
        chords = tuple(get_span_at(line.chords, tick).chord for tick in ticks)
        bars.append(Bar(chords, tuple(map(format_chord, chords))))
    return Chart(tuple(bars), line.meter)


def count_complete_bars(line: BassLine, chart: Chart, score: Score) -> Counter[str]:
    """Count the bars whose voices have the third and seventh of each chord that the bass is under.

    The bass is under a chord if one of its notes starts during that chord.
    """
    voice_notes = [note for part in score.parts[:3] for note in part.notes]
    onsets = [note.start for note in line.notes]
    is_complete_by_bar: dict[int, bool] = {}
    for span in chart.build_spans(line.meter):
        if span.chord and bisect_right(onsets, span.end - 1) > bisect_right(onsets, span.start - 1):
            chord, bar = span.chord, span.start // line.meter.bar_ticks
            guide_tones = [tone for tone in chord.intervals if tone in (chord.third, 10, 11)]
            sounding = build_mask(
                note.pitch for note in voice_notes if span.start <= note.start < span.end
            )
            is_complete = all(is_in_mask(chord.root + tone, sounding) for tone in guide_tones)
            is_complete_by_bar[bar] = is_complete_by_bar.get(bar, True) and is_complete
    return Counter(bars=len(is_complete_by_bar), complete=sum(is_complete_by_bar.values()))


def list_live_changes(line: BassLine, harmonizer: OnlineChordHarmonizer) -> Changes:
    """Call the harmonizer as the engine does, without the cost of running an engine."""
    changes = []
    harmonizer.reset_line()
    for note in line.notes:
        time_s = note.start / TICKS_PER_QUARTER * 60 / line.bpm
        result = harmonizer.harmonize_note(
            note.pitch, time_s, note.start, line.meter, line.bpm, None
        )
        changes.append((note.start, result.chord))
        tick = harmonizer.syncopation_tick
        if tick is not None and note.end > tick + SYNCOPATION_TICKS:
            result = harmonizer.harmonize_syncopation(line.meter, None)
            changes.append((tick + SYNCOPATION_TICKS, result.chord))
    return changes


def report_charts(lines: Sequence[BassLine], rules: RuleSetName) -> None:
    for method, is_live in (("look-ahead", False), ("live", True)):
        counts: Counter[str] = Counter()
        for line in lines:
            chart = build_line_chart(line)
            score = harmonize_line(line, HarmonizeOptions(is_live, rules, chart=chart))
            counts.update(count_complete_bars(line, chart, score))
        print(f"{rules} with a chart, {method}: {counts['complete']:,} of {counts['bars']:,} bars")


def report_rule_set(lines: Sequence[BassLine], rules: RuleSetName) -> None:
    totals: dict[str, Counter[str]] = {}
    estimator = ChordEstimator(rules, load_harmony_model().chord_tables[rules])
    harmonizer = OnlineChordHarmonizer(estimator, rules)
    for line in lines:
        changes_by_method = build_baselines(line)
        changes = estimate_changes(line.notes, [(0, line.meter)], estimator, None)
        changes_by_method["look-ahead"] = [(tick, chord) for tick, chord, _ in changes if chord]
        changes_by_method["live"] = list_live_changes(line, harmonizer)
        for method, method_changes in changes_by_method.items():
            totals.setdefault(method, Counter()).update(count_matches(line, method_changes))
    print(f"\n{rules}: {len(lines)} lines, {totals['live']['beats']:,} beats")
    print_row("Method", "Root and third, %", "Changes per bar")
    for method, counts in totals.items():
        accuracy = 100 * counts["matches"] / counts["beats"]
        print_row(method, accuracy, counts["changes"] / counts["bars"])


@click.command(help=__doc__)
@corpus_argument
@click.option("--split", type=click.Choice(SPLITS), default="test", show_default=True)
@click.option("--only", type=click.Choice((*RULE_SETS, "charts")), help="One part of the report.")
def main(corpus: Path, split: str, only: str | None) -> None:
    lines = list(iter_bass_lines(load_pieces(corpus, ("pop", "jazz", "blues"), split), corpus))
    for rules in RULE_SETS:
        style_lines = [line for line in lines if line.rules == rules]
        if only in (None, rules):
            report_rule_set(style_lines, rules)
        if only in (None, "charts"):
            report_charts(style_lines[::CHART_LINE_STEP], rules)


if __name__ == "__main__":
    main()
