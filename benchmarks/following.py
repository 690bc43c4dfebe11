"""Melody quality when chords are recognized live, compared with knowing every chord in advance.

A simulated performer plays each unseen piece's chords about 25 ms late, rolled from the bass up.
"""

import gc
from collections.abc import Sequence
from pathlib import Path
from random import Random

import click
import numpy as np

from benchmarks.common.call_timing import time_call_ms
from benchmarks.common.melody_distance import compute_distance, compute_statistic_distances
from benchmarks.common.melody_sample import (
    MelodySample,
    compute_chord_time_ratio,
    get_lead_notes,
    sample_from_piece,
)
from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.pieces import load_pieces
from benchmarks.common.rendering import build_pieces_option, normalize_rhythms
from benchmarks.common.synthetic_parts import MEAN_DELAY_S, build_rolled_comping
from livecomp.engine.commands.types import SetChord, TogglePlayback
from livecomp.engine.events import EngineConfig
from livecomp.offline.improvisation import improvise_live, improvise_over_spans
from livecomp.offline.virtual_runner import VirtualRunner
from livecomp.storage.presets import load_preset
from livecomp.theory.chord import Chord
from livecomp.theory.pitch import Note
from livecomp.theory.score import Score
from livecomp.theory.spans import slice_notes
from livecomp.timing.tempo import Tempo
from livecomp.training.corpus.piece import Piece

TIMED_PIECE_COUNT = 8
DETAIL_ROW_COUNT = 8


def select_first_beats(sample: MelodySample) -> MelodySample:
    """Keep only what sounds in the first beat after each chord change."""
    notes = []
    for span in sample.chords[1:]:
        for note in sample.notes:
            start = max(note.start, span.start)
            end = min(note.end, span.start + sample.meter.beat_ticks)
            if start < end:
                notes.append(Note(start, end - start, note.pitch))
    return sample._replace(notes=notes)


def extract_sample(score: Score, reference: MelodySample) -> MelodySample:
    """Return the lead part of `score` over the chords of `reference`."""
    return reference._replace(notes=slice_notes(get_lead_notes(score), 0, reference.end_tick))


def report_quality(style: str, pieces: Sequence[Piece], show_details: bool) -> None:
    entry = load_preset(style)
    references, look_ahead, live = [], [], []
    for seed, piece in enumerate(pieces):
        reference, config = sample_from_piece(piece), EngineConfig(entry, seed=seed)
        comping = build_rolled_comping(reference.chords, piece.bpm, Random(seed))
        score = Score((comping,), tempos=((0, piece.bpm),), meters=((0, piece.meter),))
        references.append(reference)
        look_ahead_score = improvise_over_spans(config, score, reference.chords)
        look_ahead.append(extract_sample(look_ahead_score, reference))
        live.append(extract_sample(improvise_live(config, score, reference.end_tick), reference))
    references, look_ahead, live = (
        normalize_rhythms(style, samples) for samples in (references, look_ahead, live)
    )
    first_beat_ratio = compute_chord_time_ratio(
        map(select_first_beats, live), map(select_first_beats, references)
    )
    print(
        f"{style:8}{len(references):6}{compute_distance(look_ahead, references):12.3f}"
        f"{compute_distance(live, references):20.3f}"
        f"{compute_chord_time_ratio(live, references):24.2f}{first_beat_ratio:12.2f}",
        flush=True,
    )
    if show_details:
        live_rows = compute_statistic_distances(live, references)
        look_ahead_rows = compute_statistic_distances(look_ahead, references)
        names = sorted(live_rows, key=lambda n: look_ahead_rows[n].distance - live_rows[n].distance)
        for name in names[:DETAIL_ROW_COUNT]:
            values = (*live_rows[name], *look_ahead_rows[name])
            print(f"    {name:26}", *(f"{value:7.2f}" for value in values))


def time_replanning_ms(piece: Piece) -> list[float]:
    """Time the engine's response to each chord of `piece`: prediction, then pitch correction."""
    config = EngineConfig(load_preset("pop"), bpm=piece.bpm, meter=piece.meter)
    runner, tempo = VirtualRunner(config, generations=1), Tempo(piece.bpm)

    def change_chord(chord: Chord) -> None:
        runner.execute_command(SetChord(chord))
        runner.engine.update_plan(runner.now_s)

    runner.execute_command(TogglePlayback())
    times_ms = []
    for span in piece.chords:
        runner.run_until(tempo.tick_to_seconds(span.start) + MEAN_DELAY_S)
        if span.chord:
            times_ms.append(time_call_ms(change_chord, span.chord))
    return times_ms


def report_speed(pieces: Sequence[Piece]) -> None:
    gc.freeze()  # as in the engine process
    times_ms = [time_ms for piece in pieces for time_ms in time_replanning_ms(piece)]
    median_ms, p99_ms = np.percentile(times_ms, (50, 99))
    print(
        f"Replanning after {len(times_ms)} chord changes: median {median_ms:.2f} ms, "
        f"p99 {p99_ms:.2f} ms (target 1 ms)"
    )


@click.command(help=__doc__)
@corpus_argument
@click.option("--style", "styles", multiple=True, default=("pop", "jazz", "ballad"))
@split_option
@build_pieces_option(60)
@click.option("--details", is_flag=True, help="Show the statistics that live play worsens most.")
@click.option("--speed", is_flag=True, help="Only time the replanning after a chord change.")
def main(
    corpus: Path, styles: Sequence[str], split: str, max_pieces: int, details: bool, speed: bool
) -> None:
    if speed:
        report_speed(load_pieces(corpus, ["pop"], split)[: min(max_pieces, TIMED_PIECE_COUNT)])
        return
    print("style   pieces  look-ahead  live (0.22; +0.05)  chord tones (0.9-1.15)  first beat")
    for style in styles:
        report_quality(style, load_pieces(corpus, [style], split)[:max_pieces], details)


if __name__ == "__main__":
    main()
