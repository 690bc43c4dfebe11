"""The band's drums, bass and comping. The two pitched parts read the chord as each note starts."""

from bisect import insort
from random import Random

from livecomp.band.patterns import (
    DRUM_PITCHES,
    STEP_TICKS,
    BarContext,
    Hit,
    add_change_hits,
    build_drum_hits,
    build_pitched_hits,
)
from livecomp.band.pitches import (
    CENTER_BASS_PITCH,
    Voicing,
    choose_approach_pitch,
    choose_degree_pitch,
    choose_voicing,
    choose_walking_pitch,
    find_bass_pitch,
)
from livecomp.config.band import BandStyle
from livecomp.engine.chord_timeline import MIN_LIKELY_CONFIDENCE
from livecomp.engine.parts.band import BandPart
from livecomp.theory.chord import Chord
from livecomp.theory.key import Key
from livecomp.timing.ticks import TICKS_PER_EIGHTH, TICKS_PER_QUARTER

BASS_VELOCITY, COMPING_VELOCITY = 86, 64
ACCENT_VELOCITY_OFFSET = 8
MELODY_VELOCITY_OFFSET = -6  # of the comping, while the melody has a note
MIN_NOTE_TICKS = STEP_TICKS // 2  # a correction this close to the next hit is left to that hit
CORRECTION = "?"  # a hit that sounds only if the part's last note was for another chord


class DrumsPart(BandPart):
    """Plays in both modes."""

    tracks = ("Drums",)
    mute_setting = "mute_drums"

    @property
    def is_active(self) -> bool:
        return self._state.is_band_enabled and not self._state.devices.settings.mute_drums

    def _build_hits(self, style: BandStyle, bar: BarContext, rng: Random) -> list[Hit]:
        if bar.start_tick < 0 and self._state.transport.is_following:
            return []
        return build_drum_hits(style, bar, rng)

    def _play_hit(self, hit: Hit, tick: int) -> None:
        settings, pitch = self._state.devices.settings, DRUM_PITCHES[hit.symbol]
        self._start_note(settings.drums_channel, settings.drums_level, tick, pitch, hit, pitch)


class PitchedBandPart(BandPart):
    """A part that corrects its notes as soon as the chord is not the one that it played."""

    velocity: int
    _chord: Chord | None = None  # of the last note

    def _queue_correction(self, tick: int) -> None:
        """Check the chord at `tick`, unless a planned hit is about to."""
        if not self.is_active or tick < 0:
            return
        bar_ticks = self._state.transport.meter.bar_ticks
        end_tick = next((hit.tick for hit in self._hits if hit.tick >= tick), None)
        if end_tick is None:
            end_tick = tick - tick % bar_ticks + bar_ticks
        if end_tick - tick >= MIN_NOTE_TICKS and tick < self._planned_end_tick:
            delay_ticks = self._get_played_tick(tick) - tick
            insort(self._hits, Hit(tick, end_tick - tick, CORRECTION, self.velocity, -delay_ticks))

    def handle_start(self, tick: int) -> None:
        super().handle_start(tick)
        self._chord = None

    def handle_chord_change(self, now_s: float, output_tick: int) -> None:
        if self.is_active and output_tick >= self._planned_end_tick:
            self._plan_bar(output_tick)
        self._queue_correction(output_tick)

    def handle_progression_change(self, tick: int) -> None:
        super().handle_progression_change(tick)
        if self.is_active:
            self._state.output.release_tracks(self.tracks, tick)
            self._chord = None


