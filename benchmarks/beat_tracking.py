"""Accuracy, response and speed of beat following, beside a fixed tempo and a phase-locked loop."""

import math
import time
from collections.abc import Callable, Sequence
from functools import cache
from itertools import cycle, repeat
from pathlib import Path
from random import Random

import click
import numpy as np

from benchmarks.common.beat_cases import (
    SKIPPED_BEATS,
    TOLERANCE_S,
    BeatCase,
    build_case,
    get_piano_part,
    measure_beats,
    perform_piano_part,
    perform_texture,
    read_asap,
)
from benchmarks.common.options import corpus_argument, split_option
from benchmarks.common.phase_locked_loop import track_with_loop
from benchmarks.common.pieces import load_pieces
from harness.adaptive_performer import play_adaptively
from livecomp.beat.clock import convert_period_to_bpm
from livecomp.beat.follower import BeatFollower
from livecomp.beat.positions import get_pulse_ticks
from livecomp.beat.priors import DEFAULT_METERS, TrackerPriors
from livecomp.beat.replay import Beat, replay_messages
from livecomp.capture.score_builder import build_score
from livecomp.engine.events import CaptureEvent
from livecomp.loading.model_loader import load_beat_model
from livecomp.offline.following import Beat as EngineBeat
from livecomp.offline.following import list_beats
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.tempo import DEFAULT_BPM, Tempo
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.beat.performances import SHORTENED_DURATION_FACTOR, shorten_bars
from livecomp.training.beat.simulation import MACHINE_TIMING, TimingNoise, simulate_performance
from livecomp.training.corpus.piece import Piece

PRESET_PRIORS = TrackerPriors(period_s=60 / 96)  # those of the default preset
METER_TEXTURES = ("block chords", "broken chords", "stride", "syncopated", "bass line")
METER_BAR_COUNT = 8
LOCKED_BEAT_COUNT = 8  # consecutive correct beats that count as a lock
TEMPO_CHANGE_BAR = 12
ADAPTIVE_DURATION_S = 300

get_model = cache(load_beat_model)


def follow_case(case: BeatCase, priors: TrackerPriors = PRESET_PRIORS) -> list[Beat]:
    return list(replay_messages(BeatFollower(get_model(), priors), case.messages))


def follow_in_engine(case: BeatCase, priors: TrackerPriors) -> list[EngineBeat]:
    """Return what `livecomp beats` lists for the case, saved as a MIDI file."""
    file_tempo = Tempo(DEFAULT_BPM)
    score = build_score(
        CaptureEvent(round(file_tempo.seconds_to_tick(time_s)), "Keys", tuple(message))
        for time_s, message in case.messages
    )
    bpm = convert_period_to_bpm(priors.period_s, case.meter) if priors.is_period_known else None
    return list_beats(score, bpm, priors.meter)


def load_standards(corpus: Path, split: str) -> list[Piece]:
    return load_pieces(corpus, ["ballad", "folk"], split)


def report_accuracy(
    name: str,
    cases: Sequence[BeatCase],
    has_count_in: bool = False,
    is_meter_given: bool = False,
    follow: Callable[[BeatCase, TrackerPriors], Sequence[Beat | EngineBeat]] = follow_case,
) -> None:
    rows = []
    for case in cases:
        priors = PRESET_PRIORS._replace(meter=case.meter if is_meter_given else None)
        if has_count_in:
            priors = priors._replace(period_s=case.count_in_period_s, is_period_known=True)
        beats = follow(case, priors)
        downbeats_s = [beat.time_s for beat in beats if beat.beat == 1]
        beat_period_s = priors.period_s * case.meter.beat_ticks / get_pulse_ticks(case.meter)
        loop_s = track_with_loop(case.messages, beat_period_s)
        fixed_s = list(np.arange(loop_s[0], case.beats_s[-1], beat_period_s))
        rows.append(
            [
                measure_beats(case, [beat.time_s for beat in beats], downbeats_s),
                *(
                    measure_beats(case, s, s[:: case.meter.beats_per_bar])
                    for s in (loop_s, fixed_s)
                ),
            ]
        )
    cells = ("; ".join(f"{value:.3f}" for value in row) for row in np.mean(rows, axis=0))
    click.echo(f"{name:42}{len(cases):4}   " + "   ".join(cells))


