"""Renders a melody over a chart or a score. Equal inputs and options give equal output."""

from collections.abc import Callable, Sequence
from functools import partial
from itertools import cycle, groupby, islice
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

from livecomp.capture.score_builder import CHANNEL_BY_TRACK
from livecomp.config.device_settings import DeviceSettings
from livecomp.config.preset import PresetEntry
from livecomp.config.song import PresetSong
from livecomp.engine.events import EngineConfig, Track
from livecomp.errors import UserError
from livecomp.loading.generator_cache import GeneratorCache
from livecomp.midi_protocol import SUSTAIN
from livecomp.offline.chords import build_chord_spans, recognize_score_chords
from livecomp.offline.files import (
    check_output_length,
)
from livecomp.offline.following import CHART_FOLLOW_TEXT, FollowingRunner
from livecomp.offline.improvisation import (
    LIVE_GENERATION_LATENCY_S,
    improvise_live,
    improvise_over_spans,
)
from livecomp.offline.score_runner import select_chord_parts
from livecomp.storage.presets import DEFAULT_PRESET, load_preset
from livecomp.storage.ratings import RatingLog
from livecomp.theory.chart.model import Chart
from livecomp.theory.chord import NO_CHORD_SYMBOL, ChordSpan
from livecomp.theory.key import Key
from livecomp.theory.score import Part, Score
from livecomp.theory.spans import slice_notes
from livecomp.timing.meter import MAX_BAR_TICKS, Meter, MeterMap
from livecomp.timing.ticks import TICKS_PER_EIGHTH

MAX_OVERHANG_TICKS = TICKS_PER_EIGHTH  # keys released this soon after a bar line add no bar
RECOGNITION_MARGIN_TICKS = MAX_BAR_TICKS  # later notes do not change the chords of a bar


class RenderOptions(NamedTuple):
    """The options of `livecomp render`. None selects the input's or the preset's value."""

    preset: str | Path = DEFAULT_PRESET  # a name or a file
    is_live: bool = False  # no note depends on later chords
    bar_count: int | None = None  # a chart loops to fill them
    bpm: float | None = None
    meter: Meter | None = None  # of a chart; a score has its own
    key: Key | None = None
    seed: int = 0
    generations: int | None = None  # for each window
    use_ratings: bool = False  # the user's stored ratings of the preset's model
    follow: bool = False  # find a score's beats; `bpm` is then a count-in, and `meter` is its own
    output_path: Path | None = None  # its format's length limit is checked before composing
    has_band: bool = False  # add the parts Bass and Drums, and comp over a chart


SeedRenderer = Callable[[int], Score]  # takes a seed; it can be sent to a worker process


def render_melody(
    piece: Chart | Score, options: RenderOptions, source_name: str = "the input"
) -> Score:
    """Return a score with the parts Lead and Chords, and chord symbols as markers.

    Raises UserError, which names `source_name`, if the piece or an option cannot be used.
    """
    return prepare_rendering(piece, options, source_name)(options.seed)


def prepare_rendering(
    piece: Chart | Score, options: RenderOptions, source_name: str
) -> SeedRenderer:
    """Do the loading and analysis that no seed changes, and return the rest of `render_melody`."""
    entry = _load_melody_preset(options.preset)
    config = EngineConfig(
        entry,
        key=options.key,
        device_settings=DeviceSettings(band=options.has_band),
        has_voices=False,
    )
    render: Callable[[EngineConfig], Score]
    if options.follow:
        render = _prepare_following(piece, options, source_name)
    elif isinstance(piece, Score):
        render = _prepare_score(piece, config, options, source_name)
    else:
        render = partial(_render_over_chart, piece, options)
    return partial(_render_with_seed, render, config)


def _render_with_seed(
    render: Callable[[EngineConfig], Score], config: EngineConfig, seed: int
) -> Score:
    return render(config._replace(seed=seed))


