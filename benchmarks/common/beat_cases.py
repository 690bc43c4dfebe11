"""Performances with their true beats, and the measures of beat tracking."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from random import Random
from typing import NamedTuple

import mido
import numpy as np

from livecomp.beat.positions import get_pulse_ticks
from livecomp.theory.score import Part
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.beat.performances import (
    build_texture,
    choose_period_s,
    extract_chords,
    extract_piano_part,
)
from livecomp.training.beat.simulation import Performance, TimingNoise, simulate_performance
from livecomp.training.corpus.piece import Piece

TOLERANCE_S = 0.07
SKIPPED_BEATS = 8
BAR_COUNT = 32


class BeatCase(NamedTuple):
    """What is played, as (time_s, message), and when its beats and downbeats truly fall."""

    name: str
    messages: list[tuple[float, Sequence[int]]]
    beats_s: np.ndarray
    downbeats_s: np.ndarray
    meter: Meter
    count_in_period_s: float  # of a pulse


def build_case(name: str, performance: Performance) -> BeatCase:
    meter = performance.meter
    last_tick = max(message.tick for message in performance.messages if message.message[2])
    beats_s, downbeats_s = (
        performance.tick_to_seconds(np.arange(0, last_tick + 1, step))
        for step in (meter.beat_ticks, meter.bar_ticks)
    )
    messages = [(message.time_s, message.message) for message in performance.messages]
    period_s = float(np.diff(performance.pulse_times_s[:2])[0])
    return BeatCase(name, messages, beats_s, downbeats_s, meter, period_s)


def get_piano_part(piece: Piece, bar_count: int = BAR_COUNT) -> tuple[Part, float]:
    """Return the piano part of `piece` from its first downbeat, and its pulse period."""
    period_s = 60 / piece.bpm * get_pulse_ticks(piece.meter) / TICKS_PER_QUARTER
    return extract_piano_part(piece, bar_count), period_s


def perform_piano_part(piece: Piece, noise: TimingNoise = TimingNoise()) -> BeatCase:  # noqa: B008
    part, period_s = get_piano_part(piece)
    random = Random(piece.id)
    return build_case(piece.id, simulate_performance(part, piece.meter, period_s, noise, random))


def perform_texture(
    piece: Piece, texture: str, meter: Meter = COMMON_TIME, is_swung: bool = False
) -> BeatCase:
    """Return the chords of `piece` in `texture` and `meter`, at a random tempo that suits them."""
    random = Random(f"{piece.id} {texture} {meter}")
    part = build_texture(extract_chords(piece, BAR_COUNT, meter), meter, texture, random)
    period_s = choose_period_s(meter, texture, is_swung, random)
    noise = TimingNoise(swing=0.64 if is_swung else 0.5)
    return build_case(piece.id, simulate_performance(part, meter, period_s, noise, random))


def read_asap(corpus: Path) -> Iterator[BeatCase]:
    """Yield ASAP's performances. The count-in is the mean of their first four beats."""
    for labels_path in sorted((corpus / "asap").rglob("*_annotations.txt")):
        rows = [line.split("\t") for line in labels_path.read_text().splitlines()]
        labels = [row[2].split(",") for row in rows]
        beats_s = np.array([float(row[0]) for row in rows])
        is_downbeat = [label[0] == "db" for label in labels]
        meter = Meter.parse(next(label[1] for label in labels if label[1:] and label[1]))
        messages, time_s = [], 0.0
        midi_path = labels_path.with_name(labels_path.name.replace("_annotations.txt", ".mid"))
        for message in mido.MidiFile(midi_path):
            time_s += message.time
            if message.type in ("note_on", "note_off", "control_change"):
                messages.append((time_s, tuple(message.bytes())))
        period_s = (beats_s[4] - beats_s[0]) / 4 * get_pulse_ticks(meter) / meter.beat_ticks
        name = f"{midi_path.parent.relative_to(corpus)}/{midi_path.stem}"
        yield BeatCase(name, messages, beats_s, beats_s[is_downbeat], meter, period_s)


def _compute_f_measure(played_s: np.ndarray, true_s: np.ndarray) -> float:
    if not len(played_s) or not len(true_s):
        return 0.0
    distances_s = abs(played_s[:, None] - true_s)
    is_hit = distances_s.min(axis=1) <= TOLERANCE_S
    hit_count = len(set(distances_s.argmin(axis=1)[is_hit]))
    return 2 * hit_count / (len(played_s) + len(true_s))


def measure_beats(
    case: BeatCase, beats_s: Sequence[float], downbeats_s: Sequence[float]
) -> tuple[float, float, float]:
    """Return the F-measures of beats, of beats at the best steady level, and of downbeats."""
    true_s = case.beats_s
    start_s, end_s = true_s[min(SKIPPED_BEATS, len(true_s) - 1)], true_s[-1]

    def compare_times(played_s: Sequence[float], expected_s: np.ndarray) -> float:
        return _compute_f_measure(
            *(
                times_s[(times_s >= start_s - TOLERANCE_S) & (times_s <= end_s + TOLERANCE_S)]
                for times_s in (np.array(played_s), expected_s)
            )
        )

    double_s = np.sort(np.concatenate((true_s, (true_s[1:] + true_s[:-1]) / 2)))
    by_level = [compare_times(beats_s, t) for t in (true_s, double_s, true_s[::2], true_s[1::2])]
    return by_level[0], max(by_level), compare_times(downbeats_s, case.downbeats_s)
