"""Melody quality and chord recognition while following, against the same input on a known grid.

A simulated performer plays each unseen piece with a drifting tempo: the piano part of a pop song,
or block chords over a standard. Each melody is measured twice: at the true times of its notes,
where the tracker's timing error counts as rhythm, and with each beat moved to the nearest true one.
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import click
import numpy as np

from benchmarks.common.melody_distance import compute_distance
from benchmarks.common.melody_sample import DEFAULT_SAMPLE_BARS, MelodySample, get_lead_notes
from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.pieces import load_pieces
from benchmarks.common.recordings import get_root_and_third
from benchmarks.common.rendering import build_pieces_option
from livecomp.beat.clock import convert_bpm_to_period_s, convert_period_to_bpm
from livecomp.beat.positions import get_pulse_ticks
from livecomp.capture.score_builder import build_score
from livecomp.engine.events import CaptureEvent, EngineConfig
from livecomp.offline.following import FollowingRunner
from livecomp.offline.improvisation import LIVE_GENERATION_LATENCY_S
from livecomp.offline.score_runner import ScoreRunner, build_midi_inputs
from livecomp.offline.virtual_runner import VirtualRunner
from livecomp.storage.presets import load_preset
from livecomp.theory.chord import Chord
from livecomp.theory.score import Score
from livecomp.theory.spans import slice_notes
from livecomp.timing.tempo import TempoMap
from livecomp.training.beat.performances import build_texture
from livecomp.training.beat.simulation import (
    START_S,
    TimingNoise,
    simulate_performance,
    slice_part,
)
from livecomp.training.corpus.piece import Piece

CHORD_SAMPLE_TICKS = 30


class Result(NamedTuple):
    """One run's melody on the true grid, and whether the chord was right at each sampled tick."""

    melody: MelodySample
    beat_aligned_melody: MelodySample
    chord_matches: list[bool]


def perform_piece(piece: Piece) -> tuple[Score, MelodySample]:
    """Return a performance whose tempo map has the true beats, and the human melody of its bars."""
    meter, random = piece.meter, Random(piece.id)
    first_chord_tick = next(span.start for span in piece.chords if span.chord)
    first_bar = -(-max(piece.melody[0].start, first_chord_tick) // meter.bar_ticks)
    whole_piece = MelodySample(piece.melody, piece.chords, meter)
    reference = whole_piece.slice_bars(first_bar, DEFAULT_SAMPLE_BARS)
    if piece.piano:
        start = first_bar * meter.bar_ticks
        part = slice_part(piece.piano, start, start + reference.end_tick)
    else:
        part = build_texture(reference.chords, meter, "block chords", random)
    period_s = convert_bpm_to_period_s(piece.bpm, meter)
    performance = simulate_performance(part, meter, period_s, TimingNoise(), random)
    tempos = tuple(
        (index * get_pulse_ticks(meter), convert_period_to_bpm(pulse_s, meter))
        for index, pulse_s in enumerate(np.diff(performance.pulse_times_s).tolist())
    )
    tempo_map = TempoMap(tempos)
    played = build_score(
        CaptureEvent(max(0, round(tempo_map.seconds_to_tick(time_s - START_S))), "Keys", message)
        for time_s, message, _ in performance.messages
    )
    return Score(played.parts, tempos, ((0, meter),)), reference


def run_engine(config: EngineConfig, score: Score, reference: MelodySample, follow: bool) -> Result:
    true_map = TempoMap(score.tempos)
    change_ticks: list[float] = [-1.0]
    chords: list[Chord | None] = [None]

    def watch_chords(runner: VirtualRunner) -> None:
        def record_change() -> None:
            chord, _, _ = runner.engine.get_recognized_chord(runner.now_s)
            if chord != chords[-1]:
                change_ticks.append(true_map.seconds_to_tick(runner.now_s))
                chords.append(chord)

        runner.on_iteration = record_change

    if follow:
        watch_chords(follower := FollowingRunner(config, None, None, LIVE_GENERATION_LATENCY_S))
        captured = follower.play_score(score)
    else:
        watch_chords(runner := ScoreRunner(config, score, LIVE_GENERATION_LATENCY_S))
        captured = runner.play_inputs(build_midi_inputs(score.parts), reference.end_tick)
    captured_map = TempoMap(captured.tempos)

    def convert_tick(tick: int) -> int:
        return round(true_map.seconds_to_tick(captured_map.tick_to_seconds(tick)))

    def align_tick(tick: int) -> int:
        beat_ticks = reference.meter.beat_ticks
        offset = (tick + beat_ticks // 2) % beat_ticks - beat_ticks // 2
        return round(convert_tick(tick - offset) / beat_ticks) * beat_ticks + offset

    def convert_melody(convert: Callable[[int], int]) -> MelodySample:
        notes = [
            note._replace(start=start, length=max(1, convert(note.end) - start))
            for note in get_lead_notes(captured)
            if (start := convert(note.start)) >= 0
        ]
        return reference._replace(notes=slice_notes(sorted(notes), 0, reference.end_tick))

    matches = [
        get_root_and_third(chords[index - 1]) == get_root_and_third(span.chord)
        for span in reference.chords
        if span.chord
        for index in np.searchsorted(change_ticks, range(span.start, span.end, CHORD_SAMPLE_TICKS))
    ]
    return Result(convert_melody(convert_tick), convert_melody(align_tick), matches)


def report_style(style: str, pieces: Sequence[Piece]) -> None:
    entry, cases = load_preset(style), [perform_piece(piece) for piece in pieces]
    references = [reference for _, reference in cases]
    for follow in (False, True):
        results = [
            run_engine(EngineConfig(entry, seed=seed), score, reference, follow)
            for seed, (score, reference) in enumerate(cases)
        ]
        distance = compute_distance([result.melody for result in results], references)
        aligned = compute_distance([result.beat_aligned_melody for result in results], references)
        accuracy = np.mean([match for result in results for match in result.chord_matches])
        grid = "followed" if follow else "known"
        print(
            f"{style:8}{len(cases):6}  {grid:9}{distance:9.3f}{aligned:9.3f}{accuracy:14.1%}",
            flush=True,
        )


@click.command(help=__doc__)
@corpus_argument
@click.option("--style", "styles", multiple=True, default=("pop", "jazz"))
@split_option
@build_pieces_option(40)
def main(corpus: Path, styles: Sequence[str], split: str, max_pieces: int) -> None:
    print("style   pieces  grid      distance  aligned  chords right")
    for style in styles:
        report_style(style, load_pieces(corpus, [style], split)[:max_pieces])


if __name__ == "__main__":
    main()
