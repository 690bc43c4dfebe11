"""Plays a freely timed score into an engine that follows it, and lists the beats of that engine."""

import math
from pathlib import Path
from typing import NamedTuple

from livecomp.capture.score_builder import build_score
from livecomp.engine.commands.types import Stop, TogglePlayback
from livecomp.engine.events import CaptureEvent, EngineConfig
from livecomp.engine.transport import CountedBeat
from livecomp.errors import UserError
from livecomp.offline.files import WarningHandler, read_score
from livecomp.offline.score_runner import build_midi_inputs, select_chord_parts
from livecomp.offline.virtual_runner import PhraseSource, VirtualRunner
from livecomp.storage.presets import DEFAULT_PRESET, load_preset
from livecomp.theory.score import Score
from livecomp.timing.meter import Meter
from livecomp.timing.tempo import TempoMap

FINAL_RECOGNITION_S = 0.1  # simulated after the last note, so that the last chord is recognized
END_MARGIN_BEATS = 0.15  # keeps an early chord of the next bar out of a limited number of bars
CHART_FOLLOW_TEXT = (
    "--follow needs a MIDI file of someone playing: a chart has no timing to follow."
)


class Beat(NamedTuple):
    """A beat as the engine played it. `beat` counts from 1, and `bpm` is in quarter notes."""

    time_s: float  # from the start of the file
    bar: int  # 1 at the performer's first downbeat; it increases across pieces and corrections
    beat: int
    bpm: float


class FollowingRunner(VirtualRunner):
    """A virtual runner whose engine follows the performer. It collects the `beats`.

    `bpm` is the tempo of a count-in. Without `meter`, the engine finds one.
    """

    def __init__(
        self,
        config: EngineConfig,
        bpm: float | None,
        meter: Meter | None,
        latency_s: float,
        generations: int | None = None,
        phrase_source: PhraseSource | None = None,
    ) -> None:
        self.beats: list[Beat] = []
        self._last_beat: CountedBeat | None = None
        config = config._replace(
            follow=True, bpm=bpm, meter=meter or config.meter, is_meter_explicit=meter is not None
        )
        super().__init__(config, generations, latency_s, phrase_source)

    def play_score(self, score: Score, bar_count: int | None = None) -> Score:
        """Play the chord parts of `score`, or their first `bar_count` bars.

        Return the capture, in which the notes have the same seconds.
        """
        self.execute_command(TogglePlayback())  # begins the take at time 0
        self.execute_command(Stop())
        tempo_map = TempoMap(score.tempos)
        for tick, message in build_midi_inputs(select_chord_parts(score)):
            assert isinstance(message, tuple)
            time_s = tempo_map.tick_to_seconds(tick)
            self.run_until(min(time_s, self._get_end_s(bar_count)))
            if time_s >= self._get_end_s(bar_count):
                break
            self.handle_midi(message)
            self.sent_messages.clear()  # unused, and large for a long score
        else:
            self.run_for(FINAL_RECOGNITION_S)
        self.release_all_notes()
        return build_score(event for event in self.events if isinstance(event, CaptureEvent))

    def _get_end_s(self, bar_count: int | None) -> float:
        """Return when bar `bar_count` is expected to end, or infinity if it has not begun."""
        if bar_count is None or self._last_beat is None or self.beats[-1].bar < bar_count:
            return math.inf
        time_s, bar, beat, bpm = self.beats[-1]
        meter = self._last_beat.meter
        beat_count = meter.beats_per_bar - beat + 1 - END_MARGIN_BEATS if bar == bar_count else 0
        return time_s + beat_count * meter.beat_quarters * 60 / bpm

    def _run_iteration(self) -> None:
        super()._run_iteration()
        counted = self.engine.last_beat
        if counted is None or counted is self._last_beat:
            return
        self._last_beat = counted
        bar_index, offset = divmod(counted.tick, counted.meter.bar_ticks)
        bar, beat = bar_index + 1, offset // counted.meter.beat_ticks + 1
        if self.beats:
            bar = self.beats[-1].bar + (beat <= self.beats[-1].beat)
        self.beats.append(Beat(self.now_s, bar, beat, counted.bpm))


def list_beats(score: Score, bpm: float | None = None, meter: Meter | None = None) -> list[Beat]:
    """Return the beats that the live engine plays with `score`, which is read in seconds."""
    config = EngineConfig(load_preset(DEFAULT_PRESET), has_melody=False, has_voices=False)
    runner = FollowingRunner(config, bpm, meter, math.inf)
    runner.play_score(score)
    return runner.beats


def list_file_beats(
    path: Path, bpm: float | None, meter: Meter | None, on_warning: WarningHandler
) -> list[Beat]:
    """Apply `list_beats` to a MIDI file."""
    score = read_score(path, on_warning)
    if not score.pitched_parts:
        raise UserError(f"{path}: {score.no_pitched_parts_message}")
    beats = list_beats(score, bpm, meter)
    if not beats:
        on_warning(f"{path}: no beat was found. Give more bars of playing, or a --tempo.")
    return beats
