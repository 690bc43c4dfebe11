"""Unannotated scores paired with the annotations that MIDI import should recover."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from random import Random
from typing import NamedTuple

from benchmarks.common.pieces import POP909_RAW_DIRECTORY, load_pieces
from benchmarks.common.synthetic_parts import anonymize_score
from livecomp.midi.files import read_midi
from livecomp.theory.pitch import Note
from livecomp.theory.score import Score
from livecomp.training.corpus.bar_normalization import BarNormalizer
from livecomp.training.corpus.piece import Piece
from livecomp.training.corpus.pop909 import align_song


class ImportCase(NamedTuple):
    """An anonymous score, its melody, and the annotated piece."""

    score: Score
    melody: tuple[Note, ...]  # in the ticks of `score`
    reference: Piece
    to_reference_tick: Callable[[int], int] = lambda tick: tick


def load_pop909_cases(corpus: Path, split: str) -> Iterator[ImportCase]:
    """Yield POP909's raw files, anonymized, with the corrected labels as reference."""
    rng = Random(1)
    for piece in load_pieces(corpus, ["pop"], split):
        path = next(corpus.glob(f"{POP909_RAW_DIRECTORY}/{piece.group}/*.mid"))
        score = read_midi(path)
        _, normalizer, shift_ticks = align_song(path)
        melody = next(part.notes for part in score.parts if part.name == "MELODY")
        convert_tick = partial(_convert_raw_tick, normalizer, shift_ticks)
        yield ImportCase(anonymize_score(score, rng), melody, piece, convert_tick)


def _convert_raw_tick(normalizer: BarNormalizer, shift_ticks: int, tick: int) -> int:
    return normalizer.normalize_tick(tick + shift_ticks)