def report_accuracy_header() -> None:
    click.echo(
        f"{'beat; any level; downbeat':49}{'livecomp':22}{'phase-locked loop':22}fixed tempo"
    )


def measure_pop(corpus: Path, split: str) -> None:
    report_accuracy_header()
    cases = [perform_piano_part(piece) for piece in load_pieces(corpus, ["pop"], split)]
    report_accuracy("pop piano", cases, follow=follow_in_engine)
    report_accuracy("pop piano, count-in", cases, has_count_in=True, follow=follow_in_engine)


def measure_textures(corpus: Path, split: str) -> None:
    report_accuracy_header()
    standards = load_standards(corpus, split)
    for texture in ("block chords", "held chords", *METER_TEXTURES[1:]):
        pieces = standards if texture in ("block chords", "held chords") else standards[::3]
        report_accuracy(texture, [perform_texture(piece, texture) for piece in pieces])
    swung = [perform_texture(piece, "syncopated", is_swung=True) for piece in standards[::3]]
    report_accuracy("swung comping", swung)


def measure_asap(corpus: Path, split: str) -> None:
    report_accuracy_header()
    report_accuracy("ASAP, count-in and meter", list(read_asap(corpus)), True, True)


def _keep_first_bars(case: BeatCase, bar_count: int) -> BeatCase:
    end_s = case.downbeats_s[: bar_count + 1][-1] + TOLERANCE_S
    return case._replace(messages=[message for message in case.messages if message[0] <= end_s])


def _perform_in_meter(piece: Piece, meter: Meter) -> BeatCase:
    """Return the 4/4 piano part of `piece`, shortened to `meter` if that is another."""
    part, period_s = get_piano_part(piece, METER_BAR_COUNT + 1)
    random = Random(piece.id)
    if meter != piece.meter:
        part = shorten_bars(part, meter, random)
        period_s *= SHORTENED_DURATION_FACTOR * get_pulse_ticks(meter) / TICKS_PER_QUARTER
    return build_case(piece.id, simulate_performance(part, meter, period_s, TimingNoise(), random))


def _is_meter_found(case: BeatCase) -> bool:
    beats = follow_case(_keep_first_bars(case, METER_BAR_COUNT))
    return bool(beats) and beats[-1].meter == case.meter


def measure_meter(corpus: Path, split: str) -> None:
    pieces = load_pieces(corpus, ["pop", "ballad", "folk", "jazz"], split)[::2]
    songs = [piece for piece in pieces if piece.piano and piece.meter == COMMON_TIME]
    for meter in DEFAULT_METERS:
        textures = map(perform_texture, pieces, cycle(METER_TEXTURES), repeat(meter))
        piano_parts = map(_perform_in_meter, songs, repeat(meter))
        in_textures, in_parts = (
            np.mean(list(map(_is_meter_found, cases))) for cases in (textures, piano_parts)
        )
        click.echo(
            f"{meter} found at bar {METER_BAR_COUNT}: {in_textures:.1%} of {len(pieces)} textures, "
            f"{in_parts:.1%} of {len(songs)} piano parts"
        )


def _count_bars_to_lock(case: BeatCase, first_beat: int) -> float:
    """Return the bars from `first_beat` to the first run of correct beats with none between."""
    played_s = np.array([beat.time_s for beat in follow_case(case)])
    for index in range(first_beat, len(case.beats_s) - LOCKED_BEAT_COUNT):
        true_s = case.beats_s[index : index + LOCKED_BEAT_COUNT]
        run_s = played_s[played_s >= true_s[0] - TOLERANCE_S][:LOCKED_BEAT_COUNT]
        if len(run_s) == len(true_s) and (abs(run_s - true_s) <= TOLERANCE_S).all():
            return (index - first_beat) / case.meter.beats_per_bar
    return math.inf