def _load_melody_preset(name_or_path: str | Path) -> PresetEntry:
    entry = load_preset(name_or_path)
    if entry.preset.mode == "bass":
        raise UserError(
            f"The preset {entry.name!r} adds voices to a bass line. Use `livecomp harmonize` for "
            "that, or choose a melody preset such as pop."
        )
    return entry


def _render_over_chart(chart: Chart, options: RenderOptions, config: EngineConfig) -> Score:
    song = config.preset_entry.song or PresetSong()
    song = song.with_overrides(chart, options.meter, options.key)
    config, meter = config._replace(key=song.key or chart.modal_key), song.effective_meter
    bpm = options.bpm or chart.bpm or config.preset_entry.preset.tempo
    bars = tuple(islice(cycle(chart.bars), options.bar_count or len(chart.bars)))
    looped_chart = chart._replace(bars=bars)
    meters = tuple(looped_chart.build_meter_changes(meter))
    timing_score = Score((), tempos=((0, bpm),), meters=meters)
    spelled_spans = looped_chart.build_spelled_spans(meter)
    spans = [span for span, _ in spelled_spans]
    end_tick = spans[-1].end
    check_output_length(options.output_path, timing_score, end_tick)
    markers = tuple(
        (next(group)[0].start, symbol) for symbol, group in groupby(spelled_spans, itemgetter(1))
    )
    labels = looped_chart.build_labels(meter)
    captured = _generate_melody(config, timing_score, spans, end_tick, options, labels)
    parts = _get_part(captured, "Lead"), _get_part(captured, "Chords"), *_get_band_parts(captured)
    return timing_score._replace(
        parts=parts,
        markers=markers,
        title=chart.title,
        key=song.key or chart.key,
        sections=labels,
    )


def _prepare_score(
    score: Score, config: EngineConfig, options: RenderOptions, source_name: str
) -> Callable[[EngineConfig], Score]:
    if options.meter:
        raise UserError(f"{source_name} has its own bar lines. Leave out --meter.")
    if not score.pitched_parts:
        raise UserError(f"{source_name}: {score.no_pitched_parts_message}")
    if options.bpm:
        score = score._replace(tempos=((0, options.bpm),))
    end_tick = last_bar_line = _find_last_bar_line(score)
    if options.bar_count:
        bar_lines = MeterMap(score.meters).iter_bar_lines()
        end_tick = next(islice(bar_lines, options.bar_count - 1, None))
        score = _truncate_chord_parts(score, end_tick + RECOGNITION_MARGIN_TICKS)
    check_output_length(options.output_path, score, end_tick)

    spans = []  # a live engine recognizes the chords as it plays
    if not options.is_live:
        spans = build_chord_spans(recognize_score_chords(config, score), end_tick)
    is_truncated = end_tick < last_bar_line
    return partial(_render_over_score, score, spans, end_tick, is_truncated, options, source_name)


def _render_over_score(
    score: Score,
    spans: Sequence[ChordSpan],
    end_tick: int,
    is_truncated: bool,
    options: RenderOptions,
    source_name: str,
    config: EngineConfig,
) -> Score:
    captured = _generate_melody(config, score, spans, end_tick, options)
    if all(symbol == NO_CHORD_SYMBOL for _, symbol in captured.markers):
        if is_truncated:
            raise UserError(
                f"No chords were recognized in the first {options.bar_count} bars of "
                f"{source_name}. Give more --bars."
            )
        raise UserError(
            f"No chords were recognized in {source_name}. Give a file of someone playing chords."
        )
    parts = (
        _get_part(captured, "Lead"),
        _merge_chord_parts(score, end_tick),
        *_get_band_parts(captured),
    )
    return Score(parts, score.tempos, score.meters, captured.markers, key=options.key)


