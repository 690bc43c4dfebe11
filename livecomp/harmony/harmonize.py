"""Four-part harmonization of a complete bass line, with look-ahead."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import mode

import numpy as np

from livecomp.config.harmony import RuleSetName, SolverName
from livecomp.errors import UserError
from livecomp.harmony.lead_sheet.estimation import ChordEstimator
from livecomp.harmony.lead_sheet.line import align_chart, estimate_changes, voice_changes
from livecomp.harmony.memetic.coordinator import Coordinator, InstanceFeatures
from livecomp.harmony.memetic.solver import find_memetic_path
from livecomp.harmony.metric_position import MeterChanges, are_simultaneous, build_bass_notes
from livecomp.harmony.model import HarmonyModel
from livecomp.harmony.problem import HarmonizationProblem
from livecomp.harmony.result import Harmonization
from livecomp.harmony.trellis_builder import build_bach_problem, build_classic_problem
from livecomp.harmony.viterbi import find_optimal_path
from livecomp.theory.chord import AnalyzedChordSpan
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.timing.meter import Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

MAX_NOTES = 50_000
MIN_REST_TICKS = TICKS_PER_QUARTER // 8  # a shorter gap before a passing note is articulation


def harmonize_bass_line(
    bass: Sequence[Note],
    meter: Meter | MeterChanges,
    bpm: float,
    model: HarmonyModel,
    *,
    rules: RuleSetName = "bach",
    solver: SolverName = "exact",
    key: Key | None = None,
    seed: int = 0,
    coordinator: Coordinator | None = None,
    chart_spans: Sequence[AnalyzedChordSpan] = (),
) -> Harmonization:
    """Return three upper voices for `bass`, in `key` or in the estimated keys.

    `meter` is one meter, or (tick, meter) pairs from tick 0, each of which starts a bar. Only the
    memetic solver uses `seed` and `coordinator`. Raises UserError if `bass` is empty or too long.
    `chart_spans`, if any, give the chords from tick 0 to the end of `bass`.
    """
    if not bass:
        raise UserError("There are no notes to harmonize. Use a MIDI file that has a bass line.")
    line = make_monophonic(bass, bpm)
    if len(line) > MAX_NOTES:
        raise UserError(
            f"The bass has {len(line):,} notes, and the limit is {MAX_NOTES:,}. Split the piece."
        )
    meters = [(0, meter)] if isinstance(meter, Meter) else meter
    if chart_spans:
        return voice_changes(line, align_chart(line, chart_spans), rules)
    if rules in model.chord_tables:
        estimator = ChordEstimator(rules, model.chord_tables[rules])
        return voice_changes(line, estimate_changes(line, meters, estimator, key), rules)
    bass_notes = build_bass_notes(line, meters)
    if rules == "bach":
        problem = build_bach_problem(bass_notes, key, model)
    else:
        problem = build_classic_problem(bass_notes, key)
    if solver == "exact":
        path = find_optimal_path(problem.build_trellis())
    elif coordinator is None:
        raise ValueError("coordinator is required when solver is 'memetic'")
    else:
        features = extract_instance_features(line, meters[0][1], bpm, problem)
        configuration, rng = (
            coordinator.configure_agents(features),
            np.random.default_rng(abs(seed)),
        )
        path = find_memetic_path(problem.build_trellis(), configuration, rng)
    return _build_harmonization(line, problem, path)


def make_monophonic(bass: Sequence[Note], bpm: float) -> list[Note]:
    """Return the lowest of each set of simultaneous notes, cut short where the next one starts."""
    line: list[Note] = []
    for note in sorted(bass):
        if not line:
            line.append(note)
            continue
        previous = line[-1]
        end = max(previous.end, note.end)
        interval_s = (note.start - previous.start) / TICKS_PER_QUARTER * 60 / bpm
        if are_simultaneous(interval_s, note.pitch, previous.pitch):
            pitch = min(previous.pitch, note.pitch)
            line[-1] = previous._replace(length=end - previous.start, pitch=pitch)
        elif previous.end > note.start:
            line[-1] = previous._replace(length=note.start - previous.start)
            line.append(note._replace(length=end - note.start))
        else:
            line.append(note)
    return line


def extract_instance_features(
    line: Sequence[Note], meter: Meter, bpm: float, problem: HarmonizationProblem
) -> InstanceFeatures:
    """Return the coordinator's input. The key is the most common one among the chords."""
    key = mode(position.key for position in problem.positions)
    return InstanceFeatures(
        bpm=bpm,
        meter_numerator=meter.numerator,
        meter_denominator=meter.denominator,
        sharp_count=key.sharp_count,
        is_minor=key.is_minor,
        chord_count=len(problem.positions),
        bar_count=line[-1].end / meter.bar_ticks,
    )


def _build_harmonization(
    line: Sequence[Note], problem: HarmonizationProblem, path: Sequence[int]
) -> Harmonization:
    """The upper voices take their timing and velocity from the bass notes under each chord."""
    result = Harmonization([], [], [], [])
    bounds = pairwise([*(position.note_index for position in problem.positions), len(line)])
    for (start, end), chord in zip(bounds, problem.decode_path(path), strict=True):
        result.append_chord(line[start:end], chord, MIN_REST_TICKS)
    return result
