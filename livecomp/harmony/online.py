"""Harmonization of each bass note as it is played, without look-ahead."""

import math
from collections import deque
from typing import NamedTuple

from livecomp.config.harmony import HarmonySettings
from livecomp.harmony.embellishment import (
    FIRST_SUSPENSION_BEAT,
    MIN_SUSPENSION_SPACING_BEATS,
    count_parallels,
    find_suspension,
)
from livecomp.harmony.metric_position import (
    BEAT_TOLERANCE,
    MIN_FULL_BEAT,
    OCTAVE_SIMULTANEITY_TOLERANCE_S,
    BassNote,
    BeatAlignmentTracker,
    MetricAccent,
    are_simultaneous,
    get_pulse_ticks,
)
from livecomp.harmony.model import HarmonyModel
from livecomp.harmony.online_strategies import BachStrategy, ClassicStrategy, OnlineStrategy
from livecomp.harmony.passing_notes import can_pass_under_chord, requires_chord
from livecomp.harmony.result import HarmonizedNote
from livecomp.harmony.voicing import (
    MAX_NORMAL_BASS,
    MIN_VOICED_BASS,
    Voicings,
    build_harmonized_note,
    get_templates_in_range,
)
from livecomp.theory.key import Key
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER

NEW_PIECE_GAP_BEATS, NEW_PIECE_GAP_S = 9, 6.0  # a gap longer than both starts a new piece
HISTORY_LENGTH = 8  # notes
MAX_PREPARATION_BEATS = 2 + BEAT_TOLERANCE  # a longer note ends a phrase
COMMIT_DELAY_S = OCTAVE_SIMULTANEITY_TOLERANCE_S + 0.01  # no simultaneous note is still unread
_WARM_UP_PITCHES = (48, 43, 48)


class _PlayedNote(NamedTuple):
    """A harmonized bass note, with the state that the next note needs."""

    time_s: float
    note: BassNote
    alignment: BeatAlignmentTracker
    locked_key: Key | None
    voicing: Voicings  # over the bass note with which the chord started
    result: HarmonizedNote
    is_octave_doubled: bool = False


