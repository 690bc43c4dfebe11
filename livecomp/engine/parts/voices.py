"""Bass mode: the three upper voices that harmonize each bass note."""

import math
from collections import deque
from collections.abc import Collection
from typing import NamedTuple, get_args

from livecomp.config.harmony import HarmonySettings, RuleSetName
from livecomp.engine.events import Track
from livecomp.engine.output.midi_output import Route
from livecomp.engine.parts.part import Part, PlaybackStep
from livecomp.engine.state import EngineState
from livecomp.harmony.embellishment import get_embellishment_ticks
from livecomp.harmony.lead_sheet.estimation import ChordEstimator
from livecomp.harmony.lead_sheet.line import MAX_HELD_REST_TICKS
from livecomp.harmony.lead_sheet.online import OnlineChordHarmonizer, OnlineVoicer
from livecomp.harmony.lead_sheet.slots import EARLY_TOLERANCE_TICKS, SYNCOPATION_TICKS
from livecomp.harmony.metric_position import are_simultaneous
from livecomp.harmony.model import HarmonyModel
from livecomp.harmony.online import OnlineHarmonizer
from livecomp.harmony.result import HarmonizedNote
from livecomp.theory.key import Key
from livecomp.theory.pitch import Note
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER

VOICE_TRACKS: tuple[Track, ...] = ("Soprano", "Alto", "Tenor")
MAX_LEGATO_GAP_S = 0.03  # a shorter gap between bass notes does not release the voices
MAX_ANTICIPATION_TICKS = TICKS_PER_EIGHTH
MAX_HISTORY_NOTES = 192
# Over a held note, a chart's chord changes this late, in case the note is about to be replaced.
CHART_CHANGE_DELAY_TICKS = TICKS_PER_QUARTER // 16
MAX_PREPARATION_GAP_TICKS = TICKS_PER_QUARTER // 4  # after a longer rest, nothing is suspended


class _BassKey(NamedTuple):
    """The latest bass note."""

    time_s: float = -math.inf
    pitch: int = 0
    velocity: int = 0


