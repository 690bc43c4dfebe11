"""The time per call of chord recognition and prediction.

One recognizer receives all the songs in sequence, so that its history buffers are full.
"""

import gc
import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # as in the engine process

import click
import numpy as np

from benchmarks.common.call_timing import time_call_ms
from benchmarks.common.options import corpus_argument
from benchmarks.common.pieces import load_pieces
from benchmarks.common.recordings import load_chord_models, render_piano_recordings
from livecomp.prediction.predictor import ChordPredictor
from livecomp.recognition.recognizer import ChordRecognizer
from livecomp.timing.meter import COMMON_TIME
from livecomp.timing.ticks import TICKS_PER_QUARTER
from livecomp.training.listen.labeled_recording import LabeledRecording, replay_recording

SONG_COUNT = 20
SONG_GAP_S = 5
PREDICTION_BEATS = 48
MUSIC21_CHORD_COUNT = 100
TARGET_MS_BY_METHOD = {
    "note_on": 0.3,
    "note_off": 0.3,
    "control_change": 0.3,
    "update_chord": 0.3,
    "predict_chords": 1.0,
}


class CallTimer:
    """Calls functions, and collects their durations by function name."""

    def __init__(self) -> None:
        self.times_ms: defaultdict[str, list[float]] = defaultdict(list)

    def time_call(self, function: Callable[..., object], *arguments: object) -> None:
        self.times_ms[function.__name__].append(time_call_ms(function, *arguments))


class TimedEventSink:
    """Forwards input events to a recognizer, and times each call."""

    def __init__(self, recognizer: ChordRecognizer, timer: CallTimer) -> None:
        self._recognizer, self._timer = recognizer, timer

    @property
    def next_deadline_s(self) -> float | None:
        return self._recognizer.next_deadline_s

    def note_on(self, *arguments: object) -> None:
        self._timer.time_call(self._recognizer.note_on, *arguments)

    def note_off(self, *arguments: object) -> None:
        self._timer.time_call(self._recognizer.note_off, *arguments)

    def control_change(self, *arguments: object) -> None:
        self._timer.time_call(self._recognizer.control_change, *arguments)


def delay_recording(recording: LabeledRecording, delay_s: float) -> LabeledRecording:
    events = [event._replace(time_s=event.time_s + delay_s) for event in recording.events]
    return recording._replace(events=events, first_beat=-delay_s * recording.beats_per_s)


def replay_songs(songs: Sequence[LabeledRecording], timer: CallTimer) -> list[tuple[int, ...]]:
    """Time recognition and prediction. Return the sounding pitches at each chord change."""
    models = load_chord_models()
    recognizer, predictor = (
        ChordRecognizer(models.classifier, COMMON_TIME),
        ChordPredictor(models, COMMON_TIME),
    )
    sink = TimedEventSink(recognizer, timer)
    gc.freeze()  # as in the engine process
    start_s, voicings = 0.0, []
    for song in songs:
        recording = delay_recording(song, start_s)
        predictor.restart_history()
        for now_s in replay_recording(recording, sink):
            previous_chord, beat = recognizer.chord, recording.get_beat(now_s)
            timer.time_call(recognizer.update_chord, now_s, beat)
            if recognizer.chord == previous_chord:
                continue
            assert recognizer.chord_start_beat is not None
            chord_tick = round(recognizer.chord_start_beat * TICKS_PER_QUARTER)
            tick = round(beat * TICKS_PER_QUARTER)
            end_tick = tick + PREDICTION_BEATS * TICKS_PER_QUARTER
            key = recognizer.estimated_key
            timer.time_call(predictor.add_chord, recognizer.chord, chord_tick, key)
            timer.time_call(predictor.predict_chords, tick, end_tick)
            voicings.append(recognizer.keyboard_state.sounding_pitches)
        start_s = recording.events[-1].time_s + SONG_GAP_S
    return voicings


@click.command(help=__doc__)
@corpus_argument
def main(corpus: Path) -> None:
    from music21.chord import Chord
    from music21.pitch import Pitch

    def find_music21_root(pitches: Sequence[int]) -> None:
        Chord([Pitch(midi=pitch) for pitch in pitches]).root()

    timer = CallTimer()
    songs = list(render_piano_recordings(load_pieces(corpus, ["pop"], "test")[:SONG_COUNT]))
    for pitches in replay_songs(songs, timer)[:MUSIC21_CHORD_COUNT]:
        timer.time_call(find_music21_root, pitches)
    print(f"{'ms':18}{'calls':>8}{'median':>8}{'p99':>8}{'target':>8}")
    for name, times_ms in timer.times_ms.items():
        median_ms, p99_ms = np.percentile(times_ms, (50, 99))
        target = TARGET_MS_BY_METHOD.get(name, "")
        print(f"{name:18}{len(times_ms):8}{median_ms:8.3f}{p99_ms:8.3f}{target:>8}")
    ratio = np.median(timer.times_ms["find_music21_root"]) / np.median(
        timer.times_ms["update_chord"]
    )
    print(f"music21 takes {ratio:.1f} times as long to find a root as update_chord takes.")


if __name__ == "__main__":
    main()