class BassPart(PitchedBandPart):
    """Plays in melody mode: the chord's bass at each change, then the pattern's degrees."""

    tracks = ("Bass",)
    mute_setting = "mute_bass"
    velocity = BASS_VELOCITY
    _pitch = _root_pitch = CENTER_BASS_PITCH

    @property
    def is_active(self) -> bool:
        state = self._state
        is_muted = state.devices.settings.mute_bass
        return state.is_band_enabled and not is_muted and state.presets.mode == "melody"

    def _build_hits(self, style: BandStyle, bar: BarContext, rng: Random) -> list[Hit]:
        if bar.start_tick < 0 or not style.bass:
            return []
        hits = [] if bar.is_final else build_pitched_hits(style.bass, bar, self.velocity, rng)
        return add_change_hits(hits, bar, Hit(0, 1, "R", self.velocity))

    def _predict_chord(self, tick: int) -> Chord | None:
        """Return the progression's chord at `tick`, or a likely prediction, or the live chord."""
        chords = self._state.chords
        chord, _ = chords.get_chord_and_key(tick)
        candidates = chords.get_chord_probabilities(tick) if chord else []
        is_likely = candidates and candidates[0][1] >= MIN_LIKELY_CONFIDENCE
        return candidates[0][0] if is_likely and not chords.has_progression else chord

    def _play_hit(self, hit: Hit, tick: int) -> None:
        state, settings = self._state, self._state.devices.settings
        chord, key = state.chords.get_chord_and_key(hit.tick)
        if hit.symbol != CORRECTION and hit.tick == state.chords.next_predicted_tick:
            chord = self._predict_chord(hit.tick)
            self._queue_correction(hit.tick + TICKS_PER_EIGHTH)
        is_change, self._chord = chord != self._chord, chord
        if chord is None:
            state.output.release_note("Bass", tick)
            return
        is_bass_sounding = state.output.is_sounding("Bass") and self._pitch % 12 == chord.bass
        if hit.symbol == CORRECTION and (not is_change or is_bass_sounding):
            self._root_pitch = self._pitch if is_change else self._root_pitch
            return
        if is_change or hit.symbol == "R":
            self._pitch = self._root_pitch = find_bass_pitch(chord.bass, self._pitch)
        else:
            self._pitch = self._choose_pitch(hit, chord, key)
        channel = settings.band_bass_channel
        self._start_note(channel, settings.bass_level, tick, self._pitch, hit, None)

    def _choose_pitch(self, hit: Hit, chord: Chord, key: Key) -> int:
        if hit.symbol not in "AW":
            return choose_degree_pitch(hit.symbol, chord, self._root_pitch)
        bar_ticks = self._state.transport.meter.bar_ticks
        bar_end_tick = hit.tick - hit.tick % bar_ticks + bar_ticks
        next_tick = min(self._hits[0].tick, bar_end_tick) if self._hits else bar_end_tick
        next_chord = self._predict_chord(next_tick) or chord
        rng = Random(self._seed + hit.tick)
        is_walking = hit.symbol == "W"
        if next_chord == chord and not is_walking:
            return choose_degree_pitch("5", chord, self._root_pitch)
        if next_chord == chord:
            next_chord = self._predict_chord(bar_end_tick) or chord
            target_pitch = find_bass_pitch(next_chord.bass, self._pitch)
            return choose_walking_pitch(chord, self._pitch, target_pitch, rng)
        target_pitch = find_bass_pitch(next_chord.bass, self._pitch)
        return choose_approach_pitch(
            chord, key, self._pitch, target_pitch, rng if is_walking else None
        )


class CompingPart(PitchedBandPart):
    """Replaces the block chords of `BackingPart`. It rests while the performer plays the chords."""

    tracks = ("Chords",)
    mute_setting = "mute_comping"
    velocity = COMPING_VELOCITY
    _voicing: Voicing = ()

    @property
    def is_active(self) -> bool:
        state = self._state
        has_chords = state.presets.mode == "melody" and state.chords.source != "hands"
        return state.is_band_enabled and has_chords and not state.devices.settings.mute_comping

    @property
    def _is_sent_to_port(self) -> bool:
        return super()._is_sent_to_port or self._state.devices.settings.backing

    def _build_hits(self, style: BandStyle, bar: BarContext, rng: Random) -> list[Hit]:
        if bar.start_tick < 0 or not style.comping:
            return []
        hits = [] if bar.is_final else build_pitched_hits(style.comping, bar, self.velocity, rng)
        max_delay_ticks = TICKS_PER_QUARTER + 1
        return add_change_hits(hits, bar, Hit(0, max_delay_ticks, CORRECTION, self.velocity))

    def _play_hit(self, hit: Hit, tick: int) -> None:
        state, settings = self._state, self._state.devices.settings
        chord, key = state.chords.get_chord_and_key(hit.tick)
        is_off_beat = hit.tick % state.transport.meter.beat_ticks > 0
        if hit.symbol == "X" and is_off_beat:  # an accent anticipates a change an eighth away
            next_chord, next_key = state.chords.get_chord_and_key(hit.tick + TICKS_PER_EIGHTH)
            if chord and next_chord and next_chord != chord:
                chord, key = next_chord, next_key
                hit = hit._replace(length=hit.length + TICKS_PER_QUARTER)
        is_change, self._chord = chord != self._chord, chord
        is_final = self._planner.stop_tick == hit.tick + hit.length
        if hit.symbol == CORRECTION and not is_change and not is_final:
            return
        if is_change or not hit.symbol.isdigit():
            state.output.release_tracks(self.tracks, tick)
        if chord is None:
            return
        if is_change:
            self._voicing = choose_voicing(chord, key, self._get_style(tick).ninths, self._voicing)
        pitches = self._voicing
        if hit.symbol.isdigit() and not is_change:
            pitches = (pitches[(int(hit.symbol) - 1) % len(pitches)],)
        velocity = hit.velocity + ACCENT_VELOCITY_OFFSET * (hit.symbol == "X")
        velocity += MELODY_VELOCITY_OFFSET * state.output.is_sounding("Lead")
        hit = hit._replace(velocity=velocity)
        for pitch in pitches:
            self._start_note(
                settings.chord_channel, settings.comping_level, tick, pitch, hit, pitch
            )
