"""Lists the chords of a chart, or of a score as the live recognizer would identify them."""

import math
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from livecomp.config.preset import Preset, PresetEntry
from livecomp.engine.events import EngineConfig
from livecomp.errors import UserError
from livecomp.offline.files import WarningHandler, read_chart_or_score
from livecomp.offline.following import CHART_FOLLOW_TEXT, FINAL_RECOGNITION_S, FollowingRunner
from livecomp.offline.score_runner import ScoreRunner, build_midi_inputs, select_chord_parts
from livecomp.theory.chart.model import Chart
from livecomp.theory.chord import Chord, ChordSpan, format_chord
from livecomp.theory.key import Key
from livecomp.theory.scale import analyze_spans
from livecomp.theory.score import Score
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.tempo import TempoMap


class RecognizedChord(NamedTuple):
    """A chord change. `chord` is None where the notes form no chord."""

    recognition_tick: float  # when the recognizer identified it
    start_tick: int  # when it began, quantized to the beat grid
    chord: Chord | None
    key: Key
    chart_symbol: str = ""  # the chart's own spelling
    time_s: float | None = None  # of the recognition, if the score was followed

    @property
    def symbol(self) -> str:
        return self.chart_symbol or format_chord(self.chord, self.key)


def list_file_chords(
    source: str,
    key: Key | None,
    on_warning: WarningHandler,
    song: str | None = None,
    follow: bool = False,
) -> list[RecognizedChord]:
    """Apply `list_chords` to chart text, a chart file or a MIDI file."""
    piece = read_chart_or_score(source, on_warning, song, key)
    if isinstance(piece, Score) and not piece.pitched_parts:
        on_warning(f"{source}: {piece.no_pitched_parts_message}")
    return list_chords(piece, key, follow)


def list_chords(
    piece: Chart | Score, key: Key | None = None, follow: bool = False
) -> list[RecognizedChord]:
    """Return the chord changes, or one entry with no chord. `key` is estimated if it is None.

    With `follow`, a score is read in seconds, and ticks count the beats that the engine finds.
    """
    if isinstance(piece, Score):
        default_preset = PresetEntry("", None, Preset(), "")
        recognize = recognize_followed_chords if follow else recognize_score_chords
        changes = recognize(EngineConfig(default_preset, key=key), piece)
    elif follow:
        raise UserError(CHART_FOLLOW_TEXT)
    else:
        changes = []
        spans, symbols = zip(*piece.build_spelled_spans(piece.meter or COMMON_TIME), strict=True)
        for span, symbol in zip(analyze_spans(spans, key), symbols, strict=True):
            if not changes or changes[-1].chord != span.chord:
                start = span.start
                changes.append(RecognizedChord(start, start, span.chord, span.key, symbol))
    return changes or [RecognizedChord(0, 0, None, Key())]


def _silence_engine(config: EngineConfig) -> EngineConfig:
    return config._replace(mode="melody", has_melody=False, has_voices=False)


def recognize_score_chords(config: EngineConfig, score: Score) -> list[RecognizedChord]:
    """Play the chord parts of `score` into an engine, and return each change that it recognizes."""
    runner = ScoreRunner(_silence_engine(config), score, latency_s=math.inf)
    tempo_map = runner.tempo_map
    changes: list[RecognizedChord] = []

    def record_change() -> None:
        chord, key, lag_ticks = runner.engine.get_recognized_chord(runner.now_s)
        if chord != (changes[-1].chord if changes else None):
            tick = tempo_map.seconds_to_tick(runner.now_s)
            changes.append(RecognizedChord(tick, max(0, round(tick - lag_ticks)), chord, key))

    runner.on_iteration = record_change
    end_s = tempo_map.tick_to_seconds(score.end) + FINAL_RECOGNITION_S
    inputs = build_midi_inputs(select_chord_parts(score))
    runner.play_inputs(inputs, tempo_map.seconds_to_tick(end_s))
    return changes


def recognize_followed_chords(config: EngineConfig, score: Score) -> list[RecognizedChord]:
    """Like `recognize_score_chords`, but the engine follows the timing of `score`."""
    runner = FollowingRunner(_silence_engine(config), None, None, latency_s=math.inf)
    changes: list[tuple[float, Chord | None, Key]] = []

    def record_change() -> None:
        chord, key, _ = runner.engine.get_recognized_chord(runner.now_s)
        if chord != (changes[-1][1] if changes else None):
            changes.append((runner.now_s, chord, key))

    runner.on_iteration = record_change
    tempo_map = TempoMap(runner.play_score(score).tempos)
    return [
        RecognizedChord(
            tick := tempo_map.seconds_to_tick(time_s), round(tick), chord, key, "", time_s
        )
        for time_s, chord, key in changes
    ]


def build_chord_spans(changes: Iterable[RecognizedChord], end_tick: int) -> list[ChordSpan]:
    """Return spans that cover tick 0 to `end_tick`, each from its chord's start to the next.

    A change replaces any earlier estimate that began at or after its own start. Changes to no
    chord are ignored.
    """
    starts: list[tuple[int, Chord | None]] = [(0, None)]
    for change in changes:
        if change.chord is not None and change.start_tick < end_tick:
            while starts and starts[-1][0] >= change.start_tick:
                starts.pop()
            if not starts or starts[-1][1] != change.chord:
                starts.append((change.start_tick, change.chord))
    return [
        ChordSpan(start, next_start - start, chord)
        for (start, chord), (next_start, _) in pairwise([*starts, (end_tick, None)])
    ]
