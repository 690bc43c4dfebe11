"""Adds soprano, alto and tenor to the bass line of a score."""

import math
from bisect import bisect_right
from collections.abc import Sequence
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

from livecomp.config.harmony import HarmonySettings, RuleSetName, SolverName
from livecomp.config.preset import Preset, PresetEntry
from livecomp.engine.events import EngineConfig
from livecomp.engine.parts.voices import VOICE_TRACKS
from livecomp.errors import UserError
from livecomp.harmony.embellishment import add_embellishments
from livecomp.harmony.harmonize import harmonize_bass_line, make_monophonic
from livecomp.harmony.lead_sheet.model import CHORD_TYPES_BY_RULES
from livecomp.harmony.lead_sheet.slots import EARLY_TOLERANCE_TICKS
from livecomp.loading.model_loader import load_coordinator, load_harmony_model
from livecomp.offline.files import (
    WarningHandler,
    read_score,
)
from livecomp.offline.score_runner import ScoreRunner, build_midi_inputs
from livecomp.theory.bass_extraction import extract_bass_line
from livecomp.theory.chart.model import MAX_BARS, Bar, Chart
from livecomp.theory.chord import format_chord
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.theory.scale import analyze_spans
from livecomp.theory.score import Part, Score


class HarmonizeOptions(NamedTuple):
    """The options of `livecomp harmonize`."""

    is_live: bool = False  # harmonize each note as it starts, with no look-ahead
    rules: RuleSetName = "bach"
    solver: SolverName = "exact"
    key: Key | None = None  # estimated if None
    seed: int = 0  # of the memetic solver
    chart: Chart | None = None  # gives the chords from tick 0, and loops


class _UpperVoices(NamedTuple):
    notes_by_voice: Sequence[Sequence[Note]]  # in the order of VOICE_TRACKS
    markers: tuple[tuple[int, str], ...]


def read_bass_line(source_path: Path, on_warning: WarningHandler) -> tuple[Score, Part]:
    """Return a MIDI file and its bass line. If it has several parts, say which one is used."""
    score = read_score(source_path, on_warning)
    try:
        bass, description = extract_bass_line(score)
    except UserError as error:
        raise UserError(f"{source_path}: {error}") from error
    if len(score.parts) > 1:
        on_warning(f"The bass is {description}.")
    return score, bass


def harmonize_score(score: Score, bass: Part, options: HarmonizeOptions) -> Score:
    """Return three upper voices and `bass`, in the tempos and meters of `score`."""
    if options.is_live and options.solver == "memetic":
        raise UserError("The memetic solver needs the whole line. Leave out --live or --solver.")
    if options.solver == "memetic" and (options.chart or options.rules in CHORD_TYPES_BY_RULES):
        raise UserError(
            "The memetic solver works only with the bach and classic rules, and with no chart. "
            "Leave out --solver."
        )
    if options.chart:
        chart = _fit_chart(options.chart, score, max(note.end for note in bass.notes))
        options = options._replace(chart=chart)
        meters = tuple(chart.build_meter_changes(chart.meter or score.meter))
        score = score._replace(meters=meters, title=chart.title or score.title)
    harmonize = _harmonize_live if options.is_live else _harmonize_with_look_ahead
    notes_by_voice, markers = harmonize(score, bass, options)
    parts = [
        Part(name, channel, tuple(notes))
        for channel, (name, notes) in enumerate(zip(VOICE_TRACKS, notes_by_voice, strict=True))
    ]
    parts.append(bass._replace(name="Bass", channel=len(parts)))
    key = options.key or (options.chart.key if options.chart else None)
    return score._replace(parts=tuple(parts), markers=markers, key=key)


def _fit_chart(chart: Chart, score: Score, end_tick: int) -> Chart:
    """Loop `chart` until `end_tick`. If it states no meter, its bars take those of `score`."""
    bars: list[Bar] = []
    main_meter, tick = chart.meter or score.meter, 0
    meter_ticks = [start for start, _ in score.meters]
    for bar in cycle(chart.bars):
        if tick >= end_tick and len(bars) >= len(chart.bars):
            break
        if len(bars) == MAX_BARS:
            raise UserError(f"With a chart, the limit is {MAX_BARS:,} bars. Split the piece.")
        meter = bar.meter or chart.meter or score.meters[bisect_right(meter_ticks, tick) - 1][1]
        bars.append(bar._replace(meter=None if meter == main_meter else meter))
        tick += meter.bar_ticks
    return chart._replace(bars=tuple(bars), meter=main_meter)


def _harmonize_live(score: Score, bass: Part, options: HarmonizeOptions) -> _UpperVoices:
    preset = Preset(mode="bass", harmony=HarmonySettings(options.rules))
    config = EngineConfig(PresetEntry("", None, preset, ""), mode="bass", key=options.key)
    end_tick = max(note.end for note in bass.notes) + score.meter.bar_ticks
    if chart := options.chart:  # the engine takes the meter changes from the chart
        config = config._replace(chart=chart)
        score = score._replace(meters=((0, chart.meter or score.meter),))
    runner = ScoreRunner(config, score, latency_s=math.inf)
    captured = runner.play_inputs(build_midi_inputs([bass]), end_tick)
    notes_by_track = {part.name: part.notes for part in captured.parts}
    return _UpperVoices([notes_by_track.get(name, ()) for name in VOICE_TRACKS], captured.markers)


def _harmonize_with_look_ahead(score: Score, bass: Part, options: HarmonizeOptions) -> _UpperVoices:
    chart = options.chart
    spelled_spans = chart.build_spelled_spans(chart.meter or score.meter) if chart else []
    spans = [span for span, _ in spelled_spans]
    result = harmonize_bass_line(
        bass.notes,
        score.meters,
        score.bpm,
        load_harmony_model(),
        rules=options.rules,
        solver=options.solver,
        key=options.key,
        seed=options.seed,
        coordinator=load_coordinator() if options.solver == "memetic" else None,
        chart_spans=analyze_spans(spans, options.key or chart.modal_key) if chart else (),
    )
    if chart:
        end_tick = max(note.end for note in bass.notes) - EARLY_TOLERANCE_TICKS
        symbols = [(span.start, symbol) for span, symbol in spelled_spans if span.start < end_tick]
        return _UpperVoices(result.voices, tuple(symbols))
    if options.rules == "bach":
        result = add_embellishments(result, make_monophonic(bass.notes, score.bpm), score.meters)
    markers = tuple((tick, format_chord(each.chord, each.key)) for tick, each in result.chords)
    return _UpperVoices(result.voices, markers)
