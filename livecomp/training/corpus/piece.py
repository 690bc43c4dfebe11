"""A melody with its chords, and the split of the corpus into training, tuning and test sets."""

import hashlib
import re
from typing import Literal, NamedTuple

from livecomp.theory.chord import ChordSpan
from livecomp.theory.pitch import Note
from livecomp.theory.score import Part
from livecomp.timing.meter import Meter

Split = Literal["train", "tune", "test"]

_TRAIN_PERCENT = 72
_TUNE_PERCENT = 10
_VERSION_PATTERN = re.compile(r"\(.*?\)|[\W_](v|take|version|copy)[ _]?\d*$")


class Piece(NamedTuple):
    """A corpus item. Short bars are padded, so each multiple of `meter.bar_ticks` is a bar line."""

    id: str
    style: str  # pop, jazz, blues, ballad, folk, or "" if unknown
    meter: Meter
    bpm: float
    melody: tuple[Note, ...]  # monophonic, in order of start
    chords: tuple[ChordSpan, ...]  # contiguous from tick 0 to `end`; adjacent chords differ
    group: str  # shared by the versions of one composition, which therefore get the same split
    piano: Part | None = None  # POP909's performed accompaniment, with its pedal

    @property
    def end(self) -> int:
        """The tick of the last bar line."""
        return self.chords[-1].end

    @property
    def bar_count(self) -> int:
        return self.end // self.meter.bar_ticks


class UnusablePieceError(Exception):
    """A file yields no training data. The message gives the reason."""


def get_group_key(title: str) -> str:
    """Return the same key for `Body and Soul`, `BodyAndSoul` and `Body_And_Soul (take 2)`."""
    unversioned_title = _VERSION_PATTERN.sub("", title.casefold())
    return re.sub(r"[\W_]", "", unversioned_title) or title


def get_split(piece: Piece) -> Split:
    """Choose the split by a hash of `piece.group`, so that it is the same on every machine."""
    digest = hashlib.sha256(piece.group.encode(errors="replace")).digest()
    bucket = int.from_bytes(digest[:8]) % 100
    if bucket < _TRAIN_PERCENT:
        return "train"
    return "tune" if bucket < _TRAIN_PERCENT + _TUNE_PERCENT else "test"
