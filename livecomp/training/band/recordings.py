"""Reads the Groove MIDI Dataset (Gillick et al., 2019; CC BY 4.0) onto the band's step grid."""

import csv
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from livecomp.config.band import Drum
from livecomp.errors import UserError
from livecomp.midi.files import read_midi
from livecomp.theory.pitch import Note
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER, TICKS_PER_SIXTEENTH

TEST_DRUMMERS = ("drummer3", "drummer4", "drummer8")  # never used for learning
DRUMS: tuple[Drum, ...] = get_args(Drum)
STEPS_PER_QUARTER = TICKS_PER_QUARTER // TICKS_PER_SIXTEENTH
SWUNG_STEP_TICKS = (0, 155, 310, 400, 480)  # the third step is the off-beat eighth
STRAIGHT_STEP_TICKS = (0, 120, 240, 360, 480)
MAX_BEAT_OFFSET_TICKS = 60
FEEL_TOLERANCE_TICKS = 25

# The recordings' Roland numbers, which include the General MIDI numbers that the band plays.
_PITCHES_BY_DRUM: dict[Drum, tuple[int, ...]] = {
    "kick": (36,), "snare": (38, 40), "stick": (37,), "hat": (42, 22), "open_hat": (46, 26),
    "pedal_hat": (44,), "ride": (51, 53, 59), "crash": (49, 52, 55, 57),
    "high_tom": (48, 50), "mid_tom": (45, 47), "low_tom": (43, 58),
}  # fmt: skip
_DRUM_INDEX_BY_PITCH = {
    pitch: DRUMS.index(drum) for drum, pitches in _PITCHES_BY_DRUM.items() for pitch in pitches
}

Grid = NDArray[np.float64]  # bar, drum, step


class StyleFilter(NamedTuple):
    """Which recordings belong to a band style."""

    label_pattern: str
    min_bpm: int
    max_bpm: int
    is_swung: bool = False
    meter: Meter = COMMON_TIME
    min_rides_per_bar: int = 0  # of an excerpt that becomes a groove
    is_steady: bool = False  # prefer repetitive excerpts to those with a typical rate of change


STYLE_FILTERS = {
    "pop": StyleFilter(r"(pop|rock)(/groove\d+|/indie|/folk)?", 90, 140, is_steady=True),
    "ballad": StyleFilter(r"(pop|rock|soul|country)(/soft|/groove\d+)?", 50, 89, is_steady=True),
    "swing": StyleFilter(
        r"jazz(/swing|/mediumfast|/fast)?", 90, 240, is_swung=True, min_rides_per_bar=4
    ),
    "shuffle": StyleFilter(r"(blues|rock)/shuffle", 60, 150, is_swung=True),
    "waltz": StyleFilter(r"jazz", 90, 240, is_swung=True, meter=Meter(3, 4), is_steady=True),
    "six-eight": StyleFilter(r"rock", 50, 140, meter=Meter(6, 8)),
    "bossa": StyleFilter(r"latin/brazilian-bossa", 100, 160, min_rides_per_bar=6),
    "funk": StyleFilter(r"funk(/groove\d+)?", 80, 125),
}


class Recording(NamedTuple):
    """A quantized performance. `velocities` is 0 where there is no onset."""

    drummer: str
    is_fill: bool
    velocities: Grid
    offsets: Grid  # in ticks, relative to the performance's own beats


def quantize_notes(notes: Sequence[Note], style: StyleFilter) -> tuple[Grid, Grid]:
    """Return the velocities and timing offsets of drum `notes`. A step keeps its loudest note."""
    step_count = style.meter.bar_ticks // TICKS_PER_SIXTEENTH
    step_ticks = np.array(SWUNG_STEP_TICKS if style.is_swung else STRAIGHT_STEP_TICKS)
    notes = sorted(
        (note for note in notes if note.pitch in _DRUM_INDEX_BY_PITCH),
        key=lambda note: note.velocity,
    )
    quarters, remainders = np.divmod(_remove_latency(notes), TICKS_PER_QUARTER)
    nearest = np.abs(remainders[:, None] - step_ticks).argmin(axis=1)
    bars, steps = np.divmod(quarters * STEPS_PER_QUARTER + nearest, step_count)
    velocities, offsets = np.zeros((2, bars.max() + 1, len(DRUMS), step_count))
    cells = bars, [_DRUM_INDEX_BY_PITCH[note.pitch] for note in notes], steps
    velocities[cells] = [note.velocity for note in notes]
    offsets[cells] = remainders - step_ticks[nearest]
    return velocities, offsets


def _remove_latency(notes: Sequence[Note]) -> NDArray[np.int64]:
    """Return the onset ticks, moved so that the median onset near a beat is on the beat."""
    ticks = np.array([note.start for note in notes])
    offsets = (ticks + MAX_BEAT_OFFSET_TICKS) % TICKS_PER_QUARTER - MAX_BEAT_OFFSET_TICKS
    beat_offsets = offsets[offsets < MAX_BEAT_OFFSET_TICKS]
    return np.maximum(ticks - (int(np.median(beat_offsets)) if len(beat_offsets) else 0), 0)


def _is_swung(notes: Sequence[Note]) -> bool:
    remainders = _remove_latency(notes) % TICKS_PER_QUARTER
    swung_count, straight_count = (
        np.sum(np.abs(remainders - step_ticks[2]) < FEEL_TOLERANCE_TICKS)
        for step_ticks in (SWUNG_STEP_TICKS, STRAIGHT_STEP_TICKS)
    )
    return bool(swung_count > straight_count)


def read_recordings(directory: Path, style: StyleFilter) -> Iterator[Recording]:
    """Yield the recordings of `style` in the dataset at `directory`, for all drummers."""
    try:
        rows = list(csv.DictReader((directory / "info.csv").read_text("utf-8").splitlines()))
    except OSError as error:
        raise UserError(f"{directory} is not the Groove MIDI Dataset: no info.csv.") from error
    for row in rows:
        if (
            re.fullmatch(style.label_pattern, row["style"])
            and style.min_bpm <= int(row["bpm"]) <= style.max_bpm
            and row["time_signature"] == str(style.meter).replace("/", "-")
        ):
            parts = read_midi(directory / row["midi_filename"]).parts
            notes = [note for part in parts for note in part.notes]
            if _is_swung(notes) == style.is_swung:
                is_fill = row["beat_type"] == "fill"
                yield Recording(row["drummer"], is_fill, *quantize_notes(notes, style))
