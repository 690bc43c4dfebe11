"""Recursive loading of a corpus. Known data sets are identified by their directory layout."""

import csv
import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor
from pathlib import Path

from livecomp.errors import InputFileError, UserError
from livecomp.midi.files import MIDI_SUFFIXES
from livecomp.process_pool import SERIAL_EXECUTOR
from livecomp.training.corpus.midi_import import read_midi_piece
from livecomp.training.corpus.openewld import read_openewld
from livecomp.training.corpus.piece import Piece, UnusablePieceError
from livecomp.training.corpus.pop909 import get_corrected_path, read_pop909
from livecomp.training.corpus.weimar import read_weimar

PieceReader = Callable[[Path], Piece]
SkipCallback = Callable[[Path, str], None]  # takes a skipped file or directory, and the reason

_CHORDPRO_SUFFIXES = (".cho", ".chopro", ".chordpro", ".crd")
_MALFORMED_FILE_ERRORS = (
    OSError, ValueError, LookupError, TypeError, ArithmeticError,
    csv.Error,
)  # fmt: skip


def load_corpus(
    directories: Iterable[Path],
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    on_skip: SkipCallback = lambda path, reason: None,
    executor: Executor = SERIAL_EXECUTOR,
) -> list[Piece]:
    """Read each piece under `directories` once, in a deterministic order.

    `on_progress` takes the number of files read so far, and their total number.
    """
    readers_by_path: dict[Path, PieceReader] = {}
    for directory in directories:
        readers_by_path.update(_find_piece_files(directory, on_skip))
    pieces = []
    on_progress(0, len(readers_by_path))
    paths, readers = readers_by_path.keys(), readers_by_path.values()
    results = executor.map(_read_piece, paths, readers)
    for done_count, (path, result) in enumerate(zip(paths, results, strict=True), 1):
        if isinstance(result, Piece):
            pieces.append(result)
        else:
            on_skip(path, result)
        on_progress(done_count, len(readers_by_path))
    return pieces


def _read_piece(path: Path, reader: PieceReader) -> Piece | str:
    """Return the result of `reader`, or else the reason why the file is unusable."""
    try:
        return reader(path) if path.is_file() else "not a regular file"
    except InputFileError as error:  # `on_skip` receives the path separately
        return f"the file {error.reason}"
    except (UnusablePieceError, UserError) as error:
        return str(error)
    except _MALFORMED_FILE_ERRORS as error:
        return f"malformed ({type(error).__name__}: {error})"


def _find_piece_files(root: Path, on_skip: SkipCallback) -> Iterator[tuple[Path, PieceReader]]:
    if not root.is_dir():
        raise UserError(f"{root} is not a directory. Pass a directory that contains MIDI files.")

    def report_error(error: OSError) -> None:
        on_skip(Path(error.filename), str(error.strerror))

    visited = set()  # symbolic links may form a cycle
    for directory_name, subdirectory_names, file_names in os.walk(
        root.resolve(), onerror=report_error, followlinks=True
    ):
        directory = Path(directory_name).resolve()
        if directory in visited:
            subdirectory_names.clear()
            continue
        visited.add(directory)
        subdirectory_names[:] = _list_visible_names(subdirectory_names)
        if reason := _get_exclusion_reason(directory, file_names):
            on_skip(directory, reason)
            continue
        for file_name in _list_visible_names(file_names):
            if path_and_reader := _select_reader(directory / file_name):
                yield path_and_reader


def _list_visible_names(names: Iterable[str]) -> list[str]:
    return sorted(name for name in names if not name.startswith("."))


def _get_exclusion_reason(directory: Path, file_names: list[str]) -> str | None:
    if directory.name == "translated_kern":
        return "chorales have no chord symbols; they train bass mode, not a melody style"
    if directory.name == "midi" and "test-c-major-scale.mid" in file_names:
        return "test files for the MIDI file format, not music"
    return None


def _select_reader(path: Path) -> tuple[Path, PieceReader] | None:
    """Return the main file of the piece that `path` belongs to, and the reader for that file."""
    directory, suffix = path.parent, path.suffix.lower()
    if suffix == ".csv" and directory.name in ("mcsv_melody", "mcsv_beat"):
        solo_path = directory.with_name("mcsv_melody") / path.name.replace("_beattrack", "")
        return solo_path, read_weimar
    if suffix in (".mxl", ".musicxml", ".xml"):
        return path, read_openewld
    if suffix in _CHORDPRO_SUFFIXES:
        return path, _reject_chart
    if suffix not in MIDI_SUFFIXES:
        return None
    if song_path := _find_pop909_song(path):
        return song_path, read_pop909
    return path, read_midi_piece


def _reject_chart(path: Path) -> Piece:
    raise UnusablePieceError("chords with no melody")


def _find_pop909_song(path: Path) -> Path | None:
    """Return the POP909 song that `path` belongs to, if it exists and has corrected chords."""
    directory, song_path = path.parent, path
    if directory.name == "POP909_processed":
        song_path = directory.parent.parent / "POP909-Dataset" / "POP909" / path.stem / path.name
    elif directory.name == "versions":  # other arrangements of the parent directory's song
        song_path = directory.parent / f"{directory.parent.name}.mid"
    if song_path.parent.parent.name != "POP909":
        return None
    return song_path if song_path.exists() and get_corrected_path(song_path).exists() else None
