"""Reading a chart, in any format, that is given either as text or as the path of a file."""

import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path

from livecomp.errors import UserError
from livecomp.theory.chart.formats import list_songs
from livecomp.theory.chart.model import Chart
from livecomp.theory.chart.song import LINK_START_PATTERN, ChartOptions, Song, select_song
from livecomp.theory.key import Key
from livecomp.timing.meter import Meter

MAX_FILE_MEGABYTES = 20
_MAX_FILE_BYTES = MAX_FILE_MEGABYTES * 2**20
_ZIP_SIGNATURE = b"PK\x03\x04"
_CONTAINER_PATH = "META-INF/container.xml"


def read_chart(
    text_or_path: str | Path,
    song: str | None = None,
    key: Key | None = None,
    meter: Meter | None = None,
) -> Chart:
    """Parse the file `text_or_path` if it exists, or else the text itself. Raise UserError.

    `song` is a title in a playlist. `key` and `meter` override those of a text chart.
    """
    path = _find_file(text_or_path)
    if path is None:
        return parse_chart_text(str(text_or_path), song, key, meter)
    with _annotate_errors(path):
        return select_song(
            list_songs(read_chart_text(path), ChartOptions(key, meter)), song
        ).parse()


def parse_chart_text(text: str, song: str | None, key: Key | None, meter: Meter | None) -> Chart:
    """Like `read_chart`, for `text` that is known not to name a file."""
    with _annotate_errors(text):
        return select_song(list_songs(text, ChartOptions(key, meter)), song).parse()


def read_songs(text_or_path: str | Path, options: ChartOptions) -> list[Song]:
    """Return the songs of a playlist, or the one song of any other chart. Raise UserError."""
    path = _find_file(text_or_path)
    with _annotate_errors(path or text_or_path):
        return list_songs(read_chart_text(path) if path else str(text_or_path), options)


def read_chart_text(path: Path) -> str:
    """Return the text of a file, or of the score in a compressed MusicXML file."""
    from bs4.dammit import UnicodeDammit  # slow to import, and not needed for typed charts

    try:
        with path.open("rb") as file:
            content = _check_size(file.read(_MAX_FILE_BYTES + 1))
    except OSError as error:
        raise UserError(f"Cannot read it: {error.strerror}. Name a chart file.") from error
    if content.startswith(_ZIP_SIGNATURE):
        content = _extract_score(content)
    if not content:
        return ""
    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def _find_file(text_or_path: str | Path) -> Path | None:
    path = os.path.expanduser(text_or_path)
    is_file_or_pipe = os.path.exists(path) and not os.path.isdir(path)
    return Path(path) if is_file_or_pipe or isinstance(text_or_path, Path) else None


@contextmanager
def _annotate_errors(text_or_path: str | Path) -> Iterator[None]:
    """Add the path to a UserError, or a hint if the text may have been meant as a path."""
    try:
        yield
    except UserError as error:
        if isinstance(text_or_path, Path):
            raise UserError(f"{text_or_path}: {error}") from None
        if "\n" in text_or_path or LINK_START_PATTERN.search(text_or_path):
            raise
        raise UserError(f"{error} If you meant a file, there is no file of that name.") from None


def _check_size(content: bytes) -> bytes:
    if len(content) > _MAX_FILE_BYTES:
        raise UserError(f"A chart file has at most {MAX_FILE_MEGABYTES} MB. Export a smaller one.")
    return content


def _extract_score(content: bytes) -> bytes:
    """Return the score that the archive's container file names, or else its first XML file."""
    from xml.etree.ElementTree import ParseError, fromstring  # seldom needed
    from zipfile import BadZipFile, ZipFile

    def read_member(name: str) -> bytes:
        with archive.open(name) as member:
            return _check_size(member.read(_MAX_FILE_BYTES + 1))

    try:
        with ZipFile(BytesIO(content)) as archive:
            names = [name for name in archive.namelist() if name.endswith("xml")]
            if _CONTAINER_PATH in names:
                names.remove(_CONTAINER_PATH)
                with suppress(ParseError):  # some programs do not escape the file's name
                    root_files = fromstring(read_member(_CONTAINER_PATH)).iterfind(".//{*}rootfile")
                    names = [root_file.attrib["full-path"] for root_file in root_files] or names
            return read_member(names[0])
    except (BadZipFile, zlib.error, LookupError, RuntimeError, EOFError) as error:
        raise UserError("The archive has no readable MusicXML score. Export it again.") from error
