"""Names and writes the files of takes, without overwriting any earlier one."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from livecomp.errors import UserError
from livecomp.filesystem import create_directory, iter_numbered_names, write_atomically
from livecomp.storage.paths import get_data_directory
from livecomp.theory.score import Score

MAX_UNSAVED_BYTES = 256 * 2**20
MUSICXML_SUFFIXES = (".musicxml", ".xml")

_UNSAVED_FILE_NAME = re.compile(r"unsaved-\d{8}-\d{6}(-\d+)?\.mid")


def get_takes_directory() -> Path:
    return get_data_directory() / "takes"


def format_current_time() -> str:
    """Return the local time as it appears in file names."""
    return time.strftime("%Y%m%d-%H%M%S")


def save_take(stem: str, score: Score, suffix: str = ".mid") -> Path:
    """Write a file in the takes directory, with a number appended to `stem` if that one exists."""
    return _save_in_directory(get_takes_directory(), stem, score, suffix)


def save_unsaved_take(timestamp: str, score: Score) -> None:
    """Write a take that the user did not save, and delete the oldest above MAX_UNSAVED_BYTES.

    A file that the user has renamed is never deleted.
    """
    directory = get_takes_directory() / "unsaved"
    _save_in_directory(directory, f"unsaved-{timestamp}", score)
    with suppress(OSError):
        paths = [path for path in directory.iterdir() if _UNSAVED_FILE_NAME.fullmatch(path.name)]
        paths.sort(key=lambda path: path.stat().st_mtime_ns)
        total_bytes = sum(path.stat().st_size for path in paths)
        for path in paths[:-1]:
            if total_bytes <= MAX_UNSAVED_BYTES:
                break
            total_bytes -= path.stat().st_size
            path.unlink()


def write_recording(path: Path, score: Score, notify: Callable[[str], None]) -> Path | None:
    """Write the file of `--record`, after copying any existing one to a new name beside it.

    Return the path written, which is in the takes directory if `path` is not writable. Return None
    if an existing file was left in place because `score` is empty.
    """
    suffix = path.suffix if path.suffix.lower() in MUSICXML_SUFFIXES else ".mid"
    try:
        previous_content = path.read_bytes() if path.is_file() else b""
        if previous_content:
            if not score.parts:
                notify(f"Nothing was played, so {path} is unchanged.")
                return None
            backup_path = _write_new_file(
                path.parent, f"{path.stem}-earlier", suffix, previous_content
            )
            notify(f"The earlier {path.name} is kept as {backup_path}")
        write_atomically(path, encode_score(score, suffix))
    except (OSError, UserError) as error:
        notify(str(error))
        return save_take(f"take-{format_current_time()}", score, suffix)
    return path


def _save_in_directory(directory: Path, stem: str, score: Score, suffix: str = ".mid") -> Path:
    create_directory(directory)
    return _write_new_file(directory, stem, suffix, encode_score(score, suffix))


def encode_score(score: Score, suffix: str) -> bytes:
    """Return a lead sheet if `suffix` is one of MUSICXML_SUFFIXES, and a MIDI file otherwise."""
    if suffix.lower() in MUSICXML_SUFFIXES:
        from livecomp.notation.musicxml import encode_musicxml

        return encode_musicxml(score)
    from livecomp.midi.files import encode_midi  # mido is slow to import, and seldom needed

    return encode_midi(score)


def _write_new_file(directory: Path, stem: str, suffix: str, content: bytes) -> Path:
    for numbered_stem in iter_numbered_names(stem):
        path = directory / f"{numbered_stem}{suffix}"
        try:
            path.touch(exist_ok=False)  # reserves the name, also against another livecomp process
            break
        except FileExistsError:
            continue
        except OSError as error:
            raise UserError(
                f"Cannot write {path}: {error.strerror}. Free some disk space."
            ) from error
    try:
        write_atomically(path, content)
    except UserError:
        with suppress(OSError):
            path.unlink()
        raise
    return path
