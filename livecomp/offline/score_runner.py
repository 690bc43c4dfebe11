"""Plays timed input into the engine, with the tempo and meter changes of a score."""

from collections.abc import Iterable
from itertools import compress
from operator import itemgetter

from livecomp.capture.score_builder import build_score
from livecomp.engine.commands.base import Command
from livecomp.engine.commands.types import SetMeter, SetTempo, TogglePlayback
from livecomp.engine.events import CaptureEvent, EngineConfig
from livecomp.midi_protocol import CONTROL_CHANGE, NOTE_OFF, NOTE_ON, PITCHED_CHANNELS, SUSTAIN
from livecomp.offline.virtual_runner import PhraseSource, VirtualRunner
from livecomp.theory.score import Part, Score
from livecomp.timing.tempo import MAX_BPM, MIN_BPM, TempoMap

TimedInput = tuple[int, Command | tuple[int, ...]]  # a tick, and a command or a MIDI message

# The order of MIDI messages at one tick. Note-ons come last, from the lowest pitch up.
_NOTE_OFF_RANK, _PEDAL_RANK, _FIRST_NOTE_ON_RANK = range(3)


def select_chord_parts(score: Score) -> tuple[Part, ...]:
    """Return the parts that carry the chords.

    They are Chords, Keys and Bass if there is a Chords part, whose comping may have no roots; else
    Keys and any bass; else all but drums.
    """
    parts = score.pitched_parts
    names = [part.name.casefold() for part in parts]
    if "chords" in names:
        return tuple(compress(parts, (name in ("chords", "keys", "bass") for name in names)))
    if "keys" in names:
        return tuple(compress(parts, (name == "keys" or "bass" in name.split() for name in names)))
    return parts


def build_midi_inputs(parts: Iterable[Part]) -> list[TimedInput]:
    """Return the notes and sustain pedal of `parts` as a keyboard would send them."""
    ranked: list[tuple[int, int, tuple[int, ...]]] = []  # tick, rank, message
    for index, part in enumerate(parts):
        channel = PITCHED_CHANNELS[index % len(PITCHED_CHANNELS)]
        for note in part.notes:
            note_on = NOTE_ON | channel, note.pitch, note.velocity
            note_off = NOTE_OFF | channel, note.pitch, 0
            ranked.append((note.start, _FIRST_NOTE_ON_RANK + note.pitch, note_on))
            ranked.append((max(note.end, note.start + 1), _NOTE_OFF_RANK, note_off))
        ranked += (
            (tick, _PEDAL_RANK, (CONTROL_CHANGE | channel, controller, value))
            for tick, controller, value in part.controls
            if controller == SUSTAIN
        )
    return [(tick, message) for tick, _, message in sorted(ranked, key=itemgetter(0, 1))]


class ScoreRunner(VirtualRunner):
    """A virtual runner that follows the tempos and meters of `timing_score` from its tick 0."""

    def __init__(
        self,
        config: EngineConfig,
        timing_score: Score,
        latency_s: float,
        generations: int | None = None,
        phrase_source: PhraseSource | None = None,
    ) -> None:
        tempos = [(tick, min(max(bpm, MIN_BPM), MAX_BPM)) for tick, bpm in timing_score.tempos]
        (_, first_bpm), *tempo_changes = tempos
        (_, first_meter), *meter_changes = timing_score.meters
        self.tempo_map = TempoMap(tempos)
        self._timing_inputs: list[TimedInput] = [
            *((tick, SetTempo(bpm)) for tick, bpm in tempo_changes),
            *((tick, SetMeter(meter)) for tick, meter in meter_changes),
        ]
        config = config._replace(bpm=first_bpm, meter=first_meter)
        if not config.device_settings.band:  # no input turns it on, so its styles are not loaded
            config = config._replace(band_styles={})
        super().__init__(config, generations, latency_s, phrase_source)

    def play_inputs(self, inputs: Iterable[TimedInput], end_tick: float) -> Score:
        """Start playback, apply each input at its tick, and return what was captured."""
        self.execute_command(TogglePlayback())
        for tick, item in sorted([*self._timing_inputs, *inputs], key=itemgetter(0)):
            if tick >= end_tick:
                break
            self.run_until(self.tempo_map.tick_to_seconds(tick))
            if isinstance(item, Command):
                self.execute_command(item)
            else:
                self.handle_midi(item)
            self.sent_messages.clear()  # unused, and large for a long score
        self.run_until(self.tempo_map.tick_to_seconds(end_tick))
        self.release_all_notes()
        return build_score(event for event in self.events if isinstance(event, CaptureEvent))
