"""The capture journal over a long session: CPU, memory, disk, and the time to save."""

import os
import tempfile
import time
from collections.abc import Iterator

import click
import psutil

from livecomp.capture.journal import MAX_JOURNAL_BYTES, Journal
from livecomp.capture.recorder import FLUSH_INTERVAL_S
from livecomp.engine.events import CaptureEvent
from livecomp.midi.files import encode_midi
from livecomp.midi_protocol import ALL_SOUND_OFF, CONTROL_CHANGE, NOTE_OFF, NOTE_ON, SUSTAIN
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.tempo import Tempo

BPM = 120.0
BATCH_TICKS = round(Tempo(BPM).ticks_per_s * FLUSH_INTERVAL_S)  # an eighth note
CHORD_PITCHES = (45, 52, 55, 60)
LEAD_NOTE_TICKS = 200
FLOOD_MESSAGES_PER_S = 3000
FLOOD_MINUTES = 10


def generate_batches(
    start_s: float, duration_s: float, with_flood: bool
) -> Iterator[list[CaptureEvent]]:
    """Yield eighth notes over a pedaled four-note chord on every beat: 28 events per second."""
    flood_count = round(FLOOD_MESSAGES_PER_S * FLUSH_INTERVAL_S) if with_flood else 0
    first_index = round(start_s / FLUSH_INTERVAL_S)
    for index in range(first_index, first_index + round(duration_s / FLUSH_INTERVAL_S)):
        tick, lead_pitch = index * BATCH_TICKS, 60 + index % 24
        velocity, pedal_value = (80, 127) if index % 2 == 0 else (0, 0)
        batch = []
        if index == 0:
            batch += [CaptureEvent(0, None, COMMON_TIME), CaptureEvent(0, None, BPM)]
        if index % 8 == 0:
            batch.append(CaptureEvent(tick, None, "Am7"))
        batch += [CaptureEvent(tick, "Keys", (NOTE_ON, pitch, velocity)) for pitch in CHORD_PITCHES]
        batch.append(CaptureEvent(tick, "Keys", (CONTROL_CHANGE, SUSTAIN, pedal_value)))
        batch.append(CaptureEvent(tick, "Lead", (NOTE_ON, lead_pitch, 90)))
        batch.append(CaptureEvent(tick + LEAD_NOTE_TICKS, "Lead", (NOTE_OFF, lead_pitch, 0)))
        for position in range(flood_count):
            controller = position % ALL_SOUND_OFF  # every number below the channel mode messages
            message = (CONTROL_CHANGE, controller, (position + index) % 127)
            batch.append(
                CaptureEvent(tick + position * BATCH_TICKS // flood_count, "Keys", message)
            )
        yield batch


def fill_journal(
    journal: Journal, start_s: float, duration_s: float, with_flood: bool = False
) -> float:
    """Write `duration_s` of playing. Return the fraction of a core that this would take live."""
    cpu_s = 0.0
    for batch in generate_batches(start_s, duration_s, with_flood):
        cpu_start_s = time.process_time()
        error_message = journal.write(batch)
        cpu_s += time.process_time() - cpu_start_s
        assert error_message is None, error_message
    return cpu_s / duration_s


def measure_disk_mb(journal: Journal) -> float:
    return sum(path.stat().st_size for path in journal.path.parent.iterdir()) / 1e6


def measure_memory_mb() -> float:
    return psutil.Process().memory_info().rss / 1e6


def measure_save_s(journal: Journal, bar_count: int | None) -> float:
    """Return the CPU time to encode the last `bar_count` bars, or the whole take for None."""
    start_s = time.process_time()
    encode_midi(journal.read_slice(bar_count).decode_score())
    return time.process_time() - start_s


def report_long_session(hours: int) -> None:
    journal, memory_by_hour_mb = Journal(), []
    for hour in range(hours):
        cpu_fraction = fill_journal(journal, hour * 3600, 3600)
        memory_by_hour_mb.append(measure_memory_mb())
    growth_mb = memory_by_hour_mb[-1] - memory_by_hour_mb[0]
    print(f"Playing, {hours} h: {cpu_fraction:.3%} of a core")
    print(f"  memory after the first hour: {growth_mb:+.1f} MB (target: flat)")
    print(f"  disk: {measure_disk_mb(journal):.1f} MB (limit: {MAX_JOURNAL_BYTES / 1e6:.0f} MB)")
    print(f"  saving the last 8 bars: {measure_save_s(journal, 8) * 1000:.0f} ms")
    journal.close("kept")


def report_controller_flood() -> None:
    journal, warmup_s = Journal(), 60
    fill_journal(journal, 0, warmup_s, with_flood=True)
    initial_memory_mb, initial_disk_mb = measure_memory_mb(), measure_disk_mb(journal)
    cpu_fraction = fill_journal(journal, warmup_s, FLOOD_MINUTES * 60, with_flood=True)
    disk_mb_per_hour = (measure_disk_mb(journal) - initial_disk_mb) * 60 / FLOOD_MINUTES
    growth_mb = measure_memory_mb() - initial_memory_mb
    print(f"With {FLOOD_MESSAGES_PER_S} controller messages a second: {cpu_fraction:.2%} of a core")
    print(f"  memory over {FLOOD_MINUTES} min: {growth_mb:+.1f} MB (target: flat)")
    print(f"  disk: {disk_mb_per_hour:.1f} MB per hour")
    journal.close("kept")


def report_take_saving(minutes: int) -> None:
    journal = Journal()
    fill_journal(journal, 0, minutes * 60)
    print(f"Saving a whole take of {minutes} min: {measure_save_s(journal, None):.2f} s")
    journal.close("kept")


@click.command(help=__doc__)
@click.option("--hours", type=click.IntRange(min=1), default=8, show_default=True)
def main(hours: int) -> None:
    with tempfile.TemporaryDirectory() as home_directory:
        os.environ["LIVECOMP_HOME"] = home_directory
        report_long_session(hours)
        report_controller_flood()
        report_take_saving(6)
        report_take_saving(60)


if __name__ == "__main__":
    main()
