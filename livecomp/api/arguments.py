"""The limits and the conversion of the arguments that several API functions share."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

from livecomp.errors import UserError, suggest_choices
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter
from livecomp.timing.tempo import MAX_BPM, MIN_BPM

MAX_SEED = 2**63 - 1
MAX_TAKES = 100
MAX_STRETCH = 4
MAX_PATTERN_BARS = 8
MAX_RETRAINING_ROUNDS = 10

PathArgument = str | os.PathLike[str]
MessageHandler = Callable[[str], None]


def log_warning(text: str) -> None:
    import logging  # slow to import, and the commands print their warnings

    logging.getLogger("livecomp").warning("%s", text)


def expand_path(path: PathArgument) -> Path:
    return Path(os.path.expanduser(path))


def parse_key(text: str | None) -> Key | None:
    return Key.parse(text) if text else None


def parse_meter(text: str | None) -> Meter | None:
    return Meter.parse(text) if text else None


def check_integer(name: str, value: int | None, minimum: int, maximum: int) -> None:
    if value is not None and not (isinstance(value, int) and minimum <= value <= maximum):
        raise UserError(f"`{name}` is {value!r}. Give an integer from {minimum} to {maximum}.")


def check_tempo(bpm: float | None) -> None:
    if bpm is not None and not MIN_BPM <= bpm <= MAX_BPM:
        raise UserError(f"`tempo` is {bpm!r}. Give a tempo from {MIN_BPM:g} to {MAX_BPM:g} BPM.")


def check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise UserError(f"`{name}` is {value!r}. {suggest_choices(str(value), choices)}")
