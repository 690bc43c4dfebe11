"""Chord-symbol harmonization of each bass note as it is played, without look-ahead."""

from typing import NamedTuple

from livecomp.harmony.lead_sheet.estimation import ChordEstimator, apply_inversion
from livecomp.harmony.lead_sheet.repetition import RepetitionTracker, build_profile
from livecomp.harmony.lead_sheet.slots import (
    EARLY_TOLERANCE_TICKS,
    NoteRole,
    SlotNote,
    SlotTracker,
    get_slot_range,
)
from livecomp.harmony.lead_sheet.voicing import (
    ChordVoicings,
    compute_motion_costs,
    list_chord_voicings,
)
from livecomp.harmony.metric_position import (
    BeatAlignmentTracker,
    are_simultaneous,
    get_pulse_ticks,
)
from livecomp.harmony.online import HISTORY_LENGTH, NEW_PIECE_GAP_BEATS, NEW_PIECE_GAP_S
from livecomp.harmony.result import HarmonizedNote
from livecomp.harmony.voicing import MAX_VOICED_BASS
from livecomp.inference.mlp import FloatArray
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.timing.meter import COMMON_TIME, Meter
from livecomp.timing.ticks import TICKS_PER_QUARTER


class OnlineVoicer(NamedTuple):
    """Immutable state that connects each chord smoothly to the previous one."""

    voicing: ChordVoicings | None = None
    result: HarmonizedNote | None = None
    bass_pitches: tuple[int, ...] = ()  # the most recent; the voices stay above them

    def add_note(
        self, pitch: int, chord: Chord, key: Key, rules: str, is_attack: bool
    ) -> tuple["OnlineVoicer", HarmonizedNote]:
        """Return the next state and the voices. They are held if possible, unless `is_attack`."""
        bass_pitches = (*self.bass_pitches, pitch)[-HISTORY_LENGTH:]
        voicing, held = self.voicing, self.result
        is_crossing = held is not None and held.upper_pitches[-1] < pitch <= MAX_VOICED_BASS
        if held and held.chord == chord and not (is_attack or is_crossing):
            result = held._replace(bass=pitch, is_passing=True)
        else:
            candidates = list_chord_voicings(chord, pitch, max(bass_pitches))
            costs = candidates.costs
            if voicing is not None:
                costs = costs + compute_motion_costs(voicing, candidates, rules)[0]
            voicing = candidates.select_one(int(costs.argmin()))
            result = voicing.build_result(key)
        return OnlineVoicer(voicing, result, bass_pitches), result


class _LineState(NamedTuple):
    """The state after a bass note."""

    time_s: float = 0
    beat: float = 0
    alignment: BeatAlignmentTracker = BeatAlignmentTracker()
    slots: SlotTracker = SlotTracker()
    belief: FloatArray | None = None
    voicer: OnlineVoicer = OnlineVoicer()
    syncopation_tick: int | None = None
    repetitions: RepetitionTracker = RepetitionTracker()
    slot_notes: tuple[SlotNote, ...] = ()


class OnlineChordHarmonizer:
    """The `jazz` or `pop` counterpart of `OnlineHarmonizer`: it chooses a chord for each slot."""

    def __init__(self, estimator: ChordEstimator, rules: str) -> None:
        self._estimator, self._rules = estimator, rules
        self.reset_line()
        for beat in (0, 4):  # so that the first real note is not slow
            self.harmonize_note(48, beat, beat * TICKS_PER_QUARTER, COMMON_TIME, 60, None)
        self.reset_line()

    @property
    def syncopation_tick(self) -> int | None:
        """The start of the next slot, if the last note needs a chord when it is held into it."""
        return self._state.syncopation_tick

    def reset_line(self, initial_key: Key | None = None) -> None:
        """Discard the earlier notes, their key and their voicings."""
        self._initial_key = initial_key
        self._state = self._previous_state = _LineState()

    def harmonize_note(
        self, pitch: int, now_s: float, tick: int, meter: Meter, bpm: float, locked_key: Key | None
    ) -> HarmonizedNote:
        """Return the voices for a bass note played at `now_s`. `tick` counts from a bar line."""
        state, last = self._state, self._state.voicer.result
        if last and are_simultaneous(now_s - state.time_s, pitch, last.bass):
            if pitch >= last.bass or (pitch - last.bass) % 12 == 0:
                return last._replace(bass=min(pitch, last.bass), is_passing=True)
            state = self._previous_state  # the lower note replaces the last one
        gap_s = now_s - state.time_s
        gap_beats = gap_s * bpm / 60 * TICKS_PER_QUARTER / get_pulse_ticks(meter)
        if gap_beats > NEW_PIECE_GAP_BEATS and gap_s > NEW_PIECE_GAP_S and last:
            state, self._initial_key = _LineState(), None
        self._previous_state = state
        state = state._replace(time_s=now_s, beat=state.beat + gap_beats)
        self._state, result = self._add_note(state, pitch, tick, meter, locked_key)
        is_changed = last is None or result.upper_pitches != last.upper_pitches
        return result._replace(is_passing=False) if is_changed else result

    def harmonize_syncopation(self, meter: Meter, locked_key: Key | None) -> HarmonizedNote:
        """Return the voices for the last note, which is still held after `syncopation_tick`."""
        state, tick = self._state, self._state.syncopation_tick
        assert tick is not None
        pitch = state.voicer.bass_pitches[-1]
        next_state, result = self._add_note(state, pitch, tick, meter, locked_key)
        self._state = next_state._replace(alignment=state.alignment, syncopation_tick=None)
        return result

    def _add_note(
        self, state: _LineState, pitch: int, tick: int, meter: Meter, locked_key: Key | None
    ) -> tuple[_LineState, HarmonizedNote]:
        estimator, held = self._estimator, state.voicer.result
        alignment, note = state.alignment.add_note(pitch, state.beat, tick, meter)
        slots, observed = state.slots.add_note(note, tick, meter)
        prior = estimator.build_prior(locked_key or (None if held else self._initial_key))
        belief = estimator.compute_next_belief(state.belief, observed, prior)
        syncopation_tick, repetitions, slot_notes = None, state.repetitions, state.slot_notes
        if held and not observed.starts_slot:
            chord, key = held.chord, held.key
            if note.is_beat_aligned:
                _, syncopation_tick = get_slot_range(tick + EARLY_TOLERANCE_TICKS, meter)
        else:
            repetitions, slot_notes = repetitions.add_slot(build_profile(slot_notes)), ()
            belief = estimator.apply_repetitions(belief, repetitions.predict_profile())
            previous = held.chord._replace(bass=held.chord.root) if held else None
            chord, key = estimator.choose_chord(belief, pitch, previous)
            is_held = chord == previous and observed.role != NoteRole.BAR_START
            chord = held.chord if held and is_held else apply_inversion(chord, pitch)
        voicer, result = state.voicer.add_note(
            pitch, chord, locked_key or key, self._rules, observed.role == NoteRole.BAR_START
        )
        next_state = _LineState(
            state.time_s,
            state.beat,
            alignment,
            slots,
            belief,
            voicer,
            syncopation_tick,
            repetitions,
            (*slot_notes, observed)[:HISTORY_LENGTH],
        )
        return next_state, result
