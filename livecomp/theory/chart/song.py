"""A song of a playlist, which is parsed only when it is chosen."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

from livecomp.errors import UserError, suggest_choices
from livecomp.theory.chart.model import Chart
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter

LINK_START_PATTERN = re.compile(r"(?i)irealb(?:ook)?://")

MAX_SONGS = 10_000


class ChartOptions(NamedTuple):
    """Values that override a text chart's own. Numerals need `key`, and beat marks `meter`."""

    key: Key | None = None
    meter: Meter | None = None


class Song(NamedTuple):
    """An entry of a playlist. `parse` returns its chart, or raises UserError."""

    title: str
    description: str  # the composer and the style, where known
    parse: Callable[[], Chart]


def select_song(songs: Sequence[Song], query: str | None) -> Song:
    """Return the only song, or the one whose title equals or else contains `query`."""
    titles = [song.title for song in songs]
    if query is None:
        if len(songs) == 1:
            return songs[0]
        raise UserError(
            f"The playlist has {len(songs):,} songs. Choose one with --song, "
            f'as in --song "{titles[0]}".'
        )
    if len(songs) == 1 and not titles[0]:
        raise UserError("This is one chart, not a playlist. Leave out --song.")
    for normalize in (str, _normalize_title):
        for song in songs:
            if normalize(query) in (normalize(song.title), f"{song.title} ({song.description})"):
                return song
    matches = [song for song in songs if _normalize_title(query) in _normalize_title(song.title)]
    if len(matches) == 1:
        return matches[0]
    if matches:
        choices = suggest_choices("", [song.title for song in matches])
        raise UserError(f"{len(matches):,} titles contain {query!r}. {choices}")
    raise UserError(f"No song has the title {query!r}. {suggest_choices(query, titles)}")


def _normalize_title(title: str) -> str:
    """Ignore case, punctuation and the position of `The`: iReal Pro lists `Chase, The`."""
    name = title.casefold().strip().removeprefix("the ").removesuffix(", the")
    return "".join(filter(str.isalnum, name)) or name
