"""`livecomp play`: runs a live session, with the terminal UI or headless."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from livecomp.cli.options import SEED, ExpandedPath, api_option, song_option, tempo_option
from livecomp.errors import UserError

if TYPE_CHECKING:
    from livecomp.config.preset import Mode
    from livecomp.runtime.session import Session
    from livecomp.runtime.session_options import SessionOptions
    from livecomp.runtime.status import SynthMode
    from livecomp.theory.chart.song import Song

CHANNEL = click.IntRange(1, 16)
ENGINE_EXIT_TIMEOUT_S = 5.0  # if the session cannot start; the process may still be loading
MODULES_SHARED_WITH_ENGINE = ("livecomp.runtime.ipc.engine_messages", "livecomp.storage.ratings")


def _boolean_option(name: str, text: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return `--name/--no-name`, whose value is None if neither is given."""
    return click.option(f"--{name}/--no-{name}", default=None, help=text)


# An option that is not a named parameter of `play_command` sets the `DeviceSettings` field of its
# name.
@click.command("play")
@click.option(
    "--in", "in_port", metavar="PORT", help="The input: any unambiguous part of its name."
)
@click.option("--out", "out_port", metavar="PORT", help="The output. `livecomp ports` lists them.")
@api_option
@click.option("--preset", metavar="NAME|FILE", help="The style. `livecomp presets` lists them.")
@click.option(
    "--mode", type=click.Choice(["melody", "bass"]), help="What you play: chords, or bass."
)
@tempo_option
@_boolean_option("follow", "Follow your tempo. On unless --tempo, a click or a chart sets it.")
@click.option("--meter", metavar="4/4", help="The time signature.")
@click.option("--key", metavar="KEY", help='Lock the key, such as "F# minor" or "D dorian".')
@click.option("--chart", metavar="TEXT|FILE", help='Loop these chords: "Dm7 G7 | Cmaj7 | %".')
@song_option
@click.option(
    "--clock", type=click.Choice(["internal", "external"]), help="Lead, or follow MIDI clock."
)
@click.option("--clock-in", "clock_port", metavar="PORT", help="Follow the clock of this input.")
@_boolean_option("send-clock", "Send MIDI clock, transport and position.")
@click.option(
    "--offset", "offset_ms", type=float, metavar="MS", help="Send notes late, or early if below 0."
)
@click.option("--channel", "out_channel", type=CHANNEL, metavar="N", help="The melody's channel.")
@click.option("--in-channel", type=CHANNEL, metavar="N", help="Receive only this channel.")
@_boolean_option("backing", "Send the chords of a chart too.")
@click.option("--backing-channel", type=CHANNEL, metavar="N", help="Their channel.")
@_boolean_option("band", "Drums, bass and comping. By default, only in the demonstration.")
@click.option("--bass-channel", type=CHANNEL, metavar="N", help="The channel of the band's bass.")
@click.option("--drums-channel", type=CHANNEL, metavar="N", help="The channel of its drums.")
@_boolean_option("thru", "Pass on what you play.")
@click.option("--thru-channel", type=CHANNEL, metavar="N", help="Its channel.")
@_boolean_option("program-change", "Program Change selects a preset.")
@_boolean_option("click", "A click, on channel 10.")
@_boolean_option("count-in", "A bar of clicks before a chart.")
@click.option(
    "--split",
    type=click.IntRange(0, 127),
    metavar="NOTE",
    help="Keys from here up are a solo, not chords. Middle C is 60.",
)
@_boolean_option("pedal-inverted", "For a sustain pedal that works backwards.")
@_boolean_option("rest-on-lift", "Rest when your hands lift.")
@_boolean_option("make-room", "Rest while you solo.")
@click.option(
    "--sound",
    "synth_mode",
    type=click.Choice(["auto", "on", "off"]),
    default="auto",
    help="The built-in synth. With auto it plays unless an output was chosen.",
)
@click.option(
    "--record",
    "record_path",
    type=ExpandedPath(dir_okay=False),
    metavar="FILE.mid",
    help="Save the whole take on exit.",
)
@click.option("--seed", type=SEED, metavar="N", help="By default, a new one each time.")
@click.option(
    "--headless",
    "is_headless",
    is_flag=True,
    help="No screen. A chart starts at once; Ctrl+C ends.",
)
def play_command(
    api: str | None,
    preset: str | None,
    mode: "Mode | None",
    bpm: float | None,
    follow: bool | None,
    meter: str | None,
    key: str | None,
    chart: str | None,
    song: str | None,
    synth_mode: "SynthMode",
    record_path: Path | None,
    seed: int | None,
    is_headless: bool,
    **device_flags: Any,
) -> None:
    """Play chords, and hear a melody over them. This is the default command.

    Without --in and --out it opens virtual ports named livecomp and listens to attached
    keyboards. Flags last for one run; what you choose on the screen is remembered.
    """
    from livecomp.runtime.ipc.forking import fork_or_spawn
    from livecomp.runtime.ipc.processes import ENGINE_MODULE

    # The engine is launched before the other imports, so that both processes load code in parallel.
    engine_process = fork_or_spawn(ENGINE_MODULE, MODULES_SHARED_WITH_ENGINE)
    try:
        from livecomp.runtime.session import Session
        from livecomp.runtime.session_options import SessionOptions
        from livecomp.theory.key import Key
        from livecomp.timing.meter import Meter

        options = SessionOptions(
            preset=preset,
            device_overrides=_build_device_overrides(device_flags),
            api=api and _replace_invalid_bytes(api),
            mode=mode,
            bpm=bpm,
            follow=follow,
            meter=None if meter is None else Meter.parse(meter),
            key=None if key is None else Key.parse(key),
            synth_mode=synth_mode,
            record_path=record_path,
            seed=int.from_bytes(os.urandom(4)) if seed is None else seed,
            is_headless=is_headless or not (sys.stdin and sys.stdin.isatty()),
        )
        options, playlist = _apply_chart(options, chart, song)
        if record_path:
            _reject_recording_over_input(record_path, chart, preset)
        session = Session(options, engine_process)
    except BaseException:
        engine_process.stop_gracefully(ENGINE_EXIT_TIMEOUT_S)
        raise
    _run_session(session, options.is_headless, playlist)