class VoicesPart(Part):
    """Starts three voices on each bass note, and releases them when the bass stops sounding.

    While a note is held, the voices also resolve suspensions and follow chord changes.
    """

    tracks = VOICE_TRACKS

    def __init__(self, state: EngineState, model: HarmonyModel) -> None:
        super().__init__(state)
        self.harmonized_note: HarmonizedNote | None = None  # the latest result
        # Construction takes longer than a note can wait, so every rule set is built up front.
        self._harmonizers = {
            rules: _build_harmonizer(model, rules) for rules in get_args(RuleSetName)
        }
        self._chart_voicer = OnlineVoicer()
        self._chart_chord_end_tick: int | None = None  # of the chord that the voices last played
        self._bass_key = _BassKey()
        self._is_bass_held = False
        self._next_change_tick: float = math.inf  # of the chord over a held note
        self._resolution_deadline_s = math.inf
        self._release_deadline_s = math.inf
        self._bass_release_tick = 0
        self._finished_notes: deque[Note] = deque(maxlen=MAX_HISTORY_NOTES)
        self._sounding_notes: dict[Track, Note] = {}

    @property
    def next_deadline_s(self) -> float:
        return min(self._release_deadline_s, self._resolution_deadline_s)

    @property
    def next_planning_s(self) -> float:
        harmonizer = self._harmonizer
        return harmonizer.commit_due_s if isinstance(harmonizer, OnlineHarmonizer) else math.inf

    @property
    def next_tick(self) -> float:
        return self._next_change_tick

    @property
    def _rules(self) -> RuleSetName:
        return self._state.presets.active_preset.harmony.rules

    @property
    def _harmonizer(self) -> OnlineHarmonizer | OnlineChordHarmonizer:
        return self._harmonizers[self._rules]

    @property
    def _is_sounding(self) -> bool:
        return self._state.output.is_sounding(VOICE_TRACKS[0])

    def get_recent_notes(self, tick: int) -> list[Note]:
        """Return the recent notes for display. Those still sounding end at `tick`."""
        sounding = (_cut_note(note, tick) for note in self._sounding_notes.values())
        return [*self._finished_notes, *sounding]

    def release_due_notes(self, now_s: float) -> None:
        if now_s >= self._release_deadline_s:
            self._release_voices(self._bass_release_tick)
        if now_s >= self._resolution_deadline_s:
            self._resolve_suspension(now_s)

    def update_plan(self, now_s: float) -> None:
        """Prepare for the next bass note."""
        harmonizer = self._harmonizer
        if isinstance(harmonizer, OnlineHarmonizer) and now_s >= harmonizer.commit_due_s:
            harmonizer.commit_pending_note()

    def send_due_messages(self, step: PlaybackStep) -> None:
        """Change the chord over a note that is held across a chart's change or into a new slot."""
        if step.output_tick < self._next_change_tick:
            return
        state, harmonizer = self._state, self._harmonizer
        tick = max(int(self._next_change_tick), step.min_note_tick)
        self._next_change_tick = math.inf
        is_held = self._is_bass_held and state.presets.mode == "bass"
        if not state.chords.has_progression:
            if is_held and self._is_sounding and self._get_syncopation_tick() is not None:
                assert isinstance(harmonizer, OnlineChordHarmonizer)
                meter, key = state.transport.meter, state.chords.locked_key
                self._play_result(tick, harmonizer.harmonize_syncopation(meter, key))
        elif is_held and (self._is_sounding or self.harmonized_note is None):
            self._play_chart_chord(tick, tick)
        else:
            self._release_voices(tick)

    def handle_start(self, tick: int) -> None:
        self._reset_line()
        self.handle_progression_change(tick)

    def handle_stop(self) -> None:
        self._is_bass_held = False

    def handle_seek(self, tick: int, is_continuous: bool) -> None:
        self.handle_progression_change(tick)

    def handle_progression_change(self, tick: int) -> None:
        is_following_chart = self._is_sounding and self._state.chords.has_progression
        self._next_change_tick = tick + CHART_CHANGE_DELAY_TICKS if is_following_chart else math.inf

    def handle_rewind(self) -> None:
        self._reset_line()

    def handle_realignment(self, tick: int, shift_ticks: int) -> None:
        """Continue the voice leading. Only the displayed notes depend on the ticks."""
        self._finished_notes.clear()
        self._sounding_notes = {
            track: note._replace(start=tick) for track, note in self._sounding_notes.items()
        }
        self.handle_progression_change(tick)

    def handle_mode_change(self, tick: int) -> None:
        """Continue in the key of the current chord, if there is one."""
        chord, key = self._state.chords.get_chord_and_key(tick)
        self._reset_line(key if chord and self._state.transport.is_playing else None)

    def harmonize_note(self, now_s: float, bass_pitch: int, velocity: int) -> None:
        """Play the chord for a bass note. Over a passing note, unchanged voices are held."""
        state, transport = self._state, self._state.transport
        tick, metric_tick = transport.get_nearest_tick(now_s), transport.get_metric_tick(now_s)
        previous_key, self._bass_key = self._bass_key, _BassKey(now_s, bass_pitch, velocity)
        self._is_bass_held = True
        if state.chords.has_progression:
            if are_simultaneous(now_s - previous_key.time_s, bass_pitch, previous_key.pitch):
                self._bass_key = min(previous_key, self._bass_key, key=lambda key: key.pitch)
            self._play_chart_chord(tick, tick + EARLY_TOLERANCE_TICKS)
            return
        result = self._harmonizer.harmonize_note(
            bass_pitch, now_s, metric_tick, transport.meter, transport.bpm, state.chords.locked_key
        )
        is_prepared = (
            self._is_sounding or tick - self._bass_release_tick < MAX_PREPARATION_GAP_TICKS
        )
        if result.suspended_pitches and not is_prepared:
            result = result._replace(suspended_pitches=None)
        self._play_result(tick, result)
        if result.suspended_pitches:
            length = get_embellishment_ticks(transport.meter)
            # The resolution falls on the subdivision, even if the note was early or late.
            resolution_tick = round(metric_tick / length + 1) * length
            self._resolution_deadline_s = now_s + self._get_duration_s(
                resolution_tick - metric_tick
            )
        syncopation_tick = self._get_syncopation_tick()
        self._next_change_tick = math.inf
        if syncopation_tick is not None and transport.is_playing:
            self._next_change_tick = syncopation_tick + SYNCOPATION_TICKS

    def harmonize_early_note(self, now_s: float, tick: int) -> None:
        """Harmonize a key that was pressed just before bass mode became active at `tick`."""
        note = self._state.input.find_lowest_held_note(tick - MAX_ANTICIPATION_TICKS)
        if note and not self._state.devices.is_in_solo_range(note.pitch):
            self.harmonize_note(now_s, note.pitch, note.velocity)

    def schedule_release(self, now_s: float) -> None:
        """Release the voices unless another bass note arrives soon.

        The chords of a chart and of `jazz` and `pop` are held between detached notes.
        """
        self._is_bass_held = False
        if self._is_sounding and math.isinf(self._release_deadline_s):
            is_chorale = isinstance(self._harmonizer, OnlineHarmonizer)
            is_held = self._state.chords.has_progression or not is_chorale
            held_ticks = MAX_HELD_REST_TICKS if is_held else 0
            self._release_deadline_s = now_s + (
                self._get_duration_s(held_ticks) or MAX_LEGATO_GAP_S
            )
            self._bass_release_tick = self._state.transport.get_nearest_tick(now_s) + held_ticks

    def _get_syncopation_tick(self) -> int | None:
        harmonizer = self._harmonizer
        return (
            harmonizer.syncopation_tick if isinstance(harmonizer, OnlineChordHarmonizer) else None
        )

    def _get_duration_s(self, ticks: int) -> float:
        return ticks / TICKS_PER_QUARTER * 60 / self._state.transport.bpm

    def _play_chart_chord(self, tick: int, chart_tick: int) -> None:
        """Play at `tick` the chord that the progression has at `chart_tick`."""
        state, chords = self._state, self._state.chords
        is_playing = state.transport.is_playing
        chart_tick = max(chart_tick, 0) if is_playing else chords.origin_tick
        chord, key = chords.get_chord_and_key(chart_tick)
        end_tick = chords.get_next_change_tick(chart_tick)
        is_attack, self._chart_chord_end_tick = end_tick != self._chart_chord_end_tick, end_tick
        self._next_change_tick = end_tick + CHART_CHANGE_DELAY_TICKS if is_playing else math.inf
        if chord is None:
            self._release_voices(tick)
            self.harmonized_note = None
            if is_attack:
                state.output.mark_chord(tick, None, key)
            return
        self._chart_voicer, result = self._chart_voicer.add_note(
            self._bass_key.pitch, chord, key, self._rules, is_attack
        )
        self._play_result(tick, result, chords.get_chart_symbol(chart_tick))

    def _play_result(self, tick: int, result: HarmonizedNote, symbol: str | None = None) -> None:
        previous = self.harmonized_note
        is_unchanged = previous is not None and previous.upper_pitches == result.upper_pitches
        if not (result.is_passing and is_unchanged and self._is_sounding):
            pitches = result.suspended_pitches or result.upper_pitches
            tied_tracks = [
                track
                for track, pitch, resolution in zip(
                    self.tracks, pitches, result.upper_pitches, strict=True
                )
                if pitch != resolution
                and self._is_sounding
                and track in self._sounding_notes
                and self._sounding_notes[track].pitch == pitch
            ]
            self._release_voices(tick, tied_tracks)
            for index, pitch in enumerate(pitches):
                if self.tracks[index] not in tied_tracks:
                    self._start_voice(index, tick, pitch)
        self.harmonized_note, self._release_deadline_s = result, math.inf
        if not result.is_passing:
            self._state.output.mark_chord(tick, result.chord, result.key, symbol)

    def _resolve_suspension(self, now_s: float) -> None:
        self._resolution_deadline_s = math.inf
        if self.harmonized_note is None or not self._is_sounding:
            return
        tick = self._state.transport.get_nearest_tick(now_s)
        for index, pitch in enumerate(self.harmonized_note.upper_pitches):
            note = self._sounding_notes.get(self.tracks[index])
            if note and note.pitch != pitch:
                self._finished_notes.append(_cut_note(note, tick))
                self._start_voice(index, tick, pitch)

    def _start_voice(self, index: int, tick: int, pitch: int) -> None:
        state, track = self._state, self.tracks[index]
        channel_step = int(state.presets.active_preset.harmony.channel_per_voice)
        channel = state.devices.settings.get_part_channel(index * channel_step) - 1
        state.output.start_note(Route(track, channel), tick, pitch, self._bass_key.velocity)
        self._sounding_notes[track] = Note(tick, 0, pitch)

    def _release_voices(self, tick: int, tied_tracks: Collection[Track] = ()) -> None:
        """Release the voices at `tick`, or at the earlier end of a released bass note."""
        if math.isfinite(self._release_deadline_s):
            tick = min(tick, self._bass_release_tick)
        tracks = [track for track in self.tracks if track not in tied_tracks]
        self._state.output.release_tracks(tracks, tick)
        for track in tracks:
            if note := self._sounding_notes.pop(track, None):
                self._finished_notes.append(_cut_note(note, tick))
        self._release_deadline_s = self._resolution_deadline_s = math.inf

    def _reset_line(self, key: Key | None = None) -> None:
        self.harmonized_note, self._sounding_notes = None, {}
        self._finished_notes.clear()
        self._harmonizer.reset_line(key)
        self._chart_voicer, self._chart_chord_end_tick = OnlineVoicer(), None
        self._next_change_tick = self._resolution_deadline_s = math.inf


def _build_harmonizer(
    model: HarmonyModel, rules: RuleSetName
) -> OnlineHarmonizer | OnlineChordHarmonizer:
    if rules in model.chord_tables:
        return OnlineChordHarmonizer(ChordEstimator(rules, model.chord_tables[rules]), rules)
    return OnlineHarmonizer(model, HarmonySettings(rules))


def _cut_note(note: Note, tick: int) -> Note:
    return note._replace(length=tick - note.start)