def _prepare_following(
    piece: Chart | Score, options: RenderOptions, source_name: str
) -> Callable[[EngineConfig], Score]:
    if not isinstance(piece, Score):
        raise UserError(CHART_FOLLOW_TEXT)
    if not options.is_live:
        raise UserError("--follow finds the beats as they are played. Add --live.")
    if not piece.pitched_parts:
        raise UserError(f"{source_name}: {piece.no_pitched_parts_message}")
    return partial(_render_following, piece, options, source_name)


def _render_following(
    piece: Score, options: RenderOptions, source_name: str, config: EngineConfig
) -> Score:
    """Return a score in which the input keeps its seconds, on a tempo map of the found beats."""
    runner = FollowingRunner(
        config,
        options.bpm,
        options.meter,
        LIVE_GENERATION_LATENCY_S,
        options.generations,
        _build_generators(config, options),
    )
    captured = runner.play_score(piece, options.bar_count)
    if not _get_part(captured, "Lead").notes:
        raise UserError(
            f"No chords were recognized in {source_name}. Give a file of someone playing chords."
        )
    performance = _get_part(captured, "Keys")._replace(
        name="Chords", channel=CHANNEL_BY_TRACK["Chords"]
    )
    parts = _get_part(captured, "Lead"), performance, *_get_band_parts(captured)
    return captured._replace(parts=parts, key=options.key)


def _build_generators(config: EngineConfig, options: RenderOptions) -> GeneratorCache:
    generators = GeneratorCache(config.seed, max_candidates=1)
    if options.use_ratings:
        model_file = config.preset_entry.model_file
        if (log := RatingLog(model_file)).error:
            raise UserError(f"{log.error} To render without ratings, leave out --ratings.")
        generators.set_ratings(model_file, log.ratings)
    return generators


def _generate_melody(
    config: EngineConfig,
    score: Score,
    spans: Sequence[ChordSpan],
    end_tick: int,
    options: RenderOptions,
    labels: Sequence[tuple[int, str]] = (),
) -> Score:
    generators = _build_generators(config, options)
    if options.is_live:
        return improvise_live(config, score, end_tick, spans, options.generations, generators)
    return improvise_over_spans(config, score, spans, options.generations, generators, labels)


def _get_part(score: Score, track: Track) -> Part:
    """Return the part of `track`, which is empty if the score has none."""
    empty_part = Part(track, CHANNEL_BY_TRACK[track], ())
    return next((part for part in score.parts if part.name == track), empty_part)


def _get_band_parts(score: Score) -> list[Part]:
    return [part for part in score.parts if part.name in ("Bass", "Drums")]


def _truncate_chord_parts(score: Score, end_tick: int) -> Score:
    """Return `score` with only its chord parts, and only their events before `end_tick`."""
    parts = (
        part._replace(
            notes=slice_notes(part.notes, 0, end_tick),
            controls=tuple(control for control in part.controls if control[0] < end_tick),
        )
        for part in select_chord_parts(score)
    )
    return score._replace(parts=tuple(parts))


def _find_last_bar_line(score: Score) -> int:
    last_onset = max(part.notes[-1].start for part in score.pitched_parts)
    last_tick = max(last_onset, score.end - MAX_OVERHANG_TICKS)
    return next(tick for tick in MeterMap(score.meters).iter_bar_lines() if tick > last_tick)


def _merge_chord_parts(score: Score, end_tick: int) -> Part:
    """Return the notes and sustain pedal of the chord parts up to `end_tick`, as one part."""
    parts = select_chord_parts(score)
    notes = slice_notes(sorted(note for part in parts for note in part.notes), 0, end_tick)
    pedal_changes = [
        (tick, controller, value)
        for part in parts
        for tick, controller, value in part.controls
        if controller == SUSTAIN and tick < end_tick
    ]
    pedal_changes.sort(key=itemgetter(0))
    _, _, final_value = pedal_changes[-1] if pedal_changes else (0, SUSTAIN, 0)
    if final_value:
        pedal_changes.append((end_tick, SUSTAIN, 0))
    return Part("Chords", CHANNEL_BY_TRACK["Chords"], notes, tuple(pedal_changes))