def _apply_chart(
    options: "SessionOptions", source: str | None, song: str | None
) -> "tuple[SessionOptions, list[Song]]":
    """Return `options` with the chart of `source`, or else the playlist for the UI to offer."""
    if source is None:
        if song is not None:
            raise UserError("--song chooses from a playlist. Give the playlist with --chart.")
        return options, []
    from livecomp.storage.charts import read_songs
    from livecomp.theory.chart.song import ChartOptions, select_song

    songs = read_songs(source, ChartOptions(options.key, options.meter))
    if len(songs) > 1 and song is None and not options.is_headless:
        return options, songs
    return options._replace(chart=select_song(songs, song).parse()), []


def _replace_invalid_bytes(argument: str) -> str:
    """Return an argument as valid Unicode, which a message to another process must be."""
    return click.format_filename(argument)


def _build_device_overrides(device_flags: dict[str, Any]) -> dict[str, Any]:
    from livecomp.config.device_settings import MAX_OFFSET_MS

    overrides: dict[str, Any] = {
        name: _replace_invalid_bytes(value) if isinstance(value, str) else value
        for name, value in device_flags.items()
        if value is not None
    }
    if not abs(overrides.get("offset_ms", 0)) <= MAX_OFFSET_MS:  # also rejects NaN
        raise UserError(f"--offset must be from -{MAX_OFFSET_MS} to {MAX_OFFSET_MS} milliseconds.")
    if "clock_port" in overrides:
        overrides.setdefault("clock", "external")
    return overrides


def _reject_recording_over_input(record_path: Path, *input_names: str | None) -> None:
    from livecomp.filesystem import is_same_file

    if any(name and is_same_file(name, record_path) for name in input_names):
        raise UserError(f"{record_path} is an input, and would be lost. Record to another file.")


def _run_session(session: "Session", is_headless: bool, playlist: "list[Song]") -> None:
    from livecomp.cli.headless import print_new_notifications, print_status_until_finished
    from livecomp.runtime.session import install_signal_handlers

    session.start_thread()
    try:
        install_signal_handlers(session)
        if is_headless:
            session.wait_until_ready()
            last_shown_id = print_status_until_finished(session)
        else:
            from livecomp.tui.app import run_app  # while the engine starts

            session.wait_until_ready()
            run_app(session, playlist)
            session.request_shutdown()
            last_shown_id = session.last_notification_id_before_shutdown
    finally:
        session.close()
    print_new_notifications(session.status, last_shown_id)
    if session.error_message:
        raise UserError(session.error_message)
