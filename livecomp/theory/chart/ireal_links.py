"""Splitting iReal Pro links into songs. A link may be part of any text, such as exported HTML."""

import html
import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from urllib.parse import unquote

from livecomp.errors import UserError
from livecomp.theory.chart.ireal_bars import parse_ireal_music
from livecomp.theory.chart.model import Chart, normalize_key_name, normalize_title
from livecomp.theory.chart.song import LINK_START_PATTERN, MAX_SONGS, Song
from livecomp.timing.tempo import MAX_BPM, MIN_BPM

_MUSIC_PREFIX = "1r34LbKcu7"
_FIELDS_BEFORE_MUSIC = 6  # title, composer, unused, style, key, transposition
_PLAIN_FIELD_COUNT = 6  # in an irealbook link: title, composer, style, key, unused, music
_BLOCK_LENGTH = 50
# In each block of the music field, these characters are exchanged with their mirror images.
_MIRRORED_INDICES = {*range(5), *range(10, 24), *range(26, 40), *range(45, 50)}
_BLOCK_ORDER = [
    _BLOCK_LENGTH - 1 - index if index in _MIRRORED_INDICES else index
    for index in range(_BLOCK_LENGTH)
]
_ABBREVIATIONS = {"XyQ": "   ", "LZ": " |", "Kcl": "| x"}


def list_ireal_songs(text: str) -> list[Song]:
    """Return the songs of every link in `text`, or raise UserError if there are none."""
    songs = list(islice(_iter_songs(text), MAX_SONGS + 1))
    if len(songs) > MAX_SONGS:
        raise UserError(f"A playlist has at most {MAX_SONGS:,} songs. Export a smaller one.")
    if not songs:
        raise UserError("The iReal Pro link has no song. Copy the whole link, or export it again.")
    return songs


def _iter_songs(text: str) -> Iterator[Song]:
    starts = list(islice(LINK_START_PATTERN.finditer(text), MAX_SONGS + 1))
    ends = [*(match.start() for match in starts[1:]), len(text)]
    seen_bodies = set()
    for match, end in zip(starts, ends, strict=True):
        body = _extract_link_body(text[match.end() : end], text[match.start() - 1 : match.start()])
        if body not in seen_bodies:
            seen_bodies.add(body)
            fields = unquote(body).split("=")
            is_plain = "book" in match[0].lower()
            yield from _iter_plain_songs(fields) if is_plain else _iter_scrambled_songs(fields)


def _extract_link_body(text: str, preceding_character: str) -> str:
    """A link ends with its quotes, or else with its paragraph: mail programs wrap long lines."""
    if preceding_character in ('"', "'"):
        text = html.unescape(text.partition(preceding_character)[0])
    return "".join(text.replace("\r", "").partition("\n\n")[0].splitlines())


def _iter_scrambled_songs(fields: list[str]) -> Iterator[Song]:
    for index, music in enumerate(fields):
        if index >= _FIELDS_BEFORE_MUSIC and music.startswith(_MUSIC_PREFIX):
            title, composer, _, style, key, transposition = fields[
                index - _FIELDS_BEFORE_MUSIC : index
            ]
            parse = partial(
                _parse_scrambled_song,
                title,
                key,
                music,
                transposition,
                fields[index + 1 : index + 3],
            )
            yield _build_song(title, composer, style, parse)


def _iter_plain_songs(fields: list[str]) -> Iterator[Song]:
    for start in range(0, len(fields) - _PLAIN_FIELD_COUNT + 1, _PLAIN_FIELD_COUNT):
        title, composer, style, key, _, music = fields[start : start + _PLAIN_FIELD_COUNT]
        yield _build_song(title, composer, style, partial(_parse_song, title, key, music))


def _build_song(title: str, composer: str, style: str, parse: partial[Chart]) -> Song:
    description = normalize_title(", ".join(filter(None, (composer, style))))
    return Song(normalize_title(title), description, parse)


def _parse_scrambled_song(
    title: str, key: str, music: str, transposition: str, later_fields: list[str]
) -> Chart:
    """`later_fields` are the accompaniment style and the tempo, which is 0 for the default."""
    if not later_fields:
        raise UserError(f"The link ends inside {normalize_title(title)!r}. Copy the whole link.")
    chart = _parse_song(title, key, _unscramble_music(music.removeprefix(_MUSIC_PREFIX)))
    if (
        re.fullmatch(r"[0-9]{2,3}", later_fields[-1])
        and MIN_BPM <= int(later_fields[-1]) <= MAX_BPM
    ):
        beat_quarters = 1.5 if chart.meter and chart.meter.is_compound else 1.0
        chart = chart._replace(bpm=min(int(later_fields[-1]) * beat_quarters, MAX_BPM))
    if transposition:
        notice = f"The song is played in its written key, {key}, not as transposed in iReal Pro."
        chart = chart._replace(notices=(*chart.notices, notice))
    return chart


def _parse_song(title: str, key: str, music: str) -> Chart:
    title = normalize_title(title)
    try:
        return parse_ireal_music(music)._replace(title=title, key_name=normalize_key_name(key))
    except UserError as error:
        raise UserError(f"{title}: {error}") from None


def _unscramble_music(scrambled: str) -> str:
    blocks = []
    for start in range(0, len(scrambled), _BLOCK_LENGTH):
        block = scrambled[start : start + _BLOCK_LENGTH]
        is_scrambled = len(scrambled) - start > _BLOCK_LENGTH + 1
        blocks.append("".join(block[index] for index in _BLOCK_ORDER) if is_scrambled else block)
    music = "".join(blocks)
    for abbreviation, expansion in _ABBREVIATIONS.items():
        music = music.replace(abbreviation, expansion)
    return music
