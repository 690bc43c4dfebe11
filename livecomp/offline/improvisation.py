"""Generates a melody for a whole piece, with or without look-ahead."""

from collections.abc import Sequence
from itertools import pairwise

from livecomp.engine.commands.types import SetChord, SetProgression, SetStopTick
from livecomp.engine.events import EngineConfig
from livecomp.offline.score_runner import (
    ScoreRunner,
    TimedInput,
    build_midi_inputs,
    select_chord_parts,
)
from livecomp.offline.virtual_runner import PhraseSource
from livecomp.theory.chord import ChordSpan
from livecomp.theory.score import Score

LIVE_GENERATION_LATENCY_S = 0.05  # about what the generator process takes for a first result


def improvise_over_spans(
    config: EngineConfig,
    timing_score: Score,
    spans: Sequence[ChordSpan],
    generations: int | None = None,
    phrase_source: PhraseSource | None = None,
    labels: Sequence[tuple[int, str]] = (),
) -> Score:
    """Play over `spans`, all known in advance, in the tempos and meters of `timing_score`.

    `labels` has the start tick and the label of each labeled section of a chart.
    """
    end_tick = spans[-1].end
    # The engine restarts at tick 0 on each meter change, so each section gets its own progression.
    section_starts = [tick for tick, _ in timing_score.meters if tick < end_tick]
    inputs: list[TimedInput] = []
    span_index = 0
    for section_start, section_end in pairwise([*section_starts, end_tick]):
        progression = []
        while span_index < len(spans) and (span := spans[span_index]).start < section_end:
            start, end = max(span.start, section_start), min(span.end, section_end)
            progression.append(ChordSpan(start - section_start, end - start, span.chord))
            if span.end > section_end:  # it continues in the next section
                break
            span_index += 1
        section_labels = tuple(
            (tick - section_start, label)
            for tick, label in labels
            if section_start <= tick < section_end
        )
        inputs.append((section_start, SetProgression(tuple(progression), section_labels)))
    inputs.append((section_starts[-1], SetStopTick(end_tick - section_starts[-1])))
    runner = ScoreRunner(config, timing_score, 0.0, generations, phrase_source)
    return runner.play_inputs(inputs, end_tick)


def improvise_live(
    config: EngineConfig,
    score: Score,
    end_tick: int,
    spans: Sequence[ChordSpan] = (),
    generations: int | None = None,
    phrase_source: PhraseSource | None = None,
) -> Score:
    """Play with no look-ahead, over the notes of `score` or over each of `spans` as it starts."""
    inputs = build_midi_inputs(select_chord_parts(score))
    inputs += ((span.start, SetChord(span.chord)) for span in spans)
    runner = ScoreRunner(config, score, LIVE_GENERATION_LATENCY_S, generations, phrase_source)
    return runner.play_inputs(inputs, end_tick)
