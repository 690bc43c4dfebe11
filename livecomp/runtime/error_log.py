"""The files that hold tracebacks and the standard error of child processes.

It imports little, because a child is launched before the other imports.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from livecomp.errors import UserError
from livecomp.storage.paths import get_data_directory

CRASH_LOG_NAME = "last-fault.txt"
ERROR_LOG_NAME = "errors.log"
MAX_ERROR_LOG_BYTES = 2**20  # a longer log is renamed to errors.log.1 at the next launch
TAIL_BYTES = 300


def get_error_log_path() -> Path:
    return get_data_directory() / ERROR_LOG_NAME


def open_error_log() -> BinaryIO:
    """Open the log for appending, or the null device if the log cannot be written."""
    path = get_error_log_path()
    with suppress(OSError):  # the log is new, or is open in another process on Windows
        if path.stat().st_size > MAX_ERROR_LOG_BYTES:
            path.replace(f"{path}.1")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        return path.open("ab")
    return open(os.devnull, "ab")


def describe_child_exit(process_name: str, exit_code: int | None) -> str:
    """Return sentences that give the exit code, the last error of the child, and the log's path."""
    path, cause = get_error_log_path(), ""
    if exit_code == 1:  # Python's status after a traceback, whose last line is the exception
        with suppress(OSError), path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - TAIL_BYTES))
            cause = file.read().decode(errors="replace").strip().rpartition("\n")[2].rstrip(".")
    return (
        f"The {process_name} process exited (status {exit_code}){cause and ': '}{cause}. "
        f"Its errors are in {path}."
    )


def describe_child_restart(process_name: str) -> str:
    return (
        f"The {process_name} stopped and is being restarted. "
        f"Its errors are in {get_error_log_path()}."
    )


def write_crash_log(traceback_text: str) -> str:
    """Return a sentence that says where the traceback was written, or else its last line."""
    from livecomp.filesystem import write_atomically

    path = get_data_directory() / CRASH_LOG_NAME
    with suppress(OSError, UserError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, traceback_text.encode(errors="replace"))
        return f"The traceback is in {path}."
    return traceback_text.splitlines()[-1]