def measure_response(corpus: Path, split: str) -> None:
    cold_bars, change_bars, steady_errors_s = [], [], []
    for index, piece in enumerate(load_pieces(corpus, ["pop"], split)[::2]):
        part, period_s = get_piano_part(piece, TEMPO_CHANGE_BAR + 8)
        change_beat = TEMPO_CHANGE_BAR * piece.meter.beats_per_bar
        periods_s = [period_s] * change_beat + [period_s / (1.15 if index % 2 else 0.85)]
        random = Random(piece.id)
        case = build_case(
            "", simulate_performance(part, piece.meter, periods_s, TimingNoise(), random)
        )
        cold_bars.append(_count_bars_to_lock(_keep_first_bars(case, TEMPO_CHANGE_BAR), 0))
        change_bars.append(_count_bars_to_lock(case, change_beat))

        on_grid = (note._replace(start=round(note.start / 40) * 40) for note in part.notes)
        part = part._replace(notes=tuple(on_grid))
        case = build_case(
            "", simulate_performance(part, piece.meter, period_s, MACHINE_TIMING, random)
        )
        played_s = np.array([beat.time_s for beat in follow_case(case)])
        if len(played_s):
            distances_s = abs(case.beats_s[SKIPPED_BEATS:, None] - played_s).min(axis=1)
            steady_errors_s += list(distances_s[distances_s <= TOLERANCE_S])
    click.echo(f"bars to lock from cold, median: {np.median(cold_bars):.2f}")
    click.echo(f"bars to lock after a 15% change, median: {np.median(change_bars):.2f}")
    median_ms, p95_ms = 1000 * np.percentile(steady_errors_s, (50, 95))
    click.echo(
        f"machine-steady performer: median {median_ms:.1f} ms, p95 {p95_ms:.1f} ms, "
        f"{np.mean(np.array(steady_errors_s) <= 0.005):.1%} of matched beats within 5 ms"
    )


def measure_adaptation(corpus: Path, split: str) -> None:
    for lead_ms in (-10, 0, 10, 20):
        changes = []
        for bpm in (60, 80, 100, 130):
            follower = BeatFollower(get_model(), PRESET_PRIORS)
            random = Random(f"{split} {bpm} {lead_ms}")
            periods_s = play_adaptively(
                follower, 60 / bpm, lead_ms / 1000, ADAPTIVE_DURATION_S, random
            )
            changes.append(f"{60 / np.mean(periods_s[-16:]) / bpm - 1:+.1%} from {bpm}")
        click.echo(f"adaptive performer, {lead_ms:3} ms ahead: {', '.join(changes)}")


class _TimedFollower(BeatFollower):
    """Records the duration of each call that runs the tracker."""

    def __init__(self, durations_s: list[float]) -> None:
        super().__init__(get_model(), PRESET_PRIORS)
        self._durations_s = durations_s

    def track_onsets(self, now_s: float) -> None:
        start_s = time.perf_counter()
        super().track_onsets(now_s)
        self._durations_s.append(time.perf_counter() - start_s)


def measure_speed(corpus: Path, split: str) -> None:
    durations_s: list[float] = []
    for piece in load_pieces(corpus, ["pop"], split)[::6]:
        list(replay_messages(_TimedFollower(durations_s), perform_piano_part(piece).messages))
    median_ms, p99_ms = 1000 * np.percentile(durations_s, (50, 99))
    click.echo(
        f"work per onset ({len(durations_s)}): median {median_ms:.2f} ms, p99 {p99_ms:.2f} ms"
    )


MEASUREMENTS: dict[str, Callable[[Path, str], None]] = {
    "pop": measure_pop,
    "textures": measure_textures,
    "asap": measure_asap,
    "meter": measure_meter,
    "response": measure_response,
    "adaptation": measure_adaptation,
    "speed": measure_speed,
}


@click.command(help=__doc__)
@corpus_argument
@split_option
@click.option("--only", multiple=True, type=click.Choice(list(MEASUREMENTS)))
def main(corpus: Path, split: str, only: tuple[str, ...]) -> None:
    for name in only or MEASUREMENTS:
        MEASUREMENTS[name](corpus, split)


if __name__ == "__main__":
    main()
