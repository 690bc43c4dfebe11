"""Aligns a MIDI file that was played without a click to the beats that the tracker finds."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import fmean, median, mode

import numpy as np

from livecomp.beat.follower import BeatFollower
from livecomp.beat.positions import get_pulse_ticks
from livecomp.beat.priors import TrackerPriors
from livecomp.beat.replay import Beat, replay_messages
from livecomp.loading.model_loader import load_beat_model
from livecomp.midi_protocol import CONTROL_CHANGE, NOTE_OFF, NOTE_ON, SUSTAIN
from livecomp.theory.score import Part, Score
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.pulse_grid import interpolate_tick, snap_to_onset
from livecomp.timing.tempo import TempoMap
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.corpus.piece import UnusablePieceError

_MIN_ONSET_COUNT = 24  # fewer onsets say too little about a grid
_GRID_DIVISIONS = np.array([1, 2, 3, 4, 6])  # of a quarter note
_MIN_FILE_GRID_STRENGTH = 0.35
_MIN_ALIGNED_GRID_STRENGTH = 0.5
_MIN_BEAT_COUNT = 16
_MIN_SURE_FRACTION = 0.75
_MAX_TEMPO_DEVIATION = 0.25  # from the median; a larger one is a change of the counted level
_MIN_STEADY_FRACTION = 0.9
_ONSET_RESOLUTION_TICKS = 30
_HINT = "Record it to a click, or align it in a DAW"


def _measure_grid_strength(parts: Sequence[Part]) -> float:
    """Return 1 if all onsets share a phase on some division of the beat, and 0 if none do."""
    ticks = np.array([note.start for part in parts for note in part.notes])
    phases = np.outer(_GRID_DIVISIONS, ticks / TICKS_PER_QUARTER)
    return float(abs(np.exp(2j * np.pi * phases).mean(axis=1)).max())


def is_freely_timed(score: Score) -> bool:
    """Return True if the notes of `score` have no relation to its beats."""
    parts = score.pitched_parts
    onsets = {note.start // _ONSET_RESOLUTION_TICKS for part in parts for note in part.notes}
    if len(onsets) < _MIN_ONSET_COUNT or _measure_grid_strength(parts) >= _MIN_FILE_GRID_STRENGTH:
        return False
    return not any(  # one quantized part shows that there was a click
        len({note.start for note in part.notes}) >= _MIN_ONSET_COUNT
        and _measure_grid_strength([part]) >= 2 * _MIN_FILE_GRID_STRENGTH
        for part in score.parts
    )


def align_score(score: Score, tracked_parts: Sequence[Part]) -> Score:
    """Return `score` on the beats of `tracked_parts`. Raise UnusablePieceError if unsure."""
    tempo_map = TempoMap(score.tempos)
    messages = _build_messages(tracked_parts, tempo_map)
    beats = _track_beats(messages, None if score.meter == COMMON_TIME else score.meter)
    meter, beat_s = beats[0].meter, _get_median_interval_s(beats)
    onsets_s = [time_s for time_s, message in messages if message[0] == NOTE_ON]

    # Tick 0 is a bar line, at least one bar before the first beat.
    tick = meter.bar_ticks + (beats[0].beat - 1) * meter.beat_ticks
    lead_in_ticks = beats[0].time_s / beat_s * meter.beat_ticks
    tick += int(lead_in_ticks // meter.bar_ticks) * meter.bar_ticks
    pulses = [(tick, snap_to_onset(beats[0].time_s, beat_s, onsets_s))]
    for beat in beats[1:]:
        time_s = snap_to_onset(beat.time_s, beat_s, onsets_s)
        if beat_count := round((time_s - pulses[-1][1]) / beat_s):  # more than 1 after a pause
            pulses.append((pulses[-1][0] + beat_count * meter.beat_ticks, time_s))

    def convert_tick(file_tick: int) -> int:
        return max(0, interpolate_tick(tempo_map.tick_to_seconds(file_tick), pulses))

    def convert_part(part: Part) -> Part:
        notes = []
        for note in part.notes:
            start = convert_tick(note.start)
            notes.append(note._replace(start=start, length=max(1, convert_tick(note.end) - start)))
        controls = tuple(
            (convert_tick(tick), number, value) for tick, number, value in part.controls
        )
        return part._replace(notes=tuple(sorted(notes)), controls=controls)

    aligned = Score(
        tuple(map(convert_part, score.parts)),
        tempos=((0, 60 / beat_s * meter.beat_quarters),),
        meters=((0, meter),),
        markers=tuple((convert_tick(tick), text) for tick, text in score.markers),
    )
    if _measure_grid_strength(aligned.pitched_parts) < _MIN_ALIGNED_GRID_STRENGTH:
        raise UnusablePieceError(f"free timing: the notes fit no regular beat. {_HINT}")
    return aligned


def _build_messages(
    parts: Sequence[Part], tempo_map: TempoMap
) -> list[tuple[float, Sequence[int]]]:
    messages: list[tuple[int, tuple[int, int, int]]] = []
    for part in parts:
        for note in part.notes:
            messages.append((note.start, (NOTE_ON, note.pitch, note.velocity)))
            messages.append((max(note.end, note.start + 1), (NOTE_OFF, note.pitch, 0)))
        messages += (
            (tick, (CONTROL_CHANGE, SUSTAIN, value))
            for tick, controller, value in part.controls
            if controller == SUSTAIN
        )
    return [(tempo_map.tick_to_seconds(tick), message) for tick, message in sorted(messages)]


def _get_median_interval_s(beats: Sequence[Beat]) -> float:
    return median(later.time_s - earlier.time_s for earlier, later in pairwise(beats))


def _track_beats(
    messages: Sequence[tuple[float, Sequence[int]]], meter: Meter | None
) -> list[Beat]:
    """Track twice: first to find the tempo and meter, then with them, from the first note on."""
    model, priors = load_beat_model(), TrackerPriors(meter)
    for _ in range(2):
        beats = list(replay_messages(BeatFollower(model, priors), messages))
        if len(beats) < _MIN_BEAT_COUNT:
            raise UnusablePieceError(f"free timing: no beat was found. {_HINT}")
        meter = mode(beat.meter for beat in beats)
        beat_s = _get_median_interval_s([beat for beat in beats if beat.meter == meter])
        priors = TrackerPriors(meter, beat_s * get_pulse_ticks(meter) / meter.beat_ticks, True)
    if fmean(beat.is_sure for beat in beats) < _MIN_SURE_FRACTION:
        raise UnusablePieceError(f"free timing: the beat tracker is unsure of the beat. {_HINT}")
    ratios = [(later.time_s - earlier.time_s) / beat_s for earlier, later in pairwise(beats)]
    if fmean(abs(ratio - 1) <= _MAX_TEMPO_DEVIATION for ratio in ratios) < _MIN_STEADY_FRACTION:
        raise UnusablePieceError(f"free timing: the tempo varies too much to align. {_HINT}")
    return beats