class OnlineHarmonizer:
    """Harmonizes one bass note at a time. It never blocks, and uses constant time and memory.

    The latest note stays pending for a moment, since a simultaneous lower note replaces it.
    """

    def __init__(self, model: HarmonyModel, settings: HarmonySettings) -> None:
        self._strategy: OnlineStrategy = (
            BachStrategy(model) if settings.rules == "bach" else ClassicStrategy()
        )
        self._has_suspensions = settings.rules == "bach"
        self._history: deque[_PlayedNote] = deque(maxlen=HISTORY_LENGTH)  # oldest first
        self._pending: _PlayedNote | None = None
        self._min_suspension_beat = FIRST_SUSPENSION_BEAT
        for pitch in range(MIN_VOICED_BASS - 12, MAX_NORMAL_BASS + 1):  # fills a cache
            get_templates_in_range(pitch)
        for beat, pitch in enumerate(_WARM_UP_PITCHES):  # so that the first real note is not slow
            self.harmonize_note(pitch, beat, beat * TICKS_PER_QUARTER, COMMON_TIME, 60, None)
        self.reset_line()

    @property
    def commit_due_s(self) -> float:
        """From when `commit_pending_note` may be called."""
        return self._pending.time_s + COMMIT_DELAY_S if self._pending else math.inf

    def commit_pending_note(self) -> None:
        """Do in advance the work that the next note would begin with."""
        if self._pending:
            self._commit_note(self._pending)
            self._pending = None

    def reset_line(self, initial_key: Key | None = None) -> None:
        """Discard the earlier notes, their key and their voicings."""
        self._strategy.start_line(initial_key)
        self._history.clear()
        self._min_suspension_beat = FIRST_SUSPENSION_BEAT
        self._pending = None

    def harmonize_note(
        self, pitch: int, now_s: float, tick: int, meter: Meter, bpm: float, locked_key: Key | None
    ) -> HarmonizedNote:
        """Return the voices for a bass note played at `now_s`. `tick` counts from a bar line."""
        previous = self._pending
        if previous is not None:
            bass = previous.note.pitch
            if not are_simultaneous(now_s - previous.time_s, pitch, bass):
                self._commit_note(previous)
            elif pitch >= bass or (pitch - bass) % 12 == 0:
                self._pending = merged = _merge_simultaneous_note(previous, pitch)
                return previous.result._replace(
                    bass=merged.note.pitch, is_passing=True, suspended_pitches=None
                )
        self._pending = self._evaluate_note(pitch, now_s, tick, meter, bpm, locked_key)
        result = self._pending.result
        if previous and result.is_passing and result.upper_pitches != previous.result.upper_pitches:
            # The replaced note had started a chord, so the earlier chord must be played again.
            return result._replace(is_passing=False)
        return result

    def _commit_note(self, played: _PlayedNote) -> None:
        voicing = None if played.result.is_passing else played.voicing
        self._strategy.commit_note(played.note, played.locked_key, voicing, played.result.key)
        self._history.append(played)
        if played.result.suspended_pitches:
            self._min_suspension_beat = played.note.beat + MIN_SUSPENSION_SPACING_BEATS

    def _evaluate_note(
        self, pitch: int, now_s: float, tick: int, meter: Meter, bpm: float, locked_key: Key | None
    ) -> _PlayedNote:
        if not self._history:
            alignment, note = BeatAlignmentTracker().add_note(pitch, 0, tick, meter)
            voicing, result = self._choose_voicing(note, locked_key, None, [])
            return _PlayedNote(now_s, note, alignment, locked_key, voicing, result)
        last, pulse_ticks = self._history[-1], get_pulse_ticks(meter)
        gap_s = now_s - last.time_s
        gap_beats = gap_s * bpm / 60 * TICKS_PER_QUARTER / pulse_ticks
        alignment, note = last.alignment.add_note(pitch, last.note.beat + gap_beats, tick, meter)
        if gap_beats > NEW_PIECE_GAP_BEATS and gap_s > NEW_PIECE_GAP_S:
            self._strategy.start_line()
        if _is_passing_note(last, note):
            voicing = last.voicing
            result = last.result._replace(
                bass=pitch, is_passing=True, violated_rules=(), suspended_pitches=None
            )
        else:
            since_beat = tick / pulse_ticks % 1 if note.accent == MetricAccent.OFF_BEAT else 1
            last_beats = [note.beat - since_beat + BEAT_TOLERANCE]
            if not alignment.is_aligned:  # the performer's last beat differs from the transport's
                last_beats.append(last.alignment.last_accent_beat)
            other_earlier = self._list_sounded_voicings(last_beats)
            voicing, result = self._choose_voicing(note, locked_key, last.voicing, other_earlier)
            if self._allows_suspension(note):
                result = self._add_suspension(result, other_earlier)
        return _PlayedNote(now_s, note, alignment, locked_key, voicing, result)

    def _allows_suspension(self, note: BassNote) -> bool:
        """Return whether the beat is steady enough to time a resolution, and none was recent."""
        if not self._has_suspensions or note.beat < self._min_suspension_beat:
            return False
        is_on_beat = note.is_beat_aligned and note.accent != MetricAccent.OFF_BEAT
        is_prepared = (
            MIN_FULL_BEAT <= note.beat - self._history[-1].note.beat <= MAX_PREPARATION_BEATS
        )
        return is_on_beat and is_prepared

    def _add_suspension(
        self, result: HarmonizedNote, other_earlier: list[Voicings]
    ) -> HarmonizedNote:
        """Return `result` with a suspension, if one causes no parallel from `other_earlier`."""
        pitches = find_suspension(self._history[-1].result, result)
        if pitches is None or any(
            count_parallels([earlier.pitches[::-1, 0].tolist(), (*pitches, result.bass)])
            for earlier in other_earlier
        ):
            return result
        return result._replace(suspended_pitches=pitches)

    def _list_sounded_voicings(self, beats: list[float]) -> list[Voicings]:
        """Return what sounded at the last note and at `beats`, except the last chord itself."""
        last = self._history[-1]
        played_by_time = {last.time_s: last}
        for beat in beats:
            earlier = (played for played in reversed(self._history) if played.note.beat <= beat)
            sounding = next(earlier, last)
            played_by_time[sounding.time_s] = sounding
        suspensions = [
            played.voicing.with_upper_pitches(played.result.suspended_pitches)
            for played in played_by_time.values()
            if played.result.suspended_pitches
        ]
        return suspensions + [
            played.voicing.with_bass(played.note.pitch)
            for played in played_by_time.values()
            if played.voicing is not last.voicing or played.note.pitch != last.voicing.bass_pitch
        ]

    def _choose_voicing(
        self,
        note: BassNote,
        locked_key: Key | None,
        previous: Voicings | None,
        other_earlier: list[Voicings],
    ) -> tuple[Voicings, HarmonizedNote]:
        """Return the lowest-cost voicing after `previous`, with parallels from `other_earlier`."""
        rules = self._strategy.rules
        candidates, costs, key = self._strategy.propose_voicings(note, locked_key, previous)
        for earlier in other_earlier:
            costs = costs + rules.compute_parallel_costs(earlier, candidates)[0]
        voicing = candidates.select_one(int(costs.argmin()))
        violations = rules.find_violations(previous, other_earlier, voicing)
        return voicing, build_harmonized_note(voicing, key, violations)


def _merge_simultaneous_note(played: _PlayedNote, pitch: int) -> _PlayedNote:
    """Return `played` merged with a `pitch` that is not lower, or is lower by whole octaves."""
    is_octave = pitch != played.note.pitch and (pitch - played.note.pitch) % 12 == 0
    bass = min(pitch, played.note.pitch)
    return played._replace(
        note=played.note._replace(pitch=bass),
        voicing=played.voicing if played.result.is_passing else played.voicing.with_bass(bass),
        is_octave_doubled=played.is_octave_doubled or is_octave,
    )


def _is_passing_note(last: _PlayedNote, note: BassNote) -> bool:
    """Return whether the upper voices of `last` can be held over `note`."""
    held = last.result
    if requires_chord(last.note, note):
        return False
    if not can_pass_under_chord(last.note.pitch, note.pitch, held.chord.mask, held.key):
        return False
    # In a line played in octaves, `note` may be the upper note, with the lower one still to come.
    lowest_pitch = note.pitch - 12 if last.is_octave_doubled else note.pitch
    tenor = held.upper_pitches[-1]
    return lowest_pitch <= tenor or last.note.pitch > tenor  # it causes no new voice crossing
