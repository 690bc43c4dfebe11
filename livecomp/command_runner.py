"""Runs a click command as a program: errors become messages and exit codes."""

import io
import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import click

from livecomp.errors import UserError, shorten_message

EXIT_USER_ERROR = 1
EXIT_USAGE_ERROR = 2
EXIT_SIGNAL_BASE = 128  # plus the number of the signal


def run_command(command: click.Command, program_name: str | None = None) -> NoReturn:
    _configure_output_encoding()
    try:
        # On Windows click would expand `%%`, `~` and wildcards, which occur in charts.
        with _unwind_on_termination():
            exit_code = command.main(
                prog_name=program_name, standalone_mode=False, windows_expand_args=False
            )
        sys.exit(exit_code)
    except click.Abort:
        sys.exit(EXIT_SIGNAL_BASE + signal.SIGINT)
    except click.UsageError as error:
        command_path = error.ctx.command_path if error.ctx else "livecomp"
        message = shorten_message(error.format_message())
        _exit_with_message(f"{message}\nSee `{command_path} --help`.", EXIT_USAGE_ERROR)
    except (UserError, click.ClickException) as error:
        _exit_with_message(shorten_message(str(error)), EXIT_USER_ERROR)
    except OSError as error:
        _exit_with_message(shorten_message(_describe_os_error(error)), EXIT_USER_ERROR)


def _configure_output_encoding() -> None:
    """Write UTF-8 to a pipe on Windows, and escape what any other encoding cannot represent."""
    use_utf8 = sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # None if the descriptor is closed
            stream.reconfigure(encoding="utf-8" if use_utf8 else None, errors="backslashreplace")


@contextmanager
def _unwind_on_termination() -> Iterator[None]:
    """Make SIGTERM and SIGHUP raise SystemExit, so that temporary files are removed."""
    # Windows has no SIGHUP, and `nohup` ignores it.
    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, lambda received, _: sys.exit(EXIT_SIGNAL_BASE + received))
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _describe_os_error(error: OSError) -> str:
    if error.filename:
        return f"Cannot use {error.filename}: {error.strerror}."
    sys.stdout = None  # or Python would report the failed write again when it flushes at exit
    return f"Input or output failed: {error.strerror or error}. Check where the output is sent."


def _exit_with_message(message: str, exit_code: int) -> NoReturn:
    click.echo(f"livecomp: {message}", err=True)
    sys.exit(exit_code)
