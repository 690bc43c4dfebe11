"""Whether tunes return with their chords, keep changing over a loop, and build in a solo."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import click

from benchmarks.common.melody_sample import MelodySample, get_lead_notes
from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.rendering import build_pieces_option, load_reference_samples
from livecomp.engine.events import EngineConfig
from livecomp.offline.improvisation import improvise_live, improvise_over_spans
from livecomp.storage.presets import load_preset
from livecomp.theory.chart.parser import parse_chart
from livecomp.theory.chord import ChordSpan
from livecomp.theory.score import Score
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_SIXTEENTH

PRESETS = ("pop", "ballad", "jazz")
BLOCK_BARS = 4
MIN_RETURN_DISTANCE_BARS = 16
LOOP_CHART = "C | G | Am | F"
LOOP_MINUTES = 10
SOLO_COUNT = 12
SOLO_CHORUS_COUNT = 4
MIN_PEAK_RATIO = 1.2

NoteSet = frozenset[tuple[int, int]]  # (sixteenth, pitch)


class Setup(NamedTuple):
    """A preset, and the generations for each window if they are not the preset's."""

    preset: str
    generations: int | None


def get_note_set(sample: MelodySample) -> NoteSet:
    return frozenset((round(note.start / TICKS_PER_SIXTEENTH), note.pitch) for note in sample.notes)


def iter_blocks(sample: MelodySample, step_bars: int) -> Iterator[tuple[int, MelodySample]]:
    for bar in range(0, sample.bar_count - BLOCK_BARS + 1, step_bars):
        yield bar, sample.slice_bars(bar, BLOCK_BARS)


def list_returns(sample: MelodySample) -> list[tuple[NoteSet, NoteSet]]:
    """Return the notes of each pair of distant blocks that have the same, changing chords."""
    blocks = [(bar, block) for bar, block in iter_blocks(sample, BLOCK_BARS) if block.chords[1:]]
    return [
        (get_note_set(first), get_note_set(second))
        for (first_bar, first), (second_bar, second) in combinations(blocks, 2)
        if second_bar - first_bar >= MIN_RETURN_DISTANCE_BARS and first.chords == second.chords
    ]


def compute_section_recall(samples: Sequence[MelodySample]) -> float:
    """Return the Jaccard overlap of the returns, averaged within each sample and then over all."""
    overlaps = (
        [len(a & b) / len(a | b) for a, b in list_returns(each) if a | b] for each in samples
    )
    return fmean(fmean(values) for values in overlaps if values)


def count_most_repeated_block(sample: MelodySample) -> int:
    """Return how often the most frequent BLOCK_BARS of notes occur, starting at any bar."""
    counts = Counter(get_note_set(block) for _, block in iter_blocks(sample, 1) if block.notes)
    return max(counts.values())


def has_late_peak(sample: MelodySample) -> bool:
    """Return whether one of the last two choruses has MIN_PEAK_RATIO times the first's notes."""
    bar_count = sample.bar_count // SOLO_CHORUS_COUNT
    first, _, *late = (
        len(sample.slice_bars(chorus * bar_count, bar_count).notes)
        for chorus in range(SOLO_CHORUS_COUNT)
    )
    return max(late) >= MIN_PEAK_RATIO * first


def repeat_chords(chords: Sequence[ChordSpan], count: int) -> list[ChordSpan]:
    shifts = range(0, count * chords[-1].end, chords[-1].end)
    return [span._replace(start=span.start + shift) for shift in shifts for span in chords]


def render_chords(
    setup: Setup, chords: Sequence[ChordSpan], meter: Meter, seed: int, is_live: bool = False
) -> MelodySample:
    entry = load_preset(setup.preset)
    config = EngineConfig(entry, seed=seed)
    timing = Score((), tempos=((0, entry.preset.tempo),), meters=((0, meter),))
    if is_live:
        score = improvise_live(config, timing, chords[-1].end, chords, setup.generations)
    else:
        score = improvise_over_spans(config, timing, chords, setup.generations)
    return MelodySample(get_lead_notes(score), chords, meter)


def report_recall(setup: Setup, references: Sequence[MelodySample]) -> None:
    references = [reference for reference in references if list_returns(reference)]
    look_ahead, live = (
        compute_section_recall(
            [
                render_chords(setup, reference.chords, reference.meter, seed, is_live)
                for seed, reference in enumerate(references)
            ]
        )
        for is_live in (False, True)
    )
    print(
        f"{setup.preset:7}section recall {look_ahead:.2f}, live {live:.2f}, humans "
        f"{compute_section_recall(references):.2f} ({len(references)} pieces with a return)",
        flush=True,
    )


def report_loop(setup: Setup) -> None:
    bar_count = round(
        LOOP_MINUTES * load_preset(setup.preset).preset.tempo / COMMON_TIME.beats_per_bar
    )
    spans = parse_chart(LOOP_CHART).build_spans(COMMON_TIME)
    chords = repeat_chords(spans, bar_count // BLOCK_BARS)
    look_ahead, live = (
        count_most_repeated_block(render_chords(setup, chords, COMMON_TIME, 0, is_live))
        for is_live in (False, True)
    )
    print(
        f"{setup.preset:7}most plays of four bars over a loop {look_ahead}, live {live}", flush=True
    )


def report_solos(setup: Setup, references: Sequence[MelodySample]) -> None:
    peak_count = 0
    for seed, chorus in enumerate(references):
        chords = repeat_chords(chorus.chords, SOLO_CHORUS_COUNT)
        peak_count += has_late_peak(render_chords(setup, chords, chorus.meter, seed))
    print(f"{setup.preset:7}solos with a late peak {peak_count} of {len(references)}", flush=True)


@click.command(help=__doc__)
@corpus_argument
@click.argument("measures", nargs=-1, type=click.Choice(["recall", "loop", "solos"]))
@split_option
@build_pieces_option(60)
@click.option("--bars", "bar_count", default=32, show_default=True, help="Bars of each piece.")
@click.option("--generations", type=int, help="For each window.  [default: the preset's]")
def main(
    corpus: Path,
    measures: tuple[str, ...],
    split: str,
    max_pieces: int,
    bar_count: int,
    generations: int | None,
) -> None:
    if not measures or "recall" in measures:
        for preset in PRESETS:
            references = load_reference_samples(corpus, preset, split, max_pieces, bar_count)
            report_recall(Setup(preset, generations), references)
    if not measures or "loop" in measures:
        for preset in PRESETS:
            report_loop(Setup(preset, generations))
    if not measures or "solos" in measures:
        for preset, chorus_bars in (("jazz", 32), ("blues", 12)):
            references = load_reference_samples(corpus, preset, split, SOLO_COUNT, chorus_bars)
            report_solos(Setup(preset, generations), references)


if __name__ == "__main__":
    main()
