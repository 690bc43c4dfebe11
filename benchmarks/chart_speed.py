"""The time from a playlist to its picker, and the time to read or reject extreme charts."""

import asyncio
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile

import click
from textual import events

from benchmarks.common.options import corpus_argument
from harness.engine_driver import EngineDriver
from harness.ireal_links import build_ireal_link
from livecomp.engine.commands.base import Command
from livecomp.errors import UserError
from livecomp.runtime.status import SessionStatus
from livecomp.storage.charts import read_chart
from livecomp.tui.app import LivecompApp

EXTREME_TEXTS = {
    "21 MB": "C | " * (21 * 2**18),
    "10,001 songs": build_ireal_link({str(number): "C Z" for number in range(10_001)}),
    "nested iReal Pro repeats": build_ireal_link({"A": "{C |" * 4 + "C<99x> }" * 4}),
    "nested XML": "<score-partwise>" + "<a>" * 100_000 + "</a>" * 100_000 + "</score-partwise>",
    "XML entities": '<!DOCTYPE a [<!ENTITY b "c">]><score-partwise/>',
    "a long ChordPro line": "[C]la la " + "| " * 90_000,
    "a long directive": "{title: A}\n{comment:" + " " * 190_000 + "x",
    "a long line of numerals": "Key: C\n(" + "1 " * 90_000,
    "many lyrics": "C G\nsome words to sing\n" * 8_000,
}


class IdleSession:
    """A session that is stopped and ignores commands."""

    def __init__(self) -> None:
        self.on_change = None
        self.status = SessionStatus(EngineDriver().snapshot, is_ready=True)

    def send(self, command: Command) -> None:
        pass


async def measure_picker(text: str) -> tuple[float, float]:
    """Return the elapsed and the CPU seconds from entering `text` to a drawn picker."""
    app = LivecompApp(IdleSession())  # type: ignore[arg-type]
    async with app.run_test(size=(120, 40)) as pilot:
        await pilot.press("c")
        start_s, start_cpu_s = time.perf_counter(), time.process_time()
        app.post_message(events.Paste(text))
        await pilot.press("enter")
        await pilot.pause(0)
        app.query_one("SongPicker")
        return time.perf_counter() - start_s, time.process_time() - start_cpu_s


def measure_reading(path: Path) -> float:
    start_s = time.process_time()
    with suppress(UserError):
        read_chart(path)
    return time.process_time() - start_s


@click.command(help=__doc__)
@corpus_argument
def main(corpus: Path) -> None:
    playlist = corpus / "ireal" / "jazz_playlists.txt"
    for name, text in (("by file name", str(playlist)), ("pasted", playlist.read_text())):
        elapsed_s, cpu_s = asyncio.run(measure_picker(text))
        click.echo(f"1,400 songs to the picker, {name}: {elapsed_s:.2f} s, {cpu_s:.2f} s of CPU")
    with TemporaryDirectory() as directory:
        path = Path(directory) / "chart"
        for name, text in EXTREME_TEXTS.items():
            path.write_text(text)
            click.echo(f"{name}: {measure_reading(path):.2f} s of CPU")
        with ZipFile(path, "w", ZIP_DEFLATED) as archive:
            archive.writestr("score.xml", b" " * 100 * 2**20)
        click.echo(f"an archive of 100 MB: {measure_reading(path):.2f} s of CPU")


if __name__ == "__main__":
    main()
