"""The processes that livecomp is compared with. Each sends to the JACK client `baseline`."""

import gc
import itertools
import sys
import threading
import time

import click

from harness.jack import MidiSender
from harness.waiting import sleep_until
from livecomp.midi.ports import load_binding
from livecomp.midi_protocol import CLOCK_PULSE, NOTE_OFF, NOTE_ON
from livecomp.runtime.process_control import raise_priority

RECORDER_PORT = "baseline:"
PHRASE_BARS = 4


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command("clock")
@click.argument("bpm", type=float)
def send_clock(bpm: float) -> None:
    """The lower bound for Python: a loop that only sleeps and sends, at real-time priority."""
    with MidiSender("clock", connect_to=RECORDER_PORT) as sender:
        gc.disable()
        raise_priority()
        origin_s, period_s = time.perf_counter(), 60 / 24 / bpm
        for pulse in itertools.count():
            sleep_until(origin_s + pulse * period_s)
            sender.send_message([CLOCK_PULSE])


@main.command("echo")
def echo_input() -> None:
    """The latency of the ports alone: forward each keyboard message from JACK's callback."""
    binding = load_binding()
    with MidiSender("echo", connect_to=RECORDER_PORT) as sender:
        receiver = binding.MidiIn(binding.get_compiled_api_by_name("jack"), "echo-in")
        receiver.open_port(receiver.get_ports().index("keys:midi"))
        receiver.ignore_types(timing=False)
        receiver.set_callback(lambda event, _: sender.send_message(event[0]))
        threading.Event().wait()


@main.command("busy")
def occupy_core() -> None:
    """Keep one core busy."""
    while True:
        pass


@main.command("isobar", context_settings={"ignore_unknown_options": True})
@click.argument("bpm", type=float)
@click.argument("play_flags", nargs=-1, type=click.UNPROCESSED)
def run_isobar(bpm: float, play_flags: tuple[str, ...]) -> None:
    """Play sixteenth notes with isobar, in one process with livecomp's UI and phrase generation."""
    import isobar

    from livecomp.cli.main import main as run_livecomp

    sender = MidiSender("isobar", connect_to=RECORDER_PORT)

    class JackDevice(isobar.OutputDevice):  # type: ignore[misc]  # isobar is untyped
        """Forwards isobar's notes to `sender`."""

        def note_on(self, note: int = 60, velocity: int = 64, channel: int = 0) -> None:
            sender.send_message([NOTE_ON, note, velocity])

        def note_off(self, note: int = 60, channel: int = 0) -> None:
            sender.send_message([NOTE_OFF, note, 0])

    timeline = isobar.Timeline(bpm, output_device=JackDevice())
    timeline.schedule({"note": isobar.PSequence([60, 62, 64, 67]), "duration": 0.25, "gate": 0.5})
    threading.Thread(target=timeline.run, daemon=True).start()
    threading.Thread(target=_generate_phrases, args=(bpm,), daemon=True).start()
    sys.argv[1:] = ["play", *play_flags]
    run_livecomp()


def _generate_phrases(bpm: float) -> None:
    """Generate a phrase every PHRASE_BARS bars, as the generator process does."""
    from livecomp.engine.events import GenerationJob
    from livecomp.melody.request import ChordWindow, PhraseRequest
    from livecomp.runtime.generation_scheduler import GenerationScheduler
    from livecomp.storage.presets import load_preset
    from livecomp.theory.chart.parser import parse_chart
    from livecomp.theory.scale import analyze_spans
    from livecomp.timing.meter import COMMON_TIME

    entry, scheduler = load_preset("pop"), GenerationScheduler(1)
    harmony = analyze_spans(parse_chart("C | Am | F | G").build_spans(COMMON_TIME))
    window = ChordWindow(COMMON_TIME, PHRASE_BARS, tuple(harmony))
    for job_id in itertools.count():
        request = PhraseRequest(job_id, window)
        scheduler.set_jobs(
            [GenerationJob(job_id, entry.model_file, entry.preset.evolution, request)]
        )
        next_phrase_s = time.perf_counter() + 4 * PHRASE_BARS * 60 / bpm
        while not scheduler.is_idle:
            scheduler.run_step()
        sleep_until(next_phrase_s)


if __name__ == "__main__":
    main()
