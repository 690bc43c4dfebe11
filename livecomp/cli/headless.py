"""Prints a session's status as lines of text, for `livecomp play --headless`."""

import contextlib
import threading

import click

from livecomp.filesystem import replace_control_characters
from livecomp.runtime.session import Session
from livecomp.runtime.status import SessionStatus

STATUS_WAIT_TIMEOUT_S = 0.5  # Windows handles Ctrl+C only between waits


def print_status_until_finished(session: Session) -> int:
    """Print each device error and notification. Return the id of the last notification."""
    status_changed = threading.Event()
    session.on_change = status_changed.set
    status = session.status
    if status.is_ready:
        _print_line(_format_ready_line(status))
    last_printed_id = 0
    printed_errors: tuple[str, ...] = ()
    while True:
        for message in status.device_errors:
            if message not in printed_errors:
                _print_line(message)
        printed_errors = status.device_errors
        last_printed_id = print_new_notifications(status, last_printed_id)
        if status.is_finished:
            return last_printed_id
        status_changed.wait(STATUS_WAIT_TIMEOUT_S)
        status_changed.clear()
        status = session.status


def print_new_notifications(status: SessionStatus, last_shown_id: int) -> int:
    """Print the notifications after `last_shown_id`, and return the id of the last one."""
    for notification_id, text in status.notifications:
        if notification_id > last_shown_id:
            _print_line(text)
            last_shown_id = notification_id
    return last_shown_id


def _format_ready_line(status: SessionStatus) -> str:
    snapshot = status.snapshot
    is_external = snapshot.device_settings.clock == "external"
    clock = "external clock" if is_external else f"{snapshot.bpm:g} BPM"
    return (
        f"Ready: {snapshot.preset_name}, {snapshot.mode} mode, {clock}, {snapshot.meter}. "
        f"In: {', '.join(status.open_inputs) or 'none'}. Out: {status.open_output or 'none'}. "
        f"Sound: {status.synth_state}. Ctrl+C ends."
    )


def _print_line(text: str) -> None:
    with contextlib.suppress(OSError, UnicodeError):  # the terminal or the pipe may have closed
        click.echo(replace_control_characters(text))
